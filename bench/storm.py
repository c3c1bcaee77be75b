"""A miss storm: the load on an origin when three caches behind Ringway grow to four."""

import argparse
import json
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from bench.client import connect, get
from bench.plot import line_chart
from bench.processes import HOST, PATIENCE_SECONDS, Failed, free_ports, listening, run_tool, running
from bench.proxies import find_program

OBJECTS = 3_000
RATE = 2_000  # requests a second
SECONDS_BEFORE, SECONDS_AFTER = 1, 12
STEP_SECONDS = 0.5
CACHES = 4
POOLS: dict[str, dict[str, object]] = {
    "modulo": {"ring": {"algorithm": "modulo"}},
    "ring": {},
    "ring, slow start of 8 s": {"slow_start": "8s"},
}


@contextmanager
def serving(command: list[str], folder: Path, port: int) -> Iterator[None]:
    with running(command, max(os.sched_getaffinity(0)), folder / f"{Path(command[0]).name}.log") as process:
        process.wait_until(lambda: listening(port), f"{command[0]} to listen")
        yield


@contextmanager
def nginx(folder: Path, port: int, http: str, location: str) -> Iterator[None]:
    folder.mkdir()
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ {temporary} {http} server {{ listen {HOST}:{port}; location / {{ {location} }} }} }}"""
    )
    with serving([str(find_program("nginx")), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], folder, port):
        yield


@dataclass(frozen=True)
class Tier:
    """Ringway, the caches and the origin."""

    ringway: Path
    folder: Path
    pool: dict[str, object]
    port: int
    admin_port: int
    origin_port: int
    cache_ports: list[int]

    def command(self, verb: str, caches: int) -> list[str]:
        """Writes a config with so many caches, and returns the command that acts on it."""
        backends = [{"name": f"cache{n}", "address": f"{HOST}:{port}"} for n, port in enumerate(self.cache_ports, 1)]
        config = {
            "admin": {"listen": f"{HOST}:{self.admin_port}"},
            "listeners": {"web": {"listen": f"{HOST}:{self.port}", "pool": "cache"}},
            "pools": {"cache": self.pool | {"key": "path", "backends": backends[:caches]}},
        }
        (self.folder / "ringway.yaml").write_text(json.dumps(config))
        return [str(self.ringway), verb, "--config", str(self.folder / "ringway.yaml")]

    @contextmanager
    def started(self) -> Iterator[None]:
        log = "log_format time $msec; access_log requests.log time;"
        store = "access_log off; proxy_cache_path store keys_zone=store:4m;"
        fetch = f"proxy_cache store; proxy_cache_valid 1h; proxy_pass http://{HOST}:{self.origin_port};"
        with ExitStack() as stack:
            stack.enter_context(nginx(self.folder / "origin", self.origin_port, log, "return 200 $uri;"))
            for port in self.cache_ports:
                stack.enter_context(nginx(self.folder / f"cache-{port}", port, store, fetch))
            stack.enter_context(serving(self.command("run", CACHES - 1), self.folder, self.port))
            yield

    def grow(self) -> None:
        done = subprocess.run(self.command("reload", CACHES), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        if done.returncode:
            raise Failed(f"the reload failed: {done.stderr.strip()}")

    def origin_times(self) -> list[float]:
        return [float(line) for line in (self.folder / "origin/requests.log").read_text().split()]


def fetch(connection: HTTPConnection, number: int) -> None:
    path = f"/objects/{number}"
    if (reply := get(connection, path)).status != 200 or reply.body != path.encode():
        raise Failed(f"{path} gave {reply.status}: {reply.body[:100]!r}")


def send_traffic(connection: HTTPConnection, seconds: int) -> None:
    """The same requests every time, at a steady rate. The nth object is asked for 1/n as often as the first."""
    numbers = random.Random(seconds).choices(range(OBJECTS), [1 / n for n in range(1, OBJECTS + 1)], k=seconds * RATE)
    start = time.monotonic()
    for sent, number in enumerate(numbers):
        if (ahead := start + sent / RATE - time.monotonic()) > 0:
            time.sleep(ahead)
        elif -ahead > STEP_SECONDS:
            raise Failed(f"this machine cannot keep up {RATE} requests a second")
        fetch(connection, number)


def origin_load(tier: Tier) -> list[tuple[float, float]]:
    """Requests a second in each step, by the time from the reload to the step's end."""
    with tier.started(), connect(tier.port) as connection:
        for number in range(OBJECTS):
            fetch(connection, number)
        time.sleep(STEP_SECONDS)  # keeps the filling out of the first step
        send_traffic(connection, SECONDS_BEFORE)
        grown_at = time.time()
        tier.grow()
        send_traffic(connection, SECONDS_AFTER)
    counts = Counter((at - grown_at) // STEP_SECONDS for at in tier.origin_times())
    steps = range(round(-SECONDS_BEFORE / STEP_SECONDS), round(SECONDS_AFTER / STEP_SECONDS))
    return [((step + 1) * STEP_SECONDS, counts[step] / STEP_SECONDS) for step in steps]


def run(scratch: Path) -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench storm", description=__doc__)
    add = parser.add_argument
    add("--ringway", type=Path, default="build/release/ringway", metavar="FILE", help="default: %(default)s")
    add("--plot", type=Path, default="docs/images/storm.svg", metavar="FILE", help="default: %(default)s")
    options = parser.parse_args()
    print("| Placement | Peak at the origin, requests a second | Misses in all |\n|---|--:|--:|", flush=True)
    lines = {}
    for number, (name, pool) in enumerate(POOLS.items()):
        (folder := scratch / str(number)).mkdir()
        port, admin_port, origin_port, *cache_ports = free_ports(3 + CACHES)
        lines[name] = origin_load(Tier(options.ringway, folder, pool, port, admin_port, origin_port, cache_ports))
        rates = [rate for _, rate in lines[name]]
        print(f"| {name} | {max(rates):,.0f} | {sum(rates) * STEP_SECONDS:,.0f} |", flush=True)
    title = f"Three caches grow to four, under {RATE:,} requests a second"
    line_chart(title, "Seconds since the reload", "Requests a second at the origin", lines).save(options.plot)
    return True


if __name__ == "__main__":
    run_tool(run)
