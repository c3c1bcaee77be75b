"""Who the load pretends to be: what differs from one of its requests to the next."""

import random
from dataclasses import dataclass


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
