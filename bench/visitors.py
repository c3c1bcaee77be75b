"""Who the load pretends to be: what differs from one of its requests to the next."""

import random
from dataclasses import dataclass

BROWSER_FIELDS = [
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "Accept-Encoding: gzip, deflate, br",
    "Accept-Language: en-GB,en;q=0.9",
    "Referer: https://www.example.com/shop/basket",
    "Sec-Fetch-Site: same-origin",
    "Sec-Fetch-Mode: navigate",
]
GRPC_FIELDS = [
    "content-type: application/grpc",
    "te: trailers",
    "grpc-accept-encoding: identity, deflate, gzip",
    "grpc-timeout: 30S",
]
GRPC_MESSAGE = b"\0" + (123).to_bytes(4, "big") + b"x" * 123
WEBSOCKET_FIELDS = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: cmluZ3dheS1iZW5jaC13cw==",
]
PADDING_COOKIE_BYTES = 256


@dataclass(frozen=True)
class Visitor:
    sid: str
    path: str
    host: str = "www.example.com"
    pin: str | None = None  # as NAME=VALUE
    padding: tuple[str, ...] = ()  # further cookies, half of them before the sid

    @property
    def cookies(self) -> str:
        usual = ["theme=dark", f"sid={self.sid}", self.pin, "consent=necessary"]
        return "; ".join(filter(None, [*self.padding[::2], *usual, *self.padding[1::2]]))

    def request(self, fields: list[str]) -> str:
        lines = [f"GET {self.path} HTTP/1.1", f"Host: {self.host}", *fields, *BROWSER_FIELDS, f"Cookie: {self.cookies}"]
        return "\r\n".join([*lines, "", ""])


def make_visitors(count: int, path: str, padding_bytes: int = 0) -> list[Visitor]:
    draw = random.Random(1)
    padding = tuple(
        f"tracker{number}={draw.randbytes(PADDING_COOKIE_BYTES).hex()}"[:PADDING_COOKIE_BYTES - len("; ")]
        for number in range(padding_bytes // PADDING_COOKIE_BYTES)
    )
    return [Visitor(draw.randbytes(16).hex(), path, padding=padding) for _ in range(count)]


def as_lines(visitors: list[Visitor]) -> str:
    """The file that load.lua reads."""
    return "".join(f"{visitor.host} {visitor.path} {visitor.cookies}\n" for visitor in visitors)
