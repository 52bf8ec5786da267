//! Interleave groups: one wide access for all fields of a trip's records.
//!
//! ```text
//! %re = load %p[2 * i]           %records = load <vf*2 x f32> %p[2 * i]
//! %im = load %p[2 * i + 1]  =>   %re = deinterleave %records, 0 of 2
//!                                %im = deinterleave %records, 1 of 2
//! ```

use vplan_core::{AccessForm, AliasClass, Emit, Flags, Op, Type, Value};

use super::trip::Trip;
use crate::analysis::access::Access;
use crate::analysis::groups::Group;

impl Trip<'_, '_> {
    pub(super) fn group(&mut self, group: &Group) {
        let analysis = self.analysis;
        let members = || group.members.iter().map(|&(field, position)| (field, &analysis.accesses[position]));
        let (field, first) = members().next().expect("a group has members");
        self.code.b.set_source(self.scalar[first.recipe].source);
        let has_gaps = (0..group.factor()).any(|field| group.member(field).is_none());
        let may_overshoot = group.overshoots() && !analysis.keeps_last_iteration();
        let is_masked = self.active.is_some()
            || members().any(|(_, access)| access.mask.is_some())
            || if group.is_store { has_gaps } else { may_overshoot };
        if is_masked
            && !self.target.supports_access(
                AccessForm::Masked,
                first.ty.with_lanes(self.lanes),
                group.is_store,
            )
        {
            return members().for_each(|(_, access)| self.recipe(access.recipe));
        }

        let mut recipe = self.secured(first).with_mask(is_masked.then(|| self.fields_in_use(group)));
        for other in members().map(|(_, access)| self.secured(access)) {
            recipe.flags = (recipe.flags & other.flags) | ((recipe.flags | other.flags) & Flags::SPECULATIVE);
            recipe.align = recipe.align.min(other.align);
            recipe.class = if recipe.class == other.class { recipe.class } else { AliasClass::UNKNOWN };
        }
        let address = self.address(&first.address.clone().offset(-field * first.size));
        let address =
            if group.stride < 0 { self.in_last_lane(address, group.stride * first.size) } else { address };
        let ty = first.ty.with_lanes(self.lanes);
        let stored = group.is_store.then(|| {
            let unused = self.poison(ty);
            self.interleave(group, unused, |trip, access| trip.vector(trip.scalar[access.recipe].operands[1]))
        });
        let wide = first.ty.with_lanes(self.lanes.times(group.factor()));
        if let Some(records) = self.load_or_store(&recipe, wide, address, stored) {
            for (field, access) in members() {
                let lanes = self.op(Op::Deinterleave(field as u32), ty, &[records]);
                let lanes = if group.stride < 0 { self.reverse(lanes) } else { lanes };
                self.define(access.recipe, lanes);
            }
        }
    }

    /// Loads records of so many `bytes` as bytes, and puts together those of one field.
    pub(super) fn field_of_packed_records(&mut self, load: &Access, bytes: u32) -> Value {
        let (address, ty) = (self.address(&load.address), Type::I8.with_lanes(self.lanes));
        let records = self.emit(
            self.secured(load).retyped(ty.with_lanes(self.lanes.times(bytes)), &[address]).with_align(1),
        );
        let parts: Vec<Value> =
            (0..load.size as u32).map(|at| self.op(Op::Deinterleave(at), ty, &[records])).collect();
        let field = self.op(Op::Interleave, ty.with_lanes(self.lanes.times(load.size as u32)), &parts);
        self.bitcast(field, load.ty.with_lanes(self.lanes))
    }

    /// The mask of the wide access.
    fn fields_in_use(&mut self, group: &Group) -> Value {
        let ty = Type::BOOL.with_lanes(self.lanes);
        let factor = group.factor();
        let used = (0..factor).filter(|&field| group.member(field).is_some());
        let is_prefix =
            group.members.iter().all(|&(_, access)| self.analysis.accesses[access].mask.is_none())
                && group.stride > 0
                && (!group.is_store || used.clone().count() == factor as usize);
        if let Some(fill) = self.fill.filter(|_| is_prefix) {
            let unused_at_end = factor - 1 - used.max().expect("a group has members");
            return fill.elements(self.code, factor, unused_at_end);
        }
        let (none, all) = (self.int(ty, 0), self.int(ty, 1));
        self.interleave(group, none, |trip, access| trip.mask_of(access).unwrap_or(all))
    }

    /// The lanes of each field, or `gap`, in the order of memory.
    fn interleave(
        &mut self,
        group: &Group,
        gap: Value,
        lanes_of: impl Fn(&mut Self, &Access) -> Value,
    ) -> Value {
        let analysis = self.analysis;
        let fields = (0..group.factor()).map(|field| {
            let Some(position) = group.member(field) else { return gap };
            let lanes = lanes_of(self, &analysis.accesses[position]);
            if group.stride < 0 { self.reverse(lanes) } else { lanes }
        });
        let fields: Vec<Value> = fields.collect();
        self.op(Op::Interleave, self.ty(gap).with_lanes(self.lanes.times(group.factor())), &fields)
    }
}
