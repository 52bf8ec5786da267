#!/usr/bin/env python3
"""Builds the kernels in benches/c as scalar code, with clang's vectorizer, with GCC's and with
vplan's, checks that all agree, and prints each build's speed-up over scalar."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "benches" / "c"
COMMON = ["-O3", "-march=native", "-fno-math-errno", "-fPIC"]
# Compilers fuse different multiplies and adds unless told not to, and then cannot be compared.
STRICT = ["-ffp-contract=off"]
FLAGS = {"learning": ["-ffast-math"]}


def build(name, compiler, directory):
    """Compiles every kernel into one library, and leaves the assembly beside it."""
    listings = []
    for source in sorted((SOURCES / "kernels").glob("*.c")):
        listings.append(directory / f"{source.stem}.{name}.s")
        flags = COMMON + FLAGS.get(source.stem, STRICT)
        subprocess.run([*compiler, *flags, "-S", source, "-o", listings[-1]], check=True)
    library = directory / f"{name}.so"
    subprocess.run([compiler[0], "-shared", *listings, "-lm", "-o", library], check=True)
    return library


def measure(args, compilers, directory):
    """Each kernel's nanoseconds a call for each build, or None where its result is wrong."""
    harness = directory / "harness"
    sources = [SOURCES / "harness.c", SOURCES / "inputs.c"]
    subprocess.run([args.clang, "-O1", *sources, "-lm", "-ldl", "-o", harness], check=True)
    libraries = [build(name, compiler, directory) for name, compiler in compilers.items()]
    command = [harness, args.only, str(args.rounds), *libraries]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {
        kernel: dict(zip(compilers, (None if time == "wrong" else float(time) for time in times)))
        for kernel, *times in map(str.split, output.splitlines())
    }


def report(results):
    def row(label, cells):
        print(f"{label:24}" + "".join(f"{cell:>13}" for cell in cells))

    builds = ["clang", "gcc", "vplan"]
    row("kernel", ["scalar ns", *builds, "vplan/clang"])
    ratios = []
    for kernel, times in results.items():
        if None in times.values():
            row(kernel, ["WRONG" if time is None else "" for time in times.values()])
            continue
        ratios.append([times["scalar"] / times[b] for b in builds] + [times["clang"] / times["vplan"]])
        row(kernel, [f"{times['scalar']:.0f}", *(f"{ratio:.2f}" for ratio in ratios[-1])])
    row("geometric mean", ["", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=ROOT / "target/release/libvplan_llvm.so")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--gcc", default="gcc")
    parser.add_argument("--only", default=".", metavar="REGEX", help="run only these kernels")
    parser.add_argument("--rounds", type=int, default=40, help="timed batches a build; the best counts")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the assembly in this folder")
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"no plugin at {args.plugin}: run `cargo build --release --workspace --all-features`")
    compilers = {
        "scalar": [args.clang, "-fno-vectorize", "-fno-slp-vectorize"],
        "clang": [args.clang],
        "gcc": [args.gcc],
        "vplan": [args.clang, "-fno-vectorize", f"-fpass-plugin={args.plugin.resolve()}"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        directory = (args.keep or Path(scratch)).resolve()
        try:
            directory.mkdir(parents=True, exist_ok=True)
            results = measure(args, compilers, directory)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"error: {error}")
    if not results:
        parser.error(f"no kernel matches `{args.only}`")
    report(results)
    if any(None in times.values() for times in results.values()):
        sys.exit("error: a build's results differ from the scalar build's")


if __name__ == "__main__":
    main()
