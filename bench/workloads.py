"""The kinds of traffic that are measured."""

from dataclasses import dataclass, replace
from typing import Literal

from bench.features import AccessLog, Feature, Pins, Routes, Spill

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Workload:
    name: str
    protocol: Literal["http", "tcp", "udp"]  # what the proxy is told; the load on tcp is HTTP too
    connections: int
    path: str = "/128"  # one of origin.cpp's
    reply_bytes: int = 128
    upload_bytes: int = 0
    close: bool = False  # a new client connection for each request
    tls: bool = False
    streams: int = 1  # at once on each connection; more than one means HTTP/2
    cookies: int = 4096
    padding_bytes: int = 0  # of further cookies in each request
    websocket: bool = False  # each message and its answer count as a request
    grpc: bool = False
    backend_tls: bool = False
    backend_http2: bool = False
    backends: int = 4  # that are up
    backends_down: int = 0  # further ones, which refuse connections
    workers: int = 1
    feature: Feature | None = None  # with one, Ringway is measured with it and without
    description: str = ""  # what the name and the numbers do not say

    @property
    def http2(self) -> bool:
        """Its load cannot vary cookies, so it is keyed on the path."""
        return self.streams > 1

    @property
    def bulk(self) -> bool:
        return max(self.reply_bytes, self.upload_bytes) >= MIB

    @property
    def logged(self) -> bool:
        """The one feature that the peers are given too."""
        return isinstance(self.feature, AccessLog)

    @property
    def plain(self) -> "Workload":
        return replace(self, feature=None)


HTTP_256 = Workload("http-256", "http", 256)

WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("http-64", "http", 64),
        HTTP_256,
        Workload("http-1024", "http", 1024),
        Workload("http-close", "http", 64, close=True),
        Workload("http-16k", "http", 256, "/16k", 16 * KIB),
        Workload("http-chunked", "http", 256, "/chunked", 4 * KIB),
        Workload("http-1m", "http", 16, "/1m", MIB),
        # Each cookie's request is built beforehand, body included.
        Workload("upload-1m", "http", 16, upload_bytes=MIB, cookies=64),
        Workload("tcp-256", "tcp", 256),
        Workload("tcp-1m", "tcp", 16, "/1m", MIB),
        replace(HTTP_256, name="https-256", tls=True),
        Workload("tls-handshake", "http", 64, close=True, tls=True),
        Workload("http2", "http", 16, tls=True, streams=16),
        Workload("udp", "udp", 256),
        replace(HTTP_256, name="cookies-8k", cookies=512, padding_bytes=8 * KIB),
        Workload(
            "websocket", "http", 256, "/socket", websocket=True,
            description="a request is a message of 128 bytes and its answer",
        ),
        Workload(
            "grpc", "http", 16, "/Get", tls=True, streams=16, grpc=True, backend_http2=True,
            description="unary calls over TLS, and in clear text to the backends",
        ),
        replace(
            HTTP_256, name="backend-tls", backend_tls=True,
            description="verified TLS to the backends, on connections that are kept",
        ),
        replace(
            HTTP_256, name="backend-http2", backend_http2=True,
            description="HTTP/1.1 from clients and HTTP/2 to the backends, which nginx speaks only by grpc_pass",
        ),
        replace(
            HTTP_256, name="backends-1000", backends=1000,
            description="each backend has a port of its own, and no proxy checks their health",
        ),
        replace(
            HTTP_256, name="half-down", backends_down=4,
            description="four of eight backends refuse connections; nginx learns it from requests, the rest by checks",
        ),
        Workload("http-5000", "http", 5000),
        replace(
            HTTP_256, name="two-workers", workers=2,
            description="the workers may use two cores, and share one of them with the load and the backends",
        ),
        replace(HTTP_256, name="http-pinned", feature=Pins()),
        replace(HTTP_256, name="http-spill", feature=Spill()),
        replace(HTTP_256, name="http-routes", feature=Routes(1000)),
        replace(
            HTTP_256, name="http-logged", feature=AccessLog(),
            description="a line of JSON to a file for each request; HAProxy cannot buffer them",
        ),
    ]
}
