"""Turning the benchmark's JSON files into the tables and the chart of docs/performance.md."""

import argparse
import json
from pathlib import Path
from typing import Any

from bench.latency import WAITS
from bench.plot import Bar, bar_chart
from bench.proxies import PEERS, Relay, Ringway

Row = dict[str, Any]
Table = list[list[str]]  # with its heading first

# Each part of a file, and the fields that tell its rows apart.
PARTS = {
    "workloads": ["name"],
    "idle": ["name"],
    "latency": ["name"],
    "counts": ["name", "proxy"],
    "commands": ["command", "backends"],
}
COMPARED = [Ringway.name, *PEERS]
COMPARED_TITLES = ["Ringway", "HAProxy", "nginx"]
LEAD = "Times the better peer"
IDLE_TARGET = 2.0

# The workloads that have a target, in times the better peer. Any other should match that peer.
TARGETS = {
    "http-64": 1.3,
    "http-256": 1.6,
    "http-1024": 2.0,
    "http-close": 1.25,
    "http-1m": 1.1,
    "https-256": 1.6,
    "http2": 1.25,
    "tcp-256": 1.1,
    "tcp-1m": 1.0,
    "udp": 1.3,
}

# In the page's order. A workload that is not here comes last, under its name.
TITLES = {
    "http-64": "HTTP keep-alive, 64 connections",
    "http-256": "HTTP keep-alive, 256 connections",
    "http-1024": "HTTP keep-alive, 1,024 connections",
    "http-5000": "HTTP keep-alive, 5,000 connections",
    "http-close": "One request for each connection",
    "http-16k": "16 KiB responses, 256 connections",
    "http-chunked": "Chunked responses, 256 connections",
    "http-1m": "1 MiB responses, 16 connections",
    "upload-1m": "1 MiB uploads, 16 connections",
    "https-256": "HTTPS keep-alive, 256 connections",
    "tls-handshake": "A full TLS handshake for each request",
    "http2": "HTTP/2 over TLS, 16 connections of 16 streams",
    "tcp-256": "TCP, small messages, 256 connections",
    "tcp-1m": "TCP, 1 MiB replies, 16 connections",
    "udp": "UDP request and reply",
    "cookies-8k": "8 KiB of cookies, 256 connections",
    "websocket": "WebSocket messages, 256 connections",
    "grpc": "gRPC, 16 connections of 16 streams",
    "backend-tls": "TLS to backends, 256 connections",
    "backend-http2": "HTTP/2 to backends, 256 connections",
    "backends-1000": "1,000 backends, 256 connections",
    "half-down": "Half the pool down, 256 connections",
    "two-workers": "Two workers, 256 connections",
    "http-pinned": "Every request pinned, with a secret",
    "http-spill": "`spill`",
    "http-routes": "1,000 routes",
    "http-logged": "The access log, to a file",
}
COMMAND_TITLES = {"reload": "A reload that changes one backend", "scrape": "A scrape"}


def merge(files: list[Path]) -> dict[str, list[Row]]:
    """A row replaces the same one of an earlier file."""
    runs = [json.loads(file.read_text()) for file in files]
    parts = {
        part: list({tuple(row[key] for key in keys): row for run in runs for row in run.get(part, [])}.values())
        for part, keys in PARTS.items()
    }
    places = {name: place for place, name in enumerate(TITLES)}
    parts["workloads"].sort(key=lambda row: places.get(row["name"], len(places)))
    return parts


def title(row: Row) -> str:
    return TITLES.get(row["name"], f"`{row['name']}`")


def idle_title(row: Row) -> str:
    return f"Idle {row['name'].upper()} connections"


def median(row: Row, proxy: str, figure: str) -> float | None:
    spread = row["proxies"].get(proxy, {}).get(figure)
    return float(spread["median"]) if spread else None


def number(value: float | None, decimals: int = 1) -> str:
    """From 100 up, without decimals."""
    return "" if value is None else f"{value:,.{decimals if value < 100 else 0}f}"


def ratio(spread: dict[str, float] | None) -> str:
    return "**{median:.2f}** ({least:.2f} to {most:.2f})".format(**spread) if spread else ""


def workloads_table(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        ours = row["proxies"][Ringway.name]
        peers_p99 = min(p99 for peer in PEERS if (p99 := median(row, peer, "p99_ms")) is not None)
        return [
            title(row),
            *(number(median(row, proxy, "cpu_us")) for proxy in [*COMPARED, Relay.name]),
            ratio(row["lead"]),
            number(TARGETS.get(row["name"]), 2),
            f"{ours['kernel_share']['median']:.0%}",
            number(round(ours["requests_per_second"]["median"], -2)),
            f"{ours['p99_ms']['median']:.1f}, {peers_p99:.1f}",
        ]

    heading = ["Workload", *COMPARED_TITLES, "Floor", LEAD, "Target", "Kernel", "Requests/s"]
    return [[*heading, "p99 ms: Ringway, best of peers"], *(cells(row) for row in rows if row["lead"])]


def features_table(rows: list[Row]) -> Table:
    costs = [[title(row), f"{row['feature_cost']['median']:+.1%}"] for row in rows if row.get("feature_cost")]
    return [["Feature", "Cost"], *costs]


def idle_table(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        lead = f"**{row['lead']:.2f}**" if row["lead"] else ""
        return [idle_title(row), *(number(row["bytes"].get(proxy), 0) for proxy in COMPARED), lead]

    return [["Bytes for each", *COMPARED_TITLES, LEAD], *map(cells, rows)]


def latency_table(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        waits = [[median(row, proxy, figure) for figure in WAITS] for proxy in COMPARED]
        return [
            row["title"],
            number(round(median(row, Ringway.name, "rate") or 0, -2)),
            *(", ".join(number(wait, 2) for wait in pair if wait is not None) for pair in waits),
            ratio(row["calm_p99_ratio"]),
            ratio(row["p99_ratio"]),
        ]

    heading = ["p50, calm p99, p99 in ms", "Requests/s", *COMPARED_TITLES, "Calm p99 ratio", "p99 ratio"]
    return [heading, *(cells(row) for row in rows if Ringway.name in row["proxies"])]


def counts_table(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        calls = ", ".join(f"{count:.1f} {call}" for call, count in row["by_call"].items() if count >= 0.1)
        path = title(row).rsplit(", ", 1)[0]  # counts have their own number of connections
        return [path, f"{round(row['instructions'], -2):,.0f}", number(row["allocations"]), calls]

    ours = [row for row in rows if row["proxy"] == Ringway.name]
    return [["For each request", "Instructions", "Allocations", "System calls"], *map(cells, ours)]


def commands_table(rows: list[Row]) -> Table:
    sizes = sorted({row["backends"] for row in rows})
    times = {(row["command"], row["backends"]): row["median"] for row in rows}

    def cells(command: str) -> list[str]:
        return [COMMAND_TITLES.get(command, f"`{command}`"), *(number(times.get((command, size))) for size in sizes)]

    return [["", *(f"{size:,}" for size in sizes)], *map(cells, dict.fromkeys(row["command"] for row in rows))]


def as_markdown(table: Table) -> str:
    heading, *body = (f"| {' | '.join(cells)} |" for cells in table)
    return "\n".join([heading, "|---|" + "--:|" * (len(table[0]) - 1), *body])


def bars(parts: dict[str, list[Row]]) -> list[Bar]:
    """Of whatever has a target."""
    timed = [row for row in parts["workloads"] if row["lead"] and row["name"] in TARGETS]
    idle = [row for row in parts["idle"] if row["lead"]]
    return [Bar(title(row), TARGETS[row["name"]], **row["lead"]) for row in timed] + [
        Bar(f"{idle_title(row)}, per byte", IDLE_TARGET, *[row["lead"]] * 3) for row in idle
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench tables", description=__doc__)
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="from --json; later rows replace earlier ones")
    add("--plot", type=Path, default="docs/images/performance.svg", metavar="FILE", help="default: %(default)s")
    options = parser.parse_args()
    try:
        parts = merge(options.files)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the figures: {error}")
    tables = [
        workloads_table(parts["workloads"]),
        idle_table(parts["idle"]),
        latency_table(parts["latency"]),
        counts_table(parts["counts"]),
        features_table(parts["workloads"]),
        commands_table(parts["commands"]),
    ]
    print("\n\n".join(as_markdown(table) for table in tables if len(table) > 1))
    if drawn := bars(parts):
        chart = bar_chart("Ringway's work per CPU-second, beside the better of HAProxy and nginx", LEAD, drawn)
        chart.save(options.plot)
    if waits := [row["longest_wait_ms"] for row in parts["commands"]]:
        print(f"\nDuring the commands, no request waited more than {max(waits):.1f} ms.")


if __name__ == "__main__":
    main()
