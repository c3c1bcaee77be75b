"""Timing what an operator does to pools of several sizes, and how long requests wait meanwhile."""

import itertools
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench.client import connect, get
from bench.features import POOL, Draft, Feature
from bench.processes import PATIENCE_SECONDS, Failed, listening, wait_until
from bench.proxies import Proxy, Setup
from bench.rig import Rig
from bench.workloads import Workload

COMMANDS = "commands"
POOL_SIZES = [10, 100, 1_000, 10_000]
TRICKLE_PAUSE_SECONDS = 0.002


@dataclass(frozen=True)
class Timing:
    command: str
    backends: int
    milliseconds: list[float]  # by round
    longest_wait_ms: float  # of the requests sent during all of its rounds


class ManyBackends(Feature):
    """Each has a name of its own, and so a place on the ring. They share the few real addresses."""

    def __init__(self, count: int) -> None:
        self.count = count

    def configure(self, draft: Draft) -> None:
        addresses = draft.pool["backends"]
        assert isinstance(addresses, list)
        numbered = zip(range(self.count), itertools.cycle(addresses))
        draft.pool["backends"] = [{"name": f"backend{number}", "address": address} for number, address in numbered]
        draft.pool["key"] = "path"
        draft.pool["health"] = {"type": "none"}


class Operator:
    """Acts on one running Ringway. `edited` differs from the file in service by one backend's weight."""

    def __init__(self, program: Path, setup: Setup) -> None:
        self.program = program
        self.admin_port = setup.admin_port
        self.file = setup.folder / "ringway.yaml"
        config = json.loads(self.file.read_text())
        config["pools"][POOL]["backends"][0]["weight"] = 2
        self.edited = Path(setup.write("edited.yaml", json.dumps(config, indent=2)))
        self.successor: int | None = None

    def actions(self) -> dict[str, Callable[[], object]]:
        """Each round drains another backend, as far as half the smallest pool, and `enable` brings the same back."""
        backends = [f"{POOL}/backend{number}" for number in range(POOL_SIZES[0] // 2)]
        to_drain, to_enable = itertools.cycle(backends), itertools.cycle(backends)
        return {
            "check": lambda: self.run("check", "--config", self.file),
            "plan": lambda: self.run("plan", self.file, self.edited),
            "explain": lambda: self.run("explain", "--config", self.file, "/basket"),
            "status": lambda: self.run("status", "--config", self.file),
            "scrape": self.scrape,
            "reload": self.reload,
            "drain": lambda: self.run("drain", "--config", self.file, next(to_drain)),
            "enable": lambda: self.run("enable", "--config", self.file, next(to_enable)),
            "upgrade": self.upgrade,
        }

    def run(self, command: str, *arguments: str | Path) -> str:
        try:
            result = subprocess.run(
                [self.program, command, *arguments], capture_output=True, timeout=3 * PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise Failed(f"ringway {command} took over {error.timeout:g} s") from error
        if result.returncode != 0:
            raise Failed(f"ringway {command} exited with {result.returncode}: {result.stderr[-1000:].decode().strip()}")
        return result.stdout.decode()

    def scrape(self) -> None:
        with connect(self.admin_port) as admin:
            if (status := get(admin, "/metrics").status) != 200:
                raise Failed(f"a scrape got {status}")

    def reload(self) -> None:
        """Swaps the two files, so that each reload has a change to make."""
        former = self.file.rename(self.file.with_suffix(".former"))
        self.edited.rename(self.file)
        former.rename(self.edited)
        self.run("reload", "--config", self.file)

    def upgrade(self) -> None:
        said = self.run("upgrade", "--config", self.file)
        if not (process := re.search(r"as process (\d+)", said)):
            raise Failed(f"ringway upgrade named no process: {said.strip()}")
        self.successor = int(process[1])

    def close(self) -> None:
        """The rig stops only the process that it started."""
        if self.successor:
            with suppress(ProcessLookupError):
                os.kill(self.successor, signal.SIGTERM)
            wait_until(lambda: not listening(self.admin_port), "the upgraded proxy to stop")


@contextmanager
def trickle(port: int) -> Iterator[list[float]]:
    """Sends one request after another, each with a new key. Yields a list that gains how many seconds each took."""
    waits: list[float] = []
    stopping = threading.Event()

    def send() -> None:
        with connect(port) as connection:
            while not waits or not stopping.wait(TRICKLE_PAUSE_SECONDS):
                start = time.monotonic()
                if (status := get(connection, f"/{len(waits)}/128").status) != 200:
                    raise Failed(f"a request got {status}")
                waits.append(time.monotonic() - start)

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send)
        try:
            yield waits
        finally:
            stopping.set()
        sending.result()


def milliseconds_for(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return (time.monotonic() - start) * 1000


def time_commands(rig: Rig, ringway: Proxy, rounds: int) -> list[Timing]:
    timings = []
    for size in POOL_SIZES:
        workload = Workload(COMMANDS, "http", connections=1, feature=ManyBackends(size))
        with rig.site(ringway, workload) as site, closing(Operator(ringway.program, site.setup)) as operator:
            for command, action in operator.actions().items():
                with trickle(site.setup.port) as waits:
                    milliseconds = [milliseconds_for(action) for _ in range(rounds)]
                timings.append(Timing(command, size, milliseconds, max(waits) * 1000))
    return timings
