"""Turning samples into medians, comparisons, text and JSON."""

import os
import platform
import re
import statistics
import subprocess
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from bench.commands import Timing
from bench.measure import PLAIN, Sample, Series
from bench.proxies import PEERS, Proxy, Relay, Ringway
from bench.rig import Rig
from bench.workloads import Workload

ROW = "  {:<9}{:>26}{:>28}{:>28}{:>8}{:>6}{:>8}"
COMMAND_ROW = "  {:<9}{:>9}{:>32}{:>14}{:>20}"


@dataclass(frozen=True)
class Spread:
    median: float
    least: float
    most: float

    @staticmethod
    def of(values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        return Spread(statistics.median(ordered), ordered[0], ordered[-1])

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({self.least:{spec}} to {self.most:{spec}})"


@dataclass
class Findings:
    """What a part of the benchmark other than a workload found, as text and for the JSON file."""

    lines: list[str]
    rows: list[dict[str, object]] = field(default_factory=list)
    complete: bool = True


@dataclass(frozen=True)
class Comparison:
    better_peer: str | None
    lead: Spread | None  # Ringway's requests per CPU-second over that peer's
    above_floor: Spread | None  # Ringway's CPU per request over the relay's, less 1
    feature_cost: Spread | None  # Ringway's CPU per request over its own without the feature, less 1


def spreads(series: Series) -> dict[str, Spread]:
    samples = series.samples.values()
    names = [figure.name for figure in fields(Sample)] if samples else []
    return {name: Spread.of(getattr(sample, name) for sample in samples) for name in names}


def cpu_ratios(top: Series, bottom: Series) -> list[float]:
    """Round by round, since runs of one round are close in time."""
    return [top.samples[n].cpu_us / bottom.samples[n].cpu_us for n in top.samples.keys() & bottom.samples.keys()]


def excess(top: Series, bottom: Series | None) -> Spread | None:
    ratios = cpu_ratios(top, bottom) if bottom else []
    return Spread.of(ratio - 1 for ratio in ratios) if ratios else None


def compare(results: dict[str, Series]) -> Comparison:
    ringway = results.get(Ringway.name, Series())
    peers = [name for name in PEERS if name in results and results[name].samples]
    better = min(peers, key=lambda name: spreads(results[name])["cpu_us"].median, default=None)
    lead = cpu_ratios(results[better], ringway) if better else []
    return Comparison(
        better_peer=better,
        lead=Spread.of(lead) if lead else None,
        above_floor=excess(ringway, results.get(Relay.name)),
        feature_cost=excess(ringway, results.get(PLAIN)),
    )


def row(name: str, series: Series) -> str:
    rounds = f"{len(series.samples)}/{len(series.samples) + len(series.failures)}"
    if not series.samples:
        return ROW.format(name, *["-"] * 5, rounds)
    figures = spreads(series)
    return ROW.format(
        name,
        f"{figures['requests_per_second']:.0f}",
        f"{figures['p99_ms']:.2f}",
        f"{figures['cpu_us']:.2f}",
        f"{figures['kernel_share'].median:.0%}",
        f"{figures['busy'].median:.0%}",
        rounds,
    )


def as_text(workload: Workload, results: dict[str, Series]) -> str:
    streams = f" of {workload.streams} streams" if workload.http2 else ""
    lines = [f"{workload.name}: {workload.connections} connections{streams}"]
    lines += [f"  ({workload.description})"] if workload.description else []
    lines += [ROW.format("", "requests/s", "p99 ms", "CPU us/request", "kernel", "busy", "rounds")]
    lines += [row(name, series) for name, series in results.items()]
    for name, series in results.items():
        lines += [f"  Round {number} of {name} does not count: {why}" for number, why in series.failures.items()]
    comparison = compare(results)
    if comparison.lead:
        lines += [f"  Ringway's requests per CPU-second: {comparison.lead:.2f} times {comparison.better_peer}'s"]
    if comparison.above_floor:
        lines += [f"  Ringway's CPU per request: {comparison.above_floor:+.1%} from the floor"]
    if workload.feature and (cost := comparison.feature_cost):
        most = workload.feature.most_cost
        verdict = "within" if cost.median <= most else "over"
        lines += [f"  Ringway's CPU per request: {cost:+.1%} from the plain case, {verdict} {most:.0%}"]
    return "\n".join(lines)


def as_json(workload: Workload, results: dict[str, Series]) -> dict[str, object]:
    proxies = {
        name: {figure: asdict(spread) for figure, spread in spreads(series).items()} | asdict(series)
        for name, series in results.items()
    }
    feature = type(workload.feature).__name__.lower() if workload.feature else None
    return asdict(workload) | asdict(compare(results)) | {"feature": feature, "proxies": proxies}


def microseconds_per_backend(timing: Timing) -> float:
    return statistics.median(timing.milliseconds) * 1000 / timing.backends


def of_commands(timings: list[Timing]) -> Findings:
    lines = ["elapsed time, and the longest that a steady trickle of requests waited meanwhile"]
    lines += [COMMAND_ROW.format("", "backends", "ms", "us/backend", "longest wait ms")]
    lines += [
        COMMAND_ROW.format(
            timing.command,
            timing.backends,
            f"{Spread.of(timing.milliseconds):.1f}",
            f"{microseconds_per_backend(timing):.1f}",
            f"{timing.longest_wait_ms:.1f}",
        )
        for timing in sorted(timings, key=lambda timing: timing.command)
    ]
    rows = [
        asdict(timing) | asdict(Spread.of(timing.milliseconds)) | {"us_per_backend": microseconds_per_backend(timing)}
        for timing in timings
    ]
    return Findings(lines, rows)


def version(program: Path, flag: str) -> str:
    output = subprocess.run([program, flag], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    return re.split(r"\n| - | Copyright", output)[0]


def environment(rig: Rig, proxies: list[Proxy]) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "hardware": f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, {memory:.0f} GiB",
        "system": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}",
        "cores": f"proxy on {rig.proxy_core}, load and backends on {rig.load_core}",
        "wrk": version(Path("wrk"), "-v"),
        "h2load": version(Path("h2load"), "--version"),
    } | {proxy.name: version(proxy.program, proxy.version_flag) for proxy in proxies if proxy.version_flag}
