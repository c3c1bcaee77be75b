"""Runs the fuzz targets of a build: each for SECONDS, or without that a fixed number of inputs from a fixed seed."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS

BRIEF = ["-seed=1", "-runs=10000", "-reload=0"]


def write_seeds(name, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (directory / f"seed{number}").write_bytes(seed)


def fuzz(build, name, seconds):
    """True if it found nothing. Timed runs keep their inputs, so each goes on from the last."""
    kept = build / "fuzz"
    kept.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = kept / name if seconds else Path(scratch)
        write_seeds(name, corpus)
        limits = [f"-max_total_time={seconds}"] if seconds else BRIEF
        result = subprocess.run(
            [build / f"fuzz_{name}", *limits, "-max_len=8192", "-timeout=60", "-verbosity=0", "-print_funcs=0",
             f"-artifact_prefix={kept / name}-", corpus],
            capture_output=True, text=True, errors="replace")
    print(f"fuzz_{name}: " + (f"FAILED\n{result.stderr}" if result.returncode else "nothing found"), flush=True)
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, nargs="?")
    args = parser.parse_args()
    names = sorted(source.stem for source in Path(__file__).parent.glob("*.cpp"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda name: fuzz(args.build, name, args.seconds), names))) else 1


if __name__ == "__main__":
    sys.exit(main())
