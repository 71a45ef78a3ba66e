"""A real forking server under load."""
import os
import signal

from harness import Child, Jitstat, eventually
from puma import URL, Puma
from receivers import get, own_network


def test_totals_equal_the_workers_own_through_a_kill_and_a_phased_restart(tmp_path):
    with own_network(), Puma(tmp_path, DD_SERVICE="shop") as puma:
        first = puma.workers()
        for pid in first:
            puma.note(pid, "first")
            (tmp_path / f"{pid}.first").unlink()
            os.kill(pid, signal.SIGURG)
            puma.note(pid, "first")

        with Jitstat("-i", "200ms", "--listen", ":9464", puma.pid, attaches=4) as jitstat, \
                Child("wrk", "-t1", "-c12", "-d100", "-H", "Connection: close", URL):
            def busy(pids):
                for pid in pids:
                    while not jitstat.next("interval", pid)["metrics"]["gc.collections"]["value"]:
                        pass
                return pids

            os.kill(busy(first)[0], signal.SIGWINCH)
            second = busy(puma.workers(replacing=first[:1]))
            puma.process.send_signal(signal.SIGUSR1)
            third = busy(puma.workers(replacing=second))
            page = eventually(lambda: get("http://127.0.0.1:9464/metrics"))
            puma.process.terminate()
            jitstat.finish()

        workers = {*first, *second, *third}
        assert len(workers) == 7
        assert {record["pid"]: record["metrics"]["gc.collections"]["value"]
                for record in jitstat.of("total") if record["pid"] != puma.pid} \
            == {pid: puma.note(pid, "last") - puma.note(pid, "first") for pid in workers}
    # Puma's title has by now written over the environment that it started with.
    assert 'service="shop"' in page and 'service="puma"' not in page
