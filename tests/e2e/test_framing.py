"""Where a body ends: the proxy and its peers must never disagree about it."""

import pytest

from harness.messages import CHUNKED, LAST_CHUNK, chunk, request, response

BAD_LENGTHS = [
    *([f"Content-Length: {value}"] for value in ("", "abc", "-5", "+5", "0x5", "5 5", "5, 6", str(2**64 + 5))),
    ["Content-Length: 5", "Content-Length: 6"],
]
BOTH_FRAMINGS = [["Content-Length: 5", CHUNKED], [CHUNKED, "Content-Length: 5"]]
BAD_CHUNKS = {
    "size not hex": b"g\r\nhello\r\n",
    "size with 0x": b"0x5\r\nhello\r\n",
    "size with a sign": b"+5\r\nhello\r\n",
    "space before the size": b" 5\r\nhello\r\n",
    "no size": b"\r\nhello\r\n",
    "size overflows": b"10000000000000005\r\nhello\r\n",
    "LF after the size": b"5\nhello\r\n",
    "CR after the size": b"5\rhello\r\n",
    "LF in an extension": b"5;a\nb\r\nhello\r\n",
    "LF after the data": b"5\r\nhello\n",
    "data longer than the size": b"3\r\nhello\r\n",
    "oversize extension": b"5;" + b"a" * 70_000 + b"\r\nhello\r\n",
    "oversize trailer": b"0\r\nX-Fill: " + b"a" * 70_000 + b"\r\n\r\n",
    "malformed trailer": b"0\r\nX-A: 1\r2\r\n\r\n",
}


def post(*fields, **options):
    return request("/", *fields, method="POST", **options)


def start_upload(wire):
    """A chunked request whose first chunk has reached the backend: the connection there, and the head."""
    wire.client.send(post(CHUNKED) + chunk(b"first"))
    server = wire.backend.accept()
    started = server.read_request_head()
    assert server.read_chunked(5) == b"first"
    return server, started


def start_download(wire):
    """A chunked response whose first chunk has reached the client: the backend connection, and the head."""
    server = wire.pending()
    server.send(response(200, CHUNKED, body=None) + chunk(b"first"))
    started = wire.client.read_response_head()
    assert wire.client.read_chunked(5) == b"first"
    return server, started


def expect_truncated(peer, started):
    with pytest.raises(ConnectionError):
        peer.read_body(started)


@pytest.mark.parametrize("fields", BOTH_FRAMINGS + BAD_LENGTHS, ids=" | ".join)
def test_a_request_of_ambiguous_length_is_refused(wire, fields):
    wire.expect_refusal(post(*fields) + LAST_CHUNK + request("/hidden"), 400)


@pytest.mark.parametrize("fields", BOTH_FRAMINGS + BAD_LENGTHS, ids=" | ".join)
def test_a_response_of_ambiguous_length_gives_502(wire, fields):
    server = wire.pending()
    server.send(response(200, *fields, body=None) + LAST_CHUNK)
    assert wire.client.read_response().status == 502
    server.expect_end()


def test_an_identical_repeated_length_is_written_once(wire):
    server, got = wire.forward("/", "Content-Length: 5", method="POST", body=b"hello")
    assert (got.all("Content-Length"), got.body) == (["5"], b"hello")
    server.respond(200, "Content-Length: 2", body=b"ok")
    got = wire.client.read_response()
    assert (got.all("Content-Length"), got.body) == (["2"], b"ok")


@pytest.mark.parametrize("codings, status", [
    (["chunked, gzip"], 400),
    (["chunked", "gzip"], 400),
    (["gzip"], 400),
    (["xchunked"], 400),
    ([""], 400),
    (["chunked, chunked"], 400),
    (["gzip, chunked"], 501),
    (["gzip", "chunked"], 501),
], ids=repr)
def test_a_request_coding_other_than_chunked_is_refused(wire, codings, status):
    wire.expect_refusal(post(*(f"Transfer-Encoding: {coding}" for coding in codings)) + LAST_CHUNK, status)


@pytest.mark.parametrize("coding", ["gzip", "gzip, chunked", "chunked, gzip", "chunked, chunked"])
def test_a_response_coding_other_than_chunked_gives_502(wire, coding):
    wire.pending().send(response(200, f"Transfer-Encoding: {coding}", body=None) + LAST_CHUNK)
    assert wire.client.read_response().status == 502


def test_the_coding_is_matched_without_case(wire):
    wire.client.send(post("transfer-encoding: Chunked") + chunk(b"hello") + LAST_CHUNK)
    assert wire.backend.accept_request()[1].body == b"hello"


def test_a_chunked_http10_request_is_refused(wire):
    wire.expect_refusal(post(CHUNKED, "Connection: keep-alive", version="1.0") + LAST_CHUNK, 400)


def test_a_chunked_http10_response_gives_502(wire):
    server = wire.pending()
    server.send(response(200, CHUNKED, "Connection: keep-alive", body=None, version="1.0") + LAST_CHUNK)
    assert wire.client.read_response().status == 502
    server.expect_end()


def test_a_request_without_framing_has_no_body(wire):
    wire.client.send(post() + request("/next"))
    server, got = wire.backend.accept_request()
    assert (got.method, got.body) == ("POST", b"")
    server.respond()
    assert server.read_request().target == "/next"


def test_a_get_may_have_a_body(wire):
    hidden = request("/hidden")
    assert wire.forward(body=hidden)[1].body == hidden


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_response_without_framing_runs_to_close_and_goes_on_chunked(wire, version):
    server = wire.pending()
    server.send(response(body=None, version=version) + b"until the end")
    server.close()
    got = wire.client.read_response()
    assert (got.chunked, got.body) == (True, b"until the end")
    wire.exchange()


def test_chunk_sizes_are_hex_in_either_case(wire):
    wire.client.send(post(CHUNKED) + b"A\r\n0123456789\r\n00b\r\nabcdefghijk\r\n10\r\n" + b"x" * 16 + b"\r\n00\r\n\r\n")
    assert wire.backend.accept_request()[1].body == b"0123456789abcdefghijk" + b"x" * 16


def test_chunk_extensions_are_ignored_and_not_forwarded(wire):
    body = b'2;a=b;c\r\nhe\r\n3;d="e;f"\r\nllo\r\n0;last\r\n\r\n'
    wire.client.send(post(CHUNKED) + body)
    server, got = wire.backend.accept_request()
    assert got.body == b"hello"
    server.send(response(200, CHUNKED, body=None) + body)
    assert wire.client.read_response().body == b"hello"


@pytest.mark.parametrize("fault", BAD_CHUNKS)
def test_a_bad_chunk_from_the_client_gives_400_and_truncates_the_request(wire, fault):
    server, started = start_upload(wire)
    wire.client.send(BAD_CHUNKS[fault] + LAST_CHUNK)
    assert wire.client.read_response().status == 400
    wire.client.expect_eof()
    expect_truncated(server, started)


@pytest.mark.parametrize("fault", BAD_CHUNKS)
def test_a_bad_chunk_from_the_backend_truncates_the_response(wire, fault):
    server, started = start_download(wire)
    server.send(BAD_CHUNKS[fault] + LAST_CHUNK)
    expect_truncated(wire.client, started)
    server.expect_end()


def test_trailers_are_forwarded_as_trailers(wire):
    body = chunk(b"hello") + b"0\r\nX-Sum: 1\r\nX-Sum: 2\r\n\r\n"
    expected = (b"hello", [("X-Sum", "1"), ("X-Sum", "2")], [])
    wire.client.send(post(CHUNKED, "Trailer: X-Sum") + body)
    server, got = wire.backend.accept_request()
    assert (got.body, got.trailers, got.all("X-Sum")) == expected
    server.send(response(200, CHUNKED, "Trailer: X-Sum", body=None) + body)
    got = wire.client.read_response()
    assert (got.body, got.trailers, got.all("X-Sum")) == expected


def test_trailers_are_dropped_for_an_http10_client(wire):
    wire.pending(version="1.0").send(response(200, CHUNKED, body=None) + chunk(b"hello") + b"0\r\nX-Sum: 1\r\n\r\n")
    got = wire.client.read_response()
    assert (got.body, got.get("X-Sum")) == (b"hello", None)


@pytest.mark.parametrize("framing", [["Content-Length: 5"], [CHUNKED], []], ids=["sized", "chunked", "unframed"])
@pytest.mark.parametrize("method, status", [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_a_bodiless_response_ends_at_the_blank_line(wire, method, status, framing):
    server = wire.pending(method=method)
    server.respond(status, *framing, body=None)
    assert wire.client.read_response(method).status == status
    wire.client.send_request("/next")
    assert server.read_request().target == "/next"
    server.respond(body=b"next")
    assert wire.client.read_response().body == b"next"


@pytest.mark.parametrize("framing", ["Content-Length: 5", CHUNKED])
def test_an_interim_response_has_no_body_and_no_framing(wire, framing):
    wire.pending().send(response(103, framing, body=None) + response(body=b"final"))
    got = wire.client.read_response()
    assert (got.status, got.get("Content-Length"), got.chunked) == (103, None, False)
    assert wire.client.read_response().body == b"final"


@pytest.mark.parametrize("method, status, length", [("GET", 204, None), ("HEAD", 200, "1234"), ("GET", 304, "1234")])
def test_only_head_and_304_keep_the_length_of_a_body_not_sent(wire, method, status, length):
    wire.pending(method=method).respond(status, "Content-Length: 1234", body=None)
    assert wire.client.read_response(method).get("Content-Length") == length


def test_the_proxys_own_answer_to_head_has_no_body(wire):
    wire.backend.stop_listening()
    assert wire.client.fetch("/", "Connection: close", method="HEAD").status == 503
    wire.client.expect_eof()


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_truncated_chunked_response_gets_no_last_chunk(wire, ending):
    server, started = start_download(wire)
    getattr(server, ending)()
    expect_truncated(wire.client, started)


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_a_truncated_sized_response_stays_short(wire, ending):
    server = wire.pending()
    server.send(response(200, "Content-Length: 10", body=None) + b"first")
    assert wire.client.read_response_head().get("Content-Length") == "10"
    assert wire.client.read(5) == b"first"
    getattr(server, ending)()
    wire.client.expect_end()


def test_an_unframed_response_cut_by_a_reset_gets_no_last_chunk(wire):
    server = wire.pending()
    server.send(response(body=None) + b"first")
    started = wire.client.read_response_head()
    assert wire.client.read_chunked(5) == b"first"
    server.reset()
    expect_truncated(wire.client, started)


@pytest.mark.parametrize("start, ending", [
    pytest.param(response(200, CHUNKED, body=None) + chunk(b"first"), "close", id="chunked"),
    pytest.param(response(body=None) + b"first", "reset", id="unframed"),
])
def test_a_truncated_response_reaches_an_http10_client_as_a_reset(wire, start, ending):
    server = wire.pending(version="1.0")
    server.send(start)
    wire.client.read_response_head()
    assert wire.client.read(5) == b"first"
    getattr(server, ending)()
    wire.client.expect_reset()


@pytest.mark.parametrize("ending", ["half_close", "reset"])
def test_a_truncated_request_gets_no_last_chunk(wire, ending):
    server, started = start_upload(wire)
    getattr(wire.client, ending)()
    expect_truncated(server, started)


@pytest.mark.parametrize("method, answer", [
    pytest.param("GET", response(body=b"ok"), id="sized"),
    pytest.param("GET", response(200, CHUNKED, body=None) + LAST_CHUNK, id="chunked"),
    pytest.param("HEAD", response(200, "Content-Length: 46", body=None), id="HEAD"),
])
def test_bytes_behind_a_response_never_become_the_next_response(wire, method, answer):
    server = wire.pending(method=method)
    server.send(answer + response(body=b"stray"))
    assert wire.client.read_response(method).status == 200
    server.expect_end()
    wire.pending().respond(body=b"real")
    assert wire.client.read_response().body == b"real"


def test_bytes_on_an_idle_backend_connection_drop_it(wire):
    server = wire.exchange()
    server.respond(408)
    server.expect_end()
    wire.exchange()
