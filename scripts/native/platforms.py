"""The processors that clang compiles for, and how to run a program for each."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CLANG = "clang-22"
RELEASE_PLUGIN = ROOT / "target" / "release" / "libvplan_llvm.so"
COMPILE_SECONDS = 300
RUN_SECONDS = 60
MAX_CASES = 500
#: qemu 7 aborts with this on RVV's instructions that round toward zero.
QEMU_ASSERTION = "decode_save_opc: Assertion"
SKIPPED = "skipped"


@dataclass(frozen=True)
class Platform:
    """A processor, real or emulated."""

    flags: str
    #: What runs a program: a command, "" for this machine, or None where nothing does.
    runner: str | None
    has_vectors: bool = True
    #: What /proc/cpuinfo must list for this machine to run the program.
    needs: str = ""

    def can_run(self) -> bool:
        return self.runner is not None and (not self.needs or self.needs in Path("/proc/cpuinfo").read_text().split())

    def link_flags(self) -> list[str]:
        return ["--no-wasm-opt"] if "wasm" in self.flags else ["-static", "-fuse-ld=lld", "-lm"]

    def run(self, program: Path, *arguments: str) -> list[str]:
        """The line of each of a program's cases. It takes the number of the first, and is started again after
        one that fails, whose line is then `fails: WHY`, or `SKIPPED` if the emulator is at fault."""
        lines: list[str] = []
        while len(lines) < MAX_CASES:
            ran = execute([*shlex.split(self.runner or ""), str(program), str(len(lines)), *arguments], RUN_SECONDS)
            lines += ran.output.split("\n")[:-1]
            if not ran.failure():
                break
            lines.append(SKIPPED if QEMU_ASSERTION in ran.messages else f"fails: {ran.failure()}")
        return lines


X64, X32 = "--target=x86_64-linux-gnu", "--target=i686-linux-gnu"
A64, A32 = "--target=aarch64-linux-gnu", "--target=armv7a-linux-gnueabihf"
RV64, RVV = "--target=riscv64-linux-gnu", "qemu-riscv64 -cpu rv64,v=true,vlen=256,vext_spec=v1.0,rvv_ta_all_1s=true"
NODE = f"node --no-warnings --experimental-wasi-unstable-preview1 {shlex.quote(str(HERE / 'wasi.mjs'))}"

# AVX2 and later run on this machine or not at all: qemu has no AVX-512, and its masked loads fault on idle lanes.
PLATFORMS = {
    "native": Platform("-march=native", ""),
    "x86-64": Platform(X64, "qemu-x86_64"),
    "x86-64-v2": Platform(f"{X64} -march=x86-64-v2", "", needs="sse4_2"),
    "x86-64-v3": Platform(f"{X64} -march=x86-64-v3", "", needs="avx2"),
    "x86-64-v4": Platform(f"{X64} -march=x86-64-v4", "", needs="avx512vl"),
    "icelake": Platform(f"{X64} -march=icelake-server", "", needs="avx512_vbmi2"),
    "zen4": Platform(f"{X64} -march=znver4", "", needs="avx512_bf16"),
    "i686": Platform(f"{X32} -march=i686", "qemu-i386", has_vectors=False),
    "i686-sse2": Platform(f"{X32} -march=pentium4", "qemu-i386"),
    "i686-avx512": Platform(f"{X32} -march=znver4", "", needs="avx512_bf16"),
    "aarch64-no-neon": Platform(f"{A64} -march=armv8-a+nosimd", "qemu-aarch64", has_vectors=False),
    "neon": Platform(f"{A64} -march=armv8.2-a+dotprod", "qemu-aarch64 -cpu max"),
    "sve": Platform(f"{A64} -march=armv8.2-a+sve", "qemu-aarch64 -cpu max,sve-default-vector-length=32"),
    "sme": Platform(f"{A64} -march=armv9-a+sme", "qemu-aarch64 -cpu max,sme_fa64=off"),
    "armv7": Platform(f"{A32} -mfpu=neon", "qemu-arm"),
    "thumb": Platform(f"{A32} -mthumb -mfpu=vfpv3-d16", "qemu-arm", has_vectors=False),
    "thumb-mve": Platform("--target=thumbv8.1m.main-linux-gnueabihf -march=armv8.1-m.main+mve.fp", None),
    "riscv64": Platform(f"{RV64} -march=rv64gc", "qemu-riscv64", has_vectors=False),
    "rvv": Platform(f"{RV64} -march=rv64gcv", RVV),
    "power": Platform("--target=powerpc64le-linux-gnu -mcpu=power9", "qemu-ppc64le -cpu power9"),
    "s390x": Platform("--target=s390x-linux-gnu -march=z13", "qemu-s390x"),
    "wasm32": Platform("--target=wasm32-wasi", NODE, has_vectors=False),
    "wasm32-simd128": Platform("--target=wasm32-wasi -msimd128", NODE),
    # BPF has no C library, and its back end takes neither floats nor a sixth argument.
    "bpf": Platform("--target=bpf -isystem /usr/aarch64-linux-gnu/include -emit-llvm", None, has_vectors=False),
}


@dataclass(frozen=True)
class Outcome:
    """What a command did. One that ran out of time has no status."""

    status: int | None
    output: str
    messages: str

    def failure(self) -> str | None:
        """In a line, why the command failed or the plugin gave up, if so."""
        if self.status is None:
            return "it did not end"
        complaints = [line for line in self.messages.splitlines() if "error" in line or "vplan left a loop" in line]
        if self.status or "vplan left a loop" in self.messages:
            return complaints[0] if complaints else f"exit status {self.status}"
        return None

    def vectorized(self) -> int:
        return self.messages.count("remark: loop vectorized")


def execute(command: list[str], seconds: int, options: str = "") -> Outcome:
    environment = {**os.environ, "VPLAN_OPTIONS": options}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", timeout=seconds)
    except subprocess.TimeoutExpired as expired:
        return Outcome(None, (expired.stdout or b"").decode(errors="replace"), "")
    return Outcome(done.returncode, done.stdout, done.stderr)


def clang(platform: Platform, *arguments: str | Path, options: str = "", seconds: int = COMPILE_SECONDS) -> Outcome:
    """Runs clang without its loop vectorizer. `options` are for the plugin."""
    common = ["-fno-vectorize", "-fno-crash-diagnostics", "-fno-caret-diagnostics", "-Wno-everything"]
    return execute([CLANG, *platform.flags.split(), *common, *map(str, arguments)], seconds, options)


def with_plugin(plugin: Path) -> list[str]:
    return [f"-fpass-plugin={plugin.resolve()}", "-Rpass=vplan", "-Rpass-missed=vplan", "-Wbackend-plugin"]
