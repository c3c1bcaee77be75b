"""Measuring how long requests take when they arrive at a fixed rate, whether or not earlier ones were answered."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field, fields, replace

from bench.generators import write_requests
from bench.processes import PATIENCE_SECONDS, Failed, cpu_time, running
from bench.proxies import PEERS, Proxy, Ringway
from bench.report import Findings, Spread
from bench.rig import Rig, Site
from bench.workloads import WORKLOADS

PACED_LOAD = "bench_paced_load"
SMALL, BULK = WORKLOADS["http-256"], replace(WORKLOADS["http-1m"], connections=4)
LIGHT_RATE = 5000
FLAT_OUT = 0
NEAR_SATURATION = 0.85  # of the better peer's rate when flat out
FLAT_OUT_SECONDS = 0.5
TIMED_SHARE = 0.75  # of --seconds, since each run also warms up
WAITS = ["p50_ms", "calm_p99_ms", "p99_ms"]
ROW = "  {:<9}{:>9}{:>26}{:>26}{:>28}{:>9}{:>6}{:>9}{:>8}"


@dataclass(frozen=True)
class Sample:
    rate: float  # of replies
    p50_ms: float
    calm_p99_ms: float  # the lower quartile of the p99s of slices of a tenth of a second
    p99_ms: float
    late_p99_ms: float  # how late the load itself was in sending, which the waits include
    busy: float  # the share of its core that the proxy used
    downloads: float  # bulk ones, each second


@dataclass
class Case:
    name: str
    title: str
    connections: int
    samples: dict[str, dict[int, Sample]] = field(default_factory=dict)  # by proxy and round
    notes: list[str] = field(default_factory=list)

    def spreads(self, proxy: str) -> dict[str, Spread]:
        samples = self.samples[proxy].values()
        return {each.name: Spread.of(getattr(sample, each.name) for sample in samples) for each in fields(Sample)}

    def against_better_peer(self, figure: str) -> tuple[str | None, Spread | None]:
        """The peer with the least of this figure, and Ringway's over its, round by round."""
        peers = [name for name in PEERS if name in self.samples]
        better = min(peers, key=lambda name: self.spreads(name)[figure].median, default=None)
        ours, theirs = self.samples.get(Ringway.name, {}), self.samples[better] if better else {}
        ratios = [getattr(ours[both], figure) / getattr(theirs[both], figure) for both in ours.keys() & theirs.keys()]
        return better, Spread.of(ratios) if ratios else None


def pace(rig: Rig, site: Site, connections: int, rate: float, seconds: float) -> Sample:
    requests = write_requests(replace(site.setup, workload=SMALL), ["Connection: keep-alive"])
    command = [rig.build / PACED_LOAD, site.setup.port, connections, requests, SMALL.reply_bytes, rate, seconds]
    pids = site.proxy.family()
    answered, cpu, start = sum(site.answered()), cpu_time(pids), time.monotonic()
    with running(list(map(str, command)), rig.load_core, site.setup.folder / "paced.log") as load:
        with suppress(subprocess.TimeoutExpired):
            load.child.wait(seconds + PATIENCE_SECONDS)
    elapsed = time.monotonic() - start
    if load.child.returncode != 0:
        raise Failed(f"the load failed: {load.log.read_text().strip()}")
    summary = json.loads(load.log.read_text())
    return Sample(
        rate=summary["rate"],
        p50_ms=summary["p50_us"] / 1000,
        calm_p99_ms=summary["calm_p99_us"] / 1000,
        p99_ms=summary["p99_us"] / 1000,
        late_p99_ms=summary["late_p99_us"] / 1000,
        busy=(cpu_time(pids).seconds - cpu.seconds) / elapsed,
        downloads=(sum(site.answered()) - answered - summary["requests"]) / elapsed,
    )


@contextmanager
def downloading(rig: Rig, site: Site, seconds: float) -> Iterator[None]:
    """The downloads get only what is left of the load's core, so that small requests do not wait for them there."""
    with rig.load(site, seconds) as load:
        for thread in os.listdir(f"/proc/{load.process.child.pid}/task"):
            os.setpriority(os.PRIO_PROCESS, int(thread), 19)
        yield
        load.finish()


def run_case(rig: Rig, case: Case, sites: dict[str, Site], number: int, rate: float, seconds: float) -> None:
    for name, site in sites.items():
        try:
            with downloading(rig, site, seconds) if site.setup.workload.bulk else nullcontext():
                sample = pace(rig, site, case.connections, rate, seconds)
            case.samples.setdefault(name, {})[number] = sample
        except Failed as failure:
            case.notes.append(f"Round {number} of {name} does not count: {failure}")


def saturating_rate(rig: Rig, case: Case, sites: dict[str, Site], number: int) -> float:
    """Without a peer in the run, the other proxies set it."""
    names = [name for name in sites if name in PEERS] or list(sites)
    samples = {name: pace(rig, sites[name], case.connections, FLAT_OUT, FLAT_OUT_SECONDS) for name in names}
    name, best = max(samples.items(), key=lambda entry: entry[1].rate)
    if best.busy < 0.9:
        case.notes.append(f"In round {number} the load set the rate: flat out, it kept {name} {best.busy:.0%} busy")
    return NEAR_SATURATION * best.rate


def add_case(findings: Findings, case: Case, names: list[str], rounds: int) -> None:
    figures = {name: case.spreads(name) for name in names if name in case.samples}
    findings.complete &= len(figures) == len(names)
    findings.lines += [f" {case.title}, {case.connections} connections"]
    findings.lines += [ROW.format("", "rate", "p50 ms", "calm p99 ms", "p99 ms", "late ms", "busy", "bulk/s", "rounds")]
    for name, of in figures.items():
        cells = [f"{of['rate'].median:.0f}", *(f"{of[figure]:.3f}" for figure in WAITS)]
        cells += [f"{of['late_p99_ms'].median:.3f}", f"{of['busy'].median:.0%}", f"{of['downloads'].median:.0f}"]
        findings.lines += [ROW.format(name, *cells, f"{len(case.samples[name])}/{rounds}")]
    if blurred := [name for name, of in figures.items() if of["late_p99_ms"].median > of["p99_ms"].median / 2]:
        case.notes.append(f"The load's own lateness is over half of the p99 of {', '.join(blurred)}")
    findings.lines += [f"  {note}" for note in case.notes]

    row = asdict(case)
    row["proxies"] = {name: {figure: asdict(spread) for figure, spread in of.items()} for name, of in figures.items()}
    for tail in ["calm_p99", "p99"]:
        better, ratio = case.against_better_peer(f"{tail}_ms")
        if ratio:
            findings.lines += [f"  Ringway's {tail.replace('_', ' ')}: {ratio:.2f} times {better}'s"]
        row[f"{tail}_ratio"] = asdict(ratio) if ratio else None
    findings.rows.append(row)


def measure_latency(rig: Rig, proxies: list[Proxy], rounds: int, seconds: float) -> Findings:
    proxies = [proxy for proxy in proxies if isinstance(proxy, Ringway) or proxy.name in PEERS]
    names = [proxy.name for proxy in proxies]
    if not proxies:
        return Findings(["none of these proxies runs it"])
    seconds *= TIMED_SHARE
    light = Case("light", "Light load", 64)
    heavy = Case("heavy", "Near saturation", SMALL.connections)
    beside = Case("beside-bulk", f"Light load beside {BULK.connections} downloads of 1 MiB", 64)
    for number in range(1, rounds + 1):
        with ExitStack() as stack:
            sites = {proxy.name: stack.enter_context(rig.site(proxy, SMALL)) for proxy in proxies}
            run_case(rig, light, sites, number, LIGHT_RATE, seconds)
            run_case(rig, heavy, sites, number, saturating_rate(rig, heavy, sites, number), seconds)
        with ExitStack() as stack:
            sites = {proxy.name: stack.enter_context(rig.site(proxy, BULK)) for proxy in proxies}
            run_case(rig, beside, sites, number, LIGHT_RATE, seconds)
        proxies = proxies[1:] + proxies[:1]
    findings = Findings(["from when each request was due; late is the p99 of the load's own delay in sending"])
    for case in [light, heavy, beside]:
        add_case(findings, case, names, rounds)
    return findings
