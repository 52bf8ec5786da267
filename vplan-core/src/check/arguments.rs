//! Chooses the arguments of an input: counts, offsets, and addresses near and far.

use super::data::Data;
use super::roles::{Role, Roles};
use crate::interp::{Lane, PAGE, Settings};
use crate::{ParamFacts, Plan, Type, Value, truncate};

/// The start of a stretch of addresses that lies far from every other.
pub(super) fn region(number: u64, pointer_bits: u32) -> u64 {
    let spacing = match pointer_bits {
        64 => 0x101 << 32,
        32 => 0x101 << 16,
        _ => 0x1c00,
    };
    truncate((number + 1).wrapping_mul(spacing), pointer_bits) & !(PAGE / 4 - 1)
}

/// What to aim for in choosing arguments.
pub(super) struct Aim<'a> {
    /// The iterations that loops should run.
    pub(super) trips: u64,
    /// Whether to try overlapping buffers and inductions that wrap.
    pub(super) is_harsh: bool,
    /// For each parameter, how far into its region to move it, if it is an address.
    pub(super) shifts: &'a [u64],
}

pub(super) fn choose(
    plan: &Plan,
    roles: &Roles,
    settings: &Settings,
    aim: &Aim,
    data: &mut Data,
) -> Vec<Vec<Lane>> {
    let params: Vec<_> = plan.params().collect();
    let mut chooser =
        Chooser { plan, params: &params, roles: &roles.params, aim, data, bits: vec![0; params.len()] };
    chooser.integers();
    chooser.addresses();
    let Chooser { bits, data, .. } = chooser;
    let argument = |(position, &param): (usize, &Value)| {
        let (ty, role) = (plan.ty(param), &roles.params[position]);
        let is_number =
            ty.is_float() || (ty.is_int() && (ty.is_vector() || !(role.bounds_a_loop || role.is_offset)));
        let is_length = params.iter().any(|&other| facts(plan, other).length_param == Some(position as u32));
        let lane = |lane: usize| match ty {
            _ if is_number && !is_length => match data.number(ty, position as u64, lane as u64) {
                Lane::POISON if facts(plan, param).noundef => Lane::new(0),
                number => number,
            },
            _ if ty.is_opaque() => Lane::new(position as u64),
            _ => Lane::new(truncate(
                bits[position].wrapping_add(lane as u64 * 3 * role.align),
                plan.layout().bits(ty),
            )),
        };
        (0..settings.lanes_of(ty)).map(lane).collect()
    };
    params.iter().enumerate().map(argument).collect()
}

fn facts(plan: &Plan, param: Value) -> &ParamFacts {
    plan.facts(param).expect("a parameter has facts")
}

struct Chooser<'a> {
    plan: &'a Plan,
    params: &'a [Value],
    roles: &'a [Role],
    aim: &'a Aim<'a>,
    data: &'a mut Data,
    bits: Vec<u64>,
}

impl Chooser<'_> {
    fn positions(&self, wanted: impl Fn(Type, &Role) -> bool) -> Vec<usize> {
        (0..self.params.len()).filter(|&at| wanted(self.plan.ty(self.params[at]), &self.roles[at])).collect()
    }

    fn integers(&mut self) {
        for position in self.positions(|ty, _| ty.is_int()) {
            self.bits[position] = self.offset();
        }
        let bounds = self.positions(|ty, role| ty.is_int() && role.bounds_a_loop);
        let distance = self.aim.trips * self.data.dice.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4]);
        if !bounds.is_empty() {
            self.bounds(&bounds, distance);
        }
        for &param in self.params {
            let length = facts(self.plan, param).length_param.map(|position| position as usize);
            if let Some(position) =
                length.filter(|position| !bounds.contains(position) || self.data.dice.one_in(2))
            {
                self.bits[position] = self.data.dice.pick(&[distance * 4, distance * 8 + 64, 1 << 14]);
            }
        }
    }

    /// A stride, or an offset into an array.
    fn offset(&mut self) -> u64 {
        let dice = &mut self.data.dice;
        match dice.below(8) {
            0..3 => 1,
            3 => dice.between(-3, 0) as u64,
            4 => dice.pick(&[0, 2, 4, 8, 16]),
            5 => dice.between(2, 40) as u64,
            6 => dice.between(-40, 9) as u64,
            _ => dice.below(4) * 1024 + self.aim.trips.next_multiple_of(8),
        }
    }

    /// Sets some of the `bounds` `distance` apart from zero, or from each other.
    fn bounds(&mut self, bounds: &[usize], distance: u64) {
        let dice = &mut self.data.dice;
        let far = dice.pick(bounds);
        let widest = self.plan.ty(self.params[far]).bits();
        // Just below a point where an induction of some width wraps.
        let edge = 1u64.checked_shl(dice.pick(&[7, 8, 15, 16, widest - 1, widest])).unwrap_or(0);
        let origin = match dice.below(8) {
            0 | 1 if self.aim.is_harsh && bounds.len() > 1 => {
                edge.wrapping_sub(dice.pick(&[distance + 1, distance, distance / 2]))
            }
            2 if bounds.len() > 1 => dice.between(-20, 20) as u64,
            3 if self.aim.is_harsh && distance < 4 => distance.wrapping_mul(2).wrapping_neg(),
            _ => 0,
        };
        let others = dice.below(5);
        for &position in bounds {
            match others {
                _ if position == far => self.bits[position] = origin.wrapping_add(distance),
                0 => self.bits[position] = origin.wrapping_add(distance),
                1 | 2 => self.bits[position] = origin,
                3 => {
                    self.bits[position] =
                        dice.pick(&[self.bits[position], origin, origin.wrapping_add(distance)])
                }
                _ => self.bits[position] = dice.below(8) + 1,
            }
        }
    }

    fn addresses(&mut self) {
        let pointers = self.positions(|ty, _| ty.is_ptr());
        let overlaps = self.aim.is_harsh && self.data.dice.one_in(2);
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for &position in &pointers {
            let align = self.roles[position].align;
            let may_join = |group: &Vec<usize>| group.iter().all(|&other| self.may_overlap(position, other));
            let joinable: Vec<_> =
                (0..groups.len()).filter(|&group| overlaps && may_join(&groups[group])).collect();
            if joinable.is_empty() || !self.data.dice.one_in(pointers.len() as u64 / 2) {
                let offset = self.data.dice.below(64) * align + self.aim.shifts[position];
                self.bits[position] =
                    region(position as u64, self.plan.layout().pointer_bits).next_multiple_of(align) + offset;
                groups.push(vec![position]);
            } else {
                let group = &mut groups[self.data.dice.pick(&joinable)];
                let near = self.bits[self.data.dice.pick(group)];
                self.bits[position] = near.wrapping_add(self.distance().wrapping_mul(align)) & !(align - 1);
                group.push(position);
            }
        }
        for &end in &pointers {
            if let Some(beginning) = self.roles[end].beginning {
                let length = self.aim.trips.wrapping_mul(self.roles[beginning].step as u64);
                self.bits[end] = self.bits[beginning].wrapping_add(length);
            }
        }
    }

    /// A number of elements between two buffers, at which a vector or an overlap check may slip.
    fn distance(&mut self) -> u64 {
        let dice = &mut self.data.dice;
        let around = match dice.below(8) {
            0..3 => return dice.pick(&[1, 1, -1, -1, 0i64]) as u64,
            3..6 => 2 << dice.below(6),
            6 => self.aim.trips,
            _ => dice.below(self.aim.trips + 1),
        };
        around.wrapping_add(dice.between(-1, 1) as u64).wrapping_mul(dice.pick(&[1, u64::MAX]))
    }

    fn may_overlap(&self, a: usize, b: usize) -> bool {
        let (a, b) = (facts(self.plan, self.params[a]), facts(self.plan, self.params[b]));
        let excludes = |a: &ParamFacts, b: &ParamFacts| a.contents.is_some() || (a.noalias && !b.derived);
        !(excludes(a, b) || excludes(b, a) || (a.object && b.object))
    }
}
