"""UDP listeners: datagrams, flows, and backends that die."""

import ctypes
import os
import random
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import net, udp
from harness.backends import greeter
from harness.cluster import NO_EJECTION, health, keys_of, wait_for_health
from harness.config import make_config, make_listener, make_pool
from harness.dns import Dnsmasq
from harness.messages import assert_same
from harness.observe import assert_stays
from harness.udp import ask
from harness.wait import PATIENCE, wait_until

ACTIVE = "ringway_listener_active"
DROPPED = "ringway_listener_dropped_datagrams_total"
FLOWS = "ringway_listener_connections_total"
SOURCES = [f"127.0.0.{number}" for number in range(2, 42)]
PING = {"type": "send_expect", "send": "ping", "expect": "pong", "interval": "40ms", "timeout": "10s"}


@pytest.fixture
def echo(udp_backend):
    backend = udp_backend()
    backend.handler = lambda data: [data]
    return backend


@pytest.fixture
def client(cleanup):
    """client(address, source=None) gives a connected socket, and so a flow of its own."""
    return lambda address, source=None: cleanup.enter_context(udp.connect(address, source))


@pytest.fixture
def clients(client):
    """clients(proxy) gives a socket for each of SOURCES."""
    return lambda proxy: {source: client(proxy.address(), source) for source in SOURCES}


def udp_config(backends, workers=2, listener=None, **pool):
    """With the default health setting, unless `health` is among the keywords."""
    config = make_config(backends, "udp", listener, **pool)
    if "health" not in pool:
        del config["pools"]["app"]["health"]
    return {**config, "workers": workers}


def placement(sockets):
    return {source: ask(sock) for source, sock in sockets.items()}


@contextmanager
def paused(proxy):
    """What is sent meanwhile is read as one batch."""
    proxy.signal(signal.SIGSTOP)
    os.waitpid(proxy.process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        proxy.signal(signal.SIGCONT)


@contextmanager
def worker_paused(proxy):
    """The only worker meets all that happens meanwhile in one turn. A signal would stop the other threads too."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    threads = Path(f"/proc/{proxy.process.pid}/task").iterdir()
    [worker] = (int(thread.name) for thread in threads if (thread / "comm").read_text() == "worker-0\n")
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(seize, worker, None, None) != 0:
        pytest.skip("this machine does not let a process trace its child")
    try:
        ptrace(interrupt, worker, None, None)
        os.waitpid(worker, any_thread)
        yield
    finally:
        ptrace(detach, worker, None, None)


def answer_checks(backend, answer):
    backend.handler = lambda data: answer if data == b"ping" else [backend.name.encode()]


# Datagrams

@pytest.mark.parametrize("front, back", [("ipv4", "ipv4"), ("ipv6", "ipv4"), ("ipv4", "ipv6")])
@pytest.mark.capped
def test_datagrams_of_every_size_stay_whole(ringway, udp_backend, new_address, client, front, back):
    backend = udp_backend(address=new_address(back))
    backend.handler = lambda data: [data]
    proxy = ringway(udp_config([backend], listener={"listen": new_address(front)}))
    lasting = client(proxy.address())
    for size in (0, 1, 512, 1472, 1473, 16384, 16385, 65506, 65507, 0):
        data = random.Random(size).randbytes(size)
        for sock in (lasting, client(proxy.address())):
            sock.send(data)
            assert_same(sock.recv(65536), data)


def test_bursts_from_several_clients_keep_their_bounds_and_order(ringway, echo, client):
    proxy = ringway(udp_config([echo], workers=1))
    sockets = [client(proxy.address()) for _ in range(3)]
    rng = random.Random(1)
    sent = {sock: [] for sock in sockets}
    for sock in [sockets[0]] * 40 + rng.choices(sockets, k=80):
        sent[sock].append(rng.randbytes(rng.choice([0, 1, 100])))
        sock.send(sent[sock][-1])
    for sock, datagrams in sent.items():
        assert [sock.recv(65536) for _ in datagrams] == datagrams
    assert proxy.metrics().value(DROPPED) == 0


def test_one_datagram_may_get_many_replies(ringway, udp_backend, client):
    backend = udp_backend()
    replies = [b"%d" % number for number in range(100)]
    backend.handler = lambda _data: replies
    sock = client(ringway(udp_config([backend])).address())
    sock.send(b"")
    assert [sock.recv(100) for _ in replies] == replies


@pytest.mark.capped
def test_a_reply_too_large_for_the_client_is_dropped_alone(ringway, udp_backend, new_address, client):
    backend = udp_backend(address=new_address("ipv6"))
    backend.handler = lambda _data: [bytes(65508), b"small"]
    proxy = ringway(udp_config([backend]))
    assert ask(client(proxy.address())) == "small"
    proxy.wait_for_metric(DROPPED, 1)


@pytest.mark.capped
def test_a_datagram_too_large_for_the_backend_is_dropped_alone(ringway, echo, new_address, client):
    proxy = ringway(udp_config([echo], listener={"listen": new_address("ipv6")}))
    sock = client(proxy.address())
    sent = [b"first", b"before", bytes(65508), b"after"]
    with paused(proxy):
        for data in sent:
            sock.send(data)
    assert [sock.recv(100) for _ in range(3)] == [b"first", b"before", b"after"]
    assert proxy.metrics().value(DROPPED) == 1


@pytest.mark.parametrize("wildcard", ["0.0.0.0", "::"])
def test_a_wildcard_listener_replies_from_the_address_written_to(ringway, echo, cleanup, client, wildcard):
    if wildcard == "::" and not net.HAS_IPV6:
        pytest.skip("this machine has no ::1")
    listen = net.free_address(wildcard)
    ringway(udp_config([echo], listener={"listen": listen}))
    sock = cleanup.enter_context(udp.datagram_socket())
    sock.settimeout(PATIENCE)
    sock.bind(("127.0.0.9", 0))
    hosts = ["127.0.0.1", "127.0.0.2", "127.0.0.3"] * 2
    for host in hosts:
        sock.sendto(host.encode(), (host, listen.port))
    assert sorted(sock.recvfrom(100) for _ in hosts) == sorted((host.encode(), (host, listen.port)) for host in hosts)
    if wildcard == "::":
        assert ask(client(net.Address("::1", listen.port)), b"six") == "six"


def test_dig_reaches_dnsmasq_over_udp_and_tcp_on_one_port(ringway, private_dir, cleanup):
    server = Dnsmasq(private_dir())
    cleanup.callback(server.close)
    server.publish({"shop.test": ["192.0.2.7"]})
    listen = net.free_address()
    proxy = ringway({"listeners": {kind: make_listener(listen=listen, protocol=kind) for kind in ("udp", "tcp")},
                     "pools": {"app": make_pool([server.address])}})
    for transport in ("+notcp", "+tcp"):
        result = subprocess.run(["dig", "-r", f"@{listen.host}", "-p", str(listen.port), "+short", "+tries=1",
                                 "+timeout=10", transport, "shop.test"],
                                capture_output=True, text=True, timeout=2 * PATIENCE)
        assert result.stdout == "192.0.2.7\n"
    assert proxy.metrics().by("listener", FLOWS) == {"udp": 1, "tcp": 1}


# Flows

def test_each_flow_has_its_own_port_and_the_address_alone_is_the_key(ringway, udp_backend, clients):
    backends = [udp_backend(name) for name in "abc"]
    proxy = ringway(udp_config(backends))
    first, second = clients(proxy), clients(proxy)
    placed = placement(first)
    assert set(placed.values()) == set("abc")
    assert placement(second) == placement(first) == placed
    assert len({sender for backend in backends for _, sender in backend.received}) == 2 * len(SOURCES)


def test_flows_and_bytes_are_counted(ringway, udp_backend, client):
    proxy = ringway(udp_config([udp_backend("abc")]))
    for sock in [client(proxy.address()), client(proxy.address())] * 2:
        assert ask(sock, b"12345") == "abc"
    metrics = proxy.metrics()
    assert (metrics.value(FLOWS), metrics.value(ACTIVE), metrics.value(DROPPED)) == (2, 2, 0)
    assert metrics.by("direction", "ringway_listener_bytes_total") == {"received": 20, "sent": 12}
    assert metrics.by("direction", "ringway_backend_bytes_total") == {"received": 12, "sent": 20}


@pytest.mark.capped
def test_a_full_table_drops_new_clients_and_serves_the_old(ringway, echo, client):
    proxy = ringway(udp_config([echo], workers=1, listener={"max_flows": 2}))
    first, second, third = (client(proxy.address()) for _ in range(3))
    assert (ask(first, b"1"), ask(second, b"2")) == ("1", "2")
    third.send(b"dropped")
    assert proxy.wait_for_metric(DROPPED, 1).value(ACTIVE) == 2
    assert ask(first, b"1") == "1"
    proxy.config["listeners"]["web"]["max_flows"] = 3
    proxy.reload()
    assert ask(third, b"3") == "3"


def test_a_flow_that_has_gone_quiet_makes_way_in_a_full_table(ringway, echo, client):
    proxy = ringway(udp_config([echo], workers=1, listener={"max_flows": 1}))
    first, second = client(proxy.address()), client(proxy.address())
    assert ask(first, b"1") == "1"

    def second_has_a_flow():
        second.send(b"2")
        return proxy.metrics().value(FLOWS) == 2

    wait_until(second_has_a_flow)
    assert second.recv(16) == b"2"


def test_a_check_of_a_udp_pool_must_name_its_type(ringway, echo):
    config = udp_config([echo])
    config["pools"]["app"]["health"] = {"interval": "1s"}
    result = ringway(config, start=False).command("check")
    assert result.returncode == 1
    assert "needs a type" in result.stderr


def test_an_idle_flow_expires_and_frees_its_place_and_its_socket(ringway, udp_backend, client):
    backend = udp_backend()
    backend.handler = lambda _data: []
    proxy = ringway(udp_config([backend], workers=1, listener={"max_flows": 1, "timeouts": {"flow": "50ms"}}))
    descriptors = proxy.open_descriptors()
    one, other = client(proxy.address()), client(proxy.address())
    for count, sock in enumerate([one, other, one], 1):
        sock.send(b"x")
        wait_until(lambda: len(backend.received) == count, "the datagram")
        proxy.wait_for_metric(ACTIVE, 0)
    assert proxy.metrics().value(FLOWS) == 3
    wait_until(lambda: proxy.open_descriptors() <= descriptors, "the sockets to close")


def test_traffic_in_either_direction_keeps_a_flow(ringway, udp_backend, client):
    backend = udp_backend()
    backend.handler = lambda _data: []
    proxy = ringway(udp_config([backend], listener={"timeouts": {"flow": "1s"}}))
    talker, hearer = client(proxy.address()), client(proxy.address())
    hearer.send(b"subscribe")
    [(_, subscriber)] = wait_until(lambda: list(backend.received), "the datagram")

    def relays():
        talker.send(b"up")
        backend.send(b"down", subscriber)
        return hearer.recv(100) == b"down"

    assert_stays(relays, 1.3)
    assert proxy.metrics().value(FLOWS) == 2


def test_flows_survive_a_reload_and_new_ones_follow_it(ringway, udp_backend, clients):
    backends = [udp_backend(name) for name in "abc"]
    proxy = ringway(udp_config(backends[:2]))
    sockets = clients(proxy)
    before = placement(sockets)
    proxy.config["pools"]["app"]["backends"] = backends
    proxy.reload()
    assert placement(sockets) == before
    assert proxy.metrics().value(FLOWS) == len(SOURCES)
    after = placement(clients(proxy))
    assert {after[source] for source in SOURCES if after[source] != before[source]} == {"c"}


def test_a_reply_that_comes_together_with_a_reload_is_sent(ringway, echo, client):
    proxy = ringway(udp_config([echo], workers=1))
    sock = client(proxy.address())
    assert ask(sock, b"first") == "first"
    proxy.config["listeners"]["added"] = make_listener(protocol="udp")
    proxy.write_config()
    with worker_paused(proxy):
        echo.send(b"second", echo.received[0][1])
        proxy.signal(signal.SIGHUP)
        proxy.wait_for_metric(FLOWS, 0, listener="added")
    assert sock.recv(100) == b"second"


def test_flows_leave_a_removed_backend_after_the_grace(ringway, udp_backend, clients):
    a, b = udp_backend("a"), udp_backend("b")
    proxy = ringway({**udp_config([a, b]), "reload": {"grace": "50ms"}})
    sockets = clients(proxy)
    staying = keys_of("b", placement(sockets))
    proxy.config["pools"]["app"]["backends"] = [b]
    proxy.reload()
    proxy.wait_for_metric(ACTIVE, len(staying))
    assert set(placement(sockets).values()) == {"b"}


def test_a_reload_moves_a_listener_and_frees_its_port(ringway, echo, udp_backend, client):
    proxy = ringway(udp_config([echo]))
    old = proxy.address()
    assert ask(client(old), b"old") == "old"
    proxy.config["listeners"]["web"]["listen"] = net.free_address()
    proxy.reload()
    assert ask(client(proxy.address()), b"new") == "new"
    proxy.wait_for_metric(ACTIVE, 1)

    def is_free():
        with udp.datagram_socket() as sock:
            try:
                sock.bind(old.sockaddr)
            except OSError:
                return False
        return True

    wait_until(is_free, "the old port")


def test_a_reload_adds_udp_on_the_port_of_a_tcp_listener(ringway, tcp_backend, udp_backend, client):
    stream = tcp_backend("stream")
    udp_backend("datagram", stream.address)
    proxy = ringway(make_config([stream], "tcp"))
    proxy.config["listeners"]["dns"] = make_listener(listen=proxy.address(), protocol="udp")
    proxy.reload()
    assert (greeter(proxy.connect()), ask(client(proxy.address()))) == ("stream", "datagram")


def test_a_port_that_another_ringway_holds_is_not_shared(ringway, echo):
    first = ringway(udp_config([echo]))
    second = ringway(udp_config([echo], listener={"listen": first.address()}), start=False).start(wait=False)
    assert second.wait_for_exit() != 0
    assert f"cannot listen on {first.address()}: Address already in use" in second.log


# Health

def test_a_udp_pool_is_not_checked_over_tcp(ringway, udp_backend, tcp_backend, client):
    backend = udp_backend("a")
    stream = tcp_backend(address=backend.address)
    proxy = ringway(udp_config([backend]))
    assert ask(client(proxy.address())) == "a"
    assert (health(proxy), stream.accepted, len(backend.received)) == ({"a": 1}, 0, 1)


def test_a_dead_backends_flows_move_to_its_successors_and_lose_nothing(ringway, udp_backend, clients):
    a, b, c = (udp_backend(name) for name in "abc")
    proxy = ringway(udp_config([a, b, c], passive={"duration": "1h"}))
    without_a = placement(clients(ringway(udp_config([b, c]))))
    sockets = clients(proxy)
    assert len(keys_of("a", placement(sockets))) >= 3
    a.kill()
    assert placement(sockets) == without_a
    assert wait_for_health(proxy, "a", False).value(DROPPED) == 0
    assert placement(clients(proxy)) == without_a


def test_a_flow_that_was_answered_may_go_back_to_a_backend_that_it_left(ringway, udp_backend, client):
    backends = {name: udp_backend(name) for name in "ab"}
    proxy = ringway(udp_config(backends.values(), passive=NO_EJECTION))
    sock = client(proxy.address())
    current = ask(sock)
    for _ in range(6):
        left = backends[current]
        left.kill()
        current = ask(sock)
        assert current != left.name
        left.start()
    assert (proxy.metrics().value(FLOWS), proxy.metrics().value(DROPPED)) == (1, 0)


def test_the_rest_of_a_refused_burst_goes_to_the_successor(ringway, udp_backend, client):
    backends = {name: udp_backend(name) for name in "ab"}
    proxy = ringway(udp_config(backends.values()))
    sock = client(proxy.address())
    backends.pop(ask(sock)).kill()
    [successor] = backends.values()
    burst = [b"%d" % number for number in range(20)]
    with paused(proxy):
        for data in burst:
            sock.send(data)
    wait_until(lambda: burst[-1] in dict(successor.received), "the end of the burst")
    assert [data for data, _ in successor.received][-18:] == burst[2:]


def test_an_ejected_backend_is_tried_again_later(ringway, udp_backend, clients):
    a, b = udp_backend("a"), udp_backend("b")
    proxy = ringway(udp_config([a, b], passive={"duration": "200ms"}))
    before = placement(clients(proxy))
    a.kill()
    assert set(placement(clients(proxy)).values()) == {"b"}
    proxy.wait_for_log("eject")
    a.start()
    wait_for_health(proxy, "a", True)
    wait_until(lambda: placement(clients(proxy)) == before, "the keys to return")


def test_with_every_backend_dead_a_datagram_is_dropped_and_the_next_tries_again(ringway, udp_backend, client):
    backends = [udp_backend(name) for name in "ab"]
    proxy = ringway(udp_config(backends, passive=NO_EJECTION))
    sock = client(proxy.address())
    for backend in backends:
        backend.kill()
    sock.send(b"lost")
    proxy.wait_for_metric(DROPPED, 1)
    proxy.wait_for_metric(ACTIVE, 0)
    backends[1].start()
    assert ask(sock) == "b"


def test_checks_find_a_dead_backend_and_its_return(ringway, udp_backend):
    backend = udp_backend("a")
    answer_checks(backend, [b"noise", b"a pong!"])
    proxy = ringway(udp_config([backend], health=PING))
    wait_for_health(proxy, "a", True)
    backend.kill()
    wait_for_health(proxy, "a", False)
    backend.start()
    wait_for_health(proxy, "a", True)


@pytest.mark.parametrize("answer", [[], [b"busy"]], ids=["silence", "another text"])
def test_flows_leave_a_backend_that_checks_find_down(ringway, udp_backend, clients, answer):
    a, b = udp_backend("a"), udp_backend("b")
    for backend in (a, b):
        answer_checks(backend, [b"pong"])
    proxy = ringway(udp_config([a, b], health={**PING, "timeout": "300ms"}))
    wait_until(lambda: health(proxy) == {"a": 1, "b": 1}, "both to be up")
    sockets = clients(proxy)
    assert set(placement(sockets).values()) == {"a", "b"}
    answer_checks(a, answer)
    wait_for_health(proxy, "a", False)
    wait_until(lambda: set(placement(sockets).values()) == {"b"}, "the flows to move")


# Configuration

@pytest.mark.parametrize("listener, pool, complaint", [
    ({"max_flows": 0}, {}, "max_flows"),
    ({"max_flows": 1000001}, {}, "max_flows"),
    ({"timeouts": {"flow": "soon"}}, {}, "flow"),
    ({"protocol": "tcp", "max_flows": 5}, {}, '"max_flows" is for a udp listener'),
    ({"listen": "unix:/tmp/ringway-udp"}, {}, "a udp listener needs an address and port"),
    ({"proxy_protocol": True, "trusted_proxies": ["127.0.0.1"]}, {}, 'cannot have "proxy_protocol"'),
    ({"routes": [{"sni": "a.test", "pool": "app"}]}, {}, 'cannot have "routes"'),
    ({"request_headers": {}}, {}, "no effect on a udp listener"),
    ({}, {"key": "path"}, "a udp listener can supply no key source"),
    ({}, {"proxy_protocol": "v2"}, "a udp listener cannot use a pool with"),
    ({}, {"backends": ["unix:/tmp/ringway-udp"]}, "a udp listener cannot use a pool with"),
    ({"listen": "127.0.0.1:5301"}, {}, "would loop"),
])
def test_what_udp_cannot_do_is_a_config_error(ringway, listener, pool, complaint):
    config = udp_config(["127.0.0.1:5301"])
    config["listeners"]["web"].update(listener)
    config["pools"]["app"].update(pool)
    result = ringway(config, start=False).command("check")
    assert result.returncode == 1
    assert complaint in result.stderr


def test_two_udp_listeners_cannot_share_an_address(ringway):
    config = udp_config([net.free_address()])
    config["listeners"]["twin"] = config["listeners"]["web"]
    result = ringway(config, start=False).command("check")
    assert result.returncode == 1
    assert str(config["listeners"]["web"]["listen"]) in result.stderr


def test_replies_keep_pace_with_a_client_that_never_pauses(ringway, udp_backend):
    """The backend is the client too, so that one socket sees both directions in their order."""
    count = 96
    both = udp_backend()
    both.handler = lambda _data: []
    proxy = ringway(udp_config([both], workers=1))
    both.send(b"hello", proxy.address().sockaddr)
    wait_until(lambda: both.received, "the flow to open")
    _, flow = both.received.pop()
    with paused(proxy):
        for _ in range(count):
            both.send(b"?", proxy.address().sockaddr)
            both.send(b"!", flow)
    wait_until(lambda: len(both.received) == 2 * count, "every datagram")
    order = b"".join(data for data, _ in both.received)
    assert order.rstrip(b"!").count(b"!") >= count // 3
