"""The native workload, and views of a process from outside."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import NATIVE, Workload

TICK = ("--usdt", "test:tick")
SPAN = ("--usdt", "test:begin,test:end")


def private_fire(directory):
    """A copy that no other process maps, so that file-wide links touch only the test's own."""
    return Path(shutil.copy(NATIVE / "fire", directory))


class Fire(Workload):
    def __init__(self, program, *prefix, **kwargs):
        super().__init__(*prefix, program, **kwargs)


def ticks(metrics):
    return metrics["usdt.test.tick"]["value"]


def changed_code(pid, name):
    """How many bytes of a file's code differ in a process from those in the file."""
    changed = 0
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        addresses, permissions, offset = line.split()[:3]
        if name in line and "x" in permissions:
            start, end = (int(address, 16) for address in addresses.split("-"))
            with open(f"/proc/{pid}/mem", "rb") as memory, \
                    open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file:
                live = os.pread(memory.fileno(), end - start, start)
                original = os.pread(file.fileno(), end - start, int(offset, 16))
            changed += live[:len(original)] != original and sum(
                a != b for a, b in zip(live, original))
            seen = True
    assert seen
    return changed


def link_ids(pid):
    """The kernel's ids of the BPF links that a process holds."""
    ids = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            ids.update(map(int, re.findall(r"link_id:\s*(\d+)", info.read_text())))
        except FileNotFoundError:
            pass
    return ids


def all_link_ids():
    shown = subprocess.run(["/usr/sbin/bpftool", "-j", "link"], capture_output=True, text=True)
    return {link["id"] for link in json.loads(shown.stdout) if "id" in link}


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]
