"""Certificates made by the openssl command, each once in a test process, and TLS ends that use them."""

import atexit
import functools
import itertools
import shutil
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import net, programs
from harness.backends import HttpBackend, TcpBackend
from harness.messages import HOST
from harness.peer import Peer

_numbers = itertools.count(1)
_KEY_OPTIONS = {"ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}


def openssl(*args, stdin=b""):
    return programs.run("openssl", *args, stdin=stdin)


@functools.cache
def _directory():
    path = Path(tempfile.mkdtemp(prefix="rwtls"))
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


@dataclass(frozen=True)
class Certificate:
    """`cert` is a PEM file of the certificate and then its intermediates, like certbot's fullchain.pem."""

    cert: Path
    key: Path
    is_root: bool = False

    @property
    def config(self):
        """As an entry of `tls.certificates`, or a pool's `tls.certificate`."""
        return {"cert": str(self.cert), "key": str(self.key)}

    @property
    def der(self):
        return ssl.PEM_cert_to_DER_cert(self.cert.read_text().partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER)


def _issue(subject, extensions, issuer, days=30, kind="ec"):
    stem = _directory() / str(next(_numbers))
    made = Certificate(stem.with_suffix(".pem"), stem.with_suffix(".key"), is_root=issuer is None)
    request = openssl("req", "-new", "-newkey", *_KEY_OPTIONS[kind], "-nodes", "-keyout", made.key,
                      "-subj", f"/CN={subject}", *(word for line in extensions for word in ("-addext", line)))
    signer = ["-CA", issuer.cert, "-CAkey", issuer.key] if issuer else ["-key", made.key]
    pem = openssl("x509", "-req", *signer, "-days", days, "-copy_extensions", "copy", stdin=request)
    made.cert.write_bytes(pem + (issuer.cert.read_bytes() if issuer and not issuer.is_root else b""))
    return made


@functools.cache
def authority(name="Test root", issuer=None):
    """A root, or with an issuer an intermediate. authority() signs whatever names no other issuer."""
    return _issue(name, ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"], issuer, days=365)


@functools.cache
def certificate(*names, issuer=None, days=30, kind="ec"):
    """For servers and clients with these names or IPs: by default HOST, localhost and 127.0.0.1. days=-1 is expired."""
    names = names or (HOST, "localhost", "127.0.0.1")
    alternatives = ",".join(f"IP:{name}" if name[0].isdigit() else f"DNS:{name}" for name in names)
    return _issue(names[0], [f"subjectAltName={alternatives}"], issuer or authority(), days, kind)


def listener_tls(*certificates, **settings):
    """A listener's `tls` section, by default with certificate()."""
    return {"certificates": [each.config for each in certificates or [certificate()]], **settings}


def pool_tls(**settings):
    """A pool's `tls` section that trusts authority()."""
    return {"ca": str(authority().cert), **settings}


def client_context(alpn=None, version=None, identity=None, verify=True):
    """Trusts authority(). `version` is "1.2" or "1.3", and `identity` a Certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.load_verify_locations(authority().cert)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if version:
        context.minimum_version = context.maximum_version = ssl.TLSVersion["TLSv" + version.replace(".", "_")]
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    if alpn:
        context.set_alpn_protocols(alpn)
    return context


def server_context(identity=None, alpn=None, client_ca=None):
    """Serves certificate() by default. With `client_ca`, an authority, it requires client certificates."""
    identity = identity or certificate()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    context.load_cert_chain(identity.cert, identity.key)
    if client_ca:
        context.load_verify_locations(client_ca.cert)
        context.verify_mode = ssl.CERT_REQUIRED
    if alpn:
        context.set_alpn_protocols(alpn)
    return context


def connect(address, name=HOST, context=None, session=None, first=b"", **options):
    """A Peer after its handshake, with client_context's keywords. `first` is sent before it, in the clear.

    Reading to the end raises SSLError unless close_notify came.
    """
    sock = net.connect(address)
    sock.sendall(first)
    context = context or client_context(**options)
    return Peer(context.wrap_socket(sock, server_hostname=name, session=session, suppress_ragged_eofs=False))


def accept(peer, context=None):
    """Shakes hands as the server on a Peer from which nothing more than was sent in the clear has been read."""
    peer.sock = (context or server_context()).wrap_socket(peer.sock, server_side=True, suppress_ragged_eofs=False)
    return peer


def client_hello(name=HOST):
    """The first record that a real client sends."""
    outgoing = ssl.MemoryBIO()
    try:
        client_context(verify=False).wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError:
        pass
    return outgoing.read()


class _Secured:
    """A backend behind TLS, with server_context's keywords. `server_names` has the SNI of each handshake."""

    def __init__(self, name, address, **options):
        self.server_names = []
        self._context = server_context(**options)
        self._context.sni_callback = lambda _socket, asked, _context: self.server_names.append(asked)
        super().__init__(name, address)

    def _serve(self, peer):
        # The handshake gets a copy of the socket, so that kill() can shut the original at any moment.
        with Peer(peer.sock.dup()) as secured:
            accept(secured, self._context).sock.settimeout(None)
            super()._serve(secured)


class HttpsBackend(_Secured, HttpBackend):
    pass


class TlsBackend(_Secured, TcpBackend):
    pass
