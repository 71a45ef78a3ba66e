"""Forks, execs, launchers and commands."""
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import RELEASE, SANITIZED, TIMEOUT, Child, Jitstat, eventually
from native import TICK, Fire, changed_code, children, ticks
from rubies import DRIVER, Ruby, executable

BUILD = "3.4"
EXACT = ("--budget", "off")


def totals(jitstat, name):
    return {record["pid"]: record["metrics"][name]["value"] for record in jitstat.of("total")}


def test_present_and_future_descendants_outlive_their_parents(fire):
    with Fire(fire) as master:
        early = master.ask("fork 100")
        with Jitstat(*TICK, master.pid, attaches=2) as jitstat:
            orphan = master.ask("orphan 30")
            jitstat.next("attach", orphan)
            master.ask("tick 5")
            master.process.stdin.close()
            master.wait()
            os.kill(early, signal.SIGUSR1)
            os.kill(orphan, signal.SIGUSR1)
            jitstat.finish()
    counted = {pid: count for pid, count in totals(jitstat, "usdt.test.tick").items() if count}
    assert counted == {master.pid: 5, early: 100, orphan: 30}


def test_no_children(fire):
    with Fire(fire) as master:
        master.ask("fork 100")
        with Jitstat(*TICK, "--no-children", master.pid) as jitstat:
            master.ask("brood 5")
            master.ask("tick 5")
            jitstat.stop()
    assert totals(jitstat, "usdt.test.tick") == {master.pid: 5}


@pytest.mark.parametrize("ending", ["exit!", "Process.kill(:KILL, $$)", "exec 'true'"])
def test_a_workers_counters_run_from_its_birth_to_its_last_moment(ending):
    with Ruby(BUILD) as ruby, Jitstat(*EXACT, "-i", "1m", ruby.pid) as jitstat:
        worker = ruby.ask(f"GC.disable; 3.times {{ GC.start }}; "
                          f"Process.wait fork {{ 7.times {{ GC.start }}; {ending} }}")["result"]
        jitstat.stop()
    assert totals(jitstat, "gc.collections") == {ruby.pid: 3, worker: 7}


def test_workers_of_a_cluster_are_probed_from_their_first_instruction(fire):
    with Fire(fire) as master:
        master.ask("fork 0"), master.ask("fork 0")
        with Jitstat(*TICK, "-i", "100ms", master.pid, attaches=3) as jitstat:
            master.ask("brood 300")
            jitstat.stop()
    assert sorted(record["metrics"]["usdt.test.tick"]["value"]
                  for record in jitstat.of("total")) == [0] * 3 + [10] * 300


def test_workers_that_come_one_at_a_time_are_exact_or_marked():
    with Ruby(BUILD) as ruby, Jitstat(*EXACT, "-i", "20ms", ruby.pid) as jitstat:
        work = "Process.wait fork { GC.start; exit! }"
        jitstat.next("total", ruby.ask(f"GC.start; {work}")["result"])
        ruby.ask(f"100.times {{ {work} }}")
        jitstat.stop()
    first, *later = (record["metrics"] for record in jitstat.of("total")
                     if record["pid"] != ruby.pid)
    assert first["gc.causes"]["value"] == 1 or first["gc.causes"]["estimated"]
    assert [each["gc.causes"] for each in later] == [{"value": 1, "by": {"method": 1}}] * 100


def test_a_worker_that_ran_before_it_was_probed_is_marked(fire):
    with Fire(fire) as master, Jitstat(*TICK, master.pid) as jitstat:
        jitstat.process.send_signal(signal.SIGSTOP)
        master.ask("brood 1")
        jitstat.process.send_signal(signal.SIGCONT)
        assert jitstat.next("total")["metrics"]["usdt.test.tick"]["estimated"]


def test_forks_while_jitstat_is_stopped_are_caught_up_with(fire):
    with Fire(fire) as master:
        master.ask("fork 0"), master.ask("fork 0")
        with Jitstat(*TICK, master.pid, attaches=3, program=RELEASE) as jitstat:
            jitstat.process.send_signal(signal.SIGSTOP)
            master.ask("brood 1500")
            late = master.ask("fork 20")
            jitstat.process.send_signal(signal.SIGCONT)
            jitstat.next("attach", late)
            os.kill(late, signal.SIGUSR1)
            assert ticks(jitstat.next("total", late)["metrics"]) == 20
            jitstat.stop()
    recorded = [ticks(record["metrics"]) for record in jitstat.of("total")].count(10)
    assert recorded + sum(totals(jitstat, "probe.lost").values()) >= 1500 > recorded > 500


def test_exec_ends_one_watch_and_begins_another(fire):
    with Fire(fire) as target, Jitstat(*TICK, target.pid) as jitstat:
        target.ask("tick 3")
        target.ask("exec")
        target.ask("tick 4")
        jitstat.stop()
    assert [ticks(record["metrics"]) for record in jitstat.of("total", target.pid)] == [3, 4]
    assert len(jitstat.of("attach")) == 2


def test_a_launcher_that_starts_its_runtime_later():
    with Child("sh", "-c", 'echo; read go; "$@"; true', "sh", executable(BUILD), DRIVER) as shell:
        shell.line()
        with Jitstat(*EXACT, shell.pid, attaches=0) as jitstat:
            eventually(lambda: "waiting" in jitstat.stderr)
            shell.send("go")
            shell.line()
            jitstat.next("attach")
            shell.send("GC.start")
            ruby = json.loads(shell.line())
            jitstat.stop()
    assert totals(jitstat, "gc.collections") == {ruby["pid"]: ruby["gc"]["count"]}


def test_a_runtime_that_is_loaded_after_attach(fire):
    library = Path(executable(BUILD)).parents[1] / "lib/libruby.so"
    with Fire(fire, env={"RUBY_LIBRARY": str(library)}) as host, \
            Jitstat(*EXACT, host.pid, attaches=0) as jitstat:
        eventually(lambda: "waiting" in jitstat.stderr)
        collections = host.ask("embed 9")
        assert jitstat.next("attach")["runtime"] == "ruby"
        assert jitstat.stop()["gc.collections"]["value"] == collections >= 9


def test_a_command_keeps_its_streams_and_status(fire, tmp_path):
    report = tmp_path / "report"
    result = subprocess.run([SANITIZED, "--json", "-o", report, *TICK, "--", fire], timeout=TIMEOUT,
                            input="tick 12\n", capture_output=True, text=True)
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 2)
    assert ticks(json.loads(report.read_text().splitlines()[-1])["metrics"]) == 12


def test_a_command_is_watched_from_its_first_instruction(fire):
    with Jitstat(*TICK, "--", fire, 1000, attaches=0) as jitstat:
        assert ticks(jitstat.finish(status=7)) == 1000


def test_a_commands_counters_start_from_zero(tmp_path):
    script = ("20.times { GC.start }; GC.disable; "
              f"File.write '{tmp_path}/count', GC.count; exit! 3")
    with Jitstat("--", executable(BUILD), "-e", script) as jitstat:
        total = jitstat.finish(status=3)
    assert total["gc.collections"]["value"] == int((tmp_path / "count").read_text())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signals_are_passed_on_to_a_command(fire, tmp_path, number):
    with Child(SANITIZED, *TICK, "-o", tmp_path / "report", "--", fire) as jitstat:
        jitstat.line()
        jitstat.process.send_signal(number)
        assert jitstat.wait() == 128 + number


def test_after_its_count_a_command_runs_on_unprobed(fire, tmp_path):
    with Child(SANITIZED, *TICK, "-i", "0.1", "-c", 1, "-o", tmp_path / "report",
               "--", fire) as jitstat:
        command = json.loads(jitstat.line())["pid"]
        assert children(jitstat.pid) == [command]
        eventually(lambda: changed_code(command, "fire") == 0)
        time.sleep(0.2)
        assert jitstat.process.poll() is None
        jitstat.process.stdin.close()
        assert jitstat.wait() == 0


def test_expensive_probes_stay_out_of_processes_that_are_not_watched():
    with Ruby(BUILD, "--yjit") as master, Ruby(BUILD, "--yjit") as other:
        master.ask("2.times { fork { sleep } }")
        with Jitstat(master.pid, attaches=3) as jitstat:
            assert 0 < changed_code(other.pid, "libruby") < changed_code(master.pid, "libruby")
            jitstat.stop()
        with Jitstat(master.pid, "--no-children") as jitstat:
            assert changed_code(other.pid, "libruby") == 0
