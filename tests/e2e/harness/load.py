"""Clients that keep sending requests while the test does something to the proxy or its backends."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness import net
from harness.cluster import KEYS
from harness.peer import Peer
from harness.wait import wait_until

_MOST_REQUESTS = 500_000
_MOST_SECONDS = 120


@dataclass
class Result:
    number: int  # also sent, as X-Number
    key: str
    began: float
    outcome: object = None  # the status, or the error that came instead
    backend: str | None = None


def number_of(request):
    return int(request.get("X-Number"))


class Load:
    """Runs for the length of a `with` block. Each request has a Result in `results`, and none is sent twice.

    A client keeps its connection until that fails or is closed, unless `reconnect` asks for one for each request.
    `pause` is its rest between requests, which leaves the processors to other tests.
    """

    def __init__(self, proxy, clients=4, method="GET", reconnect=False, pause=0):
        self.results = []
        self.connections = []
        self._address = proxy.address()
        self._clients = clients
        self._options = {"method": method, "body": None if method == "GET" else b"payload"}
        self._reconnect = reconnect
        self._pause = pause
        self._numbers = itertools.count()
        self._stopping = threading.Event()

    def __enter__(self):
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._threads = ThreadPoolExecutor(self._clients)
        self._runs = [self._threads.submit(self._run) for _ in range(self._clients)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        for run in self._runs:
            run.result()

    @property
    def failures(self):
        return [result for result in self.results if result.outcome != 200]

    def wait_for_more(self, count):
        goal = len(self.results) + count
        wait_until(lambda: len(self.results) >= goal, f"{count} more requests")

    def _run(self):
        client = None
        while not self._stopping.wait(self._pause):
            number = next(self._numbers)
            assert number < _MOST_REQUESTS and time.monotonic() < self._deadline, "the load ran out"
            client = self._send(client, Result(number, KEYS[number % len(KEYS)], time.monotonic()))
        if client:
            client.close()

    def _send(self, client, result):
        """Returns the client if it can be used again."""
        keep = False
        try:
            if client is None:
                client = Peer(net.connect(self._address))
                self.connections.append(result.number)
            response = client.fetch(result.key, f"X-Number: {result.number}", **self._options)
            result.outcome, result.backend = response.status, response.backend
            keep = not self._reconnect and not response.has_token("Connection", "close")
        except OSError as error:
            result.outcome = error
        self.results.append(result)
        if client and not keep:
            client.close()
        return client if keep else None
