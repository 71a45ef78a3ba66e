"""Ways to measure that hold on a noisy machine. Importing it makes tests/e2e importable too."""
import ctypes
import json
import os
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import RELEASE, Jitstat  # noqa: E402

CPUS = sorted(os.sched_getaffinity(0))
SLOWDOWN = ["Slowdown", "Range", "`probe.cost`", "Hits per CPU second", "Throttled"]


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


def watched_race(twins, command):
    """Watches the first twin. Returns the ratio of their CPU times, its own, and its metrics."""
    # A twin has half of a CPU, so this is to it what the default is to a process with a whole one.
    with Jitstat("--budget", 0.5, twins[0].pid, program=RELEASE) as jitstat:
        watched, alone = race(twins, command)
        return watched / alone, watched, jitstat.stop()


def slowdown(start, command, warm_up=None, rounds=3):
    """The twin method, as the cells under SLOWDOWN. Each round has two Workloads from start().

    Twins differ by their luck in memory and in compilation. Warm ones are each watched in turn,
    which cancels that.
    """
    ratios, runs = [], []
    for _ in range(rounds):
        with start() as one, start() as other:
            if warm_up:
                race([one, other], warm_up)
            turns = [watched_race(twins, command)
                     for twins in ([one, other], [other, one])[:2 if warm_up else 1]]
        ratios.append(100 * (geometric_mean(ratio for ratio, _, _ in turns) - 1))
        runs += turns

    def per_second(metric):
        return median(total[metric]["value"] / seconds for _, seconds, total in runs)

    throttled = any(metric.get("estimated") for *_, total in runs for metric in total.values())
    return (f"{median(ratios):+.1f}%", f"{min(ratios):+.1f} to {max(ratios):+.1f}",
            f"{100 * per_second('probe.cost'):.2f}%", f"{per_second('probe.hits'):,.0f}",
            "yes" if throttled else "no")


def table(heading, rows):
    """Prints Markdown, a row as soon as it is known."""
    print("| " + " | ".join(heading) + " |\n|" + "---|" * len(heading), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
