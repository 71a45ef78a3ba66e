"""Attaching and detaching over and over, under load, does a runtime no harm."""
import time

import pytest

import jvm
import nodejs
import pythons
import rubies
from harness import RELEASE, WORKLOADS, Child, Jitstat, eventually
from native import changed_code

STEADY = WORKLOADS / "steady"
RUNTIMES = {
    "libruby": lambda: [rubies.executable("3.4"), "--yjit", STEADY / "steady.rb"],
    "libjvm": lambda: [jvm.home(21) / "bin/java", "-Xmx64m", STEADY / "Steady.java"],
    "bin/python": lambda: [pythons.symbols("3.14").program, STEADY / "steady.py"],
    "libnode": lambda: [nodejs.node("24"), STEADY / "steady.js"],
}


@pytest.mark.parametrize("cycles", [10, pytest.param(200, marks=pytest.mark.matrix)])
@pytest.mark.parametrize("binary", RUNTIMES)
def test_cycles_of_attach_and_detach(binary, cycles):
    hits = 0
    with Child(*RUNTIMES[binary]()) as target:
        checksum = target.line()
        for cycle in range(cycles):
            with Jitstat("-i", "20ms", target.pid, program=RELEASE) as jitstat:
                time.sleep(0.01 * (cycle % 7))
                if cycle % 10 == 9:
                    jitstat.process.kill()
                else:
                    hits += jitstat.stop()["probe.hits"]["value"]
        eventually(lambda: changed_code(target.pid, binary) == 0)
        assert target.process.poll() is None, target.stderr
        target.process.kill()
        assert set(target.rest()) == {checksum}
    assert hits > 0
