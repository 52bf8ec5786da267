//! What header phis carry from one iteration to the next: one file for each kind.
//!
//! A kind is a type that implements [`Carry`], and a name in the list below.

mod any_of;
mod best;
mod classify;
mod conditional_induction;
mod cycle;
mod extremum;
mod find_last;
mod induction;
mod linear;
mod recurrence;
mod reduction;
mod scan;
mod segmented;
mod serial;
mod sum_of_sums;

use smallvec::SmallVec;
use vplan_core::{Flags, PhiKind, Value};

use self::any_of::AnyOf;
use self::classify::Survey;
pub(crate) use self::classify::{CLASSIFY_PHIS, Phis};
pub(crate) use self::conditional_induction::{ConditionalInduction, advancing_lanes};
use self::cycle::Cycle;
use self::extremum::{Extremum, Follower};
use self::find_last::FindLast;
pub(crate) use self::induction::widen_induction;
use self::induction::{FloatInduction, Induction};
use self::linear::{Linear, LinearScan};
use self::recurrence::Recurrence;
use self::reduction::{InLoopReduction, Reduction};
use self::scan::Scan;
use self::segmented::{Segmented, Streak};
pub(crate) use self::serial::{Serial, seldom_changes, seldom_saturates};
use self::sum_of_sums::{RunningSum, SumOfSums};
use crate::widen::{Expander, VectorBody};

/// Declares [`Kind`] over these types. The first that recognises a phi has it.
macro_rules! kinds {
    ($($kind:ident),* $(,)?) => {
        /// What a header phi carries.
        #[derive(Clone, Debug)]
        pub(crate) enum Kind { $($kind($kind)),* }

        impl Kind {
            const ADOPTERS: &[fn(&mut Survey<'_, '_>, usize) -> Option<()>] = &[$($kind::adopt),*];

            fn recognise(cycle: &Cycle<'_>) -> Option<Self> {
                None $(.or_else(|| $kind::recognise(cycle).map(Self::$kind)))*
            }
        }

        impl std::ops::Deref for Kind {
            type Target = dyn Carry;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$kind(kind) => kind),* }
            }
        }
    };
}

kinds![
    Induction,
    Recurrence,
    AnyOf,
    FloatInduction,
    ConditionalInduction,
    Reduction,
    InLoopReduction,
    Linear,
    LinearScan,
    Scan,
    FindLast,
    Streak,
    Segmented,
    Extremum,
    Follower,
    RunningSum,
    SumOfSums,
    Serial,
];

/// The promises that hold for one order of an integer chain's terms only.
const NO_WRAP: Flags = Flags::NSW.union(Flags::NUW).union(Flags::DISJOINT).union(Flags::EXACT);

/// A header phi, with the cycle through it.
#[derive(Clone, Debug)]
pub(crate) struct Carried {
    /// Its place among the phis of the header.
    pub(crate) position: usize,
    pub(crate) phi: Value,
    pub(crate) start: Value,
    pub(crate) next: Value,
    /// The other recipes on the cycle, in order.
    pub(crate) links: SmallVec<[Value; 4]>,
    pub(crate) kind: Kind,
}

impl Carried {
    pub(crate) fn is_on_cycle(&self, value: Value) -> bool {
        value == self.phi || self.links.contains(&value)
    }

    /// Whether it follows from the number of the iteration alone.
    pub(crate) fn is_induction(&self) -> bool {
        matches!(self.kind, Kind::Induction(_))
    }
}

/// What a kind leaves open for the loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Permits {
    /// Its lanes hold the scalar loop's values, and not partial results.
    pub(crate) reading_lanes: bool,
    /// It can run under a header mask.
    pub(crate) header_mask: bool,
    /// It can run one lane at a time instead, since no other recipe counts on its form.
    pub(crate) serial: bool,
    /// The vector loop may run more than `i32::MAX` iterations.
    pub(crate) long_loops: bool,
}

impl Permits {
    const ALL: Self = Self { reading_lanes: true, header_mask: true, serial: true, long_loops: true };
    /// Those of a kind whose lanes each work on their own share of the iterations.
    const PARTIAL: Self = Self { reading_lanes: false, ..Self::ALL };
}

/// What a vector loop keeps for one header phi of the scalar loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Running {
    pub(crate) phi: Value,
    /// What its kind needs besides.
    pub(crate) companion: Option<Value>,
}

impl Running {
    pub(crate) fn alone(phi: Value) -> Option<Self> {
        Some(Self { phi, companion: None })
    }

    fn with(phi: Value, companion: Value) -> Option<Self> {
        Some(Self { phi, companion: Some(companion) })
    }
}

/// How one kind of header phi is recognised, widened and finished.
pub(crate) trait Carry {
    /// Recognises a phi by the cycle through it, so that any mix of kinds can share a loop.
    fn recognise(_: &Cycle<'_>) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// Takes a second look at the phi at a position, now that every phi has a kind.
    fn adopt(_: &mut Survey<'_, '_>, _position: usize) -> Option<()>
    where
        Self: Sized,
    {
        None
    }

    /// What the plan says of the phi.
    fn describe(&self) -> PhiKind;

    fn permits(&self) -> Permits;

    /// The values of the scalar loop that widening reads.
    fn needs(&self, carried: &Carried) -> SmallVec<[Value; 2]> {
        [carried.phi, carried.next].into()
    }

    /// Whether the lanes of `value` hold partial results on this phi's account.
    fn hides(&self, carried: &Carried, value: Value) -> bool {
        !self.permits().reading_lanes && carried.is_on_cycle(value)
    }

    /// Widens the phi and its links, from its state before the loop.
    fn widen(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Option<Running>;

    /// Its state after the loop, made in the middle block.
    fn finish(&self, body: &mut VectorBody<'_, '_>, carried: &Carried, start: Value) -> Value;

    /// Its state before the first iteration. A state is what one loop hands over to the next.
    fn initial_state(&self, _: &mut Expander<'_>, carried: &Carried) -> Value {
        carried.start
    }

    /// What the scalar phi holds in `state`, at the start of the iteration `index`.
    fn scalar_value(&self, _: &mut Expander<'_>, _: &Carried, state: Value, _index: Value) -> Value {
        state
    }
}
