"""The cap on a backend's work in flight, and the queue in front of it."""

import random
import threading
import time
from collections import Counter

import pytest

from harness.backends import greeter
from harness.cluster import Cluster, keys_of, placement
from harness.load import Load
from harness.messages import CHUNKED, LAST_CHUNK, assert_same, chunk, request, response
from harness.wait import wait_until


def capped(max_active, **more):
    """Unless told otherwise, nobody tires of waiting."""
    return {"max_active": max_active, "wait": "1h", **more}


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="a", **pool: Cluster(ringway, http_backend, names, top={"workers": 4}, **pool)


@pytest.fixture
def make_tcp_proxy(ringway, tcp_backend):
    return lambda **pool: Cluster(
        ringway, tcp_backend, "a", top={"workers": 4}, protocol="tcp", key="client_ip", **pool).proxy


def send(proxy, count, key="/"):
    clients = [proxy.connect() for _ in range(count)]
    for client in clients:
        client.send_request(key)
    return clients


def occupy(cluster, count, key="/"):
    """Requests that the backend `a` has, and holds until it is released."""
    cluster["a"].requests.clear()
    cluster["a"].hold()
    clients = send(cluster.proxy, count, key)
    wait_until(lambda: len(cluster["a"].requests) == count, f"{count} requests")
    return clients


def wait_for_queue(proxy, length):
    return proxy.wait_for_metric("ringway_backend_queued", length, backend="a")


def statuses(clients):
    return Counter(client.read_response().status for client in clients)


def pool_errors(proxy):
    return +Counter(proxy.metrics().by("cause", "ringway_pool_errors_total"))


@pytest.mark.capped
def test_work_piles_up_on_a_stalled_backend_without_a_cap_and_waits_or_is_refused_with_one(make_cluster):
    cluster = make_cluster()
    clients = occupy(cluster, 40)
    cluster["a"].release()
    assert statuses(clients) == {200: 40}

    cluster = make_cluster(capacity=capped(5, queue=10))
    cluster["a"].hold()
    clients = send(cluster.proxy, 40)
    cluster.proxy.wait_for_metric("ringway_pool_errors_total", 25, cause="queue_full")
    assert wait_for_queue(cluster.proxy, 10).value("ringway_backend_active") == 5
    wait_until(lambda: len(cluster["a"].requests) == 5, "five requests")
    cluster["a"].release()
    assert statuses(clients) == {200: 15, 503: 25}
    assert len(cluster["a"].requests) == 15
    metrics = wait_for_queue(cluster.proxy, 0)
    assert metrics.total("ringway_backend_errors_total") == metrics.total("ringway_retries_total") == 0


def test_the_cap_is_exact_while_workers_compete_and_no_waiter_is_forgotten(make_cluster):
    cluster = make_cluster(capacity=capped(3))
    inside, crowding = set(), []

    def work(got):
        inside.add(threading.get_ident())
        crowding.append(len(inside))
        time.sleep(0.001)
        inside.remove(threading.get_ident())
        return response()

    cluster["a"].handler = work
    with Load(cluster.proxy, clients=12) as load:
        load.wait_for_more(600)
    assert load.failures == []
    assert max(crowding) == 3
    wait_for_queue(cluster.proxy, 0)
    occupy(cluster, 3)


def test_waiters_are_admitted_in_the_order_they_came_whatever_their_worker(make_cluster):
    cluster = make_cluster(capacity=capped(1))
    clients = occupy(cluster, 1, "/0")
    for number in range(1, 16):
        clients += send(cluster.proxy, 1, f"/{number}")
        wait_for_queue(cluster.proxy, number)
    cluster["a"].release()
    assert statuses(clients) == {200: 16}
    assert [got.target for got in cluster["a"].requests] == [f"/{number}" for number in range(16)]


@pytest.mark.parametrize("size, chunked", [(5, False), (5, True), (3_000_000, False), (300_000, True)])
def test_a_body_waits_with_its_request(make_cluster, background, size, chunked):
    cluster = make_cluster(capacity=capped(1))
    occupy(cluster, 1)
    body = random.Random(size).randbytes(size)
    client = cluster.proxy.connect()
    background(client.send, request("/", CHUNKED, method="POST") + chunk(body) + LAST_CHUNK if chunked
               else request(method="POST", body=body))
    wait_for_queue(cluster.proxy, 1)
    cluster["a"].release()
    assert client.read_response().status == 200
    assert_same(cluster["a"].requests[1].body, body)
    assert client.fetch().status == 200


def test_a_wait_ends_in_503_which_is_not_held_against_the_backend(make_cluster):
    cluster = make_cluster("ab", capacity=capped(1, wait="150ms"), passive={"connect_errors": 1, "timeouts": 1})
    key = keys_of("a", placement(cluster.proxy))[0]
    first = occupy(cluster, 1, key)
    began = time.monotonic()
    assert statuses(send(cluster.proxy, 4, key)) == {503: 4}
    assert time.monotonic() - began >= 0.14
    assert pool_errors(cluster.proxy) == {"queue_timeout": 4}
    metrics = wait_for_queue(cluster.proxy, 0)
    assert (metrics.total("ringway_backend_up"), metrics.total("ringway_backend_errors_total")) == (2, 0)
    cluster["a"].release()
    assert statuses(first) == {200: 1}
    assert len(cluster["a"].requests) == 1
    assert cluster.proxy.fetch(key).backend == "a"


def test_with_no_queue_the_excess_is_refused_at_once(make_cluster):
    cluster = make_cluster(capacity=capped(2, queue=0))
    occupy(cluster, 2)
    assert cluster.proxy.fetch().status == 503
    assert pool_errors(cluster.proxy) == {"queue_full": 1}


def test_a_full_backend_neither_burdens_its_successors_nor_delays_their_keys(make_cluster):
    cluster = make_cluster("abc", capacity=capped(2, queue=1))
    owners = placement(cluster.proxy)
    key = keys_of("a", owners)[0]
    clients = occupy(cluster, 2, key) + send(cluster.proxy, 1, key)
    wait_for_queue(cluster.proxy, 1)
    assert placement(cluster.proxy) == {**owners, **dict.fromkeys(keys_of("a", owners), 503)}
    cluster["a"].release()
    assert {client.read_response().backend for client in clients} == {"a"}
    assert cluster.proxy.metrics().total("ringway_remapped_total") == 0


@pytest.mark.parametrize("of_pool, own", [(0, 2), (1, 3), (5, 2)])
def test_a_backends_own_cap_overrides_the_pools(make_cluster, of_pool, own):
    cluster = make_cluster(capacity=capped(of_pool), start=False)
    cluster.pool["backends"] = [{"name": "a", "address": cluster["a"].address, "max_active": own}]
    cluster.proxy.write_config()
    cluster.proxy.start()
    occupy(cluster, own)
    send(cluster.proxy, 2)
    assert wait_for_queue(cluster.proxy, 2).value("ringway_backend_active") == own


def test_a_client_that_resets_while_it_waits_frees_its_place_in_the_queue(make_cluster):
    cluster = make_cluster(capacity=capped(1, queue=1))
    occupy(cluster, 1)
    for _ in range(3):
        [impatient] = send(cluster.proxy, 1, "/gone")
        wait_for_queue(cluster.proxy, 1)
        impatient.reset()
        wait_for_queue(cluster.proxy, 0)
    patient = send(cluster.proxy, 1, "/next")
    wait_for_queue(cluster.proxy, 1)
    cluster["a"].release()
    assert statuses(patient) == {200: 1}
    assert [got.target for got in cluster["a"].requests] == ["/", "/next"]
    assert pool_errors(cluster.proxy) == {}


def test_a_client_that_resets_in_flight_makes_way_for_a_waiter(make_cluster):
    cluster = make_cluster(capacity=capped(1))
    [first] = occupy(cluster, 1)
    send(cluster.proxy, 1)
    wait_for_queue(cluster.proxy, 1)
    first.reset()
    wait_until(lambda: len(cluster["a"].requests) == 2, "the waiter's request")


def test_those_who_wait_for_a_backend_that_dies_go_to_its_successors(make_cluster):
    cluster = make_cluster("abc", capacity=capped(1))
    key = keys_of("a", placement(cluster.proxy))[0]
    occupy(cluster, 1, key)
    waiters = send(cluster.proxy, 5, key)
    wait_for_queue(cluster.proxy, 5)
    cluster["a"].kill()
    assert {client.read_response().backend for client in waiters} in ({"b"}, {"c"})


def test_raising_or_removing_the_cap_admits_waiters(make_cluster):
    cluster = make_cluster(capacity=capped(1))
    clients = occupy(cluster, 1) + send(cluster.proxy, 7)
    wait_for_queue(cluster.proxy, 7)
    cluster.pool["capacity"] = capped(4)
    cluster.proxy.reload()
    wait_until(lambda: len(cluster["a"].requests) == 4, "three waiters' requests")
    wait_for_queue(cluster.proxy, 4)
    del cluster.pool["capacity"]
    cluster.proxy.reload()
    wait_until(lambda: len(cluster["a"].requests) == 8, "the other waiters' requests")
    cluster["a"].release()
    assert statuses(clients) == {200: 8}


@pytest.mark.parametrize("before", [{}, {"capacity": capped(10)}], ids=["new", "lowered"])
def test_a_cap_below_the_work_in_flight_cuts_none_and_admits_none_until_it_is_met(make_tcp_proxy, before):
    proxy = make_tcp_proxy(**before)
    clients = [proxy.connect() for _ in range(4)]
    assert [greeter(client) for client in clients] == ["a"] * 4
    proxy.config["pools"]["app"]["capacity"] = capped(2)
    proxy.reload()
    waiter = proxy.connect()
    for left in (3, 2):
        wait_for_queue(proxy, 1)
        clients.pop().close()
        proxy.wait_for_metric("ringway_backend_active", left)
    assert waiter.is_quiet(0.05)
    clients.pop().close()
    assert greeter(waiter) == "a"


def test_a_websocket_keeps_its_place_until_it_closes(make_wire):
    wire = make_wire(capacity=capped(1))
    server = wire.upgrade()
    send(wire.proxy, 1, "/next")
    wire.proxy.wait_for_metric("ringway_backend_queued", 1)
    assert wire.backend.is_quiet()
    server.reset()
    assert wire.backend.accept_request()[1].target == "/next"


def test_a_retry_on_a_stale_connection_keeps_its_place(make_wire):
    wire = make_wire(capacity=capped(1, queue=0))
    server = wire.exchange()
    wire.client.send_request()
    server.read_request()
    server.close()
    wire.backend.accept_request()[0].respond()
    assert wire.client.read_response().status == 200


def assert_reset(proxy):
    with pytest.raises(ConnectionResetError):  # which may come before connect() has returned
        proxy.connect().read_to_eof()


@pytest.mark.capped
def test_tcp_connections_wait_in_order_with_their_bytes_and_are_reset_when_the_queue_is_full(make_tcp_proxy):
    proxy = make_tcp_proxy(capacity=capped(1, queue=3))
    first = proxy.connect()
    assert greeter(first) == "a"
    waiters = []
    for number in range(1, 4):
        waiters.append(proxy.connect())
        waiters[-1].send(b"early")
        wait_for_queue(proxy, number)
    assert_reset(proxy)
    assert pool_errors(proxy) == {"queue_full": 1}
    waiters[-1].half_close()
    for leaving, admitted in zip([first, *waiters], waiters):
        assert admitted.is_quiet()
        leaving.close()
        assert admitted.read(7) == b"a\nearly"
    waiters[-1].expect_eof()


def test_a_tcp_connection_is_reset_when_its_wait_ends(make_tcp_proxy):
    proxy = make_tcp_proxy(capacity=capped(1, wait="100ms"))
    assert greeter(proxy.connect()) == "a"
    assert_reset(proxy)
    assert pool_errors(proxy) == {"queue_timeout": 1}
    assert wait_for_queue(proxy, 0).value("ringway_backend_connections_total") == 1


def test_a_tcp_client_that_resets_while_it_waits_frees_its_place_in_the_queue(make_tcp_proxy):
    proxy = make_tcp_proxy(capacity=capped(1, queue=1))
    first = proxy.connect()
    assert greeter(first) == "a"
    impatient = proxy.connect()
    wait_for_queue(proxy, 1)
    impatient.reset()
    wait_for_queue(proxy, 0)
    patient = proxy.connect()
    wait_for_queue(proxy, 1)
    first.close()
    assert greeter(patient) == "a"
    assert proxy.metrics().value("ringway_backend_connections_total") == 2
