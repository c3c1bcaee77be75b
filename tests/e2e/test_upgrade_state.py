"""What the old process has learned or been told, and the new one must still know."""

import itertools
import time

import pytest

from harness import net, udp
from harness.api import output_of, over_tcp
from harness.cluster import NO_EJECTION, QUICK_CHECKS, Cluster, health, holders, keys_of, placement, wait_for_health
from harness.config import make_config
from harness.dns import Dnsmasq
from harness.udp import ask
from harness.wait import PATIENCE, wait_until


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="abc", **pool: Cluster(ringway, http_backend, names, **pool)


def test_a_backend_that_is_down_must_still_rise(make_cluster):
    cluster = make_cluster(health={**QUICK_CHECKS, "rise": 100, "interval": "200ms", "fall": 1})
    cluster["a"].health_status = 500
    wait_for_health(cluster.proxy, "a", False)
    cluster["a"].health_status = 200
    cluster.proxy.upgrade().wait(PATIENCE)
    checks = len(cluster["a"].checks)
    wait_until(lambda: len(cluster["a"].checks) > checks, "a check by the new process")
    assert holders(cluster.proxy) == {"b", "c"}
    assert "500" in over_tcp(cluster.proxy).backends("cause")["a"]


def eject(cluster):
    key = keys_of("a", placement(cluster.proxy))[0]
    cluster["a"].kill()
    wait_until(lambda: cluster.proxy.fetch(key) and not health(cluster.proxy)["a"], "the ejection")
    cluster["a"].start()


def test_an_ejection_lasts_and_ends_by_the_new_file(make_cluster):
    cluster = make_cluster(passive={"duration": "1h"})
    eject(cluster)
    cluster.proxy.upgrade()
    assert holders(cluster.proxy) == {"b", "c"}
    assert over_tcp(cluster.proxy).backends("cause")["a"] == "ejected: connect_error"
    cluster.pool["passive"] = {"duration": "300ms"}
    cluster.proxy.upgrade()
    wait_for_health(cluster.proxy, "a", True)


def test_a_backend_with_another_address_starts_afresh(make_cluster, http_backend):
    cluster = make_cluster(passive={"duration": "1h"})
    eject(cluster)
    cluster.pool["backends"][0] = http_backend("a")
    cluster.proxy.upgrade()
    assert holders(cluster.proxy) == {"a", "b", "c"}


def test_a_ramp_goes_on_from_where_it_was_and_a_new_backend_gets_one(make_cluster):
    cluster = make_cluster("ab", slow_start="1h")
    api = over_tcp(cluster.proxy)
    cluster.reload("abc")
    began, placed = time.monotonic(), placement(cluster.proxy)
    cluster.list_backends("abcd")
    cluster.proxy.upgrade()
    passed = time.monotonic() - began
    ramps = api.backends("ramp")
    assert (ramps["a"], ramps["b"]) == (None, None)
    assert ramps["c"] * 3600 >= passed and ramps["c"] > ramps["d"]
    assert placement(cluster.proxy) == placed


def test_a_drain_keeps_its_quiet_time_and_its_deadline(make_cluster, private_dir):
    (secret := private_dir() / "secret").write_text("0123456789abcdef" * 4)
    cluster = make_cluster(pin={"when": "always", "secret_file": secret}, drain={"quiet": "1h"})
    proxy, api = cluster.proxy, over_tcp(cluster.proxy)
    key = keys_of("a", placement(proxy))[0]
    cookie = "Cookie: " + proxy.fetch(key).get("Set-Cookie").partition(";")[0]
    output_of(proxy, "drain", "app/a")
    assert proxy.fetch(key, cookie).backend == "a"
    wait_until(lambda: api.backends("drain")["a"]["quiet_left"] < 3599, "a second of quiet")
    proxy.upgrade()
    assert 3500 < api.backends("drain")["a"]["quiet_left"] < 3599
    assert proxy.fetch(key, cookie).backend == "a"
    cluster.pool["drain"]["deadline"] = "1s"
    proxy.upgrade()
    assert proxy.fetch(key, cookie).backend != "a"


def test_states_set_by_command_outlast_the_old_process(make_cluster):
    proxy = make_cluster().proxy
    output_of(proxy, "disable", "app/a")
    output_of(proxy, "drain", "app/b")
    for _ in range(2):
        proxy.upgrade().wait(PATIENCE)
        assert over_tcp(proxy).backends("state") == {"a": "disabled", "b": "drain", "c": "active"}
        assert holders(proxy) == {"c"}


def test_answers_carry_over_while_dns_is_down(ringway, http_backend, cleanup, private_dir):
    dns = Dnsmasq(private_dir())
    cleanup.callback(dns.close)
    port = net.free_port()
    hosts = {name: f"127.0.0.{number}" for number, name in enumerate(["named", "found", "served"], 2)}
    for name, host in hosts.items():
        http_backend(name, net.Address(host, port))
    dns.publish({f"{name}.test": [host] for name, host in hosts.items()})
    dns.publish_services("_http._tcp.app.test", [("served.test", port, 0, 1)])
    entries = [f"named.test:{port}", {"dns": f"found.test:{port}"}, {"srv": "_http._tcp.app.test"}]
    proxy = ringway({**make_config(entries, key="path"), "dns": {"servers": [dns.address], "refresh": "50ms"}})
    placed = placement(proxy)
    assert set(placed.values()) == set(hosts)
    dns.close()
    for _ in range(2):
        proxy.upgrade()
        assert placement(proxy) == placed


def udp_site(ringway, udp_backend, **pool):
    """Its backends answer with their name and the port that they see."""
    backends = {name: udp_backend(name) for name in "abc"}
    for backend in backends.values():
        backend.handler = lambda _, backend=backend: [f"{backend.name} {backend.received[-1][1][1]}".encode()]
    return ringway({**make_config(backends.values(), "udp", **pool), "workers": 4}), backends


def test_flows_keep_their_backend_and_port_with_any_number_of_workers(ringway, udp_backend, cleanup):
    proxy, _ = udp_site(ringway, udp_backend, key="random")
    clients = [cleanup.enter_context(udp.connect(proxy.address())) for _ in range(150)]
    before = list(map(ask, clients))
    for workers in (1, 6):
        proxy.config["workers"] = workers
        assert proxy.upgrade().wait(PATIENCE) == 0
        assert list(map(ask, clients)) == before
        assert proxy.metrics().value("ringway_listener_active") == len(clients)


def test_a_flow_away_from_its_owner_stays_there(ringway, udp_backend, cleanup):
    proxy, backends = udp_site(ringway, udp_backend, key="client_ip", passive=NO_EJECTION)
    home, away, later = (cleanup.enter_context(udp.connect(proxy.address())) for _ in range(3))
    owner = backends[ask(home)[0]]
    owner.kill()
    refuge = ask(away)
    owner.start()
    proxy.upgrade()
    assert ask(away) == refuge and refuge[0] != owner.name
    assert ask(later)[0] == owner.name


def test_a_flow_whose_backend_is_gone_starts_again(ringway, udp_backend, cleanup):
    proxy, _ = udp_site(ringway, udp_backend, key="random")
    clients = [cleanup.enter_context(udp.connect(proxy.address())) for _ in range(4)]
    assert all(map(ask, clients))
    proxy.config["pools"]["app"]["backends"] = [udp_backend("other")]
    proxy.upgrade()
    assert set(map(ask, clients)) == {"other"}


def test_no_datagram_is_lost_or_doubled_in_either_direction(ringway, udp_backend, cleanup, background):
    backend = udp_backend()
    backend.handler = lambda data: [data]
    proxy = ringway(make_config([backend], "udp"))
    client = cleanup.enter_context(udp.connect(proxy.address()))
    upgrades = background(lambda: [proxy.upgrade() for _ in range(3)])
    for number in itertools.takewhile(lambda _: not upgrades.done(), range(1_000_000)):
        assert ask(client, b"%d" % number) == str(number)
    upgrades.result()
    assert len({sender for _, sender in backend.received}) == 1
