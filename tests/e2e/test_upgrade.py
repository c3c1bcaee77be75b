"""Replacing the running process: its connections, its sockets, and the time in which old and new both run."""

import os
import random
import shutil
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import net
from harness.api import control_socket, json_of, output_of, over_socket, over_tcp
from harness.config import make_config, make_listener, make_pool
from harness.load import Load, number_of
from harness.messages import assert_same
from harness.observe import assert_relays, assert_stays, open_websocket, refuses
from harness.proxy import BINARY
from harness.resources import cpu_seconds
from harness.upgrades import Gate, Installation, Notices
from harness.wait import PATIENCE, wait_until


@pytest.fixture
def slow(scripted_backend):
    return scripted_backend("slow")


@pytest.fixture
def make_proxy(ringway, http_backend, slow):
    """The listener `web` answers by itself, and `held` leads to the scripted backend. Keywords are top-level."""
    def make(start=True, **top):
        config = make_config([http_backend("a")])
        config["listeners"]["held"] = make_listener("held")
        config["pools"]["held"] = make_pool([slow])
        return ringway({**config, **top}, start=start)

    return make


@pytest.fixture
def proxy(make_proxy):
    return make_proxy()


def close_both(ends):
    for end in ends:
        end.close()


def open_files(process):
    names = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            names.append(os.readlink(link))
    return names


def old_processes(proxy):
    return {old["pid"]: old["active"] for old in over_tcp(proxy).status()["old_processes"]}


def test_five_upgrades_under_load_lose_nothing(make_proxy, slow):
    proxy = make_proxy(workers=4)
    [backend] = proxy.config["pools"]["app"]["backends"]
    websocket = open_websocket(proxy, slow, "held")
    pieces = [random.Random(number).randbytes(60_000) for number in range(5)]
    download = proxy.connect("held")
    download.send_request()
    source, _ = slow.accept_request()
    source.respond(200, f"Content-Length: {sum(map(len, pieces))}", body=None)
    assert download.read_response_head().status == 200

    with Load(proxy, clients=6, method="POST", reconnect=True) as load:
        for workers, piece in zip([2, 4, 2, 2, 4], pieces):
            load.wait_for_more(40)
            proxy.config["workers"] = workers
            proxy.upgrade()
            assert proxy.metrics().value("ringway_workers") == workers
            assert_relays(*websocket)
            source.send(piece)
            assert_same(download.read(len(piece)), piece)
        load.wait_for_more(40)
    assert load.failures == []
    assert sorted(map(number_of, backend.requests)) == sorted(result.number for result in load.results)
    close_both([*websocket, download])
    assert [old.wait(PATIENCE) for old in proxy.replaced] == [0] * 5
    assert proxy.processes() == [proxy.process.pid]


def test_connections_queued_on_every_socket_are_served_by_fewer_workers(make_proxy, background):
    proxy = make_proxy(start=False, workers=4)
    gate = Gate(proxy, Installation(proxy))
    proxy.start()
    gate.close()
    proxy.config["workers"] = 1
    upgrade = background(proxy.upgrade)
    gate.wait_until_reached()
    proxy.signal(signal.SIGSTOP)
    try:
        os.waitpid(proxy.process.pid, os.WUNTRACED)
        clients = [proxy.connect() for _ in range(40)]
        gate.open()
        assert {client.fetch("/").status for client in clients} == {200}
    finally:
        proxy.signal(signal.SIGCONT)
    upgrade.result(PATIENCE)


def test_the_signal_the_api_and_the_command_all_upgrade(proxy):
    proxy.signal(signal.SIGUSR2)
    proxy.follow_upgrade()
    answer = over_socket(proxy).ok("POST", "/api/v1/upgrade")
    proxy.follow_upgrade()
    assert answer["changes"][0].endswith(f"now serves, as process {proxy.process.pid}")
    printed = output_of(proxy, "upgrade")
    proxy.follow_upgrade()
    assert printed.endswith(f"now serves, as process {proxy.process.pid}\nupgraded\n")
    assert over_tcp(proxy).call("POST", "/api/v1/upgrade").status == 403
    assert proxy.fetch("/").status == 200


def test_the_binary_behind_a_symlink_is_looked_up_each_time(make_proxy, tmp_path):
    proxy = make_proxy(start=False)
    installation = Installation(proxy)
    proxy.start()
    for target in (shutil.copy(BINARY, tmp_path / "next"), BINARY):
        installation.point_at(target)
        proxy.upgrade()
        assert Path(f"/proc/{proxy.process.pid}/exe").resolve() == target.resolve()
    (tmp_path / "next").unlink()


def test_a_request_in_flight_is_answered_and_its_connection_closed(proxy, slow):
    client = proxy.connect("held")
    client.send_request(method="POST", body=b"order")
    server, _ = slow.accept_request()
    old = proxy.upgrade()
    server.respond()
    response = client.read_response()
    assert response.status == 200 and response.has_token("Connection", "close")
    client.close()
    assert old.wait(PATIENCE) == 0


def test_status_and_a_drain_count_every_old_process(proxy, slow, background):
    first = open_websocket(proxy, slow, "held")
    eldest = proxy.upgrade()
    second = [open_websocket(proxy, slow, "held") for _ in range(2)]
    elder = proxy.upgrade()
    api = over_tcp(proxy)
    assert old_processes(proxy) == {eldest.pid: 1, elder.pid: 2}
    assert api.backends("active", "held") == {"slow": 3}
    assert {each["name"]: each["active"] for each in api.status()["listeners"]} == {"web": 0, "held": 3}
    assert proxy.metrics().value("ringway_old_processes") == 2
    lines = [line.split() for line in output_of(proxy, "status").splitlines() if line.startswith("old process ")]
    told = {int(words[2]): " ".join(words[-2:]) for words in lines}
    assert told == {eldest.pid: "1 connection", elder.pid: "2 connections"}

    drain = background(json_of, proxy, "drain", "held/slow", "--wait")
    wait_until(lambda: api.backends("state", "held") == {"slow": "drain"}, "the drain to begin")
    for ends in second:
        close_both(ends)
    assert elder.wait(PATIENCE) == 0
    wait_until(lambda: old_processes(proxy) == {eldest.pid: 1}, lambda: old_processes(proxy))
    assert_stays(lambda: not drain.done(), 0.3)
    close_both(first)
    assert drain.result(PATIENCE)["complete"]
    proxy.wait_for_metric("ringway_old_processes", 0)


def test_an_old_process_that_is_killed_counts_no_longer(proxy, slow):
    open_websocket(proxy, slow, "held")
    proxy.upgrade()
    old = proxy.replaced.pop()
    old.kill()
    old.wait(PATIENCE)
    proxy.wait_for_metric("ringway_old_processes", 0)
    assert over_tcp(proxy).backends("active", "held") == {"slow": 0}


def test_the_grace_ends_what_is_left(make_proxy, slow):
    proxy = make_proxy(upgrade={"grace": "400ms"})
    client, _ = open_websocket(proxy, slow, "held")
    began = time.monotonic()
    old = proxy.upgrade()
    client.expect_end()
    assert time.monotonic() - began > 0.35
    assert old.wait(PATIENCE) == 0


def test_stopping_gives_old_processes_the_stop_timeout_and_waits_for_them(make_proxy, slow):
    proxy = make_proxy(stop={"timeout": "1h"})
    finishing = open_websocket(proxy, slow, "held")
    proxy.config["stop"] = {"timeout": "100ms"}
    eldest = proxy.upgrade()
    cut, _ = open_websocket(proxy, slow, "held")
    proxy.config["stop"] = {"timeout": "1h"}
    elder = proxy.upgrade()
    path = control_socket(proxy)

    proxy.signal(signal.SIGTERM)
    cut.expect_end()
    assert elder.wait(PATIENCE) == 0
    assert_relays(*finishing)
    assert proxy.process.poll() is None
    close_both(finishing)
    assert (eldest.wait(PATIENCE), proxy.wait_for_exit()) == (0, 0)
    assert not path.exists()


def test_old_processes_stop_even_if_the_delay_is_cut_short(proxy, slow):
    client, _ = open_websocket(proxy, slow, "held")
    proxy.config["stop"] = {"delay": "1h"}
    old = proxy.upgrade()
    proxy.signal(signal.SIGTERM)
    wait_until(lambda: not proxy.is_ready(), "the delay to begin")
    proxy.signal(signal.SIGTERM)
    client.expect_end()
    assert (proxy.wait_for_exit(), old.wait(PATIENCE)) == (0, 0)


def test_old_processes_follow_a_rotation_of_the_access_log(make_proxy, slow, tmp_path):
    log, rotated = tmp_path / "access.log", tmp_path / "access.log.1"
    proxy = make_proxy(access_log=log)
    websocket = open_websocket(proxy, slow, "held")
    old = proxy.upgrade()
    log.rename(rotated)
    proxy.signal(signal.SIGUSR1)
    wait_until(lambda: log.exists() and str(rotated) not in open_files(old), "the old process to let go of the file")
    close_both(websocket)
    old.wait(PATIENCE)
    assert (rotated.read_text(), len(log.read_text().splitlines())) == ("", 1)


def test_a_unix_listener_keeps_its_path_until_the_last_process_stops(make_proxy, new_address):
    proxy = make_proxy(start=False)
    proxy.config["listeners"]["web"]["listen"] = address = new_address("unix")
    proxy.write_config()
    proxy.start()
    inode = os.stat(address.host).st_ino
    for _ in range(2):
        assert proxy.upgrade().wait(PATIENCE) == 0
        assert os.stat(address.host).st_ino == inode
        assert proxy.fetch("/").status == 200
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0
    assert not os.path.exists(address.host)


def test_listeners_and_the_admin_port_come_and_go(proxy, slow, new_address):
    listeners = proxy.config["listeners"]
    listeners["local"] = make_listener(listen=new_address("unix"))
    proxy.reload()
    websocket = open_websocket(proxy, slow, "held")
    gone = [proxy.address("held"), proxy.admin_address]
    path = Path(listeners.pop("local")["listen"].host)
    del listeners["held"]
    listeners["extra"] = make_listener()
    proxy.config["admin"] = {"listen": net.free_address()}
    proxy.upgrade()

    assert [proxy.fetch("/", listener=name).status for name in listeners] == [200, 200]
    assert proxy.is_ready()
    wait_until(lambda: all(map(refuses, gone)) and not path.exists(), "the removed listeners to close")
    assert_relays(*websocket)


def test_no_process_spins_on_a_socket_that_it_has_let_go_of(make_proxy, slow):
    proxy = make_proxy(start=False)
    proxy.config["listeners"]["datagrams"] = make_listener(protocol="udp")
    proxy.write_config()
    proxy.start()
    for _ in range(2):
        open_websocket(proxy, slow, "held")
        proxy.upgrade()
    # Nobody takes these, so every shared socket stays readable.
    proxy.signal(signal.SIGSTOP)
    with net.connect(proxy.admin_address), socket.socket(type=socket.SOCK_DGRAM) as sock:
        for _ in range(8):
            proxy.connect()
        sock.sendto(b"unread", proxy.address("datagrams").sockaddr)
        try:
            assert_rests(proxy.replaced)
        finally:
            proxy.signal(signal.SIGCONT)
    assert_rests([proxy.process, *proxy.replaced])


def assert_rests(processes):
    def rested():
        before = sum(cpu_seconds(process) for process in processes)
        time.sleep(0.25)
        return sum(cpu_seconds(process) for process in processes) - before < 0.015

    wait_until(rested, "a quarter of a second with next to no CPU time")


def test_upgrades_pass_on_no_descriptor_that_is_not_needed(proxy):
    def sockets():
        return sum("socket:" in name for name in open_files(proxy.process))

    before = sockets()
    for _ in range(3):
        proxy.upgrade()
    wait_until(lambda: sockets() <= before, lambda: f"{before} sockets, of {sockets()}")


def test_systemd_hears_of_the_new_main_process_and_then_only_from_it(make_proxy, slow, cleanup):
    proxy = make_proxy(start=False)
    notices = Notices(proxy)
    cleanup.callback(notices.close)
    proxy.env["WATCHDOG_USEC"] = "1000000"
    proxy.start(through=["sh", "-c", 'WATCHDOG_PID=$$ exec "$@"', "sh"])
    notices.wait_for(proxy.process.pid, "WATCHDOG=1")
    websocket = open_websocket(proxy, slow, "held")
    old, new = proxy.upgrade().pid, proxy.process.pid
    notices.wait_for(new, "WATCHDOG=1")
    close_both(websocket)
    proxy.replaced[0].wait(PATIENCE)
    proxy.signal(signal.SIGTERM)
    notices.wait_for(new, "STOPPING=1")
    assert proxy.wait_for_exit() == 0

    turn = notices.heard.index((old, f"MAINPID={new}")) + 1
    assert {pid for pid, _ in notices.heard[:turn]} == {old}
    assert {pid for pid, _ in notices.heard[turn:]} == {new}
    assert (new, "READY=1") in notices.heard and (old, "STOPPING=1") not in notices.heard
