//! C files, by way of clang.

use std::path::Path;
use std::process::Command;

use crate::host::{c_text, shim};
use crate::{Error, Program};

const CLANG: &str = "clang-22";

/// Before a ThinLTO link, clang's pipeline stops just short of its vectorizer. Asking for remarks
/// keeps source lines without debug information.
const STOP_EARLY: [&str; 5] = ["-flto=thin", "-Rpass=vplan", "-fno-discard-value-names", "-emit-llvm", "-c"];

/// The passes between there and the plugin.
const CATCH_UP: &str = "elim-avail-extern,function(float2int,lower-constant-intrinsics)";

/// The flags that say what machine to compile for.
const MACHINE_FLAGS: [&str; 4] = ["-march=", "-mcpu=", "--target", "-target"];

impl Program {
    /// Compiles a C file with `clang-22 -O3` and `flags`, up to where the plugin would run. The
    /// code is for this machine unless the flags name another.
    pub fn compile_c(path: &Path, flags: &[String]) -> Result<Self, Error> {
        let names_machine = flags.iter().any(|flag| MACHINE_FLAGS.iter().any(|name| flag.starts_with(name)));
        let native = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };
        let mut clang = Command::new(CLANG);
        clang.arg("-O3").args((!names_machine).then_some(native)).args(flags).args(STOP_EARLY);
        // clang would read a leading `-` as a flag and a leading `@` as a file of them.
        let is_ambiguous = path.to_string_lossy().starts_with(['-', '@']);
        let operand = Path::new(if is_ambiguous { "." } else { "" }).join(path);
        clang.args(["-o", "-"]);
        // The driver also hands the compiler the main file's bare name, so that may not begin with `@`.
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) {
            clang.args(["-x", "c", "/dev/null", "-include"]);
        }
        clang.arg(operand);
        let output = clang.output().map_err(|error| Error::Clang(format!("cannot run {CLANG}: {error}")))?;
        if !output.status.success() {
            return Err(Error::Clang(String::from_utf8_lossy(&output.stderr).trim_end().to_owned()));
        }
        let program = Self::parse(&path.to_string_lossy(), &output.stdout)?;
        program.run_passes(CATCH_UP, std::ptr::null_mut())?;
        if let Some(library) = flags.iter().rev().find_map(|flag| flag.strip_prefix("-fveclib=")) {
            unsafe { shim::vplan_declare_variants(program.module().as_mut_ptr(), c_text(library).as_ptr()) };
        }
        Ok(program)
    }
}
