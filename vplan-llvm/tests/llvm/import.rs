//! What import tells the planner, and what emission leaves as it was.

use vplan::ir::{Effects, Hints, Lanes, Op, Plan, analysis::may_alias};
use vplan_llvm::{Error, Program};

/// A counted loop with these parameters and this body, then `rest` after the function.
fn counted(params: &str, body: &str, latch: &str, rest: &str) -> Program {
    let module = format!(
        "define void @f(i64 %n, {params}) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          {body}
          %next = add nuw i64 %i, 1
          %done = icmp eq i64 %next, %n
          br i1 %done, label %exit, label %loop {latch}
        exit:
          ret void
        }}
        {rest}"
    );
    Program::parse("test.ll", module.as_bytes()).unwrap()
}

fn first_nest(program: &Program) -> Plan {
    let (function, mut plans) = (program.functions().next().unwrap(), Vec::new());
    function.edit_loops(&function.machine(), |region| {
        plans.push(region.plan.clone());
        false
    });
    plans.remove(0)
}

/// Whether the plan of a loop that copies from `%p` to `%q` must allow for their overlapping.
fn copy_may_overlap(params: &str, before: &str, load: &str, store: &str, rest: &str) -> bool {
    let body = format!("{before}\n%x = load i32, ptr %p {load}\nstore i32 %x, ptr %q {store}");
    let plan = first_nest(&counted(params, &body, "", rest));
    let all = plan.blocks().flat_map(|block| plan.recipes(block));
    let accesses: Vec<_> = all.filter(|&value| plan[value].is_access()).collect();
    may_alias(&plan, accesses[0], accesses[1])
}

#[test]
fn alias_facts_tell_accesses_apart() {
    let types =
        r#"!0 = !{!"root"} !1 = !{!"a", !0} !2 = !{!"b", !0} !3 = !{!1, !1, i64 0} !4 = !{!2, !2, i64 0}"#;
    let scopes = "!0 = distinct !{!0} !1 = distinct !{!1, !0} !2 = !{!1}";
    let declaration = "call void @llvm.experimental.noalias.scope.decl(metadata !2)";
    assert!(copy_may_overlap("ptr %p, ptr %q", "", "", "", ""));
    assert!(!copy_may_overlap("ptr noalias %p, ptr %q", "", "", "", ""));
    assert!(!copy_may_overlap("ptr %p, ptr %q", "", ", !tbaa !3", ", !tbaa !4", types));
    assert!(copy_may_overlap("ptr %p, ptr %q", "", ", !tbaa !3", ", !tbaa !3", types));
    assert!(!copy_may_overlap("ptr %p, ptr %q", "", ", !alias.scope !2", ", !noalias !2", scopes));
    // A scope that each iteration declares says nothing about two iterations.
    assert!(copy_may_overlap("ptr %p, ptr %q", declaration, ", !alias.scope !2", ", !noalias !2", scopes));
}

#[test]
fn loop_metadata_becomes_hints() {
    let metadata = r#"!0 = distinct !{!0, !1, !2} !1 = !{!"llvm.loop.vectorize.width", i32 8}
        !2 = !{!"llvm.loop.interleave.count", i32 2} !3 = !{!"branch_weights", i32 1, i32 99}"#;
    let plan = first_nest(&counted("ptr %p", "", ", !llvm.loop !0, !prof !3", metadata));
    let hints = plan.hints(plan.successors(plan.entry())[0]);
    assert_eq!(
        (hints.width, hints.interleave, hints.expected_trips),
        (Some(Lanes::fixed(8)), Some(2), Some(100))
    );
}

/// The hints of each block that has any in the plan of the first nest of `source`, which is C.
fn hints_in(source: &str) -> Vec<Hints> {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let plan = first_nest(&Program::compile_c(file.path(), &["-fno-unroll-loops".into()]).unwrap());
    plan.blocks().map(|block| *plan.hints(block)).filter(|hints| *hints != Hints::default()).collect()
}

#[test]
fn a_likely_bound_says_nothing_of_a_search() {
    let trips = |body: &str| {
        let source = format!(
            "long f(int *p, long n) {{ long i = 0; do {{ {body} }} while (__builtin_expect(++i < n, 1)); return i; }}"
        );
        hints_in(&source).iter().find_map(|hints| hints.expected_trips)
    };
    assert!(trips("p[i] *= 3;").is_some_and(|trips| trips > 1000));
    assert_eq!(trips("if (p[i] == 7) break;"), None);
}

#[test]
fn the_host_bounds_the_trip_count() {
    for (statement, most) in [
        ("for (int i = 0; i < n; i++) p[i] *= 3;", None),
        ("for (int i = 0; i < (n & 7); i++) p[i] *= 3;", Some(7)),
        ("if (n <= 20) for (int i = 0; i < n; i++) p[i] *= 3;", Some(20)),
        ("for (long i = 0; i < n; i++) p[i] *= table[2 * i];", Some(12)),
        ("for (long i = 0; i < n; i++) if (p[i]) p[i] *= table[i];", None),
        ("for (int i = 0; i < n; i++) p[i] <<= 8 * i;", Some(4)),
    ] {
        let hints = hints_in(&format!("int table[24]; void f(int *p, int n) {{ {statement} }}"));
        assert_eq!(hints[0].max_trips, most, "{statement}");
    }
}

#[test]
fn what_seldom_runs_is_cold() {
    let scale = "for (int i = 0; i < n; i++) p[i] *= 3;";
    let likely_loop = "void g(void); while (__builtin_expect(*p, 1)) g();";
    let has_cold_loop = |attribute: &str, before: &str| {
        let source = format!("{attribute} void f(int *p, int n) {{ {before} {scale} }}");
        hints_in(&source).iter().any(|hints| hints.cold)
    };
    assert!(has_cold_loop("__attribute__((cold))", ""));
    assert!(has_cold_loop("", "if (__builtin_expect(*p, 0))"));
    assert!(!has_cold_loop("", "if (__builtin_expect(*p != 0, 1))"));
    assert!(!has_cold_loop("", likely_loop));

    let arm =
        "void f(int *p, int n) { for (int i = 0; i < n; i++) if (__builtin_expect(p[i] < 0, 0)) p[i] = 0; }";
    assert_eq!(hints_in(arm).iter().map(|hints| hints.cold).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_c_file_has_its_vector_library() {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, "void f(float *x) { for (int i = 0; i < 999; i++) x[i] = __builtin_tanf(x[i]); }")
        .unwrap();
    let flags = ["--target=x86_64-linux-gnu", "-march=skylake", "-fveclib=libmvec", "-fno-math-errno"];
    let plan = first_nest(&Program::compile_c(file.path(), &flags.map(String::from)).unwrap());
    assert!(plan.to_string().contains("_ZGVdN8v_tanf"), "{plan}");
}

#[test]
fn volatile_atomic_and_unknown_things_are_opaque() {
    for body in
        ["store volatile i32 0, ptr %p", "%x = load atomic i32, ptr %p acquire, align 4", "call void @g()"]
    {
        let plan = first_nest(&counted("ptr %p", body, "", "declare void @g()"));
        let mut all = plan.blocks().flat_map(|block| plan.recipes(block));
        assert!(
            all.any(|value| matches!(&plan[value].op, Op::Opaque(it) if it.effects == Effects::Any)),
            "{plan}"
        );
    }
}

#[test]
fn an_untouched_instruction_keeps_its_metadata() {
    let program = counted(
        "ptr %p",
        "%x = load i32, ptr %p, !range !0\nstore i32 %x, ptr %p",
        "",
        "!0 = !{i32 1, i32 9}",
    );
    let function = program.functions().next().unwrap();
    assert!(matches!(function.edit_loops(&function.machine(), |_| true)[..], [Ok(true)]));
    program.verify().unwrap();
    assert!(program.to_text().contains("!range"));
}

#[test]
fn a_plan_that_cannot_be_emitted_leaves_the_function_as_it_was() {
    let program = counted("ptr %p", "store i64 %i, ptr %p", "", "");
    let (function, before) = (program.functions().next().unwrap(), program.to_text());
    let outcome = function.edit(&function.machine(), |region| {
        *region.plan =
            "func @f(i64 %n, ptr %p) {\n%x = load <4 x i32> %p\n%y = scan add %x\nstore %p, %y\nreturn\n}"
                .parse()
                .unwrap();
        true
    });
    assert!(matches!(outcome, Err(Error::Inexpressible { .. })), "{outcome:?}");
    assert_eq!(program.to_text(), before);
}

#[test]
fn a_value_used_only_in_dead_code_is_no_result() {
    let module = "define i64 @f(i64 %n) {
        entry: br label %loop
        loop: %i = phi i64 [ 0, %entry ], [ %next, %latch ]
          %done = icmp eq i64 %i, %n
          br i1 %done, label %exit, label %latch
        latch: %next = add i64 %i, 1
          br label %loop
        dead: ret i64 %next
        exit: ret i64 %i
        }";
    let program = Program::parse("test.ll", module.as_bytes()).unwrap();
    let function = program.functions().next().unwrap();
    assert!(matches!(function.edit_loops(&function.machine(), |_| true)[..], [Ok(true)]));
    program.verify().unwrap();
}

#[test]
fn bad_modules_are_errors() {
    let error = |bytes: &[u8]| Program::parse("bad.ll", bytes).unwrap_err().to_string();
    assert!(error(b"define void @f() {\n  ret voi\n}").starts_with("bad.ll:2:7: "));
    assert!(error(b"BC\xc0\xde\x35\x14\0\0").starts_with("bad.ll: "));
    let with_debug_version = br#"define i8 @f() { %x = add i8 %x, 1 ret i8 %x }
        !llvm.module.flags = !{!0} !0 = !{i32 2, !"Debug Info Version", i32 3}"#;
    assert!(error(with_debug_version).contains("Only PHI nodes may reference their own value"));
}

#[test]
fn bitcode_reads_back() {
    let program = counted("ptr %p", "store i64 %i, ptr %p", "", "");
    assert_eq!(Program::parse("test.ll", &program.to_bitcode()).unwrap().to_text(), program.to_text());
}
