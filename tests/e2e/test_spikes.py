"""One long collection, planted in a server, is found in the slow log, the trace and the summary."""
import http.client
import json
import re
import signal
from datetime import datetime, timezone

import pytest

from harness import SANITIZED, WORKLOADS, Child, Jitstat, Workload

SERVERS = {
    "ruby": ("ruby", WORKLOADS / "ruby/spike_server.rb"),
    "jvm": ("java", "-XX:+UseSerialGC", "-Xms256m", "-Xmn32m", WORKLOADS / "jvm/SpikeServer.java"),
}
CAUSES = {"ruby": "method", "jvm": "System.gc()"}
STALL = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) +([\d.]+)(ms|s) gc\.pause pid (\d+) tid (\d+): (.*)")
# The runtimes tell their own times in whole milliseconds.
SLACK = 0.002


def get(server, path):
    connection = http.client.HTTPConnection("127.0.0.1", server.ready["port"], timeout=60)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return json.load(response)


def the_spike(events, planted):
    """The one event, as (start, seconds, ...), that the server's own account describes."""
    found = [event for event in events
             if planted["began"] - SLACK <= event[0]
             and event[0] + event[1] <= planted["ended"] + SLACK
             and event[1] >= 0.9 * planted["seconds"] - SLACK]
    assert len(found) == 1, (planted, events)
    return found[0]


def assert_lists(lines, start, seconds, pid, tid, detail):
    clock = datetime.fromtimestamp(start, timezone.utc)
    found = []
    for time, length, unit, *rest in STALL.findall("\n".join(lines)):
        apart = datetime.strptime(time, "%H:%M:%S.%f") - clock.replace(tzinfo=None)
        if (apart.total_seconds() + SLACK) % 86400 <= 2 * SLACK:
            found.append((float(length) / (1000 if unit == "ms" else 1), *rest))
    assert (pytest.approx(seconds, rel=0.01), str(pid), str(tid), detail) in found, lines


@pytest.mark.parametrize("runtime, ending", [("ruby", signal.SIGINT), ("jvm", signal.SIGTERM)])
def test_a_planted_collection_is_found_everywhere(runtime, ending, tmp_path):
    path = tmp_path / "trace.json"
    command = (SANITIZED, "--slow", "5ms", "--trace", path)
    with (Workload(*SERVERS[runtime]) as server,
          Child(*command, server.pid, env={"TZ": "UTC"}) as text):
        while not text.line().startswith("TIME"):
            pass
        with Jitstat("--slow", "5ms", "--budget", "off", server.pid) as records:
            for _ in range(5):
                get(server, "/work")
            planted = get(server, "/spike")
            get(server, "/work")
            records.stop()
        text.process.send_signal(ending)
        lines = text.rest()
        assert text.wait() == 0, text.stderr

    trace = json.loads(path.read_text())["traceEvents"]
    slices = [event for event in trace if event["ph"] == "X"]
    assert min(event["dur"] for event in slices) >= 5000
    spike = the_spike([(e["ts"] / 1e6, e["dur"] / 1e6, e["pid"], e["tid"], e["args"]["detail"])
                       for e in slices if e["name"] == "gc.pause"], planted)
    assert spike[2] == server.pid
    assert "full" in spike[4] and CAUSES[runtime] in spike[4]
    assert sum(event["args"]["seconds"] for event in trace
               if (event["ph"], event["name"]) == ("C", "gc.pause")) >= spike[1] - 1e-6

    assert_lists([line for line in lines if line.startswith("slow ")], *spike)
    worst = lines.index("Worst stalls")
    assert lines[worst - 2].startswith("Summary")
    assert_lists(lines[worst:lines.index("", worst)], *spike)

    event = the_spike([(datetime.fromisoformat(e["time"]).timestamp(), e["seconds"], e["pid"],
                        e["tid"], e["detail"])
                       for e in records.of("event") if e["name"] == "gc.pause"], planted)
    assert event[2:] == spike[2:]
