"""1xx responses, and final responses that come before the request has ended."""

import pytest

from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response

INTERIM = response(100, body=None) + response(103, "Link: </a.css>", body=None) + response(199, body=None)


def start_upload(wire, *fields):
    """Sends only a head, and returns the backend connection once that has come."""
    wire.client.send_request("/", *fields, method="POST")
    server = wire.backend.accept()
    return server, server.read_request_head()


def test_every_interim_response_is_forwarded_as_it_comes(wire):
    server = wire.pending()
    server.send(INTERIM)
    got = [wire.client.read_response() for _ in range(3)]
    assert [(each.status, each.get("Link")) for each in got] == [(100, None), (103, "</a.css>"), (199, None)]
    server.respond(body=b"final")
    final = wire.client.read_response()
    assert (final.status, final.body, final.get("Link")) == (200, b"final", None)


def test_an_http10_client_gets_only_the_final_response(wire):
    wire.pending(version="1.0").send(INTERIM + response(body=b"final"))
    got = wire.client.read_response()
    assert (got.status, got.body) == (200, b"final")


def test_expect_continue_goes_to_the_backend_before_the_body(wire):
    server, started = start_upload(wire, "Expect: 100-continue", "Content-Length: 5")
    assert started.get("Expect") == "100-continue"
    assert wire.client.is_quiet()
    server.respond(100, body=None)
    assert wire.client.read_response().status == 100
    wire.client.send(b"hello")
    assert server.read_body(started).body == b"hello"
    server.respond(201)
    assert wire.client.read_response().status == 201


def test_a_client_need_not_wait_for_continue(wire):
    server, got = wire.forward("/", "Expect: 100-continue", method="POST", body=b"hello")
    assert got.body == b"hello"
    server.respond(201)
    assert wire.client.read_response().status == 201


def test_a_refused_expectation_closes_both_connections(wire):
    server, _ = start_upload(wire, "Expect: 100-continue", "Content-Length: 5")
    server.respond(417)
    assert wire.client.read_response().status == 417
    wire.client.expect_eof()
    server.expect_end()


def test_an_early_error_arrives_and_the_unread_body_is_never_a_request(wire):
    hidden = request("/hidden")
    server, _ = start_upload(wire, f"Content-Length: {5 + len(hidden)}")
    wire.client.send(b"first")
    assert server.read(5) == b"first"
    server.respond(413, body=b"too large")
    got = wire.client.read_response()
    assert (got.status, got.body, got.has_token("Connection", "close")) == (413, b"too large", True)
    wire.client.send(hidden)
    wire.client.expect_eof()
    server.expect_end()
    assert wire.backend.is_quiet(0.1)


def test_an_early_error_arrives_though_the_backend_resets_behind_it(wire):
    server, _ = start_upload(wire, "Content-Length: 1000000")
    server.respond(413, body=b"too large")
    server.reset()
    wire.client.send(bytes(100_000))
    got = wire.client.read_response()
    assert (got.status, got.body) == (413, b"too large")


def test_an_early_error_arrives_while_the_upload_is_blocked(wire):
    server, _ = start_upload(wire, f"Content-Length: {2**40}")
    wire.client.send_until_stalled(bytes(2**20))
    server.respond(413, body=b"too large")
    got = wire.client.read_response()
    assert (got.status, got.body) == (413, b"too large")


@pytest.mark.parametrize("framing, body", [
    pytest.param("Content-Length: 5", b"hello", id="sized"),
    pytest.param(CHUNKED, chunk(b"hello") + LAST_CHUNK, id="chunked"),
])
def test_an_early_success_lets_the_upload_finish(wire, framing, body):
    server, started = start_upload(wire, framing)
    server.respond(202, body=b"go on")
    assert wire.client.read_response().body == b"go on"
    wire.client.send(body)
    assert server.read_body(started).body == b"hello"
