"""Pools that use any of the placement schemes."""

import random

from harness.cluster import Cluster

ALGORITHMS = ["ring", "modulo", "nginx", "haproxy", "envoy", "ketama", "tokens", "maglev", "rendezvous"]


def entry(algorithm, name, address, **settings):
    """A backend's entry, with the tokens that it may need, which follow from its name."""
    if algorithm == "tokens":
        draw = random.Random(name)
        settings = {"tokens": [draw.randrange(-2**63, 2**63) for _ in range(64)], **settings}
    return {"name": name, "address": address, **settings}


class SchemeCluster(Cluster):
    """A Cluster with this algorithm. It has one worker, since two may be a step apart for an instant."""

    def __init__(self, ringway, make_backend, algorithm, names="abc", **pool):
        super().__init__(ringway, make_backend, names, top={"workers": 1}, start=False,
                         **{"ring": {"algorithm": algorithm}, **pool})
        self.list_backends(names)
        self.proxy.write_config()
        self.proxy.start()

    def list_backends(self, names):
        self.pool["backends"] = [entry(self.pool["ring"]["algorithm"], name, self[name].address) for name in names]
