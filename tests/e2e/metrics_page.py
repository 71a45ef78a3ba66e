"""Writes docs/metrics.md from the catalogue of the program that was last built."""
import json

from harness import ROOT, run

PAGE = ROOT / "docs/metrics.md"
HEAD = """\
# Metrics

<!-- Made by tests/e2e/metrics_page.py from include/metrics/. -->

`jitstat metrics` prints this list, and `jitstat doctor PID` tells which of it a process can give.
A metric means the same in every runtime. `--usdt` adds counters and timers named `usdt.P.NAME`.

| Kind | An interval holds | Processes combine by |
|---|---|---|
| counter | what was added in it | summing |
| timer | count, sum, maximum and histogram of the events that ended in it | merging histograms |
| gauge | the level at its end | summing |
| ratio | a numerator over a denominator, or nothing if that is 0 | summing each, then dividing |

| Name | Kind | Unit | Label | Meaning |
|---|---|---|---|---|
"""


def render():
    listing = run("metrics", "--json", check=True).stdout
    return HEAD + "".join("| `{name}` | {kind} | {unit} | {label} | {help} |\n".format(**metric)
                          for metric in map(json.loads, listing.splitlines()))


if __name__ == "__main__":
    PAGE.write_text(render())
