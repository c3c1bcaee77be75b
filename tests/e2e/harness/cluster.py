"""A proxy in front of named backends, and where it places keys, as seen from real requests."""

from harness.config import make_config

KEYS = [f"/key{number}" for number in range(120)]

# A long timeout, so that a busy machine fails no check.
QUICK_CHECKS = {"type": "http", "interval": "40ms", "timeout": "10s"}
ONE_CHECK = {"type": "http", "interval": "1h", "timeout": "10s"}
NO_EJECTION = {"connect_errors": 0, "timeouts": 0}


def placement(proxy, keys=KEYS, listener="web", **options):
    """For each key, which is a path: the name of the backend that answers it, or else the proxy's own status."""
    placed = {}
    client = proxy.connect(listener)
    for key in keys:
        response = client.fetch(key, **options)
        placed[key] = response.backend or response.status
        if response.has_token("Connection", "close"):
            client = proxy.connect(listener)
    client.close()
    return placed


def keys_of(name, placed):
    keys = [key for key, holder in placed.items() if holder == name]
    assert keys, f"{name} holds no key"
    return keys


def moved_keys(before, after):
    return [key for key in before if before[key] != after[key]]


def holders(proxy, **options):
    return set(placement(proxy, **options).values())


def wait_for_health(proxy, name, up):
    """Returns the first scrape that shows it."""
    return proxy.wait_for_metric("ringway_backend_up", int(up), backend=name)


def health(proxy):
    return proxy.metrics().by("backend", "ringway_backend_up")


class Cluster:
    """The pool `app`, keyed by path, of a backend for each name. `top` holds top-level settings, keywords the pool's.

    cluster["a"]   that backend, which is started on first use
    pool           the pool's settings, to edit before a reload
    """

    def __init__(self, ringway, make_backend, names="abc", top=None, start=True, **pool):
        self._make_backend = make_backend
        self._backends = {}
        config = make_config([self[name] for name in names], **{"key": "path", **pool})
        self.pool = config["pools"]["app"]
        self.proxy = ringway({**config, **(top or {})}, start=start)

    def __getitem__(self, name):
        if name not in self._backends:
            self._backends[name] = self._make_backend(name)
        return self._backends[name]

    def list_backends(self, names):
        """Makes these the pool's backends in proxy.config, without writing the file."""
        self.pool["backends"] = [self[name] for name in names]

    def reload(self, names):
        self.list_backends(names)
        return self.proxy.reload()
