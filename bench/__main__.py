"""The benchmark's command line."""

import argparse
import json
import math
import os
import resource
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from bench import report, tls
from bench.commands import COMMANDS, time_commands
from bench.counts import measure_counts
from bench.generators import HANDSHAKE_LOAD, UDP_LOAD, WEBSOCKET_LOAD
from bench.idle import measure_idle
from bench.latency import measure_latency
from bench.measure import entrants_for, hold, measure
from bench.processes import Failed, run_tool
from bench.proxies import PEERS, Haproxy, Nginx, Proxy, Relay, Ringway, find_program
from bench.report import Findings
from bench.rig import ORIGIN, Rig
from bench.workloads import WORKLOADS


def measure_commands(rig: Rig, proxies: list[Proxy], rounds: int, seconds: float) -> Findings:
    ringway = next((proxy for proxy in proxies if proxy.name == Ringway.name), None)
    if not ringway:
        return Findings(["none of these proxies runs it"])
    return report.of_commands(time_commands(rig, ringway, rounds))


PROXIES = [Ringway.name, *PEERS, Relay.name]
OTHER_PARTS = {COMMANDS: measure_commands, "idle": measure_idle, "latency": measure_latency, "counts": measure_counts}
PARTS = [*WORKLOADS, *OTHER_PARTS]


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures Ringway beside HAProxy, nginx and a bare relay (the floor).",
        epilog="./dev bench placement compares the schemes, ./dev bench storm plots a miss storm on caches, "
        "./dev bench tables turns --json files into the tables and chart of docs/performance.md, and "
        "./dev bench soak verifies traffic through reloads, upgrades and kills.",
    )
    add = parser.add_argument
    add("--workloads", type=names_from(PARTS), default=PARTS, metavar="A,B", help=", ".join(PARTS))
    add("--proxies", type=names_from(PROXIES), default=PROXIES, metavar="A,B", help=", ".join(PROXIES))
    add("--rounds", type=int, default=3, help="default: %(default)s")
    add("--seconds", type=float, default=1.5, help="timed in each run, after the warm-up; default: %(default)s")
    add("--build", type=Path, default=Path("build/release"), metavar="DIR", help="default: %(default)s")
    add("--ringway", type=Path, metavar="FILE", help="default: the one in the build folder")
    add("--also", type=Path, nargs="+", default=[], metavar="FILE", help="other Ringway binaries to compare")
    add("--json", type=argparse.FileType("w"), metavar="FILE", help="also write every figure here")
    add("--hold", type=float, metavar="SECONDS", help="keep the first proxy under the first workload; print its pid")
    options = parser.parse_args()
    for name in ["rounds", "seconds", "hold"]:
        if (value := getattr(options, name)) is not None and not 0 < value < math.inf:
            parser.error(f"--{name} must be above 0")
    if options.hold:
        options.workloads, options.proxies = options.workloads[:1], options.proxies[:1]
        if options.workloads[0] in OTHER_PARTS:
            parser.error(f"--hold needs a load, which {options.workloads[0]} is not")
    return options


def chosen_proxies(options: argparse.Namespace) -> list[Proxy]:
    known = [
        Ringway((options.ringway or options.build / "ringway").absolute()),
        Haproxy(find_program("haproxy")),
        Nginx(find_program("nginx")),
        Relay(options.build.absolute() / "bench_relay"),
    ]
    others: list[Proxy] = [Ringway(file.absolute()) for file in options.also]
    for number, other in enumerate(others, 1):
        other.name = f"also-{number}"
    return [proxy for name in options.proxies for proxy in known if proxy.name == name] + others


def prepare_rig(build: Path, proxies: list[Proxy], scratch: Path) -> Rig:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise Failed("the benchmark needs two cores")
    own = [build.absolute() / name for name in [ORIGIN, UDP_LOAD, HANDSHAKE_LOAD, WEBSOCKET_LOAD]]
    for program in [*map(Path, ["wrk", "h2load", "openssl"]), *own, *(proxy.program for proxy in proxies)]:
        if not shutil.which(program):
            raise Failed(f"{program} is missing; ./dev bench installs and builds what is needed")
    rig = Rig(build.absolute(), tls.make_certificate(scratch), proxy_core=cores[-1], load_core=cores[0])
    os.sched_setaffinity(0, {rig.load_core})
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    return rig


def run_part(name: str, rig: Rig, proxies: list[Proxy], rounds: int, seconds: float) -> Findings:
    try:
        findings = OTHER_PARTS[name](rig, proxies, rounds, seconds)
    except (Failed, OSError) as failure:
        findings = Findings([f"does not count: {failure}"], complete=False)
    print(f"\n{name}:", "\n".join(findings.lines), flush=True)
    return findings


def run(options: argparse.Namespace, scratch: Path) -> bool:
    """True if every proxy had a round that counts on every workload."""
    proxies = chosen_proxies(options)
    rig = prepare_rig(options.build, proxies, scratch)
    environment = report.environment(rig, proxies)
    for name, value in environment.items():
        print(f"{name + ':':<10}{value}")
    rounds, seconds = (1, options.hold) if options.hold else (options.rounds, options.seconds)
    print(f"Figures are the median (least to most) of {rounds} x {seconds:g} s.", flush=True)

    entries = []
    complete = True
    for workload in (WORKLOADS[name] for name in options.workloads if name in WORKLOADS):
        entrants = entrants_for(workload, proxies)
        if not entrants:
            print(f"\n{workload.name}: none of these proxies runs it")
            continue
        results = hold(rig, entrants[0], seconds) if options.hold else measure(rig, entrants, rounds, seconds)
        print(f"\n{report.as_text(workload, results)}", flush=True)
        entries.append(report.as_json(workload, results))
        complete &= all(series.samples for series in results.values())
    parts = {name: run_part(name, rig, proxies, rounds, seconds) for name in options.workloads if name in OTHER_PARTS}
    if options.json:
        figures = {"workloads": entries} | {name: findings.rows for name, findings in parts.items()}
        with options.json as file:
            json.dump(environment | {"rounds": rounds, "seconds": seconds} | figures, file, indent=2)
    return complete and all(findings.complete for findings in parts.values())


if __name__ == "__main__":
    run_tool(lambda scratch: run(parse_arguments(), scratch))
