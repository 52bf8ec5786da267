//! Collapses an interleave group that does the same to every member into plain wide operations.
//!
//! ```text
//! %re = deinterleave %x, 0 of 2
//! %im = deinterleave %x, 1 of 2
//! %a = fmul %re, 2.0               =>    %y = fmul <vf*2 x f32> %x, (interleave 2.0, 3.0)
//! %b = fmul %im, 3.0
//! %y = interleave %a, %b
//! ```
//!
//! The `interleave` is pushed up through each operation that all its members share, until it meets
//! the `deinterleave`s that it undoes. A `reverse` is a group of one, and goes the same way.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;
use vplan_core::{Builder, Emit, Flags, Op, Plan, Recipe, Type, Value};

use super::fields::leading_field;
use super::{supersede, vector_recipes};
use crate::pattern::{Pattern, any, extended};
use crate::skeleton::is_header_mask;

/// A value for each member of a group, or `None` where any will do.
type Bundle = SmallVec<[Option<Value>; 4]>;

/// The search goes this many operations deep, and visits this many bundles.
const LIMITS: (u32, usize) = (48, 256);

/// What a lane of a mask weighs in a shuffle, for which it becomes an integer and a mask again.
const MASK_BITS: i64 = 48;

/// How the wide value of a bundle is made.
enum Wide {
    /// It exists already.
    Source(Value),
    /// By the root's own operation, from the members.
    Shuffled,
    /// By the operation that the members share, on these other bundles.
    Shared(SmallVec<[usize; 3]>),
    /// By a select between two bundles, each of which has some of the members.
    Blended([usize; 2]),
}

pub(super) fn collapse_groups(plan: &mut Plan) {
    for root in vector_recipes(plan, |recipe| matches!(recipe.op, Op::Interleave | Op::Reverse)) {
        if let Some((wide, dead)) = collapse(plan, root, [root].into_iter().collect()) {
            supersede(plan, root, wide);
            plan.erase_all(&dead);
        }
    }
}

/// The interleaving of `members`, made before `user`, if that is less work than the members are.
/// The caller does away with all that uses them.
pub(super) fn collapsed(plan: &mut Plan, members: &[Value], user: Value) -> Option<Value> {
    let ty = plan.ty(members[0]);
    let wide = ty.with_lanes(ty.lanes()?.checked_times(members.len() as u32)?);
    let root = Builder::before(plan, user).op(Op::Interleave, wide, members);
    let gone = members.iter().flat_map(|&member| plan.users(member)).collect();
    let collapsed = collapse(plan, root, gone);
    plan.erase(root);
    collapsed.map(|(wide, _)| wide)
}

/// If it pays, makes the value of `root` anew, and lists what is dead without the recipes in `gone`.
fn collapse(plan: &mut Plan, root: Value, gone: FxHashSet<Value>) -> Option<(Value, Vec<Value>)> {
    let trees = [false, true].map(|blends| Tree::grow(plan, root, blends));
    let changes = trees.into_iter().map(|tree| (tree.change(plan, gone.clone()), tree));
    let ((change, dead), tree) = changes.min_by_key(|((change, _), _)| *change)?;
    (change < 0).then(|| (tree.emit(&mut Builder::before(plan, root)), dead))
}

struct Tree {
    root: Value,
    /// Whether members that do different things may be blended.
    blends: bool,
    /// Each bundle after those that it is made of.
    bundles: IndexMap<Bundle, Wide, FxBuildHasher>,
}

fn members(bundle: &Bundle) -> impl Iterator<Item = Value> + '_ {
    bundle.iter().copied().flatten()
}

fn first(bundle: &Bundle) -> Value {
    members(bundle).next().expect("a bundle has a member")
}

/// Whether two values are made alike, so that they belong in one bundle.
fn are_alike(plan: &Plan, a: Value, b: Value) -> bool {
    let operand_type = |value: Value| plan[value].operands.first().map(|&operand| plan.ty(operand));
    match (&plan[a].op, &plan[b].op) {
        (Op::Deinterleave(_), Op::Deinterleave(_)) => plan[a].operands == plan[b].operands,
        (this, that) => {
            (this == that && operand_type(a) == operand_type(b)) || (this.is_constant() && that.is_constant())
        }
    }
}

/// How well two values would go together in a bundle.
fn likeness(plan: &Plan, a: Value, b: Value) -> u32 {
    let whole = |value| leading_field(plan, value).map(|(whole, ..)| whole);
    u32::from(a == b) + u32::from(are_alike(plan, a, b)) + u32::from(whole(a) == whole(b))
}

impl Tree {
    fn grow(plan: &Plan, root: Value, blends: bool) -> Self {
        let mut tree = Self { root, blends, bundles: IndexMap::default() };
        let is_gap = |value: Value| plan[value].op == Op::Poison;
        let has_members = !plan[root].operands.iter().all(|&value| is_gap(value));
        let bundle =
            plan[root].operands.iter().map(|&value| (!has_members || !is_gap(value)).then_some(value));
        tree.visit(plan, bundle.collect(), LIMITS.0);
        tree
    }

    fn visit(&mut self, plan: &Plan, bundle: Bundle, depth: u32) -> usize {
        if let Some(known) = self.bundles.get_index_of(&bundle) {
            return known;
        }
        let (model, goes_on) = (first(&bundle), depth > 0 && self.bundles.len() < LIMITS.1);
        let wide = if let Some(source) = self.source(plan, &bundle) {
            Wide::Source(source)
        } else if !goes_on || members(&bundle).all(|member| self.is_invariant(plan, member)) {
            Wide::Shuffled
        } else if let Some(operands) = self.operands(plan, &bundle) {
            Wide::Shared(operands.into_iter().map(|operand| self.visit(plan, operand, depth - 1)).collect())
        } else if self.blends && !members(&bundle).all(|member| are_alike(plan, member, model)) {
            Wide::Blended([true, false].map(|alike| {
                let some =
                    bundle.iter().map(|member| member.filter(|&it| are_alike(plan, it, model) == alike));
                self.visit(plan, some.collect(), depth - 1)
            }))
        } else {
            Wide::Shuffled
        };
        self.bundles.insert_full(bundle, wide).0
    }

    fn is_invariant(&self, plan: &Plan, value: Value) -> bool {
        plan[value].op == Op::Splat
            || is_header_mask(plan, value)
            || plan.block_of(value) != plan.block_of(self.root)
    }

    /// The vector that the root would put together again from `bundle`.
    fn source(&self, plan: &Plan, bundle: &Bundle) -> Option<Value> {
        let (root, source) = (&plan[self.root], *plan[first(bundle)].operands.first()?);
        let undoes = |(field, member): (u32, &Option<Value>)| {
            let inverse = if root.op == Op::Reverse { Op::Reverse } else { Op::Deinterleave(field) };
            member.is_none_or(|member| plan[member].op == inverse && plan[member].operands[0] == source)
        };
        (plan.ty(source).lanes() == root.ty.lanes() && (0..).zip(bundle).all(undoes)).then_some(source)
    }

    /// The bundle for each operand, if all members do one thing to different lanes.
    fn operands(&self, plan: &Plan, bundle: &Bundle) -> Option<SmallVec<[Bundle; 3]>> {
        let model = first(bundle);
        let is_plain = |member: Value| {
            let recipe = &plan[member];
            recipe.op.is_lanewise()
                && recipe.mask.is_none()
                && !recipe.flags.contains(Flags::REPLICATE)
                && recipe.operands.iter().all(|&operand| plan.ty(operand).lanes() == recipe.ty.lanes())
                && plan.is_speculatable(member)
                && (!matches!(recipe.op, Op::Binary(op) if op.is_division())
                    || recipe.operands.get(1) == plan[model].operands.get(1))
        };
        // One value for all fields is computed once and then spread, while it is narrowest, unless it is a mask.
        let is_repeated = members(bundle).skip(1).any(|member| member == model)
            && extended(any).of(plan, model).is_none()
            && !plan.ty(model).is_bool();
        if is_repeated || !members(bundle).all(|member| is_plain(member) && are_alike(plan, member, model)) {
            return None;
        }
        let operand = |member: Value, position: usize| {
            let (own, like) = (&plan[member].operands, &plan[model].operands);
            let fit = |first: usize| (0..2).map(|at| likeness(plan, own[at ^ first], like[at])).sum::<u32>();
            let is_swapped =
                matches!(plan[member].op, Op::Binary(op) if op.is_commutative() && fit(1) > fit(0));
            own[position ^ usize::from(is_swapped)]
        };
        let column =
            |position| bundle.iter().map(|member| member.map(|member| operand(member, position))).collect();
        Some((0..plan[model].operands.len()).map(column).collect())
    }

    /// By how much collapsing changes the work of a trip, and the recipes that it leaves dead.
    fn change(&self, plan: &Plan, mut gone: FxHashSet<Value>) -> (i64, Vec<Value>) {
        let factor = plan[self.root].operands.len() as i64;
        let bits = |value: Value| i64::from(plan.ty(value).bits().max(8));
        let moved = |value: Value| if plan.ty(value).is_bool() { MASK_BITS } else { bits(value) };
        let (mut change, mut dead) = (-factor * factor * moved(self.root), Vec::new());
        let kept = self.bundles.iter().filter(|(_, wide)| matches!(wide, Wide::Shuffled));
        let kept: FxHashSet<Value> = kept.flat_map(|(bundle, _)| members(bundle)).collect();
        for (bundle, wide) in self.bundles.iter().rev() {
            let is_one_record = |member| {
                matches!(plan[member].op, Op::Deinterleave(_)) && are_alike(plan, member, first(bundle))
            };
            let steps = match wide {
                Wide::Source(_) => 0,
                Wide::Shuffled if members(bundle).all(|member| self.is_invariant(plan, member)) => 0,
                // Once the lanes are known, this and its members become one shuffle.
                Wide::Shuffled if members(bundle).all(is_one_record) => 1 - factor / 2,
                Wide::Shuffled => factor,
                Wide::Shared(_) | Wide::Blended(_) => 1,
            };
            change += steps
                * factor
                * if matches!(wide, Wide::Shuffled) { moved(first(bundle)) } else { bits(first(bundle)) };
            for member in
                members(bundle).filter(|member| !kept.contains(member) && !matches!(wide, Wide::Blended(_)))
            {
                if plan.users(member).all(|user| gone.contains(&user)) && gone.insert(member) {
                    change -= bits(member) * if matches!(wide, Wide::Source(_)) { factor } else { 1 };
                    dead.push(member);
                }
            }
        }
        let changes_nothing = matches!(self.bundles.last(), Some((_, Wide::Shuffled)));
        (if changes_nothing { 0 } else { change }, dead)
    }

    fn emit(&self, b: &mut Builder<'_>) -> Value {
        let mut values: Vec<Value> = Vec::with_capacity(self.bundles.len());
        for (bundle, wide) in &self.bundles {
            let model = &b.plan()[first(bundle)];
            let ty = model.ty.with_lanes(b.ty(self.root).lanes());
            values.push(match wide {
                Wide::Source(source) => *source,
                Wide::Shuffled => self.shuffled(bundle, ty, b),
                Wide::Shared(operands) => {
                    let operands: SmallVec<[Value; 3]> = operands.iter().map(|&at| values[at]).collect();
                    let flags =
                        members(bundle).fold(model.flags, |flags, member| flags & b.plan()[member].flags);
                    b.emit(model.retyped(ty, &operands).with_flags(flags))
                }
                &Wide::Blended([these, those]) => {
                    let (mask, chosen) =
                        (model.ty.mask(), self.bundles.get_index(these).expect("it was visited").0);
                    let pattern =
                        chosen.iter().map(|member| Some(b.constant(mask, member.is_some().into()))).collect();
                    let pattern = self.shuffled(&pattern, ty.mask(), b);
                    b.select(pattern, values[these], values[those])
                }
            });
        }
        values[values.len() - 1]
    }

    fn shuffled(&self, bundle: &Bundle, ty: Type, b: &mut Builder<'_>) -> Value {
        let model = &b.plan()[first(bundle)];
        if matches!(model.op, Op::Const(_) | Op::Splat)
            && members(bundle).all(|member| member == first(bundle))
        {
            return b.emit(model.retyped(ty, &model.operands));
        }
        let members: SmallVec<[Value; 4]> =
            bundle.iter().map(|member| member.unwrap_or(first(bundle))).collect();
        b.emit(Recipe::new(b.plan()[self.root].op.clone(), ty, &members))
    }
}
