# Alerts for jitstat's metrics. The thresholds suit a service that answers requests.
groups:
  - name: jitstat
    rules:
      - alert: JitstatTimeInGC
        expr: |
          sum without (pid) (rate(jitstat_gc_pause_seconds_sum[5m]))
            / sum without (pid) (rate(jitstat_watch_time_seconds_total[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} spends {{ $value | humanizePercentage }} of its time in GC pauses"
          description: Its heap may be too small for what it allocates. jitstat_gc_causes_total says why it collects.

      - alert: JitstatLongPauses
        expr: |
          sum without (pid) (increase(jitstat_gc_pause_seconds_count[10m]))
            - sum without (pid, le) (increase(jitstat_gc_pause_seconds_bucket{le="0.5"}[10m])) > 0.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} had a GC pause of over 500 ms in the last 10 minutes"
          description: Run jitstat --slow 500ms on the host to see the kind and cause of each.

      # Some programs always exit often, so a storm is measured against the hour before.
      - alert: JitstatExitStorm
        expr: |
          sum without (pid, reason) (rate(jitstat_jit_exits_total[5m])) > 100
            and sum without (pid, reason) (rate(jitstat_jit_exits_total[5m]))
              > 10 * sum without (pid, reason) (rate(jitstat_jit_exits_total[1h] offset 30m))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} falls out of compiled code {{ $value | humanize }} times a second"
          description: That is over ten times its usual rate. Run jitstat on the host to see which methods exit.

      - alert: JitstatLostEvents
        expr: sum without (pid) (increase(jitstat_probe_lost_total[10m])) > 0
        labels:
          severity: info
        annotations:
          summary: "jitstat lost events of {{ $labels.service }}"
          description: The kernel could not record them, so this service's counts are too low.
