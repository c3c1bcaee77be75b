"""One failure does not become many: crashing requests, the retry budget, flapping, and the limit on ejection."""

import time
from collections import Counter

import pytest

from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, holders, keys_of, placement, wait_for_health
from harness.config import make_config
from harness.messages import response
from harness.observe import assert_stays, refuses
from harness.wait import PATIENCE, wait_until


# A request that crashes whichever backend it meets

@pytest.fixture
def crash(ringway, http_backend, background):
    """crash(names, warm, down, **pool) sends one such request, and gives how many backends died of it."""
    def run(names, warm=False, down="", **pool):
        cluster = Cluster(ringway, http_backend, names, top={"workers": 1}, health=QUICK_CHECKS, **pool)
        dead, killings = set(), []

        def serve(backend, got):
            if got.target != "/crash":
                return response(200, f"X-Backend: {backend.name}")
            dead.add(backend.name)
            killings.append(background(backend.kill))
            wait_until(lambda: refuses(backend.address), "the listener to close")
            return None

        for name in names:
            cluster[name].handler = lambda got, backend=cluster[name]: serve(backend, got)
        for name in down:
            cluster[name].health_status = 503
            wait_for_health(cluster.proxy, name, False)
        if warm:
            assert holders(cluster.proxy) == set(names) - set(down)
        assert cluster.proxy.fetch("/crash").status in (502, 503)
        survivors = set(names) - set(down) - dead
        cluster.proxy.wait_for_metric("ringway_backend_up", len(survivors))
        wait_until(lambda: sum(killing.done() for killing in killings) == len(dead), "the dead to be gone")
        assert holders(cluster.proxy) == survivors
        return len(dead)

    return run


cold_or_warm = pytest.mark.parametrize("warm", [False, True], ids=["new connections", "keepalive"])


@cold_or_warm
def test_a_crashing_request_kills_all_but_one_with_free_retries_and_two_by_default(crash, warm):
    assert crash("abcdef", warm, retry={"requests": 6}) == 5
    assert crash("abcdef", warm) == 2


@cold_or_warm
@pytest.mark.parametrize("names, down, deaths", [("ab", "", 1), ("abc", "", 2), ("abcd", "bd", 1)])
def test_a_crashing_request_is_never_sent_on_to_the_last_backend_that_is_up(crash, warm, names, down, deaths):
    assert crash(names, warm, down) == deaths


def test_a_request_that_nobody_received_does_go_to_the_last_backend(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "ab", passive=NO_EJECTION)
    assert holders(cluster.proxy) == {"a", "b"}
    cluster["a"].kill()
    assert holders(cluster.proxy) == {"b"}


# The retry budget

class Failing:
    """A cluster whose backend `a` drops every request. Keepalive is off, so that each reaches it just once."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.proxy = cluster.proxy
        self.owners = placement(self.proxy, KEYS[:20])
        cluster["a"].handler = lambda got: None

    def send(self, count, owner="a"):
        """One after another, to whichever worker. Gives a count of their statuses."""
        return Counter(self.proxy.fetch(keys_of(owner, self.owners)[0]).status for _ in range(count))

    def denied(self):
        return self.proxy.metrics().value("ringway_retries_denied_total")


@pytest.fixture
def make_failing(ringway, http_backend):
    return lambda ratio, burst: Failing(Cluster(
        ringway, http_backend, "abcd", top={"workers": 4}, keepalive={"max": 0}, passive=NO_EJECTION,
        retry={"budget": {"ratio": ratio, "burst": burst}}))


def test_every_dropped_request_lands_on_a_second_backend_without_a_budget_and_only_a_few_with_one(make_failing):
    lavish = make_failing(ratio=1, burst=1000)
    assert lavish.send(30) == {200: 30}
    assert lavish.denied() == 0

    thrifty = make_failing(ratio=0, burst=5)
    assert thrifty.send(30) == {200: 5, 502: 25}
    assert thrifty.denied() == 25
    assert thrifty.proxy.metrics().value("ringway_retries_total") == 5
    thrifty.proxy.reload()
    assert thrifty.send(1) == {502: 1}


def test_lasting_failure_is_retried_at_the_ratio(make_failing):
    failing = make_failing(ratio=0.25, burst=2)
    assert failing.send(41) == {200: 12, 502: 29}  # the two in hand, and one for every four that followed the first


@pytest.mark.capped
def test_other_traffic_refills_the_budget_up_to_the_burst(make_failing):
    failing = make_failing(ratio=0.125, burst=3)
    for _ in range(2):
        assert failing.send(5) == {200: 3, 502: 2}
        assert failing.send(60, "b") == {200: 60}


def test_failed_connects_neither_draw_on_the_budget_nor_need_it(make_failing):
    failing = make_failing(ratio=0, burst=2)
    failing.cluster["a"].kill()
    assert failing.send(10) == {200: 10}
    failing.cluster["a"].start()
    assert failing.send(3) == {200: 2, 502: 1}
    failing.cluster["a"].kill()
    assert failing.send(10) == {200: 10}
    assert failing.denied() == 1


def test_a_request_that_could_not_be_retried_anyway_does_not_draw(make_failing):
    failing = make_failing(ratio=0, burst=1)
    for _ in range(3):
        assert failing.proxy.fetch(keys_of("a", failing.owners)[0], method="POST", body=b"once").status == 502
    assert failing.denied() == 0
    assert failing.send(2) == {200: 1, 502: 1}


def test_a_stale_connection_does_not_draw_on_the_budget(make_wire):
    wire = make_wire(retry={"budget": {"ratio": 0, "burst": 1}})
    server = wire.exchange()
    for _ in range(4):
        wire.client.send_request()
        server.read_request()
        server.close()
        server, _ = wire.backend.accept_request()
        server.respond()
        assert wire.client.read_response().status == 200
    assert wire.proxy.metrics().value("ringway_retries_denied_total") == 0


# Flapping

INTERVAL = 0.04
RISE = 2


class Flapper:
    """The backend `a`, whose checks the test answers one by one, beside a steady one."""

    def __init__(self, proxy, backend):
        self.proxy = proxy
        self.backend = backend
        self.server, _ = backend.accept_request()
        self.check(200)
        wait_until(proxy.is_ready)
        wait_for_health(proxy, "a", True)

    def check(self, status):
        """Answers a check. The next one shows that it has been counted."""
        self.server.respond(status, "Connection: close")
        self.server, _ = self.backend.accept_request()

    def is_up(self):
        return self.proxy.metrics().value("ringway_backend_up", backend="a") == 1

    def flap(self):
        """Fails one check and passes the rest. Gives how many it took to come back, and how many intervals."""
        began, passes = time.monotonic(), 0
        self.check(500)
        while not self.is_up():
            assert time.monotonic() < began + PATIENCE, "it never came back"
            self.check(200)
            passes += 1
        return passes, (time.monotonic() - began) / INTERVAL

    def assert_held_out(self, times):
        """A busy machine stretches the time and thins the checks, so each gives just one bound."""
        passes, intervals = self.flap()
        assert intervals >= times * RISE - 0.25
        assert RISE <= passes <= times * RISE + RISE + 1


@pytest.fixture
def make_flapper(ringway, scripted_backend, http_backend):
    def make(**flapping):
        backend = scripted_backend("a")
        checks = {"type": "http", "interval": f"{INTERVAL * 1000:.0f}ms", "timeout": "1h", "rise": RISE, "fall": 1}
        config = make_config([backend, http_backend("b")], health=checks, flapping=flapping)
        return Flapper(ringway(config, start=False).start(wait=False), backend)

    return make


def test_a_flapping_backend_is_straight_back_without_back_off_and_out_twice_as_long_each_time_with_it(make_flapper):
    eager = make_flapper(max_backoff="0s")
    assert [eager.flap()[0] for _ in range(4)] == [RISE] * 4

    wary = make_flapper()
    assert wary.flap()[0] == RISE
    for times in (2, 4, 8):
        wary.assert_held_out(times)


@pytest.mark.capped
def test_the_back_off_stops_growing_at_its_maximum(make_flapper):
    flapper = make_flapper(max_backoff=f"{3 * RISE * INTERVAL * 1000:.0f}ms")
    flapper.flap()
    for times in (2, 3, 3):
        flapper.assert_held_out(times)


def test_a_backend_that_stays_up_for_the_window_is_forgiven(make_flapper):
    flapper = make_flapper(window="200ms")
    flapper.flap()
    flapper.flap()
    for _ in range(8):
        flapper.check(200)
    assert flapper.flap()[0] == RISE


def test_a_reload_does_not_forgive(make_flapper):
    flapper = make_flapper()
    flapper.flap()
    flapper.assert_held_out(2)
    flapper.proxy.reload()
    flapper.assert_held_out(4)


# The limit on passive ejection

def assert_settles_with(proxy, up):
    proxy.wait_for_metric("ringway_backend_up", up)
    assert_stays(lambda: proxy.metrics().total("ringway_backend_up") == up, 0.15)


def test_a_shared_stall_ejects_all_but_one_without_a_limit_and_half_by_default(ringway, http_backend):
    def stall(**passive):
        cluster = Cluster(ringway, http_backend, "abcdef", timeouts={"response_head": "100ms"},
                          passive={"timeouts": 1, "duration": "1h", **passive})
        for backend in cluster.pool["backends"]:
            backend.hold()
        for _ in range(2):
            clients = [cluster.proxy.connect() for _ in range(50)]
            for key, client in zip(KEYS, clients):
                client.send_request(key)
            assert {client.read_response().status for client in clients} == {504}
        return cluster.proxy

    assert_settles_with(stall(max_ejected=1), up=1)
    assert_settles_with(stall(), up=3)


@pytest.mark.parametrize("size, share, ejected", [(5, 0.5, 3), (4, 0.01, 1), (25, 0.28, 7)])
@pytest.mark.capped
def test_the_share_that_may_be_ejected_is_rounded_up(ringway, new_address, size, share, ejected):
    passive = {"connect_errors": 1, "duration": "1h", "max_ejected": share}
    proxy = ringway(make_config([new_address() for _ in range(size)], key="path", passive=passive))
    assert holders(proxy, keys=KEYS[:5]) == {503}
    assert_settles_with(proxy, up=size - ejected)
    assert holders(proxy, keys=KEYS[:5]) == {503}
    assert proxy.metrics().total("ringway_backend_up") == size - ejected


def test_checks_may_take_out_more_than_ejection_may(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "abcd", health=QUICK_CHECKS, passive={"max_ejected": 0.25})
    for name in "abc":
        cluster[name].kill()
    assert holders(cluster.proxy) == {"d"}
    cluster.proxy.wait_for_metric("ringway_backend_up", 1)
