"""The list of a pool's heaviest keys, and that it gives away no credential."""

import pytest

from harness.api import json_of, output_of, over_socket, pool_path
from harness.backends import greeter
from harness.cluster import Cluster

SECRET = "s3cr3t-t0ken"


@pytest.fixture
def make_proxy(ringway, http_backend):
    """Two workers might sample at the same instant, and one would then skip its turn."""
    return lambda **pool: Cluster(ringway, http_backend, top={"workers": 1}, **pool).proxy


def repeat(proxy, *request, times=5):
    """Sends a request often enough for its key to be listed, and returns the backend's name."""
    client = proxy.connect()
    [backend] = {client.fetch(*request).backend for _ in range(times)}
    return backend


def test_a_heavy_key_stands_out_among_more_keys_than_the_list_can_hold(make_proxy):
    proxy = make_proxy()
    client, api = proxy.connect(), over_socket(proxy)
    assert api.hot_keys() == []
    for number in range(1500):
        client.fetch("/hot" if number % 2 else f"/cold{number}")
    first, *rest = keys = api.hot_keys()
    assert first == {"source": "path", "key": "/hot", "share": pytest.approx(0.5, abs=0.2),
                     "backend": client.fetch("/hot").backend}
    assert all(entry["share"] < 0.1 for entry in rest)
    assert keys == sorted(keys, key=lambda entry: -entry["share"])


@pytest.mark.parametrize("source, request_parts, key", [
    ("cookie:sid", ["/", f"Cookie: sid={SECRET}"], SECRET),
    ("header:X-Api-Key", ["/", f"X-Api-Key: {SECRET}"], SECRET),
    ("query:token", [f"/?token={SECRET}"], SECRET),
    ("uri", [f"/a?token={SECRET}"], f"/a?token={SECRET}"),
], ids=["cookie", "header", "query", "uri"])
def test_a_possible_credential_appears_only_as_the_digest_that_explain_prints(make_proxy, source, request_parts, key):
    proxy = make_proxy(key=source)
    backend = repeat(proxy, *request_parts)
    [entry] = over_socket(proxy).hot_keys()
    [offline], [live] = json_of(proxy, "explain", key), json_of(proxy, "explain", "--live", key)
    assert entry.pop("source").lower() == source.lower()
    assert entry == {"digest": offline["digest"], "share": pytest.approx(1), "backend": backend}
    assert live["digest"] == entry["digest"] and entry["digest"] in output_of(proxy, "explain", key)
    for form in [], ["--json"]:
        shown = output_of(proxy, "status", "--hot-keys", *form)
        assert entry["digest"] in shown and SECRET not in shown
    assert SECRET not in proxy.log


def test_a_joined_key_is_a_digest_if_any_part_may_be_a_credential(make_proxy):
    proxy = make_proxy(key="host+cookie:sid")
    repeat(proxy, "/", f"Cookie: sid={SECRET}")
    [entry] = over_socket(proxy).hot_keys()
    assert "digest" in entry and SECRET not in str(entry)


def test_each_key_names_its_source_and_keyless_requests_have_none(make_proxy):
    proxy = make_proxy(key=["cookie:sid", "header:user"])
    repeat(proxy, "/", "Cookie: sid=1", times=10)
    repeat(proxy, "/", "User: 2")
    for _ in range(10):
        proxy.fetch()
    assert [entry["source"] for entry in over_socket(proxy).hot_keys()] == ["cookie:sid", "header:user"]


def test_tcp_clients_appear_by_address(ringway, tcp_backend):
    proxy = Cluster(ringway, tcp_backend, key="client_ip", protocol="tcp").proxy
    [backend] = {greeter(proxy.connect(source="127.1.2.3")) for _ in range(5)}
    [entry] = over_socket(proxy).hot_keys()
    assert (entry["source"], entry["key"], entry["backend"]) == ("client_ip", "127.1.2.3", backend)


def test_the_backend_is_the_one_that_serves_the_key_now(make_proxy):
    proxy = make_proxy()
    api = over_socket(proxy)
    [answer] = api.ok("POST", pool_path("explain"), {"keys": ["/k"]})
    repeat(proxy, "/k")
    api.set_state(answer["owner"], "disabled")
    proxy.reload()
    assert [entry["backend"] for entry in api.hot_keys()] == answer["successors"][:1]


def test_status_shows_keys_only_when_asked_and_as_plain_text(make_proxy):
    proxy = make_proxy()
    repeat(proxy, '/cart"<b>\xff\xc2\x9b31m')
    assert over_socket(proxy).hot_keys()[0]["key"].startswith('/cart"<b>')
    assert "/cart" not in output_of(proxy, "status") + output_of(proxy, "status", "--json")
    shown = output_of(proxy, "status", "--hot-keys")
    assert '/cart"<b>' in shown and shown.replace("\n", "").isprintable()
