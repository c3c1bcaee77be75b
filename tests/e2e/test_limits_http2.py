"""Each limit on HTTP/2, at its last good value and its first bad one."""

import time
from contextlib import suppress

import pytest

from harness import h2
from harness.config import make_config
from harness.resources import KIB, MIB
from harness.wait import wait_until
from test_http2_backends import speaking_http2

pytestmark = pytest.mark.capped


def settled(proxy):
    """A client that has exchanged its settings, so that nothing more is on its way."""
    client = h2.connect(proxy)
    client.sync()
    client.sync()
    return client


def is_alive(client):
    with suppress(ConnectionError):
        client.sync()
        client.sync()
        return not client.goaways
    return False


def sized_head(client, size):
    """Each field counts as its HTTP/1 line would. One is sent once and then named again and again."""
    copies, rest = divmod(size - sum(len(name + value) + 4 for name, value in h2.request()) - 5, 2005)
    return client.get("/", *[("x", "v" * 2000)] * copies, ("y", "v" * rest))


def counted_head(client, count):
    return client.get("/", *[("x", "v")] * count)


@pytest.mark.parametrize("send, most", [(sized_head, 64 * KIB), (counted_head, 256)])
def test_a_head(ringway, http_backend, send, most):
    client = settled(ringway(make_config([http_backend()])))
    assert [send(client, size).wait().status for size in (most, most + 1)] == [200, 431]


def continued(client, count):
    stream = client.new_stream()
    whole = client.field_frames(stream.id, h2.request(), True)
    client.send(h2.frame(h2.HEADERS, h2.END_STREAM, stream.id, whole[9:])
                + h2.frame(h2.CONTINUATION, 0, stream.id) * (count - 1)
                + h2.frame(h2.CONTINUATION, h2.END_HEADERS, stream.id))


def long_name(client, size):
    client.get("/", ("x" * size, "v"))


def long_value(client, size):
    client.get("/", ("x", "v" * size))


def unanswered(client, frame, count):
    """They leave in one segment, so all are read before the first is answered."""
    client.send(frame * count)
    for _ in range(count):
        client.step()


def pings(client, count):
    unanswered(client, h2.frame(h2.PING, payload=bytes(8)), count)


def settings(client, count):
    unanswered(client, h2.frame(h2.SETTINGS), count)


@pytest.mark.parametrize("send, most, head_bytes", [
    (continued, 8, 64 * KIB), (sized_head, 4 * 64 * KIB, 64 * KIB), (long_name, 64 * KIB, MIB),
    (long_value, 64 * KIB, MIB), (pings, 1000, 64 * KIB), (settings, 1000, 64 * KIB)])
def test_what_ends_a_connection(ringway, http_backend, send, most, head_bytes):
    proxy = ringway(make_config([http_backend()], listener={"limits": {"head_bytes": head_bytes}}))
    for size in (most, most + 1):
        client = settled(proxy)
        with suppress(ConnectionError):
            send(client, size)
        assert is_alive(client) == (size == most)


@pytest.mark.parametrize("counts, survives", [([1000], True), ([1001], False), ([1000, 33], True), ([1000, 34], False)])
def test_resets_in_each_second(ringway, http_backend, counts, survives):
    """The allowance grows when the monotonic clock begins a second, so an attempt that overruns one is made again."""
    proxy = ringway(make_config([http_backend()]))

    def attempt():
        client = settled(proxy)
        reset = h2.frame(h2.RST_STREAM, 0, client.fetch().id, h2.number(h2.CANCEL))
        for second, count in enumerate(counts, int(time.monotonic())):
            wait_until(lambda: time.monotonic() >= second)
            client.send(reset * count)
            alive = is_alive(client)
            if int(time.monotonic()) != second:
                return None
        return [alive]

    assert wait_until(attempt, "an attempt that keeps to its seconds") == [survives]


def test_the_windows_that_are_offered(ringway, http_backend):
    client = settled(ringway(make_config([http_backend()])))
    assert (client.settings[h2.INITIAL_WINDOW_SIZE], client.window) == (64 * KIB, 16 * MIB)


def test_a_streams_window(ringway, blackhole):
    """Nothing is passed on, so the window never opens again."""
    client = settled(ringway(make_config([blackhole()], timeouts={"connect": "1m"})))
    stream = client.post()
    stream.send(bytes(64 * KIB))
    assert is_alive(client) and (stream.window, stream.error) == (0, None)
    client.send(h2.frame(h2.DATA, 0, stream.id, b"x"))
    assert not is_alive(client) or stream.error == h2.FLOW_CONTROL_ERROR


def speaking_to(backend):
    return {**speaking_http2(make_config([backend])), "workers": 1}


@pytest.mark.parametrize("make, most", [
    (lambda size: [("x", "v" * (size - len(":status200x") - 8))], 64 * KIB), (lambda count: [("x", "v")] * count, 256),
], ids=["head", "fields"])
def test_a_backends_response(ringway, scripted_backend, make, most):
    for size, status in ((most, 200), (most + 1, 502)):
        backend = scripted_backend()
        stream = settled(ringway(speaking_to(backend))).get()
        h2.accept(backend).accept().respond(200, *make(size))
        assert stream.wait().status == status


@pytest.mark.parametrize("count, status", [(15, 200), (16, 502)])
def test_interim_responses_of_a_backend(ringway, scripted_backend, count, status):
    backend = scripted_backend()
    stream = settled(ringway(speaking_to(backend))).get()
    call = h2.accept(backend).accept()
    for _ in range(count):
        call.send_fields([(":status", "103")])
    call.respond()
    assert stream.wait().status == status


def test_streams_to_a_backend_that_allows_more(ringway, scripted_backend):
    backend = scripted_backend()
    proxy = ringway(speaking_to(backend))
    client = settled(proxy)
    client.get()
    server = h2.accept(backend, [(h2.MAX_CONCURRENT_STREAMS, 1000)])
    server.accept()
    server.sync()
    for _ in range(127):
        client.get()
        server.accept()
    assert backend.is_quiet()
    settled(proxy).get("/next")
    assert h2.accept(backend).accept().get(":path") == "/next"
