"""Sends mixed traffic through an instrumented binary, for profile-guided optimisation. The argument is its folder."""

import json
import os
import random
import socket
import ssl
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.client import connect
from bench.features import POOL, Draft, Pins, Routes
from bench.http2_client import Http2Client
from bench.processes import HOST, PATIENCE_SECONDS, free_ports, listening, running
from bench.tls import make_certificate
from bench.visitors import GRPC_FIELDS, GRPC_MESSAGE, Visitor, make_visitors

CONNECTIONS = 200
REQUESTS_EACH = 100
VISITORS = 1000
PINNED = 250
SIDE_VISITS = 30  # of each kind: TLS, UDP, HTTP/2, HTTP/2 to backends, gRPC
BATCHES = 25  # on an HTTP/2 connection
COMMON_FIELDS = {
    "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Accept": "*/*",
    "Accept-Language": "en-US,en;q=0.5",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Connection": "keep-alive",
    "Origin": "https://shop.example",
    "Cache-Control": "no-cache",
    "X-Request-Id": "7f3c1a52-0d7e-4c1b-9a55-1c2d3e4f5a6b",
    "Sec-Fetch-Dest": "empty",
    "Priority": "u=4",
}


def browser_fields(draw: random.Random, visitor: Visitor) -> dict[str, str]:
    fields = dict(draw.sample(sorted(COMMON_FIELDS.items()), draw.randint(4, len(COMMON_FIELDS))))
    if draw.random() < 0.9:
        fields["Cookie"] = visitor.cookies
    return fields


def visit(
    port: int, requests: int, draw: random.Random, visitors: list[Visitor], tls: ssl.SSLContext | None = None
) -> None:
    with connect(port, tls) as connection:
        for left in reversed(range(requests)):
            visitor = draw.choice(visitors)
            fields = browser_fields(draw, visitor) | {"Host": visitor.host}
            if left == 0:
                fields["Connection"] = "close"
            path = visitor.path + draw.choices(["128", "16k", "chunked", "1m"], [880, 60, 55, 5])[0]
            body = draw.choices([None, bytes(500), bytes(300_000)], [900, 95, 5])[0]
            connection.request("GET" if body is None else "POST", path, body, fields)
            connection.getresponse().read()


def http2_request(draw: random.Random, visitor: Visitor, grpc: bool) -> tuple[dict[str, str], bytes]:
    if grpc:
        fields = dict(field.split(": ") for field in GRPC_FIELDS) | {"cookie": visitor.cookies}
        page, body = "Get", GRPC_MESSAGE
    else:
        fields = browser_fields(draw, visitor)
        fields.pop("Connection", None)
        page = draw.choices(["128", "16k", "chunked", "1m"], [900, 50, 48, 2])[0]
        body = draw.choices([b"", bytes(500)], [9, 1])[0]
        if body:
            fields["Content-Length"] = str(len(body))
    target = {":scheme": "https", ":authority": visitor.host, ":path": visitor.path + page}
    return {":method": "POST" if body else "GET"} | target | fields, body


def visit_by_http2(port: int, draw: random.Random, visitors: list[Visitor], tls: ssl.SSLContext, grpc: bool) -> None:
    with tls.wrap_socket(socket.create_connection((HOST, port), PATIENCE_SECONDS)) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with closing(Http2Client(connection)) as client:
            for _ in range(BATCHES):
                batch = draw.choices(visitors, k=draw.randint(1, 16))
                client.exchange([http2_request(draw, visitor, grpc) for visitor in batch])


def trusting(certificate: Path, protocol: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False
    context.set_alpn_protocols([protocol])
    return context


def exchange_datagrams(port: int, draw: random.Random) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(PATIENCE_SECONDS)
        client.connect((HOST, port))
        for _ in range(REQUESTS_EACH):
            client.recv(client.send(bytes(draw.randint(30, 1200))))


def train(build: Path, folder: Path) -> None:
    web, raw, routed, secure, calls, udp, *backends = free_ports(9)
    certificate = make_certificate(folder)
    tls, http2 = trusting(certificate, "http/1.1"), trusting(certificate, "h2")
    pins, routes = Pins(), Routes(40)
    draft = Draft(
        listener={"listen": f"{HOST}:{routed}", "pool": POOL},
        pool={"key": ["cookie:sid", "client_ip"], "backends": [f"{HOST}:{port}" for port in backends]},
        folder=folder,
    )
    pins.configure(draft)
    routes.configure(draft)
    certificates = [{"cert": str(certificate)}]
    config = {
        "admin": {"listen": "off"},
        "workers": 1,
        "listeners": {
            "web": {"listen": f"{HOST}:{web}", "pool": POOL},
            "raw": {"listen": f"{HOST}:{raw}", "protocol": "tcp", "pool": "raw"},
            "routed": draft.listener,
            "secure": {"listen": f"{HOST}:{secure}", "pool": POOL, "tls": {"certificates": certificates}},
            "calls": {"listen": f"{HOST}:{calls}", "pool": "http2", "tls": {"certificates": certificates}},
            "udp": {"listen": f"{HOST}:{udp}", "protocol": "udp", "pool": "raw"},
        },
        "pools": {
            POOL: draft.pool,
            "raw": {"backends": draft.pool["backends"]},
            "http2": {"protocol": "http2", "key": draft.pool["key"], "backends": draft.pool["backends"]},
        },
    }
    (folder / "ringway.yaml").write_text(json.dumps(config))
    core = min(os.sched_getaffinity(0))
    with running([str(build / "bench_origin"), *map(str, backends)], core, folder / "origin.log", talk=True) as origin:
        origin.wait_until(lambda: listening(backends[-1]), "the backends to listen")
        command = [str(build / "ringway"), "run", "--config", str(folder / "ringway.yaml")]
        with running(command, core, folder / "ringway.log") as proxy:
            proxy.wait_until(lambda: listening(web), "the proxy to listen")
            draw = random.Random(1)
            visitors = make_visitors(VISITORS, "/")
            visitors[:PINNED] = pins.prepare(visitors[:PINNED], web)
            audiences = {web: visitors, raw: visitors, routed: routes.prepare(visitors, routed)}
            for port in draw.choices([web, raw, routed], [60, 25, 15], k=CONNECTIONS):
                visit(port, REQUESTS_EACH, draw, audiences[port])
                for _ in range(5):
                    visit(web, 1, draw, visitors)
            for _ in range(SIDE_VISITS):
                visit(secure, REQUESTS_EACH, draw, visitors, tls)
                exchange_datagrams(udp, draw)
                visit_by_http2(secure, draw, visitors, http2, grpc=False)
                visit_by_http2(calls, draw, visitors, http2, grpc=True)
                visit(calls, REQUESTS_EACH, draw, visitors, tls)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ringway-train-") as scratch:
        train(Path(sys.argv[1]).absolute(), Path(scratch))
