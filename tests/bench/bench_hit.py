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


class Tool(Child):
    def __init__(self, name, *args):
        super().__init__(ROOT / "build/bench" / name, *args)

    def __enter__(self):
        self.line()
        return self


def bare_trap(program, pid):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    # The workload's code lies at the same offset in its file as in memory.
    return Tool("bare", program, re.search(r"Name: key\s+Location: (\w+)", notes)[1], pid)


def cost(command, tool, workers=0):
    """Nanoseconds per hit under tool(program, pid), and in a twin under a bare trap."""
    with ExitStack() as stack:
        programs = [private_fire(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "ab"]
        watched, bare = (stack.enter_context(Fire(program)) for program in programs)
        for _ in range(workers):
            watched.ask("fork 0")
        stack.enter_context(tool(programs[0], watched.pid))
        stack.enter_context(bare_trap(programs[1], bare.pid))
        times = race([watched, bare], [command, f"keys {HITS}"])
        return [1e9 * seconds / HITS for seconds in times]


def jitstat(*options):
    return lambda program, pid: Jitstat(*options, pid, program=RELEASE)


def count_job(program, pid):
    return Bpftrace(pid, f"usdt:{program}:test:key {{ @ = count(); }}")


def span_job(program, pid):
    return Bpftrace(pid, span(f"usdt:{program}:test:begin", f"usdt:{program}:test:end", "s"))


def function_job(program, pid):
    return Bpftrace(pid, f"uprobe:{program}:called {{ @ = count(); }}")


def main():
    keys, pairs, calls = f"keys {HITS}", f"pairs {HITS // 2}", f"calls {HITS}"
    cases = {
        "jitstat, counting USDT": (keys, jitstat(*KEY)),
        "jitstat, the same with 200 processes watched": (keys, jitstat(*KEY), 199),
        "jitstat, either end of a span": (pairs, jitstat(*SPAN)),
        "jitstat, an `endbr64` function": (
            calls, lambda program, pid: Tool("entry", program, "called", pid)),
        "bpftrace, counting USDT": (keys, count_job),
        "bpftrace, either end of a span": (pairs, span_job),
        "bpftrace, an `endbr64` function": (calls, function_job),
    }
    table(["A hit", "Costs", "A bare trap, meanwhile", "Ratio"],
          ([name, f"{hit:.0f} ns", f"{trap:.0f} ns", f"{hit / trap:.2f}"]
           for name, case in cases.items() for hit, trap in [cost(*case)]))
