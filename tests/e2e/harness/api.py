"""The admin API and the commands that use it. Every response is held to docs/openapi.yaml."""

import functools
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import jsonschema
import yaml

from harness import net
from harness.peer import Peer
from harness.proxy import REPOSITORY
from harness.wait import wait_until

METHODS = ("get", "put", "post", "delete", "patch")


def _adapt_schemas(node):
    """Rewrites OpenAPI's `nullable` as JSON Schema has it, and checks that no object allows undescribed members."""
    if isinstance(node, dict):
        assert node.get("type") != "object" or "additionalProperties" in node, node
        if node.get("nullable"):
            node["type"] = [node["type"], "null"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _adapt_schemas(child)


@functools.cache
def description():
    document = yaml.load((REPOSITORY / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)
    _adapt_schemas(document)
    return document


def operations():
    """Each that is documented, by its method and its path's template."""
    return {(method.upper(), template): item[method]
            for template, item in description()["paths"].items() for method in METHODS if method in item}


def operation_for(method, target):
    """Its key in operations(), or None."""
    return next((key for key in operations()
                 if key[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key[1]), target.partition("?")[0])),
                None)


def validate(value, holder):
    """`holder` describes a response or a request's body."""
    resolver = jsonschema.RefResolver.from_schema(description())
    if "$ref" in holder:
        holder = resolver.resolve(holder["$ref"])[1]
    jsonschema.Draft4Validator(holder["content"]["application/json"]["schema"], resolver=resolver).validate(value)


def checked(method, target, response):
    """Returns the response, with its body parsed as `json`, if it is as documented."""
    assert response.get("Content-Type").startswith("application/json"), response.body
    assert [name for name, _ in response.fields if name.lower().startswith("access-control-")] == []
    response.json = json.loads(response.body.decode())
    if key := operation_for(method, target):
        documented = operations()[key]["responses"].get(str(response.status))
        assert documented, f"{response.status} is not documented for {key}: {response.json}"
        validate(response.json, documented)
    else:
        assert response.status >= 400, f"{method} {target} is not documented"
        error_of(response)
    return response


def error_of(response, *statuses):
    """The text of a JSON error, which has one of these statuses if any are given."""
    assert response.status in (statuses or range(400, 600)), response.json
    assert list(response.json) == ["error"] and response.json["error"]
    return response.json["error"]


def pool_path(rest, pool="app"):
    return f"/api/v1/pools/{quote(pool, safe='')}/{rest}"


def state_path(backend, pool="app"):
    return pool_path(f"backends/{quote(backend, safe='')}/state", pool)


class Api:
    """A client that sends `fields` with every request."""

    def __init__(self, address, *fields):
        self.address = address
        self._fields = fields

    def connect(self):
        return Peer(net.connect(self.address))

    def call(self, method, target, body=None, *fields):
        """A body that is not bytes is sent as JSON, and if it is accepted it must be as documented too."""
        is_json = body is not None and not isinstance(body, bytes)
        data = json.dumps(body).encode() if is_json else body
        if body is not None:
            fields += ("Content-Type: application/json",)
        host = self.address if self.address.port else "localhost"
        with self.connect() as client:
            response = client.fetch(target, *self._fields, *fields, method=method, body=data, host=host)
        checked(method, target, response)
        if is_json and response.status == 200:
            validate(body, operations()[operation_for(method, target)]["requestBody"])
        return response

    def ok(self, method, target, body=None):
        response = self.call(method, target, body)
        assert response.status == 200, response.json
        return response.json

    def status(self):
        return self.ok("GET", "/api/v1/status")

    def pool(self, name="app"):
        [pool] = self.ok("GET", f"/api/v1/status?pool={quote(name, safe='')}")["pools"]
        return pool

    def backends(self, field, pool="app"):
        """One field of each backend, by name."""
        return {backend["name"]: backend[field] for backend in self.pool(pool)["backends"]}

    def wait_for(self, field, expected):
        wait_until(lambda: self.backends(field) == expected, lambda: f"{field} {expected}, of {self.backends(field)}")

    def set_state(self, backend, state, pool="app"):
        return self.ok("PUT", state_path(backend, pool), {"state": state})

    def hot_keys(self, pool="app"):
        return self.ok("GET", pool_path("hot-keys", pool))["keys"]


def control_socket(proxy):
    """The only Unix socket named *.sock that the process holds."""
    process = Path(f"/proc/{proxy.process.pid}")
    held = set()
    for link in (process / "fd").iterdir():
        with suppress(FileNotFoundError):  # it has just been closed
            held.add(os.readlink(link))
    rows = [line.split() for line in (process / "net/unix").read_text().splitlines()]
    [path] = {row[7] for row in rows if len(row) == 8 and f"socket:[{row[6]}]" in held and row[7].endswith(".sock")}
    return Path(path)


def over_socket(proxy, *fields):
    return Api(net.Address(str(control_socket(proxy))), *fields)


def over_tcp(proxy, *fields):
    return Api(proxy.admin_address, *fields)


def output_of(proxy, *arguments):
    """What a command that must succeed prints."""
    result = proxy.command(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def json_of(proxy, *arguments):
    return json.loads(output_of(proxy, *arguments, "--json"))


def complaint_of(proxy, *arguments, status=1):
    """What a command that must fail prints, all of it on standard error."""
    result = proxy.command(*arguments)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr
