"""Each cap on what is kept or shown, when it is just met and when it is just passed."""

import re

import pytest

from harness.api import json_of, output_of, over_socket
from harness.config import addresses, make_config
from harness.offline import named, write_config
from test_limits_config import run

pytestmark = pytest.mark.capped


@pytest.mark.parametrize("most, listed", [
    (100, lambda proxy: str(over_socket(proxy).pool()["changes"])),
    (8, lambda proxy: output_of(proxy, "status")),
], ids=["kept", "in status"])
def test_the_latest_changes(ringway, new_address, most, listed):
    """Between `drain` and `disabled` no key moves, so there is nothing to measure."""
    address = new_address()
    backends = [{"name": name, "address": address} for name in ("oldest", "other", "spare")]
    proxy = ringway(make_config(backends, ring={"algorithm": "maglev", "table_size": 7}))
    api = over_socket(proxy)
    api.set_state("oldest", "disabled")
    for count in range(2, most + 2):
        api.set_state("other", "drain" if count % 2 else "disabled")
        if count >= most:
            text = listed(proxy)
            assert (text.count(" now has state "), "oldest now" in text) == (most, count == most)


@pytest.mark.parametrize("count, rest", [(12, []), (13, ["and 1 more"])])
def test_changes_that_a_reload_names(ringway, count, rest):
    proxy = ringway(make_config(addresses(1)))
    proxy.config["pools"]["app"]["backends"] = addresses(1 + count)
    proxy.write_config()
    assert json_of(proxy, "reload")["pools"]["app"]["changes"] == [f"added {name}" for name in addresses(13)[1:]] + rest


@pytest.mark.parametrize("count, rest", [(40, []), (41, ["and 1 more"])])
def test_backends_in_status(ringway, count, rest):
    shown = output_of(ringway(make_config(addresses(count))), "status")
    assert (len(re.findall(r"(?m)^127\.0\.0\.1:", shown)), re.findall(r"and \d+ more", shown)) == (40, rest)


@pytest.mark.parametrize("backends, flows, shown, others", [
    (21, 0, 21, []), (22, 0, 20, ["2"]), (11, 11, 11, []), (12, 12, 10, ["2"])])
def test_rows_of_a_plan(tmp_path, backends, flows, shown, others):
    """A sum never stands for a single row. A newcomer draws a flow from each backend."""
    names = [f"b{number}" for number in range(backends)]
    weights = {} if flows else {"b0": {"weight": 2}}
    before = write_config(tmp_path / "before.yaml", named(names))
    after = write_config(tmp_path / "after.yaml", named(names + ["new"] * bool(flows), **weights))
    table = run("plan", before, after).stdout.split("\n\n")[2 if flows else 1]
    assert (len(re.findall(r"(?m)^b\d+ ", table)), re.findall(r"\((\d+) others\)", table)) == (shown, others)


# Hot keys

@pytest.fixture
def keyed(ringway, http_backend):
    """One worker's first 32 requests in a second are all sampled."""
    return ringway({**make_config([http_backend()], key="path"), "workers": 1})


def test_how_many_hot_keys(keyed):
    client, api = keyed.connect(), over_socket(keyed)
    for count in range(1, 22):
        client.fetch(f"/{count}")
        if count >= 20:
            assert len(api.hot_keys()) == 20


def test_a_hot_keys_length(keyed):
    for letter, size in (("a", 200), ("b", 201)):
        keyed.fetch("/".ljust(size, letter))
    assert {entry["key"] for entry in over_socket(keyed).hot_keys()} == {"/".ljust(200, "a"), "/".ljust(200, "b")}
