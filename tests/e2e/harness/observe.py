"""Small observations that the tests of the control side share."""

import time

from harness import net
from harness.messages import WEBSOCKET


def assert_stays(condition, seconds):
    """For what must not happen, where no event marks the moment at which it would have."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition()
        time.sleep(0.03)
    assert condition()


def refuses(address):
    try:
        net.connect(address).close()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:
        pass  # it was just closing
    return False


def reloads(proxy):
    """The counts of successes and of failures."""
    counts = proxy.metrics().by("result", "ringway_config_reloads_total")
    return counts["success"], counts["failure"]


def wait_for_reloads(proxy, count, result="success"):
    return proxy.wait_for_metric("ringway_config_reloads_total", count, result=result)


def open_websocket(proxy, backend, listener="web"):
    """The client's end and the scripted backend's end of a new tunnel."""
    client = proxy.connect(listener)
    client.send_request("/", *WEBSOCKET)
    server, _ = backend.accept_request()
    server.respond(101, *WEBSOCKET, body=None)
    assert client.read_response().status == 101
    return client, server


def assert_relays(client, server):
    client.send(b"ping")
    assert server.read(4) == b"ping"
    server.send(b"pong")
    assert client.read(4) == b"pong"
