"""jitstat's own CPU time and memory at -i 1s, by the number of Ruby workers that it watches."""
import os
import tempfile
import time
from pathlib import Path

from measure import cpu_seconds, peak_megabytes, table

from harness import RELEASE, Child, eventually
from peers import Bpftrace, span
from rubies import Ruby, executable

SECONDS = 10
BUILD = "3.4"
# How many processes there are, and how many run in every interval. The others sleep.
CASES = [(1, 0), (100, 100), (1000, 100), (1000, 1000)]
WORKERS = """{count}.times {{ |i| fork {{ sleep if i >= {running}; sleep rand * 0.9;
    loop {{ Array.new(200) {{ "x" * 100 }}; sleep 0.9 }} }} }}; nil""".replace("\n", "")


def steady(pid):
    time.sleep(2)
    before = cpu_seconds(pid)
    time.sleep(SECONDS)
    return f"{100 * (cpu_seconds(pid) - before) / SECONDS:.2f}%, {peak_megabytes(pid):.1f} MB"


def watch(master, *options):
    with tempfile.NamedTemporaryFile() as report:
        began = time.monotonic()
        with Child(RELEASE, *options, "-o", report.name, master.pid) as jitstat:
            eventually(lambda: os.path.getsize(report.name))
            return f"{1000 * (time.monotonic() - began):.0f} ms", steady(jitstat.pid)


def peer(master):
    """It times two functions for every process of the file, and reads no counter."""
    library = (Path(executable(BUILD)).parents[1] / "lib/libruby.so").resolve()
    program = span(f"uprobe:{library}:gc_start", f"uprobe:{library}:gc_sweep", "s", "[pid]")
    with Bpftrace(None, program) as bpftrace:
        return steady(bpftrace.pid)


def row(processes, running):
    with Ruby(BUILD, "--yjit") as master:
        master.ask(WORKERS.format(count=processes - 1, running=running))
        live, as_json = watch(master, "--json")
        return processes, running, live, watch(master)[1], as_json, peer(master)


def main():
    table(["Processes", "That run", "First is live after", "Table", "JSON", "bpftrace"],
          (row(*case) for case in CASES))
