"""Real runtimes, exported to real servers."""
import contextlib
import json
import math
import re
import secrets
import uuid
from pathlib import Path

import pytest

from exporting import COLLECTIONS, DELTA, PAGE, Ruby, memory, page_sum, ruby_command, ticks
from exporting import network, shop  # noqa: F401
from harness import RELEASE, ROOT, WORKLOADS, Child, Jitstat, Workload, check, eventually
from receivers import Otlp, Prometheus, StatsD, VictoriaMetrics, debian, get, metrics, total

WATCHED = "jitstat_watch_time_seconds_total"
BPFTRACE_MEMORY = 89e6


def promtool(*args, **kwargs):
    return check(debian() / "usr/bin/promtool", *args, **kwargs)


def dashboard_queries():
    dashboard = json.loads((ROOT / "packaging/grafana/jitstat.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"]
               for target in panel.get("targets", [])]
    queries += [re.fullmatch(r"label_values\((.*), \w+\)", variable["query"])[1]
                for variable in dashboard["templating"]["list"] if variable["type"] == "query"]
    return [re.sub(r"\$(service|instance)", ".+", query).replace("$__rate_interval", "1m")
            for query in queries]


def java_command(directory):
    check("javac", "-d", directory, WORKLOADS / "jvm/Service.java")
    return "java", "-XX:+UseSerialGC", "-Xmn64m", "-cp", directory, "Service"


def test_every_server_has_each_runtimes_own_count(tmp_path, ruby):
    with (Prometheus(tmp_path, "127.0.0.1:9464") as prometheus,
          Workload(*java_command(tmp_path), env={"DD_SERVICE": "search"}) as java,
          VictoriaMetrics(tmp_path) as victoria,
          StatsD(tmp_path) as plain, StatsD(tmp_path, 8135) as tagged,
          Jitstat("-i", "100ms", "--listen", ":9464", "--otlp", victoria.OTLP,
                  "--statsd", "127.0.0.1:8125", "--dogstatsd", "udp://127.0.0.1:8135",
                  ruby.pid, java.pid, attaches=2) as jitstat):
        eventually(lambda: prometheus.query("jitstat_watch_processes"))
        ruby.run("jit 1000")
        after = java.ask("work 2")
        own = {"shop": ruby.run("gc 40"),
               "search": sum(after[kind] - java.ready[kind] for kind in ("young", "full"))}
        assert min(own.values()) > 2

        eventually(lambda: prometheus.by("service", COLLECTIONS) == own)
        for query in dashboard_queries():
            eventually(lambda: any(math.isfinite(value) for _, value in prometheus.query(query)))
        rules = (ROOT / "packaging/prometheus/jitstat.rules.yml").read_text()
        for selector in set(re.findall(r"jitstat_\w+(?:{.*?})?", rules)):
            assert prometheus.query(selector), selector
        promtool("check", "metrics", input=get(PAGE))
        pauses = prometheus.by("service", "jitstat_gc_pause_seconds_count")
        paused = prometheus.by("service", "jitstat_gc_pause_seconds_sum")

        jitstat.stop()
        assert jitstat.stderr == ""
        eventually(lambda: victoria.latest("jitstat.gc.collections") == own)
        assert victoria.latest("jitstat.gc.pause_count") == pauses
        assert victoria.latest("jitstat.gc.pause_sum") == pytest.approx(paused)
        plain.read()
        tagged.read()
        for service, runtime, pid in ("shop", "ruby", ruby.pid), ("search", "jvm", java.pid):
            shown = jitstat.of("total", pid)[0]["metrics"]
            assert shown["gc.collections"]["value"] == own[service]
            assert shown["gc.pause"]["count"] == pauses[service]
            assert shown["gc.pause"]["sum"] == pytest.approx(paused[service])
            name = f"jitstat.{service}.{runtime}.gc"
            assert plain.sum(f"{name}.collections") == own[service]
            assert plain.timings[f"{name}.pause"] == pytest.approx(pauses[service])
            assert plain.sum(f"{name}.pause.sum") == pytest.approx(paused[service])
            assert tagged.sum(f"jitstat.gc.collections;service={service};") == own[service]


def test_the_alert_rules_pass_their_tests():
    promtool("check", "rules", ROOT / "packaging/prometheus/jitstat.rules.yml")
    promtool("test", "rules", ROOT / "packaging/prometheus/jitstat.rules.test.yml")


def test_receivers_that_stop_for_ten_intervals_end_with_the_right_totals(tmp_path, ruby):
    with contextlib.ExitStack() as stack:
        victoria = stack.enter_context(VictoriaMetrics(tmp_path))
        jitstat = stack.enter_context(Jitstat(
            "-i", "50ms", "--otlp", victoria.OTLP, "--statsd", "127.0.0.1:8125", ruby.pid))
        own = ruby.run("gc 7")
        eventually(lambda: victoria.latest("jitstat.gc.collections") == {"shop": own})
        victoria.stop()
        for _ in range(10):
            own = ruby.run("gc 3")
            ticks(jitstat, 1)
        victoria = stack.enter_context(VictoriaMetrics(tmp_path))
        statsd = stack.enter_context(StatsD(tmp_path))
        eventually(lambda: jitstat.stderr.count("taking reports again") == 2)
        own = ruby.run("gc 5")
        jitstat.stop()

        eventually(lambda: victoria.latest("jitstat.gc.collections") == {"shop": own})
        statsd.read()
        assert statsd.sum("jitstat.shop.ruby.gc.collections") == own
        assert jitstat.stderr.count("cannot send to 127.0.0.1") == 2
        assert len(jitstat.stderr.splitlines()) == 4


def test_text_from_a_target_stays_text_and_its_secrets_stay_home(tmp_path):
    with (Ruby(OTEL_SERVICE_NAME='a"} 1\n\\|c,#x:\udcff\x1b[2Jé', TOKEN="hunter2") as target,
          Otlp() as otlp, StatsD(tmp_path) as plain, StatsD(tmp_path, 8135) as tagged,
          Jitstat("-i", "50ms", "--listen", ":9464", "--otlp", Otlp.URL, "--statsd",
                  "127.0.0.1:8125", "--dogstatsd", "127.0.0.1:8135", target.pid) as jitstat):
        target.run("jit 1000")
        own = target.run("gc 3")
        page = eventually(lambda: page_sum(page := get(PAGE), COLLECTIONS) == own and page)
        jitstat.stop()
        plain.read()
        tagged.read()

    promtool("check", "metrics", input=page)
    assert r'service="a\"} 1?\\|c,#x:??[2Jé"' in page
    assert metrics(otlp.posts, "jitstat.gc.pause")[0][0]["service.name"] == 'a"} 1?\\|c,#x:??[2Jé'
    assert plain.sum("jitstat.a___1___c__x____2J__.ruby.gc.collections") == own
    assert tagged.sum("jitstat.gc.collections;service=a_1_c__x2J;runtime=ruby") == own
    for sent in page, otlp.posts[-1].body, plain.counters, tagged.counters:
        assert not re.search(r"hunter2|exported\.rb|over\?", str(sent))


def test_a_thousand_short_lived_workers(ruby):
    def scrape(port):
        page = get(f"http://127.0.0.1:{port}/metrics")
        counts[port].append(page_sum(page, COLLECTIONS))
        assert page_sum(page, "jitstat_probe_lost_total") == 0, jitstats[port].stderr
        return counts[port][-1] >= own and page

    with (Otlp() as otlp,
          Jitstat("-i", "200ms", "--listen", ":9464", ruby.pid, program=RELEASE) as summed,
          Jitstat("-i", "200ms", "--listen", ":9465", "--per-process", "--otlp", Otlp.URL, ruby.pid,
                  program=RELEASE, env=DELTA) as apart):
        jitstats = {9464: summed, 9465: apart}
        counts, series, sizes = ({port: [] for port in jitstats} for _ in range(3))
        for _ in range(5):
            own = ruby.run("workers 200")
            for port, jitstat in jitstats.items():
                series[port].append(eventually(lambda: scrape(port)).count("\n"))
                sizes[port].append(memory(jitstat.pid, "RssAnon"))
        apart.stop()

    assert own == 1000 == total(otlp.accepted)
    for port in jitstats:
        assert counts[port] == sorted(counts[port]) and counts[port][-1] == own
        # A cause, or the mark of an estimate, may still turn up late.
        assert series[port][-1] < series[port][1] + 20
        assert sizes[port][-1] < sizes[port][1] + 4e6


@pytest.fixture
def pod():
    """A cgroup inside ours, named as the kubelet names a container's."""
    mount = check("findmnt", "-nft", "cgroup2", "-o", "TARGET").strip()
    ours = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    uid, container = str(uuid.uuid4()), secrets.token_hex(32)
    group = Path(f"{mount}{ours}/kubepods-burstable-pod{uid.replace('-', '_')}.slice",
                 f"cri-containerd-{container}.scope")
    group.mkdir(parents=True)
    yield uid, container, ["sh", "-ec", f'echo $$ >{group}/cgroup.procs; exec "$@"', "-"]
    group.rmdir()
    group.parent.rmdir()


def test_exports_carry_the_container_and_the_pod(tmp_path, pod):
    uid, container, inside = pod
    with (Ruby(inside) as target, Otlp() as otlp, StatsD(tmp_path) as statsd,
          Jitstat("-i", "50ms", "--listen", ":9464", "--otlp", Otlp.URL,
                  "--dogstatsd", "127.0.0.1:8125", target.pid) as jitstat):
        own = target.run("gc 3")
        labels = f'service="ruby",runtime="ruby",container_id="{container}",pod_uid="{uid}"'
        eventually(lambda: f'{COLLECTIONS}{{{labels},kind="young"}} {own}\n' in get(PAGE))
        jitstat.stop()
        statsd.read()

    [(resource, _)] = metrics(otlp.posts[-1:], "jitstat.gc.collections")
    assert (resource["container.id"], resource["k8s.pod.uid"]) == (container, uid)
    # This server knows no |c: field, and runs it into the last tag.
    assert statsd.sum(f"jitstat.gc.collections;service=ruby;runtime=ruby;container_id={container};"
                      f"pod_uid={uid};kind=youngc{container}") == own


class Host(Child):
    """Its own network and PIDs, with a Ruby and a `jitstat --all`, joined to us by a veth pair."""

    def __init__(self, number, directory):
        self.number, self.address = number, f"192.0.2.{4 * number + 2}"
        self.log = directory / f"host{number}.json"
        super().__init__(
            "unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-ec",
            f'echo; read go; ip address add {self.address}/30 dev eth0; ip link set eth0 up; '
            f'{RELEASE} --all --json -i 100ms --listen {self.address}:9464 >{self.log} & '
            'OTEL_SERVICE_NAME=shop exec "$@"', "-", *ruby_command())

    def connect(self):
        self.line()
        check("ip", "link", "add", f"host{self.number}", "type", "veth",
              "peer", "name", "eth0", "netns", self.pid)
        check("ip", "address", "add", f"192.0.2.{4 * self.number + 1}/30",
              "dev", f"host{self.number}")
        check("ip", "link", "set", f"host{self.number}", "up")
        self.send("go")
        self.count = json.loads(self.line())["count"]
        eventually(lambda: self.log.exists() and '"attach"' in self.log.read_text())

    def watched(self):
        return page_sum(get(f"http://{self.address}:9464/metrics"), WATCHED)

    def collect(self, command):
        self.send(command)
        before, self.count = self.count, json.loads(self.line())["count"]
        return self.count - before


def test_two_hosts_sum_in_one_prometheus(tmp_path):
    with Host(0, tmp_path) as first, Host(1, tmp_path) as second:
        hosts = {f"{host.address}:9464": host for host in (first, second)}
        first.connect()
        second.connect()
        with Prometheus(tmp_path, *hosts) as prometheus:
            # Each jitstat may have seen the end of its Ruby's start-up.
            later = max(host.watched() for host in hosts.values()) + 0.2
            eventually(lambda: len(prometheus.query(f"{WATCHED} > {later}")) == 2)
            before = prometheus.by("instance", COLLECTIONS)
            own = [first.collect("gc 11") + first.collect("workers 3"), second.collect("gc 29")]
            expected = {name: before[name] + count for name, count in zip(hosts, own)}

            eventually(lambda: prometheus.by("instance", COLLECTIONS) == expected)
            assert prometheus.by("service", COLLECTIONS) == {"shop": sum(expected.values())}
            assert own == [14, 29]


def test_without_tls_openssl_is_not_loaded_and_memory_is_an_eighth_of_bpftraces(tmp_path, ruby):
    with (Otlp() as otlp, StatsD(tmp_path),
          Jitstat("-i", "50ms", "--listen", ":9464", "--otlp", Otlp.URL, "--statsd",
                  "127.0.0.1:8125", "--dogstatsd", "127.0.0.1:8125", ruby.pid,
                  program=RELEASE) as jitstat):
        own = ruby.run("gc 20")
        eventually(lambda: page_sum(get(PAGE), COLLECTIONS) == own == total(otlp.posts[-1:]))
        with open(f"/proc/{jitstat.pid}/maps") as maps:
            assert not re.search("libssl|libcrypto", maps.read())
        assert memory(jitstat.pid) < BPFTRACE_MEMORY / 8
