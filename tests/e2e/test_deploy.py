"""The systemd unit, the container image and the DaemonSet."""
import json
import re
import shutil
import tempfile

import pytest

from harness import ROOT, Child, eventually
from roots import assert_watches, call, clean_debian, debian_archive, package, shell
from runtimes import conda

pytestmark = pytest.mark.matrix

DAEMONSET = ROOT / "packaging/kubernetes/daemonset.yaml"

# Runs under the guest's systemd, with Ruby as another user, and ends it.
CHECK = """#!/bin/bash
trap 'journalctl -o cat -u jitstat; systemctl --force exit' EXIT
scrape() {
    exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3
}
await() {
    for _ in {1..60}; do scrape 2>/dev/null | grep "$1" && return; sleep 1; done
    exit
}
coproc setpriv --reuid=nobody ruby /usr/local/collect.rb
read -r <&"${COPROC[0]}"
systemctl start jitstat
await '^jitstat_gc_pause_seconds_count'
echo collect 25 >&"${COPROC[1]}"
await '^jitstat_gc_collections_total.* 25$'
grep ^Uid "/proc/$(systemctl show -P MainPID jitstat)/status"
systemd-analyze security jitstat | tail -1
systemctl stop jitstat
systemctl show -p Result jitstat
"""


def test_the_unit_under_systemd(tmp_path):
    root = clean_debian(tmp_path)
    call(ROOT / "tests/install-packages", "kernel")
    shutil.copy(package(), root / "jitstat.deb")
    shutil.copy(ROOT / "tests/workloads/ruby/collect.rb", root / "usr/local")
    shell(root, "apt-get update; "
          "apt-get install -y --no-install-recommends systemd ruby /jitstat.deb")
    assert shell(root, "systemd-analyze verify --man=no jitstat.service") == ""
    assert not list(root.glob("etc/systemd/system/*/jitstat.service"))

    with open(root / "etc/default/jitstat", "a") as settings:
        settings.write('JITSTAT_OPTIONS="--all --listen :9464 --budget off"\n')
    (root / "usr/local/check").write_text(CHECK)
    (root / "etc/systemd/system/check.service").write_text(
        "[Service]\nExecStart=/bin/bash /usr/local/check\nStandardOutput=file:/tmp/check\n")
    output = call("env", f"GUEST_ROOT={root}", ROOT / "tests/kernel/boot", "sh", "-c",
                  "container=test unshare --pid --fork --mount-proc /lib/systemd/systemd "
                  "--unit=check.service --show-status=no; cat /tmp/check")
    print(output)
    assert re.search(r'^jitstat_gc_collections_total\{.*runtime="ruby".*\} 25$', output, re.M)
    assert re.search(r"^Uid:\s+[1-9]", output, re.M)
    assert "Result=success" in output


@pytest.fixture
def podman():
    """With a store of its own, at a path that is short enough for it."""
    with tempfile.TemporaryDirectory() as store:
        yield ["podman", f"--root={store}/root", f"--runroot={store}/run", "--runtime=crun",
               "--storage-driver=vfs", "--cgroup-manager=cgroupfs", "--events-backend=none"]


def test_the_image_with_the_capabilities_of_the_daemonset(podman):
    call(*podman, "import", debian_archive(), "localhost/debian")
    call(*podman, "build", "--isolation=chroot", "--network=host", "--layers=false",
         "--build-arg=BASE=localhost/debian", "-t", "localhost/jitstat",
         "-f", ROOT / "packaging/container/Containerfile", ROOT)
    capabilities = re.search(r"add: \[(.*)\]", DAEMONSET.read_text())[1].replace(" ", "")
    assert_watches("localhost/jitstat", [
        *podman, "run", "--rm", "--cgroups=disabled", "--network=none", "--pid=host", "--read-only",
        "--cap-drop=all", f"--cap-add={capabilities}", "--security-opt=no-new-privileges"])


def test_a_kubernetes_api_server_accepts_the_daemonset(tmp_path):
    call(ROOT / "tests/install-packages", "roots")
    tools = conda("kubernetes-server", "kubernetes-client", "etcd") / "bin"
    call("openssl", "genrsa", "-out", tmp_path / "key")
    (tmp_path / "tokens").write_text("test,test,1,system:masters\n")
    script = f"""
        ip link set lo up
        {tools}/etcd --data-dir {tmp_path}/etcd 2>{tmp_path}/etcd.log &
        echo ready
        exec {tools}/kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir={tmp_path} \\
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \\
            --endpoint-reconciler-type=none \\
            --token-auth-file={tmp_path}/tokens --service-account-issuer=test \\
            --service-account-key-file={tmp_path}/key \\
            --service-account-signing-key-file={tmp_path}/key
    """
    with Child("unshare", "--net", "sh", "-ec", script) as server:
        server.line()
        kubectl = ["nsenter", f"--net=/proc/{server.pid}/ns/net", tools / "kubectl",
                   "--kubeconfig=/dev/null", f"--cache-dir={tmp_path}/cache", "--token=test",
                   "--server=https://127.0.0.1:6443",
                   f"--certificate-authority={tmp_path}/apiserver.crt"]
        eventually(lambda: call("sh", "-c", '"$@" || true', "sh", *kubectl, "get", "--raw",
                                "/readyz") == "ok")
        call(*kubectl, "apply", "--validate=strict", "--warnings-as-errors", "-f", DAEMONSET)
        stored = json.loads(call(*kubectl, "get", "-n", "jitstat", "ds/jitstat", "-o", "json"))
    assert stored["spec"]["template"]["spec"]["hostPID"]
