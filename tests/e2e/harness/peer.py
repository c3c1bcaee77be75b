"""One end of a connection, a client's or a backend's: exact bytes out, and bytes or strictly read HTTP/1 in."""

import re
import select
import socket
import struct

from harness import messages
from harness.messages import Malformed, Request, Response
from harness.wait import PATIENCE

_BEYOND_KERNEL_BUFFERS = 160 * 2**20


class Closed(ConnectionError):
    """The other side finished sending before what was being read had come."""


class Peer:
    """Every call blocks until it is done, and raises TimeoutError if nothing moves for PATIENCE."""

    def __init__(self, sock):
        self.sock = sock
        self._buffer = bytearray()
        sock.settimeout(PATIENCE)
        if sock.family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    # Sending and closing

    def send(self, data):
        rest = memoryview(data)
        while rest:
            rest = rest[self.sock.send(rest):]

    def send_until_stalled(self, unit):
        """Sends `unit` over and over until the other side stops taking it, as it must.

        Returns how many were begun, and what is unsent of the last.
        """
        poll = select.poll()
        poll.register(self.sock, select.POLLOUT)
        count, rest = 0, b""
        while poll.poll(250):
            if not rest:
                count, rest = count + 1, memoryview(unit)
                assert count * len(unit) < _BEYOND_KERNEL_BUFFERS, "the sender was never stalled"
            rest = rest[self.sock.send(rest):]
        return count, rest

    def half_close(self):
        self.sock.shutdown(socket.SHUT_WR)

    def close(self):
        self.sock.close()

    def reset(self):
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.sock.close()

    # Reading bytes

    def _fill(self):
        data = self.sock.recv(1 << 18)
        self._buffer += data
        return bool(data)

    def _need_more(self):
        if not self._fill():
            raise Closed(f"closed with {len(self._buffer)} bytes unread: {bytes(self._buffer[:200])!r}")

    def read(self, size):
        while len(self._buffer) < size:
            self._need_more()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def read_some(self):
        """At least one byte, or none once the other side has finished."""
        if not self._buffer:
            self._fill()
        return self.read(len(self._buffer))

    def read_until(self, delimiter):
        """The bytes before the delimiter, which is consumed too."""
        while (at := self._buffer.find(delimiter)) < 0:
            self._need_more()
        return self.read(at + len(delimiter))[:at]

    def read_to_eof(self):
        """Everything up to an orderly close. A reset raises ConnectionResetError."""
        while self._fill():
            pass
        return self.read(len(self._buffer))

    def read_to_end(self):
        """Everything up to a close or a reset."""
        try:
            return self.read_to_eof()
        except ConnectionResetError:
            return self.read(len(self._buffer))

    def is_quiet(self, seconds=0):
        """Whether the connection is open with nothing to read, and stays so for this long."""
        return not self._buffer and not is_readable(self.sock, seconds)

    def expect_eof(self):
        """The other side closes in good order, with no more bytes."""
        rest = self.read_to_eof()
        assert rest == b"", f"expected a close, got {rest[:200]!r}"

    def expect_end(self):
        """The other side closes or resets, with no more bytes."""
        rest = self.read_to_end()
        assert rest == b"", f"expected a close or reset, got {rest[:200]!r}"

    def expect_reset(self):
        """The other side resets, after any bytes."""
        try:
            rest = self.read_to_eof()
        except ConnectionResetError:
            return
        raise AssertionError(f"expected a reset, got an orderly close after {rest[:200]!r}")

    # Reading HTTP

    def _read_lines(self):
        lines = []
        while (line := self.read_until(b"\n")) != b"\r":
            if not line.endswith(b"\r"):
                raise Malformed(f"bare LF after {line[:200]!r}")
            lines.append(line[:-1].decode("latin-1"))
        return lines

    def read_request_head(self):
        return Request.parse(self._read_lines() or [""])

    def read_response_head(self):
        return Response.parse(self._read_lines() or [""])

    def read_chunk(self):
        """One chunk's data; empty for the last chunk, whose trailers stay unread. Extensions are malformed."""
        line = self.read_until(b"\r\n")
        if not re.fullmatch(rb"[0-9a-fA-F]+", line):
            raise Malformed(f"malformed chunk line {line[:200]!r}")
        data = self.read(int(line, 16))
        if data and self.read(2) != b"\r\n":
            raise Malformed("no CRLF after a chunk")
        return data

    def read_chunked(self, size):
        """Whole chunks that add up to `size` bytes, however they were cut."""
        data = bytearray()
        while len(data) < size:
            more = self.read_chunk()
            assert more, f"the body ended after {len(data)} of {size} bytes"
            data += more
        return bytes(data)

    def read_body(self, message):
        """Reads the rest of the body that `message`'s head announces into it, and returns the message."""
        length, coding = message.get("Content-Length"), message.get("Transfer-Encoding")
        if coding is not None:
            if coding != "chunked" or length is not None:
                raise Malformed(f"bad framing in {message}")
            message.body = b"".join(iter(self.read_chunk, b""))
            message.trailers = messages.parse_fields(self._read_lines())
        elif length is not None:
            if not re.fullmatch("[0-9]+", length):
                raise Malformed(f"bad length in {message}")
            message.body = self.read(int(length))
        elif isinstance(message, Response):
            message.body = self.read_to_eof()
        return message

    def read_request(self):
        return self.read_body(self.read_request_head())

    def read_response(self, method="GET"):
        """The next response, interim or final, to a request with this method."""
        response = self.read_response_head()
        if method == "HEAD" or response.status < 200 or response.status in (204, 304):
            return response
        return self.read_body(response)

    # Whole messages, with the arguments of messages.request and messages.response

    def send_request(self, *args, **options):
        self.send(messages.request(*args, **options))

    def respond(self, *args, **options):
        self.send(messages.response(*args, **options))

    def fetch(self, *args, **options):
        self.send_request(*args, **options)
        return self.read_response(options.get("method", "GET"))


def is_readable(sock, seconds=0):
    poll = select.poll()
    poll.register(sock, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
