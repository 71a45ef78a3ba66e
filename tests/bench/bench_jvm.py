"""What watching costs a JVM, while it warms up and once it has."""
import statistics
import tempfile
from pathlib import Path

from measure import race, table

import jvm
from harness import RELEASE, Jitstat, Workload

RELEASE_OF_JDK = 21
ROUNDS = 5


def start():
    # Compiling in the foreground makes the twins' JITs take much the same course.
    return Workload(*jvm.command(RELEASE_OF_JDK, "G1", "-Xbatch", "-Xmx512m", "-Xmn64m"))


def watched_race(watched, alone, command):
    """The percentage of slowdown, that of the probes' estimated cost, and their hits a second."""
    with Jitstat(watched.pid, program=RELEASE) as jitstat:
        with_probes, without = race([watched, alone], command)
        metrics = jitstat.stop()
    assert not any(metric.get("estimated") for metric in metrics.values())
    return (100 * (with_probes / without - 1), 100 * metrics["probe.cost"]["value"] / with_probes,
            metrics["probe.hits"]["value"] / with_probes)


def warming_up(command):
    for _ in range(ROUNDS):
        with start() as watched, start() as alone:
            yield watched_race(watched, alone, command)


def steady(command):
    """The twins swap parts each round, so that one having better code than the other cancels."""
    with start() as first, start() as second:
        race([first, second], command)
        for _ in range(ROUNDS):
            both = watched_race(first, second, command), watched_race(second, first, command)
            yield [statistics.mean(pair) for pair in zip(*both)]


def row(name, rounds):
    slowdowns, costs, rates = zip(*rounds)
    return (name, f"{statistics.median(slowdowns):+.2f}%",
            f"{min(slowdowns):+.2f}% to {max(slowdowns):+.2f}%",
            f"{statistics.median(costs):.2f}%", f"{statistics.median(rates):,.0f}")


def rows(directory):
    javac = jvm.javac_command(RELEASE_OF_JDK, "java/util/regex", directory)
    yield row("warm-up: a new JVM runs javac on java.util.regex", warming_up(javac))
    yield row("steady state: allocating flat out", steady("allocate 8000"))


def main():
    with tempfile.TemporaryDirectory() as directory:
        table([f"JDK {RELEASE_OF_JDK}, G1", f"Slowdown, median of {ROUNDS}", "Range", "probe.cost",
               "Hits per CPU second"], rows(Path(directory)))


if __name__ == "__main__":
    main()
