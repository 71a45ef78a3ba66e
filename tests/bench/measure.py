"""Ways to measure that hold on a noisy machine. Importing it makes tests/e2e importable too."""
import ctypes
import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import RELEASE, Jitstat  # noqa: E402

CPUS = sorted(os.sched_getaffinity(0))


def cpu_seconds(pid):
    """The CPU time of all of a process's threads, in the kernel too, to the nanosecond."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def pin(pid, cpu=CPUS[-1]):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {cpu})


def race(twins, command):
    """Has Workloads obey a command, or one each, side by side on one CPU. Returns CPU times."""
    for twin in twins:
        pin(twin.pid)
    before = [cpu_seconds(twin.pid) for twin in twins]
    for twin, line in zip(twins, command if isinstance(command, list) else [command] * len(twins)):
        twin.send(line)
    for twin in twins:
        twin.answer = json.loads(twin.line())
    return [cpu_seconds(twin.pid) - start for twin, start in zip(twins, before)]


def slowdown(start, command, *options, warm_up=None):
    """The twin method: of two Workloads from start(), one is watched while both obey `command`.

    Returns the percentage by which that one used more CPU time, and jitstat's total metrics.
    """
    with start() as watched, start() as alone:
        if warm_up:
            race([watched, alone], warm_up)
        with Jitstat(*options, watched.pid, program=RELEASE) as jitstat:
            with_probes, without = race([watched, alone], command)
            return 100 * (with_probes / without - 1), jitstat.stop()


def table(heading, rows):
    """Prints Markdown, a row as soon as it is known."""
    print("| " + " | ".join(heading) + " |\n|" + "---|" * len(heading), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
