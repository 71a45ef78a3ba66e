"""What watching costs Node."""
from functools import partial

from measure import SLOWDOWN, slowdown, table

from harness import Workload
from nodejs import SERVICE, node, typescript


def rows(version):
    # With helper threads the twins compile and collect different things, and drift apart.
    start = partial(Workload, node(version), "--single-threaded", SERVICE)
    yield version, "TypeScript compiler, cold", *slowdown(start, f"typescript {typescript()}",
                                                          rounds=5)
    yield version, "JSON requests", *slowdown(start, "requests 50", "requests 10")
    yield version, "nothing but short-lived garbage", *slowdown(start, "litter 1000", "litter 10")


def main():
    table(["Node", "Workload", *SLOWDOWN], (row for each in ("20", "26") for row in rows(each)))
