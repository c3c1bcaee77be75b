"""Every kind of socket works on both sides, and on every worker."""

import pytest

from harness.backends import greeter
from harness.config import make_config
from harness.messages import assert_same, response
from harness.wait import wait_until

FAMILIES = ["ipv4", "ipv6", "unix"]


@pytest.mark.parametrize("back", FAMILIES)
@pytest.mark.parametrize("front", FAMILIES)
def test_http_passes_between_any_two_families(ringway, http_backend, new_address, front, back):
    backend = http_backend("a", new_address(back))
    client = ringway(make_config([backend], listener={"listen": new_address(front)})).connect()
    assert [client.fetch(method="PUT", body=body).backend for body in (b"one", b"two")] == ["a", "a"]
    assert [got.body for got in backend.requests] == [b"one", b"two"]


@pytest.mark.parametrize("back", FAMILIES)
@pytest.mark.parametrize("front", FAMILIES)
def test_tcp_passes_between_any_two_families(ringway, tcp_backend, new_address, front, back):
    backend = tcp_backend("a", new_address(back))
    client = ringway(make_config([backend], protocol="tcp", listener={"listen": new_address(front)})).connect()
    assert greeter(client) == "a"
    client.send(b"hello")
    client.half_close()
    assert client.read_to_eof() == b"hello"


@pytest.mark.parametrize("family", FAMILIES)
def test_every_worker_serves(ringway, http_backend, new_address, family):
    """Each worker has its own keepalive, so requests made one at a time open one backend connection per worker."""
    backend = http_backend()
    proxy = ringway({**make_config([backend], listener={"listen": new_address(family)}), "workers": 4})

    def connections_after_more_requests():
        assert [proxy.fetch().status for _ in range(40)] == [200] * 40
        return backend.accepted

    wait_until(lambda: connections_after_more_requests() >= 4, lambda: f"more than {backend.accepted} workers")
    assert connections_after_more_requests() == 4


def test_concurrent_clients_each_get_their_own_responses(ringway, http_backend, background):
    backends = [http_backend() for _ in range(3)]
    for backend in backends:
        backend.handler = lambda got: response(body=got.body)
    proxy = ringway({**make_config(backends, key=["random"]), "workers": 4})

    def converse(name):
        client = proxy.connect()
        for number in range(40):
            body = b"%d/%d " % (name, number) * (1 + number**2)
            assert_same(client.fetch(method="PUT", body=body).body, body)

    for conversation in [background(converse, name) for name in range(12)]:
        conversation.result()
