"""OTLP's settings and retry rules, read back with OpenTelemetry's own schema."""
import email.utils
import socket
import ssl
import time

import pytest

from exporting import DELTA, memory, ticks
from exporting import network, shop  # noqa: F401
from harness import RELEASE, Jitstat, eventually, run
from receivers import Otlp, attributes, certificate, metrics, otlp, own_resolver, total


def assert_contiguous(posts):
    points = [data.data_points[0] for _, data in metrics(posts, "jitstat.watch.time")]
    for before, after in zip(points, points[1:]):
        assert before.start_time_unix_nano < before.time_unix_nano == after.start_time_unix_nano


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_the_defaults(tmp_path, ruby, host):
    with (Otlp(host=host) as receiver,
          Jitstat("--otlp", "-i", "50ms", ruby.pid, prefix=own_resolver(tmp_path)) as jitstat):
        ruby.run("gc 4")
        eventually(lambda: len(receiver.posts) > 2)
        own = ruby.run("gc 6")
        shown = jitstat.stop()
        assert jitstat.stderr == ""

    last = receiver.posts[-1]
    assert (last.path, last.headers["Host"]) == ("/v1/metrics", "localhost:4318")
    assert last.headers["Content-Type"] == "application/x-protobuf"
    assert {post.peer for post in receiver.posts} == {last.peer}
    [(resource, collections)] = metrics([last], "jitstat.gc.collections")
    assert resource.items() >= {"service.name": "shop", "process.runtime.name": "ruby",
                                "host.name": socket.gethostname()}.items()
    assert collections.is_monotonic and collections.aggregation_temporality == 2
    assert {attributes(point)["kind"]: point.as_int
            for point in collections.data_points} == shown["gc.collections"]["by"]
    assert total([last]) == own
    points = [data.data_points[0] for _, data in metrics(receiver.posts, "jitstat.gc.pause")]
    assert len({point.start_time_unix_nano for point in points}) == 1
    assert points[-1].count == sum(points[-1].bucket_counts) == shown["gc.pause"]["count"]
    assert len(points[-1].bucket_counts) == len(points[-1].explicit_bounds) + 1
    assert points[-1].sum == pytest.approx(shown["gc.pause"]["sum"])
    assert points[-1].max == pytest.approx(shown["gc.pause"]["max"])


def test_a_user_without_a_password(ruby):
    with Otlp() as receiver, Jitstat("--otlp", "http://key@127.0.0.1:4318", ruby.pid) as jitstat:
        jitstat.stop()
    assert {post.headers["Authorization"] for post in receiver.posts} == {"Basic a2V5Og=="}


def test_the_variables(ruby):
    variables = {
        **DELTA,
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://me:p%40ss@127.0.0.1:4318/base?key=1",
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": "",
        "OTEL_EXPORTER_OTLP_HEADERS": "Loser=1",
        "OTEL_EXPORTER_OTLP_METRICS_HEADERS": "Api-Key = a%20b=, X-Team=7",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION":
            "base2_exponential_bucket_histogram",
        "OTEL_METRIC_EXPORT_INTERVAL": "3600000",
        "OTEL_RESOURCE_ATTRIBUTES": "host.name=web1,deployment.environment=a%2Cb",
    }
    with (Otlp() as receiver,
          Jitstat("--otlp", "--per-process", "-i", "20ms", ruby.pid, env=variables) as jitstat):
        own = ruby.run("gc 10")
        ticks(jitstat, 3)
        shown = jitstat.stop()

    [post] = receiver.posts
    assert post.path == "/base/v1/metrics?key=1"
    assert [post.headers[name] for name in ("Api-Key", "X-Team", "Loser", "Content-Encoding",
                                            "Authorization")] == [
        "a b=", "7", None, "gzip", "Basic bWU6cEBzcw=="]
    assert total([post]) == own
    [(resource, pauses)] = metrics([post], "jitstat.gc.pause")
    assert resource.items() >= {
        "host.name": "web1", "deployment.environment": "a,b", "process.pid": ruby.pid,
        "service.instance.id": f"web1/ruby/{ruby.pid}",
        "process.runtime.version": jitstat.of("attach")[0]["version"]}.items()
    assert resource["process.creation.time"] <= time.strftime("%FT%T.999Z", time.gmtime())
    [point] = pauses.data_points
    assert pauses.aggregation_temporality == 1
    assert point.count == sum(point.positive.bucket_counts) == shown["gc.pause"]["count"]
    base, top = 2 ** 2 ** -point.scale, point.positive.offset + len(point.positive.bucket_counts)
    assert base ** (top - 1) < point.max <= base ** top


def test_deltas_wait_for_a_receiver_that_is_away_or_busy(ruby):
    def busy_until_a_date(handler):
        handler.answer(429, Retry_After=email.utils.formatdate(time.time() + 2, usegmt=True))

    with Jitstat("-i", "20ms", ruby.pid, "--otlp", env={
            **DELTA, "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{Otlp.URL}/as/is"}) as jitstat:
        ruby.run("gc 3")
        eventually(lambda: "cannot send to 127.0.0.1:4318" in jitstat.stderr)
        ticks(jitstat, 10)
        with Otlp(lambda handler: handler.answer(503, Retry_After=1)) as receiver:
            ruby.run("gc 5")
            eventually(lambda: len(receiver.accepted) > 2)
            receiver.script.append(busy_until_a_date)
            eventually(lambda: not receiver.script)
            own = ruby.run("gc 7")
            eventually(lambda: total(receiver.accepted) == own)
            jitstat.stop()

    assert total(receiver.accepted) == own
    assert_contiguous(receiver.accepted)
    retries = [(post, again) for post, again in zip(receiver.posts, receiver.posts[1:])
               if post not in receiver.accepted]
    assert len(retries) == 2
    for post, again in retries:
        assert (again.body, again.path) == (post.body, "/as/is")
        assert again.time - post.time >= 0.99


def flood(start, more):
    def answer(handler):
        handler.wfile.write(start)
        while True:
            handler.wfile.write(more * 4096)
    return answer


def hang(handler):
    handler.close_connection = True
    handler.rfile.read(1)


def hang_up(handler):
    handler.close_connection = True


@pytest.mark.parametrize("misbehave, accepts", [
    (hang, False),
    (hang_up, False),
    (flood(b"", b"nonsense"), False),
    (flood(b"HTTP/1.1 200 OK\r\n", b"A: b\r\n"), False),
    (flood(b"HTTP/1.1 200 OK\r\n\r\n", b"body"), True),
    (flood(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"0000"), True),
    (lambda handler: handler.answer(200, b"\xff" * 100, Connection="close"), True),
], ids=["hang", "hang-up", "nonsense", "headers", "body", "chunk", "garbage"])
def test_a_lying_receiver_loses_and_repeats_nothing(ruby, misbehave, accepts):
    with (Otlp(misbehave) as receiver,
          Jitstat("--otlp", Otlp.URL, "-i", "20ms", ruby.pid,
                  env={**DELTA, "OTEL_EXPORTER_OTLP_TIMEOUT": "500"}) as jitstat):
        own = ruby.run("gc 5")
        eventually(lambda: receiver.accepted)
        jitstat.stop()

    # A slow machine may time out again, and a request that is sent again is the same.
    distinct = list({post.body: post for post in receiver.posts}.values())
    assert accepts or receiver.posts[1].body == receiver.posts[0].body
    assert total(distinct) == own
    assert_contiguous(distinct)


def partly(handler):
    response = otlp().ExportMetricsServiceResponse()
    response.partial_success.rejected_data_points = 3
    response.partial_success.error_message = handler.headers["Key"]
    handler.answer(200, response.SerializeToString())


@pytest.mark.parametrize("answer, message", [
    (lambda handler: handler.answer(401, b"hunter2"), "status 401; check OTEL_EXPORTER_OTLP_HEAD"),
    (lambda handler: handler.answer(500), "status 500"),
    (partly, "rejected 3 points"),
], ids=["401", "500", "partial"])
def test_a_refusal_is_told_and_not_retried(ruby, answer, message):
    with (Otlp(answer, answer) as receiver,
          Jitstat("--otlp", "http://me:hunter2@127.0.0.1:4318/hunter2?hunter2", "-i", "20ms",
                  ruby.pid, env={"OTEL_EXPORTER_OTLP_HEADERS": "Key=hunter2"}) as jitstat):
        own = ruby.run("gc 5")
        eventually(lambda: receiver.accepted)
        jitstat.stop()
        assert jitstat.stderr.count(message) == 1 and "hunter2" not in jitstat.stderr
    assert len({post.body for post in receiver.posts}) == len(receiver.posts)
    assert total(receiver.posts[-1:]) == own


def test_silent_peers_stop_neither_reports_nor_the_exit_and_memory_is_steady(tmp_path, ruby):
    """A resolver that never answers, and a receiver that never reads."""
    with (socket.socket(type=socket.SOCK_DGRAM) as resolver,
          socket.create_server(("127.0.0.1", 4318))):
        resolver.bind(("127.0.0.1", 53))
        with Jitstat("--otlp", Otlp.URL, "--statsd", "slow.test:8125", "-i", "10ms", ruby.pid,
                     prefix=own_resolver(tmp_path), program=RELEASE,
                     env={**DELTA, "OTEL_EXPORTER_OTLP_TIMEOUT": "3600000"}) as jitstat:
            ruby.run("gc 20")
            ticks(jitstat, 10)
            before = memory(jitstat.pid, "RssAnon")
            ticks(jitstat, 100)
            assert memory(jitstat.pid, "RssAnon") < before + 100_000
            assert b"slow" in resolver.recv(512)
            jitstat.stop()
            assert jitstat.stderr.count("the last reports did not reach") == 2


@pytest.mark.parametrize("host, without, failure", [
    ("collector", None, None),
    ("127.0.0.1", None, None),
    ("impostor", None, "hostname mismatch"),
    ("collector", "OTLP_CERTIFICATE", "self-signed certificate"),
])
def test_tls_is_verified(tmp_path, ruby, host, without, failure):
    names = set()
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH,
                                        cafile=certificate(tmp_path, "client")[0])
    server.load_cert_chain(*certificate(tmp_path, "collector"))
    server.verify_mode = ssl.CERT_REQUIRED
    server.sni_callback = lambda _, name, __: names.add(name)
    files = {"OTLP_CERTIFICATE": "collector.pem", "OTLP_CLIENT_CERTIFICATE": "client.pem",
             "OTLP_CLIENT_KEY": "client.key"}
    variables = {f"OTEL_EXPORTER_{name}": str(tmp_path / file)
                 for name, file in files.items() if name != without}

    with (Otlp(hang_up, tls=server) as receiver,
          Jitstat("--otlp", f"https://{host}:4318", "-i", "20ms", ruby.pid, env=variables,
                  prefix=own_resolver(tmp_path)) as jitstat):
        own = ruby.run("gc 5")
        eventually(lambda: len(receiver.accepted) > 1 or failure and jitstat.stderr)
        jitstat.stop()
        assert not failure or f"TLS failed ({failure})" in jitstat.stderr
    assert total(receiver.posts[-1:]) == (0 if failure else own)
    assert names == {None if host == "127.0.0.1" else host}


def test_a_missing_certificate_is_an_error(tmp_path, ruby):
    result = run("--otlp=https://127.0.0.1", ruby.pid,
                 env={"OTEL_EXPORTER_OTLP_CERTIFICATE": str(tmp_path / "none.pem")})
    assert result.returncode == 1
    assert "none.pem as the trusted certificate for --otlp: No such file" in result.stderr
