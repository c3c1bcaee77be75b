"""The programs that make the load: how each is started, stopped and checked."""

import json
import signal
from abc import ABC, abstractmethod
from pathlib import Path

from bench import tls
from bench.processes import HOST, PATIENCE_SECONDS, Failed, Process, wait_until
from bench.proxies import Setup
from bench.visitors import BROWSER_FIELDS, GRPC_FIELDS, GRPC_MESSAGE, WEBSOCKET_FIELDS, Visitor, as_lines, make_visitors

UDP_LOAD = "bench_udp_load"
HANDSHAKE_LOAD = "bench_handshake_load"
WEBSOCKET_LOAD = "bench_websocket_load"


def visitors_for(setup: Setup) -> list[Visitor]:
    workload = setup.workload
    visitors = make_visitors(workload.cookies, workload.path, workload.padding_bytes)
    return workload.feature.prepare(visitors, setup.port) if workload.feature else visitors


class Generator(ABC):
    """Made once the proxy is running."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.workload = setup.workload
        self.url = f"{'https' if self.workload.tls else 'http'}://{HOST}:{setup.port}"
        self.unverified_replies = 0  # those that only a backend's count can tell from the proxy's own errors

    @abstractmethod
    def command(self, seconds: int) -> list[str]:
        """Makes load for at least this long."""

    def finish(self, process: Process) -> float:
        """Stops the load and, if no request failed, returns the 99th percentile of latency in microseconds."""
        interrupt(process)
        try:
            summary = json.loads(process.log.read_text().strip().rpartition("\n")[2])
        except ValueError as error:
            raise Failed("the load gave no summary") from error
        if errors := [f"{count} {kind}" for kind, count in summary["errors"].items() if count]:
            raise Failed(f"failed requests: {', '.join(errors)}")
        if summary["requests"] == 0 or summary["bytes"] < summary["requests"] * self.workload.reply_bytes:
            raise Failed("replies were missing or short")
        return float(summary["p99_us"])


def interrupt(process: Process) -> None:
    def interrupted() -> bool:
        # wrk sleeps on if the signal happens to reach its other thread.
        process.child.send_signal(signal.SIGINT)
        return process.child.poll() is not None

    wait_until(interrupted, "the load to stop")


class Wrk(Generator):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.visitors_file = setup.write("visitors", as_lines(visitors_for(setup)))

    def command(self, seconds: int) -> list[str]:
        return [
            "wrk",
            "--threads=1",
            f"--connections={self.workload.connections}",
            f"--duration={seconds}",
            f"--timeout={PATIENCE_SECONDS}",
            f"--script={Path(__file__).with_name('load.lua')}",
            self.url,
            "--",
            self.visitors_file,
            str(self.workload.upload_bytes),
            "close" if self.workload.close else "keep-alive",
            "\r\n".join(BROWSER_FIELDS),
        ]


class H2load(Generator):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        visitors = visitors_for(setup)
        self.cookies = visitors[0].cookies
        self.uris_file = setup.write("uris", "".join(f"{self.url}/{each.sid}{each.path}\n" for each in visitors))
        self.requests_file = setup.folder / "requests.tsv"
        self.message_file = setup.folder / "message"
        self.message_file.write_bytes(GRPC_MESSAGE)

    def command(self, seconds: int) -> list[str]:
        self.requests_file.write_text("")  # it appends
        fields = GRPC_FIELDS if self.workload.grpc else [*BROWSER_FIELDS, f"Cookie: {self.cookies}"]
        return [
            "h2load",
            f"--clients={self.workload.connections}",
            f"--max-concurrent-streams={self.workload.streams}",
            f"--duration={seconds}",
            "--npn-list=h2",
            f"--tls13-ciphers={tls.CIPHER}",
            f"--groups={tls.GROUP}",
            f"--input-file={self.uris_file}",
            f"--log-file={self.requests_file}",
            *([f"--data={self.message_file}"] if self.workload.grpc else []),
            *(f"--header={field}" for field in fields),
        ]

    def finish(self, process: Process) -> float:
        """Interrupted, it gives no summary. A failed request shows in its log, or as a client that is gone for good."""
        process.wait_until(lambda: self.requests_file.stat().st_size > 0, "h2load to log requests")
        process.wait_until(lambda: process.sockets() >= self.workload.connections, "every client to be connected")
        interrupt(process)
        for agreed in [f"Cipher: {tls.CIPHER}", "Application protocol: h2"]:
            if agreed not in process.log.read_text():
                raise Failed(f"h2load did not report {agreed!r}")
        rows = [line.split("\t") for line in self.requests_file.read_text().split("\n")[:-1]]
        if failed := sum(status != "200" for _, status, _ in rows):
            raise Failed(f"failed requests: {failed} status")
        if self.workload.grpc:  # a call that fails has status 200 too
            self.unverified_replies += len(rows)
        waits = sorted(float(wait) for _, _, wait in rows)
        return waits[len(waits) * 99 // 100]


class OwnLoad(Generator):
    """One of this folder's programs, which run until they are interrupted."""

    def __init__(self, setup: Setup, program: Path, what_to_send: str) -> None:
        super().__init__(setup)
        self.program = program
        self.what_to_send = what_to_send

    def command(self, seconds: int) -> list[str]:
        return [str(self.program), str(self.setup.port), str(self.workload.connections), self.what_to_send]


def write_requests(setup: Setup, fields: list[str]) -> str:
    return setup.write("requests", "".join(visitor.request(fields) + "\0" for visitor in visitors_for(setup)))


def generator_for(setup: Setup, build: Path) -> Generator:
    workload = setup.workload
    if workload.protocol == "udp":
        return OwnLoad(setup, build / UDP_LOAD, str(workload.reply_bytes))
    if workload.tls and workload.close:
        return OwnLoad(setup, build / HANDSHAKE_LOAD, write_requests(setup, ["Connection: close"]))
    if workload.websocket:
        return OwnLoad(setup, build / WEBSOCKET_LOAD, write_requests(setup, WEBSOCKET_FIELDS))
    return H2load(setup) if workload.http2 else Wrk(setup)
