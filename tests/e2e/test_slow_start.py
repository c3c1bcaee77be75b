"""A backend that joins or returns takes its keys a few at a time, and each key moves once."""

import time
from itertools import pairwise

import pytest

from harness.backends import greeter
from harness.cluster import (KEYS, ONE_CHECK, QUICK_CHECKS, Cluster, holders, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.wait import wait_until

RAMP_SECONDS = 2
RAMP = f"{RAMP_SECONDS}s"
STANDSTILL = "1h"  # a ramp that stays at its first step for longer than any test


@pytest.fixture
def make_cluster(ringway, http_backend):
    """One worker, since two may be a step apart for an instant."""
    return lambda names, **pool: Cluster(ringway, http_backend, names, top={"workers": 1}, **pool)


def shares(proxy):
    return proxy.metrics().by("backend", "ringway_backend_keyspace_ratio")


def watch_ramp(proxy, before, settled, between=lambda: None):
    """Asks for the keys until they are settled. Each must go straight there and stay.

    Gives a (time, the share of the moving keys that had moved by then) for each pass.
    """
    moving, moved, passes = set(moved_keys(before, settled)), set(), []

    def look():
        between()
        placed = placement(proxy)
        assert [key for key in KEYS if placed[key] not in (before[key], settled[key])] == []
        assert moved <= set(moved_keys(before, placed)), "a key moved back"
        moved.update(moved_keys(before, placed))
        passes.append((time.monotonic(), len(moved) / len(moving)))
        return placed == settled

    wait_until(look, "the ramp to end")
    return passes


def assert_gradual(passes, began):
    """Never far ahead of time, and well under way in its second half. Neither suffers if the test is held up."""
    # Which of a few dozen keys come early is chance, hence the margins.
    assert [(at - began, share) for at, share in passes if share > (at - began) / RAMP_SECONDS + 0.3] == []
    halfway = passes[0][0] + RAMP_SECONDS / 2
    assert [share for (since, _), (_, share) in pairwise(passes) if since > halfway and share < 0.1] == []


def assert_barely_begun(before, placed, settled):
    moved = moved_keys(before, placed)
    assert len(moved) <= 3 < len(moved_keys(before, settled))
    assert all(placed[key] == settled[key] for key in moved)


def test_a_cold_cache_is_flooded_without_slow_start_and_fills_gradually_with_it(make_cluster):
    abrupt = make_cluster("abc")
    before = placement(abrupt.proxy)
    abrupt.reload("abcd")
    settled = placement(abrupt.proxy)
    assert len(abrupt["d"].requests) > len(KEYS) / 6
    assert shares(abrupt.proxy)["d"] == pytest.approx(0.25, abs=0.02)

    gentle = make_cluster("abc", slow_start=RAMP)
    began = time.monotonic()
    gentle.reload("abcd")
    assert_gradual(watch_ramp(gentle.proxy, before, settled), began)


def test_each_key_moves_once_when_several_join_together(make_cluster):
    settled = placement(make_cluster("abcdef").proxy)
    cluster = make_cluster("ab", slow_start=RAMP, health=ONE_CHECK)
    before = placement(cluster.proxy)
    began = time.monotonic()
    cluster.reload("abcdef")
    assert_gradual(watch_ramp(cluster.proxy, before, settled), began)


def test_reloads_neither_restart_a_ramp_nor_cut_it_short(make_cluster):
    settled = placement(make_cluster("abcd").proxy)
    cluster = make_cluster("abc", slow_start=RAMP)
    before = placement(cluster.proxy)
    began = time.monotonic()
    cluster.reload("abcd")

    def change_something():
        cluster.pool["backends"].reverse()
        cluster.pool["keepalive"] = {"max": 100 + len(cluster["a"].requests)}
        cluster.proxy.reload()

    assert_gradual(watch_ramp(cluster.proxy, before, settled, change_something), began)


def test_a_backend_that_recovers_ramps_up(make_cluster):
    cluster = make_cluster("abc", slow_start=RAMP, health=QUICK_CHECKS)
    settled = placement(cluster.proxy)
    cluster["c"].health_status = 503
    wait_for_health(cluster.proxy, "c", False)
    before = placement(cluster.proxy)
    assert moved_keys(settled, before) == keys_of("c", settled)
    began = time.monotonic()
    cluster["c"].health_status = 200
    assert_gradual(watch_ramp(cluster.proxy, before, settled), began)


@pytest.mark.parametrize("state", ["drain", "disabled"])
def test_a_backend_that_is_made_active_again_ramps_up(make_cluster, state):
    cluster = make_cluster("abc", slow_start=STANDSTILL)
    settled = placement(cluster.proxy)
    cluster.pool["backends"][2] = {"name": "c", "address": cluster["c"].address, "state": state}
    cluster.proxy.reload()
    before = placement(cluster.proxy)
    cluster.reload("abc")
    assert_barely_begun(before, placement(cluster.proxy), settled)


def test_tcp_connections_follow_the_ramp(ringway, tcp_backend):
    def grow(**pool):
        cluster = Cluster(ringway, tcp_backend, "ab", protocol="tcp", key="client_ip", **pool)
        for names in ("ab", "abcd"):
            cluster.reload(names)
            yield {host: greeter(cluster.proxy.connect(source=f"127.1.0.{host}")) for host in range(1, 31)}

    (_, settled), (before, placed) = grow(), grow(slow_start=STANDSTILL)
    assert_barely_begun(before, placed, settled)


@pytest.mark.parametrize("health", ["none", ONE_CHECK], ids=["unchecked", "checked"])
def test_a_cold_start_has_no_ramp(make_cluster, health):
    cluster = make_cluster("abc", slow_start=STANDSTILL, health=health)
    plain = make_cluster("abc")
    assert placement(cluster.proxy) == placement(plain.proxy)
    assert shares(cluster.proxy) == shares(plain.proxy)
    metrics = cluster.proxy.metrics()
    assert metrics.total("ringway_ring_changes_total") == metrics.total("ringway_remapped_total") == 0


@pytest.mark.parametrize("health", ["none", ONE_CHECK], ids=["unchecked", "checked"])
def test_a_changed_address_has_no_ramp(make_cluster, http_backend, health):
    cluster = make_cluster("abc", slow_start=STANDSTILL, health=health)
    before = placement(cluster.proxy)
    cluster.pool["backends"][1] = moved = http_backend("b")
    cluster.proxy.reload()
    assert placement(cluster.proxy) == before
    assert [got.target for got in moved.requests] == keys_of("b", before)


def test_turning_slow_start_on_moves_nothing(make_cluster):
    cluster = make_cluster("ab")
    cluster.reload("abc")
    before = placement(cluster.proxy)
    cluster.pool["slow_start"] = STANDSTILL
    cluster.proxy.reload()
    assert placement(cluster.proxy) == before


def test_when_a_whole_pool_is_replaced_every_key_is_served_by_its_owner(make_cluster):
    cluster = make_cluster("ab", slow_start=STANDSTILL)
    cluster.reload("cde")
    assert placement(cluster.proxy) == placement(make_cluster("cde").proxy)


def test_a_ramping_backend_takes_everything_when_the_others_die(make_cluster):
    cluster = make_cluster("a", slow_start=STANDSTILL, health=QUICK_CHECKS)
    cluster.reload("ab")
    cluster["a"].kill()
    assert holders(cluster.proxy) == {"b"}
    wait_for_health(cluster.proxy, "a", False)
    assert holders(cluster.proxy) == {"b"}


def test_keys_that_wait_their_turn_are_remapped_and_the_fingerprints_ignore_the_ramp(make_cluster):
    plain = make_cluster("abcd")
    cluster = make_cluster("abc", slow_start=STANDSTILL)
    cluster.reload("abcd")
    waiting = moved_keys(placement(plain.proxy), placement(cluster.proxy))
    metrics = cluster.proxy.metrics()
    assert metrics.value("ringway_remapped_total", backend="d", reason="ramp") == len(waiting) > 0
    assert metrics.total("ringway_remapped_total") == len(waiting)
    assert metrics.value("ringway_backend_up", backend="d") == 1
    assert metrics.value("ringway_backend_keyspace_ratio", backend="d") < 0.01
    assert metrics.series("ringway_ring_info") == plain.proxy.metrics().series("ringway_ring_info")


def test_the_keyspace_follows_the_ramp_in_about_fifty_changes(make_cluster):
    settled = shares(make_cluster("abcd").proxy)
    cluster = make_cluster("abc", slow_start=RAMP)
    began, passes = time.monotonic(), []
    cluster.reload("abcd")

    def look():
        now = shares(cluster.proxy)
        assert sum(now.values()) == pytest.approx(1)
        passes.append((time.monotonic(), now["d"] / settled["d"]))
        return now == settled

    wait_until(look, "the ramp to end")
    # Shares on the way are sampled, and the last is exact.
    assert all(later > earlier - 0.012 for (_, earlier), (_, later) in pairwise(passes))
    assert_gradual(passes, began)
    metrics = cluster.proxy.metrics()
    assert 10 <= metrics.value("ringway_ring_changes_total", cause="ramp") <= 55  # a busy machine skips steps
    assert metrics.total("ringway_ring_moved_keyspace_total") == pytest.approx(settled["d"], abs=0.005)
    assert metrics.value("ringway_ring_moved_keyspace_total", cause="ramp") > 0.8 * settled["d"]
