//! Loads at `i / k` and `i % k`.
//!
//! ```text
//! %x = load %a[i / 2]    =>    %h = load <vf/2 x i8> %a[index / 2]
//!                              %x = interleave %h, %h
//! ```

use vplan_core::{Binary, Emit, Lanes, Op, Type, Value};

use super::body::{VectorBody, guarding_the_end};
use crate::analysis::access::Access;

impl VectorBody<'_, '_> {
    pub(super) fn repeated_load(&mut self, load: &Access, period: u32, stride: u32) -> Value {
        let lanes = Lanes::VF.divided(period).expect("a vector iteration has whole periods");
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

    /// The position of each lane modulo `period`.
    pub(super) fn remainders(&mut self, ty: Type, period: u32) -> Value {
        let steps = self.code.step_vector(Type::I32);
        let remainders = match period.is_power_of_two() {
            true => self.binary_int(Binary::And, steps, (period - 1).into()),
            false => self.binary_int(Binary::URem, steps, period.into()),
        };
        self.resize(remainders, ty, false)
    }
}
