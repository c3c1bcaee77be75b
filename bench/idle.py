"""Measuring the process memory that an idle connection holds. The kernel's memory for its sockets is left out."""

import re
import select
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

from bench.client import connect
from bench.processes import Failed
from bench.proxies import PEERS, Proxy, Ringway
from bench.report import Findings
from bench.rig import Rig, Site
from bench.visitors import BROWSER_FIELDS, Visitor, make_visitors
from bench.workloads import KIB, Workload

CONNECTIONS = 5000
WARM_UP_CONNECTIONS = 200
SILENCE_SECONDS = 3
AT_ONCE = 3  # proxies that share one silence; the benchmark holds all their connections
CASES = [Workload("http", "http", CONNECTIONS), Workload("tcp", "tcp", CONNECTIONS)]


def resident_bytes(site: Site) -> int:
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in site.proxy.family())
    return KIB * sum(map(int, re.findall(r"^Rss: +(\d+)", rollups, re.MULTILINE)))


def visit(stack: ExitStack, site: Site, visitor: Visitor) -> HTTPConnection:
    """Makes one request on a new connection, which stays open."""
    connection = stack.enter_context(connect(site.setup.port))
    fields = {name: value for name, _, value in (field.partition(": ") for field in BROWSER_FIELDS)}
    connection.request("GET", visitor.path, headers=fields | {"Host": visitor.host, "Cookie": visitor.cookies})
    response = connection.getresponse()
    if response.status != 200 or len(response.read()) != site.setup.workload.reply_bytes or response.will_close:
        raise Failed(f"a request got {response.status}, a short reply or a close")
    return connection


def bytes_per_connection(rig: Rig, proxies: list[Proxy], workload: Workload) -> dict[str, float]:
    visitors = make_visitors(WARM_UP_CONNECTIONS + CONNECTIONS, workload.path)
    with ExitStack() as stack:
        sites = {proxy.name: stack.enter_context(rig.site(proxy, workload)) for proxy in proxies}
        closed = select.poll()

        def sizes_after(group: list[Visitor]) -> dict[str, int]:
            for site in sites.values():
                for visitor in group:
                    closed.register(visit(stack, site, visitor).sock, select.POLLIN)
            time.sleep(SILENCE_SECONDS)
            return {name: resident_bytes(site) for name, site in sites.items()}

        # After the first group, what is set up on first use has been.
        before, after = sizes_after(visitors[:WARM_UP_CONNECTIONS]), sizes_after(visitors[WARM_UP_CONNECTIONS:])
        if lost := closed.poll(0):
            raise Failed(f"{len(lost)} idle connections were closed")
    return {name: (after[name] - before[name]) / CONNECTIONS for name in sites}


def measure_idle(rig: Rig, proxies: list[Proxy], rounds: int, seconds: float) -> Findings:
    """Memory repeats, so it takes one round."""
    proxies = [proxy for proxy in proxies if isinstance(proxy, Ringway) or proxy.name in PEERS]
    findings = Findings([f"bytes of resident memory for each of {CONNECTIONS} connections, after one request"])
    for workload in CASES:
        sizes: dict[str, float] = {}
        for first in range(0, len(proxies), AT_ONCE):
            sizes |= bytes_per_connection(rig, proxies[first:first + AT_ONCE], workload)
        better = min((name for name in PEERS if name in sizes), key=sizes.__getitem__, default=None)
        lead = sizes[better] / sizes[Ringway.name] if better and sizes.get(Ringway.name, 0) > 0 else None
        findings.rows.append({"name": workload.name, "bytes": sizes, "better_peer": better, "lead": lead})
        findings.lines.append(f"  {workload.name:<6}" + ", ".join(f"{name} {size:.0f}" for name, size in sizes.items()))
        if lead:
            findings.lines.append(f"        Ringway's connections per byte: {lead:.2f} times {better}'s")
    return findings
