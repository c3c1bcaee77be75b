"""Programs that people use, through the proxy: curl, Python's websockets and http.server, redis-cli and Redis."""

import asyncio
import functools
import http.server
import random
import subprocess

import pytest
import websockets

from harness.config import make_config
from harness.messages import assert_same, response
from harness.programs import run
from harness.wait import PATIENCE, wait_until

DATA = random.Random(1).randbytes(3_000_000)


def curl(*args, stdin=b""):
    return run("curl", "--disable", "--noproxy", "*", "--silent", "--show-error", "--fail", *args, stdin=stdin)


@pytest.mark.parametrize("option", ["--http1.0", "--http1.1", "--http2"])
def test_curl_gets_a_page(ringway, http_backend, option):
    proxy = ringway(make_config([http_backend("a")]))
    assert curl(option, "--write-out", " %{http_version}", f"http://{proxy.address()}/") == b"a 1.1"


def test_curl_gets_a_page_over_a_unix_socket(ringway, http_backend, new_address):
    proxy = ringway(make_config([http_backend("a")], listener={"listen": new_address("unix")}))
    assert curl("--unix-socket", proxy.address().host, "http://localhost/") == b"a"


def test_curl_keeps_one_connection_while_its_requests_go_to_their_owners(ringway, http_backend):
    proxy = ringway(make_config([http_backend(name) for name in "abc"], key=["query:user"]))
    output = curl("--write-out", " %{num_connects}\n", f"http://{proxy.address()}/?user=[1-20]")
    names, connects = zip(*(line.split() for line in output.decode().splitlines()))
    assert list(names) == [proxy.fetch(f"/?user={user}").backend for user in range(1, 21)]
    assert len(set(names)) > 1
    assert sum(map(int, connects)) == 1


def test_curl_with_a_cookie_sticks_to_one_backend(ringway, http_backend):
    proxy = ringway(make_config([http_backend(name) for name in "abc"], key=["cookie:sid"]))
    owner = proxy.fetch("/", "Cookie: sid=u1").body
    assert curl("--cookie", "theme=dark; sid=u1", f"http://{proxy.address()}/[1-20]") == owner * 20


@pytest.mark.parametrize("options", [["--data-binary", "@-"], ["--upload-file", "-"]], ids=["sized", "chunked"])
def test_curl_uploads_after_being_told_to_continue(ringway, http_backend, options):
    backend = http_backend()
    backend.handler = lambda got: response(body=got.body)
    proxy = ringway(make_config([backend]))
    assert_same(curl(*options, "--expect100-timeout", 60, f"http://{proxy.address()}/file", stdin=DATA), DATA)
    assert backend.requests[0].get("Expect") == "100-continue"


def test_curl_downloads_from_pythons_file_server(ringway, new_address, background, cleanup, tmp_path):
    (tmp_path / "file").write_bytes(DATA)
    address = new_address()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = cleanup.enter_context(http.server.HTTPServer(address.sockaddr, handler))
    background(server.serve_forever, 0.02)
    cleanup.callback(server.shutdown)
    url = f"http://{ringway(make_config([address])).address()}/file"
    assert_same(curl(url, url), DATA * 2)
    assert b"Content-Length: %d\r\n" % len(DATA) in curl("--head", url)


def test_websockets_converse_and_close_cleanly(ringway, new_address):
    address = new_address()
    proxy = ringway(make_config([address]))

    async def echo(connection):
        await connection.send(f"welcome to {connection.path}")
        async for message in connection:
            await connection.send(message)

    async def converse():
        async with websockets.serve(echo, *address.sockaddr, subprotocols=["chat"], max_size=None):
            url = f"ws://{proxy.address()}/room?id=1"
            async with websockets.connect(url, subprotocols=["other", "chat"], max_size=None) as client:
                assert client.subprotocol == "chat"
                assert [extension.name for extension in client.extensions] == ["permessage-deflate"]
                assert await client.recv() == "welcome to /room?id=1"
                for message in ("héllo", b"\x00\xff", DATA):
                    await client.send(message)
                    assert_same(await client.recv(), message)
                await (await client.ping())
            assert client.close_code == 1000

    asyncio.run(asyncio.wait_for(converse(), PATIENCE))
    proxy.wait_for_metric("ringway_backend_active", 0)


@pytest.fixture
def redis(ringway, new_address, cleanup, tmp_path):
    """The redis-cli command line for a proxy in front of a Redis of the test's own."""
    address, log = new_address(), tmp_path / "redis.log"
    log.touch()
    server = cleanup.enter_context(subprocess.Popen([
        "redis-server", "--bind", address.host, "--port", str(address.port), "--save", "", "--dir", tmp_path,
        "--logfile", log]))
    cleanup.callback(server.kill)
    wait_until(lambda: "ready to accept" in log.read_text().lower(), log.read_text)
    front = ringway(make_config([address], protocol="tcp")).address()
    return ["redis-cli", "-h", front.host, "-p", str(front.port)]


def test_redis_cli_stores_and_fetches(redis):
    assert run(*redis, "ping") == b"PONG\n"
    assert run(*redis, "-x", "set", "large", stdin=DATA) == b"OK\n"
    assert_same(run(*redis, "get", "large"), DATA + b"\n")


def test_redis_cli_pipelines(redis):
    assert b"errors: 0, replies: 20000" in run(*redis, "--pipe", stdin=b"INCR count\r\n" * 20_000)
    assert run(*redis, "get", "count") == b"20000\n"


def test_redis_cli_blocks_until_another_client_pushes(redis, background):
    popped = background(run, *redis, "blpop", "queue", 0)
    wait_until(lambda: b"blocked_clients:1" in run(*redis, "info", "clients"))
    assert run(*redis, "rpush", "queue", "job") == b"1\n"
    assert popped.result() == b"queue\njob\n"
