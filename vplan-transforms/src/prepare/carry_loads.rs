//! Replaces a load by a header phi, where the iteration before has the value at hand. That turns a
//! cycle through memory into one that can be classified.
//!
//! ```text
//! %x = load %a[i - 1]                   %x = phi (load %a[-1]), %s
//! store %a[i], %s                 =>    store %a[i], %s
//!
//! %x = load %a[%best]                   %x = phi (load %a[%first]), (select %c, %y, %x)
//! %y = load %a[i]                 =>    %y = load %a[i]
//! %best1 = select %c, i, %best          %best1 = select %c, i, %best
//! ```

use vplan_core::analysis::{Cfg, Loops, may_alias, root};
use vplan_core::{Builder, Emit, Flags, Op, Plan, Value};

use crate::analysis::body::Body;
use crate::analysis::evolution::Evolution;
use crate::analysis::flat::{Flat, Step};
use crate::analysis::polynomial::{AddRec, Atom, Polynomial};
use crate::cleanup::share_recipes;

/// Loops with more accesses are left alone, and deeper expressions are not followed.
const MAX_ACCESSES: usize = 64;
const MAX_DEPTH: u32 = 6;

/// What a load will give in the next iteration.
enum Known {
    /// What it gives now.
    Same,
    Value(Value),
    Either(Value, Box<[Known; 2]>),
}

pub(super) fn carry_loads(plan: &mut Plan) {
    let accesses =
        plan.blocks().flat_map(|block| plan.recipes(block)).filter(|&value| plan[value].is_access());
    let accesses: Vec<Value> = accesses.collect();
    if accesses.len() <= MAX_ACCESSES && !accesses.iter().any(|&load| looks_promising(plan, load, &accesses))
    {
        return;
    }
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    let mut carried = Vec::new();
    for id in loops.ids().filter(|&id| loops[id].children.is_empty()) {
        let flat = Flat::of(plan, &cfg, &loops, id).filter(|flat| plan.successors(flat.entry).len() == 1);
        let Some(body) = flat.map(|flat| Body::new(plan, flat)) else { continue };
        let loads = Memory::of(plan, &body).map(Memory::carried_loads).unwrap_or_default();
        carried.extend(loads.iter().filter_map(|(load, known)| make_phi(plan, &body, *load, known)));
    }
    for &(old, phi) in &carried {
        plan.replace_all_uses(old, phi);
        plan.erase(old);
    }
    if !carried.is_empty() {
        share_recipes(plan);
    }
}

/// Whether `load` has a store beside it, or an address that a select keeps or replaces.
fn looks_promising(plan: &Plan, load: Value, accesses: &[Value]) -> bool {
    let address = plan[load].address();
    let is_beside = |&other: &Value| {
        let written = plan[other].address();
        plan[other].op == Op::Store && written != address && root(plan, written) == root(plan, address)
    };
    let is_chosen =
        |&phi: &Value| plan[phi].op == Op::Phi && plan[phi].inputs().any(|x| plan[x].op == Op::Select);
    let mut above = std::iter::successors(Some(address), |&value| {
        plan[value].operands.iter().rev().copied().find(|&operand| plan.block_of(operand).is_some())
    });
    plan[load].op == Op::Load
        && (accesses.iter().any(is_beside) || above.by_ref().take(4).any(|x| is_chosen(&x)))
}

/// The accesses of a loop, in order, each with its address if that rests on no assumption.
struct Memory<'p> {
    plan: &'p Plan,
    body: &'p Body,
    evolution: Evolution<'p>,
    accesses: Vec<(Value, Option<Polynomial>)>,
}

impl<'p> Memory<'p> {
    fn of(plan: &'p Plan, body: &'p Body) -> Option<Self> {
        let mut evolution = Evolution::new(plan, &body.flat, &body.nodes);
        let mut accesses = Vec::new();
        for &value in &body.values {
            let recipe = &plan[value];
            let is_scalar = recipe.inputs().chain([value]).all(|x| !plan.ty(x).is_vector());
            let is_hidden = recipe.has_effect() && matches!(recipe.op, Op::Opaque(_));
            if !is_scalar
                || is_hidden
                || recipe.flags.contains(Flags::MAY_TRAP)
                || accesses.len() > MAX_ACCESSES
            {
                return None;
            } else if recipe.is_access() {
                accesses.push((value, evolution.form(recipe.address(), true).unconditional()));
            }
        }
        Some(Self { plan, body, evolution, accesses })
    }

    /// Of the loads that every iteration makes, those that can be carried.
    fn carried_loads(mut self) -> Vec<(Value, Known)> {
        let (plan, steps) = (self.plan, &self.body.flat.steps);
        let certain =
            steps.iter().map_while(|step| if let Step::Recipe(value) = step { Some(*value) } else { None });
        let loads = certain.filter(|&value| plan[value].op == Op::Load && plan[value].mask.is_none());
        loads.filter_map(|load| Some((load, self.next_value(load)?))).collect()
    }

    fn next_value(&mut self, load: Value) -> Option<Known> {
        let position = self.accesses.iter().position(|&(access, _)| access == load)?;
        let address = self.accesses[position].1.clone()?;
        let is_spared_by = |accesses: &[(Value, Option<Polynomial>)]| {
            accesses.iter().all(|access| self.leaves_alone(access, load, &address))
        };
        if let Some(add_rec) = AddRec::of(&address, Atom::Iteration(self.body.flat.header)) {
            let next = address.clone().plus(&add_rec.step, 1);
            let is_stored = self
                .accesses
                .iter()
                .any(|(access, at)| self.plan[*access].op == Op::Store && at.as_ref() == Some(&next));
            let is_wanted = is_stored && next != address && is_spared_by(&self.accesses[..position]);
            return self.held_at(load, &next, self.accesses.len()).filter(|_| is_wanted);
        }
        let chosen = address.atoms().find(|atom| !matches!(atom, Atom::Invariant { .. }))?;
        let (Atom::Varying { value: phi, signed }, true) = (chosen, is_spared_by(&self.accesses)) else {
            return None;
        };
        let add_rec = AddRec::of(&address, chosen).filter(|_| self.body.flat.phis.contains(&phi))?;
        self.follow(load, &add_rec, (phi, signed), self.body.flat.next(self.plan, phi), MAX_DEPTH)
    }

    /// What `load`, whose address is `law` of a phi, gives when that phi is `index`.
    fn follow(
        &mut self,
        load: Value,
        add_rec: &AddRec,
        phi: (Value, bool),
        index: Value,
        depth: u32,
    ) -> Option<Known> {
        if index == phi.0 {
            return Some(Known::Same);
        }
        if let (Op::Select, &[condition, yes, no]) = (&self.plan[index].op, &self.plan[index].operands[..]) {
            let [yes, no] = [yes, no].map(|arm| self.follow(load, add_rec, phi, arm, depth.checked_sub(1)?));
            return Some(Known::Either(condition, Box::new([yes?, no?])));
        }
        let index = self.evolution.extended(index, phi.1).unconditional()?;
        self.held_at(load, &add_rec.start.clone().plus(&add_rec.step.times(&index)?, 1), self.accesses.len())
    }

    /// What a load like `load` finds at `address` after the first `count` accesses.
    fn held_at(&self, load: Value, address: &Polynomial, count: usize) -> Option<Known> {
        for (position, access) in self.accesses[..count].iter().enumerate().rev() {
            let recipe = &self.plan[access.0];
            let data = recipe.operands.get(1).copied().unwrap_or(access.0);
            let is_match = access.1.as_ref() == Some(address) && self.plan.ty(data) == self.plan.ty(load);
            match recipe.mask {
                None if is_match => return Some(Known::Value(data)),
                Some(mask) if is_match && recipe.op == Op::Store => {
                    let before = self.held_at(load, address, position)?;
                    return Some(Known::Either(mask, Box::new([Known::Value(data), before])));
                }
                _ => self.leaves_alone(access, load, address).then_some(())?,
            }
        }
        None
    }

    /// Whether `access` surely does not write what a load like `load` reads at `address`.
    fn leaves_alone(
        &self,
        (access, at): &(Value, Option<Polynomial>),
        load: Value,
        address: &Polynomial,
    ) -> bool {
        let Some(&stored) = self.plan[*access].operands.get(1) else { return true };
        let size = |value| i64::from(self.plan.layout().bytes(self.plan.ty(value)));
        let gap =
            at.as_ref().and_then(|at| at.distance_from(address)).filter(|gap| gap.unsigned_abs() < 1 << 15);
        gap.is_some_and(|gap| gap >= size(load) || gap <= -size(stored))
            || !may_alias(self.plan, *access, load)
    }
}

/// A phi that stands for `load`, or for the one function of it that the loop uses, and that value.
fn make_phi(plan: &mut Plan, body: &Body, load: Value, known: &Known) -> Option<(Value, Value)> {
    let (flat, recipe) = (&body.flat, plan[load].clone());
    let is_key = |&user: &Value| matches!(plan[user].op, Op::Unary(_)) && plan.users(load).len() == 1;
    let key = plan.users(load).next().filter(is_key).filter(|&key| body.contains(key) && known.can_keep());
    let function = key.map(|key| plan[key].clone());
    let apply = |b: &mut Builder<'_>, x| function.as_ref().map_or(x, |key| b.emit(key.retyped(key.ty, &[x])));

    let mut b = Builder::at_end(plan, flat.entry);
    let address = at_first_iteration(&mut b, body, recipe.address(), MAX_DEPTH)?;
    let first = b.emit(recipe.retyped(recipe.ty, &[address]));
    let first = apply(&mut b, first);
    b.set_source(recipe.source);
    b.switch_to(flat.header);
    let phi = b.phi(recipe.ty, &[(flat.entry, first)]);
    b.switch_to(flat.latch);
    let next = known.emit(&mut b, phi, &apply);
    plan.add_incoming(phi, flat.latch, next);
    Some((key.unwrap_or(load), phi))
}

fn at_first_iteration(b: &mut Builder<'_>, body: &Body, value: Value, depth: u32) -> Option<Value> {
    if !body.contains(value) {
        return Some(value);
    } else if body.flat.phis.contains(&value) {
        return Some(body.flat.start(b.plan(), value));
    }
    let mut recipe = b.plan().is_speculatable(value).then(|| b.plan()[value].clone())?;
    for input in recipe.operands.iter_mut().chain(&mut recipe.mask) {
        *input = at_first_iteration(b, body, *input, depth.checked_sub(1)?)?;
    }
    Some(b.emit(recipe))
}

impl Known {
    fn can_keep(&self) -> bool {
        match self {
            Self::Either(_, arms) => arms.iter().any(Self::can_keep),
            known => matches!(known, Self::Same),
        }
    }

    fn emit(
        &self,
        b: &mut Builder<'_>,
        phi: Value,
        apply: &dyn Fn(&mut Builder<'_>, Value) -> Value,
    ) -> Value {
        match self {
            Self::Same => phi,
            Self::Value(value) => apply(b, *value),
            Self::Either(condition, arms) => {
                let [yes, no] = [0, 1].map(|arm| arms[arm].emit(b, phi, apply));
                b.select(*condition, yes, no)
            }
        }
    }
}
