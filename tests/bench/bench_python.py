"""What watching costs CPython, and how closely its pauses agree with gc.callbacks."""
from functools import partial

from measure import RELEASE, SLOWDOWN, Jitstat, slowdown, table

import pythons

CASES = [
    ("slim-3.12", "0", "syntax_trees 50"),
    ("slim-3.12", "0", "documents 1200"),
    ("slim-3.12", "0", "cycles 1000"),
    ("symbols-3.14t", "0", "documents 200"),
    ("symbols-3.15", "1", "syntax_trees 100"),
    ("debian-usdt", "0", "documents 1000"),
]


def cost(build, jit, command):
    start = partial(pythons.build(build).start, "load.py", PYTHON_JIT=jit, PYTHONHASHSEED="0")
    work = command.split()[0]
    return build + " +JIT" * int(jit), work, *slowdown(start, command, f"{work} 1")


def agreement(build):
    with pythons.build(build).start("collector.py") as python, \
            Jitstat("--budget", "off", python.pid, program=RELEASE) as jitstat:
        seconds = [python.ask("alone") for _ in range(10)][-1]["seconds"]
        pauses = jitstat.stop()["gc.pause"]
    return (build, pauses["count"], f"{seconds * 1e3:.1f} ms", f"{pauses['sum'] * 1e3:.1f} ms",
            f"{100 * (pauses['sum'] / seconds - 1):+.1f}%")


def main():
    table(["CPython", "Workload", *SLOWDOWN], (cost(*case) for case in CASES))
    print()
    table(["CPython", "Pauses", "By gc.callbacks", "By jitstat", "Difference"],
          map(agreement, dict.fromkeys(case[0] for case in CASES)))


if __name__ == "__main__":
    main()
