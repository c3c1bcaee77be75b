"""A soak: paced traffic of every protocol, while Ringway is reloaded and upgraded and its backends are killed."""

import argparse
import itertools
import json
import math
import os
import random
import secrets
import signal
import ssl
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from bench import soak_clients as clients
from bench import tls
from bench.client import connect, get, metric_total
from bench.processes import HOST, Failed, Process, free_ports, listening, run_tool, running, wait_until
from bench.soak_backend import TOKEN_BYTES

BACKENDS = "abcd"
LISTENERS = {"web": "http", "secure": "http", "stream": "tcp", "datagrams": "udp"}
CLIENTS_OF_EACH_KIND = 3
PAUSE_SECONDS = 0.03  # between one client's exchanges
STEP_SECONDS = 3  # between disturbances; longer than a UDP client waits, so a loss has one cause
MOST_WORKERS = 4
MEMORY_SLACK = 1.05


@dataclass(frozen=True)
class Span:
    began: float
    ended: float


@dataclass(frozen=True)
class Failure:
    kind: str
    token: str
    span: Span
    error: Exception


class Site:
    """Ringway and its backends, and what is done to them."""

    def __init__(self, ringway: Path, folder: Path, stack: ExitStack) -> None:
        names = [*LISTENERS, *BACKENDS, "admin"]
        self.ports = dict(zip(names, free_ports(len(names))))
        self.ringway = ringway
        self.folder = folder
        self.stack = stack
        self.certificate = tls.make_certificate(folder)
        self.workers = MOST_WORKERS
        self.done: Counter[str] = Counter()
        self.kills: list[tuple[str, Span]] = []
        self.backends = {name: self.start_backend(name) for name in BACKENDS}
        self.write_config()
        self.proxy = self.start("ringway", self.command("run"), "web")

    def start(self, name: str, command: list[str], port: str) -> Process:
        process = self.stack.enter_context(running(command, max(os.sched_getaffinity(0)), self.folder / f"{name}.log"))
        process.wait_until(lambda: listening(self.ports[port]), f"{name} to listen")
        return process

    def start_backend(self, name: str) -> Process:
        arguments = [str(self.ports[name]), str(self.folder / f"{name}.receipts")]
        return self.start(name, [sys.executable, "-m", "bench.soak_backend", *arguments], name)

    def write_config(self) -> None:
        """With new weights each time, so that rings are built again."""
        listeners: dict[str, dict[str, object]] = {
            name: {"listen": f"{HOST}:{self.ports[name]}", "protocol": protocol, "pool": protocol}
            for name, protocol in LISTENERS.items()
        }
        listeners["secure"]["tls"] = {"certificates": [{"cert": str(self.certificate)}]}
        listeners["datagrams"]["timeouts"] = {"flow": "3s"}
        backends = [
            {"name": name, "address": f"{HOST}:{self.ports[name]}", "weight": random.randint(1, 3)} for name in BACKENDS
        ]
        pool = {"key": "random", "health": {"type": "tcp", "interval": "500ms"}, "backends": backends}
        # Backends that are killed this often would all be held out, leaving a kill nothing to fail over to.
        pool["flapping"] = {"max_backoff": "off"}
        config = {
            "workers": self.workers,
            "admin": {"listen": f"{HOST}:{self.ports['admin']}"},
            "access_log": os.devnull,
            "listeners": listeners,
            "pools": {"http": pool | {"key": "path", "keepalive": {"idle": "3s"}}, "tcp": pool, "udp": pool},
        }
        (self.folder / "ringway.yaml").write_text(json.dumps(config))

    def command(self, verb: str) -> list[str]:
        return [str(self.ringway), verb, "--config", str(self.folder / "ringway.yaml")]

    def apply(self, verb: str) -> None:
        self.write_config()
        if (result := subprocess.run(self.command(verb), capture_output=True, text=True)).returncode:
            raise Failed(f"{result.stderr.strip()}\n{self.proxy.log.read_text()[-1000:]}")
        self.done[f"{verb}s"] += 1

    def reload(self) -> None:
        self.apply("reload")

    def upgrade(self, last: bool) -> None:
        """The last process has as many workers as the first, so that their descriptors compare."""
        self.workers = MOST_WORKERS if last else random.randint(1, MOST_WORKERS)
        self.apply("upgrade")

    def kill(self) -> None:
        """It is back a second later."""
        name, began = random.choice(BACKENDS), time.monotonic()
        self.backends[name].child.kill()
        self.backends[name].child.wait()
        self.kills.append((name, Span(began, time.monotonic())))
        self.done["kills"] += 1
        time.sleep(1)
        self.backends[name] = self.start_backend(name)

    def pid(self) -> int:
        with connect(self.ports["admin"]) as admin:
            return int(json.loads(get(admin, "/api/v1/status").body)["pid"])

    def metric(self, name: str) -> float:
        return metric_total(self.ports["admin"], name)

    def descriptors(self) -> int:
        """Without pipes, of which each worker keeps a few for splicing."""
        count = 0
        for descriptor in Path(f"/proc/{self.pid()}/fd").iterdir():
            with suppress(FileNotFoundError):
                count += not os.readlink(descriptor).startswith("pipe:")
        return count

    def fewest_descriptors(self, seconds: float) -> int:
        """Health checks come and go."""
        counts = []
        for _ in range(round(seconds * 10)):
            time.sleep(0.1)
            counts.append(self.descriptors())
        return min(counts)

    def stop(self) -> None:
        os.kill(self.pid(), signal.SIGTERM)
        wait_until(lambda: self.proxy.child.poll() is not None and not self.proxy.family(), "Ringway to stop")

    def reached_by(self, failure: Failure) -> set[str]:
        return {name for name in BACKENDS if failure.token in (self.folder / f"{name}.receipts").read_text()}

    def unexcused(self, failures: list[Failure]) -> list[Failure]:
        """All but those that were cut while a backend was killed, and that had reached no other backend."""

        def is_excused(failure: Failure) -> bool:
            reached = self.reached_by(failure)
            return isinstance(failure.error, (ConnectionError, HTTPException, ssl.SSLEOFError)) and any(
                kill.began < failure.span.ended and failure.span.began < kill.ended and reached <= {name}
                for name, kill in self.kills
            )

        return [failure for failure in failures if not is_excused(failure)]


class Traffic:
    def __init__(self, site: Site) -> None:
        context = ssl.create_default_context(cafile=site.certificate)
        context.check_hostname = False
        web, secure, stream, datagrams = (site.ports[name] for name in LISTENERS)
        self.kinds: dict[str, Callable[[], clients.Client]] = {
            "HTTP/1": lambda: clients.http1(web, random.choice([1] * 50 + [100])),
            "HTTPS": lambda: clients.http1(secure, random.randint(1, 40), context),
            "HTTP/2": lambda: clients.http2(web, random.randint(1, 200)),
            "WebSocket": lambda: clients.tunnel(web),
            "TCP": lambda: clients.tunnel(stream),
            "UDP": lambda: clients.udp(datagrams, random.randint(1, 300)),
        }
        self.verified: dict[str, list[int]] = {kind: [] for kind in self.kinds}
        self.failures: list[Failure] = []
        self.stopping = threading.Event()
        self.began = time.monotonic()

    @contextmanager
    def flowing(self) -> Iterator[None]:
        kinds = list(self.kinds) * CLIENTS_OF_EACH_KIND
        with ThreadPoolExecutor(len(kinds)) as threads:
            runs = [threads.submit(self.keep_sending, kind) for kind in kinds]
            try:
                yield
            finally:
                self.stopping.set()
        for each in runs:
            each.result()

    def keep_sending(self, kind: str) -> None:
        while not self.stopping.is_set():
            for exchange in self.kinds[kind]():
                if self.stopping.wait(PAUSE_SECONDS) or not self.attempt(kind, exchange):
                    break

    def attempt(self, kind: str, exchange: clients.Exchange) -> bool:
        token, began = secrets.token_hex(TOKEN_BYTES // 2), time.monotonic()
        try:
            self.verified[kind].append(exchange(token))
        except (OSError, HTTPException, clients.WrongBytes) as error:
            self.failures.append(Failure(kind, token, Span(began, time.monotonic()), error))
            return False
        return True


def disturb(site: Site, actions: list[Callable[[], None]], seconds: float) -> list[float]:
    """Takes the actions in turn. Returns the resident memory after each."""
    memory = []
    start = time.monotonic()
    for step, action in zip(range(1, math.ceil(seconds / STEP_SECONDS) + 1), itertools.cycle(actions)):
        action()
        time.sleep(max(start + step * STEP_SECONDS - time.monotonic(), 0))
        memory.append(site.metric("process_resident_memory_bytes") / 2**20)
    return memory


def report_traffic(site: Site, traffic: Traffic) -> bool:
    unexcused = site.unexcused(traffic.failures)
    failed, wrongly = (Counter(failure.kind for failure in each) for each in (traffic.failures, unexcused))
    print(", ".join(f"{count} {what}" for what, count in site.done.items()))
    print("\n| Protocol | Exchanges | MiB verified | Cut by a kill | Failed otherwise |\n|---|--:|--:|--:|--:|")
    for kind, sizes in traffic.verified.items():
        cut = failed[kind] - wrongly[kind]
        print(f"| {kind} | {len(sizes):,} | {sum(sizes) / 2**20:,.0f} | {cut} | {wrongly[kind]} |")
    for failure in unexcused[:20]:
        began, ended = failure.span.began - traffic.began, failure.span.ended - traffic.began
        reached = ", ".join(sorted(site.reached_by(failure))) or "no backend"
        print(f"{failure.kind}, from {began:.2f} to {ended:.2f} s, reached {reached}: {failure.error!r}")
    return not unexcused and all(traffic.verified.values())


def report_levels(memory: list[float], descriptors: tuple[int, int], old_processes: float) -> bool:
    """The first third of the last process's life is its warm-up."""
    third = max(len(memory) // 3, 1)
    earlier, later = statistics.median(memory[third:2 * third]), statistics.median(memory[-third:])
    print(f"\nResident memory in the last process's second and last third: {earlier:.1f} and {later:.1f} MiB")
    print(f"Descriptors at rest, before and after: {descriptors[0]} and {descriptors[1]}")
    print(f"Old processes left: {old_processes:.0f}")
    return later <= earlier * MEMORY_SLACK and descriptors[1] <= descriptors[0] and not old_processes


def run(scratch: Path) -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench soak", description=__doc__)
    add = parser.add_argument
    add("--ringway", type=Path, default="build/release/ringway", metavar="FILE", help="default: %(default)s")
    add("--minutes", type=float, default=10, metavar="N", help="default: %(default)s")
    options = parser.parse_args()
    if not 0.5 <= options.minutes < math.inf:
        parser.error("--minutes must be at least 0.5")
    with ExitStack() as stack:
        site = Site(options.ringway.absolute(), scratch, stack)
        before = site.fewest_descriptors(1)
        traffic = Traffic(site)
        print(f"Soaking for {options.minutes:g} minutes", flush=True)
        with traffic.flowing():
            disturb(site, [site.reload, lambda: site.upgrade(last=False), site.kill], options.minutes * 60 * 0.4)
            # An upgrade would hide a leak.
            site.upgrade(last=True)
            memory = disturb(site, [site.reload, site.kill], options.minutes * 60 * 0.6)
        after = site.fewest_descriptors(6)  # by when flows and keepalive connections have timed out
        passed = report_traffic(site, traffic)
        passed &= report_levels(memory, (before, after), site.metric("ringway_old_processes"))
        site.stop()
    print("passed" if passed else "FAILED")
    return passed


if __name__ == "__main__":
    run_tool(run)
