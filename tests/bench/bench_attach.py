"""Time to be live, peak memory and time to quit, beside bpftrace on the same process."""
import re
import statistics
import subprocess
import time
from pathlib import Path

from measure import peak_megabytes, table

from harness import RELEASE, WORKLOADS, Child, Jitstat
from peers import Bpftrace, span
from runtimes import conda

ROUNDS = 9
SETTLE = 0.5  # seconds in which the kernel frees what the last tool left


def mapped(pid, pattern):
    return re.search(rf"/\S*{pattern}\S*", Path(f"/proc/{pid}/maps").read_text())[0]


def usdt_spans(file, provider, *names):
    return "".join(span(f"usdt:{file}:{provider}:{begin}", f"usdt:{file}:{provider}:{end}", f"s{i}")
                   for i, (begin, end) in enumerate(names))


def functions(file, *patterns):
    symbols = subprocess.check_output(["nm", "--defined-only", file], text=True).split()
    return [f"{file}:{next(name for name in symbols if re.fullmatch(pattern, name))}"
            for pattern in patterns]


def ruby_job(pid):
    return usdt_spans(mapped(pid, "libruby"), "ruby", ("gc__mark__begin", "gc__mark__end"),
                      ("gc__sweep__begin", "gc__sweep__end"))


def jvm_job(pid):
    return usdt_spans(mapped(pid, "libjvm"), "hotspot", ("vmops__begin", "vmops__end"),
                      ("method__compile__begin", "method__compile__end"))


def python_job(pid):
    collect, = functions(mapped(pid, "bin/python"), r"gc_collect_main[.\w]*")
    return span(f"uprobe:{collect}", f"uretprobe:{collect}", "gc")


def node_job(pid):
    start, stop, deopt = functions(
        mapped(pid, "libnode"), r"_ZN2v88internal8GCTracer\d+StartCycle\w*",
        r"_ZN2v88internal8GCTracer9StopCycle\w*", r"_ZN2v88internal11Deoptimizer3New\w*")
    return span(f"uprobe:{start}", f"uprobe:{stop}", "gc") + f"uprobe:{deopt} {{ @ = count(); }}"


def targets():
    yield "Ruby 3.1", ruby_job, ["/usr/bin/ruby", "-e", "puts; STDOUT.flush; sleep"]
    yield "JDK 17", jvm_job, ["java", WORKLOADS / "jvm/Service.java"]
    yield "CPython 3.13", python_job, [conda("python=3.13") / "bin/python", "-uc", "input('\\n')"]
    yield "Node 26", node_job, [conda("nodejs=26") / "bin/node", "-e",
                                "console.log(); setInterval(() => {}, 1e6)"]


def cycle(start):
    time.sleep(SETTLE)
    began = time.monotonic()
    with start() as tool:
        live = time.monotonic() - began
        time.sleep(0.3)
        megabytes = peak_megabytes(tool.pid)
        began = time.monotonic()
        tool.stop()
        return 1000 * live, megabytes, 1000 * (time.monotonic() - began)


def compare(name, job, command):
    with Child(*command) as target:
        target.line()
        program = job(target.pid)
        rounds = [(cycle(lambda: Jitstat(target.pid, program=RELEASE)),
                   cycle(lambda: Bpftrace(target.pid, program))) for _ in range(ROUNDS)]
    ours, theirs = ([statistics.median(column) for column in zip(*tool)] for tool in zip(*rounds))
    return [name, *(f"{a:.{digits}f} / {b:.0f} {unit} ({b / a:.1f}x)" for a, b, unit, digits
                    in zip(ours, theirs, ["ms", "MB", "ms"], [0, 1, 0]))]


def main():
    table(["jitstat / bpftrace", "Live after", "Peak memory", "Quits in"],
          (compare(*target) for target in targets()))
