use super::*;

/// A function that runs `body` for every `step`-th `%i` below `%n` rounded down to even.
fn counted(params: &str, step: u32, body: &str) -> Plan {
    let text = format!(
        "func @f({params}, i64 %n) disjoint(1, 2) {{
           %whole = and %n, -2
           jump head
         head:
           %i = phi i64 [0, entry], [%next, body]
           %more = icmp slt %i, %whole
           branch %more, body, exit
         body:
           %p = ptradd %a, %i * 4
           %q = ptradd %b, %i * 4
           {}
           %next = add %i, {step}
           jump head
         exit:
           return
         }}",
        body.replace("; ", "\n")
    );
    text.parse().unwrap()
}

fn straight(params: &str, body: &str) -> Plan {
    format!("func @f({params}) {{\n{}\nreturn %r\n}}", body.replace("; ", "\n")).parse().unwrap()
}

fn verdict(before: &Plan, after: &Plan) -> String {
    match refines(before, after, &Settings::default().with_inputs(64)) {
        Ok(_) => "agrees".into(),
        Err(failure) => failure.to_string(),
    }
}

#[track_caller]
fn assert_says(verdict: String, expected: &str) {
    assert!(verdict.contains(expected), "expected `{expected}` in `{verdict}`");
}

#[test]
fn buffers_overlap_unless_something_forbids_it() {
    let copy = |params, load: &str, store: &str| {
        let plan =
            |step, ty| counted(params, step, &format!("%v = load {ty} %p {load}; store %q, %v {store}"));
        verdict(&plan(1, "i32"), &plan(2, "<2 x i32>"))
    };
    assert_says(copy("ptr %a, ptr %b", "", ""), "the i32 at");
    assert_says(copy("ptr noalias %a, ptr %b", "", ""), "agrees");
    assert_says(copy("ptr noalias %a, ptr derived %b", "", ""), "the i32 at");
    assert_says(copy("ptr %a, ptr %b", "class(1)", "class(2)"), "agrees");
}

#[test]
fn an_independent_loop_is_taken_at_its_word() {
    let plan = |step, ty| counted("ptr %a, ptr %b", step, &format!("%v = load {ty} %p; store %q, %v"));
    let mut scalar = plan(1, "i32");
    let header = scalar.successors(scalar.entry())[0];
    scalar.hints_mut(header).independent = true;
    assert_says(verdict(&scalar, &plan(2, "<2 x i32>")), "agrees");
}

#[test]
fn objects_end_where_the_first_plan_stops() {
    let reads = |params, ty| counted(params, 1, &format!("%v = load {ty} %p"));
    assert_says(verdict(&reads("ptr %a, ptr %b", "i32"), &reads("ptr %a, ptr %b", "i64")), "out of bounds");
    let first = |params, ty| straight(params, &format!("%v = load {ty} %a; %r = trunc %v to i8"));
    let promised = "ptr dereferenceable(4) %a";
    assert!(!verdict(&first(promised, "i16"), &first(promised, "i32")).contains("out of bounds"));
}

#[test]
fn an_invented_store_is_a_difference() {
    let plan = |store| {
        counted(
            "ptr %a, ptr %b",
            1,
            &format!("%v = load i32 %p; %c = icmp sgt %v, 2; %w = smin %v, 2; {store}"),
        )
    };
    assert_says(verdict(&plan("store %p, %w mask(%c)"), &plan("store %p, %w")), "where before it was not");
}

#[test]
fn poison_may_be_removed_but_not_added() {
    let plan = |body| straight("i1 %c, i1 %d", body);
    let (select, and) = (plan("%r = select %c, %d, i1 0"), plan("%r = and %c, %d"));
    assert_says(verdict(&and, &select), "agrees");
    let settings = Settings::default().with_inputs(400);
    assert_says(refines(&select, &and, &settings).unwrap_err().to_string(), "is poison");
}

#[test]
fn floats_get_just_the_latitude_that_flags_give() {
    let plan = |body: &str| straight("f32 %x, f32 %y, f32 %z", body);
    let sum =
        |flags, [a, b, c]: [&str; 3]| plan(&format!("%s = fadd {flags} {a}, {b}; %r = fadd {flags} %s, {c}"));
    let many = Settings::default().with_inputs(400);
    let reordered = |flags| refines(&sum(flags, ["%x", "%y", "%z"]), &sum(flags, ["%z", "%y", "%x"]), &many);
    assert!(matches!(reordered(""), Err(Failure::Differs(_))));
    assert!(reordered("reassoc").is_ok());
    assert_says(
        verdict(&sum("reassoc", ["%x", "%y", "%z"]), &sum("reassoc", ["%x", "%y", "%y"])),
        "result 0",
    );
    let dropped =
        |flags| refines(&plan(&format!("%r = fadd {flags} %x, 0.0")), &plan("%r = fadd %x, -0.0"), &many);
    assert!(dropped("").is_err() && dropped("nsz").is_ok());
}

#[test]
fn an_end_pointer_is_put_after_its_beginning() {
    let plan: Plan = "func @f(ptr %end, ptr %begin) {
          jump loop
        loop:
          %p = phi ptr [%begin, entry], [%next, loop]
          store %p, i32 1
          %next = ptradd inbounds %p, 12 * 1
          %done = icmp eq %next, %end
          branch %done, exit, loop
        exit:
          return
        }"
    .parse()
    .unwrap();
    let reference = Reference::new(&plan, &Settings::default());
    assert_eq!(reference.cases()[0].input.memory.objects()[0].bytes().len(), 37 * 12);
    assert!(reference.cases().len() > 28);
}

#[test]
fn a_plan_that_is_never_defined_proves_nothing() {
    let plan = straight("i32 %x", "%r = udiv %x, 0");
    assert_says(verdict(&plan, &plan), "no input was conclusive");
}
