"""Single requests to a running proxy, for setting up a load and checking on it."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPSConnection

from bench.processes import HOST, PATIENCE_SECONDS, Failed


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes


@contextmanager
def connect(port: int, tls: ssl.SSLContext | None = None) -> Iterator[HTTPConnection]:
    with closing(
        HTTPSConnection(HOST, port, timeout=PATIENCE_SECONDS, context=tls)
        if tls
        else HTTPConnection(HOST, port, timeout=PATIENCE_SECONDS)
    ) as connection:
        try:
            yield connection
        except HTTPException as error:
            raise Failed(f"a bad reply on port {port}: {error!r}") from error


def get(connection: HTTPConnection, path: str) -> Reply:
    connection.request("GET", path)
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def metric_total(admin_port: int, name: str, label: str = "") -> float:
    """The sum of a metric's series, or of those with a label given as name="value"."""
    with connect(admin_port) as admin:
        lines = get(admin, "/metrics").body.decode().splitlines()
    series = [line for line in lines if line.startswith((f"{name}{{", f"{name} ")) and label in line]
    return sum(float(line.rpartition(" ")[2]) for line in series)
