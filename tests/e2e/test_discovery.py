"""Backends found by `dns` and `srv`, from a real dnsmasq."""

import pytest

from harness import net
from harness.api import complaint_of, output_of
from harness.cluster import (
    NO_EJECTION, ONE_CHECK, QUICK_CHECKS, health, holders, keys_of, moved_keys, placement, wait_for_health)
from harness.config import make_config, make_listener
from harness.dns import Dnsmasq, LossyDns, SilentDns
from harness.observe import reloads
from harness.wait import wait_until

SERVICE = "_http._tcp.app.test"
HOSTS = {name: f"127.0.0.{number}" for number, name in enumerate("abcdef", 2)}


class Fleet:
    """Backends on one port of different addresses, each started on first use, and the server that publishes them."""

    def __init__(self, ringway, make_backend, dns):
        self.dns = dns
        self.port = net.free_port()
        self.by_dns = {"dns": f"app.test:{self.port}"}
        self.by_srv = {"srv": SERVICE}
        self._ringway = ringway
        self._make_backend = make_backend
        self._backends = {}

    def __getitem__(self, name):
        if name not in self._backends:
            self._backends[name] = self._make_backend(name, net.Address(HOSTS[name], self.port))
        return self._backends[name]

    def publish(self, names):
        self.dns.publish({"app.test": [self[name].address.host for name in names]})

    def publish_services(self, **ranks):
        """For each backend, its (priority, weight)."""
        self.dns.publish({f"{name}.test": [host] for name, host in HOSTS.items()})
        self.dns.publish_services(SERVICE, [(f"{name}.test", self[name].address.port, *ranks[name]) for name in ranks])

    def proxy(self, *entries, dns=None, start=True, **pool):
        settings = {"servers": [self.dns.address], "refresh": "50ms", **(dns or {})}
        return self._ringway({**make_config(entries, key="path", **pool), "dns": settings}, start=start)


@pytest.fixture
def fleet(ringway, http_backend, cleanup, private_dir):
    dns = Dnsmasq(private_dir())
    cleanup.callback(dns.close)
    dns.publish({})
    return Fleet(ringway, http_backend, dns)


@pytest.fixture
def lossy(fleet, cleanup):
    relay = LossyDns(fleet.dns)
    cleanup.callback(relay.close)
    return relay


def wait_for_backends(proxy, count):
    return proxy.wait_for_metric("ringway_backend_state", count)


def wait_for_lookups(proxy, count=5):
    goal = proxy.metrics().total("ringway_dns_lookups_total") + count
    return proxy.wait_for_metric("ringway_dns_lookups_total", lambda total: total >= goal)


def fingerprints(proxy):
    [(labels, _)] = proxy.metrics().series("ringway_ring_info")
    return labels["fingerprint"], labels["live_fingerprint"]


def test_without_discovery_a_scale_out_loses_every_key_and_with_it_only_the_newcomers(fleet):
    fleet.publish("bcd")
    plain, proxy = fleet.proxy(f"app.test:{fleet.port}"), fleet.proxy(fleet.by_dns)
    before = placement(proxy)
    assert holders(plain) == {"b"}
    assert set(before.values()) == set("bcd")

    fleet.publish("abcd")
    plain.wait_for_log("is now at")
    assert holders(plain) == {"a"}
    wait_for_backends(proxy, 4)
    after = placement(proxy)
    assert moved_keys(before, after) == keys_of("a", after)


def test_a_changed_answer_is_one_change_by_dns_and_no_reload(fleet):
    fleet.publish("abc")
    proxy = fleet.proxy(fleet.by_dns, health=ONE_CHECK)
    configured, live = fingerprints(proxy)
    proxy.write_file("not: [read")
    fleet.publish("abcde")
    metrics = proxy.wait_for_metric("ringway_backend_up", 5)
    assert metrics.total("ringway_ring_changes_total") == metrics.value("ringway_ring_changes_total", cause="dns") == 1
    assert metrics.value("ringway_ring_moved_keyspace_total", cause="dns") == pytest.approx(0.4, abs=0.03)
    assert metrics.value("ringway_discovery_backends", pool="app", source=f"dns:app.test:{fleet.port}") == 5
    assert reloads(proxy) == (0, 0)
    assert fingerprints(proxy)[0] == configured
    assert fingerprints(proxy)[1] != live


def test_a_withdrawn_address_gives_up_only_its_keys_and_finishes_its_work(fleet):
    fleet.publish("abc")
    proxy = fleet.proxy(fleet.by_dns)
    before = placement(proxy)
    fleet["b"].hold()
    client = proxy.connect()
    client.send_request(keys_of("b", before)[0])
    proxy.wait_for_metric("ringway_backend_active", 1, backend=str(fleet["b"].address))
    fleet.publish("ac")
    wait_for_backends(proxy, 2)
    fleet["b"].release()
    assert client.read_response().backend == "b"
    assert moved_keys(before, placement(proxy)) == keys_of("b", before)


def test_a_newcomer_that_fails_its_first_check_gets_nothing(fleet):
    fleet.publish("ab")
    proxy = fleet.proxy(fleet.by_dns, health=ONE_CHECK)
    fleet["c"].health_status = 500
    fleet.publish("abc")
    wait_for_backends(proxy, 3)
    assert holders(proxy) == {"a", "b"}


def test_both_families_are_backends(fleet, http_backend):
    if not net.HAS_IPV6:
        pytest.skip("this machine has no ::1")
    six = http_backend("six", net.Address("::1", fleet.port))
    fleet.dns.publish({"app.test": [fleet["a"].address.host, "::1"]})
    proxy = fleet.proxy(fleet.by_dns)
    assert holders(proxy) == {"a", "six"}
    assert set(health(proxy)) == {str(fleet["a"].address), str(six.address)}


def test_a_shuffled_answer_changes_nothing(fleet):
    fleet.publish("abcd")
    proxy = fleet.proxy(fleet.by_dns, ring={"algorithm": "modulo"})
    before, prints = placement(proxy), fingerprints(proxy)
    fleet.publish("dbac")
    assert wait_for_lookups(proxy).total("ringway_ring_changes_total") == 0
    assert placement(proxy) == before
    assert fingerprints(proxy) == fingerprints(fleet.proxy(fleet.by_dns, ring={"algorithm": "modulo"})) == prints
    assert proxy.log.count("pool app") == 1


@pytest.mark.parametrize("fault", ["failed", "empty", "over the limit"])
def test_a_bad_answer_keeps_the_last_good_set_and_shows(fleet, fault):
    fleet.publish("abc")
    proxy = fleet.proxy({**fleet.by_dns, "max_backends": 3}, dns={"timeout": "1s"})
    wait_for_backends(proxy, 3)
    before = placement(proxy)
    proxy.wait_for_metric("ringway_discovery_stale", 0)
    if fault == "failed":
        fleet.dns.close()
    else:
        fleet.publish("" if fault == "empty" else "bcde")
    proxy.wait_for_metric("ringway_discovery_stale", 1)
    proxy.wait_for_log(r"warning .*app\.test")
    assert placement(proxy) == before
    proxy.config["pools"]["app"]["retry"] = {"connects": 5}
    proxy.reload()
    assert placement(proxy) == before
    assert proxy.metrics().value("ringway_discovery_stale") == 1

    fleet.dns.publish_services(SERVICE, [])  # which starts it again
    fleet.publish("ab")
    wait_for_backends(proxy, 2)
    proxy.wait_for_metric("ringway_discovery_stale", 0)


@pytest.mark.capped
def test_raising_the_limit_takes_the_refused_answer(fleet):
    fleet.publish("abc")
    entry = {**fleet.by_dns, "max_backends": 2}
    proxy = fleet.proxy(entry)
    proxy.wait_for_log("it has 3 backends, and max_backends is 2")
    assert proxy.fetch().status == 503
    entry["max_backends"] = 3
    proxy.reload()
    assert holders(proxy) == set("abc")
    assert proxy.metrics().value("ringway_discovery_stale") == 0


@pytest.mark.parametrize("kind", ["dns", "srv"])
def test_an_answer_too_big_for_udp_arrives_whole(fleet, kind):
    # Nothing is dialed: there are no checks and no requests.
    if kind == "dns":
        fleet.dns.publish({"app.test": [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(500)]})
    else:
        fleet.dns.publish({"a.test": [HOSTS["a"]]})
        fleet.dns.publish_services(SERVICE, [("a.test", port, 0, 1) for port in range(20000, 20500)])
    proxy = fleet.proxy(getattr(fleet, f"by_{kind}"), dns={"refresh": "1h"}, ring={"vnodes": 8})
    assert proxy.metrics().total("ringway_backend_up") == 500


@pytest.mark.parametrize("lost", ["A", "AAAA"])
def test_a_family_whose_answer_is_lost_stays_and_one_that_is_withdrawn_goes(fleet, lossy, lost):
    addresses = {"A": HOSTS["a"], "AAAA": "::1"}
    fleet.dns.publish({"app.test": addresses.values()})
    proxy = fleet.proxy(fleet.by_dns, dns={"servers": [lossy.address], "timeout": "300ms"})
    wait_for_backends(proxy, 2)
    lossy.lost = getattr(lossy, lost)
    proxy.wait_for_metric("ringway_discovery_stale", 1)
    assert wait_for_lookups(proxy, 1).total("ringway_backend_up") == 2

    lossy.lost = None
    del addresses[lost]
    fleet.dns.publish({"app.test": addresses.values()})
    wait_for_backends(proxy, 1)
    proxy.wait_for_metric("ringway_discovery_stale", 0)


def test_a_late_first_answer_is_a_cold_start_and_a_later_backend_ramps(fleet):
    proxy = fleet.proxy(fleet.by_dns, slow_start="1h")
    assert proxy.fetch().status == 503
    assert proxy.metrics().value("ringway_discovery_stale") == 1
    fleet.publish("ab")
    wait_for_backends(proxy, 2)
    assert holders(proxy) == {"a", "b"}
    assert "slow start" not in proxy.log
    fleet.publish("abc")
    wait_for_backends(proxy, 3)
    assert holders(proxy) == {"a", "b"}


def test_a_silent_server_does_not_stop_start_up(fleet, cleanup):
    silent = SilentDns()
    cleanup.callback(silent.close)
    proxy = fleet.proxy(fleet.by_dns, fleet.by_srv, fleet["a"], dns={"servers": [silent.address], "timeout": "10m"})
    assert holders(proxy) == {"a"}
    assert proxy.metrics().total("ringway_discovery_stale") == 2


def test_a_reload_waits_for_a_new_source_and_drops_an_old_one(fleet):
    fleet.publish("bc")
    proxy = fleet.proxy(fleet["a"])
    pool = proxy.config["pools"]["app"]
    pool["backends"] = [fleet.by_dns]
    assert f"added {fleet['b'].address}" in proxy.reload().stdout
    assert holders(proxy) == {"b", "c"}
    assert proxy.metrics().total("ringway_ring_changes_total") == 1
    proxy.reload()
    proxy.wait_for_log("no changes")
    pool["backends"] = [fleet["a"]]
    proxy.reload()
    assert holders(proxy) == {"a"}
    assert not proxy.metrics().series("ringway_discovery_stale")


def test_a_refused_reload_leaves_the_dns_settings(fleet, lossy):
    fleet.publish("a")
    proxy = fleet.proxy(fleet.by_dns)
    proxy.config["dns"]["servers"] = [lossy.address]
    proxy.config["listeners"]["taken"] = make_listener(listen=fleet["a"].address)
    proxy.write_config()
    assert proxy.command("reload").returncode == 1
    fleet.publish("ab")
    wait_for_backends(proxy, 2)
    assert not lossy.names


def test_listing_a_discovered_backend_overrides_it(fleet):
    fleet.publish("abc")
    proxy = fleet.proxy(fleet.by_dns)
    before = placement(proxy)
    proxy.config["pools"]["app"]["backends"].append({"address": fleet["b"].address, "state": "drain"})
    proxy.reload()
    assert moved_keys(before, placement(proxy)) == keys_of("b", before)
    assert proxy.metrics().value("ringway_discovery_backends") == 2


def test_each_srv_target_is_a_backend_that_keeps_its_keys_at_another_address(fleet):
    fleet.publish_services(a=(0, 1), b=(0, 1))
    proxy = fleet.proxy(fleet.by_srv, health=ONE_CHECK)
    before = placement(proxy)
    assert health(proxy) == {f"a.test:{fleet.port}": 1, f"b.test:{fleet.port}": 1}
    assert fleet["a"].checks[0].get("Host") == f"a.test:{fleet.port}"
    fleet.dns.publish({"a.test": [fleet["c"].address.host], "b.test": [HOSTS["b"]]})
    proxy.wait_for_log("is now at")
    assert placement(proxy) == {**before, **dict.fromkeys(keys_of("a", before), "c")}


def test_srv_targets_get_no_search_domain_and_a_dot_is_none(fleet, lossy):
    fleet.dns.publish_services(SERVICE, [("missing", fleet.port, 0, 1), ()])
    proxy = fleet.proxy(fleet.by_srv, dns={"servers": [lossy.address]}, start=False)
    proxy.env["LOCALDOMAIN"] = "search.test"
    proxy.start()
    wait_for_lookups(proxy)
    assert health(proxy) == {f"missing:{fleet.port}": 0}
    assert lossy.names == {SERVICE, "missing"}


def test_the_next_priority_serves_from_the_first_refused_connect(fleet):
    fleet.publish_services(a=(10, 1), b=(10, 1), c=(20, 1), d=(20, 1), e=(30, 1))
    proxy = fleet.proxy(fleet.by_srv, passive=NO_EJECTION)
    assert holders(proxy) == {"a", "b"}
    fleet["a"].kill()
    assert holders(proxy) == {"b"}
    fleet["b"].kill()
    assert holders(proxy) == {"c", "d"}
    assert all(health(proxy).values())


def test_the_next_priority_holds_the_keys_until_a_better_one_is_back(fleet):
    fleet.publish_services(a=(0, 1), b=(1, 1), c=(1, 1))
    proxy = fleet.proxy(fleet.by_srv, health=QUICK_CHECKS)
    first = f"a.test:{fleet.port}"
    fleet["a"].health_status = 500
    assert wait_for_health(proxy, first, False).value("ringway_ring_last_moved_ratio") == 1
    assert holders(proxy) == {"b", "c"}
    fleet["a"].health_status = 200
    metrics = wait_for_health(proxy, first, True)
    assert metrics.value("ringway_backend_keyspace_ratio", backend=first) == pytest.approx(1)
    assert holders(proxy) == {"a"}


def test_srv_weights_count_only_when_asked_for(fleet):
    fleet.publish_services(a=(0, 75), b=(0, 25))
    proxy, weighted = fleet.proxy(fleet.by_srv), fleet.proxy({**fleet.by_srv, "srv_weights": True, "weight": 0.04})

    def share_of_a(of):
        return of.metrics().value("ringway_backend_keyspace_ratio", backend=f"a.test:{fleet.port}")

    assert share_of_a(proxy) == pytest.approx(0.5, abs=0.03)
    assert share_of_a(weighted) == pytest.approx(0.75, abs=0.03)
    before = placement(proxy)
    fleet.publish_services(a=(0, 10), b=(0, 60), c=(0, 30))
    proxy.wait_for_metric("ringway_backend_up", 3)
    after = placement(proxy)
    assert moved_keys(before, after) == keys_of("c", after)
    wait_until(lambda: share_of_a(weighted) == pytest.approx(0.1, abs=0.03), "the new weights")


@pytest.mark.parametrize("renamed", [False, True], ids=["added", "renamed"])
def test_max_moved_does_not_guess_what_a_new_entry_finds(fleet, renamed):
    fleet.dns.publish({"app.test": [fleet["a"].address.host], "new.test": [fleet[name].address.host for name in "bc"]})
    proxy = fleet.proxy(fleet.by_dns, max_moved="10%")
    proxy.config["pools"]["app"]["backends"] = [{"dns": f"new.test:{fleet.port}"}, *([] if renamed else [fleet.by_dns])]
    proxy.write_config()
    complaint = complaint_of(proxy, "reload")
    assert "cannot tell what moves" in complaint and "--force" in complaint and "%" not in complaint
    assert holders(proxy) == {"a"}
    output_of(proxy, "reload", "--force")
    assert holders(proxy) == set("bc" if renamed else "abc")
