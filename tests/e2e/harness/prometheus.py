"""A real Prometheus on loopback."""

import json
import subprocess
from urllib.parse import urlencode

from harness import net
from harness.peer import Peer
from harness.wait import PATIENCE, wait_until


class Prometheus:
    """Runs with `config`, the configuration file as a dict."""

    def __init__(self, directory, config):
        self._address = net.free_address()
        (directory / "prometheus.yml").write_text(json.dumps(config))
        self._process = subprocess.Popen(
            ["prometheus", f"--config.file={directory}/prometheus.yml", f"--storage.tsdb.path={directory}/data",
             f"--web.listen-address={self._address}"], stdin=subprocess.DEVNULL)

    def close(self):
        self._process.kill()
        self._process.wait(PATIENCE)

    def query(self, expression):
        """The (labels, value) of each series. There are none while Prometheus starts."""
        assert self._process.poll() is None, "Prometheus ended"
        try:
            with Peer(net.connect(self._address)) as client:
                answer = client.fetch(f"/api/v1/query?{urlencode({'query': expression})}", host=self._address)
        except ConnectionError:
            return []
        if answer.status == 503:
            return []
        assert answer.status == 200, (expression, answer.body)
        return [(found["metric"], float(found["value"][1])) for found in json.loads(answer.body)["data"]["result"]]

    def wait_for(self, expression):
        """query(), once it finds something. Prometheus takes five seconds to find even a static target."""
        return wait_until(lambda: self.query(expression), f"data for {expression}", timeout=6 * PATIENCE)
