"""`max_moved`: refusing a reload that would move too many of a pool's keys."""

import json
import re
import signal

import pytest

from harness.api import complaint_of, json_of, output_of, over_socket
from harness.cluster import Cluster, holders, placement
from harness.config import make_listener, make_pool
from harness.observe import refuses, reloads, wait_for_reloads


@pytest.fixture
def make_cluster(ringway, http_backend):
    """Of four backends, so that one more or fewer is within the limit and two fewer are not."""
    return lambda max_moved="30%", **settings: Cluster(ringway, http_backend, "abcd", max_moved=max_moved, **settings)


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


def write_backends(cluster, names):
    cluster.list_backends(names)
    cluster.proxy.write_config()


def percentages(text):
    return [float(figure) for figure in re.findall(r"([0-9.]+)%", text)]


def test_the_limit_is_for_each_reload(cluster):
    for names in ["abcde", "bcde", "bcdef"]:
        cluster.reload(names)
        assert holders(cluster.proxy) == set(names)


def test_a_reload_beyond_it_is_refused_with_the_figure_unless_forced(cluster):
    proxy = cluster.proxy
    before = placement(proxy)
    write_backends(cluster, "ab")
    complaint = complaint_of(proxy, "reload")
    assert all(word in complaint for word in ["app", "max_moved", "--force"])
    assert placement(proxy) == before
    assert (reloads(proxy), proxy.metrics().total("ringway_ring_changes_total")) == ((0, 1), 0)

    moved = json_of(proxy, "reload", "--force")["pools"]["app"]["moved"]
    assert percentages(complaint) == [pytest.approx(100 * moved, abs=0.1), 30]
    assert holders(proxy) == set("ab")

    write_backends(cluster, "cd")
    assert "max_moved" in complaint_of(proxy, "reload")


def test_the_refusal_is_reported_as_json(cluster):
    write_backends(cluster, "ab")
    result, api = cluster.proxy.command("reload", "--json"), over_socket(cluster.proxy)
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False) and "max_moved" in report["problems"][0]
    for body in None, {}, {"force": False}:
        response = api.call("POST", "/api/v1/reload", body)
        assert (response.status, response.json) == (409, report)
    assert api.ok("POST", "/api/v1/reload", {"force": True})["ok"]


def test_a_refusal_applies_nothing_else_either(cluster, http_backend):
    config = cluster.proxy.config
    config["listeners"]["other"] = make_listener("cache")
    config["pools"]["cache"] = make_pool([http_backend()])
    write_backends(cluster, "ab")
    complaint_of(cluster.proxy, "reload")
    assert refuses(cluster.proxy.address("other"))
    assert [pool["name"] for pool in over_socket(cluster.proxy).status()["pools"]] == ["app"]


@pytest.mark.parametrize("edit", [{"key": "host"}, {"ring": {"vnodes": 16}}], ids=["key", "ring"])
def test_a_changed_key_or_ring_counts_as_moving_keys(cluster, edit):
    cluster.pool.update(edit)
    cluster.proxy.write_config()
    assert "max_moved" in complaint_of(cluster.proxy, "reload")


def test_a_limit_of_nothing_allows_only_edits_that_move_no_key(make_cluster, http_backend):
    cluster = make_cluster(0)
    cluster.pool["backends"] = [http_backend(name) for name in "dcba"]
    cluster.proxy.reload()
    write_backends(cluster, "abcde")
    assert "max_moved" in complaint_of(cluster.proxy, "reload")


def test_the_reload_that_removes_the_limit_is_still_held_to_it(cluster):
    del cluster.pool["max_moved"]
    write_backends(cluster, "ab")
    assert "max_moved" in complaint_of(cluster.proxy, "reload")
    cluster.reload("abcd")
    cluster.reload("ab")


def test_a_ramp_does_not_hide_what_will_move(make_cluster):
    cluster = make_cluster(slow_start="1h")
    write_backends(cluster, "abcdefgh")
    assert "max_moved" in complaint_of(cluster.proxy, "reload")


@pytest.mark.parametrize("watch", [False, True], ids=["SIGHUP", "watch"])
def test_a_signal_or_the_watch_never_forces(make_cluster, watch):
    cluster = make_cluster(top={"watch": watch})
    write_backends(cluster, "ab")
    if not watch:
        cluster.proxy.signal(signal.SIGHUP)
    wait_for_reloads(cluster.proxy, 1, "failure")
    cluster.proxy.wait_for_log("max_moved")
    assert holders(cluster.proxy) == set("abcd")


def test_force_does_not_apply_a_broken_file(cluster):
    cluster.proxy.write_file("pools: [")
    assert "ringway.yaml:" in complaint_of(cluster.proxy, "reload", "--force")


def test_it_does_not_hold_back_commands(make_cluster):
    proxy = make_cluster("1%").proxy
    output_of(proxy, "disable", "app/a")
    proxy.reload()
    assert holders(proxy) == set("bcd")


def test_a_backend_drained_by_command_may_be_removed(make_cluster):
    cluster = make_cluster("1%")
    output_of(cluster.proxy, "drain", "app/c")
    write_backends(cluster, "abd")
    assert json_of(cluster.proxy, "reload")["pools"]["app"]["moved"] == 0


def test_states_set_by_command_count_against_a_reload_too(cluster):
    for name in "cd":
        output_of(cluster.proxy, "drain", f"app/{name}")
    write_backends(cluster, "acd")
    assert percentages(complaint_of(cluster.proxy, "reload")) == [pytest.approx(50, abs=3), 30]


@pytest.mark.parametrize("edit", [{"key": ["cookie:sid", "path"]}, {"client_prefix": {"ipv4": 24}}])
def test_a_change_to_a_later_key_source_cannot_be_measured(make_cluster, edit):
    cluster = make_cluster(key=["cookie:sid", "client_ip"])
    cluster.pool.update(edit)
    cluster.proxy.write_config()
    complaint = complaint_of(cluster.proxy, "reload")
    assert "cannot tell what moves" in complaint and "--force" in complaint and not percentages(complaint)
    assert "later key source may move and is not counted" in output_of(cluster.proxy, "reload", "--force")


def test_a_prefix_that_no_source_uses_moves_nothing(make_cluster):
    cluster = make_cluster(key=["cookie:sid", "path"])
    cluster.pool["client_prefix"] = {"ipv4": 24}
    cluster.proxy.write_config()
    assert "not counted" not in output_of(cluster.proxy, "reload")
