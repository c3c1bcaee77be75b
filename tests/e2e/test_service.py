"""The proxy as a service: its ports, systemd, its limits, stopping, its log and its control socket."""

import fcntl
import os
import re
import resource
import signal
import socket
import stat
import subprocess
import time

import pytest

from harness import net
from harness.api import control_socket
from harness.backends import greeter
from harness.cluster import Cluster, holders, wait_for_health
from harness.config import make_config
from harness.observe import assert_relays, open_websocket, refuses, reloads, wait_for_reloads
from harness.peer import is_readable
from harness.proxy import BINARY, REPOSITORY
from harness.wait import PATIENCE, wait_until


@pytest.fixture
def unstarted(ringway, http_backend):
    return Cluster(ringway, http_backend, "ab", start=False)


def launch(proxy, *wrapper, stderr=None):
    """Starts the proxy through another program, or with its log going elsewhere."""
    proxy.process = subprocess.Popen([*wrapper, BINARY, "run", "--config", proxy.config_path],
                                     stdin=subprocess.DEVNULL, stderr=stderr, env=proxy.env)
    wait_until(proxy.is_ready, "/ready")


def failed_start(proxy):
    result = proxy.command("run")
    assert result.returncode == 1, result.stderr
    return result.stderr


# Ports

@pytest.mark.parametrize("family", ["ipv4", "unix"])
@pytest.mark.parametrize("holder", ["another program", "another Ringway"])
@pytest.mark.parametrize("setting", ["listeners.web.listen", "admin.listen"])
def test_a_taken_address_fails_start_up_and_names_the_setting(
        ringway, http_backend, new_address, setting, holder, family):
    taken, backend = new_address(family), http_backend("first")
    if holder == "another program":
        http_backend("first", taken)
    else:
        first = ringway(make_config([backend], listener={"listen": taken}))
    config = make_config([backend], listener={} if setting == "admin.listen" else {"listen": taken})
    if setting == "admin.listen":
        config["admin"] = {"listen": taken}
    assert re.search(f"{setting}.*{re.escape(str(taken))}.*in use", failed_start(ringway(config, start=False)))
    assert not refuses(taken)
    if holder == "another Ringway":
        assert first.fetch().backend == "first"


def test_a_reload_does_not_take_another_ringways_port(ringway, new_address):
    first, second = (ringway(make_config([new_address()])) for _ in range(2))
    second.config["listeners"]["web"]["listen"] = first.address()
    second.write_config()
    result = second.command("reload")
    assert result.returncode == 1 and "listeners.web.listen" in result.stderr


def test_a_second_proxy_with_the_same_file_fails_and_leaves_the_first_in_control(unstarted):
    proxy = unstarted.proxy.start()
    assert "already running" in failed_start(proxy)
    proxy.reload()
    assert reloads(proxy) == (1, 0)


@pytest.mark.parametrize("family", ["ipv4", "unix"])
def test_a_killed_proxy_can_be_started_again_at_once(ringway, http_backend, new_address, family):
    proxy = ringway(make_config([http_backend("a")], listener={"listen": new_address(family)}))
    assert proxy.connect().fetch().backend == "a"
    proxy.signal(signal.SIGKILL)
    proxy.wait_for_exit()
    assert proxy.command("reload").returncode == 1
    proxy.start().reload()
    assert proxy.fetch().backend == "a"


# systemd

class Manager:
    """The socket that systemd would listen on."""

    def __init__(self, sock, proxy):
        self.sock = sock
        path = str(proxy.directory / "notify")
        sock.bind(path)
        sock.settimeout(PATIENCE)
        proxy.env["NOTIFY_SOCKET"] = path

    def next_state(self):
        while True:
            for line in self.sock.recv(4096).decode().splitlines():
                if line.endswith("=1"):
                    return line.removesuffix("=1")


@pytest.fixture
def manager(cleanup, unstarted):
    return Manager(cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)), unstarted.proxy)


def test_systemd_is_told_of_readiness_reloads_and_stopping(unstarted, manager):
    proxy = unstarted.proxy.start(wait=False)
    assert manager.next_state() == "READY"
    assert proxy.is_ready() and holders(proxy) == {"a", "b"}
    proxy.reload()
    assert [manager.next_state(), manager.next_state()] == ["RELOADING", "READY"]
    proxy.write_file("broken")
    proxy.signal(signal.SIGHUP)
    assert [manager.next_state(), manager.next_state()] == ["RELOADING", "READY"]
    proxy.signal(signal.SIGTERM)
    assert manager.next_state() == "STOPPING"
    assert proxy.wait_for_exit() == 0


def test_systemd_is_told_when_a_reload_began(unstarted, manager):
    proxy = unstarted.proxy.start(wait=False)
    assert manager.next_state() == "READY"
    before = time.monotonic_ns() // 1000
    proxy.signal(signal.SIGHUP)
    told = dict(line.split("=") for line in manager.sock.recv(4096).decode().splitlines())
    assert told["RELOADING"] == "1"
    assert before <= int(told["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000


def test_readiness_waits_for_the_first_checks(unstarted, manager):
    unstarted.pool["health"] = {"type": "http", "path": "/held", "timeout": "1h"}
    unstarted["a"].hold()
    unstarted.proxy.write_config()
    unstarted.proxy.start(wait=False)
    wait_until(lambda: unstarted["a"].requests, "the first check")
    assert not is_readable(manager.sock, 0.1)
    unstarted["a"].release()
    assert manager.next_state() == "READY"


def test_a_failed_start_is_never_called_ready(unstarted, manager, cleanup):
    cleanup.enter_context(net.listen(unstarted.proxy.address()))
    failed_start(unstarted.proxy)
    while is_readable(manager.sock):
        assert b"READY=1" not in manager.sock.recv(4096)


def test_the_watchdog_is_fed_while_serving_and_while_stopping(unstarted, manager):
    proxy = unstarted.proxy
    proxy.env["WATCHDOG_USEC"] = "100000"
    proxy.config["stop"] = {"timeout": "1h"}
    proxy.write_config()
    proxy.start(wait=False)
    wait_until(lambda: manager.next_state() == "READY")
    assert [manager.next_state() for _ in range(5)] == ["WATCHDOG"] * 5

    unstarted["a"].hold()
    unstarted["b"].hold()
    client = proxy.connect()
    client.send_request()
    wait_until(lambda: unstarted["a"].requests or unstarted["b"].requests, "the request")
    proxy.signal(signal.SIGTERM)
    wait_until(lambda: manager.next_state() == "STOPPING")
    assert [manager.next_state() for _ in range(5)] == ["WATCHDOG"] * 5
    # A full socket would block the sender, as systemd's never does.
    manager.sock.close()
    client.reset()
    assert proxy.wait_for_exit() == 0


@pytest.fixture
def unit():
    """The unit's text, with the binary under test for the installed one."""
    text = (REPOSITORY / "systemd/ringway.service.in").read_text()
    return text.replace("@binary@", str(BINARY)).replace("@config@", "/etc/ringway/ringway.yaml")


def test_the_unit_passes_systemd_analyze(unit, tmp_path):
    (tmp_path / "ringway.service").write_text(unit)
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", tmp_path / "ringway.service"],
                            capture_output=True, text=True, timeout=3 * PATIENCE)
    # It exits with 0 after a line that it does not understand.
    complaints = [line for line in (result.stdout + result.stderr).splitlines() if "ringway" in line]
    assert (result.returncode, complaints) == (0, []), result.stderr


def test_the_unit_is_unprivileged_watched_and_may_bind_low_ports(unit):
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", unit))
    assert settings["Type"] == "notify"
    assert settings["WatchdogSec"] != "0"
    assert settings.get("DynamicUser") in ("yes", "true") or settings["User"] not in ("root", "0")
    assert settings["AmbientCapabilities"] == settings["CapabilityBoundingSet"] == "CAP_NET_BIND_SERVICE"
    assert settings["NoNewPrivileges"] in ("yes", "true")
    assert settings["ProtectSystem"] == "strict"
    assert settings["RuntimeDirectory"] == "ringway"
    assert settings["ExecReload"].startswith(f'"{BINARY}" reload')


def test_the_soft_descriptor_limit_is_raised(unstarted):
    proxy = unstarted.proxy
    launch(proxy, "prlimit", "--nofile=64:1000")
    assert resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
    assert proxy.metrics().value("process_max_fds") == 1000
    assert {client.fetch().status for client in [proxy.connect() for _ in range(100)]} == {200}


# Stopping

def test_ready_fails_first_and_accepting_goes_on_during_the_delay(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, top={"stop": {"delay": "1h"}}).proxy
    idle = proxy.connect()
    assert idle.fetch().status == 200
    proxy.signal(signal.SIGTERM)
    wait_until(lambda: proxy.admin("/ready").status == 503, "/ready to fail")
    assert proxy.admin("/healthz").status == 200
    assert (holders(proxy), idle.fetch().status) == ({"a", "b", "c"}, 200)
    assert proxy.command("reload").returncode == 1
    # A second signal does not wait.
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
def test_after_the_delay_listeners_close_and_work_in_flight_finishes(ringway, scripted_backend, number):
    backend = scripted_backend()
    proxy = ringway({**make_config([backend]), "stop": {"delay": "300ms", "timeout": "1h"}})
    websocket = open_websocket(proxy, backend)
    idle, client = proxy.connect(), proxy.connect()
    client.send_request()
    server, _ = backend.accept_request()

    began = time.monotonic()
    proxy.signal(number)
    wait_until(lambda: refuses(proxy.address()), "the listener to close")
    assert time.monotonic() - began > 0.27
    idle.expect_eof()
    assert proxy.admin("/ready").status == 503
    assert proxy.metrics().total("ringway_backend_active") == 2

    server.respond(body=b"late")
    response = client.read_response()
    assert response.body == b"late" and response.has_token("Connection", "close")
    client.expect_eof()
    assert_relays(*websocket)
    for end in (idle, client, *websocket):
        end.close()
    assert proxy.wait_for_exit() == 0


@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_work_that_outlasts_the_limit_is_cut(ringway, scripted_backend, protocol):
    backend = scripted_backend()
    proxy = ringway({**make_config([backend], protocol), "stop": {"delay": "150ms", "timeout": "250ms"}})
    client = proxy.connect()
    client.send_request()
    backend.accept_request()
    began = time.monotonic()
    proxy.signal(signal.SIGTERM)
    client.expect_end()
    assert time.monotonic() - began > 0.36
    assert proxy.wait_for_exit() == 0


def test_a_tcp_connection_goes_on_until_it_ends(ringway, tcp_backend):
    proxy = ringway({**make_config([tcp_backend("a")], "tcp"), "stop": {"timeout": "1h"}})
    client = proxy.connect()
    assert greeter(client) == "a"
    proxy.signal(signal.SIGTERM)
    wait_until(lambda: refuses(proxy.address()), "the listener to close")
    client.send(b"last")
    client.half_close()
    assert client.read_to_eof() == b"last"
    assert proxy.wait_for_exit() == 0


def test_idle_clients_do_not_hold_up_the_exit(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, top={"stop": {"timeout": "1h"}}).proxy
    silent, idle = proxy.connect(), proxy.connect()
    assert idle.fetch().status == 200
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0
    silent.expect_end()
    idle.expect_eof()


def test_sigterm_during_start_up_exits_cleanly(ringway, scripted_backend):
    backend = scripted_backend()
    proxy = ringway(make_config([backend], health={"type": "http", "timeout": "1h"}), start=False).start(wait=False)
    backend.accept_request()
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0


# The log

@pytest.mark.parametrize("reader", ["stalled", "gone"])
def test_the_logs_reader_holds_up_neither_traffic_nor_control_nor_exit(unstarted, cleanup, reader):
    proxy = unstarted.proxy
    proxy.config["log_level"] = "debug"
    proxy.write_config()
    reading, writing = (cleanup.enter_context(open(fd, mode, 0)) for fd, mode in zip(os.pipe(), ("rb", "wb")))
    writing.write(bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    if reader == "gone":
        reading.close()
    launch(proxy, stderr=writing)

    # Each problem is a line of the log.
    proxy.write_file("".join(f"unknown{number}: 1\n" for number in range(500)))
    for count in range(1, 7):
        proxy.signal(signal.SIGHUP)
        metrics = wait_for_reloads(proxy, count, "failure")
    if reader == "stalled":
        assert metrics.value("ringway_log_dropped_lines_total") > 0
    unstarted["a"].kill()
    assert holders(proxy) == {"b"}
    wait_for_health(proxy, "a", False)
    unstarted.reload("c")
    assert holders(proxy) == {"c"}
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0


# The control socket

def test_the_control_socket_is_private_under_any_umask_and_goes_at_exit(unstarted):
    proxy = unstarted.proxy.start(umask=0)
    path = control_socket(proxy)
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_uid) == (0o600, os.geteuid())
    assert path.parent.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH) == 0
    proxy.close()
    assert not path.exists()
