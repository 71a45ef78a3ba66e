"""Datadog's dialect, checked against its grammar, since no package holds its agent."""
import collections
import re
import socket
import threading

import pytest

from exporting import ticks
from exporting import network, shop  # noqa: F401
from harness import Jitstat, eventually
from receivers import own_resolver

LINE = re.compile(r"([\w.]+):(\d+(?:\.\d+)?)\|([cgd])(?:\|@(0\.\d+))?\|#([^|]+)(?:\|c:(\w+))?")
Line = collections.namedtuple("Line", "name value type weight tags container")


class Agent(socket.socket):
    def __init__(self, address):
        super().__init__(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX,
                         socket.SOCK_DGRAM)
        self.bind(address)
        self.datagrams = []
        self._reader = threading.Thread(target=self._read, daemon=True)

    def _read(self):
        self.datagrams.extend(iter(lambda: self.recv(65536), b""))

    def start(self):
        self._reader.start()
        return self

    def finish(self):
        """Every line that came."""
        self.sendto(b"", self.getsockname())
        self._reader.join()
        fields = [LINE.fullmatch(line).groups() for datagram in self.datagrams
                  for line in datagram.decode().splitlines() if line]
        return [Line(name, float(value), kind, int(1 / float(rate or 1)), set(tags.split(",")), id_)
                for name, value, kind, rate, tags, id_ in fields]


def named(lines, name):
    return [line for line in lines if line.name == name]


def collections_in(lines):
    return sum(line.value for line in named(lines, "jitstat.gc.collections"))


@pytest.mark.parametrize("address, variables", [
    (("127.0.0.1", 8125), {}),
    (("127.0.0.2", 9125), {"DD_AGENT_HOST": "127.0.0.2", "DD_DOGSTATSD_PORT": "9125"}),
    (("127.0.0.3", 9125), {"DD_AGENT_HOST": "127.0.0.2",
                           "DD_DOGSTATSD_URL": "udp://127.0.0.3:9125"}),
])
def test_udp(tmp_path, ruby, address, variables):
    variables = {"DD_ENV": "prod", "DD_VERSION": "1|2", "DD_TAGS": "team:a, canary", **variables}
    with (Agent(address).start() as agent,
          Jitstat("--dogstatsd", "-i", "50ms", ruby.pid, env=variables,
                  prefix=own_resolver(tmp_path)) as jitstat):
        own = ruby.run("gc 50")
        shown = jitstat.stop()["gc.pause"]
        lines = agent.finish()

    assert max(map(len, agent.datagrams)) <= 1432
    assert collections_in(lines) == own
    pauses = named(lines, "jitstat.gc.pause")
    assert {line.type for line in pauses} == {"d"}
    assert pauses[0].tags >= {"service:shop", "runtime:ruby", "env:prod", "version:1_2", "team:a",
                              "canary"}
    assert sum(line.weight for line in pauses) == shown["count"]
    assert sum(line.weight * line.value for line in pauses) == pytest.approx(shown["sum"], 0.023)
    assert max(line.value for line in pauses) == pytest.approx(shown["max"])
    assert not [line for line in lines if line.name.startswith("runtime.")]


def test_a_unix_socket_that_is_missing_and_then_full_loses_nothing(tmp_path, ruby):
    path = str(tmp_path / "s")
    with Jitstat(f"--dogstatsd=unix://{path}", "-i", "10ms", ruby.pid) as jitstat:
        ruby.run("gc 5")
        eventually(lambda: f"cannot send to {path}" in jitstat.stderr)
        with Agent(path) as agent:
            for _ in range(30):
                own = ruby.run("gc 1")
                ticks(jitstat, 1)
            agent.start()
            jitstat.stop()
            lines = agent.finish()
    assert collections_in(lines) == own
    assert 1432 < max(map(len, agent.datagrams)) <= 8192
    assert len(named(lines, "jitstat.watch.time")) < len(jitstat.of("interval")) - 10


def test_datadog_names_are_the_tracers_gauges(ruby):
    with (Agent(("127.0.0.1", 9125)).start() as agent,
          Jitstat("--dogstatsd", "127.0.0.1:9125", "--datadog-names", ruby.pid) as jitstat):
        ruby.ask("jit 1000")
        own = ruby.ask("gc 10")
        jitstat.stop()
        lines = [line for line in agent.finish() if line.name.startswith("runtime.ruby.")]

    assert {line.type for line in lines} == {"g"}
    assert lines[0].tags >= {"language:ruby", "service:shop"}
    last = {line.name.removeprefix("runtime.ruby."): line.value for line in lines}
    for key in "count", "minor_gc_count", "major_gc_count":
        assert last[f"gc.{key}"] == own["gc"][key]
    assert last["gc.time"] == pytest.approx(own["gc"]["time"], abs=1)
    for key in "old_objects", "old_objects_limit":
        assert last[f"gc.{key}"] == own["gc"][key]
    for key, value in own["yjit"].items():
        assert last[f"yjit.{key}"] == value
    assert {name[3:] for name in last if name.startswith("gc.")} <= own["gc"].keys()
    assert "yjit.ratio_in_yjit" not in last
