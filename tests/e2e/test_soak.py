"""`make soak`: twenty minutes of worker churn leave memory, descriptors and maps flat."""
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import pytest

from harness import RELEASE, Child
from receivers import get, own_network
from rubies import Ruby

MINUTES = float(os.environ.get("SOAK_MINUTES", 20))
CHURN = """4.times { Thread.new { loop { Process.wait fork {
  Thread.new { churn 20_000 }.join; compile 5; sleep 0.3; exit! } } } }; nil""".replace("\n", "")


def map_entries(pid):
    count = 0
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            found = re.search(r"map_type:\s*[15]\n.*map_id:\s*(\d+)", info.read_text(), re.S)
        except FileNotFoundError:
            continue
        if found:
            count += len(json.loads(subprocess.check_output(
                ["/usr/sbin/bpftool", "-j", "map", "dump", "id", found[1]])))
    return count


def usage(pid):
    kilobytes = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return kilobytes, len(os.listdir(f"/proc/{pid}/fd")), map_entries(pid)


@pytest.mark.soak
def test_worker_churn_leaves_everything_flat(tmp_path):
    with own_network(), Ruby("3.4", "--yjit") as master, \
            Child(RELEASE, "-o", tmp_path / "table", "--listen", ":9464", "--slow", "20ms",
                  master.pid) as jitstat:
        master.ask(CHURN)
        samples = []
        for _ in range(80):
            time.sleep(MINUTES * 60 / 80)
            assert "jitstat_gc_collections_total" in get("http://127.0.0.1:9464/metrics")
            samples.append(usage(jitstat.pid))
        assert jitstat.stderr == ""
    quarters = [[statistics.median(column) for column in zip(*samples[at:at + 20])]
                for at in range(0, 80, 20)]
    print("kB, descriptors and map entries by quarter:", quarters)
    (memory, descriptors, entries), last = quarters[1], quarters[3]
    assert last[0] <= memory * 1.03 and last[1] <= descriptors + 10 and last[2] <= entries * 1.3
