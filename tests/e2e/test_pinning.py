"""When a visitor is pinned, where a pin leads, and when it moves. The cookie's form is in test_pin_attributes.py."""

import functools
import re
from collections import Counter

import pytest

from harness.cluster import KEYS, QUICK_CHECKS, placement
from harness.config import make_listener, make_pool
from harness.messages import WEBSOCKET
from harness.sessions import PIN, Site, Visitor, logged_out, pin_of, setting
from test_check import File

NEVER = {"when": "never"}
ALWAYS = {"when": "always"}


@pytest.fixture
def make_site(ringway, http_backend):
    return functools.partial(Site, ringway, http_backend)


@pytest.fixture
def site(make_site):
    return make_site()


# Issuing

def test_a_login_is_lost_without_a_pin_and_kept_by_default(make_site):
    unpinned = make_site(pin=NEVER).log_in(40)
    assert len(logged_out(unpinned)) > 20
    assert all(set(visitor.cookies) == {"sid"} for visitor in unpinned)

    pinned = make_site().log_in(40)
    assert {visitor.home for visitor in pinned} == set("abcd")
    assert logged_out(pinned) == []


def test_only_a_response_that_sets_the_key_cookie_gains_a_pin(site):
    for cookies in ([], ["theme=dark"], ["xsid=1", "sidx=1", "SID=1"], ["a=sid=1"], ["a=1; sid=1"]):
        response = site.fetch("/", *setting(*cookies))
        assert response.all("Set-Cookie") == cookies

    visitor = site.stray()
    assert pin_of(visitor.get()) is None
    assert pin_of(visitor.get("/", *setting("theme=dark"))) is None
    assert pin_of(site.with_cookies({"sid": visitor.cookies["sid"]})) is None


def test_a_pool_that_keys_on_no_cookie_does_not_pin(make_site):
    assert pin_of(Visitor(make_site(key="client_ip")).log_in()) is None


def test_the_applications_cookies_pass_unchanged_beside_the_pin(site):
    cookies = ["a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT", 'sid="x=y";path=/ ;HTTPONLY', "b=" + "v" * 4096]
    response = site.fetch("/", *setting(*cookies))
    assert pin_of(response)
    assert [line for line in response.all("Set-Cookie") if not line.startswith(PIN)] == cookies


@pytest.mark.parametrize("value", ['"quoted"', "a=b==", "%41", "caf\xc3\xa9", "v" * 4092], ids=lambda value: value[:8])
def test_any_session_value_can_be_pinned(site, value):
    issued = [site.fetch("/", f"X-Forwarded-For: {site.new_client_address()}", *setting(f"sid={value} ; Path=/"))
              for _ in range(12)]
    assert len({response.backend for response in issued}) > 1
    for response in issued:
        assert site.with_cookies({"sid": value, PIN: pin_of(response).value}).backend == response.backend


def test_the_pin_reaches_the_backend_like_any_cookie(site):
    visitor = site.stray()
    line = f"a=1; {PIN}={visitor.cookies[PIN]};sid={visitor.cookies['sid']}"
    assert site.fetch("/", f"Cookie: {line}").status == 200
    assert site[visitor.home].requests[-1].all("Cookie") == [line]


def test_a_session_that_changes_its_id_stays_on_its_backend(site):
    visitor = site.stray()
    home = visitor.home
    for _ in range(10):
        assert pin_of(visitor.log_in())
        assert visitor.home == home and visitor.is_logged_in()


def test_an_upgrade_can_gain_a_pin_and_follows_one(site):
    visitors = [Visitor(site) for _ in range(12)]
    for number, visitor in enumerate(visitors):
        first = visitor.get("/", *WEBSOCKET, *setting(f"sid=socket{number}"))
        assert first.status == 101 and pin_of(first)
        second = visitor.get("/", *WEBSOCKET)
        assert (second.status, second.backend) == (101, first.backend)


def test_a_cookie_in_a_joined_key_is_pinned(make_site):
    assert logged_out(make_site(key=["host+cookie:sid", "client_ip"]).log_in(20)) == []


def test_pools_on_one_host_keep_pins_of_their_own(make_site):
    site = make_site(start=False)
    config = site.proxy.config
    config["pools"]["shop"] = make_pool([site[name] for name in "wxyz"], key=["cookie:cart", "client_ip"])
    config["listeners"]["web"]["routes"] = [{"path_prefix": "/shop/", "pool": "shop"}]
    site.proxy.write_config()
    site.proxy.start()
    for number, visitor in enumerate(site.log_in(12)):
        shop = visitor.get("/shop/", *setting(f"cart={number}; Path=/")).backend
        assert set(visitor.cookies) == {"sid", PIN, "cart", "ringway_shop"}
        assert visitor.is_logged_in() and visitor.get("/shop/").backend == shop


# Several key cookies

@pytest.fixture
def two_cookies(make_site):
    return make_site(key=["header:X-User", "cookie:sid", "cookie:guest", "client_ip"])


def test_a_lesser_key_cookie_neither_overwrites_nor_deletes_the_pin(two_cookies):
    visitor = two_cookies.stray()
    for cookie in ("guest=1; Path=/", "guest=; Path=/; Max-Age=0"):
        assert pin_of(visitor.get("/", *setting(cookie))) is None
        assert visitor.is_logged_in()


def test_a_greater_key_cookie_takes_the_pin_over(two_cookies):
    for number in range(12):
        visitor = Visitor(two_cookies)
        first = visitor.get("/", *setting(f"guest={number}; Path=/"))
        assert pin_of(visitor.log_in())
        assert visitor.home == first.backend and visitor.is_logged_in()


@pytest.mark.parametrize("order", [list, reversed], ids=["greater first", "lesser first"])
def test_of_two_key_cookies_set_together_the_greater_is_pinned(two_cookies, order):
    for number in range(12):
        visitor = Visitor(two_cookies)
        first = visitor.get("/", *setting(*order([f"sid={number}; Path=/", f"guest=g{number}; Path=/guest"])))
        assert pin_of(first).attributes == {"path": "/"}
        assert visitor.get().backend == first.backend


# Validity

def test_a_pin_is_valid_only_with_its_own_session(site):
    visitor = site.stray()
    pin = visitor.cookies[PIN]
    others = [f"{visitor.cookies['sid']}{number}" for number in range(20)]
    owners = [site.owner(sid) for sid in others]
    assert len(set(owners)) > 1
    assert [site.with_cookies({"sid": sid, PIN: pin}).backend for sid in others] == owners
    assert site.pins("invalid") == len(others)

    addresses = [f"X-Forwarded-For: {site.new_client_address()}" for _ in range(20)]
    assert ([site.with_cookies({PIN: pin}, address).backend for address in addresses]
            == [site.fetch("/", address).backend for address in addresses])


def test_a_pin_works_after_a_restart(site):
    visitors = site.log_in(20)
    site.restart()
    assert logged_out(visitors) == []


def test_a_pin_works_on_a_replica_with_another_ring(site, ringway):
    visitors = site.log_in(20)
    replica = site.replica(ringway, "fedcba", ring={"vnodes": 64})
    for visitor in visitors:
        visitor.site = replica
    assert logged_out(visitors) == []


def test_a_pin_follows_a_named_backend_to_a_new_address(site, http_backend):
    visitor = site.stray(home="a")
    moved = http_backend("a")
    moved.handler = site["a"].handler
    site.pool["backends"][0] = moved
    site.proxy.reload()
    response = visitor.get()
    assert (response.status, pin_of(response), len(moved.requests)) == (200, None, 1)


def test_pins_are_ignored_once_pinning_is_turned_off(site):
    visitor = site.stray()
    site.pool["pin"] = NEVER
    site.reload()
    assert visitor.get().backend == site.owner(visitor.cookies["sid"])


def test_a_valid_pin_is_found_behind_a_stale_one_and_on_any_line(site):
    stale, visitor = site.stray(), site.stray()
    sid, pin, old = f"sid={visitor.cookies['sid']}", f"{PIN}={visitor.cookies[PIN]}", f"{PIN}={stale.cookies[PIN]}"
    for lines in ([f"{old}; {sid}; {pin}"], [f"{pin}; {old}; {sid}"], [sid, f"{PIN}=", pin]):
        assert site.fetch("/", *(f"Cookie: {line}" for line in lines)).status == 200, lines


def test_a_garbled_pin_falls_back_to_the_ring(site):
    visitor = site.stray("Domain=example.test; Path=/; Max-Age=3600; Secure")
    sid, pin = visitor.cookies["sid"], visitor.cookies[PIN]
    garbled = ["", "=", "x", '"', "%", "%00", "a b", "\xff\xfe", "." * 100, "A" * len(pin), "A" * 30_000, visitor.home,
               str(site[visitor.home].address), pin * 2, pin[::-1]]
    garbled += [pin[:length] for length in range(len(pin))]
    garbled += [pin[:at] + ("0" if pin[at] in "Aa" else "a") + pin[at + 1:] for at in range(len(pin))]
    owner = site.owner(sid)
    assert [value for value in garbled if site.with_cookies({"sid": sid, PIN: value}).backend != owner] == []


def test_no_cookie_however_long_or_malformed_fails_a_request(make_site):
    site = make_site(listener={"limits": {"head_bytes": "1MiB"}})
    pin = f"{PIN}={site.stray('Path=/; Max-Age=60').cookies[PIN]}; "
    size = 400_000
    lines = [";" * size, "=" * size, "; =" * (size // 3), '"' * size, "sid" * (size // 3), "sid=; " * (size // 6),
             f"sid=1; {PIN}={'A' * size}", f"sid={'v' * size}; " + pin * (size // len(pin)) + "a=1"]
    for line in lines:
        assert site.fetch("/", f"Cookie: {line}").backend, line[:40]


def test_no_cookie_however_long_or_malformed_fails_a_response(make_site):
    site = make_site(listener={"limits": {"head_bytes": "1MiB"}})
    size = 200_000
    cookies = ["sid", "=", ";", "=sid", "sid=1;", "sid=1; =; Path; Domain=; Max-Age; Expires=; SameSite=?",
               "sid=1; Max-Age=" + "9" * size, "sid=1; Max-Age=-" + "9" * size, "sid=1; Expires=" + "1 " * size + "x",
               "sid=1; Expires=Fri, 99 Dec 99999 99:99:99 GMT", "sid=1; Path=/\xff\t,\"\\", "sid=1" + ";" * size,
               "sid=1" + "; Path=/" * (size // 8), "sid=1; Path=/" + "p" * size, "sid=1; Domain=" + "d" * size,
               "sid=" + "v" * size]
    for cookie in cookies:
        response = site.fetch("/", *setting(cookie))
        assert response.backend and cookie in response.all("Set-Cookie"), cookie[:40]


def test_a_response_with_as_many_fields_as_allowed_still_gains_a_pin(make_wire):
    wire = make_wire(key="cookie:sid", listener={"limits": {"head_fields": 16}})
    wire.pending().respond(200, *(f"Set-Cookie: other{number}=1" for number in range(14)), "Set-Cookie: sid=1")
    response = wire.client.read_response()
    assert response.status == 200 and pin_of(response)


# Moving

def test_a_visitor_bounces_back_without_a_pin_and_stays_on_the_new_backend_with_one(make_site):
    def journey(site):
        visitor = next(visitor for visitor in site.log_in(20) if site.owner(visitor.cookies["sid"]) == visitor.home)
        site.set_health(visitor.home, False)
        refuge = visitor.get().backend
        assert refuge not in (None, visitor.home)
        site.set_health(visitor.home, True)
        return visitor.home, refuge, visitor.get().backend

    home, _, last = journey(make_site(health=QUICK_CHECKS, pin=NEVER))
    assert last == home
    _, refuge, last = journey(make_site(health=QUICK_CHECKS))
    assert last == refuge


@pytest.mark.parametrize("how", ["down", "removed", "disabled"])
def test_only_the_pins_of_a_lost_backend_move_and_they_move_once(make_site, how):
    site = make_site(health=QUICK_CHECKS)
    visitors = site.log_in(40)
    homeless = [visitor for visitor in visitors if visitor.home == "a"]
    {"down": lambda: site.set_health("a", False),
     "removed": lambda: site.reload("bcd"),
     "disabled": lambda: site.reload(a="disabled")}[how]()

    responses = {visitor: visitor.get() for visitor in visitors}
    assert [visitor for visitor in visitors if pin_of(responses[visitor])] == homeless
    assert site.pins("moved") == len(homeless) > 0
    for visitor in homeless:
        assert responses[visitor].backend == site.owner(visitor.cookies["sid"])

    site.reload("abcd")
    site.set_health("a", True)
    for visitor in visitors:
        response = visitor.get()
        assert (response.backend, pin_of(response)) == (responses[visitor].backend, None)


def test_an_ejected_backends_pins_move(make_site):
    site = make_site(passive={"connect_errors": 1, "duration": "1h"})
    visitor = site.stray()
    site[visitor.home].kill()
    visitor.get()
    site.proxy.wait_for_metric("ringway_backend_up", 3)
    visitor.get()
    assert site.pins("moved") == 1


@pytest.mark.parametrize("renewed", [False, True], ids=["plain", "successor sets the same session"])
@pytest.mark.parametrize("fault", ["refuses", "closes"])
def test_one_retry_does_not_move_a_pin(site, fault, renewed):
    visitor = site.stray()
    home, cookies = site[visitor.home], visitor.cookies
    application, home.handler = home.handler, lambda request: None
    if fault == "refuses":
        home.kill()

    response = visitor.get("/", *(setting(f"sid={cookies['sid']}; Path=/") if renewed else []))
    assert response.backend not in (None, visitor.home)
    assert visitor.cookies == cookies
    assert (site.pins("moved"), site.remapped()) == (0, {"retry": 1})

    home.handler = application
    if fault == "refuses":
        home.start()
    assert visitor.is_logged_in()


def test_a_new_session_from_a_retry_is_pinned_to_the_backend_that_began_it(site):
    visitor = site.stray()
    first = site[visitor.home]
    first.kill()
    visitor.log_in()
    first.start()
    assert visitor.home != first.name and visitor.is_logged_in()


def test_the_proxys_own_answer_moves_no_pin(make_site):
    site = make_site("ab", health=QUICK_CHECKS)
    visitor = site.stray()
    for name in "ab":
        site.set_health(name, False)
    response = visitor.get()
    assert (response.status, pin_of(response)) == (503, None)
    for name in "ab":
        site.set_health(name, True)
    assert visitor.is_logged_in()


# Every visitor

def test_without_a_cookie_a_new_address_changes_the_backend_unless_all_are_pinned(make_site):
    def backends_met(site):
        visitor, met = Visitor(site), set()
        for _ in range(20):
            visitor.address = site.new_client_address()
            met.add(visitor.get().backend)
        return met

    assert len(backends_met(make_site(key="client_ip"))) > 1
    assert len(backends_met(make_site(key="client_ip", pin=ALWAYS))) == 1


def test_always_gives_one_pin_for_the_whole_site_bound_to_no_key(make_site):
    site = make_site(key="path", pin=ALWAYS)
    visitor = Visitor(site)
    first = visitor.get("/deep/down/page")
    assert pin_of(first).attributes == {"path": "/", "httponly": ""}
    later = [visitor.get(key) for key in KEYS[:20]]
    assert {(response.backend, pin_of(response)) for response in later} == {(first.backend, None)}
    assert set(placement(site.proxy).values()) == set("abcd")


def test_always_replaces_a_garbled_pin_and_moves_a_lost_one(make_site):
    site = make_site(key="random", pin=ALWAYS)
    first = site.with_cookies({PIN: "garbled"})
    assert site.with_cookies({PIN: pin_of(first).value}).backend == first.backend

    site.reload(**{first.backend: "disabled"})
    second = site.with_cookies({PIN: pin_of(first).value})
    assert second.backend != first.backend and pin_of(second).attributes == pin_of(first).attributes
    site.reload()
    assert {site.with_cookies({PIN: pin_of(second).value}).backend for _ in range(12)} == {second.backend}


def test_always_keeps_logins_too(make_site):
    assert logged_out(make_site(pin=ALWAYS).log_in(20)) == []


# Metrics

def test_pins_and_pinned_requests_are_counted_and_are_not_remapped(site):
    visitors = site.log_in(20)
    for _ in range(2):
        assert logged_out(visitors) == []
    site.with_cookies({"sid": "1"})
    site.with_cookies({"sid": "1", PIN: "garbled"})

    metrics = site.proxy.metrics()
    assert metrics.by("event", "ringway_pins_total", pool="app") == {"issued": 20, "moved": 0, "invalid": 1}
    homes = Counter(visitor.home for visitor in visitors)
    assert metrics.by("backend", "ringway_backend_pinned_total") == {name: 2 * homes[name] for name in "abcd"}
    assert site.remapped() == {}


def test_a_pinned_request_is_remapped_only_when_served_away_from_its_pin(make_site):
    site = make_site(health=QUICK_CHECKS)
    visitor = site.stray()
    site.set_health(site.owner(visitor.cookies["sid"]), False)
    assert visitor.is_logged_in() and site.remapped() == {}

    site.set_health(visitor.home, False)
    for _ in range(3):
        assert not visitor.is_logged_in()
    assert site.remapped() == {"down": 1}


# Settings

TCP = ("protocol: http", "protocol: tcp")


@pytest.mark.parametrize("edits, settings, cause", [
    pytest.param([TCP], "pin: {when: always}", "tcp", id="always on TCP"),
    pytest.param([TCP], "pin: {when: issued}", "tcp", id="issued on TCP"),
    pytest.param([("cookie:sid, ", "")], "pin: {when: issued}", "cookie", id="issued with no key cookie"),
    pytest.param([], "pin: {when: sometimes}", "sometimes", id="unknown mode"),
    pytest.param([], "pin: {cookie: sid}", "sid", id="named as the key cookie"),
    pytest.param([], "pin: {cookie: 'a;b'}", "cookie", id="illegal name"),
    pytest.param([], "pin: {path: '/; Secure'}", "path", id="attribute within the path"),
    pytest.param([], 'pin: {domain: "a\\r\\nX-Field: 1"}', "domain", id="field within the domain"),
    pytest.param([], "spill: {factor: 1.25}\n    strict: true", "strict", id="spill in a strict pool"),
])
def test_a_contradictory_setting_is_refused_with_its_line_and_cause(ringway, http_backend, edits, settings, cause):
    file = File(ringway, http_backend("a"), http_backend("b"))
    text = file.edited(("key: path", f"key: [cookie:sid, client_ip]\n    {settings}"), *edits)
    [(line, _, said)] = file.problems(text)
    assert text.splitlines()[line - 1].strip() == settings.splitlines()[0]
    assert re.search(cause, said, re.IGNORECASE), said


def test_a_pool_that_serves_both_http_and_tcp_pins_its_http_by_default(make_site):
    site = make_site(start=False)
    site.proxy.config["listeners"]["raw"] = make_listener(protocol="tcp")
    site.proxy.write_config()
    site.proxy.start()
    assert logged_out(site.log_in(12)) == []
    raw = site.proxy.fetch("/login", listener="raw")
    assert (raw.status, pin_of(raw)) == (200, None)
