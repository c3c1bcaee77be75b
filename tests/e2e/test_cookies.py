"""Cookies pass untouched. How they make keys is in test_keys.py."""


def test_set_cookie_lines_are_never_joined(wire):
    cookies = ["b=2; Expires=Wed, 21 Oct 2037 07:28:00 GMT", "a=1; Path=/; HttpOnly", "b=3"]
    wire.pending().respond(200, *(f"Set-Cookie: {cookie}" for cookie in cookies))
    assert wire.client.read_response().all("Set-Cookie") == cookies


def test_cookie_lines_reach_the_backend_as_sent(make_wire):
    cookies = ['a=1;sid="x=y";  b', "sid=other; c=%20"]
    _, got = make_wire(key=["cookie:sid"]).forward("/", *(f"Cookie: {cookie}" for cookie in cookies))
    assert got.all("Cookie") == cookies


def test_large_cookies_pass_both_ways(make_wire):
    wire = make_wire(key=["cookie:sid"])
    cookie = "sid=" + "v" * 4096
    server, got = wire.forward("/", f"Cookie: {cookie}")
    assert got.get("Cookie") == cookie
    server.respond(200, f"Set-Cookie: {cookie}")
    assert cookie in wire.client.read_response().all("Set-Cookie")
