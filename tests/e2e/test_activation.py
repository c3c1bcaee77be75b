"""Listening sockets that systemd has opened, from the real systemd-socket-activate."""

import os
import signal

import pytest

from harness import net, udp
from harness.config import make_config, make_listener
from harness.observe import refuses
from harness.wait import PATIENCE


def activate(proxy, *addresses, options=()):
    """Returns once the sockets listen. The proxy starts when one of them is first used."""
    listens = [f"--listen={str(address).removeprefix('unix:')}" for address in addresses]
    settings = [f"--setenv={name}" for name in proxy.env if name == "XDG_RUNTIME_DIR" or name.endswith("SAN_OPTIONS")]
    proxy.start(wait=False, through=["systemd-socket-activate", *options, *settings, *listens])
    proxy.wait_for_log("^Listening on", count=len(addresses))


@pytest.mark.parametrize("family", ["ipv4", "ipv6", "unix"])
def test_a_socket_serves_from_the_first_connection_through_a_reload_and_upgrades(
        ringway, http_backend, new_address, family):
    address = new_address(family)
    proxy = ringway(make_config([http_backend()], listener={"listen": address}), start=False)
    activate(proxy, address, proxy.admin_address)
    assert proxy.fetch("/").status == 200
    proxy.reload()
    for workers in (3, 1):
        proxy.config["workers"] = workers
        assert proxy.upgrade().wait(PATIENCE) == 0
        assert {proxy.fetch("/").status for _ in range(10)} == {200} and proxy.is_ready()
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0
    assert family != "unix" or os.path.exists(address.host), "the path is systemd's"


def test_a_udp_socket_keeps_its_flows(ringway, _backend_maker, cleanup):
    backend = _backend_maker(udp.UdpBackend, udp.UdpBackend.kill)("a")
    proxy = ringway(make_config([backend], "udp"), start=False)
    activate(proxy, proxy.address(), options=["--datagram"])
    client = cleanup.enter_context(udp.connect(proxy.address()))
    assert udp.ask(client) == "a"
    # That one came before the socket was asked for the addresses that datagrams are sent to, so it is a flow apart.
    backend.received.clear()
    for change in (proxy.is_ready, proxy.reload, proxy.upgrade):
        change()
        assert udp.ask(client) == "a"
    assert len({sender for _, sender in backend.received}) == 1


def test_an_unused_socket_waits_for_a_later_file(ringway, http_backend):
    proxy = ringway(make_config([http_backend()]), start=False)
    spare = net.free_address()
    activate(proxy, spare)
    assert not refuses(spare)
    proxy.wait_for_log(f"no listener uses the socket on {spare}")
    assert proxy.fetch("/").status == 200
    proxy.upgrade()
    for _ in range(2):
        proxy.config["listeners"]["spare"] = make_listener(listen=spare)
        proxy.reload()
        assert proxy.fetch("/", listener="spare").status == 200
        del proxy.config["listeners"]["spare"]
        proxy.reload()


def test_a_socket_that_cannot_be_used_fails_start_up(ringway, http_backend, new_address, cleanup):
    proxy = ringway(make_config([http_backend()]), start=False)
    address = new_address("unix")
    activate(proxy, address, options=["--datagram"])
    cleanup.enter_context(udp.datagram_socket(address.family)).sendto(b"wake", address.sockaddr)
    assert proxy.wait_for_exit() == 1
    assert "descriptor 3 is no listening TCP, UDP or Unix socket" in proxy.log
