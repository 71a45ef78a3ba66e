"""jitstat's CPU time with each output, per watched process and interval."""
import resource
import subprocess
import tempfile

from harness import RELEASE, TIMEOUT, WORKLOADS, Workload
from runtimes import conda

PROCESSES = 200
FEW, MANY = 5, 105
ROUNDS = 3


def cpu_seconds(pid, arguments, intervals):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([RELEASE, "-i", "30ms", "-c", str(intervals), *arguments, str(pid)], check=True,
                   stdout=subprocess.PIPE, timeout=TIMEOUT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def microseconds(pid, arguments):
    """Two lengths of run are compared, so that attaching cancels out."""
    few, many = (min(cpu_seconds(pid, arguments, intervals) for _ in range(ROUNDS))
                 for intervals in (FEW, MANY))
    return (many - few) * 1e6 / (MANY - FEW) / PROCESSES


def main():
    ruby = conda("ruby=3.4") / "bin/ruby"
    with (tempfile.NamedTemporaryFile() as trace,
          Workload(ruby, "--yjit", WORKLOADS / "ruby/collector.rb", PROCESSES - 1) as server):
        outputs = {
            "none (`--quiet --slow 1h`)": ["--quiet", "--slow", "1h"],
            "table, into a pipe": [],
            "`--json`, into a pipe": ["--json"],
            "`--quiet --trace FILE`": ["--quiet", "--trace", trace.name],
        }
        print("| Output | CPU per process and interval | 1,000 processes at `-i 1s` |")
        print("|---|---|---|")
        for name, arguments in outputs.items():
            cost = microseconds(server.pid, arguments)
            print(f"| {name} | {cost:.1f} µs | {cost / 10:.2f}% of a CPU |", flush=True)


if __name__ == "__main__":
    main()
