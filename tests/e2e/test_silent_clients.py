"""A connection that is silent for a second is kept in less memory. Its client can tell no difference."""

import signal
import time

import pytest

from harness import h2
from harness.config import make_config
from harness.messages import request
from harness.resources import shed
from harness.sanitizers import SANITIZED
from harness.wait import wait_until

SILENCE = 1.2


@pytest.fixture
def start(ringway, http_backend):
    backend = http_backend()
    return lambda listener=None, **top: ringway({**make_config([backend], listener=listener), **top})


def served(proxy, **options):
    client = proxy.connect(**options)
    assert client.fetch().status == 200
    return client


def test_it_carries_on_as_the_same_client(ringway, http_backend):
    backend = http_backend()
    proxy = ringway(make_config([backend]))
    whole, split, gone = (served(proxy, source="127.0.0.9") for _ in range(3))
    new = proxy.connect()
    assert whole.is_quiet(SILENCE)
    assert proxy.metrics().total("ringway_listener_active") == 4

    assert whole.fetch().status == 200
    assert backend.requests[-1].get("X-Forwarded-For") == "127.0.0.9"
    split.send(request()[:9])
    assert split.is_quiet(0.05)
    split.send(request()[9:])
    assert split.read_response().status == 200
    new.send(h2.PREFACE)
    assert new.read(4)[3] == 4, "HTTP/2's SETTINGS"
    gone.close()
    metrics = proxy.wait_for_metric("ringway_listener_active", 3)
    assert metrics.total("ringway_listener_connections_total") == 4


def test_the_idle_timeout_counts_from_the_last_request_whatever_blank_lines_come(start):
    proxy = start({"timeouts": {"idle": "2s"}})
    began = time.monotonic()
    silent, restless = served(proxy), served(proxy)
    while restless.is_quiet(SILENCE):
        assert time.monotonic() - began < 10
        restless.send(b"\r\n")
    assert time.monotonic() - began > 1.9
    silent.expect_eof()


def test_its_request_is_answered_after_a_reload_has_shortened_the_idle_timeout(start):
    proxy = start(workers=1)
    clients = [served(proxy) for _ in range(100)]
    assert clients[-1].is_quiet(SILENCE)
    proxy.config["listeners"]["web"]["timeouts"] = {"idle": "1s"}
    proxy.reload()
    for client in clients:
        client.send(request())
    assert {client.read_response().status for client in clients} == {200}


def test_it_makes_way_at_a_limit_and_has_a_last_call_at_a_stop(start):
    proxy = start(limits={"connections": 2}, workers=1, stop={"timeout": "30s"})
    oldest = served(proxy)
    assert oldest.is_quiet(SILENCE)
    other = served(proxy)
    assert other.is_quiet(SILENCE)
    served(proxy)
    oldest.expect_eof()
    assert shed(proxy) == {("connections", "idle"): 1}
    proxy.signal(signal.SIGTERM)
    other.expect_eof()
    assert proxy.wait_for_exit() == 0


def test_a_first_request_may_come_late_after_an_upgrade(start):
    proxy = start()
    client = proxy.connect()
    proxy.wait_for_metric("ringway_listener_active", 1)
    proxy.upgrade()
    assert client.is_quiet(0.7)
    assert client.fetch().status == 200


@pytest.mark.parametrize("protocol", ["http", "tcp"])
def test_a_silent_client_is_accepted_in_a_rush_of_connections(ringway, tcp_backend, protocol):
    proxy = ringway({**make_config([tcp_backend()], protocol), "workers": 1})
    count = 700
    for _ in range(count):
        proxy.connect()
    proxy.wait_for_metric("ringway_listener_connections_total", count)


@pytest.mark.memory
@pytest.mark.skipif(SANITIZED, reason="a sanitizer has an allocator of its own")
def test_its_memory_goes_back_to_the_system(start):
    count = 900
    proxy = start(workers=1)
    served(proxy)
    before = proxy.resident_bytes()
    for _ in range(count):
        served(proxy)
    wait_until(lambda: proxy.resident_bytes() - before < 400 * count, "its memory to fall")
