"""A key goes to the same backend whichever protocol carried it."""

import subprocess

from harness import net, tls, udp
from harness.backends import HttpBackend
from harness.config import make_listener, make_pool
from harness.messages import HOST, WEBSOCKET, response
from harness.peer import Peer
from harness.wait import PATIENCE

SOURCES = [f"127.0.0.{number}" for number in range(2, 22)]
NAMES = "abcd"


def accept_upgrades(backend):
    def answer(request):
        named = f"X-Backend: {backend.name}"
        if request.get("Upgrade"):
            return response(101, *WEBSOCKET, named, body=None)
        return response(200, named, body=backend.name.encode())

    backend.handler = answer


def test_the_same_clients_reach_the_same_backends_over_every_protocol(ringway, new_address, cleanup):
    def start(kind, name, address=None):
        backend = kind(name, address or new_address())
        cleanup.callback(backend.kill)
        return backend

    plain = [start(HttpBackend, name) for name in NAMES]
    for backend in plain:
        accept_upgrades(backend)
        start(udp.UdpBackend, backend.name, backend.address)
    # Passthrough needs backends that speak TLS themselves. Placement goes by their names.
    secured = [start(tls.HttpsBackend, name) for name in NAMES]
    proxy = ringway({
        "listeners": {
            "http": make_listener(),
            "https": make_listener(tls=tls.listener_tls()),
            "tcp": make_listener(protocol="tcp"),
            "tls": make_listener(protocol="tcp", tls=tls.listener_tls()),
            "passthrough": make_listener(protocol="tcp", routes=[{"sni": HOST, "pool": "secured"}]),
            "proxied": make_listener(proxy_protocol=True, trusted_proxies=["127.0.0.1"]),
            "udp": make_listener(protocol="udp"),
            "dual": make_listener(protocol="udp", listen=net.free_address("::" if net.HAS_IPV6 else "0.0.0.0")),
        },
        "pools": {"app": make_pool(plain, key="client_ip"), "secured": make_pool(secured, key="client_ip")},
    })
    context = tls.client_context()

    def in_the_clear(listener, source):
        return proxy.fetch(listener=listener, source=source).backend

    def over_tls(listener, source):
        with Peer(context.wrap_socket(net.connect(proxy.address(listener), source), server_hostname=HOST)) as client:
            return client.fetch().backend

    def over_http2(listener, source):
        scheme = listener
        result = subprocess.run(
            ["curl", "-q", "-sS", "--noproxy", "*", "--http2" if scheme == "https" else "--http2-prior-knowledge",
             "--cacert", tls.authority().cert, "--interface", source, "-w", " %{http_version}",
             f"{scheme}://{proxy.address(listener)}/"], capture_output=True, text=True, timeout=PATIENCE)
        assert result.stdout.endswith(" 2"), result.stdout + result.stderr
        return result.stdout.split()[0]

    def over_websocket(listener, source):
        answer = proxy.fetch("/", *WEBSOCKET, listener=listener, source=source)
        assert answer.status == 101
        return answer.backend

    def behind_a_header(listener, source):
        with proxy.connect(listener) as client:
            client.send(f"PROXY TCP4 {source} 127.0.0.1 4000 80\r\n".encode())
            return client.fetch().backend

    def over_udp(listener, source):
        with udp.connect(net.Address("127.0.0.1", proxy.address(listener).port), source) as sock:
            return udp.ask(sock)

    expected = {source: in_the_clear("http", source) for source in SOURCES}
    assert set(expected.values()) == set(NAMES)
    for reach, listener in [
        (over_tls, "https"), (over_http2, "https"), (over_http2, "http"), (over_websocket, "http"),
        (in_the_clear, "tcp"), (over_tls, "tls"), (over_tls, "passthrough"), (behind_a_header, "proxied"),
        (over_udp, "udp"), (over_udp, "dual"),
    ]:
        assert {source: reach(listener, source) for source in SOURCES} == expected, f"{reach.__name__} on {listener}"
