//! Loads at `i / k` and `i % k`.
//!
//! ```text
//! %x = load %a[i / 2]    =>    %h = load <vf/2 x i8> %a[index / 2]
//!                              %x = interleave %h, %h
//! ```

use vplan_core::{Binary, Emit, Lanes, Op, Predicate, Type, Value};

use super::body::{VectorBody, guarding_the_end};
use crate::analysis::access::Access;
use crate::analysis::polynomial::Polynomial;

impl VectorBody<'_, '_> {
    pub(super) fn repeated_load(&mut self, load: &Access, period: u32, stride: u32) -> Value {
        let lanes = Lanes::VF.divided(period).expect("a vector iteration has whole periods");
        if let Some(first) = &load.phase {
            return self.lagging_load(load, lanes, period, first);
        }
        let (address, spread) = (self.shared_element(load, period, stride), lanes.times(stride));
        let mask = self.mask_to_last_lane(spread, |body, last| {
            let last = body.binary_int(Binary::UDiv, last, period.into());
            let last = body.binary_int(Binary::Mul, last, stride.into());
            body.binary_int(Binary::Add, last, 1)
        });
        let mut elements =
            self.emit(self.secured(load).retyped(load.ty.with_lanes(spread), &[address]).with_mask(mask));
        if stride > 1 {
            elements = self.op(Op::Deinterleave(0), load.ty.with_lanes(lanes), &[elements]);
        }
        self.op(Op::Interleave, load.ty.with_lanes(Lanes::VF), &vec![elements; period as usize])
    }

    /// The same where the dividend starts at `first`, within a period. Each `period` lanes then read
    /// two elements: that of their first lane, and that of their last, which may be the same.
    fn lagging_load(&mut self, load: &Access, lanes: Lanes, period: u32, first: &Polynomial) -> Value {
        let (base, first) = (self.address(&load.address), self.code.invariant(first, Type::I64));
        let phase = self.binary_int(Binary::URem, first, period.into());
        let is_within = self.compare_int(Predicate::Ne, phase, 0);
        let [early, late] =
            [self.int(Type::I64, 0), self.resize(is_within, Type::I64, false)].map(|skipped| {
                let dividend = self.binary(Binary::Add, first, self.index);
                let element = self.binary_int(Binary::UDiv, dividend, period.into());
                let element = self.binary(Binary::Add, element, skipped);
                let address = self.ptr_add(base, element, load.size as u64);
                let mask = self.mask_to_last_lane(lanes, |body, last| {
                    let last = body.binary(Binary::Add, last, phase);
                    let last = body.binary_int(Binary::UDiv, last, period.into());
                    let count = body.binary_int(Binary::Add, last, 1);
                    body.binary(Binary::Sub, count, skipped)
                });
                let ty = load.ty.with_lanes(lanes);
                let elements = self.emit(self.secured(load).retyped(ty, &[address]).with_mask(mask));
                self.op(Op::Interleave, ty.with_lanes(Lanes::VF), &vec![elements; period as usize])
            });
        let number = Type::int(self.scalar.layout().bits(load.ty));
        let (positions, phase) = (self.remainders(number, period), self.resize(phase, number, false));
        let phase = self.code.spread(phase);
        let positions = self.binary(Binary::Add, positions, phase);
        let is_early = self.compare_int(Predicate::Ult, positions, period.into());
        self.select(is_early, early, late)
    }

    /// The address of the element that the first `period` lanes share.
    pub(super) fn shared_element(&mut self, access: &Access, period: u32, stride: u32) -> Value {
        let (first, passed) =
            (self.address(&access.address), self.binary_int(Binary::UDiv, self.index, period.into()));
        self.ptr_add(first, passed, access.size as u64 * u64::from(stride))
    }

    /// No store reaches the elements, so they are loaded before the loop.
    pub(super) fn cyclic_load(&mut self, load: &Access, period: u32) -> Value {
        let (address, recipe) = (self.address(&load.address), self.secured(load));
        let (lanes, stop) = (Lanes::fixed(period), self.header_mask.map(|_| self.stop));
        let table = self.before_loop(|code| {
            let zero = code.int(Type::I64, 0);
            let mask = stop.map(|stop| code.emit(guarding_the_end(lanes, zero, stop)));
            code.emit(recipe.retyped(load.ty.with_lanes(lanes), &[address]).with_mask(mask))
        });
        let number = Type::int(self.scalar.layout().bits(load.ty));
        let mut positions = self.remainders(number, period);
        if !period.is_power_of_two() {
            let phase = self.binary_int(Binary::URem, self.index, period.into());
            let phase = self.resize(phase, number, false);
            let phase = self.splat(phase, Lanes::VF);
            let ahead = self.binary(Binary::Add, positions, phase);
            let wrapped = self.binary_int(Binary::Sub, ahead, period.into());
            positions = self.binary(Binary::UMin, ahead, wrapped);
        }
        self.op(Op::Permute, load.ty.with_lanes(Lanes::VF), &[table, positions])
    }

    /// `start` plus the position of each lane, modulo a `period` that is a power of two.
    pub(super) fn remainders_from(&mut self, ty: Type, period: u32, start: &Polynomial) -> Value {
        let positions = self.remainders(ty, period);
        if start.as_constant() == Some(0) {
            return positions;
        }
        let start = self.code.invariant(start, ty);
        let start = self.code.spread(start);
        let sums = self.binary(Binary::Add, positions, start);
        self.binary_int(Binary::And, sums, (period - 1).into())
    }

    /// The position of each lane modulo `period`.
    fn remainders(&mut self, ty: Type, period: u32) -> Value {
        let steps = self.code.step_vector(Type::I32);
        let remainders = match period.is_power_of_two() {
            true => self.binary_int(Binary::And, steps, (period - 1).into()),
            false => self.binary_int(Binary::URem, steps, period.into()),
        };
        self.resize(remainders, ty, false)
    }
}
