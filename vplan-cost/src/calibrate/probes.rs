//! The loops that calibration times.

use std::fmt::Write;

use vplan_core::{Plan, Type};

/// A loop that puts each of `chains` values of type `ty` through `step` in every iteration.
///
/// `step` is plan text that makes `$next` from `$x`. It may use `%y`, which is about 1 and new in
/// each iteration, `%cell`, an address that holds a zero, and names of its own that begin with `$`. No
/// compiler can tell what the values are, since they come from memory through `%zero`.
pub(super) fn chains(ty: Type, step: &str, chains: usize) -> Plan {
    let (x, y) = if ty.is_float() { ("1.2345", "1.0000001") } else { ("-3", "1") };
    let each = |lines: &str| {
        (0..chains).fold(String::new(), |mut text, chain| {
            let lines = lines.replace('$', &format!("%c{chain}.")).replace('#', &(chain + 1).to_string());
            writeln!(text, "{lines}").map(|()| text).expect("a string takes any text")
        })
    };
    let starts = each(&format!("$from = ptradd %second, %zero * #\n$start = load {ty} $from"));
    let phis = each(&format!("$x = phi {ty} [$start, entry], [$next, loop]"));
    let (steps, ends) = (each(step), each("$to = ptradd %second, i64 # * 512\nstore $to, $next"));
    parse(&format!(
        "%second = ptradd %scratch, i64 512 * 1
         %cell = ptradd %scratch, i64 16384 * 1
         store %scratch, {ty} {y}
         store %second, {ty} {x}
         {starts}
         jump loop
       loop: vectorized
         %i = phi i64 [0, entry], [%following, loop]
         {phis}
         %nothing = and %i, %zero
         %first = ptradd %scratch, %nothing * 1
         %y = load {ty} %first
         {steps}
         %following = add %i, 1
         %more = icmp ne %following, %trips
         branch %more, loop, exit
       exit:
         {ends}"
    ))
}

/// A loop with a branch that goes either way at random, or else always one way.
pub(super) fn branching(at_random: bool) -> Plan {
    let bit = u8::from(at_random);
    parse(&format!(
        "%bit = or %zero, {bit}
         jump loop
       loop: vectorized
         %i = phi i64 [0, entry], [%following, latch]
         %state = phi i64 [1, entry], [%random, latch]
         %scaled = mul %state, 6364136223846793005
         %random = add %scaled, 1
         %high = lshr %state, 41
         %coin = and %high, %bit
         %heads = icmp ne %coin, 0
         branch %heads, write, latch
       write:
         store %scratch, %i
         jump latch
       latch:
         %following = add %i, 1
         %more = icmp ne %following, %trips
         branch %more, loop, exit
       exit:"
    ))
}

fn parse(body: &str) -> Plan {
    let text = format!("func @probe(ptr %scratch, i64 %trips, i64 %zero) {{\n{body}\nreturn\n}}");
    text.parse().unwrap_or_else(|error| panic!("a probe is no valid plan: {error}"))
}
