//! Scalar evolution and trip counts for a loop that is not flat yet.

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Binary, Block, Emit, Op, Plan, Predicate, Type, Value, ValueMap, sign_extend};

use super::condition::Literal;
use super::evolution::Evolution;
use super::flat::{Exit, Flat, Nested, Step};
use super::polynomial::{AddRec, Atom, Polynomial};
use crate::widen::Expander;

/// The longest step of an induction that is tested.
const MAX_STEP: u64 = 1 << 16;

/// A canonical loop, or a nest of two, in which each loop leaves only at its latch. Of the body, which may
/// have any flow, `flat` has only the inner loop and the exit.
pub(crate) struct Outline {
    pub(crate) flat: Flat,
    inside: ValueMap<usize>,
}

impl Outline {
    pub(crate) fn of(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Self> {
        let mut flat = frame(plan, cfg, loops, id)?;
        match loops[id].children[..] {
            [] => {}
            [child] if loops[child].children.is_empty() => {
                let body = frame(plan, cfg, loops, child)?;
                let join = body.exits().next()?.to;
                flat.steps
                    .insert(0, Step::Loop(Box::new(Nested { guard: None, body, join, results: Vec::new() })));
            }
            _ => return None,
        }
        Some(Self::new(plan, flat, &loops[id].blocks))
    }

    /// That of the loop with these `blocks`. For scalar evolution alone, `flat` need not list its exits.
    pub(crate) fn new(plan: &Plan, flat: Flat, blocks: &[Block]) -> Self {
        Self { flat, inside: plan.recipes_in(blocks).map(|value| (value, 0)).collect() }
    }

    pub(crate) fn inner(&self) -> Option<&Flat> {
        self.flat.nested().next().map(|nested| &nested.body)
    }

    pub(crate) fn contains(&self, value: Value) -> bool {
        self.inside.contains_key(value)
    }

    pub(crate) fn evolution<'p>(&'p self, plan: &'p Plan) -> Evolution<'p> {
        Evolution::new(plan, &self.flat, &self.inside)
    }
}

fn frame(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Flat> {
    let header = loops[id].header;
    let (&[entry, latch], &[(from, to)]) = (cfg.predecessors(header), &loops.exits(plan, id)[..]) else {
        return None;
    };
    let branch = plan.terminator(latch).filter(|&last| from == latch && plan[last].op == Op::Branch)?;
    let stay = Literal { value: plan[branch].first(), holds: plan[branch].blocks[0] == header };
    let steps = vec![Step::Exit(Exit { branch, stay, from, to })];
    Some(Flat { entry, header, latch, phis: plan.phis(header).collect(), steps })
}

/// The test that ends a loop when an induction equals a limit.
pub(crate) struct Countdown {
    pub(crate) test: Value,
    /// The limit, which is the test's second operand.
    pub(crate) limit: Value,
    step: i64,
    ty: Type,
    /// The number of iterations, but for the high bits that [`Self::expand`] clears.
    pub(crate) count: Polynomial,
}

impl Countdown {
    /// That of `flat`, if its count is the same throughout the outline that `evolution` is of.
    pub(crate) fn of(plan: &Plan, flat: &Flat, evolution: &mut Evolution<'_>) -> Option<Self> {
        let stay = flat.exits().next()?.stay;
        let (induction, Predicate::Ne, limit) = stay.comparison(plan)? else { return None };
        (evolution.is_invariant(limit) && plan.users(stay.value).len() == 1).then_some(())?;
        let bits = plan.layout().bits(plan.ty(limit));
        let [induction, end] = [induction, limit].map(|side| evolution.form(side, true).unconditional());
        let AddRec { start, step } = AddRec::of(&induction?, Atom::Iteration(flat.header))?;
        let step = sign_extend(step.as_constant()? as u64, bits);
        // A small count of short steps cannot wrap in 64 bits, so a limit that is moved is met no sooner.
        (1..=if bits == 64 { MAX_STEP } else { 1 }).contains(&step.unsigned_abs()).then_some(())?;
        let count = end?.plus(&start, -1).divided(step)?.offset(1).wrapped(bits);
        Some(Self { test: stay.value, limit, step, ty: Type::int(bits), count })
    }

    /// The number of iterations less one, as an `i64`.
    pub(crate) fn expand(&self, code: &mut Expander<'_>) -> Value {
        let last = code.invariant(&self.count.clone().offset(-1), self.ty);
        let last = code.resize(last, Type::I64, false);
        // Steps of an odd multiple of 2^k come round after 2^(64 - k) iterations, and the loop ends in the first round.
        code.binary_int(Binary::And, last, (u64::MAX >> self.step.trailing_zeros()) as i64)
    }

    /// The limit for so many `more` iterations, which is an `i64` of either sign.
    pub(crate) fn moved_limit(&self, code: &mut Expander<'_>, more: Value) -> Value {
        let distance = code.binary_int(Binary::Mul, more, self.step);
        let distance = code.resize(distance, self.ty, true);
        match code.ty(self.limit).is_ptr() {
            true => code.ptr_add(self.limit, distance, 1),
            false => code.binary(Binary::Add, self.limit, distance),
        }
    }
}
