//! The processors that tests compile for, and clang.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use vplan::ir::{ByteOrder, Cast, DataLayout, Op, Plan, Unary};

/// A processor, real or emulated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Platform {
    pub(crate) flags: &'static str,
    /// Each command that runs a program, with its `vscale`.
    pub(crate) runners: &'static [(&'static str, u32)],
    byte_order: ByteOrder,
}

const fn little(flags: &'static str, runners: &'static [(&'static str, u32)]) -> Platform {
    Platform { flags, runners, byte_order: ByteOrder::Little }
}

pub(crate) const HOST: Platform =
    little(if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" }, &[("env", 1)]);
pub(crate) const SSE2: Platform = little("--target=x86_64-linux-gnu", &[("qemu-x86_64", 1)]);
/// Not under qemu, whose masked loads fault on inactive lanes.
pub(crate) const AVX2: Platform = little("--target=x86_64-linux-gnu -march=x86-64-v3", &[("env", 1)]);
pub(crate) const NEON: Platform =
    little("--target=aarch64-linux-gnu -march=armv8.2-a+dotprod+i8mm", &[("qemu-aarch64 -cpu max", 1)]);
pub(crate) const SVE: Platform = little(
    "--target=aarch64-linux-gnu -march=armv8.2-a+sve+dotprod+i8mm",
    &[
        ("qemu-aarch64 -cpu max,sve-default-vector-length=16", 1),
        ("qemu-aarch64 -cpu max,sve-default-vector-length=32", 2),
        ("qemu-aarch64 -cpu max,sve-default-vector-length=128", 8),
    ],
);
pub(crate) const RVV: Platform = little(
    "--target=riscv64-linux-gnu -march=rv64gcv",
    &[
        ("qemu-riscv64 -cpu rv64,v=true,vlen=128,vext_spec=v1.0,rvv_ta_all_1s=true", 2),
        ("qemu-riscv64 -cpu rv64,v=true,vlen=512,vext_spec=v1.0,rvv_ta_all_1s=true", 8),
    ],
);
pub(crate) const S390X: Platform = Platform {
    byte_order: ByteOrder::Big,
    ..little("--target=s390x-linux-gnu -march=z13", &[("qemu-s390x", 1)])
};

impl Platform {
    pub(crate) fn layout(self) -> DataLayout {
        DataLayout::new(self.byte_order, 64)
    }

    /// qemu 7 aborts on RVV's instructions that round floats toward zero, which a division may use too.
    pub(crate) fn can_run(self, plan: &Plan) -> bool {
        let truncates = |value| match plan[value].op {
            Op::Cast(cast) => matches!(cast, Cast::FpToSi | Cast::FpToUi | Cast::FpToSiSat | Cast::FpToUiSat),
            Op::Unary(op) => op == Unary::FTrunc,
            Op::Binary(op) => op.is_division(),
            _ => false,
        };
        self.flags != RVV.flags || !plan.blocks().flat_map(|block| plan.recipes(block)).any(truncates)
    }

    /// The lines that make a module one for this processor, with its attributes as `#0`.
    pub(crate) fn preamble(self) -> String {
        let sample = text(
            &succeed(clang(&format!("{} -S -emit-llvm -o - -xc -", self.flags)), "void f(void) {}").stdout,
        );
        let targets: Vec<_> = sample.lines().filter(|line| line.starts_with("target ")).collect();
        let is_wanted = |word: &&str| word.starts_with("\"target-") || word.starts_with("vscale_range");
        let attributes: Vec<_> = sample.split_whitespace().filter(is_wanted).collect();
        let flags = sample
            .lines()
            .find(|line| line.contains("!\"target-abi\""))
            .and_then(|line| line.split_once('='));
        let flags =
            flags.map(|(_, node)| format!("!llvm.module.flags = !{{!0}}\n!0 ={node}\n")).unwrap_or_default();
        format!(
            "{}\n{flags}attributes #0 = {{ noinline nounwind {} }}\n",
            targets.join("\n"),
            attributes.join(" ")
        )
    }
}

/// The plugin that cargo built beside this test.
pub(crate) fn plugin() -> PathBuf {
    let name = format!("{}vplan_llvm{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    std::env::current_exe().unwrap().with_file_name(name)
}

/// The program and arguments in `words`.
pub(crate) fn command(words: &str) -> Command {
    let mut words = words.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

pub(crate) fn clang(flags: &str) -> Command {
    command(&format!("clang-22 {flags}"))
}

/// clang with the plugin in the place of its own vectorizers.
pub(crate) fn clang_with_plugin(flags: &str, options: &str) -> Command {
    let mut clang = clang(&format!("-O3 -fno-vectorize -fno-slp-vectorize {flags}"));
    clang.arg(format!("-fpass-plugin={}", plugin().display())).env("VPLAN_OPTIONS", options);
    clang
}

pub(crate) fn run(mut command: Command, input: impl AsRef<[u8]>) -> Output {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
pub(crate) fn succeed(command: Command, input: impl AsRef<[u8]>) -> Output {
    let (name, output) = (format!("{command:?}"), run(command, input));
    assert!(output.status.success(), "{name}: {}\n{}", output.status, text(&output.stderr));
    output
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A file beside this one.
pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/llvm").join(name)
}
