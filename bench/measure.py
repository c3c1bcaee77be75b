"""Measuring one run, and interleaving runs into rounds."""

import time
from dataclasses import dataclass, field

from bench.processes import Failed, cpu_time
from bench.proxies import Proxy
from bench.rig import BACKENDS, Rig, Traffic
from bench.workloads import Workload

WARM_UP_SECONDS = 0.5


@dataclass(frozen=True)
class Sample:
    requests_per_second: float
    p99_ms: float  # wrk cannot leave the warm-up out of this one
    cpu_us: float  # per request
    kernel_share: float
    busy: float  # the share of its core that the proxy used; well under 1, the load was the limit


@dataclass
class Series:
    """One proxy on one workload, by round. A round is in one of the two."""

    samples: dict[int, Sample] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


def take_sample(traffic: Traffic, seconds: float) -> Sample:
    """Counts requests at the backends, so that connecting and hanging up stay outside the timed window."""
    time.sleep(WARM_UP_SECONDS)
    pids = traffic.proxy.family()
    try:
        answered_before, cpu_before, start = traffic.answered(), cpu_time(pids), time.monotonic()
        time.sleep(seconds)
        answered_after, cpu_after, end = traffic.answered(), cpu_time(pids), time.monotonic()
    except OSError as error:
        raise Failed(f"a process ended early: {error}") from error
    p99_ms = traffic.finish()

    answered = [after - before for before, after in zip(answered_before, answered_after)]
    if sum(count > 0 for count in answered) != (BACKENDS if traffic.workload.protocol == "http" else 1):
        raise Failed(f"requests were not spread by their key: {answered}")
    cpu = cpu_after.seconds - cpu_before.seconds
    user = cpu_after.user_ticks - cpu_before.user_ticks
    kernel = cpu_after.kernel_ticks - cpu_before.kernel_ticks
    return Sample(
        requests_per_second=sum(answered) / (end - start),
        p99_ms=p99_ms,
        cpu_us=cpu * 1e6 / sum(answered),
        kernel_share=kernel / max(user + kernel, 1),
        busy=cpu / (end - start),
    )


def measure(rig: Rig, workload: Workload, proxies: list[Proxy], rounds: int, seconds: float) -> dict[str, Series]:
    """Each round runs every proxy once and starts with the next one, so that drift in the machine favours none."""
    proxies = [proxy for proxy in proxies if proxy.suits(workload)]
    results = {proxy.name: Series() for proxy in proxies}
    for number in range(1, rounds + 1):
        for proxy in proxies:
            try:
                with rig.traffic(proxy, workload, WARM_UP_SECONDS + seconds) as traffic:
                    results[proxy.name].samples[number] = take_sample(traffic, seconds)
            except Failed as failure:
                results[proxy.name].failures[number] = str(failure)
        proxies = proxies[1:] + proxies[:1]
    return results


def hold(rig: Rig, workload: Workload, proxy: Proxy, seconds: float) -> dict[str, Series]:
    """Keeps one proxy under load for a profiler to attach to."""
    with rig.traffic(proxy, workload, WARM_UP_SECONDS + seconds) as traffic:
        pids = ",".join(map(str, traffic.proxy.family()))
        print(f"{proxy.name} is under {workload.name} for {seconds:g} s with pid {pids}", flush=True)
        return {proxy.name: Series({1: take_sample(traffic, seconds)})}
