"""When an HTTP connection becomes a tunnel, and what the tunnel does."""

import signal

import pytest

from harness.messages import WEBSOCKET, request, response

SWITCH = response(101, *WEBSOCKET, body=None)


@pytest.mark.parametrize("fields", [
    WEBSOCKET,
    ("connection: keep-alive, UPGRADE", "upgrade: WebSocket"),
    ("Connection: keep-alive", "Connection: upgrade", "Upgrade: websocket"),
], ids=" | ".join)
def test_an_upgrade_is_recognised_in_any_case_and_in_a_list(wire, fields):
    server, asked = wire.forward("/", *fields)
    server.send(SWITCH)
    answer = wire.client.read_response()
    assert answer.status == 101
    for message in (asked, answer):
        assert message.has_token("Connection", "upgrade") and message.has_token("Upgrade", "websocket")
    wire.client.send(b"\x00not HTTP\n")
    assert server.read(10) == b"\x00not HTTP\n"


@pytest.mark.parametrize("fields, version", [
    pytest.param(WEBSOCKET, "1.0", id="on 1.0"),
    pytest.param(["Upgrade: websocket"], "1.1", id="not named in Connection"),
    pytest.param(["Connection: upgraded", "Upgrade: websocket"], "1.1", id="another token"),
    pytest.param(["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"], "1.1", id="h2c"),
    pytest.param([], "1.1", id="none asked for"),
])
def test_an_ignored_upgrade_is_not_forwarded_and_cannot_be_granted(wire, fields, version):
    server, got = wire.forward("/", *fields, version=version)
    assert (got.get("Upgrade"), got.get("HTTP2-Settings")) == (None, None)
    assert not got.has_token("Connection", "upgrade")
    server.send(SWITCH)
    assert wire.client.read_response().status == 502
    server.expect_end()


def test_h2c_is_not_forwarded_beside_another_protocol(wire):
    _, got = wire.forward("/", "Connection: Upgrade", "Upgrade: h2c, websocket")
    assert not got.has_token("Upgrade", "h2c")


def test_a_switch_to_a_protocol_that_was_not_asked_for_gives_502(wire):
    wire.pending("/", *WEBSOCKET).respond(101, "Connection: Upgrade", "Upgrade: h2c", body=None)
    assert wire.client.read_response().status == 502


def test_websocket_fields_pass_unchanged(wire):
    asked = {
        "Sec-WebSocket-Key": "AAECAwQFBgcICQoLDA0ODw==",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Protocol": "chat, Other",
        "Sec-WebSocket-Extensions": "permessage-deflate; client_max_window_bits",
    }
    answered = {"Sec-WebSocket-Accept": "Bz3qJYTGdOe8gUSpLosEdiLKDrk=", "Sec-WebSocket-Protocol": "chat"}
    server, got = wire.forward("/", *WEBSOCKET, *map(": ".join, asked.items()))
    assert {name: got.get(name) for name in asked} == asked
    server.respond(101, *WEBSOCKET, *map(": ".join, answered.items()), body=None)
    got = wire.client.read_response()
    assert {name: got.get(name) for name in answered} == answered


@pytest.mark.parametrize("status", [200, 403, 426])
def test_a_declined_upgrade_stays_http(wire, status):
    wire.client.send(request("/", *WEBSOCKET) + request("/next", "X-Real-IP: 192.0.2.1"))
    server, _ = wire.backend.accept_request()
    assert server.is_quiet(0.05)
    server.respond(status, body=b"no")
    assert wire.client.read_response().status == status
    got = server.read_request()
    assert (got.target, got.get("X-Real-IP")) == ("/next", "127.0.0.1")


def test_bytes_that_come_with_the_switch_are_delivered(wire):
    wire.client.send(request("/", *WEBSOCKET) + b"early from the client")
    server, _ = wire.backend.accept_request()
    server.send(SWITCH + b"early from the backend")
    assert wire.client.read_response().status == 101
    assert wire.client.read(22) == b"early from the backend"
    assert server.read(21) == b"early from the client"


def test_a_tunnel_never_returns_to_keepalive(wire):
    server = wire.upgrade()
    wire.client.close()
    server.expect_eof()
    wire.client = wire.proxy.connect()
    wire.exchange()


def test_each_direction_of_a_tunnel_ends_by_itself(wire):
    server = wire.upgrade()
    wire.client.send(b"goodbye")
    wire.client.half_close()
    assert server.read_to_eof() == b"goodbye"
    server.send(b"farewell")
    server.close()
    assert wire.client.read_to_eof() == b"farewell"
    wire.proxy.wait_for_metric("ringway_backend_active", 0)


def test_a_reset_from_the_client_resets_the_backend(wire):
    server = wire.upgrade()
    wire.client.reset()
    server.expect_reset()


def test_a_reset_from_the_backend_resets_the_client(wire):
    wire.upgrade().reset()
    wire.client.expect_reset()


def test_an_open_tunnel_delays_a_stop_no_longer_than_its_limit(wire):
    server = wire.upgrade()
    wire.proxy.signal(signal.SIGTERM)
    assert wire.proxy.wait_for_exit() == 0
    wire.client.expect_end()
    server.expect_end()
