"""Starts workloads and jitstat, talks to them, and never waits without a limit."""
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/workloads"
NATIVE = ROOT / "build/workloads/native"
RELEASE = ROOT / "build/jitstat"
SANITIZED = ROOT / "build/sanitized/jitstat"
TIMEOUT = 120


def run(*args, **kwargs):
    """Runs jitstat to its end."""
    return subprocess.run([SANITIZED, *map(str, args)], capture_output=True, text=True,
                          timeout=TIMEOUT, **kwargs)


def check(*args, **kwargs):
    """Returns the output of a command that must succeed."""
    result = subprocess.run([str(arg) for arg in args], capture_output=True, text=True,
                            timeout=600, **kwargs)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def eventually(condition, timeout=TIMEOUT):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Child:
    """A process in a group of its own, read line by line. Leaving `with` kills the group."""

    def __init__(self, *args, env=None, **kwargs):
        self._stderr = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [str(arg) for arg in args], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=self._stderr, text=True, start_new_session=True,
            env={**os.environ, **(env or {})}, **kwargs)
        self.pid = self.process.pid
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line.rstrip("\n"))
        self._lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.wait()
        self._stderr.close()

    @property
    def stderr(self):
        return os.pread(self._stderr.fileno(), 1 << 24, 0).decode(errors="replace")

    def line(self):
        """The next line of standard output, which must come."""
        line = self._lines.get(timeout=TIMEOUT)
        assert line is not None, f"{self.process.args[0]} ended early: {self.stderr}"
        return line

    def rest(self):
        """The lines up to the end of standard output."""
        return list(iter(lambda: self._lines.get(timeout=TIMEOUT), None))

    def send(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def wait(self):
        return self.process.wait(TIMEOUT)


class Workload(Child):
    """Prints one JSON line when it is ready, and one for each command on its standard input."""

    def __enter__(self):
        try:
            self.ready = json.loads(self.line())
        except BaseException:
            self.__exit__()
            raise
        return self

    def ask(self, command):
        self.send(command)
        return json.loads(self.line())


class Jitstat(Child):
    """`jitstat --json ARGS`. Entering `with` waits until `attaches` processes are live."""

    def __init__(self, *args, attaches=1, program=SANITIZED, prefix=(), **kwargs):
        super().__init__(*prefix, program, "--json", *args, **kwargs)
        self.records = []
        self._attaches = attaches

    def __enter__(self):
        try:
            for _ in range(self._attaches):
                self.next("attach")
        except BaseException:
            self.__exit__()
            raise
        return self

    def next(self, kind, pid=None):
        """Reads on to the next record of a type."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            assert time.monotonic() < deadline, f"no {kind} record came"
            self.records.append(record := json.loads(self.line()))
            if record["type"] == kind and pid in (None, record["pid"]):
                return record

    def of(self, kind, pid=None):
        """The records of a type that have been read."""
        return [r for r in self.records if r["type"] == kind and pid in (None, r["pid"])]

    def finish(self, status=0):
        """Waits for jitstat to end by itself. Returns the last process's total metrics."""
        self.records += map(json.loads, self.rest())
        assert self.wait() == status, self.stderr
        totals = self.of("total")
        return totals[-1]["metrics"] if totals else None

    def stop(self):
        """Ends jitstat as Ctrl-C would. Returns the last process's total metrics."""
        self.process.send_signal(signal.SIGINT)
        return self.finish()
