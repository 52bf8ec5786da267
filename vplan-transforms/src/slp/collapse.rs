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
//! Like roots are first tried together, since the butterflies of a transform share their work.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;
use vplan_core::{Binary, Builder, Emit, Flags, Op, Plan, Recipe, Regrouping, Type, Unary, Value};

use super::fields::leading_field;
use super::likeness::commuting;
use super::matching::opposite;
use crate::combine::{supersede, vector_recipes};
use crate::pattern::{Pattern, any, extended};
use crate::skeleton::is_header_mask;

/// A value for each member of a group, or `None` where any will do.
type Bundle = SmallVec<[Option<Value>; 4]>;

/// The search goes this many operations deep, and visits this many bundles.
const LIMITS: (u32, usize) = (48, 256);

const NEGATION: Op = Op::Unary(Unary::FNeg);

/// How the wide value of a bundle is made.
enum Wide {
    /// It exists already.
    Source(Value),
    /// By the root's own operation, from the members.
    Shuffled,
    /// By moving the fields of this other bundle, which has the same members.
    Permuted(usize),
    /// By the operation that the members share, or the two that they alternate, on these other bundles.
    Shared(SmallVec<[usize; 3]>),
    /// By negating some fields of this other bundle.
    Negated(usize),
    /// By a select between two bundles, each of which has some of the members.
    Blended([usize; 2]),
}

pub(super) fn collapse_groups(plan: &mut Plan, weights: Regrouping) {
    let all = vector_recipes(plan, |recipe| matches!(recipe.op, Op::Interleave | Op::Reverse));
    // A root that is only stored is a member of no other, so those can go together.
    let mut groups = IndexMap::<_, Vec<Value>, FxBuildHasher>::default();
    for &root in all.iter().filter(|&&root| plan[root].op == Op::Interleave) {
        if plan.users(root).all(|user| plan[user].stored() == Some(root)) {
            let kind = (plan.block_of(root), plan.ty(root).lanes(), plan[root].operands.len());
            groups.entry(kind).or_default().push(root);
        }
    }
    let together = groups.values().filter(|roots| roots.len() > 1).map(|roots| &roots[..]);
    for roots in together.chain(all.chunks(1)) {
        let is_there = plan.contains(roots[0]);
        let found = is_there.then(|| collapse(plan, roots, roots.iter().copied().collect(), weights));
        let Some((wide, dead)) = found.flatten() else { continue };
        roots.iter().zip(wide).for_each(|(&root, wide)| supersede(plan, root, wide));
        plan.erase_all(&dead);
    }
}

/// The interleaving of `members`, made before `user`, if that is less work than the members are.
/// The caller does away with all that uses them.
pub(super) fn collapsed(
    plan: &mut Plan,
    members: &[Value],
    user: Value,
    weights: Regrouping,
) -> Option<Value> {
    let ty = plan.ty(members[0]);
    let wide = ty.with_lanes(ty.lanes()?.checked_times(members.len() as u32)?);
    let root = Builder::before(plan, user).op(Op::Interleave, wide, members);
    let gone = members.iter().flat_map(|&member| plan.users(member)).collect();
    let collapsed = collapse(plan, &[root], gone, weights);
    plan.erase(root);
    collapsed.map(|(wide, _)| wide[0])
}

/// If it pays, makes the values of `roots` anew, and lists what is dead without the recipes in `gone`.
fn collapse(
    plan: &mut Plan,
    roots: &[Value],
    gone: FxHashSet<Value>,
    weights: Regrouping,
) -> Option<(Vec<Value>, Vec<Value>)> {
    let trees = [false, true].map(|blends| Tree::grow(plan, roots, blends));
    let changes = trees.into_iter().map(|tree| (tree.change(plan, gone.clone(), weights), tree));
    let ((change, dead), tree) = changes.min_by_key(|((change, _), _)| *change)?;
    (change < 0).then(|| (tree.emit(plan), dead))
}

struct Tree {
    /// The first root, which the others are like.
    root: Value,
    /// Each root with its bundle, and the number of bundles that it and those before it need.
    roots: Vec<(Value, usize, usize)>,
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

/// A member that subtracts, if all the others do too or add, and some add.
fn alternation(plan: &Plan, bundle: &Bundle) -> Option<Value> {
    let difference =
        members(bundle).find(|&member| matches!(plan[member].op, Op::Binary(Binary::Sub | Binary::FSub)))?;
    let ops = [Some(plan[difference].op.clone()), opposite(&plan[difference].op)];
    let adds = members(bundle).any(|member| plan[member].op != plan[difference].op);
    (adds && members(bundle).all(|member| ops.contains(&Some(plan[member].op.clone())))).then_some(difference)
}

/// How well two values would go together in a bundle.
fn likeness(plan: &Plan, a: Value, b: Value) -> u32 {
    let whole = |value| leading_field(plan, value).map(|(whole, ..)| whole);
    u32::from(a == b) + u32::from(are_alike(plan, a, b)) + u32::from(whole(a) == whole(b))
}

impl Tree {
    fn grow(plan: &Plan, roots: &[Value], blends: bool) -> Self {
        let mut tree = Self { root: roots[0], roots: Vec::new(), blends, bundles: IndexMap::default() };
        let is_gap = |value: Value| plan[value].op == Op::Poison;
        for &root in roots {
            let has_members = !plan[root].operands.iter().all(|&value| is_gap(value));
            let bundle =
                plan[root].operands.iter().map(|&value| (!has_members || !is_gap(value)).then_some(value));
            let own = tree.visit(plan, bundle.collect(), LIMITS.0);
            tree.roots.push((root, own, tree.bundles.len()));
        }
        tree
    }

    fn visit(&mut self, plan: &Plan, bundle: Bundle, depth: u32) -> usize {
        if let Some(known) = self.bundles.get_index_of(&bundle) {
            return known;
        }
        let (model, goes_on) = (first(&bundle), depth > 0 && self.bundles.len() < LIMITS.1);
        let wide = if let Some(source) = self.source(plan, &bundle) {
            Wide::Source(source)
        } else if let Some(other) = self.holder(&bundle) {
            Wide::Permuted(other)
        } else if !goes_on || members(&bundle).all(|member| self.is_invariant(plan, member)) {
            Wide::Shuffled
        } else if let Some(operands) = self.operands(plan, &bundle) {
            Wide::Shared(operands.into_iter().map(|operand| self.visit(plan, operand, depth - 1)).collect())
        } else if self.blends && members(&bundle).any(|member| NEGATION == plan[member].op) {
            let plain =
                |member: Value| if plan[member].op == NEGATION { plan[member].first() } else { member };
            Wide::Negated(self.visit(
                plan,
                bundle.iter().map(|member| member.map(plain)).collect(),
                depth - 1,
            ))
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

    /// A bundle that computes all the members of this one, which lacks none.
    fn holder(&self, bundle: &Bundle) -> Option<usize> {
        let holds = |(other, wide): (&Bundle, &Wide)| {
            matches!(wide, Wide::Shared(_))
                && bundle.iter().all(|member| member.is_some() && other.contains(member))
        };
        self.bundles.iter().position(holds)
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
            member.is_none_or(|member| plan[member].op == inverse && plan[member].first() == source)
        };
        (plan.ty(source).lanes() == root.ty.lanes() && (0..).zip(bundle).all(undoes)).then_some(source)
    }

    /// The bundle for each operand, if all members do one thing to different lanes.
    fn operands(&self, plan: &Plan, bundle: &Bundle) -> Option<SmallVec<[Bundle; 3]>> {
        // A difference fixes the order of its operands, so it is the model for the sums beside it.
        let model = alternation(plan, bundle).filter(|_| self.blends).unwrap_or(first(bundle));
        let alternates = self.blends && alternation(plan, bundle).is_some();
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
        let is_repeated = members(bundle).filter(|&member| member == model).count() > 1
            && extended(any).of(plan, model).is_none()
            && !plan.ty(model).is_bool();
        if is_repeated
            || !members(bundle)
                .all(|member| is_plain(member) && (alternates || are_alike(plan, member, model)))
        {
            return None;
        }
        let operand = |member: Value, position: usize| {
            let (own, like) = (&plan[member].operands, &plan[model].operands);
            let fit = |first: usize| (0..2).map(|at| likeness(plan, own[at ^ first], like[at])).sum::<u32>();
            let is_swapped = position < commuting(&plan[member].op) && fit(1) > fit(0);
            own[position ^ usize::from(is_swapped)]
        };
        let column =
            |position| bundle.iter().map(|member| member.map(|member| operand(member, position))).collect();
        Some((0..plan[model].operands.len()).map(column).collect())
    }

    /// By how much collapsing changes the work of an iteration, and the recipes that it leaves dead.
    fn change(&self, plan: &Plan, mut gone: FxHashSet<Value>, weights: Regrouping) -> (i64, Vec<Value>) {
        let factor = plan[self.root].operands.len() as i64;
        let bits = |value: Value| i64::from(plan.ty(value).bits().max(8));
        let moved = |value: Value| i64::from(weights.cost(factor as u32, plan.ty(value)));
        let (mut change, mut dead) =
            (self.roots.iter().map(|&(root, ..)| -factor * moved(root)).sum::<i64>(), Vec::new());
        let kept = self.bundles.iter().filter(|(_, wide)| matches!(wide, Wide::Shuffled));
        let kept: FxHashSet<Value> = kept.flat_map(|(bundle, _)| members(bundle)).collect();
        for (bundle, wide) in self.bundles.iter().rev() {
            let is_one_record = |member| {
                matches!(plan[member].op, Op::Deinterleave(_)) && are_alike(plan, member, first(bundle))
            };
            let (work, regrouping) = (factor * bits(first(bundle)), moved(first(bundle)));
            change += match wide {
                Wide::Source(_) => 0,
                Wide::Shuffled if members(bundle).all(|member| self.is_invariant(plan, member)) => 0,
                // Once the lanes are known, this and its members become one shuffle.
                Wide::Shuffled if members(bundle).all(is_one_record) => (1 - factor / 2) * regrouping,
                Wide::Shuffled => factor * regrouping,
                Wide::Permuted(_) => regrouping,
                Wide::Shared(_) if alternation(plan, bundle).is_some() => {
                    i64::from(weights.alternation) * work
                }
                Wide::Shared(_) | Wide::Blended(_) | Wide::Negated(_) => work,
            };
            let is_replaced = |&member: &Value| match wide {
                Wide::Blended(_) | Wide::Permuted(_) => false,
                Wide::Negated(_) => plan[member].op == NEGATION,
                _ => true,
            };
            for member in members(bundle).filter(|member| !kept.contains(member) && is_replaced(member)) {
                if plan.users(member).all(|user| gone.contains(&user)) && gone.insert(member) {
                    change -= bits(member) * if matches!(wide, Wide::Source(_)) { factor } else { 1 };
                    dead.push(member);
                }
            }
        }
        let changes_nothing =
            self.roots.iter().any(|&(_, own, _)| matches!(self.bundles[own], Wide::Shuffled));
        (if changes_nothing { 0 } else { change }, dead)
    }

    /// Makes each bundle before the first root that needs it, and gives the value for each root.
    fn emit(&self, plan: &mut Plan) -> Vec<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(self.bundles.len());
        for &(root, _, needed) in &self.roots {
            for (bundle, wide) in &self.bundles[values.len()..needed] {
                values.push(self.wide(bundle, wide, &values, &mut Builder::before(plan, root)));
            }
        }
        self.roots.iter().map(|&(_, own, _)| values[own]).collect()
    }

    fn wide(&self, bundle: &Bundle, wide: &Wide, values: &[Value], b: &mut Builder<'_>) -> Value {
        let model = b.plan()[first(bundle)].clone();
        let ty = model.ty.with_lanes(b.ty(self.root).lanes());
        let bundle_at = |at: usize| self.bundles.get_index(at).expect("it was visited").0;
        let blend = |b: &mut Builder<'_>, chosen: Vec<bool>, these, those| {
            let pattern = chosen
                .into_iter()
                .map(|is_chosen| Some(b.constant(model.ty.mask(), is_chosen.into())))
                .collect();
            let pattern = self.shuffled(&pattern, ty.mask(), b);
            b.select(pattern, these, those)
        };
        match *wide {
            Wide::Source(source) => source,
            Wide::Shuffled => self.shuffled(bundle, ty, b),
            Wide::Permuted(other) => {
                let field = |member| {
                    bundle_at(other).iter().position(|own| own == member).expect("it holds it") as u32
                };
                let fields = bundle
                    .iter()
                    .map(|member| Some(b.op(Op::Deinterleave(field(member)), model.ty, &[values[other]])));
                self.shuffled(&fields.collect(), ty, b)
            }
            Wide::Shared(ref operands) => {
                let operands: SmallVec<[Value; 3]> = operands.iter().map(|&at| values[at]).collect();
                let flags = members(bundle).fold(model.flags, |flags, member| flags & b.plan()[member].flags);
                let mut recipe = model.retyped(ty, &operands).with_flags(flags);
                let these = b.emit(recipe.clone());
                let Some(op) = alternation(b.plan(), bundle).and(opposite(&model.op)) else { return these };
                recipe.op = op;
                let chosen =
                    bundle.iter().map(|member| member.is_none_or(|it| b.plan()[it].op == model.op)).collect();
                let those = b.emit(recipe);
                blend(b, chosen, these, those)
            }
            Wide::Negated(plain) => {
                let lane = Type::int(ty.bits());
                let signs = bundle.iter().map(|member| {
                    let flips = member.is_some_and(|it| b.plan()[it].op == NEGATION);
                    Some(b.constant(model.ty.with_element(lane), u64::from(flips) << (ty.bits() - 1)))
                });
                let signs = self.shuffled(&signs.collect(), ty.with_element(lane), b);
                let bits = b.bitcast(values[plain], ty.with_element(lane));
                let flipped = b.binary(Binary::Xor, bits, signs);
                b.bitcast(flipped, ty)
            }
            Wide::Blended([these, those]) => {
                blend(b, bundle_at(these).iter().map(Option::is_some).collect(), values[these], values[those])
            }
        }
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
