"""States set by command: what they do to traffic, and what they outlast."""

import signal

import pytest

from harness.api import complaint_of, json_of, output_of, over_socket
from harness.cluster import Cluster, holders, keys_of, moved_keys, placement
from harness.load import Load
from harness.sessions import Site, logged_out


@pytest.fixture
def cluster(ringway, http_backend):
    return Cluster(ringway, http_backend)


def states(proxy):
    """(state, who set it) of each backend that is not simply active by the file."""
    found = {each["name"]: (each["state"], each["state_by"]) for each in over_socket(proxy).pool()["backends"]}
    return {name: state for name, state in found.items() if state != ("active", "file")}


def crash_and_restart(proxy):
    proxy.signal(signal.SIGKILL)
    assert proxy.wait_for_exit() == -signal.SIGKILL
    proxy.start()


def list_with_states(cluster, **in_file):
    cluster.pool["backends"] = [
        {"name": name, "address": cluster[name].address, "state": in_file.get(name, "active")} for name in "abc"]
    cluster.proxy.reload()


@pytest.mark.parametrize("command, state", [("drain", "drain"), ("disable", "disabled")])
def test_a_command_moves_only_that_backends_keys_and_enable_returns_them(cluster, command, state):
    proxy = cluster.proxy
    before = placement(proxy)
    output_of(proxy, command, "app/a")
    assert moved_keys(before, placement(proxy)) == keys_of("a", before)
    assert states(proxy) == {"a": (state, "command")}

    output_of(proxy, "enable", "app/a")
    assert placement(proxy) == before
    assert states(proxy) == {}


def test_each_change_is_counted_and_logged_once_with_the_cause_admin(cluster):
    proxy = cluster.proxy
    first, again = (json_of(proxy, "disable", "app/a")["moved"] for _ in range(2))
    assert (first, again) == (pytest.approx(1 / 3, abs=0.03), 0)
    metrics = proxy.metrics()
    assert metrics.value("ringway_ring_changes_total", cause="admin") == 1
    assert metrics.total("ringway_ring_changes_total") == 1
    assert metrics.value("ringway_ring_moved_keyspace_total", cause="admin") == pytest.approx(first)
    assert len(proxy.wait_for_log(f"pool app: .*disabled.*moved {first:.1%}")) == 1


def test_drain_keeps_pinned_sessions_and_disable_does_not(ringway, http_backend):
    site = Site(ringway, http_backend)
    visitors = site.log_in(30)
    output_of(site.proxy, "drain", "app/a")
    assert logged_out(visitors) == []
    assert {visitor.home for visitor in site.log_in(30)} == set("bcd")
    output_of(site.proxy, "disable", "app/a")
    assert logged_out(visitors) == [visitor for visitor in visitors if visitor.home == "a"] != []


def test_no_request_fails_while_states_change(cluster):
    api = over_socket(cluster.proxy)
    with Load(cluster.proxy, method="POST", pause=0.002) as load:
        for state in ["drain", "active", "disabled", "active"]:
            api.set_state("a", state)
            load.wait_for_more(30)
    assert load.failures == []


def test_a_state_outlasts_reloads_whether_or_not_they_succeed(cluster):
    proxy = cluster.proxy
    output_of(proxy, "disable", "app/a")
    assert "no changes" in proxy.reload().stdout
    cluster.reload("dcba")
    proxy.write_file("pools: [")
    complaint_of(proxy, "reload")
    assert states(proxy) == {"a": ("disabled", "command")}
    assert holders(proxy) == set("bcd")


def test_states_outlast_crashes(cluster):
    proxy = cluster.proxy
    for command, backend in [("disable", "a"), ("drain", "b"), ("drain", "c"), ("enable", "c")]:
        output_of(proxy, command, f"app/{backend}")
    for _ in range(2):
        crash_and_restart(proxy)
        assert holders(proxy) == {"c"}
        assert states(proxy) == {"a": ("disabled", "command"), "b": ("drain", "command")}


def test_a_start_that_fails_after_a_crash_does_not_lose_them(cluster):
    proxy = cluster.proxy
    output_of(proxy, "disable", "app/a")
    proxy.signal(signal.SIGKILL)
    proxy.wait_for_exit()
    listener = proxy.config["listeners"]["web"]
    proxy.write_config({**proxy.config, "listeners": {"web": {**listener, "listen": cluster["b"].address}}})
    assert proxy.start(wait=False).wait_for_exit() == 1
    proxy.write_config({**proxy.config, "listeners": {"web": listener}})
    assert states(proxy.start()) == {"a": ("disabled", "command")}


def test_a_clean_stop_clears_them(cluster):
    proxy = cluster.proxy
    output_of(proxy, "disable", "app/a")
    proxy.close()
    assert states(proxy.start()) == {}
    assert holders(proxy) == set("abc")


def test_a_backend_that_is_removed_and_added_again_starts_afresh(cluster):
    output_of(cluster.proxy, "disable", "app/a")
    cluster.reload("bc")
    cluster.reload("abc")
    assert states(cluster.proxy) == {}
    crash_and_restart(cluster.proxy)
    assert holders(cluster.proxy) == set("abc")


def test_enable_overrides_the_file(cluster):
    list_with_states(cluster, a="disabled")
    assert states(cluster.proxy) == {"a": ("disabled", "file")}
    output_of(cluster.proxy, "enable", "app/a")
    cluster.proxy.reload()
    assert states(cluster.proxy) == {"a": ("active", "command")}
    assert holders(cluster.proxy) == set("abc")


def test_a_state_changes_only_the_live_fingerprint_and_as_the_file_would(cluster):
    def fingerprints():
        pool = over_socket(cluster.proxy).pool()
        return pool["fingerprint"], pool["live_fingerprint"]

    before = fingerprints()
    output_of(cluster.proxy, "drain", "app/a")
    by_command = fingerprints()
    assert by_command[0] == before[0] and by_command[1] != before[1]
    output_of(cluster.proxy, "enable", "app/a")
    assert fingerprints() == before
    list_with_states(cluster, a="drain")
    assert fingerprints() == by_command
