//! Splits what depends on where lanes lie in memory: consecutive accesses, and bitcasts.

use vplan_core::{Binary, Emit, Flags, Op, Type, Value};

use super::Splitter;
use crate::address::aligned_at;

impl Splitter<'_, '_> {
    /// Each part lies after those before it, or after their active lanes if the access is packed.
    pub(super) fn consecutive_access(&mut self) -> Value {
        let (recipe, layout) = (self.recipe, self.out.plan().layout());
        let data = recipe.stored().map_or(recipe.ty, |stored| self.out.ty(stored));
        let (bytes, offset_type) = (u64::from(layout.bytes(data)), Type::int(layout.pointer_bits));
        let packed_by = recipe.mask.filter(|_| recipe.flags.contains(Flags::PACKED));
        let mut previous = (recipe.first(), None);
        self.each(|this, index| {
            let mut access = this.part_of_recipe(index);
            if let (address, Some(mask)) = previous {
                let active = this.out.op(Op::CountTrue, offset_type, &[mask]);
                access = access.with_first(this.out.ptr_add(address, active, bytes));
                access.align = aligned_at(recipe.align, bytes);
            } else if index > 0 {
                let lanes = this.lanes_in(index, offset_type);
                access = access.with_first(this.out.ptr_add(recipe.address(), lanes, bytes));
                access.align = aligned_at(recipe.align, bytes * u64::from(this.lanes.min_count() * index));
            }
            previous = (access.first(), packed_by.and(access.mask));
            this.out.emit(access)
        })
    }

    /// The integer type of one part of `whole`, and how far up each part lies in it.
    fn bit_fields(&self, whole: Type) -> Option<(Type, impl Fn(u32) -> i64 + use<>)> {
        let (order, count) = (self.out.plan().layout().byte_order, self.count);
        let bits = whole.bits() / count;
        (!whole.is_ptr())
            .then(|| (Type::int(bits), move |index| i64::from(order.position(index, count) * bits)))
    }

    /// A bitcast from a vector to a scalar.
    pub(super) fn bits_of_vector(&mut self) -> Option<Value> {
        let (field, shift) = self.bit_fields(self.recipe.ty)?;
        let whole = Type::int(self.recipe.ty.bits());
        let mut all = self.out.int(whole, 0);
        for index in 0..self.count {
            let part = self.operand(0, index);
            let bits = self.out.bitcast(part, field);
            let bits = self.out.resize(bits, whole, false);
            let bits = self.out.binary_int(Binary::Shl, bits, shift(index));
            all = if index == 0 { bits } else { self.out.binary(Binary::Or, all, bits) };
        }
        Some(self.out.bitcast(all, self.recipe.ty))
    }

    /// A bitcast from a scalar to a vector.
    pub(super) fn vector_of_bits(&mut self) -> Option<Value> {
        let scalar = self.recipe.first();
        let (field, shift) = self.bit_fields(self.out.ty(scalar))?;
        let all = self.out.bitcast(scalar, Type::int(self.out.ty(scalar).bits()));
        Some(self.each(|this, index| {
            let bits = this.out.binary_int(Binary::LShr, all, shift(index));
            let bits = this.out.resize(bits, field, false);
            this.emit_part(&[bits])
        }))
    }
}
