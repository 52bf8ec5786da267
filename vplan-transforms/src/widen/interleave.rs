//! Forms interleave groups: one wide access for all fields of the records.
//!
//! ```text
//! %re = load grouped (%records + 0)          %both = load <vf*2 x f32> %first_record
//! %im = load grouped (%records + 1)    =>    %re = deinterleave %both, 0 of 2
//!                                            %im = deinterleave %both, 1 of 2
//! ```
//!
//! Only members with no other access between them are joined. Loads may always change places, and so
//! may stores to different fields, which never meet. The analysis has scheduled them side by side.

use vplan_core::{AccessForm, Builder, Emit, Flags, Lanes, Op, Plan, Target, Type, Value};

use super::body::guarding_the_end;
use super::memory::last_address;
use crate::pattern::{Pattern, any, exactly, int, mul, ptr_add, select, splat};
use crate::skeleton::is_header_mask;
use crate::{Pass, access_facts};

pub(crate) const FORM_INTERLEAVE_GROUPS: Pass = Pass::new(
    "form-interleave-groups",
    "makes one wide access of the gathers or scatters for the fields of a record",
    |plan, context| form_interleave_groups(plan, context.target),
);

/// The most fields in a record.
const MAX_FACTOR: u64 = 64;

/// Adjacent accesses to one vector of records.
struct Run {
    records: Value,
    /// The address of the record in the first lane.
    first: Value,
    /// The elements from one record to the next; negative when the walk goes down.
    stride: i64,
    ty: Type,
    /// Each access, after its field.
    members: Vec<(u32, Value)>,
}

fn form_interleave_groups(plan: &mut Plan, target: &dyn Target) {
    let mut runs: Vec<Run> = Vec::new();
    for block in plan.blocks() {
        let mut is_open = false;
        for access in plan.recipes(block).filter(|&x| plan[x].reads_memory() || plan[x].writes_memory()) {
            let own = Run::of(plan, access);
            let was_open = std::mem::replace(&mut is_open, own.is_some());
            match (runs.last_mut(), own) {
                (Some(run), Some(own)) if was_open && run.can_take(plan, &own) => {
                    run.members.extend(own.members)
                }
                (_, own) => runs.extend(own),
            }
        }
    }
    for run in runs {
        let is_padded = run.members.iter().all(|&(_, access)| plan[access].flags.contains(Flags::PADDED));
        for &(_, access) in &run.members {
            plan.set_flags(access, plan[access].flags - Flags::GROUPED - Flags::PADDED);
        }
        run.form(plan, target, is_padded);
    }
}

impl Run {
    fn of(plan: &Plan, access: Value) -> Option<Self> {
        let recipe = Some(&plan[access])
            .filter(|recipe| recipe.is_access() && recipe.flags.contains(Flags::GROUPED))?;
        let steps = |plan: &Plan, value: Value| (plan[value].op == Op::StepVector).then_some(());
        let walk = ptr_add(splat(any), mul(steps, int)).bound();
        let ((records, (first, ((), stride), scale)), field, field_scale) =
            ptr_add(walk, int).of(plan, recipe.address())?;
        let ty = AccessForm::of(plan, recipe).1;
        let size = u64::from(plan.layout().bytes(ty));
        let is_record =
            (2..=MAX_FACTOR).contains(&stride.unsigned_abs()) && (0..stride.abs()).contains(&field);
        (is_record && [scale, field_scale] == [size; 2] && ty.lanes() == Some(Lanes::VF)).then(|| Self {
            records,
            first,
            stride,
            ty,
            members: vec![(field as u32, access)],
        })
    }

    fn can_take(&self, plan: &Plan, other: &Self) -> bool {
        let ((_, own), (field, new)) = (self.members[0], other.members[0]);
        let fits = if plan[own].writes_memory() {
            self.member(field).is_none()
        } else {
            plan[own].mask == plan[new].mask
        };
        (self.records, self.ty, &plan[own].op) == (other.records, other.ty, &plan[new].op) && fits
    }

    fn factor(&self) -> u32 {
        self.stride.unsigned_abs() as u32
    }

    fn member(&self, field: u32) -> Option<Value> {
        self.members.iter().find(|&&(at, _)| at == field).map(|&(_, access)| access)
    }

    /// Whether a field lies past all members, in the direction of the walk.
    fn is_padding(&self, field: u32) -> bool {
        self.members.iter().all(|&(at, _)| if self.stride > 0 { at < field } else { at > field })
    }

    fn form(&self, plan: &mut Plan, target: &dyn Target, is_padded: bool) {
        let (first, last) = (self.members[0].1, self.members[self.members.len() - 1].1);
        let is_store = plan[first].writes_memory();
        // A gap between two fields that are read can be read too.
        let must_skip =
            |field| self.member(field).is_none() && (is_store || (self.is_padding(field) && !is_padded));
        let header_mask = split_mask(plan, first)
            .0
            .filter(|&mask| self.members.iter().all(|&(_, access)| split_mask(plan, access).0 == Some(mask)));
        let own_mask = |plan: &Plan, access| {
            if header_mask.is_some() { split_mask(plan, access).1 } else { plan[access].mask }
        };
        let is_masked = self.members.iter().any(|&(_, access)| own_mask(plan, access).is_some())
            || (0..self.factor()).any(must_skip);
        // With one test for all lanes and all fields, the access is made whole or not at all.
        let is_shared = |&mask: &Value| self.members.iter().all(|&(_, it)| own_mask(plan, it) == Some(mask));
        let shared = own_mask(plan, first).filter(is_shared).filter(|_| !(0..self.factor()).any(must_skip));
        let uniform = shared.and_then(|mask| splat(any).of(plan, mask));
        if is_masked && uniform.is_none() && !target.supports_access(AccessForm::Masked, self.ty, is_store) {
            return;
        }

        let mut recipe = plan[first].clone();
        self.members.iter().for_each(|&(_, other)| access_facts::merge(&mut recipe, &plan[other]));
        let b = &mut Builder::before(plan, if is_store { last } else { first });
        let before_end = header_mask.map(|mask| {
            // Padding is safe to read as long as another iteration follows.
            let [_, stop] = b.plan()[mask].unpack();
            let padding = b.emit(guarding_the_end(Lanes::VF, stop, stop));
            let reads_padding = !is_masked || uniform.is_some();
            self.interleave(
                b,
                |_, field| if self.is_padding(field) && reads_padding { padding } else { mask },
            )
        });
        let in_use = is_masked.then(|| {
            if let Some(is_active) = uniform {
                return b.splat(is_active, Lanes::VF.times(self.factor()));
            }
            self.interleave(b, |b, field| {
                let constant = b.int(self.ty.mask(), self.member(field).is_some().into());
                self.member(field).and_then(|access| own_mask(b.plan(), access)).unwrap_or(constant)
            })
        });
        recipe.mask = b.nest_masks(before_end, in_use);
        let step = self.stride * i64::from(b.plan().layout().bytes(self.ty));
        let address = if step < 0 { last_address(b, self.first, step) } else { self.first };
        if is_store {
            let gap = b.poison(self.ty);
            let fields = self.interleave(b, |b, field| {
                self.member(field).and_then(|it| b.plan()[it].stored()).unwrap_or(gap)
            });
            b.emit(recipe.retyped(Type::VOID, &[address, fields]));
            return self.members.iter().for_each(|&(_, store)| plan.erase(store));
        }
        let records = b.emit(recipe.retyped(self.ty.with_lanes(Lanes::VF.times(self.factor())), &[address]));
        for &(field, load) in &self.members {
            let b = &mut Builder::before(plan, load);
            let lanes = b.op(Op::Deinterleave(field), self.ty, &[records]);
            let lanes = self.in_memory_order(b, lanes);
            if let Some(name) = plan.value_name(load).map(str::to_owned) {
                plan.set_value_name(lanes, &name);
            }
            plan.replace_all_uses(load, lanes);
            plan.erase(load);
        }
    }

    /// The lanes of all fields, as they lie in memory.
    fn interleave(&self, b: &mut Builder<'_>, lanes_of: impl Fn(&mut Builder<'_>, u32) -> Value) -> Value {
        let fields = (0..self.factor()).map(|field| {
            let lanes = lanes_of(b, field);
            self.in_memory_order(b, lanes)
        });
        let fields: Vec<Value> = fields.collect();
        b.op(Op::Interleave, b.ty(fields[0]).with_lanes(Lanes::VF.times(self.factor())), &fields)
    }

    fn in_memory_order(&self, b: &mut Builder<'_>, lanes: Value) -> Value {
        let is_same_everywhere = matches!(b.plan()[lanes].op, Op::Const(_) | Op::Poison);
        if self.stride > 0 || is_same_everywhere { lanes } else { b.op(Op::Reverse, b.ty(lanes), &[lanes]) }
    }
}

/// The header mask that an access stands under, and what else its mask holds.
fn split_mask(plan: &Plan, access: Value) -> (Option<Value>, Option<Value>) {
    let Some(mask) = plan[access].mask else { return (None, None) };
    match select(any, any, exactly(0)).of(plan, mask) {
        Some((outer, inner, ())) if is_header_mask(plan, outer) => (Some(outer), Some(inner)),
        _ if is_header_mask(plan, mask) => (Some(mask), None),
        _ => (None, Some(mask)),
    }
}
