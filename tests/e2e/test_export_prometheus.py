"""The server of --listen, and the names that series get."""
import concurrent.futures
import contextlib
import re
import socket
from pathlib import Path

import pytest

from exporting import COLLECTIONS, PAGE, Ruby, memory, page_sum, ticks
from exporting import network, shop  # noqa: F401
from harness import RELEASE, SANITIZED, TIMEOUT, Child, Jitstat, check, eventually, run
from receivers import get


def connect():
    return socket.create_connection(("127.0.0.1", 9464), timeout=TIMEOUT)


def read_all(connection):
    chunks = []
    with contextlib.suppress(ConnectionResetError):
        while chunk := connection.recv(65536):
            chunks.append(chunk)
    return b"".join(chunks)


def ask(request):
    with connect() as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(request)
        return read_all(connection)


def test_any_number_of_scrapers_get_the_same_totals_on_loopback_only(ruby):
    with Child(SANITIZED, "--quiet", "-i", "50ms", "--listen", ":9464", ruby.pid) as jitstat:
        eventually(lambda: "jitstat_watch_processes" in (get(PAGE) or ""))
        assert check("ss", "-Hltn").split()[3::5] == ["127.0.0.1:9464"]
        own = ruby.run("gc 12")
        eventually(lambda: page_sum(get(PAGE), COLLECTIONS) == own)

        with contextlib.ExitStack() as stack:
            scrapers = [stack.enter_context(connect()) for _ in range(300)]
            for scraper in scrapers:
                scraper.sendall(b"GET /metrics?x=1 HTTP/1.1\r\nHost: x\r\n\r\n")
            pages = [read_all(scraper).decode() for scraper in scrapers]
        assert {page_sum(page, COLLECTIONS) for page in pages} == {own}
        assert "Content-Type: text/plain; version=0.0.4" in pages[0]
        assert get("http://127.0.0.1:9464/healthz") == "ok\n"
        assert ask(b"HEAD /metrics HTTP/1.1\r\n\r\n").endswith(b"\r\n\r\n")
        assert ask(b"GET /other HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 404")

        jitstat.process.terminate()
        assert (jitstat.wait(), jitstat.rest(), jitstat.stderr) == (0, [], "")


def test_slow_and_oversized_clients_are_cut_off(ruby):
    start = b"GET /metrics HTTP/1.1\r\n"

    def drip():
        """One byte a report, so never idle for long."""
        with connect() as connection, pytest.raises(ConnectionError):
            for byte in start + b"X: " + b"x" * 1000:
                connection.send(bytes([byte]))
                ticks(jitstat, 1)

    with Jitstat("-i", "50ms", "--listen", "127.0.0.1:9464", ruby.pid) as jitstat:
        ticks(jitstat, 1)
        with connect() as silent, concurrent.futures.ThreadPoolExecutor() as pool:
            dripping = pool.submit(drip)
            for request in (b"GET /" + b"x" * 10**7, start + b"A: b\r\n" * 10**6,
                            start + b"Content-Length: 9999999\r\n\r\n" + b"x" * 9999999,
                            b"POST /metrics HTTP/1.1\r\n\r\n", b"\x16\x03\x01\xff\r\n\r\n"):
                assert b" 200 " not in ask(request)
            assert get(PAGE)
            dripping.result()
            assert read_all(silent) == b""
        with connect():
            assert get(PAGE)
            jitstat.stop()
        assert jitstat.stderr == ""


def test_readers_that_stall_share_a_few_pages(ruby):
    Path("/proc/sys/net/ipv4/tcp_wmem").write_text("4096 4096 4096")  # of this network only
    with (Jitstat("-i", "20ms", "--listen", ":9464", "--per-process", ruby.pid,
                  program=RELEASE) as jitstat, contextlib.ExitStack() as stack):
        own = ruby.run("workers 60")
        size = len(eventually(lambda: page_sum(page := get(PAGE), COLLECTIONS) == own and page))
        before = memory(jitstat.pid)
        for _ in range(40):
            reader = stack.enter_context(connect())
            reader.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            assert reader.recv(12) == b"HTTP/1.1 200"
            ticks(jitstat, 1)
        assert memory(jitstat.pid) - before < 12 * size

        stack.close()
        own = ruby.run("gc 1")
        eventually(lambda: page_sum(get(PAGE), COLLECTIONS) == own)


@pytest.mark.parametrize("arguments, target, own, service", [
    (["--service", "given"], {"OTEL_SERVICE_NAME": "a"}, {}, "given"),
    ([], {"DD_SERVICE": "theirs"}, {"OTEL_SERVICE_NAME": "ours"}, "theirs"),
    ([], {}, {"OTEL_RESOURCE_ATTRIBUTES": "service.name=ours"}, "ours"),
    (["--per-process"], {}, {}, "ruby"),
])
def test_the_labels_of_a_service(arguments, target, own, service):
    with (Ruby(**target) as workload,
          Jitstat("-i", "20ms", "--listen", "[::1]:9464", *arguments, workload.pid, env=own)):
        page = eventually(lambda: re.search(r"^jitstat_watch_processes{(.*)} 1$",
                                            get("http://[::1]:9464/metrics"), re.M))
    labels = dict(re.findall(r'(\w+)="(.*?)"', page[1]))
    assert (labels["service"], labels["runtime"]) == (service, "ruby")
    assert labels.get("pid") == (str(workload.pid) if "--per-process" in arguments else None)


def test_a_port_that_is_taken_is_an_error(ruby):
    with socket.create_server(("127.0.0.1", 9464)):
        result = run("--listen", ":9464", ruby.pid)
    assert result.returncode == 1
    assert "cannot listen on :9464: Address already in use" in result.stderr


@pytest.mark.parametrize("arguments, variables, cause", [
    (["--listen", "9464"], {}, "[HOST]:PORT"),
    (["--listen", ":0"], {}, "[HOST]:PORT"),
    (["--listen", ":65536"], {}, "[HOST]:PORT"),
    (["--listen", ":9464", "--usdt", "a:b_c", "--usdt", "a_b:c"], {}, "jitstat_usdt_a_b_c_total"),
    (["--statsd", "8125"], {}, "HOST:PORT"),
    (["--statsd", "127.0.0.1:x"], {}, "HOST:PORT"),
    (["--dogstatsd=tcp://127.0.0.1:1"], {}, "udp://HOST:PORT"),
    (["--dogstatsd=unix:///" + "x" * 200], {}, "unix:///PATH"),
    (["--dogstatsd=127.0.0.1:1"], {"DD_TAGS": "a:b " * 200}, "512 bytes"),
    (["--otlp=ftp://me:hunter2@127.0.0.1"], {}, "not an HTTP URL"),
    (["--otlp=http://me:hunter2@127.0.0.1:99999/"], {}, "not an HTTP URL"),
    (["--otlp=http://127.0.0.1"], {"OTEL_EXPORTER_OTLP_HEADERS": "hunter2"}, "malformed"),
    (["--otlp=http://127.0.0.1"], {"OTEL_EXPORTER_OTLP_HEADERS": "a=hunter2%0D%0Ab: c"}, "HEADERS"),
    (["--otlp=http://127.0.0.1"], {"OTEL_EXPORTER_OTLP_METRICS_TIMEOUT": "5s"}, "milliseconds"),
    (["--otlp=http://127.0.0.1"], {"OTEL_EXPORTER_OTLP_COMPRESSION": "zstd"}, "none or gzip"),
    (["--otlp="], {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4317",
                   "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "gRPC"),
], ids=lambda value: value[-1][:30] if isinstance(value, list) else "")
def test_wrong_settings_are_wrong_usage(arguments, variables, cause):
    with Child("sleep", TIMEOUT) as target:
        result = run(*arguments, target.pid, env=variables)
    assert result.returncode == 2
    assert cause in result.stderr and "hunter2" not in result.stderr
