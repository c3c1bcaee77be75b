"""What a request on a kept-alive connection costs, in counts that no machine's speed can change."""

import re
from collections import Counter

import pytest

from harness.config import make_config
from harness.sanitizers import SANITIZED
from harness.wait import wait_until

REQUESTS = 1000
STRAY = REQUESTS // 10  # what timers may do meanwhile, far short of once for each request
SESSIONS = 300  # more than the table of hot keys holds
FIELDS = ["User-Agent: Mozilla/5.0 (X11; Linux x86_64)", "Accept: text/html", "Accept-Encoding: gzip, deflate, br"]


@pytest.fixture
def serve(ringway, scripted_backend):
    """serve(through, targets) runs a proxy under a command, for requests on one client and one backend connection."""
    def run(through, targets):
        backend = scripted_backend()
        proxy = ringway({**make_config([backend], key=["cookie:sid"]), "workers": 1}, start=False)
        client, server = proxy.start(through=through).connect(), None
        for number, target in enumerate(targets):
            client.send_request(target, *FIELDS, f"Cookie: theme=dark; sid={number % SESSIONS:032x}")
            server = server or backend.accept()
            assert server.read_request().target == target
            server.respond(body=b"x" * 128)
            assert client.read_response().status == 200
        proxy.close()
        return proxy

    return run


def test_a_request_takes_two_reads_and_two_writes(serve, tmp_path):
    # LeakSanitizer cannot work in a process that is being traced.
    strace = ["strace", "-D", "-ff", "-o", tmp_path / "thread", "-E", "LSAN_OPTIONS=detect_leaks=0"]
    serve(strace, ["/warm"] * 10 + ["/first"] + ["/"] * (REQUESTS - 1) + ["/after"])

    def workers_trace():
        return next((text for file in tmp_path.iterdir() if "GET /after" in (text := file.read_text())), None)

    lines = wait_until(workers_trace, "the worker's trace").splitlines()
    first, after = (next(n for n, line in enumerate(lines) if f"GET /{mark}" in line) for mark in ["first", "after"])
    calls = Counter(line.partition("(")[0] for line in lines[first:after])

    assert (calls.pop("recvfrom"), calls.pop("sendto")) == (2 * REQUESTS, 2 * REQUESTS)
    assert not [line for line in lines[first:after] if re.match(r"(recv|send).* = -1 ", line)]
    assert "epoll_ctl" not in calls
    assert sum(calls.pop(name) for name in list(calls) if "wait" in name) < 2 * REQUESTS + STRAY
    assert calls.total() < STRAY, calls


@pytest.mark.memory
@pytest.mark.skipif(SANITIZED, reason="a sanitizer replaces the allocator, and under ASan no block is used again")
def test_a_request_allocates_nothing(serve):
    def allocations(requests):
        """By glibc's own counter, which prints a table as the process ends."""
        log = serve(["env", "LD_PRELOAD=libmemusage.so"], ["/"] * requests).log
        counts = re.findall(r"(?:malloc|realloc|calloc)\|\S* +(\d+)", log)
        assert len(counts) == 3, log
        return sum(map(int, counts))

    assert allocations(2 * REQUESTS) - allocations(REQUESTS) < STRAY
