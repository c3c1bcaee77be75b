"""Each limit on HTTP/1, TLS and the admin port, at its last good value and its first bad one."""

import json
import re

import pytest

from harness import net, tls
from harness.api import error_of, over_socket, over_tcp, pool_path
from harness.cluster import placement
from harness.config import addresses, make_config
from harness.messages import CHUNKED, LAST_CHUNK, head, request, response
from harness.peer import Peer
from harness.resources import KIB, unsanitized
from harness.sessions import PIN, Site, pin_of
from harness.wait import PATIENCE, wait_until

pytestmark = pytest.mark.capped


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
    "connection options": (lambda count: request("/", "Connection: " + ",".join(["x"] * count)), 32, 400),
    "passes": (lambda count: request("/", *["Via: 1.1 ringway"] * count), 9, 508),
}


@pytest.mark.parametrize("make, most, status", REQUESTS.values(), ids=REQUESTS)
def test_a_request(ringway, http_backend, make, most, status):
    proxy = ringway(make_config([http_backend()]))
    for size, expected in ((most, 200), (most + 1, status)):
        client = proxy.connect()
        client.send(make(size))
        assert client.read_response().status == expected


def test_a_request_line(ringway, http_backend):
    """One that just fits leaves no room for the rest of the head."""
    proxy = ringway(make_config([http_backend()]))
    for size, status in ((64 * KIB, 431), (64 * KIB + 1, 414)):
        client = proxy.connect()
        client.send(padded(lambda fill: f"GET /{fill} HTTP/1.1\r\n".encode(), size) + head("Host: a"))
        assert client.read_response().status == status


@pytest.mark.parametrize("make, most", [
    (lambda size: padded(lambda fill: response(200, f"X-Fill: {fill}"), size), 64 * KIB),
    (lambda count: response(200, *fields(count - 1)), 256),
], ids=["head", "fields"])
def test_a_response(ringway, http_backend, make, most):
    backend = http_backend()
    backend.handler = lambda asked: make(int(asked.target[1:]))
    proxy = ringway(make_config([backend]))
    assert [proxy.fetch(f"/{size}").status for size in (most, most + 1)] == [200, 502]


def test_a_proxy_line(ringway, http_backend):
    proxy = ringway(make_config([http_backend()], listener={"proxy_protocol": True, "trusted_proxies": "127.0.0.1"}))
    good, bad = proxy.connect(), proxy.connect()
    for client, size in ((good, 107), (bad, 108)):
        client.send(padded(lambda fill: f"PROXY UNKNOWN {fill}\r\n".encode(), size) + request())
    assert good.read_response().status == 200
    bad.expect_end()


@pytest.mark.parametrize("size, status", [(64 * KIB, 200), (64 * KIB + 1, 502)])
def test_a_body_that_is_sent_again(ringway, scripted_backend, size, status):
    backend = scripted_backend()
    client = ringway({**make_config([backend]), "workers": 1}).connect()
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
def test_the_reply_to_a_health_check(ringway, tcp_backend, size, up):
    backend = tcp_backend()
    backend.greeting = b"OK".rjust(size)
    proxy = ringway(make_config([backend], health={"type": "send_expect", "expect": "OK", "timeout": "5s"}))
    assert proxy.metrics().value("ringway_backend_up") == up


def test_memory_in_buffers(make_wire):
    """The count includes spare blocks and the request that is being judged, so it is met only to within 32 KiB."""
    wire = make_wire(listener={"limits": {"head_bytes": "1MiB"}})
    proxy = wire.proxy
    assert wire.client.fetch("/", "Max-Forwards: 0", method="OPTIONS").status == 200
    for _ in range(3):
        proxy.connect().send_request("/", "X-Fill: " + "x" * 600 * KIB)
        wire.backend.accept_request()

    def limit_to(size):
        proxy.reload({**proxy.config, "limits": {"memory": size}})

    limit_to("1MiB")
    assert wire.client.fetch().status == 503
    held = int(proxy.metrics().value("ringway_buffered_bytes"))
    limit_to(held + 32 * KIB)
    wire.client = proxy.connect()
    wire.exchange()
    limit_to(held - 32 * KIB)
    assert wire.client.fetch().status == 503


def test_fields_in_the_access_log(ringway, http_backend):
    proxy = ringway({**make_config([http_backend()]), "access_log": "access.log"})
    for more in (0, 1):
        proxy.fetch("/".ljust(2048 + more, "p"), "X-Request-Id: " + "i" * (128 + more),
                    method="M" * (2048 + more), host="h" * (2048 + more))
    log = proxy.directory / "access.log"
    wait_until(lambda: log.read_text().count("\n") == 2, "two lines")
    for line in log.read_text().splitlines():
        assert [json.loads(line)[field] for field in ("method", "host", "path", "id")] == [
            "M" * 2048, "h" * 2048, "/".ljust(2048, "p"), "i" * 128]


def test_pins_that_are_tried(ringway, http_backend):
    site = Site(ringway, http_backend, "ab", key="path", pin="always")
    first = site.fetch("/")
    other = next(path for path, name in placement(site.proxy).items() if name != first.backend)
    for place, is_followed in ((4, True), (5, False)):
        cookies = [f"{PIN}=garbled"] * (place - 1) + [f"{PIN}={pin_of(first).value}"]
        assert (site.fetch(other, "Cookie: " + "; ".join(cookies)).backend == first.backend) == is_followed


@pytest.mark.parametrize("size, named", [(16 * KIB, 256), (16 * KIB + 1, 0)])
def test_authorities_that_are_named_to_clients(ringway, http_backend, tmp_path, size, named):
    """A name takes 13 bytes more than its text."""
    lengths = [51] * 255 + [size - 255 * 64 - 13]
    (tmp_path / "ca.pem").write_text("".join(tls.authority("x" * length).cert.read_text() for length in lengths))
    settings = tls.listener_tls(client_ca=tmp_path / "ca.pem", client_auth="optional")
    proxy = ringway(make_config([http_backend()], listener={"tls": settings}))
    assert len(re.findall(rb"CN ?= ?x{51}", tls.openssl("s_client", "-connect", proxy.address()))) == named


# The admin port

def test_connections_to_the_admin_port(ringway, http_backend, cleanup):
    address = ringway(make_config([http_backend()])).admin_address

    def served():
        client = cleanup.enter_context(Peer(net.connect(address)))
        assert client.fetch("/healthz", host=address).status == 200
        return client

    first, *others = (served() for _ in range(128))
    assert first.is_quiet()
    served()
    first.expect_end()
    assert all(client.is_quiet() for client in others)


def test_a_head_on_the_admin_port(ringway, http_backend):
    api = over_tcp(ringway(make_config([http_backend()])))
    for size, status in ((64 * KIB, 200), (64 * KIB + 1, 431)):
        with api.connect() as client:
            client.send(padded(lambda fill: request("/healthz", f"X-Fill: {fill}", host=api.address), size))
            assert client.read_response().status == status


def test_what_an_explanation_is_asked(ringway):
    api = over_socket(ringway(make_config(addresses(102))))
    for count in (0, 100):
        assert len(api.ok("POST", pool_path("explain"), {"keys": ["k"], "successors": count})[0]["successors"]) == count
    for count in (-1, 101):
        assert "0 to 100" in error_of(api.call("POST", pool_path("explain"), {"keys": ["k"], "successors": count}), 400)
    assert "nested too deeply" in error_of(api.call("POST", pool_path("explain"), {"keys": [["k"]]}), 400)


@pytest.mark.parametrize("keys, status", [pytest.param(20_000, 200, marks=unsanitized), (20_001, 413)])
def test_names_in_an_explanation(ringway, new_address, keys, status):
    """Each key names all 100 backends. The long answer is only counted, since holding it to its schema is slow."""
    address = new_address()
    api = over_socket(ringway(make_config({"name": f"@{number}", "address": address} for number in range(100))))
    body = json.dumps({"keys": ["k"] * keys, "successors": 99}).encode()
    with api.connect() as client:
        client.sock.settimeout(6 * PATIENCE)
        answer = client.fetch(pool_path("explain"), method="POST", body=body, host="localhost")
    assert answer.status == status
    assert answer.body.count(b"@") == 2_000_000 if status == 200 else b"over 2 million" in answer.body
