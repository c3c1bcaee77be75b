"""TCP listeners: bytes, closes and resets pass as they are."""

import random
import socket
from contextlib import suppress

import pytest

from harness.backends import greeter
from harness.config import make_config, make_listener, make_pool
from harness.messages import assert_same

SOURCES = [f"127.0.0.{number}" for number in range(2, 22)]


@pytest.fixture
def ends(make_wire):
    """The client's and the backend's end of one proxied connection."""
    wire = make_wire(protocol="tcp")
    return {"client": wire.client, "backend": wire.backend.accept()}


either_way = pytest.mark.parametrize("near, far", [("client", "backend"), ("backend", "client")])


@either_way
def test_either_side_may_speak_first(ends, near, far):
    for sender, receiver in [(near, far), (far, near)] * 2:
        ends[sender].send(bytes(range(256)))
        assert ends[receiver].read(256) == bytes(range(256))


@either_way
@pytest.mark.parametrize("size", [0, 5, 8 * 2**20])
def test_a_half_close_follows_its_data_and_leaves_the_other_direction_open(ends, background, near, far, size):
    data = random.Random(size).randbytes(size)

    def finish(peer):
        peer.send(data)
        peer.half_close()

    for sender, receiver in [(near, far), (far, near)]:
        background(finish, ends[sender])
        assert_same(ends[receiver].read_to_eof(), data)


@either_way
def test_a_reset_on_one_side_resets_the_other(ends, near, far):
    ends[near].send(b"x")
    assert ends[far].read(1) == b"x"
    ends[near].reset()
    ends[far].expect_reset()


def test_a_client_that_sends_and_finishes_at_once_is_served(ringway, tcp_backend):
    proxy = ringway(make_config([tcp_backend("a")], protocol="tcp"))
    for _ in range(20):
        client = proxy.connect()
        client.send(b"hello")
        client.half_close()
        assert client.read_to_eof() == b"a\nhello"
    proxy.wait_for_metric("ringway_backend_active", 0)


def test_a_clients_address_places_it_as_on_http(ringway, tcp_backend, http_backend):
    config = make_config([tcp_backend(name) for name in "abcd"], protocol="tcp")
    config["listeners"]["http"] = make_listener("http")
    config["pools"]["http"] = make_pool(http_backend(name) for name in "abcd")
    proxy = ringway(config)
    placed = [greeter(proxy.connect(source=source)) for source in SOURCES]
    assert placed == [proxy.fetch(listener="http", source=source).backend for source in SOURCES]
    assert len(set(placed)) > 1


def test_a_random_key_spreads_one_clients_connections(ringway, tcp_backend):
    proxy = ringway(make_config([tcp_backend(name) for name in "abc"], protocol="tcp", key=["random"]))
    assert {greeter(proxy.connect()) for _ in range(60)} == set("abc")


def test_a_refused_connect_is_retried_without_losing_early_bytes(ringway, tcp_backend, new_address):
    proxy = ringway(make_config([tcp_backend("live"), *(new_address() for _ in range(4))], protocol="tcp"))
    for source in SOURCES:
        client = proxy.connect(source=source)
        client.send(b"early")
        assert client.read(10) == b"live\nearly"
    assert proxy.metrics().total("ringway_remapped_total") > 0


def test_with_no_backend_to_connect_to_the_client_is_closed(ringway, new_address):
    proxy = ringway(make_config([new_address()], protocol="tcp"))
    with suppress(ConnectionResetError):  # the reset may come before connect() has returned
        proxy.connect().expect_end()
    proxy.wait_for_metric("ringway_backend_errors_total", 1)


@either_way
def test_urgent_bytes_are_dropped_and_do_not_stop_a_large_transfer(ends, background, near, far):
    """splice stops at each of them."""
    parts = [random.Random(number).randbytes(2**20) for number in range(4)]

    def send(part):
        ends[near].send(part[:-100_000])
        ends[near].sock.send(b"!", socket.MSG_OOB)
        ends[near].send(part[-100_000:])

    for part in parts:
        sending = background(send, part)
        assert_same(ends[far].read(len(part)), part)
        sending.result()
