"""Which pool a request goes to, by its host and path."""

import re

import pytest

from harness.config import make_listener, make_pool
from harness.messages import request
from harness.observe import assert_relays, open_websocket
from test_check import File

AREAS = [{"path_prefix": "/admin/", "pool": "admin"}, {"path_prefix": "/static/", "pool": "static"}]


class Routed:
    """A listener with these routes. Each pool has one backend, of the same name. With pool=None it has no pool."""

    def __init__(self, ringway, http_backend, routes, pool="app"):
        names = {pool, *(route["pool"] for route in routes)} - {None}
        self.backends = {name: http_backend(name) for name in names}
        self.listener = {name: value for name, value in make_listener(pool, routes=routes).items() if value}
        pools = {name: make_pool([backend]) for name, backend in self.backends.items()}
        self.proxy = ringway({"listeners": {"web": self.listener}, "pools": pools})

    def outcome(self, *args, **options):
        """The pool that answers, or else the proxy's own status."""
        response = self.proxy.fetch(*args, **options)
        return response.backend or response.status

    def assert_hosts(self, expected):
        assert {host: self.outcome(host=host) for host in expected} == expected

    def assert_paths(self, expected):
        assert {target: self.outcome(target) for target in expected} == expected

    def targets(self):
        """Of every request that reached a backend."""
        return sorted(got.target for backend in self.backends.values() for got in backend.requests)


@pytest.fixture
def routed(ringway, http_backend):
    return lambda routes, **options: Routed(ringway, http_backend, routes, **options)


def test_one_pool_gets_everything_without_routes_and_only_its_own_with_them(routed):
    places = [("www.example.test", "/"), ("www.example.test", "/static/logo.png"), ("api.example.test", "/users")]
    plain = routed([])
    assert [plain.outcome(path, host=host) for host, path in places] == ["app", "app", "app"]
    split = routed([{"host": "api.example.test", "pool": "api"}, {"path_prefix": "/static/", "pool": "static"}])
    assert [split.outcome(path, host=host) for host, path in places] == ["app", "static", "api"]


def test_a_host_matches_whole_in_any_case_with_any_port(routed):
    routed([{"host": "API.example.test", "pool": "api"}, {"host": "192.0.2.7", "pool": "ip"}]).assert_hosts({
        "api.example.test": "api", "Api.EXAMPLE.test": "api", "api.example.test:8443": "api",
        "api.example.test.": "api", "api.example.test.:80": "api", "192.0.2.7:80": "ip",
        "example.test": "app", "xapi.example.test": "app", "v2.api.example.test": "app", "api.example.test.x": "app",
        "192.0.2.77": "app", "[2001:db8::1]:80": "app",
    })


def test_a_wildcard_matches_any_depth_but_not_the_bare_name(routed):
    routed([{"host": "*.example.test", "pool": "sub"}]).assert_hosts({
        "a.example.test": "sub", "a.b.c.example.test": "sub", "A.Example.TEST:81": "sub",
        "a." * 5000 + "example.test": "sub",
        "example.test": "app", "badexample.test": "app", "a.example.test.x": "app", "a.example.tests": "app",
    })


def test_a_prefix_is_a_plain_string_that_is_matched_by_case_against_the_path_alone(routed):
    routed([{"path_prefix": "/api", "pool": "api"}, {"path_prefix": "/static/", "pool": "static"}]).assert_paths({
        "/api": "api", "/api/users": "api", "/apiary": "api", "/api?x=1": "api", "/static/": "static",
        "/static": "app", "/API": "app", "/ap": "app", "/v1/api": "app", "/?/api": "app", "/static?/": "app",
    })


def test_the_first_route_whose_host_and_prefix_both_match_wins(routed):
    site = routed([
        {"host": "a.example.test", "path_prefix": "/x/y/", "pool": "first"},
        {"path_prefix": "/x/", "pool": "second"},
        {"host": "*.example.test", "path_prefix": "/z", "pool": "third"},
        {"host": "a.example.test", "pool": "fourth"},
        {"host": "*.test", "pool": "fifth"},
    ])
    expected = {
        ("a.example.test", "/x/y/1"): "first", ("b.example.test", "/x/y/1"): "second",
        ("a.example.test", "/x/1"): "second", ("a.example.test", "/z"): "third", ("a.example.test", "/"): "fourth",
        ("b.example.test", "/"): "fifth", ("example.test", "/z"): "fifth", ("other", "/z"): "app",
    }
    assert {(host, path): site.outcome(path, host=host) for host, path in expected} == expected


def test_an_absolute_target_is_routed_by_its_own_host_and_path(routed):
    site = routed([{"host": "api.example.test", "pool": "api"}, *AREAS])
    assert site.outcome("http://API.example.test:80/", host="www.example.test") == "api"
    assert site.outcome("http://www.example.test", host="api.example.test") == "app"
    assert site.outcome("http://www.example.test/static/../admin/x") == "admin"


def test_a_request_with_no_host_or_no_path_takes_the_routes_that_ask_for_none(routed):
    site = routed([{"host": "*.example.test", "pool": "sub"}, *AREAS])
    assert site.outcome("/admin/", host=None, version="1.0") == "admin"
    assert site.outcome("/", host=None, version="1.0") == "app"
    assert site.outcome("*", method="OPTIONS", host="a.example.test") == "sub"
    assert site.outcome("*", method="OPTIONS") == "app"


def test_a_path_is_routed_by_its_normal_form_and_forwarded_unchanged(routed):
    site = routed(AREAS)
    expected = {
        "/static/../admin/x": "admin", "/static/%2e%2E/admin/x": "admin", "/static/.%2e/admin/x": "admin",
        "/%61dmin/x": "admin", "/./admin/x": "admin", "/../../admin/x": "admin", "/admin/x/..": "admin",
        "/admin/.": "admin", "/" + "a/../" * 5000 + "admin/x": "admin",
        "/admin/../x": "app", "/admin/..": "app", "/admin/%2e%2e/": "app", "/%2561dmin/x": "app",
        "/admin/../static/x": "static", "/static/%252e%252e/admin/x": "static", "/static/.../admin/x": "static",
        "/static/..x/admin/x": "static", "/static/x?/../../admin/": "static",
    }
    site.assert_paths(expected)
    assert site.targets() == sorted(expected)


def test_a_prefix_is_put_in_normal_form_too(routed):
    routed([{"path_prefix": "/café/", "pool": "raw"}, {"path_prefix": "/%7Euser/", "pool": "escaped"}]).assert_paths({
        "/caf\xc3\xa9/x": "raw", "/caf%C3%a9/x": "raw", "/~user/x": "escaped", "/%7euser/x": "escaped",
    })


def test_a_path_whose_route_depends_on_how_a_server_reads_it_is_refused(routed):
    site = routed(AREAS)
    site.assert_paths(dict.fromkeys([
        "/static/..%2Fadmin/x", "/static/%2e%2e%2fadmin/x", "/admin%2Fx", "/static/..%5cadmin/x", "/static/..\\admin/x",
        "/admin\\x", "//admin/x", "/static//../admin/x", "/static/..;x/admin/x", "/static/..;/x", "/admin/..%2Fx",
    ], 400))
    assert site.targets() == []


def test_a_path_is_refused_if_just_one_of_the_loose_readings_changes_its_route(routed):
    routed(AREAS).assert_paths({
        "/x/..%2Fadmin//../y": 400,  # /admin/y where escaped slashes count, but slashes are not merged
        "//admin/..%2Fy": 400,  # under /admin/ where slashes are merged, but escaped ones do not count
        "/x/..;/admin/..%2Fy": 400,  # the same where `..;` is `..`
        "/x/..\\admin/..%2Fy": 400,  # the same where a backslash is a slash
    })


def test_an_odd_path_passes_when_every_reading_takes_the_same_route(routed):
    site = routed(AREAS)
    expected = {
        "/static/a%2Fb": "static", "/static//a": "static", "/static/a\\b": "static", "/static/a/..;x/b": "static",
        "/projects/group%2Fname": "app", "//x": "app", "/a;b=1": "app", "/100%": "app", "/%zz%4": "app", "/%00": "app",
        "/x?next=%2F..%2Fadmin/": "app",
    }
    site.assert_paths(expected)
    assert site.targets() == sorted(expected)


def test_routes_by_host_alone_refuse_no_path(routed):
    routed([{"host": "example.test", "pool": "site"}]).assert_paths({"/static/..%2Fadmin/x": "site", "//x": "site"})


def test_no_match_and_no_pool_gives_404_and_the_connection_goes_on(routed):
    site = routed(AREAS, pool=None)
    client = site.proxy.connect()
    assert client.fetch("/other").status == 404
    assert client.fetch("/other", method="HEAD").status == 404
    assert client.fetch("/admin/").backend == "admin"
    assert site.targets() == ["/admin/"]
    site.proxy.wait_for_metric("ringway_listener_requests_total", 2, code="4xx")


def test_the_body_of_an_unrouted_request_is_never_read_as_a_request(routed):
    site = routed(AREAS, pool=None)
    client = site.proxy.connect()
    client.send(request("/other", method="POST", body=request("/admin/x")) + request("/other", "Connection: close"))
    assert set(re.findall(rb"HTTP/1.1 (\d+)", client.read_to_eof())) == {b"404"}
    assert site.targets() == []


def test_each_pipelined_request_is_routed_on_its_own(routed):
    client = routed(AREAS).proxy.connect()
    client.send(b"".join(request(target) for target in ("/admin/", "/", "/static/", "/admin/")))
    assert [client.read_response().backend for _ in range(4)] == ["admin", "app", "static", "admin"]


def test_a_pool_that_is_down_does_not_pass_its_requests_to_another(routed):
    site = routed(AREAS)
    site.backends["admin"].kill()
    site.assert_paths({"/admin/": 503, "/": "app"})


def test_a_reload_reroutes_open_connections_and_leaves_tunnels(ringway, http_backend, scripted_backend):
    rooms = scripted_backend()
    listener = make_listener(routes=[{"host": "example.test", "pool": "rooms"}, {"host": "api.test", "pool": "api"}])
    pools = {"app": make_pool([http_backend("app")]), "api": make_pool([http_backend("api")]),
             "rooms": make_pool([rooms])}
    proxy = ringway({"listeners": {"web": listener}, "pools": pools})
    tunnel = open_websocket(proxy, rooms)
    client = proxy.connect()
    assert client.fetch(host="www.test").backend == "app"

    listener["routes"] = [{"host": "www.test", "pool": "api"}, {"host": "rooms.test", "pool": "rooms"}]
    proxy.reload()
    assert client.fetch(host="www.test").backend == "api"
    assert client.fetch().backend == "app"
    assert_relays(*tunnel)


def test_each_of_1000_routes_is_found(routed):
    routes = [{"host": f"h{number % 50}.test", "path_prefix": f"/p{number}/", "pool": f"pool{number % 7}"}
              for number in range(1000)]
    client = routed(routes).proxy.connect()
    assert ([client.fetch(route["path_prefix"] + "x", host=route["host"]).backend for route in routes]
            == [route["pool"] for route in routes])
    assert client.fetch("/p1/x", host="h2.test").backend == "app"


@pytest.mark.parametrize("routes, cause", [
    pytest.param(["path_prefix: /a/", "path_prefix: /a/b/"], "never", id="behind a shorter prefix"),
    pytest.param(["host: a.test", "host: A.test"], "never", id="repeated"),
    pytest.param(["host: a.test", "host: a.test, path_prefix: /a"], "never", id="behind its host"),
    pytest.param(["host: '*.test'", "host: a.b.test"], "never", id="behind a wildcard"),
    pytest.param(["host: '*.test'", "host: '*.b.test'"], "never", id="behind a wider wildcard"),
    pytest.param(["path_prefix: /a", "host: a.test, path_prefix: /%61b"], "never", id="behind another spelling"),
    pytest.param(["host: 'a.test:80'"], "port", id="host with a port"),
    pytest.param(["host: 'a.*.test'"], r"\*|wildcard", id="wildcard within a host"),
    pytest.param(["path_prefix: static/"], "path_prefix.*/", id="relative prefix"),
    pytest.param(["path_prefix: '/a?b=1'"], r"\?|query", id="prefix with a query"),
])
def test_a_route_that_can_never_match_is_refused_with_its_line_and_cause(ringway, http_backend, routes, cause):
    file = File(ringway, http_backend("a"), http_backend("b"))
    lines = "".join(f"\n      - {{{route}, pool: app}}" for route in routes)
    text = file.edited(("pool: app", f"pool: app\n    routes:{lines}"))
    [(line, _, said)] = file.problems(text)
    assert routes[-1] in text.splitlines()[line - 1]
    assert re.search(cause, said), said


@pytest.mark.parametrize("protocol, route, cause", [
    ("http", "{host: a.test, pool: ap}", 'no pool "ap"'),
    ("tcp", "{sni: a.test, path_prefix: /a, pool: app}", "expected sni or pool"),
])
def test_a_route_needs_a_pool_and_conditions_of_its_protocol(ringway, http_backend, protocol, route, cause):
    file = File(ringway, http_backend("a"), http_backend("b"))
    text = file.edited(("protocol: http", f"protocol: {protocol}\n    routes: [{route}]"),
                       ("key: path", "key: client_ip"))
    [(line, _, said)] = file.problems(text)
    assert "routes" in text.splitlines()[line - 1] and re.search(cause, said), said
