"""Measuring one run, and interleaving runs into rounds."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench.processes import Failed, cpu_time
from bench.proxies import Proxy, Ringway
from bench.rig import Load, Rig
from bench.workloads import Workload

LATENCY_SECONDS = 0.5
WARM_UP_SECONDS = 0.2
TURN_SECONDS = 0.1
PLAIN = "plain"  # Ringway without the workload's feature


@dataclass(frozen=True)
class Entrant:
    """What one line of a workload's results measures."""

    name: str
    proxy: Proxy
    workload: Workload


def entrants_for(workload: Workload, proxies: list[Proxy]) -> list[Entrant]:
    entrants = [Entrant(proxy.name, proxy, workload) for proxy in proxies if proxy.suits(workload)]
    if workload.feature:
        entrants += [Entrant(PLAIN, proxy, workload.plain) for proxy in proxies if proxy.name == Ringway.name]
    return entrants


@dataclass(frozen=True)
class Sample:
    requests_per_second: float
    p99_ms: float  # of a run of its own, from a cold start
    cpu_us: float  # per request
    kernel_share: float
    busy: float  # the cores that the proxy used; well under 1, the load was the limit


@dataclass
class Series:
    """One entrant, by round. A round is in one of the two."""

    samples: dict[int, Sample] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


def check_spread(workload: Workload, answered: list[int]) -> None:
    """The load has one address, so only HTTP has several keys. In a large pool some backends own none of them."""
    expected = workload.backends if workload.protocol == "http" else 1
    reached = sum(count > 0 for count in answered)
    if not 0.8 * expected <= reached <= expected:
        raise Failed(f"requests were not spread by their key: they reached {reached} backends, not {expected}")


class Meter:
    """Counts requests at the backends, so that connecting and hanging up stay outside the timed window."""

    def __init__(self, load: Load, p99_ms: float) -> None:
        self.load = load
        self.p99_ms = p99_ms
        self.seconds = 0.0
        time.sleep(WARM_UP_SECONDS)
        load.pause()
        self.pids = load.site.proxy.family()
        self.answered, self.cpu = load.site.answered(), cpu_time(self.pids)

    def take_turn(self, seconds: float) -> None:
        start = time.monotonic()
        self.load.resume()
        time.sleep(seconds)
        self.load.pause()
        self.seconds += time.monotonic() - start

    def read(self) -> Sample:
        site = self.load.site
        answered = [after - before for before, after in zip(self.answered, site.answered())]
        used = cpu_time(self.pids)
        self.load.finish()
        check_spread(site.setup.workload, answered)
        cpu = used.seconds - self.cpu.seconds
        user = used.user_ticks - self.cpu.user_ticks
        kernel = used.kernel_ticks - self.cpu.kernel_ticks
        return Sample(
            requests_per_second=sum(answered) / self.seconds,
            p99_ms=self.p99_ms,
            cpu_us=cpu * 1e6 / sum(answered),
            kernel_share=kernel / max(user + kernel, 1),
            busy=cpu / self.seconds,
        )


def start_meter(stack: ExitStack, rig: Rig, entrant: Entrant, seconds: float) -> Meter:
    """Latency has a run of its own, since a paused load would spoil it."""
    site = stack.enter_context(rig.site(entrant.proxy, entrant.workload))
    with rig.load(site, LATENCY_SECONDS) as load:
        time.sleep(LATENCY_SECONDS)
        p99_ms = load.finish()
    return Meter(stack.enter_context(rig.load(site, seconds)), p99_ms)


@contextmanager
def noting_failure(series: Series, number: int) -> Iterator[None]:
    try:
        yield
    except (Failed, OSError) as failure:
        series.failures[number] = str(failure)


def measure(rig: Rig, entrants: list[Entrant], rounds: int, seconds: float) -> dict[str, Series]:
    """Each round starts every proxy afresh. Their loads take short turns, since a shared machine's speed drifts."""
    results = {entrant.name: Series() for entrant in entrants}
    turns = math.ceil(seconds / TURN_SECONDS)
    for number in range(1, rounds + 1):
        with ExitStack() as stack:
            meters = {}
            for entrant in entrants:
                with noting_failure(results[entrant.name], number):
                    meters[entrant.name] = start_meter(stack, rig, entrant, len(entrants) * (seconds + 3))
            for _ in range(turns):
                for meter in meters.values():
                    meter.take_turn(seconds / turns)
            for name, meter in meters.items():
                with noting_failure(results[name], number):
                    results[name].samples[number] = meter.read()
        entrants = entrants[1:] + entrants[:1]
    return results


def hold(rig: Rig, entrant: Entrant, seconds: float) -> dict[str, Series]:
    """Keeps one proxy under load for a profiler to attach to."""
    with ExitStack() as stack:
        meter = start_meter(stack, rig, entrant, seconds)
        pids = ",".join(map(str, meter.pids))
        print(f"{entrant.name} is under {entrant.workload.name} for {seconds:g} s with pid {pids}", flush=True)
        meter.take_turn(seconds)
        sample = meter.read()
    return {entrant.name: Series({1: sample})}
