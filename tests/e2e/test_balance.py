"""How evenly the running proxy spreads keys, by its own account and by real requests."""

import math
from collections import Counter

import pytest

from harness.cluster import Cluster, placement
from harness.config import make_config, make_pool

TWENTY = [f"app{number}" for number in range(1, 21)]


def shares(proxy, pool="app"):
    return proxy.metrics().by("backend", "ringway_backend_keyspace_ratio", pool=pool)


def assert_traffic_agrees(proxy, count):
    """Names and keys are fixed, so the counts are too. Each lies within four standard errors of its share."""
    served = Counter(placement(proxy, [f"/user/{number}" for number in range(count)]).values())
    assert served == proxy.metrics().by("backend", "ringway_backend_requests_total")
    for name, share in shares(proxy).items():
        assert served[name] == pytest.approx(count * share, abs=4 * math.sqrt(count * share * (1 - share))), name


def test_the_busiest_of_twenty_holds_at_most_five_percent_over_the_mean_and_traffic_agrees(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, TWENTY).proxy
    held = shares(proxy)
    assert (len(held), sum(held.values())) == (20, pytest.approx(1))
    assert max(held.values()) <= 1.05 / 20
    assert_traffic_agrees(proxy, 10_000)


def test_it_holds_however_backends_are_named(ringway, new_address):
    address = new_address()
    config = make_config([address])
    patterns = ["10.0.0.{}:8080", "10.0.0.1:80{:02}", "web-{}.internal:80", "{}", "cache-{:03}"]
    for number, pattern in enumerate(patterns):
        config["pools"][f"p{number}"] = make_pool({"name": pattern.format(n), "address": address} for n in range(20))
    proxy = ringway(config)
    for number, pattern in enumerate(patterns):
        assert max(shares(proxy, f"p{number}").values()) <= 1.05 / 20, pattern


def test_the_reported_shares_follow_an_uneven_ring(ringway, http_backend):
    proxy = Cluster(ringway, http_backend, "abcde", ring={"vnodes": 2, "probes": 1}).proxy
    assert max(shares(proxy).values()) > 1.3 / 5
    assert_traffic_agrees(proxy, 1_500)


@pytest.mark.parametrize("algorithm", ["ring", "modulo"])
def test_shares_and_traffic_follow_weights(ringway, http_backend, algorithm):
    weights = {"a": 0.5, "b": 1, "c": 2.5}
    backends = [{"name": name, "address": http_backend(name).address, "weight": weights[name]} for name in weights]
    proxy = ringway(make_config(backends, key="path", ring={"algorithm": algorithm}))
    assert shares(proxy) == pytest.approx({name: weight / 4 for name, weight in weights.items()}, rel=0.05)
    assert_traffic_agrees(proxy, 1_500)
