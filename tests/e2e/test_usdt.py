"""Counting and timing, against a program that knows what it fired."""
import math
import signal
import time

import pytest

from harness import RELEASE, Jitstat, eventually
from native import SPAN, TICK, Fire, all_link_ids, changed_code, link_ids, ticks


def test_six_million_events_from_six_threads_sum_exactly(fire):
    with Fire(fire) as target, Jitstat(*TICK, "-i", "10ms", target.pid) as jitstat:
        target.ask("tick 1000000 6")
        total = jitstat.stop()
    deltas = [ticks(record["metrics"]) for record in jitstat.of("interval")]
    assert sum(deltas) == ticks(total) == total["probe.hits"]["value"] == 6_000_000
    assert sum(delta > 0 for delta in deltas) > 20
    assert total["probe.lost"] == {"value": 0}
    assert "estimated" not in total["usdt.test.tick"]


def test_a_probe_behind_a_semaphore(fire):
    with Fire(fire) as target:
        with Jitstat("--usdt", "test:guarded", target.pid) as jitstat:
            assert target.ask("guarded 100")["semaphore"] == 1
            assert jitstat.stop()["usdt.test.guarded"] == {"value": 100}
        assert target.ask("state")["semaphore"] == 0


def test_spans_are_timed(fire):
    with Fire(fire) as target, Jitstat(*SPAN, target.pid) as jitstat:
        spans = target.ask("span 97 300") + target.ask("span 3 20000")
        timer = jitstat.stop()["usdt.test.begin"]
    inner, outer = (sorted(time / 1e9 for time in times) for times in zip(*spans))
    assert timer["count"] == 100
    assert sum(inner) <= timer["sum"] <= sum(outer)
    assert inner[-1] <= timer["max"] <= outer[-1]
    for name, rank in [("p50", 49), ("p99", 98)]:
        assert inner[rank] * 0.95 <= timer[name] <= outer[rank] * 1.05


def test_one_probe_can_be_counted_and_timed_with_one_trap(fire):
    with Fire(fire) as target, Jitstat(*SPAN, "--usdt", "test:end", target.pid) as jitstat:
        target.ask("nest 10")
        total = jitstat.stop()
    assert total["usdt.test.begin"]["count"] == total["usdt.test.end"]["value"] == 10
    assert total["probe.hits"]["value"] == 20


def test_what_cannot_be_recorded_is_counted_and_said_once(fire):
    with Fire(fire) as target, Jitstat(*SPAN, "-i", "20ms", target.pid) as jitstat:
        for _ in range(2):
            target.ask("nest 20")
            while not jitstat.next("interval")["metrics"]["probe.lost"]["value"]:
                pass
        total = jitstat.stop()
        assert jitstat.stderr.count("\n") == jitstat.stderr.count("probe.lost") == 1
    assert (total["usdt.test.begin"]["count"], total["probe.lost"]["value"]) == (32, 8)


def test_a_second_process_is_neither_counted_nor_touched(fire):
    with Fire(fire) as target, Fire(fire) as other, Jitstat(*TICK, target.pid) as jitstat:
        assert changed_code(target.pid, "fire") == 2
        assert changed_code(other.pid, "fire") == 0
        other.ask("tick 500 2")
        target.ask("tick 100 3")
        assert ticks(jitstat.stop()) == 300


def test_kill_9_leaves_the_target_as_it_was(fire):
    with Fire(fire) as target, Jitstat(*TICK, "--usdt", "test:guarded", target.pid) as jitstat:
        assert (changed_code(target.pid, "fire"), target.ask("state")["semaphore"]) == (3, 1)
        jitstat.process.kill()
        jitstat.wait()
        eventually(lambda: changed_code(target.pid, "fire") == 0)
        assert target.ask("tick 10")["semaphore"] == 0


def test_the_target_ends_first(fire):
    with Fire(fire) as target, Jitstat(*TICK, "-i", "1m", target.pid) as jitstat:
        links = link_ids(jitstat.pid)
        assert links & all_link_ids()
        target.ask("tick 42")
        target.process.stdin.close()
        assert ticks(jitstat.finish()) == 42
    assert [record["type"] for record in jitstat.records] == ["attach", "interval", "total"]
    eventually(lambda: not links & all_link_ids())


def test_count_ends_the_watch(fire):
    with Fire(fire) as target, Jitstat(*TICK, "-i", "50ms", "-c", 3, target.pid) as jitstat:
        assert ticks(jitstat.finish()) == 0
    intervals = jitstat.of("interval")
    assert len(intervals) == 3
    assert math.isclose(sum(record["seconds"] for record in intervals),
                        jitstat.of("total")[0]["seconds"], abs_tol=1e-5)


@pytest.mark.parametrize("prefix", [
    ["prlimit", "--memlock=0:0"],
    # Fewer CPUs than are possible: the target's counts come from one that jitstat cannot use.
    ["taskset", "-c", "0"],
])
def test_limits_on_jitstat_change_nothing(fire, prefix):
    with Fire(fire) as target, Jitstat(*TICK, target.pid, prefix=prefix) as jitstat:
        target.ask("tick 20000 4")
        assert ticks(jitstat.stop()) == 80000


def test_a_target_under_seccomp_survives(fire):
    with Fire(fire) as target:
        target.ask("sandbox")
        with Jitstat(*TICK, *SPAN, target.pid) as jitstat:
            target.ask("tick 1000")
            target.ask("nest 3")
            assert ticks(jitstat.stop()) == 1000
        target.ask("tick 1")


def test_two_jitstats_both_count_exactly(fire):
    with Fire(fire) as target, Jitstat(*TICK, target.pid) as first:
        target.ask("tick 100")
        with Jitstat(*TICK, target.pid) as second:
            target.ask("tick 5000 2")
            assert ticks(first.stop()) == 10100
            target.ask("tick 7")
            assert ticks(second.stop()) == 10007


def test_stopping_either_process_loses_nothing(fire):
    with Fire(fire) as target, Jitstat(*TICK, "-i", "20ms", target.pid) as jitstat:
        jitstat.process.send_signal(signal.SIGSTOP)
        target.ask("tick 1000 3")
        time.sleep(0.1)
        jitstat.process.send_signal(signal.SIGCONT)
        target.send("tick 200000")
        target.process.send_signal(signal.SIGSTOP)
        jitstat.next("interval")
        jitstat.next("interval")
        target.process.send_signal(signal.SIGCONT)
        target.line()
        assert ticks(jitstat.stop()) == 203000
    assert sum(ticks(record["metrics"]) for record in jitstat.of("interval")) == 203000


def test_a_step_of_the_wall_clock_changes_no_figure(fire, tmp_path):
    offset = tmp_path / "offset"
    offset.write_text("+0")
    faked = {"LD_PRELOAD": "/usr/$LIB/faketime/libfaketime.so.1", "FAKETIME_NO_CACHE": "1",
             "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    with Fire(fire) as target, \
            Jitstat(*TICK, "-i", "20ms", target.pid, program=RELEASE, env=faked) as jitstat:
        start = jitstat.of("attach")[0]["time"]
        target.ask("tick 100")
        (tmp_path / "next").write_text("-400d")
        (tmp_path / "next").rename(offset)
        while jitstat.next("interval")["time"][:4] == start[:4]:
            pass
        target.ask("tick 100")
        assert ticks(jitstat.stop()) == 200
    assert all(0 <= record["seconds"] < 60 for record in jitstat.records[1:])
