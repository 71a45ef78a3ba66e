"""Debian's Puma in cluster mode, on a private copy of libruby."""
import shutil
from pathlib import Path

from harness import WORKLOADS, Child, eventually
from native import children

URL = "http://127.0.0.1:9292/"


class Puma(Child):
    def __init__(self, directory, **variables):
        self.notes = directory
        shutil.copy(next(Path("/usr/lib").glob("*/libruby-3.1.so.3.1")), directory)
        super().__init__("/usr/bin/puma", "-C", WORKLOADS / "ruby/puma.rb", cwd=directory, env={
            "NOTES": str(directory), "LD_LIBRARY_PATH": str(directory), **variables})

    def note(self, pid, moment):
        path = self.notes / f"{pid}.{moment}"
        eventually(path.exists)
        return int(path.read_text())

    def workers(self, replacing=()):
        """Waits until there are three, all ready and none of them one of `replacing`."""
        def ready():
            pids = children(self.pid)
            return len(pids) == 3 and all((self.notes / f"{pid}.ready").exists() for pid in pids) \
                and not set(pids) & set(replacing) and pids

        return eventually(ready)
