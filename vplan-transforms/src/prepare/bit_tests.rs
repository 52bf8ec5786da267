//! Gives the test of bit `j` in a bitmap one spelling, for a host that shifts all lanes by one count.
//!
//! ```text
//! %word = load i64 %bits[%j >> 6]              %byte = load i8 %bits[%j >> 3]
//! %down = lshr %word, (and %j, 63)       =>    %own = shl i8 1, (and (trunc %j), 7)
//! %bit = and %down, 1                          %bit = zext (icmp ne (and %byte, %own), 0)
//! ```
//!
//! What is shifted then repeats every eight lanes, so the vector loop need not shift at all.

use vplan_core::{Binary, Builder, ByteOrder, Cast, Emit, Feature, Flags, Op, Plan, Predicate, Type, Value};

use crate::Context;
use crate::pattern::{
    Pattern, and, any, ashr, binary, compare, exactly, extended, lshr, ptr_add, shl, trunc, uint,
};

pub(super) fn canonicalize_bit_tests(plan: &mut Plan, context: &Context<'_>) {
    if context.target.has(Feature::AnyVectorType) {
        return;
    }
    let recipes = plan.blocks().flat_map(|block| plan.recipes(block));
    for test in recipes.filter(|&value| plan[value].op == Op::Binary(Binary::And)).collect::<Vec<_>>() {
        rewrite(plan, test);
    }
}

fn rewrite(plan: &mut Plan, test: Value) -> Option<()> {
    let shifted_down =
        and(lshr(any, any).or(ashr(any, any)), exactly(1)).of(plan, test).map(|(pair, ())| pair);
    let in_place = || and(any, shl(exactly(1), any)).of(plan, test).map(|(word, ((), by))| (word, by));
    let (word, by) = shifted_down.or_else(in_place)?;
    let (word, by) = (unresized(plan, word), unresized(plan, by));
    let width = u64::from(plan.ty(word).bits());
    let masked = and(any, exactly(width as i64 - 1)).of(plan, by);
    let (position, ()) = masked.or_else(|| binary(Binary::URem, any, exactly(width as i64)).of(plan, by))?;
    let is_plain = !plan.ty(test).is_vector() && u64::from(plan.ty(test).bits()) >= width;
    (is_plain && plan[word].op == Op::Load && width >= 8 && width.is_power_of_two()).then_some(())?;
    (plan.ty(position).bits() >= 8).then_some(())?;

    let byte = if width == 8 { word } else { byte_of(plan, word, unresized(plan, position))? };
    let mut b = Builder::before(plan, test);
    let (one, position) = (b.int(Type::I8, 1), b.resize(position, Type::I8, false));
    let within = b.binary_int(Binary::And, position, 7);
    let own = b.binary(Binary::Shl, one, within);
    let bit = b.binary(Binary::And, byte, own);
    let is_set = b.compare_int(Predicate::Ne, bit, 0);
    for user in b.plan().users(test).collect::<Vec<_>>() {
        let same = match compare(any, exactly(0)).of(b.plan(), user) {
            Some((Predicate::Ne, ..)) => is_set,
            Some((Predicate::Eq, ..)) => b.not(is_set),
            _ => continue,
        };
        b.plan_mut().replace_all_uses(user, same);
    }
    let number = shifted_down.map(|_| b.cast(Cast::ZExt, is_set, b.ty(test)))?;
    plan.replace_all_uses(test, number);
    Some(())
}

/// `value` without an extension or a truncation, if that keeps a byte of it or more.
fn unresized(plan: &Plan, value: Value) -> Value {
    let extension = extended(any).of(plan, value).map(|(narrow, _)| narrow);
    let inner = extension.or_else(|| trunc(any).of(plan, value));
    inner.filter(|&inner| plan.ty(inner).bits().min(plan.ty(value).bits()) >= 8).unwrap_or(value)
}

/// If `word` loads the word of a bitmap that holds the bit `position`, a load of the byte that does.
fn byte_of(plan: &mut Plan, word: Value, position: Value) -> Option<Value> {
    let (load, width) = (plan[word].clone(), u64::from(plan.ty(word).bits()));
    let (base, index, scale) = ptr_add(any, any).of(plan, load.address())?;
    let (quotient, signed) = extended(any).of(plan, index).unwrap_or((index, false));
    let shifted =
        lshr(any, uint).of(plan, quotient).map(|(x, by)| (x, 1u64.checked_shl(by as u32).unwrap_or(0)));
    let divided = shifted.or_else(|| binary(Binary::UDiv, any, uint).of(plan, quotient))?;
    // The rest of the word might have trapped.
    let can_narrow = plan.layout().byte_order == ByteOrder::Little && !load.flags.contains(Flags::MAY_TRAP);
    let (dividend, divisor) = divided;
    (can_narrow && (unresized(plan, dividend), divisor, scale * 8) == (position, width, width))
        .then_some(())?;
    let mut b = Builder::before(plan, word);
    let byte = b.binary_int(Binary::LShr, dividend, 3);
    let byte = b.resize(byte, b.ty(index), signed);
    let address = b.ptr_add(base, byte, 1);
    Some(b.emit(load.retyped(Type::I8, &[address]).with_align(1)))
}
