"""What `make install` puts beside the program: the man page and the completions."""
import re
import subprocess

import pytest

from harness import ROOT, TIMEOUT, run
from terminal import Terminal


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["make", "-s", "-C", ROOT, "install-manual", f"PREFIX={prefix}"], check=True,
                   timeout=TIMEOUT)
    return prefix / "share"


@pytest.fixture(scope="module")
def options():
    found = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run("--help").stdout, re.MULTILINE)
    assert "--interval" in found
    return found


@pytest.fixture(params=["bash", "zsh"])
def shell(request, share, tmp_path):
    (tmp_path / "earlier-report").touch()
    (tmp_path / "elsewhere").mkdir()
    command, setup = {
        "bash": ("bash --norc",
                 f"XDG_DATA_DIRS={share}; . /usr/share/bash-completion/bash_completion"),
        "zsh": ("zsh -f", f"fpath+={share}/zsh/site-functions; autoload compinit; compinit -uD"),
    }[request.param]
    with Terminal(command, width=200, height=60) as terminal:
        terminal.run(f"{setup}; cd {tmp_path}; clear; echo ready")
        terminal.shows("^ready$")
        yield terminal


def test_the_man_page_is_clean_and_has_every_option(share, options):
    page = share / "man/man1/jitstat.1"
    text = subprocess.run(["mandoc", "-W", "warning", "-T", "ascii", page], check=True,
                          capture_output=True, text=True, timeout=TIMEOUT).stdout
    listed = re.sub(".\b", "", text).split("\nOPTIONS\n")[1].split("\nKEYS")[0]
    assert re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", listed, re.MULTILINE) == options


def test_completion(shell, options):
    for typed, completed in [
        ("do", "doctor"),
        ("top --interv", "top --interval"),
        ("-o ea", "-o earlier-report"),
        ("--trace=ea", "--trace=earlier-report"),
        ("--cgroup e", "--cgroup elsewhere/"),
        ("-i 1 -- whoam", "-i 1 -- whoami"),
    ]:
        shell.type(f"jitstat {typed}\t")
        shell.shows(rf"^\$ jitstat {completed}=?$")
        shell.press("C-u")

    shell.type("jitstat --\t\t")
    for option in options:
        shell.shows(rf"{option}\b")
