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
    feature: Feature | None = None  # with one, Ringway alone is measured, with it and without
    by_default: bool = True

    @property
    def http2(self) -> bool:
        """Its load cannot vary cookies, so it is keyed on the path."""
        return self.streams > 1

    @property
    def bulk(self) -> bool:
        return max(self.reply_bytes, self.upload_bytes) >= MIB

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
        Workload("http-chunked", "http", 256, "/chunked", 4 * KIB, by_default=False),
        Workload("http-1m", "http", 16, "/1m", MIB),
        # Each cookie's request is built beforehand, body included.
        Workload("upload-1m", "http", 16, upload_bytes=MIB, cookies=64),
        Workload("tcp-256", "tcp", 256),
        Workload("tcp-1m", "tcp", 16, "/1m", MIB),
        replace(HTTP_256, name="https-256", tls=True),
        Workload("tls-handshake", "http", 64, close=True, tls=True),
        Workload("http2", "http", 16, tls=True, streams=16),
        Workload("udp", "udp", 256),
        replace(HTTP_256, name="http-pinned", feature=Pins()),
        replace(HTTP_256, name="http-spill", feature=Spill()),
        replace(HTTP_256, name="http-routes", feature=Routes(1000)),
        replace(HTTP_256, name="http-logged", feature=AccessLog()),
    ]
}
