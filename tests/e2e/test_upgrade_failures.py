"""Upgrades that do not come about, and what else is asked for while one is under way."""

import os
import signal

import pytest

from harness.api import complaint_of, over_socket, over_tcp
from harness.cluster import Cluster, holders
from harness.config import make_listener
from harness.observe import refuses
from harness.orphans import arguments_of
from harness.upgrades import Gate, Installation
from harness.wait import PATIENCE, wait_until


@pytest.fixture
def cluster(ringway, http_backend, new_address):
    """Its listener is on a Unix path, which a process that fails must leave alone."""
    cluster = Cluster(ringway, http_backend, "ab", start=False, listener={"listen": new_address("unix")})
    cluster.installation = Installation(cluster.proxy)
    cluster.proxy.start()
    return cluster


@pytest.fixture
def proxy(cluster):
    return cluster.proxy


@pytest.fixture
def gate(cluster):
    gate = Gate(cluster.proxy, cluster.installation)
    gate.close()
    return gate


def assert_fails(proxy, reason):
    complaint = complaint_of(proxy, "upgrade")
    assert reason in complaint and complaint.endswith("ringway: upgrade failed\n")
    proxy.wait_for_log("upgrade failed; this process carries on")
    assert reason in proxy.log
    wait_until(lambda: proxy.processes() == [proxy.process.pid], "the new process to end")
    assert over_socket(proxy).status()["pid"] == proxy.process.pid
    assert proxy.is_ready() and holders(proxy) == {"a", "b"}


def test_a_bad_file(proxy):
    proxy.write_config({**proxy.config, "wrokers": 2})
    assert_fails(proxy, "wrokers")
    assert over_socket(proxy).call("POST", "/api/v1/upgrade").status == 409
    del proxy.config["wrokers"]
    proxy.reload()
    proxy.upgrade()


@pytest.mark.parametrize("script, mode, reason", [
    ("exit 0", 0o644, "Permission denied"),
    ("exit 0", 0o755, "exited with status 0 before it was ready"),
    ("exit 3", 0o755, "exited with status 3 before it was ready"),
    ("ulimit -c 0; kill -SEGV $$", 0o755, "was ended by signal 11 before it was ready"),
    ('exec bash -c \'echo nonsense >&"$RINGWAY_UPGRADE_FD"; exec sleep 60\'', 0o755, "answer cannot be read"),
])
def test_a_binary_that_does_not_run(cluster, script, mode, reason):
    cluster.installation.install_script(script, mode)
    assert_fails(cluster.proxy, reason)


def test_a_missing_binary(cluster):
    cluster.installation.link.unlink()
    assert_fails(cluster.proxy, f"cannot start {cluster.installation.link}: No such file")


def test_a_taken_port(proxy, scripted_backend):
    taken = scripted_backend().address
    proxy.config["listeners"] |= {"fine": make_listener(), "taken": make_listener(listen=taken)}
    proxy.write_config()
    assert_fails(proxy, f"listeners.taken.listen: cannot listen on {taken}")
    assert refuses(proxy.address("fine"))


def test_a_move_past_max_moved_until_it_is_forced(cluster):
    cluster.pool["max_moved"] = 0.1
    cluster.list_backends("abc")
    cluster.proxy.write_config()
    assert_fails(cluster.proxy, "use `ringway upgrade --force`")
    cluster.proxy.upgrade("--force")
    assert holders(cluster.proxy) == {"a", "b", "c"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_new_process_that_is_ended_while_it_starts(cluster, scripted_backend, background, number):
    proxy, silent = cluster.proxy, scripted_backend()
    health = {"type": "http", "timeout": "10s"}
    proxy.config["pools"]["awaited"] = {"backends": [silent], "health": health}
    proxy.config["listeners"]["awaited"] = make_listener("awaited")
    proxy.write_config()

    def end_it():
        silent.accept_request()
        [new] = [pid for pid in proxy.processes() if pid != proxy.process.pid and b"run" in arguments_of(pid)]
        os.kill(new, number)

    ending = background(end_it)
    assert_fails(proxy, "the new process ended before it was ready")
    ending.result()


def test_commands_during_an_upgrade(cluster, gate, background):
    proxy = cluster.proxy
    upgrade = background(proxy.command, "upgrade")
    gate.wait_until_reached()
    assert over_tcp(proxy).status()["pid"] == proxy.process.pid and holders(proxy) == {"a", "b"}
    assert "an upgrade is under way" in complaint_of(proxy, "upgrade")
    assert "an upgrade is under way" in complaint_of(proxy, "drain", "app/a")
    with over_socket(proxy).connect() as reload:
        reload.send_request("/api/v1/reload", method="POST", body=b"")
        assert proxy.command("status").returncode == 0 and reload.is_quiet()
        gate.open()
        assert b"an upgrade came between" in reload.read_response().body
    assert upgrade.result(PATIENCE).returncode == 0
    proxy.follow_upgrade()
    proxy.wait_for_metric("ringway_config_reloads_total", 1, result="success")
    assert proxy.command("drain", "app/a").returncode == 0


def test_a_reload_that_waited_for_a_failed_upgrade_is_applied(cluster, gate):
    proxy = cluster.proxy
    proxy.signal(signal.SIGUSR2)
    gate.wait_until_reached()
    cluster.list_backends("abc")
    proxy.write_config()
    proxy.signal(signal.SIGHUP)
    [new] = set(proxy.processes()) - {proxy.process.pid}
    os.kill(new, signal.SIGKILL)
    wait_until(lambda: holders(proxy) == {"a", "b", "c"}, "the reload")


def test_stopping_during_an_upgrade_ends_both(proxy, gate, background):
    upgrade = background(complaint_of, proxy, "upgrade")
    gate.wait_until_reached()
    proxy.signal(signal.SIGTERM)
    assert "the proxy is stopping" in upgrade.result(PATIENCE)
    assert proxy.wait_for_exit() == 0


def test_stopping_ends_a_new_process_that_has_not_been_heard_from_yet(proxy, gate):
    """The old process stands still while the new one starts, and finds the signal before the news."""
    proxy.config["listeners"]["extra"] = make_listener()
    proxy.write_config()
    proxy.signal(signal.SIGUSR2)
    gate.wait_until_reached()
    proxy.signal(signal.SIGSTOP)
    try:
        os.waitpid(proxy.process.pid, os.WUNTRACED)
        proxy.signal(signal.SIGTERM)
        gate.open()
        proxy.wait_for_log("ready: version", count=2)
    finally:
        proxy.signal(signal.SIGCONT)
    assert proxy.wait_for_exit() == 0
    wait_until(lambda: not proxy.processes(), "the new process to end")
    assert refuses(proxy.address("extra"))


def test_the_new_process_takes_over_from_one_that_crashes(proxy, gate):
    proxy.signal(signal.SIGUSR2)
    gate.wait_until_reached()
    proxy.process.kill()
    proxy.process.wait(PATIENCE)
    gate.open()
    proxy.follow_upgrade()
    proxy.replaced.clear()
    assert holders(proxy) == {"a", "b"}
