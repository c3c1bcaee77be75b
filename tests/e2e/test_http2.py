"""HTTP/2 from clients, in front of HTTP/1 backends: the wire rules, placement, flow control, stopping and floods."""

import random
import signal
from contextlib import suppress

import pytest

from harness import h2, messages
from harness.cluster import KEYS, Cluster, placement
from harness.config import make_config
from harness.messages import CHUNKED, HOST, assert_same, chunk
from harness.sanitizers import SANITIZED
from harness.sessions import PIN

MIB = 1 << 20


@pytest.fixture
def client(wire):
    return h2.Connection(wire.client)


def forward(wire, stream):
    """Answers a stream's request, and returns it as the backend saw it."""
    server, request = wire.backend.accept_request()
    server.respond(200, "Connection: close")
    assert stream.wait().status == 200
    return request


# Requests

GOOD = h2.request()
MALFORMED = {
    "upper-case name": [*GOOD, ("X-Upper", "1")],
    "space in a name": [*GOOD, ("x y", "1")],
    "colon in a name": [*GOOD, ("x:y", "1")],
    "empty name": [*GOOD, ("", "1")],
    **{f"{byte!r} in a value": [*GOOD, ("x", f"a{byte}b: c")] for byte in ("\r", "\n", "\r\n", "\0")},
    **{name: [*GOOD, (name, value)] for name, value in [
        ("connection", "close"), ("keep-alive", "1"), ("proxy-connection", "close"), ("upgrade", "websocket"),
        ("transfer-encoding", "chunked"), ("te", "gzip"), ("host", "other.test"), ("content-length", "5"),
        (":status", "200"), (":unknown", "1"), (":path", "/again"), (":protocol", "websocket")]},
    **{f"no {name}": [pair for pair in GOOD if pair[0] != name] for name in (":method", ":scheme", ":path")},
    "late pseudo-header": [("x", "1"), *GOOD],
    **{f"path {path!r}": h2.request(path) for path in ("", "x", "*", "/a b", "/a\tb", "/\r\nx: y", "/\x7f", "/#x")},
    **{f"method {method!r}": h2.request(method=method) for method in ("", "GET /x", "GET\t", "G\x01T")},
    **{f"authority {name!r}": h2.request(authority=name) for name in ("a b", "user@a", "a/b")},
}


def test_malformed_requests_are_reset_and_the_connection_goes_on(wire, client):
    for name, fields in MALFORMED.items():
        stream = client.open(fields)
        assert (stream.wait_for_reset(), stream.fields) == (h2.PROTOCOL_ERROR, None), name
    assert wire.backend.is_quiet()
    assert forward(wire, client.get("/good")).target == "/good"


def test_a_request_becomes_http1(wire, client):
    fields = [("cookie", "a=1"), ("x-one", "1"), ("cookie", "b=2"), ("host", HOST.upper()), ("x-one", "2")]
    request = forward(wire, client.get("/a?b=%20", *fields))
    assert (request.method, request.target, request.version) == ("GET", "/a?b=%20", "HTTP/1.1")
    assert (request.get("Host"), request.get("Cookie"), request.all("X-One")) == (HOST, "a=1; b=2", ["1", "2"])
    assert request.get("X-Forwarded-For") == "127.0.0.1"
    assert not request.chunked and request.get("Content-Length") is None


def test_a_body_keeps_its_length_or_else_is_chunked(wire, client):
    for fields in ([], [("content-length", "5")]):
        stream = client.post("/", *fields)
        stream.end(b"hello")
        request = forward(wire, stream)
        assert (request.body, request.chunked) == (b"hello", not fields)


@pytest.mark.parametrize("rest", [b"c", b"cdefg"])
def test_a_body_of_the_wrong_length_never_arrives_whole(wire, client, rest):
    stream = client.post("/", ("content-length", "5"))
    stream.send(b"ab")
    server = wire.backend.accept()
    server.read_request_head()
    stream.end(rest)
    assert stream.wait_for_reset() == h2.PROTOCOL_ERROR
    assert len(server.read_to_end()) < 5


def test_what_is_too_large_or_not_offered_gets_a_status(wire, client):
    assert client.fetch("/", *[(f"x-{n}", "v" * 7000) for n in range(10)]).status == 431
    assert client.fetch("/", *[(f"x-{n}", "v") for n in range(300)]).status == 431
    refused = client.fetch("/", *[(f"x-{n}", "v") for n in range(300)], method="HEAD")
    assert (refused.status, refused.body) == (431, b"")
    assert client.open([(":method", "CONNECT"), (":authority", f"{HOST}:443")]).wait().status == 405
    assert h2.ENABLE_CONNECT_PROTOCOL not in client.settings
    assert wire.backend.is_quiet()


@pytest.mark.capped
def test_only_an_untouched_request_is_refused(wire, client):
    streams = [client.get() for _ in range(129)]
    assert streams[-1].wait_for_reset() == h2.REFUSED_STREAM
    assert client.settings[h2.MAX_CONCURRENT_STREAMS] == 128
    for _ in range(128):
        wire.backend.accept_request()[0].respond()
    assert {stream.wait().status for stream in streams[:-1]} == {200}
    assert wire.backend.is_quiet()


# Responses

def test_a_response_loses_its_connection_fields_and_capitals(wire, client):
    stream = client.get()
    server, _ = wire.backend.accept_request()
    server.respond(103, "Link: </a>", body=None)
    server.respond(200, "Connection: x-hop", "X-Hop: 1", "Keep-Alive: timeout=5", "Proxy-Connection: close", CHUNKED,
                   "Set-Cookie: a=1", "Set-Cookie: b=2", body=None)
    server.send(chunk(b"hi") + messages.LAST_CHUNK)
    assert stream.wait().body == b"hi"
    assert stream.interim == [[(":status", "103"), ("link", "</a>")]]
    assert [name for name, _ in stream.fields] == [":status", "set-cookie", "set-cookie", "date"]


def test_head_keeps_its_length_and_has_no_body(wire, client):
    stream = client.get(method="HEAD")
    wire.backend.accept_request()[0].respond(200, "Content-Length: 9", body=None)
    assert (stream.wait().get("content-length"), stream.body) == ("9", b"")


def test_101_is_never_passed_on(wire, client):
    stream = client.get()
    wire.backend.accept_request()[0].respond(101, *messages.WEBSOCKET, body=None)
    assert (stream.wait().status, stream.interim) == (502, [])


@pytest.mark.parametrize("framing, part", [(CHUNKED, chunk(b"ab")), ("Content-Length: 9", b"ab")])
def test_a_truncated_response_is_reset(wire, client, framing, part):
    stream = client.get()
    server, _ = wire.backend.accept_request()
    server.send(messages.response(200, framing, body=None) + part)
    client.until(lambda: stream.body)
    server.close()
    assert stream.wait_for_reset() == h2.INTERNAL_ERROR
    assert not stream.ended


def test_an_early_refusal_arrives_whole_and_stops_the_upload(wire, client):
    stream = client.post()
    server = wire.backend.accept()
    server.read_request_head()
    server.respond(413, body=b"too much")
    assert (stream.wait().status, stream.body, stream.wait_for_reset()) == (413, b"too much", h2.NO_ERROR)


def test_cancelling_or_leaving_frees_the_backend(wire, client):
    stream = client.get()
    first, _ = wire.backend.accept_request()
    client.get()
    second, _ = wire.backend.accept_request()
    stream.reset()
    first.expect_end()
    assert second.is_quiet()
    wire.client.close()
    second.expect_end()


# Placement

def test_each_stream_is_placed_by_its_own_key(ringway, http_backend):
    proxy = Cluster(ringway, http_backend).proxy
    client = h2.connect(proxy)
    streams = {key: client.get(key) for key in KEYS[:60]}
    placed = {key: stream.wait().backend for key, stream in streams.items()}
    assert placed == placement(proxy, KEYS[:60])
    assert set(placed.values()) == set("abc")


def test_cookie_crumbs_carry_keys_and_pins(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, key="cookie:sid")
    client = h2.connect(cluster.proxy)
    for n in range(12):
        expected = cluster.proxy.fetch("/", f"Cookie: a=1; sid={n}").backend
        assert client.fetch("/", ("cookie", "a=1"), ("cookie", f"sid={n}")).backend == expected
    for name in "abc":
        cluster[name].handler = lambda request, name=name: messages.response(
            200, f"X-Backend: {name}", *([] if request.get("Cookie") else ["Set-Cookie: sid=same"]))
    logins = [client.fetch() for _ in range(20)]
    assert len({login.backend for login in logins}) > 1
    for login in logins:
        crumbs = [("cookie", line.split(";")[0]) for line in login.all("set-cookie")]
        assert crumbs[1][1].startswith(PIN)
        assert client.fetch("/", *crumbs).backend == login.backend


# Flow control and time

@pytest.mark.memory
def test_a_stalled_download_holds_back_its_backend_and_no_other_stream(wire, client):
    stream = client.get()
    stream.reading = False
    server, _ = wire.backend.accept_request()
    before = wire.proxy.resident_bytes()
    server.respond(200, CHUNKED, body=None)
    piece = random.Random(1).randbytes(50_000)
    count, rest = server.send_until_stalled(chunk(piece))
    client.until(lambda: len(stream.body) == h2.FIRST_WINDOW)
    assert SANITIZED or wire.proxy.resident_bytes() - before < 4 * MIB
    assert forward(wire, client.get("/other")).target == "/other"

    stream.resume()
    client.until(lambda: len(stream.body) >= (count - 1) * len(piece))
    server.send(bytes(rest) + messages.LAST_CHUNK)
    assert_same(stream.wait().body, piece * count)


def fill(client, stream):
    """Uploads until the window stays shut, and returns how many bytes went."""
    sent = 0
    while stream.window > 0:
        sent += MIB - len(stream.send_some(bytes(MIB)))
        assert sent < 64 * MIB, "the sender was never stalled"
        client.sync()
        client.sync()
    return sent


@pytest.mark.memory
def test_a_stalled_upload_holds_back_its_client_and_no_other_stream(wire, client, background):
    stream = client.post()
    server = wire.backend.accept()
    before = wire.proxy.resident_bytes()
    sent = fill(client, stream)
    assert SANITIZED or wire.proxy.resident_bytes() - before < 4 * MIB
    assert forward(wire, client.get("/other")).target == "/other"

    request = background(server.read_request)
    stream.end(b"end")
    assert_same(request.result().body, bytes(sent) + b"end")


def test_an_upload_that_was_accepted_early_arrives_whole(wire, client):
    stream = client.post()
    server = wire.backend.accept()
    request = server.read_request_head()
    server.respond(202)
    assert stream.wait().status == 202
    sent = fill(client, stream)
    stream.end()
    client.sync()
    assert_same(server.read_body(request).body, bytes(sent))


def test_a_stalled_stream_times_out_alone(make_wire):
    wire = make_wire(listener={"timeouts": {"stall": "200ms"}})
    client = h2.Connection(wire.client)
    assert client.post().wait().status == 408
    wire.backend.accept()
    stream = client.get()
    stream.reading = False
    server, _ = wire.backend.accept_request()
    server.send(messages.response(200, "Content-Length: 999999", body=None) + bytes(120_000))
    assert stream.wait_for_reset() == h2.INTERNAL_ERROR
    assert forward(wire, client.get("/next")).target == "/next"


def test_an_unfinished_head_times_out(make_wire):
    wire = make_wire(listener={"timeouts": {"request_head": "200ms"}})
    h2.Connection(wire.client).send(h2.frame(h2.HEADERS, 0, 1, b"\x82"))
    wire.client.read_to_end()
    assert wire.backend.is_quiet()


def test_an_idle_connection_is_told_to_go(make_wire):
    wire = make_wire(listener={"timeouts": {"idle": "300ms"}})
    client = h2.Connection(wire.client)
    client.until(lambda: client.goaways)
    assert client.goaways == [(0, h2.NO_ERROR)]
    wire.client.expect_eof()


@pytest.mark.parametrize("answers_pings", [True, False])
def test_stopping_sends_two_goaways_and_finishes_what_crossed_the_first(ringway, http_backend, answers_pings):
    backend = http_backend()
    proxy = ringway({**make_config([backend]), "stop": {"timeout": "30s"}})
    client = h2.connect(proxy)
    client.answers_pings = answers_pings
    backend.hold()
    early = client.get()
    client.sync()
    proxy.signal(signal.SIGTERM)
    client.until(lambda: client.goaways)
    crossing = client.get()
    client.until(lambda: len(client.goaways) == 2)
    assert client.goaways == [(h2.LARGEST_ID, h2.NO_ERROR), (crossing.id, h2.NO_ERROR)]
    backend.release()
    assert (early.wait().status, crossing.wait().status) == (200, 200)
    client.peer.read_to_end()
    client.peer.close()
    assert proxy.wait_for_exit() == 0


# Floods

def resets(client):
    return b"".join(client.field_frames(n, GOOD, True) + h2.frame(h2.RST_STREAM, 0, n, h2.number(h2.CANCEL))
                    for n in range(1, 6000, 2))


FLOODS = {
    "resets": resets,
    "continuation": lambda _: h2.frame(h2.HEADERS, 0, 1, b"\x82") + h2.frame(h2.CONTINUATION, 0, 1) * 50_000,
    "settings": lambda _: h2.frame(h2.SETTINGS) * 50_000,
    "pings": lambda _: h2.frame(h2.PING, payload=bytes(8)) * 50_000,
    "compressed fields": lambda client: client.field_frames(1, GOOD + [("x", "v" * 3000)] * 10_000, True),
}


@pytest.mark.parametrize("kind", FLOODS)
@pytest.mark.memory
def test_a_flood_closes_only_its_own_connection(ringway, http_backend, kind):
    proxy = ringway({**make_config([http_backend()]), "workers": 1})
    bystander, flooder = h2.connect(proxy), h2.connect(proxy)
    assert bystander.fetch().status == 200
    flooder.sync()
    before = proxy.resident_bytes()
    with suppress(ConnectionError):
        flooder.send(FLOODS[kind](flooder))
    flooder.peer.read_to_end()
    assert bystander.fetch().status == 200
    assert SANITIZED or proxy.resident_bytes() - before < 32 * MIB
