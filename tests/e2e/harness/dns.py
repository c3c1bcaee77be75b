"""Name servers on loopback that ask nobody else. A configuration with a host name lists one in `dns.servers`."""

import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress

from harness import net
from harness.peer import is_readable
from harness.wait import PATIENCE, wait_until


class Dnsmasq:
    """A real dnsmasq. Every name that publish() has not given it does not exist."""

    def __init__(self, directory):
        self.address = net.free_address()
        self._hosts = directory / "hosts"
        self._hosts.touch()
        self._log = directory / "log"
        self._settings = directory / "settings"
        self._settings.touch()
        self._start()

    def _start(self):
        program = shutil.which("dnsmasq", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "dnsmasq is missing: install dnsmasq-base"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [program, "--no-daemon", f"--conf-file={self._settings}", "--no-resolv", "--no-hosts", "--local=/#/",
                 "--bind-interfaces", f"--listen-address={self.address.host}", f"--port={self.address.port}",
                 f"--addn-hosts={self._hosts}", "--log-facility=-"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, "LC_ALL": "C"})

    def publish(self, records):
        """Replaces all address records with these: for each name, a list of IP addresses."""
        self._wait_for_reads(1)
        reads = self._reads()
        self._hosts.write_text("".join(f"{ip} {name}\n" for name, ips in records.items() for ip in ips))
        self._process.send_signal(signal.SIGHUP)
        self._wait_for_reads(reads + 1)

    def publish_services(self, name, records):
        """Replaces all SRV records with these (target, port, priority, weight). It takes a restart."""
        self.close()
        self._settings.write_text("".join(f"srv-host={','.join(map(str, (name, *record)))}\n" for record in records))
        self._start()
        self._wait_for_reads(1)

    def close(self):
        self._process.kill()
        self._process.wait(PATIENCE)

    def _reads(self):
        return self._log.read_text().count(f"read {self._hosts}")

    def _wait_for_reads(self, count):
        wait_until(lambda: self._reads() >= count, lambda: f"dnsmasq to read its records:\n{self._log.read_text()}")


class LossyDns:
    """Passes UDP queries on to a server, but for those of the record type `lost`. `names` has all that were asked."""

    A, AAAA = 1, 28

    def __init__(self, server):
        self.address = net.free_address()
        self.lost = None
        self.names = set()
        self._server = server
        self._sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._sock.bind(self.address.sockaddr)
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def close(self):
        self._sock.sendto(b"", self.address.sockaddr)
        self._thread.join(PATIENCE)
        self._sock.close()

    def _relay(self):
        while True:
            query, client = self._sock.recvfrom(4096)
            if not query:
                return
            labels, rest = [], query[12:]
            while length := rest[0]:
                labels.append(rest[1:length + 1].decode())
                rest = rest[length + 1:]
            self.names = self.names | {".".join(labels)}
            if int.from_bytes(rest[1:3], "big") == self.lost:
                continue
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as upstream, suppress(OSError):
                upstream.settimeout(PATIENCE)
                upstream.connect(self._server.address.sockaddr)
                upstream.send(query)
                self._sock.sendto(upstream.recv(4096), client)


class SilentDns:
    """Takes queries and never answers."""

    def __init__(self):
        self.address = net.free_address()
        self._sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._sock.bind(self.address.sockaddr)

    def was_asked(self):
        return is_readable(self._sock)

    def close(self):
        self._sock.close()
