//! `.ll`, `.bc` and `.c` inputs.

use crate::support::Folder;

const SCALE: &str = "float table[999];
void scale(void) {
  for (int i = 0; i < 999; i++) table[i] *= FACTOR;
}
";

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("in.c", SCALE);
    folder
}

#[test]
#[cfg(not(feature = "llvm"))]
fn without_the_feature_the_message_says_how_to_get_it() {
    let run = folder().run("explain in.c");
    assert_eq!(run.status, Some(1));
    assert!(run.err.contains("--features llvm"), "{}", run.err);
}

#[test]
#[cfg(feature = "llvm")]
fn c_takes_flags_and_gives_ll() {
    let run = folder().run("vectorize in.c --cflags -DFACTOR=3 --vf 4");
    assert!(run.err.starts_with("in.c:3: scale#0: vectorized: vf 4"), "{}", run.err);
    assert!(run.out.contains("fmul <4 x float>"), "{}", run.out);
}

#[test]
#[cfg(feature = "llvm")]
fn ll_and_bc_give_their_own_format() {
    let folder = folder();
    let scalar = folder.output("opt in.c --cflags -DFACTOR=3");
    folder.write("in.ll", &scalar);
    let clean = folder.output("vectorize in.ll --vf 4");
    assert!(clean.contains("fmul <4 x float>"), "{clean}");
    folder.write("in.ll", format!("\u{feff}{}", scalar.replace('\n', "\r\n").replace("  ", "\t")));
    assert_eq!(folder.output("vectorize in.ll --vf 4"), clean);

    let read = |bytes: &[u8]| vplan_llvm::Program::parse("in", bytes).unwrap();
    folder.write("in.bc", read(scalar.as_bytes()).to_bitcode());
    folder.output("vectorize in.bc --vf 4 -o out.bc");
    let bitcode = std::fs::read(folder.path("out.bc")).unwrap();
    assert!(bitcode.starts_with(b"BC") && read(&bitcode).to_text().contains("fmul <4 x float>"));
}

#[test]
#[cfg(feature = "llvm")]
fn errors_have_a_position() {
    let folder = folder();
    folder.write("in.ll", "define void @f() {\n  ret voi\n}");
    for (file, position) in [("in.ll", "in.ll:2:7: "), ("in.c", "in.c:3:45: ")] {
        let run = folder.run(&format!("vectorize {file}"));
        assert_eq!(run.status, Some(1));
        assert!(run.err.contains(position), "{}", run.err);
    }
}

#[test]
#[cfg(feature = "llvm")]
fn run_compiles_by_llvm() {
    let output = folder().output("run in.c --cflags -DFACTOR=3 --vf 4");
    assert!(output.contains("vectorized: vf 4") && output.contains("results match"), "{output}");
}

#[test]
#[cfg(feature = "llvm")]
fn opt_lowers_what_its_transforms_leave() {
    let folder = folder();
    folder
        .write("in.c", "void clear(int *x, long n) { for (long i = 0; i < n; i++) if (x[i] < 0) x[i] = 0; }");
    assert!(folder.output("opt in.c --passes if-convert").contains("store i32 0"));
    assert!(folder.output("opt in.c --passes widen --vf 4").contains("load <4 x i32>"));
}

#[test]
#[cfg(feature = "llvm")]
fn an_output_named_vplan_holds_plans() {
    let folder = folder();
    folder.output("vectorize in.c --cflags -DFACTOR=3 --vf 4 -o vector.vplan");
    assert!(folder.output("opt vector.vplan").contains("fmul <4 x f32>"));
    folder.output("opt in.c --cflags -DFACTOR=3 -o scalar.vplan");
    assert!(folder.output("vectorize scalar.vplan --vf 4").contains("fmul <4 x f32>"));
}
