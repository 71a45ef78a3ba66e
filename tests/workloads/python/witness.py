"""CPython's own account of its collections, and garbage to cause some."""
import gc
import time
from collections import Counter
from contextlib import contextmanager


def kind_of(generation):
    return "full" if generation == 2 else "young"


def statistic(key):
    totals = Counter()
    for generation, stats in enumerate(gc.get_stats()):
        totals[kind_of(generation)] += stats[key]
    return totals


def churn(cycles):
    """Makes cycles, and keeps some for a while so that every generation is collected."""
    kept = []
    for i in range(cycles):
        cycle = []
        cycle.append(cycle)
        if i % 3 == 0:
            kept.append(cycle)


class Witness:
    """The collector runs only inside `with witness.watching()`, so nothing escapes the account."""

    def __init__(self):
        gc.disable()
        self.calls, self.collections, self.freed = Counter(), Counter(), Counter()
        self.seconds = self.elapsed = self._start = 0

    def _callback(self, phase, info):
        if phase == "start":
            self._start = time.monotonic()
        else:
            self.seconds += time.monotonic() - self._start
            self.calls[kind_of(info["generation"])] += 1

    @contextmanager
    def watching(self, callback=True):
        collections, freed = statistic("collections"), statistic("collected")
        start = time.monotonic()
        gc.callbacks[:] = [self._callback] * callback
        gc.enable()
        try:
            yield
        finally:
            gc.disable()
            gc.callbacks.clear()
            self.elapsed += time.monotonic() - start
            self.collections += statistic("collections") - collections
            self.freed += statistic("collected") - freed

    def account(self):
        return {key: getattr(self, key)
                for key in ("calls", "collections", "freed", "seconds", "elapsed")}
