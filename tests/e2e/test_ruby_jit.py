"""YJIT and ZJIT, against their own statistics."""
import re

import pytest
from pytest import approx

from harness import SANITIZED, Child, Jitstat, eventually, run
from rubies import DRIVER, Ruby, executable, gained, matrix, watch

BUILDS = ["3.3", "3.4", "4.0", "3.4-stripped",
          *matrix("3.3.3", "3.4.5", "4.0.2", "3.3-stripped", "4.0-stripped")]
STATS = "--yjit-stats=quiet"
# An interrupt makes compiled code exit at these, at moments that differ from run to run.
INTERRUPTIBLE = {"leave", "branchif", "branchunless", "branchnil", "jump", "send", "invokesuper",
                 "invokeblock", "opt_send_without_block", "opt_aref", "opt_new"}
GAUGES = ["code_region_size", "inline_code_size", "outlined_code_size", "freed_code_size",
          "freed_page_count", "live_page_count"]


def with_prefix(numbers, prefix):
    return {key.removeprefix(prefix): value for key, value in numbers.items()
            if key.startswith(prefix) and value and key != "exit_from_branch_stub"}


def assert_counters(total, jit):
    assert total["jit.compilations"]["by"] == {"yjit": jit["compiled_iseq_count"]}
    assert total["jit.compile_time"]["value"] == approx(jit["compile_time_ns"] / 1e9, abs=1e-8)
    assert total["yjit.compiled_block_count"]["value"] == jit["compiled_block_count"]
    assert total["yjit.code_gc_count"]["value"] == jit["code_gc_count"]


def assert_gauges(total, jit):
    assert {key: total[f"yjit.{key}"]["value"] for key in GAUGES} == {
        key: jit[key] for key in GAUGES}
    assert total["yjit.object_shape_count"]["value"] == jit["object_shape_count"]


@pytest.mark.parametrize("build", BUILDS)
def test_yjit_without_any_option(build):
    with Ruby(build, "--yjit") as ruby:
        total, before, after = watch(ruby, "compile 300", "invalidate 5")
    jit = gained(before, after, "jit")

    assert_counters(total, jit)
    assert_gauges(total, after["jit"])
    assert total["jit.compile"]["count"] >= jit["compiled_iseq_entry"] >= 300
    assert total["jit.compile"]["sum"] >= total["jit.compile_time"]["value"]
    assert "yjit.ratio_in_yjit" not in total
    if build != "4.0-stripped":
        # runtime_stats itself holds a little of this memory while it runs.
        assert total["yjit.yjit_alloc_size"]["value"] == approx(after["jit"]["yjit_alloc_size"],
                                                                abs=1000)
    # 3.3 counts them, but shows them only with --yjit-stats.
    assert total["jit.invalidations"]["value"] == jit.get("invalidation_count", 15)


@pytest.mark.parametrize("build", ["3.3", "3.4", "4.0"])
def test_rdoc_with_yjit_stats(build):
    with Ruby(build, STATS) as ruby:
        total, before, after = watch(ruby, "rdoc 3")
    jit = gained(before, after, "jit")

    assert_counters(total, jit)
    assert_gauges(total, after["jit"])
    assert total["jit.exits"] == {"value": jit["side_exit_count"], "by": with_prefix(jit, "exit_")}
    assert total["jit.invalidations"] == {"value": jit["invalidation_count"],
                                          "by": with_prefix(jit, "invalidate_")}
    if build == "4.0":
        assert "yjit.ratio_in_yjit" not in total
    else:
        retired = jit["yjit_insns_count"] - jit["side_exit_count"]
        assert total["yjit.ratio_in_yjit"]["value"] == approx(
            100 * retired / (retired + jit["vm_insns_count"]), abs=0.1)


def exits_both_ways(build, *commands):
    """The exits that probes see, and those that a twin with --yjit-stats counts itself."""
    with Ruby(build, "--yjit") as ruby, Ruby(build, STATS) as twin:
        total, _, _ = watch(ruby, *commands)
        answers = [twin.ask(command) for command in commands]
    assert "estimated" not in total["jit.exits"]
    counted = with_prefix(gained(twin.ready, answers[-1], "jit"), "exit_")
    return [{opcode: count for opcode, count in exits.items() if opcode not in INTERRUPTIBLE}
            for exits in (total["jit.exits"]["by"], counted)]


@pytest.mark.parametrize("build", BUILDS)
def test_side_exits_by_probes(build):
    probed, counted = exits_both_ways(
        build, "warm_up", "side_exits 200", "Thread.new { side_exits 100 }.join; nil",
        "Fiber.new { side_exits 100 }.resume", "exceptions 200")
    assert probed == counted
    assert len(probed) >= 10


def test_side_exits_in_ractors():
    probed, counted = exits_both_ways(
        "4.0", "warm_up", "in_ractors(1) { 2000.times { Exiting.assign(10) } }")
    assert probed["setblockparam"] == counted["setblockparam"] > 1000


@pytest.mark.parametrize("build", ["3.4", *matrix("3.3", "4.0")])
def test_side_exits_of_rdoc(build):
    probed, counted = exits_both_ways(build, "rdoc 3")
    # Not all of them: --yjit-stats changes the generated code, and with it some of the exits.
    for opcode in "once", "expandarray":
        assert probed[opcode] == counted[opcode]
    # These follow calls in methods that rescue, where a plain return looks much like an exit.
    assert not {"dup", "setlocal_WC_0"} & probed.keys()


@pytest.mark.parametrize("build", ["3.3", "3.4-stripped", "4.0"])
def test_the_summary_names_methods(build):
    with Ruby(build, "--yjit") as ruby:
        # Names are read once, at the end, and so after the compaction rather than during it.
        with Child(SANITIZED, "--budget", "off", "-i", "1h", ruby.pid) as jitstat:
            jitstat.line()
            ruby.ask("warm_up; side_exits 500; invalidate 9")
            lines = ruby.ask("GC.compact; [Exiting.method(:plus), method(:dependent)]"
                             ".map { _1.source_location[1] }")["result"]
            jitstat.process.terminate()
            summary = "\n".join(jitstat.rest())
    assert re.search(rf"\bplus .*work\.rb:{lines[0]}\b", summary), summary
    assert re.search(rf"\bdependent .*work\.rb:{lines[1]}\b", summary), summary


def test_a_slow_compilation_names_its_method():
    with Ruby("3.4", "--yjit") as ruby:
        with Jitstat("--slow", "1us", "--budget", "off", ruby.pid) as jitstat:
            ruby.ask("compile 1")
            jitstat.stop()
    details = [event["detail"] for event in jitstat.of("event") if event["name"] == "jit.compile"]
    assert any(re.fullmatch(r"run .*work\.rb:\d+", detail) for detail in details)


def test_yjit_enabled_after_attach():
    with (Ruby("3.4", "-e", "20.times { GC.start }; load ARGV.shift") as ruby,
          Jitstat("--budget", "off", "-i", "20ms", ruby.pid) as jitstat):
        assert jitstat.of("attach")[0]["unavailable"]["jit.compilations"] == "YJIT is off"
        assert "YJIT is built in but off" in run("doctor", ruby.pid).stdout
        ruby.ask("RubyVM::YJIT.enable; warm_up")
        eventually(lambda: "jit.compilations" in jitstat.next("interval")["metrics"])
        after = ruby.ask("side_exits 50")
        total = jitstat.stop()
    assert_counters(total, after["jit"])
    assert total["jit.exits"]["by"]["opt_minus"] == 50


@pytest.mark.parametrize("option", ["--yjit", STATS])
def test_a_command_is_counted_from_its_start(option):
    script = "gets; warm_up; side_exits 50; churn 50_000; GC.disable; warn GC.count"
    with Jitstat("--budget", "off", "--", executable("3.4"), option, "-r", DRIVER.parent / "work",
                 "-e", script) as jitstat:
        jitstat.send("")
        total = jitstat.finish()
        assert total["gc.collections"]["value"] == int(jitstat.stderr)
    assert total["jit.exits"]["by"]["opt_minus"] == 50


def test_reset_stats_takes_nothing_from_the_totals():
    with Ruby("3.4", STATS) as ruby, Jitstat("-i", "20ms", ruby.pid) as jitstat:
        answer = ruby.ask("compile 30; warm_up; side_exits 50; invalidate 2")
        first = gained(ruby.ready, answer, "jit")
        eventually(lambda: jitstat.next("interval") and first["compiled_block_count"] == sum(
            record["metrics"]["yjit.compiled_block_count"]["value"]
            for record in jitstat.of("interval")))
        second = ruby.ask("RubyVM::YJIT.reset_stats!; compile 200; side_exits 70")["jit"]
        total = jitstat.stop()
    assert_counters(total, {key: value + second[key] for key, value in first.items()})
    assert total["jit.exits"]["by"]["opt_minus"] == 50 + 70
    for metric in "jit.compilations", "jit.exits":
        assert sum("estimated" in record["metrics"][metric]
                   for record in jitstat.of("interval")) == 1


@pytest.mark.parametrize("build", ["3.3", "3.4", "4.0"])
def test_code_gc(build):
    with Ruby(build, "--yjit") as ruby:
        total, before, after = watch(ruby, "compile 600", "RubyVM::YJIT.code_gc; compile 100")
        assert "thrown all its code away" in run("doctor", ruby.pid).stdout
    assert after["jit"]["freed_page_count"] > 0
    assert_counters(total, gained(before, after, "jit"))
    assert_gauges(total, after["jit"])


@pytest.mark.parametrize("build, option", [
    ("3.3", "--yjit-exec-mem-size"), ("3.4", "--yjit-mem-size"),
    *matrix(("3.4", "--yjit-exec-mem-size"), ("4.0", "--yjit-mem-size"))])
def test_advice_when_code_memory_is_full(build, option):
    with Ruby(build, "--yjit", f"{option}=1") as ruby:
        assert option not in run("doctor", ruby.pid).stdout
        ruby.ask("compile 2500")
        assert option in run("doctor", ruby.pid).stdout


@pytest.mark.parametrize("build, option", [("4.0", "--zjit"), ("4.0", "--zjit-stats-quiet"),
                                           *matrix(("4.0-stripped", "--zjit-stats-quiet"),
                                                   ("4.0.2", "--zjit-stats-quiet"))])
def test_zjit(build, option):
    with Ruby(build, option) as ruby:
        total, before, after = watch(ruby, "compile 20; invalidate 3; warm_up",
                                     "side_exits 100; GC.start")
    jit = gained(before, after, "jit")

    assert total["jit.compilations"]["by"] == {"zjit": jit["compiled_iseq_count"]}
    assert total["jit.failures"]["value"] == jit["failed_iseq_count"]
    for metric in "jit.compile", "zjit.gc", "zjit.invalidation":
        assert total[f"{metric}_time"]["value"] == approx(
            jit[f"{metric.partition('.')[2]}_time_ns"] / 1e9, abs=1e-8)
    assert total["zjit.profile_time"]["value"] == approx(jit["profile_time_ns"] / 1e9, abs=1e-8)
    if option == "--zjit":
        assert "jit.exits" not in total
    else:
        assert total["jit.exits"] == {"value": jit["side_exit_count"],
                                      "by": with_prefix(jit, "exit_")}


@pytest.mark.parametrize("build, options, command, place", [
    ("4.0", ["--yjit"], "spin", "jit"),
    ("4.0", ["--zjit"], "spin", "jit"),
    ("3.4-stripped", [], "spin", "interpreter"),
    ("debian", [], "busy { GC.start }", "gc"),
    ("3.4", ["--yjit"], "text = 'x' * 50_000; busy { text.sum }", "native"),
])
def test_cpu_share(build, options, command, place):
    with Ruby(build, *options) as ruby, Jitstat("--cpu-share", ruby.pid) as jitstat:
        ruby.ask(command)
        shares = jitstat.stop()["cpu.share"]["by"]
    assert sum(shares.values()) == approx(100, abs=0.1)
    assert shares[place] > 70, shares


def test_counts_stay_exact_when_exits_are_estimated():
    with Ruby("3.4", "--yjit") as ruby, Jitstat("--budget", "0.1", ruby.pid) as jitstat:
        after = ruby.ask("warm_up; busy { side_exits 100; compile 2; churn 2000 }")
        total = jitstat.stop()
    assert total["jit.exits"]["estimated"]
    assert_counters(total, gained(ruby.ready, after, "jit"))
    assert total["gc.collections"]["value"] == gained(ruby.ready, after, "gc")["count"]
