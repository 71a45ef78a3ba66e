"""A shell in a tmux server of its own, to type into and to read."""
import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness import TIMEOUT, eventually


class Terminal:
    def __init__(self, shell="bash --norc", width=80, height=24, **environment):
        self._directory = tempfile.TemporaryDirectory()
        self._socket = Path(self._directory.name) / "socket"
        environment = {"LC_ALL": "C.UTF-8", "PS1": "$ ", "HISTFILE": "", **environment}
        settings = [f"{name}={value}" for name, value in environment.items()]
        self.tmux("-f", os.devnull, "new-session", "-d", "-x", width, "-y", height,
                  "env", *settings, *shell.split())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)
        self._directory.cleanup()

    def tmux(self, *args, check=True):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *map(str, args)], check=check,
                              capture_output=True, text=True, timeout=TIMEOUT).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def run(self, command):
        self.shows(r"^\$\n*\Z")
        self.type(command)
        self.press("Enter")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        """Waits for a regular expression to match, with ^ and $ at each line."""
        try:
            return eventually(lambda: re.search(pattern, self.text, re.MULTILINE), timeout=60)
        except AssertionError:
            raise AssertionError(f"{pattern!r} never matched:\n{self.text}") from None
