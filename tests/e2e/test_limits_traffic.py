"""Each limit on traffic, at its last good value and its first bad one."""

import json
from contextlib import suppress

import pytest

from harness import h2, net
from harness.api import over_socket, pool_path
from harness.config import make_config
from harness.messages import CHUNKED, LAST_CHUNK, head, request, response
from harness.peer import Peer
from harness.resources import CAPPED, KIB
from harness.wait import wait_until

pytestmark = pytest.mark.memory


@pytest.fixture
def capped(ringway):
    return lambda config: ringway({**config, "workers": 1}, start=False).start(through=CAPPED)


def padded(make, size):
    """make(filling), with the filling that brings it to this size."""
    return make("x" * (size - len(make(""))))


def fields(count):
    return [f"X-{number}: x" for number in range(count)]


def upload(body):
    return request("/", CHUNKED, method="POST") + body


def chunk_line(size):
    return padded(lambda fill: f"1;{fill}\r\n".encode(), size) + b"x\r\n" + LAST_CHUNK


def trailers(size):
    return b"0\r\n" + padded(lambda fill: head(f"X-Fill: {fill}"), size)


# What to send for a size, the largest size, and the status past it.
REQUESTS = {
    "head": (lambda size: padded(lambda fill: request("/", f"X-Fill: {fill}"), size), 64 * KIB, 431),
    "fields": (lambda count: request("/", *fields(count - 1)), 256, 431),
    "chunk line": (lambda size: upload(chunk_line(size)), 4 * KIB, 400),
    "trailers": (lambda size: upload(trailers(size)), 16 * KIB, 400),
    "trailer fields": (lambda count: upload(b"0\r\n" + head(*fields(count))), 64, 400),
    "passes": (lambda count: request("/", *["Via: 1.1 ringway"] * count), 9, 508),
}


@pytest.mark.parametrize("make, most, status", REQUESTS.values(), ids=REQUESTS)
def test_a_request(capped, http_backend, make, most, status):
    proxy = capped(make_config([http_backend()]))
    for size, expected in ((most, 200), (most + 1, status)):
        client = proxy.connect()
        client.send(make(size))
        assert client.read_response().status == expected


@pytest.mark.parametrize("make, most", [
    (lambda size: padded(lambda fill: response(200, f"X-Fill: {fill}"), size), 64 * KIB),
    (lambda count: response(200, *fields(count - 1)), 256),
], ids=["head", "fields"])
def test_a_response(capped, http_backend, make, most):
    backend = http_backend()
    backend.handler = lambda asked: make(int(asked.target[1:]))
    proxy = capped(make_config([backend]))
    assert [proxy.fetch(f"/{size}").status for size in (most, most + 1)] == [200, 502]


def test_a_proxy_line(capped, http_backend):
    proxy = capped(make_config([http_backend()], listener={"proxy_protocol": True, "trusted_proxies": "127.0.0.1"}))
    good, bad = proxy.connect(), proxy.connect()
    for client, size in ((good, 107), (bad, 108)):
        client.send(padded(lambda fill: f"PROXY UNKNOWN {fill}\r\n".encode(), size) + request())
    assert good.read_response().status == 200
    bad.expect_end()


@pytest.mark.parametrize("size, status", [(64 * KIB, 200), (64 * KIB + 1, 502)])
def test_a_body_that_is_sent_again(capped, scripted_backend, size, status):
    backend = scripted_backend()
    client = capped(make_config([backend])).connect()
    client.send_request()
    server, _ = backend.accept_request()
    server.respond()
    client.read_response()
    client.send_request("/", f"Content-Length: {size}", method="PUT")
    asked = server.read_request_head()
    client.send(bytes(size))
    server.read_body(asked)
    server.close()
    if status == 200:
        server, asked = backend.accept_request()
        assert len(asked.body) == size
        server.respond()
    assert client.read_response().status == status


@pytest.mark.parametrize("size, up", [(64 * KIB, 1), (64 * KIB + 1, 0)])
def test_the_reply_to_a_health_check(capped, tcp_backend, size, up):
    backend = tcp_backend()
    backend.greeting = b"OK".rjust(size)
    proxy = capped(make_config([backend], health={"type": "send_expect", "expect": "OK", "timeout": "5s"}))
    assert proxy.metrics().value("ringway_backend_up") == up


def test_fields_in_the_access_log(capped, http_backend):
    proxy = capped({**make_config([http_backend()]), "access_log": "access.log"})
    for more in (0, 1):
        proxy.fetch("/".ljust(2048 + more, "p"), "X-Request-Id: " + "i" * (128 + more))
    log = proxy.directory / "access.log"
    wait_until(lambda: log.read_text().count("\n") == 2, "two lines")
    for line in log.read_text().splitlines():
        assert (json.loads(line)["path"], json.loads(line)["id"]) == ("/".ljust(2048, "p"), "i" * 128)


# HTTP/2

def is_alive(client):
    with suppress(ConnectionError):
        client.sync()
        client.sync()
        return not client.goaways
    return False


def continued(client, count):
    stream = client.new_stream()
    whole = client.field_frames(stream.id, h2.request(), True)
    client.send(h2.frame(h2.HEADERS, h2.END_STREAM, stream.id, whole[9:])
                + h2.frame(h2.CONTINUATION, 0, stream.id) * (count - 1)
                + h2.frame(h2.CONTINUATION, h2.END_HEADERS, stream.id))


def compressed(client, size):
    """A head of about this size, in which one field is sent once and then named again and again."""
    client.get("/", *[("x", "v" * 2000)] * (size // 2000))


def cancelled(client, count):
    """The allowance refills as time passes, so only well past it is the outcome certain."""
    streams = [client.new_stream().id for _ in range(count)]
    client.send(b"".join(client.field_frames(stream, h2.request(), True)
                         + h2.frame(h2.RST_STREAM, 0, stream, h2.number(h2.CANCEL)) for stream in streams))


@pytest.mark.parametrize("send, good, bad", [(continued, 8, 9), (compressed, 248 * KIB, 258 * KIB),
                                             (cancelled, 1000, 1200)])
def test_what_ends_an_http2_connection(capped, http_backend, send, good, bad):
    proxy = capped(make_config([http_backend()]))
    for size in (good, bad):
        client = h2.connect(proxy)
        client.sync()
        send(client, size)
        assert is_alive(client) == (size == good)


def test_http2_windows(capped, http_backend):
    client = h2.connect(capped(make_config([http_backend()])))
    client.sync()
    client.sync()
    assert (client.settings[h2.INITIAL_WINDOW_SIZE], client.window) == (64 * KIB, 16 * KIB * KIB)


# The admin port

def test_connections_to_the_admin_port(capped, http_backend, cleanup):
    address = capped(make_config([http_backend()])).admin_address

    def served():
        client = cleanup.enter_context(Peer(net.connect(address)))
        assert client.fetch("/healthz", host=address).status == 200
        return client

    first, *others = (served() for _ in range(128))
    assert first.is_quiet()
    served()
    first.expect_end()
    assert all(client.is_quiet() for client in others)


def test_an_explanation_of_too_many_names_is_refused(capped):
    api = over_socket(capped(make_config([f"127.0.0.1:{port}" for port in range(1, 101)])))
    body = json.dumps({"keys": ["k"] * 20_001, "successors": 99}).encode()
    assert api.call("POST", pool_path("explain"), body).status == 413
