"""Each timeout ends the wait that it is for, never early, and no other wait."""

import time
from contextlib import contextmanager

import pytest

from harness.config import make_config
from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response
from harness.wait import wait_until

LIMIT = 0.5
SHORT = f"{LIMIT * 1000:.0f}ms"
CLIENT_HTTP_TIMEOUTS = {"request_head": SHORT, "idle": SHORT, "stall": SHORT}
BACKEND_TIMEOUTS = {"connect": SHORT, "response_head": SHORT, "response_body": SHORT}


@contextmanager
def not_early():
    start = time.monotonic()
    yield
    assert time.monotonic() - start > 0.9 * LIMIT


def trickle(sender, receiver, chunked=False):
    """Keeps bytes moving for more than twice the limit."""
    for _ in range(22):
        sender.send(chunk(b"x") if chunked else b"x")
        assert (receiver.read_chunk() if chunked else receiver.read(1)) == b"x"
        assert receiver.is_quiet(LIMIT / 10)


@pytest.fixture
def impatient(make_wire):
    """A Wire with every timeout that HTTP has set short."""
    return make_wire(listener={"timeouts": CLIENT_HTTP_TIMEOUTS}, timeouts=BACKEND_TIMEOUTS)


def test_an_unfinished_request_head_gives_408(make_wire):
    wire = make_wire(listener={"timeouts": {"request_head": SHORT}})
    with not_early():
        wire.client = wire.proxy.connect()
        wire.expect_refusal(request()[:-2], 408)


def test_trickling_does_not_extend_the_time_for_a_head(make_wire):
    wire = make_wire(listener={"timeouts": {"request_head": SHORT}})
    wire.exchange()
    wire.client.send(b"GET / HTTP/1.1\r\nX-Slow: ")

    def answered():
        wire.client.send(b"x")
        return not wire.client.is_quiet(LIMIT / 10)

    wait_until(answered, "an answer")
    assert wire.client.read_response().status == 408


def test_a_client_that_never_speaks_is_closed_silently(impatient):
    with not_early():
        impatient.proxy.connect().expect_eof()


def test_an_idle_client_is_closed_silently(make_wire):
    wire = make_wire(listener={"timeouts": {"idle": SHORT}})
    with not_early():
        wire.exchange()
        wire.client.expect_eof()


def test_the_time_for_a_head_does_not_run_between_requests(make_wire):
    wire = make_wire(listener={"timeouts": {"request_head": SHORT}})
    server = wire.exchange()
    assert wire.client.is_quiet(1.5 * LIMIT)
    wire.client.send_request("/next")
    assert server.read_request().target == "/next"


def test_a_busy_connection_outlives_every_timeout(impatient):
    server = impatient.exchange()
    for _ in range(22):
        assert impatient.client.is_quiet(LIMIT / 10)
        impatient.client.send_request()
        server.read_request()
        server.respond()
        assert impatient.client.read_response().status == 200


def test_a_stalled_upload_gives_408(make_wire):
    wire = make_wire(listener={"timeouts": {"stall": SHORT}})
    with not_early():
        wire.client.send(request("/", "Content-Length: 10", method="POST") + b"first")
        assert wire.client.read_response().status == 408
    wire.client.expect_eof()
    assert wire.backend.accept().read_to_end().endswith(b"first")


def test_a_client_that_stops_reading_is_dropped(make_wire):
    wire = make_wire(listener={"timeouts": {"stall": SHORT}})
    server = wire.pending()
    server.respond(200, f"Content-Length: {2**40}", body=None)
    with not_early(), pytest.raises(ConnectionError):
        server.send(bytes(128 * 2**20))
    wire.proxy.wait_for_metric("ringway_backend_active", 0)


def test_a_slow_backend_is_not_the_clients_fault(make_wire):
    wire = make_wire(listener={"timeouts": CLIENT_HTTP_TIMEOUTS})
    server = wire.pending()
    for part in (response(200, "Content-Length: 2", body=None), b"ok"):
        assert server.is_quiet(1.5 * LIMIT)
        server.send(part)
    assert wire.client.read_response().body == b"ok"


def test_a_slow_client_is_not_the_backends_fault(make_wire, background):
    wire = make_wire(timeouts=BACKEND_TIMEOUTS)
    wire.client.send_request("/", "Content-Length: 2", method="POST")
    assert wire.client.is_quiet(1.5 * LIMIT)
    wire.client.send(b"ok")
    server, _ = wire.backend.accept_request()
    server.respond(200, f"Content-Length: {2**40}", body=None)
    count, rest = server.send_until_stalled(bytes(2**20))
    assert server.is_quiet(1.5 * LIMIT)
    background(server.send, rest)
    assert wire.client.read_response_head().status == 200
    wire.client.read(count * 2**20)


def test_a_connect_timeout_gives_504(ringway, blackhole):
    proxy = ringway(make_config([blackhole()], timeouts={"connect": SHORT}))
    with not_early():
        assert proxy.fetch().status == 504


def test_a_connect_timeout_closes_a_tcp_client(ringway, blackhole):
    proxy = ringway(make_config([blackhole()], protocol="tcp", timeouts={"connect": SHORT}))
    with not_early():
        proxy.connect().expect_end()


@pytest.mark.parametrize("sent", [b"", b"HTTP/1.1 200 OK\r\n"], ids=["nothing", "half a head"])
def test_a_late_response_head_gives_504(make_wire, sent):
    wire = make_wire(timeouts={"response_head": SHORT})
    with not_early():
        server = wire.pending()
        server.send(sent)
        assert wire.client.read_response().status == 504
    server.expect_end()


def test_a_backend_that_stops_reading_an_upload_gives_504(make_wire):
    wire = make_wire(timeouts=BACKEND_TIMEOUTS)
    wire.client.send_request("/", f"Content-Length: {2**40}", method="POST")
    wait_until(lambda: wire.client.sock.send(bytes(2**20)) and not wire.client.is_quiet(), "an answer")
    assert wire.client.read_response().status == 504


def test_a_stalled_response_body_is_cut_off(make_wire):
    wire = make_wire(timeouts={"response_body": SHORT})
    server = wire.pending()
    with not_early():
        server.send(response(200, CHUNKED, body=None) + chunk(b"first"))
        assert wire.client.read_response_head().status == 200
        assert wire.client.read_chunked(5) == b"first"
        wire.client.expect_end()
    server.expect_end()


def test_an_idle_backend_connection_is_closed(make_wire):
    wire = make_wire(keepalive={"idle": SHORT})
    with not_early():
        wire.exchange().expect_eof()
    wire.exchange()


def test_a_moving_upload_has_no_deadline(impatient):
    impatient.client.send_request("/", CHUNKED, method="POST")
    server = impatient.backend.accept()
    started = server.read_request_head()
    trickle(impatient.client, server, chunked=True)
    impatient.client.send(LAST_CHUNK)
    server.read_body(started)
    server.respond()
    assert impatient.client.read_response().status == 200


@pytest.mark.parametrize("lead", [0, 4 * 2**20], ids=["small", "large"])
def test_a_moving_download_has_no_deadline(impatient, background, lead):
    server = impatient.pending()
    background(server.send, response(200, f"Content-Length: {2**40}", body=None) + bytes(lead))
    assert impatient.client.read_response_head().status == 200
    impatient.client.read(lead)
    trickle(server, impatient.client)


@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_a_tunnel_lives_while_either_direction_moves_and_closes_when_idle(make_wire, protocol):
    wire = make_wire(protocol=protocol, listener={"timeouts": {"tunnel": SHORT}})
    server = wire.backend.accept() if protocol == "tcp" else wire.upgrade()
    trickle(wire.client, server)
    trickle(server, wire.client)
    with not_early():
        wire.client.send(b"x")
        assert server.read_to_end() == b"x"
    wire.client.expect_end()


def test_a_half_closed_tunnel_closes_when_idle(make_wire):
    wire = make_wire(protocol="tcp", listener={"timeouts": {"tunnel": SHORT}})
    server = wire.backend.accept()
    wire.client.half_close()
    server.expect_eof()
    wire.client.expect_end()


def test_http_timeouts_do_not_apply_to_a_websocket(impatient):
    server = impatient.upgrade()
    assert impatient.client.is_quiet(2 * LIMIT)
    impatient.client.send(b"still here")
    assert server.read(10) == b"still here"
