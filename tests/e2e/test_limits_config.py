"""Each limit on the configuration and on commands' input, at its last good value and its first bad one."""

import subprocess
from copy import deepcopy

import pytest

from harness.config import render
from harness.proxy import BINARY
from harness.resources import CAPPED, KIB, MIB
from harness.wait import PATIENCE

pytestmark = pytest.mark.memory

BASE = {"listeners": {"web": {"listen": "127.0.0.1:8080", "pool": "app"}}, "pools": {"app": {"backends": ["a:1"]}}}
WEB, APP = "listeners.web", "pools.app"
MILLION = 10**6


def run(*args, **options):
    return subprocess.run([*CAPPED, BINARY, *args], capture_output=True, text=True, timeout=6 * PATIENCE, **options)


def with_settings(settings):
    config = deepcopy(BASE)
    for path, value in settings.items():
        *sections, key = path.split(".")
        holder = config
        for section in sections:
            holder = holder.setdefault(section, {})
        holder[key] = value
    return config


@pytest.fixture
def check(tmp_path):
    """check(settings) gives what is wrong with BASE once they are made: nothing if it is good."""
    def problems(settings):
        (tmp_path / "ringway.yaml").write_text(render(with_settings(settings)))
        result = run("check", "--config", tmp_path / "ringway.yaml")
        assert result.returncode in (0, 1), result.stderr
        return result.stdout + result.stderr if result.returncode else ""

    return problems


def whole(least, most):
    return [(least, least - 1), (most, most + 1)]


def backend(**settings):
    return [{"address": "a:1", **settings}]


def host_name(size):
    return (("x" * 49 + ".") * 6)[:size - 1] + "x"


def sized(make, most):
    return [(make(most), make(most + 1))]


# The key, pairs of a good value and a bad one, and what else must be set.
LIMITS = [
    ("workers", whole(1, 1024), {}),
    ("limits.connections", whole(1, 100 * MILLION), {}),
    ("limits.memory", [("1MiB", MIB - 1), ("1024GiB", 2**40 + 1)], {}),
    ("dns.refresh", [("1ms", "0ms"), ("30d", "30d1ms")], {}),
    (f"{WEB}.listen", whole(1, 65535) + sized(lambda size: "unix:/" + "x" * (size - 1), 107), {}),
    (f"{WEB}.max_flows", whole(1, MILLION), {f"{WEB}.protocol": "udp"}),
    (f"{WEB}.limits.head_bytes", whole(KIB, MIB), {}),
    (f"{WEB}.limits.head_fields", whole(8, 4096), {}),
    (f"{WEB}.limits.connections", whole(1, 100 * MILLION), {}),
    (f"{WEB}.limits.connections_per_client", whole(1, 100 * MILLION), {}),
    (f"{WEB}.routes", sized(lambda size: [{"host": host_name(size), "pool": "app"}], 253)
     + sized(lambda size: [{"path_prefix": "/".ljust(size, "x"), "pool": "app"}], 1024), {}),
    (f"{WEB}.request_headers", sized(lambda count: {"remove": [f"x{n}" for n in range(count)]}, 64)
     + sized(lambda size: {"remove": "x" * size}, 255) + sized(lambda size: {"set": {"x": "x" * size}}, 8 * KIB), {}),
    (f"{APP}.backends", [(backend(weight=good), backend(weight=bad)) for good, bad in [(0.01, 0.009), (1000, 1000.1)]]
     + sized(lambda size: backend(name="x" * size), 255) + sized(lambda most: backend(max_active=most), MILLION)
     + sized(lambda count: [{"dns": f"x{n}.test:1"} for n in range(count)], 64)
     + [([{"dns": "x.test:1", "max_backends": good}], [{"dns": "x.test:1", "max_backends": bad}])
        for good, bad in whole(1, 10_000)], {}),
    (f"{APP}.backends", [(backend(id=good), backend(id=bad)) for good, bad in whole(1, 2**31 - 1)]
     + sized(lambda weight: backend(weight=weight), 256), {f"{APP}.ring.algorithm": "haproxy"}),
    (f"{APP}.backends", [(backend(tokens=[good]), backend(tokens=[bad])) for good, bad in whole(-2**63, 2**63 - 1)],
     {f"{APP}.ring.algorithm": "tokens"}),
    (f"{APP}.client_prefix.ipv4", whole(1, 32), {}),
    (f"{APP}.client_prefix.ipv6", whole(1, 128), {}),
    (f"{APP}.ring.probes", whole(1, 32), {}),
    (f"{APP}.ring.min_size", whole(1, 8_388_608), {f"{APP}.ring.algorithm": "envoy"}),
    (f"{APP}.ring.table_size", [(5_000_011, 5_000_077)], {f"{APP}.ring.algorithm": "maglev"}),
    (f"{APP}.preference_header.successors", whole(0, 16), {}),
    (f"{APP}.max_moved", [("100%", "100.1%")], {}),
    (f"{APP}.health.rise", whole(1, 1000), {}),
    (f"{APP}.health.fall", whole(1, 1000), {}),
    (f"{APP}.passive.connect_errors", whole(0, MILLION), {}),
    (f"{APP}.passive.timeouts", whole(0, MILLION), {}),
    (f"{APP}.passive.max_ejected", [(0.001, 0), (1, 1.001)], {}),
    (f"{APP}.keepalive.max", whole(0, MILLION), {}),
    (f"{APP}.retry.connects", whole(0, 10_000), {}),
    (f"{APP}.retry.requests", whole(0, 10_000), {}),
    (f"{APP}.retry.budget.burst", whole(0, MILLION), {}),
    (f"{APP}.spill.factor", [(1.001, 1), (100, 100.001)], {}),
    (f"{APP}.spill.floor", whole(1, MILLION), {}),
    (f"{APP}.capacity.max_active", whole(0, MILLION), {}),
    (f"{APP}.capacity.queue", whole(0, MILLION), {f"{APP}.capacity.max_active": 1}),
    (f"{APP}.tunnels.rebalance", [(0.001, 0.0009), (100_000, 100_000.1)], {}),
    (f"{APP}.pin.max_age", [("1s", "999ms"), ("400d", "400d1s")], {f"{APP}.pin.when": "always"}),
    (f"{APP}.pin.path", sized(lambda size: "/".ljust(size, "x"), 1024), {f"{APP}.pin.when": "always"}),
]


@pytest.mark.parametrize("key, pairs, others", LIMITS, ids=[row[0] for row in LIMITS])
def test_a_setting(check, key, pairs, others):
    for good, bad in pairs:
        assert check({**others, key: good}) == ""
        assert "ringway.yaml:" in check({**others, key: bad}), bad


def secrets(count, size=16):
    return "".join(str(n) * size + "\n" for n in range(count))


@pytest.mark.parametrize("key, good, bad", [
    (f"{APP}.pin.secret_file", secrets(8), secrets(9)),
    (f"{APP}.pin.secret_file", secrets(1), secrets(1, 15)),
    (f"{APP}.pin.secret_file", secrets(1).ljust(16 * KIB, "#"), secrets(1).ljust(16 * KIB + 1, "#")),
    ("admin.token_file", secrets(1), secrets(1, 15)),
], ids=["secrets", "a secret's length", "the file's size", "a token's length"])
def test_a_file_of_secrets(check, tmp_path, key, good, bad):
    for text in (good, bad):
        (tmp_path / "secrets").write_text(text)
        assert bool(check({f"{APP}.pin.when": "always", key: "secrets"})) == (text is bad)


def test_text_with_aliases_expanded(tmp_path):
    """64 copies of a value that falls just short of 1 MiB leave a KiB for the rest of the file."""
    for size, status in ((MIB - 16, 0), (MIB, 1)):
        (tmp_path / "big.yaml").write_text(
            "listeners: {web: {listen: 8080, pool: app}}\npools: {app: {backends: a:1}}\n"
            f"x-a: &a {'x' * size}\nx-b: [{'*a,' * 63}]\n")
        result = run("check", "--config", tmp_path / "big.yaml")
        assert (result.returncode, "64 MiB of text" in result.stdout + result.stderr) == (status, bool(status))


def test_successors_to_explain(check, tmp_path):
    assert check({}) == ""
    for good, bad in whole(0, 100):
        statuses = [run("explain", "--config", tmp_path / "ringway.yaml", f"--successors={count}", "key").returncode
                    for count in (good, bad)]
        assert statuses[0] == 0 < statuses[1]
