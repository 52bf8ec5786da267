use super::*;

/// A loop of three iterations that takes `%s` to `%t` by `body`, and returns the total.
fn summing(bits: u32, body: &str) -> String {
    let body = body.replace("; ", "\n").replace("WIDE", &format!("<vf x i{bits}>"));
    format!(
        "func @f(<vf x i8> %x, <vf x i8> %y, <vf x i16> %u, <vf x i16> %v, <vf x i{bits}> %w, i{bits} %start) {{
           jump loop
         loop:
           %i = phi i64 [0, entry], [%j, loop]
           %s = phi <vf x i{bits}> [0, entry], [%t, loop]
           %m = icmp ult %x, 100
           {body}
           %j = add %i, 1
           %more = icmp ult %j, 3
           branch %more, loop, middle
         middle:
           %r = reduce add %start, %t
           return %r
         }}"
    )
}

#[test]
fn products_become_dot_products() {
    for (first, second, on_arm) in
        [("zext", "zext", "udot"), ("sext", "sext", "sdot"), ("sext", "zext", "usdot")]
    {
        for bits in [32, 64] {
            let body = format!(
                "%a = {first} %x to WIDE; %b = {second} %y to WIDE; %p = mul %a, %b; %t = add %s, %p"
            );
            let text = summing(bits, &body);
            assert_becomes(&text, "neoverse-sve", &[&format!(" {on_arm} "), "phi <vf/4 x"], &["mul"]);
            assert_becomes(&text, "x86-64", &[" sdot ", "phi <vf/2 x"], &["mul"]);
        }
    }
}

#[test]
fn products_of_words_are_not_paired_where_the_pair_could_wrap() {
    let body = "%a = sext %u to WIDE; %b = sext %v to WIDE; %p = mul %a, %b; %t = add %s, %p";
    assert_becomes(&summing(32, body), "x86-64", &[" sdot "], &[]);
    assert_becomes(&summing(64, body), "x86-64", &[], &["partial-reduce"]);
}

#[test]
fn distances_bytes_and_counts_become_sums_of_distances() {
    for body in [
        "%a = zext %x to WIDE; %b = zext %y to WIDE; %d = sub %a, %b; %e = abs %d; %t = add %s, %e mask(%m)",
        "%a = zext %y to WIDE; %t = sub %s, %a",
        "%a = zext %m to WIDE; %t = add %a, %s",
        "%t = add %s, 3 mask(%m)",
        "%a = zext %y to WIDE; %b = select %m, 0, %a; %t = add %s, %b",
    ] {
        for bits in [16, 32, 64] {
            assert_becomes(&summing(bits, body), "x86-64", &[" sad "], &["phi <vf x"]);
        }
    }
}

#[test]
fn each_kind_of_term_in_a_chain_gets_its_accumulator() {
    let body = "%a = zext %y to WIDE; %b = sext %u to WIDE; %n = icmp sgt %v, 5; %s1 = add %s, %a; \
                %s2 = sub %s1, %b mask(%n); %s3 = add %s1, %w; %s4 = select %m, %s2, %s3; \
                %odd = trunc %y to <vf x i1>; %t = select %odd, %s4, %s";
    assert_becomes(&summing(32, body), "x86-64", &["phi <vf/4 x", "phi <vf/2 x", "phi <vf x"], &[]);
}

#[test]
fn sums_whose_lanes_matter_stay() {
    for body in [
        "%a = zext %x to WIDE; %n = icmp ult %s, 200; %t = add %s, %a mask(%n)",
        "%a = zext %x to WIDE; %b = add %s, %a; %t = add %b, %s",
        "%a = zext %x to WIDE; %b = add %s, %a; %t = select %m, %b, %w",
        "%a = zext %x to WIDE; %t = sub %a, %s",
    ] {
        assert_becomes(&summing(32, body), "x86-64", &[], &["partial-reduce"]);
    }
}
