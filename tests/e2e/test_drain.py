"""Backends in the states `drain` and `disabled`: what stays, what moves, and when a drain is complete."""

import functools
import itertools
import time

import pytest

from harness.backends import greeter
from harness.cluster import KEYS, QUICK_CHECKS, keys_of, placement
from harness.config import make_config
from harness.observe import assert_relays, assert_stays, open_websocket
from harness.sessions import Site, Visitor, logged_out, pin_of
from harness.wait import wait_until

# The proxy's clock is coarse, so it may seem this much early.
TICK = 0.05


@pytest.fixture
def make_site(ringway, http_backend):
    return functools.partial(Site, ringway, http_backend)


@pytest.fixture
def site(make_site):
    return make_site()


class Leaver:
    """The scripted backend `a`, alone in its pool until set_state() puts `b` beside it."""

    def __init__(self, ringway, a, b, **settings):
        self.a, self.b = a, b
        self.proxy = ringway(make_config([a], **settings))
        self.pool = self.proxy.config["pools"]["app"]

    def set_state(self, state):
        """Returns a time before the proxy knew."""
        began = time.monotonic()
        self.pool["backends"] = [{"name": "a", "address": self.a.address, "state": state}, self.b]
        self.proxy.reload()
        return began

    def tunnel(self):
        """The client's end and a's end of a WebSocket, or of a TCP connection."""
        if self.proxy.config["listeners"]["web"]["protocol"] == "http":
            return open_websocket(self.proxy, self.a)
        ends = self.proxy.connect(), self.a.accept()
        assert_relays(*ends)
        return ends

    def pending(self):
        """The client's end and a's end of a request that waits for its answer."""
        client = self.proxy.connect()
        client.send_request(method="POST", body=b"order")
        return client, self.a.accept_request()[0]


@pytest.fixture
def make_leaver(ringway, scripted_backend, http_backend, tcp_backend):
    def make(protocol="http", **settings):
        other = {"http": http_backend, "tcp": tcp_backend}[protocol]("b")
        return Leaver(ringway, scripted_backend("a"), other, protocol=protocol, **settings)

    return make


def is_drained(proxy, name="a"):
    return proxy.metrics().total("ringway_backend_drained", backend=name) == 1


def wait_for_drained(proxy, name="a"):
    """Returns a time after it was so."""
    proxy.wait_for_metric("ringway_backend_drained", 1, backend=name)
    return time.monotonic()


# Sessions and keys

def test_removing_a_backend_loses_its_sessions_and_draining_it_keeps_them(site):
    visitors = site.log_in(40)
    site.reload("bcd")
    assert logged_out(visitors) == [visitor for visitor in visitors if visitor.home == "a"] != []

    site.reload("abcd")
    visitors = site.log_in(40)
    assert any(visitor.home == "a" for visitor in visitors)
    site.reload(a="drain")
    assert {(response.status, pin_of(response)) for response in map(Visitor.get, visitors)} == {(200, None)}
    assert {visitor.home for visitor in site.log_in(40)} == set("bcd")


@pytest.mark.parametrize("state", ["drain", "disabled"])
def test_unpinned_keys_go_at_once_to_the_successors_that_will_inherit_them_and_can_return(make_site, state):
    site = make_site(key="path")
    before = placement(site.proxy)
    site.reload(a=state)
    during = placement(site.proxy)
    assert [key for key in KEYS if before[key] != during[key]] == keys_of("a", before)

    metrics = site.proxy.metrics()
    assert metrics.value("ringway_remapped_total", backend="a", reason="drain") == len(keys_of("a", before))
    assert site.remapped() == {"drain": len(keys_of("a", before))}
    assert metrics.value("ringway_backend_up", backend="a") == 1

    site.reload()
    assert placement(site.proxy) == before
    site.reload("bcd")
    assert placement(site.proxy) == during


def test_a_draining_backend_holds_no_share_of_the_keys(site):
    site.reload(a="drain")
    metrics = site.proxy.wait_for_metric("ringway_backend_keyspace_ratio", 0, backend="a")
    assert metrics.total("ringway_backend_keyspace_ratio") == pytest.approx(1)


def test_a_session_on_a_draining_backend_is_not_remapped_and_may_change_its_id(site):
    visitor = site.stray(home="a")
    site.reload(a="drain")
    visitor.log_in()
    assert visitor.home == "a" and visitor.is_logged_in()
    assert site.remapped() == {}


def test_a_disabled_backend_takes_no_pinned_request(site):
    visitor = site.stray(home="a")
    site.reload(a="disabled")
    response = visitor.get()
    assert response.backend in set("bcd") and pin_of(response)
    assert site.remapped() == {"drain": 1}


def test_a_draining_backend_that_goes_down_gives_up_its_pins(make_site):
    site = make_site(health=QUICK_CHECKS)
    visitor = site.stray(home="a")
    site.reload(a="drain")
    site.set_health("a", False)
    refuge = visitor.get().backend
    site.set_health("a", True)
    assert visitor.get().backend == refuge != "a"


@pytest.mark.parametrize("state", ["drain", "disabled"])
def test_a_retry_passes_over_a_backend_that_is_not_active(make_site, state):
    site = make_site("abc", key="path")
    site.reload(a=state)
    site["b"].kill()
    assert set(placement(site.proxy, KEYS[:40]).values()) == {"c"}


@pytest.mark.parametrize("when_all_down", ["fail", "try_owner"])
def test_with_every_backend_draining_only_pinned_visitors_are_served(make_site, when_all_down):
    site = make_site("ab", when_all_down=when_all_down)
    visitors = site.log_in(8)
    site.reload(a="drain", b="drain")
    assert logged_out(visitors) == []
    assert Visitor(site).get().status == 503
    site.reload(a="disabled", b="disabled")
    assert visitors[0].get().status == 503


def test_a_state_holds_from_start_up(site):
    visitor = site.stray(home="a")
    site.reload(a="drain", b="disabled")
    site.restart()
    assert visitor.is_logged_in()
    assert {visitor.home for visitor in site.log_in(20)} == set("cd")


def test_each_backends_state_is_exported(site):
    def states():
        series = site.proxy.metrics().series("ringway_backend_state", pool="app")
        return sorted((labels["backend"], labels["state"]) for labels, value in series if value == 1)

    site.reload("abc", a="drain", b="disabled")
    assert states() == [("a", "drain"), ("b", "disabled"), ("c", "active")]
    site.reload("ab")
    assert states() == [("a", "active"), ("b", "active")]


# Open connections

def test_removing_a_backend_cuts_its_websockets_and_draining_it_does_not(make_leaver):
    leaver = make_leaver(drain={"deadline": "1h"})
    leaver.proxy.config["reload"] = {"grace": "1ms"}
    client, _ = leaver.tunnel()
    leaver.pool["backends"] = [leaver.b]
    leaver.proxy.reload()
    client.expect_end()

    leaver.pool["backends"] = [leaver.a]
    leaver.proxy.reload()
    client, server = leaver.tunnel()
    leaver.set_state("drain")
    assert client.is_quiet(0.2)
    assert_relays(client, server)


@pytest.mark.parametrize("state", ["drain", "disabled"])
def test_work_in_flight_goes_on_and_the_next_request_goes_elsewhere(make_leaver, state):
    leaver = make_leaver()
    tunnel = leaver.tunnel()
    client, server = leaver.pending()
    leaver.set_state(state)
    assert client.is_quiet(0.1)
    assert_relays(*tunnel)
    server.respond(201)
    assert client.read_response().status == 201
    assert client.fetch().backend == "b"


@pytest.mark.parametrize("state", ["drain", "disabled"])
def test_tcp_connections_stay_and_new_ones_go_elsewhere(make_leaver, state):
    leaver = make_leaver("tcp")
    tunnel = leaver.tunnel()
    leaver.set_state(state)
    assert {greeter(leaver.proxy.connect(source=f"127.0.0.{number}")) for number in range(1, 13)} == {"b"}
    assert_relays(*tunnel)


# The deadline

@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_the_deadline_closes_tunnels_and_completes_the_drain(make_leaver, protocol):
    leaver = make_leaver(protocol, drain={"deadline": "300ms"})
    client, server = leaver.tunnel()
    began = leaver.set_state("drain")
    client.expect_end()
    assert time.monotonic() - began >= 0.3 - TICK
    server.expect_end()
    wait_for_drained(leaver.proxy)


def test_requests_get_a_second_more_than_the_deadline(make_leaver):
    leaver = make_leaver(drain={"deadline": "100ms"})
    waiting, server = leaver.pending()
    reading, streamer = leaver.pending()
    streamer.respond(200, "Content-Length: 100", body=None)
    assert reading.read_response_head().status == 200

    began = leaver.set_state("drain")
    assert waiting.read_response().status in (502, 503)
    assert time.monotonic() - began >= 1.1 - TICK
    for peer in (server, reading, streamer):
        peer.expect_end()
    assert leaver.b.requests == []


def test_the_deadline_ends_pins(make_site):
    site = make_site(drain={"deadline": "300ms"})
    visitor = site.stray(home="a")
    began = time.monotonic()
    site.reload(a="drain")
    wait_until(lambda: not visitor.is_logged_in(), "the pin to end")
    assert time.monotonic() - began >= 0.3 - TICK
    assert (site.pins("moved"), site.remapped()) == (1, {"drain": 1})
    site.reload()
    assert visitor.get().backend != "a"


def test_a_reload_does_not_restart_the_deadline(make_leaver):
    leaver = make_leaver(drain={"deadline": "500ms"})
    client, _ = leaver.tunnel()
    numbers = itertools.count(1)

    def closed_after_a_reload():
        leaver.pool["keepalive"] = {"max": next(numbers)}
        leaver.set_state("drain")
        return not client.is_quiet()

    wait_until(closed_after_a_reload, "the tunnel to close")
    client.expect_end()


def test_a_backend_that_is_active_again_has_no_deadline(make_leaver):
    leaver = make_leaver(drain={"deadline": "1h"})
    client, server = leaver.tunnel()
    leaver.set_state("drain")
    leaver.pool["drain"] = {"deadline": "1ms"}
    leaver.set_state("active")
    assert client.is_quiet(0.2)
    assert_relays(client, server)


def test_a_backend_takes_sessions_again_after_its_deadline_and_a_second_drain_has_its_own(make_site):
    site = make_site(drain={"deadline": "1ms"})
    visitor = site.stray(home="a")
    site.reload(a="drain")
    wait_until(lambda: not visitor.is_logged_in(), "the pin to end")

    site.pool["drain"] = {"deadline": "1h"}
    site.reload()
    visitor = site.stray(home="a")
    assert visitor.is_logged_in()
    site.reload(a="drain")
    assert visitor.is_logged_in()


# Completion

def test_a_pool_without_pins_is_drained_as_soon_as_nothing_is_in_flight(make_leaver):
    leaver = make_leaver()
    tunnel = leaver.tunnel()
    client, server = leaver.pending()
    leaver.set_state("drain")
    assert not is_drained(leaver.proxy)

    server.respond()
    assert client.read_response().status == 200
    leaver.proxy.wait_for_metric("ringway_backend_active", 1, backend="a")
    assert not is_drained(leaver.proxy)

    for end in tunnel:
        end.close()
    wait_for_drained(leaver.proxy)
    assert not is_drained(leaver.proxy, "b")
    leaver.set_state("active")
    assert not is_drained(leaver.proxy)


def test_a_proxy_that_has_just_started_does_not_call_a_backend_drained(site):
    site.reload(a="drain")
    site.restart()
    assert_stays(lambda: not is_drained(site.proxy), 0.2)


def test_each_pinned_request_restarts_the_quiet_time_and_other_traffic_does_not(make_site):
    site = make_site(drain={"quiet": "400ms"})
    visitor, other = site.stray(home="a"), site.stray(home="b")
    site.reload(a="drain")
    wait_for_drained(site.proxy)

    began = time.monotonic()
    assert visitor.is_logged_in()
    wait_until(lambda: other.is_logged_in() and site.log_in(4) and is_drained(site.proxy), "the drain to complete")
    assert time.monotonic() - began >= 0.4 - TICK


def test_an_issued_pin_restarts_the_quiet_time(make_site):
    site = make_site("ab", drain={"quiet": "500ms"})
    site.reload(b="drain")
    wait_for_drained(site.proxy, "b")

    began = time.monotonic()
    assert Visitor(site).log_in().backend == "a"
    site.reload(a="drain")
    assert wait_for_drained(site.proxy) - began >= 0.5 - TICK


def test_a_pinned_request_in_flight_outlasts_the_quiet_time(make_site, background):
    site = make_site(drain={"quiet": "50ms"})
    visitor = site.stray(home="a")
    site.reload(a="drain")
    site["a"].hold()
    answer = background(visitor.is_logged_in)
    site.proxy.wait_for_metric("ringway_backend_active", 1, backend="a")
    assert_stays(lambda: not is_drained(site.proxy), 0.2)
    site["a"].release()
    assert answer.result()
    wait_for_drained(site.proxy)
