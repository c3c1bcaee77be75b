"""The binary that an upgrade finds, and a service manager's end of the notify protocol."""

import os
import shlex
import socket
import struct

from harness.proxy import BINARY
from harness.wait import PATIENCE, wait_until


class Installation:
    """Makes a proxy that has not started yet run through a symlink, which can then be pointed elsewhere."""

    def __init__(self, proxy):
        self._directory = proxy.directory
        self.link = proxy.program = proxy.directory / "ringway"
        self.point_at(BINARY)

    def point_at(self, target):
        self.link.unlink(missing_ok=True)
        self.link.symlink_to(target)

    def install_script(self, text, mode=0o755):
        script = self._directory / "script"
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(mode)
        self.point_at(script)


class Gate:
    """Holds an upgrade up just before its new process executes the binary."""

    def __init__(self, proxy, installation):
        self._pipe = proxy.directory / "gate"
        self._reached = proxy.directory / "reached"
        os.mkfifo(self._pipe)
        self._installation = installation

    def close(self):
        self._installation.install_script(
            f'touch {self._reached}; read word < {self._pipe}; exec {shlex.quote(str(BINARY))} "$@"')

    def wait_until_reached(self):
        wait_until(self._reached.exists, "the new process to start")

    def open(self):
        self._pipe.write_text("go\n")


class Notices:
    """What the proxy's processes tell systemd: `heard` has a (pid, line) for each line that wait_for() has read."""

    def __init__(self, proxy):
        self.heard = []
        proxy.env["NOTIFY_SOCKET"] = str(proxy.directory / "notify")
        self._sock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._sock.settimeout(PATIENCE)
        self._sock.bind(proxy.env["NOTIFY_SOCKET"])

    def wait_for(self, pid, line):
        while (pid, line) not in self.heard:
            text, [(_, _, credentials)], _, _ = self._sock.recvmsg(4096, 256)
            self.heard += [(struct.unpack("iII", credentials)[0], each) for each in text.decode().splitlines()]

    def close(self):
        self._sock.close()
