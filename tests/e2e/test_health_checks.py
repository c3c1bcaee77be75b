"""Active checks: each type, how results add up, and how first results admit new backends."""

import pytest

from harness import net
from harness.cluster import (KEYS, ONE_CHECK, QUICK_CHECKS, Cluster, health, holders, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.config import make_config, render
from harness.messages import response
from harness.wait import PATIENCE, wait_until


def test_the_default_check_connects_and_sends_nothing(ringway, tcp_backend):
    backend = tcp_backend("a")
    proxy = ringway(make_config([backend], health={"interval": "40ms", "timeout": "10s"}))
    wait_until(lambda: len(backend.received) >= 3, "three checks")
    assert health(proxy) == {"a": 1}
    assert not any(backend.received)
    backend.kill()
    wait_for_health(proxy, "a", False)
    proxy.wait_for_log(r"\ba is down")
    backend.start()
    wait_for_health(proxy, "a", True)
    proxy.wait_for_log(r"\ba is up")


def test_none_checks_nothing_and_presumes_health(ringway, scripted_backend, new_address):
    backend = scripted_backend("a")
    proxy = ringway(make_config([backend, {"name": "dead", "address": new_address()}], health="none"))
    assert health(proxy) == {"a": 1, "dead": 1}
    assert backend.is_quiet(0.1)


@pytest.mark.parametrize("family", ["ipv4", "ipv6", "unix"])
def test_an_http_check_asks_for_healthz_at_the_backends_address(ringway, http_backend, new_address, family):
    backend = http_backend("a", new_address(family))
    assert health(ringway(make_config([backend], health=ONE_CHECK))) == {"a": 1}
    [check] = backend.checks
    assert (check.method, check.target) == ("GET", "/healthz")
    assert check.get("Host") == ("localhost" if family == "unix" else str(backend.address))


def test_an_http_check_takes_a_path_and_a_host(ringway, http_backend):
    backend = http_backend("a")
    backend.health_path, backend.status = "/status?deep=1", 404
    proxy = ringway(make_config([backend], health={**ONE_CHECK, "path": "/status?deep=1", "host": "shop.test"}))
    assert health(proxy) == {"a": 1}
    assert [check.get("Host") for check in backend.checks] == ["shop.test"]


@pytest.mark.parametrize("settings, passing", [
    ({}, {200, 204, 302, 399}),
    ({"statuses": 204}, {204}),
    ({"statuses": "2xx"}, {200, 204}),
    ({"statuses": [200, "400-404"]}, {200, 400, 404}),
], ids=str)
def test_an_http_check_passes_on_the_accepted_statuses(ringway, http_backend, settings, passing):
    backends = {status: http_backend(str(status)) for status in (200, 204, 302, 399, 400, 404, 405, 503)}
    for status, backend in backends.items():
        backend.health_status = status
    proxy = ringway(make_config(backends.values(), key="path", health={**ONE_CHECK, **settings}))
    assert health(proxy) == {str(status): status in passing for status in backends}
    assert holders(proxy) == set(map(str, passing))


@pytest.mark.parametrize("answer, up", [
    pytest.param(response(103, body=None) + response(200), 1, id="interim first"),
    pytest.param(response(103, body=None) + response(500), 0, id="interim, then an error"),
    pytest.param(response(200, body=None, version="1.0") + b"ok", 1, id="ended by a close"),
    pytest.param(b"SSH-2.0-other\r\n\r\n", 0, id="not HTTP"),
    pytest.param(b"", 0, id="nothing"),
])
def test_an_http_check_judges_the_final_response(ringway, scripted_backend, answer, up):
    backend = scripted_backend("a")
    proxy = ringway(make_config([backend], health=ONE_CHECK), start=False).start(wait=False)
    server, _ = backend.accept_request()
    server.send(answer)
    server.close()
    wait_until(proxy.is_ready)
    assert health(proxy) == {"a": up}


@pytest.mark.parametrize("kind", [
    {"type": "tcp"},
    {"type": "http"},
    {"type": "send_expect", "send": "GET /healthz HTTP/1.0\r\n\r\n", "expect": "HTTP/1.1 200"},
], ids=lambda kind: kind["type"])
def test_a_check_can_use_another_port(ringway, http_backend, kind):
    backend, checked = http_backend("a"), http_backend("checked")
    proxy = ringway(make_config([backend], health={**QUICK_CHECKS, **kind, "port": checked.address.port}))
    wait_until(lambda: checked.accepted >= 2, "two checks")
    assert backend.accepted == 0
    assert proxy.fetch().backend == "a"
    checked.kill()
    wait_for_health(proxy, "a", False)
    assert proxy.fetch().status == 503


@pytest.mark.parametrize("pieces, up", [
    ([b"+PONG\r\n"], 1),
    ([b"+PO", b"NG\r\n"], 1),
    ([b"-LOADING\r\n"], 0),
    ([b"+PON"], 0),
], ids=str)
def test_send_expect_sends_its_bytes_and_judges_the_reply(ringway, scripted_backend, pieces, up):
    backend = scripted_backend("a")
    check = {**ONE_CHECK, "type": "send_expect", "send": "PING\r\n", "expect": "+PONG"}
    proxy = ringway(make_config([backend], protocol="tcp", health=check), start=False).start(wait=False)
    server = backend.accept()
    assert server.read(6) == b"PING\r\n"
    for piece in pieces:
        assert server.is_quiet(0.02)
        server.send(piece)
    server.close()
    wait_until(proxy.is_ready)
    assert health(proxy) == {"a": up}


def test_send_expect_can_wait_for_a_greeting(ringway, tcp_backend):
    backend = tcp_backend("a")
    backend.greeting = b"220 ready\r\n"
    check = {**ONE_CHECK, "type": "send_expect", "expect": "220 "}
    assert health(ringway(make_config([backend], protocol="tcp", health=check))) == {"a": 1}
    assert backend.received == [b""]


def test_send_expect_carries_any_byte(ringway, tcp_backend):
    backend = tcp_backend("a")
    backend.greeting = b""
    check = {**ONE_CHECK, "type": "send_expect", "send": "BYTES", "expect": "BYTES"}
    proxy = ringway(make_config([backend], protocol="tcp", health=check), start=False)
    proxy.write_file(render(proxy.config).replace("BYTES", r"\x80\x00\xff"))
    assert health(proxy.start()) == {"a": 1}
    assert backend.received == [b"\x80\x00\xff"]


@pytest.mark.parametrize("kind", [{"type": "tcp"}, {"type": "http"}, {"type": "send_expect", "expect": "+"}],
                         ids=lambda kind: kind["type"])
def test_a_check_that_takes_too_long_fails(ringway, blackhole, scripted_backend, kind):
    backend = (blackhole if kind["type"] == "tcp" else scripted_backend)("a")
    assert health(ringway(make_config([backend], health={**ONE_CHECK, **kind, "timeout": "100ms"}))) == {"a": 0}


def test_rise_and_fall_count_results_in_a_row(ringway, scripted_backend):
    backend = scripted_backend("a")
    check = {"type": "http", "interval": "10ms", "timeout": "1h", "rise": 2, "fall": 3}
    proxy = ringway(make_config([backend], health=check), start=False).start(wait=False)
    server, _ = backend.accept_request()
    seen = ""
    for result in "+--+---+-++":
        server.respond(200 if result == "+" else 500, "Connection: close")
        # The next check shows that this one has been counted.
        server, _ = backend.accept_request()
        wait_until(proxy.is_ready)
        seen += "U" if health(proxy)["a"] else "d"
    assert seen == "UUUUUUddddU"


def test_checks_leave_no_connection_behind(ringway, http_backend):
    backend = http_backend()
    proxy = ringway(make_config([backend], health={**QUICK_CHECKS, "interval": "5ms"}))
    descriptors = proxy.open_descriptors()
    wait_until(lambda: len(backend.checks) >= 30, "thirty checks")
    wait_until(lambda: proxy.open_descriptors() <= descriptors and backend.open_connections <= 1)


def test_a_reload_changes_the_check(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", health={**QUICK_CHECKS, "type": "tcp"})
    cluster["a"].health_status = 500
    cluster.pool["health"] = QUICK_CHECKS
    cluster.proxy.reload()
    wait_for_health(cluster.proxy, "a", False)
    cluster.pool["health"] = "none"
    cluster.proxy.reload()
    assert holders(cluster.proxy) == {"a", "b"}


def test_a_backend_that_fails_its_first_check_never_gets_traffic(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "abc", health=ONE_CHECK, start=False)
    cluster["c"].health_status = cluster["d"].health_status = 503
    assert holders(cluster.proxy.start()) == {"a", "b"}
    cluster.reload("abcd")
    assert holders(cluster.proxy) == {"a", "b"}


def hold_checks(backend):
    """Makes checks count as requests, and so wait for release()."""
    backend.health_path = None
    backend.hold()


def test_start_up_admits_first_results_together(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", health=ONE_CHECK, start=False)
    hold_checks(cluster["b"])
    proxy = cluster.proxy.start(wait=False)
    wait_until(lambda: cluster["a"].checks and cluster["b"].requests, "both first checks")
    assert (proxy.admin("/ready").status, proxy.admin("/healthz").status) == (503, 200)
    early = {key: proxy.connect() for key in KEYS[:12]}
    for key, client in early.items():
        client.send_request(key)
    assert early[KEYS[0]].is_quiet(0.1)

    cluster["b"].release()
    answered = {key: client.read_response().backend for key, client in early.items()}
    wait_until(proxy.is_ready)
    assert set(answered.values()) == {"a", "b"}
    assert answered == placement(proxy, early)
    assert proxy.metrics().total("ringway_ring_changes_total") == 0


def test_a_reload_admits_first_results_together(ringway, http_backend, background):
    cluster = Cluster(ringway, http_backend, "ab", health=ONE_CHECK)
    before = placement(cluster.proxy, KEYS[:20])
    hold_checks(cluster["d"])
    cluster.list_backends("cd")
    reload = background(cluster.proxy.reload)
    wait_until(lambda: cluster["c"].checks and cluster["d"].requests, "both first checks")
    assert placement(cluster.proxy, before) == before
    assert not reload.done()

    cluster["d"].release()
    reload.result(PATIENCE)
    assert holders(cluster.proxy) == {"c", "d"}
    metrics = cluster.proxy.metrics()
    assert metrics.total("ringway_ring_changes_total") == metrics.total("ringway_ring_changes_total", cause="reload")
    assert metrics.total("ringway_ring_changes_total") == 1


@pytest.mark.parametrize("occasion", ["start-up", "reload"])
def test_a_silent_backend_delays_the_others_only_briefly_and_joins_later(ringway, http_backend, occasion):
    cluster = Cluster(ringway, http_backend, "a", health={**ONE_CHECK, "timeout": "1h"}, start=occasion == "reload")
    proxy = cluster.proxy
    hold_checks(cluster["d"])
    cluster.list_backends("abcd")
    proxy.write_config()
    if occasion == "reload":
        proxy.reload()
    else:
        proxy.start()
    before = placement(proxy, KEYS)
    assert set(before.values()) == {"a", "b", "c"}

    cluster["d"].release()
    wait_for_health(proxy, "d", True)
    after = placement(proxy, KEYS)
    assert moved_keys(before, after) == keys_of("d", after)


def test_start_up_does_not_need_a_live_backend(ringway, http_backend):
    address = net.free_address()
    proxy = ringway(make_config([{"name": "late", "address": address}], health=QUICK_CHECKS))
    assert proxy.fetch().status == 503
    http_backend("late", address)
    wait_for_health(proxy, "late", True)
    assert proxy.fetch().backend == "late"
