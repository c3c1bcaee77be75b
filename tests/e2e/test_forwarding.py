"""What the proxy changes in a message, what it leaves alone, and what it answers itself."""

import time
from email.utils import format_datetime, parsedate_to_datetime

import pytest

from harness.config import make_config
from harness.messages import HOST, head, request

HOP_BY_HOP = ["Keep-Alive: timeout=5", "Proxy-Connection: keep-alive", "TE: gzip", "Upgrade: other/1"]
NAMED = ["Connection: x-one , X-TWO", "X-One: 1", "x-two: 2", "X-Three: 3", "Connection: X-Three", "X-Kept: 4"]


def assert_only_end_to_end_fields(message):
    for name in ("Keep-Alive", "Proxy-Connection", "TE", "Upgrade", "X-One", "X-Two", "X-Three"):
        assert message.all(name) == [], name
    assert message.items("Connection") in ([], ["keep-alive"])
    assert message.get("X-Kept") == "4"


def test_hop_by_hop_fields_are_removed_from_a_request(wire):
    assert_only_end_to_end_fields(wire.forward("/", *HOP_BY_HOP, *NAMED)[1])


def test_hop_by_hop_fields_are_removed_from_a_response(wire):
    wire.pending().respond(200, *HOP_BY_HOP, *NAMED)
    assert_only_end_to_end_fields(wire.client.read_response())


def test_connection_cannot_remove_what_the_proxy_writes(wire):
    names = "Host, Content-Length, X-Forwarded-For, X-Real-IP, Forwarded, Via"
    server, got = wire.forward("/", f"Connection: {names}", method="POST", body=b"hello")
    assert (got.get("Host"), got.body, got.get("Via")) == (HOST, b"hello", "1.1 ringway")
    assert got.get("X-Forwarded-For") == got.get("X-Real-IP") == "127.0.0.1"
    assert "for=127.0.0.1" in got.get("Forwarded")
    server.respond(200, "Connection: Content-Length", body=b"ok")
    got = wire.client.read_response()
    assert (got.get("Content-Length"), got.body) == ("2", b"ok")


def test_unknown_fields_pass_in_order(wire):
    fields = [("X-b", "2"), ("X-A", "1"), ("X-b", "1"), ("X-Empty", ""), ("X_Odd.~", 'a\t "b",\xc3\xa9'), ("X-b", "3")]
    lines = [f"{name}: {value}" for name, value in fields]
    server, got = wire.forward("/", *lines)
    assert [field for field in got.fields if field in fields] == fields
    server.respond(200, *lines)
    assert [field for field in wire.client.read_response().fields if field in fields] == fields


@pytest.mark.parametrize("method", ["PROPFIND", "M-SEARCH", "FROBNICATE", "get"])
def test_unknown_methods_pass(wire, method):
    assert wire.forward(method=method)[1].method == method


@pytest.mark.parametrize("status", [299, 418, 500, 599, 799])
def test_any_status_passes_with_its_reason(wire, status):
    wire.pending().send(head(f"HTTP/1.1 {status} Quite Unusual", "Content-Length: 2") + b"ok")
    got = wire.client.read_response()
    assert (got.status, got.reason, got.body) == (status, "Quite Unusual", b"ok")


@pytest.mark.parametrize("target", [
    "/a/../b/./c//d", "//a", "/%2f%2F%41%00%zz%", "/?", "/a;b=c?d=e&d=f+g??", "/{a}|[b]^`?q={\"c\"}|\\",
    "/café/日本?q=ü".encode().decode("latin-1"),
], ids=ascii)
def test_the_target_passes_unchanged(wire, target):
    assert wire.forward(target)[1].target == target


def test_options_asterisk_passes(wire):
    _, got = wire.forward("*", method="OPTIONS")
    assert (got.method, got.target) == ("OPTIONS", "*")


def test_connect_is_refused(wire):
    authority = str(wire.backend.address)
    assert wire.client.fetch(authority, method="CONNECT", host=authority).status == 405
    assert wire.backend.is_quiet()


@pytest.mark.parametrize("target, host, path", [
    ("http://other.test:81/a?b", "other.test:81", "/a?b"),
    ("HTTP://other.test", "other.test", "/"),
    ("http://other.test?b", "other.test", "/?b"),
    ("http://[2001:db8::1]:81/a", "[2001:db8::1]:81", "/a"),
])
def test_the_authority_of_an_absolute_target_replaces_host(wire, target, host, path):
    _, got = wire.forward(target)
    assert (got.target, got.get("Host"), got.get("X-Forwarded-Host")) == (path, host, host)


@pytest.mark.parametrize("target", ["http://user@other.test/", "http:///a"])
def test_an_absolute_target_with_a_bad_authority_is_refused(wire, target):
    wire.expect_refusal(request(target), 400)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_the_proxy_speaks_its_own_version_and_names_the_clients_in_via(wire, version):
    server, got = wire.forward(version=version)
    assert (got.version, got.get("Via")) == ("HTTP/1.1", f"{version} ringway")
    server.respond(version="1.0")
    assert wire.client.read_response().version == "HTTP/1.1"


def test_via_is_extended(wire):
    _, got = wire.forward("/", "Via: 1.0 first, 1.1 second", "Via: 1.1 third")
    assert got.items("Via") == ["1.0 first", "1.1 second", "1.1 third", "1.1 ringway"]


@pytest.mark.parametrize("method, status", [("OPTIONS", 200), ("TRACE", 405)])
def test_max_forwards_zero_is_answered_by_the_proxy(wire, method, status):
    assert wire.client.fetch("/", "Max-Forwards: 0", method=method).status == status
    assert wire.backend.is_quiet()


@pytest.mark.parametrize("method, sent, forwarded", [("OPTIONS", 1, 0), ("TRACE", 10, 9), ("GET", 0, 0), ("GET", 5, 5)])
def test_max_forwards_counts_down_on_options_and_trace_only(wire, method, sent, forwarded):
    assert wire.forward("/", f"Max-Forwards: {sent}", method=method)[1].get("Max-Forwards") == str(forwarded)


def test_a_forwarding_loop_ends(ringway, new_address):
    address = new_address()
    proxy = ringway(make_config([address], listener={"listen": address}))
    assert proxy.fetch().status == 508


def test_a_request_may_pass_ringway_ten_times_and_no_more(wire):
    assert wire.proxy.fetch("/", *["Via: 1.1 ringway, 1.0 ringway"] * 5).status == 508
    _, got = wire.forward("/", *["Via: 1.1 ringway, 1.1 other"] * 9)
    assert got.items("Via").count("1.1 ringway") == 10


def test_a_response_without_a_date_gets_one(wire):
    before = time.time()
    wire.pending().respond()
    text = wire.client.read_response().get("Date")
    date = parsedate_to_datetime(text)
    assert format_datetime(date, usegmt=True) == text
    assert before - 5 <= date.timestamp() <= time.time()


def test_dates_ranges_validators_and_encodings_are_untouched(wire):
    asked = {"Range": "bytes=0-255", "If-Range": '"v1"', "If-None-Match": 'W/"v0"', "Accept-Encoding": "gzip, br"}
    answered = {
        "Date": "Sun, 06 Nov 1994 08:49:37 GMT",
        "Last-Modified": "Sat, 05 Nov 1994 08:49:37 GMT",
        "ETag": '"v1"',
        "Content-Range": "bytes 0-255/1000",
        "Content-Encoding": "gzip",
    }
    server, got = wire.forward("/", *map(": ".join, asked.items()))
    assert {name: got.get(name) for name in asked} == asked
    server.respond(206, *map(": ".join, answered.items()), body=bytes(range(256)))
    got = wire.client.read_response()
    assert {name: got.get(name) for name in answered} == answered
    assert (got.status, got.body) == (206, bytes(range(256)))


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\nContent-"], ids=["nothing", "half a head"])
@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_backend_that_hangs_up_without_answering_gives_502(wire, sent, ending):
    server = wire.pending(method="POST", body=b"")
    server.send(sent)
    getattr(server, ending)()
    assert wire.client.read_response().status == 502


@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_with_no_backend_to_connect_to_the_answer_is_503(ringway, new_address, family):
    proxy = ringway(make_config([new_address(family) for _ in range(3)]))
    got = proxy.fetch()
    assert got.status == 503
    assert got.get("Date")
