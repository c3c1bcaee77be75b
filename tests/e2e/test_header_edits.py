"""Setting and removing request and response headers, on a listener and on its routes."""

import pytest

from harness.cluster import KEYS, Cluster, placement
from harness.config import make_config, make_listener, make_pool
from harness.messages import WEBSOCKET
from harness.scripted import next_called
from harness.sessions import Site, answer_with, logged_out, pin_of
from test_check import File

STAMP = {"set": {"X-Stamp": "listener"}}


def values(message, *names):
    return [message.all(name) for name in names]


def test_private_headers_cross_the_proxy_unless_edits_stop_them(make_wire):
    def crossing(wire):
        server, got = wire.forward("/", "X-Role: admin", "X-Debug: 1")
        server.respond(200, "X-Powered-By: app/1.2")
        return values(got, "X-Role", "X-Debug") + values(wire.client.read_response(), "X-Powered-By", "X-Frame-Options")

    assert crossing(make_wire()) == [["admin"], ["1"], ["app/1.2"], []]
    assert crossing(make_wire(listener={
        "request_headers": {"set": {"X-Role": "guest"}, "remove": ["X-Debug"]},
        "response_headers": {"set": {"X-Frame-Options": "DENY"}, "remove": ["X-Powered-By"]},
    })) == [["guest"], [], [], ["DENY"]]


def test_an_edit_takes_every_field_of_its_name_in_any_case_and_no_other(make_wire):
    edits = {"set": {"X-Set": "a, b; c=\"$d {e}\""}, "remove": ["x-gone"]}
    wire = make_wire(listener={"request_headers": edits, "response_headers": edits})
    fields = ["x-set: 1", "X-Set-Too: 1", "X-GONE: 1", "X-Kept: 1", "X-SET: 2", "X-Gone: 2", "X-Kept: 2"]
    server, got = wire.forward("/", *fields)
    server.respond(200, *fields)
    for message in (got, wire.client.read_response()):
        assert values(message, "X-Set", "X-Gone", "X-Set-Too", "X-Kept") == [
            [edits["set"]["X-Set"]], [], ["1"], ["1", "2"]]


def test_the_listeners_edits_come_first_and_then_those_of_the_route_taken(ringway, http_backend):
    outer = {"set": {"X-Outer": "listener", "X-Both": "listener", "X-Undone": "listener"}, "remove": ["X-Restored"]}
    inner = {"set": {"X-Both": "route", "X-Restored": "route"}, "remove": ["X-Undone"]}
    site = Site(ringway, http_backend, "a", listener={
        "request_headers": outer, "response_headers": outer,
        "routes": [{"path_prefix": "/edited", "pool": "app", "request_headers": inner, "response_headers": inner},
                   {"path_prefix": "/plain", "pool": "app"}]})
    client = site.proxy.connect()
    for target, expected in [("/edited", [["listener"], ["route"], [], ["route"]]),
                             ("/plain", [["listener"], ["listener"], ["listener"], []]),
                             ("/unrouted", [["listener"], ["listener"], ["listener"], []])]:
        response = client.fetch(target, "X-Restored: peer", *answer_with("X-Restored: peer"))
        for message in (site["a"].requests[-1], response):
            assert values(message, "X-Outer", "X-Both", "X-Undone", "X-Restored") == expected, target


def test_request_edits_come_after_the_forwarding_headers(make_wire):
    edits = {"set": {"X-Forwarded-Proto": "https"}, "remove": ["Forwarded", "Via", "X-Real-IP"]}
    _, got = make_wire(listener={"request_headers": edits}).forward()
    assert values(got, "X-Forwarded-Proto", "Forwarded", "Via", "X-Real-IP", "X-Forwarded-For") == [
        ["https"], [], [], [], ["127.0.0.1"]]


def test_naming_a_field_in_connection_does_not_undo_its_edit(make_wire):
    wire = make_wire(listener={"request_headers": STAMP, "response_headers": STAMP})
    server, got = wire.forward("/", "Connection: X-Stamp", "X-Stamp: client")
    server.respond(200, "Connection: X-Stamp")
    assert got.all("X-Stamp") == wire.client.read_response().all("X-Stamp") == ["listener"]


@pytest.mark.parametrize("target, options", [
    ("/x", {}), ("http://example.test/x", {}), ("/x", {"host": None, "version": "1.0"}),
], ids=["Host", "absolute target", "no Host"])
def test_host_can_be_set(make_wire, target, options):
    _, got = make_wire(listener={"request_headers": {"set": {"Host": "inner.test"}}}).forward(target, **options)
    assert (got.target, got.all("Host")) == ("/x", ["inner.test"])
    assert got.get("X-Forwarded-Host") == options.get("host", "example.test")


def test_a_route_is_chosen_by_the_host_that_the_client_sent(ringway, http_backend):
    listener = make_listener(request_headers={"set": {"Host": "inner.test"}}, routes=[
        {"host": "inner.test", "pool": "inner"}, {"host": "example.test", "pool": "outer"}])
    pools = {name: make_pool([http_backend(name)]) for name in ("app", "inner", "outer")}
    assert ringway({"listeners": {"web": listener}, "pools": pools}).fetch().backend == "outer"


@pytest.mark.parametrize("key, field, edits", [
    ("header:X-User", "X-User: user{}", {"remove": ["X-User"]}),
    ("header:X-User", "X-User: user{}", {"set": {"X-User": "one"}}),
    ("cookie:sid", "Cookie: sid={}", {"remove": ["Cookie"]}),
    ("host", "Host: h{}.test", {"set": {"Host": "inner.test"}}),
], ids=["removed header", "set header", "removed cookie", "set host"])
def test_the_key_is_taken_before_the_edits(ringway, http_backend, key, field, edits):
    def placed():
        host = None if key == "host" else "example.test"
        return [client.fetch("/", field.format(number), host=host).backend for number in range(20)]

    proxy = Cluster(ringway, http_backend, key=key).proxy
    client = proxy.connect()
    before = placed()
    proxy.config["listeners"]["web"]["request_headers"] = edits
    proxy.reload()
    assert placed() == before and len(set(before)) == 3


def test_request_edits_survive_a_retry_even_across_a_reload(ringway, scripted_backend):
    backends = [scripted_backend() for _ in range(3)]
    edits = {"set": {"X-Stamp": "first", "Host": "inner.test"}, "remove": ["X-Debug"]}
    proxy = ringway(make_config(backends, listener={"request_headers": edits, "response_headers": STAMP}))
    client = proxy.connect()
    client.send_request("/", "X-Debug: 1", "X-Stamp: client")
    server, first = next_called(backends).accept_request()
    assert values(first, "X-Stamp", "Host", "X-Debug") == [["first"], ["inner.test"], []]

    edits["set"]["X-Stamp"] = "later"
    proxy.reload()
    server.close()
    server, second = next_called(backends).accept_request()
    assert second.fields == first.fields
    server.respond()
    assert client.read_response().all("X-Stamp") == ["listener"]


def test_request_edits_survive_a_failed_connect(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", listener={"request_headers": STAMP})
    cluster["a"].kill()
    assert set(placement(cluster.proxy, KEYS[:20]).values()) == {"b"}
    assert cluster.proxy.metrics().total("ringway_retries_total") > 0
    assert [got.all("X-Stamp") for got in cluster["b"].requests] == [["listener"]] * 20


def test_an_upgrade_is_edited_both_ways(make_wire):
    wire = make_wire(listener={"request_headers": STAMP, "response_headers": STAMP})
    server, got = wire.forward("/", *WEBSOCKET)
    server.respond(101, *WEBSOCKET, body=None)
    response = wire.client.read_response()
    assert (response.status, got.all("X-Stamp"), response.all("X-Stamp")) == (101, ["listener"], ["listener"])


def test_a_head_with_as_many_fields_as_allowed_still_takes_its_edits(make_wire):
    edits = {"set": {f"X-Set-{number}": "1" for number in range(40)}}
    wire = make_wire(listener={"limits": {"head_fields": 8}, "request_headers": edits, "response_headers": edits})
    fields = [f"X-Own-{number}: 1" for number in range(7)]
    server, got = wire.forward("/", *fields)
    server.respond(200, *fields)
    for message in (got, wire.client.read_response()):
        assert sum(name.startswith(("X-Set-", "X-Own-")) for name, _ in message.fields) == 47


@pytest.mark.parametrize("status", [502, 503, 504])
def test_response_edits_apply_to_the_proxys_own_errors(make_wire, status):
    route = {"path_prefix": "/api", "pool": "app", "response_headers": {"set": {"Access-Control-Allow-Origin": "*"}}}
    wire = make_wire(listener={"response_headers": STAMP, "routes": [route]},
                     timeouts={"response_head": "50ms" if status == 504 else "1m"})
    if status == 503:
        wire.backend.stop_listening()
    wire.client.send_request("/api", method="POST", body=b"")
    if status == 502:
        wire.backend.accept_request()[0].close()
    response = wire.client.read_response()
    assert response.status == status
    assert values(response, "X-Stamp", "Access-Control-Allow-Origin") == [["listener"], ["*"]]


def test_the_listeners_response_edits_apply_to_its_404(ringway, http_backend):
    route = {"path_prefix": "/api", "pool": "app", "response_headers": {"set": {"X-Route": "api"}}}
    config = make_config([http_backend()], listener={"response_headers": STAMP, "routes": [route]})
    del config["listeners"]["web"]["pool"]
    client = ringway(config).connect()
    assert client.fetch("/api").all("X-Route") == ["api"]
    response = client.fetch("/other")
    assert (response.status, values(response, "X-Stamp", "X-Route")) == (404, [["listener"], []])


def test_response_edits_cannot_put_a_pin_into_a_shared_cache(ringway, http_backend):
    edits = {"set": {"Cache-Control": "public, max-age=60", "CDN-Cache-Control": "max-age=600"}}
    site = Site(ringway, http_backend, listener={"response_headers": edits})
    assert values(site.fetch(), *edits["set"]) == [["public, max-age=60"], ["max-age=600"]]
    response = site.fetch("/login")
    assert pin_of(response) and sorted(response.items("Cache-Control")) == ["max-age=60", "private"]
    assert response.all("CDN-Cache-Control") == []


def test_removing_set_cookie_does_not_remove_the_pin(ringway, http_backend):
    site = Site(ringway, http_backend, key="client_ip", pin={"when": "always"},
                listener={"response_headers": {"remove": ["Set-Cookie"]}})
    response = site.fetch("/login")
    assert pin_of(response) and len(response.all("Set-Cookie")) == 1


def test_sessions_are_kept_through_edits(ringway, http_backend):
    edits = {"set": {"Host": "inner.test", "X-Stamp": "listener"}, "remove": ["X-Forwarded-For"]}
    site = Site(ringway, http_backend, listener={"trusted_proxies": ["127.0.0.1"], "request_headers": edits})
    visitors = site.log_in(20)
    assert len({visitor.home for visitor in visitors}) > 1 and logged_out(visitors) == []


@pytest.mark.parametrize("setting, cause", [
    ('request_headers: {set: {X-A: "1\\r\\nX-B: 2"}}', "X-A"),
    ("response_headers: {set: {'X A': '1'}}", "X A"),
    ("request_headers: {set: {Content-Length: '0'}}", "Content-Length"),
    ("response_headers: {remove: [Transfer-Encoding]}", "Transfer-Encoding"),
    ("response_headers: {set: {Connection: close}}", "Connection"),
    ("request_headers: {remove: [Host]}", "Host"),
])
def test_an_edit_that_would_break_the_message_is_refused_with_its_line(ringway, http_backend, setting, cause):
    file = File(ringway, http_backend("a"), http_backend("b"))
    text = file.edited(("pool: app", f"pool: app\n    {setting}"))
    [(line, _, said)] = file.problems(text)
    assert text.splitlines()[line - 1].strip() == setting
    assert cause.lower() in said.lower()
