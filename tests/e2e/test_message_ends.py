"""The last bytes of a message, where reading, writing and closing meet."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import messages
from harness.wait import wait_until


@pytest.mark.parametrize("size", [65_536, 1_000_000, 4_000_000])
def test_bytes_after_a_large_response_never_answer_the_next_request(wire, background, size):
    wire.client.send(messages.request("/large") + messages.request("/next"))
    server, _ = wire.backend.accept_request()
    background(server.send, messages.response(200, body=bytes(size)) + messages.response(200, body=b"surplus"))
    assert len(wire.client.read_response().body) == size
    wire.backend.accept_request()[0].respond(body=b"real")
    assert wire.client.read_response().body == b"real"


@pytest.mark.parametrize("size", range(200_000, 330_000, 25_000))
def test_an_upload_that_was_accepted_early_arrives_whole(make_wire, background, size):
    """The sizes lie around what a Unix socket holds, so that for some the end is still waiting to be written."""
    wire = make_wire("unix")
    wire.client.send(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % size)
    server = wire.backend.accept()
    request = server.read_request_head()
    server.respond(202, "Connection: close")
    assert wire.client.read_response().status == 202
    background(wire.client.send, bytes(size)).result()
    wire.proxy.wait_for_metric("ringway_backend_bytes_total", lambda sent: sent > 100_000, direction="sent")
    assert len(server.read_body(request).body) == size


def test_an_eof_does_not_overtake_pipelined_requests(wire):
    wire.client.send(messages.request("/") * 3)
    server, _ = wire.backend.accept_request()
    # While it is stopped, the response and the FIN both arrive, so one turn sees them together.
    wire.proxy.signal(signal.SIGSTOP)
    wait_until(lambda: all(stat.read_text().rpartition(")")[2].split()[0] == "T"
                           for stat in Path(f"/proc/{wire.proxy.process.pid}/task").glob("*/stat")))
    server.respond()
    wire.client.half_close()
    wire.proxy.signal(signal.SIGCONT)
    for _ in range(2):
        server.read_request()
        server.respond()
    assert [wire.client.read_response().status for _ in range(3)] == [200] * 3


def test_a_reset_from_a_client_that_asked_to_close_frees_the_backend(wire):
    server = wire.pending("/", "Connection: close")
    wire.client.reset()
    server.expect_end()


def test_a_slow_answer_reaches_a_client_that_asked_to_close(wire):
    server = wire.pending("/", "Connection: close")
    assert wire.client.is_quiet(0.3)
    server.respond(body=b"late")
    assert wire.client.read_response().body == b"late"
    wire.client.expect_eof()


def test_a_backend_that_never_says_continue_is_the_one_that_times_out(make_wire):
    wire = make_wire(listener={"timeouts": {"stall": "100ms"}}, timeouts={"response_head": "400ms"})
    wire.client.send(b"PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n")
    assert wire.client.read_response().status == 504


def test_an_authenticated_connection_serves_a_post_after_a_pause(wire):
    server = wire.exchange("/", "Authorization: NTLM abc")
    assert server.is_quiet(1.1)
    wire.client.send_request("/", method="POST", body=b"x")
    assert server.read_request().method == "POST"


def test_an_address_family_that_the_host_lacks_is_the_backends_failure():
    """In a network namespace of its own, with IPv6 off."""
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a network namespace")
    script = """
import pathlib, subprocess, tempfile
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
pathlib.Path("/proc/sys/net/ipv6/conf/lo/disable_ipv6").write_text("1")
from harness.config import make_config
from harness.proxy import Ringway
with tempfile.TemporaryDirectory(dir="/tmp") as folder:
    proxy = Ringway(pathlib.Path(folder), make_config(["[::1]:9"], health={"type": "tcp"}))
    try:
        proxy.start().wait_for_log("check failed")
    finally:
        proxy.close()
"""
    subprocess.run(["unshare", "-rn", sys.executable, "-c", script], cwd=Path(__file__).parent, check=True, timeout=60)
