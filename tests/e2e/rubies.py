"""The Rubies that tests run, and a workload that reports their own numbers."""
import shutil
import subprocess

import pytest

from harness import WORKLOADS, Jitstat, Workload
from runtimes import cached, conda, unpack_debian_13

DRIVER = WORKLOADS / "ruby/driver.rb"


def unpack_debian_13s(root):
    """Its Ruby 3.3 is stripped, and runs on its own C library."""
    unpack_debian_13(root, "ruby3.3", "libruby3.3", "ruby3.3-dev", "libc6", "libcrypt1")
    libraries = root / "usr/lib/x86_64-linux-gnu"
    (root / "ruby").write_text(
        f"#!/bin/sh\nexport RUBYLIB={root}/usr/lib/ruby/3.3.0:{libraries}/ruby/3.3.0\n"
        f"exec {libraries}/ld-linux-x86-64.so.2 --library-path {libraries} "
        f'{root}/usr/bin/ruby3.3 "$@"\n')
    (root / "ruby").chmod(0o755)


def executable(build):
    """"debian", "debian-13", a version on conda-forge such as "3.4", or "3.4-stripped"."""
    if build == "debian":
        return "/usr/bin/ruby"
    if build == "debian-13":
        return cached("ruby-debian-13", unpack_debian_13s) / "ruby"
    version, _, stripped = build.partition("-")
    prefix = conda(f"ruby={version}")
    if not stripped:
        return prefix / "bin/ruby"

    def make(directory):
        shutil.copytree(prefix, directory, symlinks=True)
        subprocess.run(["strip", (directory / "lib/libruby.so").resolve()], check=True)

    return cached(f"ruby-{build}", make) / "bin/ruby"


def pause_counter(ruby, directory):
    """Builds the extension for a Ruby. Returns the environment that makes the driver load it."""
    flags = subprocess.check_output(
        [ruby, "-e", 'puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")'], text=True)
    library = directory / "pause_counter.so"
    subprocess.run(["gcc", "-shared", "-fPIC", *(f"-I{path}" for path in flags.splitlines()),
                    WORKLOADS / "ruby/pause_counter.c", "-o", library], check=True)
    return {"PAUSE_COUNTER": str(library)}


class Ruby(Workload):
    """`ask("churn 100_000")` runs a line of Ruby, with work.rb loaded.

    Each answer, like `ready`, has "gc" (GC.stat), "jit" (the JIT's statistics, if one is on) and
    "result".
    """

    def __init__(self, build, *options, **kwargs):
        super().__init__(executable(build), *options, DRIVER, **kwargs)


def gained(before, after, section):
    """By how much each number of "gc", "jit" or "pauses" rose between two answers."""
    earlier = before[section] or {}
    return {key: value - earlier.get(key, 0) for key, value in after[section].items()
            if type(value) in (int, float)}


def watch(ruby, *commands):
    """Runs commands under jitstat, unthrottled. Returns its totals, and the answers around them."""
    with Jitstat("--budget", "off", ruby.pid) as jitstat:
        answers = [ruby.ask(command) for command in commands]
        return jitstat.stop(), ruby.ready, answers[-1]


def matrix(*cases):
    """Parameters that only the wider sweep runs."""
    return [pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.matrix)
            for case in cases]
