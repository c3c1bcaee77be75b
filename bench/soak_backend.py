"""A backend for the soak, with HTTP and UDP on one port. It notes each exchange that reaches it in a file."""

import os
import random
import socket
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.processes import HOST

TOKEN_BYTES = 16


def payload(token: str, size: int) -> bytes:
    return random.Random(token).randbytes(size)


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, port: int, receipts: str) -> None:
        self.receipts = os.open(receipts, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.datagrams = socket.socket(type=socket.SOCK_DGRAM)
        self.datagrams.bind((HOST, port))
        super().__init__((HOST, port), Handler)

    def note(self, token: bytes) -> None:
        os.write(self.receipts, token + b"\n")

    def echo_datagrams(self) -> None:
        while True:
            data, sender = self.datagrams.recvfrom(65536)
            self.note(data[:TOKEN_BYTES])
            self.datagrams.sendto(data, sender)


class Handler(BaseHTTPRequestHandler):
    """For /TOKEN/SIZE, a GET gives that payload. A POST and a WebSocket are echoed."""

    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        token, size = self.receive()
        if "Upgrade" not in self.headers:
            return self.answer(payload(token, size))
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n")
        self.close_connection = True
        while data := self.connection.recv(65536):
            self.wfile.write(data)

    def do_POST(self) -> None:
        self.answer(self.rfile.read(self.receive()[1]))

    def receive(self) -> tuple[str, int]:
        _, token, size = self.path.split("/")
        self.server.note(token.encode())
        return token, int(size)

    def answer(self, body: bytes) -> None:
        """In two parts, so that kills and upgrades find responses under way."""
        half = len(body) // 2
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body) + body[:half])
        time.sleep(0.05)
        self.wfile.write(body[half:])


if __name__ == "__main__":
    server = Server(int(sys.argv[1]), sys.argv[2])
    threading.Thread(target=server.echo_datagrams, daemon=True).start()
    server.serve_forever()
