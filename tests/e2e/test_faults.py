"""Each fault ends in its documented status and metric, runs no request more often than allowed, and leaks nothing."""

import os
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from harness import h2, messages
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, wait_for_health
from harness.config import make_config
from harness.load import Load, number_of
from harness.offline import explained
from harness.wait import wait_until

SHORT = "200ms"
GAUGES = ["ringway_backend_active", "ringway_backend_queued", "ringway_backend_misplaced", "ringway_listener_active"]
both_methods = pytest.mark.parametrize("method", ["GET", "POST"])


def descriptors(proxy):
    """What each one refers to. A socket's or pipe's name is never used again, so a new one cannot pass for an old."""
    found = Counter()
    for link in Path(f"/proc/{proxy.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            found[os.readlink(link)] += 1
    return found


class Trial:
    """One worker and one client. `key` belongs to `owner`, which fails; the two other backends answer."""

    def __init__(self, ringway, http_backend, owner, http2=False, **settings):
        self.owner = owner
        self.others = [http_backend("b"), http_backend("c")]
        config = make_config([owner, *self.others], **{"key": "path", **settings})
        if http2:
            config["pools"]["app"]["protocol"] = "http2"
        self.proxy = ringway({**config, "workers": 1})
        self._at_rest = descriptors(self.proxy)
        self.client = self.proxy.connect()
        place = next(each for each in explained(self.proxy.config_path, KEYS) if each["owner"] == owner.name)
        self.key, self.successor = place["key"], place["successors"][0]

    def send(self, method="GET"):
        self.client.send_request(self.key, method=method, body=b"once" if method == "POST" else None)

    def pending(self, method="GET"):
        """Sends the request, and returns the owner's new connection, on which it has come."""
        self.send(method)
        return self.owner.accept_request()[0]

    def warm(self):
        """Returns the owner's end of a keepalive connection."""
        server = self.pending()
        server.respond()
        assert self.outcome() == (200, None)
        return server

    def outcome(self):
        response = self.client.read_response()
        return response.status, response.backend

    def set_timeouts(self, **timeouts):
        """Lets a test be short of patience only with the step that must time out."""
        self.proxy.config["pools"]["app"]["timeouts"] = timeouts
        self.proxy.reload()

    def conclude(self, errors, resent=0):
        """`errors` is all that the owner was blamed for, and `resent` how many requests the others received."""
        self.assert_nothing_leaks()
        metrics = self.proxy.metrics()
        counted = metrics.by("cause", "ringway_backend_errors_total", backend=self.owner.name)
        assert {cause: count for cause, count in counted.items() if count} == errors
        assert metrics.total("ringway_backend_errors_total") == sum(errors.values())
        assert metrics.total("ringway_pool_errors_total") == 0
        assert sum(len(other.requests) for other in self.others) == metrics.total("ringway_remapped_total") == resent

    def assert_nothing_leaks(self):
        """The owner's connections are left as they are: the proxy must let go of a failed one by itself."""
        self.client.close()
        for other in self.others:
            other.kill()
        wait_until(lambda: descriptors(self.proxy) <= self._at_rest,
                   lambda: f"{descriptors(self.proxy) - self._at_rest} to be closed")
        for gauge in GAUGES:
            self.proxy.wait_for_metric(gauge, 0)


@pytest.fixture
def make_trial(ringway, http_backend, scripted_backend):
    return lambda owner=None, **settings: Trial(ringway, http_backend, owner or scripted_backend("a"), **settings)


# Backends that misbehave

@both_methods
def test_a_refused_connect_goes_to_the_successor(make_trial, method):
    trial = make_trial()
    trial.owner.stop_listening()
    trial.send(method)
    assert trial.outcome() == (200, trial.successor)
    trial.conclude({"connect_error": 1}, resent=1)


def test_a_refused_connect_with_no_retry_left_gives_503(make_trial):
    trial = make_trial(retry={"connects": 0})
    trial.owner.stop_listening()
    trial.send()
    assert trial.outcome() == (503, None)
    trial.conclude({"connect_error": 1})


def test_a_backend_that_hangs_gives_504(make_trial):
    trial = make_trial(timeouts={"response_head": SHORT})
    trial.pending()
    assert trial.outcome() == (504, None)
    trial.conclude({"response_timeout": 1})
    assert trial.owner.is_quiet()


@pytest.mark.parametrize("fault, cause", [("reset", "closed"), ("close", "closed"), ("garbage", "bad_response"),
                                          ("hang", "body_timeout")])
def test_a_body_that_breaks_off_never_looks_whole(make_trial, fault, cause):
    trial = make_trial(timeouts={"response_body": SHORT} if fault == "hang" else {})
    server = trial.pending()
    server.send(messages.response(200, messages.CHUNKED, body=None) + messages.chunk(b"half"))
    assert trial.client.read_response_head().status == 200
    assert trial.client.read_chunked(4) == b"half"
    if fault != "hang":
        {"reset": server.reset, "close": server.close, "garbage": lambda: server.send(b"?\r\n")}[fault]()
    trial.client.expect_end()
    trial.conclude({cause: 1})
    assert trial.owner.is_quiet()


@pytest.mark.parametrize("garbage", [b"SSH-2.0-server\r\n\r\n", random.Random(7).randbytes(2000) + b"\r\n\r\n"],
                         ids=["text", "noise"])
def test_garbage_gives_502(make_trial, garbage):
    trial = make_trial()
    trial.pending().send(garbage)
    assert trial.outcome() == (502, None)
    trial.conclude({"bad_response": 1})
    assert trial.owner.is_quiet()


def close_as_it_is_reused(trial, method):
    server = trial.warm()
    trial.send(method)
    # A POST takes a new connection instead if the machine stalled for a second.
    wait_until(lambda: not (server.is_quiet() and trial.owner.is_quiet()), "the request")
    server.close()
    if method == "POST" and not trial.owner.is_quiet():
        trial.owner.accept_request()[0].close()


def test_a_post_on_a_keepalive_connection_that_closes_gives_502(make_trial):
    trial = make_trial()
    close_as_it_is_reused(trial, "POST")
    assert trial.outcome() == (502, None)
    trial.conclude({"closed": 1})
    assert trial.owner.is_quiet()


def test_a_get_on_a_keepalive_connection_that_closes_is_sent_again_without_blame(make_trial):
    trial = make_trial()
    close_as_it_is_reused(trial, "GET")
    trial.owner.accept_request()[0].respond(200, "X-Backend: a", "Connection: close")
    assert trial.outcome() == (200, "a")
    trial.conclude({})
    assert trial.owner.is_quiet()


def test_a_get_that_every_backend_drops_is_sent_three_times_at_most(make_trial):
    trial = make_trial()
    for other in trial.others:
        other.handler = lambda _: None
    close_as_it_is_reused(trial, "GET")
    trial.owner.accept_request()[0].close()
    assert trial.outcome() == (502, None)
    assert [other.name for other in trial.others for _ in other.requests] == [trial.successor]
    trial.assert_nothing_leaks()
    assert trial.owner.is_quiet()
    assert trial.proxy.metrics().total("ringway_backend_errors_total", cause="closed") == 2


@both_methods
def test_a_backend_that_flaps_under_load(make_trial, http_backend, method):
    trial = make_trial(http_backend("a"), health=QUICK_CHECKS, passive=NO_EJECTION)
    with Load(trial.proxy, method=method, pause=0.002) as load:
        for up in [False, True] * 2:
            trial.owner.start() if up else trial.owner.kill()
            wait_for_health(trial.proxy, "a", up)
            load.wait_for_more(20)
    metrics = trial.proxy.metrics()
    assert metrics.value("ringway_ring_changes_total", cause="health") == 4
    assert metrics.total("ringway_backend_errors_total") == sum(
        metrics.total("ringway_backend_errors_total", backend="a", cause=each) for each in ("connect_error", "closed"))
    runs = Counter(number_of(request) for backend in (trial.owner, *trial.others) for request in backend.requests)
    assert all(runs[result.number] for result in load.results if result.outcome == 200)
    if method == "POST":
        assert max(runs.values()) == 1
        closed = metrics.total("ringway_backend_errors_total", cause="closed")
        assert [result.outcome for result in load.failures] == [502] * int(closed)
    else:
        assert load.failures == []
        assert sum(runs.values()) - len(runs) <= metrics.total("ringway_retries_total")
    trial.owner.kill()
    trial.assert_nothing_leaks()


# Silent packet loss

@pytest.fixture
def far(network):
    """The owner's host, beyond the router."""
    return network.add_host()


@pytest.fixture
def make_far_trial(far, make_trial, scripted_backend):
    def make(**settings):
        with far.entered():
            owner = scripted_backend("a", far.free_address())
        return make_trial(owner, **settings)

    return make


def test_loss_before_the_connect_sends_even_a_post_to_the_successor(network, far, make_far_trial):
    trial = make_far_trial(timeouts={"connect": SHORT})
    with network.cut_off(far):
        trial.send("POST")
        assert trial.outcome() == (200, trial.successor)
        trial.conclude({"connect_timeout": 1}, resent=1)
    assert trial.owner.is_quiet()


def test_loss_with_a_request_in_flight_gives_504(network, far, make_far_trial):
    trial = make_far_trial()
    server = trial.warm()
    trial.set_timeouts(response_head=SHORT)
    with network.dropping(f"from {far.host}"):
        trial.send()
        server.read_request()
        server.respond()
        assert trial.outcome() == (504, None)
        trial.conclude({"response_timeout": 1})
    assert trial.owner.is_quiet()


def test_loss_on_an_idle_keepalive_connection_fails_one_request_which_may_arrive_late(network, far, make_far_trial):
    trial = make_far_trial()
    server = trial.warm()
    trial.set_timeouts(response_head=SHORT)
    with network.cut_off(far):
        trial.send()
        assert trial.outcome() == (504, None)
    trial.set_timeouts()
    trial.warm().close()
    trial.conclude({"response_timeout": 1})
    assert server.read_request().target == trial.key
    server.expect_end()
    assert trial.owner.is_quiet()


def warm_http2(trial):
    """Returns the owner's end of an HTTP/2 connection that has carried a request."""
    trial.send()
    server = h2.accept(trial.owner)
    server.accept().respond()
    assert trial.outcome() == (200, None)
    return server


def forgetting(network, server):
    """Drops one connection's packets, as a firewall does that has lost its state. New connections work."""
    port = server.peer.sock.getpeername()[1]
    return network.dropping(f"ipproto tcp sport {port}", f"ipproto tcp dport {port}")


def test_loss_on_an_http2_connection_fails_its_streams_and_the_next_gets_a_new_one(network, make_far_trial):
    trial = make_far_trial(http2=True)
    server = warm_http2(trial)
    trial.set_timeouts(response_head=SHORT)
    with forgetting(network, server), trial.proxy.connect() as peer:
        client = h2.Connection(peer)
        streams = [client.new_stream() for _ in range(2)]
        client.send(b"".join(client.field_frames(each.id, h2.request(trial.key), True) for each in streams))
        assert [stream.wait().status for stream in streams] == [504, 504]
        assert trial.owner.is_quiet()
        trial.set_timeouts()
        warm_http2(trial).peer.close()
        peer.close()
        trial.conclude({"response_timeout": 2})


def test_clients_that_give_up_early_do_not_keep_a_dead_http2_connection_in_use(network, make_far_trial):
    trial = make_far_trial(http2=True)
    server = warm_http2(trial)
    trial.set_timeouts(response_head=SHORT)
    trial.client.close()
    trial.client = trial.proxy.connect()
    client = h2.Connection(trial.client)

    def gives_up():
        stream = client.get(trial.key)
        client.sync()
        stream.reset()
        return not trial.owner.is_quiet()

    with forgetting(network, server):
        wait_until(gives_up, "a new connection")
        trial.owner.stop_listening()
        trial.assert_nothing_leaks()


def open_tunnel(trial):
    trial.client.send_request(trial.key, *messages.WEBSOCKET)
    server, _ = trial.owner.accept_request()
    server.respond(101, *messages.WEBSOCKET, body=None)
    assert trial.outcome() == (101, None)
    return server


def test_a_tunnel_outlives_a_short_loss_with_every_byte_once(network, far, make_far_trial):
    trial = make_far_trial()
    server = open_tunnel(trial)
    with network.cut_off(far):
        trial.client.send(b"up")
        server.send(b"down")
        assert server.is_quiet(0.05) and trial.client.is_quiet()
    for end in (trial.client, server):
        end.half_close()
    assert (server.read_to_eof(), trial.client.read_to_eof()) == (b"up", b"down")
    trial.conclude({})


def test_a_tunnel_that_is_cut_off_closes_when_idle(network, far, make_far_trial):
    trial = make_far_trial(listener={"timeouts": {"tunnel": "500ms"}})
    open_tunnel(trial)
    with network.cut_off(far):
        trial.client.send(b"lost")
        trial.client.expect_end()
        trial.conclude({})
    assert trial.owner.is_quiet()
