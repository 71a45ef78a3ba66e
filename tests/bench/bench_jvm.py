"""What watching costs a JVM, while it warms up and once it has."""
import tempfile
from pathlib import Path

from measure import SLOWDOWN, slowdown, table

import jvm
from harness import Workload

JDK = 21


def start():
    # Compiling in the foreground makes the twins' JITs take much the same course.
    return Workload(*jvm.command(JDK, "G1", "-Xbatch", "-Xmx512m", "-Xmn64m"))


def rows(directory):
    javac = jvm.javac_command(JDK, "java/util/regex", directory)
    yield "warm-up: a new JVM runs javac", *slowdown(start, javac, rounds=5)
    yield "steady state: allocating flat out", *slowdown(start, "allocate 100000", "allocate 4000")


def main():
    with tempfile.TemporaryDirectory() as directory:
        table([f"JDK {JDK}, G1", *SLOWDOWN], rows(Path(directory)))
