use super::*;

fn run_with(text: &str, input: &Input, settings: &Settings) -> Outcome {
    Interpreter::new(&text.parse().unwrap(), settings).run(input)
}

/// The lanes that `body` gives `%r`, in a function with these attributes, at `vf` 4 and `vscale` 3.
fn lanes_in(attributes: &str, body: &str) -> Vec<Option<u64>> {
    let text = format!("func @f() {attributes} {{\n{}\nreturn %r\n}}", body.replace("; ", "\n"));
    match run_with(&text, &Input::default(), &Settings::default().with_lanes(4, 2).with_vscale(3)).end {
        End::Returned { results, .. } => results[0].iter().map(|lane| lane.bits()).collect(),
        end => panic!("the plan {end}"),
    }
}

/// Runs `body` with `%p` pointing at `bytes`, which end with their page.
fn on_bytes(bytes: &[u8], body: &str) -> Outcome {
    let (mut input, address) = (Input::default(), 2 * PAGE - bytes.len() as u64);
    input.memory.set_bytes(address, bytes);
    input.push_scalar(address);
    run_with(&format!("func @f(ptr %p) {{\n{}\n}}", body.replace("; ", "\n")), &input, &Settings::default())
}

fn fault(outcome: Outcome) -> Option<Fault> {
    let End::Undefined(fault, _) = outcome.end else { return None };
    Some(fault)
}

#[test]
fn lanes_move_as_documented() {
    const P: i64 = -1;
    let given = "%a = const <4 x i8> [1, 2, 3, 4]; %b = const <4 x i8> [5, 6, poison, 8]; %m = icmp ne %a, 2";
    let cases: &[(&str, &[i64])] = &[
        ("add %a, %b", &[6, 8, P, 12]),
        ("mul %a, %b mask(%m)", &[5, 2, P, 32]),
        ("select %m, %a, %b", &[1, 6, 3, 4]),
        ("reverse %b", &[8, P, 6, 5]),
        ("splice %a, %b", &[4, 5, 6, P]),
        ("interleave %a, %b", &[1, 5, 2, 6, 3, P, 4, 8]),
        ("deinterleave %b, 1 of 2", &[6, 8]),
        ("part %a, 1 of 2", &[3, 4]),
        ("shuffle %a, %b, [7, poison, 0]", &[8, P, 1]),
        ("permute %b, %a", &[6, P, 8, P]),
        ("compress %a, %m", &[1, 3, 4, P]),
        ("insert %a, i8 9, 4", &[P, P, P, P]),
        ("scan mul %a", &[1, 2, 6, 24]),
        ("reduce add i8 10, %a mask(%m)", &[18]),
        ("reduce add i8 10, %b", &[P]),
        ("count-active-lanes %m", &[3]),
        ("step-vector <vscale x 1 x i8>", &[0, 1, 2]),
        ("lane-count i32 ve", &[2]),
        ("active-lane-mask i8 253, i8 255 to <vf x i1>", &[1, 1, 0, 0]),
    ];
    for (recipe, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|&lane| u64::try_from(lane).ok()).collect();
        assert_eq!(lanes_in("", &format!("{given}; %r = {recipe}")), expected, "{recipe}");
    }
}

#[test]
fn a_bitcast_follows_the_byte_order() {
    let widen = "%r = bitcast <4 x i8> [1, 2, poison, 4] to <2 x i16>";
    assert_eq!(lanes_in("", widen), [Some(0x201), None]);
    assert_eq!(lanes_in("big-endian", widen), [Some(0x102), None]);
    let pack = "%m = icmp eq <4 x i8> [1, 0, 0, 0], 1; %r = bitcast %m to i4";
    assert_eq!([lanes_in("", pack), lanes_in("big-endian", pack)], [[Some(1)], [Some(8)]]);
}

#[test]
fn an_opaque_operation_is_the_same_in_every_form() {
    let scalar = lanes_in("", "%r = call i32 @g(i32 7) pure");
    let replicated = lanes_in("", "REPLICATE %r = call <2 x i32> @g(<2 x i32> [7, 8]) pure");
    assert_eq!(replicated[0], scalar[0]);
    assert_ne!(replicated[1], scalar[0]);
}

#[test]
fn only_active_lanes_are_accessed() {
    let mask = "%m = icmp ne <4 x i8> [0, 1, 0, 1], 0";
    let packed =
        on_bytes(&[0, 0], &format!("{mask}; store packed %p, <4 x i8> [1, 2, 3, 4] mask(%m); return"));
    assert_eq!(packed.memory.objects()[0].bytes(), [2, 4]);
    let spread = on_bytes(&[0, 0], &format!("{mask}; store %p, <4 x i8> [1, 2, 3, 4] mask(%m); return"));
    assert_eq!(fault(spread), Some(Fault::OutOfBounds(2 * PAGE + 1)));
}

#[test]
fn a_speculative_load_stays_in_its_page() {
    let before = "%q = ptradd %p, -2 * 1; %v = load speculative <4 x i8> %q; return";
    assert_eq!(fault(on_bytes(&[1, 2], before)), None);
    let after = "%v = load speculative <4 x i8> %p; return";
    assert_eq!(fault(on_bytes(&[1, 2], after)), Some(Fault::OutOfBounds(2 * PAGE)));
}

#[test]
fn a_trap_keeps_earlier_stores() {
    let outcome = on_bytes(&[0, 0], "store %p, i8 7; %v = load may-trap i32 %p; store %p, i8 9; return");
    assert_eq!((outcome.end, outcome.memory.objects()[0].bytes()), (End::Trapped(None), vec![7, 0]));
}

#[test]
fn undefined_behaviour_is_reported() {
    for (body, expected) in [
        ("store %p, i8 poison; %v = load i8 %p; %d = udiv i8 1, %v; return", Fault::Poison),
        ("%q = ptradd inbounds %p, 4 * 1; %r = ptradd %q, -4 * 1; %v = load i8 %r; return", Fault::Poison),
        ("%v = load i16 %p align(2); return", Fault::Misaligned(2 * PAGE - 3)),
        ("%d = sdiv i8 -128, -1; return", Fault::Division),
        ("unreachable", Fault::Unreachable),
    ] {
        assert_eq!(fault(on_bytes(&[0; 3], body)), Some(expected), "{body}");
    }
    assert_eq!(on_bytes(&[], "jump again; again:; jump again").end, End::OutOfFuel);
}
