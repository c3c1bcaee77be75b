"""Sessions and queued work that must survive less usual settings."""

import re

from harness import messages
from harness.config import make_config


def answering(backend, *fields):
    backend.handler = lambda request: messages.response(200, f"X-Backend: {backend.name}", *fields)


def pins_in(response):
    return [value for name, value in response.fields if name == "Set-Cookie" and value.startswith("ringway_app=")]


def pin_of(response):
    (line,) = [line for line in pins_in(response) if not line.startswith("ringway_app=;")]
    return re.match(r"[^;]+", line)[0]


def log_in(proxy, backends, cookie, *fields):
    """Returns the backend's name and the pin."""
    for backend in backends:
        answering(backend, f"Set-Cookie: {cookie}; Path=/")
    response = proxy.fetch("/", *fields)
    for backend in backends:
        answering(backend)
    return response.backend, pin_of(response)


def test_pins_hold_while_every_check_fails_and_owners_are_tried(ringway, http_backend):
    backends = [http_backend() for _ in range(4)]
    health = {"type": "http", "interval": "50ms", "fall": 1}
    proxy = ringway(make_config(backends, key=["cookie:sid", "client_ip"], when_all_down="try_owner", health=health))
    sessions = {f"sid={number}": log_in(proxy, backends, f"sid={number}") for number in range(12)}
    for backend in backends:
        backend.health_status = 500
    proxy.wait_for_metric("ringway_backend_up", 0)
    for cookie, (home, pin) in sessions.items():
        response = proxy.fetch("/", f"Cookie: {cookie}; {pin}")
        assert (response.backend, pins_in(response)) == (home, [])


def test_a_session_stays_put_when_another_key_cookie_is_deleted(ringway, http_backend):
    backends = [http_backend() for _ in range(4)]
    proxy = ringway(make_config(backends, key=["cookie:auth", "cookie:sid", "client_ip"]))
    for number in range(8):
        sid = f"sid={number}"
        home, sid_pin = log_in(proxy, backends, sid)
        _, auth_pin = log_in(proxy, backends, "auth=a", f"Cookie: {sid}; {sid_pin}")
        for backend in backends:
            answering(backend, "Set-Cookie: auth=; Path=/; Max-Age=0")
        assert pins_in(proxy.fetch("/", f"Cookie: {sid}; {sid_pin}")) == []
        renewed = pin_of(proxy.fetch("/", f"Cookie: auth=a; {sid}; {auth_pin}"))
        assert proxy.fetch("/", f"Cookie: {sid}; {renewed}").backend == home


def test_clearing_a_cookie_of_another_scope_does_not_prevent_a_move(ringway, http_backend):
    backends = [http_backend() for _ in range(2)]
    proxy = ringway(make_config(backends, key=["cookie:sid", "client_ip"]))
    home, pin = log_in(proxy, backends, "sid=1")
    (other,) = [backend for backend in backends if backend.name != home]
    answering(other, "Set-Cookie: sid=; Domain=old.example; Path=/; Max-Age=0")
    proxy.config["pools"]["app"]["backends"] = [other]
    proxy.reload()
    moved = pin_of(proxy.fetch("/", f"Cookie: sid=1; {pin}"))
    proxy.config["pools"]["app"]["backends"] = backends
    proxy.reload()
    assert proxy.fetch("/", f"Cookie: sid=1; {moved}").backend == other.name


def test_a_cookie_that_a_header_outranks_is_not_pinned(ringway, http_backend):
    backend = http_backend()
    answering(backend, "Set-Cookie: sid=1")
    proxy = ringway(make_config([backend], key=["header:X-User", "cookie:sid"]))
    assert pins_in(proxy.fetch("/", "X-User: ann")) == []


def test_queued_work_leaves_a_backend_that_is_disabled_meanwhile(ringway, http_backend):
    backends = {name: http_backend(name) for name in "ab"}
    proxy = ringway(make_config(backends.values(), capacity={"max_active": 1, "wait": "30s"}))
    owner = backends.pop(proxy.fetch("/").backend)
    (other,) = backends.values()
    owner.hold()
    first, second = proxy.connect(), proxy.connect()
    first.send_request("/")
    proxy.wait_for_metric("ringway_backend_active", 1)
    second.send_request("/")
    proxy.wait_for_metric("ringway_backend_queued", 1)
    proxy.config["pools"]["app"]["backends"] = [
        {"name": owner.name, "address": str(owner.address), "state": "disabled"}, other]
    proxy.reload()
    owner.release()
    assert (first.read_response().backend, second.read_response().backend) == (owner.name, other.name)


def test_rebalancing_spares_a_tunnel_that_has_just_failed_over(ringway, tcp_backend):
    backends = {name: tcp_backend(name) for name in "ab"}
    proxy = ringway(make_config(backends.values(), protocol="tcp", tunnels={"rebalance": 1000},
                                passive={"connect_errors": 0}))
    with proxy.connect() as probe:
        backends[probe.read_until(b"\n").decode()].kill()
    client = proxy.connect()
    client.read_until(b"\n")
    assert client.is_quiet(0.2)
