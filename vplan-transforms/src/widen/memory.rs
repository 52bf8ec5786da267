//! Loads and stores, each in the form that the pattern of its addresses allows.

use vplan_core::{AccessForm, Binary, Emit, Flags, Lanes, Op, Recipe, Type, Value};

use super::body::VectorBody;
use crate::analysis::access::{Access, Pattern};
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::carried::advancing_lanes;
use crate::lanes::last_of_all_lanes;

impl VectorBody<'_, '_> {
    pub(super) fn access(&mut self, access: &Access) {
        let scalar = &self.scalar[access.recipe];
        let address = match access.pattern {
            Pattern::Uniform if self.analysis.is_invariant_load(access) => {
                let load = self.secured(access);
                let loaded = self.before_loop(|code| {
                    let address = code.invariant(&access.address, Type::PTR);
                    code.emit(load.retyped(access.ty, &[address]))
                });
                return self.define(access.recipe, loaded);
            }
            Pattern::Repeated { period, stride } => {
                let loaded = self.repeated_load(access, period, stride);
                return self.define(access.recipe, loaded);
            }
            Pattern::Cyclic(period) => {
                let loaded = self.cyclic_load(access, period);
                return self.define(access.recipe, loaded);
            }
            _ if let Some(bytes) = self.analysis.packed_record(access) => {
                let loaded = self.field_of_packed_records(access, bytes);
                return self.define(access.recipe, loaded);
            }
            Pattern::Indexed => {
                self.uniform(scalar.address()).unwrap_or_else(|| self.vector(scalar.address()))
            }
            _ => self.address(&access.address),
        };
        if access.pattern == Pattern::Uniform
            || (access.pattern == Pattern::Indexed && !self.ty(address).is_vector())
        {
            return self.uniform_access(access, address);
        }
        let mut recipe = self.secured(access);
        let mut mask = self.mask_of(access);
        let mut stored = scalar.stored().map(|value| self.stored_lanes(access, value));
        let is_reversed =
            matches!(access.pattern, Pattern::Strided(-1) | Pattern::Packed { is_reversed: true });
        if is_reversed {
            [&mut mask, &mut stored]
                .into_iter()
                .flatten()
                .for_each(|lanes| *lanes = self.code.reverse(*lanes));
        }
        recipe.flags.set(Flags::PACKED, access.pattern.is_packed());
        let address = match access.pattern {
            Pattern::Strided(1) | Pattern::Packed { is_reversed: false } => address,
            Pattern::Strided(-1) => last_address(self, address, -access.size),
            Pattern::Packed { is_reversed: true } => {
                let count = self.op(Op::CountTrue, Type::I64, &[mask.expect("a packed access has a mask")]);
                let others = self.binary_int(Binary::Sub, count, 1);
                self.code.advance(address, &(-access.size).into(), others, &[])
            }
            Pattern::Trailing(position) => {
                mask = Some(self.kept_lanes(position));
                address
            }
            Pattern::Indexed => address,
            _ => self.spaced_addresses(&access.address),
        };
        if !access.is_regular() {
            recipe.flags |= Flags::REPLICATE;
        }
        let ty = access.ty.with_lanes(Lanes::VF);
        if let Some(loaded) = self.load_or_store(&recipe.with_mask(mask), ty, address, stored) {
            let loaded = if is_reversed { self.code.reverse(loaded) } else { loaded };
            self.define(access.recipe, loaded);
        }
    }

    /// The data of a store. A packed one that goes by lane finds the lanes of an index best from the first.
    fn stored_lanes(&mut self, store: &Access, value: Value) -> Value {
        let can_mask = self.target.supports_access(AccessForm::Masked, store.ty.with_lanes(Lanes::VF), true);
        let index = self.analysis.demand.inductions.get(value).filter(|it| it.step.as_constant() == Some(1));
        let Some(index) = index.filter(|_| store.pattern.is_packed() && store.ty.is_int() && !can_mask)
        else {
            return self.vector(value);
        };
        let first = self.code.add_rec(index, store.ty, self.index);
        let (first, steps) = (self.code.spread(first), self.code.step_vector(store.ty));
        self.binary(Binary::Add, first, steps)
    }

    /// The lanes that make an access. Past an early exit its mask may be poison.
    pub(super) fn mask_of(&mut self, access: &Access) -> Option<Value> {
        let mask = access.mask.map(|mask| self.vector(mask));
        let is_ahead = self.analysis.exits.decided_by[access.node];
        let mask = mask.map(|mask| if is_ahead { self.code.freeze(mask) } else { mask });
        self.nest_masks(self.active, mask)
    }

    /// The address in the first lane.
    pub(super) fn address(&mut self, address: &Polynomial) -> Value {
        self.code.polynomial(address, Type::PTR, &self.bindings)
    }

    /// The address in each lane, where it is an add-recurrence.
    pub(super) fn spaced_addresses(&mut self, address: &Polynomial) -> Value {
        let (first, step) = (self.address(address), address.split(Atom::Iteration(self.analysis.header())).1);
        let (first, steps) = (self.code.spread(first), self.code.step_vector(Type::I32));
        self.code.advance(first, &step, steps, &self.bindings)
    }

    /// The recipe of an access, with what is true of it in the vector loop. The guards have shown
    /// that it does not trap.
    pub(super) fn secured(&self, access: &Access) -> Recipe {
        let recipe = &self.scalar[access.recipe];
        let mut flags = recipe.flags - Flags::MAY_TRAP;
        flags.set(Flags::SPECULATIVE, access.is_speculative && access.pattern != Pattern::Uniform);
        let align = if access.is_unguarded { 1 } else { recipe.align.min(1 << access.size.trailing_zeros()) };
        recipe.clone().with_flags(flags).with_align(align)
    }

    /// Stores `stored`, or else loads a value of type `ty`.
    pub(super) fn load_or_store(
        &mut self,
        like: &Recipe,
        ty: Type,
        address: Value,
        stored: Option<Value>,
    ) -> Option<Value> {
        let Some(stored) = stored else { return Some(self.emit(like.retyped(ty, &[address]))) };
        self.emit(like.retyped(Type::VOID, &[address, stored]));
        None
    }

    /// One access for all lanes, if any asks for it. Of several stores, the last counts.
    pub(super) fn uniform_access(&mut self, access: &Access, address: Value) {
        let is_plain = !access.is_nested && access.mask.is_none_or(|mask| self.uniform(mask).is_some());
        let lanes = self.mask(access.mask);
        let mask = access
            .mask
            .map(|mask| self.uniform(mask).unwrap_or_else(|| self.any(lanes.expect("it is masked"))));
        let stored = self.scalar[access.recipe].stored().map(|value| match lanes {
            Some(lanes) if !is_plain && self.uniform(value).is_none() => {
                let (reversed, last) = (self.code.reverse(lanes), last_of_all_lanes(self.code));
                let from_the_end = self.op(Op::FirstTrue, Type::I64, &[reversed]);
                let (lane, vector) = (self.binary(Binary::Sub, last, from_the_end), self.vector(value));
                self.extract(vector, lane)
            }
            _ => self.last_lane_of(value),
        });
        let recipe = self.secured(access).with_mask(mask);
        if let Some(loaded) = self.load_or_store(&recipe, access.ty, address, stored) {
            self.define(access.recipe, loaded);
        }
    }

    /// The lanes of a trailing store that no later lane overwrites: those that advance the conditional induction,
    /// and the last.
    fn kept_lanes(&mut self, position: usize) -> Value {
        let advancing = advancing_lanes(self, position);
        let (ty, zero, last) = (self.ty(advancing), self.int(Type::I64, 0), self.last_lane());
        let before_last = self.op(Op::LaneMask, ty, &[zero, last]);
        let all = self.int(ty, 1);
        self.select(before_last, advancing, self.active.unwrap_or(all))
    }
}

/// The address in the last of all lanes, when they lie `step` bytes apart.
pub(super) fn last_address(code: &mut impl Emit, first: Value, step: i64) -> Value {
    let last = last_of_all_lanes(code);
    let distance = code.binary_int(Binary::Mul, last, step);
    code.ptr_add(first, distance, 1)
}
