"""Counting what Ringway does for each request: system calls, allocations and instructions in user space.

Each is the difference between a short run and a long one, which takes out starting, connecting and stopping. The tools
slow the proxy, so its loop turns are as full as they get, and calls made once a turn are at their fewest. Keys are
sampled by time, so far more of the requests pay for that than would at full speed.
"""

import re
import tempfile
import time
from abc import abstractmethod
from collections import Counter
from dataclasses import replace
from pathlib import Path

from bench.processes import Failed, wait_until
from bench.proxies import Proxy, Ringway, Setup
from bench.report import Findings
from bench.rig import Rig
from bench.workloads import WORKLOADS, Workload

PATHS = ["http-64", "http-close", "https-256", "http2", "tcp-256", "udp"]
MOST_CONNECTIONS = 64  # so that the short run opens as many backend connections as the long one
SHORT_REQUESTS, MORE_REQUESTS = 3000, 6000
LOAD_SECONDS = 60
LEAST_SHOWN = 0.005
ALLOCATION = r"^cfn=(?:malloc|calloc|realloc|memalign|aligned_alloc|posix_memalign)(?:'\d+)?\ncalls=(\d+)"


class Watched(Ringway):
    """Ringway under a tool, which writes its counts to a file as the process ends."""

    tool: str
    last_line: str

    def __init__(self, ringway: Proxy, file: Path) -> None:
        super().__init__(Path(self.tool))
        self.ringway = ringway
        self.file = file

    @abstractmethod
    def options(self) -> list[str]:
        """The tool's."""

    @abstractmethod
    def parse(self, text: str) -> Counter[str]:
        """The counts in the tool's file."""

    def arguments(self, setup: Setup) -> list[str]:
        return [*self.options(), str(self.ringway.program), *self.ringway.arguments(setup)]

    def counts(self) -> Counter[str]:
        wait_until(lambda: bool(re.search(self.last_line, self.file.read_text())), f"the counts of {self.tool}")
        return self.parse(self.file.read_text())


class Strace(Watched):
    tool = "strace"
    last_line = r"total.*\n$"

    def options(self) -> list[str]:
        # As a grandchild in a group of its own, it leaves signals to the proxy and outlives it.
        return ["-DD", "-f", "-c", "--summary-columns=name,calls,errors", f"--output={self.file}"]

    def parse(self, text: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for name, calls, errors in re.findall(r"^(?!total)(\w+) +(\d+) *(\d*)$", text, re.MULTILINE):
            counts[name] = int(calls) - int(errors or 0)
            counts[f"failed {name}"] = int(errors or 0)
        return counts


class Callgrind(Watched):
    tool = "valgrind"
    last_line = r"\ntotals: \d+\n"

    def options(self) -> list[str]:
        return ["--tool=callgrind", "--compress-strings=no", f"--callgrind-out-file={self.file}"]

    def parse(self, text: str) -> Counter[str]:
        return Counter(
            instructions=int(text.rpartition("totals:")[2]),
            allocations=sum(map(int, re.findall(ALLOCATION, text, re.MULTILINE))),
        )


def count_run(rig: Rig, ringway: Proxy, kind: type[Watched], workload: Workload, least: int) -> Counter[str]:
    """What the tool counted over at least so many requests, and under `requests` how many there were."""
    with tempfile.NamedTemporaryFile(prefix="ringway-bench-") as file:
        watched = kind(ringway, Path(file.name))
        with rig.site(watched, workload) as site:
            with rig.load(site, LOAD_SECONDS) as load:
                while sum(site.answered()) < least:
                    site.proxy.check_running()
                    load.process.check_running()
                    time.sleep(0.02)
                load.finish()
            requests = sum(site.answered())
        return watched.counts() + Counter(requests=requests)


def per_request(rig: Rig, ringway: Proxy, kind: type[Watched], workload: Workload) -> dict[str, float]:
    short = count_run(rig, ringway, kind, workload, SHORT_REQUESTS)
    more = count_run(rig, ringway, kind, workload, short["requests"] + MORE_REQUESTS) - short
    if not (requests := more.pop("requests", 0)):
        raise Failed("the long run had no more requests than the short one")
    return {name: count / requests for name, count in more.most_common()}


def measure_counts(rig: Rig, proxies: list[Proxy], rounds: int, seconds: float) -> Findings:
    """Counts repeat, so they take one round."""
    findings = Findings(["for each request"])
    for name in PATHS:
        workload = replace(WORKLOADS[name], connections=min(WORKLOADS[name].connections, MOST_CONNECTIONS))
        for ringway in (proxy for proxy in proxies if isinstance(proxy, Ringway)):
            calls = per_request(rig, ringway, Strace, workload)
            work = {"instructions": 0.0, "allocations": 0.0} | per_request(rig, ringway, Callgrind, workload)
            shown = {call: count for call, count in calls.items() if count >= LEAST_SHOWN}
            total = sum(calls.values())
            findings.rows.append({"name": name, "proxy": ringway.name, "system_calls": total, "by_call": shown} | work)
            findings.lines += [
                f"  {name:<12}{ringway.name:<9}{work['instructions']:>7.0f} instructions, "
                f"{work['allocations']:.2f} allocations, {total:.2f} system calls",
                " " * 14 + ", ".join(f"{call} {count:.2f}" for call, count in shown.items()),
            ]
    return findings
