"""When a backend connection is used again, and when it must not be."""

import pytest

from harness.config import make_config
from harness.messages import CHUNKED, LAST_CHUNK, response
from harness.wait import wait_until


def test_one_backend_connection_serves_client_after_client(ringway, http_backend):
    backend = http_backend()
    proxy = ringway({**make_config([backend]), "workers": 1})
    for fields, version in [([], "1.1"), (["Connection: close"], "1.1"), ([], "1.0")] * 5:
        assert proxy.fetch("/", *fields, version=version).status == 200
    assert backend.accepted == 1


def test_posts_reuse_a_connection_that_was_just_used(ringway, http_backend):
    backend = http_backend()
    client = ringway(make_config([backend])).connect()
    for _ in range(30):
        assert client.fetch(method="POST", body=b"x").status == 200
    assert backend.accepted < 5  # one, and another whenever the machine pauses for a second


@pytest.mark.parametrize("answer", [
    pytest.param(response(200, CHUNKED, body=None) + LAST_CHUNK, id="chunked"),
    pytest.param(response(500, body=b"sorry"), id="error"),
    pytest.param(response(200, "Connection: keep-alive", version="1.0"), id="1.0 with keep-alive"),
])
def test_a_connection_is_reused_after_a_whole_response(wire, answer):
    server = wire.pending()
    server.send(answer)
    wire.client.read_response()
    wire.client.send_request("/next")
    assert server.read_request().target == "/next"


def test_a_connection_is_not_reused_after_a_plain_http10_response(wire):
    server = wire.pending()
    server.respond(version="1.0")
    assert wire.client.read_response().status == 200
    server.expect_end()
    wire.exchange()


def test_an_idle_connection_that_the_backend_closes_is_dropped(wire):
    server = wire.exchange()
    server.half_close()
    server.expect_end()
    wire.exchange(method="POST", body=b"x")


def test_reuse_can_be_turned_off(make_wire):
    wire = make_wire(keepalive={"max": 0})
    for _ in range(2):
        wire.exchange().expect_end()


@pytest.mark.capped
def test_idle_connections_beyond_the_maximum_are_closed(make_wire):
    wire = make_wire(keepalive={"max": 2})
    clients = [wire.proxy.connect() for _ in range(5)]
    for client in clients:
        client.send_request()
    servers = [wire.backend.accept_request()[0] for _ in clients]
    for server in servers:
        server.respond()
    assert [client.read_response().status for client in clients] == [200] * 5
    wait_until(lambda: sum(server.is_quiet() for server in servers) <= 2)
    assert sum(server.is_quiet(0.05) for server in servers) == 2


@pytest.mark.parametrize("scheme", ["NTLM", "Negotiate", "ntlm"])
def test_a_connection_that_authenticated_stays_with_its_client(wire, scheme):
    private = wire.pending("/", f"Authorization: {scheme} aGVsbG8=")
    private.respond(401, f"WWW-Authenticate: {scheme} d2hv")
    assert wire.client.read_response().status == 401

    other = wire.proxy.connect()
    other.send_request("/other")
    shared, got = wire.backend.accept_request()
    assert got.target == "/other"
    shared.respond()
    assert other.read_response().status == 200

    for fields in ([f"Authorization: {scheme} bWU="], []):
        wire.client.send_request("/mine", *fields)
        assert private.read_request().target == "/mine"
        private.respond()
        assert wire.client.read_response().status == 200
    wire.client.close()
    private.expect_end()


def test_a_connection_that_carried_basic_authentication_is_shared(wire):
    server = wire.exchange("/", "Authorization: Basic YTpi")
    wire.proxy.connect().send_request("/other")
    assert server.read_request().target == "/other"
