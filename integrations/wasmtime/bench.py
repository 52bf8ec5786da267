#!/usr/bin/env python3
"""Times WebAssembly in Wasmtime without and with vplan, and fails if the two differ.

A PATH is a module, a C file, or a folder of those. C is built for wasm32 at -O2, without SIMD.
In a C file that uses `export_name`, each export is timed. In any other, each function that starts
in column 0 and is not static is a kernel: see docs/wasmtime.md for the notes that describe its data.
"""

import argparse
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parents[2]
CLANG = ["clang-22", "--target=wasm32-wasi", "-O2", "-fno-math-errno", "-w"]
LINK = ["-mexec-model=reactor", "--no-wasm-opt", "-Wl,--strip-all", "-lm"]
KERNEL = re.compile(r"((?:^//.*\n)*)^(?!static)(\w+) (\w+)\(([^)]*)\)\s*\{", re.MULTILINE)
# A kernel that works in place gets fresh data after this many calls, before floats become subnormal.
CALLS, ROUNDS = 32, 8


@dataclass
class Case:
    name: str
    module: Path
    export: str | None


def usual_range(ctype: str) -> tuple[float, float]:
    if ctype in ("float", "double"):
        return -1, 1
    bits = int(re.sub(r"\D", "", ctype) or 32)
    if ctype.startswith("u"):
        return 0, 2**bits - 1
    return (-1000, 1000) if bits >= 32 else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def driver(comment: str, result: str, kernel: str, signature: str, n: int) -> str:
    """C for the function `time_KERNEL`, which calls the kernel on the data that its notes describe."""
    notes = " ".join(re.findall(r"^// @ (.*)", comment, re.MULTILINE))
    lengths = dict(re.findall(r"(\w+)\[(\S*)\]", notes))
    settings = dict(re.findall(r"([\w:]+)=(\S+)", notes))
    n = max(min(n, int(settings.get("bench_n", n))), int(settings.get("min_n", 0)))
    rng = random.Random(kernel)

    def number(expression: str) -> float:
        value: float = eval(expression, {"__builtins__": {}, "min": min, "max": max, "n": n})
        return value

    data, refresh, arguments = [], [], []
    for parameter in signature.split(","):
        ctype, name = [word for word in re.findall(r"\w+", parameter) if not re.fullmatch("const|_*restrict", word)]
        given = settings.get(name, "n" if name == "n" else "")
        bounds = [number(bound) for bound in given.split("..")] if given else usual_range(ctype)
        low, high = bounds[0], max(bounds)
        count = max(1, int(number(lengths.get(name, "n")))) if "*" in parameter else 1
        is_float = ctype in ("float", "double")
        values = [rng.uniform(low, high) if is_float else rng.randint(int(low), int(high)) for _ in range(count)]
        for note, position in (("some", count * 15 // 16), ("last", -1)):
            if f"{name}:{note}" in settings:
                values[position] = number(settings[f"{name}:{note}"])
        data.append(f"static _Alignas(64) {ctype} {name}_[] = {{{','.join(map(str, values))}}};")
        if "*" not in parameter:
            arguments.append(f"{name}_[0]")
        elif "const" in parameter.split("*")[0]:
            arguments.append(f"{name}_")
        else:
            data.append(f"static _Alignas(64) {ctype} {name}_work[{count}];")
            refresh.append(f"memcpy({name}_work, {name}_, sizeof {name}_);")
            arguments.append(f"{name}_work")
    keep = "" if result == "void" else f"static volatile {result} kept; kept ="
    return f"""{result} {kernel}({signature});
        void time_{kernel}(void) {{
          {" ".join(data)}
          for (volatile int round = 0; round < {ROUNDS}; round++) {{
            {" ".join(refresh)}
            for (volatile int call = 0; call < {CALLS}; call++) {{ {keep} {kernel}({", ".join(arguments)}); }}
          }}
        }}\n"""


def cases_of(path: Path, args: argparse.Namespace, folder: Path) -> Iterator[Case]:
    if path.is_dir():
        for each in sorted(path.iterdir()):
            if each.suffix in (".c", ".wasm", ".wat"):
                yield from cases_of(each, args, folder)
        return
    if path.suffix != ".c":
        yield Case(path.stem, path, args.invoke)
        return

    def is_wanted(name: str) -> bool:
        return bool(re.search(args.only, f"{path.stem}/{name}"))

    source = path.read_text(encoding="utf-8-sig")
    clang = CLANG + " ".join(re.findall(r"^// @flags (.*)", source, re.MULTILINE)).split()
    exports = re.findall(r'export_name\("(\w+)"\)', source)
    kernels = [] if exports else [kernel for kernel in KERNEL.findall(source) if is_wanted(kernel[2])]
    if exports := list(filter(is_wanted, exports)):
        module = folder / f"{path.stem}.wasm"
        subprocess.run([*clang, path, *LINK, "-o", module], check=True)
        yield from (Case(f"{path.stem}/{export}", module, export) for export in exports)
    if kernels:
        drivers = folder / "drivers.c"
        calls = [driver(comment, result, name, signature, args.n) for comment, result, name, signature in kernels]
        drivers.write_text("#include <stdint.h>\n#include <string.h>\n" + "".join(calls))
        objects = [folder / "kernels.o", folder / "drivers.o"]
        for file, output in zip((path, drivers), objects):
            subprocess.run([*clang, "-c", file, "-o", output], check=True)
        for _, _, name, _ in kernels:
            module = folder / f"{name}.wasm"
            subprocess.run([*clang, *objects, *LINK, f"-Wl,--export=time_{name}", "-o", module], check=True)
            yield Case(f"{path.stem}/{name}", module, f"time_{name}")


def measure(case: Case, args: argparse.Namespace, options: list[str]) -> str:
    """What the runner prints. Its failure is an error."""
    invoke = ["--invoke", case.export] if case.export else []
    command = [args.runner, case.module, *invoke, *options, f"--planning={args.planning}"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(cases: Iterator[Case], args: argparse.Namespace) -> None:
    modes = {"plain": [], "fuel": ["--fuel", str(1 << 60)], "epochs": ["--epochs"]}
    columns: dict[str, list[float]] = {mode: [] for mode in args.modes}

    def row(label: str, cells: list[str]) -> None:
        print(f"{label:36}" + "".join(f"{cell:>10}" for cell in cells), flush=True)

    row("speed-up", [*columns, "loops", "compile"])
    for case in cases:
        outputs = {mode: measure(case, args, modes[mode]) for mode in columns}
        for mode, output in outputs.items():
            columns[mode] += map(float, re.findall(r"speed-up ([\d.]+)x", output))
        first = outputs[args.modes[0]]
        loops = "/".join(re.findall(r"vectorized (\d+) of (\d+)", first)[0])
        cells = [f"{column[-1]:.2f}" if case.export else "" for column in columns.values()]
        row(case.name, [*cells, loops, re.findall(r"compiled in .*: (\S+%)", first)[0]])
    if all(columns.values()):
        row("under 0.9x", [str(sum(ratio < 0.9 for ratio in column)) for column in columns.values()])
        row("geometric mean", [f"{geometric_mean(column):.2f}" for column in columns.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", default=[Path(__file__).parent / "benches"])
    parser.add_argument("--runner", type=Path, default=ROOT / "target/wasmtime/release/vplan-wasmtime")
    parser.add_argument("--invoke", metavar="NAME", help="the export of a module; without it one is only compiled")
    parser.add_argument("--modes", nargs="+", choices=["plain", "fuel", "epochs"], default=["plain", "fuel"])
    parser.add_argument("--n", type=int, default=2003, help="the trip count of a kernel")
    parser.add_argument("--only", default=".", metavar="REGEX", help="run only these kernels and exports")
    parser.add_argument("--planning", default="", metavar="OPTIONS", help="as in --planning='--vf 4'")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the modules in this folder")
    args = parser.parse_args()
    if not args.runner.is_file():
        parser.error(f"no runner at {args.runner}: run integrations/wasmtime/build.sh")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            report((case for path in args.paths for case in cases_of(path, args, folder)), args)
        except subprocess.CalledProcessError as error:
            sys.exit(f"error: this failed: {shlex.join(map(str, error.cmd))}")
        except (OSError, ValueError, SyntaxError, NameError, re.error) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
