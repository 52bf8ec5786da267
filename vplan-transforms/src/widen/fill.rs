//! How full a trip of a masked loop is.
//!
//! Only the last trip can be short. Where a mask is bits that take a row of scalar instructions to
//! make, that trip's mask is made before the loop:
//!
//! ```text
//!                                              %last = active-lane-mask 0, ((%n - 1) % vf + 1)
//! loop:                                 =>   loop:
//!   %m = active-lane-mask %index, %n           %m = select (%index + vf < %n), true, %last
//! ```

use vplan_core::{Binary, Block, Emit, Flags, Lanes, Op, Predicate, Target, Type, Value};

use super::code::Code;
use super::stage::{Masking, Stage};

#[derive(Clone, Copy)]
pub(super) struct Fill {
    /// The number of iterations in the trip.
    pub(super) length: Value,
    /// Their lanes.
    pub(super) active: Value,
    lanes: Lanes,
    last: Option<LastTrip>,
}

/// What it takes to make the last trip's masks ahead of time.
#[derive(Clone, Copy)]
struct LastTrip {
    preheader: Block,
    length: Value,
    /// Whether the trip at hand is an earlier one.
    is_to_come: Value,
}

impl Fill {
    /// For the trip that begins at `index`, in a loop from `start` to `stop`.
    pub(super) fn new(
        code: &mut Code<'_>,
        Stage { lanes, masking }: Stage,
        target: &dyn Target,
        preheader: Block,
        [start, index, stop]: [Value; 3],
    ) -> Self {
        let (left, width) = (code.binary(Binary::Sub, stop, index), code.lane_count(lanes, Type::I64));
        let length = code.binary(Binary::UMin, left, width);
        let last = (masking == Masking::ActiveLanes && target.has_mask_registers()).then(|| {
            let length = code.at(preheader, |code| {
                let count = code.binary(Binary::Sub, stop, start);
                let (before, width) =
                    (code.binary_int(Binary::Sub, count, 1), code.lane_count(lanes, Type::I64));
                let lane = code.binary(Binary::URem, before, width);
                code.binary_int(Binary::Add, lane, 1)
            });
            let following = code.binary_with(Binary::Add, index, width, Flags::NUW);
            LastTrip { preheader, length, is_to_come: code.compare(Predicate::Ult, following, stop) }
        });
        let mut fill = Self { length, active: length, lanes, last };
        fill.active = match (masking, last) {
            (Masking::ActiveLanes, None) => {
                code.op(Op::LaneMask, Type::BOOL.with_lanes(lanes), &[index, stop])
            }
            _ => fill.elements(code, 1, 0),
        };
        fill
    }

    /// The mask of `factor` elements for each iteration, without the last `unused` of them.
    pub(super) fn elements(&self, code: &mut Code<'_>, factor: u32, unused: u32) -> Value {
        let ty = Type::BOOL.with_lanes(self.lanes.times(factor));
        let first = |code: &mut Code<'_>, length| {
            let (zero, all) = (code.int(Type::I64, 0), code.binary_int(Binary::Mul, length, factor.into()));
            let used = code.binary_int(Binary::Sub, all, unused.into());
            code.op(Op::LaneMask, ty, &[zero, used])
        };
        let Some(last) = self.last else { return first(code, self.length) };
        let [full, short] = code.at(last.preheader, |code| {
            let width = code.lane_count(self.lanes, Type::I64);
            [if unused == 0 { code.int(ty, 1) } else { first(code, width) }, first(code, last.length)]
        });
        code.select(last.is_to_come, full, short)
    }
}
