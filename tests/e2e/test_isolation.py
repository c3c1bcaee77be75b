"""A bad client or backend harms only its own connection. One worker serves all of them here."""

import random
from contextlib import suppress

import pytest

from harness.config import make_config, make_listener, make_pool
from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response
from harness.wait import wait_until

BODY = chunk(b"hello") + b"0\r\nX-Sum: 1\r\n\r\n"


def damaged(data, count):
    """Copies of the bytes, each with a few of them changed, added or removed."""
    rng = random.Random(1)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(copy))
            copy[at:at + rng.randint(0, 3)] = bytes(rng.choices(b"\r\n\0 \t:;,09af\xff", k=rng.randint(0, 3)))
        yield bytes(copy)


@pytest.fixture
def proxy(ringway, http_backend, suspect):
    """`web` leads to a sound backend, and `suspect` to a scripted one."""
    config = make_config([http_backend("sound")], key=["cookie:sid+query:id", "client_ip"])
    config["listeners"]["suspect"] = make_listener("suspect")
    config["pools"]["suspect"] = make_pool([suspect], keepalive={"max": 0})
    return ringway({**config, "workers": 1})


@pytest.fixture
def suspect(scripted_backend):
    return scripted_backend()


@pytest.fixture
def check_bystander(proxy):
    """Checks that a connection opened before the trouble is still served."""
    client = proxy.connect()

    def check():
        assert client.fetch().backend == "sound"

    check()
    return check


def test_damaged_requests_harm_nobody_else(proxy, check_bystander):
    """The backend's reader is strict, so this also fails if anything malformed is forwarded."""
    sound = request("/a?id=%41", "Cookie: sid=1", "Connection: x-a", CHUNKED, method="POST") + BODY
    for data in damaged(sound, 300):
        with proxy.connect() as client:
            client.send(data)
            client.half_close()
            client.read_to_end()
        check_bystander()


def test_damaged_responses_harm_nobody_else(proxy, suspect, check_bystander):
    for data in damaged(response(200, "Set-Cookie: a=1", "Connection: x-a", CHUNKED, body=None) + BODY, 300):
        with proxy.connect("suspect") as client:
            client.send_request(method="POST", body=b"")
            with suspect.accept_request()[0] as server:
                server.send(data)
            with suppress(ConnectionError):  # well formed or visibly cut short, but never malformed
                client.read_response()
        check_bystander()
    proxy.wait_for_metric("ringway_backend_active", 0)


def test_clients_that_reset_at_any_point_leak_nothing(proxy, check_bystander):
    before = proxy.open_descriptors()
    data = request("/", CHUNKED, method="POST") + chunk(b"hello") + LAST_CHUNK
    for size in range(len(data) + 1):
        client = proxy.connect()
        client.send(data[:size])
        client.reset()
        check_bystander()
    proxy.wait_for_metric("ringway_backend_active", 0)
    wait_until(lambda: proxy.open_descriptors() <= before + 5, "descriptors to close, but for a little keepalive")


def test_slow_clients_delay_nobody(proxy, check_bystander):
    for _ in range(200):
        proxy.connect().send(b"GET / HTTP/1.1\r\nHo")
    check_bystander()
    assert proxy.fetch().backend == "sound"


def test_a_client_that_does_not_read_delays_nobody(proxy, suspect, check_bystander):
    proxy.connect("suspect").send_request()
    server, _ = suspect.accept_request()
    server.respond(200, f"Content-Length: {2**40}", body=None)
    server.send_until_stalled(bytes(2**20))
    check_bystander()


def test_a_backend_that_does_not_read_delays_nobody(proxy, check_bystander):
    client = proxy.connect("suspect")
    client.send_request("/", f"Content-Length: {2**40}", method="POST")
    client.send_until_stalled(bytes(2**20))
    check_bystander()


def test_one_broken_connection_to_a_backend_leaves_its_others_alone(wire):
    patient = wire.pending()
    other = wire.proxy.connect()
    other.send_request(method="POST", body=b"")
    wire.backend.accept_request()[0].send(b"nonsense\r\n\r\n")
    assert other.read_response().status == 502
    patient.respond(body=b"ok")
    assert wire.client.read_response().body == b"ok"
