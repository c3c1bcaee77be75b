"""WebSockets and TCP connections that outlive a change of the ring: counting them, moving them and closing them."""

import time
from collections import Counter

import pytest

from harness.cluster import QUICK_CHECKS, Cluster, keys_of, moved_keys, wait_for_health
from harness.messages import WEBSOCKET, response
from harness.observe import assert_stays
from harness.wait import wait_until

ROOMS = range(1, 41)
AT_ONCE = {"rebalance": 1000}


def serve(name, got):
    if got.get("Upgrade"):
        return response(101, *WEBSOCKET, body=None)
    return response(200, f"X-Backend: {name}", *["Set-Cookie: sid=mine"] * (got.target == "/login"))


class Rooms(Cluster):
    """A cluster with tunnels through it. A room is a client address, and its backend speaks HTTP in the tunnel."""

    def __init__(self, ringway, http_backend, protocol, names, **pool):
        def make_backend(name):
            backend = http_backend(name)
            backend.handler = lambda got: serve(name, got)
            return backend

        super().__init__(ringway, make_backend, names, top={"workers": 4}, protocol=protocol,
                         **{"key": "client_ip", **pool})
        self.protocol = protocol

    def join(self, *fields, rooms=ROOMS):
        """A new tunnel to each room."""
        tunnels = {room: self.proxy.connect(source=f"127.1.0.{room}") for room in rooms}
        if self.protocol == "http":
            assert {tunnel.fetch("/", *WEBSOCKET, *fields).status for tunnel in tunnels.values()} == {101}
        return tunnels

    def owners(self):
        """Where a new tunnel to each room goes."""
        tunnels = self.join()
        placed = ends(tunnels)
        for tunnel in tunnels.values():
            tunnel.close()
        return placed

    def configure(self, **pool):
        self.pool.update(pool)
        self.proxy.reload()

    def wait_for(self, metric, names):
        """Waits until the metric of each backend is the number of times that it is among the names."""
        def counts():
            return +Counter(self.proxy.metrics().by("backend", f"ringway_backend_{metric}"))

        expected = Counter(names)
        wait_until(lambda: counts() == expected, lambda: f"{metric} to be {expected}, not {counts()}")


def ends(tunnels):
    """The backend at the far end of each, which also shows that it still works."""
    return {room: tunnel.fetch().backend for room, tunnel in tunnels.items()}


def closed(tunnels):
    return [room for room, tunnel in tunnels.items() if not tunnel.is_quiet()]


def assert_just_these_close(tunnels, rooms):
    for room in rooms:
        tunnels[room].read_to_end()
    assert_stays(lambda: closed(tunnels) == rooms, 0.2)
    assert None not in ends({room: tunnels[room] for room in tunnels if room not in rooms}).values()


@pytest.fixture(params=["http", "tcp"], ids=["WebSocket", "TCP"])
def make_rooms(request, ringway, http_backend):
    return lambda names="ab", **pool: Rooms(ringway, http_backend, request.param, names, **pool)


def test_a_scale_out_splits_rooms_without_rebalance_and_just_their_tunnels_are_closed_with_it(make_rooms):
    rooms = make_rooms()
    tunnels = rooms.join()
    before = ends(tunnels)
    rooms.wait_for("misplaced", [])
    rooms.reload("abc")
    after = rooms.owners()
    split = keys_of("c", after)
    rooms.wait_for("misplaced", [before[room] for room in split])
    assert_just_these_close(tunnels, [])
    assert moved_keys(ends(tunnels), after) == split
    rooms.wait_for("rebalanced_total", [])

    rooms.configure(tunnels=AT_ONCE)
    assert_just_these_close(tunnels, split)
    rooms.wait_for("rebalanced_total", [before[room] for room in split])
    tunnels |= rooms.join(rooms=split)
    assert ends(tunnels) == after
    rooms.wait_for("misplaced", [])
    rooms.wait_for("active", after.values())
    rooms.wait_for("errors_total", [])


def test_the_count_falls_as_tunnels_close_and_when_their_keys_return(make_rooms):
    rooms = make_rooms()
    tunnels = rooms.join()
    before = ends(tunnels)
    rooms.reload("abc")
    split = keys_of("c", rooms.owners())
    rooms.wait_for("misplaced", [before[room] for room in split])
    tunnels[split[0]].close()
    tunnels[split[1]].reset()
    rooms.wait_for("misplaced", [before[room] for room in split[2:]])
    rooms.reload("ab")
    rooms.wait_for("misplaced", [])


def test_the_pace_is_for_the_whole_pool(make_rooms):
    pace = 20
    rooms = make_rooms(tunnels={"rebalance": pace})
    tunnels = rooms.join()
    assert_stays(lambda: closed(tunnels) == [], 0.3)  # and this time without work is not saved up
    began = time.monotonic()
    rooms.reload("abcdef")
    split = [room for room, owner in rooms.owners().items() if owner not in "ab"]
    assert len(split) >= pace

    def look():
        gone = closed(tunnels)
        assert len(gone) <= 3 + pace * (time.monotonic() - began)
        return gone == split

    wait_until(look, "the misplaced tunnels to close")


def test_tunnels_that_failed_over_go_home_when_their_owner_recovers(make_rooms):
    rooms = make_rooms("abc", health=QUICK_CHECKS, tunnels=AT_ONCE)
    guests = keys_of("c", rooms.owners())
    rooms["c"].health_status = 503
    wait_for_health(rooms.proxy, "c", False)
    tunnels = rooms.join()
    assert_just_these_close(tunnels, [])
    rooms.wait_for("misplaced", [])
    rooms["c"].health_status = 200
    assert_just_these_close(tunnels, guests)


def test_a_tunnel_is_not_closed_before_slow_start_has_moved_its_key(make_rooms):
    rooms = make_rooms(slow_start="1h", tunnels=AT_ONCE)
    tunnels = rooms.join()
    before = ends(tunnels)
    rooms.reload("abc")
    moved = moved_keys(before, rooms.owners())
    assert len(moved) <= 2
    assert_just_these_close(tunnels, moved)


def test_rebalance_leaves_the_tunnels_of_a_draining_backend(make_rooms):
    rooms = make_rooms(tunnels={**AT_ONCE, "close_when_down": True})
    tunnels = rooms.join()
    before = ends(tunnels)
    rooms.configure(backends=[{"name": "a", "address": rooms["a"].address, "state": "drain"}, rooms["b"], rooms["c"]])
    assert_just_these_close(tunnels, [room for room in keys_of("c", rooms.owners()) if before[room] == "b"])


def test_rebalance_leaves_tunnels_that_spill_placed(make_rooms):
    rooms = make_rooms("abcd", spill={"floor": 2}, tunnels=AT_ONCE)
    tunnels = {number: rooms.join(rooms=[1])[1] for number in range(12)}
    assert len(set(ends(tunnels).values())) > 1
    rooms.configure(keepalive={"max": 5})
    assert_just_these_close(tunnels, [])


def test_tunnels_with_a_random_key_are_never_misplaced(make_rooms):
    rooms = make_rooms(key="random", tunnels=AT_ONCE)
    tunnels = rooms.join()
    ends(tunnels)
    rooms.reload("abcdef")
    assert_just_these_close(tunnels, [])
    rooms.wait_for("misplaced", [])


def test_pinned_and_keyless_websockets_are_never_misplaced(ringway, http_backend):
    rooms = Rooms(ringway, http_backend, "http", "a", key="cookie:sid")
    cookies = [line.split(";")[0] for line in rooms.proxy.fetch("/login").all("Set-Cookie")]
    assert len(cookies) == 2
    tunnels = {
        **rooms.join("Cookie: sid=mine", rooms=[1]),
        **rooms.join(f"Cookie: {'; '.join(cookies)}", rooms=[2]),
        **rooms.join(rooms=range(3, 9)),
    }
    rooms.configure(backends=[{"name": "a", "address": rooms["a"].address, "weight": 0.01}, rooms["b"]])
    assert rooms.proxy.fetch("/", "Cookie: sid=mine").backend == "b"
    rooms.wait_for("misplaced", ["a"])
    rooms.configure(tunnels=AT_ONCE)
    assert_just_these_close(tunnels, [1])


def test_tunnels_linger_on_a_backend_that_is_down_without_close_when_down_and_end_with_it(make_rooms):
    def fail_a_check(**pool):
        rooms = make_rooms(health=QUICK_CHECKS, **pool)
        tunnels = rooms.join()
        stranded = keys_of("a", ends(tunnels))
        rooms["a"].health_status = 503
        wait_for_health(rooms.proxy, "a", False)
        return rooms, tunnels, stranded

    rooms, tunnels, stranded = fail_a_check()
    assert_just_these_close(tunnels, [])
    rooms.wait_for("misplaced", ["a"] * len(stranded))

    rooms, tunnels, stranded = fail_a_check(tunnels={"close_when_down": True})
    assert_just_these_close(tunnels, stranded)
    rooms.wait_for("active", ["b"] * (len(ROOMS) - len(stranded)))
    rooms.wait_for("misplaced", [])
    rooms.wait_for("rebalanced_total", [])


def test_a_plain_request_is_no_tunnel_and_finishes_where_it_is(ringway, http_backend):
    cluster = Cluster(ringway, http_backend, "a", health=QUICK_CHECKS, tunnels={**AT_ONCE, "close_when_down": True})
    cluster["a"].hold()
    client = cluster.proxy.connect()
    client.send_request()
    wait_until(lambda: cluster["a"].requests)
    cluster.reload("ab")
    cluster["a"].health_status = 503
    wait_for_health(cluster.proxy, "a", False)
    assert client.is_quiet(0.2)
    assert cluster.proxy.metrics().total("ringway_backend_misplaced") == 0
    cluster["a"].release()
    assert client.read_response().backend == "a"
