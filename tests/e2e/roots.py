"""Other roots to run jitstat in, and the check that it can watch from there."""
import subprocess

from harness import ROOT, WORKLOADS, Jitstat, Workload
from runtimes import cached

SLOW = 1800


def call(*args, **kwargs):
    """Returns the output of a command that must succeed."""
    result = subprocess.run([str(arg) for arg in args], stdout=subprocess.PIPE, text=True,
                            stderr=subprocess.STDOUT, timeout=SLOW, **kwargs)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def debian_archive():
    """A tar file of a Debian 12 with apt and nothing more."""
    def bootstrap(directory):
        directory.mkdir()
        call("mmdebstrap", "--variant=apt", "bookworm", directory / "root.tar")

    call(ROOT / "tests/install-packages", "roots")
    return cached("bookworm", bootstrap) / "root.tar"


def make(target):
    call(ROOT / "tests/install-packages", "release")
    call("make", "-C", ROOT, "-j2", target)


def package():
    make("deb")
    return max((ROOT / "build").glob("*.deb"), key=lambda path: path.stat().st_mtime)


def inside(root):
    """The words before a command that is to see nothing but `root`, /proc and /sys."""
    for name in ["proc", "sys"]:
        (root / name).mkdir(exist_ok=True)
    script = 'mount -t proc proc proc && mount -t sysfs -o ro sys sys && exec chroot . "$@"'
    return ["unshare", "--mount", f"--wd={root}", "sh", "-c", script, "sh"]


def shell(root, script):
    return call(*inside(root), "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-ec", script)


def assert_watches(program, prefix=()):
    """jitstat must count a real Ruby's collections as that Ruby does."""
    with Workload("/usr/bin/ruby", WORKLOADS / "ruby/collect.rb") as ruby:
        with Jitstat(ruby.pid, "--budget", "off", program=program, prefix=prefix) as jitstat:
            collections = ruby.ask("collect 25")["count"] - ruby.ready["count"]
            metrics = jitstat.stop()
            assert jitstat.stderr == ""
    assert metrics["gc.collections"]["value"] == collections == 25
    assert metrics["gc.pause"]["count"] >= collections


def clean_debian(root):
    """Fills an empty directory."""
    call("tar", "-xf", debian_archive(), "-C", root)
    return root
