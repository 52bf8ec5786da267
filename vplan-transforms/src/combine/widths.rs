//! Chooses the lane width of each integer recipe.
//!
//! A recipe *can* be as narrow as the bits that its users demand, or as its range. It *is* made
//! narrow only as far as its operands or its users are, since a narrow recipe between wide ones
//! would cost two casts.

use vplan_core::{Binary, Cast, Op, Plan, Recipe, Target, Type, Unary, Value, ValueMap};

use crate::facts::{Ranges, demanded_bits};
use crate::lanes::is_uniform;

/// The lane widths to which a recipe may be narrowed.
const WIDTHS: [u32; 3] = [8, 16, 32];

/// How a recipe's lanes depend on those of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The low bits follow from the operands' low bits.
    Modular,
    /// The same, but for the amount of the shift and the bits that it brings down.
    Shift,
    /// It needs the operands whole.
    Exact,
    /// An integer cast, which narrowing looks through.
    Resize,
}

impl Kind {
    pub(super) fn of(plan: &Plan, recipe: &Recipe) -> Option<Self> {
        use Binary::*;
        let kind = match recipe.op {
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Scan(Add | And | Or | Xor) => Self::Modular,
            Op::Select | Op::Phi | Op::Unary(Unary::Freeze) => Self::Modular,
            Op::Splice | Op::Reverse | Op::Interleave | Op::Deinterleave(_) => Self::Modular,
            Op::Shuffle(_) | Op::Concat => Self::Modular,
            Op::Binary(Shl | LShr | AShr) => Self::Shift,
            Op::Binary(SMin | SMax | UMin | UMax | UDiv | SDiv | URem | SRem) => Self::Exact,
            Op::Unary(Unary::Abs) | Op::Compare(_) => Self::Exact,
            Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) => Self::Resize,
            _ => return None,
        };
        let ty = data_type(plan, recipe);
        (ty.is_vector() && ty.is_int()).then_some(kind)
    }
}

/// The type at which a recipe works.
pub(super) fn data_type(plan: &Plan, recipe: &Recipe) -> Type {
    if matches!(recipe.op, Op::Compare(_)) { plan.ty(recipe.first()) } else { recipe.ty }
}

/// What is decided for one recipe.
#[derive(Clone, Copy)]
pub(super) struct Width {
    kind: Kind,
    /// How many low bits of the result matter. The others may change.
    pub(super) demanded: u32,
    /// The narrowest lanes in which it can work.
    least: u32,
    /// The narrowest lanes in which it needs no operand truncated.
    natural: u32,
    /// The widest lanes in which a user takes it.
    taken: u32,
    /// The lanes in which it is to work.
    pub(super) chosen: u32,
}

pub(super) struct Widths<'a> {
    plan: &'a Plan,
    target: &'a dyn Target,
    ranges: &'a mut Ranges,
    table: ValueMap<Width>,
}

impl<'a> Widths<'a> {
    /// Decides for `recipes`: all that have a [`Kind`], each after its operands but for phis.
    pub(super) fn choose(
        plan: &'a Plan,
        recipes: &[Value],
        ranges: &'a mut Ranges,
        target: &'a dyn Target,
    ) -> ValueMap<Width> {
        let mut this = Self { plan, target, ranges, table: ValueMap::with_capacity(plan.size()) };
        for &value in recipes {
            let kind = Kind::of(plan, &plan[value]).expect("only such recipes are given");
            this.table.insert(value, Width { kind, demanded: 0, least: 0, natural: 0, taken: 0, chosen: 0 });
        }
        this.find_demands(recipes);
        for &value in recipes {
            this.table[value].least = this.least(value);
        }
        // The second round carries what the first one found around the back edges.
        for &value in recipes.iter().chain(recipes) {
            let operands = plan[value].operands.iter().map(|&operand| this.supplied(operand));
            let widest = operands.fold(this.table[value].least, u32::max);
            this.table[value].natural = widest.min(this.full(value));
        }
        let is_phi = |value: &&Value| plan[**value].op == Op::Phi;
        for &value in recipes.iter().filter(is_phi).chain(recipes.iter().rev().filter(|value| !is_phi(value)))
        {
            this.settle(value);
        }
        this.table
    }

    /// The width that `value` has now. A mask counts as wide as what was compared to make it.
    fn full(&self, value: Value) -> u32 {
        let ty = data_type(self.plan, &self.plan[value]);
        if ty.is_bool() { 64 } else { ty.bits() }
    }

    /// The width in which `value` can be had without truncating.
    fn supplied(&self, value: Value) -> u32 {
        match self.table.get(value) {
            Some(width) => width.natural,
            None if is_uniform(self.plan, value) || self.plan[value].op.is_constant() => 0,
            None => data_type(self.plan, &self.plan[value]).bits(),
        }
    }

    fn find_demands(&mut self, recipes: &[Value]) {
        let plan = self.plan;
        for &value in recipes {
            let is_mask = plan.ty(value).is_bool();
            if is_mask || plan.users(value).any(|user| !self.table.contains_key(user)) {
                self.table[value].demanded = plan.ty(value).bits();
                self.table[value].taken = 64;
            }
        }
        let mut work = recipes.to_vec();
        while let Some(user) = work.pop() {
            for (position, &operand) in plan[user].operands.iter().enumerate() {
                let Some(known) = self.table.get(operand).map(|width| width.demanded) else { continue };
                let demanded = demanded_bits(plan, self.ranges, user, position, self.table[user].demanded);
                let demanded = demanded.min(plan.ty(operand).bits());
                if demanded > known {
                    self.table[operand].demanded = demanded;
                    // The operands of other recipes come earlier, and most are still waiting.
                    work.push(operand);
                }
            }
        }
    }

    fn least(&mut self, value: Value) -> u32 {
        if self.table[value].kind == Kind::Resize || data_type(self.plan, &self.plan[value]).is_bool() {
            return WIDTHS[0];
        }
        self.workable_from(value, 0)
    }

    /// The narrowest lanes of at least `bits` bits in which `value` can be computed.
    fn workable_from(&mut self, value: Value, bits: u32) -> u32 {
        let (full, recipe) = (self.full(value), &self.plan[value]);
        let is_supported = |target: &dyn Target, op: &Op, bits| {
            let ty = recipe.ty.with_element(Type::int(bits));
            // What a host lacks at every width is expanded later, and more cheaply if it is narrow.
            !matches!(op, Op::Binary(_) | Op::Unary(_))
                || target.supports(op, ty, ty)
                || !target.supports(&recipe.op, recipe.ty, recipe.ty)
        };
        let mut widths = WIDTHS.into_iter().filter(|width| (bits..full).contains(width));
        let found = widths.find(|&bits| {
            let op = narrowed_op(self.plan, self.ranges, value, self.table[value], bits);
            op.is_some_and(|op| is_supported(self.target, &op, bits))
        });
        found.unwrap_or(full)
    }

    /// Chooses the width of `value`, once its users have theirs.
    fn settle(&mut self, value: Value) {
        let (recipe, width) = (&self.plan[value], self.table[value]);
        // Truncating one operand in place of the result is even; truncating two is a loss.
        let (mut widest, mut second) = (0, 0);
        for &operand in recipe.operands.iter().filter(|&&operand| !self.plan.ty(operand).is_bool()) {
            let bits = self.supplied(operand);
            (widest, second) = (widest.max(bits), second.max(widest.min(bits)));
        }
        let chosen = match recipe.op {
            _ if data_type(self.plan, recipe).is_bool() => recipe.ty.bits(),
            _ if width.kind == Kind::Resize => width.taken.min(recipe.ty.bits()),
            Op::Binary(op) if op.is_division() => width.least,
            Op::Phi => self.workable_from(value, width.natural),
            _ => self.workable_from(value, width.natural.min(width.taken.max(second))),
        };
        self.table[value].chosen = if width.kind == Kind::Resize { recipe.ty.bits() } else { chosen };
        for &operand in &recipe.operands {
            if let Some(operand) = self.table.get_mut(operand) {
                operand.taken = operand.taken.max(chosen);
            }
        }
    }
}

/// The operation that gives the demanded bits of `value` from its operands cut to `bits` bits.
pub(super) fn narrowed_op(
    plan: &Plan,
    ranges: &mut Ranges,
    value: Value,
    width: Width,
    bits: u32,
) -> Option<Op> {
    use Binary::*;
    let (op, operands) = (&plan[value].op, &plan[value].operands[..]);
    if width.demanded > bits
        && ![true, false].into_iter().any(|signed| ranges.of(plan, value).fits(bits, signed))
    {
        return None;
    }
    match width.kind {
        Kind::Modular | Kind::Resize => Some(op.clone()),
        Kind::Shift => {
            let [x, count] = plan[value].unpack();
            let (by, shifted) = (ranges.read(plan, count, false).high, ranges.of(plan, x));
            match op {
                _ if by >= bits.into() => None,
                Op::Binary(Shl) => Some(op.clone()),
                _ if width.demanded + by as u32 <= bits || shifted.fits(bits, false) => {
                    Some(Op::Binary(LShr))
                }
                Op::Binary(AShr) => shifted.fits(bits, true).then(|| op.clone()),
                _ => None,
            }
        }
        Kind::Exact => {
            let keeps_sign = match op {
                Op::Binary(UDiv | URem) => false,
                // The least number divided by -1 would overflow.
                Op::Binary(SDiv | SRem) => {
                    let [dividend, divisor] = plan[value].unpack();
                    let by = ranges.of(plan, divisor);
                    ranges.of(plan, dividend).low > -1 << (bits - 1) || !(by.low..=by.high).contains(&-1)
                }
                _ => true,
            };
            if keeps_sign && ranges.all_fit(plan, operands, bits, true) {
                return Some(op.clone());
            }
            ranges.all_fit(plan, operands, bits, false).then(|| unsigned(op))?
        }
    }
}

/// What `op` does to numbers that are not negative, as an unsigned operation.
fn unsigned(op: &Op) -> Option<Op> {
    use Binary::*;
    use vplan_core::Predicate::*;
    Some(match op {
        Op::Unary(Unary::Abs) => return None,
        Op::Binary(SMin) => Op::Binary(UMin),
        Op::Binary(SMax) => Op::Binary(UMax),
        Op::Binary(SDiv) => Op::Binary(UDiv),
        Op::Binary(SRem) => Op::Binary(URem),
        Op::Compare(Slt) => Op::Compare(Ult),
        Op::Compare(Sle) => Op::Compare(Ule),
        Op::Compare(Sgt) => Op::Compare(Ugt),
        Op::Compare(Sge) => Op::Compare(Uge),
        _ => op.clone(),
    })
}
