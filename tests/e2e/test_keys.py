"""Which bytes of a request are its key.

The same bytes give the same backend whatever carried them. So a second listener, which takes its key straight from a
header, says where any key belongs. Each case tries enough keys that a wrong reading cannot agree by chance.
"""

import pytest

from harness.config import make_config, make_listener, make_pool
from harness.messages import request

NAMES = [f"user{number}" for number in range(16)]
SOURCES = [f"127.0.0.{number}" for number in range(2, 22)]


class Site:
    """Five backends behind the listener under test, and behind the reference."""

    def __init__(self, proxy):
        self.proxy = proxy
        self.client = proxy.connect()
        self._reference = proxy.connect("reference")

    def owners(self, keys):
        owners = [self._reference.fetch("/", f"X-Reference: {key}").backend for key in keys]
        assert len(set(owners)) > 1 and None not in owners
        return owners

    def placed(self, *args, source=None, **options):
        """The backend that answers: on the one long connection, or on a new one from `source`."""
        got = self.proxy.fetch(*args, source=source, **options) if source else self.client.fetch(*args, **options)
        assert got.status == 200
        return got.backend

    def assert_key(self, key, *parts, **options):
        """A request made of these parts has this key, with each of NAMES in place of every {}."""
        def place(name):
            return self.placed(*(part.replace("{}", name) for part in parts),
                               **{option: value.replace("{}", name) for option, value in options.items()})

        assert [place(name) for name in NAMES] == self.owners(key.replace("{}", name) for name in NAMES)

    def keyless(self):
        return self.proxy.metrics().total("ringway_keyless_total", pool="app")


@pytest.fixture
def make_site(ringway, http_backend):
    def make(*key, **settings):
        backends = [http_backend() for _ in range(5)]
        config = make_config(backends, **({"key": key} if key else {}), **settings)
        config["listeners"]["reference"] = make_listener("reference")
        config["pools"]["reference"] = make_pool(reversed(backends), key=["header:X-Reference"])
        return Site(ringway(config))

    return make


@pytest.mark.parametrize("key, lines", [
    pytest.param("{}", ["sid={}"], id="alone"),
    pytest.param("{}", ["a=1; sid={}; b=2"], id="among others"),
    pytest.param("{}", ["a=1;sid={};b=2"], id="without spaces"),
    pytest.param("{}", ["xsid=1; sidx=2; a=sid=3; sid; sid={}"], id="name matched whole"),
    pytest.param("{}", ["SID=1; Sid=2; sid={}"], id="name matched with case"),
    pytest.param("a={}==", ["sid=a={}=="], id="split at the first equals sign"),
    pytest.param("%41{}", ["sid=%41{}"], id="not decoded"),
    pytest.param("{}", ["sid={}; sid=later"], id="first duplicate"),
    pytest.param("{}", ["sid=; sid={}; sid=later"], id="first duplicate that is not empty"),
    pytest.param("{}", ["a=1", "b=2; sid={}", "sid=later"], id="every line"),
    pytest.param("v" * 4096 + "{}", ["sid=" + "v" * 4096 + "{}"], id="long"),
])
def test_a_cookie_is_the_key(make_site, key, lines):
    make_site("cookie:sid").assert_key(key, "/", *(f"Cookie: {line}" for line in lines))


@pytest.mark.parametrize("lines", [
    pytest.param(["X-User: {}"], id="alone"),
    pytest.param(["x-USER: \t{}  "], id="any case and trimmed"),
    pytest.param(["X-User-Id: 1", "X-User:", "X-User: {}", "X-User: later"], id="first that is not empty"),
])
def test_a_header_is_the_key(make_site, lines):
    make_site("header:X-User").assert_key("{}", "/", *lines)


@pytest.mark.parametrize("key, query", [
    pytest.param("{}", "id={}", id="alone"),
    pytest.param("{}", "xid=1&idx=2&ID=3&a=id=4&id={}&b=5", id="name matched whole"),
    pytest.param("{}", "id&id=&id={}&id=later", id="first that is not empty"),
    pytest.param("a=b&c/\xc3\xa9{}", "id=a=b%26c%2f%C3%A9{}", id="decoded"),
])
def test_a_query_parameter_is_the_key(make_site, key, query):
    make_site("query:id").assert_key(key, f"/page?{query}")


@pytest.mark.parametrize("origin", ["", "http://other.test"], ids=["origin form", "absolute form"])
@pytest.mark.parametrize("source, key", [("path", "/a/{}"), ("uri", "/a/{}?b=1")])
def test_the_path_or_the_uri_is_the_key(make_site, source, key, origin):
    make_site(source).assert_key(key, origin + "/a/{}?b=1")


@pytest.mark.parametrize("host", ["{}.test", "{}.TEST:8080"])
def test_the_host_is_the_key_in_lower_case_without_its_port(make_site, host):
    make_site("host").assert_key("{}.test", "/", host=host)


@pytest.mark.parametrize("source", ["host", "header:Host"])
def test_the_authority_of_an_absolute_target_is_the_host(make_site, source):
    make_site(source).assert_key("{}.test", "http://{}.test/", host="ignored.test")


def test_joined_sources_are_concatenated(make_site):
    make_site("host+path").assert_key("{}.test/a", "/a?b", host="{}.test")
    make_site("header:X-Tenant+cookie:sid+query:id").assert_key("t{}q", "/?id=q", "X-Tenant: t", "Cookie: sid={}")


def test_a_joined_source_needs_all_its_parts(make_site):
    site = make_site("header:X-Tenant+cookie:sid", "query:id")
    site.assert_key("{}", "/?id={}", "X-Tenant: t")
    site.assert_key("{}", "/?id={}", "X-Tenant:", "Cookie: sid=s")


def test_the_first_source_present_wins(make_site):
    site = make_site("cookie:sid", "header:X-User", "query:id")
    site.assert_key("{}", "/?id=q", "X-User: h", "Cookie: sid={}")
    site.assert_key("{}", "/?id=q", "X-User: {}", "Cookie: other=c")
    site.assert_key("{}", "/?id={}")
    site.assert_key("{}", "/?id={}", "X-User:", "Cookie: sid=")
    assert site.keyless() == 0


def test_pipelined_requests_are_placed_separately(make_site):
    site = make_site("cookie:sid")
    site.client.send(b"".join(request("/", f"Cookie: sid={name}") for name in NAMES))
    assert [site.client.read_response().backend for _ in NAMES] == site.owners(NAMES)


def test_every_connection_places_a_key_alike(make_site):
    site = make_site("cookie:sid")
    for source in SOURCES[:4]:
        site.assert_key("{}", "/", "Cookie: sid={}", source=source)


def test_a_request_without_a_key_goes_anywhere_and_is_counted(make_site):
    site = make_site("cookie:sid")
    assert len({site.placed() for _ in range(120)}) == 5
    assert site.keyless() == 120


def test_a_random_key_goes_anywhere_and_is_not_counted(make_site):
    site = make_site("cookie:sid", "random")
    assert len({site.placed() for _ in range(120)}) == 5
    site.assert_key("{}", "/", "Cookie: sid={}")
    assert site.keyless() == 0


def test_a_strict_pool_refuses_a_request_without_a_key(make_site):
    site = make_site("cookie:sid", strict=True)
    assert site.proxy.fetch().status == 400
    site.assert_key("{}", "/", "Cookie: sid={}")


@pytest.mark.parametrize("key", [[], ["client_ip"], ["cookie:sid", "client_ip"]], ids=["default", "named", "fallback"])
def test_the_clients_address_is_the_key_and_its_port_is_not(make_site, key):
    site = make_site(*key)
    first, second = ([site.placed(path, source=source) for source in SOURCES] for path in ("/a", "/b"))
    assert first == second
    assert len(set(first)) > 1


@pytest.mark.parametrize("field", [
    "X-Forwarded-For: 192.0.2.1, {}", "X-Forwarded-For: ::ffff:{}", "Forwarded: for={}", "X-Real-IP: {}",
])
def test_a_client_named_by_a_trusted_proxy_is_placed_as_if_it_had_come_itself(make_site, field):
    site = make_site("client_ip", listener={"trusted_proxies": ["127.0.0.1/32"]})
    direct = [site.placed(source=source) for source in SOURCES]
    assert [site.placed("/", field.format(source)) for source in SOURCES] == direct


def test_an_untrusted_peer_cannot_choose_its_address(make_site):
    site = make_site("client_ip")
    fields = ["X-Forwarded-For: {}", "Forwarded: for={}", "X-Real-IP: {}"]
    assert {site.placed("/", field.format(source)) for source in SOURCES for field in fields} == {site.placed()}


@pytest.mark.parametrize("prefix, together, apart", [
    ({}, "2001:db8::{}:0:0:1", "2001:db8:0:{}::1"),
    ({"ipv6": 48}, "2001:db8:0:{}::1", "2001:db8:{}::1"),
    ({"ipv6": 128}, "2001:db8::1", "2001:db8::{}"),
    ({"ipv4": 24}, "198.18.0.{}", "198.18.{}.1"),
], ids=["default", "/48", "/128", "/24"])
def test_addresses_in_one_prefix_stay_together(make_site, prefix, together, apart):
    settings = {"client_prefix": prefix} if prefix else {}
    site = make_site("client_ip", listener={"trusted_proxies": ["127.0.0.1/32"]}, **settings)

    def backends(pattern):
        return {site.placed("/", f"X-Forwarded-For: {pattern.format(number)}") for number in range(1, 21)}

    assert len(backends(together)) == 1
    assert len(backends(apart)) > 1


def test_a_unix_client_has_no_address_so_the_next_source_is_used(make_site, new_address):
    make_site("client_ip", "path", listener={"listen": new_address("unix")}).assert_key("/{}", "/{}")


def test_keys_stay_out_of_the_log_and_the_metrics(ringway, new_address):
    proxy = ringway({**make_config([new_address()], key=["cookie:sid"]), "log_level": "debug"})
    assert proxy.fetch("/?id=secret", "Cookie: sid=secret").status == 503
    assert proxy.fetch("/?id=secret", "Cookie : sid=secret").status == 400
    assert "secret" not in proxy.metrics().text
    proxy.close()
    assert "secret" not in proxy.log
