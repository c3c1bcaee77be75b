"""How long a client's HTTP connection lives, and how it ends."""

import pytest

from harness.config import make_config
from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response
from harness.wait import wait_until

CHUNKED_HELLO = response(200, CHUNKED, body=None) + chunk(b"hel") + chunk(b"lo") + LAST_CHUNK


def test_an_http10_connection_closes_after_one_response(wire):
    wire.exchange(version="1.0")
    wire.client.expect_eof()


def test_an_http10_connection_stays_open_when_asked(wire):
    server = wire.pending("/", "Connection: Keep-Alive", version="1.0")
    server.respond(body=b"ok")
    assert wire.client.read_response().has_token("Connection", "keep-alive")
    wire.client.send_request("/next", version="1.0")
    assert server.read_request().target == "/next"


@pytest.mark.parametrize("fields", [[], ["Connection: keep-alive"]], ids=["plain", "keep-alive"])
def test_an_http10_client_never_gets_chunks(wire, fields):
    wire.pending("/", *fields, version="1.0").send(CHUNKED_HELLO)
    got = wire.client.read_response()
    assert (got.get("Transfer-Encoding"), got.body) == (None, b"hello")


def test_pipelined_requests_are_answered_in_order(ringway, http_backend):
    backends = [http_backend() for _ in range(4)]
    for backend in backends:
        backend.handler = lambda got: response(body=got.target.encode() + got.body)
    client = ringway(make_config(backends, key=["path"])).connect()
    shapes = [
        lambda target: request(f"{target}x"),
        lambda target: request(target, method="POST", body=b"x"),
        lambda target: request(target, CHUNKED, method="PUT") + chunk(b"x") + LAST_CHUNK,
    ]
    client.send(b"".join(shapes[number % 3](f"/{number}") for number in range(90)))
    assert [client.read_response().body for _ in range(90)] == [b"/%dx" % number for number in range(90)]
    assert all(backend.requests for backend in backends)


def test_a_quick_answer_waits_for_the_slow_one_before_it(ringway, http_backend):
    slow, quick = http_backend("slow"), http_backend("quick")
    client = ringway(make_config([slow, quick], key=["path"])).connect()
    path_to = {client.fetch(f"/{number}").backend: f"/{number}" for number in range(30)}
    slow.requests.clear()
    slow.hold()
    client.send(request(path_to["slow"]) + request(path_to["quick"]))
    wait_until(lambda: slow.requests)
    assert client.is_quiet(0.1)
    slow.release()
    assert [client.read_response().backend for _ in range(2)] == ["slow", "quick"]


def test_a_bad_pipelined_request_is_refused_in_its_turn(wire):
    wire.client.send(request() + b"nonsense\r\n\r\n")
    wire.backend.accept_request()[0].respond(body=b"ok")
    assert wire.client.read_response().body == b"ok"
    assert wire.client.read_response().status == 400
    wire.client.expect_eof()


@pytest.mark.parametrize("value", ["close", "CLOSE", "keep-alive, close"])
def test_nothing_is_processed_after_connection_close(ringway, http_backend, value):
    backend = http_backend()
    proxy = ringway(make_config([backend]))
    client = proxy.connect()
    client.send(request("/last", f"Connection: {value}") + request("/ignored"))
    got = client.read_response()
    assert (got.status, got.has_token("Connection", "close")) == (200, True)
    client.expect_eof()
    proxy.fetch("/later")
    assert [each.target for each in backend.requests] == ["/last", "/later"]


def test_a_backends_close_does_not_close_the_client(wire):
    server = wire.pending()
    server.respond(200, "Connection: close")
    assert not wire.client.read_response().has_token("Connection", "close")
    server.expect_end()
    wire.exchange()


def test_a_refused_client_may_go_on_sending_without_a_reset(wire):
    wire.expect_refusal(request("/", "Content-Length: many", method="POST") + bytes(100_000), 400)
    for _ in range(5):
        wire.client.send(bytes(20_000))
        wire.proxy.admin("/healthz")  # time enough for a reset to come back
    wire.client.half_close()
    wire.client.expect_eof()


def test_unread_input_cannot_destroy_a_last_response(wire, background):
    body = bytes(4 * 2**20)
    server = wire.pending("/", "Connection: close")
    wire.client.send(request("/ignored") * 500)
    background(server.send, response(body=body))
    assert len(wire.client.read_response().body) == len(body)
    wire.client.expect_eof()


@pytest.mark.parametrize("count", [1, 3])
def test_a_client_that_half_closes_gets_its_responses(wire, count):
    wire.client.send(request(method="PUT", body=b"hello") * count)
    wire.client.half_close()
    server = wire.backend.accept()
    for _ in range(count):
        assert server.read_request().body == b"hello"
        assert server.is_quiet(0.05)
        server.send(CHUNKED_HELLO)
        assert wire.client.read_response().body == b"hello"
    wire.client.expect_eof()


def test_a_client_that_half_closes_while_idle_is_closed(wire):
    wire.exchange()
    wire.client.half_close()
    wire.client.expect_eof()


def test_a_client_that_resets_frees_its_backend_request(wire):
    server = wire.pending()
    wire.client.reset()
    server.expect_end()
    wire.proxy.wait_for_metric("ringway_backend_active", 0)


def test_a_client_that_leaves_mid_response_frees_its_backend_request(wire):
    server = wire.pending()
    server.send(response(200, "Content-Length: 10", body=None) + b"first")
    wire.client.read_response_head()
    wire.client.reset()
    server.expect_end()
    wire.proxy.wait_for_metric("ringway_backend_active", 0)
