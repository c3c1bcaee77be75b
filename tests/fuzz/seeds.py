"""The inputs from which each fuzz target starts. Most open with a byte of choices, which the target explains."""

import re
import struct
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n3;a=b\r\nabc\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\nHost: b\r\n\r\n"
REQUESTS = [
    b"GET /a?b=c HTTP/1.1\r\nHost: a.example:80\r\nCookie: sid=1\r\nTE: trailers\r\n\r\nOPTIONS * HTTP/1.0\r\n\r\n",
    b"POST http://[::1]:80?q HTTP/1.1\r\nHost: a\r\nContent-Length: 3, 3\r\nConnection: close, X\r\nX:y \r\n\r\nabc",
    b"PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n" + CHUNKS,
    b"GET / HTTP/1.1\r\nHost: a\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket, h2/1\r\n\r\n",
]
RESPONSES = [
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\nSet-Cookie: a=b\r\n\r\nok",
    b"HTTP/1.1 200\nServer : x\nKeep-Alive: 5\n" + CHUNKS,
    b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\nHTTP/1.0 200 OK\r\n\r\nuntil the close",
    b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n",
]
CLAIMS = [
    [(b"x-forwarded-for", b"203.0.113.7:80, [2001:db8::2]:1, 10.0.0.2"), (b"x-forwarded-proto", b"https")],
    [(b"forwarded", b'for="[2001:db8::2]:80";host="a\\",b", by=x;For=10.0.0.3'), (b"x_forwarded_for", b"1.2.3.4")],
    [(b"x-real-ip", b"::ffff:1.2.3.4"), (b"via", b"1.1 ringway, 2 ringway"), (b"max-forwards", b"1")],
    [(b"cookie", b"a=b"), (b"cookie", b"c=d"), (b"content-length", b"5"), (b"client-cert", b":x:")],
]
PROXY_V2 = b"\r\n\r\n\0\r\nQUIT\n"


def sized(width, body):
    return len(body).to_bytes(width, "big") + body


def client_hello():
    names = sized(2, b"\0" + sized(2, b"A.example"))
    extensions = b"\0\x2b" + sized(2, b"\2\3\4") + b"\0\0" + sized(2, names)
    body = b"\3\3" + bytes(32) + sized(1, b"id") + sized(2, b"\x13\1") + sized(1, b"\0") + sized(2, extensions)
    return b"\1" + sized(3, body)


def claiming(fields):
    http1 = b"OPTIONS / HTTP/1.1\r\nHost: a:1\r\n" + b"".join(b"%s: %s\r\n" % field for field in fields) + b"\r\n"
    http2 = b":method POST\n:path /a\n:authority a\nhost A\n" + b"".join(b"%s %s\n" % field for field in fields)
    return [b"\0" + http1, b"\1" + http1, b"\6" + http2, b"\x1d" + http2]


def configs():
    """The shipped examples, and those in the manual."""
    pages = b"".join(page.read_bytes() for page in sorted(REPOSITORY.glob("docs/**/*.md")))
    return [
        *(example.read_bytes() for example in sorted(REPOSITORY.glob("config/*.yaml"))),
        *re.findall(rb"```yaml\n(.*?)```", pages, re.DOTALL),
        b"listeners: {w: {listen: 80, pool: a}}\npools:\n  a: &p {backends: ['[::1]:1', unix:/s]}\n  b: {<<: *p}\n",
        "listeners: {w: {listen: 80, pool: a}}\r\npools: {a: {backends: [a:1]}}".encode("utf-16"),
    ]


SEEDS = {
    "http1": [bytes([choices]) + text for choices in (0, 0xf4) for text in REQUESTS]
    + [bytes([choices]) + text for choices in (1, 3, 5) for text in RESPONSES],
    "cookies": [
        b'\0a=b; sid= ; sid="1=2"; sidx=3',
        b"\x10sid=1; Domain=.a; Path=/b; Max-Age=-1; Expires=Wed, 21 Oct 2026 07:28:00 GMT; SameSite=Lax; Secure",
        b"\x20Sunday, 06-Nov-94 08:49:37 GMT",
        b'\x30public, s-maxage=1, private="a,b", max-age=2',
        b"\x40a=1&sid=&s%69d=a+b%2",
        *(bytes([choices]) + b"/a/./b%2f..%5C//c/..;x/%2e%2E/%25\\" for choices in (0x50, 0x5f)),
    ],
    "forwarded": [seed for fields in CLAIMS for seed in claiming(fields)],
    "proxy_header": [
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1 65535\r\nGET",
        b"PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 0 443\r\n",
        b"PROXY UNKNOWN anything\r\n",
        PROXY_V2 + b"\x20\0\0\0",
        PROXY_V2 + b"\x21\x11" + sized(2, bytes(range(12)) + b"\2" + sized(2, b"name") + b"\3" + sized(2, bytes(4))),
        PROXY_V2 + b"\x21\x21" + sized(2, bytes(range(36))),
    ],
    "client_hello": [b"\7" + client_hello(), b"\0\x16\3\1" + sized(2, client_hello())],
    "pins": [
        b"AQG0wBz5tPd8TgAAAAA7Lw1mdQsr57z6",
        b"\x47" + struct.pack(">I", 1_900_000_000) + b"example.com\n/shop\nkey\n\5\1A",
        bytes(5) + b"\n/\n\n",
    ],
    "config": configs(),
}
