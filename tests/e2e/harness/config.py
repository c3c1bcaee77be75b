"""Configurations as dicts, shaped like the file. Addresses and backend objects may stand in them as they are."""

import json

from harness.net import free_address


def make_pool(backends, **settings):
    """A pool with no health checks, unless `health` is among the settings."""
    return {"health": {"type": "none"}, "backends": list(backends), **settings}


def make_listener(pool="app", **settings):
    """An HTTP listener on a free port, unless `protocol` or `listen` is among the settings."""
    return {"listen": free_address(), "protocol": "http", "pool": pool, **settings}


def make_config(backends, protocol="http", listener=None, **pool):
    """The listener `web` in front of the pool `app`. `listener` holds the one's settings, and keywords the other's."""
    return {
        "listeners": {"web": make_listener(protocol=protocol, **(listener or {}))},
        "pools": {"app": make_pool(backends, **pool)},
    }


def render(config):
    """The file's text: JSON, which is YAML."""
    def plain(value):
        return {"name": value.name, "address": value.address} if hasattr(value, "address") else str(value)

    return json.dumps(config, indent=2, default=plain) + "\n"


def addresses(count):
    """Of backends that nothing dials."""
    return [f"127.0.0.1:{port + 1}" for port in range(count)]
