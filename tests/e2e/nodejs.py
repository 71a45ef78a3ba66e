"""Starts the Node workload, and reads what V8's own traces say of it."""
import re
from collections import Counter
from pathlib import Path

from harness import WORKLOADS, Workload, eventually
from runtimes import conda

SERVICE = WORKLOADS / "node/service.js"


def node(version):
    return conda(f"nodejs={version}") / "bin/node"


def typescript():
    return conda("nodejs=26", "typescript=5.9") / "lib/node_modules/typescript"


class Traced(Workload):
    """The workload, with V8's traces going to a file."""

    def __init__(self, program, directory, *flags, env=None):
        self._trace = directory / "trace"
        self._taken = 0
        super().__init__("sh", "-c", 'exec "$@" 3>&1 >"$0"', self._trace, program, *flags, SERVICE,
                         env={"ANSWER_FD": "3", **(env or {})})

    def _threads(self):
        try:
            return [re.findall(r"^(?:State|\w+_ctxt_switches):\s+(\w+)", status.read_text(), re.M)
                    for status in sorted(Path(f"/proc/{self.pid}/task").glob("*/status"))]
        except OSError:
            return None

    def _is_idle(self):
        """It waits for a command, and no thread is left compiling in the background."""
        before = self._threads()
        reading = Path(f"/proc/{self.pid}/syscall").read_text().split()[:2] == ["0", "0x0"]
        return (before and reading and all(thread[0] == "S" for thread in before)
                and before == self._threads())

    def take_trace(self):
        """What V8 has traced since the last call."""
        eventually(self._is_idle)
        text = self._trace.read_text(errors="replace")[self._taken:]
        self._taken += len(text)
        return text


def kind_of(name):
    return "full" if name in ("Mark-Compact", "Mark-sweep", "mc") else "young"


def collections(trace):
    """Of --trace-gc: (kind, seconds, cause) for each."""
    return [(kind_of(name), float(pause) / 1e3, cause) for name, pause, cause in re.findall(
        r" ms: (?:Incremental )?(\S+).* MB, ([\d.]+) / .*current mu = [^)]*\) ([^;\n]*)", trace)]


def marking_steps(trace):
    """Of --trace-gc: how many led up to the full collections."""
    return sum(map(int, re.findall(r" in (\d+) steps since start of marking", trace)))


def freed_bytes(trace):
    """Of --trace-gc-nvp, which is JSON in later versions: the bytes by kind."""
    freed = Counter()
    for name, before, after in re.findall(
            r'\bgc"?[=:]"?(\w+).*?(?:total_size_before|start_object_size)"?[=:](\d+)'
            r'.*?(?:total_size_after|end_object_size)"?[=:](\d+)', trace):
        freed[kind_of(name)] += max(int(before) - int(after), 0)
    return freed


def optimisations(trace):
    """Of --trace-opt: the seconds of each compilation, by tier."""
    times = {}
    for tier, *phases in re.findall(
            r"\[(?:completed compiling|optimizing) .*\(target (MAGLEV|TURBOFAN)\w*\)"
            r".* - took ([\d.]+), ([\d.]+), ([\d.]+) ms", trace):
        times.setdefault(tier.lower(), []).append(sum(map(float, phases)) / 1e3)
    return times


def baseline_compilations(trace):
    """Of --trace-baseline: one by one on the main thread, or in batches on another."""
    batches = re.findall(r"\[Concurrent Sparkplug\] compiling (\d+) functions", trace)
    return trace.count("(target BASELINE) - took") + sum(map(int, batches))


def deopts(trace):
    """Of --trace-deopt: the eager ones by reason, and the number of lazy ones."""
    found = re.findall(r"\[bailout \(kind: deopt-([\w-]+), reason: (.*?)\): begin", trace)
    eager = Counter(reason for kind, reason in found if kind == "eager")
    return eager, len(found) - eager.total()
