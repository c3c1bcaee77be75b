"""The monitoring kit in config/monitoring, against promtool and a real Prometheus that scrapes a real proxy."""

import json
import math
import re
import subprocess
from collections import Counter

import pytest
import yaml

from harness.cluster import QUICK_CHECKS, Cluster, placement, wait_for_health
from harness.config import make_listener, make_pool
from harness.dns import Dnsmasq
from harness.prometheus import Prometheus
from harness.proxy import REPOSITORY
from harness.wait import PATIENCE

KIT = REPOSITORY / "config/monitoring"
DASHBOARD = json.loads((KIT / "dashboard.json").read_text())
[RULES] = [group["rules"] for group in yaml.safe_load((KIT / "alerts.yml").read_text())["groups"]]

# What Grafana would fill in.
VARIABLES = {"job": "ringway", "pool": ".*", "__rate_interval": "5m", "__range": "1h"}


def filled(expression):
    return re.sub(r"\$(\w+)", lambda match: VARIABLES[match[1]], expression)


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_passes(command):
    result = subprocess.run(["promtool", *command.split()], cwd=KIT, capture_output=True, text=True,
                            timeout=3 * PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_case_that_fires_and_one_that_stays_quiet():
    tests = yaml.safe_load((KIT / "alerts_test.yml").read_text())["tests"]
    cases = {(case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]}
    assert cases == {(rule["alert"], fires) for rule in RULES if "alert" in rule for fires in (True, False)}


@pytest.fixture
def cluster(ringway, http_backend, cleanup, private_dir):
    """Beside `app`, it has a pool from DNS, and one whose name does not resolve."""
    dns = Dnsmasq(private_dir())
    cleanup.callback(dns.close)
    dns.publish({"found.test": ["127.0.0.1"]})
    cluster = Cluster(ringway, http_backend, top={"dns": {"servers": [dns.address]}}, start=False, health=QUICK_CHECKS)
    for name in ("found", "lost"):
        cluster.proxy.config["pools"][name] = make_pool([{"dns": f"{name}.test:{cluster['a'].address.port}"}])
        cluster.proxy.config["listeners"][name] = make_listener(name)
    cluster.proxy.write_config()
    cluster.proxy.start()
    return cluster


@pytest.fixture
def prometheus(cluster, cleanup, tmp_path):
    """With the kit's configuration, but for its pace and its target."""
    config = yaml.safe_load((KIT / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(KIT / name) for name in config["rule_files"]]
    [job] = config["scrape_configs"]
    job["static_configs"] = [{"targets": [str(cluster.proxy.admin_address)]}]
    started = Prometheus(tmp_path, config)
    cleanup.callback(started.close)
    return started


def test_every_dashboard_query_gives_data_and_real_trouble_raises_the_alerts(cluster, prometheus):
    proxy = cluster.proxy
    prometheus.wait_for("ringway_build_info")
    served = Counter(placement(proxy).values())
    cluster["b"].kill()
    wait_for_health(proxy, "b", False)
    proxy.write_file("pools: [")
    assert proxy.command("reload").returncode != 0
    for alert in ('BackendDown", backend="b', "ReloadFailed", 'DiscoveryStale", pool="lost'):
        prometheus.wait_for(f'ALERTS{{alertname="Ringway{alert}"}}')
    prometheus.wait_for("job_pool_backend:ringway_served:rate5m > 0")

    counts = prometheus.query('sum by (backend) (ringway_backend_requests_total{pool="app"})')
    assert {labels["backend"]: value for labels, value in counts} == served
    for name in {name for rule in RULES for name in re.findall(r"\bringway_\w+\b(?!:)", rule["expr"])}:
        assert prometheus.query(name), name

    shown = {}
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            found = prometheus.query(filled(target["expr"]))
            assert any(math.isfinite(value) for _, value in found), target["expr"]
            legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
            assert all(legend <= set(labels) for labels, _ in found), target["expr"]
            shown[panel["title"]] = sum(value for _, value in found)
    expected = {"Replicas": 1, "Backends down": 1, "Pools in dispute": 0, "Refused reloads": 1, "Stale DNS sources": 1,
                "Share of load": pytest.approx(1)}
    assert {title: shown[title] for title in expected} == expected

    choices = {}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            choices[variable["name"]] = {labels[label] for labels, _ in prometheus.query(filled(series))}
    assert choices == {"job": {"ringway"}, "pool": {"app", "found", "lost"}}
