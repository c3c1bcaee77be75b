"""Putting one proxy under load: the proxy on one core, the load and the backends on another."""

import math
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import tls
from bench.generators import Generator, generator_for
from bench.processes import HOST, PATIENCE_SECONDS, Failed, Process, free_ports, listening, running
from bench.proxies import Proxy, Setup
from bench.workloads import Workload

ORIGIN = "bench_origin"


@dataclass(frozen=True)
class Site:
    """A running proxy and its backends."""

    setup: Setup
    origin: Process
    proxy: Process
    generator: Generator

    def answered(self) -> list[int]:
        """How many requests each backend has answered so far, logins apart."""
        self.origin.check_running()
        assert self.origin.child.stdin and self.origin.child.stdout
        print(file=self.origin.child.stdin, flush=True)
        return [int(count) for count in self.origin.child.stdout.readline().split()]


@dataclass(frozen=True)
class Load:
    site: Site
    process: Process

    def pause(self) -> None:
        self.process.child.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.child.send_signal(signal.SIGCONT)

    def finish(self) -> float:
        """Stops the load and, if no request failed, returns the 99th percentile of latency in milliseconds."""
        self.site.proxy.check_running()
        self.process.check_running()
        self.resume()
        p99_us = self.site.generator.finish(self.process)
        setup, answered = self.site.setup, sum(self.site.answered())
        if self.site.generator.unverified_replies > answered:
            raise Failed("some replies came from no backend")
        if setup.workload.feature:
            setup.workload.feature.verify(setup.folder, setup.admin_port, answered)
        return p99_us / 1000


@contextmanager
def refusing_port() -> Iterator[int]:
    """It is held, so that nothing else comes to listen there."""
    with socket.socket() as holder:
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


@dataclass(frozen=True)
class Rig:
    build: Path
    certificate: Path
    proxy_core: int
    load_core: int

    @contextmanager
    def site(self, proxy: Proxy, workload: Workload) -> Iterator[Site]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ringway-bench-")))
            port, admin_port, *backend_ports = free_ports(2 + workload.backends)
            down_ports = [stack.enter_context(refusing_port()) for _ in range(workload.backends_down)]
            setup = Setup(workload, folder, port, admin_port, backend_ports + down_ports, self.certificate)

            def start(name: str, command: list[str], core: int | str, talk: bool = False) -> Process:
                command = tls.with_settings(folder, command)
                return stack.enter_context(running(command, core, folder / f"{name}.log", talk))

            arguments = [*(["--tls", self.certificate] if workload.backend_tls else []), *backend_ports]
            origin = start("origin", [str(self.build / ORIGIN), *map(str, arguments)], self.load_core, talk=True)
            origin.wait_until(lambda: listening(backend_ports[-1]), "the backends to listen")
            cores: int | str = self.proxy_core if workload.workers == 1 else f"{self.proxy_core},{self.load_core}"
            server = start(proxy.name, [str(proxy.program), *proxy.arguments(setup)], cores)
            server.wait_until(lambda: proxy.ready(setup), f"{proxy.name} to be ready")
            yield Site(setup, origin, server, generator_for(setup, self.build))

    @contextmanager
    def load(self, site: Site, seconds: float) -> Iterator[Load]:
        """Yields once there have been as many requests as connections. The load lasts longer than `seconds`."""
        enough = sum(site.answered()) + site.setup.workload.connections
        folder = site.setup.folder
        command = tls.with_settings(folder, site.generator.command(math.ceil(seconds + PATIENCE_SECONDS)))
        with running(command, self.load_core, folder / "load.log") as process:
            process.wait_until(lambda: sum(site.answered()) >= enough, "requests to reach the backends")
            load = Load(site, process)
            try:
                yield load
            finally:
                load.resume()
