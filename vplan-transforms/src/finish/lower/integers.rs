//! Expands integer arithmetic into addition, logic, shifts, comparisons and selects.
//!
//! ```text
//! %r = uavg %x, %y    =>    %r = sub (or %x, %y), (lshr (xor %x, %y), 1)
//! ```

use vplan_core::Binary::{self, *};
use vplan_core::{Cast, Emit, Op, Predicate, Recipe, Target, Ternary, Type, Unary, Value};

use crate::copy::Out;
use crate::lanes;

pub(super) fn expand(recipe: &Recipe, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    match (&recipe.op, &recipe.operands[..]) {
        (&Op::Unary(op), &[x]) if recipe.ty.is_int() => unary(op, x, target, out),
        (&Op::Binary(op), &[x, y]) if recipe.ty.is_int() => binary(op, x, y, out),
        (&Op::Ternary(op @ (Ternary::Fshl | Ternary::Fshr)), &[x, y, by]) => Some(funnel(op, x, y, by, out)),
        (&Op::Compare(predicate), &[x, y]) => compare(recipe, predicate, [x, y], target, out),
        (&Op::PtrAdd(scale), &[pointer, index]) if recipe.ty.is_vector() => {
            let number = recipe.ty.with_element(Type::int(out.plan().layout().pointer_bits));
            target.supports(&Op::Cast(Cast::IntToPtr), recipe.ty, number).then_some(())?;
            let (start, index) = (out.cast(Cast::PtrToInt, pointer, number), out.resize(index, number, true));
            let bytes = out.binary_int(Mul, index, scale as i64);
            let sum = out.binary(Add, start, bytes);
            Some(out.cast(Cast::IntToPtr, sum, recipe.ty))
        }
        _ => None,
    }
}

/// `x` as bytes, if it is a fixed vector of whole ones.
fn as_bytes(x: Value, out: &mut Out<'_>) -> Option<Value> {
    let ty = Some(out.ty(x)).filter(|ty| ty.fixed_lanes().is_some() && ty.bits().is_multiple_of(8))?;
    Some(out.bitcast(x, Type::I8.with_lanes(ty.lanes()?.checked_times(ty.bits() / 8)?)))
}

fn unary(op: Unary, x: Value, target: &dyn Target, out: &mut Out<'_>) -> Option<Value> {
    let (ty, bits) = (out.ty(x), out.ty(x).bits());
    let distances = (0..bits.next_power_of_two().ilog2()).map(|level| 1i64 << level);
    Some(match op {
        Unary::Abs => {
            let zero = out.int(ty, 0);
            let negated = out.binary(Sub, zero, x);
            out.binary(SMax, x, negated)
        }
        Unary::Ctpop => count_ones(x, target, out),
        Unary::Ctlz => {
            let smeared = distances.fold(x, |x, distance| {
                let shifted = out.binary_int(LShr, x, distance);
                out.binary(Or, x, shifted)
            });
            let leading = out.not(smeared);
            out.unary(Unary::Ctpop, leading)
        }
        Unary::Cttz => {
            let (flipped, less) = (out.not(x), out.binary_int(Sub, x, 1));
            let trailing = out.binary(And, flipped, less);
            out.unary(Unary::Ctpop, trailing)
        }
        Unary::Bswap if let Some(bytes) = as_bytes(x, out) => {
            let (count, each) = (lanes::length(out.plan(), bytes), bits / 8);
            let swapped =
                lanes::pick(out, bytes, count, |at| Some(at / each * each + (each - 1 - at % each)));
            out.bitcast(swapped, ty)
        }
        Unary::Bswap | Unary::BitReverse if !bits.is_power_of_two() => {
            let wide = out.resize(x, Type::int(bits.next_power_of_two()), false);
            let reversed = out.unary(op, wide);
            let reversed = out.binary_int(LShr, reversed, (bits.next_power_of_two() - bits).into());
            out.resize(reversed, ty, false)
        }
        Unary::Bswap => distances.skip(3).fold(x, |x, distance| swap_fields(x, distance, out)),
        Unary::BitReverse => {
            let x = if bits > 8 { out.unary(Unary::Bswap, x) } else { x };
            distances.take(3).fold(x, |x, distance| swap_fields(x, distance, out))
        }
        _ => return None,
    })
}

/// Ones in the lower of each two fields of `width` bits.
fn lower_fields(width: i64) -> i64 {
    (u64::MAX / ((1 << width) + 1)) as i64
}

/// The lower and the upper of each two fields of `width` bits, both in the lower place.
fn fields(x: Value, width: i64, out: &mut Out<'_>) -> [Value; 2] {
    [x, out.binary_int(LShr, x, width)].map(|x| out.binary_int(And, x, lower_fields(width)))
}

fn swap_fields(x: Value, width: i64, out: &mut Out<'_>) -> Value {
    let [lower, upper] = fields(x, width, out);
    let raised = out.binary_int(Shl, lower, width);
    out.binary(Or, raised, upper)
}

/// Adds neighbouring fields of 1, 2, 4, … bits, or from bytes on if the target counts those.
fn count_ones(mut x: Value, target: &dyn Target, out: &mut Out<'_>) -> Value {
    let (ty, mut width) = (out.ty(x), 1);
    if ty.bits() > 8
        && let Some(bytes) = as_bytes(x, out)
        && target.supports(&Op::Unary(Unary::Ctpop), out.ty(bytes), out.ty(bytes))
    {
        let counts = out.unary(Unary::Ctpop, bytes);
        (x, width) = (out.bitcast(counts, ty), 8);
    }
    while width < ty.bits().into() {
        // From bytes on no sum overflows its field, so one mask at the end serves all steps.
        let [lower, upper] =
            if width < 8 { fields(x, width, out) } else { [x, out.binary_int(LShr, x, width)] };
        (x, width) = (out.binary(Add, lower, upper), 2 * width);
    }
    out.binary_int(And, x, 0xff)
}

fn binary(op: Binary, x: Value, y: Value, out: &mut Out<'_>) -> Option<Value> {
    let (ty, bits) = (out.ty(x), i64::from(out.ty(x).bits()));
    let mut pick = |predicate| {
        let is_x = out.compare(predicate, x, y);
        out.select(is_x, x, y)
    };
    Some(match op {
        SMin => pick(Predicate::Slt),
        SMax => pick(Predicate::Sgt),
        UMin => pick(Predicate::Ult),
        UMax => pick(Predicate::Ugt),
        UAddSat => {
            let room = out.not(y);
            let fitting = out.binary(UMin, x, room);
            out.binary(Add, fitting, y)
        }
        USubSat => {
            let enough = out.binary(UMax, x, y);
            out.binary(Sub, enough, y)
        }
        SAddSat | SSubSat => {
            let wrapped = out.binary(if op == SAddSat { Add } else { Sub }, x, y);
            let (fell, should_fall) = (
                out.compare(Predicate::Slt, wrapped, x),
                out.compare_int(if op == SAddSat { Predicate::Slt } else { Predicate::Sgt }, y, 0),
            );
            let (overflows, sign) =
                (out.binary(Xor, fell, should_fall), out.binary_int(AShr, wrapped, bits - 1));
            let bound = out.binary_int(Xor, sign, 1 << (bits - 1));
            out.select(overflows, bound, wrapped)
        }
        UAvg if bits == 1 => out.binary(Or, x, y),
        UAvg => {
            let (either, one) = (out.binary(Or, x, y), out.binary(Xor, x, y));
            let half = out.binary_int(LShr, one, 1);
            out.binary(Sub, either, half)
        }
        UMulHi | SMulHi if ty.is_bool() => out.int(ty, 0),
        UMulHi | SMulHi if bits <= 32 => {
            let [x, y] = [x, y].map(|narrow| out.resize(narrow, Type::int(2 * bits as u32), op == SMulHi));
            let product = out.binary(Mul, x, y);
            let high = out.binary_int(LShr, product, bits);
            out.resize(high, ty, false)
        }
        UMulHi | SMulHi if bits == 64 && !ty.is_vector() => high_product(op == SMulHi, x, y, out),
        DotBytes if bits == 1 => out.binary(And, x, y),
        DotBytes => {
            let [x, y] = [x, y].map(|both| out.resize(both, Type::I16, false));
            let unsigned = [out.binary_int(And, x, 0xff), out.binary_int(LShr, x, 8)];
            let signed = [out.binary_int(Shl, y, 8), y].map(|top| out.binary_int(AShr, top, 8));
            let [low, high] = [0, 1].map(|at| out.binary(Mul, unsigned[at], signed[at]));
            let sum = out.binary(SAddSat, low, high);
            out.resize(sum, ty, true)
        }
        DotHalves if bits == 1 => out.binary(And, x, y),
        DotHalves => {
            let raised = [x, y].map(|both| out.binary_int(Shl, both, bits - bits / 2));
            let [low, high] = [(raised, bits - bits / 2), ([x, y], bits / 2)].map(|(tops, by)| {
                let [x, y] = tops.map(|top| out.binary_int(AShr, top, by));
                out.binary(Mul, x, y)
            });
            out.binary(Add, low, high)
        }
        Mul if bits == 8 && ty.is_vector() => byte_product(x, y, out),
        _ => return None,
    })
}

/// The high half of a 64-bit product, from four products of halves.
fn high_product(is_signed: bool, x: Value, y: Value, out: &mut Out<'_>) -> Value {
    let shift = if is_signed { AShr } else { LShr };
    let mut halves = |x| [out.binary_int(And, x, 0xffff_ffff), out.binary_int(shift, x, 32)];
    let ([x0, x1], [y0, y1]) = (halves(x), halves(y));
    let [low, middle, other, high] =
        [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(|(x, y)| out.binary(Mul, x, y));
    let carry = out.binary_int(LShr, low, 32);
    let middle = out.binary(Add, middle, carry);
    let rest = out.binary_int(And, middle, 0xffff_ffff);
    let other = out.binary(Add, other, rest);
    [middle, other].into_iter().fold(high, |high, sum| {
        let carry = out.binary_int(shift, sum, 32);
        out.binary(Add, high, carry)
    })
}

fn byte_product(x: Value, y: Value, out: &mut Out<'_>) -> Value {
    let ty = out.ty(x);
    let [x, y] = [x, y].map(|bytes| out.resize(bytes, Type::I16, false));
    let product = out.binary(Mul, x, y);
    out.resize(product, ty, false)
}

fn funnel(op: Ternary, x: Value, y: Value, by: Value, out: &mut Out<'_>) -> Value {
    let (ty, bits) = (out.ty(x), i64::from(out.ty(x).bits()));
    let [(kept, towards), (other, away)] = match op {
        Ternary::Fshl => [(x, Shl), (y, LShr)],
        _ => [(y, LShr), (x, Shl)],
    };
    let by = match bits.count_ones() {
        1 => out.binary_int(And, by, bits - 1),
        _ => out.binary_int(URem, by, bits),
    };
    let entering = match out.plan().as_const(by) {
        _ if bits == 1 => return kept,
        Some(0) => return kept,
        Some(by) => out.binary_int(away, other, bits - by as i64),
        None => {
            // In two steps, since a shift by the whole width is poison.
            let (once, most) = (out.binary_int(away, other, 1), out.int(ty, bits - 1));
            let rest = out.binary(Sub, most, by);
            out.binary(away, once, rest)
        }
    };
    let staying = out.binary(towards, kept, by);
    out.binary(Or, staying, entering)
}

/// A comparison by its mirror image or its opposite, whichever the target has.
fn compare(
    recipe: &Recipe,
    predicate: Predicate,
    [x, y]: [Value; 2],
    target: &dyn Target,
    out: &mut Out<'_>,
) -> Option<Value> {
    let opposite = predicate.inverse();
    let forms =
        [(predicate.swapped(), [y, x], false), (opposite, [x, y], true), (opposite.swapped(), [y, x], true)];
    let (other, operands, is_opposite) =
        forms.into_iter().find(|&(other, ..)| target.supports(&Op::Compare(other), recipe.ty, out.ty(x)))?;
    let holds = out.emit(Recipe::new(Op::Compare(other), recipe.ty, &operands).with_flags(recipe.flags));
    Some(if is_opposite { out.not(holds) } else { holds })
}
