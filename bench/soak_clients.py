"""The soak's clients: one for each protocol, each of which compares every byte that comes back."""

import random
import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from typing import BinaryIO

from bench.http2_client import (
    ACK, DATA, END_HEADERS, END_STREAM, GOAWAY, HEADERS, PING, RST_STREAM, SETTINGS, frame, opening,
)
from bench.processes import HOST, PATIENCE_SECONDS
from bench.soak_backend import payload

# A client holds a connection, and yields functions that each make one exchange on it. Such a function is given a token
# and returns how many bytes it verified. It raises ConnectionError or IncompleteRead if the exchange was cut.
Exchange = Callable[[str], int]
Client = Iterator[Exchange]


class WrongBytes(Exception):
    pass


def verify(got: bytes, expected: bytes) -> int:
    if not expected.startswith(got):
        raise WrongBytes(f"{len(got)} bytes came that differ from the {len(expected)} expected")
    if len(got) < len(expected):
        raise ConnectionError(f"cut after {len(got)} of {len(expected)} bytes")
    return len(got)


def some_size() -> int:
    """From 2 bytes to 1 MiB, and mostly small."""
    return int(2 ** random.uniform(1, 20))


def http1(port: int, requests: int, tls: ssl.SSLContext | None = None) -> Client:
    def exchange(token: str) -> int:
        body = payload(token, some_size())
        upload = random.random() < 0.3
        connection.request("POST" if upload else "GET", f"/{token}/{len(body)}", body if upload else None)
        response = connection.getresponse()
        if response.status != 200:
            raise ConnectionError(f"status {response.status}")
        return verify(response.read(len(body) + 1), body)

    with closing(
        HTTPSConnection(HOST, port, timeout=PATIENCE_SECONDS, context=tls)
        if tls
        else HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
    ) as connection:
        yield from [exchange] * requests


class Http2:
    """One stream at a time. Response fields are not decoded: only a 200 has the right body."""

    def __init__(self, sock: socket.socket, reader: BinaryIO) -> None:
        self.sock = sock
        self.reader = reader
        self.stream = -1
        self.going_away = False
        sock.sendall(opening())

    def read(self, size: int) -> bytes:
        if len(data := self.reader.read(size)) < size:
            raise ConnectionError("the connection was closed")
        return data

    def exchange(self, token: str) -> int:
        expected = payload(token, some_size())
        fields = {":method": "GET", ":scheme": "http", ":authority": HOST, ":path": f"/{token}/{len(expected)}"}
        block = "".join(f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in fields.items())
        self.stream += 2
        self.sock.sendall(frame(HEADERS, END_STREAM | END_HEADERS, self.stream, block.encode()))
        body = bytearray()
        while True:
            head = self.read(9)
            kind, flags, data = head[3], head[4], self.read(int.from_bytes(head[:3]))
            if kind in (SETTINGS, PING) and not flags & ACK:
                self.sock.sendall(frame(kind, ACK, 0, data if kind == PING else b""))
            self.going_away |= kind == GOAWAY
            # The proxy's own errors are short and in text.
            if kind == DATA and not body and data.startswith(b"50") and not expected.startswith(data):
                raise ConnectionError(data.decode(errors="replace").strip())
            body += data if kind == DATA else b""
            if kind == RST_STREAM or (kind in (DATA, HEADERS) and flags & END_STREAM):
                return verify(bytes(body), expected)


def http2(port: int, requests: int) -> Client:
    connection: Http2 | None = None

    def exchange(token: str) -> int:
        nonlocal connection
        if not connection:
            sock.connect((HOST, port))
            connection = Http2(sock, reader)
        return connection.exchange(token)

    with socket.socket() as sock, sock.makefile("rb") as reader:
        sock.settimeout(PATIENCE_SECONDS)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(requests):
            yield exchange
            if connection and connection.going_away:
                return


def tunnel(port: int) -> Client:
    """Asks for a WebSocket and has bytes echoed for up to 15 s. To a `tcp` listener it is all just bytes."""

    def exchange(token: str) -> int:
        with socket.create_connection((HOST, port), PATIENCE_SECONDS) as sock, sock.makefile("rb") as reader:
            fields = f"Host: {HOST}\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
            sock.sendall(f"GET /{token}/0 HTTP/1.1\r\n{fields}\r\n".encode())
            if b" 101 " not in (line := reader.readline()):
                raise ConnectionError(f"no upgrade: {line!r}")
            while reader.readline().strip():
                pass
            total = 0
            for _ in range(random.randint(1, 150)):
                sock.sendall(message := random.randbytes(min(some_size(), 65536)))
                total += verify(reader.read(len(message)), message)
                time.sleep(0.1)
            return total

    yield exchange


def udp(port: int, datagrams: int) -> Client:
    def exchange(token: str) -> int:
        sock.send(message := token.encode() + payload(token, min(some_size(), 8192)))
        try:
            echo = sock.recv(65536)
        except TimeoutError:
            raise ConnectionError("the datagram was lost") from None
        if echo != message:
            raise WrongBytes("another datagram came back")
        return len(echo)

    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.settimeout(2)
        sock.connect((HOST, port))
        yield from [exchange] * datagrams
