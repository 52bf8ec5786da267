//! Loops as query engines write them: over validity bitmaps, and into selection vectors.

use vplan_cranelift::Options;

use crate::native::{Isa, parse, vectorize_checked};

/// A function of two columns `v0` and `v1`, a count `v2` and a number `v3`, whose body has the index
/// `v5` and a running `v6`, and ends by passing that on to `block9`.
fn scan(body: &str) -> String {
    let numbers: String = [1, 2, 3, 6, 7, 8, 63].map(|n| format!("v{} = iconst.i64 {n}\n", 100 + n)).concat();
    format!(
        "function %scan(i64, i64, i64, i64) -> i64 {{
        block0(v0: i64, v1: i64, v2: i64, v3: i64):
            v4 = iconst.i64 0
            {numbers}
            jump block1(v4, v4)
        block1(v5: i64, v6: i64):
            v7 = icmp slt v5, v2
            brif v7, block2, block3
        block2:
            {body}
        block9(v8: i64):
            v9 = iadd v5, v101
            jump block1(v9, v8)
        block3:
            return v6
        }}"
    )
}

/// Checks that the loop is vectorized of itself and stays right, as it does under a mask.
fn check(body: &str) {
    let function = parse(&scan(&body.replace("; ", "\n")));
    let report = vectorize_checked(&function, &Options::new());
    // On AArch64 a conditional load goes by lane, and seldom pays.
    assert!(report.changed() || Isa::native().name == "aarch64", "in {body}: {report}");
    let masked = vplan::Options::parse("--vf 16 --tail mask").unwrap();
    assert!(vectorize_checked(&function, &Options::new().with_planning(masked)).changed(), "{body}");
}

#[test]
fn a_validity_bit_in_each_spelling_and_at_any_offset() {
    let byte = "v11 = ushr v10, v103; v12 = iadd v1, v11; v13 = uload8.i64 notrap v12; v14 = band v10, v107";
    let divided =
        "v11 = udiv v10, v108; v12 = iadd v1, v11; v13 = uload8.i64 notrap v12; v14 = urem v10, v108";
    let word = "v11 = ushr v10, v106; v18 = ishl v11, v103; v12 = iadd v1, v18; v13 = load.i64 notrap v12; v14 = band v10, v163";
    let (down, up) =
        ("v15 = ushr v13, v14; v16 = band v15, v101", "v15 = ishl v101, v14; v16 = band v13, v15");
    let value = "v20 = ishl v5, v102; v21 = iadd v0, v20; v22 = sload32 notrap v21";
    let selects = format!("{value}; v23 = select v16, v22, v4; v24 = iadd v6, v23; jump block9(v24)");
    let branches =
        format!("brif v16, block4, block9(v6); block4:; {value}; v24 = iadd v6, v22; jump block9(v24)");
    let (aligned, shifted) = ("v10 = iadd v5, v4", "v19 = band v3, v163; v10 = iadd v5, v19");
    for (position, fetch, test, sum) in [
        (aligned, byte, down, &selects),
        (aligned, word, up, &branches),
        (shifted, byte, up, &branches),
        (shifted, divided, down, &selects),
        (shifted, word, down, &selects),
    ] {
        check(&format!("{position}; {fetch}; {test}; {sum}"));
    }
}

#[test]
fn a_filter_into_a_selection_vector() {
    let test = "v10 = ishl v5, v102; v11 = iadd v1, v10; v13 = load.i32 notrap v11; v14 = ireduce.i32 v3; v15 = icmp slt v13, v14";
    let append = "v20 = ishl v6, v102; v21 = iadd v0, v20; v22 = ireduce.i32 v5; store notrap v22, v21";
    check(&format!("{test}; {append}; v23 = uextend.i64 v15; v24 = iadd v6, v23; jump block9(v24)"));
    check(&format!(
        "{test}; brif v15, block4, block9(v6); block4:; {append}; v24 = iadd v6, v101; jump block9(v24)"
    ));
}
