"""Sends mixed traffic through an instrumented binary, for profile-guided optimisation. The argument is its folder."""

import http.client
import json
import os
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.processes import HOST, PATIENCE_SECONDS, free_ports, listening, running

CONNECTIONS = 200
REQUESTS_EACH = 100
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


def visit(port: int, requests: int, draw: random.Random) -> None:
    with closing(http.client.HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)) as connection:
        for left in reversed(range(requests)):
            fields = dict(draw.sample(sorted(COMMON_FIELDS.items()), draw.randint(4, len(COMMON_FIELDS))))
            if draw.random() < 0.9:
                fields["Cookie"] = f"lang=en; sid={draw.getrandbits(96):x}"
            if left == 0:
                fields["Connection"] = "close"
            path = draw.choices(["/128", "/16k", "/chunked", "/1m"], [880, 60, 55, 5])[0]
            body = draw.choices([None, bytes(500), bytes(300_000)], [900, 95, 5])[0]
            connection.request("GET" if body is None else "POST", path, body, fields)
            connection.getresponse().read()


def train(build: Path, folder: Path) -> None:
    web, raw, *backends = free_ports(5)
    config = {
        "admin": {"listen": "off"},
        "workers": 1,
        "listeners": {
            "web": {"listen": f"{HOST}:{web}", "pool": "app"},
            "raw": {"listen": f"{HOST}:{raw}", "protocol": "tcp", "pool": "app"},
        },
        "pools": {"app": {"key": ["cookie:sid", "client_ip"], "backends": [f"{HOST}:{port}" for port in backends]}},
    }
    (folder / "ringway.yaml").write_text(json.dumps(config))
    core = min(os.sched_getaffinity(0))
    with running([str(build / "bench_origin"), *map(str, backends)], core, folder / "origin.log", talk=True) as origin:
        origin.wait_until(lambda: listening(backends[-1]), "the backends to listen")
        command = [str(build / "ringway"), "run", "--config", str(folder / "ringway.yaml")]
        with running(command, core, folder / "ringway.log") as proxy:
            proxy.wait_until(lambda: listening(web), "the proxy to listen")
            draw = random.Random(1)
            for _ in range(CONNECTIONS):
                visit(draw.choice([web, web, web, raw]), REQUESTS_EACH, draw)
                for _ in range(5):
                    visit(web, 1, draw)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ringway-train-") as scratch:
        train(Path(sys.argv[1]).absolute(), Path(scratch))
