"""What backends are told about the client, and who may tell the proxy."""

import pytest

from harness.config import make_config
from harness.messages import HOST

CLAIMS = [
    "X-Forwarded-For: 203.0.113.7",
    "X-Forwarded-Proto: https",
    "X-Forwarded-Host: public.test",
    "X-Forwarded-Port: 443",
    "X-Real-IP: 203.0.113.7",
    "Forwarded: for=203.0.113.7;proto=https",
]
TRUSTED = ["127.0.0.1/32", "10.0.0.0/8", "fd00::/8"]


def own_fields(peer):
    return {
        "x-forwarded-for": peer,
        "x-forwarded-proto": "http",
        "x-forwarded-host": HOST,
        "x-real-ip": peer,
        "forwarded": f"for={peer};host={HOST};proto=http",
    }


def client_fields(got):
    """Every field that a backend might take as news of the client. None may be repeated."""
    names = (name.lower() for name, _ in got.fields)
    return {name: got.get(name) for name in names if "forwarded" in name or "real" in name}


@pytest.fixture
def seen_behind(ringway, http_backend):
    """seen_behind(**listener) gives a function that sends fields and returns the request as the backend saw it."""
    def start(**listener):
        backend = http_backend()
        proxy = ringway(make_config([backend], listener=listener))

        def seen(*fields, **options):
            assert proxy.fetch("/", *fields, **options).status == 200
            return backend.requests[-1]

        return seen

    return start


def test_every_request_on_a_connection_names_its_client(wire):
    wire.client = wire.proxy.connect(source="127.0.0.9")
    server = wire.exchange()
    wire.client.send_request()
    assert client_fields(server.read_request()) == own_fields("127.0.0.9")


@pytest.mark.parametrize("listener", [{}, {"trusted_proxies": TRUSTED}], ids=["nobody trusted", "others trusted"])
def test_an_untrusted_peers_claims_are_replaced(seen_behind, listener):
    disguised = ["x-forwarded-for: 10.0.0.1", "X_Forwarded_For: 10.0.0.1", "X-Forwarded_Ssl: on", "X_REAL_IP: 10.0.0.1"]
    got = seen_behind(**listener)(*CLAIMS, *disguised, source="127.0.0.2")
    assert client_fields(got) == own_fields("127.0.0.2")


def test_a_trusted_peers_claims_are_kept_and_its_lists_extended(seen_behind):
    assert client_fields(seen_behind(trusted_proxies=TRUSTED)(*CLAIMS)) == {
        "x-forwarded-for": "203.0.113.7, 127.0.0.1",
        "x-forwarded-proto": "https",
        "x-forwarded-host": "public.test",
        "x-forwarded-port": "443",
        "x-real-ip": "203.0.113.7",
        "forwarded": f"for=203.0.113.7;proto=https, for=127.0.0.1;host={HOST};proto=http",
    }


def test_a_trusted_peer_that_claims_nothing_is_the_client(seen_behind):
    assert client_fields(seen_behind(trusted_proxies=TRUSTED)()) == own_fields("127.0.0.1")


def test_lists_on_several_lines_become_one_with_the_proxys_element_last(seen_behind):
    got = seen_behind(trusted_proxies=TRUSTED)(
        "X-Forwarded-For: 192.0.2.1, 192.0.2.2", "Forwarded: for=192.0.2.1",
        "X-Forwarded-For: 10.0.0.1", "Forwarded: For=10.0.0.1")
    assert got.get("X-Forwarded-For") == "192.0.2.1, 192.0.2.2, 10.0.0.1, 127.0.0.1"
    assert got.get("Forwarded") == f"for=192.0.2.1, For=10.0.0.1, for=127.0.0.1;host={HOST};proto=http"


@pytest.mark.parametrize("fields, client", [
    (["X-Forwarded-For: 192.0.2.1, 192.0.2.2"], "192.0.2.2"),
    (["X-Forwarded-For: 192.0.2.1,192.0.2.2 , 10.0.0.1,fd00::1"], "192.0.2.2"),
    (["X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", "X-Forwarded-For: 10.0.0.1"], "192.0.2.2"),
    (["X-Forwarded-For: 10.0.0.1, 192.0.2.2"], "192.0.2.2"),
    (["X-Forwarded-For: nonsense, 192.0.2.2"], "192.0.2.2"),
    (["X-Forwarded-For: 192.0.2.2:4711"], "192.0.2.2"),
    (["X-Forwarded-For: 2001:db8::1"], "2001:db8::1"),
    (["X-Forwarded-For: ::ffff:192.0.2.2"], "192.0.2.2"),
    (["Forwarded: for=192.0.2.1, for=192.0.2.2;proto=https, for=10.0.0.1"], "192.0.2.2"),
    (["Forwarded: for=192.0.2.1", "Forwarded: by=192.0.2.9;FOR=192.0.2.2", "Forwarded: for=10.0.0.1"], "192.0.2.2"),
    (['Forwarded: for="192.0.2.2:4711"'], "192.0.2.2"),
    (['Forwarded: for="[2001:db8::1]:4711"'], "2001:db8::1"),
    (['Forwarded: for=192.0.2.2;host="a, for=192.0.2.1"'], "192.0.2.2"),
    (["X-Real-IP: 192.0.2.2"], "192.0.2.2"),
    (["X-Real-IP: 192.0.2.1", "Forwarded: for=192.0.2.2"], "192.0.2.2"),
    (["X-Real-IP: 192.0.2.1", "Forwarded: for=192.0.2.1", "X-Forwarded-For: 192.0.2.2"], "192.0.2.2"),
], ids=lambda value: " | ".join(value) if isinstance(value, list) else value)
def test_the_client_is_the_rightmost_untrusted_address(seen_behind, fields, client):
    assert seen_behind(trusted_proxies=TRUSTED)(*fields).get("X-Real-IP") == client


@pytest.mark.parametrize("field", ["X-Forwarded-For: 192.0.2.1, unknown", "Forwarded: for=192.0.2.1, for=_hidden"])
def test_nothing_left_of_an_unknown_hop_is_believed(seen_behind, field):
    assert seen_behind(trusted_proxies=TRUSTED)(field).get("X-Real-IP") == "127.0.0.1"


def test_ipv6_is_bracketed_and_quoted_in_forwarded_only(seen_behind, new_address):
    got = seen_behind(listen=new_address("ipv6"))()
    assert client_fields(got) == {**own_fields("::1"), "forwarded": f'for="[::1]";host={HOST};proto=http'}


@pytest.mark.parametrize("host", ["a.test:8080", "[2001:db8::1]", "a.test;for=192.0.2.1"])
def test_a_host_that_is_no_token_is_quoted(seen_behind, host):
    got = seen_behind()(host=host)
    assert (got.get("Forwarded"), got.get("X-Forwarded-Host")) == (f'for=127.0.0.1;host="{host}";proto=http', host)


@pytest.mark.parametrize("family, entry", [("ipv4", "127.0.0.1"), ("ipv6", "::1/128"), ("unix", "unix")])
def test_a_peer_of_any_family_can_be_trusted(seen_behind, new_address, family, entry):
    got = seen_behind(listen=new_address(family), trusted_proxies=[entry])(*CLAIMS)
    assert (got.get("X-Real-IP"), got.get("X-Forwarded-Proto")) == ("203.0.113.7", "https")


def test_a_unix_peer_is_not_trusted_for_being_local(seen_behind, new_address):
    got = seen_behind(listen=new_address("unix"), trusted_proxies=TRUSTED)(*CLAIMS)
    assert "203.0.113.7" not in str(got.fields)
    assert got.get("X-Forwarded-Proto") == "http"
