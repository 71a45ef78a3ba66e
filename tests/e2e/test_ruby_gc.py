"""Ruby's collector, against GC.stat and an extension that hears the collector's own events."""
import pytest
from pytest import approx

from harness import Jitstat, Workload
from rubies import Ruby, executable, gained, matrix, pause_counter, watch

BUILDS = ["debian", "3.3", "3.4", "4.0", "3.4-stripped", "debian-13",
          *matrix("3.2", "3.3.3", "3.4.5", "4.0.2", "3.3-stripped", "4.0-stripped")]
# Allocations are counted in batches, and the driver makes a few after it has read GC.stat.
OBJECTS_SLACK = 6000


def assert_collections(total, gc):
    assert gc["count"] > 0
    assert total["gc.collections"]["value"] == gc["count"]
    assert total["gc.collections"]["by"].get("full", 0) == gc["major_gc_count"]
    assert total["gc.causes"]["value"] == gc["count"]
    assert total["gc.duration"]["count"] == gc["count"]
    assert total["gc.duration"]["by"].get("full", {"count": 0})["count"] == gc["major_gc_count"]
    assert total["probe.lost"]["value"] == 0


@pytest.mark.parametrize("build", BUILDS)
def test_numbers_equal_rubys_own(build, tmp_path):
    with Ruby(build, env=pause_counter(executable(build), tmp_path)) as ruby:
        total, before, after = watch(ruby, "churn 600_000", "GC.start; churn 20_000")
    gc, pauses = gained(before, after, "gc"), gained(before, after, "pauses")

    assert_collections(total, gc)
    assert total["gc.causes"]["by"]["method"] == 1
    assert total["gc.pause"]["count"] == pauses["count"] > gc["count"]
    # The probes lie just outside the extension's events.
    assert pauses["seconds"] <= total["gc.pause"]["sum"] < pauses["seconds"] * 2
    assert total["gc.duration"]["sum"] == approx(pauses["collection_seconds"], rel=0.3)

    assert total["gc.freed_objects"]["value"] == gc["total_freed_objects"]
    assert total["heap.allocated_objects"]["value"] == approx(gc["total_allocated_objects"],
                                                              abs=OBJECTS_SLACK)
    level = {key: total[f"ruby.gc.{key}"]["value"] - after["gc"][key] for key in
             ("heap_live_slots", "old_objects", "old_objects_limit", "malloc_increase_bytes")}
    assert level == {"heap_live_slots": approx(0, abs=OBJECTS_SLACK), "old_objects": 0,
                     "old_objects_limit": 0, "malloc_increase_bytes": approx(0, abs=100_000)}
    for key in {"marking_time", "sweeping_time"} & gc.keys():
        assert total[f"ruby.gc.{key}"]["value"] * 1000 == approx(gc[key], abs=1)


def test_phases_from_usdt_divide_the_pauses():
    with Ruby("debian") as ruby:
        total, _, _ = watch(ruby, "churn 600_000")
    marking, sweeping = (total[f"ruby.gc.{key}_time"]["value"] for key in ("marking", "sweeping"))
    assert marking > 0 and sweeping > 0
    assert total["gc.pause"]["sum"] / 2 < marking + sweeping < total["gc.pause"]["sum"] * 1.01


def test_causes_are_those_that_ruby_gives():
    collect = """
        (1..12).map { |round| count = GC.count
                      round.odd? ? "x" * 1_000_000 : Array.new(100) { [] } while GC.count == count
                      GC.latest_gc_info.then { _1[:major_by] || _1[:gc_by] } }.tally
    """.strip().replace("\n", ";")
    with Ruby("3.4") as ruby:
        total, _, after = watch(ruby, collect)
    assert total["gc.causes"]["by"] == after["result"]
    assert len(after["result"]) > 1


def test_a_collection_kept_young_by_configuration_is_young():
    with Ruby("3.4") as ruby:
        total, before, after = watch(ruby, "GC.config(rgengc_allow_full_mark: false)",
                                     "churn 600_000")
    assert_collections(total, gained(before, after, "gc"))
    assert "full" not in total["gc.duration"]["by"]


@pytest.mark.parametrize("build", ["debian", "3.4", *matrix("3.2", "3.3", "4.0")])
def test_fibers_threads_and_compaction(build, tmp_path):
    with Ruby(build, env=pause_counter(executable(build), tmp_path)) as ruby:
        total, before, after = watch(
            ruby,
            "Array.new(8) { Fiber.new { loop { churn 8000; Fiber.yield } } }.cycle(3, &:resume)",
            "Array.new(4) { Thread.new { churn 50_000 } }.each(&:join).size",
            "GC.compact; GC.auto_compact = true; churn 100_000; GC.start")
    assert_collections(total, gained(before, after, "gc"))
    assert total["gc.pause"]["count"] == gained(before, after, "pauses")["count"]


@pytest.mark.parametrize("build", ["4.0", *matrix("3.3", "3.4")])
def test_ractors(build):
    with Ruby(build) as ruby:
        total, before, after = watch(ruby, "in_ractors(3) { churn 150_000 }")
    assert_collections(total, gained(before, after, "gc"))


def test_a_slow_pause_says_its_kind_and_cause():
    with Ruby("3.4") as ruby, Jitstat("--slow", "0.1ms", ruby.pid) as jitstat:
        ruby.ask("GC.start")
        assert jitstat.next("event")["detail"] == "full, method"


def test_an_unknown_series_keeps_only_what_can_be_checked(tmp_path):
    """A copy of 3.4 that calls itself 3.9."""
    library = (executable("3.4").parents[1] / "lib/libruby.so").resolve()
    patch = library.suffix.encode()
    copy = tmp_path / "libruby.so.3.4"
    copy.write_bytes(library.read_bytes().replace(b"\x003.4%s\0" % patch, b"\x003.9%s\0" % patch))
    script = "$stdout.sync = true; p GC.count; gets; 3.times { GC.start }; p GC.count; gets"
    with Workload(executable("3.4"), "--disable-gems", "-e", script,
                  env={"LD_PRELOAD": str(copy)}) as ruby, Jitstat(ruby.pid) as jitstat:
        count = ruby.ask("") - ruby.ready
        total = jitstat.stop()
    attach, = jitstat.of("attach")
    assert attach["version"].startswith("3.9.")
    assert "not recognised" in attach["unavailable"]["ruby.gc.old_objects"]
    assert "ruby.gc.old_objects" not in total
    assert total["gc.collections"]["value"] == count
