"""Identical replicas with no shared state, behind the kernel's ECMP routing; and the files of the fleet guide."""

import itertools
import re
import signal

import pytest

from harness import messages, net
from harness.cluster import KEYS, QUICK_CHECKS, keys_of, moved_keys, wait_for_health
from harness.config import make_config
from harness.offline import run
from harness.peer import Peer
from harness.proxy import REPOSITORY

SERVICE = net.Address("198.19.0.1", 8080)
GUIDE = (REPOSITORY / "docs/guides/fleet.md").read_text()
FEW_KEYS = KEYS[:30]


class Fleet:
    """Three replicas, set up as the guide says, which differ only in the X-Replica field of their responses."""

    def __init__(self, network, ringway, http_backend, cleanup):
        self.router = network.router
        self.backends = {name: http_backend(name, network.home.free_address()) for name in "abcd"}
        self.replicas = {}
        self._cleanup = cleanup
        self.router.sysctl("ipv4.fib_multipath_hash_policy", 3)
        self.router.sysctl("ipv4.fib_multipath_hash_fields", "0x37")
        for number in "123":
            host = network.add_host()
            host.ip(f"address add {SERVICE.host}/32 dev lo")
            self.router.ip(f"nexthop add id {number} via {host.host} dev {host.port}")
            self.replicas[number] = proxy = ringway(self._config(number, host), start=False)
            (proxy.directory / "pin.secrets").write_text("the same secret on every replica\n")
            with host.entered():
                proxy.start()
        self.router.ip("nexthop add id 10 group 1/2/3 type resilient buckets 128",
                       f"route add {SERVICE.host}/32 nhid 10")

    def _config(self, number, host):
        listener = {"listen": SERVICE, "response_headers": {"set": {"X-Replica": number}}}
        config = make_config(self.backends.values(), listener=listener, key=["cookie:sid", "path"],
                             pin={"secret_file": "pin.secrets"}, health=QUICK_CHECKS)
        return {**config, "admin": {"listen": host.free_address()}}

    def clients(self):
        """For each live replica, a new connection to the shared address that the router sent there."""
        found = {}
        for _ in range(200):
            client = self._cleanup.enter_context(Peer(net.connect(SERVICE)))
            found.setdefault(client.fetch("/").get("X-Replica"), client)
            if found.keys() == self.replicas.keys():
                return found
        raise AssertionError(f"only replicas {list(found)} were reached")

    def kill(self, number):
        proxy = self.replicas.pop(number)
        proxy.signal(signal.SIGKILL)
        proxy.wait_for_exit()
        self.router.ip(f"nexthop del id {number}")

    def fingerprints(self):
        infos = (proxy.metrics().series("ringway_ring_info")[0][0] for proxy in self.replicas.values())
        return {(info["fingerprint"], info["live_fingerprint"]) for info in infos}

    def total(self, name):
        return sum(proxy.metrics().total(name) for proxy in self.replicas.values())


@pytest.fixture
def fleet(network, ringway, http_backend, cleanup):
    return Fleet(network, ringway, http_backend, cleanup)


def agreed(clients, requests):
    """The backend for each request, given as its path and fields. It must be the same through every client."""
    first, *others = ({each: client.fetch(*each).backend for each in requests} for client in clients.values())
    assert None not in first.values() and others == [first] * len(others)
    return first


def log_in(fleet, clients):
    """Makes sessions through each replica in turn. Gives each one's next request, with the backend that holds it."""
    def issue(name):
        return lambda request: messages.response(
            200, f"X-Backend: {name}", *[f"Set-Cookie: sid={request.target[1:]}-session"] * (request.method == "POST"))

    for name, backend in fleet.backends.items():
        backend.handler = issue(name)
    sessions = {}
    for key, client in zip(FEW_KEYS, itertools.cycle(clients.values())):
        login = client.fetch(key, method="POST", body=b"")
        cookies = "; ".join(line.split(";")[0] for line in login.all("Set-Cookie"))
        sessions["/", f"Cookie: {cookies}"] = login.backend
    return sessions


def test_replicas_agree_on_every_key_and_pin_and_killing_one_moves_none(fleet):
    clients = fleet.clients()
    keys = [(key,) for key in KEYS]
    placed = agreed(clients, keys)
    assert set(placed.values()) == set(fleet.backends)
    sessions = log_in(fleet, clients)
    assert agreed(clients, sessions) == sessions
    unpinned = [(path, re.search(r"sid=[^;]+", cookies).expand(r"Cookie: \g<0>")) for path, cookies in sessions]
    assert list(agreed(clients, unpinned).values()) != list(sessions.values())
    fingerprints = fleet.fingerprints()
    assert len(fingerprints) == 1

    fleet.kill("2")
    del clients["2"]
    # First on the connections that were open, which the router must not have moved.
    for each in (clients, fleet.clients()):
        assert agreed(each, keys) == placed
        assert agreed(each, sessions) == sessions
    assert fleet.fingerprints() == fingerprints
    assert fleet.total("ringway_ring_changes_total") == fleet.total("ringway_remapped_total") == 0


def test_replicas_fail_over_to_the_same_successors(fleet):
    clients = fleet.clients()
    keys = [(key,) for key in FEW_KEYS]
    before = agreed(clients, keys)
    fleet.backends["a"].kill()
    at_once = agreed(clients, keys)
    for proxy in fleet.replicas.values():
        wait_for_health(proxy, "a", False)
    assert agreed(clients, keys) == at_once
    assert moved_keys(before, at_once) == keys_of("a", before)
    assert len(fleet.fingerprints()) == 1


def test_the_guides_configurations_are_valid(tmp_path):
    (tmp_path / "pin.secrets").write_text("the same secret on every replica\n")
    configs = [text for text in re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL) if "apiVersion" not in text]
    assert len(configs) == 2
    for text in configs:
        (tmp_path / "ringway.yaml").write_text(text)
        result = run("check", "--config", tmp_path / "ringway.yaml")
        assert result.returncode == 0, result.stderr
