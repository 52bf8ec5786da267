//! Numbers that depend on a loop's width.
//!
//! A recipe is priced once, in terms such as "one shuffle for each register of `<vf x i16>`". Each
//! candidate then only has to say how many registers that is.

use smallvec::SmallVec;
use vplan_core::{Lanes, Type};

/// The width at which a loop runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Width {
    /// The lanes of each part, with `vscale` multiplied in.
    pub(crate) vf: u32,
    /// The interleave count.
    pub(crate) parts: u32,
    /// The bits in a register.
    pub(crate) register_bits: u32,
    /// The iterations that share one step of the inductions and one branch, once the host has unrolled.
    pub(crate) unrolled: f32,
}

impl Width {
    /// A width at which to compare things that are compared only once.
    pub(crate) const TYPICAL: Self = Self::new(8, 1, 256);

    pub(crate) const fn new(vf: u32, parts: u32, register_bits: u32) -> Self {
        Self { vf, parts, register_bits, unrolled: 1.0 }
    }

    /// The iterations that one vector iteration covers.
    pub(crate) fn lanes(self) -> u32 {
        self.vf * self.parts
    }
}

/// The size of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) lanes: Lanes,
    /// The bits that a lane takes in a register.
    pub(crate) bits: u32,
}

impl Shape {
    const SCALAR: Self = Self { lanes: Lanes::fixed(1), bits: 8 };

    pub(crate) fn of(ty: Type) -> Self {
        Self { lanes: ty.lanes().unwrap_or(Self::SCALAR.lanes), bits: ty.bits().max(8).next_power_of_two() }
    }

    /// The bits that it uses of each register.
    pub(crate) fn used_bits(self, width: Width) -> u32 {
        (self.lanes.count_with(width.vf) * self.bits).min(width.register_bits)
    }
}

/// What something happens once for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Per {
    /// An iteration.
    Iteration,
    /// An iteration of the loop as the host unrolls it.
    UnrolledTrip,
    /// An interleaved part.
    Part,
    /// A register.
    Register,
    /// A register after the first.
    ExtraRegister,
    /// So many bits.
    Slice(u16),
    /// A lane.
    Lane,
    /// A halving of one register's lanes, down to one.
    Halving,
    /// The same for every register.
    RegisterHalving,
}

impl Per {
    /// 128 bits, within which all shuffles are cheap.
    pub(crate) const BLOCK: Self = Self::Slice(128);
}

/// How often something happens in an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    pub(crate) per: Per,
    pub(crate) shape: Shape,
    /// The least and the greatest `vf` at which it happens at all.
    widths: (u16, u16),
}

impl Count {
    pub(crate) const ONCE: Self = Self::new(Per::Iteration, Shape::SCALAR);
    pub(crate) const UNROLLED: Self = Self::new(Per::UnrolledTrip, Shape::SCALAR);

    pub(crate) const fn new(per: Per, shape: Shape) -> Self {
        Self { per, shape, widths: (0, u16::MAX) }
    }

    /// The same, for `per`.
    pub(crate) fn per(self, per: Per) -> Self {
        Self { per, ..self }
    }

    /// The same, for `shape`.
    pub(crate) fn of(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Once, at the widths at which this happens.
    pub(crate) fn once(self) -> Self {
        Self { widths: self.widths, ..Self::ONCE }
    }

    /// This count at a `vf` up to `limit`, and at a greater one.
    pub(crate) fn split_at(self, limit: u32) -> (Self, Self) {
        let (limit, (least, most)) = (limit.min(Lanes::MAX) as u16, self.widths);
        (
            Self { widths: (least, most.min(limit)), ..self },
            Self { widths: (least.max(limit + 1), most), ..self },
        )
    }

    pub(crate) fn at(self, width: Width) -> f32 {
        if width.vf < self.widths.0.into() || width.vf > self.widths.1.into() {
            return 0.0;
        }
        let Shape { lanes, bits } = self.shape;
        let parts = if lanes.is_symbolic() { width.parts } else { 1 };
        let is_packed = lanes.as_fixed().is_some() && self.per != Per::Lane;
        let lanes = lanes.count_with(width.vf);
        // The lanes of a block lie side by side, however many they are.
        let lanes = if is_packed {
            lanes.next_multiple_of(lanes.next_power_of_two().min(width.register_bits / bits).max(1))
        } else {
            lanes
        };
        // An odd multiple of the factor is so many vectors of their own.
        let (vectors, each) =
            ((lanes >> lanes.trailing_zeros().min(31)).max(1), lanes & lanes.wrapping_neg());
        let filled = |register_bits: u32| {
            parts * vectors * ((each * bits + register_bits - 1) >> register_bits.ilog2())
        };
        let halvings = || (lanes * bits).min(width.register_bits).ilog2().saturating_sub(bits.ilog2());
        let count = match self.per {
            Per::Iteration => 1,
            Per::UnrolledTrip => return 1.0 / width.unrolled,
            Per::Part => parts,
            Per::Register => filled(width.register_bits),
            Per::ExtraRegister => filled(width.register_bits).saturating_sub(1),
            Per::Slice(bits) => filled(bits.into()),
            Per::Lane => parts * lanes,
            Per::Halving => halvings(),
            Per::RegisterHalving => filled(width.register_bits) * halvings(),
        };
        count as f32
    }
}

/// A sum of amounts, each of which counts as often as the width says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sum<T>(SmallVec<[(Count, T); 4]>);

impl<T: Default> Sum<T> {
    /// The amount that goes with `count`, to add to.
    pub(crate) fn entry(&mut self, count: Count) -> &mut T {
        let position = self.0.iter().position(|(known, _)| *known == count).unwrap_or_else(|| {
            self.0.push((count, T::default()));
            self.0.len() - 1
        });
        &mut self.0[position].1
    }

    pub(crate) fn terms(&self) -> &[(Count, T)] {
        &self.0
    }
}

impl Sum<f32> {
    pub(crate) fn at(&self, width: Width) -> f32 {
        self.0.iter().map(|&(count, amount)| count.at(width) * amount).sum()
    }
}
