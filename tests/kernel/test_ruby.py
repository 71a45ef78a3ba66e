"""Debian's Ruby on a kernel without uprobe_multi links. `make test-kernel` runs this in a guest."""
import os

import pytest

from harness import RELEASE, WORKLOADS, Jitstat, Workload
from roots import assert_watches


@pytest.fixture(autouse=True)
def old_kernel():
    assert os.uname().release.startswith("6.1.")


def test_one_process():
    assert_watches(RELEASE)


def test_a_fork_is_counted_from_its_birth_to_its_end():
    with Workload("/usr/bin/ruby", WORKLOADS / "ruby/collect.rb") as ruby:
        with Jitstat(ruby.pid, "--budget", "off", program=RELEASE) as jitstat:
            ruby.ask("collect 10")
            pid = ruby.ask("fork 7")["pid"]
            jitstat.next("attach", pid)
            child = ruby.ask("go")
            ruby.line()
            parent = ruby.ask("collect 5")
            jitstat.stop()

    expected = {ruby.pid: parent["count"] - ruby.ready["count"],
                pid: child["count"] - child["born"]}
    assert expected == {ruby.pid: 15, pid: 7}
    for pid, count in expected.items():
        metrics = jitstat.of("total", pid)[0]["metrics"]
        assert metrics["gc.collections"]["value"] == count
        assert metrics["gc.duration"]["count"] == count
        assert metrics["probe.lost"]["value"] == 0
