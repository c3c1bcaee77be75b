"""UDP clients and backends."""

import socket
import threading

from harness.wait import PATIENCE


def datagram_socket(family=socket.AF_INET):
    sock = socket.socket(family, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    return sock


def connect(address, source=None):
    """A socket that takes datagrams from `address` only. `source` is the 127.x.y.z to come from."""
    sock = datagram_socket(address.family)
    sock.settimeout(PATIENCE)
    if source:
        sock.bind((source, 0))
    sock.connect(address.sockaddr)
    return sock


def ask(sock, data=b"who"):
    """Sends a datagram and returns the next that comes, as text."""
    sock.send(data)
    return sock.recv(65536).decode()


class UdpBackend:
    """Answers every datagram with its name.

    received   (bytes, sender) for each datagram
    handler    handler(bytes) gives the list of datagrams to answer with
    """

    def __init__(self, name, address):
        self.name = name
        self.address = address
        self.received = []
        self.handler = lambda _data: [name.encode()]
        self.start()

    def start(self):
        """Listens again after kill(), on the same address."""
        self._sock = datagram_socket(self.address.family)
        self._sock.bind(self.address.sockaddr)
        self._alive = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def kill(self):
        """When this returns, its port is unreachable."""
        if self._alive:
            self._alive = False
            self._sock.sendto(b"", self.address.sockaddr)
            self._thread.join(PATIENCE)
            self._sock.close()

    def send(self, data, to):
        self._sock.sendto(data, to)

    def _serve(self):
        while True:
            data, sender = self._sock.recvfrom(65536)
            if not self._alive:
                return
            self.received.append((data, sender))
            for answer in self.handler(data):
                self.send(answer, sender)
