"""Starting, timing and stopping the benchmark's own processes."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE_SECONDS = 10


class Failed(Exception):
    """A measurement cannot be trusted. The message says why."""


def run_tool(work: Callable[[Path], bool]) -> None:
    """Gives `work` a scratch folder, and exits with whether it succeeded."""
    for stop in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))  # unwinds, which stops the children
    try:
        with tempfile.TemporaryDirectory(prefix="ringway-bench-") as scratch:
            sys.exit(0 if work(Path(scratch)) else 1)
    except Failed as failure:
        sys.exit(f"bench: {failure}")


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Failed(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.01)


@dataclass(frozen=True)
class Process:
    child: "subprocess.Popen[str]"
    log: Path

    def check_running(self) -> None:
        if self.child.poll() is not None:
            raise Failed(f"{self.log.stem} exited with {self.child.returncode}: {self.log.read_text()[-1000:].strip()}")

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        def met() -> bool:
            self.check_running()
            return condition()

        wait_until(met, what)

    def sockets(self) -> int:
        """How many it has open."""
        count = 0
        for descriptor in Path(f"/proc/{self.child.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                count += os.readlink(descriptor).startswith("socket:")
        return count

    def family(self) -> list[int]:
        """Its id and those of its descendants."""
        members = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                if os.getsid(int(entry.name)) == self.child.pid:
                    members.append(int(entry.name))
        return sorted(members)


@contextmanager
def running(command: list[str], core: int | str, log: Path, talk: bool = False) -> Iterator[Process]:
    """Runs a command on the given cores, in a session of its own. With `talk`, its input and output are pipes."""
    # The kernel ends it even if the benchmark itself is killed.
    pinned = ["setpriv", "--pdeathsig", "TERM", "taskset", "--cpu-list", str(core), *command]
    with log.open("w") as output, subprocess.Popen(
        pinned,
        stdin=subprocess.PIPE if talk else subprocess.DEVNULL,
        stdout=subprocess.PIPE if talk else output,
        stderr=output,
        text=True,
        start_new_session=True,
    ) as child:
        try:
            yield Process(child, log)
        finally:
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(PATIENCE_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


@dataclass(frozen=True)
class CpuTime:
    seconds: float  # from the scheduler, to the nanosecond
    user_ticks: int  # sampled, so good only for the split
    kernel_ticks: int


def cpu_time(pids: list[int]) -> CpuTime:
    nanoseconds = user = kernel = 0
    for pid in pids:
        for thread in Path(f"/proc/{pid}/task").iterdir():
            nanoseconds += int((thread / "schedstat").read_text().split()[0])
        after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        user += int(after_name[11])
        kernel += int(after_name[12])
    return CpuTime(nanoseconds / 1e9, user, kernel)


def free_ports(count: int) -> list[int]:
    """Ports below the ephemeral range, which the load's own connections can use up."""
    ports: list[int] = []
    for port in random.sample(range(20000, 32768), 1000 + 2 * count):
        with suppress(OSError), socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            tcp.bind((HOST, port))
            udp.bind((HOST, port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise Failed("found no free ports")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
