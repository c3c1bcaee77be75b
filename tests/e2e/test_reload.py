"""Reloading by command and by SIGHUP: what changes, what survives, and what is refused."""

import json
import re
import signal
import subprocess
import time

import pytest

from harness import net
from harness.backends import greeter
from harness.cluster import (KEYS, ONE_CHECK, QUICK_CHECKS, Cluster, health, holders, keys_of, moved_keys, placement,
                             wait_for_health)
from harness.config import make_config, make_listener, make_pool
from harness.load import Load
from harness.observe import assert_relays, open_websocket, refuses, reloads, wait_for_reloads
from harness.proxy import BINARY
from harness.wait import PATIENCE, wait_until


@pytest.fixture
def cluster(ringway, http_backend):
    return Cluster(ringway, http_backend)


def refused_reload(proxy):
    """What `ringway reload` says, which must fail."""
    result = proxy.command("reload")
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stderr


# Backends and pools

@pytest.mark.parametrize("trigger", ["command", "SIGHUP"])
def test_an_added_backend_takes_only_its_own_keys_and_gives_them_back(cluster, trigger):
    proxy = cluster.proxy

    def apply(names, count):
        cluster.list_backends(names)
        if trigger == "command":
            proxy.reload()
        else:
            proxy.write_config()
            proxy.signal(signal.SIGHUP)
            wait_for_reloads(proxy, count)
        return placement(proxy)

    before = placement(proxy)
    after = apply("abcd", 1)
    assert moved_keys(before, after) == keys_of("d", after)
    assert apply("abc", 2) == before
    assert reloads(proxy) == (2, 0)


def test_a_raised_weight_only_draws_keys(cluster):
    before = placement(cluster.proxy)
    cluster.pool["backends"][0] = {"name": "a", "address": cluster["a"].address, "weight": 2}
    cluster.proxy.reload()
    after = placement(cluster.proxy)
    assert {after[key] for key in moved_keys(before, after)} == {"a"}


def test_a_new_order_address_or_pool_name_moves_no_key(cluster, http_backend):
    proxy = cluster.proxy
    before = placement(proxy)
    cluster.pool["backends"] = [cluster["c"], cluster["b"], {"name": "a", "address": http_backend("new a").address}]
    assert "moved 0.0%" in proxy.reload().stdout
    expected = {**before, **dict.fromkeys(keys_of("a", before), "new a")}
    assert placement(proxy) == expected
    proxy.config["pools"] = {"renamed": cluster.pool}
    proxy.config["listeners"]["web"]["pool"] = "renamed"
    proxy.reload()
    assert placement(proxy) == expected


def test_every_worker_and_open_connection_has_the_change_when_the_command_returns(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "a", top={"workers": 4})
    clients = [cluster.proxy.connect() for _ in range(16)]
    for name in "bab":
        cluster.reload(name)
        assert {client.fetch().backend for client in clients} == {name}


def test_the_log_and_the_command_give_a_line_for_each_change_with_the_share_moved(cluster):
    proxy = cluster.proxy
    proxy.config["pools"]["other"] = other = make_pool([cluster["x"], cluster["y"]])
    proxy.config["pools"]["untouched"] = make_pool([cluster["z"]])
    proxy.reload()
    proxy.wait_for_log("reloaded")
    earlier = len(proxy.log)

    other["backends"].pop()
    printed = cluster.reload("abcd").stdout
    proxy.wait_for_log("reloaded", 2)
    for text in (printed, proxy.log[earlier:]):
        lines = re.findall(r"pool (\w+): (.*); moved ([0-9.]+)% of keys$", text, re.MULTILINE)
        assert [(pool, change, float(share)) for pool, change, share in sorted(lines)] == [
            ("app", "added d", pytest.approx(25, abs=1.5)), ("other", "removed y", pytest.approx(50, abs=1.5))]
        assert "untouched" not in text


def test_the_command_reports_as_json(cluster):
    cluster.list_backends("abcd")
    cluster.proxy.write_config()
    report = json.loads(cluster.proxy.command("reload", "--json").stdout)
    assert report["ok"] is True
    moved = cluster.proxy.metrics().value("ringway_ring_last_moved_ratio")
    assert report["pools"]["app"]["moved"] == pytest.approx(moved)
    cluster.proxy.write_file("pools: [")
    result = cluster.proxy.command("reload", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"], len(report["problems"])) == (1, False, 1)


def test_an_unchanged_file_changes_nothing(cluster):
    assert "no changes" in cluster.proxy.reload().stdout
    assert cluster.proxy.metrics().total("ringway_ring_changes_total") == 0


def test_commands_at_the_same_time_all_get_an_answer(cluster, background):
    cluster.list_backends("d")
    cluster.proxy.write_config()
    commands = [background(cluster.proxy.command, "reload") for _ in range(6)]
    assert [command.result().returncode for command in commands] == [0] * 6
    assert holders(cluster.proxy) == {"d"}


# What survives

def test_idle_clients_websockets_tcp_connections_and_requests_in_flight_survive(
        ringway, http_backend, tcp_backend, scripted_backend):
    chat = scripted_backend("chat")
    config = make_config([http_backend("a")])
    config["listeners"] |= {"chat": make_listener("chat"), "raw": make_listener("raw", protocol="tcp")}
    config["pools"] |= {"chat": make_pool([chat]), "raw": make_pool([tcp_backend("raw")])}
    proxy = ringway({**config, "reload": {"grace": 0}})
    silent, idle, half_sent, raw = proxy.connect(), proxy.connect(), proxy.connect(), proxy.connect("raw")
    assert (idle.fetch().status, greeter(raw)) == (200, "raw")
    half_sent.send(b"GET / HTTP/1.1\r\nHo")
    websocket = open_websocket(proxy, chat, "chat")
    waiting = proxy.connect("chat")
    waiting.send_request()
    server, _ = chat.accept_request()

    for name, pool in proxy.config["pools"].items():
        pool["backends"].append((tcp_backend if name == "raw" else http_backend)())
        pool["timeouts"] = {"connect": "5s"}
        pool["ring"] = {"vnodes": 64}
    for listener in proxy.config["listeners"].values():
        listener["timeouts"] = {"idle": "5m"}
    proxy.reload()

    assert idle.is_quiet(0.1)
    assert (silent.fetch().status, idle.fetch().status) == (200, 200)
    half_sent.send(b"st: example.test\r\n\r\n")
    assert half_sent.read_response().status == 200
    assert_relays(*websocket)
    raw.send(b"echo")
    assert raw.read(4) == b"echo"
    server.respond(body=b"late")
    assert waiting.read_response().body == b"late"


def test_keepalive_and_counters_carry_over(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", top={"workers": 1})
    placement(cluster.proxy)
    before = cluster.proxy.metrics()
    cluster.reload("abc")
    after = cluster.proxy.metrics()
    assert before.total("ringway_backend_requests_total") == len(KEYS)
    for name, labels, value in before.samples:
        if re.fullmatch(r"ringway_(backend|listener)_\w+_(total|count|sum|bucket)", name):
            assert after.value(name, **labels) == value, (name, labels)
    placement(cluster.proxy)
    assert (cluster["a"].accepted, cluster["b"].accepted) == (1, 1)


def test_health_carries_over(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, health={**QUICK_CHECKS, "rise": 1000}, passive={"duration": "1h"})
    cluster["b"].health_status = 503
    wait_for_health(cluster.proxy, "b", False)
    # A backend that was taken for new would be admitted by its first check.
    cluster["b"].health_status = 200
    cluster.reload("abcd")
    assert health(cluster.proxy) == {"a": 1, "b": 0, "c": 1, "d": 1}
    assert holders(cluster.proxy) == {"a", "c", "d"}


def test_an_ejection_carries_over(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, passive={"duration": "1h"})
    cluster["b"].kill()
    placement(cluster.proxy)
    wait_for_health(cluster.proxy, "b", False)
    cluster["b"].start()
    cluster.reload("abcd")
    assert holders(cluster.proxy) == {"a", "c", "d"}


def test_forty_reloads_in_ten_seconds_under_load_fail_no_request_and_close_no_idle_client(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, health=ONE_CHECK)
    proxy = cluster.proxy
    idle = [proxy.connect() for _ in range(20)]
    assert {client.fetch().status for client in idle} == {200}
    extra = make_listener()
    loads = [Load(proxy, 3, pause=0.003), Load(proxy, 3, "POST", pause=0.003),
             Load(proxy, 2, reconnect=True, pause=0.01)]

    with loads[0], loads[1], loads[2]:
        began = time.monotonic()
        for number in range(40):
            # This sets the pace. A slow machine takes longer, and passes all the same.
            time.sleep(max(0, began + number / 4 - time.monotonic()))
            if not proxy.config["listeners"].pop("extra", None):
                proxy.config["listeners"]["extra"] = extra
            cluster.reload(["abcd", "bcd", "de", "eab", "abc"][number % 5])
            for load in loads:
                load.wait_for_more(5)

    assert [load.failures for load in loads] == [[], [], []]
    assert [len(load.connections) for load in loads[:2]] == [3, 3]
    assert {result.backend for result in loads[0].results} == set("abcde")
    assert all(client.is_quiet() for client in idle)
    assert {client.fetch().status for client in idle} == {200}
    assert reloads(proxy) == (40, 0)


# Listeners

@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_a_listener_is_added_removed_and_added_again(cluster, new_address, family):
    proxy = cluster.proxy
    address = new_address(family)
    for _ in range(2):
        proxy.config["listeners"]["extra"] = make_listener(listen=address)
        proxy.reload()
        client = proxy.connect("extra")
        assert client.fetch().status == 200
        del proxy.config["listeners"]["extra"]
        proxy.reload()
        client.expect_eof()
        with pytest.raises((ConnectionRefusedError, FileNotFoundError)):
            net.connect(address)
    assert proxy.fetch().status == 200
    proxy.wait_for_log("listener extra: added", 2)
    proxy.wait_for_log("listener extra: removed", 2)


def test_a_renamed_listener_keeps_its_port_and_its_clients(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, top={"reload": {"grace": 0}}).proxy
    client = proxy.connect()
    assert client.fetch().status == 200
    with Load(proxy, 2, reconnect=True, pause=0.001) as load:
        load.wait_for_more(10)
        proxy.config["listeners"] = {"site": proxy.config["listeners"]["web"]}
        proxy.reload()
        load.wait_for_more(10)
    assert load.failures == []
    assert client.fetch().status == 200
    assert set(proxy.metrics().by("listener", "ringway_listener_connections_total")) == {"site"}


def test_a_listener_moves_to_another_port(cluster, new_address):
    proxy = cluster.proxy
    old = proxy.address()
    proxy.config["listeners"]["web"]["listen"] = new_address()
    proxy.reload()
    assert proxy.fetch().status == 200
    assert refuses(old)


def test_two_listeners_swap_ports(cluster):
    proxy = cluster.proxy
    listeners = proxy.config["listeners"]
    proxy.config["pools"]["other"] = make_pool([cluster["x"]])
    listeners["other"] = make_listener("other")
    proxy.reload()
    listeners["web"]["listen"], listeners["other"]["listen"] = listeners["other"]["listen"], listeners["web"]["listen"]
    proxy.reload()
    assert (holders(proxy), holders(proxy, listener="other")) == ({"a", "b", "c"}, {"x"})


def test_a_listener_changes_protocol(cluster, tcp_backend):
    proxy = cluster.proxy
    proxy.config["pools"]["raw"] = make_pool([tcp_backend("raw")])
    proxy.config["listeners"]["web"] |= {"protocol": "tcp", "pool": "raw"}
    proxy.reload()
    assert greeter(proxy.connect()) == "raw"


def test_the_admin_port_moves(cluster, new_address):
    proxy = cluster.proxy
    old = proxy.admin_address
    proxy.config["admin"] = {"listen": new_address()}
    proxy.reload()
    assert reloads(proxy) == (1, 0)
    assert refuses(old)


# The grace

class Removal:
    """A request in flight and a WebSocket, on the listener `web` and one backend, of which a reload removes one."""

    def __init__(self, ringway, backend, other, what, grace):
        config = make_config([backend])
        config["listeners"]["spare"] = make_listener()
        self.proxy = proxy = ringway({**config, "reload": {"grace": grace}})
        self.websocket = open_websocket(proxy, backend)
        self.idle, self.client = proxy.connect(), proxy.connect()
        self.client.send_request()
        self.server, _ = backend.accept_request()
        self.idle.send_request()
        self.keepalive, _ = backend.accept_request()
        self.keepalive.respond()
        assert self.idle.read_response().status == 200

        if what == "listener":
            del proxy.config["listeners"]["web"]
        else:
            proxy.config["pools"]["app"]["backends"] = [other]
        self.began = time.monotonic()
        proxy.reload()


@pytest.fixture
def remove(ringway, scripted_backend, http_backend):
    return lambda what, grace: Removal(ringway, scripted_backend("old"), http_backend("new"), what, grace)


def test_a_removed_listeners_connections_close_when_their_work_ends(remove):
    removal = remove("listener", "1h")
    removal.idle.expect_eof()
    assert_relays(*removal.websocket)
    removal.server.respond(body=b"late")
    assert removal.client.read_response().body == b"late"
    removal.client.expect_eof()
    assert_relays(*removal.websocket)


def test_a_removed_backends_connections_close_when_their_work_ends(remove):
    removal = remove("backend", "1h")
    removal.keepalive.expect_end()
    assert removal.idle.fetch().backend == "new"
    removal.server.respond(body=b"late")
    assert removal.client.read_response().body == b"late"
    removal.server.expect_end()
    assert removal.client.fetch().backend == "new"
    assert_relays(*removal.websocket)


@pytest.mark.parametrize("what", ["listener", "backend"])
@pytest.mark.parametrize("grace", [0, 400])
def test_work_that_outlasts_the_grace_is_cut(remove, what, grace):
    removal = remove(what, f"{grace}ms")
    for end in (*removal.websocket, removal.server):
        end.expect_end()
        assert time.monotonic() - removal.began > 0.9 * grace / 1000
    if what == "listener":
        removal.client.expect_end()
    else:
        assert removal.client.read_response().status == 503
        assert removal.idle.fetch().backend == "new"


@pytest.mark.parametrize("what", ["listener", "backend", "pool"])
def test_a_tcp_connection_is_cut_after_the_grace_and_others_are_not(ringway, tcp_backend, what):
    config = make_config([tcp_backend("old")], protocol="tcp")
    config["listeners"]["spare"] = make_listener("spare", protocol="tcp")
    config["pools"]["spare"] = make_pool([tcp_backend("spare")])
    proxy = ringway({**config, "reload": {"grace": "100ms"}})
    client, bystander = proxy.connect(), proxy.connect("spare")
    assert (greeter(client), greeter(bystander)) == ("old", "spare")
    if what == "listener":
        del proxy.config["listeners"]["web"]
    elif what == "backend":
        proxy.config["pools"]["app"]["backends"] = [tcp_backend("new")]
    else:
        del proxy.config["pools"]["app"]
        proxy.config["listeners"]["web"]["pool"] = "spare"
    proxy.reload()
    client.expect_end()
    bystander.send(b"echo")
    assert bystander.read(4) == b"echo"


def test_a_removed_backend_is_no_longer_checked(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", health=QUICK_CHECKS)
    cluster.reload("a")

    def checks_of_b_during_three_of_a():
        a, b = len(cluster["a"].checks), len(cluster["b"].checks)
        wait_until(lambda: len(cluster["a"].checks) >= a + 3, "three checks")
        return len(cluster["b"].checks) - b

    wait_until(lambda: checks_of_b_during_three_of_a() == 0, "checks of b to stop")


# Refusals

@pytest.mark.parametrize("obstacle", ["listeners.taken.listen", "admin.listen", "workers", "vnodes"])
def test_a_reload_is_all_or_nothing(cluster, cleanup, new_address, obstacle):
    proxy = cluster.proxy
    proxy.config["listeners"]["doomed"] = make_listener()
    proxy.reload()
    good, before, doomed = proxy.config, placement(proxy), proxy.connect("doomed")
    taken = new_address()
    cleanup.enter_context(net.listen(taken))

    listeners = {"added": make_listener(), "web": good["listeners"]["web"]}
    pools = {"app": make_pool([cluster["d"]], key="path")}
    wanted = {**good, "listeners": listeners, "pools": pools}
    proxy.write_config(wanted | {
        "listeners.taken.listen": {"listeners": {**listeners, "taken": make_listener(listen=taken)}},
        "admin.listen": {"admin": {"listen": taken}},
        "workers": {"workers": 3},
        "vnodes": {"pools": {**pools, "bad": make_pool([cluster["d"]], ring={"vnodes": 0})}},
    }[obstacle])
    proxy.config = good
    assert obstacle in refused_reload(proxy)

    assert placement(proxy) == before
    assert refuses(listeners["added"]["listen"])
    assert (doomed.fetch().status, proxy.fetch(listener="doomed").status) == (200, 200)
    assert reloads(proxy) == (1, 1)
    proxy.reload(wanted)
    assert holders(proxy, listener="added") == {"d"}


def test_a_change_of_workers_is_refused_as_needing_a_restart(cluster):
    cluster.proxy.config["workers"] = 3
    cluster.proxy.write_config()
    assert re.search("workers.*restart", refused_reload(cluster.proxy))
    cluster.proxy.wait_for_log("workers.*restart")


@pytest.mark.parametrize("content", ["listeners: [", "", "# nothing\n", "{}", b"\x00\xff\xfe" * 50, None],
                         ids=["broken", "empty", "only a comment", "no sections", "binary", "missing"])
def test_a_bad_file_leaves_the_running_configuration_and_the_command_still_finds_the_proxy(cluster, content):
    proxy = cluster.proxy
    before, client = placement(proxy), proxy.connect()
    if content is None:
        proxy.config_path.unlink()
    else:
        proxy.write_file(content)

    said = refused_reload(proxy)
    problems = proxy.command("check").stderr
    assert problems.startswith(str(proxy.config_path)) and problems in said
    proxy.signal(signal.SIGHUP)
    metrics = wait_for_reloads(proxy, 2, "failure")
    assert metrics.value("ringway_config_last_reload_successful") == 0
    proxy.wait_for_log(re.escape(problems.splitlines()[0]), 2)
    assert placement(proxy) == before
    assert (client.fetch().status, proxy.is_ready()) == (200, True)

    cluster.reload("d")
    assert holders(proxy) == {"d"}
    assert proxy.metrics().value("ringway_config_last_reload_successful") == 1


# Finding the proxy

def test_the_command_fails_clearly_without_a_proxy(ringway, new_address):
    proxy = ringway(make_config([new_address()]), start=False)
    assert re.search(f"no proxy.*{re.escape(str(proxy.config_path))}", refused_reload(proxy))


def test_the_command_takes_a_relative_path(cluster):
    proxy = cluster.proxy
    result = subprocess.run([BINARY, "reload", "--config", "./ringway.yaml"], cwd=proxy.directory, env=proxy.env,
                            capture_output=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert reloads(proxy) == (1, 0)


def test_the_command_reaches_only_the_proxy_of_its_file(ringway, new_address):
    first = ringway(make_config([new_address()]))
    second = ringway(make_config([new_address()]), start=False)
    second.env = first.env
    second.start().reload()
    assert (reloads(first), reloads(second)) == ((0, 0), (1, 0))


def test_the_command_needs_no_admin_port(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "a", top={"admin": {"listen": "off"}}, start=False)
    proxy = cluster.proxy.start(wait=False)
    proxy.wait_for_log(r"\bready\b")
    cluster.reload("b")
    assert proxy.fetch().backend == "b"
