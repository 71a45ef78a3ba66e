"""What watching costs CPython, and how closely its pauses agree with gc.callbacks."""
from functools import partial
from statistics import median

from measure import RELEASE, Jitstat, race, table

import pythons

PAIRS = 3
# A twin has half a CPU, so half the budget is what the default allows a process with a whole one.
CASES = [
    ("slim-3.12", "0", "syntax_trees 50", 1),
    ("slim-3.12", "0", "documents 200", 1),
    ("symbols-3.14", "1", "syntax_trees 100", 1),
    ("symbols-3.14t", "0", "documents 200", 1),
    ("symbols-3.15", "1", "syntax_trees 100", 1),
    ("debian-usdt", "0", "documents 200", 1),
    ("debian-usdt", "0", "documents 1000", 0.5),
    ("slim-3.12", "0", "cycles 200", 1),
    ("slim-3.12", "0", "cycles 1000", 0.5),
]


def watch_each(start, command, budget):
    """Twins differ by 1% or so, by their luck in memory. Watching each in turn cancels that."""
    ratio = 1
    with start() as one, start() as other:
        for twins in ([one, other], [other, one]):
            with Jitstat("--budget", budget, twins[0].pid, program=RELEASE) as jitstat:
                watched, alone = race(twins, command)
                total = jitstat.stop()
            ratio *= watched / alone
    return 100 * (ratio ** 0.5 - 1), total, alone


def cost(build, jit, command, budget):
    start = partial(pythons.build(build).start, "load.py", PYTHON_JIT=jit, PYTHONHASHSEED="0")
    percents, totals, seconds = zip(*(watch_each(start, command, budget) for _ in range(PAIRS)))
    return (build + " +JIT" * int(jit), command.split()[0], f"{budget}%",
            round(totals[0]["gc.collections"]["value"] / seconds[0]),
            f"{median(percents):+.2f}%", f"{min(percents):+.2f}% to {max(percents):+.2f}%")


def agreement(build):
    with pythons.build(build).start("collector.py") as python, \
            Jitstat("--budget", "off", python.pid, program=RELEASE) as jitstat:
        seconds = [python.ask("alone") for _ in range(10)][-1]["seconds"]
        pauses = jitstat.stop()["gc.pause"]
    return (build, pauses["count"], f"{seconds * 1e3:.1f} ms", f"{pauses['sum'] * 1e3:.1f} ms",
            f"{100 * (pauses['sum'] / seconds - 1):+.1f}%")


def main():
    table(["CPython", "Work", "Budget", "Collections a second", "Median slowdown", "Range"],
          (cost(*case) for case in CASES))
    print()
    table(["CPython", "Pauses", "By gc.callbacks", "By jitstat", "Difference"],
          map(agreement, dict.fromkeys(case[0] for case in CASES)))


if __name__ == "__main__":
    main()
