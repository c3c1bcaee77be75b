"""Which heads are accepted, which are refused, and how."""

import fcntl
import termios

import pytest

from harness.messages import CHUNKED, head, request, response
from harness.wait import wait_until


def send_bytewise(peer, data):
    """Each byte is a read of its own: a Unix socket tells its sender when everything sent has been taken."""
    for byte in data:
        wait_until(lambda: not any(fcntl.ioctl(peer.sock, termios.TIOCOUTQ, bytes(4))), "the proxy to read")
        peer.send(bytes([byte]))


@pytest.mark.parametrize("framing, body, trailers", [
    ("Content-Length: 5", b"hello", []),
    (CHUNKED, b"2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nX-Sum: 1\r\n\r\n", [("X-Sum", "1")]),
], ids=["sized", "chunked"])
def test_messages_split_at_every_byte_arrive_the_same(make_wire, framing, body, trailers):
    wire = make_wire("unix")
    send_bytewise(wire.client, b"\r\n" + request("/a?b", "X-Note: one two", framing, method="POST") + body)
    server, got = wire.backend.accept_request()
    assert (got.method, got.target, got.get("X-Note")) == ("POST", "/a?b", "one two")
    assert (got.body, got.trailers) == (b"hello", trailers)

    send_bytewise(server, response(103, body=None) + response(201, "X-Note: three", framing, body=None) + body)
    assert wire.client.read_response().status == 103
    got = wire.client.read_response()
    assert (got.status, got.get("X-Note"), got.body, got.trailers) == (201, "three", b"hello", trailers)


def test_a_bad_request_split_at_every_byte_is_still_refused(make_wire):
    wire = make_wire("unix")
    send_bytewise(wire.client, request("/", "X-A: 1", " folded"))
    assert wire.client.read_response().status == 400
    assert wire.backend.is_quiet()


def test_a_blank_line_before_a_request_is_skipped(wire):
    wire.client.send(b"\r\n")
    server = wire.exchange("/first", method="POST", body=b"x")
    wire.client.send(b"\r\n" + request("/second"))
    assert server.read_request().target == "/second"


def test_a_long_request_line_passes(wire):
    target = "/" + "a" * 8000
    assert wire.forward(target)[1].target == target


def test_a_head_just_within_the_limits_passes(wire):
    values = [f"{number:0230}" for number in range(255)]
    _, got = wire.forward("/", *(f"X-Fill: {value}" for value in values))
    assert got.all("X-Fill") == values


@pytest.mark.parametrize("data, status", [
    pytest.param(request("/" + "a" * 70_000), 414, id="request line"),
    pytest.param(b"GET /" + b"a" * 70_000, 414, id="request line that never ends"),
    pytest.param(request("/", "X-Fill: " + "a" * 70_000), 431, id="one field"),
    pytest.param(request("/", *["X-Fill: " + "a" * 1000] * 70), 431, id="many fields together"),
    pytest.param(request()[:-2] + b"X-Fill: " + b"a" * 70_000, 431, id="field that never ends"),
    pytest.param(request("/", *["X-Fill: a"] * 256), 431, id="field count"),
])
def test_an_oversize_request_head_is_refused(wire, data, status):
    wire.expect_refusal(data, status)


@pytest.mark.parametrize("limits, fields", [
    ({"head_bytes": 4096}, ["X-Fill: " + "a" * 5000]),
    ({"head_fields": 32}, ["X-Fill: a"] * 40),
], ids=["bytes", "fields"])
def test_head_limits_can_be_lowered(make_wire, limits, fields):
    wire = make_wire(listener={"limits": limits})
    wire.expect_refusal(request("/", *fields), 431)
    wire.client = wire.proxy.connect()
    wire.pending().respond(200, *fields)
    assert wire.client.read_response().status == 502


def test_head_limits_can_be_raised(make_wire):
    wire = make_wire(listener={"limits": {"head_bytes": 262_144, "head_fields": 1000}})
    fields = ["X-Fill: " + "a" * 300] * 600
    server, got = wire.forward("/", *fields)
    assert len(got.all("X-Fill")) == 600
    server.respond(200, *fields)
    assert len(wire.client.read_response().all("X-Fill")) == 600


@pytest.mark.parametrize("hosts", [
    [], ["a.test", "b.test"], ["a.test", "a.test"], ["a b"], ["a.test/path"], ["user@a.test"], ["a.test:http"], ["[::1"]
], ids=repr)
def test_a_missing_repeated_or_invalid_host_is_refused(wire, hosts):
    wire.expect_refusal(request("/", *(f"Host: {host}" for host in hosts), host=None), 400)


@pytest.mark.parametrize("host", ["Example.Test:8080", "192.0.2.1", "[2001:db8::1]:8080", "under_score.test."])
def test_a_valid_host_passes_unchanged(wire, host):
    assert wire.forward(host=host)[1].get("Host") == host


def test_an_http10_request_without_host_gets_the_backends_address(wire):
    assert wire.forward(host=None, version="1.0")[1].get("Host") == str(wire.backend.address)


BAD_FIELDS = {
    "bare CR": "X-A: 1\rX-B: 2",
    "NUL": "X-A: 1\x002",
    "folded with a space": "X-A: 1\r\n 2",
    "folded with a tab": "X-A: 1\r\n\t2",
    "no colon": "X-A",
    "no name": ": 1",
    "space in the name": "X A: 1",
}
BAD_REQUEST_FIELDS = {
    **BAD_FIELDS, "bare LF": "X-A: 1\nX-B: 2", "space before the colon": "X-A : 1", "tab before the colon": "X-A\t: 1"
}


@pytest.mark.parametrize("fault", BAD_REQUEST_FIELDS)
def test_a_malformed_request_field_is_refused(wire, fault):
    wire.expect_refusal(request("/", BAD_REQUEST_FIELDS[fault]), 400)


@pytest.mark.parametrize("data", [
    pytest.param(b"GET / HTTP/1.1\nHost: a\n\n", id="bare LF throughout"),
    pytest.param(head("GET / HTTP/1.1", " Host: a"), id="space before the first field"),
    pytest.param(head("GET /"), id="no version"),
    pytest.param(head("GET / http/1.1", "Host: a"), id="lower-case version"),
    pytest.param(request("/a b"), id="space in the target"),
    pytest.param(request("/a\rb"), id="CR in the target"),
    pytest.param(request("/a\0b"), id="NUL in the target"),
    pytest.param(request("relative"), id="target without a slash"),
    pytest.param(request("*"), id="asterisk without OPTIONS"),
    pytest.param(request(method="G(T"), id="method that is no token"),
])
def test_a_malformed_request_line_is_refused(wire, data):
    wire.expect_refusal(data, 400)


def test_another_major_version_is_refused(wire):
    wire.expect_refusal(request(version="2.0"), 505)


BAD_RESPONSES = {
    **{fault: response(200, line) for fault, line in BAD_FIELDS.items()},
    "not HTTP": b"SSH-2.0-server\r\n\r\n",
    "two-digit status": response(20),
    "four-digit status": response(2000),
    "too many bytes": response(200, "X-Fill: " + "a" * 70_000),
    "too many fields": response(200, *["X-Fill: a"] * 256),
}


@pytest.mark.parametrize("fault", BAD_RESPONSES)
def test_a_malformed_response_head_gives_502(wire, fault):
    server = wire.pending()
    server.send(BAD_RESPONSES[fault])
    got = wire.client.read_response()
    assert (got.status, got.get("X-A")) == (502, None)
    server.expect_end()


@pytest.mark.parametrize("data", [
    pytest.param(b"HTTP/1.1 200 OK\r\nX-A : 1\r\nContent-Length : 2\r\n\r\nok", id="space before the colon"),
    pytest.param(b"HTTP/1.1 200 OK\nX-A: 1\nContent-Length: 2\n\nok", id="bare LF"),
    pytest.param(b"HTTP/1.1 200\r\nX-A: 1\r\nContent-Length: 2\r\n\r\nok", id="no reason"),
])
def test_a_sloppy_response_head_is_forwarded_in_strict_form(wire, data):
    wire.pending().send(data)
    got = wire.client.read_response()
    assert (got.status, got.get("X-A"), got.body) == (200, "1", b"ok")
