//! Finds the copies of one body in an unrolled loop.
//!
//! A row holds the values that play one part in each copy, in order. A row of recipes is sound if
//! they do the same to sound rows of operands, and a row of inductions if they lie evenly apart. A
//! row that starts with a header phi is what each copy takes over from the one before, so it is
//! sound if it still is when moved on by one copy:
//!
//! ```text
//! %s  = phi 0, %s2                 [%s,  %s1]    is a phi, whose next value is
//! %s1 = add %s,  (load %p)         [%s1, %s2]    which is the `add` of the row above and
//! %s2 = add %s1, (load %p + 4)     [load, load]  whose addresses lie half a step apart
//! ```

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vplan_core::analysis::may_alias;
use vplan_core::{Flags, Op, Plan, Recipe, Value};

use super::Shape;
use super::counted::word;
use crate::analysis::polynomial::AddRec;

pub(super) type Row = SmallVec<[Value; 4]>;

/// What a row becomes in the rolled loop. Other rows are named by their position.
pub(super) enum Part {
    LiveIn,
    Induction(AddRec),
    Phi {
        next: usize,
    },
    /// The row's last recipe, with the promises that all of them make.
    Recipe {
        operands: SmallVec<[usize; 3]>,
    },
}

/// The straight line of a loop that ends in its exits.
pub(super) struct Line<'a> {
    pub(super) plan: &'a Plan,
    pub(super) shape: Shape<'a>,
    /// Those of its values and their operands that are add-recurrences.
    pub(super) inductions: &'a FxHashMap<Value, AddRec>,
    /// Its phis and other recipes, in order, without terminators.
    pub(super) values: &'a [Value],
    /// Those that are used after it and are no inductions.
    pub(super) live_outs: &'a [Value],
}

struct Matcher<'a> {
    line: &'a Line<'a>,
    copies: usize,
    rows: IndexMap<Row, Part, FxBuildHasher>,
    follows: FxHashMap<(Value, Value), bool>,
}

impl Line<'_> {
    /// The rows that make up the loop, if it is `copies` copies of one body.
    pub(super) fn rows(&self, copies: usize) -> Option<Vec<(Row, Part)>> {
        let plan = self.plan;
        let stores: Vec<Value> = self.values.iter().copied().filter(|&it| plan[it].op == Op::Store).collect();
        let mut matcher =
            Matcher { line: self, copies, rows: IndexMap::default(), follows: FxHashMap::default() };
        let each = stores.len() / copies;
        for first in 0..each {
            matcher.add(stores[first..].iter().copied().step_by(each).collect())?;
        }
        matcher.close()?;
        for &value in self.live_outs {
            if !matcher.rows.keys().any(|row| row.last() == Some(&value)) {
                matcher.add(self.row_ending_in(value, copies)?)?;
                matcher.close()?;
            }
        }
        let rows: Vec<_> = matcher.rows.into_iter().collect();
        self.keeps_accesses(&rows, &stores, each).then_some(rows)
    }

    /// A guess at the row of a live-out: the recipes of its kind that are evenly spread over its
    /// cycle, or else over the loop.
    fn row_ending_in(&self, last: Value, copies: usize) -> Option<Row> {
        let plan = self.plan;
        let mut candidates: Vec<Value> = self.values.to_vec();
        if let Some(phi) = plan.phis(self.shape.header).find(|&phi| self.shape.next(plan, phi) == last) {
            let (mut after, mut before) = (FxHashSet::from_iter([phi]), FxHashSet::from_iter([last]));
            candidates.retain(|&value| plan[value].op != Op::Phi);
            for &value in &candidates {
                if plan[value].inputs().any(|input| after.contains(&input)) {
                    after.insert(value);
                }
            }
            for &value in candidates.iter().rev() {
                if before.contains(&value) {
                    before.extend(plan[value].inputs());
                }
            }
            if after.contains(&last) {
                candidates.retain(|value| after.contains(value) && before.contains(value));
            }
        }
        candidates.retain(|&value| is_alike(&plan[value], &plan[last]));
        let each = Some(candidates.len() / copies).filter(|&each| each * copies == candidates.len())?;
        let first = candidates.iter().position(|&value| value == last)? % each;
        let row: Row = candidates[first..].iter().copied().step_by(each).collect();
        (row.last() == Some(&last)).then_some(row)
    }

    /// Whether the rolled loop makes the same loads between each two `stores`, of which a copy has
    /// `each`. They then read the same, and if one traps, it does so after the same stores. A load
    /// that neither traps nor meets a store may stand anywhere.
    fn keeps_accesses(&self, rows: &[(Row, Part)], stores: &[Value], each: usize) -> bool {
        let plan = self.plan;
        let may_trap = |value: Value| plan[value].flags.contains(Flags::MAY_TRAP);
        let is_free = |&load: &Value| {
            let is_apart = |&store: &Value| !may_trap(store) && !may_alias(plan, load, store);
            plan[load].op == Op::Load && !may_trap(load) && stores.iter().all(is_apart)
        };
        let (mut stores_before, mut count) = (FxHashMap::default(), 0);
        for &value in self.values {
            stores_before.insert(value, count);
            count += usize::from(plan[value].op == Op::Store);
        }
        let mut kept = FxHashSet::default();
        for (row, part) in rows {
            if !matches!(part, Part::Recipe { .. }) || !plan[row[0]].is_access() || row.iter().all(is_free) {
                continue;
            }
            let first = stores_before[&row[0]];
            if !row.iter().enumerate().all(|(copy, value)| stores_before[value] == first + copy * each) {
                return false;
            }
            kept.extend(row.iter().copied());
        }
        // Loads may have changed places, so it must not matter which one traps. A host tells traps
        // apart by the class.
        let trapping = self.values.iter().filter(|&&value| may_trap(value));
        let class = trapping.clone().next().map(|&value| plan[value].class);
        trapping.into_iter().all(|value| kept.contains(value) && Some(plan[*value].class) == class)
    }

    fn recurrence(&self, value: Value) -> Option<&AddRec> {
        self.inductions.get(&value)
    }
}

impl Matcher<'_> {
    /// The position of `row`, if it is sound. That of a phi is so only once [`Self::close`] says so.
    fn add(&mut self, row: Row) -> Option<usize> {
        if let Some(position) = self.rows.get_index_of(&row) {
            return Some(position);
        }
        let Line { plan, shape, values, .. } = *self.line;
        let is_phi = shape.is_header_phi(plan, row[0]) && self.line.recurrence(row[0]).is_none();
        if self.rows.len() > 2 * values.len() || !row.windows(2).all(|pair| self.follows(pair[0], pair[1])) {
            return None;
        }
        let part = if is_phi {
            Part::Phi { next: usize::MAX }
        } else if row.iter().all(|&value| value == row[0] && !shape.defines(plan, value)) {
            Part::LiveIn
        } else if let Some(all) =
            row.iter().map(|&value| self.line.recurrence(value)).collect::<Option<Vec<_>>>()
        {
            let bits = word(plan, row[0]).bits();
            let gap = |pair: &[&AddRec]| pair[1].start.clone().plus(&pair[0].start, -1).wrapped(bits);
            let step = gap(&all);
            all.windows(2).all(|pair| gap(pair) == step).then_some(())?;
            Part::Induction(AddRec { start: all[0].start.clone(), step })
        } else {
            Part::Recipe { operands: self.add_operands(&row)? }
        };
        Some(self.rows.insert_full(row, part).0)
    }

    fn add_operands(&mut self, row: &Row) -> Option<SmallVec<[usize; 3]>> {
        let Line { plan, shape, .. } = *self.line;
        let last = &plan[*row.last()?];
        let is_copy = |&value: &Value| shape.defines(plan, value) && is_alike(&plan[value], last);
        if last.op == Op::Phi || !row.iter().all(is_copy) {
            return None;
        }
        let mut operands: Vec<_> = row.iter().map(|&value| plan[value].operands.clone()).collect();
        for copy in (0..row.len() - 1).rev() {
            if commutes(last) && !self.all_follow(&operands[copy], &operands[copy + 1]) {
                operands[copy].swap(0, 1);
            }
        }
        (0..last.operands.len()).map(|at| self.add(operands.iter().map(|each| each[at]).collect())).collect()
    }

    /// Adds the next value of each phi, and so of any phi that those need.
    fn close(&mut self) -> Option<()> {
        let mut position = 0;
        while let Some((row, part)) = self.rows.get_index(position) {
            if matches!(part, Part::Phi { next: usize::MAX }) {
                let latest = self.line.shape.next(self.line.plan, row[0]);
                let next = self.add(row[1..].iter().copied().chain([latest]).collect())?;
                self.rows[position] = Part::Phi { next };
            }
            position += 1;
        }
        Some(())
    }

    /// Whether `later` may be to the next copy what `earlier` is to its own.
    fn follows(&mut self, earlier: Value, later: Value) -> bool {
        if let Some(&known) = self.follows.get(&(earlier, later)) {
            return known;
        }
        let Line { plan, shape, .. } = *self.line;
        let (a, b) = (&plan[earlier], &plan[later]);
        let follows = match (self.line.recurrence(earlier), self.line.recurrence(later)) {
            _ if a.ty != b.ty => false,
            (Some(a), Some(b)) => {
                let round = b.start.clone().plus(&a.start, -1).scaled(self.copies as i64);
                a.step == b.step && round.wrapped(word(plan, earlier).bits()) == a.step
            }
            (None, _) if shape.is_header_phi(plan, earlier) => true,
            _ if !shape.defines(plan, earlier) || !shape.defines(plan, later) => earlier == later,
            _ if a.op == Op::Phi || !is_alike(a, b) => false,
            _ => {
                self.all_follow(&a.operands, &b.operands)
                    || (commutes(a) && self.all_follow(&[a.second(), a.first()], &b.operands))
            }
        };
        self.follows.insert((earlier, later), follows);
        follows
    }

    fn all_follow(&mut self, earlier: &[Value], later: &[Value]) -> bool {
        earlier.iter().zip(later).all(|(&a, &b)| self.follows(a, b))
    }
}

/// Whether two recipes do the same to their operands, though they may promise different things.
fn is_alike(a: &Recipe, b: &Recipe) -> bool {
    let kind = |recipe: &Recipe| recipe.flags - Flags::POISONING - Flags::FAST_MATH;
    (&a.op, a.ty, kind(a), a.class, a.operands.len()) == (&b.op, b.ty, kind(b), b.class, b.operands.len())
}

fn commutes(recipe: &Recipe) -> bool {
    match recipe.op {
        Op::Binary(op) => op.is_commutative(),
        Op::Compare(predicate) => predicate.swapped() == predicate,
        _ => false,
    }
}
