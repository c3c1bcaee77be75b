"""Out of descriptors or ports, the proxy stays calm, blames no backend, can be managed, and recovers."""

import pytest

from harness import udp
from harness.backends import greeter
from harness.config import make_config
from harness.netns import Namespace
from harness.observe import assert_stays
from harness.resources import cpu_seconds, shed
from harness.wait import wait_until

DESCRIPTORS = 256
PORTS = 20
TOUCHY = {"health": {"type": "tcp", "interval": "50ms", "timeout": "5s", "fall": 1}, "passive": {"connect_errors": 1}}


def reaches_backend(client):
    try:
        return bool(greeter(client))
    except ConnectionError:
        return False


def fill(proxy, **options):
    """Opens TCP connections until one fails, and returns those that work."""
    clients = []
    try:
        while reaches_backend(client := proxy.connect(**options)):
            clients.append(client)
            assert len(clients) < DESCRIPTORS
    except ConnectionResetError:
        pass  # before connect had returned
    return clients


def assert_blameless(proxy):
    metrics = proxy.metrics()
    assert metrics.total("ringway_backend_errors_total") == 0
    assert metrics.total("ringway_backend_up") == 2
    assert metrics.total("ringway_ring_changes_total", cause="health") == 0


def assert_calm_and_manageable(proxy, clients):
    before = cpu_seconds(proxy.process)
    assert_stays(proxy.is_ready, 0.5)
    assert cpu_seconds(proxy.process) - before < 0.3, "it spins"
    assert_blameless(proxy)
    proxy.reload()
    assert proxy.command("status").returncode == 0
    for client in clients:
        client.send(b"x")
        assert client.read(1) == b"x"


def with_few_descriptors(ringway, config):
    proxy = ringway({**config, "limits": {"connections": 10_000}}, start=False)
    return proxy.start(through=["prlimit", f"--nofile={DESCRIPTORS}"])


@pytest.mark.parametrize("workers", [1, 2])
def test_out_of_descriptors(ringway, tcp_backend, workers):
    config = make_config([tcp_backend(), tcp_backend()], "tcp", **TOUCHY)
    proxy = with_few_descriptors(ringway, {**config, "workers": workers})
    clients = fill(proxy)
    assert len(clients) > DESCRIPTORS / 3
    for _ in range(50):
        fill(proxy)
    refused = shed(proxy).get(("descriptors", "new"), 0)
    assert refused + proxy.metrics().total("ringway_pool_errors_total", cause="resources") == 51
    assert_calm_and_manageable(proxy, clients)

    for client in clients[:10]:
        client.close()
    proxy.wait_for_metric("ringway_listener_active", lambda count: count <= len(clients) - 10)
    assert len(fill(proxy)) >= 9

    proxy.upgrade()
    assert reaches_backend(proxy.connect())
    assert_calm_and_manageable(proxy, clients[10:])


def test_out_of_descriptors_idle_connections_make_way(ringway, http_backend):
    proxy = with_few_descriptors(ringway, {**make_config([http_backend(), http_backend()], **TOUCHY), "workers": 1})
    clients = []
    for _ in range(DESCRIPTORS + 20):
        clients.append(proxy.connect())
        assert clients[-1].fetch().status == 200
    clients[0].expect_eof()
    assert list(shed(proxy)) == [("descriptors", "idle")]
    assert_blameless(proxy)


@pytest.fixture
def few_ports(cleanup):
    """The test runs in a network of its own, which has PORTS ephemeral ports."""
    namespace = Namespace(cleanup)
    namespace.sysctl("ipv4.ip_local_port_range", f"40000 {40000 + PORTS - 1}")
    # The test's own connections to the admin port must not use them up.
    namespace.sysctl("ipv4.tcp_max_tw_buckets", 0)
    cleanup.enter_context(namespace.entered())


def test_out_of_ports(few_ports, ringway, tcp_backend, new_address):
    listener = {"listen": new_address("unix")}
    proxy = ringway(make_config([tcp_backend(), tcp_backend()], "tcp", listener, key="random", **TOUCHY))
    clients = []
    wait_until(lambda: clients.extend(fill(proxy)) or len(clients) == 2 * PORTS, "both backends' ports to be used")
    assert not fill(proxy)
    assert proxy.metrics().total("ringway_pool_errors_total", cause="resources") >= 2
    assert_calm_and_manageable(proxy, clients)
    proxy.upgrade()
    assert_calm_and_manageable(proxy, clients)

    for client in clients:
        client.close()
    wait_until(lambda: reaches_backend(proxy.connect()), "a port")
    assert_blameless(proxy)


def test_out_of_ports_a_request_gets_503_even_with_none_left_for_udp(few_ports, ringway, http_backend, new_address,
                                                                     cleanup):
    backend = http_backend()
    proxy = ringway(make_config([backend], listener={"listen": new_address("unix")}))
    for _ in range(PORTS):
        cleanup.enter_context(udp.connect(backend.address))
    backend.hold()
    clients = [proxy.connect() for _ in range(PORTS)]
    for client in clients:
        client.send_request()
    wait_until(lambda: len(backend.requests) == PORTS, "the requests")
    assert proxy.fetch().status == 503
    metrics = proxy.metrics()
    assert metrics.total("ringway_pool_errors_total", cause="resources") == 1
    assert metrics.total("ringway_backend_errors_total") == 0
    backend.release()
    assert all(client.read_response().status == 200 for client in clients)
    assert clients[0].fetch().status == 200


def test_out_of_ports_for_udp(few_ports, ringway, new_address, cleanup):
    backends = [udp.UdpBackend("a", new_address()), udp.UdpBackend("b", new_address())]
    for backend in backends:
        cleanup.callback(backend.kill)
    proxy = ringway(make_config(backends, "udp", passive={"connect_errors": 1}))
    client, *others = (cleanup.enter_context(udp.connect(proxy.address())) for _ in range(PORTS))
    client.send(b"who")
    proxy.wait_for_metric("ringway_pool_errors_total", 1, cause="resources")
    assert_blameless(proxy)
    others[0].close()
    assert udp.ask(client) in ("a", "b")
