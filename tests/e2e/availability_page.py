"""Writes docs/availability.md from what jitstat reports of each build while it works."""
import json
import re
import shutil
import subprocess
from itertools import groupby

import jvm
import nodejs
import pythons
from harness import ROOT, Jitstat, Workload, run
from rubies import Ruby
from runtimes import cached

PAGE = ROOT / "docs/availability.md"
HEAD = """\
# Which metric on which build

<!-- Made by tests/e2e/availability_page.py from what jitstat reports of each build. -->

Find the nearest build here, then read its column below. `jitstat doctor PID` gives the same answer
for the process in front of you, and [ruby.md](ruby.md), [jvm.md](jvm.md), [python.md](python.md)
and [node.md](node.md) say where each number comes from.

Unless marked, a build is conda-forge's and has its symbol table. Debian's builds have USDT probes,
and so has JDK 8. A `t` marks a free-threaded Python.

| Column | Builds |
|---|---|
"""
KEY = """
✓ is measured. `n/a` is reported as missing, with the reason. A blank does not apply to the build.
`cpu.share` needs the option `--cpu-share`.

"""


def ruby(build, *options):
    return lambda: (Ruby(build, *options), "churn 50_000; compile 20")


def java(release, collector="G1", *flags, stripped=False):
    return lambda: (jvm.Jvm(release, collector, *flags,
                            jdk=jvm.stripped(release) if stripped else None), "work")


def python(build):
    return lambda: (pythons.build(build).start("collector.py"), "alone")


def node(version, stripped=False):
    def start():
        program = nodejs.node(version)
        [library] = (program.parents[1] / "lib").glob("libnode.so.*")

        def make(directory):
            directory.mkdir()
            subprocess.run(["strip", shutil.copy(library, directory)], check=True)

        env = {"LD_PRELOAD": str(cached(f"nodejs-{version}-stripped", make) / library.name),
               "LD_LIBRARY_PATH": str(library.parent)} if stripped else {}
        return Workload(program, nodejs.SERVICE, env=env), "collect 1"

    return start


BUILDS = {
    "Ruby 3.1 Debian": ruby("debian"),
    "Ruby 3.2": ruby("3.2"),
    **{f"Ruby {version}": ruby(version) for version in ("3.3", "3.4", "4.0")},
    **{f"Ruby {version} --yjit": ruby(version, "--yjit") for version in ("3.3", "3.4", "4.0")},
    "Ruby 3.4 stripped --yjit": ruby("3.4-stripped", "--yjit"),
    **{f"Ruby {version} --yjit-stats": ruby(version, "--yjit-stats=quiet")
       for version in ("3.3", "3.4", "4.0")},
    "Ruby 4.0 --zjit": ruby("4.0", "--zjit"),
    "Ruby 4.0 --zjit-stats": ruby("4.0", "--zjit-stats-quiet"),
    "JDK 8 Parallel": java(8, "Parallel"),
    "JDK 11 Serial": java(11, "Serial"),
    "JDK 17 Debian G1": java(17),
    "JDK 17 Debian Shenandoah": java(17, "Shenandoah"),
    "JDK 21 G1": java(21),
    "JDK 25 G1": java(25),
    "JDK 25 ZGC": java(25, "ZGC"),
    "JDK 21 G1 -XX:-UsePerfData": java(21, "G1", "-XX:-UsePerfData"),
    "JDK 17 Debian stripped G1": java(17, stripped=True),
    "JDK 21 stripped G1": java(21, stripped=True),
    "Python 3.11 Debian": python("debian-usdt"),
    **{f"Python {version}": python(f"symbols-{version}")
       for version in ("3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t")},
    **{f"Python {version} stripped": python(f"slim-{version}")
       for version in ("3.11", "3.12", "3.13", "3.14")},
    "Python 3.15 stripped": python("stripped-3.15"),
    "Python 3.11 Debian without its USDT notes": python("debian-bare"),
    **{f"Node {version}": node(version) for version in ("20", "22", "24", "26")},
    **{f"Node {version} stripped": node(version, True) for version in ("20", "22", "24", "26")},
}


def observe(build):
    """The cell of each metric that jitstat mentions."""
    workload, command = BUILDS[build]()
    with workload, Jitstat("--budget", "off", "--cpu-share", workload.pid) as jitstat:
        workload.ask(command)
        total = jitstat.stop()
    return {**dict.fromkeys(jitstat.of("attach")[0]["unavailable"], "n/a"),
            **{name: "✓" for name in total if not name.startswith("probe.")}}


def row(cells):
    return "| " + " | ".join(cells) + " |\n"


def render():
    """Builds that give the same share a column, and like metrics that follow each other a row."""
    columns, members = {}, {}
    for build in BUILDS:
        cells = observe(build)
        same = [name for name in columns if name[0] == build[0] and columns[name] == cells]
        name = same[0] if same else f"{build[0]}{1 + sum(key[0] == build[0] for key in columns)}"
        columns[name] = cells
        members.setdefault(name, []).append(build)

    def signature(metric):
        return metric.split(".")[0], [cells.get(metric, "") for cells in columns.values()]

    listing = run("metrics", "--json", check=True).stdout.splitlines()
    metrics = [json.loads(line)["name"] for line in listing]
    return "".join([
        HEAD, *(row([name, "; ".join(builds)]) for name, builds in members.items()),
        KEY, row(["Metric", *columns]), "|---" * (len(columns) + 1) + "|\n",
        *(row([", ".join(f"`{name}`" for name in names), *cells])
          for (_, cells), names in groupby(metrics, signature) if any(cells))])


def claimed(build):
    """What the page says of a build, in the form that observe() returns."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]]
            for line in PAGE.read_text().splitlines() if line.startswith("| ")]
    [heading] = [cells for cells in rows if cells[0] == "Metric"]
    [column] = [heading.index(cells[0]) for cells in rows if build in cells[1].split("; ")]
    return {name: cells[column] for cells in rows for name in re.findall("`(.+?)`", cells[0])
            if cells[column]}


if __name__ == "__main__":
    PAGE.write_text(render())
