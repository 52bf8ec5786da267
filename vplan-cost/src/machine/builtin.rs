//! The targets that are built in, and which of them an LLVM function means.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::description::Description;
use super::file;

/// A family of processors that built-in targets describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// x86, with addresses of 32 or 64 bits.
    X86,
    /// Arm's 64-bit architecture.
    AArch64,
    /// RISC-V.
    RiscV,
    /// WebAssembly.
    Wasm,
}

impl Architecture {
    /// The family that an LLVM triple names, if it is one of these.
    pub fn of(triple: &str) -> Option<Self> {
        let families: [(Self, &[&str]); 4] = [
            (Self::X86, &["x86", "amd64", "i386", "i486", "i586", "i686", "i786", "i886", "i986"]),
            (Self::AArch64, &["aarch64", "arm64"]),
            (Self::RiscV, &["riscv"]),
            (Self::Wasm, &["wasm"]),
        ];
        families.into_iter().find(|(_, names)| begins_with_any(triple, names)).map(|(family, _)| family)
    }
}

fn begins_with_any(triple: &str, names: &[&str]) -> bool {
    names.iter().any(|name| triple.starts_with(name))
}

/// A target file that is built in. It is parsed when it is first used.
pub(super) struct Builtin {
    pub(super) name: &'static str,
    pub(super) source: &'static str,
    architecture: Option<Architecture>,
    /// LLVM's names of the processors that it describes, all of which have its extensions.
    cpus: &'static [&'static str],
    /// The LLVM features without which it does not apply.
    requires: &'static [&'static str],
    parsed: OnceLock<Arc<Description>>,
}

macro_rules! builtin {
    ($name:literal) => {
        builtin!($name, None, &[], &[])
    };
    ($name:literal, $architecture:expr, $requires:expr, $cpus:expr) => {
        Builtin {
            name: $name,
            source: include_str!(concat!("../../targets/", $name, ".toml")),
            architecture: $architecture,
            requires: $requires,
            cpus: $cpus,
            parsed: OnceLock::new(),
        }
    };
}

const X86: Option<Architecture> = Some(Architecture::X86);
const ARM: Option<Architecture> = Some(Architecture::AArch64);
const BIG_ENDIAN: &[&str] = &["s390x", "systemz", "powerpc-", "powerpc64-", "mips-", "mips64-", "sparc"];
const AVX2: &[&str] = &["sse4.2", "avx", "avx2"];
const AVX512: &[&str] = &["sse4.2", "avx", "avx2", "avx512f", "avx512bw", "avx512dq", "avx512vl"];
const V2_CPUS: &[&str] =
    &["x86-64-v2", "nehalem", "corei7", "westmere", "sandybridge", "corei7-avx", "ivybridge"];
const V3_CPUS: &[&str] = &["x86-64-v3", "haswell", "core-avx2", "broadwell", "skylake", "alderlake"];
const SKYLAKE_CPUS: &[&str] = &["skylake-avx512", "skx", "cascadelake", "cooperlake"];
const ICELAKE_CPUS: &[&str] = &["icelake-server", "icelake-client", "tigerlake", "rocketlake"];
const SAPPHIRE_CPUS: &[&str] =
    &["sapphirerapids", "emeraldrapids", "graniterapids", "graniterapids-d", "diamondrapids"];
const NEON_CPUS: &[&str] = &["neoverse-n1", "cortex-a76", "apple-m1", "apple-m2", "apple-m3", "apple-m4"];

/// Among targets for one architecture, a later one needs no less than an earlier one.
static BUILTINS: [Builtin; 20] = [
    builtin!("generic"),
    builtin!("generic-be"),
    builtin!("x86-64", X86, &[], &[]),
    builtin!("x86-64-v2", X86, &["sse4.2"], V2_CPUS),
    builtin!("x86-64-v3", X86, AVX2, V3_CPUS),
    builtin!("zen3", X86, AVX2, &["znver1", "znver2", "znver3"]),
    builtin!("x86-64-v4", X86, AVX512, &["x86-64-v4"]),
    builtin!("skylake-avx512", X86, AVX512, SKYLAKE_CPUS),
    builtin!("icelake-server", X86, AVX512, ICELAKE_CPUS),
    builtin!("sapphirerapids", X86, AVX512, SAPPHIRE_CPUS),
    builtin!("zen4", X86, AVX512, &["znver4"]),
    builtin!("zen5", X86, AVX512, &["znver5"]),
    builtin!("neoverse-neon", ARM, &[], NEON_CPUS),
    builtin!("neoverse-sve", ARM, &["sve"], &["neoverse-v1", "neoverse-v2", "neoverse-n2"]),
    builtin!("rvv", Some(Architecture::RiscV), &["v"], &["sifive-x280", "sifive-p670", "spacemit-x60"]),
    builtin!("wasm-simd128", Some(Architecture::Wasm), &["simd128"], &[]),
    builtin!("cranelift-x86-64"),
    builtin!("cranelift-x86-64-avx"),
    builtin!("cranelift-x86-64-avx512"),
    builtin!("cranelift-aarch64"),
];

impl Builtin {
    pub(super) fn description(&self) -> &Arc<Description> {
        self.parsed.get_or_init(|| Arc::new(self.parse()))
    }

    /// A copy to lay another file over.
    pub(super) fn describe(&self) -> Description {
        self.parsed.get().map_or_else(|| self.parse(), |parsed| Description::clone(parsed))
    }

    fn parse(&self) -> Description {
        let parsed =
            file::parse(self.source, Path::new(self.name), 0).unwrap_or_else(|error| panic!("{error}"));
        Description { architecture: self.architecture, requires: self.requires, ..parsed }
    }
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.name)
}

pub(super) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

/// The target from which all others inherit.
pub(super) fn root() -> &'static Builtin {
    &BUILTINS[0]
}

/// The attributes of an LLVM function that say what it runs on.
pub(super) struct Attributes<'a> {
    triple: &'a str,
    /// The words of the feature string, such as `+avx2`.
    features: Vec<&'a str>,
    processor: Option<&'static Builtin>,
}

impl<'a> Attributes<'a> {
    pub(super) fn new(triple: &'a str, cpu: &str, features: &'a str) -> Self {
        let features = features.split(',').map(str::trim_ascii).collect();
        let mut attributes = Self { triple, features, processor: None };
        let processor = attributes.family().find(|builtin| builtin.cpus.contains(&cpu));
        attributes.processor = processor;
        attributes
    }

    fn family(&self) -> impl Iterator<Item = &'static Builtin> {
        let architecture = Architecture::of(self.triple);
        BUILTINS.iter().filter(move |builtin| architecture.is_some() && builtin.architecture == architecture)
    }

    /// The last word that the feature string has on `feature`.
    fn stated(&self, feature: &str) -> Option<bool> {
        let mut words = self.features.iter().rev();
        words.find(|word| word.get(1..) == Some(feature)).map(|word| word.starts_with('+'))
    }

    /// Whether the function may use `feature`: as its feature string says, or else as its processor does.
    pub(super) fn allow(&self, feature: &str) -> bool {
        // AMD's FMA4 spells the same operations another way.
        if feature == "fma" && self.stated("fma4") == Some(true) {
            return true;
        }
        self.stated(feature).unwrap_or_else(|| {
            self.processor.is_some_and(|processor| {
                processor.requires.contains(&feature)
                    || processor.description().extensions.iter().any(|extension| extension == feature)
            })
        })
    }

    /// The target that needs most of what the function may use; among equals, its own processor's.
    pub(super) fn target(&self) -> &'static Builtin {
        // A string written by hand names only the newest extension, which brings the older ones.
        let applies = |builtin: &&Builtin| match builtin.requires {
            required if required == AVX512 => {
                ["avx512bw", "avx512vl"].iter().all(|feature| self.allow(feature)) && !self.forbid(required)
            }
            required => required.last().is_none_or(|newest| self.allow(newest)) && !self.forbid(required),
        };
        let rank = |builtin: &&Builtin| {
            let own = self.processor.is_some_and(|processor| std::ptr::eq(processor, *builtin));
            std::cmp::Reverse((builtin.requires.len(), own))
        };
        let generic = &BUILTINS[usize::from(begins_with_any(self.triple, BIG_ENDIAN))];
        self.family().filter(applies).min_by_key(rank).unwrap_or(generic)
    }

    fn forbid(&self, features: &[&str]) -> bool {
        features.iter().any(|feature| self.stated(feature) == Some(false))
    }
}

/// This machine, in LLVM's words: its architecture, processor and features.
pub(super) fn host() -> (&'static str, &'static str, String) {
    macro_rules! detected {
        ($test:ident: $($feature:tt)*) => {
            [$(format!("{}{}", if std::arch::$test!($feature) { '+' } else { '-' }, $feature)),*].join(",")
        };
    }
    #[cfg(target_arch = "x86_64")]
    let (cpu, features) = {
        let features = detected!(is_x86_feature_detected: "sse4.2" "avx" "avx2" "fma" "avx512f" "avx512bw"
            "avx512dq" "avx512vl" "avx512vnni" "avx512vbmi" "avx512vbmi2" "avx512vpopcntdq" "avx512bitalg");
        // Only AMD's processors have SSE4a.
        let cpu = match (is_x86_feature_detected!("sse4a"), is_x86_feature_detected!("avx512vbmi2")) {
            (true, _) if is_x86_feature_detected!("avx512vp2intersect") => "znver5",
            (true, true) => "znver4",
            (true, false) => "znver3",
            (false, true) if is_x86_feature_detected!("avx512fp16") => "sapphirerapids",
            (false, true) => "icelake-server",
            (false, false) => "skylake-avx512",
        };
        (cpu, features)
    };
    #[cfg(target_arch = "aarch64")]
    let (cpu, features) = ("", detected!(is_aarch64_feature_detected: "sve" "dotprod" "i8mm"));
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let (cpu, features) = ("", String::new());
    (std::env::consts::ARCH, cpu, features)
}
