"""Each failure is one line that names its cause, with the right status."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import SANITIZED, TIMEOUT, WORKLOADS, Child, Workload, eventually, run
from native import TICK, Fire


def assert_refused(result, *phrases, status=1):
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("jitstat: ") and result.stderr.count("\n") == 1
    for phrase in phrases:
        assert phrase in result.stderr


def running(child, name):
    eventually(lambda: os.readlink(f"/proc/{child.pid}/exe").endswith(name))
    return child.pid


def test_no_such_process():
    unused = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(run(unused), f"no process {unused}")


def test_a_thread_for_a_process():
    script = 'Thread.new { sleep }; puts "{}"; STDOUT.flush; sleep'
    with Workload("/usr/bin/ruby", "-e", script) as ruby:
        thread = max(set(map(int, os.listdir(f"/proc/{ruby.pid}/task"))) - {ruby.pid})
        assert_refused(run(thread), f"{thread} is a thread of process {ruby.pid}")


@pytest.mark.parametrize("command", [[], ["doctor"]])
def test_no_known_runtime(command):
    with Child("sleep", "60") as sleeper:
        assert_refused(run(*command, running(sleeper, "sleep")), "no known runtime", "--usdt")


def test_a_probe_that_does_not_exist(fire):
    with Fire(fire) as target:
        assert_refused(run("--usdt", "test:tock", target.pid), "no USDT probe test:tock",
                       "the nearest are test:tick")
        assert_refused(run("--usdt", "test:begin,test:edn", target.pid), "test:edn", "test:end")


def test_another_architecture(tmp_path):
    program = tmp_path / "i386"
    subprocess.run(["gcc", "-m32", "-static", "-nostdlib", WORKLOADS / "i386.s", "-o", program],
                   check=True)
    with Child(program) as target:
        assert_refused(run(running(target, "i386")), "another CPU architecture")


def test_a_bad_option():
    assert_refused(run("--jsno", 1), "--jsno", status=2)
    assert_refused(run("--name", "a(b"), "regular expression", status=2)


def test_a_cgroup_that_does_not_exist():
    assert_refused(run("--cgroup", "/no/such.slice"), "no cgroup /no/such.slice")


def test_a_closed_pipe(fire):
    with Fire(fire) as target:
        jitstat = subprocess.Popen([SANITIZED, *TICK, "-i", "10ms", str(target.pid)], text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        jitstat.stdout.readline()
        jitstat.stdout.close()
        assert jitstat.wait(TIMEOUT) == 1
        assert jitstat.stderr.read().count("\n") == 1


def test_a_command_that_does_not_exist():
    assert_refused(run("--json", "--", "/no/such/program"), "cannot run /no/such/program",
                   status=127)
