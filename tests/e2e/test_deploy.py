"""The systemd unit, the container image and the DaemonSet.

The first two watch a whole host, so they run in a guest under QEMU.
"""
import json
import re
import shutil
import tempfile

import pytest

from harness import ROOT, Child, eventually
from roots import call, clean_debian, debian_archive, make, package, shell
from runtimes import conda

pytestmark = pytest.mark.matrix

DAEMONSET = ROOT / "packaging/kubernetes/daemonset.yaml"
PODMAN = ["podman", "--runtime=crun", "--storage-driver=vfs", "--cgroup-manager=cgroupfs",
          "--events-backend=none"]


def guest(*command, root=""):
    """Returns the output of a command that must print what tests/kernel/scrape-ruby does."""
    call(ROOT / "tests/install-packages", "kernel")
    output = call("env", f"GUEST_ROOT={root}", ROOT / "tests/kernel/boot", *command)
    assert "25 more collections" in output, output
    return output


def test_the_unit_under_systemd(tmp_path):
    root = clean_debian(tmp_path)
    shutil.copy(package(), root / "jitstat.deb")
    shell(root, "apt-get update; "
          "apt-get install -y --no-install-recommends systemd ruby /jitstat.deb")
    assert shell(root, "systemd-analyze verify --man=no jitstat.service") == ""
    assert not list(root.glob("etc/systemd/system/*/jitstat.service"))

    (root / "usr/local/check").write_text(f"""
        systemctl start jitstat
        {ROOT}/tests/kernel/scrape-ruby
        grep ^Uid "/proc/$(systemctl show -P MainPID jitstat)/status"
        systemctl stop jitstat
        systemctl show -p Result jitstat
        journalctl -o cat -u jitstat
        systemctl --force exit
    """)
    (root / "etc/systemd/system/check.service").write_text(
        "[Service]\nExecStart=/bin/sh /usr/local/check\nStandardOutput=file:/tmp/check\n")
    output = guest("sh", "-c", "container=test unshare --pid --fork --mount-proc "
                   "/lib/systemd/systemd --unit=check.service; cat /tmp/check", root=root)
    assert re.search(r"^Uid:\s+[1-9]", output, re.M)
    assert "Result=success" in output


def test_the_image_with_the_settings_of_the_daemonset():
    image = ROOT / "build/image.tar"
    image.unlink(missing_ok=True)
    make("static")
    with tempfile.TemporaryDirectory() as store:
        podman = [*PODMAN, f"--root={store}/root", f"--runroot={store}/run"]
        call(*podman, "import", debian_archive(), "localhost/debian")
        call(*podman, "build", "--isolation=chroot", "--network=host", "--layers=false",
             "--build-arg=BASE=localhost/debian", "-t", "localhost/jitstat",
             "-f", ROOT / "packaging/container/Containerfile", ROOT)
        call(*podman, "save", "-o", image, "localhost/jitstat")

    podman = " ".join(PODMAN)
    capabilities = re.search(r"add: \[(.*)\]", DAEMONSET.read_text())[1].replace(" ", "")
    guest("sh", "-ec", f"""
        {podman} load -i {image}
        {podman} run --detach --name=jitstat --pid=host --network=host --read-only \\
            --security-opt=no-new-privileges --cap-drop=all --cap-add={capabilities},SYS_ADMIN \\
            localhost/jitstat
        tests/kernel/scrape-ruby || {podman} logs jitstat
    """)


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
