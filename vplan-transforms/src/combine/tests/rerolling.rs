use super::*;

/// `line` for each of `count` fields, with `#` for the field's number and `@` for the next.
fn each(count: u32, line: &str) -> String {
    let one = |field: u32| line.replace('#', &field.to_string()).replace('@', &(field + 1).to_string());
    (0..count).map(|field| one(field).replace("; ", "\n") + "\n").collect()
}

/// A function of two arrays of records, whose fields are `%a0`, … and `%b0`, ….
fn on_fields(count: u32, attributes: &str, body: &str) -> String {
    let fields =
        each(count, &format!("%a# = deinterleave %a, # of {count}; %b# = deinterleave %b, # of {count}"));
    format!(
        "func @f(<vf*{count} x i8> %a, <vf*{count} x i8> %b, <vf x i8> %k) {attributes} {{\n{fields}{body}\n}}"
    )
}

#[test]
fn fields_that_are_treated_alike_stay_together() {
    let body = each(2, "%p# = mul %a#, %k; %q# = usubsat %p#, @; %r# = xor %q#, %b#")
        + "%p2 = mul %k, %a2\n%q2 = usubsat %p2, 9\n%r2 = xor %b2, %q2\n%r = interleave %r0, %r1, %r2\nreturn %r";
    assert_becomes(
        &on_fields(3, "", &body),
        "generic",
        &["interleave <vf x i8> %k, %k, %k"],
        &["deinterleave"],
    );
}

#[test]
fn comparisons_pack_into_bits_in_either_order() {
    let highest_first = "%z# = zext %c# to <vf x i32>; %h# = shl %s#, 1; %s@ = or %h#, %z#";
    let lowest_first: String = (0..8)
        .map(|at| format!("%t{at} = or %s{at}, {}\n%s{} = select %c{at}, %t{at}, %s{at}\n", 1 << at, at + 1))
        .collect();
    for packing in [each(8, highest_first), lowest_first] {
        let packing = packing.replace("%h0 = shl %s0, 1", "%h0 = const <vf x i32> 0");
        let body =
            each(8, "%c# = icmp ult %a#, %b#") + "%s0 = const <vf x i32> 0\n" + &packing + "return %s8";
        for attributes in ["", "big-endian"] {
            assert_becomes(
                &on_fields(8, attributes, &body),
                "x86-64",
                &["icmp ult <vf*8 x i8>", "bitcast"],
                &["icmp ult <vf x i8>"],
            );
        }
    }
}

#[test]
fn an_unrolled_sum_becomes_one_partial_reduction() {
    let links = "%x# = zext %a# to <vf x i32>; %y# = zext %b# to <vf x i32>; %d# = sub %x#, %y#; %e# = abs %d#; \
                 %s@ = add %s#, %e#";
    let body = format!(
        "%m = icmp ult %k, 100
         jump loop
       loop:
         %i = phi i64 [0, entry], [%j, loop]
         %s0 = phi <vf x i32> [0, entry], [%t, loop]
         {}
         %t = select %m, %s4, %s0
         %j = add %i, 1
         %more = icmp ult %j, 3
         branch %more, loop, middle
       middle:
         %r = reduce add 5, %t
         return %r",
        each(4, links)
    );
    assert_becomes(&on_fields(4, "", &body), "x86-64", &[" sad "], &["deinterleave"]);
}
