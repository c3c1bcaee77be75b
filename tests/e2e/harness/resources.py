"""What the proxy uses of the machine, caps on that, and what it sheds."""

import fcntl
import os
import struct
import termios
from collections import Counter
from pathlib import Path

import pytest

from harness.sanitizers import SANITIZED

KIB, MIB = 2**10, 2**20
# A command that runs its arguments with memory and CPU time capped. A sanitizer maps terabytes.
CAPPED = ["prlimit", "--cpu=60"] if SANITIZED else ["prlimit", "--cpu=10", f"--as={1024 * MIB}"]
# For the largest inputs, on which a sanitizer spends up to a minute. Touching their memory alone can take seconds.
CAPPED_FOR_BULK = ["prlimit", "--cpu=60", f"--as={1024 * MIB}"]
unsanitized = pytest.mark.skipif(SANITIZED, reason="it runs on a release build, whose memory can be capped")


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def bytes_in_pipes(proxy):
    """Each pipe has two descriptors, and counts once."""
    held = {}
    for link in Path(f"/proc/{proxy.process.pid}/fd").iterdir():
        if link.is_fifo():
            with open(os.open(link, os.O_RDONLY | os.O_NONBLOCK)) as pipe:
                held[link.readlink()] = struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]
    return sum(held.values())


def shed(proxy):
    """The counts that are not 0, by limit and kind."""
    counts = Counter()
    for labels, count in proxy.metrics().series("ringway_listener_shed_total"):
        counts[labels["limit"], labels["kind"]] += count
    return dict(+counts)
