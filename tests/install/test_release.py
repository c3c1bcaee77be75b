"""What only a release build can show: its hardening, and how much memory it takes."""

import os
import platform
import re
import sys

import pytest

from harness.proxy import REPOSITORY
from machine import succeed


@pytest.fixture
def binary(prefix):
    return prefix / "bin/ringway"


@pytest.mark.parametrize("pattern", [
    pytest.param(r"FLAGS_1.*\bPIE\b", id="position-independent"),
    pytest.param(r"GNU_RELRO", id="read-only relocations"),
    pytest.param(r"BIND_NOW", id="immediate binding"),
    pytest.param(r"GNU_STACK.* RW  ", id="no executable stack"),
    pytest.param(r"__stack_chk_fail", id="stack protector"),
    pytest.param(r"__mem\w+_chk", id="fortified calls"),
])
def test_the_binary_is_hardened(binary, pattern):
    assert re.search(pattern, succeed("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", binary))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 instructions")
def test_the_code_marks_its_branch_targets_and_probes_large_frames(binary):
    code = binary.read_bytes()
    assert code.count(bytes.fromhex("f30f1efa")) > 100  # endbr64
    assert bytes.fromhex("4881ec00100000 48830c2400") in code  # sub $4096, %rsp; orq $0, (%rsp)


def test_memory_stays_within_its_bounds(binary):
    succeed(sys.executable, "-m", "pytest", "tests/e2e", "-m", "memory", "--numprocesses", "3",
            cwd=REPOSITORY, env={**os.environ, "RINGWAY_BINARY": str(binary)}, timeout=600)
