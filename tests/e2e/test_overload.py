"""At a limit on connections or memory, idle connections make way, new ones are refused, and work goes on."""

import json
import os
import subprocess

import pytest

from harness import h2, udp
from harness.backends import greeter
from harness.config import make_config, make_listener
from harness.messages import request
from harness.resources import KIB, MIB, shed
from harness.wait import wait_until

ACTIVE = "ringway_listener_active"
MOST = 4
# For each label: the top-level limits and the listener's.
LIMITS = {
    "connections": ({"connections": MOST}, {}),
    "listener": ({}, {"connections": MOST}),
    "client": ({}, {"connections_per_client": MOST}),
}
each_limit = pytest.mark.parametrize("limit", LIMITS)
each_crew = pytest.mark.parametrize("workers", [1, 2])


@pytest.fixture
def backend(http_backend):
    return http_backend()


@pytest.fixture
def limited(ringway, backend):
    """limited(limit) gives a proxy that allows MOST. Its listener `other` has no limits of its own."""
    def make(limit, workers=1, to=backend, protocol="http", **listener):
        top, own = LIMITS[limit]
        config = make_config([to], protocol, listener={"limits": own, **listener})
        config["listeners"]["other"] = make_listener(protocol=protocol)
        return ringway({**config, "limits": top, "workers": workers})

    return make


def served(proxy, *args, first=b"", **options):
    """A client that has had an answer, and is now idle."""
    client = proxy.connect(*args, **options)
    client.send(first)
    assert client.fetch().status == 200
    return client


def occupy(backend, clients):
    """Each has a request that stays unanswered until backend.release()."""
    backend.hold()
    expected = len(backend.requests) + len(clients)
    for client in clients:
        client.send_request()
    wait_until(lambda: len(backend.requests) == expected, "the requests")
    return clients


def finish(backend, clients):
    backend.release()
    assert [client.read_response().status for client in clients] == [200] * len(clients)


@each_limit
@each_crew
@pytest.mark.capped
def test_work_is_never_shed_so_a_new_connection_is(limited, backend, limit, workers):
    proxy = limited(limit, workers)
    busy = occupy(backend, [served(proxy) for _ in range(MOST)])
    assert shed(proxy) == {}
    for _ in range(3):
        proxy.connect().expect_end()
    assert shed(proxy) == {(limit, "new"): 3}
    proxy.wait_for_log(f"listener web: shedding connections at the {limit} limit")
    finish(backend, busy)
    busy[0].close()
    proxy.wait_for_metric(ACTIVE, MOST - 1)
    served(proxy)
    assert shed(proxy) == {(limit, "new"): 3}
    assert proxy.log.count("shedding connections") <= workers


@each_limit
def test_the_longest_idle_goes_first(limited, limit):
    proxy = limited(limit)
    clients = [served(proxy) for _ in range(MOST)]
    clients = [clients[index] for index in (2, 0, 3, 1)]
    for client in clients:
        client.fetch()
    for _ in range(2 * MOST):
        clients.append(served(proxy))
        clients.pop(0).expect_eof()
        assert all(client.is_quiet() for client in clients)
    assert shed(proxy) == {(limit, "idle"): 2 * MOST}


@each_limit
def test_the_only_idle_connection_makes_way_whichever_worker_has_it(limited, backend, limit):
    proxy = limited(limit, workers=2)
    backend.health_path = "/quick"  # which it answers while it holds the others
    idle = served(proxy)
    busy = occupy(backend, [proxy.connect() for _ in range(MOST - 1)])
    for _ in range(20):
        # A client can have its answer a moment before the connection is idle.
        proxy.wait_for_metric("ringway_backend_active", MOST - 1)
        newcomer = proxy.connect()
        assert newcomer.fetch("/quick").status == 200
        idle.expect_eof()
        idle = newcomer
    assert shed(proxy) == {(limit, "idle"): 20}
    finish(backend, busy)


@pytest.mark.parametrize("limit, closed", [("connections", 0), ("listener", 1), ("client", 2)])
def test_only_a_connection_that_counts_towards_the_limit_makes_way(limited, limit, closed):
    proxy = limited(limit)
    clients = [served(proxy, "other"), served(proxy, source="127.0.0.2")]
    clients += [served(proxy) for _ in range(MOST - 2 + closed + 1)]
    clients.pop(closed).expect_eof()
    assert all(client.is_quiet() for client in clients)
    assert shed(proxy) == {(limit, "idle"): 1}


@pytest.mark.parametrize("sent", [b"", request()[:-2]], ids=["nothing", "half a head"])
def test_a_connection_without_a_request_makes_way_only_after_a_moment(limited, sent):
    proxy = limited("connections")
    silent = [proxy.connect() for _ in range(MOST)]
    for client in silent:
        client.send(sent)

    def admitted():
        try:
            return proxy.fetch().status == 200
        except ConnectionError:
            return False

    wait_until(admitted, "a place")
    assert sum(not client.is_quiet() for client in silent) == 1
    counts = shed(proxy)
    assert counts["connections", "idle"] == 1 and counts["connections", "new"] > 0


def test_an_http2_connection_makes_way_with_a_goaway_once_it_has_no_stream(limited, backend):
    proxy = limited("connections")
    clients = [h2.connect(proxy) for _ in range(MOST)]
    backend.hold()
    streams = [client.get() for client in clients]
    wait_until(lambda: len(backend.requests) == MOST, "the requests")
    proxy.connect().expect_end()
    backend.release()
    assert all(stream.wait().status == 200 for stream in streams)
    for client in clients:
        client.sync()
    served(proxy)
    clients[0].until(lambda: clients[0].goaways)
    assert clients[0].goaways == [(1, h2.NO_ERROR)]
    clients[0].peer.expect_eof()


@each_limit
def test_a_quiet_tcp_connection_is_work(limited, tcp_backend, limit):
    proxy = limited(limit, 2, tcp_backend("a"), "tcp")
    clients = []
    for _ in range(MOST):
        clients.append(proxy.connect())
        assert greeter(clients[-1]) == "a"
    proxy.connect().expect_end()
    assert all(client.is_quiet() for client in clients)
    assert shed(proxy) == {(limit, "new"): 1}


def test_a_trusted_proxy_is_no_client(limited):
    proxy = limited("client", trusted_proxies=["127.0.0.2"])
    clients = [served(proxy, source="127.0.0.2") for _ in range(2 * MOST)]
    assert all(client.is_quiet() for client in clients)
    assert shed(proxy) == {}


def naming(client):
    family, server = ("TCP6", "2001:db8::ffff") if ":" in client else ("TCP4", "192.0.2.255")
    return f"PROXY {family} {client} {server} 1234 80\r\n".encode()


@each_crew
@pytest.mark.parametrize("one, same, other", [
    ("192.0.2.1", "192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1")])
def test_a_proxy_header_names_the_client_that_is_counted(limited, backend, workers, one, same, other):
    proxy = limited("client", workers, proxy_protocol=True, trusted_proxies=["127.0.0.1"])
    busy = occupy(backend, [served(proxy, first=naming(client)) for client in [other] + [one] * MOST])
    refused = proxy.connect()
    refused.send(naming(same))
    refused.expect_end()
    assert shed(proxy) == {("client", "new"): 1}
    finish(backend, busy)
    served(proxy, first=naming(other))
    if workers == 1:
        for client in busy:
            client.fetch()
        served(proxy, first=naming(same))
        busy[1].expect_eof()


def test_a_late_proxy_header_from_its_clients_own_network_does_not_make_way_for_itself(limited, backend, new_address):
    proxy = limited("client", listen=new_address("ipv6"), proxy_protocol=True, trusted_proxies=["::1"])
    busy = occupy(backend, [served(proxy, first=naming("::2")) for _ in range(MOST)])
    late = proxy.connect()
    assert late.is_quiet(1.2)  # by when it counts as idle
    late.send(naming("::2"))
    late.expect_end()
    assert shed(proxy) == {("client", "new"): 1}
    proxy.wait_for_metric(ACTIVE, MOST)
    finish(backend, busy)


@pytest.mark.capped
def test_udp_flows_count_and_make_way_once_idle(limited, new_address, cleanup):
    backend = udp.UdpBackend("a", new_address())
    cleanup.callback(backend.kill)
    late = {}
    for limit in LIMITS:
        proxy = limited(limit, 1, backend, "udp")
        *clients, late[proxy, limit] = (cleanup.enter_context(udp.connect(proxy.address())) for _ in range(MOST + 1))
        assert all(udp.ask(client) == "a" for client in clients)
        late[proxy, limit].send(b"who")
        proxy.wait_for_metric("ringway_listener_dropped_datagrams_total", 1)
        assert shed(proxy) == {(limit, "new"): 1}
    for (proxy, limit), client in late.items():
        wait_until(lambda: client.send(b"who") and (limit, "idle") in shed(proxy), "a flow to make way")
        assert client.recv(9) == b"a"
        assert proxy.metrics().total(ACTIVE) == MOST


def test_a_reload_changes_the_limit_and_cuts_nothing(limited, backend):
    proxy = limited("connections")
    busy = occupy(backend, [served(proxy) for _ in range(MOST)])
    proxy.reload({**proxy.config, "limits": {"connections": 1}})
    proxy.connect().expect_end()
    proxy.reload({**proxy.config, "limits": {"connections": MOST + 1}})
    finish(backend, busy + occupy(backend, [proxy.connect()]))
    assert proxy.metrics().value("ringway_connections_limit") == MOST + 1


# Memory

@each_crew
def test_out_of_memory_new_work_is_refused_until_the_old_has_ended(ringway, backend, workers):
    config = make_config([backend], listener={"limits": {"head_bytes": "1MiB"}})
    proxy = ringway({**config, "workers": workers, "access_log": "access.log"})
    bystander = served(proxy)
    heavy = [served(proxy) for _ in range(5)]
    backend.hold()
    for client in heavy:
        # The head is kept until its response begins.
        client.send_request("/", "X-Fill: " + "x" * 600 * KIB)
    wait_until(lambda: len(backend.requests) == 11, "the requests")
    proxy.reload({**proxy.config, "limits": {"memory": "3MiB"}})

    assert bystander.fetch().status == 503
    proxy.connect().expect_end()
    metrics = proxy.metrics()
    assert metrics.value("ringway_buffered_bytes") > metrics.value("ringway_buffered_bytes_limit") == 3 * MIB
    assert metrics.total("ringway_pool_errors_total", cause="overloaded") == 1
    assert metrics.total("ringway_backend_errors_total") == 0
    assert shed(proxy) == {("memory", "new"): 1}

    finish(backend, heavy)
    proxy.wait_for_metric("ringway_buffered_bytes", lambda held: held < 3 * MIB)
    assert bystander.fetch().status == proxy.fetch().status == 200
    log = proxy.directory / "access.log"
    [line] = wait_until(lambda: [line for line in log.read_text().splitlines(True) if '"error"' in line], "the line")
    assert json.loads(line)["error"] == "overloaded"


@each_crew
def test_out_of_memory_half_sent_heads_are_shed_and_idle_connections_are_not(ringway, backend, workers):
    proxy = ringway({**make_config([backend]), "limits": {"memory": "1MiB"}, "workers": workers})
    idle, *slow = (served(proxy) for _ in range(31))
    for client in slow:
        client.send(b"GET / HTTP/1.1\r\nX-Fill: " + b"x" * 60 * KIB)
    proxy.wait_for_metric("ringway_listener_shed_total", lambda count: count >= 15, limit="memory", kind="idle")
    proxy.wait_for_metric("ringway_buffered_bytes", lambda held: held < MIB)
    assert any(client.is_quiet() for client in slow)
    assert idle.fetch().status == 200


def test_the_defaults_come_from_the_descriptor_limit_and_the_memory(ringway, backend):
    proxy = ringway(make_config([backend]), start=False).start(through=["prlimit", "--nofile=256:1024"])
    metrics = proxy.metrics()
    assert metrics.value("ringway_connections_limit") == 448
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < metrics.value("ringway_buffered_bytes_limit") <= installed / 4


def test_the_defaults_follow_the_cgroup(ringway, backend):
    """The proxy sees a made-up /sys/fs/cgroup, in a mount namespace of its own."""
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("making a mount namespace needs root, with CAP_SYS_ADMIN")
    script = ('mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && echo 16777216 | '
              'tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes && exec "$@"')
    proxy = ringway(make_config([backend]), start=False).start(through=["unshare", "--mount", "sh", "-c", script, "sh"])
    metrics = proxy.metrics()
    assert metrics.value("ringway_connections_limit") == 256
    assert metrics.value("ringway_buffered_bytes_limit") == 4 * MIB
