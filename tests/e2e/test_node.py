"""Node, against V8's own traces."""
import shutil
import subprocess
from collections import Counter

import nodejs
import pytest
from harness import TIMEOUT, WORKLOADS, Jitstat, Workload
from nodejs import Traced, node

VERSIONS = ["20", "24", "26",
            *(pytest.param(version, marks=pytest.mark.matrix)
              for version in ("20.1", "22.3", "22", "24.3", "25"))]
TRACES = ["--trace-gc", "--trace-opt", "--trace-deopt", "--trace-baseline"]


def watch(target, *commands, options=()):
    """Returns jitstat, its totals and V8's trace, all of the same stretch of work."""
    target.take_trace()
    with Jitstat("--budget", "off", *options, target.pid) as jitstat:
        for command in commands:
            target.ask(command)
        trace = target.take_trace()
        totals = jitstat.stop()
    assert totals["probe.lost"]["value"] == 0
    return jitstat, totals, trace


def by(metric):
    return {label: value for label, value in metric.get("by", {}).items() if value}


def check_collections(totals, trace):
    kinds, pauses, causes = zip(*nodejs.collections(trace))
    assert by(totals["gc.collections"]) == Counter(kinds)
    assert by(totals["gc.causes"]) == Counter(causes)
    timers = totals["v8.gc_pause"]["by"]
    assert all(timers[kind]["count"] == kinds.count(kind) for kind in set(kinds))
    assert totals["gc.pause"]["count"] == totals["v8.gc_pause"]["count"]
    assert totals["gc.pause"]["sum"] == pytest.approx(totals["v8.gc_pause"]["sum"])
    # The two read the clock a few instructions apart, and the thread can be preempted between.
    assert sum(timers[kind]["sum"] for kind in set(kinds)) == pytest.approx(sum(pauses), rel=0.25)


def check_compilations(totals, trace):
    counts = {tier: len(times) for tier, times in nodejs.optimisations(trace).items()}
    assert "turbofan" in counts
    assert by(totals["jit.compilations"]) == {
        "sparkplug": nodejs.baseline_compilations(trace), **counts}


def check_compile_times(totals, trace):
    timers = totals["jit.compile"]["by"]
    for tier, times in nodejs.optimisations(trace).items():
        assert timers[tier]["count"] == len(times)
        assert timers[tier]["sum"] == pytest.approx(sum(times))
        assert timers[tier]["max"] == pytest.approx(max(times))
    assert timers["sparkplug"]["count"] == nodejs.baseline_compilations(trace)
    assert totals["jit.compile_time"]["value"] == pytest.approx(totals["jit.compile"]["sum"])


def check_deopts(totals, trace):
    eager, lazy = nodejs.deopts(trace)
    assert len(eager) >= 3
    assert by(totals["jit.exits"]) == eager
    assert totals["jit.invalidations"]["value"] == lazy


def check_all(totals, trace):
    for check in (check_collections, check_compilations, check_compile_times, check_deopts):
        check(totals, trace)


@pytest.mark.parametrize("version", VERSIONS)
def test_agrees_with_the_traces(version, tmp_path):
    with Traced(node(version), tmp_path, *TRACES) as target:
        jitstat, totals, trace = watch(target, "mix 2")
    attach, = jitstat.of("attach")
    assert (attach["runtime"], attach["version"]) == ("node", target.ready["version"])
    assert not attach["unavailable"]
    check_all(totals, trace)
    assert totals["jit.invalidations"]["value"] >= 10
    if not version.startswith("22"):  # which traces every count of steps as 0
        pauses = len(nodejs.collections(trace)) + nodejs.marking_steps(trace)
        assert totals["gc.pause"]["count"] == pauses
    assert totals["gc.collections"]["by"].keys() >= {"young", "full"}
    assert ("maglev" in by(totals["jit.compilations"])) == (version not in ("20", "20.1", "22"))


@pytest.mark.parametrize("version", VERSIONS)
def test_counts_freed_bytes_and_deopts_in_worker_threads(version, tmp_path):
    flags = "--trace-gc", "--trace-gc-nvp", "--trace-opt", "--trace-deopt"
    with Traced(node(version), tmp_path, *flags) as target:
        _, totals, trace = watch(target, "workers 2", options=("-i", "10ms"))
    assert totals["gc.collections"]["by"]["full"] >= 3 * 2
    assert by(totals["gc.freed_bytes"]) == nodejs.freed_bytes(trace)
    check_deopts(totals, trace)
    # The threads' traces run into each other, so the tiers cannot be told apart.
    compilations = totals["jit.compilations"]
    assert (compilations["value"] - compilations["by"]["sparkplug"]
            == trace.count("[completed compiling"))


@pytest.mark.parametrize("version", [
    "24", *(pytest.param(version, marks=pytest.mark.matrix) for version in ("20", "22", "26"))])
def test_typescript_compiler(version, tmp_path):
    with Traced(node(version), tmp_path, *TRACES) as target:
        _, totals, trace = watch(target, f"typescript {nodejs.typescript()}")
    assert totals["jit.compilations"]["value"] > 500
    check_all(totals, trace)


def altered(version, directory, alter):
    """The environment in which Node runs on a copy of its library that alter(path) has changed."""
    library, = (node(version).parents[1] / "lib").glob("libnode.so.*")
    alter(copy := directory / shutil.copy(library, directory))
    return {"LD_PRELOAD": str(copy), "LD_LIBRARY_PATH": str(library.parent)}


def strip(*options):
    return lambda path: subprocess.run(["strip", *options, path], check=True, timeout=TIMEOUT)


def test_keeps_the_counts_where_offsets_cannot_be_derived(tmp_path):
    witnesses = "*4Heap13SizeOfObjects*", "_ZNK*9TimeDelta*", "*DeoptimizeReasonToString*"
    env = altered("24", tmp_path, strip("-gw", *(f"-N{name}" for name in witnesses)))
    with Traced(node("24"), tmp_path, *TRACES, env=env) as target:
        jitstat, totals, trace = watch(target, "mix 1")
    unavailable = jitstat.of("attach")[0]["unavailable"]
    assert unavailable.keys() == {"gc.freed_bytes", "jit.compile", "jit.compile_time"}
    assert not unavailable.keys() & totals.keys()
    check_collections(totals, trace)
    check_compilations(totals, trace)
    eager, lazy = nodejs.deopts(trace)
    assert by(totals["jit.exits"]) == {"unknown": eager.total()}
    assert totals["jit.invalidations"]["value"] == lazy


def test_stripped_build_that_exports_v8(tmp_path):
    with Traced(node("20"), tmp_path, *TRACES, env=altered("20", tmp_path, strip())) as target:
        _, totals, trace = watch(target, "mix 1")
    check_all(totals, trace)


def test_stripped_build_that_hides_v8(tmp_path):
    with Traced(node("26"), tmp_path, env=altered("26", tmp_path, strip())) as target:
        jitstat, totals, _ = watch(target, "collect 1")
    unavailable = jitstat.of("attach")[0]["unavailable"]
    assert unavailable.keys() >= {"gc.pause", "jit.compilations", "jit.exits"}
    assert all("stripped" in reason for reason in unavailable.values())
    assert all(name.startswith("probe.") for name in totals)


@pytest.mark.parametrize("compiler, linkage", [
    ("gcc", "-fno-pic -no-pie"), ("gcc", "-fPIC -shared"), ("gcc", "-fPIE -pie -fuse-ld=lld"),
    ("clang-22", "-fno-pic -no-pie"), ("clang-22", "-fPIE -pie")])
def test_derives_offsets_from_what_other_toolchains_make(compiler, linkage, tmp_path):
    program = tmp_path / "lookalike"
    build = [compiler, "-O2", "-fcf-protection", "-rdynamic", *linkage.split(), "-o", program]
    subprocess.run([*build, *(WORKLOADS / "node/lookalike").glob("*.c")], check=True,
                   timeout=TIMEOUT)
    if "-shared" in linkage:
        program, library = tmp_path / "main", program
        subprocess.run([compiler, library, "-o", program], check=True, timeout=TIMEOUT)
    with Workload(program) as target, Jitstat(target.pid) as jitstat:
        truth = target.ask("go")
        totals = jitstat.stop()
    assert jitstat.of("attach")[0]["version"] == target.ready["version"]
    assert by(totals["gc.freed_bytes"]) == {"full": truth["freed"]}
    assert totals["jit.compile_time"]["value"] == pytest.approx(truth["microseconds"] / 1e6)
    assert by(totals["jit.exits"]) == {truth["reason"]: 1}


def test_slow_log_names_kind_and_cause(tmp_path):
    with Traced(node("24"), tmp_path, "--trace-gc") as target:
        jitstat, _, trace = watch(target, "collect 3", options=("--slow", "0.001ms"))
    details = [event["detail"] for event in jitstat.of("event") if event["name"] == "gc.pause"]
    assert details.count("full, testing") == 3
    assert details == [f"{kind}, {cause}" for kind, _, cause in nodejs.collections(trace)]


@pytest.mark.matrix
def test_node_18_has_all_but_deopts(tmp_path):
    with Traced(node("18"), tmp_path, *TRACES) as target:
        jitstat, totals, trace = watch(target, "mix 1")
    assert jitstat.of("attach")[0]["unavailable"].keys() == {"jit.exits", "jit.invalidations"}
    check_collections(totals, trace)
    check_compilations(totals, trace)
    check_compile_times(totals, trace)
