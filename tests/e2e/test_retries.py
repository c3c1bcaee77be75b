"""Which requests are sent again, where to, and how often."""

import random

import pytest

from harness.config import make_config
from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response
from harness.scripted import next_called


class Trio:
    """One client in front of three scripted backends. Its key never changes, so neither does their order."""

    def __init__(self, proxy, backends):
        self.proxy = proxy
        self.client = proxy.connect()
        self.backends = backends
        self.called = []

    def accept_request(self):
        self.called.append(next_called(self.backends))
        return self.called[-1].accept_request()

    def idle_connection(self):
        self.client.send_request()
        server, _ = self.accept_request()
        server.respond()
        assert self.client.read_response().status == 200
        return server

    def expect_final(self, status):
        assert self.client.read_response().status == status
        self.expect_no_retry()

    def expect_no_retry(self):
        assert all(backend.is_quiet() for backend in self.backends)


@pytest.fixture
def make_trio(ringway, scripted_backend):
    def make(spares=0, **pool):
        backends = [scripted_backend() for _ in range(3 + spares)]
        return Trio(ringway(make_config(backends, **pool)), backends)

    return make


@pytest.fixture
def trio(make_trio):
    return make_trio()


@pytest.mark.parametrize("ending", ["close", "reset"])
@pytest.mark.parametrize("method", ["POST", "PATCH", "FROBNICATE"])
def test_a_non_idempotent_request_that_was_received_is_not_retried(trio, method, ending):
    trio.client.send_request(method=method, body=b"once")
    getattr(trio.accept_request()[0], ending)()
    trio.expect_final(502)


def test_a_post_is_not_retried_on_a_stale_connection(trio):
    server = trio.idle_connection()
    trio.client.send_request(method="POST", body=b"once")
    assert server.read_request().body == b"once"
    server.close()
    trio.expect_final(502)


def test_a_post_avoids_a_connection_idle_for_over_a_second(wire):
    server = wire.exchange()
    assert server.is_quiet(1.2)
    assert wire.forward(method="POST", body=b"once")[1].body == b"once"


def test_a_get_reuses_a_connection_idle_for_over_a_second(wire):
    server = wire.exchange()
    assert server.is_quiet(1.2)
    wire.client.send_request("/next")
    assert server.read_request().target == "/next"


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_stale_connection_is_retried_on_the_same_backend_and_not_held_against_it(make_trio, ending):
    trio = make_trio(passive={"connect_errors": 1, "timeouts": 1}, retry={"requests": 0})
    server = trio.idle_connection()
    for _ in range(3):
        trio.client.send_request(method="PUT", body=b"again")
        first = server.read_request()
        getattr(server, ending)()
        server, second = trio.accept_request()
        assert second == first
        server.respond()
        trio.expect_final(200)
    assert len(set(trio.called)) == 1
    metrics = trio.proxy.metrics()
    assert (metrics.total("ringway_backend_up"), metrics.total("ringway_remapped_total")) == (3, 0)


@pytest.mark.parametrize("method", ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"])
def test_an_idempotent_request_that_was_dropped_goes_to_a_successor(trio, method):
    trio.client.send_request("/a?b", "X-Note: 1", method=method)
    server, first = trio.accept_request()
    server.close()
    server, second = trio.accept_request()
    assert second == first
    assert trio.called[0] is not trio.called[1]
    server.respond()
    trio.expect_final(200)


@pytest.mark.parametrize("size, chunked", [(5, False), (65_536, False), (5, True), (60_000, True)])
def test_a_small_body_is_replayed(trio, size, chunked):
    body = random.Random(1).randbytes(size)
    if chunked:
        trio.client.send(request("/", CHUNKED, method="PUT") + chunk(body[:2]) + chunk(body[2:]) + LAST_CHUNK)
    else:
        trio.client.send_request(method="PUT", body=body)
    trio.accept_request()[0].close()
    server, got = trio.accept_request()
    assert got.body == body
    server.respond()
    trio.expect_final(200)


def test_a_body_still_arriving_is_replayed_and_continued(trio):
    trio.client.send(request("/", "Content-Length: 10", method="PUT") + b"first")
    server = next_called(trio.backends).accept()
    server.read_request_head()
    assert server.read(5) == b"first"
    server.close()
    next_called(trio.backends)
    trio.client.send(b" last")
    assert trio.accept_request()[1].body == b"first last"


def test_a_body_too_large_to_replay_is_not_retried(trio, background):
    background(trio.client.send, request(method="PUT", body=bytes(200_000)))
    trio.accept_request()[0].close()
    trio.expect_final(502)


@pytest.mark.parametrize("pool, attempts", [({}, 2), ({"retry": {"requests": 0}}, 1), ({"retry": {"requests": 2}}, 3)])
@pytest.mark.capped
def test_attempts_at_a_dropped_request_are_bounded(make_trio, pool, attempts):
    trio = make_trio(spares=2, **pool)  # so that it is the setting that stops them, not a lack of backends
    trio.client.send_request()
    for _ in range(attempts):
        trio.accept_request()[0].close()
    trio.expect_final(502)
    assert len(set(trio.called)) == attempts


def test_there_is_no_retry_once_the_response_has_begun(trio):
    trio.client.send_request()
    server, _ = trio.accept_request()
    server.send(response(200, "Content-Length: 10", body=None) + b"first")
    trio.client.read_response_head()
    assert trio.client.read(5) == b"first"
    server.close()
    trio.client.expect_end()
    trio.expect_no_retry()


def test_there_is_no_retry_after_an_interim_response(trio):
    trio.client.send_request()
    server, _ = trio.accept_request()
    server.respond(103, body=None)
    assert trio.client.read_response().status == 103
    server.close()
    trio.expect_final(502)


def test_a_backends_own_error_is_not_retried(trio):
    trio.client.send_request()
    trio.accept_request()[0].respond(503)
    trio.expect_final(503)


def test_a_response_timeout_is_not_retried(make_trio):
    trio = make_trio(timeouts={"response_head": "200ms"})
    trio.client.send_request()
    trio.accept_request()
    trio.expect_final(504)


def test_a_refused_connect_is_retried_for_any_method_and_body(ringway, http_backend, new_address):
    live = http_backend("live")
    backends = [live, *(new_address() for _ in range(7))]
    proxy = ringway(make_config(backends, key=["path"], passive={"connect_errors": 0}))
    body = random.Random(2).randbytes(200_000)
    for number in range(12):
        assert proxy.fetch(f"/{number}", method="POST", body=body).backend == "live"
    assert [got.body == body for got in live.requests] == [True] * 12
    assert proxy.metrics().total("ringway_remapped_total") > 0


def test_a_connect_that_times_out_is_retried(ringway, http_backend, blackhole):
    proxy = ringway(make_config([http_backend("live"), blackhole()], key=["path"], timeouts={"connect": "300ms"}))
    clients = [proxy.connect() for _ in range(20)]
    for number, client in enumerate(clients):
        client.send_request(f"/{number}", method="POST", body=b"once")
    assert [client.read_response().backend for client in clients] == ["live"] * 20
    assert proxy.metrics().total("ringway_remapped_total") > 0


@pytest.mark.parametrize("connects", [0, 2])
@pytest.mark.capped
def test_attempts_to_connect_are_bounded(ringway, new_address, connects):
    proxy = ringway(make_config([new_address() for _ in range(6)], retry={"connects": connects}))
    assert proxy.fetch().status == 503
    proxy.wait_for_metric("ringway_backend_errors_total", 1 + connects)


@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_a_request_that_was_read_in_part_counts_as_received(ringway, scripted_backend, new_address, family):
    backends = [scripted_backend(address=new_address(family)) for _ in range(3)]
    trio = Trio(ringway(make_config(backends, retry={"requests": 0})), backends)
    trio.client.send_request()
    server = next_called(backends).accept()
    assert server.sock.recv(3) == b"GET"
    server.half_close()
    trio.expect_final(502)
