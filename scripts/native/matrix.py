#!/usr/bin/env python3
"""Compiles the benchmark's kernels with the plugin for every kind of processor. Where the program can run,
its results must be those of a build without the plugin."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platforms import HERE, PLATFORMS, RELEASE_PLUGIN, SKIPPED, Platform, clang, with_plugin

SOURCE = HERE / "kernels.c"
#: A processor with a vector unit gets at least so many vector loops.
FLOOR = 20
MIN_KERNELS = 30


class Fault(Exception):
    """What went wrong on one platform."""


def results(platform: Platform, *flags: str, options: str = "") -> tuple[int, list[str]]:
    """The number of vectorized loops, and a line for each kernel if the platform runs."""
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "kernels")
        link = platform.link_flags() if platform.can_run() else ["-c"]
        built = clang(platform, *flags, "-fno-math-errno", SOURCE, *link, "-o", program, options=options)
        if failure := built.failure():
            raise Fault(f"it does not compile: {failure}")
        return built.vectorized(), platform.run(program) if platform.can_run() else []


def check(platform: Platform, args: argparse.Namespace) -> str:
    vectorized, ours = results(platform, *args.flags.split(), *with_plugin(args.plugin), options=args.options)
    if vectorized < FLOOR if platform.has_vectors else vectorized > 0:
        raise Fault(f"{vectorized} loops are vectorized")
    if not platform.can_run():
        return f"{vectorized} loops vectorized; compiled only"
    _, theirs = results(platform, *args.flags.split())
    pairs = [pair for pair in zip(ours, theirs, strict=True) if SKIPPED not in pair]
    if wrong := [f"{right} became {got}" for got, right in pairs if got != right or got.startswith("fails")]:
        raise Fault("; ".join(wrong))
    if len(pairs) < MIN_KERNELS:
        raise Fault(f"only {len(pairs)} kernels ran")
    return f"{vectorized} loops vectorized; {len(pairs)} kernels agree"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=RELEASE_PLUGIN)
    parser.add_argument("--on", nargs="+", choices=PLATFORMS, default=list(PLATFORMS), metavar="PLATFORM")
    parser.add_argument("--flags", default="-O2", help="for both builds, as in --flags=-O3")
    parser.add_argument("--options", default="", help="VPLAN_OPTIONS")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"no plugin at {args.plugin}: run `cargo build --release --workspace --all-features`")
    if args.jobs < 1:
        parser.error("--jobs must be positive")

    faults = 0
    with ThreadPoolExecutor(args.jobs) as pool:
        for name, job in [(name, pool.submit(check, PLATFORMS[name], args)) for name in args.on]:
            try:
                print(f"{name:16} {job.result()}", flush=True)
            except Fault as fault:
                print(f"{name:16} FAULT: {fault}", flush=True)
                faults += 1
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
