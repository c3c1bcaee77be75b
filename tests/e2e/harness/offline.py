"""For the commands that work from files, and for holding them to real traffic."""

import json
import subprocess

from harness import messages
from harness.config import make_config, render
from harness.proxy import BINARY
from harness.wait import PATIENCE


def run(*args, stdin=b"", env=None):
    """Runs the binary to its end, and returns the CompletedProcess, with text."""
    result = subprocess.run([BINARY, *args], input=stdin, capture_output=True, env=env, timeout=4 * PATIENCE)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def report(*args, **options):
    """The --json report of a command that must succeed."""
    result = run(*args, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def lines(keys):
    return "".join(f"{key}\n" for key in keys).encode()


def explained(path, keys, *args):
    """What `explain` says of each key."""
    return report("explain", "--config", path, *args, "-", stdin=lines(keys))


def assert_same_owners(keys, ours, theirs):
    """Compares lists that are too long for pytest to explain in reasonable time."""
    differing = [each for each in zip(keys, ours, theirs, strict=True) if each[1] != each[2]]
    count = len(differing)
    assert count == 0, f"{count} of {len(keys)} differ; as (key, ours, theirs): {differing[:5]}"


def named(names, **changes):
    """Backends that nothing dials, each with an address that follows from its name. Keywords add to one's settings."""
    return [{"name": name, "address": f"{name}.invalid:80", **changes.get(name, {})} for name in names]


def write_config(path, config, **pool):
    """`config` is a whole configuration, or the backends of a pool that is keyed by cookie unless `key` is given."""
    if isinstance(config, list):
        config = make_config(config, **{"key": "cookie:sid", **pool})
    path.write_text(render(config))
    return path


def served_by(proxy, keys):
    """The backend that answers each value of the cookie `sid`. Requests are pipelined, as there may be very many."""
    backends = []
    with proxy.connect() as client:
        for first in range(0, len(keys), 200):
            batch = keys[first:first + 200]
            client.send(b"".join(messages.request("/", f"Cookie: sid={key}") for key in batch))
            backends += [client.read_response().backend for _ in batch]
    return backends
