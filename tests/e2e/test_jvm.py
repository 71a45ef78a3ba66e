"""HotSpot: every metric against the JVM's own MXBeans, logs and PerfData."""
import re
import signal
import subprocess
from collections import Counter

import pytest
from pytest import approx

import jvm
from harness import RELEASE, SANITIZED, TIMEOUT, Child, Jitstat, run
from jvm import Jvm

MB = 1 << 20
FREED = {"gc.freed_bytes", "gc.throughput", "gc.throughput_average"}
CLASS_TIMES = {"class.load_time", "class.verify_time"}
NEED_SYMBOLS = FREED | {"gc.causes", "safepoint.sync", "jit.exits", "jit.invalidations",
                        "jit.code_cache_used", "heap.allocated_bytes"}

QUICK = [(8, "Parallel"), (11, "Serial"), (17, "G1"), (17, "Shenandoah"), (21, "G1"), (25, "ZGC")]
ALL = [(release, collector) for release in (8, 11, 17, 21, 25) for collector in jvm.COLLECTORS
       if release >= {"ZGC": 11, "Shenandoah": 17}.get(collector, 8)
       and (collector != "CMS" or release <= 11)]


def sweep(cases, quick):
    return [case if case in quick else pytest.param(*case, marks=pytest.mark.matrix)
            for case in cases]


SERIAL = sweep([(release, "Serial") for release in (8, 11, 17, 21, 25)], [(17, "Serial")])


class Watched:
    """What jitstat and the JVM each say of some commands, given while both are at rest."""

    def __init__(self, java, *commands, options=()):
        java.ask("numbers")
        before = java.truth()
        with Jitstat("--budget", "off", "-i", "100ms", *options, java.pid) as self.jitstat:
            for command in commands:
                java.ask(command)
            self.end = java.truth()
            self.metrics = self.jitstat.stop()
        self.release = java.release
        self.attach = self.jitstat.of("attach")[0]
        self.lacking = set(self.attach["unavailable"])
        self.truth = self.end.copy()
        self.truth.subtract(before)

    def value(self, metric):
        return self.metrics[metric]["value"]

    def by(self, metric):
        """Counts by label, of a counter or a timer."""
        return +Counter({label: part["count"] if isinstance(part, dict) else part
                         for label, part in self.metrics[metric].get("by", {}).items()})

    def logged(self, metric):
        return +Counter({key[1]: count for key, count in self.truth.items() if key[0] == metric})


def assert_same_time(watched, metric, logged):
    """The JVM reads its clock next to the probes, and may lose the CPU or write its log between."""
    early = watched.truth["sync seconds"] if watched.release >= 17 else 0.05
    assert logged - early - 1e-6 <= watched.metrics[metric]["sum"] <= 1.2 * logged + 0.1


def check_collections(watched):
    truth, kinds = watched.truth, watched.by("gc.collections")
    cycles = 0 if "gc.causes" in watched.lacking else truth["G1 cycles"]
    # CMS's MXBean does not tell its full collections from its concurrent ones.
    stopped = truth["full pauses"] if truth["concurrent"] else 0
    assert kinds == +Counter(young=truth["young"], full=truth["full"] + stopped,
                             concurrent=truth["concurrent"] + cycles - stopped)
    assert watched.metrics["gc.duration"]["count"] == kinds.total() > 0
    if not cycles:
        milliseconds = truth["young_ms"] + truth["full_ms"] + truth["concurrent_ms"]
        assert watched.metrics["gc.duration"]["sum"] >= (milliseconds - 5) / 1000 * 0.8
    if not kinds["concurrent"]:
        assert watched.metrics["gc.duration"]["sum"] <= watched.metrics["gc.pause"]["sum"]
    if "gc.causes" not in watched.lacking:
        assert watched.value("gc.causes") == kinds.total() - cycles


def check_safepoints(watched):
    truth, metrics = watched.truth, watched.metrics
    operations = watched.logged("safepoint.pause")
    assert metrics["gc.pause"]["count"] == truth["pauses"] > 0
    assert metrics["safepoint.pause"]["count"] == operations.total()
    assert_same_time(watched, "gc.pause", truth["pause seconds"])
    assert_same_time(watched, "safepoint.pause", truth["safepoint seconds"])
    assert watched.value("gc.pause_average") == approx(
        metrics["gc.pause"]["sum"] / truth["pauses"], rel=1e-3)
    # JDK 8 logs no names, and the USDT probe has other ones for Shenandoah's operations.
    if watched.release > 8 and not any(" " in name for name in watched.by("safepoint.pause")):
        assert watched.by("safepoint.pause") == operations
    if "safepoint.sync" not in watched.lacking:
        assert metrics["safepoint.sync"]["count"] == operations.total()
        assert metrics["safepoint.sync"]["sum"] == approx(
            truth["sync seconds"], abs=1e-6 if watched.release >= 17 else 0.05)


def check_freed(watched):
    truth, freed = watched.truth, watched.value("gc.freed_bytes")
    throughput = watched.metrics["gc.throughput"]
    assert freed == approx(truth["freed"], abs=truth["freed rounding"], rel=0.01)
    assert throughput["count"] == truth["young"] + watched.by("gc.collections")["full"]
    assert 0 < watched.value("gc.throughput_average") <= throughput["max"]
    assert freed / 1e6 / watched.value("gc.throughput_average") <= truth["pause seconds"]


def check_jit(watched):
    truth, metrics = watched.truth, watched.metrics
    for metric in {"jit.compilations", "jit.osr_compilations", "jit.exits"} - watched.lacking:
        assert watched.by(metric) == watched.logged(metric)
    assert metrics["jit.compile"]["count"] == watched.value("jit.compilations") > 0
    assert watched.value("jit.compile_time") >= metrics["jit.compile"]["sum"] > 0
    if "sun.ci.totalCompiles" in truth:
        assert watched.value("jit.compilations") == truth["sun.ci.totalCompiles"]
        assert watched.value("jit.failures") == (
            truth["sun.ci.totalBailouts"] + truth["sun.ci.totalInvalidates"])
        assert metrics["jit.compile"]["sum"] == approx(
            (truth["sun.ci.standardTime"] + truth["sun.ci.osrTime"]) / 1e9, abs=1e-6)
        # Earlier releases leave failed compilations out of their total.
        if watched.release >= 21 or not watched.value("jit.failures"):
            assert watched.value("jit.compile_time") == approx(
                truth["java.ci.totalTime"] / 1e9, abs=1e-6)
    if "jit.invalidations" not in watched.lacking:
        reasons, logged = watched.by("jit.invalidations"), watched.logged("jit.invalidations")
        assert reasons.total() == logged.total() > 0
        assert reasons["other"] == 0
        if watched.release >= 25:
            assert reasons["uncommon_trap"] == logged["uncommon trap"]
            assert reasons["dependency"] == logged["marked for deoptimization"]
    if "jit.code_cache_used" not in watched.lacking:
        # Asking the MXBeans may itself get a method or two compiled.
        assert watched.value("jit.code_cache_used") == approx(watched.end["code_cache"], rel=0.05)


def check_classes(watched):
    truth = watched.truth
    assert watched.value("class.loads") == truth["classes"] > 0
    if "sun.cls.time" in truth:
        assert watched.value("class.verifications") == truth["sun.cls.verifiedClasses"] > 0
        assert watched.value("class.verify_time") == approx(
            truth["sun.cls.classVerifyTime"] / 1e9, abs=1e-6)
        assert watched.value("class.load_time") == approx(
            (truth["sun.cls.time"] - truth["sun.cls.classInitTime.self"]) / 1e9, abs=1e-6)


def check_everything(watched, lacking=frozenset()):
    assert watched.lacking == lacking
    assert not lacking & set(watched.metrics)
    assert watched.value("probe.lost") == 0
    check_collections(watched)
    check_safepoints(watched)
    check_jit(watched)
    check_classes(watched)
    if not lacking & FREED:
        check_freed(watched)


@pytest.mark.parametrize("release, collector", sweep(ALL, QUICK))
def test_every_metric_equals_the_jvms_own(release, collector):
    with Jvm(release, collector, "-XX:ReservedCodeCacheSize=64m") as java:
        watched = Watched(java, "work 2", "threads 8")

    assert watched.attach["runtime"] == "jvm"
    assert re.fullmatch(rf"{release}(u\d+|[.\d]*)", watched.attach["version"])
    check_everything(watched, FREED if collector in ("ZGC", "Shenandoah") else set())
    assert watched.by("gc.causes")["System.gc()"] >= 2
    assert watched.value("jit.code_cache_size") == 64 * MB
    assert 0 <= watched.value("heap.allocated_bytes") - (2 * 64 + 8) * MB <= 5 * MB
    # JDK 8's own total counts the asking thread once for each thread there is.
    if release > 8:
        assert watched.value("heap.allocated_bytes") == approx(watched.truth["allocated"], rel=1e-3)


@pytest.mark.parametrize("release, collector", sweep(
    [(17, "G1"), (17, "ZGC"), (17, "Shenandoah"), (8, "Parallel")], [(17, "G1")]))
def test_a_stripped_jvm_is_measured_through_its_usdt_probes(release, collector):
    with Jvm(release, collector, jdk=jvm.stripped(release)) as java:
        check_everything(Watched(java, "work 2"), NEED_SYMBOLS)


@pytest.mark.matrix
def test_a_stripped_jvm_without_usdt_probes_still_gives_its_counters():
    with Jvm(21, jdk=jvm.stripped(21)) as java:
        watched = Watched(java, "work")
    assert {"gc.collections", "gc.pause", "jit.compilations"} <= watched.lacking
    check_classes(watched)


def test_perf_data_is_read_without_its_file():
    with Jvm(17, "Serial", "-XX:+PerfDisableSharedMem") as java:
        watched = Watched(java, "work")
    assert "sun.cls.time" not in watched.truth
    check_everything(watched)
    assert watched.value("class.load_time") > watched.value("class.verify_time") > 0


@pytest.mark.parametrize("release, collector", sweep(
    [(8, "G1"), (11, "G1"), (17, "G1"), (21, "Parallel"), (25, "Serial")], [(21, "Parallel")]))
def test_probes_count_classes_without_perf_data(release, collector):
    with Jvm(release, collector, "-XX:-UsePerfData") as java:
        watched = Watched(java, "work 2")
    check_everything(watched, CLASS_TIMES)
    # The JVM verifies only the workload's own classes: Loader once, and each new Pricing.
    assert watched.value("class.verifications") >= 3


def test_a_long_zgc_cycle_is_not_a_pause():
    with Jvm(21, "ZGC", "-XX:+ZGenerational", "-Xmx1g", "-XX:ConcGCThreads=2") as java:
        java.ask("retain 3000000")
        watched = Watched(java, "gc", "dump", options=["--slow", "1us"])

    check_collections(watched)
    check_safepoints(watched)
    pause, cycle = watched.metrics["gc.pause"], watched.metrics["gc.duration"]
    assert set(watched.by("gc.collections")) == {"concurrent"}
    assert pause["sum"] < cycle["sum"]
    assert {event["detail"].split(",")[0] for event in watched.jitstat.of("event")
            if event["name"] == "gc.pause"} >= {"ZMarkStartYoungAndOld", "ZRelocateStartOld"}


@pytest.mark.parametrize("release, collector, jdk", sweep(
    [(17, "Shenandoah", jvm.home), (17, "Shenandoah", jvm.stripped), (25, "Shenandoah", jvm.home),
     (11, "CMS", jvm.home)], [(17, "Shenandoah", jvm.home)]))
def test_a_concurrent_collector_that_stops_the_world_counts_as_full(release, collector, jdk):
    with Jvm(release, collector, "-XX:-ExplicitGCInvokesConcurrent", jdk=jdk(release)) as java:
        watched = Watched(java, "gc", "gc")
    assert watched.by("gc.collections") == watched.by("gc.duration") == {"full": 2}


@pytest.mark.parametrize("release, collector", sweep(
    [(8, "G1"), (11, "G1"), (17, "G1"), (21, "G1"), (25, "G1"), (8, "CMS")], [(17, "G1")]))
def test_concurrent_cycles_are_counted(release, collector):
    with Jvm(release, collector, "-XX:+ExplicitGCInvokesConcurrent") as java:
        watched = Watched(java, "gc", "gc", "dump")
    assert watched.by("gc.collections")["concurrent"] == 2
    check_collections(watched)
    check_safepoints(watched)


@pytest.mark.parametrize("release, collector", sweep(
    [(8, "G1"), (8, "CMS"), (11, "G1"), (11, "CMS"), (11, "ZGC")], [(11, "G1")]))
def test_a_pause_that_shares_a_safepoint_is_a_pause(release, collector):
    with Jvm(release, collector, "-XX:+ExplicitGCInvokesConcurrent") as java:
        watched = Watched(java, "crowd 20")
    assert watched.metrics["gc.pause"]["count"] == watched.truth["pauses"] >= 20


@pytest.mark.parametrize("release, collector", SERIAL)
def test_compilations_that_are_given_up_are_failures(release, collector):
    with Jvm(release, collector, "-XX:MaxNodeLimit=1000", "-XX:NodeLimitFudgeFactor=400") as java:
        watched = Watched(java, "work 2")
    assert set(watched.by("jit.failures")) == {"tier4"}
    check_jit(watched)


def test_virtual_threads():
    with Jvm(21) as java:
        watched = Watched(java, "virtual 200", "work")
    check_everything(watched)
    assert watched.value("heap.allocated_bytes") == approx(watched.truth["allocated"], rel=1e-3)


def test_slow_events_say_what_they_were():
    with Jvm(17, "Serial") as java:
        watched = Watched(java, "work", options=["--slow", "1us"])

    events = Counter((event["name"], event["detail"]) for event in watched.jitstat.of("event"))
    assert events["gc.pause", "young, Allocation Failure"] == watched.truth["young"]
    assert events["gc.pause", "full, System.gc()"] == 1
    assert events["safepoint.pause", "ThreadDump"] == 1
    compiled = [detail for name, detail in events.elements() if name == "jit.compile"]
    assert len(compiled) == watched.value("jit.compilations")
    assert all(re.fullmatch(r"\S+\.\S+, tier[1-4](, OSR)?", detail) for detail in compiled)
    assert any(detail.startswith("Service$Pricing.applyAsInt, ") for detail in compiled)
    check_everything(watched)


@pytest.mark.parametrize("release, ending", sweep(
    [(release, ending) for release in (8, 11, 17, 25) for ending in ("return", "exit", "kill")],
    [(17, "return"), (17, "exit")]))
def test_the_last_moments_of_a_jvm_are_counted(release, ending):
    with Jvm(release, "Serial") as java:
        first = java.ask("numbers")
        with Jitstat("-i", "1h", java.pid) as jitstat:
            java.ask("threads 4")
            last = java.ask("allocate 64")
            {"return": java.process.stdin.close, "exit": lambda: java.send("exit"),
             "kill": java.process.kill}[ending]()
            metrics = jitstat.finish()
    assert metrics["gc.collections"]["by"] == {"young": last["young"] - first["young"]}
    assert metrics["class.loads"]["value"] >= last["classes"] - first["classes"] > 0
    assert 68 * MB <= metrics["heap.allocated_bytes"]["value"] <= 71 * MB


def test_allocation_that_cannot_be_read_after_the_end_is_marked():
    with Jvm(17, "Serial") as java, Jitstat("-i", "1h", java.pid) as jitstat:
        java.ask("linger 100")
        java.process.kill()
        allocated = jitstat.finish()["heap.allocated_bytes"]
    assert allocated["estimated"] and allocated["value"] < 110 * MB


def test_an_idle_jvm_has_zeros_and_no_averages():
    with Jvm(17, "Serial", "-Xint") as java:
        with Jitstat("-c", "1", "-i", "10ms", java.pid) as jitstat:
            metrics = jitstat.finish()
    assert metrics["gc.pause"]["count"] == metrics["jit.exits"]["value"] == 0
    assert not {"gc.pause_average", "gc.throughput_average"} & set(metrics)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGQUIT], ids=lambda each: each.name)
def test_a_signal_prints_totals_and_takes_nothing_from_the_interval(number):
    with Jvm(17, "Serial") as java, Jitstat("-i", "1h", java.pid) as jitstat:
        java.ask("gc")
        jitstat.process.send_signal(number)
        so_far = jitstat.next("subtotal")["metrics"]
        java.ask("gc")
        total = jitstat.stop()

    assert so_far["gc.collections"]["by"]["full"] == 1
    assert total["gc.collections"]["by"]["full"] == 2
    assert [record["metrics"]["gc.collections"]["by"]["full"]
            for record in jitstat.of("interval")] == [2]


@pytest.mark.parametrize("release, collector", SERIAL)
def test_the_summary_names_methods(release, collector):
    with Jvm(release, collector, "-Xbatch", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=compileonly,*Pricing::applyAsInt") as java:
        with Child(SANITIZED, java.pid) as jitstat:
            assert collector in jitstat.line()
            java.ask("deoptimize 1")
            jitstat.process.send_signal(signal.SIGINT)
            sections = "\n".join(jitstat.rest()).split("\n\n")
    rankings = [section.splitlines() for section in sections if section.startswith("Methods")]
    assert [ranking[1].split()[-1] for ranking in rankings] == ["Service$Pricing.applyAsInt"] * 3


def test_javac_compiling_the_jdks_regular_expressions(tmp_path):
    with Jvm(21) as java:
        watched = Watched(java, jvm.javac_command(21, "java/util/regex", tmp_path), "dump")
    check_everything(watched)
    assert watched.value("jit.compilations") > 1000
    assert list(tmp_path.glob("**/Pattern.class"))


def test_doctor_names_the_source_of_each_metric():
    with Jvm(17) as debian, Jvm(21) as conda:
        assert "hs_private:safepoint__begin" in run("doctor", debian.pid).stdout
        assert "record_safepoint_begin" in run("doctor", conda.pid).stdout


def test_the_demo_moves_every_column():
    assert RELEASE.exists()
    demo = subprocess.run([jvm.WORKLOADS / "demo", "-i", "400ms"], capture_output=True, text=True,
                          timeout=TIMEOUT, check=True)
    rows = [line.split()[2:] for line in demo.stdout.splitlines() if re.match(r"\d\d:\d\d:", line)]
    assert len(rows) == 8
    assert all(any(re.search("[1-9]", cell) for cell in column) for column in zip(*rows))
