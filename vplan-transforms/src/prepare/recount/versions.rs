//! Copies a loop that weaves planes into records, or takes them apart, for each small number of fields.
//! With the inner loop unrolled, the outer one has an interleave group.
//!
//! ```text
//! for (i = 0; i < n; i++)                  if (k == 2) for (i = 0; i < n; i++)
//!   for (c = 0; c < k; c++)          =>      out[2 * i] = plane[0][i], out[2 * i + 1] = plane[1][i];
//!     out[i * k + c] = plane[c][i];        else if (k == 3) … else if (k == 4) … else as it was
//! ```
//!
//! A nest that walks all its arrays along the inner loop is better vectorized there, and gets no copy.

use std::ops::RangeInclusive;

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{AccessForm, Block, Plan, Value};

use super::Site;
use crate::Kernel;
use crate::analysis::outline::Countdown;
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::cleanup::remove_dead_recipes;
use crate::copy::{Fixpoint, OldBlock, Reducer, copy};
use crate::fold::Folding;
use crate::prepare::canonicalize_loops;

/// Stereo, and pixels without and with opacity.
const FIELDS: RangeInclusive<u32> = 2..=4;

/// The most recipes in a nest that is copied.
const MAX_RECIPES: usize = 48;

/// How an access moves through the nest.
#[derive(PartialEq)]
enum Walk {
    /// Along the fields of one record after another.
    Records,
    /// Along one plane for each field.
    Planes,
    /// Not with the outer loop.
    Still,
}

pub(super) fn version_on_inner_count(plan: &mut Plan, site: Site<'_>) -> Option<()> {
    let (outer, inner) =
        (&site.outline.flat, site.outline.inner().filter(|inner| inner.header == inner.latch)?);
    let recipes = || plan.recipes_in(&site.loops[site.id].blocks);
    recipes().nth(MAX_RECIPES).is_none().then_some(())?;
    let evolution = &mut site.outline.evolution(plan);
    let count = Countdown::of(plan, inner, evolution)?.count;
    let atom @ Atom::Invariant { value: fields, .. } = count.atoms().next()? else { return None };
    (count == atom.into() && plan.ty(fields).is_int() && plan.ty(fields).bits() >= 8).then_some(())?;

    let walk = |access: Value| {
        let (form, data) =
            (evolution.form(plan[access].address(), true), AccessForm::of(plan, &plan[access]).1);
        let size = i64::from(plan.layout().bytes(data));
        let step = |header: Block| form.polynomial.split(Atom::Iteration(header)).1;
        let (down, is_along) = (step(outer.header), step(inner.header).as_constant() == Some(size));
        let is_record =
            |signed| down == Polynomial::from(Atom::Invariant { value: fields, signed }).scaled(size);
        let has_cursor = form
            .polynomial
            .atoms()
            .any(|atom| matches!(atom, Atom::Varying { value, .. } if outer.phis.contains(&value)));
        match down.as_constant() {
            _ if is_along && (has_cursor || is_record(true) || is_record(false)) => Some(Walk::Records),
            Some(0) if data.is_ptr() || !is_along => Some(Walk::Still),
            Some(bytes) if bytes == size && !is_along => Some(Walk::Planes),
            _ => None,
        }
    };
    let walks = recipes().filter(|&value| plan[value].is_access()).map(walk).collect::<Option<Vec<_>>>()?;
    (walks.contains(&Walk::Records) && walks.contains(&Walk::Planes)).then_some(())?;

    for count in FIELDS {
        let cfg = Cfg::new(plan);
        let loops = Loops::new(&cfg);
        let id = loops.headed_by(outer.header).expect("the nest stays");
        let mut kernel = Kernel::extract(plan, &loops, id, cfg.predecessors(outer.header)[0]);
        if !kernel.assume(plan, fields, count.into()) {
            return (count > *FIELDS.start()).then_some(());
        }
        let (header, own) = (kernel.header(), kernel.plan_mut());
        let hints = own.hints_mut(header);
        hints.inner_count = Some(count);
        *own = copy(own, Unroll(count).then(Fixpoint(Folding(site.rules()))));
        remove_dead_recipes(own, &[]);
        kernel.splice_version(plan);
        canonicalize_loops(plan);
    }
    tracing::debug!(header = plan.block_name(outer.header), "the nest has a version for each small count");
    Some(())
}

/// Makes so many copies of the inner loop, which is the only loop of one block.
struct Unroll(u32);

impl Reducer for Unroll {
    fn unrolls(&self, block: OldBlock<'_>) -> Option<u32> {
        block.terminator().blocks().any(|to| to == block).then_some(self.0)
    }
}
