//! Addresses as a constant offset from a base that accesses share.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use vplan_core::{AliasClass, Binary, Cast, Feature, Flags, Op, Plan, Target, Value};

use crate::analysis::polynomial::{Atom, Polynomial};

/// An address is followed through this many recipes.
const STEPS: u32 = 160;

/// A greater offset is no distance within a block, and might wrap a narrow address.
const REACH: i64 = 1 << 14;

/// Where an access begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    /// The position among the [`Bases`].
    pub(super) base: usize,
    pub(super) offset: i64,
}

/// The addresses of the first accesses to each place of their own, with the class that all the
/// accesses near it must have.
#[derive(Default)]
pub(super) struct Bases(IndexSet<(Polynomial, AliasClass), FxBuildHasher>);

impl Bases {
    pub(super) fn place(&mut self, plan: &Plan, access: Value, target: &dyn Target) -> Place {
        let address = linear(plan, plan[access].address(), true, &mut { STEPS });
        let class = Some(plan[access].class).filter(|_| target.has(Feature::ExclusiveClasses));
        let class = class.unwrap_or_default();
        let near = self.0.iter().enumerate().find_map(|(base, known)| {
            let offset = address.distance_from(&known.0).filter(|offset| (-REACH..REACH).contains(offset))?;
            (known.1 == class).then_some(Place { base, offset })
        });
        near.unwrap_or_else(|| Place { base: self.0.insert_full((address, class)).0, offset: 0 })
    }

    /// How far the base `to` lies past the base `from`.
    pub(super) fn distance(&self, from: usize, to: usize) -> Polynomial {
        self.0[to].0.clone().plus(&self.0[from].0, -1)
    }
}

/// `value`, extended as `signed` says to the width of an address, as a sum of products.
fn linear(plan: &Plan, value: Value, signed: bool, steps: &mut u32) -> Polynomial {
    let (recipe, layout) = (&plan[value], plan.layout());
    let is_wide = layout.bits(recipe.ty) >= layout.pointer_bits;
    let whole = Polynomial::from(Atom::Invariant { value, signed: signed || is_wide });
    if let Some(bits) = plan.as_const(value) {
        return plan.as_signed(value).filter(|_| signed || is_wide).unwrap_or(bits as i64).into();
    }
    if *steps == 0 || recipe.mask.is_some() {
        return whole;
    }
    *steps -= 1;
    // An extension distributes over arithmetic that does not wrap. At full width, addresses wrap too.
    let is_exact = is_wide || recipe.flags.contains(if signed { Flags::NSW } else { Flags::NUW });
    let mut of = |operand, signed| linear(plan, operand, signed, steps);
    let found = match (&recipe.op, &recipe.operands[..]) {
        (&Op::PtrAdd(scale), &[pointer, index]) => {
            Some(of(index, true).scaled(scale as i64).plus(&of(pointer, true), 1))
        }
        (Op::Cast(Cast::SExt), &[x]) if signed || is_wide => Some(of(x, true)),
        (Op::Cast(Cast::ZExt), &[x]) => Some(of(x, false)),
        (&Op::Binary(op), &[x, y]) => match op {
            Binary::Or if recipe.flags.contains(Flags::DISJOINT) => {
                Some(of(x, signed).plus(&of(y, signed), 1))
            }
            Binary::Add if is_exact => Some(of(x, signed).plus(&of(y, signed), 1)),
            Binary::Sub if is_exact => Some(of(x, signed).plus(&of(y, signed), -1)),
            Binary::Mul if is_exact => of(x, signed).times(&of(y, signed)),
            Binary::Shl if is_exact => {
                plan.as_const(y).filter(|&by| by < 32).map(|by| of(x, signed).scaled(1 << by))
            }
            _ => None,
        },
        _ => None,
    };
    found.filter(Polynomial::is_small).unwrap_or(whole)
}
