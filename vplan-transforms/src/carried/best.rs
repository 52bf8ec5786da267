//! Recognises a running best value, and the phis that are updated together with it.
//!
//! Lanes can share such a search if nothing else in the loop sees the running best.

use rustc_hash::FxHashSet;
use vplan_core::{Binary, Flags, Op, Plan, Predicate, Value};

use super::find_last::update;
use super::{Carried, Kind};
use crate::analysis::body::Body;
use crate::analysis::condition::Condition;

/// The most values that a running best may flow into. With more it is no plain search.
const MAX_DEPENDENTS: usize = 64;

/// A best value is replaced by `candidate` when `eligible` holds and `candidate beats best`.
#[derive(Clone, Debug)]
pub(super) struct Best {
    pub(super) candidate: Value,
    pub(super) eligible: Condition,
    pub(super) beats: Predicate,
    /// Whether a NaN would be taken too, which lanes cannot reproduce.
    pub(super) takes_nan: bool,
    /// The values that depend on the running best.
    pub(super) dependents: FxHashSet<Value>,
}

impl Best {
    /// The extremum that `carried[leader]` keeps, with the positions of its followers.
    pub(super) fn find(
        plan: &Plan,
        body: &Body,
        carried: &[Carried],
        leader: usize,
    ) -> Option<(Self, Vec<usize>)> {
        let best = carried[leader].phi;
        let (condition, replacement) = update(plan, &carried[leader]);
        let dependents = dependents(plan, body, best)?;
        let search = Search { plan, best, dependents: &dependents };
        let mut rule = match search.rule(&condition) {
            Some(rule) if rule.candidate == replacement => rule,
            Some(_) => return None,
            None => search.rule_of_operation(condition, replacement)?,
        };
        let followers: Vec<usize> = (0..carried.len())
            .filter(|&other| other != leader && dependents.contains(&carried[other].phi))
            .collect();
        for follower in followers.iter().map(|&position| &carried[position]) {
            let (condition, replacement) = update(plan, follower);
            let own = search.rule(&condition)?;
            if std::mem::take(&mut rule.ties_are_free) && tie_kept(own.beats) == tie_kept(rule.beats) {
                rule.beats = own.beats;
            }
            let agrees = own.candidate == rule.candidate
                && (own.beats, own.takes_nan) == (rule.beats, rule.takes_nan)
                && own.eligible.is_same_as(&rule.eligible);
            if !agrees
                || dependents.contains(&replacement)
                || !matches!(follower.kind, Kind::FindLast(_) | Kind::AnyOf(_))
            {
                return None;
            }
        }
        let belongs = |&value: &Value| {
            let is_logic = plan.ty(value).is_bool() && plan[value].op.is_lanewise();
            is_logic || followers.iter().chain([&leader]).any(|&member| carried[member].is_on_cycle(value))
        };
        let Rule { candidate, eligible, beats, takes_nan, .. } = rule;
        (dependents.iter().all(belongs) && !dependents.contains(&candidate))
            .then_some((Self { candidate, eligible, beats, takes_nan, dependents }, followers))
    }

    /// Whether a tie keeps the earlier value.
    pub(super) fn first_wins(&self) -> bool {
        tie_kept(self.beats) == self.beats
    }

    /// The operation that finds the best of the lanes.
    pub(super) fn operation(&self) -> Binary {
        match tie_kept(self.beats) {
            Predicate::Slt => Binary::SMin,
            Predicate::Sgt => Binary::SMax,
            Predicate::Ult => Binary::UMin,
            Predicate::Ugt => Binary::UMax,
            Predicate::FOlt => Binary::PickMin,
            _ => Binary::PickMax,
        }
    }
}

/// The strict form of an ordering.
fn tie_kept(predicate: Predicate) -> Predicate {
    use Predicate::*;
    let pairs = [(Sle, Slt), (Sge, Sgt), (Ule, Ult), (Uge, Ugt), (FOle, FOlt), (FOge, FOgt)];
    pairs.into_iter().find(|&(loose, _)| loose == predicate).map_or(predicate, |(_, strict)| strict)
}

/// The values in the loop that `best` flows into, unless they are too many to be a search.
fn dependents(plan: &Plan, body: &Body, best: Value) -> Option<FxHashSet<Value>> {
    let (mut found, mut work) = (FxHashSet::default(), vec![best]);
    while let Some(value) = work.pop() {
        if found.insert(value) {
            work.extend(body.users(plan, value));
        }
        if found.len() > MAX_DEPENDENTS {
            return None;
        }
    }
    Some(found)
}

struct Rule {
    candidate: Value,
    eligible: Condition,
    beats: Predicate,
    takes_nan: bool,
    /// Whether the best value comes out the same whichever way a tie goes.
    ties_are_free: bool,
}

struct Search<'a> {
    plan: &'a Plan,
    best: Value,
    dependents: &'a FxHashSet<Value>,
}

impl Search<'_> {
    /// The rule in a condition with exactly one comparison against the best value.
    fn rule(&self, condition: &Condition) -> Option<Rule> {
        use Predicate::*;
        let mut eligible = condition.clone();
        eligible.0.retain(|literal| !self.dependents.contains(&literal.value));
        let test = condition.0.iter().find(|literal| self.dependents.contains(&literal.value))?;
        let (candidate, beats) = match test.comparison(self.plan)? {
            _ if eligible.0.len() + 1 != condition.0.len() || self.plan.ty(self.best).is_ptr() => {
                return None;
            }
            (x, predicate, y) if y == self.best => (x, predicate),
            (x, predicate, y) if x == self.best => (y, predicate.swapped()),
            _ => return None,
        };
        let takes_nan =
            matches!(beats, FUlt | FUle | FUgt | FUge) && !self.plan[test.value].flags.contains(Flags::NNAN);
        let beats = match beats {
            FUlt => FOlt,
            FUle => FOle,
            FUgt => FOgt,
            FUge => FOge,
            _ if matches!(tie_kept(beats), Slt | Sgt | Ult | Ugt | FOlt | FOgt) => beats,
            _ => return None,
        };
        Some(Rule { candidate, eligible, beats, takes_nan, ties_are_free: !beats.is_float() })
    }

    /// The rule in a minimum or maximum of the best value and a candidate.
    fn rule_of_operation(&self, condition: Condition, link: Value) -> Option<Rule> {
        let recipe = &self.plan[link];
        let (&Op::Binary(op), &[x, y]) = (&recipe.op, &recipe.operands[..]) else { return None };
        let ties_are_free = !op.is_float() || recipe.flags.contains(Flags::NNAN | Flags::NSZ);
        let candidate = match (x == self.best, y == self.best) {
            (true, false) => y,
            (false, true) if recipe.mask.is_none() => x,
            _ => return None,
        };
        // A pick keeps its first operand on a tie or a NaN.
        let is_reversed = candidate == x && !ties_are_free;
        let beats = match op {
            Binary::SMin => Predicate::Slt,
            Binary::SMax => Predicate::Sgt,
            Binary::UMin => Predicate::Ult,
            Binary::UMax => Predicate::Ugt,
            Binary::PickMin if is_reversed => Predicate::FOle,
            Binary::PickMax if is_reversed => Predicate::FOge,
            Binary::PickMin => Predicate::FOlt,
            Binary::PickMax => Predicate::FOgt,
            Binary::MinNum if ties_are_free => Predicate::FOlt,
            Binary::MaxNum if ties_are_free => Predicate::FOgt,
            _ => return None,
        };
        let eligible = condition.and(&Condition::of_mask(self.plan, recipe.mask));
        let is_free = eligible.0.iter().all(|literal| !self.dependents.contains(&literal.value));
        let takes_nan = is_reversed && !recipe.flags.contains(Flags::NNAN);
        is_free.then_some(Rule { candidate, eligible, beats, takes_nan, ties_are_free })
    }
}
