"""Each limit on finding, checking and changing a pool's backends, at its last good value and its first bad one."""

import json
import resource

import pytest

from harness.api import complaint_of, json_of
from harness.config import addresses, make_config
from harness.dns import Dnsmasq
from harness.offline import report, write_config
from harness.resources import CAPPED_FOR_BULK, unsanitized
from harness.wait import PATIENCE, wait_until

pytestmark = pytest.mark.capped


@pytest.fixture
def dns(cleanup, private_dir):
    server = Dnsmasq(private_dir())
    cleanup.callback(server.close)
    return server


def ipv4(dns, count):
    dns.publish({"app.test": [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(count)]})
    return {"dns": "app.test:1"}


def ipv6(dns, count):
    dns.publish({"app.test": [f"2001:db8::{number + 1:x}" for number in range(count)]})
    return {"dns": "app.test:1"}


def services(dns, count):
    """With a target of 45 bytes a record takes 65, and the header and the question take 26."""
    dns.publish_services("app.test", [(".test".rjust(45, "x"), port + 1, 0, 1) for port in range(count)])
    return {"srv": "app.test"}


def finding(dns, entry, vnodes=1):
    """Nothing is dialed: there are no checks and no requests."""
    return {**make_config([entry], ring={"vnodes": vnodes}),
            "dns": {"servers": [dns.address], "refresh": "1h", "timeout": "10s"}}


def found(proxy):
    return len(json.loads(proxy.admin("/api/v1/status").body)["pools"][0]["backends"])


@pytest.mark.parametrize("publish, most, cause", [
    (ipv4, 4000, "over 4,000 A"), (ipv6, 2300, "2,300 AAAA"), (services, 1007, "over 64 KiB")])
def test_an_answer(ringway, dns, publish, most, cause):
    proxy = ringway(finding(dns, publish(dns, most)))
    wait_until(lambda: found(proxy) == most, f"{most} backends")
    proxy = ringway(finding(dns, publish(dns, most + 1)))
    proxy.wait_for_log(f"warning .*{cause}")
    assert found(proxy) == 0


@unsanitized
def test_an_answer_that_fills_the_ring(ringway, dns):
    proxy = ringway(finding(dns, ipv4(dns, 2), vnodes=8_000_000), start=False)
    proxy.caps = CAPPED_FOR_BULK
    proxy.start(wait=False)
    wait_until(lambda: proxy.is_ready() and found(proxy) == 2, "the ring", timeout=6 * PATIENCE)


def test_an_answer_with_too_many_points(ringway, dns):
    proxy = ringway(finding(dns, ipv4(dns, 2), vnodes=8_000_001))
    proxy.wait_for_log("warning .*16 million")
    assert found(proxy) == 0


@pytest.mark.parametrize("descriptors, most", [(1024, 64), (16400, 1024)])
def test_checks_at_once(ringway, scripted_backend, cleanup, descriptors, most):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < descriptors:
        pytest.skip("the hard limit on descriptors is too low")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    server = scripted_backend()
    backends = [{"name": f"b{number}", "address": server.address} for number in range(most + 1)]
    health = {"type": "send_expect", "expect": "OK", "interval": "1h", "timeout": "1m"}
    proxy = ringway(make_config(backends, health=health, ring={"vnodes": 1}), start=False)
    proxy.start(wait=False, through=["prlimit", f"--nofile={descriptors}"])
    first, *_ = [server.accept() for _ in range(most)]
    assert server.is_quiet(0.2)
    first.send(b"OK")
    server.accept()


def test_how_far_a_reload_may_pass_max_moved(ringway, tmp_path):
    """The allowance is largest when half of the keys move."""
    def config(count, **pool):
        return make_config(addresses(count), **pool)

    files = [write_config(tmp_path / f"{count}.yaml", config(count)) for count in (1, 2)]
    moved = report("plan", *files)["pools"]["app"]["moved"]
    proxy = ringway(config(1))
    proxy.config["pools"] = config(2, max_moved=round(moved - 0.003, 6))["pools"]
    proxy.write_config()
    assert "over the limit" in complaint_of(proxy, "reload")
    proxy.config["pools"]["app"]["max_moved"] = round(moved - 0.0029, 6)
    proxy.write_config()
    assert json_of(proxy, "reload")["pools"]["app"]["moved"] == moved
