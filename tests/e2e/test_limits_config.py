"""Each limit on the configuration and on the command line, at its last good value and its first bad one."""

import re
import subprocess
from copy import deepcopy

import pytest

from harness import tls
from harness.config import render
from harness.proxy import BINARY
from harness.resources import CAPPED, KIB, MIB, unsanitized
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
        holder[key] = deepcopy(value)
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


def weighing(total, most):
    """Backends whose weights add up to this."""
    return [{"address": f"a:{n + 1}", "weight": min(most, total - at)} for n, at in enumerate(range(0, total, most))]


def sized(make, most):
    return [(make(most), make(most + 1))]


# The key, pairs of a good value and a bad one, and what else must be set.
LIMITS = [
    ("workers", whole(1, 1024), {}),
    ("listeners", [(BASE["listeners"], {})], {}),
    ("limits.connections", whole(1, 100 * MILLION), {}),
    ("limits.memory", [("1MiB", MIB - 1), ("1024GiB", 2**40 + 1)], {}),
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
    (f"{APP}.backends", [(["a:1"], [])], {}),
    (f"{APP}.backends", sized(lambda total: weighing(total, 1000), 16 * MILLION // 512), {}),
    (f"{APP}.backends", sized(lambda total: weighing(total, 1000), 16 * MILLION // 160),
     {f"{APP}.ring.algorithm": "nginx"}),
    (f"{APP}.backends", sized(lambda total: weighing(total, 1), 7),
     {f"{APP}.ring": {"algorithm": "maglev", "table_size": 7}}),
    (f"{APP}.ring.vnodes", whole(1, 16 * MILLION), {}),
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
    (f"{APP}.retry.budget.ratio", [(0, -0.001), (1, 1.001)], {}),
    (f"{APP}.retry.budget.burst", whole(0, MILLION), {}),
    (f"{APP}.spill.factor", [(1.001, 1), (100, 100.001)], {}),
    (f"{APP}.spill.floor", whole(1, MILLION), {}),
    (f"{APP}.capacity.max_active", whole(0, MILLION), {}),
    (f"{APP}.capacity.queue", whole(0, MILLION), {f"{APP}.capacity.max_active": 1}),
    (f"{APP}.tunnels.rebalance", [(0.001, 0.0009), (100_000, 100_000.1)], {}),
    (f"{APP}.pin.max_age", [("1s", "999ms"), ("400d", "400d1s")], {f"{APP}.pin.when": "always"}),
    (f"{APP}.pin.path", sized(lambda size: "/".ljust(size, "x"), 1024), {f"{APP}.pin.when": "always"}),
]
# The same, for lists that take a sanitizer seconds to read.
LONG_LISTS = [
    (f"{WEB}.routes", sized(lambda count: [{"host": f"x{n}", "pool": "app"} for n in range(count)], 10_000), {}),
    (f"{APP}.backends", sized(lambda count: [f"a:{n + 1}" for n in range(count)], 10_000), {}),
    (f"{APP}.backends", sized(lambda total: weighing(total, 256), 16 * MILLION // 16),
     {f"{APP}.ring.algorithm": "haproxy"}),
]


@pytest.mark.parametrize("key, pairs, others", [pytest.param(*row, id=row[0]) for row in LIMITS]
                         + [pytest.param(*row, id=row[0], marks=unsanitized) for row in LONG_LISTS])
def test_a_setting(check, key, pairs, others):
    for good, bad in pairs:
        assert check({**others, key: good}) == ""
        assert "ringway.yaml:" in check({**others, key: bad}), bad


DURATIONS = [
    "dns.refresh", "dns.timeout",
    *(f"{WEB}.timeouts.{key}" for key in ("request_head", "idle", "stall", "tunnel")),
    *(f"{APP}.timeouts.{key}" for key in ("connect", "response_head", "response_body")),
    *(f"{APP}.{key}" for key in ("passive.duration", "flapping.window", "keepalive.idle", "drain.deadline",
                                 "capacity.wait", "health.interval", "health.timeout")),
    "listeners.udp.timeouts.flow"]
DURATIONS_OR_ZERO = ["reload.grace", "upgrade.grace", "stop.delay", "stop.timeout", f"{APP}.flapping.max_backoff",
                     f"{APP}.drain.quiet", f"{APP}.slow_start"]


@pytest.mark.parametrize("keys, good, bad", [
    (DURATIONS, "1ms", "0ms"), (DURATIONS_OR_ZERO, 0, "-1ms"), (DURATIONS + DURATIONS_OR_ZERO, "30d", "30d1ms"),
], ids=["shortest", "zero", "longest"])
def test_every_duration(check, keys, good, bad):
    others = {"listeners.udp": {"listen": 53, "protocol": "udp", "pool": "app"}, f"{APP}.capacity.max_active": 1}
    assert check(others | dict.fromkeys(keys, good)) == ""
    refused = re.findall(r"ringway\.yaml:\d+:\d+: (\w+):", check(others | dict.fromkeys(keys, bad)))
    assert sorted(refused) == sorted(key.rpartition(".")[2] for key in keys)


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


def test_a_file_of_certificates(check, tmp_path):
    for size, is_refused in ((4 * MIB, False), (4 * MIB + 1, True)):
        (tmp_path / "ca.pem").write_text(tls.authority().cert.read_text().ljust(size, "#"))
        problems = check({f"{APP}.tls.ca": "ca.pem"})
        assert "limit of 4 MiB" in problems if is_refused else problems == ""


SMALLEST = "listeners: {web: {listen: 8080, pool: app}}\npools: {app: {backends: a:1}}\n"


def with_values(count):
    """Most are in copies of a list that is a thousand values, itself included. The outer list and SMALLEST are 9."""
    copies, rest = divmod(count - 1009, 1000)
    return SMALLEST + f"x-a: &a [{'1,' * 999}]\nx-b: [{'*a,' * copies}{'1,' * rest}]\n"


# The file for a size, a good size and a bad one, and what the refusal says.
FILES = {
    "size": (lambda size: SMALLEST.ljust(size, "#"), 16 * MIB, 16 * MIB + 1, "16 MiB"),
    "depth": (lambda levels: SMALLEST + "x-a: " + "[" * (levels - 1) + "]" * (levels - 1), 64, 65, "more than 64"),
    "values": (with_values, MILLION, MILLION + 1, "a million values"),
    # 64 copies of a value that falls just short of 1 MiB leave a KiB for the rest of the file.
    "text": (lambda size: SMALLEST + f"x-a: &a {'x' * size}\nx-b: [{'*a,' * 63}]\n", MIB - 16, MIB, "64 MiB of text"),
}


@pytest.mark.parametrize("make, good, bad, cause", FILES.values(), ids=FILES)
def test_the_file(tmp_path, make, good, bad, cause):
    for size, status in ((good, 0), (bad, 1)):
        (tmp_path / "big.yaml").write_text(make(size))
        result = run("check", "--config", tmp_path / "big.yaml")
        assert (result.returncode, cause in result.stdout + result.stderr) == (status, bool(status))


def test_successors_to_explain(check, tmp_path):
    assert check({}) == ""
    for good, bad in whole(0, 100):
        statuses = [run("explain", "--config", tmp_path / "ringway.yaml", f"--successors={count}", "key").returncode
                    for count in (good, bad)]
        assert statuses[0] == 0 < statuses[1]
