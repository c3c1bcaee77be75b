"""Name servers on loopback that ask nobody else. A configuration with a host name lists one in `dns.servers`."""

import os
import shutil
import signal
import socket
import subprocess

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
        program = shutil.which("dnsmasq", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "dnsmasq is missing: install dnsmasq-base"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [program, "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/",
                 "--bind-interfaces", f"--listen-address={self.address.host}", f"--port={self.address.port}",
                 f"--addn-hosts={self._hosts}", "--log-facility=-"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, "LC_ALL": "C"})

    def publish(self, records):
        """Replaces all records with these: for each name, a list of IP addresses."""
        self._wait_for_reads(1)
        reads = self._reads()
        self._hosts.write_text("".join(f"{ip} {name}\n" for name, ips in records.items() for ip in ips))
        self._process.send_signal(signal.SIGHUP)
        self._wait_for_reads(reads + 1)

    def close(self):
        self._process.kill()
        self._process.wait(PATIENCE)

    def _reads(self):
        return self._log.read_text().count(f"read {self._hosts}")

    def _wait_for_reads(self, count):
        wait_until(lambda: self._reads() >= count, lambda: f"dnsmasq to read its records:\n{self._log.read_text()}")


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
