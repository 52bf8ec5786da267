//! Leaves the other names of `vplan-cc` as links to it. Cargo cannot build a program with `+` in its name.

use std::io::ErrorKind;
use std::path::PathBuf;

const NAMES: [&str; 4] = ["vplan-c++", "vplan-llvm-ar", "vplan-llvm-ranlib", "vplan-clang-scan-deps"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // That is `PROFILE/build/PACKAGE/out`, and programs go into `PROFILE`.
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let folder = out.ancestors().nth(3).expect("it lies in the profile's folder");
    for link in NAMES.map(|name| folder.join(name)) {
        match std::os::unix::fs::symlink("vplan-cc", &link) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => panic!("{}: {error}", link.display()),
            _ => {}
        }
    }
}
