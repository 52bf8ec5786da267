//! The clean-up reducers, which bring a plan to its canonical form.
//!
//! They run before lowering. After it only [`Folding`] and [`Cse`] do, since the others
//! would undo the target's choices.

mod branch_elimination;
mod build_vector;
mod known_bits;
mod machine_lowering;
mod reduction_folding;
mod shuffle_combining;
mod shuffle_or_cast;
mod store_elimination;
mod store_forwarding;

use vplan_core::{Plan, Recipe, Target, Value};

use self::branch_elimination::BranchElimination;
use self::build_vector::BuildVector;
use self::known_bits::KnownBits;
use self::machine_lowering::MachineLowering;
use self::reduction_folding::ReductionFolding;
use self::shuffle_combining::ShuffleCombining;
use self::shuffle_or_cast::ShuffleOrCast;
use self::store_elimination::StoreElimination;
use self::store_forwarding::StoreForwarding;
use super::Cse;
use crate::copy::{Fixpoint, Out, Reducer, copy};
use crate::floats::FloatRules;
use crate::fold::{Folding, fold_cast};
use crate::{Context, Pass};

pub(crate) const SIMPLIFY: Pass = Pass::new(
    "simplify",
    "folds, shares and removes recipes, and makes shuffles and reductions canonical",
    simplify,
);

/// A copy leaves behind what died in it, and learns only at its end that a loop has gone.
const MAX_ROUNDS: usize = 4;

fn simplify(plan: &mut Plan, context: &Context<'_>) {
    for _ in 0..MAX_ROUNDS {
        let size = plan.size();
        *plan = copy(&copy(plan, simplifier(plan, context.target)), ());
        if plan.size() == size {
            break;
        }
    }
}

/// All the clean-up reducers, for a copy of `plan`.
pub(crate) fn simplifier<'t>(plan: &Plan, target: &'t dyn Target) -> impl Reducer + use<'t> {
    let rules = FloatRules::of(target);
    let algebra = Folding(rules).then(CastChains).then(MachineLowering).then(KnownBits);
    let shuffles = ShuffleCombining(target).then(ShuffleOrCast(target)).then(ReductionFolding(rules));
    StoreElimination::new(plan)
        .then(BuildVector)
        .then(BranchElimination::default())
        .then(Fixpoint(algebra.then(shuffles)))
        .then(StoreForwarding::default())
        .then(Cse::new(plan))
}

#[derive(Clone, Copy)]
struct CastChains;

impl Reducer for CastChains {
    fn on_output(&mut self, recipe: &Recipe, out: &mut Out<'_>) -> Option<Value> {
        fold_cast(recipe, out)
    }
}
