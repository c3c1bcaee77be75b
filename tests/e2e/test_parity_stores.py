"""Keys go where a running twemproxy, Cassandra's driver and a plain reading of Envoy's recipes put them."""

import itertools
import math
import random
from bisect import bisect_left

import pytest
from cassandra.metadata import Murmur3Token, SimpleStrategy
from xxhash import xxh64_intdigest

from harness import net
from harness.backends import _Server
from harness.offline import assert_same_owners, explained, write_config
from harness.peer import Peer
from harness.programs import start_twemproxy
from harness.wait import wait_until

# Every length of a last block, with bytes above 0x7F in every place of it.
KEYS = [f"{number:x}{'-' * (number % 37)}{'é' * (number % 5)}{'日' * (number % 3)}" for number in range(20_000)]


@pytest.fixture
def explain(tmp_path):
    """explain(backends, ring, down=None, keys=KEYS, successors=0) gives each key's owner and successors."""
    def ask(backends, ring, down=None, keys=KEYS, successors=0):
        path = write_config(tmp_path / "ringway.yaml", backends, ring=ring)
        told = explained(path, keys, "--successors", str(successors), *["--down", down] * bool(down))
        return [[each["owner"], *each["successors"]] if successors else each["owner"] for each in told]

    return ask


# ketama

class Memcached(_Server):
    """Has its own name as the value of every key."""

    def _serve(self, peer):
        name = self.name.encode()
        while True:
            key = peer.read_until(b"\r\n").removeprefix(b"get ")
            peer.send(b"VALUE %s 0 %d\r\n%s\r\nEND\r\n" % (key, len(name), name))


def values(address, keys):
    """The value of each key, or None for an error."""
    def read(client):
        return client.read_until(b"\r\nEND\r\n").decode() if client.read_until(b"\r\n").startswith(b"VALUE") else None

    found = []
    with Peer(net.connect(address)) as client:
        for first in range(0, len(keys), 500):
            batch = keys[first:first + 500]
            client.send("".join(f"get {key}\r\n" for key in batch).encode())
            found += [read(client) for _ in batch]
    return found


# Single precision gives each of 25 equal backends 39 digests, not 40.
@pytest.mark.parametrize("weights, is_named, loses_one", [
    ([1] * 5, False, False), ([1] * 25, True, False), ([1, 3, 2, 7, 1, 11], True, False),
    ([1, 3, 2, 7, 1, 11], False, True),
], ids=["equal", "25 backends", "unequal", "one down"])
def test_ketama_is_twemproxys(cleanup, new_address, tmp_path, explain, weights, is_named, loses_one):
    backends, lines, servers = [], [], []
    for number, weight in enumerate(weights):
        address = new_address()
        name = f"cache{number}" if is_named else str(address)
        servers.append(Memcached(name, address))
        cleanup.callback(servers[-1].kill)
        backends.append({"name": name, "address": address, "weight": weight})
        lines.append(f"{address}:{weight}" + f" {name}" * is_named)
    twemproxy = start_twemproxy(cleanup, tmp_path, hash="md5", distribution="ketama", servers=lines,
                                auto_eject_hosts=True, server_failure_limit=1, server_retry_timeout=3_600_000)
    down = servers[2].name if loses_one else None
    if down:
        servers[2].kill()
        wait_until(lambda: None not in values(twemproxy, KEYS[:500]), "twemproxy to eject the dead backend")
    theirs = values(twemproxy, KEYS)
    assert set(theirs) == {server.name for server in servers} - {down}
    assert_same_owners(KEYS, explain(backends, {"algorithm": "ketama"}, down), theirs)


# tokens

def token_of(key):
    return Murmur3Token.from_key(key.encode()).value


def assert_as_cassandra(explain, holders, keys, down=None):
    """`holders` maps tokens to names. The owner and two successors must be SimpleStrategy's three replicas."""
    backends = {name: {"name": name, "address": f"{name}.invalid:80", "tokens": []} for name in holders.values()}
    for token, name in holders.items():
        backends[name]["tokens"].append(token)
    ring = sorted(token for token in holders if holders[token] != down)
    replicas = SimpleStrategy({"replication_factor": "3"}).make_token_replica_map(holders, ring)
    theirs = [replicas[ring[bisect_left(ring, token_of(key)) % len(ring)]] for key in keys]
    assert_same_owners(keys, explain(list(backends.values()), {"algorithm": "tokens"}, down, keys, 2), theirs)


@pytest.mark.parametrize("down", [None, "node2"])
def test_tokens_give_cassandras_replicas(explain, down):
    draw = random.Random(3)
    tokens = [-2**63, 2**63 - 1, *(draw.randrange(-2**63, 2**63) for _ in range(250))]
    assert_as_cassandra(explain, {token: f"node{draw.randrange(7)}" for token in tokens}, KEYS, down)


def test_a_keys_token_is_cassandras_to_the_last_bit(explain):
    """Each key's owner holds just that one token."""
    keys = KEYS[:600]
    assert {len(key.encode()) % 16 for key in keys if not key.isascii()} == set(range(16))
    holders = {token_of(key) + step: name for key in keys for step, name in enumerate(["below", "at", "above"], -1)}
    assert_as_cassandra(explain, holders, keys)


# envoy and maglev

def normalised(weights):
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def ring_hash(weights, min_size=1024):
    shares = normalised(weights)
    least = min(shares.values())
    size = min(math.ceil(least * min_size) / least, 8_388_608)
    points, target = [], 0.0
    for name, share in shares.items():
        target += size * share
        numbers = itertools.count()
        while len(points) < target:
            points.append((xxh64_intdigest(f"{name}_{next(numbers)}"), name))
    points.sort()
    return lambda key: points[bisect_left(points, (xxh64_intdigest(key),)) % len(points)][1]


def maglev(weights, table_size=65_537):
    shares = normalised(weights)
    heaviest, table, due = max(shares.values()), {}, dict.fromkeys(shares, 0.0)
    wishes = {name: itertools.count(xxh64_intdigest(name), xxh64_intdigest(name, 1) % (table_size - 1) + 1)
              for name in shares}
    turns = ((turn, name) for turn in itertools.count(1) for name in sorted(shares))
    while len(table) < table_size:
        turn, name = next(turns)
        if turn * shares[name] >= due[name]:
            due[name] += heaviest
            table[next(wish for wish in wishes[name] if wish % table_size not in table) % table_size] = name
    return lambda key: table[xxh64_intdigest(key) % table_size]


def test_the_hash_is_envoys():
    assert (xxh64_intdigest("10.0.0.1:80_0"), xxh64_intdigest("user-1")) == (8431885850995268104, 11633770265628666856)


@pytest.mark.parametrize("algorithm, recipe, size", [
    ("envoy", ring_hash, {"min_size": 5000}), ("maglev", maglev, {"table_size": 1009})], ids=["envoy", "maglev"])
@pytest.mark.parametrize("weights, down, resized", [
    ([1] * 10, None, False), ([1, 3, 2, 7, 1, 11], None, False), ([1, 3, 2, 7, 1, 11], "10.0.0.7:80", False),
    ([5, 3, 9], None, True),
], ids=["equal", "unequal", "heaviest down", "another size"])
def test_envoys_recipes(explain, algorithm, recipe, size, weights, down, resized):
    size = size if resized else {}
    # Not in the order of their names.
    weights = {f"10.0.0.{12 - number}:80": weight for number, weight in enumerate(weights)}
    backends = [{"address": name, "weight": weight} for name, weight in weights.items()]
    owner = recipe({name: weight for name, weight in weights.items() if name != down}, **size)
    assert_same_owners(KEYS, explain(backends, {"algorithm": algorithm, **size}, down), map(owner, KEYS))


@pytest.mark.parametrize("algorithm, recipe", [("envoy", ring_hash), ("maglev", maglev)])
def test_envoy_keys_an_address_as_its_whole_text(tmp_path, algorithm, recipe):
    weights = dict.fromkeys(["10.0.0.1:80", "10.0.0.2:80", "10.0.0.3:80"], 1)
    clients = [f"{stem}{number}" for stem in ("192.0.2.", "2001:db8::") for number in range(1, 200)]
    path = write_config(tmp_path / "ringway.yaml", list(weights), key="client_ip", ring={"algorithm": algorithm})
    assert_same_owners(clients, [each["owner"] for each in explained(path, clients)], map(recipe(weights), clients))
