"""The same requests through Ringway and through a running nginx or HAProxy reach the same backends."""

import random
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from urllib.parse import quote_plus

import pytest

from harness import net
from harness.cluster import wait_for_health
from harness.config import make_pool
from harness.messages import request
from harness.offline import assert_same_owners, explained
from harness.peer import Peer
from harness.programs import start_haproxy, start_nginx
from harness.wait import wait_until

COUNT = 20_000
WEIGHTS = [1, 3, 2, 7, 1, 4]
# The ids that are not given must count past those that are.
IDS = [None, 3, None, 70_000, 1, None]
DEAD = 2


@dataclass
class Server:
    address: net.Address
    weight: int = 1
    id: int | None = None


def texts(count):
    """Keys of many lengths, a third of them with bytes above 0x7F."""
    draw = random.Random(1)
    shapes = (lambda n: f"user-{n}", lambda n: draw.randbytes(1 + n % 40).hex(), lambda n: f"é{n}日本ÿ")
    return [shapes[number % 3](number) for number in range(count)]


def addresses(count):
    """Half are IPv6, with runs of zeros to shorten and many in one /64."""
    draw = random.Random(2)

    def ipv6():
        groups = (draw.choice([0, draw.getrandbits(16)]) for _ in range(6))
        return IPv6Address(":".join(f"{group:x}" for group in (0x2001, 0xDB8, *groups)))

    return [str(ipv6() if number % 2 else IPv4Address(draw.randrange(1 << 24, 224 << 24))) for number in range(count)]


def on_the_wire(text):
    return text.encode().decode("latin-1")


def answers(client, count):
    """The backends that the next responses name. The strict reader would take most of the test's time."""
    data = b""
    while data.count(b"}") < count:
        more = client.read_some()
        assert more, f"closed after {data[-500:]}"
        data += more
    return re.findall(r"\{(.*?)\}", data.decode())


def pipelined(address, requests):
    backends = []
    with Peer(net.connect(address)) as client:
        for first in range(0, len(requests), 100):
            batch = requests[first:first + 100]
            client.send(b"".join(batch))
            backends += answers(client, len(batch))
    return backends


def by_connection(connect, clients, pools):
    """For each pool, the backend of each client. A client has a connection of its own, and asks every pool on it."""
    requests, rows = b"".join(request(f"/{pool}") for pool in pools), []
    for first in range(0, len(clients), 40):
        connections = [connect(client) for client in clients[first:first + 40]]
        for connection in connections:
            connection.send(requests)
        for connection in connections:
            with connection:
                rows.append(answers(connection, len(pools)))
    return dict(zip(pools, zip(*rows)))


class Nginx:
    algorithm = "nginx"
    KEYS = {"cookie:sid": "$cookie_sid", "client_ip": "$remote_addr", "query:k": "$arg_k", "uri": "$request_uri",
            "header:X-Key": "$http_x_key", "header:Host": "$http_host", "path": "$uri"}

    @staticmethod
    def backend(server):
        return {"address": server.address, "weight": server.weight}

    @classmethod
    def start(cls, cleanup, directory, pools, key):
        plain, proxied = net.free_address(), net.Address(str(directory / "front"))
        upstreams = "".join(
            f"upstream {name} {{ hash {cls.KEYS[key]} consistent;"
            + "".join(f"server {each.address} weight={each.weight};" for each in servers) + "keepalive 100; }"
            for name, servers in pools.items())
        locations = "".join(f"location /{name} {{ proxy_pass http://{name}; }}" for name in pools)
        start_nginx(cleanup, directory, plain,
                    f'{upstreams} proxy_http_version 1.1; proxy_set_header Connection "";'
                    "set_real_ip_from unix:; real_ip_header proxy_protocol;"
                    f"server {{ listen {proxied} proxy_protocol; listen {plain}; {locations} }}")
        return plain, proxied


class Haproxy:
    algorithm = "haproxy"
    KEYS = {"cookie:sid": "hash req.cook(sid)", "client_ip": "source", "query:k": "url_param k", "uri": "uri whole",
            "header:X-Key": "hdr(X-Key)", "header:Host": "hdr(Host)", "path": "uri"}

    @staticmethod
    def backend(server):
        return {**Nginx.backend(server), **({"id": server.id} if server.id else {})}

    @classmethod
    def start(cls, cleanup, directory, pools, key):
        plain, proxied = net.free_address(), net.Address(str(directory / "front"))

        def spell(address):
            return str(address).replace("unix:", "unix@").replace("[", "").replace("]", "")

        lines = ["mode http", "http-reuse always", "frontend front", f"bind {spell(proxied)} accept-proxy",
                 f"bind {plain}", "monitor-uri /settled", f"monitor fail if {{ nbsrv(down) eq {len(WEIGHTS)} }}",
                 *(f"use_backend {name} if {{ path_beg /{name} }}" for name in pools)]
        for name, servers in pools.items():
            lines += [f"backend {name}", f"balance {cls.KEYS[key]}", "hash-type consistent"]
            lines += [f"server s{number} {spell(each.address)} weight {each.weight}"
                      + f" id {each.id}" * bool(each.id) + " check inter 200ms" * (number == DEAD)
                      for number, each in enumerate(servers)]
        start_haproxy(cleanup, directory, plain, *lines)

        def has_seen_the_death():
            with Peer(net.connect(plain)) as client:
                return client.fetch("/settled").status == 200

        wait_until(has_seen_the_death, "HAProxy to find the dead backend")
        return plain, proxied


@pytest.fixture
def pools(cleanup, private_dir, new_address):
    """Three pools of backends, which one nginx plays. Nothing listens on one address of the pool `down`."""
    live = [new_address(family) for family in ("unix", "ipv6" if net.HAS_IPV6 else "ipv4", *["ipv4"] * 4)]
    start_nginx(cleanup, private_dir(), live[-1],
                "".join(f'server {{ listen {address}; return 200 "{{{address}}}"; }}' for address in live))
    return {
        "equal": [Server(address) for address in live],
        "unequal": [Server(*each) for each in zip(live, WEIGHTS, IDS)],
        "down": [Server(*each) for each in zip([*live[:DEAD], new_address(), *live[DEAD + 1:]], WEIGHTS)],
    }


class Pair:
    """Ringway and the other proxy in front of the same pools. `plain` and `proxied` hold an address of each."""

    def __init__(self, proxy, theirs, pools):
        self.proxy, self.pools = proxy, pools
        self.plain, self.proxied = zip((proxy.address("plain"), proxy.address("proxied")), theirs)

    def assert_agree(self, pool, keys, ours, theirs):
        """`explain` is held to the same answers."""
        servers = [str(server.address) for server in self.pools[pool]]
        down = ["--down", servers.pop(DEAD)] if pool == "down" else []
        assert set(theirs) == set(servers)
        assert_same_owners(keys, ours, theirs)
        told = explained(self.proxy.config_path, keys, "--pool", pool, "--successors", "0", *down)
        assert_same_owners(keys, [each["owner"] for each in told], theirs)

    def compare(self, pool, keys, make_request):
        requests = [make_request(on_the_wire(key)) for key in keys]
        self.assert_agree(pool, keys, *(pipelined(address, requests) for address in self.plain))

    def compare_clients(self, listeners, clients, connect):
        ours, theirs = (by_connection(lambda client: connect(at, client), clients, self.pools) for at in listeners)
        for pool in self.pools:
            self.assert_agree(pool, clients, ours[pool], theirs[pool])


@pytest.fixture(params=[Nginx, Haproxy], ids=["nginx", "HAProxy"])
def make_pair(request, ringway, cleanup, private_dir, new_address, pools):
    def make(key):
        other = request.param
        routes = [{"path_prefix": f"/{name}", "pool": name} for name in pools]
        proxy = ringway({
            "workers": 1,
            "listeners": {
                "plain": {"listen": new_address(), "routes": routes},
                "proxied": {"listen": new_address("unix"), "routes": routes, "proxy_protocol": True,
                            "trusted_proxies": "unix"},
            },
            "pools": {name: make_pool(map(other.backend, servers), key=key, ring={"algorithm": other.algorithm},
                                      health={"interval": "200ms", "timeout": "10s"})
                      for name, servers in pools.items()},
        })
        wait_for_health(proxy, str(pools["down"][DEAD].address), False)
        return Pair(proxy, other.start(cleanup, private_dir(), pools, key), pools)

    return make


@pytest.mark.parametrize("pool", ["equal", "unequal", "down"])
def test_by_cookie(make_pair, pool):
    make_pair("cookie:sid").compare(pool, texts(COUNT), lambda key: request(f"/{pool}", f"Cookie: a=b; sid={key}"))


def test_by_the_address_in_a_proxy_header(make_pair):
    def connect(listener, client):
        peer = Peer(net.connect(listener))
        family, server = ("TCP6", "::1") if ":" in client else ("TCP4", "127.0.0.1")
        peer.send(f"PROXY {family} {client} {server} 1000 80\r\n".encode())
        return peer

    pair = make_pair("client_ip")
    pair.compare_clients(pair.proxied, addresses(COUNT), connect)


def test_by_the_address_of_the_connection(make_pair):
    clients = [f"127.{number % 200 + 1}.{number % 7}.{number % 251 + 1}" for number in range(400)]
    pair = make_pair("client_ip")
    pair.compare_clients(pair.plain, clients, lambda listener, client: Peer(net.connect(listener, client)))


@pytest.mark.parametrize("key, spell, make_request", [
    ("query:k", lambda text: quote_plus(f"{text} /%"), lambda key: request(f"/unequal?kk=1&k={key}&z=2")),
    ("uri", lambda text: f"/unequal/{quote_plus(text)}?a=%20", request),
    ("header:X-Key", str, lambda key: request("/unequal", f"X-Key: {key}")),
    ("header:Host", lambda text: f"A{text.encode().hex()[-40:]}.test:80", lambda key: request("/unequal", host=key)),
    ("path", lambda text: f"/unequal/{text.encode().hex()}", lambda key: request(f"{key}?a=1")),
], ids=["query", "uri", "header", "host", "path"])
def test_by_other_parts_of_a_request(make_pair, key, spell, make_request):
    make_pair(key).compare("unequal", [spell(text) for text in texts(1000)], make_request)
