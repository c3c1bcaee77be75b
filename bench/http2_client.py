"""Just enough of an HTTP/2 client to send batches of small requests and see each one end."""

import itertools
import socket
import struct

from bench.processes import Failed

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
INITIAL_WINDOW_SIZE = 4
WINDOW = 1 << 30  # more than a connection ever receives, so it needs no updates
STATUS_200 = b"\x88"  # in HPACK's static table


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def opening() -> bytes:
    """What a client sends first: the preface, and its windows."""
    settings = frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, WINDOW))
    return PREFACE + settings + frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", WINDOW))


def literal(text: str) -> bytes:
    """An HPACK string of under 255 bytes."""
    size = len(text)
    return bytes([size] if size < 127 else [127, size - 127]) + text.encode()


class Http2Client:
    """It leaves the server's windows uncounted, so its bodies must come to under 64 KiB in each batch."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.input = connection.makefile("rb")
        self.streams = itertools.count(1, 2)
        connection.sendall(opening())

    def close(self) -> None:
        self.input.close()

    def exchange(self, requests: list[tuple[dict[str, str], bytes]]) -> None:
        """Sends each request's fields and body at once, and waits until all have ended."""
        self.connection.sendall(b"".join(self.encode(fields, body) for fields, body in requests))
        unfinished = len(requests)
        while unfinished:
            kind, flags, payload = self.read_frame()
            if kind in (RST_STREAM, GOAWAY):
                raise Failed("an HTTP/2 request was cut off")
            if kind == HEADERS and not flags & END_STREAM and not payload.startswith(STATUS_200):
                raise Failed("an HTTP/2 request got no 200")
            if kind == SETTINGS and not flags & ACK:
                self.connection.sendall(frame(SETTINGS, ACK, 0))
            if kind in (HEADERS, DATA) and flags & END_STREAM:
                unfinished -= 1

    def encode(self, fields: dict[str, str], body: bytes) -> bytes:
        stream = next(self.streams)
        head = b"".join(b"\0" + literal(name.lower()) + literal(value) for name, value in fields.items())
        if not body:
            return frame(HEADERS, END_HEADERS | END_STREAM, stream, head)
        return frame(HEADERS, END_HEADERS, stream, head) + frame(DATA, END_STREAM, stream, body)

    def read_frame(self) -> tuple[int, int, bytes]:
        head = self.input.read(9)
        if len(head) < 9:
            raise Failed("an HTTP/2 connection ended early")
        return head[3], head[4], self.input.read(int.from_bytes(head[:3], "big"))
