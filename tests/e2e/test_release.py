"""Each way to install jitstat gives one that watches a real process."""
import shutil

import pytest

from harness import ROOT
from roots import assert_watches, call, inside, make, package, shell


def test_the_static_program_in_an_empty_root(tmp_path):
    make("static")
    program = shutil.copy(ROOT / "build/static/jitstat", tmp_path)
    headers = call("readelf", "--segments", "--dynamic", "--wide", program)
    assert not any(word in headers for word in ["INTERP", "NEEDED", "TEXTREL", "RWE"])
    assert_watches("/jitstat", inside(tmp_path))


@pytest.mark.matrix
def test_the_package_in_a_clean_debian(clean_debian):
    call("lintian", "--fail-on", "error", shutil.copy(package(), clean_debian / "jitstat.deb"))
    shell(clean_debian, "apt-get update; apt-get install -y --no-install-recommends /jitstat.deb")
    assert (clean_debian / "usr/share/man/man1/jitstat.1.gz").exists()
    assert_watches("jitstat", inside(clean_debian))

    shell(clean_debian, "dpkg --purge jitstat")
    assert shell(clean_debian, "find /etc /lib/ /usr -name '*jitstat*'") == ""


@pytest.mark.matrix
def test_a_fresh_clone_in_a_clean_debian(clean_debian):
    call("git", "clone", ROOT, clean_debian / "source")
    shell(clean_debian, "cd /source; tests/install-packages build; make -j2; make install")
    assert_watches("/usr/local/bin/jitstat", inside(clean_debian))
    shell(clean_debian, "cd /source; tests/install-packages release; make deb static")
