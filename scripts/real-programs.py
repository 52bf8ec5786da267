#!/usr/bin/env python3
"""Builds codecs, compressors and a database with no loop vectorizer, with clang's and with vplan's. Checks that
each build writes the same bytes, and prints loops, code size, compile time and run time."""

import argparse
import hashlib
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
DRIVERS = ROOT / "benches" / "programs"
CLANG = "clang-22"


@dataclass
class Program:
    """A table of `programs.toml`."""

    crate: str
    version: str
    folder: str
    files: list[str]
    exclude: str = "^$"
    include: list[str] = field(default_factory=list)
    flags: str = ""


@dataclass
class Build:
    """A way to compile. LLVM's SLP pass is on in all of them."""

    label: str
    flags: list[str]
    options: str = ""


@dataclass
class Result:
    """One build of one program."""

    executable: Path
    vectorized: int
    code_bytes: int
    compile_seconds: float
    run_seconds: float = float("inf")
    outputs: set[bytes] = field(default_factory=set)


def fetch(program: Program, scratch: Path) -> Path:
    """The program's folder, where cargo unpacks its crate."""
    manifest = scratch / "Cargo.toml"
    manifest.write_text(
        f'[package]\nname = "sources"\nedition = "2024"\n[lib]\npath = "none.rs"\n[workspace]\n'
        f'[dependencies]\n{program.crate} = {{ version = "={program.version}", default-features = false }}\n'
    )
    listing = subprocess.check_output(["cargo", "metadata", "-q", "--format-version=1", "--manifest-path", manifest])
    package = next(it for it in json.loads(listing)["packages"] if it["name"] == program.crate)
    return Path(package["manifest_path"]).parent / program.folder


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_program(name: str, program: Program, folder: Path, build: Build, scratch: Path) -> Result:
    found = {source for pattern in program.files for source in folder.glob(pattern)}
    sources = sorted(source for source in found if not re.search(program.exclude, source.name))
    objects = [scratch / f"{number}.o" for number in range(len(sources))]
    include = [f"-I{folder / path}" for path in [".", *program.include]]
    flags = [*build.flags, *include, *shlex.split(program.flags), "-fno-caret-diagnostics"]
    environment = {**os.environ, "VPLAN_OPTIONS": build.options}
    remarks, start = "", child_seconds()
    for source, target in zip(sources, objects):
        done = subprocess.run([CLANG, *flags, "-c", source, "-o", target], env=environment, capture_output=True, text=True)
        if done.returncode or "vplan left a loop" in done.stderr:
            sys.exit("\n".join(line for line in done.stderr.splitlines() if "remark: " not in line))
        remarks += done.stderr
    seconds = child_seconds() - start
    size = int(subprocess.check_output(["size", "--totals", *objects], text=True).splitlines()[-1].split()[0])
    executable = scratch / name
    subprocess.run([CLANG, "-O1", *include, DRIVERS / f"{name}.c", *objects, "-lm", "-o", executable], check=True)
    return Result(executable, len(re.findall(r"remark: (vectorized loop|loop vectorized)", remarks)), size, seconds)


def measure(name: str, program: Program, builds: list[Build], rounds: int) -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = fetch(program, Path(scratch))
        results = [compile_program(name, program, folder, build, Path(tempfile.mkdtemp(dir=scratch))) for build in builds]
        # The builds take turns, so that a slow spell of the machine hits them alike.
        for result in results * rounds:
            start = child_seconds()
            result.outputs.add(hashlib.sha256(subprocess.check_output([result.executable])).digest())
            result.run_seconds = min(result.run_seconds, child_seconds() - start)
        return results


def summarize(label: str, pairs: dict[str, tuple[Result, Result]]) -> str:
    """Geometric means over the programs, each of which has clang's result and another."""
    speed = {name: clang.run_seconds / own.run_seconds for name, (clang, own) in pairs.items()}
    code = geometric_mean(own.code_bytes / clang.code_bytes for clang, own in pairs.values())
    time = geometric_mean(own.compile_seconds / clang.compile_seconds for clang, own in pairs.values())
    worst = min(speed, key=speed.__getitem__)
    speeds = f"speed-up {geometric_mean(speed.values()):.2f}, worst {speed[worst]:.2f} ({worst})"
    return f"{label} against clang: {speeds}, code {code:.2f}, compile time {time:.2f}"


def main() -> int:
    programs = {name: Program(**table) for name, table in tomllib.loads((DRIVERS / "programs.toml").read_text()).items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=ROOT / "target" / "release" / "libvplan_llvm.so")
    parser.add_argument("--only", nargs="+", choices=programs, default=list(programs))
    parser.add_argument("--flags", default="-O3 -march=native", help="for every build, as in --flags=-O2")
    parser.add_argument("--options", action="append", default=[""], help="one more build, with these VPLAN_OPTIONS")
    parser.add_argument("--rounds", type=int, default=9, help="runs of each build; the best counts")
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"no plugin at {args.plugin}: run `cargo build --release --workspace --all-features`")
    if args.rounds < 1:
        parser.error("--rounds must be positive")
    common = [*shlex.split(args.flags), "-fslp-vectorize"]
    ours = [*common, "-fno-vectorize", f"-fpass-plugin={args.plugin.resolve()}", "-Rpass=vplan"]
    builds = [Build("clang", [*common, "-Rpass=loop-vectorize"]), Build("scalar", [*common, "-fno-vectorize"])]
    builds += [Build(f"vplan {options}".strip(), ours, options) for options in args.options]

    print(f"{'':10}{'vectorized':>10}{'code bytes':>12}{'compile s':>11}{'run s':>8}  {'output':9}build")
    table: dict[str, list[Result]] = {}
    all_agree = True
    for name in args.only:
        table[name] = measure(name, programs[name], builds, args.rounds)
        for build, result in zip(builds, table[name]):
            agrees = len(result.outputs | table[name][1].outputs) == 1
            all_agree &= agrees
            figures = f"{result.vectorized:10}{result.code_bytes:12}{result.compile_seconds:11.1f}{result.run_seconds:8.3f}"
            print(f"{name:10}{figures}  {'same' if agrees else 'DIFFERS':9}{build.label}", flush=True)
    for column, build in list(enumerate(builds))[1:]:
        print(summarize(build.label, {name: (results[0], results[column]) for name, results in table.items()}))
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
