"""Backends that do nothing by themselves. They cannot answer health checks: use `health: {type: none}`."""

from harness import net
from harness.peer import Peer, is_readable
from harness.wait import PATIENCE, wait_until


class ScriptedBackend:
    """A listening socket. The test accepts each connection and plays the backend on the Peer that it gets."""

    def __init__(self, name, address, backlog=512):
        self.name = name
        self.address = address
        self._peers = []
        self._listener = net.listen(address, backlog)
        self._listener.settimeout(PATIENCE)

    def accept(self):
        self._peers.append(Peer(self._listener.accept()[0]))
        return self._peers[-1]

    def accept_request(self):
        """The next connection, and the whole first request on it."""
        peer = self.accept()
        return peer, peer.read_request()

    def is_quiet(self, seconds=0):
        """Whether no connection waits to be accepted, and none comes for this long."""
        return not is_readable(self._listener, seconds)

    def stop_listening(self):
        """Refuses connections from now on. Accepted ones stay open."""
        self._listener.close()

    def close(self):
        self.stop_listening()
        for peer in self._peers:
            peer.close()


class Blackhole(ScriptedBackend):
    """A TCP address where connects hang: its accept queue is full, so the kernel drops every SYN."""

    def __init__(self, name, address):
        super().__init__(name, address, backlog=0)
        self._peers.append(Peer(net.connect(address)))
        assert not self.is_quiet(PATIENCE)


def next_called(backends):
    """Waits for a connection to one of these, and returns that backend with the connection still to be accepted."""
    return wait_until(lambda: next((backend for backend in backends if not backend.is_quiet()), None), "a connection")
