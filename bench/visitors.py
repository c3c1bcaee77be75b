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


@dataclass(frozen=True)
class Visitor:
    sid: str
    path: str
    host: str = "www.example.com"
    pin: str | None = None  # as NAME=VALUE

    @property
    def cookies(self) -> str:
        return "; ".join(filter(None, ["theme=dark", f"sid={self.sid}", self.pin, "consent=necessary"]))


def make_visitors(count: int, path: str) -> list[Visitor]:
    draw = random.Random(1)
    return [Visitor(draw.randbytes(16).hex(), path) for _ in range(count)]


def as_lines(visitors: list[Visitor]) -> str:
    """The file that load.lua reads."""
    return "".join(f"{visitor.host} {visitor.path} {visitor.cookies}\n" for visitor in visitors)
