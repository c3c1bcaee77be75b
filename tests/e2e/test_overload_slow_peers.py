"""A peer that stalls holds little memory, and not for long. test_timeouts.py has more on plain HTTP/1."""

import random
from contextlib import suppress
from functools import partial

import pytest

from harness import h2, tls
from harness.config import make_config
from harness.messages import CHUNKED, chunk, request, response
from harness.resources import KIB, MIB, bytes_in_pipes
from harness.sanitizers import ASAN, SANITIZED
from harness.wait import PATIENCE, wait_until

ENDLESS = f"Content-Length: {2**40}"
WIDE_OPEN = 2**31 - 1
SHORT = "300ms"


class Route:
    """A proxy between one kind of client and one kind of backend. Each kind is words: a protocol, and options."""

    def __init__(self, ringway, backend, cleanup, front, back, timeouts=None):
        self.front, self.back, self.backend, self.cleanup = front.split(), back.split(), backend, cleanup
        listener = {"timeouts": timeouts or {}, **({"tls": tls.listener_tls()} if "tls" in self.front else {})}
        pool = {"tls": tls.pool_tls()} if "tls" in self.back else {}
        config = make_config([backend], "tcp" if "tcp" in self.front else "http", listener, **pool)
        if "h2" in self.back:
            config["pools"]["app"].update(protocol="http2", keepalive={"max": 0})
        self.proxy = ringway({**config, "workers": 1})

    def connect(self):
        if "tls" not in self.front:
            return self.proxy.connect()
        return self.cleanup.enter_context(tls.connect(self.proxy.address(), alpn=["h2"] * ("h2" in self.front)))

    def ask(self):
        """For a download that its client never reads. Returns the backend's connection."""
        client = self.connect()
        if "h2" in self.front:
            is_open = "open" in self.front
            connection = h2.Connection(client, settings=[(h2.INITIAL_WINDOW_SIZE, WIDE_OPEN)] * is_open)
            client.send(h2.frame(h2.WINDOW_UPDATE, payload=h2.number(WIDE_OPEN - h2.FIRST_WINDOW)))
            connection.get()
        elif "h1" in self.front:
            client.send_request()
        server = self.backend.accept()
        if "tls" in self.back:
            tls.accept(server, tls.server_context(alpn=["h2"] * ("h2" in self.back)))
        return server

    def start_download(self):
        """Returns a function that sends until nothing is taken for so many seconds."""
        server = self.ask()
        if "h2" in self.back:
            return partial(push, server, answer_over_http2(server).send, bytes(MIB))
        if "h1" in self.back:
            server.read_request()
            server.respond(200, CHUNKED if "chunked" in self.back else ENDLESS, body=None)
        return partial(push, server, server.send, chunk(bytes(5000)) * 200 if "chunked" in self.back else bytes(MIB))

    def held(self):
        """In its buffers and pipes. A block that is kept spare counts too."""
        return self.proxy.metrics().value("ringway_buffered_bytes") + bytes_in_pipes(self.proxy)


def answer_over_http2(server):
    stream = h2.Connection(server, is_client=False).accept()
    stream.send_fields([(":status", "200")])
    return stream


def push(server, send, data, patience):
    server.sock.settimeout(patience)
    with suppress(TimeoutError, ConnectionError):
        for _ in range(160):
            send(data)
        pytest.fail("the sender was never stalled")


@pytest.fixture
def route(ringway, scripted_backend, cleanup):
    return lambda *args: Route(ringway, scripted_backend(), cleanup, *args)


# "h2" stalls by leaving its window shut, and "h2 open" by not reading its socket.
@pytest.mark.parametrize("front, back", [
    ("tcp", "tcp"), ("tcp tls", "tcp tls"), ("h1", "h1"), ("h1", "h1 chunked"), ("h1 tls", "h1"), ("h2", "h1 tls"),
    ("h2 open", "h1"), ("h2 open tls", "h1"), ("h1 tls", "h2"), ("h2", "h2"), ("h2 open tls", "h2")])
@pytest.mark.memory
def test_a_stalled_reader_holds_under_128_kib(route, front, back):
    route = route(front, back)
    first, *others = (route.start_download() for _ in range(10))
    first(0.03)  # which also brings about what is made once
    before = route.proxy.resident_bytes()
    # One at a time, or each would leave spare blocks behind.
    for send in others:
        send(0.03)
    buffered, resident = route.held() / 10, (route.proxy.resident_bytes() - before) / 9
    print(f"each has {buffered / KIB:.0f} KiB in buffers, and has added {resident / KIB:.0f} KiB to resident memory")
    assert route.proxy.metrics().total("ringway_backend_active") == 10
    assert buffered < 128 * KIB
    assert SANITIZED or resident < 128 * KIB


@pytest.mark.skipif(not ASAN, reason="spare blocks blur the figure for one reader")
@pytest.mark.parametrize("front", ["h2 open", "h2 open tls"])
def test_the_bound_holds_wherever_in_a_window_the_reader_stalls(route, front):
    route, chance = route(front, "h2"), random.Random(1)
    for _ in range(16):
        stream = answer_over_http2(route.ask())
        before = route.held()
        while stream.window > 0:
            stream.send_some(bytes(chance.randrange(8 * KIB, 64 * KIB)))
            stream.connection.sync()
            stream.connection.sync()
        assert route.held() - before < 112 * KIB


@pytest.mark.parametrize("front", ["tcp", "tcp tls", "h1 tls", "h2", "h2 open", "h2 open tls"])
def test_a_stalled_reader_is_dropped(route, front):
    is_tcp = "tcp" in front
    route = route(front, "tcp" if is_tcp else "h1", {"tunnel" if is_tcp else "stall": SHORT})
    route.start_download()(PATIENCE)
    route.proxy.wait_for_metric("ringway_backend_active", 0)
    # With only a window shut, the connection is still good for other streams.
    route.proxy.wait_for_metric("ringway_listener_active", 1 if front == "h2" else 0)


def test_a_finished_response_behind_a_shut_window_is_reset_unless_it_moves(make_wire):
    wire = make_wire(listener={"timeouts": {"stall": "500ms"}})
    client = h2.Connection(wire.client, settings=[(h2.INITIAL_WINDOW_SIZE, 0)])
    stream = client.get()
    stream.reading = False
    wire.backend.accept_request()[0].send(response(body=bytes(100)))
    client.until(lambda: stream.fields)
    for sent in range(1, 16):
        assert wire.client.is_quiet(0.05)
        client.send(h2.frame(h2.WINDOW_UPDATE, 0, stream.id, h2.number(1)))
        client.until(lambda: len(stream.body) == sent)
    assert stream.wait_for_reset() == h2.CANCEL
    client.sync()


@pytest.mark.parametrize("sent", [request()[:-2], request("/", "Content-Length: 2", method="POST") + b"x"],
                         ids=["head", "body"])
def test_a_slow_sender_over_tls_gets_408(route, sent):
    client = route("h1 tls", "h1", {"request_head": "1s", "stall": SHORT}).connect()
    client.send(sent)
    assert client.read_response().status == 408


@pytest.mark.parametrize("protocol", ["h1", "tcp"])
def test_trickling_does_not_extend_the_time_for_a_handshake(route, protocol):
    route = route(f"{protocol} tls", protocol, {"request_head": SHORT})
    client = route.proxy.connect()
    hello = iter(tls.client_hello())
    with suppress(ConnectionError):
        wait_until(lambda: client.send(bytes([next(hello)])) or not client.is_quiet(0.03), "a close")
    client.expect_end()
    route.proxy.wait_for_metric("ringway_listener_handshake_failures_total", 1)
