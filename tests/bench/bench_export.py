"""What each exporter adds to jitstat's start-up time, memory and CPU time."""
import ssl
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from exporting import PAGE, Ruby, download, memory  # noqa: E402
from harness import RELEASE, Jitstat  # noqa: E402
from receivers import Otlp, StatsD, certificate, get, own_network  # noqa: E402

STARTS = 9
INTERVALS = 100
EXPORTERS = {
    "none": [],
    "`--listen`, scraped each interval": ["--listen", ":9464"],
    "`--otlp`": ["--otlp", Otlp.URL],
    "`--dogstatsd`": ["--dogstatsd", "127.0.0.1:8125"],
    "`--statsd`": ["--statsd", "127.0.0.1:8125"],
}
EXPORTERS["all four"] = sum(EXPORTERS.values(), [])


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def start_up(ruby, arguments, variables):
    start = time.monotonic()
    with Jitstat(*arguments, ruby.pid, program=RELEASE, env=variables) as jitstat:
        live = time.monotonic() - start
        jitstat.stop()
    return live


def measure(ruby, name, arguments, **variables):
    live = min(start_up(ruby, arguments, variables) for _ in range(STARTS))
    with Jitstat("-i", "20ms", *arguments, ruby.pid, program=RELEASE, env=variables) as jitstat:
        ruby.run("jit 1000")
        before, first = cpu_seconds(jitstat.pid), len(jitstat.of("interval"))
        for _ in range(INTERVALS):
            ruby.run("gc 2")
            jitstat.next("interval")
            if "--listen" in arguments:
                get(PAGE)
        cpu, peak = cpu_seconds(jitstat.pid) - before, memory(jitstat.pid)
        jitstat.stop()
        cpu /= len(jitstat.of("interval")) - first
    print(f"| {name} | {live * 1e3:.0f} ms | {peak / 1e6:.1f} MB | {cpu * 1e6:.0f} µs |")


def main():
    download()
    print("| Exporter (`--json`, one Ruby) | Live, best of 9 | Peak RSS | CPU per interval |")
    print("|---|---|---|---|")
    with own_network(), tempfile.TemporaryDirectory() as scratch, Ruby() as ruby:
        with Otlp(), StatsD(Path(scratch)):
            for name, arguments in EXPORTERS.items():
                measure(ruby, name, arguments)
        public, private = certificate(Path(scratch), "collector")
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(public, private)
        with Otlp(tls=tls):
            measure(ruby, "`--otlp` with TLS", ["--otlp", "https://127.0.0.1:4318"],
                    OTEL_EXPORTER_OTLP_CERTIFICATE=str(public))


if __name__ == "__main__":
    main()
