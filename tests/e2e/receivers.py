"""Real metrics servers, and a scripted OTLP receiver. All are for use inside own_network()."""
import collections
import contextlib
import ctypes
import functools
import gzip
import http.server
import importlib
import json
import os
import signal
import socket
import sys
import threading
import time
import urllib.parse
import urllib.request

from harness import TIMEOUT, Child, check, eventually
from runtimes import cached, conda, unpack_debian_13

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)


@functools.cache
def debian():
    """Servers unpacked from Debian 13, since Debian 12 has none that takes OTLP."""
    def make(root):
        unpack_debian_13(root, "prometheus", "promtool", "victoria-metrics", "opentelemetry-proto")
        check("protoc", f"-I{root}/usr/include", f"--python_out={root}",
              *root.glob("usr/include/**/*.proto"))

    return cached("receivers", make)


@functools.cache
def statsd():
    """The command that runs the original StatsD."""
    node = conda("nodejs=22") / "bin"  # statsd calls util.log, which later releases lack
    root = cached("statsd", lambda root: check(
        node / "npm", "install", "--prefix", root, "--omit=optional", "--ignore-scripts",
        "--no-audit", "statsd@0.9.0", env={**os.environ, "PATH": f"{node}:{os.environ['PATH']}"}))
    return node / "node", root / "node_modules/statsd/stats.js"


@functools.cache
def otlp():
    """OpenTelemetry's own definition of a request and a response."""
    sys.path.append(str(debian()))
    return importlib.import_module("opentelemetry.proto.collector.metrics.v1.metrics_service_pb2")


@contextlib.contextmanager
def own_network():
    """Puts this thread, and all that it starts, in a network that has only loopback."""
    with open("/proc/thread-self/ns/net") as before:
        assert LIBC.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
        try:
            check("ip", "link", "set", "lo", "up")
            yield
        finally:
            assert LIBC.setns(before.fileno(), CLONE_NEWNET) == 0


def own_resolver(directory):
    """A prefix for a command that sees its own /run and hosts, and asks DNS at 127.0.0.1."""
    files = {"hosts": "127.0.0.1 localhost\n::1 localhost\n127.0.0.1 collector impostor\n",
             "resolv.conf": "nameserver 127.0.0.1\noptions timeout:30\n",
             "nsswitch.conf": "hosts: files dns\n"}
    for name, text in files.items():
        (directory / name).write_text(text)
    mounts = "".join(f"mount --bind {directory}/{name} /etc/{name}; " for name in files)
    return ["unshare", "--mount", "sh", "-ec", f'{mounts}mount -t tmpfs none /run; exec "$@"', "-"]


def certificate(directory, name):
    """The paths of a self-signed certificate for `name` and 127.0.0.1, and of its key."""
    public, private = directory / f"{name}.pem", directory / f"{name}.key"
    check("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
          "-nodes", "-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name},IP:127.0.0.1",
          "-keyout", private, "-out", public)
    return public, private


def get(url, **query):
    """The body, or None while the server is not ready."""
    url += f"?{urllib.parse.urlencode(query)}" if query else ""
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                url, timeout=TIMEOUT) as response:
            return response.read().decode()
    except OSError:
        return None


class Server(Child):
    def __enter__(self):
        try:
            eventually(lambda: self.is_ready() or self.process.poll() is not None)
            assert self.process.poll() is None, self.stderr
        except BaseException:
            self.__exit__()
            raise
        return self


class Prometheus(Server):
    URL = "http://127.0.0.1:9090"

    def __init__(self, directory, *targets):
        job = {"job_name": "jitstat", "scrape_interval": "200ms",
               "static_configs": [{"targets": targets}]}
        (directory / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        super().__init__(debian() / "usr/bin/prometheus", "--web.listen-address=127.0.0.1:9090",
                         f"--config.file={directory}/prometheus.yml",
                         f"--storage.tsdb.path={directory}/prometheus")

    def is_ready(self):
        return get(f"{self.URL}/-/ready")

    def query(self, expression):
        """A list of (labels, value)."""
        answer = json.loads(get(f"{self.URL}/api/v1/query", query=expression))
        return [(row["metric"], float(row["value"][1])) for row in answer["data"]["result"]]

    def by(self, label, metric):
        return {labels.get(label): value
                for labels, value in self.query(f"sum by ({label}) ({metric})")}


class VictoriaMetrics(Server):
    URL = "http://127.0.0.1:8428"
    OTLP = f"{URL}/opentelemetry/v1/metrics"

    def __init__(self, directory):
        super().__init__(debian() / "usr/bin/victoria-metrics", "-httpListenAddr=127.0.0.1:8428",
                         f"-storageDataPath={directory}/victoria")

    def is_ready(self):
        return get(f"{self.URL}/health")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.wait() == 0

    def latest(self, metric):
        """The last values of a metric's series, summed by service."""
        get(f"{self.URL}/internal/force_flush")
        last = {}
        for line in get(f"{self.URL}/api/v1/export", **{"match[]": metric}).splitlines():
            series = json.loads(line)
            key = series["metric"]["service.name"], json.dumps(series["metric"], sort_keys=True)
            last[key] = max(last.get(key, (0, 0)), *zip(series["timestamps"], series["values"]))
        sums = collections.Counter()
        for (service, _), (_, value) in last.items():
            sums[service] += value
        return dict(sums)


class StatsD(Server):
    """Its back end prints each flush. Tags become ";key=value" in a name."""

    BACKEND = """exports.init = (start, config, events) =>
        events.on("flush", (time, metrics) => console.log(JSON.stringify(metrics)));"""

    def __init__(self, directory, port=8125):
        (directory / "backend.js").write_text(self.BACKEND)
        (directory / f"{port}.js").write_text(json.dumps({
            "address": "127.0.0.1", "port": port, "mgmt_address": "127.0.0.1",
            "mgmt_port": port + 1, "flushInterval": 100, "backends": [f"{directory}/backend.js"]}))
        super().__init__(*statsd(), directory / f"{port}.js")
        self.port = port
        self.counters, self.timings = collections.Counter(), collections.Counter()
        self.gauges = {}

    def is_ready(self):
        return check("ss", "-Hlun", f"sport = {self.port}")

    def read(self):
        """Takes in all that was sent before this call."""
        marks = self.counters["mark"]
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(b"mark:1|c", ("127.0.0.1", self.port))
        while self.counters["mark"] == marks:
            if (line := self.line()).startswith("{"):
                flush = json.loads(line)
                self.counters.update(flush["counters"])
                self.timings.update(flush["timer_counters"])
                self.gauges.update(flush["gauges"])
        assert self.counters["statsd.bad_lines_seen"] == 0

    def sum(self, prefix):
        return sum(value for name, value in self.counters.items() if name.startswith(prefix))


Post = collections.namedtuple("Post", "time path headers body request peer")


def attributes(message):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value"))
            for pair in message.attributes}


def metrics(posts, name):
    """Each (resource attributes, data) of a metric in some posts."""
    return [(attributes(source.resource), getattr(metric, metric.WhichOneof("data")))
            for post in posts for source in post.request.resource_metrics
            for metric in source.scope_metrics[0].metrics if metric.name == name]


def total(posts, name="jitstat.gc.collections"):
    return sum(point.as_int for _, data in metrics(posts, name) for point in data.data_points)


class OtlpHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        plain = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        request = otlp().ExportMetricsServiceRequest.FromString(plain)
        post = Post(time.monotonic(), self.path, self.headers, body, request, self.client_address)
        self.server.posts.append(post)
        if self.server.script:
            self.server.script.pop(0)(self)
        else:
            self.server.accepted.append(post)
            self.answer(200)

    def answer(self, status, body=b"", **headers):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)


class Otlp(http.server.ThreadingHTTPServer):
    """Calls each function of `script` on a request's handler in turn, and then accepts all."""

    URL = "http://127.0.0.1:4318"

    def __init__(self, *script, host="127.0.0.1", tls=None):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 4318), OtlpHandler)
        self.script, self.posts, self.accepted = list(script), [], []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        """Without the reverse lookup that the base class makes."""
        http.server.socketserver.TCPServer.server_bind(self)

    def handle_error(self, *_):
        assert isinstance(sys.exc_info()[1], OSError)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
