"""`status`, `drain`, `disable` and `enable` as an operator sees them: output, waiting, exit status and mistakes."""

import json
import pty
import re
import signal
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest

from harness.api import complaint_of, json_of, operations, output_of, over_socket, validate
from harness.cluster import QUICK_CHECKS, Cluster, holders, keys_of, placement, wait_for_health
from harness.config import make_config, make_listener, make_pool
from harness.observe import assert_stays
from harness.proxy import BINARY
from harness.sessions import Site
from harness.wait import PATIENCE, wait_until

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
COMMANDS = [["status"], ["drain", "app/a"], ["disable", "app/a"], ["enable", "app/a"], ["reload", "--force"]]


@pytest.fixture
def make_cluster(ringway, http_backend):
    return lambda names="abc", **settings: Cluster(ringway, http_backend, names, **settings)


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


def row_of(name, text):
    """The line of a table that starts with this name."""
    [row] = [line for line in text.splitlines() if line.split()[:1] == [name]]
    return row


def on_terminal(proxy, name, *arguments, **variables):
    """What a command that must succeed prints to a terminal."""
    ours, theirs = pty.openpty()
    env = {**proxy.env, "TERM": "xterm", "NO_COLOR": "", **variables}
    with open(ours, "rb", buffering=0) as terminal:
        with open(theirs, "wb") as output:
            subprocess.run([BINARY, name, "--config", proxy.config_path, *arguments],
                           stdout=output, env=env, check=True, timeout=PATIENCE)
        shown = b""
        with suppress(OSError):  # how a terminal ends
            while more := terminal.read(65536):
                shown += more
    return shown.decode().replace("\r\n", "\n")


# status

def test_status_shows_each_backend_with_its_share_and_traffic(cluster):
    proxy, api = cluster.proxy, over_socket(cluster.proxy)
    placed = placement(proxy)
    pool, shown = api.pool(), output_of(proxy, "status")
    for backend in pool["backends"]:
        cells = row_of(backend["name"], shown).split()
        assert {backend["address"], f"{backend['share']:.1%}", str(len(keys_of(backend["name"], placed)))} <= set(cells)
    assert pool["fingerprint"] in shown and pool["live_fingerprint"] in shown


def test_status_shows_causes_ramps_and_recent_changes(make_cluster):
    cluster = make_cluster(health=QUICK_CHECKS, slow_start="1h")
    proxy, api = cluster.proxy, over_socket(cluster.proxy)
    cluster["a"].health_status = 503
    wait_for_health(proxy, "a", False)
    cluster.reload("abcd")
    wait_until(lambda: api.backends("ramp")["d"] is not None, "d's ramp")
    shown = output_of(proxy, "status")
    assert "down" in row_of("a", shown) and api.backends("cause")["a"] in row_of("a", shown)
    assert "ramp" in row_of("d", shown) and "ramp" not in row_of("b", shown)
    assert re.search(r"reload.*added d", shown) and re.search(r"health.*a is down", shown)


def test_status_marks_the_states_that_commands_set(cluster):
    cluster.pool["backends"][1] = {"name": "b", "address": cluster["b"].address, "state": "disabled"}
    cluster.proxy.reload()
    output_of(cluster.proxy, "disable", "app/a")
    shown = output_of(cluster.proxy, "status")
    assert "disabled" in row_of("a", shown) and "command" in row_of("a", shown)
    assert "disabled" in row_of("b", shown) and "command" not in row_of("b", shown)


def test_status_works_with_a_broken_file_and_tells_of_the_failed_reload(cluster):
    assert "failed" not in output_of(cluster.proxy, "status")
    cluster.proxy.write_file("pools: [")
    complaint_of(cluster.proxy, "reload")
    assert re.search("reload.*failed", output_of(cluster.proxy, "status"))


def test_status_as_json_is_the_apis_and_either_form_can_be_narrowed(ringway, http_backend):
    config = make_config([http_backend("alpha")])
    config["listeners"]["other"] = make_listener("cache")
    config["pools"]["cache"] = make_pool([http_backend("beta")])
    proxy = ringway(config)
    status = json_of(proxy, "status")
    validate(status, operations()["GET", "/api/v1/status"]["responses"]["200"])
    assert status["pools"] == over_socket(proxy).status()["pools"]
    assert [pool["name"] for pool in json_of(proxy, "status", "--pool", "cache")["pools"]] == ["cache"]
    shown = output_of(proxy, "status", "--pool", "cache")
    assert "beta" in shown and "alpha" not in shown


def test_status_shortens_a_large_pool_but_keeps_what_needs_a_look(ringway, new_address):
    address = new_address()
    proxy = ringway(make_config({"name": f"node{number}", "address": address} for number in range(100)))
    output_of(proxy, "disable", "app/node77")
    shown = output_of(proxy, "status")
    assert "disabled" in row_of("node77", shown) and "and 60 more" in shown
    assert output_of(proxy, "status", "--pool", "app").count(str(address)) == 100


def test_colour_appears_only_on_a_terminal_and_adds_no_meaning(cluster):
    proxy = cluster.proxy
    output_of(proxy, "disable", "app/a")
    piped, coloured = output_of(proxy, "status"), on_terminal(proxy, "status")
    assert COLOUR.search(coloured)
    assert row_of("a", COLOUR.sub("", coloured)) == row_of("a", piped)
    for plain in piped, on_terminal(proxy, "status", NO_COLOR="1"), on_terminal(proxy, "status", "--json"):
        assert "\x1b" not in plain


# drain, disable and enable

@pytest.mark.parametrize("command, state", [("drain", "drain"), ("disable", "disabled")])
def test_a_change_of_state_says_what_share_of_keys_it_moves(cluster, command, state):
    proxy = cluster.proxy
    share = pytest.approx(over_socket(proxy).backends("share")["a"], abs=0.003)  # what moves is sampled
    shown = output_of(proxy, command, "app/a")
    assert float(re.search(r"moved (\S+)%", shown)[1]) / 100 == share
    assert ("unpinned" in shown) == (command == "drain")
    for name, expected in ("enable", "active"), (command, state):
        report = json_of(proxy, name, "app/a")
        assert (report["state"], report["moved"]) == (expected, share)


def test_taking_out_the_last_backend_brings_a_warning(make_cluster):
    proxy = make_cluster("ab").proxy
    first, last = (proxy.command("disable", f"app/{name}") for name in "ab")
    assert (first.returncode, first.stderr, last.returncode) == (0, "", 0)
    assert "no active backend" in last.stderr


@pytest.fixture
def waiting(cluster, cleanup):
    """waiting(*options) gives a `drain app/a --wait` that a request holds up, and whose output is in `progress`."""
    def start(*options):
        proxy = cluster.proxy
        key = keys_of("a", placement(proxy))[0]
        cluster["a"].hold()
        client = proxy.connect()
        client.send_request(key)
        over_socket(proxy).wait_for("active", {"a": 1, "b": 0, "c": 0})
        progress = proxy.directory / "progress"
        with progress.open("w") as output:
            process = subprocess.Popen([BINARY, "drain", "--config", proxy.config_path, "app/a", "--wait", *options],
                                       stdout=output, stderr=output, env=proxy.env)
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        over_socket(proxy).wait_for("state", {"a": "drain", "b": "active", "c": "active"})
        return SimpleNamespace(process=process, progress=progress, client=client)

    return start


def test_wait_shows_progress_until_the_work_in_flight_ends(cluster, waiting):
    drain = waiting()
    wait_until(lambda: "waiting: 1 in flight" in drain.progress.read_text(), drain.progress.read_text)
    assert_stays(lambda: drain.process.poll() is None, 0.3)
    assert over_socket(cluster.proxy).backends("drain")["a"]["complete"] is False
    cluster["a"].release()
    assert drain.client.read_response().backend == "a"
    assert drain.process.wait(PATIENCE) == 0
    assert "app/a is drained" in drain.progress.read_text().splitlines()[-1]
    assert not re.search(rb"[\r\x1b]", drain.progress.read_bytes())


def test_wait_gives_up_at_its_timeout_and_the_drain_goes_on(cluster, waiting):
    drain = waiting("--timeout", "200ms")
    assert drain.process.wait(PATIENCE) == 1
    assert "timed out" in drain.progress.read_text()
    assert over_socket(cluster.proxy).backends("state")["a"] == "drain"


@pytest.mark.parametrize("event", ["enable", "stop"])
def test_wait_fails_if_the_drain_cannot_complete(cluster, waiting, event):
    drain = waiting()
    if event == "enable":
        output_of(cluster.proxy, "enable", "app/a")
    else:
        cluster.proxy.signal(signal.SIGKILL)
        cluster.proxy.wait_for_exit()
    assert drain.process.wait(PATIENCE) == 1


def test_wait_includes_the_quiet_time_of_pinned_sessions(ringway, http_backend):
    site = Site(ringway, http_backend, drain={"quiet": "1h"})
    [visitor] = site.log_in(1)
    result = site.proxy.command("drain", f"app/{visitor.home}", "--wait", "--timeout", "0d0m100ms", "--json")
    assert result.returncode == 1 and "timed out" in json.loads(result.stdout)["error"]
    drain = over_socket(site.proxy).backends("drain")[visitor.home]
    assert drain == {"complete": False, "quiet_left": pytest.approx(3600, abs=60)}

    site.pool["drain"]["quiet"] = "100ms"
    site.reload()
    assert json_of(site.proxy, "drain", f"app/{visitor.home}", "--wait")["complete"] is True


def test_a_backend_may_be_named_by_its_address_or_any_text(ringway, http_backend, new_address):
    plain, local = http_backend(), http_backend(address=new_address("unix"))
    odd = SimpleNamespace(name="é 100%25/<b>?", address=http_backend().address)
    proxy = ringway(make_config([plain.address, local.address, odd, http_backend("last")], key="path"))
    for name in plain.address, local.address, odd.name:
        output_of(proxy, "disable", f"app/{name}")
        assert str(name) in output_of(proxy, "status")
    assert holders(proxy) == {"last"}


# Mistakes

def test_a_wrong_name_lists_the_near_matches(make_cluster):
    proxy = make_cluster(["london", "lisbon", "reykjavik"]).proxy
    assert "did you mean app" in complaint_of(proxy, "status", "--pool", "apq")
    for command in "drain", "disable", "enable":
        assert "did you mean app" in complaint_of(proxy, command, "apq/london")
        complaint = complaint_of(proxy, command, "app/lodnon")
        assert "london" in complaint and "reykjavik" not in complaint
    assert complaint_of(proxy, "drain", "app/\x1b[31m\n").removesuffix("\n").isprintable()
    assert set(over_socket(proxy).backends("state").values()) == {"active"}


def test_a_wrong_command_line_changes_nothing(cluster):
    for arguments in [[], ["app/"], ["/a"], ["app/a", "--timeout", "1s"],
                      *(["app/a", "--wait", "--timeout", bad] for bad in ("soon", "nan", "inf", "0s", "-1"))]:
        assert complaint_of(cluster.proxy, "drain", *arguments, status=2)
    assert "POOL/BACKEND" in complaint_of(cluster.proxy, "drain", "a", status=2)
    assert holders(cluster.proxy) == set("abc")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_with_no_proxy_a_command_says_where_it_looked(make_cluster, command):
    proxy = make_cluster(start=False).proxy
    result = proxy.command(*command, "--json")
    assert result.returncode == 1
    for said in complaint_of(proxy, *command), str(json.loads(result.stdout)):
        assert str(proxy.config_path) in said and "/run/ringway/" in said and f"{proxy.directory}/ringway/" in said


@pytest.mark.parametrize("name", [command[0] for command in COMMANDS])
def test_help_has_an_example(name):
    def help_for(*arguments):
        return subprocess.run([BINARY, *arguments, "--help"], capture_output=True, text=True, check=True).stdout

    assert re.search(rf"^ +{name} ", help_for(), re.MULTILINE)
    assert re.search(rf"^ +ringway {name}\b", help_for(name), re.MULTILINE)


def test_the_version_is_the_one_that_status_reports(cluster):
    printed = subprocess.run([BINARY, "--version"], capture_output=True, text=True, check=True).stdout
    assert printed == f"ringway {json_of(cluster.proxy, 'status')['version']}\n"
