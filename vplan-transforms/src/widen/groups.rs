//! Accesses to the fields of small records.

use vplan_core::{Binary, Emit, Flags, Lanes, Op, Type, Value};

use super::body::{VectorBody, guarding_the_end};
use crate::access_facts;
use crate::analysis::access::{Access, Pattern};
use crate::analysis::groups::Group;

impl VectorBody<'_, '_> {
    /// Puts the members of an interleave group side by side, as gathers or scatters from one vector
    /// of records, for [`interleave`](super::interleave) to make one access of.
    pub(super) fn group(&mut self, group: &Group) {
        let analysis = self.analysis;
        if group.is_row {
            return self.rows(group);
        }
        let members =
            || group.members.iter().map(|&(field, position)| (field, &analysis.memory.accesses[position]));
        let (field, first) = members().next().expect("a group has members");
        self.code.b.set_source(self.scalar[first.recipe].source);
        let record = self.address(&first.address.clone().offset(-field * first.size));
        let (record, steps) = (self.code.spread(record), self.code.step_vector(Type::I32));
        let offsets = self.binary_int(Binary::Mul, steps, group.stride);
        let records = self.ptr_add(record, offsets, first.size as u64);
        let is_padded = !group.is_store && analysis.keeps_last_iteration();
        let flags = if is_padded { Flags::GROUPED | Flags::PADDED } else { Flags::GROUPED };

        // Loads share a mask.
        let mut mask = None;
        for (field, access) in members() {
            if group.is_store || access.recipe == first.recipe {
                mask = self.mask_of(access);
            }
            let field = self.int(self.ty(steps), field);
            let addresses = self.code.b.ptr_add(records, field, first.size as u64);
            let stored = self.scalar[access.recipe].stored().map(|value| self.vector(value));
            let mut recipe = self.secured(access).with_mask(mask);
            recipe.flags |= flags;
            if let Some(loaded) =
                self.load_or_store(&recipe, access.ty.with_lanes(Lanes::VF), addresses, stored)
            {
                self.define(access.recipe, loaded);
            }
        }
    }

    /// One access of a row for each lane, and the transposition between rows and fields.
    fn rows(&mut self, group: &Group) {
        let accesses = &self.analysis.memory.accesses;
        let members = || group.members.iter().map(|&(field, position)| (field, &accesses[position]));
        let (field, first) = members().next().expect("a group has members");
        let own = self.scalar[first.recipe].address();
        let addresses = match first.pattern {
            // The other members' own addresses may be yet to come.
            Pattern::Indexed if let Some(own) = self.uniform(own) => {
                return members().for_each(|(other, access)| {
                    let offset = self.int(Type::I64, other - field);
                    let address = self.ptr_add(own, offset, first.size as u64);
                    self.uniform_access(access, address);
                });
            }
            Pattern::Indexed => {
                let (own, back) = (self.vector(own), self.int(Type::I64.with_lanes(Lanes::VF), -field));
                self.ptr_add(own, back, first.size as u64)
            }
            _ => self.spaced_addresses(&first.address.clone().offset(-field * first.size)),
        };
        let mut recipe = self.secured(first);
        members().for_each(|(_, access)| access_facts::merge(&mut recipe, &self.secured(access)));
        self.code.b.set_source(recipe.source);
        let (ty, whole) =
            (first.ty.with_lanes(Lanes::VF), first.ty.with_lanes(Lanes::VF.times(group.factor())));
        let stored = group.is_store.then(|| {
            let stores = (0..group.factor()).filter_map(|field| group.member(field));
            let values = stores.filter_map(|store| self.scalar[accesses[store].recipe].stored());
            let fields: Vec<Value> = values.collect::<Vec<_>>().into_iter().map(|x| self.vector(x)).collect();
            self.op(Op::Interleave, whole, &fields)
        });
        let Some(rows) = self.load_or_store(&recipe.with_mask(None), whole, addresses, stored) else {
            return;
        };
        for (field, access) in members() {
            let lanes = self.op(Op::Deinterleave(field as u32), ty, &[rows]);
            self.define(access.recipe, lanes);
        }
    }

    /// Loads records of so many `bytes` as bytes, and puts together those of one field.
    pub(super) fn field_of_packed_records(&mut self, load: &Access, bytes: u32) -> Value {
        let (address, ty, whole) =
            (self.address(&load.address), Type::I8.with_lanes(Lanes::VF), Lanes::VF.times(bytes));
        let mask = self.mask_to_last_lane(whole, |body, last| {
            let before = body.binary_int(Binary::Mul, last, bytes.into());
            body.binary_int(Binary::Add, before, load.size)
        });
        let records = self.secured(load).retyped(ty.with_lanes(whole), &[address]);
        let records = self.emit(records.with_align(1).with_mask(mask));
        let parts: Vec<Value> =
            (0..load.size as u32).map(|at| self.op(Op::Deinterleave(at), ty, &[records])).collect();
        let field = self.op(Op::Interleave, ty.with_lanes(Lanes::VF.times(load.size as u32)), &parts);
        self.bitcast(field, load.ty.with_lanes(Lanes::VF))
    }

    /// Under a header mask, the mask for a load of `lanes` elements, of which `used` gives the number
    /// from the last active lane.
    pub(super) fn mask_to_last_lane(
        &mut self,
        lanes: Lanes,
        used: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Option<Value> {
        self.header_mask?;
        let (zero, last) = (self.int(Type::I64, 0), self.last_lane());
        let used = used(self, last);
        Some(self.emit(guarding_the_end(lanes, zero, used)))
    }
}
