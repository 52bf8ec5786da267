#!/usr/bin/env python3
"""Compiles C files with clang's loop vectorizer and with vplan's in its place, and prints the processor
time that `-ftime-report` gives each pass. A line `// @flags …` in a file adds flags for that file."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMON = ["-O3", "-march=native", "-fno-math-errno", "-ftime-report", "-S", "-emit-llvm", "-o", "-"]
TIME = r"([\d.]+) \( *[\d.]+%\)"


def milliseconds(command, name):
    """The user and system time of the pass `name`, which stands before the wall time in its row."""
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {command[0]} failed:\n{done.stderr}")
    row = re.search(rf"{TIME} +{TIME} +(?:\d+ +)?{name}$", done.stderr, re.MULTILINE)
    return 1000 * float(row[1]) if row else 0.0


def measure(source, args):
    """The best times of LLVM's pass and of ours, which take turns."""
    flags = " ".join(re.findall(r"^// @flags (.*)$", source.read_text(errors="replace"), re.MULTILINE))
    llvm = [args.clang, *COMMON, *flags.split(), source]
    ours = [*llvm, "-fno-vectorize", f"-fpass-plugin={args.plugin.resolve()}"]
    rounds = [(milliseconds(llvm, "LoopVectorizePass"), milliseconds(ours, "vplan")) for _ in range(args.rounds)]
    return [min(times) for times in zip(*rounds)]


def print_row(label, llvm, ours):
    print(f"{label:24}{llvm:10.1f}{ours:10.1f}{ours / llvm if llvm else float('nan'):12.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", metavar="FILE.c", help="by default, those of benches/c")
    parser.add_argument("--plugin", type=Path, default=ROOT / "target/release/libvplan_llvm.so")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--rounds", type=int, default=7, help="compilations of each file; the best counts")
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"no plugin at {args.plugin}: run `cargo build --release --workspace --all-features`")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    print(f"{'file':24}{'LLVM ms':>10}{'vplan ms':>10}{'vplan/LLVM':>12}")
    rows = []
    try:
        for source in args.files or sorted((ROOT / "benches/c/kernels").glob("*.c")):
            rows.append(measure(source, args))
            print_row(source.name, *rows[-1])
    except OSError as error:
        sys.exit(f"error: {error}")
    print_row("total", *map(sum, zip(*rows)))


if __name__ == "__main__":
    main()
