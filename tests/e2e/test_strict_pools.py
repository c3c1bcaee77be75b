"""Pools of shards: a key reaches its owner or fails."""

import pytest

from harness.backends import greeter
from harness.cluster import NO_EJECTION, QUICK_CHECKS, Cluster, keys_of, placement, wait_for_health


def failing(name, placed, status=503):
    return {**placed, **dict.fromkeys(keys_of(name, placed), status)}


def test_strictness_does_not_change_a_keys_owner(ringway, http_backend):
    cluster = Cluster(ringway, http_backend)
    before = placement(cluster.proxy)
    cluster.pool["strict"] = True
    cluster.proxy.reload()
    assert placement(cluster.proxy) == before


@pytest.mark.parametrize("passive", [NO_EJECTION, {}], ids=["still in", "ejected"])
def test_a_dead_owners_keys_fail_before_any_check(ringway, http_backend, passive):
    cluster = Cluster(ringway, http_backend, strict=True, passive=passive)
    before = placement(cluster.proxy)
    cluster["b"].kill()
    assert placement(cluster.proxy) == failing("b", before)
    assert cluster.proxy.metrics().total("ringway_remapped_total") == 0


@pytest.mark.parametrize("algorithm", ["ring", "modulo"])
def test_a_down_owners_keys_fail_until_it_recovers_and_no_other_moves(ringway, http_backend, algorithm):
    cluster = Cluster(ringway, http_backend, strict=True, health=QUICK_CHECKS, ring={"algorithm": algorithm})
    before = placement(cluster.proxy)
    cluster["b"].health_status = 503
    wait_for_health(cluster.proxy, "b", False)
    assert placement(cluster.proxy) == failing("b", before)
    cluster["b"].health_status = 200
    wait_for_health(cluster.proxy, "b", True)
    assert placement(cluster.proxy) == before


def test_a_lost_shards_keys_are_not_reported_as_moved(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, strict=True, health=QUICK_CHECKS)
    before = cluster.proxy.metrics().by("backend", "ringway_backend_keyspace_ratio")
    cluster["b"].kill()
    metrics = wait_for_health(cluster.proxy, "b", False)
    assert metrics.by("backend", "ringway_backend_keyspace_ratio") == {**before, "b": 0}
    assert metrics.total("ringway_ring_moved_keyspace_total") == 0


def test_a_dropped_request_is_not_sent_to_another_backend(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, strict=True)
    before = placement(cluster.proxy)
    cluster["b"].handler = lambda request: None
    assert placement(cluster.proxy) == failing("b", before, 502)


@pytest.mark.parametrize("fields", [[], ["X-Shard:"], ["Cookie: other=1"]], ids=["absent", "empty", "another cookie"])
def test_traffic_without_a_key_is_refused(ringway, http_backend, fields):
    cluster = Cluster(ringway, http_backend, strict=True, key=["header:X-Shard", "cookie:shard"])
    assert cluster.proxy.fetch("/", *fields).status == 400
    assert [cluster[name].accepted for name in "abc"] == [0, 0, 0]
    assert cluster.proxy.metrics().value("ringway_pool_errors_total", cause="no_key") == 1
    assert cluster.proxy.fetch("/", "Cookie: shard=1").status == 200


def test_a_tcp_client_of_a_dead_owner_is_closed(ringway, tcp_backend):
    cluster = Cluster(ringway, tcp_backend, protocol="tcp", key="client_ip", strict=True)

    def reach(host):
        try:
            return greeter(cluster.proxy.connect(source=f"127.1.0.{host}"))
        except ConnectionError:
            return None

    before = {host: reach(host) for host in range(1, 21)}
    cluster["b"].kill()
    assert {host: reach(host) for host in before} == failing("b", before, None)


def test_a_tcp_client_without_an_address_is_closed(ringway, tcp_backend, new_address):
    cluster = Cluster(ringway, tcp_backend, "a", protocol="tcp", key="client_ip", strict=True,
                      listener={"listen": new_address("unix")})
    cluster.proxy.connect().expect_end()
    assert cluster["a"].accepted == 0


def test_try_owner_applies_when_every_shard_is_down(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", strict=True, health=QUICK_CHECKS, when_all_down="try_owner")
    before = placement(cluster.proxy)
    cluster["a"].health_status = cluster["b"].health_status = 503
    cluster.proxy.wait_for_metric("ringway_backend_up", 0)
    assert placement(cluster.proxy) == before
