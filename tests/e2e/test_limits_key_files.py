"""The limit on a file of keys, at its last good size and its first bad one."""

import json
import subprocess

import pytest

from harness.offline import named, write_config
from harness.proxy import BINARY
from harness.resources import CAPPED, CAPPED_FOR_BULK, MIB, unsanitized
from harness.wait import PATIENCE

pytestmark = pytest.mark.memory

MOST = 512 * MIB
REFUSAL = "the keys are past the limit of 512 MiB"


@pytest.fixture
def keys(private_dir):
    """A path that is gone when the test ends, unlike those in tmp_path."""
    return private_dir() / "keys"


@pytest.fixture
def explain(tmp_path):
    """explain(stdin) gives the exit status and the JSON."""
    config = write_config(tmp_path / "ringway.yaml", named("ab"))

    def run(stdin, caps=CAPPED):
        result = subprocess.run([*caps, BINARY, "explain", "--config", config, "--json", "-"],
                                stdin=stdin, capture_output=True, timeout=6 * PATIENCE)
        assert result.stdout, result.stderr
        return result.returncode, json.loads(result.stdout)

    return run


def fill(path, encoding):
    """512 lines of 1 MiB, each a short key and then blanks."""
    width = MIB // len("k".encode(encoding))
    with path.open("wb") as file:
        for number in range(512):
            file.write((f"k{number}".ljust(width - 2) + "\r\n").encode(encoding))


@unsanitized
@pytest.mark.parametrize("encoding, is_piped", [("utf-8", False), ("utf-8", True), ("utf-16-le", False)])
def test_the_largest_is_read_to_its_end(explain, keys, cleanup, encoding, is_piped):
    fill(keys, encoding)
    stdin = cleanup.enter_context(keys.open("rb"))
    if is_piped:
        stdin = cleanup.enter_context(subprocess.Popen(["cat"], stdin=stdin, stdout=subprocess.PIPE)).stdout
    status, answers = explain(stdin, CAPPED_FOR_BULK)
    assert status == 0 and [answer["key"] for answer in answers] == [f"k{number}" for number in range(512)]


def test_a_larger_file_is_refused_unread(explain, keys):
    with keys.open("w+b") as file:
        file.truncate(MOST + 1)
        assert explain(file) == (1, {"error": f"standard input: {REFUSAL}"})
        assert file.raw.tell() == 0


@unsanitized
def test_a_longer_pipe_is_refused(explain):
    with subprocess.Popen(["head", f"--bytes={MOST + 1}", "/dev/zero"], stdout=subprocess.PIPE) as source:
        assert explain(source.stdout, CAPPED_FOR_BULK) == (1, {"error": f"standard input: {REFUSAL}"})


@unsanitized
def test_keys_that_the_memory_cannot_hold_are_refused(explain, keys):
    keys.write_bytes(b"k\n" * (16 * MIB))
    with keys.open("rb") as file:
        status, answer = explain(file, [*CAPPED, "prlimit", f"--as={256 * MIB}"])
    assert status == 1 and "out of memory" in answer["error"]
