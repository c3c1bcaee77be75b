"""Fixtures for tests that drive the built binary: $RINGWAY_BINARY, or else build/check/ringway.

Most fixtures are functions that start something. Whatever they start is stopped when the test ends, newest first.
"""

import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import net, sanitizers
from harness.backends import HttpBackend, TcpBackend
from harness.config import make_config
from harness.messages import WEBSOCKET
from harness.netns import Network
from harness.peer import Peer
from harness.proxy import Ringway
from harness.resources import CAPPED
from harness.scripted import Blackhole, ScriptedBackend
from harness.udp import UdpBackend


# These files are about what crosses threads. Other tests that do have the marker themselves.
THREADED = ("test_access_log", "test_capacity", "test_health_checks", "test_metrics", "test_overload", "test_reload",
            "test_spill", "test_upgrade")


def pytest_itemcollected(item):
    if item.path.name.startswith(THREADED):
        item.add_marker("threads")
    if item.get_closest_marker("capped"):
        item.add_marker("memory")


@pytest.fixture(autouse=True)
def _sanitizer_reports():
    """Fails the test if any process of the binary made a report, whatever its exit status."""
    with tempfile.TemporaryDirectory(prefix="rw", dir="/tmp") as directory, pytest.MonkeyPatch.context() as patch:
        sanitizers.report_into(Path(directory), patch)
        yield
        sanitizers.fail_on_reports(Path(directory))


@pytest.fixture(autouse=True)
def cleanup(_sanitizer_reports):
    """An ExitStack that unwinds when the test ends."""
    with ExitStack() as stack:
        stack.callback(net.release_ports)
        yield stack


@pytest.fixture
def background(cleanup):
    """background(function, *args) runs it on another thread, and gives its Future."""
    return cleanup.enter_context(ThreadPoolExecutor(max_workers=16)).submit


@pytest.fixture
def private_dir(cleanup):
    """private_dir() makes a directory whose path, unlike tmp_path, is short enough to hold Unix sockets."""
    return lambda: Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rw", dir="/tmp")))


@pytest.fixture
def new_address(private_dir):
    """new_address("ipv4" | "ipv6" | "unix") gives an address that nothing listens on."""
    def make(family="ipv4"):
        if family == "unix":
            return net.Address(str(private_dir() / "socket"))
        if family == "ipv6" and not net.HAS_IPV6:
            pytest.skip("this machine has no ::1")
        return net.free_address({"ipv4": "127.0.0.1", "ipv6": "::1"}[family])

    return make


@pytest.fixture
def network(cleanup):
    """A Network, in whose host `home` the test runs. It skips the test without root."""
    return Network(cleanup)


@pytest.fixture
def ringway(cleanup, private_dir, request):
    """ringway(config) gives a Ringway that is ready; with start=False, one that has only written its file."""
    def make(config, start=True):
        proxy = Ringway(private_dir(), config, CAPPED if request.node.get_closest_marker("capped") else ())
        cleanup.callback(lambda: print(f"The proxy's log:\n{proxy.log}"))
        cleanup.callback(proxy.close)
        return proxy.start() if start else proxy

    return make


@pytest.fixture
def _backend_maker(cleanup, new_address):
    names = (f"backend{number}" for number in itertools.count(1))

    def maker(kind, stop):
        def make(name=None, address=None):
            backend = kind(name or next(names), address or new_address())
            cleanup.callback(stop, backend)
            return backend

        return make

    return maker


@pytest.fixture
def http_backend(_backend_maker):
    """http_backend(name=None, address=None) gives an HttpBackend."""
    return _backend_maker(HttpBackend, HttpBackend.kill)


@pytest.fixture
def tcp_backend(_backend_maker):
    """tcp_backend(name=None, address=None) gives a TcpBackend."""
    return _backend_maker(TcpBackend, TcpBackend.kill)


@pytest.fixture
def udp_backend(_backend_maker):
    """udp_backend(name=None, address=None) gives a UdpBackend."""
    return _backend_maker(UdpBackend, UdpBackend.kill)


@pytest.fixture
def scripted_backend(_backend_maker):
    """scripted_backend(name=None, address=None) gives a ScriptedBackend."""
    return _backend_maker(ScriptedBackend, ScriptedBackend.close)


@pytest.fixture
def blackhole(_backend_maker):
    """blackhole(name=None, address=None) gives a Blackhole."""
    return _backend_maker(Blackhole, Blackhole.close)


@dataclass
class Wire:
    """A proxy with the test on both sides of it: one connected client, and one scripted backend."""

    proxy: Ringway
    client: Peer
    backend: ScriptedBackend

    def forward(self, *args, **options):
        """Sends a request. Returns the new backend connection that it came on, and the request as it came."""
        self.client.send_request(*args, **options)
        return self.backend.accept_request()

    def pending(self, *args, **options):
        """Sends a request. Returns the new backend connection, on which it waits for its answer."""
        return self.forward(*args, **options)[0]

    def exchange(self, *args, **options):
        """A request and a plain 200. Returns the new backend connection that carried them, now idle."""
        server = self.pending(*args, **options)
        server.respond()
        assert self.client.read_response().status == 200
        return server

    def upgrade(self):
        """Turns the client's connection into a tunnel, and returns the backend's end of it."""
        server = self.pending("/", *WEBSOCKET)
        server.respond(101, *WEBSOCKET, body=None)
        assert self.client.read_response().status == 101
        return server

    def expect_refusal(self, data, status):
        """Sends these bytes, which must get this status and a close, and must not reach the backend."""
        self.client.send(data)
        response = self.client.read_response()
        assert response.status == status
        assert response.has_token("Connection", "close")
        self.client.expect_eof()
        assert self.backend.is_quiet()


@pytest.fixture
def make_wire(ringway, scripted_backend, new_address):
    """make_wire(family="ipv4", ...) gives a Wire, with make_config's keywords. One worker holds all its keepalive."""
    def make(family="ipv4", listener=None, **settings):
        backend = scripted_backend(address=new_address(family))
        listener = {"listen": new_address(family), **(listener or {})}
        proxy = ringway({**make_config([backend], listener=listener, **settings), "workers": 1})
        return Wire(proxy, proxy.connect(), backend)

    return make


@pytest.fixture
def wire(make_wire):
    """A Wire for HTTP with default settings."""
    return make_wire()
