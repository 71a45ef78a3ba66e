"""Each way to install jitstat gives one that watches a real process."""
import shutil

import pytest

from harness import ROOT
from roots import assert_watches, call, clean_debian, inside, make, package, shell
from runtimes import conda


def test_the_static_program_in_an_empty_root(tmp_path):
    make("static")
    program = shutil.copy(ROOT / "build/static/jitstat", tmp_path)
    headers = call("readelf", "--segments", "--dynamic", "--wide", program)
    assert not any(word in headers for word in ["INTERP", "NEEDED", "TEXTREL", "RWE"])
    assert_watches("/jitstat", inside(tmp_path))


@pytest.mark.matrix
def test_the_package_in_a_root(tmp_path):
    root = clean_debian(tmp_path)
    call("lintian", "--fail-on", "error", shutil.copy(package(), root / "jitstat.deb"))
    shell(root, "apt-get update; apt-get install -y --no-install-recommends /jitstat.deb")
    assert (root / "usr/share/man/man1/jitstat.1.gz").exists()
    assert_watches("jitstat", inside(root))

    shell(root, "dpkg --purge jitstat")
    assert shell(root, "find /etc /lib/ /usr -name '*jitstat*'") == ""


@pytest.mark.matrix
def test_a_fresh_clone_in_a_root(tmp_path):
    root = clean_debian(tmp_path)
    call("git", "clone", ROOT, root / "source")
    shutil.copytree(conda("gcc_impl_linux-64=16"), root / "opt/gcc", symlinks=True)
    compiler = root / "usr/local/bin/cc"
    compiler.write_text('#!/bin/sh\n'
                        'exec /opt/gcc/bin/x86_64-conda-linux-gnu-gcc --sysroot=/ "$@"\n')
    compiler.chmod(0o755)
    shell(root, "cd /source; tests/install-packages build; make -j2; make install")
    assert_watches("/usr/local/bin/jitstat", inside(root))
    shell(root, "cd /source; tests/install-packages release; make deb static")
