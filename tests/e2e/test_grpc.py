"""gRPC through the proxy, with the real library at both ends. Messages are plain bytes."""

import queue
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import h2, tls
from harness.cluster import wait_for_health
from harness.config import make_config
from harness.messages import assert_same
from harness.wait import PATIENCE

Code = grpc.StatusCode
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


class Service:
    """`health` maps a check's request to its answer. `waiting` gets (seconds left, ended event) for each Wait."""

    def __init__(self, name, address, secure=False):
        self.name = name
        self.address = address
        self.health = {b"": SERVING}
        self.waiting = queue.Queue()
        self.server = grpc.server(ThreadPoolExecutor(8), handlers=[
            grpc.method_handlers_generic_handler("test", {
                "Echo": grpc.unary_unary_rpc_method_handler(self._echo),
                "Fail": grpc.unary_unary_rpc_method_handler(lambda _, call: call.abort(Code.NOT_FOUND, "no café")),
                "Slow": grpc.unary_unary_rpc_method_handler(lambda body, _: threading.Event().wait(0.5) or body),
                "Join": grpc.stream_unary_rpc_method_handler(lambda parts, _: b"".join(parts)),
                "Split": grpc.unary_stream_rpc_method_handler(lambda body, _: iter(body.split())),
                "Chat": grpc.stream_stream_rpc_method_handler(lambda parts, _: (part.upper() for part in parts)),
                "Wait": grpc.unary_stream_rpc_method_handler(self._wait)}),
            grpc.method_handlers_generic_handler("grpc.health.v1.Health", {
                "Check": grpc.unary_unary_rpc_method_handler(self._check)})])
        if secure:
            identity = (tls.certificate().key.read_bytes(), tls.certificate().cert.read_bytes())
            self.server.add_secure_port(str(address), grpc.ssl_server_credentials([identity]))
        else:
            self.server.add_insecure_port(str(address))
        self.server.start()

    def stop(self):
        self.server.stop(None).wait(PATIENCE)

    def _echo(self, body, call):
        call.send_initial_metadata([("backend", self.name)])
        call.set_trailing_metadata([pair for pair in call.invocation_metadata() if pair[0].startswith("echo")])
        return body

    def _wait(self, _, call):
        ended = threading.Event()
        call.add_callback(ended.set)
        self.waiting.put((call.time_remaining(), ended))
        yield b"begun"
        ended.wait(2 * PATIENCE)

    def _check(self, body, call):
        return self.health[body] if body in self.health else call.abort(Code.NOT_FOUND, "unknown service")


@pytest.fixture
def service(cleanup, new_address):
    def make(name="a", secure=False):
        made = Service(name, new_address(), secure)
        cleanup.callback(made.stop)
        return made

    return make


@pytest.fixture
def front(cleanup, ringway):
    """front(backends, ...) gives a proxy and a channel to it, with make_config's keywords."""
    def make(backends, secure=False, **settings):
        config = make_config(backends, **settings)
        config["pools"]["app"]["protocol"] = "http2"
        if secure:
            config["listeners"]["web"]["tls"] = tls.listener_tls()
            config["pools"]["app"]["tls"] = tls.pool_tls()
        proxy = ringway(config)
        target, options = f"ipv4:{proxy.address()}", [("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0)]
        if secure:
            trust = grpc.ssl_channel_credentials(tls.authority().cert.read_bytes())
            return proxy, cleanup.enter_context(grpc.secure_channel(target, trust, options))
        return proxy, cleanup.enter_context(grpc.insecure_channel(target, options))

    return make


def call(channel, method="Echo", body=b"hi", **options):
    return channel.unary_unary(f"/test/{method}").with_call(body, timeout=PATIENCE, **options)


def failure(function, *args, **options):
    with pytest.raises(grpc.RpcError) as caught:
        function(*args, **options)
    return caught.value


def served_by(channel, tenant):
    return dict(call(channel, metadata=[("tenant", tenant)])[1].initial_metadata())["backend"]


@pytest.mark.parametrize("secure", [False, True], ids=["clear", "tls"])
def test_the_four_kinds_of_call(service, front, secure):
    _, channel = front([service(secure=secure)], secure)
    large = random.Random(3).randbytes(3_000_000)
    metadata = [("echo", "text"), ("echo-bin", b"\0\xff\r\n")]
    body, done = call(channel, body=large, metadata=metadata)
    assert_same(body, large)
    assert list(done.trailing_metadata()) == metadata

    words = [b"word%d" % n for n in range(200)]
    assert channel.stream_unary("/test/Join")(iter(words), timeout=PATIENCE) == b"".join(words)
    assert list(channel.unary_stream("/test/Split")(b" ".join(words), timeout=PATIENCE)) == words

    outgoing = queue.Queue()
    replies = channel.stream_stream("/test/Chat")(iter(outgoing.get, None), timeout=PATIENCE)
    for word in words[:20]:
        outgoing.put(word)
        assert next(replies) == word.upper()
    outgoing.put(None)
    assert (list(replies), replies.code()) == ([], Code.OK)


def test_a_backends_own_status_survives(service, front):
    _, channel = front([service()])
    error = failure(call, channel, "Fail")
    assert (error.code(), error.details()) == (Code.NOT_FOUND, "no café")
    assert failure(call, channel, "Absent").code() == Code.UNIMPLEMENTED


def test_a_deadline_and_a_cancellation_reach_the_backend(service, front):
    backend = service()
    proxy, channel = front([backend])
    call(channel)
    replies = channel.unary_stream("/test/Wait")(b"", timeout=1)
    left, ended = backend.waiting.get(timeout=PATIENCE)
    assert left < 1.5
    assert failure(list, replies).code() == Code.DEADLINE_EXCEEDED
    assert ended.wait(PATIENCE)

    replies = channel.unary_stream("/test/Wait")(b"")
    assert next(replies) == b"begun"
    _, ended = backend.waiting.get(timeout=PATIENCE)
    replies.cancel()
    assert ended.wait(PATIENCE)
    assert call(channel)[0] == b"hi"


def test_a_calls_own_deadline_outranks_a_shorter_timeout(service, front):
    _, channel = front([service()], timeouts={"response_head": "100ms"})
    assert call(channel, "Slow")[0] == b"hi"


def test_metadata_is_a_key_and_a_dead_backends_calls_move(service, front):
    backends = [service(name) for name in "abc"]
    proxy, channel = front(backends, key="header:tenant", health={"type": "grpc", "interval": "40ms", "timeout": "10s"})
    tenants = [f"tenant{n}" for n in range(30)]
    before = {tenant: served_by(channel, tenant) for tenant in tenants}
    assert set(before.values()) == set("abc")
    backends[1].stop()
    wait_for_health(proxy, "b", False)
    for tenant, holder in before.items():
        assert served_by(channel, tenant) in ("ac" if holder == "b" else holder)


def test_our_own_errors_are_grpc_statuses(front, new_address, scripted_backend):
    _, channel = front([new_address()])
    error = failure(call, channel)
    assert (error.code(), error.details()) == (Code.UNAVAILABLE, "Service Unavailable")

    _, channel = front([scripted_backend()], timeouts={"response_head": "100ms"})
    error = channel.unary_unary("/test/Echo").future(b"").exception(PATIENCE)
    assert (error.code(), error.details()) == (Code.DEADLINE_EXCEEDED, "Gateway Timeout")


def test_an_error_is_a_trailers_only_response(front, new_address):
    proxy, _ = front([new_address()])
    stream = h2.connect(proxy).post("/test/Echo", ("content-type", "application/grpc+proto")).wait()
    assert (stream.status, stream.get("grpc-status"), stream.body, stream.trailers) == (200, "14", b"", [])


def test_too_much_metadata_is_a_grpc_status(front, scripted_backend):
    backend = scripted_backend()
    proxy, channel = front([backend])
    error = failure(call, channel, metadata=[(f"x-{n}", "v") for n in range(300)])
    assert (error.code(), error.details()) == (Code.RESOURCE_EXHAUSTED, "Request Header Fields Too Large")
    large = [(f"x-{n}", "v" * 7000) for n in range(10)]
    client = h2.connect(proxy)
    stream = client.post("/test/Echo", ("content-type", "application/grpc"), *large).wait()
    assert (stream.status, stream.get("grpc-status"), stream.body) == (200, "8", b"")
    assert client.post("/test/Echo", ("content-type", "text/plain"), *large).wait().status == 431
    assert backend.is_quiet()


def test_a_backends_reset_after_the_deadline_is_a_deadline_error(front, scripted_backend):
    backend = scripted_backend()
    proxy, _ = front([backend])
    stream = h2.connect(proxy).post("/test/Echo", ("content-type", "application/grpc"), ("grpc-timeout", "1n"))
    h2.accept(backend).accept().reset()
    assert stream.wait().get("grpc-status") == "4"


def test_a_backend_lost_in_mid_stream_is_unavailable(front, scripted_backend):
    backend = scripted_backend()
    _, channel = front([backend])
    replies = channel.unary_stream("/test/Wait")(b"", timeout=PATIENCE)
    server = h2.accept(backend)
    stream = server.accept().wait()
    stream.send_fields([(":status", "200"), ("content-type", "application/grpc")])
    stream.send(b"\0" + h2.number(2) + b"hi")
    assert next(replies) == b"hi"
    server.peer.close()
    assert failure(next, replies).code() == Code.UNAVAILABLE


@pytest.mark.parametrize("name, secure", [("", False), ("shop.Cart", True)])
def test_the_health_check_follows_its_service(service, front, name, secure):
    backend = service(secure=secure)
    question = b"\x0a%c%s" % (len(name), name.encode()) if name else b""
    backend.health = {question: SERVING}
    health = {"type": "grpc", "interval": "40ms", "timeout": "10s", **({"service": name} if name else {})}
    proxy, _ = front([backend], secure, health=health)
    wait_for_health(proxy, "a", True)
    backend.health = {question: NOT_SERVING} if name else {}
    wait_for_health(proxy, "a", False)
    proxy.wait_for_log("not serving" if name else "gRPC status 5")
    backend.health = {question: SERVING}
    wait_for_health(proxy, "a", True)
