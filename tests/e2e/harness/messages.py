"""HTTP/1 messages: building their bytes, and the parsed form. Text stands for bytes one to one (Latin-1)."""

import re
from dataclasses import dataclass, field

HOST = "example.test"
CHUNKED = "Transfer-Encoding: chunked"
WEBSOCKET = ("Connection: Upgrade", "Upgrade: websocket")
LAST_CHUNK = b"0\r\n\r\n"

_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_TEXT = r"[\t\x20-\x7e\x80-\xff]*"
_REQUEST_LINE = re.compile(rf"({_TOKEN}) ([\x21-\x7e\x80-\xff]+) (HTTP/1\.[01])")
_STATUS_LINE = re.compile(rf"(HTTP/1\.[01]) ([0-9]{{3}}) ({_TEXT})")
_FIELD_LINE = re.compile(rf"({_TOKEN}):({_TEXT})")


class Malformed(AssertionError):
    """The bytes received are not strictly valid HTTP/1."""


def _match(pattern, line):
    if not (match := pattern.fullmatch(line)):
        raise Malformed(f"malformed line {line[:200]!r}")
    return match.groups()


def parse_fields(lines):
    return [(name, value.strip(" \t")) for name, value in (_match(_FIELD_LINE, line) for line in lines)]


@dataclass(kw_only=True)
class Message:
    version: str
    fields: list
    body: bytes = field(default=b"", repr=False)
    trailers: list = field(default_factory=list)

    def all(self, name):
        """The value of each line with this name, in order."""
        return [value for other, value in self.fields if other.lower() == name.lower()]

    def get(self, name):
        """The value of the only line with this name, or None."""
        values = self.all(name)
        assert len(values) <= 1, f"{name} is repeated: {values}"
        return values[0] if values else None

    def items(self, name):
        """The members of a comma-separated list, across all its lines."""
        return [item.strip() for value in self.all(name) for item in value.split(",")]

    def has_token(self, name, token):
        return token.lower() in (item.lower() for item in self.items(name))

    @property
    def chunked(self):
        return self.has_token("Transfer-Encoding", "chunked")


@dataclass(kw_only=True)
class Request(Message):
    method: str
    target: str

    @classmethod
    def parse(cls, lines):
        method, target, version = _match(_REQUEST_LINE, lines[0])
        return cls(method=method, target=target, version=version, fields=parse_fields(lines[1:]))


@dataclass(kw_only=True)
class Response(Message):
    status: int
    reason: str

    @classmethod
    def parse(cls, lines):
        version, status, reason = _match(_STATUS_LINE, lines[0])
        return cls(status=int(status), reason=reason, version=version, fields=parse_fields(lines[1:]))

    @property
    def backend(self):
        """The name of the HttpBackend that answered, or None."""
        return self.get("X-Backend")


def head(*lines):
    """These lines exactly, and the blank one."""
    return "".join(f"{line}\r\n" for line in (*lines, "")).encode("latin-1")


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def _message(lines, body):
    return head(*lines) if body is None else head(*lines, f"Content-Length: {len(body)}") + body


def request(target="/", *fields, method="GET", body=None, host=HOST, version="1.1"):
    """A request's bytes. `fields` are whole lines; a body adds Content-Length; host=None leaves Host out."""
    hosts = [] if host is None else [f"Host: {host}"]
    return _message([f"{method} {target} HTTP/{version}", *hosts, *fields], body)


def response(status=200, *fields, body=b"", version="1.1"):
    """A response's bytes. `fields` are whole lines; body=None leaves Content-Length out."""
    return _message([f"HTTP/{version} {status} Reason", *fields], body)


def assert_same(got, expected):
    """Compares bytes that are too many for pytest to explain in reasonable time."""
    if got != expected:
        shorter = min(len(got), len(expected))
        at = next((index for index in range(shorter) if got[index] != expected[index]), shorter)
        raise AssertionError(f"got {len(got)} bytes for {len(expected)}, which differ from byte {at}")
