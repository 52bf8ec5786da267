#!/usr/bin/env python3
"""Builds zlib, zstd, lz4 and SQLite as scalar code, with clang's vectorizer and with vplan's, checks
that each build writes the same bytes, and prints loops, code size, compile time and run time."""

import argparse
import hashlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMON = ["clang-22", "-O3", "-march=native", "-fno-slp-vectorize"]
ROUNDS = 5

# For each program: the crate that holds its sources, their folder, the files, and flags.
PROGRAMS = {
    "zlib": ("libz-sys", "1.1.33", "src/zlib", ["[!g]*.c"], []),
    "zstd": ("zstd-sys", "2.2.1", "zstd/lib", ["*compress/*.c", "common/*.c", "dictBuilder/*.c"], ["-DZSTD_DISABLE_ASM"]),
    "lz4": ("lz4-sys", "1.11.1", "liblz4/lib", ["*.c"], []),
    "sqlite": ("libsqlite3-sys", "0.41.0", "sqlite3", ["sqlite3.c"], ["-DSQLITE_ENABLE_FTS5", "-DSQLITE_ENABLE_RTREE"]),
}


def fetch(crate, version, scratch):
    """The folder into which cargo unpacks a crate."""
    manifest = scratch / "Cargo.toml"
    manifest.write_text(
        f'[package]\nname = "sources"\nedition = "2024"\n[lib]\npath = "none.rs"\n[workspace]\n'
        f'[dependencies]\n{crate} = {{ version = "={version}", default-features = false }}\n'
    )
    listing = subprocess.check_output(["cargo", "metadata", "-q", "--format-version=1", "--manifest-path", manifest])
    return next(Path(it["manifest_path"]).parent for it in json.loads(listing)["packages"] if it["name"] == crate)


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(program):
    start = child_seconds()
    output = subprocess.check_output([program])
    return child_seconds() - start, hashlib.sha256(output).digest()


def build(name, folder, flags, options, scratch):
    """Builds one program. Gives its remarks, code bytes, compile seconds and executable."""
    patterns, defines = PROGRAMS[name][3:]
    sources = sorted(source for pattern in patterns for source in folder.glob(pattern))
    objects = [scratch / f"{source.stem}.o" for source in sources]
    remarks, start = "", child_seconds()
    for source, target in zip(sources, objects):
        command = [*COMMON, *flags, *defines, "-fno-caret-diagnostics", "-c", source, "-o", target]
        done = subprocess.run(command, env={**os.environ, "VPLAN_OPTIONS": options}, stderr=subprocess.PIPE, text=True)
        if done.returncode or "vplan left a loop" in done.stderr:
            sys.exit("\n".join(line for line in done.stderr.splitlines() if "remark: " not in line))
        remarks += done.stderr
    seconds = child_seconds() - start
    size = int(subprocess.check_output(["size", "--totals", *objects], text=True).splitlines()[-1].split()[0])
    driver, program = ROOT / "benches" / "programs" / f"{name}.c", scratch / name
    subprocess.run(["clang-22", "-O1", "-I", folder, driver, *objects, "-lm", "-o", program], check=True)
    return remarks, size, seconds, program


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=ROOT / "target" / "release" / "libvplan_llvm.so")
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--options", action="append", default=[""], help="one more build, with these VPLAN_OPTIONS")
    args = parser.parse_args()
    ours = ["-fno-vectorize", f"-fpass-plugin={args.plugin.resolve()}", "-Rpass=vplan", "-Rpass-missed=vplan"]
    builds = [("scalar", ["-fno-vectorize"], ""), ("clang", ["-Rpass=loop-vectorize", "-Rpass-missed=loop-vectorize"], "")]
    builds += [(f"vplan {options}", ours, options) for options in args.options]

    print(f"{'':8}{'loops':>7}{'vectorized':>12}{'code bytes':>12}{'compile s':>11}{'run s':>8}  {'output':9}build")
    all_agree = True
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            crate, version, subfolder = PROGRAMS[name][:3]
            folder = fetch(crate, version, Path(scratch)) / subfolder
            built = [build(name, folder, *how, Path(tempfile.mkdtemp(dir=scratch))) for _, *how in builds]
            # The builds take turns, so that a slow spell of the machine hits them alike.
            runs = list(zip(*([run(program) for *_, program in built] for _ in range(ROUNDS))))
            for (label, flags, _), (remarks, size, seconds, _), own in zip(builds, built, runs):
                vectorized = len(re.findall(r"remark: (vectorized loop|loop vectorized)", remarks))
                loops = vectorized + len(re.findall(r"remark: loop not vectorized", remarks)) if flags is ours else ""
                agrees = all(output == runs[0][0][1] for _, output in own)
                all_agree &= agrees
                figures = f"{loops:7}{vectorized:12}{size:12}{seconds:11.1f}{min(own)[0]:8.2f}"
                print(f"{name:8}{figures}  {'same' if agrees else 'DIFFERS':9}{label}", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
