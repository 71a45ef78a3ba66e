apiVersion: v1
kind: Namespace
metadata:
  name: jitstat
  labels:
    # The baseline level forbids hostPID and the capabilities below.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jitstat
  namespace: jitstat
  labels:
    app.kubernetes.io/name: jitstat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jitstat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jitstat
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: jitstat
          # Build packaging/container/Containerfile, push it, and name it here.
          image: registry.example/jitstat:0.1.0
          args: ["--all", "--quiet", "--listen", "0.0.0.0:9464"]
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            tcpSocket:
              port: metrics
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              # BPF maps count against this.
              memory: 256Mi
          securityContext:
            # Kubernetes gives added capabilities only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN for nodes whose kernel has no uprobe_multi links.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
            seccompProfile:
              type: RuntimeDefault
            # The default profile forbids reading a process that runs under another one.
            appArmorProfile:
              type: Unconfined
