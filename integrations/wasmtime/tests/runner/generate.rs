//! Random modules of one loop, in the forms that clang gives them.

use fastrand::Rng;

pub(crate) const PAGE: u64 = 1 << 16;

/// The bytes at each end of memory that hold data.
pub(crate) const DATA: u64 = 4096;

/// The type on the stack, the load, the store, and the bytes in memory.
const ELEMENTS: [(&str, &str, &str, i32); 8] = [
    ("i32", "load8_u", "store8", 1),
    ("i32", "load8_s", "store8", 1),
    ("i32", "load16_s", "store16", 2),
    ("i32", "load", "store", 4),
    ("i64", "load32_u", "store32", 4),
    ("i64", "load", "store", 8),
    ("f32", "load", "store", 4),
    ("f64", "load", "store", 8),
];

/// What one iteration does. `X` is the element at `$from`, and `(PUT …)` stores one at `$to`.
const ON_ANY: [&str; 4] = [
    "(PUT (T.add (T.mul X (T.const 3)) (T.const 1)))",
    "(local.set $s (T.add (local.get $s) X))",
    "(local.set $x X) (PUT (T.sub (local.get $x) (local.get $s))) (local.set $s (local.get $x))",
    "(local.set $x X) (if (T.ne (local.get $x) (T.const 7)) (then (PUT (local.get $x))))",
];
const ON_INTEGERS: [&str; 5] = [
    "(PUT (T.shr_u (T.add X (T.const 77)) (T.const 1)))",
    "(local.set $x X) (local.set $s (select (local.get $x) (local.get $s) (T.gt_s (local.get $x) (local.get $s))))",
    "(br_if $done (T.eqz X)) (local.set $s (T.add (local.get $s) (T.const 1)))",
    "(local.set $x X) (br_if $done (T.eqz (local.get $x))) (PUT (local.get $x))",
    "(PUT (T.div_u (T.const 1000) X))",
];

/// A module that exports `run(to, from, count, stride)` and has a memory of `pages` pages.
pub(crate) fn module(rng: &mut Rng, pages: u64) -> String {
    let (ty, load, store, size) = ELEMENTS[rng.usize(..ELEMENTS.len())];
    let bodies = if ty.starts_with('i') { [&ON_ANY[..], &ON_INTEGERS].concat() } else { ON_ANY.to_vec() };
    let body = bodies[rng.usize(..bodies.len())];
    let step = size * [1, 1, 1, -1, 2][rng.usize(..5)];
    let [to_offset, from_offset] = [(); 2].map(|()| [0, 0, 3, 40][rng.usize(..4)]);
    let (walks, is_nest, grows) = (rng.bool(), rng.u8(..3) == 0, rng.u8(..4) == 0);
    let copies = [1, 1, 2, 3, 4][rng.usize(..5)];
    // In a nest the inner loop may go down a column, by a stride that only the call gives.
    let by_column = is_nest && rng.bool();
    let (inner_step, outer_step) = match (format!("(i32.const {step})"), "(local.get $stride)".to_owned()) {
        (step, stride) if by_column => (stride, step),
        steps => steps,
    };

    let address = |name: &str, copy: u32| {
        let index = if walks { "(i32.const 0)" } else { "(local.get $i)" };
        let plus = if copies % 2 == 0 && !walks { "or" } else { "add" };
        format!(
            "(i32.add (local.get ${name}) (i32.mul (i32.{plus} {index} (i32.const {copy})) {inner_step}))"
        )
    };
    let iteration = |copy| {
        body.replace("PUT", &format!("T.{store} offset={to_offset} {}", address("p", copy)))
            .replace('X', &format!("(T.{load} offset={from_offset} {})", address("q", copy)))
            .replace("T.", &format!("{ty}."))
    };
    let repeat = |copies: u32, end: &str| {
        let body: String = (0..copies).map(iteration).collect();
        let walk = |name| format!("(local.set ${name} {})", address(name, copies));
        let advance = if walks { walk("p") + &walk("q") } else { String::new() };
        format!(
            "(if (i32.ne (local.get $i) {end}) (then (loop $again {body} {advance}
               (br_if $again (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const {copies}))) {end})))))"
        )
    };
    let mut work = repeat(copies, "(local.get $whole)");
    if copies > 1 {
        work += &repeat(1, "(local.get $count)");
    }
    let grow = if grows && pages == 1 { "(drop (memory.grow (i32.const 1)))" } else { "" };
    let again = format!(
        "{grow}
         (local.set $to (i32.add (local.get $to) {outer_step}))
         (local.set $from (i32.add (local.get $from) {outer_step}))
         (br_if $rows (i32.ne (local.tee $row (i32.add (local.get $row) (i32.const 1))) (i32.const 9)))"
    );
    if by_column {
        work += &format!("({ty}.{store} (local.get $to) (local.get $s)) (local.set $s ({ty}.const 0))");
    }
    let again = if is_nest { &again } else { "" };

    let memory = if rng.u8(..4) == 0 { r#"(import "host" "memory")"# } else { r#"(export "memory")"# };
    // Small bytes make no NaN, whose payload may differ. A few zeros end searches and divisions.
    let mut data = |at: u64| {
        let mut bytes: Vec<u8> = (0..DATA).map(|_| rng.u8(1..0x40)).collect();
        (0..4).for_each(|_| bytes[rng.usize(..DATA as usize - 16)..][..16].fill(0));
        let text: String = bytes.iter().map(|byte| format!("\\{byte:02x}")).collect();
        format!("(data (i32.const {at}) \"{text}\")")
    };
    let (low, high) = (data(0), data(pages * PAGE - DATA));
    format!(
        r#"(module
          (memory {memory} {pages})
          (func (export "run") (param $to i32) (param $from i32) (param $count i32) (param $stride i32)
            (result {ty} i32)
            (local $s {ty}) (local $x {ty}) (local $i i32) (local $p i32) (local $q i32) (local $row i32)
            (local $whole i32)
            (local.set $whole (i32.sub (local.get $count) (i32.rem_u (local.get $count) (i32.const {copies}))))
            (block $done (loop $rows
              (local.set $i (i32.const 0)) (local.set $p (local.get $to)) (local.set $q (local.get $from))
              {work}
              {again}))
            (local.get $s) (local.get $i))
          {low} {high})"#
    )
}

/// Arguments whose accesses lie near either end of a memory of `pages` pages, and may cross it.
pub(crate) fn arguments(rng: &mut Rng, pages: u64) -> [String; 4] {
    let mut address = || match rng.u8(..4) {
        0 => rng.u64(..200),
        1 => pages * PAGE - rng.u64(..600),
        2 => pages * PAGE - rng.u64(1000..DATA),
        _ => rng.u64(1000..DATA),
    } as u32;
    let (to, far) = (address(), address());
    let from = if rng.u8(..4) == 0 { to.wrapping_add_signed(rng.i32(-40..40)) } else { far };
    let stride = [rng.i32(-9..9), 4, 64, -64, 256][rng.usize(..5)];
    [to.to_string(), from.to_string(), rng.u32(..150).to_string(), stride.to_string()]
}
