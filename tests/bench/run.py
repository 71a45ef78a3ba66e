"""Runs every bench_NAME.py, or those that are named: `make bench BENCH="attach hit"`."""
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    names = sys.argv[1:] or [path.stem[len("bench_"):] for path in sorted(HERE.glob("bench_*.py"))]
    failed = []
    for name in names:
        print(f"\n## {name}\n", flush=True)
        # Each in a process of its own, since some change their CPU or namespaces.
        script = f"import measure, bench_{name} as bench; bench.main()"
        if subprocess.run([sys.executable, "-B", "-c", script], cwd=HERE, timeout=1800).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
