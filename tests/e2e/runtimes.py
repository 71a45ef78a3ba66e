"""Runtimes and servers from conda-forge and Debian 13, fetched once into the user's cache."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import check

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


def unpack_debian_13(root, *packages):
    """Unpacks just these packages into a directory, from the mirror that apt uses."""
    (root / "lists/partial").mkdir(parents=True)
    mirror = check("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                   "Release: bookworm").split()[0]
    (root / "sources.list").write_text(
        f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} trixie main")
    apt = ["apt-get", f"-oDir::Etc::SourceList={root}/sources.list", "-oDir::Etc::SourceParts=-",
           f"-oDir::State::Lists={root}/lists", f"-oDir::Cache={root}"]
    check(*apt, "update")
    check(*apt, "download", *packages, cwd=root)
    for package in root.glob("*.deb"):
        check("dpkg-deb", "-x", package, root)
        package.unlink()
