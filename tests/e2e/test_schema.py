"""config/ringway.schema.json against the validator, which tells its keys, words and bounds when it refuses a value."""

import json
import re

import jsonschema
import pytest
import yaml

from harness.offline import run
from harness.proxy import REPOSITORY

SCHEMA = json.loads((REPOSITORY / "config/ringway.schema.json").read_text())
DEFINITIONS = SCHEMA["definitions"]
NONSENSE = "9qqqqqqqqq"  # near no word, and taken for an attempt at a number
ITEM = 0


def resolved(node):
    return DEFINITIONS[node["$ref"].rpartition("/")[2]] if "$ref" in node else node


def forms(node):
    """The alternatives that a node allows."""
    node = resolved(node)
    return [node] if "type" in node or "anyOf" not in node else [form for each in node["anyOf"] for form in forms(each)]


def walk(node, path=()):
    """Each key as ("key", path, node), and each mapping of keys as ("section", path, properties)."""
    for form in forms(node):
        if "properties" in form:
            yield "section", path, form
            for key, child in form["properties"].items():
                yield "key", (*path, key), child
                yield from walk(child, (*path, key))
        elif "items" in form:
            yield from walk(form["items"], (*path, ITEM))
        elif isinstance(form.get("additionalProperties"), dict):
            yield from walk(form["additionalProperties"], (*path, "a"))


KEYS, SECTIONS = ({path: node for kind, path, node in walk(SCHEMA) if kind == wanted} for wanted in ("key", "section"))


def accepts(node, value):
    return jsonschema.Draft7Validator({**node, "definitions": DEFINITIONS}).is_valid(value)


def config_with(path, value, protocol="http"):
    """The smallest file in which the validator reads this value."""
    if not path:
        return value
    config = {"listeners": {"a": {"listen": 8080, "pool": "a", "protocol": protocol}},
              "pools": {"a": {"backends": ["127.0.0.1:1"]}}}
    parent = config
    for step, following in zip(path, path[1:]):
        if following == ITEM:
            parent[step] = [{}]
        elif step != ITEM:
            parent.setdefault(step, {})
        parent = parent[step]
    if path[-1] in ("max_backends", "srv_weights"):
        parent["srv"] = "_http._tcp.app.internal"
    if path[-1] == "redirect_to_https":
        del parent["pool"]
    if path[-2:-1] == ("capacity",):
        parent["max_active"] = 1
    if path[-2:-1] == ("health",):
        parent["type"] = NONSENSE  # while the type is unknown, the keys of every type are read
    parent[path[-1]] = value
    return config


@pytest.fixture
def problems(tmp_path):
    """problems(config) gives the validator's causes, apart from certificates and secrets that are not there."""
    def find(config):
        path = tmp_path / "ringway.yaml"
        path.write_text(json.dumps(config))
        result = run("check", "--config", path)
        causes = re.findall(r"(?m)^.*?:\d+:\d+: (.*)$", result.stderr)
        assert bool(causes) == bool(result.returncode), result.stderr
        return [cause for cause in causes if ": cannot read " not in cause]

    return find


@pytest.fixture
def complaint(problems):
    """complaint(path, value) gives what the validator expected in place of that value, or else ""."""
    def find(path, value):
        causes = problems(config_with(path, value))
        return next((cause.split(": ", 1)[1] for cause in causes if cause.startswith(f"{path[-1]}: ")), "")

    return find


def words(alternatives):
    return set(re.split(", | or ", alternatives))


def test_it_is_a_schema_that_describes_every_key_and_allows_its_own_defaults():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for path, node in KEYS.items():
        assert node["description"], path
        assert "default" not in node or accepts(node, node["default"]), path


def test_every_section_has_the_validators_keys_and_requires_what_it_does(problems):
    for path, section in SECTIONS.items():
        known, required = set(), []
        for protocol in ("http", "tcp") if path[-2:] == ("routes", ITEM) else ("http",):
            causes = "\n".join(problems(config_with(path, {NONSENSE: 1}, protocol)))
            known |= words(re.search(f'unknown key "{NONSENSE}"; expected (.*)', causes)[1])
            required.append(set(re.findall(rf'(?m)^(?:{name_of(path)}: )?the key "(\w+)" is missing', causes)))
        assert set(section["properties"]) == known, path
        assert section["additionalProperties"] is False, path
        # Other keys can stand in for these two.
        optional = {"pool"} if path == ("listeners", "a") else {"address"}
        assert set(section.get("required", [])) == set.intersection(*required) - optional, path


def name_of(path):
    return next((step for step in reversed(path) if step != ITEM), "")


# Kinds of value whose syntax the validator names but does not spell out, and values on which the two must agree.
SAMPLES = {
    "a duration": [0, "off"],
    "a share": [-0.1, 0, 1, 1.1, "0%", "12.5%", "100%", "101%"],
    "a size": [1023, 1024, 2**20 - 1, 2**20, 2**20 + 1, 2**40, 2**40 + 1, "1MiB", "1MB", "auto"],
    "a status": [99, 100, 599, 600, "2xx", "6xx", "200-299"],
    "a port": [0, 1, 65535, 65536],
    '"off", or the connections': ["off", 0, 0.0009, 0.001, 100000, 100001],
}
# These take free text or a mapping as well, so a refusal does not list all that they take.
MIXED = {"listen": [0, 1, 65535, 65536], "access_log": ["off", True, "stdout"], "health": ["none", "http"]}


def stated(complaint):
    """The words and the bounds that a refusal names."""
    expected = re.sub(r"^expected |, not .*", "", complaint)
    if bounds := re.fullmatch(r"a (whole )?number (from|above) (\S+)(?: to|, up to) (\S+)", expected):
        return set(), [{"type": "integer" if bounds[1] else "number", "maximum": json.loads(bounds[4]),
                        "minimum" if bounds[2] == "from" else "exclusiveMinimum": json.loads(bounds[3])}]
    expected = re.sub(r" or a mapping .*", "", expected)
    return (words(expected) if re.fullmatch(r"([\w.]+(, | or ))+[\w.]+", expected) else set()), []


def allowed(node):
    """The same from the schema. Of the ways to spell a switch, a refusal names only two."""
    listed = {json.dumps(word).strip('"') for form in forms(node) for word in form.get("enum", [])}
    bounds = [{key: form[key] for key in form if key not in ("description", "default")}
              for form in forms(node) if "maximum" in form]
    return listed - {"yes", "no", "on", "off"}, bounds


def test_every_key_has_the_validators_words_and_bounds(complaint):
    for path, node in KEYS.items():
        refusal = complaint(path, NONSENSE)
        samples = MIXED.get(path[-1]) or next((SAMPLES[kind] for kind in SAMPLES if f"expected {kind}" in refusal), [])
        if not samples:
            (their_words, their_bounds), (our_words, our_bounds) = stated(refusal), allowed(node)
            assert our_bounds == their_bounds and our_words >= their_words, (path, refusal)
            assert refusal or accepts(node, NONSENSE), path
            assert "expected a mapping" not in refusal or not accepts(node, NONSENSE), path
            # A refusal may leave out a word such as "auto".
            samples = our_words - their_words
        for value in samples:
            value = {"true": True, "false": False}.get(value, value)
            assert accepts(node, value) == (not complaint(path, value)), (path, value)


def test_durations_are_spelled_as_for_the_validator(complaint):
    for path in ("dns", "refresh"), ("stop", "delay"):
        for value in "0s", 5, "1.5s", "1m30s", "1w":
            assert accepts(KEYS[path], value) == (not complaint(path, value)), (path, value)


def test_key_sources_are_the_validators(complaint):
    path, source = ("pools", "a", "key"), DEFINITIONS["key_source"]
    assert {example.partition(":")[0] for example in source["examples"]} == \
        words(complaint(path, NONSENSE).partition("; expected ")[2])
    for value in [*source["examples"], "host+path", "header:A + uri", "cookie", "path:a", "host+", "host+random", []]:
        assert accepts(KEYS[path], value) == (not complaint(path, value)), value


# Examples

POOL_KEYS = set(DEFINITIONS["pool"]["properties"])
LISTENER_KEYS = set(DEFINITIONS["listener"]["properties"])


def completed(example):
    """A whole configuration around an excerpt, or None if it is another program's."""
    keys = set(example) if isinstance(example, dict) else set()
    if keys & set(SCHEMA["properties"]):
        config = dict(example)
    elif keys & POOL_KEYS:
        config = {"pools": {"app": {"backends": ["127.0.0.1:1"], **example}}}
    elif keys & LISTENER_KEYS:
        config = {"listeners": {"web": {"listen": 8080, "pool": "app", **example}}}
    else:
        return None
    first_pool = next(iter(config.get("pools", ["app"])))
    listeners = config.setdefault("listeners", {"web": {"listen": 8080, "pool": first_pool}})
    if "pools" not in config:
        users = [user for listener in listeners.values() for user in (listener, *listener.get("routes", []))]
        config["pools"] = {user["pool"]: {"backends": ["127.0.0.1:1"]} for user in users if "pool" in user}
    return config


def test_every_example_passes_both(problems):
    texts = [(path, path.read_text()) for path in REPOSITORY.glob("config/*.yaml")]
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]:
        texts += [(page, block) for block in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())]
    examples = [(path, completed(document)) for path, text in texts for document in yaml.safe_load_all(text)]
    examples = [(path, config) for path, config in examples if config]
    assert len(examples) > 30
    for path, config in examples:
        assert [error.message for error in jsonschema.Draft7Validator(SCHEMA).iter_errors(config)] == [], path
        assert problems(config) == [], path
