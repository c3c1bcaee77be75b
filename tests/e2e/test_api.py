"""The admin API: that it is as documented, what it reports, who may change what, and what bad requests get."""

import json
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import messages
from harness.api import checked, error_of, operation_for, operations, over_socket, over_tcp, pool_path, state_path
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, keys_of, placement, wait_for_health
from harness.config import make_config, make_listener, make_pool
from harness.observe import reloads
from harness.wait import wait_until

MIB = 2**20
TOKEN = "0123456789abcdef" * 4
OTHER_TOKEN = "fedcba9876543210" * 4

READS = [("GET", "/api/v1/status", None), ("GET", pool_path("ring"), None)]
PRIVATE = [("GET", pool_path("hot-keys"), None), ("POST", pool_path("explain"), {"keys": ["/k"], "successors": 2})]
CHANGES = [("PUT", state_path("a"), {"state": "drain"}), ("POST", "/api/v1/reload", {"force": True})]


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="abc", **settings: Cluster(ringway, http_backend, names, **settings)


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


@pytest.fixture
def guarded(make_cluster):
    """A proxy whose admin port has a token."""
    proxy = make_cluster(start=False).proxy
    (proxy.directory / "admin.token").write_text(f"{TOKEN}\n")
    proxy.config["admin"]["token_file"] = "admin.token"
    proxy.write_config()
    return proxy.start()


def bearer(token):
    return f"Authorization: Bearer {token}"


def assert_unchanged(proxy):
    assert over_socket(proxy).backends("state") == dict.fromkeys("abc", "active")
    assert reloads(proxy) == (0, 0)


# What it reports

def test_the_control_socket_serves_every_documented_operation(cluster):
    api, calls = over_socket(cluster.proxy), READS + PRIVATE + CHANGES
    placement(cluster.proxy, ["/k"] * 5)
    called = {operation_for(method, target) for method, target, _ in calls}
    assert called == set(operations()) - {operation_for("POST", "/api/v1/upgrade")}
    assert [api.call(*call).status for call in calls] == [200] * len(calls)


def test_status_describes_the_process_and_its_listeners(make_cluster):
    began = time.time()
    proxy = make_cluster().proxy
    status = over_tcp(proxy).status()
    assert began - 1 <= status["started"] <= status["now"] <= time.time() + 1
    assert (status["workers"], status["phase"], status["last_reload"]["ok"]) == (2, "serving", True)
    assert status["listeners"] == [{"name": "web", "listen": str(proxy.address()), "protocol": "http", "active": 0}]

    proxy.write_file("pools: [")
    assert over_socket(proxy).call("POST", "/api/v1/reload").status == 409
    assert over_tcp(proxy).status()["last_reload"]["ok"] is False


def test_status_agrees_with_the_traffic_and_the_metrics(cluster):
    proxy, api = cluster.proxy, over_tcp(cluster.proxy)
    placed = placement(proxy)
    api.wait_for("served", Counter(placed.values()))
    cluster["b"].hold()
    proxy.connect().send_request(keys_of("b", placed)[0])
    api.wait_for("active", {"a": 0, "b": 1, "c": 0})

    metrics = proxy.wait_for_metric("ringway_backend_keyspace_ratio", pytest.approx(1))
    assert api.backends("share") == pytest.approx(metrics.by("backend", "ringway_backend_keyspace_ratio"))
    assert api.backends("address") == {name: str(cluster[name].address) for name in "abc"}
    pool, [(info, _)] = api.pool(), metrics.series("ringway_ring_info")
    assert (pool["fingerprint"], pool["live_fingerprint"]) == (info["fingerprint"], info["live_fingerprint"])
    assert (pool["key"], pool["algorithm"], pool["strict"]) == (["path"], "ring", False)


def test_status_counts_errors_and_queued_requests(make_cluster):
    cluster = make_cluster("ab", passive=NO_EJECTION, capacity={"max_active": 1})
    proxy, api = cluster.proxy, over_tcp(cluster.proxy)
    placed = placement(proxy)
    cluster["a"].kill()
    assert proxy.fetch(keys_of("a", placed)[0]).backend == "b"
    api.wait_for("errors", {"a": 1, "b": 0})

    cluster["b"].hold()
    for _ in range(3):
        proxy.connect().send_request(keys_of("b", placed)[0])
    api.wait_for("queued", {"a": 0, "b": 2})


def test_status_gives_the_cause_of_a_failure_and_the_progress_of_a_ramp(make_cluster):
    cluster = make_cluster(health=QUICK_CHECKS, slow_start="1h")
    api = over_tcp(cluster.proxy)
    before = api.pool()
    cluster["a"].health_status = 503
    api.wait_for("up", {"a": False, "b": True, "c": True})
    assert "503" in api.backends("cause")["a"] and api.backends("cause")["b"] is None
    assert api.pool()["fingerprint"] == before["fingerprint"]
    assert api.pool()["live_fingerprint"] != before["live_fingerprint"]

    cluster.reload("abcd")
    wait_for_health(cluster.proxy, "d", True)
    wait_until(lambda: api.backends("ramp")["d"] is not None, "d's ramp")
    assert api.backends("ramp")["d"] < 0.1 and api.backends("ramp")["b"] is None


def test_changes_are_listed_newest_first_with_what_each_moved(cluster):
    api = over_socket(cluster.proxy)
    cluster.list_backends("abcd")
    cluster.proxy.write_config()
    by_reload = api.ok("POST", "/api/v1/reload")["pools"]["app"]["moved"]
    by_command = api.set_state("a", "disabled")["moved"]
    latest, earlier = api.pool()["changes"][:2]
    assert (earlier["cause"], earlier["changes"], earlier["moved"]) == ("reload", ["added d"], by_reload)
    assert (latest["cause"], latest["moved"]) == ("admin", by_command)
    assert earlier["time"] <= latest["time"] <= time.time() + 1


def test_the_ring_samples_show_only_a_disabled_backends_keys_moving(cluster):
    def owners():
        ring = over_tcp(cluster.proxy).ok("GET", pool_path("ring"))
        return [ring["backends"][slot] if slot >= 0 else None for slot in ring["slots"]]

    api, before = over_socket(cluster.proxy), owners()
    assert Counter(before) == pytest.approx(dict.fromkeys("abc", 240), abs=60)
    api.set_state("a", "disabled")
    assert [old != new for old, new in zip(before, owners(), strict=True)] == [old == "a" for old in before]
    api.set_state("b", "disabled")
    api.set_state("c", "disabled")
    assert owners() == [None] * 720


def test_explain_gives_the_owners_that_traffic_finds(cluster):
    answers = over_socket(cluster.proxy).ok("POST", pool_path("explain"), {"keys": KEYS, "successors": 1})
    assert {answer["key"]: answer["owner"] for answer in answers} == placement(cluster.proxy)
    assert {len(answer["successors"]) for answer in answers} == {1}


def test_names_stay_text_in_paths_and_json(ringway, http_backend):
    name, pool = 'a/b "<i>" 100%25+é?#', "café & co"
    backends = [SimpleNamespace(name=name, address=http_backend().address), http_backend("b")]
    api = over_socket(ringway({"listeners": {"web": make_listener(pool)}, "pools": {pool: make_pool(backends)}}))
    api.set_state(name, "disabled", pool)
    assert api.backends("state", pool) == {name: "disabled", "b": "active"}


def test_status_can_be_narrowed_to_a_pool(ringway, http_backend):
    config = make_config([http_backend()])
    config["listeners"]["other"] = make_listener("cache")
    config["pools"]["cache"] = make_pool([http_backend()])
    api = over_tcp(ringway(config))
    assert {pool["name"] for pool in api.status()["pools"]} == {"app", "cache"}
    assert api.pool("cache")["name"] == "cache"


# Who may do what

def test_without_a_token_file_the_admin_port_is_read_only(cluster):
    for api in over_tcp(cluster.proxy), over_tcp(cluster.proxy, bearer(TOKEN)):
        assert [api.call(*call).status for call in READS] == [200, 200]
        for call in CHANGES:
            assert "token_file" in error_of(api.call(*call), 403)
    assert_unchanged(cluster.proxy)


def test_changes_need_the_token_and_reads_do_not(guarded):
    wrong = [bearer(OTHER_TOKEN), bearer(TOKEN[:-1]), bearer(f"{TOKEN}0"), bearer(""), f"Authorization: Basic {TOKEN}"]
    for api in [over_tcp(guarded), *(over_tcp(guarded, field) for field in wrong)]:
        for call in CHANGES:
            response = api.call(*call)
            assert TOKEN not in error_of(response, 401)
            assert response.get("WWW-Authenticate").startswith("Bearer")
    assert [over_tcp(guarded).call(*call).status for call in READS] == [200, 200]
    assert_unchanged(guarded)

    assert [over_tcp(guarded, bearer(TOKEN)).call(*call).status for call in CHANGES] == [200, 200]
    assert (over_tcp(guarded).backends("state")["a"], reloads(guarded)) == ("drain", (1, 0))
    assert over_socket(guarded).set_state("a", "active")["state"] == "active"
    assert TOKEN not in guarded.log


def test_a_reload_changes_the_token(guarded):
    def statuses():
        return [over_tcp(guarded, bearer(token)).call(*CHANGES[0]).status for token in (TOKEN, OTHER_TOKEN)]

    for tokens, expected in [([OTHER_TOKEN, TOKEN], [200, 200]), ([OTHER_TOKEN], [401, 200])]:
        (guarded.directory / "admin.token").write_text("\r\n".join(tokens))
        guarded.reload()
        assert statuses() == expected
    del guarded.config["admin"]["token_file"]
    guarded.reload()
    assert statuses() == [403, 403]


def test_keys_are_not_served_on_the_admin_port_even_with_the_token(guarded):
    for api in over_tcp(guarded), over_tcp(guarded, bearer(TOKEN)):
        for call in PRIVATE:
            assert "control socket" in error_of(api.call(*call), 403)


def test_no_key_or_client_address_appears_on_the_admin_port(make_cluster):
    proxy = make_cluster(key=["cookie:sid", "client_ip"]).proxy
    client = proxy.connect(source="127.9.8.7")
    for _ in range(5):
        client.fetch("/", "Cookie: sid=secret-session")
        client.fetch("/")
    private = ["secret-session", *(entry.get("key") or entry["digest"] for entry in over_socket(proxy).hot_keys())]
    assert len(private) == 3 and "127.9.8.7" in private

    shown = [over_tcp(proxy).call(*call).body for call in READS]
    shown += [proxy.admin(path).body for path in ("/", "/metrics")]
    assert [text for text in private if any(text.encode() in body for body in shown)] == []


def test_a_web_page_can_change_nothing(guarded):
    api = over_tcp(guarded, bearer(TOKEN))
    for origin in ["https://shop.example", "null", f"http://{guarded.admin_address}"]:
        for call in CHANGES:
            error_of(api.call(*call, f"Origin: {origin}"), 403)
    preflight = ["Origin: https://shop.example", "Access-Control-Request-Method: PUT"]
    error_of(over_tcp(guarded).call("OPTIONS", state_path("a"), None, *preflight))
    assert_unchanged(guarded)


# Bad requests

MALFORMED = [b"{", b"[]", b"7", b"\xff\xfe", b"{} {}", b"[" * 100_000]
WRONG_BODIES = {
    ("PUT", state_path("a")): [
        b"", {}, {"state": "asleep"}, {"state": 1}, {"state": None}, {"stat": "drain"}, b'{"state": "drain"} x',
        b'{"state": "active", "state": "drain"}'],
    ("POST", "/api/v1/reload"): [{"force": "yes"}, {"force": 1}, {"froce": True}],
    ("POST", pool_path("explain")): [
        b"", {}, {"keys": "k"}, {"keys": [1]}, *({"keys": ["k"], "successors": count} for count in (-1, 1.5, "2"))],
}


@pytest.mark.parametrize("method, target", WRONG_BODIES)
def test_a_malformed_body_gets_a_json_error_and_changes_nothing(cluster, method, target):
    api, bodies = over_socket(cluster.proxy), MALFORMED + WRONG_BODIES[method, target]
    assert [body for body in bodies if api.call(method, target, body).status != 400] == []
    assert_unchanged(cluster.proxy)


@pytest.mark.capped
def test_a_body_may_have_one_mebibyte(cluster):
    api, body = over_socket(cluster.proxy), json.dumps({"state": "drain"}).encode()
    with api.connect() as client:
        client.send_request(state_path("a"), f"Content-Length: {MIB + 1}", method="PUT")
        error_of(checked("PUT", state_path("a"), client.read_response()), 413)
    with api.connect() as client:
        client.send_request(state_path("a"), messages.CHUNKED, method="PUT")
        client.send(messages.chunk(body.ljust(MIB)) + messages.chunk(b" ") + messages.LAST_CHUNK)
        error_of(checked("PUT", state_path("a"), client.read_response()), 413)
    assert_unchanged(cluster.proxy)
    assert api.ok("PUT", state_path("a"), body.ljust(MIB))["state"] == "drain"


def test_a_request_that_is_cut_short_changes_nothing(cluster):
    with over_socket(cluster.proxy).connect() as client:
        client.send(messages.request(state_path("a"), method="PUT", body=b'{"state": "drain"}  ')[:-1])
        client.half_close()
        assert not client.read_to_end().startswith(b"HTTP/1.1 200")
    assert_unchanged(cluster.proxy)


def test_a_request_that_is_not_valid_http_gets_a_json_error(cluster):
    for field, status in ("Content-Length: many", 400), (f"X-Padding: {'x' * 70_000}", 431):
        with over_tcp(cluster.proxy).connect() as client:
            response = client.fetch(state_path("a"), field, method="PUT")
        assert response.status == status
        error_of(checked("PUT", state_path("a"), response))


def test_a_wrong_path_or_method_gets_a_json_error(cluster):
    api = over_socket(cluster.proxy)
    for target in ["/api/v1/nothing", "/api/v1/pools", pool_path("ring/more"), "/api/v2/status"]:
        error_of(api.call("GET", target), 404)
    for target in ["/api/v1/pools/%zz/ring", "/api/v1/pools/%ff%00/ring", "/api/v1/status?pool=%ff"]:
        error_of(api.call("GET", target), 400, 404)
    for method, target, allowed in [
            ("GET", "/api/v1/reload", "POST"), ("POST", state_path("a"), "PUT"), ("DELETE", "/api/v1/status", "GET")]:
        response = api.call(method, target)
        assert error_of(response, 405) and response.has_token("Allow", allowed)
    assert_unchanged(cluster.proxy)


def test_a_wrong_name_lists_the_near_matches(make_cluster):
    api = over_socket(make_cluster(["london", "lisbon", "reykjavik"]).proxy)
    for method, target, body in READS[1:] + PRIVATE + CHANGES[:1] + [("GET", "/api/v1/status?pool=app", None)]:
        assert "did you mean app" in error_of(api.call(method, target.replace("app", "apq"), body), 404)
    error = error_of(api.call("PUT", state_path("lodnon"), {"state": "drain"}), 404)
    assert "london" in error and "reykjavik" not in error
