"""`ringway plan`: what it predicts, what it warns of, and its exit status."""

import json
import re
import subprocess

import pytest
from pytest import approx

from harness.cluster import Cluster
from harness.config import make_config, make_pool
from harness.offline import lines, named, report, run, served_by, write_config
from harness.proxy import BINARY

FOUND = {"dns": "app.invalid:80"}


@pytest.fixture
def files(tmp_path):
    """files(old, new, both={}, **settings) writes the two. The settings are the new pool's alone."""
    def write(old, new, both={}, **pool):
        return write_config(tmp_path / "old.yaml", old, **both), write_config(tmp_path / "new.yaml", new, **both | pool)

    return write


def plan(paths, *args, **options):
    return report("plan", *paths, *args, **options)["pools"]["app"]


def warnings(paths, *args):
    return "\n".join(report("plan", *paths, *args)["warnings"])


def test_predicts_what_30000_keys_do(ringway, http_backend, tmp_path):
    cluster = Cluster(ringway, http_backend, "abcd", key="cookie:sid")
    keys = [f"user-{number}" for number in range(30_000)]
    paths = write_config(tmp_path / "old.yaml", cluster.proxy.config), cluster.proxy.config_path
    before = served_by(cluster.proxy, keys)
    cluster.reload("abcef")
    after = served_by(cluster.proxy, keys)
    moved = sum(old != new for old, new in zip(before, after)) / len(keys)
    shares = {name: after.count(name) / len(keys) for name in "abcef"}

    predicted = plan(paths)
    assert predicted["moved"] == approx(moved, abs=0.01)
    assert predicted["after"] == approx(shares, abs=0.01)
    counted = plan(paths, "--keys", "-", stdin=lines(keys))
    assert counted["moved"] == moved
    assert counted["after"] == shares


def test_adding_a_backend(files):
    whole = report("plan", *files(named("abcdefghij"), named("abcdefghijk")))
    assert whole["warnings"] == []
    pool = whole["pools"]["app"]
    assert set(pool) == {"moved", "minimum", "flows", "before", "after"}
    assert pool["minimum"] == approx(1 / 11)
    assert pool["moved"] == approx(pool["after"]["k"], abs=0.003)
    assert sorted((flow["from"], flow["to"]) for flow in pool["flows"]) == [(name, "k") for name in "abcdefghij"]
    assert sum(flow["share"] for flow in pool["flows"]) == approx(pool["moved"])
    assert sum(pool["before"].values()) == approx(1) == sum(pool["after"].values())


@pytest.mark.parametrize("new, minimum", [
    (named("abcd", a={"weight": 2}), 0.15), (named("abcd", b={"state": "drain"}), 0.25), (named("ab"), 0.5)])
def test_the_ring_moves_about_the_least(files, new, minimum):
    pool = plan(files(named("abcd"), new))
    assert pool["minimum"] == approx(minimum)
    assert pool["moved"] == approx(minimum, abs=0.015)


def test_order_and_addresses_move_nothing(files):
    paths = files(named("abc"), named("cba", a={"address": "10.0.0.9:80"}))
    pool = plan(paths, "--max-moved", "0")
    assert (pool["moved"], pool["minimum"], pool["flows"]) == (0, 0, [])
    assert run("plan", *paths).stdout == "pool app: moves no keys\n"


def test_a_changed_key_source_keeps_keys_only_by_chance(files):
    paths = files(named("abcd"), named("abcd"), key="header:x-user")
    pool = plan(paths, "--keys", "-", stdin=b"one key\n")
    assert (pool["moved"], pool["minimum"]) == (approx(0.75, abs=0.002), 0)
    assert sum(flow["share"] for flow in pool["flows"]) == approx(0.75, abs=0.005)
    assert "from [cookie:sid] to [header:x-user]" in warnings(paths)


@pytest.mark.parametrize("new, settings, warning", [
    (named("abx", x={"address": "c.invalid:80"}), {}, "renamed from c to x"),
    (named("abc"), {"key": ["cookie:sid", "client_ip"]}, "without the first source"),
    (named("abc"), {"ring": {"algorithm": "modulo"}}, "the algorithm changes"),
    (named("abc"), {"ring": {"vnodes": 100}}, "vnodes changes from 512 to 100"),
    (named("abc"), {"ring": {"probes": 1}}, "probes changes from 8 to 1"),
    (named("abcd"), {"max_moved": "10%"}, "past its max_moved of 10.0%"),
    (named("abc"), {"max_moved": "10%", "key": ["cookie:sid", "path"]}, "other keys, so the reload would need --force"),
    ([FOUND], {"max_moved": "10%"}, "entries change, so the reload would need --force"),
    (named("abc", a={"state": "drain"}), {"strict": True}, "nowhere to go"),
    (named("a", a={"state": "disabled"}), {}, "no backend is active"),
])
def test_warns_of_accidents(files, new, settings, warning):
    paths = files(named("abc"), new, **settings)
    assert warning in warnings(paths)
    assert re.search(f"^warning: pool app: .*{warning}", run("plan", *paths).stdout, re.MULTILINE)


def test_pools_that_come_and_go(files):
    new = make_config([], listener={"pool": "shop"}) | {"pools": {"shop": make_pool(named("ab"))}}
    paths = files(named("ab"), new)
    pools = report("plan", *paths)["pools"]
    assert [(pool["moved"], list(pool["before"]), list(pool["after"])) for pool in pools.values()] == [
        (None, ["a", "b"], []), (None, [], ["a", "b"])]
    for warning in ["pool app: removed", "pool shop: added", "web: its traffic goes to pool shop instead of app"]:
        assert warning in warnings(paths)
    assert list(report("plan", *paths, "--pool", "shop")["pools"]) == ["shop"]
    assert "did you mean shop?" in run("plan", *paths, "--pool", "shpo").stderr


@pytest.mark.parametrize("new, status", [([FOUND], 0), ([FOUND, *named("a")], 1), (named("a"), 1)])
def test_does_not_guess_what_dns_says(files, new, status):
    paths = files([FOUND], new, timeouts={"connect": "1s"})
    assert plan(paths)["moved"] is None
    assert "takes backends from DNS" in warnings(paths)
    assert run("plan", *paths, "--max-moved", "50%").returncode == status


@pytest.mark.parametrize("limit, status", [
    ("0.3", 0), ("30%", 0), ("0.2", 1), ("20%", 1), ("0", 1), ("20", 2), ("", 2)])
def test_max_moved_sets_the_exit_status(files, limit, status):
    result = run("plan", *files(named("abc"), named("abcd")), "--json", "--max-moved", limit)
    assert result.returncode == status
    assert ("--max-moved" in result.stderr) == (status != 0)
    if status == 1:
        assert json.loads(result.stdout)["pools"]["app"]["moved"] == approx(0.25, abs=0.01)


def test_max_moved_allows_for_the_error_of_a_sample_only(files):
    paths = files(named("abc"), named("abcd"))
    for args, status in [((), 0), (("--keys", "-"), 1)]:
        keys = lines(range(1000))
        limit = plan(paths, *args, stdin=keys)["moved"] - 0.0005
        assert run("plan", *paths, *args, "--max-moved", str(limit), stdin=keys).returncode == status


def test_bad_files_are_refused(files, tmp_path):
    old, new = files(named("ab"), named("ab"))
    for args, message in [((old, tmp_path / "absent"), "absent:1:1: cannot read"),
                          ((old, new, "--keys", tmp_path / "absent"), "absent: cannot read the keys"),
                          ((old, new, "--keys", tmp_path), "cannot read the keys"),
                          ((old, new, "--keys", "-"), "has no keys")]:
        result = run("plan", *args)
        assert (result.returncode, result.stdout) == (1, "")
        assert message in result.stderr
        result = run("plan", *args, "--json")
        assert result.returncode == 1 and message in json.loads(result.stdout)["error"]


def test_needs_no_file_of_secrets(files):
    config = make_config(named("ab"), key="cookie:sid", pin={"secret_file": "absent"})
    paths = files(named("ab"), config | {"admin": {"token_file": "absent"}})
    assert plan(paths)["moved"] == 0
    assert run("check", "--config", paths[1]).stderr.count("cannot read") == 2


def test_the_table_has_a_bar_for_each_backend(files):
    text = run("plan", *files(named("abc"), named("abcd"))).stdout
    assert re.search(r"^a +3\d\.\d% +2\d\.\d% +-\d\.\d% +█+-+$", text, re.MULTILINE)
    assert re.search(r"^d +- +2\d\.\d% +\+2\d\.\d% +\++$", text, re.MULTILINE)
    assert "\x1b" not in text


def test_the_table_stays_short_with_1000_backends(files):
    names = [f"b{number}" for number in range(1000)]
    paths = files(named(names), named([*names, "new"]))
    rows = run("plan", *paths).stdout.splitlines()
    assert len(rows) < 40 and max(map(len, rows)) <= 80
    assert rows[3].startswith("new ") and any(row.startswith("(981 others)") for row in rows)
    assert len(plan(paths)["after"]) == 1001


def test_a_plan_does_not_need_the_certificates(tmp_path):
    file = tmp_path / "ringway.yaml"
    file.write_text("listeners: {web: {listen: 8443, pool: app, tls: {certificates: [{cert: absent.pem}]}}}\n"
                    "pools: {app: {tls: {ca: absent.pem}, backends: ['127.0.0.1:1']}}\n")
    assert subprocess.run([BINARY, "plan", file, file], capture_output=True).returncode == 0
