"""HTTP/2 to backends: every pairing of versions, shared connections, retries, flow control and real programs."""

import random
import signal

import pytest

from harness import h2, messages, tls
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, keys_of, moved_keys, placement, wait_for_health
from harness.config import make_config
from harness.messages import CHUNKED, HOST, assert_same, chunk
from harness.programs import run, start_nghttpd
from harness.scripted import next_called
from harness.wait import wait_until

MIB = 1 << 20
LARGE = random.Random(2).randbytes(3 * MIB + 1)


def speaking_http2(config):
    config["pools"]["app"]["protocol"] = "http2"
    return config


@pytest.fixture
def make_wire(make_wire):
    def make(**settings):
        wire = make_wire(**settings)
        wire.proxy.reload(speaking_http2(wire.proxy.config))
        return wire

    return make


@pytest.fixture
def http2_backend(_backend_maker):
    return _backend_maker(h2.Http2Backend, h2.Http2Backend.kill)


def warmed(wire, settings=()):
    """A client and a backend connection, both HTTP/2, that have carried one request."""
    client = h2.Connection(wire.client)
    stream = client.get()
    server = h2.accept(wire.backend, settings)
    server.accept().respond()
    assert stream.wait().status == 200
    return client, server


def chunked_with(trailers, body):
    return chunk(body) + b"0\r\n" + messages.head(*(f"{name}: {value}" for name, value in trailers))


@pytest.mark.parametrize("front", ["http1", "http2"])
@pytest.mark.parametrize("back", ["http1", "http2"])
def test_large_bodies_and_trailers_cross_every_pairing(ringway, http_backend, http2_backend, front, back):
    backend = http2_backend() if back == "http2" else http_backend()
    backend.handler = lambda request: (messages.response(200, CHUNKED, body=None) +
                                       chunked_with(request.trailers, request.body))
    config = make_config([backend])
    config["pools"]["app"]["protocol"] = back
    proxy = ringway(config)
    trailers = [("x-sum", "12"), ("x-more", "a b")]
    if front == "http2":
        stream = h2.connect(proxy).post("/", ("te", "trailers"))
        stream.end(LARGE, trailers)
        response = stream.wait()
    else:
        client = proxy.connect()
        client.send(messages.request("/", CHUNKED, "TE: trailers", method="POST") + chunked_with(trailers, LARGE))
        response = client.read_response()
    assert (response.status, response.trailers) == (200, trailers)
    assert_same(response.body, LARGE)


# The wire

def test_an_http1_request_becomes_http2(wire):
    wire.client.send_request("/a?b", "Connection: x-hop, upgrade", "X-Hop: 1", "Keep-Alive: 5", "Upgrade: websocket",
                             "Proxy-Connection: close", "TE: gzip, trailers", "X-Mixed: Case", method="PUT", body=b"hi")
    call = h2.accept(wire.backend).accept().wait()
    assert call.fields[:4] == h2.request("/a?b", method="PUT")
    assert (call.get("te"), call.get("x-mixed"), call.get("content-length")) == ("trailers", "Case", "2")
    assert not {"host", "connection", "x-hop", "keep-alive", "upgrade", "proxy-connection"} & set(dict(call.fields))
    assert call.body == b"hi"
    call.send_fields([(":status", "103")])
    call.respond(404, ("set-cookie", "a=1"), ("set-cookie", "b=2"))
    assert wire.client.read_response().status == 103
    response = wire.client.read_response()
    assert (response.status, response.get("Content-Length"), response.all("Set-Cookie")) == (404, "0", ["a=1", "b=2"])


@pytest.mark.parametrize("fields", [
    [("x", "1")], [(":status", "101")], [(":status", "20")], [(":status", "200"), ("X-Upper", "1")],
    [(":status", "200"), ("x", "a\r\nb: c")], [(":status", "200"), ("transfer-encoding", "chunked")],
    [(":status", "200"), ("content-length", "3")], [(":status", "200"), *[("x", "v")] * 300]])
def test_a_malformed_response_is_a_502(wire, fields):
    wire.client.send_request()
    h2.accept(wire.backend).accept().send_fields(fields, end=True)
    assert wire.client.read_response().status == 502


def test_a_reset_response_stays_truncated(wire):
    wire.client.send_request()
    call = h2.accept(wire.backend).accept()
    call.send_fields([(":status", "200")])
    call.send(b"part")
    assert wire.client.read_response_head().chunked
    call.reset(h2.NO_ERROR)
    assert not wire.client.read_to_end().endswith(messages.LAST_CHUNK)


def test_a_silent_backend_times_out(make_wire):
    wire = make_wire(timeouts={"response_head": "200ms"})
    wire.client.send_request()
    assert wire.client.read_response().status == 504


# Sharing

def test_clients_share_a_connection_and_cancel_only_their_own_streams(wire):
    client, server = warmed(wire)
    stream = client.get("/cancelled")
    cancelled = server.accept()
    other = wire.proxy.connect()
    other.send_request("/kept")
    kept = server.accept()
    stream.reset()
    assert cancelled.wait_for_reset() == h2.CANCEL
    kept.respond(body=b"kept")
    assert other.read_response().body == b"kept"
    assert wire.backend.is_quiet()


@pytest.mark.capped
def test_a_full_connection_is_joined_by_another(wire):
    client, server = warmed(wire, [(h2.MAX_CONCURRENT_STREAMS, 2)])
    streams = [client.get() for _ in range(3)]
    for call in (h2.accept(wire.backend).accept(), server.accept(), server.accept()):
        call.respond()
    assert [stream.wait().status for stream in streams] == [200] * 3


def test_a_stalled_stream_shuts_its_window_at_the_backend_and_no_other(wire):
    client, server = warmed(wire)
    stream = client.get()
    stream.reading = False
    call = server.accept()
    call.send_fields([(":status", "200")])
    rest = LARGE
    while call.window > 0 and rest:
        rest = call.send_some(rest)
        server.sync()
        server.sync()
    assert len(LARGE) - len(rest) < MIB // 2

    other = client.get()
    server.accept().respond(body=b"other")
    assert other.wait().body == b"other"

    stream.resume()
    while rest:
        rest = call.send_some(rest)
        client.until(lambda: len(stream.body) == len(LARGE) - len(rest))
        server.sync()
    call.end()
    assert_same(stream.wait().body, LARGE)


# Early answers

@pytest.mark.parametrize("ending", ["unkept", "goaway", "reload"])
@pytest.mark.parametrize("body", [b"", LARGE], ids=["empty", "large"])
def test_an_upload_that_was_answered_early_arrives_whole(make_wire, background, ending, body):
    wire = make_wire(keepalive={"max": 0} if ending == "unkept" else {})
    wire.client.send_request("/", CHUNKED, method="POST")
    server = h2.accept(wire.backend)
    call = server.accept()
    call.respond(202)
    assert wire.client.read_response().status == 202
    if ending == "goaway":
        server.go_away(call.id)
        server.sync()
    elif ending == "reload":
        wire.proxy.config["pools"]["app"]["keepalive"] = {"max": 0}
        wire.proxy.reload()
    trailers = [("x-sum", "12")]
    background(lambda: wire.client.send((chunk(body) if body else b"") + b"0\r\nx-sum: 12\r\n\r\n"))
    assert_same(call.wait().body, body)
    assert call.trailers == trailers
    server.peer.read_to_eof()


@pytest.mark.parametrize("then", ["window", "stop"])
def test_the_end_of_an_upload_waits_for_its_window(make_wire, then):
    wire = make_wire(keepalive={"max": 0})
    wire.client.send_request("/", CHUNKED, method="POST")
    server = h2.accept(wire.backend)
    call = server.accept()
    call.reading = False
    call.respond(202)
    assert wire.client.read_response().status == 202
    wire.client.send(chunk(bytes(h2.FIRST_WINDOW)))
    server.until(lambda: len(call.body) == h2.FIRST_WINDOW)
    wire.client.send(messages.LAST_CHUNK)
    wire.proxy.wait_for_metric("ringway_backend_active", 0)
    if then == "stop":
        wire.proxy.signal(signal.SIGTERM)
        assert wire.proxy.wait_for_exit() == 0
        return
    call.resume()
    call.wait()
    before = wire.proxy.open_descriptors()
    server.peer.close()
    wait_until(lambda: wire.proxy.open_descriptors() < before, "the connection to be closed")


# Retries

@pytest.mark.parametrize("how", ["refused", "goaway"])
def test_a_post_that_was_not_acted_on_is_sent_again(wire, how):
    client, server = warmed(wire)
    other = wire.proxy.connect()
    other.send_request(method="POST", body=b"once")
    call = server.accept().wait()
    call.reset(h2.REFUSED_STREAM) if how == "refused" else server.go_away(call.id - 2)
    again = h2.accept(wire.backend).accept().wait()
    assert again.body == b"once"
    again.respond(201)
    assert other.read_response().status == 201


@pytest.mark.parametrize("how", ["reset", "closed"])
def test_a_post_that_may_have_been_acted_on_is_not(wire, how):
    client, server = warmed(wire)
    stream = client.post()
    stream.end(b"once")
    call = server.accept().wait()
    call.reset(h2.INTERNAL_ERROR) if how == "reset" else server.peer.close()
    assert stream.wait().status == 502
    assert wire.backend.is_quiet()


def test_endless_refusals_end_in_a_502(wire):
    client, server = warmed(wire)
    stream = client.get()
    server.accept().reset(h2.REFUSED_STREAM)
    h2.accept(wire.backend).accept().reset(h2.REFUSED_STREAM)
    assert stream.wait().status == 502


def test_streams_below_a_goaway_finish_while_new_ones_go_elsewhere(wire):
    client, server = warmed(wire)
    old = client.get()
    call = server.accept()
    server.go_away(call.id)
    server.sync()
    new = client.get()
    h2.accept(wire.backend).accept().respond(body=b"new")
    call.respond(body=b"old")
    assert (old.wait().body, new.wait().body) == (b"old", b"new")
    server.peer.read_to_end()


def test_a_lost_connection_has_all_its_streams_sent_again(wire):
    client, server = warmed(wire)
    streams = [client.get(f"/{n}") for n in range(5)]
    for _ in streams:
        server.accept()
    server.peer.close()
    server = h2.accept(wire.backend)
    for _ in streams:
        call = server.accept()
        call.respond(body=call.get(":path").encode())
    assert [stream.wait().body for stream in streams] == [b"/%d" % n for n in range(5)]
    assert wire.backend.is_quiet()


def lose_streams(wire, count):
    """The client's streams, once the backend has closed the connection that they were on."""
    client, server = warmed(wire)
    streams = [client.get() for _ in range(count)]
    for _ in streams:
        server.accept()
    server.peer.close()
    return streams


def test_streams_that_lose_the_new_connection_too_give_up(wire):
    streams = lose_streams(wire, 5)
    server = h2.accept(wire.backend)
    for _ in streams:
        server.accept()
    server.peer.close()
    assert [stream.wait().status for stream in streams] == [502] * 5
    assert wire.backend.is_quiet()


def test_streams_that_the_new_connection_has_no_room_for_open_their_own(wire):
    streams = lose_streams(wire, 3)
    server = h2.accept(wire.backend)
    server.accept().respond()
    for _ in range(2):
        server.accept().reset(h2.REFUSED_STREAM)
    for _ in range(2):
        h2.accept(wire.backend).accept().respond()
    assert [stream.wait().status for stream in streams] == [200] * 3


def test_a_post_that_a_new_connection_refuses_goes_to_the_successor(ringway, scripted_backend):
    backends = [scripted_backend(name) for name in "ab"]
    client = ringway(speaking_http2(make_config(backends))).connect()
    client.send_request(method="POST", body=b"once")
    owner = next_called(backends)
    h2.accept(owner).accept().wait().reset(h2.REFUSED_STREAM)
    backends.remove(owner)
    call = h2.accept(backends[0]).accept().wait()
    call.respond(201)
    assert (call.body, client.read_response().status) == (b"once", 201)


def test_a_failed_connect_counts_once_however_many_streams_wait(ringway, http2_backend):
    cluster = Cluster(ringway, http2_backend, "ab", start=False, health={"type": "none"},
                      passive={"connect_errors": 2, "duration": "1h"})
    cluster.proxy.write_config({**speaking_http2(cluster.proxy.config), "workers": 1})
    proxy = cluster.proxy.start()
    key = min(keys_of("a", placement(proxy, KEYS[:60])))
    cluster["a"].kill()
    client = h2.connect(proxy)
    for failed in (10, 20):
        streams = [client.new_stream() for _ in range(10)]
        client.send(b"".join(client.field_frames(stream.id, h2.request(key), True) for stream in streams))
        assert {stream.wait().backend for stream in streams} == {"b"}
        # Had the first ten ejected it, the next ten would not have tried it.
        proxy.wait_for_metric("ringway_backend_errors_total", failed, backend="a", cause="connect_error")
        if failed == 10:
            proxy.reload()  # so that an ejection would have reached the worker
    wait_for_health(proxy, "a", False)


@pytest.mark.parametrize("health", [{"type": "none"}, QUICK_CHECKS], ids=["unchecked", "checked"])
def test_only_a_dead_backends_keys_move(ringway, http2_backend, health):
    cluster = Cluster(ringway, http2_backend, start=False, health=health)
    cluster.proxy.write_config(speaking_http2(cluster.proxy.config))
    proxy = cluster.proxy.start()
    before = placement(proxy, KEYS[:60])
    cluster["b"].kill()
    if health is QUICK_CHECKS:
        wait_for_health(proxy, "b", False)
    client = h2.connect(proxy)
    streams = {key: client.get(key) for key in before}
    after = {key: stream.wait().backend for key, stream in streams.items()}
    assert moved_keys(before, after) == keys_of("b", before)
    assert set(after.values()) == {"a", "c"}


@pytest.mark.parametrize("keepalive", [{}, {"max": 0}], ids=["shared", "unshared"])
def test_resets_and_lost_connections_in_any_order_leave_nothing_behind(ringway, http2_backend, keepalive):
    backend = http2_backend()
    config = make_config([backend], keepalive=keepalive, passive=NO_EJECTION)
    proxy = ringway({**speaking_http2(config), "workers": 1})
    chance = random.Random(4)
    for _ in range(25):
        client = h2.connect(proxy)
        for _ in range(12):
            stream = client.post()
            stream.send_some(bytes(chance.choice([0, 10, 40_000])))
            for act in chance.sample([stream.end, stream.reset, client.sync], chance.randrange(3)):
                act()
        if chance.random() < 0.3:
            backend.kill()
            backend.start()
        chance.choice([client.peer.close, client.peer.reset])()
    assert proxy.fetch().status == 200
    proxy.wait_for_metric("ringway_backend_active", 0)


# Real programs

@pytest.mark.parametrize("secure", [False, True], ids=["clear", "tls"])
def test_curl_and_nghttp_reach_nghttpd(ringway, cleanup, tmp_path, secure):
    (tmp_path / "large").write_bytes(LARGE)
    (tmp_path / "small").write_bytes(b"small")
    identity = (tls.certificate().key, tls.certificate().cert) if secure else ()
    config = speaking_http2(make_config([start_nghttpd(cleanup, tmp_path, identity)]))
    if secure:
        config["listeners"]["web"]["tls"] = tls.listener_tls()
        config["pools"]["app"]["tls"] = tls.pool_tls(server_name=HOST)
    url = f"{'https' if secure else 'http'}://{ringway(config).address()}"
    curl = ["curl", "-sS", "--noproxy", "*", "-w", "%{http_version}"]
    curl += ["--cacert", tls.authority().cert] if secure else []
    for option, version in (("--http2" if secure else "--http2-prior-knowledge", b"2"), ("--http1.1", b"1.1")):
        assert_same(run(*curl, option, f"{url}/large"), LARGE + version)
        assert_same(run(*curl, option, "--data-binary", f"@{tmp_path}/large", f"{url}/echo"), LARGE + version)
    assert run("nghttp", "--multiply", 300, f"{url}/small") == b"small" * 300
    assert_same(run("nghttp", "--window-bits", 12, "--padding", 40, "--data", tmp_path / "large", url), LARGE)
