"""The PROXY protocol, accepted and sent, with HAProxy and nginx at the other end too."""

import socket
import struct

import pytest

from harness import net, tls
from harness.backends import greeter
from harness.config import make_config
from harness.messages import request
from harness.peer import Peer
from harness.programs import serve, start_haproxy
from harness.wait import wait_until

ACCEPT = {"proxy_protocol": True, "trusted_proxies": ["127.0.0.1"]}
SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"
V1 = b"PROXY TCP4 192.0.2.1 192.0.2.2 1000 443\r\n"
BLOCK4 = socket.inet_aton("192.0.2.1") + socket.inet_aton("192.0.2.2") + struct.pack("!HH", 1000, 443)
BLOCK6 = b"".join(socket.inet_pton(socket.AF_INET6, f"2001:db8::{end}") for end in "12") + BLOCK4[8:]


def v2(block=BLOCK4, command=0x21, family=0x11):
    return SIGNATURE + struct.pack("!BBH", command, family, len(block)) + block


@pytest.fixture
def nginx(cleanup, new_address, tmp_path):
    """nginx(directives, listen="") starts one stream server, and gives its address."""
    def start(directives, listen=""):
        address, path = new_address(), tmp_path / "nginx.conf"
        path.write_text("load_module /usr/lib/nginx/modules/ngx_stream_module.so; daemon off; master_process off;"
                        f"pid {tmp_path}/nginx.pid; events {{}}"
                        f"stream {{ server {{ listen {address} {listen}; {directives} }} }}")
        return serve(cleanup, address, "/usr/sbin/nginx", "-e", "stderr", "-c", path)

    return start


@pytest.fixture
def haproxy(cleanup, new_address, tmp_path):
    """haproxy(*lines, bind="") starts one `listen` section, and gives its address."""
    def start(*lines, bind=""):
        address = new_address()
        return start_haproxy(cleanup, tmp_path, address, "listen test", f"bind {address} {bind}", *lines)

    return start


@pytest.mark.parametrize("option", ["send-proxy", "send-proxy-v2", "send-proxy-v2 proxy-v2-options crc32c,unique-id"])
def test_haproxy_names_the_client_before_tls(ringway, http_backend, haproxy, option):
    backend = http_backend()
    proxy = ringway(make_config([backend], listener={**ACCEPT, "tls": tls.listener_tls()}))
    front = haproxy("unique-id-format abc", f"server ringway {proxy.address()} {option}")
    with Peer(tls.client_context().wrap_socket(net.connect(front, "127.0.0.9"), server_hostname="localhost")) as client:
        assert client.fetch("/", "X-Forwarded-For: 192.0.2.7").status == 200
    assert backend.requests[0].get("X-Forwarded-For") == "127.0.0.9"


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("protocol, secure", [("http", False), ("http", True), ("tcp", False), ("tcp", True)])
def test_haproxy_learns_each_client_and_passes_the_checks(ringway, haproxy, tmp_path, version, protocol, secure):
    (tmp_path / "both.pem").write_text(tls.certificate().cert.read_text() + tls.certificate().key.read_text())
    back = haproxy("mode http", 'http-request return status 200 content-type text/plain lf-string "%ci %cp %fi %fp"',
                   bind="accept-proxy" + f" ssl crt {tmp_path}/both.pem" * secure)
    proxy = ringway({**make_config([back], protocol, proxy_protocol=version, tls=secure and tls.pool_tls(),
                                   health={"type": "http", "path": "/"}), "workers": 1})
    proxy.wait_for_metric("ringway_backend_up", 1)
    for source in ("127.0.0.8", "127.0.0.9"):
        with proxy.connect(source=source) as client:
            expected = f"{source} {client.sock.getsockname()[1]} 127.0.0.1 {proxy.address().port}"
            assert [client.fetch("/").body.decode() for _ in range(2)] == [expected] * 2


def test_nginx_names_the_client(ringway, http_backend, nginx):
    backend = http_backend()
    proxy = ringway(make_config([backend], listener=ACCEPT))
    front = nginx(f"proxy_pass {proxy.address()}; proxy_protocol on;")
    with Peer(net.connect(front, "127.0.0.9")) as client:
        assert client.fetch("/").status == 200
    assert backend.requests[0].get("X-Forwarded-For") == "127.0.0.9"


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_nginx_learns_the_client_and_passes_the_checks(ringway, nginx, version):
    back = nginx('return "hello $proxy_protocol_addr $proxy_protocol_port $proxy_protocol_server_port";',
                 listen="proxy_protocol")
    proxy = ringway(make_config([back], "tcp", proxy_protocol=version,
                                health={"type": "send_expect", "expect": "hello"}))
    proxy.wait_for_metric("ringway_backend_up", 1)
    with proxy.connect(source="127.0.0.9") as client:
        assert client.read_to_end().decode() == f"hello 127.0.0.9 {client.sock.getsockname()[1]} {proxy.address().port}"


def test_valid_headers_name_the_client_and_keep_the_payload(ringway, http_backend):
    backend = http_backend()
    proxy = ringway(make_config([backend], listener=ACCEPT))
    for header, client_ip in [
        (V1, "192.0.2.1"),
        (b"PROXY TCP6 2001:db8::1 2001:db8::2 65535 0\r\n", "2001:db8::1"),
        (b"PROXY UNKNOWN\r\n", "127.0.0.1"),
        (b"PROXY UNKNOWN ".ljust(105, b"x") + b"\r\n", "127.0.0.1"),
        (v2(), "192.0.2.1"),
        (v2(BLOCK6, family=0x21), "2001:db8::1"),
        (v2(BLOCK4 + b"\x04\xea\x60" + bytes(60000)), "192.0.2.1"),
        (v2(command=0x20), "127.0.0.1"),
        (v2(b"skipped", family=0), "127.0.0.1"),
        (v2(bytes(216), family=0x31), "127.0.0.1"),
    ]:
        with proxy.connect() as client:
            client.send(header + request())
            assert client.read_response().status == 200
        assert backend.requests.pop().get("X-Real-IP") == client_ip, header[:60]


def test_invalid_headers_and_untrusted_senders_are_closed(ringway, scripted_backend):
    backend = scripted_backend()
    proxy = ringway(make_config([backend], "tcp", listener=ACCEPT))
    for header in [
        request(), V1.lower(), V1.replace(b"\r", b""), V1.replace(b"TCP4", b"TCP6"), V1.replace(b"1000", b"65536"),
        V1.replace(b"1000", b"01000"), V1.replace(b"1000", b"+1000"), V1.replace(b" 443", b"  443"),
        V1.replace(b"443", b"443 "), V1.replace(b" 443", b""), V1.replace(b".2.1", b".2.01"),
        b"PROXY UNKNOWN ".ljust(106, b"x") + b"\r\n", v2(command=0x11), v2(command=0x22), v2(family=0x41),
        v2(family=0x13), v2(BLOCK4[:-1]), v2(BLOCK4 + b"\x03\x00\x04oops"), v2(BLOCK4 + b"\x04\x00\x09short"),
    ]:
        with proxy.connect() as client:
            client.send(header)
            assert client.read_to_end() == b"", header
    stranger = proxy.connect(source="127.0.0.2")
    stranger.expect_end()
    assert backend.is_quiet()


@pytest.mark.parametrize("header", [V1, v2()], ids=["v1", "v2"])
def test_nothing_happens_before_the_whole_header(ringway, tcp_backend, header):
    backend = tcp_backend("a")
    proxy = ringway(make_config([backend], "tcp", listener={**ACCEPT, "timeouts": {"request_head": "10ms"}}))
    client, cuts = proxy.connect(), [0, 3, 13, 17, len(header) - 1]
    for start, end in zip(cuts, cuts[1:]):
        client.send(header[start:end])
        proxy.wait_for_metric("ringway_listener_bytes_total", end)
    assert client.is_quiet(0.1) and backend.accepted == 0
    client.send(header[-1:])
    assert greeter(client) == "a"


def test_a_hello_may_come_in_the_headers_packet(ringway, http_backend):
    client = ringway(make_config([http_backend()], listener={**ACCEPT, "tls": tls.listener_tls()})).connect()
    client.send(v2() + tls.client_hello())
    record = client.read(6)
    assert (record[0], record[5]) == (22, 2), "a ServerHello"


def test_a_reload_that_adds_the_header_ends_the_use_of_connections_without_one(wire):
    wire.exchange()
    wire.proxy.config["pools"]["app"]["proxy_protocol"] = "v1"
    wire.proxy.reload()
    wire.client.send_request()
    assert wire.backend.accept().read(11) == b"PROXY TCP4 "


def test_a_senders_health_checks_are_no_failures(ringway, http_backend):
    proxy = ringway(make_config([http_backend()], listener={**ACCEPT, "tls": tls.listener_tls()}))
    for sent in (b"", V1, b"nonsense"):
        client = proxy.connect()
        client.send(sent)
        client.half_close()
        client.expect_end()
    assert proxy.metrics().value("ringway_listener_handshake_failures_total") == 1


def test_the_named_client_is_the_key(ringway, tcp_backend):
    config = make_config([tcp_backend() for _ in range(4)], "tcp", key=["client_ip"])
    direct = ringway(config)
    behind = ringway({**config, "listeners": make_config([], "tcp", listener=ACCEPT)["listeners"]})
    for source in (f"127.0.1.{number}" for number in range(1, 13)):
        client = behind.connect()
        client.send(f"PROXY TCP4 {source} 192.0.2.2 1 2\r\n".encode())
        assert greeter(client) == greeter(direct.connect(source=source))


@pytest.mark.parametrize("version, received, sent", [
    ("v1", v2(), V1),
    ("v2", V1, v2()),
    ("v1", v2(BLOCK6, family=0x21), b"PROXY TCP6 2001:db8::1 2001:db8::2 1000 443\r\n"),
], ids=["v2 to v1", "v1 to v2", "IPv6"])
def test_the_addresses_are_handed_on_before_the_client_speaks(make_wire, version, received, sent):
    wire = make_wire(protocol="tcp", listener=ACCEPT, proxy_protocol=version)
    wire.client.send(received)
    server = wire.backend.accept()
    assert server.read(len(sent)) == sent
    wire.client.send(b"payload")
    assert server.read(7) == b"payload"


@pytest.mark.parametrize("version, header", [("v1", b"PROXY UNKNOWN\r\n"), ("v2", v2(b"", 0x20, 0))], ids=["v1", "v2"])
def test_a_connect_check_sends_a_header_that_names_nobody(ringway, tcp_backend, version, header):
    backend = tcp_backend()
    backend.greeting = b""
    ringway(make_config([backend], "tcp", proxy_protocol=version, health={"type": "tcp"}))
    wait_until(lambda: header in backend.received, lambda: f"the header, in {backend.received}")


def test_a_backend_connection_serves_one_client_and_ends_with_it(make_wire):
    wire = make_wire(proxy_protocol="v1")
    servers = []
    for client in (wire.client, wire.proxy.connect()):
        client.send_request()
        servers.append(server := wire.backend.accept())
        assert int(server.read_until(b"\r\n").split()[4]) == client.sock.getsockname()[1]
        server.read_request()
        server.respond()
        assert client.read_response().status == 200
    wire.client.close()
    servers[0].expect_end()


def test_reuse_can_be_turned_off(make_wire):
    wire = make_wire(proxy_protocol="v1", keepalive={"max": 0})
    wire.client.send_request()
    server = wire.backend.accept()
    server.read_until(b"\r\n")
    server.read_request()
    server.respond()
    assert wire.client.read_response().status == 200
    server.expect_end()


def test_accepting_needs_trusted_proxies(ringway, new_address):
    result = ringway(make_config([new_address()], listener={"proxy_protocol": True}), start=False).command("check")
    assert result.returncode != 0 and "trusted_proxies" in result.stderr
