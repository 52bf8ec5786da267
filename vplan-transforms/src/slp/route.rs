//! Breaks a shuffle of many registers into shuffles of two, in steps that its siblings share.
//!
//! ```text
//! %c = concat %r0, %r1, %r2, %r3              %a = shuffle %r0, %r1, [0, 4, 1, 5]
//! %t = shuffle %c, [0, 4, 8, 12]        =>    %b = shuffle %r2, %r3, [0, 4, 1, 5]
//! %u = shuffle %c, [1, 5, 9, 13]              %t = shuffle %a, %b, [0, 1, 4, 5]
//!                                             %u = shuffle %a, %b, [2, 3, 6, 7]
//! ```
//!
//! Short sources are joined into registers. Registers are zipped in pairs, within blocks of 128 bits
//! for as long as that is enough, so that a transposition of n rows takes n log n shuffles.

use vplan_core::analysis::Cfg;
use vplan_core::{Builder, Emit, Op, Plan, Target, Type, Value};

use super::assemble::joined;
use crate::cleanup::{remove_dead_recipes, share_recipes};
use crate::lanes::{self, Lane, Positions};

pub(super) fn route_shuffles(plan: &mut Plan, target: &dyn Target) {
    let is_move = |value: Value| {
        matches!(plan[value].op, Op::Shuffle(_) | Op::Concat) && plan.ty(value).fixed_lanes().is_some()
    };
    let cfg = Cfg::new(plan);
    let recipes = plan.recipes_in(cfg.order());
    let ends = recipes.filter(|&value| is_move(value) && !plan.users(value).all(is_move));
    let trace = |mut lane: Lane| {
        while let Some((vector, at)) = lane.filter(|&(vector, _)| is_move(vector)) {
            lane = lanes::source(plan, &plan[vector], at);
        }
        lane
    };
    let traced = |end: Value| (end, lanes::sources(plan, &plan[end]).into_iter().map(trace).collect());
    for (end, wanted) in ends.map(traced).collect::<Vec<(Value, Vec<Lane>)>>() {
        let (element, mut b) = (plan.ty(end).element(), Builder::before(plan, end));
        let register = (target.vector_bits() / element.bits().max(8)).max(2);
        let pieces: Vec<Value> = wanted
            .chunks(register as usize)
            .map(|piece| route(&mut b, element, piece.to_vec(), register))
            .collect();
        let whole = joined(&mut b, &pieces, register.min(wanted.len() as u32));
        let whole = lanes::fitted(&mut b, whole, wanted.len() as u32);
        plan.replace_all_uses(end, whole);
    }
    remove_dead_recipes(plan, &[]);
    share_recipes(plan);
}

/// One register of `wanted` lanes.
fn route(b: &mut Builder<'_>, element: Type, mut wanted: Vec<Lane>, register: u32) -> Value {
    for vector in lanes::vectors(&wanted) {
        let length = lanes::length(b.plan(), vector);
        for first in (0..length).step_by(register as usize).filter(|_| length > register) {
            let part = lanes::pick(b, vector, register.min(length - first), |lane| Some(first + lane));
            let taken = wanted
                .iter_mut()
                .flatten()
                .filter(|(from, at)| *from == vector && at / register == first / register);
            taken.for_each(|lane| *lane = (part, lane.1 - first));
        }
    }
    let block = (128 / element.bits().max(8)).min(register);
    loop {
        let sources = lanes::vectors(&wanted);
        let Some(each) = sources.iter().map(|&source| lanes::length(b.plan(), source)).max() else { break };
        let each = each.next_power_of_two();
        let is_short = each < block.max(wanted.len() as u32);
        if sources.len() <= 2 {
            break;
        }
        for pair in sources.chunks_exact(2) {
            let taken = || wanted.iter().flatten().filter(|(from, _)| pair.contains(from));
            let run = wanted
                .iter()
                .flatten()
                .skip_while(|lane| lane.0 != pair[0])
                .take_while(|lane| lane.0 == pair[0]);
            let grain = 1 << run.count().ilog2();
            let span = if grain < block { block.min(each) } else { each };
            let half = taken().next().expect("it is a source").1 % span / (span / 2).max(1);
            let positions: Positions = if is_short {
                (0..2 * each).map(Some).collect()
            } else if grain < span && taken().all(|&(_, at)| at % span / (span / 2) == half) {
                let zipped = |lane: u32| {
                    let (start, within) = (lane - lane % span + half * span / 2, lane % span);
                    start + within / (2 * grain) * grain + within % grain + within / grain % 2 * each
                };
                (0..each).map(|lane| Some(zipped(lane))).collect()
            } else {
                lanes::positions_in(pair, each, &wanted)
            };
            let [x, y] = [0, 1].map(|at| lanes::fitted(b, pair[at], each));
            let merged = b.shuffle(x, y, &positions);
            for (own, lane) in
                wanted.iter_mut().enumerate().filter_map(|(own, lane)| Some((own, lane.as_mut()?)))
            {
                let Some(side) = pair.iter().position(|&from| from == lane.0) else { continue };
                let holds = |&at: &usize| positions.get(at) == Some(&Some(side as u32 * each + lane.1));
                let at = [own].into_iter().chain(0..positions.len()).find(holds).expect("the merge keeps it");
                *lane = (merged, at as u32);
            }
        }
    }
    lanes::assemble(b, element, wanted)
}
