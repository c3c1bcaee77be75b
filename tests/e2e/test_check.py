"""`ringway check`, and the validator that it shares with start-up and reload."""

import codecs
import json
import os
import re

import pytest
import yaml

from harness import net
from harness.cluster import holders
from harness.config import make_config
from harness.observe import refuses
from harness.proxy import REPOSITORY

TEMPLATE = """\
workers: 1
admin:
  listen: {admin}
listeners:
  web:
    listen: {web}
    protocol: http
    pool: app
pools:
  app:
    key: path
    health: none
    backends:
      - {{name: a, address: {a}}}
      - {{name: b, address: {b}}}
"""


class File:
    """A valid configuration as `text`, and a proxy that has not been started."""

    def __init__(self, ringway, a, b):
        self.proxy = proxy = ringway(make_config([a, b]), start=False)
        self.path = proxy.config_path
        self.text = TEMPLATE.format(admin=proxy.admin_address, web=proxy.address(), a=a.address, b=b.address)

    def edited(self, *edits):
        text = self.text
        for old, new in edits:
            assert old in text
            text = text.replace(old, new, 1)
        return text

    def check(self, content, *args):
        self.proxy.write_file(content)
        return self.proxy.command("check", *args)

    def problems(self, content):
        """(line, column, cause) for each."""
        result = self.check(content)
        assert (result.returncode, result.stdout) == (1, ""), result.stderr
        pattern = rf"{re.escape(str(self.path))}:(\d+):(\d+): (.+)"
        matches = [re.fullmatch(pattern, line) for line in result.stderr.splitlines()]
        assert matches and all(matches), result.stderr
        return [(int(match[1]), int(match[2]), match[3]) for match in matches]


@pytest.fixture
def file(ringway, http_backend):
    return File(ringway, http_backend("a"), http_backend("b"))


def utf16(codec, mark):
    return lambda text: mark + text.replace("\n", "\r\n").encode(codec)


def with_merge(text):
    shared = "    key: path\n    health: none\n"
    return f"x-shared: &shared\n{shared}" + text.replace(shared, "    <<: *shared\n")


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "UTF-16LE": utf16("utf-16-le", codecs.BOM_UTF16_LE),
    "UTF-16BE": utf16("utf-16-be", codecs.BOM_UTF16_BE),
    "document marks": lambda text: f"---\n{text}...\n",
    "comments": lambda text: "# Zürich\n\n" + text.replace("\n", "  # why\n"),
    "no final newline": str.rstrip,
    "anchor": lambda text: "x-pool: &name app\n" + text.replace("pool: app", "pool: *name"),
    "merge": with_merge,
    "JSON": lambda text: json.dumps(yaml.safe_load(text), separators=(",", ":")),
    "JSON with tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
    "upper case": lambda text: text.replace("http", "HTTP").replace("none", "None"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them_load_alike(file, form):
    result = file.check(SAVED[form](file.text))
    assert (result.returncode, result.stderr) == (0, "")
    assert holders(file.proxy.start()) == {"a", "b"}
    file.proxy.write_file(file.text)
    assert "no changes" in file.proxy.command("reload").stdout


@pytest.mark.parametrize("form", ["CRLF", "BOM", "UTF-16LE", "UTF-16BE"])
def test_positions_do_not_depend_on_the_encoding(file, form):
    text = file.edited(("workers", "wrokers"), ("pool: app", "pool: ap"))
    assert file.problems(SAVED[form](text)) == file.problems(text)


@pytest.mark.parametrize("old, new, line, column, cause", [
    ("workers", "wrokers", 1, 1, 'unknown key "wrokers".*did you mean "workers"'),
    ("health:", "helth:", 12, 5, 'did you mean "health"'),
    ("pool: app", "pool: ap", 8, 11, 'did you mean "app"'),
    ("protocol: http", "protocol: htp", 7, 15, 'did you mean "http"'),
    ("key: path", "key: clientip", 11, 10, 'did you mean "client_ip"'),
    ("health: none", "key: uri", 12, 5, 'duplicate key "key"'),
    ("name: b", "name: a", 15, None, '"a"'),
    ("health: none", "health: {interval: 5}", 12, 24, "unit"),
    ("name: b", "weight: 1001, name: b", 15, 18, "1,?000"),
    ("name: b", "weight: 0.009, name: b", 15, 18, r"0\.01"),
    ("name: b", "weight: heavy, name: b", 15, 18, "weight"),
    ("workers: 1", "workers:", 1, None, "workers"),
    ("health: none", "ring: {vnodes: 8000001}", None, None, "million|16,?000,?000"),
    ("pools:\n", "pools:\n  empty: {backends: []}\n", 10, None, "backend"),
    ("      - {name: b", "      - 127.0.0.1:65536\n      - {name: b", 15, 9, "port"),
    ("      - {name: b", "      - [::1]:80\n      - {name: b", 15, None, "quote"),
    ("key: path", 'key: "path', 11, None, "quote"),
    ("    key: path", "\tkey: path", 11, None, "tab"),
    ("pools:\n", "---\npools:\n", None, None, "document"),
    ("key: path", "key: !include other.yaml", 11, None, "tag"),
])
def test_a_problem_is_reported_with_its_place_and_cause(file, old, new, line, column, cause):
    [(got_line, got_column, got_cause)] = file.problems(file.edited((old, new)))
    assert (got_line, got_column) == (line or got_line, column or got_column)
    assert re.search(cause, got_cause)


def test_an_address_listed_twice_is_a_duplicate_backend(file):
    address = net.free_address()
    [(line, _, cause)] = file.problems(file.text + f"      - {address}\n" * 2)
    assert line == 17 and str(address) in cause


SEVERAL = [("workers: 1", "workers: none"), ("pool: app", "pool: ap"), ("health:", "helth:"), ("name: b", "name: a")]


def test_every_problem_is_reported_in_order(file):
    assert [line for line, _, _ in file.problems(file.edited(*SEVERAL))] == [1, 8, 12, 15]


def test_check_start_up_and_reload_report_alike(file):
    proxy = file.proxy
    problems = file.check(file.edited(*SEVERAL)).stderr
    start_up = proxy.command("run")
    assert (start_up.returncode, start_up.stderr) == (1, problems)
    proxy.write_file(file.text)
    proxy.start().write_file(file.edited(*SEVERAL))
    reload = proxy.command("reload")
    assert reload.returncode == 1 and problems in reload.stderr


def test_check_reports_as_json(file):
    result = file.check(file.text, "--json")
    assert (result.returncode, json.loads(result.stdout)) == (0, {"ok": True, "problems": []})
    broken = file.edited(*SEVERAL)
    result = file.check(broken, "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout) == {"ok": False, "problems": file.check(broken).stderr.splitlines()}


def test_control_characters_in_the_file_do_not_reach_the_terminal(file):
    [(_, _, cause)] = file.problems(file.text + '"\\e[2J\\nforged": 1\n')
    assert cause.isprintable()


def laughs():
    levels = [f"x-{n}: &n{n} [{', '.join([f'*n{n - 1}'] * 10)}]\n" for n in range(1, 12)]
    return "x-0: &n0 ha\n" + "".join(levels)


def many_backends(count):
    return "".join(f"      - {{name: n{number}, address: 127.0.0.1:1}}\n" for number in range(count))


@pytest.mark.parametrize("extra, cause", [
    pytest.param(lambda: "#" * 2**24, "16 ?MiB", id="size"),
    pytest.param(lambda: "x-deep: " + "[" * 65 + "]" * 65, "64", id="depth"),
    pytest.param(lambda: "x-deep: " + "[" * 100_000, "64", id="unclosed depth"),
    pytest.param(laughs, "million|1,?000,?000", id="aliases"),
    pytest.param(lambda: "x-loop: &loop [*loop]", "alias", id="cycle"),
    pytest.param(lambda: many_backends(9_999), "10,?000", id="backends"),
])
def test_a_file_past_a_limit_is_refused(file, extra, cause):
    [(_, _, got)] = file.problems(file.text + extra())
    assert re.search(cause, got)


def test_a_pool_at_the_limit_is_accepted(file):
    result = file.check(file.text + many_backends(9_998))
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("content", ["", "\n# nothing\n", ",", "- a list\n", "words", bytes(range(256))],
                         ids=["empty", "comment", "comma", "list", "text", "binary"])
def test_what_is_no_configuration_is_refused(file, content):
    assert file.problems(content)


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("make, cause", [(None, "No such file"), (os.mkdir, "directory"), (os.mkfifo, "regular")],
                         ids=["missing", "directory", "pipe"])
def test_what_is_no_file_is_refused(file, command, make, cause):
    file.path.unlink()
    if make:
        make(file.path)
    result = file.proxy.command(command)
    assert result.returncode == 1
    assert result.stderr.startswith(str(file.path)) and cause in result.stderr


def test_check_opens_no_port_and_calls_no_backend(ringway, scripted_backend, cleanup):
    backend = scripted_backend()
    proxy = ringway(make_config([backend], health={"type": "tcp"}), start=False)
    cleanup.enter_context(net.listen(proxy.address()))
    assert proxy.command("check").returncode == 0
    assert backend.is_quiet() and refuses(proxy.admin_address)


def test_the_example_configuration_is_valid(file):
    result = file.check((REPOSITORY / "config/ringway.yaml").read_bytes())
    assert result.returncode == 0, result.stderr
