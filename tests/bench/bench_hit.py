"""What one hit costs the target, beside a bare trap and bpftrace."""
import re
import subprocess
import tempfile
from contextlib import ExitStack

from measure import race, table

from harness import RELEASE, ROOT, Child, Jitstat
from native import SPAN, Fire, private_fire
from peers import Bpftrace, span

HITS = 400_000
KEY = ("--usdt", "test:key")


class Bare(Child):
    def __init__(self, fire, pid):
        notes = subprocess.check_output(["readelf", "-n", fire], text=True)
        # The workload's code lies at the same offset in its file as in memory.
        offset = re.search(r"Name: key\s+Location: (\w+)", notes)[1]
        super().__init__(ROOT / "build/bench/bare", fire, offset, pid)

    def __enter__(self):
        self.line()
        return self


def cost(command, tool, workers=0):
    """Nanoseconds per hit under tool(program, pid), and in a twin under a bare trap."""
    with ExitStack() as stack:
        programs = [private_fire(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "ab"]
        watched, bare = (stack.enter_context(Fire(program)) for program in programs)
        for _ in range(workers):
            watched.ask("fork 0")
        stack.enter_context(tool(programs[0], watched.pid))
        stack.enter_context(Bare(programs[1], bare.pid))
        return [1e9 * seconds / HITS for seconds in race([watched, bare], [command, f"keys {HITS}"])]


def jitstat(*options):
    return lambda program, pid: Jitstat(*options, pid, program=RELEASE)


def count_job(program, pid):
    return Bpftrace(pid, f"usdt:{program}:test:key {{ @ = count(); }}")


def span_job(program, pid):
    return Bpftrace(pid, span(f"usdt:{program}:test:begin", f"usdt:{program}:test:end", "s"))


def main():
    keys, pairs = f"keys {HITS}", f"pairs {HITS // 2}"
    cases = {
        "jitstat, count": (keys, jitstat(*KEY)),
        "jitstat, count, 200 processes watched": (keys, jitstat(*KEY), 199),
        "jitstat, either end of a span": (pairs, jitstat(*SPAN)),
        "bpftrace, count": (keys, count_job),
        "bpftrace, either end of a span": (pairs, span_job),
    }
    table(["A USDT hit", "Costs", "A bare trap, meanwhile", "Ratio"],
          ([name, f"{hit:.0f} ns", f"{trap:.0f} ns", f"{hit / trap:.2f}"]
           for name, case in cases.items() for hit, trap in [cost(*case)]))
