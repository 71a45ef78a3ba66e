"""All four runtimes: under one jitstat, and against the table of what each build gives."""
import json

import pytest

import availability_page
import jvm
import nodejs
import pythons
from harness import Jitstat
from rubies import Ruby, gained

QUICK = {"Ruby 3.4 --yjit", "Ruby 4.0 --zjit", "JDK 21 G1", "JDK 21 stripped G1", "Python 3.14",
         "Python 3.12 stripped", "Node 24"}


def test_one_jitstat_watches_ruby_java_python_and_node(tmp_path):
    with Ruby("3.4", "--yjit") as ruby, jvm.Jvm(21, "Serial") as java, \
            pythons.build("symbols-3.14").start("collector.py") as python, \
            nodejs.Traced(nodejs.node("24"), tmp_path, "--trace-gc", "--trace-deopt") as node:
        targets = {"ruby": ruby, "jvm": java, "python": python, "node": node}
        commands = {ruby: "churn 300_000; compile 50", java: "work", python: "mixed", node: "mix 1"}
        java.ask("numbers")
        java_before = java.truth()
        node.take_trace()
        with Jitstat("--budget", "off", "-i", "50ms", *(target.pid for target in commands),
                     attaches=4) as jitstat:
            for target, command in commands.items():
                target.send(command)
            answers = {target: json.loads(target.line()) for target in commands}
            java_truth = java.truth() - java_before
            trace = node.take_trace()
            jitstat.stop()

    assert {record["runtime"]: record["pid"] for record in jitstat.of("total")} \
        == {name: target.pid for name, target in targets.items()}

    def total(target, metric, field="value"):
        """It must also be the sum of the intervals."""
        [whole] = [record["metrics"][metric][field] for record in jitstat.of("total", target.pid)]
        assert whole == sum(record["metrics"][metric][field]
                            for record in jitstat.of("interval", target.pid)) > 0
        return whole

    assert total(ruby, "gc.collections") == gained(ruby.ready, answers[ruby], "gc")["count"]
    assert total(ruby, "gc.duration", "count") == total(ruby, "gc.collections")
    assert total(java, "gc.collections") == java_truth["young"] + java_truth["full"]
    assert total(java, "gc.pause", "count") == java_truth["pauses"]
    assert total(python, "gc.collections") == sum(answers[python]["collections"].values())
    assert total(python, "gc.pause", "count") == sum(answers[python]["calls"].values())
    assert total(node, "gc.collections") == len(nodejs.collections(trace))
    assert total(node, "jit.exits") == nodejs.deopts(trace)[0].total()


@pytest.mark.parametrize("build", [
    build if build in QUICK else pytest.param(build, marks=pytest.mark.matrix)
    for build in availability_page.BUILDS])
def test_the_availability_table_is_true(build):
    assert availability_page.observe(build) == availability_page.claimed(build), \
        "docs/availability.md is stale; run python3 tests/e2e/availability_page.py"
