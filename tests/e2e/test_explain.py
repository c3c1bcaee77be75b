"""`ringway explain`, from the file and from the running proxy."""

import json

import pytest

from harness.cluster import QUICK_CHECKS, Cluster, wait_for_health
from harness.config import make_config, make_pool
from harness.offline import lines, named, report, run, served_by, write_config

KEYS = [f"user-{number}" for number in range(300)]


@pytest.fixture
def file(tmp_path):
    return lambda config, **pool: write_config(tmp_path / "ringway.yaml", config, **pool)


def explain(path, *args, keys=KEYS, **options):
    return report("explain", "--config", path, *args, "-", stdin=lines(keys), **options)


def ask(proxy, *args, **options):
    return explain(proxy.config_path, *args, env=proxy.env, **options)


def owners(answers):
    return [answer["owner"] for answer in answers]


def order(answer):
    return [answer["owner"], *answer["successors"]]


def test_agrees_with_traffic_on_every_one_of_30000_keys(ringway, http_backend):
    backends = [http_backend(name) for name in "abcd"]
    extras = [{}, {"weight": 2}, {"state": "drain"}, {"weight": 0.5}]
    listed = [{"name": backend.name, "address": backend.address, **extra} for backend, extra in zip(backends, extras)]
    proxy = ringway(make_config(listed, key="cookie:sid"))
    keys = [f"user-{number}" for number in range(30_000)]
    answers = ask(proxy, keys=keys)
    assert [answer["key"] for answer in answers] == keys
    assert owners(answers) == served_by(proxy, keys)
    assert ask(proxy, "--live", keys=keys) == answers


@pytest.mark.parametrize("algorithm", ["ring", "modulo"])
def test_down_foretells_a_failure(ringway, http_backend, algorithm):
    cluster = Cluster(ringway, http_backend, key="cookie:sid", health=QUICK_CHECKS, ring={"algorithm": algorithm})
    foretold = ask(cluster.proxy, "--down", "b")
    cluster["b"].kill()
    wait_for_health(cluster.proxy, "b", False)
    assert owners(foretold) == served_by(cluster.proxy, KEYS)
    assert ask(cluster.proxy, "--live") == foretold


def test_the_first_successor_inherits_the_key(file):
    path = file(named("abcd"))
    for before, after in zip(explain(path), explain(path, "--down", "b")):
        assert sorted(order(before)) == list("abcd")
        assert order(after) == [name for name in order(before) if name != "b"]
        displaced = ("b", "down") if before["owner"] == "b" else (None, None)
        assert (after.get("configured_owner"), after.get("reason")) == displaced


def test_states_in_the_file_count(file):
    answers = explain(file(named("abc", a={"state": "drain"}, b={"state": "disabled"})))
    assert {tuple(order(answer)) for answer in answers} == {("c",)}
    reasons = {(answer.get("configured_owner"), answer.get("reason")) for answer in answers}
    assert reasons == {("a", "drain"), ("b", "drain"), (None, None)}


def test_a_ramp_shows_live(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, key="cookie:sid", slow_start="1h")
    cluster.reload("abcd")
    answers = ask(cluster.proxy, "--live")
    reasons = {(answer.get("configured_owner"), answer.get("reason")) for answer in answers}
    assert reasons == {("d", "ramp"), (None, None)}
    assert owners(answers) == served_by(cluster.proxy, KEYS)


def test_keys_that_go_nowhere(file):
    strict = explain(file(named("ab"), strict=True), "--down", "a")
    assert {(*order(answer), answer.get("configured_owner")) for answer in strict} == {(None, "a"), ("b", None)}
    all_down = ("--down", "a", "--down", "b")
    assert set(owners(explain(file(named("ab")), *all_down))) == {None}
    assert set(owners(explain(file(named("ab"), when_all_down="try_owner"), *all_down))) == {"a", "b"}


@pytest.mark.parametrize("args, count", [((), 8), (("--successors", "0"), 0), (("--successors", "50"), 11)])
def test_how_many_successors(file, args, count):
    assert {len(answer["successors"]) for answer in explain(file(named("abcdefghijkl")), *args)} == {count}


def test_addresses_are_read_as_addresses(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, key=["cookie:sid", "client_ip"], client_prefix={"ipv4": 24}).proxy
    sources = [f"127.0.{number}.{number + 1}" for number in range(40)]
    served = [proxy.fetch(source=source).backend for source in sources]
    as_cookies = served_by(proxy, sources)
    for mode in [(), ("--live",)]:
        assert owners(ask(proxy, *mode, keys=sources)) == served
        assert owners(ask(proxy, *mode, keys=[f"::ffff:{source}" for source in sources])) == served
        assert owners(ask(proxy, *mode, "--text", keys=sources)) == as_cookies != served


@pytest.mark.parametrize("key", ["client_ip+path", "client_ip+uri"])
def test_an_address_before_a_path_is_cut_to_the_prefix(ringway, http_backend, key):
    proxy = Cluster(ringway, http_backend, key=key, client_prefix={"ipv4": 24}).proxy
    sources = [f"127.0.{number}.{number + 1}" for number in range(40)]
    served = [proxy.fetch("/a/b", source=source).backend for source in sources]
    keys = [f"{source}/a/b" for source in sources]
    assert owners(ask(proxy, keys=keys)) == owners(ask(proxy, "--live", keys=keys)) == served
    assert owners(ask(proxy, "--text", keys=keys)) != served
    planned = report("plan", proxy.config_path, proxy.config_path, "--keys", "-", stdin=lines(keys))["pools"]["app"]
    assert planned["after"] == pytest.approx({name: served.count(name) / len(keys) for name in "abc"})


def test_hosts_are_read_as_the_proxy_reads_them(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, key="host").proxy
    hosts = [f"Site{number}.Example.:8080" for number in range(40)]
    assert owners(ask(proxy, keys=hosts)) == [proxy.fetch(host=host).backend for host in hosts]


def test_only_keys_that_may_be_credentials_have_a_digest(file):
    assert set(explain(file(named("ab"), key="path"))[0]) == {"key", "owner", "successors"}
    digests = {answer["digest"] for answer in explain(file(named("ab")))}
    assert len(digests) == len(KEYS) and {len(digest) for digest in digests} == {16}


def test_no_owner_is_made_up_for_a_random_key(file):
    expected = {"owner": None, "successors": [], "reason": "random"}
    assert explain(file(named("ab"), key="random"), keys=["k"]) == [{"key": "k", **expected}]
    assert report("explain", "--config", file(named("ab")), "") == [{"key": "", **expected}]


def test_the_text_is_the_same_offline_and_live(ringway, http_backend):
    keys = ["plain", 'q"uo\\te', "\x1b[2Jé"]
    proxy = Cluster(ringway, http_backend).proxy
    answers = ask(proxy, keys=keys)
    assert [answer["key"] for answer in answers] == keys
    text = "".join(f"{a['key']} -> {a['owner']}, then {', '.join(a['successors'])}\n" for a in answers)
    for mode in [(), ("--live",)]:
        assert proxy.command("explain", *mode, *keys).stdout == text.replace("\x1b", "\\x1b")


def test_the_text_gives_the_reason(file):
    result = run("explain", "--config", file(named("a"), key="path"), "--down", "a", "/k")
    assert result.stdout == "/k -> nowhere (a is down)\n"


@pytest.mark.parametrize("saved", [
    "zoë\r\nu 2\r\n".encode(), "zoë\ru 2".encode(), "zoë\nu 2".encode("utf-8-sig"), "zoë\r\nu 2\r\n".encode("utf-16"),
    "\n  zoë\t\n \n\nu 2 \n\n".encode()])
def test_key_files_as_people_save_them(file, saved):
    path = file(named("abc"))
    assert report("explain", "--config", path, "-", stdin=saved) == explain(path, keys=["zoë", "u 2"])


def test_an_empty_key_file_and_one_in_another_encoding(file):
    assert explain(file(named("ab")), keys=[]) == []
    result = run("explain", "--config", file(named("ab")), "-", stdin="a\nzoë\n".encode("cp1252"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "standard input:2: this key is not UTF-8" in result.stderr


@pytest.mark.parametrize("args, message", [
    ((), "choose a pool with --pool: app, cache, found"),
    (("--pool", "cahce"), "did you mean cache?"),
    (("--pool", "zzz"), "the pools are app, cache, found"),
    (("--pool", "app", "--down", "web"), "did you mean web1 or web2?"),
    (("--pool", "found"), "takes backends from DNS (dns:app.invalid:80)"),
])
def test_what_it_cannot_answer(file, args, message):
    config = make_config(named(["web1", "web2", "other"]))
    config["pools"].update(cache=make_pool(named("a")), found=make_pool([{"dns": "app.invalid:80"}]))
    result = run("explain", "--config", file(config), *args, "k")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_live_says_what_is_wrong(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, start=False).proxy
    absent = proxy.command("explain", "--live", "k")
    assert absent.returncode == 1 and str(proxy.directory) in absent.stderr
    proxy.start()
    mistyped = proxy.command("explain", "--live", "--pool", "apq", "k")
    assert mistyped.returncode == 1 and "app" in mistyped.stderr
    assert proxy.command("explain", "--live", "--down", "a", "k").returncode == 2


def test_live_splits_long_keys_into_requests_that_fit(ringway, http_backend):
    proxy = Cluster(ringway, http_backend).proxy
    keys = [f"/{number}" + "\x01" * 4000 for number in range(100)]
    assert ask(proxy, "--live", keys=keys) == ask(proxy, keys=keys)


def test_needs_no_file_of_secrets(file):
    expected = explain(file(named("ab")))
    config = make_config(named("ab"), key="cookie:sid", pin={"secret_file": "absent"})
    assert explain(file(config | {"admin": {"token_file": "absent"}})) == expected


def test_a_failure_is_reported_as_json(file, tmp_path):
    path = file(named("ab"))
    for args, message in [((tmp_path / "absent",), "cannot read"), ((path, "--pool", "ap"), "did you mean app?"),
                          ((path, "--live"), str(tmp_path))]:
        result = run("explain", "--json", "--config", *args, "k")
        assert result.returncode == 1 and message in result.stderr and message in json.loads(result.stdout)["error"]
