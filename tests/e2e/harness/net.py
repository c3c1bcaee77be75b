"""Loopback addresses, free ports and sockets."""

import random
import socket
from dataclasses import dataclass
from pathlib import Path

from harness.wait import PATIENCE

# Ports come from below the kernel's own range, so no outgoing connection can take one that a test was given.
_FIRST_EPHEMERAL = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
_PORTS = range(max(1024, _FIRST_EPHEMERAL - 12000), _FIRST_EPHEMERAL)
_claims = []


@dataclass(frozen=True)
class Address:
    """A host and port, or with no port the path of a Unix socket. str() spells it as a configuration does."""

    host: str
    port: int | None = None

    @classmethod
    def parse(cls, text):
        if text.startswith("unix:"):
            return cls(text.removeprefix("unix:"))
        host, _, port = text.rpartition(":")
        return cls(host.strip("[]"), int(port))

    @property
    def family(self):
        if self.port is None:
            return socket.AF_UNIX
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @property
    def sockaddr(self):
        return self.host if self.port is None else (self.host, self.port)

    def __str__(self):
        if self.port is None:
            return f"unix:{self.host}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _can_bind(family, kind, sockaddr):
    try:
        with socket.socket(family, kind) as probe:
            probe.bind(sockaddr)
    except OSError:
        return False
    return True


HAS_IPV6 = _can_bind(socket.AF_INET6, socket.SOCK_STREAM, ("::1", 0))


def _claim(port):
    """Binds an abstract Unix socket named for the port: a lock among all test processes, which dies with its holder."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0ringway-test-port-{port}")
    except OSError:
        claim.close()
        return False
    _claims.append(claim)
    return True


def _is_unused(port):
    hosts = [(socket.AF_INET, "127.0.0.1")] + [(socket.AF_INET6, "::1")] * HAS_IPV6
    kinds = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
    return all(_can_bind(family, kind, (host, port)) for family, host in hosts for kind in kinds)


def free_port():
    """A loopback port, TCP and UDP, that is this test's alone until it ends, whether or not anything listens on it."""
    for port in random.SystemRandom().sample(_PORTS, 100):
        if _claim(port) and _is_unused(port):
            return port
    raise RuntimeError(f"no free port in {_PORTS}")


def release_ports():
    while _claims:
        _claims.pop().close()


def free_address(host="127.0.0.1"):
    """An address that refuses connections until the test listens on it."""
    return Address(host, free_port())


def listen(address, backlog=512):
    if address.family == socket.AF_UNIX:
        Path(address.host).unlink(missing_ok=True)
    return socket.create_server(address.sockaddr, family=address.family, backlog=backlog)


def connect(address, source=None):
    """A connected socket. `source` is the address to come from: any of 127.0.0.0/8 will do."""
    sock = socket.socket(address.family)
    try:
        sock.settimeout(PATIENCE)
        if source:
            sock.bind((source, 0))
        sock.connect(address.sockaddr)
    except OSError:
        sock.close()
        raise
    return sock
