"""Routing and keying by the name in a ClientHello, with nothing decrypted."""

import subprocess

import pytest

from harness import tls
from harness.backends import greeter
from harness.config import make_config, make_listener, make_pool
from harness.wait import PATIENCE

ROUTES = [{"sni": "pay.shop.test", "pool": "pay"}, {"sni": "*.shop.test", "pool": "shop"}]


@pytest.fixture
def routed(ringway, tcp_backend):
    """routed(**listener) gives a proxy whose pools pay, shop and app have one echoing backend each, so named."""
    def make(**listener):
        settings = {key: value for key, value in make_listener(protocol="tcp", routes=ROUTES, **listener).items()
                    if value is not None}
        pools = {name: make_pool([tcp_backend(name)]) for name in ("pay", "shop", "app")}
        return ringway({"listeners": {"web": settings}, "pools": pools})

    return make


def reached(proxy, data):
    """The backend that got these bytes, which must all have come unchanged."""
    with proxy.connect() as client:
        client.send(data)
        name = greeter(client)
        assert client.read(len(data)) == data
        return name


def in_records(hello, size):
    pieces = (hello[at:at + size] for at in range(5, len(hello), size))
    return b"".join(hello[:3] + len(piece).to_bytes(2, "big") + piece for piece in pieces)


def test_curl_shakes_hands_with_the_backend_itself(ringway, new_address, cleanup):
    backend = tls.HttpsBackend("a", new_address())
    cleanup.callback(backend.kill)
    config = make_config([backend], "tcp", listener={"routes": [{"sni": "example.test", "pool": "app"}]})
    del config["listeners"]["web"]["pool"]
    output = subprocess.check_output(
        ["curl", "--disable", "--noproxy", "*", "-sS", "--cacert", tls.authority().cert,
         "--connect-to", f"::{ringway(config).address()}", "https://example.test/"], timeout=PATIENCE)
    assert (output, backend.server_names) == (b"a", ["example.test"])


def test_the_first_matching_route_takes_the_connection(routed):
    proxy = routed()
    for name, pool in {"pay.shop.test": "pay", "PAY.shop.TEST": "pay", "pay.shop.test.": "pay", "a.shop.test": "shop",
                       "b.a.shop.test": "shop", "shop.test": "app", None: "app"}.items():
        assert reached(proxy, tls.client_hello(name)) == pool, name


def test_a_hello_may_be_split_across_records(routed):
    proxy = routed()
    for size in (1, 3, 100):
        assert reached(proxy, in_records(tls.client_hello("pay.shop.test"), size) + b"and more") == "pay"


def test_a_hello_may_be_split_across_packets(routed):
    proxy, data = routed(), in_records(tls.client_hello("pay.shop.test"), 100)
    client, cuts = proxy.connect(), [0, 1, 4, 5, 7, 105, 108, 200, len(data) - 1]
    for start, end in zip(cuts, cuts[1:]):
        client.send(data[start:end])
        proxy.wait_for_metric("ringway_listener_bytes_total", end)
    client.send(data[-1:])
    assert greeter(client) == "pay"
    assert client.read(len(data)) == data


def test_what_is_no_hello_goes_to_the_listeners_pool(routed):
    proxy, hello = routed(), tls.client_hello("pay.shop.test")
    for data in (b"GET / HTTP/1.1\r\n", hello[:9] + b"\xff" * (len(hello) - 9), b"\x16\x03\x01\x00\x00"):
        assert reached(proxy, data) == "app"


def test_without_a_pool_an_unknown_name_is_closed(routed):
    proxy = routed(pool=None)
    client = proxy.connect()
    client.send(tls.client_hello("other.test"))
    client.expect_end()
    assert reached(proxy, tls.client_hello("a.shop.test")) == "shop"


def test_an_unfinished_hello_times_out(routed):
    client = routed(timeouts={"request_head": "100ms"}).connect()
    client.send(tls.client_hello()[:-1])
    client.expect_end()


def test_the_hello_may_follow_a_proxy_header(routed):
    client = routed(proxy_protocol=True, trusted_proxies=["127.0.0.1"]).connect()
    hello = tls.client_hello("pay.shop.test")
    client.send(b"PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n" + hello)
    assert greeter(client) == "pay"
    assert client.read(len(hello)) == hello


def test_routes_apply_after_termination_too(routed):
    with tls.connect(routed(tls=tls.listener_tls()).address(), "a.shop.test", verify=False) as client:
        assert greeter(client) == "shop"


def test_a_name_has_one_owner_whether_passed_through_or_decrypted(ringway, tcp_backend):
    config = make_config([tcp_backend() for _ in range(4)], "tcp", key=["sni"])
    config["listeners"]["secure"] = make_listener(protocol="tcp", tls=tls.listener_tls())
    proxy, owners = ringway(config), set()
    for name in (f"n{number}.test" for number in range(16)):
        with tls.connect(proxy.address("secure"), name, verify=False) as client:
            owners.add(owner := greeter(client))
        assert reached(proxy, tls.client_hello(name.upper())) == owner
    assert len(owners) > 1


def test_a_route_back_to_its_own_listener_is_refused(ringway, new_address):
    listen = new_address()
    config = make_config([listen], "tcp", listener={"listen": listen, "routes": [{"sni": "a.test", "pool": "app"}]})
    del config["listeners"]["web"]["pool"]
    result = ringway(config, start=False).command("check")
    assert result.returncode == 1 and "would loop" in result.stderr
