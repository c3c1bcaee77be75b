"""The request header that names a key's configured owner and its successors."""

from urllib.parse import unquote

import pytest

from harness import h2
from harness.cluster import KEYS, NO_EJECTION, QUICK_CHECKS, Cluster, wait_for_health
from harness.config import make_config
from harness.messages import CHUNKED, WEBSOCKET, chunk, head, response
from harness.offline import explained
from harness.schemes import ALGORITHMS, SchemeCluster

HEADER = "X-Ringway-Preference"
FORGED = [HEADER, HEADER.lower(), HEADER.upper(), "X_Ringway_Preference", "x-ringway_PREFERENCE"]
SOME = KEYS[:30]


@pytest.fixture
def make_cluster(ringway, http_backend):
    """Its backends answer with the header as their body."""
    def make_backend(name):
        backend = http_backend(name)
        backend.handler = lambda got: response(200, f"X-Backend: {name}", body=got.get(HEADER).encode())
        return backend

    return lambda algorithm="ring", names="abcd", **pool: SchemeCluster(
        ringway, make_backend, algorithm, names, **{"preference_header": True, **pool})


def seen(proxy, *fields):
    """Who served each key, and the header that it saw."""
    with proxy.connect() as client:
        answers = [client.fetch(key, *fields) for key in SOME]
    return [answer.backend for answer in answers], [answer.body.decode() for answer in answers]


def configured(proxy, successors=2):
    told = explained(proxy.config_path, SOME, "--successors", str(successors))
    return [", ".join([each["owner"], *each["successors"]]) for each in told]


def copies(fields):
    return [value for name, value in fields if name.lower().replace("_", "-") == HEADER.lower()]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_names_the_owner_and_two_successors_even_while_the_owner_is_down(make_cluster, algorithm):
    cluster = make_cluster(algorithm, health=QUICK_CHECKS)
    expected = configured(cluster.proxy)
    owners = [names[0] for names in expected]
    assert seen(cluster.proxy) == (owners, expected)
    assert {len(set(names.split(", "))) for names in expected} == {3}
    cluster[owners[0]].health_status = 503
    wait_for_health(cluster.proxy, owners[0], False)
    servers, headers = seen(cluster.proxy)
    assert owners[0] not in servers and headers == expected


@pytest.mark.parametrize("successors, count", [(0, 1), (1, 2), (16, 4)])
def test_its_length_is_set_and_ends_with_the_pool(make_cluster, successors, count):
    proxy = make_cluster(preference_header={"successors": successors}).proxy
    _, headers = seen(proxy)
    assert headers == configured(proxy, successors)
    assert {len(names.split(", ")) for names in headers} == {count}


@pytest.mark.parametrize("refuses", [True, False], ids=["refused", "closed after the request"])
def test_a_retry_carries_the_same_list(make_cluster, refuses):
    cluster = make_cluster(passive=NO_EJECTION)
    expected = configured(cluster.proxy)
    failing = cluster[expected[0][0]]
    failing.handler = lambda got: None
    if refuses:
        failing.kill()
    servers, headers = seen(cluster.proxy)
    assert headers == expected
    assert servers[0] == expected[0].split(", ")[1]


def test_a_pin_does_not_change_it(make_cluster):
    proxy = make_cluster(pin="always").proxy
    first = proxy.fetch(SOME[0])
    pin = f"Cookie: {first.get('Set-Cookie').split(';')[0]}"
    assert seen(proxy, pin) == ([first.backend] * len(SOME), configured(proxy))


def test_a_newcomers_first_successor_is_the_previous_owner(make_cluster):
    cluster = make_cluster(names="abc")
    before, _ = seen(cluster.proxy)
    cluster.reload("abcd")
    taken = [(names.split(", ")[:2], old) for server, names, old in zip(*seen(cluster.proxy), before) if server == "d"]
    assert taken and all(names == ["d", old] for names, old in taken)


def test_slow_start_and_states_do_not_change_it(make_cluster):
    cluster = make_cluster(names="abc", slow_start="1h")
    cluster.reload("abcd")
    expected = configured(cluster.proxy)
    assert seen(cluster.proxy)[1] == expected
    cluster.pool["backends"][0]["state"] = "disabled"
    cluster.proxy.reload()
    servers, headers = seen(cluster.proxy)
    assert "a" not in servers and headers == expected


def test_odd_names_are_percent_encoded(ringway, http_backend):
    spelled = {"a, b": "a%2C%20b", '50%;"x"': "50%25%3B%22x%22", "é": "%C3%A9", "[::1]:80": "[::1]:80",
               "unix:/a_b.sock": "unix:/a_b.sock"}
    backend = http_backend()
    proxy = ringway(make_config([{"name": name, "address": backend.address} for name in spelled], key="path",
                                preference_header={"successors": 4}))
    proxy.fetch("/key")
    [told] = explained(proxy.config_path, ["/key"])
    items = backend.requests[0].items(HEADER)
    assert sorted(items) == sorted(spelled.values())
    assert [unquote(item) for item in items] == [told["owner"], *told["successors"]]


@pytest.mark.parametrize("trusted", [{}, {"trusted_proxies": "127.0.0.1"}], ids=["untrusted", "trusted"])
@pytest.mark.parametrize("extra", [(), WEBSOCKET, (f"Connection: {HEADER}",)], ids=["plain", "upgrade", "hop-by-hop"])
def test_a_clients_copy_is_replaced(make_wire, trusted, extra):
    wire = make_wire(listener=trusted, preference_header=True)
    _, got = wire.forward("/", *extra, *(f"{name}: forged" for name in FORGED))
    assert copies(got.fields) == [wire.backend.name]


def test_a_clients_copy_in_trailers_is_removed(make_wire):
    wire = make_wire(preference_header=True)
    wire.client.send_request("/", CHUNKED, method="POST")
    wire.client.send(chunk(b"body") + b"0\r\n" + head(*(f"{name}: forged" for name in FORGED), "X-Sum: 1"))
    _, got = wire.backend.accept_request()
    assert (copies(got.fields), got.trailers) == ([wire.backend.name], [("X-Sum", "1")])


@pytest.mark.parametrize("key", ["cookie:sid", "random"])
def test_without_a_key_there_is_none(make_wire, key):
    _, got = make_wire(key=key, preference_header=True).forward("/", f"{HEADER}: forged")
    assert copies(got.fields) == []


def test_it_is_off_by_default_and_may_have_another_name(make_wire):
    assert copies(make_wire().forward()[1].fields) == []
    wire = make_wire(preference_header={"name": "X-Replicas"})
    _, got = wire.forward("/", "x_replicas: forged")
    assert (got.all("X-Replicas"), got.all("x_replicas"), copies(got.fields)) == ([wire.backend.name], [], [])


def test_over_http2_on_both_sides(ringway, cleanup, new_address):
    def make_backend(name):
        backend = h2.Http2Backend(name, new_address())
        cleanup.callback(backend.kill)
        return backend

    cluster = Cluster(ringway, make_backend, "abcd", preference_header=True)
    cluster.pool["protocol"] = "http2"
    cluster.proxy.reload()
    forged = [(name.lower(), "forged") for name in FORGED]
    client = h2.connect(cluster.proxy)
    streams = [client.post(key, *forged) for key in SOME]
    for stream in streams:
        stream.end(b"body", [*forged, ("x-sum", "1")])
    assert [stream.wait().status for stream in streams] == [200] * len(SOME)
    arrived = {got.get(":path"): got for name in "abcd" for got in cluster[name].requests}
    assert [copies(arrived[key].fields) for key in SOME] == [[names] for names in configured(cluster.proxy)]
    assert all(list(got.trailers) == [("x-sum", "1")] for got in arrived.values())
