"""The binary under test: configuring, starting, watching and stopping it."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import net, orphans
from harness.config import render
from harness.metrics import Metrics
from harness.peer import Peer
from harness.wait import PATIENCE, wait_until

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("RINGWAY_BINARY", REPOSITORY / "build/check/ringway")).absolute()


class Ringway:
    """One `ringway run`, with its configuration, log and control socket in a directory of its own.

    `config` is the dict last written. To change it: edit it, write_config(), then command("reload") or signal().
    `process` is the one in charge, and `replaced` has those before it. `program` is what start() runs.
    `caps` is a command through which the proxy and its commands run, such as resources.CAPPED.
    """

    def __init__(self, directory, config, caps=()):
        self.caps = caps
        self.directory = directory
        self.config_path = directory / "ringway.yaml"
        self.env = {**os.environ, "XDG_RUNTIME_DIR": str(directory)}
        self.env.pop("NOTIFY_SOCKET", None)
        self.program = BINARY
        self.process = None
        self.replaced = []
        self._log_path = directory / "log"
        self._log_path.touch()
        self._clients = []
        self._defaults = {"workers": 2, "admin": {"listen": net.free_address()}, "stop": {"timeout": "200ms"}}
        self.write_config(config)

    # Configuration

    def write_config(self, config=None):
        """Writes `config`, or self.config again. Sections `workers`, `admin` and `stop` are added if it has none."""
        if config is not None:
            self.config = {**self._defaults, **config}
        self.write_file(render(self.config))

    def write_file(self, content):
        """Replaces the configuration file with this text or these bytes, by an atomic rename."""
        draft = self.directory / "draft"
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(self.config_path)

    def reload(self, config=None):
        """write_config(), then a `ringway reload` that must succeed."""
        self.write_config(config)
        result = self.command("reload")
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    # The process

    def start(self, wait=True, through=(), **popen_options):
        """`through` is a command that executes the rest of its arguments."""
        orphans.adopt_orphans()
        with self._log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.caps, *through, self.program, "run", "--config", self.config_path],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env, **popen_options)
        if wait:
            wait_until(self._has_started, lambda: f"/ready; the log has:\n{self.log}")
        return self

    def _has_started(self):
        assert self.process.poll() is None, f"exited with {self.process.returncode}:\n{self.log}"
        return self.is_ready()

    def command(self, name, *args):
        """Runs `ringway NAME --config FILE ARGS` to its end, and returns the CompletedProcess, with text."""
        return subprocess.run(
            [*self.caps, BINARY, name, "--config", self.config_path, *args],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, env=self.env, timeout=2 * PATIENCE)

    def upgrade(self, *args):
        """write_config(), then a `ringway upgrade` that must succeed. Returns the old process."""
        self.write_config()
        result = self.command("upgrade", *args)
        assert result.returncode == 0, result.stdout + result.stderr
        return self.follow_upgrade()

    def follow_upgrade(self):
        """Waits until another process is in charge, and makes it `process`. Returns the old one."""
        def successor():
            result = self.command("status", "--json")
            assert result.returncode == 0, result.stderr
            pid = json.loads(result.stdout)["pid"]
            return pid != self.process.pid and pid

        self.replaced.append(self.process)
        self.process = orphans.Orphan(wait_until(successor, lambda: f"a new process; the log has:\n{self.log}"))
        return self.replaced[-1]

    def signal(self, number):
        self.process.send_signal(number)

    def wait_for_exit(self):
        """The exit status, which is then the test's to judge: close() no longer does."""
        status = self.process.wait(PATIENCE)
        self.process = None
        return status

    def close(self):
        """Closes the clients and stops the process, which must have lived until now and must exit with 0.

        So must those in `replaced`, and no other may be left.
        """
        for client in self._clients:
            client.close()
        try:
            if self.process is not None:
                self._stop()
            statuses = [old.wait(PATIENCE) for old in self.replaced]
            assert not any(statuses), f"the old processes exited with {statuses}:\n{self.log}"
            wait_until(lambda: not self.processes(), "every process to end")
        finally:
            for pid in self.processes():
                os.kill(pid, signal.SIGKILL)

    def processes(self):
        """The ids of all that run with this file, commands too."""
        return orphans.running_with(self.config_path)

    def _stop(self):
        assert self.process.poll() is None, f"ended by itself with {self.process.returncode}:\n{self.log}"
        self.signal(signal.SIGTERM)
        try:
            status = self.wait_for_exit()
        except subprocess.TimeoutExpired:
            self.process.kill()
            status = self.wait_for_exit()
        assert status == 0, f"exited with {status} after SIGTERM:\n{self.log}"

    def resident_bytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def open_descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    # The log

    @property
    def log(self):
        return self._log_path.read_text(errors="replace")

    def wait_for_log(self, pattern, count=1):
        """Waits until `count` lines match the regular expression, and returns all that do."""
        def matching():
            lines = [line for line in self.log.splitlines() if re.search(pattern, line)]
            return lines if len(lines) >= count else None

        return wait_until(matching, lambda: f"{count} of {pattern!r} in the log:\n{self.log}")

    # Traffic

    def address(self, listener="web"):
        return net.Address.parse(str(self.config["listeners"][listener]["listen"]))

    def connect(self, listener="web", source=None):
        """A client, which is closed when the test ends. `source` is the 127.x.y.z to come from."""
        self._clients.append(Peer(net.connect(self.address(listener), source)))
        return self._clients[-1]

    def fetch(self, *args, listener="web", source=None, **options):
        """One request on a connection of its own, with the arguments of messages.request."""
        with self.connect(listener, source) as client:
            return client.fetch(*args, **options)

    # The admin port

    @property
    def admin_address(self):
        return net.Address.parse(str(self.config["admin"]["listen"]))

    def admin(self, target, *fields, **options):
        with Peer(net.connect(self.admin_address)) as client:
            return client.fetch(target, *fields, host=self.admin_address, **options)

    def is_ready(self):
        try:
            return self.admin("/ready").status == 200
        except ConnectionError:
            return False

    def metrics(self):
        response = self.admin("/metrics")
        assert response.status == 200
        return Metrics(response.body.decode())

    def wait_for_metric(self, name, expected, /, **labels):
        """Waits until some series are selected and their sum equals `expected`, or satisfies it if it is a function.

        Returns that scrape.
        """
        def reached():
            metrics = self.metrics()
            total = metrics.total(name, **labels)
            holds = expected(total) if callable(expected) else total == expected
            return metrics if holds and metrics.series(name, **labels) else None

        return wait_until(reached, lambda: f"{name}{labels} to be {expected}, of {self.metrics().series(name)}")
