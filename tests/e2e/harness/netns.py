"""Hosts around a router, each a network namespace, joined to nothing outside.

The namespaces are nameless and held by descriptors, so they cannot collide, and go with the test even if it is killed.
"""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.net import Address, free_port

_CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def _require(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _open_current():
    return open("/proc/thread-self/ns/net", "rb")


@contextmanager
def _moved(function, *args):
    with _open_current() as previous:
        _require(function(*args, _CLONE_NEWNET))
        try:
            yield
        finally:
            _require(_libc.setns(previous.fileno(), _CLONE_NEWNET))


class Namespace:
    """One with loopback up. It lasts until `cleanup` unwinds. The test is skipped if it may not make one."""

    def __init__(self, cleanup):
        try:
            with _moved(_libc.unshare):
                self._file = cleanup.enter_context(_open_current())
        except PermissionError:
            pytest.skip("making network namespaces needs root, with CAP_SYS_ADMIN")
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        self.ip("link set lo up")

    def entered(self):
        """Moves this thread here for a `with` block. Sockets, threads and processes that it makes meanwhile stay."""
        return _moved(_libc.setns, self._file.fileno())

    def ip(self, *commands):
        with self.entered():
            subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)

    def sysctl(self, name, value):
        """Sets net.NAME, which is this namespace's own."""
        with self.entered():
            Path("/proc/sys/net", *name.split(".")).write_text(str(value))


class Host(Namespace):
    """Has the address `host` on eth0, and reaches all others through the router, where its link is `port`."""

    def __init__(self, cleanup, router, number):
        super().__init__(cleanup)
        self.host, self.port, gateway = f"198.18.{number}.2", f"port{number}", f"198.18.{number}.1"
        router.ip(f"link add {self.port} type veth peer name eth0 netns {self.path}",
                  f"address add {gateway}/24 dev {self.port}", f"link set {self.port} up")
        self.ip(f"address add {self.host}/24 dev eth0", "link set eth0 up", f"route add default via {gateway}")

    def free_address(self):
        return Address(self.host, free_port())


class Network:
    """A router and the host `home`, which the test's thread is in from now on. Make it before any server or proxy."""

    def __init__(self, cleanup):
        self._cleanup = cleanup
        self._hosts = 0
        self.router = Namespace(cleanup)
        self.router.sysctl("ipv4.ip_forward", 1)
        self.home = self.add_host()
        cleanup.enter_context(self.home.entered())

    def add_host(self):
        self._hosts += 1
        return Host(self._cleanup, self.router, self._hosts)

    @contextmanager
    def dropping(self, *selectors):
        """Within the block the router silently drops the packets that match any of these `ip rule` selectors."""
        self.router.ip(*(f"rule add {selector} blackhole" for selector in selectors))
        yield
        self.router.ip(*(f"rule del {selector} blackhole" for selector in selectors))

    def cut_off(self, host):
        """As `dropping`, for everything to and from a host."""
        return self.dropping(f"to {host.host}", f"from {host.host}")
