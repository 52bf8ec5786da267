//! The wrappers, installed in a folder of their own and run on small projects.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A search in memory of unknown size, which only vplan vectorizes.
const FIND: &str = "long find(const int *x, long n, int wanted) {
  for (long i = 0; i < n; i++) if (x[i] == wanted) return i;
  return -1;
}";

const MAIN: &str = "#ifdef __cplusplus
#include <string>
#define NUMBER(text) std::stoi(text)
extern \"C\"
#else
#include <stdlib.h>
#define NUMBER(text) atoi(text)
#endif
long find(const int *, long, int);
int x[5000];
int main(int count, char **words) {
  x[NUMBER(words[1])] = 7;
  return find(x, NUMBER(words[2]), 7) == 1234 ? 0 : count;
}";

const LIBRARY: &str = "/// ```
/// assert_eq!(loops::find(&[4, 5], 5), Some(1));
/// ```
#[inline(never)]
pub fn find(x: &[u32], wanted: u32) -> Option<usize> {
    x.iter().position(|&each| each == wanted)
}

pub fn never_called(x: &[u32]) {
    for each in x {
        println!(\"{each}\");
    }
}

#[inline(never)]
pub fn below(x: &[u32], limit: u32) -> Vec<u32> {
    x.iter().copied().filter(|&each| each < limit).collect()
}

#[test]
fn finds() {
    let kept = below(&Vec::from_iter((0..3000).map(|each| each % 1000)), 900);
    assert_eq!((kept.len(), kept.iter().sum()), (2700, 3 * 899 * 450));
    assert_eq!(find(&Vec::from_iter(0..999), 777), Some(777));
}
";

const PROGRAM: &str = "fn main() {
    let wanted = std::env::args().nth(1).unwrap().len() as u32;
    println!(\"{:?} {}\", loops::find(&Vec::from_iter((0..999).rev()), wanted), cfg!(own_flag));
}";

struct Project(tempfile::TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("a, b").tempdir().unwrap());
        let built = Path::new(env!("CARGO_BIN_EXE_vplan-cc")).parent().unwrap();
        for (file, folder) in [("vplan-cc", "bin"), ("cargo-vplan", "bin"), ("libvplan_llvm.so", "lib/vplan")]
        {
            fs::create_dir_all(project.path(folder)).unwrap();
            // A copy made by this process could be open in a child of another thread, and so not run.
            assert!(
                Command::new("cp")
                    .arg(built.join(file))
                    .arg(project.path(folder))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        for name in ["vplan-c++", "vplan-llvm-ar", "vplan-llvm-ranlib"] {
            symlink(fs::read_link(built.join(name)).unwrap(), project.path("bin").join(name)).unwrap();
        }
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Whether a line of shell succeeds, and all that it prints.
    fn run(&self, line: &str) -> (bool, String) {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("exec 2>&1; {line}")]).current_dir(&self.0).env("PATH", path);
        for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_TARGET_DIR", "VPLAN_OPTIONS"] {
            shell.env_remove(variable);
        }
        let output = shell.output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }

    #[track_caller]
    fn output(&self, line: &str) -> String {
        let (succeeded, text) = self.run(line);
        assert!(succeeded, "{line}: {text}");
        text
    }
}

#[test]
fn each_way_to_build_c_is_vectorized_and_gives_no_warning() {
    let project = Project::with(&[("find.c", FIND), ("main.c", MAIN), ("empty.s", ""), ("flags", "-c -O2")]);
    let builds = [
        "vplan-cc -O2 find.c main.c",
        "vplan-cc -O2 -fuse-ld=bfd -- find.c main.c",
        "vplan-cc -O2 -flto find.c main.c",
        "vplan-cc -O2 -flto=thin find.c main.c",
        "vplan-cc -Werror -flto=thin @flags find.c main.c; vplan-cc -Werror find.o main.o",
        "vplan-cc -O2 -c find.c; vplan-c++ -O2 find.o -x c++ main.c",
    ];
    for build in builds {
        let log = project.output(&format!("export VPLAN_REMARKS=json; {build}; ./a.out 1234 5000"));
        assert!(log.contains(r#""code":"vectorized""#) && !log.contains("warning"), "{build}: {log}");
    }
    assert_eq!(project.output("vplan-cc -Werror -c empty.s; vplan-cc -Werror -E find.c >/dev/null"), "");
    assert!(project.output("vplan-cc -v").contains("clang version 22"));
    assert!(
        project
            .output("vplan-cc -O2 -flto=thin -fuse-ld=bfd find.c main.c")
            .contains("cannot load the plugin")
    );
    assert!(!project.run("vplan-cc absent.c").0);
    assert!(project.run("rm -r lib; vplan-cc find.c").1.contains("scripts/install.sh"));
}

#[test]
fn a_cmake_project_with_lto_is_vectorized() {
    let lists = "cmake_minimum_required(VERSION 3.13)
        project(finder C CXX)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_library(find STATIC find.c)
        add_executable(finder main.cpp)
        target_link_libraries(finder find)";
    let project = Project::with(&[("find.c", FIND), ("main.cpp", MAIN), ("CMakeLists.txt", lists)]);
    project.output("CC=vplan-cc CXX=vplan-c++ cmake -B build -DCMAKE_BUILD_TYPE=Release");
    let log = project.output("VPLAN_REMARKS=json cmake --build build --verbose; build/finder 1234 5000");
    assert!(log.contains("-flto=thin") && log.contains(r#""code":"vectorized""#), "{log}");
}

fn crate_of_loops() -> Project {
    Project::with(&[
        ("Cargo.toml", "[package]\nname = 'loops'\nedition = '2021'\n[workspace]"),
        (".cargo/config.toml", "build.rustflags = '--cfg own_flag -A unexpected_cfgs'"),
        ("src/lib.rs", LIBRARY),
        ("src/main.rs", PROGRAM),
    ])
}

#[test]
fn cargo_runs_and_tests_with_the_users_own_flags() {
    let project = crate_of_loops();
    assert_eq!(project.output("cargo-vplan vplan run -q -- --release"), "Some(989) true\n");
    let vectorized = fs::read(project.path("target/release/loops")).unwrap();
    assert_eq!(project.output("VPLAN_OPTIONS='--vf 2' cargo-vplan vplan run -qr abc"), "Some(995) true\n");
    assert!(fs::read(project.path("target/release/loops")).unwrap() != vectorized);
    assert_eq!(
        project.output("VPLAN_OPTIONS='--vf 4' cargo-vplan vplan test -q").matches("ok. 1 passed").count(),
        2
    );
}

#[test]
fn cargo_explains_loops_at_the_users_lines() {
    let project = crate_of_loops();
    for _ in ["built", "fresh"] {
        let text = project.output("VPLAN_OPTIONS='--vf 4' cargo-vplan vplan explain -q");
        assert!(!text.contains("warning") && !text.contains("left a loop"), "{text}");
        let at = |place: &str| text.lines().find(|line| line.starts_with(place)).expect(&text);
        assert!(at("src/lib.rs:6:").contains("loop vectorized"), "{text}");
        assert!(
            at("src/lib.rs:17:").contains("loop vectorized")
                && at("src/lib.rs:10:").contains("[opaque-effects]")
                && !text.contains("/rustc/"),
            "{text}"
        );
    }
}

#[test]
fn a_rustc_with_a_newer_llvm_is_refused() {
    let project = crate_of_loops();
    fs::write(
        project.path("newer"),
        "#!/bin/sh\nrustc \"$@\" | sed 's/^LLVM version: .*/LLVM version: 23.1.0/'",
    )
    .unwrap();
    fs::set_permissions(project.path("newer"), fs::Permissions::from_mode(0o755)).unwrap();
    let (succeeded, text) = project.run("cp newer rustc23; RUSTC=$PWD/rustc23 cargo-vplan vplan build");
    assert!(!succeeded && text.contains("has LLVM 23.1.0"), "{text}");
}
