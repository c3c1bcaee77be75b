"""Backends given by host name, resolved by a real dnsmasq."""

import pytest

from harness import net
from harness.cluster import ONE_CHECK, QUICK_CHECKS, health, holders, keys_of, moved_keys, placement, wait_for_health
from harness.config import make_config
from harness.dns import Dnsmasq, SilentDns
from harness.wait import wait_until

LOCAL = ["127.0.0.1"]


@pytest.fixture
def make_dns(cleanup, private_dir):
    def make(records):
        server = Dnsmasq(private_dir())
        cleanup.callback(server.close)
        server.publish(records)
        return server

    return make


@pytest.fixture
def silent_dns(cleanup):
    server = SilentDns()
    cleanup.callback(server.close)
    return server


def by_host(backend, host=None):
    return {"name": backend.name, "address": f"{host or backend.name + '.test'}:{backend.address.port}"}


def resolving(server, backends, dns=None, **pool):
    settings = {"servers": [server.address], "refresh": "50ms", **(dns or {})}
    return {**make_config(backends, key="path", **pool), "dns": settings}


def wait_for_lookups(proxy, result, count):
    goal = proxy.metrics().value("ringway_dns_lookups_total", result=result) + count
    proxy.wait_for_metric("ringway_dns_lookups_total", lambda total: total >= goal, result=result)


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_a_name_is_resolved_and_checked_before_the_proxy_is_ready(ringway, http_backend, new_address, make_dns, family):
    backend = http_backend("a", new_address(family))
    address = f"app_1.test:{backend.address.port}"
    proxy = ringway(resolving(make_dns({"app_1.test": [backend.address.host]}), [address], health=ONE_CHECK))
    assert proxy.fetch().backend == "a"
    assert health(proxy) == {address: 1}
    assert backend.checks[0].get("Host") == address


def test_localhost_needs_no_record(ringway, http_backend, make_dns):
    assert ringway(resolving(make_dns({}), [by_host(http_backend("a"), "localhost")])).fetch().backend == "a"


def test_any_of_a_names_addresses_will_do(ringway, http_backend, make_dns):
    backend = http_backend("a", net.free_address("127.0.0.3"))
    dns = make_dns({"a.test": ["127.0.0.2", "127.0.0.3", "127.0.0.4"]})
    assert holders(ringway(resolving(dns, [by_host(backend)], health=ONE_CHECK))) == {"a"}


@pytest.mark.parametrize("named", [True, False], ids=["named", "unnamed"])
def test_a_changed_address_moves_no_key(ringway, http_backend, make_dns, named):
    backends = [http_backend(name) for name in "abc"]
    new = http_backend("new a", net.Address("127.0.0.2", backends[0].address.port))
    records = {"a.test": LOCAL, "b.test": LOCAL, "c.test": LOCAL}
    dns = make_dns(records)
    entries = [by_host(backend) if named else by_host(backend)["address"] for backend in backends]
    proxy = ringway(resolving(dns, entries, health=QUICK_CHECKS))
    before = placement(proxy)
    [(info, _)] = proxy.metrics().series("ringway_ring_info")

    dns.publish({**records, "a.test": ["127.0.0.2"]})
    proxy.wait_for_log(rf"now at {new.address}.*moved 0\.0%")
    assert placement(proxy) == {**before, **dict.fromkeys(keys_of("a", before), "new a")}
    metrics = proxy.metrics()
    assert metrics.total("ringway_ring_moved_keyspace_total") == metrics.total("ringway_remapped_total") == 0
    assert metrics.series("ringway_ring_info", fingerprint=info["fingerprint"])
    assert not metrics.series("ringway_ring_info", live_fingerprint=info["live_fingerprint"])
    wait_until(lambda: new.checks and backends[0].open_connections == 0, "checks and keepalive to follow")


@pytest.mark.parametrize("fault", ["no such name", "server gone"])
def test_a_failed_lookup_keeps_the_last_answer(ringway, http_backend, make_dns, fault):
    dns = make_dns({"a.test": LOCAL, "b.test": LOCAL})
    entries = [by_host(http_backend(name)) for name in "ab"]
    proxy = ringway(resolving(dns, entries, {"timeout": "1s"}, health=QUICK_CHECKS, keepalive={"max": 0}))
    proxy.wait_for_metric("ringway_backend_up", 2)
    before = placement(proxy)
    if fault == "no such name":
        dns.publish({})
    else:
        dns.close()
    proxy.wait_for_log(r"cannot resolve [ab]\.test", 2)
    assert placement(proxy) == before
    proxy.reload()
    assert placement(proxy) == before
    assert health(proxy) == {"a": 1, "b": 1}


def test_a_name_that_keeps_failing_is_logged_once(ringway, http_backend, make_dns):
    proxy = ringway(resolving(make_dns({}), [by_host(http_backend("a"))]))
    wait_for_lookups(proxy, "failure", 4)
    assert len(proxy.wait_for_log(r"cannot resolve a\.test")) == 1


def test_an_unresolvable_name_does_not_stop_start_up_and_joins_when_it_resolves(ringway, http_backend, make_dns):
    records = {"a.test": LOCAL, "b.test": LOCAL}
    dns = make_dns(records)
    proxy = ringway(resolving(dns, [by_host(http_backend(name)) for name in "abc"]))
    before = placement(proxy)
    assert set(before.values()) == {"a", "b"}
    assert health(proxy) == {"a": 1, "b": 1, "c": 0}

    dns.publish({**records, "c.test": LOCAL})
    metrics = wait_for_health(proxy, "c", True)
    after = placement(proxy)
    assert moved_keys(before, after) == keys_of("c", after)
    assert metrics.value("ringway_ring_changes_total", cause="dns") == 1


@pytest.mark.parametrize("when_all_down", ["fail", "try_owner"])
def test_a_pool_with_no_resolved_name_answers_503(ringway, http_backend, make_dns, when_all_down):
    proxy = ringway(resolving(make_dns({}), [by_host(http_backend("a"))], when_all_down=when_all_down))
    assert proxy.fetch().status == 503


def test_a_reload_waits_for_new_names_and_takes_an_unresolvable_one(ringway, http_backend, make_dns):
    proxy = ringway(resolving(make_dns({"b.test": LOCAL}), [http_backend("a")]))
    proxy.config["pools"]["app"]["backends"] += [by_host(http_backend(name)) for name in "bc"]
    proxy.reload()
    assert holders(proxy) == {"a", "b"}
    assert proxy.metrics().total("ringway_ring_changes_total") == 1


def test_a_reload_changes_the_servers(ringway, http_backend, make_dns):
    proxy = ringway(resolving(make_dns({}), [by_host(http_backend("a"))], {"refresh": "1h"}))
    proxy.config["dns"]["servers"] = [make_dns({"a.test": LOCAL}).address]
    proxy.reload()
    wait_for_health(proxy, "a", True)
    assert proxy.fetch().backend == "a"


def test_a_silent_server_holds_up_neither_start_up_nor_traffic_nor_exit(ringway, http_backend, silent_dns):
    backends = [http_backend("a"), by_host(http_backend("b"))]
    proxy = ringway({**resolving(silent_dns, backends, {"timeout": "10m"}), "workers": 1})
    assert silent_dns.was_asked()
    assert holders(proxy) == {"a"}
    assert proxy.metrics().total("ringway_dns_lookups_total") == 0


def test_a_lookup_times_out(ringway, http_backend, silent_dns):
    proxy = ringway(resolving(silent_dns, [by_host(http_backend("a"))], {"timeout": "100ms"}))
    proxy.wait_for_log(r"cannot resolve a\.test")
    assert health(proxy) == {"a": 0}


def test_check_looks_nothing_up(ringway, silent_dns):
    result = ringway(resolving(silent_dns, ["nowhere.test:8080"]), start=False).command("check")
    assert result.returncode == 0, result.stderr
    assert not silent_dns.was_asked()
