//! A vector phi of which only the total matters, read as a list of conditional addends.

mod rebuild;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::analysis::Link;
use vplan_core::{Binary, Block, Emit, Op, Plan, Recipe, Value};

use super::partial::Pair;
use super::vector_recipes;
use crate::fold::resized;

/// A value with more addends than this is left alone, which keeps the search linear.
const MAX_ADDENDS: usize = 64;

/// Masks, outermost first, each with the truth value that it must have.
pub(crate) type Conditions = SmallVec<[(Value, bool); 2]>;

/// Something that is added to the running sums.
#[derive(Clone)]
pub(crate) struct Addend {
    /// It is extended to the width of the sums: by its sign if `signed`.
    pub(crate) value: Value,
    pub(crate) signed: bool,
    pub(crate) negated: bool,
    pub(crate) conditions: Conditions,
}

impl Addend {
    /// Adds it lane by lane.
    pub(crate) fn add_to(&self, b: &mut impl Emit, sums: Value, mask: Option<Value>) -> Value {
        let (op, ty) = (if self.negated { Binary::Sub } else { Binary::Add }, b.ty(sums));
        let value = resized(b, self.value, ty.bits(), self.signed);
        b.emit(Recipe::new(Op::Binary(op), ty, &[sums, value]).with_mask(mask))
    }
}

/// An addend or a part of one, and the instruction that sums it, if there is one.
pub(crate) struct Piece {
    pub(crate) addend: Addend,
    pub(crate) pair: Option<Pair>,
}

/// An addend, as one value of the chain has taken it in.
#[derive(Clone, PartialEq)]
struct Taken {
    /// The position in [`Tally::addends`].
    addend: usize,
    conditions: Conditions,
}

pub(crate) struct Tally {
    phi: Value,
    /// The block from which the phi takes zero.
    entry: Block,
    /// The block from which it takes `next`.
    latch: Block,
    next: Value,
    /// The link that takes in the last addend.
    pub(crate) last_link: Value,
    pub(crate) addends: Vec<Addend>,
    /// Each `reduce`, with the value of the chain that it totals.
    totals: Vec<(Value, Value)>,
    /// What each value of the chain has added to the phi.
    taken: FxHashMap<Value, Vec<Taken>>,
}

impl Tally {
    /// The phis that are worth a look.
    pub(crate) fn candidates(plan: &Plan) -> Vec<Value> {
        vector_recipes(plan, |recipe| recipe.op == Op::Phi && recipe.ty.is_int() && recipe.ty.bits() > 8)
    }

    pub(crate) fn of(plan: &Plan, phi: Value) -> Option<Self> {
        let starts = plan[phi].operands.iter().position(|&start| plan.as_const(start) == Some(0))?;
        let (&[a, b], operands) = (&plan[phi].blocks[..], &plan[phi].operands) else { return None };
        let ((entry, latch), next) = (if starts == 0 { (a, b) } else { (b, a) }, operands[1 - starts]);
        let (addends, totals, taken) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut tally = Self { phi, entry, latch, next, last_link: phi, addends, totals, taken };
        tally.taken.insert(phi, Vec::new());
        let (mut work, mut selects) = (vec![(phi, phi)], Vec::new());
        while let Some((value, original)) = work.pop() {
            for user in plan.users(value).filter(|&user| user != phi) {
                match (&plan[user].op, &plan[user].operands[..]) {
                    (Op::Reduce(Binary::Add), _) if plan[user].mask.is_none() => {
                        tally.totals.push((user, original))
                    }
                    (Op::Phi, [_]) => work.push((user, original)),
                    _ if value != original => return None,
                    (Op::Select, &[condition, x, y]) if plan.ty(condition).is_vector() => {
                        selects.push(user);
                        if !tally.taken.contains_key(&user) && tally.blend(user, condition, x, y) {
                            work.push((user, user));
                        }
                    }
                    _ if tally.taken.contains_key(&user) => return None,
                    _ => {
                        tally.link(plan, user, value)?;
                        work.push((user, user));
                    }
                }
            }
            if tally.taken[&original].len() > MAX_ADDENDS {
                return None;
            }
        }
        let is_closed = selects.iter().chain([&next]).all(|value| tally.taken.contains_key(value));
        is_closed.then_some(tally)
    }

    /// Whether each value that leaves the chain has all addends under the same conditions, or none.
    pub(crate) fn takes_addends_alike(&self) -> bool {
        let are_alike = |pair: &[Addend]| {
            (pair[0].negated, &pair[0].conditions) == (pair[1].negated, &pair[1].conditions)
        };
        let is_alike = |taken: &[Taken]| {
            taken.iter().map(|taken| taken.addend).eq(0..self.addends.len())
                && taken.windows(2).all(|pair| pair[0].conditions == pair[1].conditions)
        };
        let mut leaving = self.totals.iter().map(|&(_, value)| value).chain([self.next]);
        self.addends.windows(2).all(are_alike)
            && leaving.all(|value| value == self.phi || is_alike(&self.taken[&value]))
    }

    fn taken_at(&self, value: Value) -> &[Taken] {
        &self.taken[&value]
    }

    /// Follows the chain from `chain` through its user `link`, if that adds to it.
    fn link(&mut self, plan: &Plan, link: Value, chain: Value) -> Option<()> {
        let found = Link::of(&plan[link], |operand| operand == chain).filter(|it| it.op == Binary::Add)?;
        let (value, negated) = (found.term, found.subtracts);
        let mut taken = self.taken[&chain].clone();
        taken.push(Taken { addend: self.addends.len(), conditions: Conditions::new() });
        let conditions = plan[link].mask.iter().map(|&mask| (mask, true)).collect();
        self.addends.push(Addend { value, signed: false, negated, conditions });
        self.taken.insert(link, taken);
        self.last_link = link;
        Some(())
    }

    /// Follows the chain through a select, once it has reached both arms: what only one of them has
    /// taken in comes under the condition.
    fn blend(&mut self, select: Value, condition: Value, x: Value, y: Value) -> bool {
        let (Some(x), Some(y)) = (self.taken.get(&x), self.taken.get(&y)) else { return false };
        let common = x.iter().zip(y).take_while(|(x, y)| x == y).count();
        let mut taken = x[..common].to_vec();
        for (arm, holds) in [(x, true), (y, false)] {
            taken.extend(arm[common..].iter().cloned().map(|mut only| {
                only.conditions.insert(0, (condition, holds));
                only
            }));
        }
        self.taken.insert(select, taken);
        true
    }
}
