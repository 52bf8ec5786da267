#!/usr/bin/env python3
"""Generates C functions, compiles them with and without the plugin, runs both and compares.
Each function that differs, or that the plugin cannot compile, is shrunk and kept as a file."""

import argparse
import os
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random

import c_functions
from platforms import CLANG, HERE, MAX_CASES, PLATFORMS, RELEASE_PLUGIN, ROOT, SKIPPED, Outcome, Platform, clang, with_plugin

LEVELS = ["-O2", "-O3", "-O3", "-Os", "-O2 -ffast-math", "-O3 -ffast-math", "-O3 -fno-math-errno"]
FORCED = ["--vf 4", "--vf 8", "--vf 16 --interleave 2", "--vf 32", "--vf 8 --tail mask", "--vf 8 --tail epilogue"]
#: The time that one function may take to compile.
SECONDS = 20


@dataclass(frozen=True)
class Build:
    """How a file of functions is compiled."""

    platform: Platform
    level: str
    options: str
    plugin: Path
    folder: Path

    def flags(self) -> list[str]:
        return [*self.level.split(), "-fopenmp-simd", f"-I{HERE}"]

    def ours(self) -> list[str]:
        return ["-DPRAGMAS", *with_plugin(self.plugin)]

    def digests(self, functions: list[str], *flags: str) -> tuple[Outcome, list[str]]:
        """The compiler's outcome and, if the platform runs, a line for each function."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            source, program = Path(scratch, "functions.c"), Path(scratch, "program")
            source.write_text(c_functions.program(functions))
            runs = self.platform.can_run()
            link = [str(runtime(self.platform, self.folder)), *self.platform.link_flags()] if runs else ["-c"]
            arguments = [*self.flags(), *flags, str(source), *link, "-o", str(program)]
            built = clang(self.platform, *arguments, options=self.options, seconds=SECONDS + 2 * len(functions))
            if not runs or built.failure():
                return built, []
            return built, self.platform.run(program, *["any-zero"] * ("fast-math" in self.level))

    def fault(self, function: str) -> str | None:
        """What the plugin does wrong with one function, if clang by itself does it right."""
        built, ours = self.digests([function], *self.ours())
        plain, theirs = self.digests([function])
        if plain.failure() or any(line.startswith("fails") for line in theirs):
            return None
        if built.failure():
            return f"it does not compile: {built.failure()}"
        if ours == theirs or SKIPPED in ours + theirs or self.digests([function], "-O0")[1] != theirs:
            return None
        return f"it {ours[0]}" if ours[0].startswith("fails") else "its results differ"


@cache
def runtime(platform: Platform, folder: Path) -> Path:
    target = Path(tempfile.mkdtemp(dir=folder), "runtime.o")
    if failure := clang(platform, "-O1", "-c", HERE / "runtime.c", "-o", target).failure():
        sys.exit(f"error: cannot compile for {platform.flags}: {failure}")
    return target


def shrunk(build: Build, function: str, fault: str) -> str:
    """`function` without each statement that its fault does not need."""
    lines = function.splitlines(keepends=True)
    end = next(at for at, line in enumerate(lines) if line.startswith("CALLER"))
    for at in reversed(range(end)):
        shorter = lines[:at] + lines[at + 1 :]
        if c_functions.is_removable(lines[at]) and (build.fault("".join(shorter)) or "")[:12] == fault[:12]:
            lines = shorter
    return "".join(lines)


@dataclass
class Tally:
    """What became of the functions of one or more files."""

    functions: int = 0
    ran: int = 0
    loops: int = 0
    vectorized: int = 0
    faults: list[str] = field(default_factory=list)


def keep(build: Build, seed: int, function: str, fault: str, args: argparse.Namespace) -> str:
    if args.shrink and "did not end" not in fault:
        function = shrunk(build, function, fault)
    path = args.keep / f"f{seed}.c"
    flags = [*build.platform.flags.split(), *build.flags(), "-fno-vectorize", *build.ours()[:2]]
    command = shlex.join([CLANG, *flags, str(path), str(HERE / "runtime.c"), *build.platform.link_flags()])
    run = f"{build.platform.runner} ./a.out 0{' any-zero' * ('fast-math' in build.level)}".strip()
    args.keep.mkdir(parents=True, exist_ok=True)
    head = f"// With the plugin, {fault}.\n// VPLAN_OPTIONS='{build.options}' {command} && {run}\n"
    path.write_text(head + c_functions.program([function]))
    print(f"{path}: {fault} ({build.platform.flags} {build.level} {build.options})", flush=True)
    return fault


def check_file(first: int, platform: Platform, folder: Path, args: argparse.Namespace) -> Tally:
    random, seeds = Random(f"file {first}"), range(first, min(first + args.per_file, args.seed + args.functions))
    level, forced = random.choice(LEVELS), random.choice(FORCED + [""] * len(FORCED))
    build = Build(platform, level, f"{forced} {args.options}".strip(), args.plugin, folder)
    functions = [c_functions.function(seed, "fast-math" in level, not args.no_floats) for seed in seeds]
    built, ours = build.digests(functions, *build.ours())
    plain, theirs = build.digests(functions, *["-fsanitize=undefined", "-fsanitize-trap=undefined"] * args.validate)
    tally = Tally(len(seeds), len(ours), built.messages.count("remark: loop"), built.vectorized())
    if plain.status == 1 and "error in backend" not in plain.messages:
        sys.exit(f"error: clang rejects a function of {seeds}: {plain.failure()}")
    for at, (seed, function) in enumerate(zip(seeds, functions, strict=True)):
        if SKIPPED in ours[at : at + 1] + theirs[at : at + 1]:
            tally.ran -= bool(ours)
        elif theirs and theirs[at].startswith("fails"):
            tally.ran -= bool(ours)
            if args.validate:
                tally.faults.append(keep(build, seed, function, "and without, it did not end well", args))
        elif (built.failure() or plain.failure() or ours[at : at + 1] != theirs[at : at + 1]) and (
            fault := build.fault(function)
        ):
            tally.faults.append(keep(build, seed, function, fault, args))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=RELEASE_PLUGIN)
    parser.add_argument("--functions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first function; the others count up")
    parser.add_argument("--per-file", type=int, default=50, help="the functions that share a platform and flags")
    usual = ["native", "x86-64-v2", "x86-64-v3", "x86-64"] if os.uname().machine == "x86_64" else ["native"]
    parser.add_argument("--on", nargs="+", choices=PLATFORMS, default=usual, metavar="PLATFORM", help="these take turns")
    parser.add_argument("--options", default="", help="more VPLAN_OPTIONS for every file")
    parser.add_argument("--no-floats", action="store_true", help="use integers alone")
    parser.add_argument("--keep", type=Path, default=ROOT / "target" / "random-c", help="the folder for failures")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false", help="keep a failure as it was made")
    parser.add_argument("--validate", action="store_true", help="build the reference with UBSan, to test the generator")
    parser.add_argument("--floor", type=float, default=0, help="fail if a smaller share of the loops is vectorized")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if not args.plugin.is_file():
        parser.error(f"no plugin at {args.plugin}: run `cargo build --release --workspace --all-features`")
    if args.per_file > MAX_CASES:
        parser.error(f"a file holds at most {MAX_CASES} functions")
    if min(args.functions, args.per_file, args.jobs) < 1 or args.seed < 0:
        parser.error("counts must be positive, and the seed not negative")

    firsts = range(args.seed, args.seed + args.functions, args.per_file)
    platforms = [PLATFORMS[args.on[turn % len(args.on)]] for turn in range(len(firsts))]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        tallies = list(pool.map(lambda first, on: check_file(first, on, Path(scratch), args), firsts, platforms))
    ran, loops, vectorized = (sum(getattr(it, key) for it in tallies) for key in ("ran", "loops", "vectorized"))
    faults = sum(len(tally.faults) for tally in tallies)
    print(f"{args.functions} functions, {ran} run and compared; {vectorized} of {loops} loops vectorized; {faults} faults")
    runnable = sum(tally.functions for tally, on in zip(tallies, platforms, strict=True) if on.can_run())
    if not faults and (vectorized < args.floor * loops or ran < 0.9 * runnable):
        sys.exit("error: too few loops were vectorized, or too few functions ran")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
