"""The table, the summary, JSON lines and the trace, on real pipes, terminals and disks."""
import fcntl
import json
import os
import pty
import re
import signal
import subprocess

import pytest

import metrics_page
from harness import (ROOT, SANITIZED, TIMEOUT, WORKLOADS, Child, Jitstat, Workload, eventually,
                     run)


@pytest.fixture
def ruby():
    with Workload("ruby", WORKLOADS / "ruby/collector.rb") as workload:
        yield workload


def read_until(child, pattern):
    lines = [child.line()]
    while not re.match(pattern, lines[-1]):
        lines.append(child.line())
    return lines


def assert_one_line(stderr, *parts):
    assert stderr.startswith("jitstat: ") and stderr.count("\n") == 1, stderr
    assert all(part in stderr for part in parts), stderr


def test_the_rows_of_the_table_sum_to_the_summary(ruby):
    with Child(SANITIZED, "-i", "10ms", "--budget", "off", ruby.pid) as jitstat:
        lines = read_until(jitstat, "TIME")
        ruby.ask(40)
        jitstat.process.send_signal(signal.SIGUSR1)
        lines += read_until(jitstat, "Totals so far")
        ruby.ask(2)
        lines += read_until(jitstat, "TIME") + read_until(jitstat, "TIME")
        jitstat.process.send_signal(signal.SIGINT)
        lines += jitstat.rest()
        assert jitstat.wait() == 0
    text = "\n".join(lines)
    assert re.fullmatch(rf"ruby [\d.]+, pid {ruby.pid}", lines[0])
    assert max(map(len, lines)) <= 80 and "\033" not in text
    rows = re.findall(rf"(?m)^\d\d:\d\d:\d\d +{ruby.pid} +(\d+) +(\d+) ", text)
    assert sum(int(young) + int(full) for young, full in rows) == 42
    assert re.findall(r"(?m)^  gc\.collections +(\d+)", text) == ["40", "42"]
    histogram = text.split("Histogram of gc.pause\n")[-1].split("\n\n")[0]
    assert (sum(int(row.split()[3]) for row in histogram.splitlines())
            == int(re.findall(r"(?m)^  gc\.pause +(\d+)", text)[-1]))
    assert "probes take" in text


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_has_colour_unless_it_is_refused(ruby, no_color):
    screen, terminal = pty.openpty()
    subprocess.run([SANITIZED, "-i", "10ms", "-c", "1", str(ruby.pid)], stdout=terminal, check=True,
                   timeout=TIMEOUT, env={**os.environ, "TERM": "xterm", "NO_COLOR": no_color})
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"YOUNG" in shown
    assert (b"\033[" in shown) == (not no_color)


def test_subtotals_take_nothing_from_the_intervals(ruby):
    with Jitstat("-i", "1h", ruby.pid) as jitstat:
        ruby.ask(3)
        jitstat.process.send_signal(signal.SIGQUIT)
        assert jitstat.next("subtotal")["metrics"]["gc.collections"]["value"] == 3
        ruby.ask(4)
        jitstat.stop()
    assert [(record["type"], record["metrics"]["gc.collections"]["value"])
            for record in jitstat.records[2:]] == [("interval", 7), ("total", 7)]


def test_a_blocked_reader_stops_nothing_and_loses_nothing(ruby, tmp_path):
    trace = tmp_path / "trace.json"
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    command = [SANITIZED, "--json", "-i", "10ms", "--trace", trace, str(ruby.pid)]
    with subprocess.Popen(command, stdout=writer) as jitstat, open(reader) as lines:
        os.close(writer)
        try:
            assert json.loads(lines.readline())["type"] == "attach"
            ruby.ask(30)
            eventually(lambda: trace.read_text().count('"gc.collections"') > 50)
            ruby.ask(12)
        finally:
            jitstat.terminate()
        *intervals, total = (json.loads(line)["metrics"]["gc.collections"] for line in lines)
    assert jitstat.returncode == 0
    assert len(intervals) > 50
    assert sum(interval["value"] for interval in intervals) == total["value"] == 42


def test_a_closed_pipe_is_one_line(ruby):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([SANITIZED, "-i", "10ms", str(ruby.pid)], stdout=writer, text=True,
                          stderr=subprocess.PIPE, timeout=TIMEOUT)
    os.close(writer)
    assert done.returncode == 1
    assert_one_line(done.stderr, "standard output was closed")


@pytest.mark.parametrize("option", ["--trace", "-o"])
def test_a_disk_that_fills_is_one_line(ruby, tmp_path, option):
    script = 'mount -t tmpfs -o size=4k none "$0" && exec "$@"'
    with Child("unshare", "--mount", "sh", "-c", script, tmp_path, SANITIZED, "--json", "-i",
               "10ms", option, tmp_path / "file", ruby.pid) as jitstat:
        assert jitstat.wait() == 1
        assert_one_line(jitstat.stderr, f"{tmp_path}/file", "No space left")


def test_a_file_that_cannot_be_made_is_one_line(ruby, tmp_path):
    done = run("--trace", tmp_path / "missing/trace.json", ruby.pid)
    assert done.returncode == 1
    assert_one_line(done.stderr, "missing/trace.json", "No such file")


def test_a_trace_without_slow_has_every_pause(ruby, tmp_path):
    with Jitstat("--trace", tmp_path / "trace.json", "--budget", "off", ruby.pid) as jitstat:
        ruby.ask(300)
        pauses = jitstat.stop()["gc.pause"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lengths = [event["dur"] for event in events if event["ph"] == "X"]
    assert len(lengths) == pauses["count"] >= 300
    assert sum(lengths) / 1e6 == pytest.approx(pauses["sum"])
    assert not jitstat.of("event")


def test_wrong_usage_is_one_line():
    done = run("--bogus\n\033[2J", "1")
    assert (done.returncode, done.stdout) == (2, "")
    assert_one_line(done.stderr, "unknown option --bogus??[2J")


def test_help_fits_and_the_manual_has_every_option():
    text = run("--help", check=True).stdout
    manual = (ROOT / "docs/usage.md").read_text()
    assert "Examples:" in text and max(map(len, text.splitlines())) <= 80
    assert [option for option in re.findall(r"--[a-z-]+", text) if f"`{option}" not in manual] == []
    assert re.fullmatch(r"jitstat \d+\.\d+\.\d+\n", run("--version", check=True).stdout)


def test_the_page_of_metrics_is_current():
    assert metrics_page.PAGE.read_text() == metrics_page.render(), \
        "docs/metrics.md is stale; run python3 tests/e2e/metrics_page.py"
    assert re.search(r"(?m)^gc\.pause +timer, seconds$", run("metrics", check=True).stdout)
