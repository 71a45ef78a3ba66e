"""JDKs, a Java workload, and the truth about it from the JVM's MXBeans, logs and PerfData file."""
import contextlib
import functools
import hashlib
import os
import re
import select
import shutil
import struct
import subprocess
import threading
import time
import zipfile
from collections import Counter
from pathlib import Path

from harness import TIMEOUT, WORKLOADS, Workload, eventually
from runtimes import cached, conda

DEBIAN = Path("/usr/lib/jvm/java-17-openjdk-amd64")
COLLECTORS = {
    "Serial": ["-XX:+UseSerialGC"],
    "Parallel": ["-XX:+UseParallelGC"],
    "CMS": ["-XX:+UseConcMarkSweepGC"],
    "G1": ["-XX:+UseG1GC"],
    "ZGC": ["-XX:+UseZGC", "-XX:-ZProactive"],
    "Shenandoah": ["-XX:+UseShenandoahGC"],
}


def home(release):
    """Debian's 17 and conda-forge's 8 have USDT probes; conda-forge's later ones have none."""
    if release == 17:
        return DEBIAN
    prefix = conda(f"openjdk={release}")
    return prefix if release == 8 else prefix / "lib/jvm"


def stripped(release):
    """A private copy of a JDK whose libjvm.so has no symbol table."""
    def make(directory):
        shutil.copytree(home(release), directory, ignore_dangling_symlinks=True,
                        ignore=shutil.ignore_patterns("jmods", "src.zip", "docs", "man", "legal"))
        subprocess.run(["strip", *directory.glob("**/server/libjvm.so")], check=True)

    return cached(f"openjdk-{release}-stripped", make)


@functools.cache
def classes():
    """The class path of the workloads, compiled for every release."""
    sources = sorted((WORKLOADS / "jvm").glob("*.java"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return cached(f"java-classes-{digest[:12]}", lambda directory: subprocess.run(
        [DEBIAN / "bin/javac", "--release", "8", "-d", directory, *sources], check=True,
        timeout=TIMEOUT))


def command(release, collector, *flags, jdk=None):
    """Runs the workload with a small heap, and with no safepoints that come by the clock."""
    return [(jdk or home(release)) / "bin/java", "-cp", classes(), "-Xmx128m",
            "-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions",
            "-XX:GuaranteedSafepointInterval=0",
            *(["-XX:BiasedLockingStartupDelay=0"] if release == 8 else []),
            *([] if collector in ("ZGC", "Shenandoah") else ["-Xmn16m"]),
            *COLLECTORS[collector], *flags, "Service"]


def javac_command(release, package, directory):
    """Unpacks one package of the JDK's own sources, and returns the command that compiles it."""
    with zipfile.ZipFile(home(release) / "lib/src.zip") as archive:
        sources = [archive.extract(name, directory) for name in archive.namelist()
                   if re.fullmatch(rf"java.base/{package}/\w+\.java", name)]
    (directory / "arguments").write_text("\n".join(
        [f"--patch-module java.base={directory}/java.base -nowarn -d {directory}/out", *sources]))
    return f"javac {directory}/arguments"


def read_jit_log(text):
    truth = Counter()
    for tag, line in re.findall(r"^<(nmethod|uncommon_trap|make_not_entrant) (.*)", text, re.M):
        says = dict(re.findall(r"(\w+)='([^']*)'", line))
        tier = f"tier{says.get('level', 0)}"
        if tag == "nmethod" and tier != "tier0":
            truth["jit.compilations", tier] += 1
            truth["jit.osr_compilations", tier] += says.get("compile_kind") == "osr"
        elif tag == "uncommon_trap" and "thread" in says:
            truth["jit.exits", says["reason"]] += 1
        elif tag == "make_not_entrant" and "zombie" not in says:
            truth["jit.invalidations", says.get("reason")] += 1
    return truth


def read_gc_log(text):
    """A safepoint is a GC pause if the collector logged one since the safepoint before."""
    truth, paused, operation = Counter(), False, None
    for line in text.splitlines():
        paused |= bool(re.search(r"\) (\w: )?Pause |\[(Full )?GC (?!concurrent)", line))
        truth["full pauses"] += bool(re.search(
            r"(Pause (Full|Degen)|\[Full GC).*\d ?(ms|secs)", line))
        truth["G1 cycles"] += bool(re.search(
            r"Concurrent (Mark |Undo )?Cycle [\d.]+ms|GC concurrent-mark-start", line))
        if named := re.search(r'Entering safepoint region: (\w+)|Safepoint "(\w+)"', line):
            operation = named[1] or named[2]
        if sizes := re.search(r"(Pause Young|Pause Full|\[GC pause|\[GC \((?!CMS)|\[Full GC)"
                              r".* (\d+)([KM])->(\d+)[KM]", line):
            unit = {"K": 1 << 10, "M": 1 << 20}[sizes[3]]
            truth["freed"] += max(int(sizes[2]) - int(sizes[4]), 0) * unit
            truth["freed rounding"] += unit
        if new := re.search(r"Reaching safepoint: (\d+) ns.*Total: (\d+) ns", line):
            sync, total = int(new[1]) / 1e9, int(new[2]) / 1e9
        elif old := re.search(r"stopped: ([\d.]+) seconds.*took: ([\d.]+)", line):
            total, sync = float(old[1]), float(old[2])
        else:
            continue
        truth.update({("safepoint.pause", operation): 1, "safepoint seconds": total,
                      "sync seconds": sync, "pauses": int(paused), "pause seconds": paused * total})
        paused, operation = False, None
    return truth


class Log:
    """A terminal to log to: the JVM holds back what it writes to a file."""

    def __init__(self):
        self._reader, self._writer = os.openpty()
        self.path = os.ttyname(self._writer)
        self._bytes, self._lock, self._open = bytearray(), threading.Lock(), True
        os.set_blocking(self._reader, False)
        self._drainer = threading.Thread(target=self._keep_draining, daemon=True)
        self._drainer.start()

    def _drain(self):
        with self._lock, contextlib.suppress(BlockingIOError):
            while True:
                self._bytes += os.read(self._reader, 1 << 16)

    def _keep_draining(self):
        while self._open:
            select.select([self._reader], [], [], 0.02)
            self._drain()

    def text(self):
        self._drain()
        return self._bytes.decode(errors="replace")

    def close(self):
        self._open = False
        self._drainer.join()
        os.close(self._reader)
        os.close(self._writer)


def read_perf_data(path):
    """The counters in an hsperfdata file."""
    data, counters = path.read_bytes(), {}
    at, entries = struct.unpack_from("<ii", data, 24)
    for _ in range(entries):
        length, name, _, kind, value = struct.unpack_from("<iiicxxxi", data, at)
        if kind == b"J":
            key = data[at + name:data.index(0, at + name)].decode()
            counters[key] = struct.unpack_from("<q", data, at + value)[0]
        at += length
    return counters


class Jvm(Workload):
    """tests/workloads/jvm/Service.java. ask("work") makes every metric move."""

    def __init__(self, release=17, collector="G1", *flags, jdk=None, prefix=()):
        self.release = release
        self.jit_log, self.gc_log = Log(), Log()
        logging = ["-XX:+LogCompilation", f"-XX:LogFile={self.jit_log.path}"]
        if release == 8:
            logging += [f"-Xloggc:{self.gc_log.path}", "-XX:+PrintGCApplicationStoppedTime"]
        else:
            logging += [f"-Xlog:safepoint,gc,gc+phases:{self.gc_log.path}:none:filecount=0"]
        super().__init__(*prefix, *command(release, collector, *logging, *flags, jdk=jdk))

    def __exit__(self, *details):
        super().__exit__(*details)
        self.jit_log.close()
        self.gc_log.close()
        # What a JVM that is killed leaves behind.
        for path in [*self._perf_data_files(), *Path("/tmp").glob(f"hs_c*_pid{self.pid}.log")]:
            path.unlink()

    def _perf_data_files(self):
        return list(Path("/tmp").glob(f"hsperfdata_*/{self.pid}"))

    def _is_asleep(self):
        try:
            return all(stat.read_text().rpartition(") ")[2][0] == "S"
                       for stat in Path(f"/proc/{self.pid}/task").glob("*/stat"))
        except (FileNotFoundError, ProcessLookupError):
            return False

    def _read_logs(self):
        return read_jit_log(self.jit_log.text()) + read_gc_log(self.gc_log.text())

    def _logs_at_rest(self):
        logs = self._read_logs()
        for _ in range(4):
            if not self._is_asleep():
                return None
            time.sleep(0.03)
        return logs == self._read_logs() and [logs]

    def truth(self):
        """Waits for the JVM to come to rest, and returns all its own totals."""
        def at_rest():
            [before] = eventually(self._logs_at_rest)
            beans = self.ask("numbers")
            [logs] = eventually(self._logs_at_rest)
            return logs["pauses"] == before["pauses"] and {**logs, **beans}

        truth = Counter(eventually(at_rest))
        for path in self._perf_data_files():
            truth.update(read_perf_data(path))
        return truth
