"""TLS to backends, and bytes that cross TLS on both sides."""

import asyncio
import random
import socket
import ssl

import pytest
import websockets

from harness import net, tls
from harness.backends import greeter
from harness.config import make_config
from harness.messages import CHUNKED, HOST, LAST_CHUNK, assert_same, chunk, response
from harness.tls import HttpsBackend, TlsBackend, authority, certificate, listener_tls, pool_tls
from harness.wait import PATIENCE, wait_until

DATA = random.Random(1).randbytes(8_000_000)
OFTEN = {"interval": "50ms", "timeout": "5s"}


@pytest.fixture
def secure_backend(cleanup, new_address):
    def make(kind=HttpsBackend, name="a", **options):
        backend = kind(name, new_address(), **options)
        cleanup.callback(backend.kill)
        return backend

    return make


def test_a_verified_connection_is_reused(ringway, secure_backend):
    backend = secure_backend(identity=certificate(issuer=authority("Intermediate", authority())))
    client = ringway(make_config([backend], tls=pool_tls())).connect()
    assert [client.fetch("/").backend for _ in range(3)] == ["a"] * 3
    assert backend.server_names == [None]


@pytest.mark.parametrize("host, settings, asked", [
    ("localhost", {}, "localhost"),
    ("127.0.0.1", {"server_name": "a.shop.test"}, "a.shop.test"),
])
def test_the_name_is_the_backends_host_or_server_name(ringway, secure_backend, host, settings, asked):
    backend = secure_backend(identity=certificate("localhost", "*.shop.test"))
    proxy = ringway(make_config([f"{host}:{backend.address.port}"], tls=pool_tls(**settings)))
    assert proxy.fetch("/").status == 200
    assert backend.server_names == [asked]


@pytest.mark.parametrize("identity, settings, reason", [
    (lambda: certificate(issuer=authority("Stranger")), pool_tls, "unable to get local issuer"),
    (certificate, lambda: True, "unable to get local issuer"),
    (lambda: certificate(days=-1), pool_tls, "expired"),
    (lambda: certificate("user.test"), pool_tls, "IP address mismatch"),
    (certificate, lambda: pool_tls(server_name="other.test"), "hostname mismatch"),
], ids=["stranger", "system authorities", "expired", "address", "name"])
def test_a_bad_certificate_gets_no_request_and_fails_checks(ringway, secure_backend, identity, settings, reason):
    backend = secure_backend(identity=identity())
    proxy = ringway(make_config([backend], tls=settings()))
    assert proxy.fetch("/").status in (502, 503)
    proxy.reload(make_config([backend], tls=settings(), health={"type": "tcp", **OFTEN}))
    proxy.wait_for_log(reason)
    assert not backend.requests
    proxy.reload(make_config([backend], tls={"verify": False}, health={"type": "tcp", **OFTEN}))
    wait_until(lambda: proxy.fetch("/").status == 200, "an answer without verification")


def test_a_reload_that_ends_the_trust_ends_the_reuse_of_connections(ringway, secure_backend):
    backend = secure_backend()
    proxy = ringway({**make_config([backend], tls=pool_tls()), "workers": 1})
    assert proxy.fetch("/").status == 200
    proxy.config["pools"]["app"]["tls"]["ca"] = authority("Stranger").cert
    proxy.reload()
    assert proxy.fetch("/").status in (502, 503)


def test_a_failed_handshake_is_retried_on_the_next_backend_even_for_a_post(ringway, secure_backend, tcp_backend):
    backends = [secure_backend(), secure_backend(name="b", identity=certificate("user.test")), tcp_backend("plain")]
    proxy = ringway(make_config(backends, tls=pool_tls(), key=["query:k"]))
    assert {proxy.fetch(f"/?k={key}", method="POST", body=b"x").backend for key in range(12)} == {"a"}
    assert [got.body for got in backends[0].requests] == [b"x"] * 12


def test_a_stalled_handshake_counts_against_the_connect_timeout(ringway, scripted_backend):
    proxy = ringway(make_config([scripted_backend()], tls=pool_tls(), timeouts={"connect": "100ms"}))
    assert proxy.fetch("/").status in (502, 503, 504)


def test_requests_and_checks_show_the_client_certificate(ringway, secure_backend):
    backend, identity = secure_backend(client_ca=authority()), certificate("user.test")
    assert ringway(make_config([backend], tls=pool_tls())).fetch("/").status in (502, 503)
    proxy = ringway(make_config([backend], tls=pool_tls(certificate=identity.config),
                                health={"type": "http", "path": "/healthz", **OFTEN}))
    wait_until(lambda: backend.checks, "a check")
    assert proxy.fetch("/").backend == "a"
    assert proxy.metrics().series("ringway_certificate_expiry_timestamp_seconds", file=str(identity.cert))


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_large_bodies_cross_both_sides_unchanged(ringway, secure_backend, version):
    backend = secure_backend()
    backend.handler = lambda got: response(body=got.body)
    proxy = ringway(make_config([backend], listener={"tls": listener_tls()}, tls=pool_tls()))
    with tls.connect(proxy.address(), version=version) as client:
        assert_same(client.fetch("/", method="PUT", body=DATA).body, DATA)
        client.send_request("/", CHUNKED, "Connection: close", method="PUT")
        client.send(chunk(DATA[:70_001]) + chunk(DATA[70_001:]) + LAST_CHUNK)
        assert_same(client.read_response().body, DATA)
        client.expect_eof()


@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_a_client_that_does_not_read_stalls_the_backend(ringway, scripted_backend, background, protocol):
    backend, unit = scripted_backend(), DATA[:65536]
    proxy = ringway(make_config([backend], protocol, listener={"tls": listener_tls()}))
    with tls.connect(proxy.address()) as client:
        client.send_request("/", version="1.0")
        server, _ = backend.accept_request()
        server.respond(body=None)
        count, rest = server.send_until_stalled(unit)
        background(lambda: (server.send(rest), server.close()))
        assert_same(client.read_response().body, unit * count)


@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_an_answer_that_was_cut_does_not_end_with_close_notify(ringway, scripted_backend, protocol):
    backend = scripted_backend()
    proxy = ringway(make_config([backend], protocol, listener={"tls": listener_tls()}))
    with tls.connect(proxy.address()) as client:
        client.send_request("/", version="1.0")
        server, _ = backend.accept_request()
        server.respond(body=None)
        server.send(b"half")
        client.read_until(b"half")
        server.reset()
        with pytest.raises(OSError, match="EOF|reset"):
            client.read_to_eof()


def ask_through_tls(ringway, backend):
    """A client that has sent a request, and the backend's end once it has read it."""
    client = ringway(make_config([backend], tls=pool_tls())).connect()
    client.send_request("/")
    server = tls.accept(backend.accept())
    server.read_request()
    return client, server


@pytest.mark.parametrize("how", ["close_notify", "FIN"])
def test_a_body_that_ends_at_the_close_is_whole_only_with_close_notify(ringway, scripted_backend, how):
    client, server = ask_through_tls(ringway, scripted_backend())
    server.respond(body=None)
    server.send(b"part")
    if how == "close_notify":
        server.sock.unwrap()
        assert client.read_response().body == b"part"
    else:
        server.half_close()
        assert client.read_response_head().chunked
        assert client.read_to_end() == chunk(b"part")


@pytest.mark.parametrize("answer", [
    response(body=b"all"), response(200, CHUNKED, body=None) + chunk(b"all") + LAST_CHUNK], ids=["length", "chunks"])
def test_a_body_with_its_own_end_needs_no_close_notify(ringway, scripted_backend, answer):
    client, server = ask_through_tls(ringway, scripted_backend())
    server.send(answer)
    server.half_close()
    assert client.read_response().body == b"all"


def test_a_tunnel_needs_no_close_notify(ringway, scripted_backend):
    backend = scripted_backend()
    client = ringway(make_config([backend], "tcp", tls=pool_tls())).connect()
    server = tls.accept(backend.accept())
    server.send(b"all")
    server.half_close()
    assert client.read_to_eof() == b"all"


def test_websockets_converse_through_both_sides(ringway, new_address):
    address = new_address()
    proxy = ringway(make_config([address], listener={"tls": listener_tls()}, tls=pool_tls()))

    async def echo(connection):
        async for message in connection:
            await connection.send(message)

    async def converse():
        options = {"max_size": None, "compression": None}
        async with websockets.serve(echo, *address.sockaddr, ssl=tls.server_context(), **options):
            async with websockets.connect(f"wss://{proxy.address()}/", ssl=tls.client_context(), **options) as client:
                for message in ("héllo", DATA[:2_000_000]):
                    await client.send(message)
                    assert_same(await client.recv(), message)
            assert client.close_code == 1000

    asyncio.run(asyncio.wait_for(converse(), PATIENCE))
    proxy.wait_for_metric("ringway_backend_active", 0)


def test_a_backend_may_speak_first_and_a_half_close_reaches_it(ringway, secure_backend):
    proxy = ringway(make_config([secure_backend(TlsBackend)], "tcp", tls=pool_tls()))
    assert greeter(proxy.connect()) == "a"
    client = proxy.connect()
    client.send(b"last words")
    client.half_close()
    assert client.read_to_eof() == b"a\nlast words"


@pytest.mark.parametrize("version", ["1.2", "1.3"])
@pytest.mark.parametrize("how", ["close_notify", "FIN"])
def test_a_client_that_has_finished_still_gets_its_answer(ringway, scripted_backend, how, version):
    backend = scripted_backend()
    proxy = ringway(make_config([backend], "tcp", listener={"tls": listener_tls()}, tls=pool_tls()))
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = tls.client_context(version=version).wrap_bio(incoming, outgoing, server_hostname=HOST)
    with net.connect(proxy.address()) as sock:
        def pump(step):
            while True:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    if outgoing.pending:
                        sock.sendall(outgoing.read())
                    assert incoming.write(sock.recv(65536)), "closed without close_notify"

        pump(client.do_handshake)
        client.write(b"question")
        if how == "close_notify":
            with pytest.raises(ssl.SSLWantReadError):
                client.unwrap()
        sock.sendall(outgoing.read())
        if how == "FIN":
            sock.shutdown(socket.SHUT_WR)
        server = tls.accept(backend.accept())
        assert server.read_to_eof() == b"question"
        server.send(b"answer")
        assert pump(client.read) == b"answer"


@pytest.mark.parametrize("size", [0, 5, 500_000])
def test_output_waits_for_the_rest_of_a_ticket_that_spans_records(ringway, scripted_backend, background, size):
    """OpenSSL cannot write in the middle of a ticket, which holds the client's certificate and so may be large."""
    identity = certificate(*(f"{number}.test".rjust(60, "a") for number in range(300)))
    backend, context = scripted_backend(), tls.server_context(client_ca=authority())
    context.num_tickets = 1
    proxy = ringway(make_config([backend], "tcp", tls=pool_tls(certificate=identity.config)))
    client, peer = proxy.connect(), backend.accept()
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    server, sent = context.wrap_bio(incoming, outgoing, server_side=True), []

    def send(data):
        sent.append(len(data))
        peer.send(data)

    def pump(step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                send(outgoing.read())
                assert incoming.write(peer.read_some()), "closed without close_notify"

    pump(server.do_handshake)
    ticket = outgoing.read()
    assert len(ticket) > 17_000
    proxy.wait_for_metric("ringway_backend_connections_total", 1)
    send(ticket[:-1])
    proxy.wait_for_metric("ringway_backend_bytes_total", sum(sent), direction="received")
    background(lambda: (client.send(DATA[:size]), client.half_close()))
    assert peer.is_quiet(0.1)
    send(ticket[-1:])
    assert_same(b"".join(iter(lambda: pump(lambda: server.read(65536)), b"")), DATA[:size])
