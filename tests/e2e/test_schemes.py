"""Every scheme works with health, pins, slow start, spill, metrics, reloads, `explain` and `plan`."""

import json
from collections import Counter

import pytest
from pytest import approx

from harness.api import json_of
from harness.backends import greeter
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, keys_of, moved_keys, placement, wait_for_health
from harness.config import make_config, make_pool
from harness.messages import response
from harness.observe import assert_stays
from harness.offline import explained, lines, named, report, run, write_config
from harness.schemes import ALGORITHMS, SchemeCluster, entry
from harness.wait import wait_until

# The others make their table anew for each set of backends, which moves some keys between those that stay.
MINIMAL = {"ring", "nginx", "haproxy", "tokens", "rendezvous"}


@pytest.fixture(params=ALGORITHMS)
def algorithm(request):
    return request.param


@pytest.fixture
def make_cluster(ringway, http_backend, algorithm):
    return lambda names="abc", **pool: SchemeCluster(ringway, http_backend, algorithm, names, **pool)


def shares(proxy):
    held = proxy.metrics().by("backend", "ringway_backend_keyspace_ratio")
    assert sum(held.values()) == approx(1, abs=1e-4)
    return held


def owners(told):
    return {each["key"]: each["owner"] for each in told}


def test_health_moves_keys_as_explain_says_and_brings_them_back(make_cluster, algorithm):
    cluster = make_cluster("abcd", health=QUICK_CHECKS)
    proxy = cluster.proxy
    before, told = placement(proxy), explained(proxy.config_path, KEYS)
    assert before == owners(told)
    assert all(sorted([each["owner"], *each["successors"]]) == list("abcd") for each in told)
    assert shares(proxy) == approx(dict.fromkeys("abcd", 0.25), abs=0.1)

    cluster["b"].health_status = 503
    wait_for_health(proxy, "b", False)
    during = placement(proxy)
    assert set(during.values()) == set("acd")
    assert during == owners(explained(proxy.config_path, KEYS, "--down", "b"))
    assert during == owners(json_of(proxy, "explain", "--live", *KEYS))
    assert shares(proxy)["b"] == 0
    if algorithm in MINIMAL:
        assert moved_keys(before, during) == keys_of("b", before)

    cluster["b"].health_status = 200
    wait_for_health(proxy, "b", True)
    assert placement(proxy) == before


def test_a_retry_goes_to_the_first_successor(make_cluster):
    cluster = make_cluster("abcd", passive=NO_EJECTION)
    cluster["b"].kill()
    told = explained(cluster.proxy.config_path, KEYS)
    expected = {each["key"]: each["successors"][0] if each["owner"] == "b" else each["owner"] for each in told}
    assert placement(cluster.proxy) == expected != owners(told)


def test_pins_hold_sessions_whose_keys_move(make_cluster):
    cluster = make_cluster("ab", pin="always")
    client = cluster.proxy.connect()
    first = {key: client.fetch(key) for key in KEYS}
    cluster.reload("abc")
    keys_of("c", placement(cluster.proxy))
    for key, answer in first.items():
        assert client.fetch(key, f"Cookie: {answer.get('Set-Cookie').split(';')[0]}").backend == answer.backend


def test_slow_start_holds_a_newcomer_back(make_cluster, algorithm):
    cluster = make_cluster(slow_start="1h")
    before = placement(cluster.proxy)
    cluster.reload("abcd")
    settled, placed = owners(explained(cluster.proxy.config_path, KEYS)), placement(cluster.proxy)
    assert list(placed.values()).count("d") <= 3 < len(keys_of("d", settled))
    assert shares(cluster.proxy)["d"] < 0.03
    if algorithm in MINIMAL:
        assert all(placed[key] == "d" for key in moved_keys(before, placed))


def test_slow_start_ends_with_every_key_at_its_owner(make_cluster):
    cluster = make_cluster(slow_start="200ms")
    cluster.reload("abcd")
    settled = owners(explained(cluster.proxy.config_path, KEYS))
    wait_until(lambda: placement(cluster.proxy) == settled, "the ramp to end")


def test_spill_follows_the_successors(make_cluster):
    cluster = make_cluster("abcd", spill={"factor": 1.01, "floor": 2})
    [told] = explained(cluster.proxy.config_path, ["/hot"])
    for name in "abcd":
        cluster[name].hold()
    clients = [cluster.proxy.connect() for _ in range(6)]
    for count, client in enumerate(clients, 1):
        client.send_request("/hot")
        wait_until(lambda: sum(len(cluster[name].requests) for name in "abcd") == count, "the request to arrive")
    for name in "abcd":
        cluster[name].release()
    first, second, third = told["owner"], *told["successors"][:2]
    assert [client.read_response().backend for client in clients] == [first, first, second, second, third, third]


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "tokens"])
def test_shares_follow_weights(ringway, new_address, algorithm):
    weights = {"a": 10, "b": 20, "c": 50}
    backends = [entry(algorithm, name, new_address(), weight=weight) for name, weight in weights.items()]
    proxy = ringway(make_config(backends, key="path", ring={"algorithm": algorithm}))
    held = shares(proxy)
    assert held == approx({name: weight / 80 for name, weight in weights.items()}, abs=0.05)
    counted = Counter(owners(explained(proxy.config_path, [f"/{number}" for number in range(5000)])).values())
    assert held == approx({name: count / 5000 for name, count in counted.items()}, abs=0.025)


def test_plan_predicts_a_join(make_cluster, tmp_path):
    cluster = make_cluster()
    paths = write_config(tmp_path / "old.yaml", cluster.proxy.config), cluster.proxy.config_path
    before, held = placement(cluster.proxy), shares(cluster.proxy)
    cluster.reload("abcd")
    counted = report("plan", *paths, "--keys", "-", stdin=lines(KEYS))["pools"]["app"]
    assert counted["moved"] == approx(len(moved_keys(before, placement(cluster.proxy))) / len(KEYS), abs=1e-4)
    whole = report("plan", *paths)
    plan = whole["pools"]["app"]
    assert whole["warnings"] == []
    assert plan["before"] == approx(held, abs=1e-4)
    assert plan["after"] == approx(shares(cluster.proxy), abs=1e-4)
    assert cluster.proxy.metrics().total("ringway_ring_moved_keyspace_total") == approx(plan["moved"], abs=0.01)


@pytest.mark.parametrize("algorithm", ALGORITHMS[2:])
@pytest.mark.parametrize("key, keys", [
    ("path", [f"/{number}" for number in range(5000)]),
    ("client_ip", [f"10.{number % 251}.{number % 241}.9" for number in range(5000)]),
], ids=["path", "address"])
def test_plan_measures_a_change_of_algorithm(tmp_path, algorithm, key, keys):
    paths = [write_config(tmp_path / name, [entry(name, each, f"{each}.invalid:80") for each in "abcd"], key=key,
                          ring={"algorithm": name}) for name in ("ring", algorithm)]
    moved = len(moved_keys(*(owners(explained(path, keys)) for path in paths))) / len(keys)
    assert report("plan", *paths, "--keys", "-", stdin=lines(keys))["pools"]["app"]["moved"] == approx(moved, abs=1e-4)
    whole = report("plan", *paths)
    assert whole["pools"]["app"]["moved"] == approx(moved, abs=0.03)
    assert "the algorithm changes" in "\n".join(whole["warnings"])


def test_plan_warns_when_a_removal_renumbers_backends(tmp_path):
    def plan(**ids):
        paths = (write_config(tmp_path / names, named(names, **ids), ring={"algorithm": "haproxy"})
                 for names in ("abcd", "bcd"))
        return report("plan", *paths)

    careless, careful = plan(), plan(**{name: {"id": number} for number, name in enumerate("abcd", 1)})
    assert "the id of b changes from 2 to 1" in "\n".join(careless["warnings"])
    assert careful["warnings"] == []
    assert careful["pools"]["app"]["moved"] == approx(careful["pools"]["app"]["before"]["a"], abs=0.005)
    assert careless["pools"]["app"]["moved"] > 0.6


@pytest.mark.parametrize("algorithm, size", [("envoy", "min_size"), ("maglev", "table_size")])
def test_plan_warns_of_another_size(tmp_path, algorithm, size):
    paths = (write_config(tmp_path / str(number), named("abc"), ring={"algorithm": algorithm, size: number})
             for number in (1009, 2003))
    assert f"{size} changes from 1009 to 2003" in "\n".join(report("plan", *paths)["warnings"])


def test_fingerprints_differ_just_when_placements_may(ringway, new_address):
    address = new_address()

    def pool(algorithm, ring={}, **first):
        backends = [entry(algorithm, "a", address, **first), entry(algorithm, "b", address)]
        return make_pool(backends, ring={"algorithm": algorithm, **ring})

    distinct = {
        **{algorithm: pool(algorithm) for algorithm in ALGORITHMS},
        "id": pool("haproxy", id=9),
        "two tokens": pool("tokens", tokens=[1, 2]),
        "other tokens": pool("tokens", tokens=[1, 3]),
        "min_size": pool("envoy", {"min_size": 2048}),
        "table_size": pool("maglev", {"table_size": 1009}),
    }
    twins = {"haproxy": pool("haproxy", id=1), "two tokens": pool("tokens", tokens=[2, 1]),
             "envoy": pool("envoy", {"min_size": 1024}), "ring": {**pool("ring"), "preference_header": True}}
    config = make_config([address])
    config["pools"] |= distinct | {f"{name} again": twin for name, twin in twins.items()}
    series = ringway(config).metrics().series("ringway_ring_info")
    prints = {labels["pool"]: labels["fingerprint"] for labels, _ in series}
    assert len({prints[name] for name in distinct}) == len(distinct)
    assert [name for name in twins if prints[f"{name} again"] != prints[name]] == []


@pytest.mark.parametrize("algorithm", ALGORITHMS[2:-1])
def test_another_algorithm_leaves_open_tunnels_and_rebalances_later_ones(ringway, tcp_backend, algorithm):
    cluster = SchemeCluster(ringway, tcp_backend, "ring", protocol="tcp", key="client_ip", tunnels={"rebalance": 1000})

    def join():
        tunnels = {room: cluster.proxy.connect(source=f"127.1.0.{room}") for room in range(1, 41)}
        return tunnels, {room: greeter(tunnel) for room, tunnel in tunnels.items()}

    old, before = join()
    cluster.pool["ring"] = {"algorithm": algorithm}
    cluster.reload("abc")
    new, after = join()
    assert len(moved_keys(before, after)) > 10
    assert_stays(lambda: all(tunnel.is_quiet() for tunnel in [*old.values(), *new.values()]), 0.1)

    cluster.reload("abcd")
    for room in moved_keys(after, join()[1]):
        new[room].expect_end()
    for tunnel in old.values():
        tunnel.send(b"ping")
        assert tunnel.read(4) == b"ping"


def test_an_issued_pin_names_the_backend_that_made_the_session(make_cluster):
    cluster = make_cluster(key=["cookie:sid", "path"])
    for name in "abc":
        cluster[name].handler = lambda got, name=name: response(200, f"X-Backend: {name}", "Set-Cookie: sid=mine")
    client = cluster.proxy.connect()
    for key in KEYS[:20]:
        login = client.fetch(key)
        cookies = "; ".join(line.split(";")[0] for line in login.all("Set-Cookie"))
        assert client.fetch("/", f"Cookie: {cookies}").backend == login.backend


@pytest.mark.parametrize("name", ["envoy", "modulo"])
def test_explain_calls_no_healthy_backend_down(tmp_path, name):
    path = write_config(tmp_path / "ringway.yaml", named("abcdefghij"), ring={"algorithm": name})
    moved = [each for each in explained(path, range(1000), "--down", "a") if each.get("reason")]
    reasons = {(each["configured_owner"] == "a", each["reason"]) for each in moved}
    assert reasons == {(True, "down"), (False, "reshuffle")}
    one = next(each for each in moved if each["reason"] == "reshuffle")
    told = run("explain", "--config", path, "--down", "a", one["key"]).stdout
    assert f"(moved from {one['configured_owner']} while another backend is out)" in told


@pytest.mark.parametrize("name", ["envoy", "ketama", "maglev", "modulo"])
def test_the_metrics_and_the_log_give_explains_reasons(ringway, http_backend, name):
    cluster = SchemeCluster(ringway, http_backend, name, "abcde", health=QUICK_CHECKS)
    cluster.pool["backends"][1]["weight"] = 1 if name == "modulo" else 3
    if name == "maglev":
        cluster.pool["ring"]["table_size"] = 101
    proxy = cluster.proxy
    proxy.reload({**proxy.config, "access_log": "access.log"})
    cluster["a"].health_status = 500
    wait_for_health(proxy, "a", False)
    placement(proxy)
    reasons = [each.get("reason", "owner") for each in explained(proxy.config_path, KEYS, "--down", "a")]
    assert set(reasons) == {"owner", "down", "reshuffle"}
    metrics = proxy.wait_for_metric("ringway_remapped_total", reasons.count("reshuffle"), reason="reshuffle")
    assert metrics.total("ringway_remapped_total", reason="down") == reasons.count("down")
    log = proxy.directory / "access.log"
    wait_until(lambda: log.read_text().count("\n") == len(KEYS), "a line for each request")
    assert [json.loads(line)["reason"] for line in log.read_text().splitlines()] == reasons
