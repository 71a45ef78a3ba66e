"""Builds of CPython. Each is a private copy, which no other program on the machine runs."""
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness import WORKLOADS, Workload
from runtimes import cached, conda

SCRIPTS = WORKLOADS / "python"
DEBIAN = Path("/usr/bin/python3").resolve()
LAUNCHER = """int Py_BytesMain(int, char **);
int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }"""


@dataclass
class Python:
    program: Path
    env: dict = field(default_factory=dict)

    def start(self, script, **env):
        return Workload(self.program, "-B", SCRIPTS / script, env={**self.env, **env})


def prefix(version):
    """A version such as 3.13, or 3.13t for its free-threaded build."""
    if version.endswith("t"):
        return conda(f"python-freethreading={version[:-1]}")
    return conda(f"python={version}", *(["gunicorn=25"] if version == "3.12" else []))


def symbols(version):
    return Python(prefix(version) / "bin/python3")


def copy(name, source, home, *options):
    """A copy of a program, as objcopy leaves it."""
    def make(directory):
        directory.mkdir()
        subprocess.run(["objcopy", *options, source, directory / "python3"], check=True)
        shutil.copymode(source, directory / "python3")

    return Python(cached(name, make) / "python3", {"PYTHONHOME": str(home)})


def stripped(version):
    return copy(f"python-{version}-stripped", symbols(version).program, prefix(version), "-S")


def disguised(version):
    """Stripped, and with the format that leads to its collector spelt in an equivalent way."""
    def make(directory):
        directory.mkdir()
        program = Path(shutil.copy(original.program, directory))
        program.write_bytes(program.read_bytes().replace(b"{sisnsn", b"{sIsnsn"))

    original = stripped(version)
    return Python(cached(f"python-{version}-disguised", make) / "python3", original.env)


def slim(version):
    """As the official container images have it: a launcher and a stripped shared library."""
    def make(directory):
        library = f"libpython{version}.so.1.0"
        directory.mkdir()
        subprocess.run(["objcopy", "-S", prefix(version) / "lib" / library, directory / library],
                       check=True)
        subprocess.run(["gcc", "-o", directory / "python3", "-xc", "-", "-xnone",
                        directory / library, f"-Wl,-rpath,{directory}"],
                       input=LAUNCHER, text=True, check=True)

    return Python(cached(f"python-{version}-slim", make) / "python3",
                  {"PYTHONHOME": str(prefix(version))})


def debian(variant):
    """Stripped and at a fixed address. It has USDT probes unless the variant is "bare"."""
    options = ["--remove-section=.note.stapsdt"] if variant == "bare" else []
    return copy(f"python-debian-{variant}-{DEBIAN.stat().st_mtime_ns}", DEBIAN, "/usr", *options)


def build(name):
    """Such as "symbols-3.14t", "slim-3.12" or "debian-usdt"."""
    kind, version = name.split("-")
    makers = {maker.__name__: maker for maker in (symbols, stripped, disguised, slim, debian)}
    return makers[kind](version)
