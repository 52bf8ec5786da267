//! Compiles the C++ shim against the LLVM that `llvm-sys` found.

fn main() {
    println!("cargo::rerun-if-changed=shim");
    #[cfg(feature = "llvm22")]
    compile_shim();
}

#[cfg(feature = "llvm22")]
fn compile_shim() {
    let config = std::env::var_os("DEP_LLVM_22_CONFIG_PATH")
        .expect("LLVM 22 was not found: install llvm-22-dev, or set LLVM_SYS_221_PREFIX");
    let flags = std::process::Command::new(config).arg("--cxxflags").output().expect("llvm-config runs");
    cc::Build::new()
        .cpp(true)
        .warnings(false)
        .debug(false)
        .flags(String::from_utf8_lossy(&flags.stdout).split_whitespace())
        .flag("-fno-rtti")
        .files(["shim/pass.cpp", "shim/queries.cpp", "shim/modules.cpp", "shim/target.cpp", "shim/loops.cpp"])
        .compile("vplan_shim");
}
