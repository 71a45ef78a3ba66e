"""A process that maps a damaged runtime is refused that file, and nothing else changes."""
import os
import random
import struct
from pathlib import Path

import pytest

from harness import Jitstat
from native import TICK, Fire, ticks
from rubies import Ruby, executable

SECTION_COUNT_AT = 60


def truncated(path):
    os.truncate(path, path.stat().st_size // 20)


def huge(path):
    os.truncate(path, 5 << 30)


def too_many_sections(path):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), struct.pack("H", 60000), SECTION_COUNT_AT)


def scrambled(path):
    image, chance = bytearray(path.read_bytes()), random.Random(1)
    for _ in range(len(image) // 200):
        image[chance.randrange(4096, len(image) - 4096)] = chance.randrange(256)
    path.write_bytes(image)


def device(path):
    path.unlink()
    path.symlink_to("/dev/zero")


@pytest.mark.parametrize("damage, message", [
    (truncated, "cut short"), (huge, "larger than 4 GiB"), (too_many_sections, "4096 sections"),
    (scrambled, ""), (device, "")])
def test_a_damaged_runtime(fire, tmp_path, damage, message):
    library = tmp_path / "libruby.so"
    library.write_bytes((Path(executable("3.4")).parents[1] / "lib/libruby.so").read_bytes())
    damage(library)
    with Fire(fire, env={"RUBY_LIBRARY": str(library)}) as hostile, Ruby("3.4") as ruby:
        hostile.ask("map")
        with Jitstat(*TICK, hostile.pid, ruby.pid, attaches=2) as jitstat:
            assert message in jitstat.stderr and jitstat.stderr.count("\n") <= 1
            # Once more, while jitstat may have the file mapped itself.
            if library.is_file():
                os.truncate(library, 4096)
            hostile.ask("tick 5")
            ruby.ask("GC.disable; 3.times { GC.start }")
            assert jitstat.stop()["gc.collections"]["value"] == 3
    assert ticks(jitstat.of("total", hostile.pid)[0]["metrics"]) == 5
