"""Where a dead backend's keys go, what its death costs, and what happens when none is left."""

import time
from collections import Counter

import pytest

from harness import net
from harness.backends import greeter
from harness.cluster import (KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, holders, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.config import make_config
from harness.load import Load, number_of
from harness.wait import wait_until


@pytest.mark.parametrize("options", [{}, {"method": "POST", "body": b"once"}], ids=["GET", "POST"])
@pytest.mark.parametrize("victims", ["b", "bd"])
def test_keys_go_at_once_to_the_successors_that_inherit_them_and_return(ringway, http_backend, victims, options):
    # Checks go to a port of their own, so the test decides when they notice.
    hosts = {name: f"127.0.0.{number}" for number, name in enumerate("abcde", 2)}
    check_port = net.free_port()
    checked = {name: http_backend(name, net.Address(host, check_port)) for name, host in hosts.items()}
    cluster = Cluster(ringway, lambda name: http_backend(name, net.free_address(hosts[name])), hosts,
                      health={**QUICK_CHECKS, "port": check_port}, passive=NO_EJECTION)
    proxy = cluster.proxy
    before = placement(proxy, **options)

    for name in victims:
        cluster[name].kill()
    at_once = placement(proxy, **options)
    assert proxy.metrics().total("ringway_backend_up") == 5
    assert moved_keys(before, at_once) == [key for key in KEYS if before[key] in victims]
    assert {at_once[key] for key in moved_keys(before, at_once)} == set(hosts) - set(victims)

    for name in victims:
        checked[name].kill()
    errors = proxy.wait_for_metric("ringway_backend_up", 5 - len(victims)).total("ringway_backend_errors_total")
    assert placement(proxy, **options) == at_once
    assert proxy.metrics().total("ringway_backend_errors_total") == errors

    for name in victims:
        cluster[name].start()
        checked[name].start()
    proxy.wait_for_metric("ringway_backend_up", 5)
    assert placement(proxy, **options) == before


def test_keys_move_once_from_death_through_ejection_to_removal(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "abcd", health={"timeout": "10s"})
    before = placement(cluster.proxy)
    cluster["c"].kill()
    at_once = placement(cluster.proxy)
    assert moved_keys(before, at_once) == keys_of("c", before)
    wait_for_health(cluster.proxy, "c", False)
    assert placement(cluster.proxy) == at_once
    cluster.reload("abd")
    assert placement(cluster.proxy) == at_once


def test_tcp_connections_fail_over_and_return_likewise(ringway, tcp_backend):
    cluster = Cluster(ringway, tcp_backend, protocol="tcp", key="client_ip",
                      health={**QUICK_CHECKS, "type": "tcp"})
    proxy = cluster.proxy

    def place():
        return {host: greeter(proxy.connect(source=f"127.1.0.{host}")) for host in range(1, 31)}

    before = place()
    bystander = proxy.connect(source=f"127.1.0.{keys_of('a', before)[0]}")
    assert greeter(bystander) == "a"
    cluster["b"].kill()
    at_once = place()
    assert moved_keys(before, at_once) == keys_of("b", before)
    wait_for_health(proxy, "b", False)
    assert place() == at_once

    guest = proxy.connect(source=f"127.1.0.{keys_of('b', before)[0]}")
    assert greeter(guest) != "b"
    cluster["b"].start()
    wait_for_health(proxy, "b", True)
    assert place() == before
    for client in (bystander, guest):
        client.send(b"still here")
        assert client.read(10) == b"still here"


@pytest.mark.parametrize("holding", [False, True], ids=["busy", "holding requests"])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_death_under_load_fails_only_requests_in_flight_on_that_backend(ringway, http_backend, method, holding):
    cluster = Cluster(ringway, http_backend, health=QUICK_CHECKS)
    owners = placement(cluster.proxy)
    for name in "abc":
        cluster[name].requests.clear()
    victim, held = cluster["b"], []

    with Load(cluster.proxy, clients=6, method=method) as load:
        load.wait_for_more(200)
        if holding:
            victim.hold()
            mark = len(victim.requests)
            wait_until(lambda: len(victim.requests) >= mark + 2, "requests to be held")
            held = victim.requests[mark:]
        victim.kill()
        died = time.monotonic()
        wait_for_health(cluster.proxy, "b", False)
        load.wait_for_more(200)

    assert [each for each in load.results if owners[each.key] not in ("b", each.backend)] == []
    if method == "GET":
        assert load.failures == []
        return
    assert [each for each in load.failures if (each.outcome, each.began < died) != (502, True)] == []
    assert len(load.failures) <= 6
    assert {number_of(request) for request in held} <= {each.number for each in load.failures}
    deliveries = Counter(number_of(request) for name in "abc" for request in cluster[name].requests)
    assert set(deliveries.values()) == {1}


def test_a_backend_that_is_down_finishes_what_it_has(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, health=QUICK_CHECKS)
    key = keys_of("a", placement(cluster.proxy))[0]
    cluster["a"].requests.clear()
    cluster["a"].hold()
    client = cluster.proxy.connect()
    client.send_request(key)
    wait_until(lambda: cluster["a"].requests)
    cluster["a"].health_status = 503
    wait_for_health(cluster.proxy, "a", False)
    cluster["a"].release()
    assert client.read_response().backend == "a"
    assert client.fetch(key).backend in ("b", "c")


def fail_all_checks(cluster):
    for backend in cluster.pool["backends"]:
        backend.health_status = 503
        backend.requests.clear()
    cluster.proxy.wait_for_metric("ringway_backend_up", 0)


def test_with_every_backend_down_the_answer_is_503_until_one_is_back(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, health=QUICK_CHECKS)
    fail_all_checks(cluster)
    assert holders(cluster.proxy) == {503}
    assert [cluster[name].requests for name in "abc"] == [[], [], []]
    assert cluster.proxy.metrics().total("ringway_backend_keyspace_ratio") == 0
    cluster["b"].health_status = 200
    wait_for_health(cluster.proxy, "b", True)
    assert holders(cluster.proxy) == {"b"}


def test_with_every_backend_dead_the_answer_is_503_before_any_check(ringway, new_address):
    proxy = ringway(make_config([new_address() for _ in range(3)], key="path"))
    assert holders(proxy) == {503}


def test_with_every_backend_down_a_tcp_client_is_closed(ringway, new_address):
    proxy = ringway(make_config([new_address(), new_address()], protocol="tcp", health={"type": "tcp"}))
    with pytest.raises(ConnectionError):
        proxy.connect().read(1)


def test_try_owner_sends_each_key_to_its_owner_when_all_are_down(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, health=QUICK_CHECKS, when_all_down="try_owner")
    before = placement(cluster.proxy)
    fail_all_checks(cluster)
    assert placement(cluster.proxy) == before
    cluster["a"].kill()
    assert placement(cluster.proxy) == {**before, **dict.fromkeys(keys_of("a", before), 503)}


def test_try_owner_changes_nothing_while_a_backend_is_up(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", health=QUICK_CHECKS, when_all_down="try_owner")
    cluster["a"].health_status = 503
    wait_for_health(cluster.proxy, "a", False)
    assert holders(cluster.proxy) == {"b"}
