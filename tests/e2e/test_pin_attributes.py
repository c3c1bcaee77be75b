"""The pin as a cookie: its name, value, scope and lifetime, its deletion, and what it does to caching."""

import base64
import functools
import math
import re
import time
from email.utils import parsedate_to_datetime

import pytest

from harness.sessions import PIN, SetCookie, Site, Visitor, answer_with, pin_of, setting
from harness.wait import wait_until

FUTURE = "Wed, 21 Oct 2065 07:28:00 GMT"
PAST = "Thu, 01 Jan 1970 00:00:01 GMT"
SCOPE = "Domain=example.test; Path=/shop; Secure; HttpOnly; SameSite=None; Partitioned"


@pytest.fixture
def make_site(ringway, http_backend):
    return functools.partial(Site, ringway, http_backend)


@pytest.fixture
def site(make_site):
    return make_site()


def attributes(text):
    return SetCookie.parse(f"name=value; {text}" if text else "name=value").attributes


def mirrored(site, text):
    """The attributes of the pin for a session cookie with these."""
    return pin_of(site.fetch("/login", f"X-Attributes: {text}")).attributes


def timestamp(date):
    return parsedate_to_datetime(date).timestamp()


def move(site, visitor, *args, **options):
    """Takes a visitor's backend away for one request, and returns the response."""
    site.reload(**{visitor.home: "disabled"})
    response = visitor.get(*args, **options)
    site.reload()
    assert response.backend not in (None, visitor.home)
    visitor.home = response.backend
    return response


# Name and value

def test_the_value_is_legal_and_shows_no_name_address_or_session(make_site):
    site = make_site(["alpha-backend", "bravo-backend"])
    for visitor in site.log_in(8):
        value, address = visitor.cookies[PIN], site[visitor.home].address
        assert re.fullmatch(r"[\x21\x23-\x2b\x2d-\x3a\x3c-\x5b\x5d-\x7e]{8,200}", value)
        for text in (visitor.home, str(address), address.host, visitor.cookies["sid"]):
            for form in (text, text.encode().hex(), base64.urlsafe_b64encode(text.encode()).decode()[:8]):
                assert form not in value


def test_the_name_can_be_set(make_site):
    visitor = make_site(pin={"cookie": "route"}).stray()
    assert set(visitor.cookies) == {"sid", "route"} and visitor.is_logged_in()


def test_a_pool_whose_name_is_no_cookie_name_still_pins(make_site):
    site = make_site(start=False)
    config = site.proxy.config
    config["pools"] = {"my app; v=2": site.pool}
    config["listeners"]["web"]["pool"] = "my app; v=2"
    site.proxy.write_config()
    site.proxy.start()
    visitor = site.stray()
    [name] = set(visitor.cookies) - {"sid"}
    assert re.fullmatch(r"ringway_[-!#$%&'*+.^_`|~0-9A-Za-z]+", name) and visitor.is_logged_in()


def test_a_browser_would_accept_the_pin_of_the_largest_cookie(site):
    path = "/" + "p" * 1000
    pin = pin_of(site.fetch("/", *setting(f"sid={'v' * 4092}; Path={path}; Domain={'d.' * 120}test")))
    assert pin.attributes["path"] == path and len(f"{pin.name}={pin.value}") <= 4096


# Scope and lifetime

def test_a_pin_with_a_scope_of_its_own_loses_sessions_that_a_mirrored_one_keeps(make_site):
    def survives(site):
        visitor = site.stray("Domain=example.test; Path=/", "/account/login", host="www.example.test")
        return visitor.is_logged_in("/cart", host="shop.example.test")

    assert not survives(make_site(pin={"path": "/account"}))
    assert not survives(make_site(pin={"domain": "www.example.test"}))
    assert survives(make_site())


def test_scope_lifetime_and_flags_are_mirrored(site):
    texts = ["", "Path=/", "Path=/a/b", "Domain=example.test", "Max-Age=3600", f"Expires={FUTURE}", "Secure",
             "HttpOnly", "SameSite=Lax", "SameSite=Strict", f"{SCOPE}; Max-Age=60", f"{SCOPE}; Expires={FUTURE}"]
    assert {text: mirrored(site, text) for text in texts} == {text: attributes(text) for text in texts}
    both = mirrored(site, f"Max-Age=60; Expires={FUTURE}")
    assert set(both) == {"max-age", "expires"} and both["max-age"] == "60"


def test_attributes_are_read_as_a_browser_reads_them(site):
    cases = {
        "path=/a;SECURE;httponly;max-age=60": "Path=/a; Secure; HttpOnly; Max-Age=60",
        "Path = /a ;; Secure=no": "Path=/a; Secure",
        "Path=/first; Path=/last": "Path=/last",
        "Comment=Secure; Paths=/a; Version=1": "",
    }
    assert {text: mirrored(site, text) for text in cases} == {text: attributes(cases[text]) for text in cases}


def test_the_pin_is_sent_exactly_where_the_session_cookie_is(site):
    places = [(target, host) for target in ("/", "/shop", "/shop/cart", "/shopping")
              for host in ("example.test", "www.example.test", "a.www.example.test")]
    for text in ("", "Path=/", "Path=/shop/", "Domain=example.test", "Domain=.www.example.test"):
        visitor = Visitor(site)
        visitor.log_in(text, "/shop/login", host="www.example.test")
        for target, host in places:
            cookies = site[visitor.get(target, host=host).backend].requests[-1].get("Cookie") or ""
            assert ("sid=" in cookies) == (f"{PIN}=" in cookies), (text, target, host)


def test_renewing_a_session_renews_its_pin(site):
    visitor = site.stray("Path=/; Max-Age=60")
    response = visitor.get("/", *setting(f"sid={visitor.cookies['sid']}; Path=/; Max-Age=7200"))
    assert pin_of(response).attributes == attributes("Path=/; Max-Age=7200")
    assert visitor.is_logged_in()


def test_each_setting_overrides_its_own_attribute(site):
    given = "Domain=www.example.test; Path=/shop; Max-Age=60; HttpOnly; SameSite=Lax"
    for settings, changes in [
        ({"domain": "example.test"}, {"domain": "example.test"}),
        ({"path": "/"}, {"path": "/"}),
        ({"max_age": "2h"}, {"max-age": "7200"}),
        ({"secure": True}, {"secure": ""}),
        ({"http_only": False}, {"httponly": None}),
        ({"same_site": "strict"}, {"samesite": "Strict"}),
    ]:
        site.pool["pin"] = settings
        site.reload()
        expected = {name: value for name, value in {**attributes(given), **changes}.items() if value is not None}
        assert mirrored(site, given) == expected


def test_a_set_lifetime_replaces_a_mirrored_date(make_site):
    got = mirrored(make_site(pin={"max_age": "1h", "secure": False}), f"Expires={FUTURE}; Secure")
    assert got["max-age"] == "3600" and got.get("expires") != FUTURE and "secure" not in got


def test_settings_apply_to_the_pin_that_every_visitor_gets(make_site):
    site = make_site(key="client_ip", pin={"when": "always", "domain": "example.test", "path": "/app", "max_age": "1d",
                                           "secure": True, "http_only": False, "same_site": "none"})
    expected = "Domain=example.test; Path=/app; Max-Age=86400; Secure; SameSite=None"
    before = time.time()
    got = pin_of(site.fetch()).attributes
    if date := got.pop("expires", None):
        assert before - 2 <= timestamp(date) - 86400 <= time.time() + 1
    assert got == attributes(expected)


# Deletion

@pytest.mark.parametrize("deletion", [
    "sid=gone; Max-Age=0", "sid=gone; Max-Age=-1", f"sid=gone; Expires={PAST}", "sid=",
    "sid=deleted; expires=Thu, 01-Jan-70 00:00:01 GMT", "sid=gone; Expires=Sun Nov  6 08:49:37 1994",
    f"sid=gone; Expires={FUTURE}; Max-Age=0",
])
def test_the_pin_goes_when_the_session_cookie_is_deleted(site, deletion):
    visitor = Visitor(site)
    visitor.log_in(SCOPE, "/shop/login")
    assert PIN in visitor.cookies
    got = pin_of(visitor.get("/shop/logout", *setting(f"{deletion}; {SCOPE}"))).attributes
    assert timestamp(got.pop("expires", PAST)) < time.time()
    assert got == attributes(f"{SCOPE}; Max-Age=0")
    assert PIN not in visitor.cookies


def test_a_pin_with_overridden_attributes_is_deleted_in_its_own_scope(make_site):
    visitor = Visitor(make_site(pin={"path": "/", "domain": "example.test", "max_age": "1h"}))
    visitor.log_in("Path=/shop")
    assert set(visitor.cookies) == {"sid", PIN}
    visitor.get("/shop/logout", *setting("sid=; Path=/shop; Max-Age=0"))
    assert visitor.cookies == {}


def test_what_only_looks_like_a_deletion_pins(site):
    for text in (f"Expires={PAST}; Max-Age=60", "Max-Age=soon", "Max-Age=", "Expires=never", "Max-Age=0; Max-Age=60"):
        response = site.fetch("/", f"X-Forwarded-For: {site.new_client_address()}", *setting(f"sid=1; {text}"))
        pin = pin_of(response)
        assert pin.attributes.get("max-age") != "0", text
        assert site.with_cookies({"sid": "1", PIN: pin.value}).backend == response.backend, text
    assert site.pins("invalid") == 0


@pytest.mark.parametrize("earlier", [["sid=; Max-Age=0", "sid=first"], [f"sid={number}" for number in range(12)]],
                         ids=["deleted and set", "set many times"])
def test_the_last_line_for_the_session_cookie_decides(site, earlier):
    for number in range(12):
        visitor = Visitor(site)
        first = visitor.get("/", *setting(*earlier, f"sid=last{number}"))
        assert visitor.get().backend == first.backend


def test_a_session_cookie_that_is_set_and_then_deleted_leaves_no_pin(site):
    # Browsers take the lines in order, but http.cookiejar takes deletions first.
    response = site.fetch("/", *setting("sid=brief; Path=/", "sid=; Path=/; Max-Age=0"))
    pins = [cookie for cookie in map(SetCookie.parse, response.all("Set-Cookie")) if cookie.name == PIN]
    assert pins[-1].attributes.get("max-age") == "0"


def test_deleting_an_old_cookie_in_another_scope_does_not_unpin_the_new_one(site):
    for number in range(12):
        visitor = Visitor(site)
        first = visitor.get("/", *setting(f"sid={number}; Path=/", "sid=; Path=/old; Max-Age=0"))
        assert visitor.get().backend == first.backend


# Moving

def test_a_moved_pin_replaces_the_old_one_in_the_same_scope(site):
    visitor = Visitor(site)
    visitor.log_in(SCOPE, host="www.example.test")
    for _ in range(2):
        pin = pin_of(move(site, visitor, "/shop/cart/item", host="shop.example.test"))
        assert pin.attributes == attributes(SCOPE)
        assert visitor.cookies[PIN] == pin.value
        assert visitor.get("/shop").backend == visitor.home


@pytest.mark.parametrize("target, path", [("/shop/login", "/shop"), ("/login", "/"), ("/shop/login?to=/a/b", "/shop")])
def test_a_moved_pin_spells_out_the_default_path(site, target, path):
    visitor = Visitor(site)
    visitor.log_in("", target)
    pin = pin_of(move(site, visitor, "/shop/cart/item"))
    assert pin.attributes == {"path": path}
    assert visitor.cookies[PIN] == pin.value


def test_a_relative_path_stands_for_the_default_path(site):
    # Browsers read it so, but http.cookiejar does not.
    first = site.fetch("/shop/login", "X-Attributes: Path=relative")
    site.reload(**{first.backend: "disabled"})
    moved = site.with_cookies({"sid": f"{first.backend}-0", PIN: pin_of(first).value})
    assert pin_of(moved).attributes == {"path": "/shop"}


def test_a_moved_pin_keeps_its_expiry_date(site):
    visitor = Visitor(site)
    visitor.log_in(f"Path=/; Expires={FUTURE}")
    before = time.time()
    got = pin_of(move(site, visitor)).attributes
    assert got["expires"] == FUTURE
    assert before - 1 <= timestamp(FUTURE) - int(got["max-age"]) <= time.time() + 1


def test_moving_a_pin_does_not_lengthen_its_life(site):
    visitor = Visitor(site)
    earliest = math.floor(time.time()) - 1
    visitor.log_in(f"Path=/; Max-Age=3600; Expires={FUTURE}")
    latest = math.ceil(time.time())
    wait_until(lambda: time.time() > latest + 1.1, "the clock to move on")

    first, second = (pin_of(move(site, visitor)).attributes for _ in range(2))
    assert earliest <= timestamp(first["expires"]) - 3600 <= latest
    assert second["expires"] == first["expires"]
    assert 3600 - (time.time() - earliest) <= int(second["max-age"]) <= int(first["max-age"]) < 3600


# Caches

SHARED = ["Cache-Control: public, max-age=60, s-maxage=600", "CDN-Cache-Control: max-age=600",
          "Surrogate-Control: max-age=600"]


def caching(response):
    names = ("Cache-Control", "CDN-Cache-Control", "Surrogate-Control")
    return [f"{name}: {value}" for name in names for value in response.all(name)]


def assert_private(response):
    assert sorted(response.items("Cache-Control")) == ["max-age=60", "private"]
    assert response.all("CDN-Cache-Control") == response.all("Surrogate-Control") == []


def test_a_response_that_a_shared_cache_would_store_becomes_private_with_a_pin(make_site):
    assert caching(make_site(pin={"when": "never"}).fetch("/login", *answer_with(*SHARED))) == SHARED
    assert_private(make_site().fetch("/login", *answer_with(*SHARED)))


def test_only_the_responses_that_gain_a_pin_become_private(make_site):
    site = make_site(key="client_ip", pin={"when": "always"})
    visitor = Visitor(site)
    first = visitor.get("/", *answer_with(*SHARED))
    assert_private(first)
    assert caching(visitor.get("/", *answer_with(*SHARED))) == SHARED
    assert caching(visitor.get()) == []
    visitor.home = first.backend
    assert_private(move(site, visitor, "/", *answer_with(*SHARED)))


def test_other_cache_directives_stay(site):
    def directives(*values):
        response = site.fetch("/login", *answer_with(*(f"Cache-Control: {value}" for value in values)))
        return sorted(re.findall(r'(?:[^,\s"]|"[^"]*")+', ",".join(response.all("Cache-Control"))))

    assert directives() == ["private"]
    assert directives("public") == ["private"]
    assert directives("private, max-age=5") == ["max-age=5", "private"]
    assert directives("no-store") == ["no-store", "private"]
    assert directives("PUBLIC,S-MaxAge=5", "must-revalidate", 's-maxage="5"') == ["must-revalidate", "private"]
    assert directives("x-public, publicity=1") == ["private", "publicity=1", "x-public"]
    assert directives('no-cache="a, public, b", public') == ['no-cache="a, public, b"', "private"]
    assert "private" in directives('private="X-User"')
