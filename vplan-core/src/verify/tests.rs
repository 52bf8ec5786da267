use super::Invariant::{self, *};
use super::verify;
use crate::text::{parse, parse_verified};

fn function(body: &str) -> String {
    format!("func @f(i32 %x, i1 %c, ptr %p, <4 x i32> %v, <4 x i1> %m) {{\n{}\n}}", body.replace(" | ", "\n"))
}

fn broken(text: &str) -> Option<Invariant> {
    verify(&parse(text).unwrap_or_else(|error| panic!("{text}: {error}"))[0])
        .err()
        .map(|error| error.invariant)
}

#[test]
fn each_fault_of_a_recipe_is_named() {
    let cases = [
        ("%y = add %x, %c", Types),
        ("%y = fadd %x, %x", Types),
        ("%y = add %p, %p", Types),
        ("%y = sqrt %x", Types),
        ("%y = fcmp olt %x, %x", Types),
        ("%y = select %m, %x, %x", Types),
        ("%y = ptradd %p, %v", Types),
        ("%y = zext %x to i32", Types),
        ("%y = zext %x to <4 x i64>", Types),
        ("%y = bitcast %v to <vscale x 4 x i32>", Types),
        ("%y = load i32 %x", Types),
        ("%y = load <vf*128 x i8> %p", Types),
        ("%y = load <4 x opaque1> %p", Types),
        ("store %x, %p", Types),
        ("%y = shuffle %v, %v, [8]", Types),
        ("%y = part %v, 2 of 2", Types),
        ("%y = extract %x, 0", Types),
        ("%y = reduce sub %x, %v", Types),
        ("%y = partial-reduce sdot %v, %v, %v", Types),
        ("%y = abs %v mask(%m)", Mask),
        ("%y = add %v, %v mask(%c)", Mask),
        ("%y = load i32 %p mask(%m)", Mask),
        ("%y = load i32 %p align(3)", Attributes),
        ("store readonly %p, %x", Attributes),
        ("store packed %p, %v", Attributes),
        ("REPLICATE %y = add %x, %x", Attributes),
        ("%y = add i32 %y, 1", Dominance),
    ];
    for (recipe, invariant) in cases {
        assert_eq!(broken(&function(&format!("{recipe} | return"))), Some(invariant), "{recipe}");
    }
}

#[test]
fn each_fault_of_the_flow_is_named() {
    let cases = [
        ("%y = abs %x", Some(BlockShape)),
        ("return | return", Some(BlockShape)),
        ("jump a | a: | %y = abs %x | %z = phi [%x, entry] | return", Some(BlockShape)),
        ("jump entry", Some(Edges)),
        ("branch %c, a | a: | return", Some(Edges)),
        ("switch %x, a, [1, a], [1, a] | a: | return", Some(Edges)),
        ("branch %x, a, a | a: | return", Some(Types)),
        ("branch %c, a, b | a: | jump b | b: | %y = phi [%x, a] | return", Some(PhiEdges)),
        ("branch %c, a, a | a: | %y = phi [%x, entry], [%x, entry] | return", Some(PhiEdges)),
        ("branch %c, a, b | a: | %y = abs %x | jump b | b: | return %y", Some(Dominance)),
        ("jump a | a: | %y = phi [%z, entry] | %z = abs %x | return", Some(Dominance)),
        ("return %y | a: | %y = abs %x | unreachable", Some(Dominance)),
        ("return | a: | %y = abs i32 %z | %z = abs %y | unreachable", Some(Dominance)),
        ("branch %c, a, b | a: | return %x | b: | return %c", Some(Results)),
        ("jump a | a: interleave(0) | jump a", Some(Hints)),
        ("branch %c, a, b | a: | return %x | b: | return %c exit(1)", None),
        ("jump b | a: | %y = abs %z | jump b | b: | %z = phi [%x, entry], [%y, a] | return", None),
    ];
    for (body, invariant) in cases {
        assert_eq!(broken(&function(body)), invariant, "{body}");
    }
}

#[test]
fn each_fault_of_the_signature_is_named() {
    for signature in ["(void %x)", "(ptr length(%p) %p)", "() disjoint(1, 1)", "() disjoint(2, 0)"] {
        assert_eq!(broken(&format!("func @f{signature} {{ return }}")), Some(Signature), "{signature}");
    }
}

#[test]
fn an_error_names_the_recipe_and_its_line() {
    assert_eq!(
        parse_verified(&function("  %y = add %x, %c | return")).unwrap_err().to_string(),
        "2:3: `%y = add i32 %x, %c` breaks the `types` invariant: it has two operands, of its own type; \
         here it is (i32, i1) -> i32"
    );
}
