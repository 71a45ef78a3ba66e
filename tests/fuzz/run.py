"""Usage: run.py SECONDS [NAME...]

Runs each fuzz target whose name starts with a NAME. Corpora, logs and the inputs that failed are
kept in build/fuzz/work/TARGET; a failure that is kept there is tried first the next time.
"""
import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import ROOT, Workload  # noqa: E402
from runtimes import conda  # noqa: E402

BUILD = ROOT / "build/fuzz"
RUBY = "def f(x) = x * 2; 99.times { f(1) }; f(1.5); GC.start; puts '{}'; $stdout.flush; gets"
PYTHON = "import gc; gc.collect(); print('{}', flush=True); input()"
NODE = "console.log('{}'); process.stdin.resume()"
JAVA = ROOT / "tests/fuzz/Idle.java"
CGROUP = b"0::/kubepods-pod12345678_1234_1234_1234_123456789abc.slice/crio-" + b"0f" * 32

RUNTIMES = {
    "ruby-debian": lambda: ["/usr/bin/ruby", "-e", RUBY],
    "ruby-3.4": lambda: [conda("ruby=3.4") / "bin/ruby", "--yjit", "-e", RUBY],
    "ruby-4.0": lambda: [conda("ruby=4.0") / "bin/ruby", "--yjit-stats", "-e", RUBY],
    "jvm-debian": lambda: ["java", JAVA],
    "jvm-25": lambda: [conda("openjdk=25") / "bin/java", JAVA],
    "python-debian": lambda: ["/usr/bin/python3", "-c", PYTHON],
    "python-3.14": lambda: [conda("python=3.14") / "bin/python3", "-c", PYTHON],
    "node-22": lambda: [conda("nodejs=22") / "bin/node", "-e", NODE],
}


def noise(*sizes):
    return [random.Random(size).randbytes(size) for size in sizes]


def targets():
    """Name, seeds, and the command of the runtime to lie about."""
    library = (BUILD / "seed.so").read_bytes()
    yield "elf", [library], None
    yield "code", [library[at:at + 64] for at in range(0, len(library), 16)], None
    texts = [Path("/proc/self", name).read_bytes()[:1024] for name in ["stat", "maps", "cgroup"]]
    yield "proc", [*texts, CGROUP], None
    for name, command in RUNTIMES.items():
        yield f"plan-{name}", noise(16, 64, 256, 1024, 4096), command
        yield f"sample-{name}", noise(16, 64, 256, 1024), command


def fuzz(name, seeds, command, seconds):
    """Returns whether the target found nothing."""
    work = BUILD / "work" / name
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (work / f"corpus/seed-{number}").write_bytes(seed)
    for failure in work.glob("*-*"):
        shutil.move(failure, work / "corpus" / failure.name)

    with contextlib.ExitStack() as stack, open(work / "log", "w") as log:
        environment = dict(os.environ)
        if command:
            runtime = stack.enter_context(Workload(*command()))
            runtime.process.send_signal(signal.SIGSTOP)
            environment["JITSTAT_FUZZ_PID"] = str(runtime.pid)
        status = subprocess.run(
            [BUILD / f"fuzz_{name.split('-')[0]}", f"-max_total_time={seconds}", "-timeout=25",
             "-malloc_limit_mb=256", f"-artifact_prefix={work}/", work / "corpus"],
            cwd=ROOT, env=environment, stderr=log).returncode

    text = (work / "log").read_text(errors="replace")
    if status:
        print(f"{name}: FAILED, see {work / 'log'}", flush=True)
    else:
        runs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", text).groups()
        print(f"{name}: {runs} inputs, {edges} edges", flush=True)
    return not status


def main(seconds, *names):
    results = [fuzz(*target, seconds) for target in targets() if target[0].startswith(names or "")]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return not (results and all(results))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
