"""What the tests of the exporters share. Each runs in a network of its own."""
import os
import re
from datetime import datetime, timezone

import pytest

import receivers
from harness import WORKLOADS, Workload
from runtimes import conda

COLLECTIONS = "jitstat_gc_collections_total"
DELTA = {"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "Delta"}
PAGE = "http://127.0.0.1:9464/metrics"


def ruby_command():
    return conda("ruby=3.4") / "bin/ruby", "--yjit", WORKLOADS / "ruby/exported.rb"


def download():
    """Nothing can be fetched from inside the network."""
    ruby_command()
    receivers.otlp()
    receivers.statsd()


@pytest.fixture(autouse=True)
def network(monkeypatch):
    download()
    for name in list(os.environ):
        if name.startswith(("OTEL_", "DD_")):
            monkeypatch.delenv(name)
    with receivers.own_network():
        yield


class Ruby(Workload):
    def __init__(self, prefix=(), **env):
        super().__init__(*prefix, *ruby_command(), env=env)

    def run(self, command):
        """Returns the number of collections since the start, by Ruby's own count."""
        return self.ask(command)["count"] - self.ready["count"]


@pytest.fixture(name="ruby")
def shop(network):
    with Ruby(OTEL_SERVICE_NAME="shop") as workload:
        yield workload


def ticks(jitstat, count):
    """Waits for intervals that end after this call."""
    start = datetime.now(timezone.utc)
    while count:
        count -= datetime.fromisoformat(jitstat.next("interval")["time"]) > start


def page_sum(page, name):
    return sum(float(value) for value in re.findall(rf"^{name}{{.*}} (\S+)$", page, re.M))


def memory(pid, field="VmHWM"):
    with open(f"/proc/{pid}/status") as status:
        return int(re.search(rf"{field}:\s*(\d+)", status.read())[1]) * 1024
