"""A hot key's excess goes to its successors, and nothing else does."""

import math
from collections import Counter

import pytest

from harness.backends import greeter
from harness.cluster import QUICK_CHECKS, Cluster, placement, wait_for_health
from harness.messages import response
from harness.wait import wait_until

HOT = "/hot"
SPILL = {"factor": 1.25, "floor": 4}


class Crowd:
    """Requests that stay in flight, since the cluster's backends hold them until finish()."""

    def __init__(self, cluster, names):
        self.proxy = cluster.proxy
        self.backends = [cluster[name] for name in names]
        self.clients = []
        for backend in self.backends:
            backend.requests.clear()
            backend.hold()

    def held(self):
        return +Counter({backend.name: len(backend.requests) for backend in self.backends})

    def add(self, count, *fields):
        """Sends that many together, and gives how many of them reached each backend."""
        before = self.held()
        clients = [self.proxy.connect() for _ in range(count)]
        for client in clients:
            client.send_request(HOT, *fields)
        self.clients += clients
        wait_until(lambda: (self.held() - before).total() == count, lambda: f"{count} more, of {self.held()}")
        return self.held() - before

    def add_one(self, *fields):
        [name] = self.add(1, *fields)
        return name

    def finish(self):
        for backend in self.backends:
            backend.release()
        assert {client.read_response().status for client in self.clients} == {200}
        self.proxy.wait_for_metric("ringway_backend_active", 0)


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="abcd", **pool: Cluster(ringway, http_backend, names, top={"workers": 4}, **pool)


def preference(cluster, place=lambda proxy: proxy.fetch(HOT).backend):
    """The hot key's owner and then its successors, found by taking each out of the pool in turn."""
    listed, order = cluster.pool["backends"], []
    for _ in listed:
        order.append(place(cluster.proxy))
        left = [each for each in listed if (each["name"] if isinstance(each, dict) else each.name) not in order]
        cluster.pool["backends"] = left or listed
        cluster.proxy.reload()
    cluster.proxy.wait_for_metric("ringway_backend_active", 0)
    return order


def by_the_formula(order, count, factor, floor, weights=None):
    """Where each of `count` requests belongs, if they come one by one and none ends."""
    weights = weights or dict.fromkeys(order, 1)
    placed = []
    for in_flight in range(1, count + 1):
        limits = {name: max(floor, math.ceil(factor * weights[name] * in_flight / sum(weights.values())))
                  for name in order}
        placed.append(next(name for name in order if placed.count(name) < limits[name]))
    return placed


def test_a_hot_key_swamps_its_owner_without_spill_and_no_backend_holds_over_28_of_200_with_it(make_cluster):
    names = "abcdefghij"
    cluster = make_cluster(names)
    crowd = Crowd(cluster, names)
    [(owner, count)] = crowd.add(200).items()
    assert count == 200
    crowd.finish()

    cluster.pool["spill"] = {"factor": 1.25, "floor": 16}
    cluster.proxy.reload()
    crowd = Crowd(cluster, names)
    held = crowd.add(200)
    assert max(held.values()) <= 28
    assert held[owner] >= 16
    crowd.finish()
    metrics = cluster.proxy.metrics()
    assert metrics.value("ringway_remapped_total", backend=owner, reason="spill") == 200 - held[owner]
    assert metrics.total("ringway_remapped_total") == 200 - held[owner]


@pytest.mark.parametrize("spill, weights", [
    (SPILL, (1, 1, 1, 1)),
    ({"factor": 2, "floor": 1}, (1, 1, 1, 1)),
    ({"factor": 1.25, "floor": 2}, (1, 4, 2, 1)),
], ids=str)
def test_the_excess_over_a_weighted_share_goes_to_the_successors_in_order(make_cluster, spill, weights):
    cluster = make_cluster(spill=spill)
    weights = dict(zip("abcd", weights))
    cluster.pool["backends"] = [{"name": name, "address": cluster[name].address, "weight": weight}
                                for name, weight in weights.items()]
    cluster.proxy.reload()
    order = preference(cluster)
    crowd = Crowd(cluster, "abcd")
    assert [crowd.add_one() for _ in range(40)] == by_the_formula(order, 40, weights=weights, **spill)


@pytest.mark.parametrize("absence", ["down", "drain"])
def test_a_successor_that_is_out_takes_no_spill_and_has_no_share(make_cluster, absence):
    cluster = make_cluster("abcde", spill=SPILL, health=QUICK_CHECKS)
    order = preference(cluster)
    out = cluster[order.pop(1)]
    if absence == "down":
        out.health_status = 503
        wait_for_health(cluster.proxy, out.name, False)
    else:
        cluster.list_backends(order)
        cluster.pool["backends"].append({"name": out.name, "address": out.address, "state": "drain"})
        cluster.proxy.reload()
    crowd = Crowd(cluster, "abcde")
    assert [crowd.add_one() for _ in range(30)] == by_the_formula(order, 30, **SPILL)


def test_tcp_connections_spill_likewise(ringway, tcp_backend):
    cluster = Cluster(ringway, tcp_backend, "abcd", top={"workers": 4}, protocol="tcp", key="client_ip", spill=SPILL)

    def place(proxy):
        with proxy.connect() as client:
            return greeter(client)

    order = preference(cluster, place)
    placed = [greeter(cluster.proxy.connect()) for _ in range(30)]
    assert placed == by_the_formula(order, 30, **SPILL)
    spilled = 30 - placed.count(order[0])
    cluster.proxy.wait_for_metric("ringway_remapped_total", spilled, backend=order[0], reason="spill")


@pytest.mark.capped
def test_a_quiet_pool_never_spills_and_by_default_that_is_up_to_16(make_cluster):
    cluster = make_cluster(spill={})
    owners = placement(make_cluster().proxy)
    assert placement(cluster.proxy) == owners
    cluster.proxy.wait_for_metric("ringway_backend_active", 0)
    crowd = Crowd(cluster, "abcd")
    [owner] = crowd.add(16)
    assert cluster.proxy.metrics().total("ringway_remapped_total") == 0
    assert crowd.add_one() != owner


@pytest.mark.parametrize("ending", ["answered", "abandoned", "dropped"])
def test_a_key_is_back_on_its_owner_however_the_crowd_ended(make_cluster, ending):
    cluster = make_cluster(spill=SPILL)
    order = preference(cluster)
    crowd = Crowd(cluster, "abcd")
    crowd.add(20)
    if ending == "answered":
        crowd.finish()
    elif ending == "abandoned":
        for client in crowd.clients:
            client.reset()
    else:
        for backend in crowd.backends:
            backend.handler = lambda got: None
        for backend in crowd.backends:
            backend.release()
        assert {client.read_response().status for client in crowd.clients} == {502}
    cluster.proxy.wait_for_metric("ringway_backend_active", 0)

    crowd = Crowd(cluster, "abcd")
    assert [crowd.add_one() for _ in range(20)] == by_the_formula(order, 20, **SPILL)


def test_work_from_before_spill_was_turned_on_counts_until_it_ends(make_cluster):
    cluster = make_cluster()
    order = preference(cluster)
    crowd = Crowd(cluster, "abcd")
    assert crowd.add(23) == {order[0]: 23}
    for spill in (SPILL, None, SPILL):
        cluster.pool.pop("spill", None)
        cluster.pool.update({"spill": spill} if spill else {})
        cluster.proxy.reload()
    # The first successor's limit is a share of all that too: 11 of 35.
    assert [crowd.add_one() for _ in range(12)] == [order[1]] * 11 + [order[2]]
    crowd.finish()

    crowd = Crowd(cluster, "abcd")
    assert [crowd.add_one() for _ in range(20)] == by_the_formula(order, 20, **SPILL)


def test_with_a_cap_too_a_full_backend_spills_and_work_waits_only_when_all_are_full(make_cluster):
    cluster = make_cluster("abc", spill={}, capacity={"max_active": 2, "wait": "1h"})
    order = preference(cluster)
    crowd = Crowd(cluster, "abc")
    assert [crowd.add_one() for _ in range(6)] == [name for name in order for _ in range(2)]
    crowd.clients.append(cluster.proxy.connect())
    crowd.clients[-1].send_request(HOT)
    cluster.proxy.wait_for_metric("ringway_backend_queued", 1)
    assert crowd.held() == dict.fromkeys("abc", 2)
    crowd.finish()


def log_in(cluster, names):
    """The backend that issued a session, and the visitor's Cookie field from then on."""
    for name in names:
        cluster[name].handler = lambda got, name=name: response(
            200, f"X-Backend: {name}", *["Set-Cookie: sid=hot"] * (got.target == "/login"))
    answer = cluster.proxy.fetch("/login", "Cookie: sid=hot")
    cookies = dict(line.split(";")[0].split("=", 1) for line in answer.all("Set-Cookie"))
    cluster.proxy.wait_for_metric("ringway_backend_active", 0)
    return answer.backend, f"Cookie: sid=hot; ringway_app={cookies['ringway_app']}"


def test_a_pinned_session_never_spills_but_its_work_counts(make_cluster):
    cluster = make_cluster(key="cookie:sid", spill=SPILL)
    owner, pinned = log_in(cluster, "abcd")
    crowd = Crowd(cluster, "abcd")
    assert crowd.add(40, pinned) == {owner: 40}
    assert cluster.proxy.metrics().total("ringway_remapped_total") == 0
    assert crowd.add_one("Cookie: sid=hot") != owner
    assert crowd.add_one(pinned) == owner
    crowd.finish()


def test_a_pinned_session_waits_for_its_full_backend_rather_than_spill(make_cluster):
    cluster = make_cluster(key="cookie:sid", spill=SPILL, capacity={"max_active": 2, "wait": "1h"})
    owner, pinned = log_in(cluster, "abcd")
    crowd = Crowd(cluster, "abcd")
    crowd.add(2, pinned)
    late = cluster.proxy.connect()
    late.send_request(HOT, pinned)
    cluster.proxy.wait_for_metric("ringway_backend_queued", 1, backend=owner)
    cluster[owner].release()
    assert late.read_response().backend == owner
