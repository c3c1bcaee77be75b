"""TLS on listeners: certificates, versions, ALPN, resumption, client certificates, renewal and bad input."""

import base64
import hmac
import os
import shutil
import socket
import ssl
import struct
import subprocess
import threading
import time

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from harness import proxy as binary, tls
from harness.backends import greeter
from harness.browser import Browser
from harness.config import make_config, make_listener
from harness.messages import HOST, request, response
from harness.peer import Peer
from harness.tls import authority, certificate, listener_tls, openssl
from harness.wait import PATIENCE, wait_until

VERSIONS = pytest.mark.parametrize("version", ["1.2", "1.3"])
EXPIRY = "ringway_certificate_expiry_timestamp_seconds"
FAILURES = "ringway_listener_handshake_failures_total"


@pytest.fixture
def backend(http_backend):
    return http_backend("a")


@pytest.fixture
def https(ringway, backend):
    """https(*certificates, **tls_settings) gives a proxy in front of `backend`."""
    return lambda *args, **settings: ringway(make_config([backend], listener={"tls": listener_tls(*args, **settings)}))


def served(proxy, name=HOST, **options):
    with tls.connect(proxy.address(), name, verify=False, **options) as client:
        return client.sock.getpeercert(binary_form=True)


def fetch(proxy, *fields, **options):
    with tls.connect(proxy.address(), **options) as client:
        return client.fetch("/", *fields)


def visit(proxy, context, session=None, name=HOST):
    """One request. Returns whether the session was resumed, and the session for next time."""
    with tls.connect(proxy.address(), name, context, session) as client:
        assert client.fetch("/").status == 200
        return client.sock.session_reused, client.sock.session


def s_client(proxy, *options):
    command = ["openssl", "s_client", "-connect", proxy.address(), "-servername", HOST, "-CAfile", authority().cert,
               "-verify_return_error", "-ign_eof", *options]
    result = subprocess.run(list(map(str, command)), input=request("/", "Connection: close"), capture_output=True,
                            timeout=PATIENCE)
    return result.returncode, (result.stdout + result.stderr).decode()


@pytest.mark.parametrize("option, spoken", [("--http1.0", "1.1"), ("--http1.1", "1.1"), ("--http2", "2")])
def test_curl_verifies_a_chain_and_the_backend_learns_of_https(https, backend, option, spoken):
    proxy = https(certificate(issuer=authority("Intermediate", authority())))
    output = subprocess.check_output(
        ["curl", "--disable", "--noproxy", "*", "-sS", "--cacert", authority().cert, option,
         "--write-out", " %{http_version}", f"https://{proxy.address()}/"], text=True, timeout=PATIENCE)
    assert output == f"a {spoken}"
    assert backend.requests[0].get("X-Forwarded-Proto") == "https"
    assert backend.requests[0].get("Forwarded").endswith(";proto=https")


def test_chromium_loads_a_page_over_http2(https, backend, cleanup):
    backend.handler = lambda _: response(200, "Content-Type: text/html", body=b"<h1>hello</h1>")
    proxy = https()
    browser = Browser()
    cleanup.callback(browser.close)
    browser.driver.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
    browser.driver.get(f"https://{proxy.address()}/")
    assert browser.texts("h1") == ["hello"]
    assert browser.evaluate("performance.getEntriesByType('navigation')[0].nextHopProtocol") == "h2"


@VERSIONS
def test_s_client_connects_resumes_and_sees_a_clean_close(https, tmp_path, version):
    proxy, option = https(), "-tls" + version.replace(".", "_")
    for session_option, kind in (("-sess_out", "New"), ("-sess_in", "Reused")):
        status, output = s_client(proxy, option, session_option, tmp_path / "session")
        assert status == 0 and f"{kind}, TLSv{version}" in output and "X-Backend: a" in output, output
        assert "unexpected eof" not in output


def test_old_versions_and_weak_ciphers_are_refused(https):
    proxy = https()
    assert "alert protocol version" in s_client(proxy, "-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0")[1]
    assert "alert handshake failure" in s_client(proxy, "-tls1_2", "-cipher", "ECDHE-ECDSA-AES128-SHA")[1]
    proxy = https(min_version="1.3")
    assert "alert protocol version" in s_client(proxy, "-tls1_2")[1]
    assert fetch(proxy, version="1.3").status == 200


@VERSIONS
def test_the_name_chooses_the_certificate(https, version):
    first, wild, exact = certificate(), certificate("*.shop.test"), certificate("pay.shop.test", "other.test")
    proxy = https(first, wild, exact)
    for name, expected in {"pay.shop.test": exact, "PAY.Shop.test": exact, "other.test": exact, "a.shop.test": wild,
                           "pay.shop.test.": exact, "b.a.shop.test": first, "shop.test": first, None: first}.items():
        assert served(proxy, name, version=version) == expected.der, name


def test_one_name_may_have_an_ec_and_an_rsa_certificate(https):
    proxy = https(certificate(), certificate(kind="rsa"))
    for cipher in ("ECDHE-RSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES128-GCM-SHA256"):
        assert s_client(proxy, "-tls1_2", "-cipher", cipher)[0] == 0
    # The first certificate's names are the default, so a client that sends no name has the same choice.
    context = tls.client_context(version="1.2", verify=False)
    context.set_ciphers("ECDHE-RSA-AES128-GCM-SHA256")
    assert served(proxy, None, context=context) == certificate(kind="rsa").der


@pytest.mark.parametrize("settings, offered, chosen", [
    ({}, ["http/1.1", "h2"], "h2"),
    ({}, None, None),
    ({"alpn": ["http/1.1"]}, ["h2", "http/1.1"], "http/1.1"),
])
def test_alpn_follows_the_listeners_order(https, settings, offered, chosen):
    with tls.connect(https(**settings).address(), alpn=offered) as client:
        assert client.sock.selected_alpn_protocol() == chosen


def test_alpn_with_nothing_in_common_is_refused(https):
    assert "no application protocol" in s_client(https(), "-alpn", "imap")[1]


@VERSIONS
@pytest.mark.threads
def test_sessions_resume_on_every_worker_and_after_a_reload_and_keep_their_key(ringway, tcp_backend, version):
    backends = [tcp_backend() for _ in range(4)]
    proxy = ringway(make_config(backends, "tcp", listener={"tls": listener_tls()}, key=["sni"]))
    context = tls.client_context(version=version, verify=False)

    def call(name, session=None):
        with tls.connect(proxy.address(), name, context, session) as client:
            return greeter(client), client.sock.session_reused, client.sock.session

    firsts = {name: call(name) for name in (f"n{number}.test" for number in range(16))}
    assert len({owner for owner, _, _ in firsts.values()}) > 1
    proxy.config["listeners"]["web"]["tls"] = listener_tls(certificate(days=60))
    proxy.reload()
    for name, (owner, _, session) in firsts.items():
        assert call(name, session)[:2] == (owner, True)


@VERSIONS
def test_a_ticket_is_good_only_for_its_own_name(https, version):
    shop = certificate("shop.test")
    proxy, context = https(certificate(), shop), tls.client_context(version=version)
    _, session = visit(proxy, context)
    with tls.connect(proxy.address(), "shop.test", context, session) as client:
        assert (client.sock.session_reused, client.sock.getpeercert(binary_form=True)) == (False, shop.der)


def client_cert(identity):
    return f":{base64.b64encode(identity.der).decode()}:"


@VERSIONS
def test_a_required_client_certificate_is_checked_and_passed_on(https, backend, version):
    proxy, user = https(client_ca=authority().cert), certificate("user.test")
    for identity in (None, certificate("user.test", issuer=authority("Stranger")), certificate("user.test", days=-1)):
        with pytest.raises(OSError):
            fetch(proxy, version=version, identity=identity)
    proxy.wait_for_metric(FAILURES, 3)
    context = tls.client_context(version=version, identity=user)
    assert visit(proxy, context, visit(proxy, context)[1])[0]
    assert [got.get("Client-Cert") for got in backend.requests] == [client_cert(user)] * 2


@VERSIONS
def test_authorities_too_many_to_name_still_work(https, tmp_path, version):
    other = authority("x" * 60).cert.read_text()
    (tmp_path / "many.pem").write_text(other * 1000 + authority().cert.read_text())
    proxy = https(client_ca=tmp_path / "many.pem")
    assert fetch(proxy, version=version, identity=certificate("user.test")).status == 200


def test_an_optional_client_certificate_cannot_be_claimed_in_a_header(https, backend):
    proxy, user = https(client_ca=authority().cert, client_auth="optional"), certificate("user.test")
    for identity in (None, user):
        fetch(proxy, "Client-Cert: :AAAA:", "client_cert: :AAAA:", "Client-Cert-Chain: :AAAA:", identity=identity)
    claims = [[value for name, value in got.fields if "cert" in name.lower()] for got in backend.requests]
    assert claims == [[], [client_cert(user)]]
    with pytest.raises(OSError):
        fetch(proxy, identity=certificate("user.test", issuer=authority("Stranger")))


def test_only_a_trusted_proxy_may_send_client_cert_to_any_other_listener(ringway, backend):
    proxy = ringway(make_config([backend], listener={"trusted_proxies": ["127.0.0.2"]}))
    for source in ("127.0.0.1", "127.0.0.2"):
        proxy.fetch("/", "Client-Cert: :AAAA:", source=source)
    assert [got.get("Client-Cert") for got in backend.requests] == [None, ":AAAA:"]


@VERSIONS
@pytest.mark.threads
def test_a_ticket_does_not_outlive_the_rules_for_client_certificates(https, version):
    proxy, context = https(), tls.client_context(version=version)
    _, session = visit(proxy, context)
    proxy.config["listeners"]["web"]["tls"]["client_ca"] = authority().cert
    proxy.reload()
    with pytest.raises(OSError):
        visit(proxy, context, session)


def test_a_ticket_does_not_outlive_the_client_certificate(https, tmp_path):
    proxy, root, user = https(client_ca=authority().cert), authority(), certificate("user.test")
    (tmp_path / "index").touch()
    (tmp_path / "ca.cnf").write_text(f"[ca]\ndatabase={tmp_path}/index\nserial={tmp_path}/serial\npolicy=any\n"
                                     "[any]\ncommonName=supplied\n")
    brief, end = tls.Certificate(tmp_path / "brief.pem", user.key), int(time.time()) + 3
    openssl("ca", "-batch", "-config", tmp_path / "ca.cnf", "-name", "ca", "-cert", root.cert, "-keyfile", root.key,
            "-md", "sha256", "-create_serial", "-outdir", tmp_path, "-in", "/dev/stdin",
            "-enddate", time.strftime("%y%m%d%H%M%SZ", time.gmtime(end)), "-out", brief.cert,
            stdin=openssl("req", "-new", "-key", user.key, "-subj", "/CN=brief"))
    context = tls.client_context(identity=brief)
    _, session = visit(proxy, context)
    wait_until(lambda: time.time() > end + 0.1, "the certificate to expire")
    with pytest.raises(OSError):
        visit(proxy, context, session)


def expiry_of(identity):
    return ssl.cert_time_to_seconds(openssl("x509", "-in", identity.cert, "-noout", "-enddate").decode()[9:].strip())


def test_a_certbot_renewal_drops_nothing_for_an_unprivileged_user(ringway, backend, background, monkeypatch):
    proxy = ringway({}, start=False)
    live, archive = proxy.directory / "live", proxy.directory / "archive"
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    live.mkdir()
    archive.mkdir()

    def publish(number, identity, key_mode=0o640):
        for name, source, mode in (("fullchain", identity.cert, 0o644), ("privkey", identity.key, key_mode)):
            target = shutil.copy(source, archive / f"{name}{number}.pem")
            os.chown(target, -1, user.get("group", -1))
            target.chmod(mode)
            (live / f"{name}.pem").unlink(missing_ok=True)
            (live / f"{name}.pem").symlink_to(f"../archive/{target.name}")

    old, new = (certificate(issuer=authority("Intermediate", authority()), days=days) for days in (10, 90))
    publish(1, old)
    files = {"cert": "live/fullchain.pem", "key": "live/privkey.pem"}
    proxy.write_config(make_config([backend], listener={"tls": {"certificates": [files]}}))
    os.chown(proxy.directory, user.get("user", -1), -1)
    # The build directory may be closed to that user.
    monkeypatch.setattr(binary, "BINARY", shutil.copy(binary.BINARY, proxy.directory / "ringway"))
    proxy.start(**user)
    assert proxy.metrics().value(EXPIRY, file=str(live / "fullchain.pem")) == expiry_of(old)

    done, context = threading.Event(), tls.client_context()

    def reload():
        return subprocess.run([binary.BINARY, "reload", "--config", proxy.config_path], env=proxy.env,
                              capture_output=True, text=True, timeout=PATIENCE, **user)

    def keep_visiting():
        deadline = time.monotonic() + PATIENCE
        while not done.is_set() and time.monotonic() < deadline:
            visit(proxy, context)

    with tls.connect(proxy.address()) as kept:
        assert kept.fetch("/").status == 200
        visitor = background(keep_visiting)
        wait_until(lambda: len(backend.requests) > 3, "some visits")
        publish(2, new, key_mode=0o000)
        refused = reload()
        assert refused.returncode != 0 and "privkey.pem: Permission denied" in refused.stderr
        assert served(proxy) == old.der
        publish(3, new)
        assert reload().returncode == 0
        assert {served(proxy) for _ in range(8)} == {new.der}
        done.set()
        visitor.result()
        assert kept.fetch("/").status == 200
    assert proxy.metrics().value(EXPIRY) == expiry_of(new)


@pytest.mark.parametrize("order", [("cert", "key"), ("key", "cert")], ids="+".join)
def test_a_combined_file_loads(ringway, backend, tmp_path, order):
    identity = certificate(issuer=authority("Intermediate", authority()))
    (tmp_path / "both.pem").write_text("".join(getattr(identity, part).read_text() for part in order))
    proxy = ringway(make_config([backend], listener={"tls": {"certificates": [{"cert": tmp_path / "both.pem"}]}}))
    assert fetch(proxy).status == 200


def test_a_bad_file_is_named_with_the_cause_and_the_old_certificate_keeps_serving(https, tmp_path):
    proxy, good, bad = https(), certificate(), tmp_path / "bad.pem"
    for key, content, cause in [
        ("cert", None, "No such file"),
        ("cert", b"", "empty"),
        ("cert", b"hello\n", "no certificate"),
        ("cert", good.der, "no certificate"),
        ("cert", good.cert.read_bytes()[:300], "damaged"),
        ("key", good.cert.read_bytes(), "no private key"),
        ("key", certificate("user.test").key.read_bytes(), "does not match"),
        ("key", openssl("pkey", "-in", good.key, "-aes128", "-passout", "pass:secret"), "encrypted"),
    ]:
        if content is not None:
            bad.write_bytes(content)
        proxy.config["listeners"]["web"]["tls"]["certificates"] = [{**good.config, key: bad}]
        proxy.write_config()
        result = proxy.command("reload")
        assert result.returncode != 0 and str(bad) in result.stderr and cause in result.stderr, result.stderr
    assert served(proxy) == good.der


@pytest.mark.parametrize("listener, complaint", [
    (lambda: {"tls": {"certificates": []}}, "certificates"),
    (lambda: {"tls": listener_tls(client_auth="required")}, "need client_ca"),
    (lambda: {"tls": listener_tls(client_ca=certificate().key)}, "no certificate"),
    (lambda: {"tls": listener_tls(alpn=["imap"])}, "cannot speak"),
    (lambda: {"tls": listener_tls(min_version="1.1")}, "1.2"),
    (lambda: {"redirect_to_https": True}, "remove one"),
])
def test_senseless_settings_are_refused(ringway, new_address, listener, complaint):
    result = ringway(make_config([new_address()], listener=listener()), start=False).command("check")
    assert result.returncode > 0 and complaint in result.stderr, result.stderr


@pytest.mark.parametrize("setting, port", [(True, ""), (8443, ":8443")])
def test_http_is_redirected_except_for_its_routes(ringway, backend, setting, port):
    config = make_config([backend])
    routes = [{"path_prefix": "/.well-known/acme-challenge/", "pool": "app"}]
    config["listeners"]["web"] = make_listener(redirect_to_https=setting, routes=routes)
    del config["listeners"]["web"]["pool"]
    proxy = ringway(config)
    for host, kept in ((HOST, HOST), (f"{HOST}:8080", HOST), ("[::1]:80", "[::1]")):
        answer = proxy.fetch("/a%20b?c=d", host=host)
        assert (answer.status, answer.get("Location")) == (308, f"https://{kept}{port}/a%20b?c=d")
    assert proxy.fetch("/", host=None, version="1.0").status == 400
    assert proxy.fetch("/.well-known/acme-challenge/token").backend == "a"


def test_plain_http_gets_an_explanation_and_noise_a_close(https, backend):
    proxy = https()
    answer = proxy.fetch("/", method="POST", body=b"x" * 100_000)
    assert answer.status == 400 and b"https://" in answer.body
    with proxy.connect() as client:
        client.send(bytes(range(200)))
        client.read_to_end()
    proxy.wait_for_metric(FAILURES, 2)
    assert not backend.requests


def take_over_tls12(client, key_log):
    """Shakes hands, and gives seal(number, message), which makes the client's later handshake records."""
    context, incoming, outgoing = tls.client_context(version="1.2"), ssl.MemoryBIO(), ssl.MemoryBIO()
    context.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
    context.keylog_filename = key_log
    session, received = context.wrap_bio(incoming, outgoing, server_hostname=HOST), b""
    while True:
        try:
            session.do_handshake()
            break
        except ssl.SSLWantReadError:
            client.send(outgoing.read())
            received += (data := client.read_some())
            incoming.write(data)
    client_random, secret = map(bytes.fromhex, key_log.read_text().split()[-2:])
    link = seed = b"key expansion" + received[11:43] + client_random
    keys = b""
    for _ in range(2):
        link = hmac.digest(secret, link, "sha256")
        keys += hmac.digest(secret, link + seed, "sha256")

    def seal(number, message):
        nonce = struct.pack(">Q", number)
        covered = nonce + struct.pack(">BHH", 22, 0x303, len(message))
        body = nonce + AESGCM(keys[:16]).encrypt(keys[32:36] + nonce, message, covered)
        return struct.pack(">BHH", 22, 0x303, len(body)) + body

    return seal


def test_requests_to_renegotiate_get_one_refusal_and_a_close(https, tmp_path):
    proxy, empty_hello, alert_bytes = https(), b"\1\0\0\0", 31
    with proxy.connect() as client:
        seal = take_over_tls12(client, tmp_path / "keys")
        client.send(b"".join(seal(number, empty_hello * 10) for number in range(1, 11)))
        assert len(client.read_to_end()) == alert_bytes
    assert fetch(proxy).status == 200


def test_stalled_handshakes_time_out(ringway, backend):
    proxy = ringway(make_config([backend], listener={"tls": listener_tls(), "timeouts": {"request_head": "200ms"}}))
    hello, clients = tls.client_hello(), [proxy.connect() for _ in range(4)]
    for client, sent in zip(clients, (b"", hello[:50], hello)):
        client.send(sent)
    # Progress does not put the deadline off.
    with pytest.raises(OSError):
        for byte in hello[:-1]:
            clients[3].send(bytes([byte]))
            time.sleep(0.02)
    for client in clients:
        client.read_to_end()
    proxy.wait_for_metric("ringway_listener_active", 0)


def test_a_client_may_update_the_keys(https, cleanup):
    command = ["openssl", "s_client", "-connect", str(https().address()), "-tls1_3", "-msg"]
    ours, theirs = map(cleanup.enter_context, socket.socketpair())
    client = cleanup.enter_context(subprocess.Popen(["stdbuf", "-o0", *command], stdin=theirs, stdout=theirs,
                                                    stderr=subprocess.DEVNULL))
    cleanup.callback(client.kill)
    console = Peer(ours)
    for _ in range(2):
        console.send(b"K\n")  # its command to update its own keys and ask the same of the server
        console.read_until(b"KeyUpdate")
        console.send(request())
        assert b"KeyUpdate" in console.read_until(b"X-Backend: a")
