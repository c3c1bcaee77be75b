"""`ringway demo` measures its tour, and then serves what it says to try."""

import re
import signal
import subprocess
from pathlib import Path

from harness.proxy import BINARY
from harness.wait import wait_until


def test_the_tour_shows_that_only_the_dead_backends_keys_move():
    tour = subprocess.run([BINARY, "demo", "--once"], capture_output=True, text=True, timeout=60, check=True).stdout
    held = int(re.search(r"\bc (\d+)", tour)[1])
    assert 200 < held < 300
    assert "Sent again, 1000 reach" in tour
    assert re.search(rf"ring: +{held} keys moved .*, 0 of them between healthy backends; 0 requests failed", tour)
    assert int(re.search(r"modulo: +(\d+) keys", tour)[1]) > 2 * held
    assert "1000 keys are where they began" in tour


def test_the_suggestions_work_and_ctrl_c_cleans_up(cleanup):
    demo = cleanup.enter_context(subprocess.Popen([BINARY, "demo"], stdout=subprocess.PIPE, text=True))
    cleanup.callback(demo.kill)
    lines = []
    for line in demo.stdout:
        lines.append(line.strip())
        if line.endswith(".log\n"):
            break
    answers = [subprocess.check_output(line, shell=True, text=True) for line in lines if line.startswith("curl")]
    assert re.fullmatch(r"[a-d]\n", answers[0])
    assert "ringway_backend_keyspace_ratio" in answers[2]

    config, log = map(Path, lines[-2:])
    config.write_text(config.read_text().replace("# - {name: e", "- {name: e"))
    wait_until(lambda: re.search(r"pool app: added e; moved (19|20)\.\d% of keys", log.read_text()))

    demo.send_signal(signal.SIGINT)
    assert demo.wait(timeout=30) == 0
    assert not config.parent.exists()
