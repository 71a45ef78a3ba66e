"""Targets in namespaces of their own, and jitstat's ways of finding processes, inside one."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import RELEASE, Child, Jitstat, eventually, run
from native import TICK, Fire, children, ticks
from rubies import Ruby

OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def in_mounts(script):
    """The words before a command that runs after `script`, with mounts of its own."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def assert_counts(target, pid=None, **kwargs):
    with Jitstat(*TICK, pid or target.pid, **kwargs) as jitstat:
        target.ask("tick 100 3")
        assert ticks(jitstat.stop()) == 300


def test_the_targets_own_copy_is_used(fire, tmp_path):
    path = shutil.copy("/bin/sleep", tmp_path / "program")
    with Fire(path, *in_mounts(f"mount --bind {fire} {path}")) as target:
        assert_counts(target)


def test_a_fifo_at_the_same_path_is_never_opened(fire):
    with Fire(fire) as target:
        fire.unlink()
        os.mkfifo(fire)
        os.mkfifo(f"{fire} (deleted)")
        assert_counts(target)


def test_a_file_that_was_upgraded_under_the_target(fire, tmp_path):
    with Fire(fire) as target:
        Path(shutil.copy("/bin/sleep", tmp_path)).rename(fire)
        assert_counts(target)


def overlay(fire, name):
    """A mount script, and the program's path under it. All share one lower layer."""
    lower, top = fire.parent / "lower", fire.parent / name
    lower.mkdir(exist_ok=True)
    if not (lower / "fire").exists():
        shutil.copy(fire, lower)
    top.mkdir()
    return top / "root/fire", *in_mounts(
        f"mount -t tmpfs none {top}; cd {top}; mkdir upper work root; "
        f"mount -t overlay none -o lowerdir={lower},upperdir=upper,workdir=work root")


def test_containers_that_share_a_layer_are_each_counted_once(fire):
    with Fire(*overlay(fire, "a")) as a, Fire(*overlay(fire, "b")) as b, \
            Fire(*overlay(fire, "c")) as c:
        assert_counts(a)
        with Jitstat(*TICK, a.pid, b.pid, c.pid, attaches=3) as jitstat:
            for count, target in enumerate([a, b, c], 1):
                target.ask(f"tick {count}")
            jitstat.stop()
    assert [(ticks(record["metrics"]), record["metrics"]["probe.hits"]["value"])
            for record in jitstat.of("total")] == [(1, 1), (2, 2), (3, 3)]


def test_a_file_that_overlayfs_has_copied_up_is_never_a_wrong_zero(fire):
    program, *prefix = overlay(fire, "a")
    with Fire(program, *prefix) as target:
        os.chmod(f"/proc/{target.pid}/root{program}", 0o700)
        with Jitstat(*TICK, target.pid) as jitstat:
            target.ask("tick 5")
            total = jitstat.stop()
    assert "usdt.test.tick" in jitstat.of("attach")[0]["unavailable"] or ticks(total) == 5


def test_jitstat_above_the_targets_pid_and_user_namespaces(fire):
    with Fire(fire, *OWN_PIDS, "--user", "--map-root-user") as target:
        assert target.ready["pid"] == 1
        assert_counts(target, children(target.pid)[0])


class Namespace(Child):
    """A PID namespace in which nothing runs but what a test starts with `enter`."""

    def __init__(self):
        super().__init__(*OWN_PIDS, "sh", "-c", "echo; while :; do sleep 1000; done")

    def __enter__(self):
        self.line()
        self.init = children(self.pid)[0]
        self.enter = ["nsenter", f"--target={self.init}", "--pid", "--mount"]
        return self


class Inside(Jitstat):
    def __init__(self, namespace, *args, **kwargs):
        # LeakSanitizer, in the other build, cannot stop threads across PID namespaces.
        kwargs.setdefault("prefix", namespace.enter)
        super().__init__(*args, program=RELEASE, **kwargs)

    def stop(self):
        os.kill(children(self.pid)[0], signal.SIGINT)
        return self.finish()

    def totals(self):
        return [(record["pid"], ticks(record["metrics"])) for record in self.of("total")]


@pytest.mark.parametrize("words", [4, 3], ids=["its own /proc", "the host's /proc"])
def test_jitstat_inside_the_targets_pid_namespace(fire, words):
    with Namespace() as namespace, Fire(fire, *namespace.enter) as target, Fire(fire) as outside:
        pid = target.ready["pid"]
        target.ask("fork 0"), target.ask("fork 0")
        with Inside(namespace, *TICK, pid, attaches=3, prefix=namespace.enter[:words]) as jitstat:
            outside.ask("tick 50")
            target.ask("tick 100 3")
            target.ask("brood 1")
            jitstat.stop()
    assert [count for _, count in jitstat.totals() if count] == [300, 10]
    assert jitstat.totals()[0][0] == pid


def test_a_reused_pid_is_a_new_process(fire):
    with Namespace() as namespace, Fire(fire, *namespace.enter) as master, \
            Inside(namespace, *TICK, "-i", "1m", master.ready["pid"]) as jitstat, \
            Child(*namespace.enter, "sh") as shell:
        for count in [3, 4]:
            shell.send("echo 499 >/proc/sys/kernel/ns_last_pid; echo")
            shell.line()
            assert master.ask(f"fork {count}") == 500
            jitstat.next("attach", 500)
            shell.send("kill -USR1 500")
            master.ask("reap")
        jitstat.stop()
    assert [count for pid, count in jitstat.totals() if pid == 500] == [3, 4]


@pytest.mark.parametrize("selection", [["--all"], ["--name", "/fire$"], ["--name", "^fire"]])
def test_processes_are_found_as_they_come_and_go(fire, selection):
    with Namespace() as namespace, Fire(fire, *namespace.enter) as first, \
            Inside(namespace, *TICK, *selection) as jitstat:
        first.ask("tick 1")
        first.process.stdin.close()
        first.wait()
        with Fire(fire, *namespace.enter) as second:
            jitstat.next("attach", second.ready["pid"])
            second.ask("tick 2")
            jitstat.stop()
    assert jitstat.totals() == [(first.ready["pid"], 1), (second.ready["pid"], 2)]


def test_a_name_leaves_other_processes_out(fire, tmp_path):
    other = shutil.copy(fire, tmp_path / "other")
    with Namespace() as namespace, Fire(other, *namespace.enter), \
            Inside(namespace, *TICK, "--name", "fire$", attaches=0) as jitstat:
        eventually(lambda: "waiting" in jitstat.stderr)
        with Fire(other, *namespace.enter), Fire(fire, *namespace.enter) as target:
            jitstat.next("attach")
            jitstat.stop()
    assert jitstat.totals() == [(target.ready["pid"], 0)]


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = Path(next(mount[1] for mount in mounts if mount[2] == "cgroup2"), f"jitstat{os.getpid()}")
    folders = [top, top / "web", top / "web/inner", top / "web2"]
    for folder in folders:
        folder.mkdir()
    yield top
    for folder in reversed(folders):
        eventually(lambda: "populated 0" in (folder / "cgroup.events").read_text())
        folder.rmdir()


@pytest.mark.parametrize("spell", [lambda top: top / "web", lambda top: f"{top.name}/web/"])
def test_a_cgroup_and_those_below_it(fire, cgroup, spell):
    def start(folder):
        return Fire(fire, "sh", "-c", f'echo $$ >{cgroup / folder}/cgroup.procs; exec "$0"')

    with start("web") as first, start("web2"), \
            Jitstat(*TICK, "--cgroup", spell(cgroup)) as jitstat, \
            start("web2"), start("web/inner") as second:
        jitstat.next("attach", second.pid)
        jitstat.stop()
    assert [record["pid"] for record in jitstat.of("total")] == [first.pid, second.pid]


def test_doctor_names_sources_and_remedies():
    with Ruby("3.4") as ruby:
        result = run("doctor", ruby.pid)
    measured, missing = result.stdout.split("Not available")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"ruby {ruby.ready['version']}" in measured and "gc.pause" in measured
    assert "jit.compilations" in missing and "--yjit" in missing
