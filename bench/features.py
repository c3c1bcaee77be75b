"""Features of Ringway whose cost is measured: how each is turned on, and how the load comes to use it."""

import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.client import connect, get, metric_total
from bench.processes import Failed, wait_until
from bench.visitors import Visitor

POOL = "app"
ACCESS_LOG = "access.log"


@dataclass(frozen=True)
class Draft:
    """The parts of Ringway's configuration that a feature may edit, and the folder that holds the file."""

    listener: dict[str, object]
    pool: dict[str, object]
    folder: Path
    top_level: dict[str, object] = field(default_factory=dict)


class Feature:
    most_cost = 0.05  # the target: CPU per request over the plain case's, less 1

    def configure(self, draft: Draft) -> None:
        pass

    def prepare(self, visitors: list[Visitor], port: int) -> list[Visitor]:
        """The visitors as they use this feature. The proxy is running."""
        return visitors

    def verify(self, folder: Path, admin_port: int, answered: int) -> None:
        """Fails unless the load's requests, of which this many were answered, did use it."""


class Pins(Feature):
    def configure(self, draft: Draft) -> None:
        secret = draft.folder / "pin.secret"
        secret.touch(mode=0o600)
        secret.write_text(secrets.token_hex(32) + "\n")
        draft.pool["pin"] = {"secret_file": secret.name}

    def prepare(self, visitors: list[Visitor], port: int) -> list[Visitor]:
        with connect(port) as connection:
            def log_in(visitor: Visitor) -> Visitor:
                cookies = get(connection, f"/login/{visitor.sid}").headers.get_all("Set-Cookie") or []
                pins = [cookie.partition(";")[0] for cookie in cookies if cookie.startswith(f"ringway_{POOL}=")]
                if not pins:
                    raise Failed("a login got no pin")
                return replace(visitor, pin=pins[0])

            return [log_in(visitor) for visitor in visitors]

    def verify(self, folder: Path, admin_port: int, answered: int) -> None:
        pinned = metric_total(admin_port, "ringway_backend_pinned_total")
        if pinned < answered:
            raise Failed(f"only {pinned:.0f} of {answered} requests were pinned")


class Spill(Feature):
    def configure(self, draft: Draft) -> None:
        draft.pool["spill"] = {}


class AccessLog(Feature):
    most_cost = 0.15

    def configure(self, draft: Draft) -> None:
        draft.top_level["access_log"] = ACCESS_LOG

    def verify(self, folder: Path, admin_port: int, answered: int) -> None:
        lines = 0
        with (folder / ACCESS_LOG).open("rb") as log:
            def complete() -> bool:
                nonlocal lines
                lines += log.read().count(b"}\n")
                return lines >= answered

            wait_until(complete, f"all {answered} requests to be logged")  # the last ones wait in a batch


class Routes(Feature):
    """A quarter each by exact host, by wildcard, by path prefix under one host, and by path prefix alone."""

    def __init__(self, count: int) -> None:
        self.count = count

    @staticmethod
    def match(number: int) -> dict[str, str]:
        return [
            {"host": f"shop{number}.example.com"},
            {"host": f"*.tenant{number}.example.com"},
            {"host": "www.example.com", "path_prefix": f"/section{number}/"},
            {"path_prefix": f"/api/service{number}/"},
        ][number % 4]

    def configure(self, draft: Draft) -> None:
        del draft.listener["pool"]  # so that a request that matches no route fails the round
        draft.listener["routes"] = [self.match(number) | {"pool": POOL} for number in range(self.count)]

    def prepare(self, visitors: list[Visitor], port: int) -> list[Visitor]:
        def aim(visitor: Visitor, match: dict[str, str]) -> Visitor:
            host = match.get("host", visitor.host).replace("*", "app")
            return replace(visitor, host=host, path=match.get("path_prefix", "").removesuffix("/") + visitor.path)

        return [aim(visitor, self.match(number % self.count)) for number, visitor in enumerate(visitors)]
