"""Bodies of any size flow as they come, unharmed, and no faster than their reader takes them."""

import random
from contextlib import suppress

import pytest

from harness.messages import CHUNKED, LAST_CHUNK, assert_same, chunk, request, response
from harness.sanitizers import SANITIZED

MIB = 2**20
# A prime length, so that bytes lost or repeated a buffer at a time cannot line up again.
BLOCK = random.Random(1).randbytes(1_000_003)
LARGE = BLOCK * 12
ENDLESS = f"Content-Length: {2**40}"

either_framing = pytest.mark.parametrize("chunked", [False, True], ids=["sized", "chunked"])
either_family = pytest.mark.parametrize("family", ["ipv4", "unix"])


def framed(body, chunked):
    """The framing field, and the body on the wire. Chunks range from a byte to megabytes."""
    if not chunked:
        return f"Content-Length: {len(body)}", body
    rng, chunks, at = random.Random(2), [], 0
    while at < len(body):
        size = rng.randint(1, 2 ** rng.randint(0, 21))
        chunks.append(chunk(body[at:at + size]))
        at += size
    return CHUNKED, b"".join(chunks) + LAST_CHUNK


def open_stream(wire, kind, framing=None):
    """The sending and the receiving end of a stream of this kind, with any heads already exchanged."""
    if kind.startswith("tcp"):
        server = wire.backend.accept()
    elif kind.startswith("websocket"):
        server = wire.upgrade()
    elif kind.endswith("up"):
        wire.client.send_request("/", framing, method="PUT")
        server = wire.backend.accept()
        server.read_request_head()
    else:
        server = wire.pending()
        server.respond(200, framing, body=None)
        wire.client.read_response_head()
    return (wire.client, server) if kind.endswith("up") else (server, wire.client)


@either_framing
@pytest.mark.parametrize("kind", ["up", "down"])
def test_each_piece_of_a_body_is_forwarded_as_it_comes(wire, kind, chunked):
    sender, receiver = open_stream(wire, kind, CHUNKED if chunked else ENDLESS)
    for piece in (b"a", b"data: event\n\n", BLOCK[:50_000], b"z"):
        sender.send(chunk(piece) if chunked else piece)
        assert_same((receiver.read_chunked if chunked else receiver.read)(len(piece)), piece)


def test_a_request_and_its_response_stream_at_the_same_time(wire):
    client, server = open_stream(wire, "up", CHUNKED)
    server.respond(200, CHUNKED, body=None)
    client.read_response_head()
    for piece in (b"one", b"two", b""):
        for sender, receiver in [(client, server), (server, client)]:
            sender.send(chunk(piece))
            assert receiver.read_chunk() == piece


@either_family
@either_framing
def test_a_large_upload_arrives_whole_and_ends_where_it_should(make_wire, background, family, chunked):
    wire = make_wire(family)
    field, body = framed(LARGE, chunked)
    background(wire.client.send, request("/", field, method="POST") + body + request("/next"))
    server, got = wire.backend.accept_request()
    assert_same(got.body, LARGE)
    assert server.is_quiet()
    server.respond()
    got = server.read_request()
    assert (got.target, got.get("Via")) == ("/next", "1.1 ringway")


@either_family
@either_framing
def test_a_large_download_arrives_whole_and_leaves_both_connections_usable(make_wire, background, family, chunked):
    wire = make_wire(family)
    field, body = framed(LARGE, chunked)
    server = wire.exchange()
    for _ in range(2):
        wire.client.send_request()
        server.read_request()
        background(server.send, response(200, field, body=None) + body)
        assert_same(wire.client.read_response().body, LARGE)


def test_bytes_behind_a_large_download_do_not_reach_the_client(wire, background):
    background(wire.pending().send, response(body=LARGE) + response(body=b"stray"))
    assert_same(wire.client.read_response().body, LARGE)
    assert wire.client.is_quiet(0.1)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_large_unframed_download_arrives_whole(wire, background, version):
    server = wire.pending(version=version)
    background(server.send, response(body=None) + LARGE).add_done_callback(lambda _: server.close())
    assert_same(wire.client.read_response().body, LARGE)


def test_a_large_chunked_download_reaches_an_http10_client_bare(wire, background):
    background(wire.pending(version="1.0").send, response(200, CHUNKED, body=None) + framed(LARGE, True)[1])
    assert_same(wire.client.read_response().body, LARGE)


def test_a_large_download_that_is_cut_short_stays_short(wire, background):
    server, client = open_stream(wire, "down", ENDLESS)
    background(server.send, LARGE)
    assert_same(client.read(len(LARGE)), LARGE)
    server.close()
    client.expect_end()


def test_an_abandoned_download_leaves_nothing_behind_for_the_next(wire, background):
    server, client = open_stream(wire, "down", ENDLESS)
    server.send_until_stalled(b"\xff" * MIB)
    client.reset()
    server.expect_end()
    wire.client = wire.proxy.connect()
    background(wire.pending().send, response(body=LARGE))
    assert_same(wire.client.read_response().body, LARGE)


@either_family
@pytest.mark.parametrize("kind, protocol", [("tcp up", "tcp"), ("websocket up", "http")], ids=["tcp", "websocket"])
def test_a_tunnel_carries_large_streams_both_ways_at_once(make_wire, background, family, kind, protocol):
    client, server = open_stream(make_wire(family, protocol=protocol), kind)
    down = LARGE[::-1]
    background(client.send, LARGE)
    background(server.send, down)
    received = background(server.read, len(LARGE))
    assert_same(client.read(len(down)), down)
    assert_same(received.result(), LARGE)


@pytest.mark.parametrize("kind", [
    f"{stream} {way}" for stream in ("sized", "chunked", "tcp", "websocket") for way in ("up", "down")
])
@pytest.mark.memory
def test_a_stalled_reader_stalls_the_sender_and_costs_no_memory(make_wire, background, kind):
    chunked = kind.startswith("chunked")
    wire = make_wire(protocol="tcp" if kind.startswith("tcp") else "http")
    sender, receiver = open_stream(wire, kind, CHUNKED if chunked else ENDLESS)
    before = wire.proxy.resident_bytes()
    count, rest = sender.send_until_stalled(chunk(BLOCK) if chunked else BLOCK)
    assert SANITIZED or wire.proxy.resident_bytes() - before < 4 * MIB
    background(sender.send, rest)
    assert_same((receiver.read_chunked if chunked else receiver.read)(count * len(BLOCK)), BLOCK * count)


@pytest.mark.parametrize("flood", ["pipelined requests", "interim responses"])
@pytest.mark.memory
def test_heads_that_nobody_takes_stall_their_sender_too(wire, flood):
    server = wire.pending()
    before = wire.proxy.resident_bytes()
    fill = "X-Fill: " + "a" * 30_000
    if flood == "pipelined requests":
        wire.client.send_until_stalled(request("/", fill))
    else:
        with suppress(ConnectionError):  # giving up on such a backend is as good
            server.send_until_stalled(response(103, fill, body=None))
    assert SANITIZED or wire.proxy.resident_bytes() - before < 4 * MIB
