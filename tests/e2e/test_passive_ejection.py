"""Taking a backend out for what traffic shows, and letting it back."""

import pytest

from harness.api import over_tcp
from harness.backends import greeter
from harness.cluster import (NO_EJECTION, QUICK_CHECKS, Cluster, health, holders, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.config import make_config
from harness.observe import assert_stays
from harness.wait import wait_until

FOR_GOOD = {"duration": "1h"}
IMPATIENT = {"response_head": "600ms"}
TCP_CHECKS = {**QUICK_CHECKS, "type": "tcp"}


class Suspect:
    """A cluster, and one key of the backend `a`."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.proxy = cluster.proxy
        self.backend = cluster["a"]
        self.owners = placement(self.proxy)
        self.key = keys_of("a", self.owners)[0]

    def send(self, count):
        """That many requests at once. Gives the set of their statuses."""
        clients = [self.proxy.connect() for _ in range(count)]
        for client in clients:
            client.send_request(self.key)
        return {client.read_response().status for client in clients}

    def errors(self, cause):
        return self.proxy.metrics().value("ringway_backend_errors_total", backend="a", cause=cause)

    def assert_stays_up(self):
        assert_stays(lambda: health(self.proxy)["a"] == 1, 0.1)
        assert self.proxy.metrics().total("ringway_ring_changes_total") == 0

    def wait_until_out_and_back(self):
        self.proxy.wait_for_metric("ringway_ring_changes_total", 2, cause="health")
        assert placement(self.proxy) == self.owners


@pytest.fixture
def make_suspect(ringway, http_backend):
    return lambda names="abc", passive=FOR_GOOD, **pool: Suspect(
        Cluster(ringway, http_backend, names, passive=passive, **pool))


@pytest.mark.parametrize("passive, limit", [({}, 3), ({"connect_errors": 1}, 1), ({"connect_errors": 5}, 5)], ids=str)
def test_connect_errors_in_a_row_eject(make_suspect, passive, limit):
    suspect = make_suspect(passive={**FOR_GOOD, **passive})
    suspect.backend.kill()
    assert suspect.send(limit - 1) <= {200}
    suspect.assert_stays_up()
    assert suspect.send(1) == {200}
    wait_for_health(suspect.proxy, "a", False)
    assert moved_keys(suspect.owners, placement(suspect.proxy)) == keys_of("a", suspect.owners)
    assert suspect.errors("connect_error") == limit
    suspect.proxy.wait_for_log(r"\ba is down.*ejected")


def test_connects_that_time_out_eject(ringway, http_backend, blackhole):
    backends = [blackhole("a"), http_backend("b")]
    proxy = ringway(make_config(backends, key="path", passive=FOR_GOOD, timeouts={"connect": "300ms"}))
    clients = [proxy.connect() for _ in range(20)]
    for number, client in enumerate(clients):
        client.send_request(f"/{number}")
    assert {client.read_response().backend for client in clients} == {"b"}
    assert wait_for_health(proxy, "a", False).value("ringway_backend_up", backend="b") == 1


def test_connect_errors_eject_on_a_tcp_listener_too(ringway, tcp_backend):
    cluster = Cluster(ringway, tcp_backend, "ab", protocol="tcp", key="client_ip", passive=FOR_GOOD)
    cluster["a"].kill()
    assert {greeter(cluster.proxy.connect(source=f"127.1.0.{host}")) for host in range(1, 21)} == {"b"}
    wait_for_health(cluster.proxy, "a", False)


def test_a_connect_that_succeeds_starts_the_count_again(make_suspect):
    suspect = make_suspect()
    for _ in range(3):
        suspect.backend.kill()
        assert suspect.send(2) == {200}
        suspect.backend.start()
        assert suspect.proxy.fetch(suspect.key).backend == "a"
    assert suspect.errors("connect_error") == 6
    suspect.assert_stays_up()


def test_without_checks_an_ejection_ends_after_its_duration(make_suspect):
    suspect = make_suspect(passive={"duration": "200ms"})
    suspect.backend.kill()
    assert suspect.send(3) == {200}
    suspect.backend.start()
    suspect.wait_until_out_and_back()


def test_a_backend_that_is_still_dead_is_ejected_again(make_suspect):
    suspect = make_suspect(passive={"duration": "100ms"}, flapping={"max_backoff": "0s"})
    suspect.backend.kill()
    for changes in (2, 4):
        assert suspect.send(3) == {200}
        suspect.proxy.wait_for_metric("ringway_ring_changes_total", changes, cause="health")


def test_an_ejected_backend_returns_once_it_passes_its_checks(make_suspect):
    suspect = make_suspect(passive={"duration": "200ms"}, health={**TCP_CHECKS, "fall": 1000})
    suspect.backend.kill()
    assert suspect.send(3) == {200}
    suspect.proxy.wait_for_log(r"\ba is down.*ejected")
    suspect.backend.start()
    suspect.wait_until_out_and_back()


def test_response_timeouts_in_a_row_eject_and_passing_tcp_checks_do_not_undo_it(make_suspect):
    suspect = make_suspect(timeouts=IMPATIENT, health=TCP_CHECKS)
    suspect.backend.hold()
    assert suspect.send(3) == {504}
    wait_for_health(suspect.proxy, "a", False)
    accepted = suspect.backend.accepted
    wait_until(lambda: suspect.backend.accepted >= accepted + 6, "six more checks")
    assert moved_keys(suspect.owners, placement(suspect.proxy)) == keys_of("a", suspect.owners)
    assert suspect.errors("response_timeout") == 3
    assert suspect.proxy.metrics().total("ringway_ring_changes_total") == 1


def test_an_ejection_for_timeouts_ends_after_its_duration(make_suspect):
    suspect = make_suspect(passive={"timeouts": 1, "duration": "200ms"}, timeouts=IMPATIENT, health=TCP_CHECKS)
    suspect.backend.hold()
    assert suspect.send(1) == {504}
    suspect.backend.release()
    suspect.wait_until_out_and_back()


def test_timeouts_with_a_success_between_them_do_not_eject(make_suspect):
    suspect = make_suspect(timeouts=IMPATIENT)
    for _ in range(2):
        suspect.backend.hold()
        assert suspect.send(2) == {504}
        suspect.backend.release()
        assert suspect.proxy.fetch(suspect.key).backend == "a"
    suspect.assert_stays_up()


def test_a_backends_own_5xx_does_not_eject(make_suspect):
    suspect = make_suspect(passive={**FOR_GOOD, "connect_errors": 1, "timeouts": 1})
    for status in (500, 502, 503, 504):
        suspect.backend.status = status
        assert suspect.send(5) == {status}
    suspect.assert_stays_up()
    assert suspect.proxy.metrics().total("ringway_backend_errors_total") == 0


def test_clients_that_give_up_do_not_eject(make_suspect):
    suspect = make_suspect(passive={**FOR_GOOD, "connect_errors": 1, "timeouts": 1})
    suspect.backend.hold()
    for _ in range(3):
        client = suspect.proxy.connect()
        client.send_request(suspect.key)
        suspect.proxy.wait_for_metric("ringway_backend_active", 1)
        client.reset()
        suspect.proxy.wait_for_metric("ringway_backend_active", 0)
    suspect.assert_stays_up()


def test_zero_turns_ejection_off(make_suspect):
    suspect = make_suspect(passive=NO_EJECTION, timeouts=IMPATIENT)
    suspect.backend.hold()
    assert suspect.send(5) == {504}
    suspect.backend.kill()
    assert suspect.send(5) == {200}
    suspect.assert_stays_up()


def test_the_only_backend_is_never_ejected(make_suspect):
    suspect = make_suspect("a", timeouts=IMPATIENT)
    suspect.backend.hold()
    assert suspect.send(5) == {504}
    suspect.backend.kill()
    assert suspect.send(5) == {503}
    suspect.assert_stays_up()
    suspect.backend.start()
    assert suspect.send(1) == {200}


def test_when_all_die_together_one_stays_in(make_suspect):
    suspect = make_suspect(passive={**FOR_GOOD, "max_ejected": 1})
    for name in "abc":
        suspect.cluster[name].kill()
    assert holders(suspect.proxy) == {503}
    suspect.proxy.wait_for_metric("ringway_backend_up", 1)
    assert holders(suspect.proxy) == {503}
    [last] = [name for name, up in health(suspect.proxy).items() if up]
    suspect.cluster[last].start()
    assert holders(suspect.proxy) == {last}


def test_the_last_backend_that_checks_have_left_is_not_ejected(make_suspect):
    suspect = make_suspect("ab", {**FOR_GOOD, "max_ejected": 1}, timeouts=IMPATIENT, health=QUICK_CHECKS)
    suspect.cluster["b"].kill()
    wait_for_health(suspect.proxy, "b", False)
    suspect.backend.hold()
    assert suspect.send(5) == {504}
    suspect.backend.release()
    assert holders(suspect.proxy) == {"a"}


def test_a_hold_for_flapping_ends_when_traffic_fails_on_the_last_backend(ringway, http_backend):
    """By the end, checks are an hour apart and the hold is as long."""
    cluster = Cluster(ringway, http_backend, "ab", passive={"duration": "100ms"})
    proxy, key = cluster.proxy, keys_of("a", placement(cluster.proxy))[0]
    cluster["a"].kill()
    wait_until(lambda: proxy.fetch(key) and "a is down (ejected" in proxy.log, "the first ejection")
    wait_for_health(proxy, "a", True)
    cluster.pool.update(passive=FOR_GOOD, flapping={"max_backoff": "1h"})
    proxy.reload()
    wait_until(lambda: proxy.fetch(key) and not health(proxy)["a"], "the second ejection")
    cluster["a"].start()
    cluster.pool["health"] = {**QUICK_CHECKS, "interval": "1h", "rise": 1}
    proxy.reload()
    wait_until(lambda: over_tcp(proxy).backends("cause")["a"] == "held out for flapping", "the hold")
    wait_until(lambda: cluster["b"].checks, "b's only check")
    cluster["b"].kill()
    wait_until(lambda: proxy.fetch(key).backend == "a", "the hold to end")
