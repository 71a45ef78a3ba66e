"""Runtimes and servers from conda-forge, fetched once into the user's cache."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "jitstat"


def cached(name, make):
    """The directory that make(directory) fills, the first time only."""
    directory, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(directory, ignore_errors=True)
            make(directory)
            done.touch()
    return directory


def conda(*specs):
    """The prefix of an environment such as conda("ruby=3.4"). Its files are copies of its own."""
    def make(directory):
        if not shutil.which("micromamba"):
            pytest.skip(f"{specs[0]} comes from conda-forge, and micromamba is not on the PATH")
        subprocess.run(["micromamba", "create", "-q", "-y", "--always-copy", "-p", directory,
                        "-c", "conda-forge", *specs], check=True, timeout=600,
                       stdout=subprocess.DEVNULL)

    return cached("+".join(specs).replace("=", "-").replace("*", ""), make)
