//! Finds one operation for all the lanes of a pack, and the packs of its operands.
//!
//! ```text
//! mul %a, 3    shl %b, 2    %c     =>    mul [%a, %b, %c], [3, 4, 1]
//! add %a, %x   sub %b, %y          =>    add and sub of [%a, %b], [%x, %y], blended
//! ```

use smallvec::{SmallVec, smallvec};
use vplan_core::{Binary, Cast, Feature, Flags, Op, Plan, Target, Ternary, Type, Unary, Value, truncate};

use super::graph::{Grower, Lane, is_lane_type};
use super::likeness::{commuting, tree_op};

/// The most terms of a sum that are matched across lanes, however each lane associates them.
const MAX_TERMS: usize = 8;

/// What the lanes of a pack have in common.
#[derive(Clone, PartialEq)]
pub(super) struct Operation {
    /// A binary operation may have more than two operands, which it takes in from the left.
    pub(super) op: Op,
    pub(super) flags: Flags,
    /// The lanes that do something else to the same operands, and what; `None` is nothing at all.
    pub(super) others: Option<(Vec<bool>, Option<Op>)>,
    /// A recipe that it stands for.
    pub(super) model: Value,
}

/// One lane's operands, and the flags that hold for them.
type Row = (SmallVec<[Lane; 3]>, Flags);

/// The type and the lanes of a pack.
pub(super) type Column = (Type, Vec<Lane>);

impl Grower<'_> {
    pub(super) fn operation(&self, ty: Type, lanes: &[Lane]) -> Option<(Operation, Vec<Column>)> {
        let plan = self.plan;
        let mut models: SmallVec<[(Value, usize); 4]> = SmallVec::new();
        for value in lanes.iter().filter_map(|&lane| self.packable(lane)) {
            match models.iter_mut().find(|(model, _)| plan[*model].op == plan[value].op) {
                Some((_, count)) => *count += 1,
                None => models.push((value, 1)),
            }
        }
        models.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        // A shift to the right is a funnel shift too, and so is one to the left by a constant.
        let op_of = |model: Value| match plan[model].op {
            Op::Ternary(Ternary::Fshl) if models.len() > 1 => Op::Ternary(Ternary::Fshr),
            ref op => op.clone(),
        };
        let views = models.iter().take(3).map(|&(model, _)| {
            let rows: Vec<_> = lanes.iter().map(|&lane| self.view(lane, &op_of(model), model)).collect();
            (rows.iter().filter(|row| row.is_none()).count(), model, rows)
        });
        let (missing, model, mut rows) = views.min_by_key(|&(missing, ..)| missing)?;
        let (op, mut others) = (op_of(model), None);
        let is_other: Vec<bool> = rows.iter().map(Option::is_none).collect();
        let opposite = opposite(&op).filter(|op| {
            lanes
                .iter()
                .zip(&is_other)
                .all(|(&lane, &is_other)| !is_other || self.view(lane, op, model).is_some())
        });
        let has_constant = plan[model].operands.last().is_some_and(|&last| plan[last].op.is_constant());
        let may_miss = lanes.len() / if has_constant && self.style.pads { 2 } else { 4 };
        // An operation on one operand is blended with that operand.
        let is_skipped = op == Op::Unary(Unary::FNeg) || (op == Op::Unary(Unary::Abs) && missing <= may_miss);
        for (row, &lane) in rows.iter_mut().zip(lanes).filter(|(row, _)| row.is_none()) {
            *row = Some(match &opposite {
                Some(opposite) => self.view(lane, opposite, model)?,
                None if is_skipped => (smallvec![lane], Flags::empty()),
                None if missing <= may_miss => (idle(&op, ty, lane)?, Flags::all()),
                None => return None,
            });
        }
        if missing > 0 && (opposite.is_some() || is_skipped) {
            others = Some((is_other, opposite));
        }
        let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
        let flattened = self.flattened(lanes, &op, ty);
        let free = flattened.as_ref().map_or(commuting(&op), |rows| rows[0].0.len());
        rows = flattened.unwrap_or(rows);
        let is_fixed = |lane: usize| others.as_ref().is_some_and(|(is_other, _)| is_other[lane]);
        let first = (0..rows.len()).find(|&lane| is_fixed(lane)).unwrap_or(0);
        let free =
            if others.is_some() && matches!(op, Op::Binary(Binary::Sub | Binary::FSub)) { 2 } else { free };
        for (lane, like) in
            (first + 1..rows.len()).map(|at| (at, at - 1)).chain((0..first).map(|at| (at, first)))
        {
            if self.packable(lanes[lane]).is_some_and(|value| commuting(&plan[value].op) > 0) {
                let like = rows[like].0.clone();
                self.align(&mut rows[lane].0[..free], &like);
            }
        }
        let flags = rows.iter().fold(plan[model].flags, |flags, row| flags & row.1);
        let column = |at: usize| {
            let ty = plan[model].operands.get(at).map_or(ty, |&operand| plan.ty(operand));
            (ty, rows.iter().map(|row| row.0[at]).collect::<Vec<_>>())
        };
        let mut columns: Vec<Column> = (0..rows[0].0.len()).map(column).collect();
        if free > 2 {
            // A running total is added last, so that the next iteration waits for one step alone.
            columns.sort_by_key(|(_, lanes)| lanes[0].value().is_some_and(|value| plan[value].op == Op::Phi));
        }
        // The sum and the difference of one pair are better made in two packs of half the length.
        let is_butterfly = others.is_some() && columns.iter().all(|(_, lanes)| super::graph::repeats(lanes));
        (!is_butterfly).then_some((Operation { op, flags, others, model }, columns))
    }

    /// The recipe of `lane`, if a vector can do what it does.
    pub(super) fn packable(&self, lane: Lane) -> Option<Value> {
        let value = lane.value()?;
        let is_root = || self.graph.seeds.trees.iter().any(|tree| tree.root == value);
        (self.fitting[*self.run.positions.get(&value)?] && !is_root()).then_some(value)
    }

    /// The operands on which `op` gives `lane`, with the types of those of `model`.
    fn view(&self, lane: Lane, op: &Op, model: Value) -> Option<Row> {
        use Binary::*;
        let (plan, value) = (self.plan, self.packable(lane)?);
        let (recipe, bits) = (&plan[value], u64::from(plan.ty(value).bits()));
        let mut row: SmallVec<[Lane; 3]> = recipe.operands.iter().map(|&x| Lane::of(plan, x)).collect();
        if matches!(op, Op::Cast(_) | Op::Compare(_))
            && plan.ty(recipe.first()) != plan.ty(plan[model].first())
        {
            return None;
        }
        match (op, &recipe.op, &mut row[..]) {
            _ if *op == recipe.op => return Some((row, recipe.flags)),
            (&Op::Compare(wanted), Op::Compare(own), row) if own.swapped() == wanted => row.reverse(),
            (Op::Cast(Cast::SExt), Op::Cast(Cast::ZExt), _) if recipe.flags.contains(Flags::NNEG) => {}
            (Op::Select, Op::Cast(Cast::ZExt), _) if plan.ty(recipe.first()).is_bool() => {
                row.extend([Lane::Bits(1), Lane::Bits(0)]);
            }
            (Op::Binary(Add), Op::Binary(Or), _) if recipe.flags.contains(Flags::DISJOINT) => {}
            (Op::Binary(Mul), Op::Binary(Shl), [_, Lane::Bits(by)]) if *by < bits => *by = 1 << *by,
            (Op::Ternary(Ternary::Fshr), Op::Ternary(Ternary::Fshl), [.., Lane::Bits(by)])
                if *by % bits != 0 =>
            {
                *by = bits - *by % bits;
            }
            (Op::Ternary(Ternary::Fshr), Op::Binary(LShr), [_, Lane::Bits(_)]) => {
                row.insert(0, Lane::Bits(0))
            }
            _ => return None,
        }
        Some((row, Flags::empty()))
    }

    /// The terms of each lane, if all are trees of `op` with the same number of them, above two.
    fn flattened(&self, lanes: &[Lane], op: &Op, ty: Type) -> Option<Vec<Row>> {
        let row = |&lane: &Lane| {
            let root = self
                .packable(lane)
                .filter(|&root| tree_op(self.plan, root).map(Op::Binary).as_ref() == Some(op))?;
            let (nodes, terms) = self.likeness.tree(root);
            // Another order of an integer sum may wrap where this one does not.
            let kept = if ty.is_float() { Flags::FAST_MATH } else { Flags::empty() };
            let flags = nodes.iter().fold(kept, |flags, &node| flags & self.plan[node].flags);
            let row = terms.iter().map(|&term| Lane::of(self.plan, term)).collect();
            let is_free = matches!(op, Op::Binary(op) if op.is_reorderable(flags));
            (is_free && (3..=MAX_TERMS).contains(&terms.len())).then_some((row, flags))
        };
        let rows: Vec<Row> = lanes.iter().map(row).collect::<Option<_>>()?;
        rows.iter().all(|row| row.0.len() == rows[0].0.len()).then_some(rows)
    }

    /// Orders `operands` so that each is most like the one in its place in `like`.
    fn align(&self, operands: &mut [Lane], like: &[Lane]) {
        let score = |a: Lane, b: Lane| match (a, b) {
            (Lane::Value(a), Lane::Value(b)) => self.likeness.score(a, b),
            (Lane::Bits(_), Lane::Bits(_)) => 16,
            _ => 0,
        };
        let rank = |lane: Lane| lane.value().map_or(0.0, |value| self.likeness.rank(value));
        for a in 0..operands.len() {
            for b in a + 1..operands.len() {
                let fit = |x, y| score(operands[x], like[a]) + score(operands[y], like[b]);
                // Of two that are alike, the one at the lower address goes where the lower is.
                let order = |lanes: &[Lane]| rank(lanes[a]).total_cmp(&rank(lanes[b]));
                let is_crossed = order(operands).is_ne() && order(operands) == order(like).reverse();
                if (fit(b, a), is_crossed) > (fit(a, b), false) {
                    operands.swap(a, b);
                }
            }
        }
    }
}

/// Whether a vector can do what `value` does.
pub(super) fn fits_vector(plan: &Plan, value: Value, target: &dyn Target) -> bool {
    let recipe = &plan[value];
    let mut types = recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]);
    let floats_differ = || {
        target.has(Feature::StrictFloats)
            || (target.has(Feature::InexactFloatVectors) && !recipe.flags.contains(Flags::AFN))
    };
    let is_division = matches!(recipe.op, Op::Binary(op) if op.is_division());
    let fits = |ty: Type| (is_lane_type(ty) || ty.is_bool()) && !(ty.is_float() && floats_differ());
    recipe.op.is_lanewise() && !is_division && types.all(fits)
}

/// The operation that lanes may alternate with `op`.
pub(super) fn opposite(op: &Op) -> Option<Op> {
    use Binary::*;
    let pairs = [(Add, Sub), (Sub, Add), (FAdd, FSub), (FSub, FAdd)];
    pairs.into_iter().find(|&(own, _)| *op == Op::Binary(own)).map(|(_, other)| Op::Binary(other))
}

/// The operands on which `op` leaves the integer `lane` as it is, and breaks no promise.
fn idle(op: &Op, ty: Type, lane: Lane) -> Option<SmallVec<[Lane; 3]>> {
    use Binary::*;
    Some(match *op {
        Op::Binary(Add | Sub | Or | Xor | Shl | LShr | AShr) => smallvec![lane, Lane::Bits(0)],
        Op::Binary(Mul) if !ty.is_bool() => smallvec![lane, Lane::Bits(1)],
        Op::Binary(And) => smallvec![lane, Lane::Bits(truncate(u64::MAX, ty.bits()))],
        Op::Ternary(Ternary::Fshr) => smallvec![Lane::Bits(0), lane, Lane::Bits(0)],
        _ => return None,
    })
}
