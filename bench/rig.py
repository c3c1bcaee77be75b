"""Putting one proxy under load: the proxy on one core, wrk and the backends on another."""

import json
import math
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.processes import HOST, PATIENCE_SECONDS, Failed, Process, free_ports, listening, running
from bench.proxies import Proxy, Setup
from bench.visitors import as_lines, make_visitors
from bench.workloads import Workload

BACKENDS = 4


@dataclass(frozen=True)
class Site:
    """A running proxy and its backends."""

    setup: Setup
    origin: Process
    proxy: Process
    visitors_file: str

    def answered(self) -> list[int]:
        """How many requests each backend has answered so far, logins apart."""
        self.origin.check_running()
        assert self.origin.child.stdin and self.origin.child.stdout
        print(file=self.origin.child.stdin, flush=True)
        return [int(count) for count in self.origin.child.stdout.readline().split()]


@dataclass(frozen=True)
class Load:
    site: Site
    wrk: Process

    def pause(self) -> None:
        self.wrk.child.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.wrk.child.send_signal(signal.SIGCONT)

    def finish(self) -> float:
        """Stops the load and, if no request failed, returns the 99th percentile of latency in milliseconds."""
        self.site.proxy.check_running()
        self.wrk.check_running()
        self.resume()

        def interrupted() -> bool:
            # wrk sleeps on if the signal happens to reach its other thread.
            self.wrk.child.send_signal(signal.SIGINT)
            return self.wrk.child.poll() is not None

        self.site.proxy.wait_until(interrupted, "wrk to stop")
        try:
            summary = json.loads(self.wrk.log.read_text().strip().rpartition("\n")[2])
        except ValueError as error:
            raise Failed("wrk gave no summary") from error
        if errors := [f"{count} {kind}" for kind, count in summary["errors"].items() if count]:
            raise Failed(f"failed requests: {', '.join(errors)}")
        if summary["requests"] == 0 or summary["bytes"] < summary["requests"] * self.site.setup.workload.reply_bytes:
            raise Failed("replies were missing or short")
        if feature := self.site.setup.workload.feature:
            feature.verify(self.site.setup.admin_port, sum(self.site.answered()))
        return float(summary["p99_us"]) / 1000


@dataclass(frozen=True)
class Rig:
    origin_program: Path
    proxy_core: int
    load_core: int

    @contextmanager
    def site(self, proxy: Proxy, workload: Workload) -> Iterator[Site]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ringway-bench-")))
            port, admin_port, *backend_ports = free_ports(2 + BACKENDS)
            setup = Setup(workload, folder, port, admin_port, backend_ports)

            def start(name: str, command: list[str], core: int, talk: bool = False) -> Process:
                return stack.enter_context(running(command, core, folder / f"{name}.log", talk))

            origin = start("origin", [str(self.origin_program), *map(str, backend_ports)], self.load_core, talk=True)
            origin.wait_until(lambda: listening(backend_ports[-1]), "the backends to listen")
            server = start(proxy.name, [str(proxy.program), *proxy.arguments(setup)], self.proxy_core)
            server.wait_until(lambda: proxy.ready(setup), f"{proxy.name} to be ready")
            yield Site(setup, origin, server, write_visitors(setup))

    @contextmanager
    def load(self, site: Site, seconds: float) -> Iterator[Load]:
        """Yields once requests flow. The load lasts longer than `seconds`."""
        before = site.answered()
        command = wrk_command(site, seconds + PATIENCE_SECONDS)
        with running(command, self.load_core, site.setup.folder / "wrk.log") as wrk:
            wrk.wait_until(lambda: site.answered() != before, "a request to reach a backend")
            load = Load(site, wrk)
            try:
                yield load
            finally:
                load.resume()


def write_visitors(setup: Setup) -> str:
    workload = setup.workload
    visitors = make_visitors(workload.cookies, workload.path)
    if workload.feature:
        visitors = workload.feature.prepare(visitors, setup.port)
    return setup.write("visitors", as_lines(visitors))


def wrk_command(site: Site, seconds: float) -> list[str]:
    workload = site.setup.workload
    return [
        "wrk",
        "--threads=1",
        f"--connections={workload.connections}",
        f"--duration={math.ceil(seconds)}",
        f"--timeout={PATIENCE_SECONDS}",
        f"--script={Path(__file__).with_name('load.lua')}",
        f"http://{HOST}:{site.setup.port}",
        "--",
        site.visitors_file,
        str(workload.upload_bytes),
        "close" if workload.close else "keep-alive",
    ]
