"""CPython, against gc.callbacks, gc.get_stats() and the JIT's own executors."""
import json
import signal
import socket
from collections import Counter
from http.client import HTTPConnection

import pytest

import pythons
from harness import Child, Jitstat, eventually

EXACT = ("--budget", "off")


def builds(always, matrix=""):
    wider = [pytest.param(name, marks=pytest.mark.matrix) for name in matrix.split()]
    return pytest.mark.parametrize("build", always.split() + wider)


def by_kind(metrics, name):
    assert not metrics[name].get("estimated")
    return Counter(metrics[name].get("by", {}))


def assert_counts(metrics, account):
    assert by_kind(metrics, "gc.collections") == Counter(account["collections"])
    assert by_kind(metrics, "gc.freed_objects") == Counter(account["freed"])


@builds("debian-usdt symbols-3.12 symbols-3.14 symbols-3.14t symbols-3.15 slim-3.12 stripped-3.15",
        "symbols-3.11 symbols-3.13 symbols-3.13t symbols-3.14.2 slim-3.11 slim-3.13 slim-3.14 "
        "stripped-3.11 stripped-3.13 stripped-3.14 stripped-3.14.2 stripped-3.14t")
def test_collections_equal_those_that_callbacks_see(build):
    with pythons.build(build).start("collector.py") as python, \
            Jitstat(*EXACT, "-i", "20ms", "--slow", "40ms", python.pid) as jitstat:
        # With threads, a callback's clock also runs while it waits for the GIL.
        timed = python.ask("alone")
        python.ask("mixed")
        account = python.ask("stall")
        total = jitstat.stop()

    [attach] = jitstat.of("attach")
    assert (attach["runtime"], attach["version"]) == ("python", python.ready["version"])
    assert_counts(total, account)
    assert total["gc.pause"]["count"] == sum(account["calls"].values()) > 5
    assert {kind: timer["count"] for kind, timer in total["gc.duration"]["by"].items()} \
        == account["calls"]
    assert python.ready["stall"] <= total["gc.pause"]["max"]
    least = timed["seconds"] / 2 + python.ready["stall"]
    assert least < total["gc.pause"]["sum"] < account["elapsed"]
    assert jitstat.of("event")[-1]["detail"] == "full, generation 2"


@builds("slim-3.12 symbols-3.15", "symbols-3.11 symbols-3.13 symbols-3.14 symbols-3.14t")
def test_counts_start_at_attach_and_need_no_callback(build):
    with pythons.build(build).start("collector.py") as python:
        earlier = python.ask("mixed")
        with Jitstat(*EXACT, "-i", "1h", python.pid) as jitstat:
            account = python.ask("mixed unobserved")
            python.send("exit")
            total = jitstat.finish()

    since = {key: Counter(account[key]) - Counter(earlier[key]) for key in ("collections", "freed")}
    assert_counts(total, since)
    assert total["gc.pause"]["count"] == sum(since["collections"].values())


@builds("debian-bare disguised-3.15")
def test_counts_remain_where_no_probe_can_be_placed(build):
    with pythons.build(build).start("collector.py") as python, Jitstat(python.pid) as jitstat:
        account = python.ask("mixed")
        total = jitstat.stop()

    assert_counts(total, account)
    assert "gc.pause" not in total
    assert "USDT" in jitstat.of("attach")[0]["unavailable"]["gc.pause"]


def test_counts_stay_exact_over_budget():
    with pythons.build("symbols-3.12").start("collector.py") as python, \
            Jitstat("--budget", "0.01", "-i", "20ms", python.pid) as jitstat:
        eventually(lambda: python.ask("alone") and
                   jitstat.next("interval")["metrics"]["gc.pause"].get("estimated"))
        account = python.ask("mixed")
        assert_counts(jitstat.stop(), account)


@builds("symbols-3.14 symbols-3.15", "symbols-3.14t")
def test_subinterpreters_are_included(build):
    with pythons.build(build).start("collector.py") as python, \
            Jitstat(*EXACT, python.pid) as jitstat:
        accounts = [python.ask("subinterpreter") for _ in range(2)]
        total = jitstat.stop()

    inner = sum(account["result"] for account in accounts)
    assert inner > 0
    assert total["gc.collections"]["value"] == inner + sum(accounts[-1]["collections"].values())
    assert total["gc.pause"]["count"] == total["gc.collections"]["value"]


@builds("symbols-3.14 symbols-3.15", "symbols-3.13 symbols-3.14.2")
def test_jit_counts_equal_the_executors(build):
    with pythons.build(build).start("traces.py", PYTHON_JIT="1") as python, \
            Jitstat(*EXACT, python.pid) as jitstat:
        account = python.ask("20 invalidate invalidate 5")
        total = jitstat.finish()

    made = account["made"] - python.ready["made"]
    assert total["jit.compilations"]["value"] == total["jit.compile"]["count"] == made >= 25
    assert total["jit.invalidations"]["value"] == account["invalid"] - python.ready["invalid"] >= 20
    assert total["jit.compile_time"]["value"] >= total["jit.compile"]["sum"] > 0
    assert "generated code" in jitstat.of("attach")[0]["unavailable"]["jit.exits"]


@builds("symbols-3.14", "symbols-3.13 symbols-3.15")
def test_a_jit_that_is_off_costs_nothing(build):
    with pythons.build(build).start("traces.py", PYTHON_JIT="0") as python, \
            Jitstat(python.pid) as jitstat:
        assert python.ask("20") == python.ready
        total = jitstat.finish()

    assert total["jit.compilations"]["value"] == total["probe.hits"]["value"] == 0


def test_a_stripped_jit_gives_compilations_alone():
    with pythons.build("stripped-3.15").start("traces.py", PYTHON_JIT="1") as python, \
            Jitstat(*EXACT, python.pid) as jitstat:
        account = python.ask("10")
        total = jitstat.finish()

    assert total["jit.compilations"]["value"] == account["made"] - python.ready["made"] >= 10
    assert "symbol" in jitstat.of("attach")[0]["unavailable"]["jit.invalidations"]


def messages(server, count):
    return [json.loads(server.line()) for _ in range(count)]


def request(listener, times):
    for _ in range(times):
        connection = HTTPConnection(*listener.getsockname(), timeout=60)
        connection.request("GET", "/")
        assert connection.getresponse().status == 200
        connection.close()


def test_gunicorn_workers_old_and_new():
    with socket.create_server(("127.0.0.1", 0)) as listener, \
            Child(pythons.build("symbols-3.12").program, "-B", "-m", "gunicorn", "--workers", 2,
                  "--bind", f"fd://{listener.fileno()}", "--no-control-socket",
                  "--config", "python:service", "service:application",
                  cwd=pythons.SCRIPTS, pass_fds=[listener.fileno()]) as server:
        old = [message["pid"] for message in messages(server, 2)]
        with Jitstat(*EXACT, server.pid, attaches=3) as jitstat:
            request(listener, 10)
            server.process.send_signal(signal.SIGTTIN)
            [new] = messages(server, 1)
            jitstat.next("attach", new["pid"])
            request(listener, 30)
            server.process.terminate()
            workers = messages(server, 3)
            jitstat.finish()

    assert sum(sum(worker["service"]["calls"].values()) for worker in workers) > 400
    for worker in workers:
        total = jitstat.of("total", worker["pid"])[0]["metrics"]
        seen = ["service"] if worker["pid"] in old else ["infancy", "service"]
        assert_counts(total, {key: sum((Counter(worker[part][key]) for part in seen), Counter())
                              for key in ("collections", "freed")})
        assert sum(worker["service"]["calls"].values()) <= total["gc.pause"]["count"] \
            <= total["gc.collections"]["value"]
