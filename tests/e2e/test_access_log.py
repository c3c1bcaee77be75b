"""The access log: what a line holds, that each piece of work gets one, rotation, and files that cannot keep up."""

import json
import os
import re
import shlex
import signal
import subprocess
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from harness import messages
from harness.api import complaint_of, over_socket, pool_path
from harness.backends import greeter
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, keys_of, placement, wait_for_health
from harness.config import make_config, make_listener, make_pool
from harness.load import Load
from harness.observe import assert_relays, assert_stays, open_websocket
from harness.peer import is_readable
from harness.sessions import Site
from harness.wait import PATIENCE, wait_until

MIB = 2**20
LOGGED = {"access_log": "access.log"}
LINES = "ringway_access_log_lines_total"
FIELDS = ["time", "id", "listener", "client", "method", "host", "path", "status", "bytes_in", "bytes_out", "pool",
          "backend", "reason", "attempts", "connect_ms", "response_ms", "total_ms"]


def whole_lines(text):
    return text.split("\n")[:-1]


def entries(proxy, count, name="access.log", parse=json.loads):
    """Waits for this many lines, and returns them parsed. There must be no more."""
    def read():
        return whole_lines((proxy.directory / name).read_text())

    wait_until(lambda: len(read()) >= count, lambda: f"{count} lines, of {read()[:20]}")
    assert len(lines := read()) == count
    return [parse(line) for line in lines]


def parse_text(line):
    return dict(word.split("=", 1) for word in shlex.split(line))


def assert_holds(entry, **expected):
    """None stands for a field that is left out."""
    assert None not in entry.values()
    assert {name: entry.get(name) for name in expected} == expected


@pytest.fixture
def make_proxy(ringway):
    """make_proxy(backends, access_log="access.log", ...) gives a proxy with one worker, whose lines are in order."""
    def make(backends, access_log="access.log", start=True, **settings):
        return ringway({**make_config(backends, **settings), "access_log": access_log, "workers": 1}, start)

    return make


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="abc", **pool: Cluster(ringway, http_backend, names, top={**LOGGED, "workers": 1}, **pool)


# What a line holds

def test_it_is_off_by_default_and_a_reload_turns_it_on_and_off(ringway, http_backend):
    backend = http_backend()
    proxy = ringway(make_config([backend]))
    client = proxy.connect()
    for target, setting in [("/before", "access.log"), ("/during", "off"), ("/after", "off")]:
        client.fetch(target)
        proxy.reload({**proxy.config, "access_log": setting})
    proxy.close()
    assert [entry["path"] for entry in entries(proxy, 1)] == ["/during"]
    assert [request.get("X-Request-Id") is not None for request in backend.requests] == [False, True, False]
    assert "/before" not in proxy.log


def test_a_request_is_one_line_of_json_without_its_query_or_cookies(make_proxy, http_backend):
    proxy = make_proxy([http_backend("alpha")], key="cookie:sid")
    client = proxy.connect(source="127.1.2.3")
    client.fetch("/cart?token=secret", "Cookie: sid=secret", "Authorization: Bearer secret", method="PUT", body=b"abc")
    client.fetch("/again", "Cookie: sid=secret")
    first, second = entries(proxy, 2)
    assert list(first) == FIELDS
    assert_holds(first, listener="web", client="127.1.2.3", method="PUT", host=messages.HOST, path="/cart", status=200,
                 bytes_in=3, bytes_out=5, pool="app", backend="alpha", reason="owner", attempts=1)
    assert 0 <= first["connect_ms"] <= first["response_ms"] <= first["total_ms"]
    assert abs(datetime.fromisoformat(first["time"]) - datetime.now(timezone.utc)) < timedelta(minutes=1)
    assert_holds(second, path="/again", bytes_in=0, connect_ms=None)
    assert "secret" not in str([first, second])


def test_text_has_the_same_fields(make_proxy, http_backend):
    proxy = make_proxy([http_backend("alpha")], {"path": "access.log", "format": "text"})
    proxy.fetch("/cart?token=secret")
    [entry] = entries(proxy, 1, parse=parse_text)
    assert list(entry) == FIELDS
    assert_holds(entry, path="/cart", status="200", backend="alpha")


def test_it_can_go_to_standard_output(make_proxy, http_backend):
    proxy = make_proxy([http_backend()], "stdout", start=False)
    with (proxy.directory / "output").open("w") as output:
        proxy.start(preexec_fn=lambda: os.dup2(output.fileno(), 1))
    proxy.fetch("/cart")
    assert_holds(*entries(proxy, 1, "output"), path="/cart")


@pytest.mark.parametrize("form, parse", [("json", json.loads), ("text", parse_text)])
def test_names_and_request_text_stay_text(ringway, http_backend, form, parse):
    name = 'é "a" \\ status=500'
    backend = SimpleNamespace(name=name, address=http_backend().address)
    proxy = ringway({"listeners": {"web": make_listener("my app")}, "pools": {"my app": make_pool([backend])},
                     "access_log": {"path": "access.log", "format": form}})
    assert proxy.fetch('/"\\\xff\x9b<b>', 'X-Request-Id: a" status=500\t\\\xe9').status == 200
    assert_holds(*entries(proxy, 1, parse=parse),
                 path="/%22%5C%FF%9B<b>", id="a%22%20status=500%09%5C%E9", pool="my app", backend=name)


def test_a_request_keeps_its_id_or_is_given_one_that_the_backend_sees(ringway, http_backend):
    backend = http_backend()
    proxy = ringway({**make_config([backend]), **LOGGED})
    proxy.fetch("/own", "X-Request-Id: order-17")
    proxy.fetch("/empty", "X-Request-Id:")
    for key in KEYS[:20]:
        proxy.fetch(key)
    ids = {entry["path"]: entry["id"] for entry in entries(proxy, 22)}
    assert ids == {request.target: request.get("X-Request-Id") for request in backend.requests}
    assert ids.pop("/own") == "order-17"
    assert len(set(ids.values())) == 21 and all(re.fullmatch("[0-9a-f]{32}", made) for made in ids.values())


def test_the_client_is_the_one_that_a_trusted_proxy_names(make_proxy, http_backend):
    proxy = make_proxy([http_backend()], listener={"trusted_proxies": ["127.0.0.1"]})
    for source in "127.0.0.1", "127.0.0.2":
        proxy.fetch("/", "X-Forwarded-For: 192.0.2.7", source=source)
    assert [entry["client"] for entry in entries(proxy, 2)] == ["192.0.2.7", "127.0.0.2"]


def test_large_and_chunked_bodies_are_counted_exactly(make_proxy, http_backend):
    backend = http_backend()
    proxy = make_proxy([backend])
    backend.handler = lambda _: messages.response(body=bytes(5 * MIB + 1))
    proxy.fetch(method="POST", body=bytes(4 * MIB + 3))

    chunks = messages.chunk(b"abc") + messages.chunk(bytes(1000)) + messages.LAST_CHUNK
    backend.handler = lambda _: messages.response(200, messages.CHUNKED, body=None) + chunks
    client = proxy.connect()
    client.send(messages.request("/", messages.CHUNKED, method="POST") + chunks)
    client.read_response()
    sizes = [(entry["bytes_in"], entry["bytes_out"]) for entry in entries(proxy, 2)]
    assert sizes == [(4 * MIB + 3, 5 * MIB + 1), (1003, 1003)]


# Why that backend

def test_pinned_and_keyless_requests_say_so(ringway, http_backend):
    site = Site(ringway, http_backend, key="cookie:sid", top={**LOGGED, "workers": 1})
    [visitor] = site.log_in(1)
    assert visitor.is_logged_in()
    logged = [(entry["reason"], entry["backend"]) for entry in entries(site.proxy, 2)]
    assert logged == [("random", visitor.home), ("pin", visitor.home)]


def test_a_request_served_away_from_its_owner_says_why(make_cluster):
    cluster = make_cluster(health=QUICK_CHECKS, slow_start="1h")
    proxy = cluster.proxy
    owner = proxy.fetch("/k").backend
    cluster[owner].health_status = 500
    wait_for_health(proxy, owner, False)
    successor = proxy.fetch("/k").backend
    cluster[owner].health_status = 200
    wait_for_health(proxy, owner, True)
    proxy.fetch("/k")
    over_socket(proxy).set_state(owner, "drain")
    proxy.fetch("/k")
    logged = [(entry["reason"], entry["backend"]) for entry in entries(proxy, 4)]
    assert logged == [("owner", owner), ("down", successor), ("ramp", successor), ("drain", successor)]


def test_a_retry_is_one_line_with_one_id(make_cluster):
    cluster = make_cluster()
    [answer] = over_socket(cluster.proxy).ok("POST", pool_path("explain"), {"keys": ["/k"]})
    owner, successor = cluster[answer["owner"]], cluster[answer["successors"][0]]
    owner.handler = lambda _: None
    cluster.proxy.fetch("/k")
    [entry] = entries(cluster.proxy, 1)
    assert_holds(entry, status=200, backend=successor.name, reason="retry", attempts=2, error=None)
    assert [request.get("X-Request-Id") for request in owner.requests + successor.requests] == [entry["id"]] * 2


def test_a_spilled_request_says_so(make_cluster):
    cluster = make_cluster("ab", spill={"factor": 1.1, "floor": 1})
    owner = cluster[cluster.proxy.fetch("/k").backend]
    owner.hold()
    for _ in range(6):
        cluster.proxy.connect().send_request("/k")
    wait_until(lambda: len(cluster["a"].requests + cluster["b"].requests) == 7, "every request to arrive")
    owner.release()
    logged = {(entry["backend"] == owner.name, entry["reason"]) for entry in entries(cluster.proxy, 7)}
    assert logged == {(True, "owner"), (False, "spill")}


def test_time_in_a_queue_is_given(make_proxy, http_backend):
    backend = http_backend("a")
    proxy = make_proxy([backend], capacity={"max_active": 1})
    backend.hold()
    for _ in range(2):
        proxy.connect().send_request()
    over_socket(proxy).wait_for("queued", {"a": 1})
    assert_stays(lambda: len(backend.requests) <= 1, 0.1)
    backend.release()
    first, second = entries(proxy, 2)
    assert "queue_ms" not in first and 50 < second["queue_ms"] <= second["response_ms"]


# Failures and long connections

def test_refused_requests_are_logged(make_proxy, new_address):
    proxy = make_proxy([{"name": "a", "address": new_address()}], passive=NO_EJECTION)
    assert proxy.fetch("/", "Content-Length: many").status == 400
    status = proxy.fetch("/dead").status
    over_socket(proxy).set_state("a", "disabled")
    assert proxy.fetch("/nobody").status == 503
    malformed, dead, nobody = entries(proxy, 3)
    assert_holds(malformed, status=400, error="bad_request", client="127.0.0.1", pool=None, backend=None, attempts=0)
    assert_holds(dead, status=status, error="connect_error", backend="a", attempts=1, connect_ms=None, response_ms=None)
    assert_holds(nobody, status=503, error="no_backend", path="/nobody", pool="app", backend=None, reason=None)


def test_a_request_that_matches_no_route_is_logged(ringway, http_backend):
    config = make_config([http_backend()], listener={"routes": [{"path_prefix": "/shop/", "pool": "app"}]})
    del config["listeners"]["web"]["pool"]
    proxy = ringway({**config, **LOGGED})
    proxy.fetch("/other")
    assert_holds(*entries(proxy, 1), status=404, path="/other", pool=None, attempts=0)


def test_a_request_that_either_side_abandons_is_logged(make_proxy, scripted_backend):
    backend = scripted_backend()
    proxy = make_proxy([backend])
    client = proxy.connect()
    client.send_request()
    backend.accept_request()
    client.reset()
    assert_holds(*entries(proxy, 1), error="client_closed", status=None, attempts=1)

    client = proxy.connect()
    client.send_request()
    with backend.accept_request()[0] as server:
        server.send(messages.response(body=b"0123456789")[:-6])
        client.read_response_head()
    assert_holds(entries(proxy, 2)[1], error="closed", status=200, bytes_out=4)


def test_a_websocket_is_one_line_at_its_close(make_proxy, scripted_backend):
    backend = scripted_backend("a")
    proxy = make_proxy([backend])
    client, server = open_websocket(proxy, backend)
    assert_relays(client, server)
    proxy.fetch("/", "Content-Length: many")
    assert_holds(*entries(proxy, 1), status=400)

    server.send(b"bye")
    server.close()
    assert client.read_to_eof() == b"bye"
    client.close()
    assert_holds(entries(proxy, 2)[1], status=101, path="/", backend="a", bytes_in=4, bytes_out=7, error=None)


def test_a_tcp_connection_is_one_line(make_proxy, tcp_backend, background):
    proxy = make_proxy([tcp_backend("a")], protocol="tcp")
    with proxy.connect(source="127.1.2.3") as client:
        assert greeter(client) == "a"
        background(client.send, bytes(4 * MIB))
        client.read(4 * MIB)
    assert_holds(*entries(proxy, 1), listener="web", client="127.1.2.3", pool="app", backend="a", reason="owner",
                 attempts=1, bytes_in=4 * MIB, bytes_out=4 * MIB + 2, method=None, path=None, status=None, error=None)


def test_every_line_is_written_by_the_time_it_stops(ringway, http_backend):
    backend = http_backend()
    proxy = ringway({**make_config([backend]), **LOGGED})
    placement(proxy)
    backend.hold()
    proxy.connect().send_request("/cut")
    wait_until(lambda: len(backend.requests) > len(KEYS), "the last request")
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0
    assert sorted(entry["path"] for entry in entries(proxy, len(KEYS) + 1)) == sorted([*KEYS, "/cut"])


# The file

def test_logrotate_loses_no_line_under_load(ringway, http_backend):
    proxy = ringway({**make_config([http_backend()]), **LOGGED})
    file, rules = proxy.directory / "access.log", proxy.directory / "rotate.conf"
    rules.write_text(f"{file} {{\nrotate 9\nnocreate\npostrotate\nkill -USR1 {proxy.process.pid}\nendscript\n}}\n")
    rules.chmod(0o600)
    with Load(proxy, pause=0.002) as load:
        for _ in range(2):
            wait_until(lambda: file.exists() and file.stat().st_size, "lines in the new file")
            command = ["/usr/sbin/logrotate", "--force", "--state", proxy.directory / "rotate.state", rules]
            subprocess.run(command, check=True, timeout=PATIENCE)
        wait_until(lambda: file.exists() and file.stat().st_size, "lines in the last file")
    proxy.wait_for_metric(LINES, len(load.results), result="written")
    files = list(proxy.directory.glob("access.log*"))
    ids = [json.loads(line)["id"] for each in files for line in whole_lines(each.read_text())]
    assert (len(files), load.failures) == (3, [])
    assert len(ids) == len(set(ids)) == len(load.results)


def test_a_reload_opens_the_file_again_and_appends(make_proxy, http_backend):
    proxy = make_proxy([http_backend()])
    proxy.fetch("/old")
    entries(proxy, 1)
    (proxy.directory / "access.log").rename(proxy.directory / "old.log")
    (proxy.directory / "access.log").write_text('{"path": "/kept"}\n')
    proxy.reload()
    proxy.fetch("/new")
    assert [entry["path"] for entry in entries(proxy, 2)] == ["/kept", "/new"]
    assert_holds(*entries(proxy, 1, "old.log"), path="/old")


def test_a_file_that_cannot_be_opened_again_stays_in_use(make_proxy, http_backend):
    proxy = make_proxy([http_backend()])
    (proxy.directory / "access.log").rename(proxy.directory / "old.log")
    (proxy.directory / "access.log").mkdir()
    proxy.signal(signal.SIGUSR1)
    proxy.wait_for_log("access.log.*Is a directory")
    proxy.fetch("/cart")
    assert_holds(*entries(proxy, 1, "old.log"), path="/cart")


def test_a_path_that_cannot_be_opened_refuses_start_up_and_reload(make_proxy, http_backend):
    proxy = make_proxy([http_backend()], "missing/access.log", start=False)
    assert proxy.start(wait=False).wait_for_exit() == 1
    assert "access_log" in proxy.log and "missing/access.log" in proxy.log

    proxy.write_config({**proxy.config, **LOGGED})
    proxy.start().write_config({**proxy.config, "access_log": "missing/access.log"})
    complaint = complaint_of(proxy, "reload")
    assert "access_log" in complaint and "missing/access.log" in complaint
    proxy.fetch("/cart")
    assert_holds(*entries(proxy, 1), path="/cart")


def test_a_full_disk_drops_and_counts_lines(make_proxy, http_backend):
    proxy = make_proxy([http_backend("a")], "/dev/full")
    assert keys_of("a", placement(proxy)) == KEYS
    assert proxy.wait_for_metric(LINES, len(KEYS), result="dropped").value(LINES, result="written") == 0


@pytest.fixture
def stalled(make_proxy, http_backend, cleanup):
    """A proxy that has begun to drop lines for a FIFO that nobody reads, the FIFO, and the count of its requests."""
    proxy = make_proxy([http_backend()], start=False)
    os.mkfifo(proxy.directory / "access.log")
    reader = os.open(proxy.directory / "access.log", os.O_RDONLY | os.O_NONBLOCK)
    pipe = cleanup.enter_context(open(reader, "rb", buffering=0))
    client, sent = proxy.start().connect(), 0
    while proxy.metrics().total(LINES, result="dropped") == 0:
        assert sent < 10_000, "no line was dropped"
        # Each byte takes three in the log.
        assert {client.fetch("/" + "\xff" * 2000).status for _ in range(200)} == {200}
        sent += 200
    return proxy, pipe, sent


def test_a_stalled_pipe_drops_lines_and_gets_whole_ones_when_it_moves_again(stalled):
    proxy, pipe, sent = stalled
    received = bytearray()

    def is_all_counted():
        while is_readable(pipe, 0.02) and (more := pipe.read(MIB)):
            received.extend(more)
        counts = proxy.metrics().by("result", LINES)
        return counts == {"written": received.count(b"\n"), "dropped": sent - received.count(b"\n")}

    wait_until(is_all_counted, "each line to be written or dropped")
    assert {json.loads(line)["status"] for line in received.splitlines()} == {200}


def test_a_stalled_pipe_holds_up_neither_a_reload_nor_the_exit(stalled):
    proxy = stalled[0]
    proxy.reload()
    assert proxy.fetch().status == 200
    proxy.signal(signal.SIGTERM)
    assert proxy.wait_for_exit() == 0
