"""Named backends that answer by themselves, a thread to a connection, and can be killed and restarted in place."""

import socket
import threading
from contextlib import suppress

from harness import messages, net
from harness.peer import Peer
from harness.wait import PATIENCE


class _Server:
    """Listens from the moment it is made. `accepted` counts connections, health checks' too, across restarts."""

    def __init__(self, name, address):
        self.name = name
        self.address = address
        self.accepted = 0
        self._open = {}
        self._listener = None
        self.start()

    @property
    def open_connections(self):
        return len(self._open)

    def start(self):
        """Listens again after kill(), on the same address."""
        assert self._listener is None, f"{self.name} is running"
        self._listener = net.listen(self.address)
        self._acceptor = threading.Thread(target=self._accept_all, daemon=True)
        self._acceptor.start()

    def kill(self):
        """As if the process died: when this returns, connects are refused and every connection is closed."""
        if self._listener is None:
            return
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join(PATIENCE)
        self._listener.close()
        self._listener = None
        connections = self._open.copy()
        for peer in connections:
            with suppress(OSError):
                peer.sock.shutdown(socket.SHUT_RDWR)
        self._wake()
        for thread in connections.values():
            thread.join(PATIENCE)

    def _accept_all(self):
        with suppress(OSError):
            while True:
                peer = Peer(self._listener.accept()[0])
                self.accepted += 1
                self._open[peer] = thread = threading.Thread(target=self._run, args=(peer,), daemon=True)
                thread.start()

    def _run(self, peer):
        try:
            with peer, suppress(OSError):
                peer.sock.settimeout(None)
                self._serve(peer)
        finally:
            del self._open[peer]

    def _wake(self):
        """Frees the threads that wait on something other than their socket."""

    def _serve(self, peer):
        raise NotImplementedError


class HttpBackend(_Server):
    """Answers every request with its name, in X-Backend (Response.backend) and as the body.

    requests, checks   what it has received; `checks` has those for `health_path`, and `requests` the others
    status             of its answers, and `health_status` of those to checks
    handler            if set, handler(request) gives the bytes to answer with, or None to close instead
    hold(), release()  between them, requests are recorded but not answered; checks still are
    """

    def __init__(self, name, address):
        self.requests = []
        self.checks = []
        self.status = 200
        self.health_path = "/healthz"
        self.health_status = 200
        self.handler = None
        self._released = threading.Event()
        self._released.set()
        super().__init__(name, address)

    def hold(self):
        self._released.clear()

    def release(self):
        self._released.set()

    def _wake(self):
        self.release()

    def _serve(self, peer):
        while True:
            request = peer.read_request_head()
            if request.has_token("Expect", "100-continue"):
                peer.respond(100, body=None)
            answer = self._answer(peer.read_body(request))
            if answer is None:
                return
            peer.send(answer)
            if request.has_token("Connection", "close") or request.version == "HTTP/1.0":
                return

    def _answer(self, request):
        if request.target == self.health_path:
            self.checks.append(request)
            return self._named(request, self.health_status)
        self.requests.append(request)
        self._released.wait()
        return self.handler(request) if self.handler else self._named(request, self.status)

    def _named(self, request, status):
        body = self.name.encode()
        answer = messages.response(status, f"X-Backend: {self.name}", body=body)
        return answer.removesuffix(body) if request.method == "HEAD" or status in (204, 304) else answer


class TcpBackend(_Server):
    """Greets with its name and a newline, then echoes until the client finishes.

    received   a bytearray for each connection, of what has come on it so far
    greeting   what it sends first
    """

    def __init__(self, name, address):
        self.received = []
        self.greeting = f"{name}\n".encode()
        super().__init__(name, address)

    def _serve(self, peer):
        self.received.append(received := bytearray())
        peer.send(self.greeting)
        while data := peer.read_some():
            received += data
            peer.send(data)


def greeter(peer):
    """The name of the TcpBackend that a new connection reached."""
    return peer.read_until(b"\n").decode()
