"""What watching costs Node, by the twin method."""
from statistics import median

import measure
from harness import Workload
from nodejs import SERVICE, node, typescript

ROUNDS = 5


def row(version, name, command, warm_up):
    def start():
        # With helper threads the twins compile and collect different things, and drift apart.
        return Workload(node(version), "--single-threaded", SERVICE)

    runs = [measure.slowdown(start, command, warm_up=warm_up) for _ in range(ROUNDS)]
    percents = [percent for percent, _ in runs]
    totals = runs[-1][1]
    counts = (totals[metric]["value"]
              for metric in ("gc.collections", "jit.compilations", "jit.exits", "probe.hits"))
    return (version, name, *counts, f"{median(percents):+.2f}%",
            f"{min(percents):+.1f}% to {max(percents):+.1f}%")


def main():
    cases = [("TypeScript compiler, cold", f"typescript {typescript()}", None),
             ("JSON requests", "requests 50", "requests 10"),
             ("nothing but short-lived garbage", "litter 100", "litter 10")]
    measure.table(["Node", "Workload", "Collections", "Compilations", "Exits", "Probe hits",
                   "Slowdown, median", f"Range of {ROUNDS}"],
                  (row(version, *case) for version in ("20", "24") for case in cases))
