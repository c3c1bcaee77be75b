"""The admin port's metrics, against the traffic that was sent."""

import random
import subprocess
import time
from collections import Counter

import pytest

from harness import net
from harness.backends import greeter
from harness.cluster import (KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.config import make_config, make_listener, make_pool
from harness.load import Load
from harness.messages import request, response
from harness.prometheus import Prometheus
from harness.wait import PATIENCE, wait_until

ODD_NAMES = ['say "hi"', "back\\slash\\n", 'x"} 1', "{0} %s %n", "Zürich 東京", "#, =x"]

# The names and labels that dashboards and alerts are written against.
PROMISED = {
    "ringway_backend_up": "pool backend",
    "ringway_backend_active": "pool backend",
    "ringway_backend_requests_total": "pool backend code",
    "ringway_backend_connections_total": "pool backend",
    "ringway_backend_bytes_total": "pool backend direction",
    "ringway_backend_errors_total": "pool backend cause",
    "ringway_backend_response_seconds_bucket": "pool backend le",
    "ringway_backend_response_seconds_sum": "pool backend",
    "ringway_backend_response_seconds_count": "pool backend",
    "ringway_backend_keyspace_ratio": "pool backend",
    "ringway_backend_queued": "pool backend",
    "ringway_backend_misplaced": "pool backend",
    "ringway_backend_rebalanced_total": "pool backend",
    "ringway_retries_denied_total": "pool",
    "ringway_pool_errors_total": "pool cause",
    "ringway_ring_changes_total": "pool cause",
    "ringway_ring_last_moved_ratio": "pool",
    "ringway_ring_moved_keyspace_total": "pool cause",
    "ringway_remapped_total": "pool backend reason",
    "ringway_ring_info": "pool fingerprint live_fingerprint",
    "ringway_config_reloads_total": "result",
    "ringway_config_last_reload_successful": "",
    "ringway_listener_connections_total": "listener",
    "ringway_build_info": "version",
    "process_cpu_seconds_total": "",
    "process_resident_memory_bytes": "",
    "process_open_fds": "",
    "process_start_time_seconds": "",
}


@pytest.fixture
def cluster(ringway, http_backend):
    return Cluster(ringway, http_backend, health=QUICK_CHECKS)


def nonzero(metrics, label, name, **labels):
    return {key: value for key, value in metrics.by(label, name, **labels).items() if value}


def settled(proxy):
    """A scrape with no work in flight."""
    proxy.wait_for_metric("ringway_backend_active", 0)
    return proxy.metrics()


def assert_promtool_accepts(text):
    result = subprocess.run(["promtool", "check", "metrics"], input=text.encode(), capture_output=True,
                            timeout=3 * PATIENCE)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_every_promised_series_is_there_from_the_start(cluster):
    metrics = cluster.proxy.metrics()
    for name, labels in PROMISED.items():
        assert {frozenset(has) for has, _ in metrics.series(name)} == {frozenset(labels.split())}, name
    assert metrics.value("process_start_time_seconds") == pytest.approx(time.time(), abs=120)
    assert cluster.proxy.admin("/metrics").get("Content-Type").startswith("text/plain; version=0.0.4")


def test_the_admin_port_serves_its_pages_and_nothing_else(cluster):
    admin = cluster.proxy.admin
    assert [admin(path).status for path in ("/healthz", "/ready", "/metrics?x=1", "/nothing")] == [200, 200, 200, 404]
    assert admin("/healthz", method="HEAD").status == 200
    assert admin("/metrics", method="POST", body=b"").status == 405


# Traffic

def test_requests_and_connections_are_exact_across_workers(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, top={"workers": 3})
    codes = {"a": "2xx", "b": "4xx", "c": "5xx"}
    cluster["b"].status, cluster["c"].status = 404, 503
    with Load(cluster.proxy, clients=8) as load:
        for _ in range(5):
            load.wait_for_more(100)
            cluster.proxy.metrics()
    served = Counter(result.backend for result in load.results)

    cluster.proxy.wait_for_metric("ringway_listener_active", 0)
    metrics = settled(cluster.proxy)
    for name, code in codes.items():
        assert len(cluster[name].requests) == served[name]
        assert nonzero(metrics, "code", "ringway_backend_requests_total", backend=name) == {code: served[name]}
        assert metrics.value("ringway_listener_requests_total", code=code) == served[name]
        assert metrics.value("ringway_backend_connections_total", backend=name) == cluster[name].accepted
        assert metrics.value("ringway_backend_response_seconds_count", backend=name) == served[name]
        assert metrics.value("ringway_backend_response_seconds_bucket", backend=name, le="+Inf") == served[name]
    assert metrics.value("ringway_listener_connections_total") == 8
    assert metrics.total("ringway_backend_errors_total") == metrics.total("ringway_remapped_total") == 0


def test_health_checks_are_not_counted(cluster):
    wait_until(lambda: len(cluster["a"].checks) >= 3, "three checks")
    cluster["b"].kill()
    metrics = wait_for_health(cluster.proxy, "b", False)
    for name in ("requests_total", "connections_total", "bytes_total", "errors_total", "response_seconds_count"):
        assert metrics.total(f"ringway_backend_{name}") == 0, name


def assert_bytes(proxy, name, sent, received):
    proxy.wait_for_metric(name, sent, direction="sent")
    proxy.wait_for_metric(name, received, direction="received")


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_http_bytes_are_exact(wire, background, size):
    def read_counting(peer, size):
        return len(peer.read_until(b"\r\n\r\n")) + 4 + len(peer.read(size))

    asked, answer = request(method="POST", body=bytes(size)), response(body=bytes(2 * size))
    background(wire.client.send, asked)
    server = wire.backend.accept()
    forwarded = read_counting(server, size)
    background(server.send, answer)
    returned = read_counting(wire.client, 2 * size)
    assert_bytes(wire.proxy, "ringway_backend_bytes_total", forwarded, len(answer))
    assert_bytes(wire.proxy, "ringway_listener_bytes_total", returned, len(asked))


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_tcp_connections_and_bytes_are_exact_while_still_open(ringway, tcp_backend, background, size):
    proxy = ringway(make_config([tcp_backend("a")], protocol="tcp"))
    clients = [proxy.connect() for _ in range(3)]
    for client in clients:
        assert greeter(client) == "a"
        background(client.send, bytes(size))
        client.read(size)
    assert_bytes(proxy, "ringway_backend_bytes_total", 3 * size, 3 * (size + 2))
    assert_bytes(proxy, "ringway_listener_bytes_total", 3 * (size + 2), 3 * size)
    assert proxy.metrics().value("ringway_backend_active") == 3
    clients[0].reset()
    clients[1].close()
    clients[2].half_close()
    metrics = settled(proxy)
    assert metrics.value("ringway_backend_connections_total") == 3
    assert metrics.total("ringway_backend_requests_total") == metrics.total("ringway_backend_errors_total") == 0


def test_active_counts_work_in_flight_and_not_idle_connections(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "a")
    cluster["a"].hold()
    clients = [cluster.proxy.connect() for _ in range(5)]
    for client in clients:
        client.send_request()
    cluster.proxy.wait_for_metric("ringway_backend_active", 5)
    clients.pop().reset()
    cluster.proxy.wait_for_metric("ringway_backend_active", 4)
    cluster["a"].release()
    assert {client.read_response().status for client in clients} == {200}
    metrics = settled(cluster.proxy)
    assert (metrics.value("ringway_listener_active"), metrics.total("ringway_backend_errors_total")) == (4, 0)


def test_a_websocket_is_one_request_and_active_until_it_closes(wire):
    server = wire.upgrade()
    before = wire.proxy.metrics()
    assert before.value("ringway_backend_active") == 1
    assert nonzero(before, "code", "ringway_backend_requests_total") == {"1xx": 1}
    wire.client.send(b"12345")
    server.read(5)
    sent = before.value("ringway_backend_bytes_total", direction="sent")
    wire.proxy.wait_for_metric("ringway_backend_bytes_total", sent + 5, direction="sent")
    server.close()
    wire.client.close()
    assert settled(wire.proxy).total("ringway_backend_requests_total") == 1


def test_an_interim_response_is_not_a_request(wire):
    server = wire.pending()
    server.respond(103, body=None)
    server.respond(302)
    assert [wire.client.read_response().status for _ in range(2)] == [103, 302]
    assert nonzero(settled(wire.proxy), "code", "ringway_backend_requests_total") == {"3xx": 1}


def test_the_histogram_holds_the_time_that_a_response_took(wire):
    began = time.monotonic()
    server = wire.pending()
    assert wire.client.is_quiet(0.15)
    server.respond()
    wire.client.read_response()
    most = time.monotonic() - began
    metrics = settled(wire.proxy)
    took = metrics.value("ringway_backend_response_seconds_sum")
    assert 0.14 <= took <= most + 0.01
    buckets = metrics.by("le", "ringway_backend_response_seconds_bucket")
    assert buckets == {bound: took <= float(bound) for bound in buckets}


@pytest.mark.parametrize("cause, status, timeouts", [
    ("connect_error", 503, {}),
    ("closed", 502, {}),
    ("bad_response", 502, {}),
    ("response_timeout", 504, {"response_head": "50ms"}),
    ("connect_timeout", 504, {"connect": "50ms"}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_errors_are_counted_once_by_cause(ringway, http_backend, blackhole, cause, status, timeouts):
    backend = blackhole() if cause == "connect_timeout" else http_backend()
    if cause == "connect_error":
        backend.kill()
    elif cause == "response_timeout":
        backend.hold()
    elif cause != "connect_timeout":
        backend.handler = lambda got: None if cause == "closed" else b"nonsense\r\n\r\n"
    proxy = ringway(make_config([backend], timeouts=timeouts))
    assert [proxy.fetch().status for _ in range(2)] == [status] * 2
    metrics = settled(proxy)
    assert nonzero(metrics, "cause", "ringway_backend_errors_total") == {cause: 2}
    assert nonzero(metrics, "code", "ringway_listener_requests_total") == {"5xx": 2}
    assert metrics.total("ringway_backend_requests_total") == 0
    assert metrics.total("ringway_backend_response_seconds_count") == 0


def test_traffic_without_a_key_is_counted(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, key="query:user").proxy
    placement(proxy, ["/", "/?user=", "/?user=1", "/?other=1"])
    assert proxy.metrics().value("ringway_keyless_total") == 3


# Remapping

def test_a_retried_request_is_remapped_once_under_its_owner_however_many_attempts_it_takes(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, passive=NO_EJECTION)
    owned = Counter(placement(cluster.proxy).values())
    cluster["a"].kill()
    cluster["b"].kill()
    assert set(placement(cluster.proxy).values()) == {"c"}
    metrics = settled(cluster.proxy)
    assert metrics.total("ringway_backend_errors_total") > owned["a"] + owned["b"]
    assert nonzero(metrics, "backend", "ringway_remapped_total", reason="retry") == {"a": owned["a"], "b": owned["b"]}
    assert metrics.total("ringway_remapped_total") == owned["a"] + owned["b"]
    assert metrics.total("ringway_backend_requests_total") == 2 * len(KEYS)


def test_a_down_owners_request_is_remapped_once_even_if_it_is_retried_too(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "abcd", health=QUICK_CHECKS)
    owned = Counter(placement(cluster.proxy).values())
    cluster["a"].health_status = 503
    wait_for_health(cluster.proxy, "a", False)
    cluster["b"].handler = lambda got: None
    cluster["b"].requests.clear()
    assert set(placement(cluster.proxy).values()) == {"c", "d"}
    assert len({got.target for got in cluster["b"].requests}) > owned["b"]
    metrics = settled(cluster.proxy)
    assert nonzero(metrics, "reason", "ringway_remapped_total", backend="a") == {"down": owned["a"]}
    assert nonzero(metrics, "reason", "ringway_remapped_total", backend="b") == {"retry": owned["b"]}
    assert metrics.total("ringway_remapped_total") == owned["a"] + owned["b"]


def test_a_tcp_connection_is_remapped_once(ringway, tcp_backend):
    cluster = Cluster(ringway, tcp_backend, "ab", protocol="tcp", key="client_ip")
    owner = greeter(cluster.proxy.connect())
    cluster[owner].kill()
    assert owner not in {greeter(cluster.proxy.connect()) for _ in range(10)}
    assert nonzero(cluster.proxy.metrics(), "backend", "ringway_remapped_total") == {owner: 10}


def test_a_request_that_nobody_served_is_not_remapped(ringway, new_address):
    proxy = ringway(make_config([new_address(), new_address()]))
    assert proxy.fetch().status == 503
    assert settled(proxy).total("ringway_remapped_total") == 0


# The ring

def test_the_keyspace_sums_to_one_and_each_change_of_health_tells_what_it_moved(cluster):
    shares, total = cluster.proxy.metrics().by("backend", "ringway_backend_keyspace_ratio"), 0
    assert sum(shares.values()) == pytest.approx(1)
    for count, (name, up) in enumerate([("a", False), ("b", False), ("a", True), ("b", True)], 1):
        cluster[name].health_status = 200 if up else 503
        metrics = wait_for_health(cluster.proxy, name, up)
        before, shares = shares, metrics.by("backend", "ringway_backend_keyspace_ratio")
        assert sum(shares.values()) == pytest.approx(1)
        assert (shares[name] > 0) == up
        moved = metrics.value("ringway_ring_last_moved_ratio")
        assert moved == pytest.approx(abs(shares[name] - before[name]), abs=0.004)
        total += moved
        assert nonzero(metrics, "cause", "ringway_ring_changes_total") == {"health": count}
        assert nonzero(metrics, "cause", "ringway_ring_moved_keyspace_total") == {"health": pytest.approx(total)}


@pytest.mark.parametrize("algorithm, ideal", [("ring", 0.25), ("modulo", 0.75)])
def test_the_moved_ratio_of_a_reload_matches_the_keys_that_moved(ringway, http_backend, algorithm, ideal):
    cluster = Cluster(ringway, http_backend, ring={"algorithm": algorithm})
    keys = [f"/user/{number}" for number in range(1500)]
    before = placement(cluster.proxy, keys)
    cluster.reload("abcd")
    measured = len(moved_keys(before, placement(cluster.proxy, keys))) / len(keys)
    metrics = cluster.proxy.metrics()
    moved = metrics.value("ringway_ring_last_moved_ratio")
    assert moved == pytest.approx(measured, abs=0.034)  # three standard errors
    assert moved == pytest.approx(ideal, abs=0.01)
    assert nonzero(metrics, "cause", "ringway_ring_moved_keyspace_total") == {"reload": moved}
    assert nonzero(metrics, "cause", "ringway_ring_changes_total") == {"reload": 1}
    assert metrics.total("ringway_remapped_total") == 0


def fingerprints(metrics):
    [(labels, value)] = metrics.series("ringway_ring_info")
    assert value == 1
    return labels["fingerprint"], labels["live_fingerprint"]


def test_replicas_agree_whatever_their_order_and_history_until_their_health_differs(ringway, http_backend):
    first = Cluster(ringway, http_backend, "abcd", health=QUICK_CHECKS)
    second = Cluster(ringway, http_backend, "xc", top={"workers": 1}, health=QUICK_CHECKS)
    second.reload("dbca")
    configured, live = fingerprints(first.proxy.metrics())
    assert fingerprints(second.proxy.metrics()) == (configured, live)
    assert placement(first.proxy) == placement(second.proxy)

    first["b"].kill()
    degraded = fingerprints(wait_for_health(first.proxy, "b", False))
    assert degraded[0] == configured and degraded[1] != live
    second["b"].kill()
    assert fingerprints(wait_for_health(second.proxy, "b", False)) == degraded
    first["b"].start()
    assert fingerprints(wait_for_health(first.proxy, "b", True)) == (configured, live)


def test_the_fingerprint_covers_key_sources_scheme_names_and_weights_only(ringway, new_address):
    a, b = ({"name": name, "address": new_address()} for name in "ab")
    config = make_config([a, b])
    config["pools"] |= {
        "same": make_pool([b, {**a, "address": new_address(), "weight": 1.0}], timeouts={"connect": "9s"}),
        "key": make_pool([a, b], key="path"),
        "fallback": make_pool([a, b], key=["path", "client_ip"]),
        "algorithm": make_pool([a, b], ring={"algorithm": "modulo"}),
        "vnodes": make_pool([a, b], ring={"vnodes": 100}),
        "probes": make_pool([a, b], ring={"probes": 2}),
        "name": make_pool([a, {**b, "name": "c"}]),
        "weight": make_pool([a, {**b, "weight": 2}]),
    }
    found = {has["pool"]: has["fingerprint"] for has, _ in ringway(config).metrics().series("ringway_ring_info")}
    assert found.pop("same") == found["app"]
    assert len(set(found.values())) == len(config["pools"]) - 1


# Labels

def test_the_series_of_what_was_removed_vanish(cluster):
    proxy = cluster.proxy
    proxy.config["pools"]["gone-pool"] = make_pool([cluster["x"]])
    proxy.config["listeners"]["gone-listener"] = make_listener("gone-pool")
    cluster.reload(["a", "gone-backend"])
    keys_of("gone-backend", placement(proxy))
    assert proxy.fetch(listener="gone-listener").status == 200
    assert all(f'"gone-{what}"' in proxy.metrics().text for what in ("pool", "listener", "backend"))
    del proxy.config["pools"]["gone-pool"], proxy.config["listeners"]["gone-listener"]
    cluster.reload("a")
    metrics = proxy.metrics()
    assert "gone-" not in metrics.text
    assert metrics.by("backend", "ringway_backend_keyspace_ratio") == {"a": pytest.approx(1)}


def test_odd_names_stay_text_and_promtool_accepts_the_scrape(ringway, http_backend):
    backend = http_backend("a")
    pool = make_pool([{"name": "dead", "address": net.free_address()}], key="path")
    listeners = {name: make_listener(ODD_NAMES[0]) for name in ODD_NAMES}
    proxy = ringway({"listeners": listeners, "pools": {ODD_NAMES[0]: pool}})
    pool["backends"] += [{"name": name, "address": backend.address} for name in ODD_NAMES]
    proxy.reload()
    assert set(placement(proxy, listener=ODD_NAMES[0]).values()) == {"a"}

    metrics = proxy.metrics()
    assert set(metrics.by("backend", "ringway_backend_up", pool=ODD_NAMES[0])) == {"dead", *ODD_NAMES}
    assert set(metrics.by("listener", "ringway_listener_active")) == set(ODD_NAMES)
    assert_promtool_accepts(metrics.text)
    [line] = proxy.wait_for_log("added")
    assert all(name in line for name in ODD_NAMES if "\\" not in name)


def test_no_key_cookie_or_client_address_is_in_the_metrics_or_the_log(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "abcd", top={"log_level": "debug"},
                      key=["cookie:sid", "header:X-User", "query:user", "path", "client_ip"])
    proxy = cluster.proxy
    cluster["b"].kill()
    cluster["c"].handler = lambda got: b"HTTP/1.1 200 OK\r\nSet-Cookie: sid=secret\r\nContent-Length: secret\r\n\r\n"
    cluster["d"].handler = lambda got: None
    rng = random.Random(1)
    for _ in range(15):
        secret = f"secret{rng.getrandbits(32)}"
        for args in (["/", f"Cookie: sid={secret}"], ["/", f"X-User: {secret}"], [f"/?user={secret}"], [f"/{secret}"]):
            proxy.fetch(*args, source="127.77.66.55")
    assert proxy.fetch("/secret", "Cookie : sid=secret", source="127.77.66.55").status == 400
    proxy.reload()
    proxy.wait_for_log("reloaded")
    metrics = proxy.metrics()
    assert set(nonzero(metrics, "backend", "ringway_backend_errors_total")) == {"b", "c", "d"}
    for text in (metrics.text, proxy.log):
        assert "secret" not in text and "127.77.66.55" not in text


def test_a_real_prometheus_scrapes_the_proxy(cluster, cleanup, tmp_path):
    served = Counter(placement(cluster.proxy).values())
    prometheus = Prometheus(tmp_path, {"scrape_configs": [{
        "job_name": "ringway", "scrape_interval": "1s",
        "static_configs": [{"targets": [str(cluster.proxy.admin_address)]}]}]})
    cleanup.callback(prometheus.close)
    counts = prometheus.wait_for("sum by (backend) (last_over_time(ringway_backend_requests_total[5m]))")
    assert {labels["backend"]: value for labels, value in counts} == served
    assert prometheus.query("sum(max_over_time(up[5m]))") == [({}, 1)]
    assert prometheus.query("sum(last_over_time(ringway_backend_keyspace_ratio[5m]))") == [({}, pytest.approx(1))]
