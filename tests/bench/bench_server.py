"""What watching costs a web server under load: two Puma clusters on one CPU, one watched."""
import re
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from measure import CPUS, cpu_seconds, pin, table

from harness import RELEASE, Jitstat
from puma import Puma
from receivers import own_network

SECONDS = 4
ROUNDS = 6
PORTS = [9292, 9293]


def load(clusters):
    """Each cluster's CPU time for a request."""
    def used():
        return [sum(map(cpu_seconds, workers)) for workers in clusters]

    before = used()
    clients = [subprocess.Popen(["taskset", "-c", str(CPUS[0]), "wrk", "-t1", "-c6", f"-d{SECONDS}",
                                 f"http://127.0.0.1:{port}/"], stdout=subprocess.PIPE, text=True)
               for port in PORTS]
    requests = [int(re.search(r"(\d+) requests in", client.communicate(timeout=60)[0])[1])
                for client in clients]
    return [(end - start) / count for start, end, count in zip(before, used(), requests)]


def round_of(pumas, clusters):
    """Each is watched in turn, so that a difference between the two cancels."""
    ratios, booked = [], []
    for watched, puma in enumerate(pumas):
        with Jitstat(puma.pid, attaches=4, program=RELEASE) as jitstat:
            before = sum(map(cpu_seconds, clusters[watched]))
            times = load(clusters)
            used = sum(map(cpu_seconds, clusters[watched])) - before
            jitstat.stop()
        ratios.append(times[watched] / times[1 - watched])
        booked.append(sum(record["metrics"]["probe.cost"]["value"]
                          for record in jitstat.of("total")) / used)
    return 100 * (statistics.geometric_mean(ratios) - 1), 100 * statistics.mean(booked)


def main():
    with own_network(), ExitStack() as stack:
        pumas = [stack.enter_context(Puma(Path(stack.enter_context(tempfile.TemporaryDirectory())),
                                          PORT=str(port))) for port in PORTS]
        clusters = [puma.workers() for puma in pumas]
        for pid in sum(clusters, []):
            pin(pid)
        load(clusters)
        measured, booked = zip(*(round_of(pumas, clusters) for _ in range(ROUNDS)))
    error = statistics.stdev(measured) / ROUNDS ** 0.5
    table(["Server", "CPU time for a request", "`probe.cost`"],
          [["Puma on Ruby 3.1, three workers", f"{statistics.mean(measured):+.2f}% ± {error:.2f}",
            f"{statistics.mean(booked):.2f}%"]])
