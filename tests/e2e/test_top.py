"""`jitstat top`, driven in tmux."""
import os
import re
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import SANITIZED, WORKLOADS, Workload, eventually, run
from runtimes import conda
from terminal import Terminal

COLLECT = WORKLOADS / "ruby/collect.rb"


@pytest.fixture
def yjit():
    with Workload(conda("ruby=3.4") / "bin/ruby", "--yjit", COLLECT) as workload:
        yield workload


@pytest.fixture
def python():
    program = "print('{}', flush=True); input()"
    with Workload("/usr/bin/python3", "-c", program) as workload:
        yield workload


def start(terminal, *pids, options="-i 200ms"):
    """Returns when each process has had a report."""
    terminal.run(f"{SANITIZED} top {options} {' '.join(map(str, pids))}; echo status $?")
    for pid in pids:
        terminal.shows(rf"^ *{pid} .* 0 +[·.]")


def quit_cleanly(terminal):
    terminal.press("q")
    terminal.shows("^status 0$")


def test_rows_are_sorted_and_filtered(yjit, python):
    with Terminal() as terminal:
        start(terminal, yjit.pid, python.pid)
        terminal.shows(rf"^ *{python.pid} python .* n/a +n/a$")
        yjit.ask("collect 3")
        terminal.shows(rf"by pause\n.*PID.*\n *{yjit.pid} ruby .*▇.*\n *{python.pid} python")
        terminal.press("r")
        terminal.shows(rf"reversed\n.*\n *{python.pid} .*\n *{yjit.pid} ")
        terminal.press("r", "s", "s", "s")
        low, high = sorted([yjit.pid, python.pid])
        terminal.shows(rf"by pid\n.*\n *{low} .*\n *{high} ")

        terminal.type("/PYTHONq")
        terminal.shows("No process matches")
        terminal.press("BSpace", "Enter")
        terminal.shows(rf'2 processes, 1 with "PYTHON".*\n.*\n *{python.pid} .*\n\n')
        terminal.press("Escape")
        terminal.shows(rf"^ *{yjit.pid} ruby")
        quit_cleanly(terminal)


def test_the_list_scrolls_and_forgets_a_process_that_ended(tmp_path):
    program = """if True:
        import json, os, signal
        print(json.dumps([os.fork() or signal.pause() for _ in range(5)]), flush=True)
        input()
    """
    private = shutil.copy("/usr/bin/python3", tmp_path)
    with Workload(private, "-c", program) as server, Terminal(height=6) as terminal:
        pids = sorted([server.pid, *server.ready])
        terminal.run(f"{SANITIZED} top -i 200ms {server.pid}; echo status $?")
        terminal.shows("6 processes")
        terminal.press("s", "s", "s")
        for key, first in [("End", 3), ("PageUp", 2), ("Home", 0)]:
            terminal.press(key)
            terminal.shows("PID.*\n" + "".join(f" *{pid} .*\n" for pid in pids[first:first + 3]))

        terminal.press(*["Down"] * pids.index(server.ready[0]), "Enter")
        terminal.shows(f"pid {server.ready[0]},")
        os.kill(server.ready[0], signal.SIGKILL)
        terminal.shows(rf"pid {server.ready[0]},.*\(ended\)")
        terminal.press("Escape")
        terminal.shows("5 processes")
        quit_cleanly(terminal)


def test_details_hold_every_pause_the_exits_and_the_slow_events(yjit):
    with Terminal() as terminal:
        start(terminal, yjit.pid, options="-i 200ms --budget off --slow 1ms")
        terminal.press("Enter")
        terminal.shows(rf"^ruby 3\.4\.\d+ \+YJIT, pid {yjit.pid}")
        yjit.ask("stall 300000")
        yjit.ask("collect 4")
        yjit.ask("overflow 50")
        terminal.shows(r" 50 opt_plus$")
        terminal.shows(r"^\d\d:\d\d:\d\d\.\d{3} +[\d.]+m?s  gc\.pause +full")

        screen = terminal.text
        bands = re.findall(r"^ ?(?:<=|>) +\S+s +(\d+)", screen, re.MULTILINE)
        assert len(bands) == 10
        assert sum(map(int, bands)) == int(re.search(r"^pauses (\d+),", screen, re.MULTILINE)[1])
        assert sum(map(int, bands)) >= 5
        terminal.press("Escape")
        terminal.shows("PID RUNTIME")
        quit_cleanly(terminal)


def test_pausing_freezes_the_screen_and_loses_nothing(yjit, tmp_path):
    trace = tmp_path / "trace.json"
    with Terminal() as terminal:
        start(terminal, yjit.pid, options=f"-i 50ms --trace {trace}")
        terminal.press("p")
        terminal.shows("PAUSED$")
        frozen = terminal.text
        yjit.ask("collect 3")
        eventually(lambda: "young" in trace.read_text())
        assert terminal.text == frozen

        terminal.press("Enter")
        terminal.shows("^GC PAUSES.*\nnone")
        terminal.press("p")
        terminal.shows("^pauses [1-9]")
        quit_cleanly(terminal)


def test_any_size_will_do(yjit):
    with Terminal() as terminal:
        start(terminal, yjit.pid)
        yjit.ask("collect 3")
        assert "WALL%" not in terminal.text
        for page in ["PID RUNTIME", "GC PAUSES"]:
            for width, height in [(2, 2), (12, 3), (40, 10), (300, 70)]:
                terminal.resize(width, height)
                last = terminal.tmux("display", "-p", "#{pane_height}")
                terminal.shows(rf"\A(.*\n){{{int(last) - 1}}}E[ns].*\n\Z")
            terminal.shows(page)
            terminal.press("Enter")
        terminal.shows("WALL% +MAX +PAUSE")
        quit_cleanly(terminal)


@pytest.mark.parametrize("locale, name, spark",
                         [("C", "caf?-??", "#"), ("C.UTF-8", "café-服务", "▇")])
def test_text_suits_the_character_set(yjit, locale, name, spark):
    with Terminal(LC_ALL=locale) as terminal:
        service = "".join(f"\\x{byte:x}" for byte in "café-服务".encode())
        start(terminal, yjit.pid, options=f"-i 200ms --service $'{service}'")
        yjit.ask("collect 3")
        terminal.shows(f" {re.escape(name)} .*{spark}")
        assert terminal.text.isascii() == (locale == "C")
        quit_cleanly(terminal)


@pytest.mark.parametrize("ending", ["q", "C-c", "target"])
def test_the_terminal_is_restored(python, ending):
    with Terminal(width=200) as terminal:
        terminal.run("before=$(stty -g); echo landmark")
        start(terminal, python.pid)
        assert "landmark" not in terminal.text
        if ending == "target":
            python.send("")
        else:
            terminal.press(ending)
        terminal.shows("^landmark\n(.*\n)*.*status 0$")
        assert "PID RUNTIME" not in terminal.text
        assert terminal.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        terminal.run('[ "$before" = "$(stty -g)" ] && echo modes kept')
        terminal.shows("^modes kept$")


def test_it_ends_when_the_terminal_goes(python, tmp_path):
    with Terminal() as terminal:
        terminal.run(f"trap '' HUP; {SANITIZED} top {python.pid}; echo $? >{tmp_path}/status; exit")
        terminal.shows(rf"^ *{python.pid} python")
    assert eventually(lambda: "".join(map(Path.read_text, tmp_path.iterdir()))) == "0\n"


def test_a_message_takes_the_last_line_and_is_printed_again_at_the_end(python):
    with socket.socket() as deaf, Terminal(width=200) as terminal:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        start(terminal, python.pid, options=f"-i 200ms --otlp {url}")
        message = terminal.shows(r"\A(?:.*\n){23}(jitstat: .*)\n\Z")[1]
        terminal.press("r")
        terminal.shows("^Enter details")
        quit_cleanly(terminal)
        assert message in terminal.text


def test_an_error_is_left_on_the_screen():
    with Terminal(width=200) as terminal:
        terminal.run(f"{SANITIZED} top 4194303; echo status $?")
        terminal.shows("^jitstat: .*4194303.*\nstatus 1$")
        terminal.run(f"clear; TERM=dumb {SANITIZED} top {os.getpid()}; echo status $?")
        terminal.shows("^jitstat: top cannot draw on a terminal of type 'dumb'.*\nstatus 1$")


def test_it_needs_a_terminal(python):
    result = run("top", python.pid)
    assert (result.returncode, result.stdout) == (2, "")
    assert "top needs a terminal" in result.stderr


def test_without_a_selection_it_finds_every_runtime(tmp_path):
    private = shutil.copy("/usr/bin/python3", tmp_path)
    script = tmp_path / "host"
    script.write_text(f"""
        (read line <{tmp_path}/go; exec {private} -c 'import signal; signal.pause()') &
        exec {SANITIZED} top -i 200ms
    """)
    os.mkfifo(tmp_path / "go")
    with Terminal() as terminal:
        terminal.run(f"unshare --pid --fork --mount-proc sh {script}; echo status $?")
        terminal.shows("Waiting for a Ruby")
        (tmp_path / "go").write_text("\n")
        terminal.shows(r"1 process,.*\n.*\n +2 python ")
        quit_cleanly(terminal)
