"""The least capabilities that work, each of them needed, and none kept beyond them."""
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import RELEASE, TIMEOUT, Jitstat
from native import TICK, Fire, private_fire, ticks

LEAST = {"dac_read_search": 2, "sys_ptrace": 19, "perfmon": 38, "bpf": 39, "checkpoint_restore": 40}


def as_user(user, capabilities=()):
    held = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
            f"--inh-caps={held}", f"--ambient-caps={held}"]


@pytest.fixture
def public():
    """A folder that any user can run both programs from."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        shutil.copy(RELEASE, name)
        private_fire(name)
        yield Path(name)


def test_the_least_set_watches_another_users_process(public):
    with Fire(public / "fire", *as_user(60001)) as target, \
            Jitstat(*TICK, target.pid, program=public / "jitstat",
                    prefix=as_user(60002, LEAST)) as jitstat:
        target.ask("tick 100 2")
        assert ticks(jitstat.stop()) == 200


@pytest.mark.parametrize("missing", LEAST)
def test_a_missing_capability_is_named(public, missing):
    with Fire(public / "fire", *as_user(60001)) as target:
        result = subprocess.run(
            [*as_user(60002, set(LEAST) - {missing}), public / "jitstat", *TICK, str(target.pid)],
            capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert result.stderr.count("CAP_") == result.stderr.count(f"CAP_{missing.upper()}") == 1


def test_root_keeps_only_that_set(fire):
    with Fire(fire) as target, Jitstat(*TICK, target.pid) as jitstat:
        jitstat.next("interval")
        for task in Path(f"/proc/{jitstat.pid}/task").iterdir():
            lines = (task / "status").read_text().splitlines()
            status = dict(line.split(":\t", 1) for line in lines)
            assert int(status["CapPrm"], 16) == sum(1 << bit for bit in LEAST.values())
            assert status["NoNewPrivs"] == "1"


def test_under_sudo_a_command_runs_as_the_invoking_user(public):
    script = f"id -u; id -g; id -G; grep CapPrm /proc/self/status; exec {public}/fire 5"
    result = subprocess.run(
        [RELEASE, *TICK, "-o", public / "report", "--", "sh", "-c", script], capture_output=True,
        text=True, timeout=TIMEOUT, env={"SUDO_UID": "60001", "SUDO_GID": "60003"})
    assert result.stdout.split() == ["60001", "60003", "60003", "CapPrm:", "0" * 16]
    assert result.returncode == 7
