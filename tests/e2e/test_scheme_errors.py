"""What a scheme cannot express is refused, with the line and the cause."""

import resource
import subprocess

import pytest

from harness.offline import run
from harness.proxy import BINARY
from harness.sanitizers import SANITIZED
from harness.wait import PATIENCE

RING, EXTRA, FIRST, SECOND = 4, 5, 7, 8  # line numbers


@pytest.fixture
def write(tmp_path):
    def make(ring, first="", second="", extra="key: path", more=()):
        """`first` and `second` are further keys of two backends, and `more` is whole entries."""
        entries = [f"{{address: a.invalid:80, {first}}}", f"{{address: b.invalid:80, {second}}}", *more]
        path = tmp_path / "ringway.yaml"
        path.write_text("listeners: {web: {listen: 8080, pool: app}}\npools:\n  app:\n"
                        f"    ring: {{algorithm: {ring}}}\n    {extra}\n    backends:\n"
                        + "".join(f"      - {entry}\n" for entry in entries))
        return path

    return make


def assert_one_problem(result, line, cause):
    problems = [text for text in result.stderr.splitlines() if "ringway.yaml:" in text]
    assert (result.returncode, len(problems)) == (1, 1), result.stderr
    assert f"ringway.yaml:{line}:" in problems[0] and cause in problems[0], problems[0]


@pytest.mark.parametrize("settings, line, cause", [
    (("tokens", "tokens: [1, 2]", "tokens: [3, 2]"), SECOND, f"duplicate token 2; it is already on line {FIRST}"),
    (("tokens", "tokens: [1, 01]", "tokens: 3"), FIRST, "duplicate token 1"),
    (("tokens", "tokens: 1", f"tokens: {2**63}"), SECOND, f"from {-2**63} to {2**63 - 1}"),
    (("tokens", "tokens: 1", f"tokens: [{-2**63 - 1}]"), SECOND, f"from {-2**63} to {2**63 - 1}"),
    (("tokens", "tokens: 1", "tokens: 1.5"), SECOND, "a whole number"),
    (("tokens", "tokens: 1", "tokens: '2,3'"), SECOND, "put several in a list"),
    (("tokens", "tokens: 1", "tokens: []"), SECOND, "tokens"),
    (("tokens", "tokens: 1"), SECOND, "needs the backend's tokens"),
    (("tokens", "tokens: 1", "tokens: 2, weight: 2"), SECOND, "tokens decide its share"),
    (("tokens", "tokens: 1", "tokens: 2", "key: path", ["dns: c.invalid:80"]), SECOND + 1, "DNS cannot give"),
    (("ring", "tokens: 1"), FIRST, "has no effect with ring"),
    (("haproxy", "id: 5", "id: 5"), SECOND, f"duplicate id 5; it is already on line {FIRST}"),
    (("haproxy", "id: 5", f"id: {5 + 2**20}"), SECOND, f"the same points as 5 on line {FIRST}"),
    (("haproxy", "id: 0"), FIRST, "from 1 to"),
    (("haproxy", "id: -1"), FIRST, "from 1 to"),
    (("haproxy", f"id: {2**31}"), FIRST, "from 1 to"),
    (("haproxy", "weight: 257"), FIRST, "HAProxy has no other weights"),
    (("haproxy", "weight: 1.5"), FIRST, "HAProxy has no other weights"),
    (("haproxy", "", "", "key: path", ["srv: _a._tcp.c.invalid"]), SECOND + 1, "DNS cannot give"),
    (("nginx", "id: 1"), FIRST, "has no effect with nginx"),
    (("nginx", "weight: 0.5"), FIRST, "nginx has no other weights"),
    (("nginx", "", "", "key: path", ["{dns: c.invalid:80, weight: 1.5}"]), SECOND + 1, "nginx has no other weights"),
    (("ketama", "weight: 1000", "weight: 1"), SECOND, "no point, and so no key"),
    (("nginx, vnodes: 100",), RING, "has no effect with nginx"),
    (("rendezvous, probes: 2",), RING, "has no effect with rendezvous"),
    (("maglev, min_size: 100",), RING, "use the algorithm envoy"),
    (("envoy, table_size: 101",), RING, "use the algorithm maglev"),
    (("envoy, min_size: 8388609",), RING, "from 1 to"),
    (("maglev, table_size: 65536",), RING, "the next is 65537"),
    (("maglev, table_size: 5000077",), RING, "from 2 to"),
    (("maglev, table_size: 2", "", "", "key: path", ["c.invalid:80"]), RING, "2 slots cannot hold 3 backends"),
    (("ngnix", "id: 1"), RING, "nginx"),
    (("ring", "", "", "preference_header: {successors: 17}"), EXTRA, "from 0 to 16"),
    (("ring", "", "", "preference_header: {name: Content-Length}"), EXTRA, "choose another name"),
    (("ring", "", "", "preference_header: {name: a b}"), EXTRA, "header"),
    (("ring", "", "", "preference_header: 3"), EXTRA, "{successors: 2}"),
], ids=str)
def test_is_refused(write, settings, line, cause):
    assert_one_problem(run("check", "--config", write(*settings)), line, cause)


@pytest.mark.parametrize("settings", [
    ("tokens", f"tokens: {-2**63}", f"tokens: [{2**63 - 1}, 0], weight: 1"),
    ("haproxy", f"id: {2**31 - 1}, weight: 256", "id: 1"),
    ("envoy, min_size: 8388608", "weight: 0.5"),
    ("maglev, table_size: 5000011", "weight: 0.01", "weight: 1000"),
], ids=str)
def test_the_ends_of_each_range_are_accepted(write, settings):
    result = run("check", "--config", write(*settings))
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("ring, weight", [("ring, vnodes: 1000000", 1000), ("nginx", 1000), ("haproxy", 256)])
@pytest.mark.memory
@pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot start under a cap on memory")
def test_a_ring_past_the_limit_is_refused_without_being_built(write, ring, weight):
    """Each would need far more memory than the process may have."""
    path = write(ring, more=[f"{{address: host{number}.invalid:80, weight: {weight}}}" for number in range(9998)])
    result = subprocess.run([BINARY, "explain", "--config", path, "key"], capture_output=True, text=True,
                            timeout=PATIENCE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, [2**27] * 2))
    assert_one_problem(result, RING, "16 million is the limit")
