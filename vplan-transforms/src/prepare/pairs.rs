//! Takes apart the vectors of two floats in which a calling convention passes a point or a complex number,
//! and which stay behind when the call is inlined.
//!
//! ```text
//! %v = load <2 x f32> %p          %v0 = load f32 %p
//! %x = extract %v, 0        =>    %v1 = load f32 (ptradd %p, 4)
//! %y = extract %v, 1
//! ```

use rustc_hash::FxHashMap;
use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Builder, Emit, Flags, Lanes, Op, Plan, Recipe, Type, Value};

/// The bytes of a lane.
const LANE_BYTES: u32 = 4;

fn is_pair(ty: Type) -> bool {
    ty == Type::F32.with_lanes(Lanes::fixed(2))
}

/// Does so in each innermost loop of a canonical plan that has no other vectors, and says whether there
/// was any.
pub fn scalarize_pairs(plan: &mut Plan) -> bool {
    if !plan.values().any(|value| is_pair(plan.ty(value))) {
        return false;
    }
    let cfg = Cfg::new(plan);
    let loops = Loops::new(&cfg);
    let mut changed = false;
    for id in loops.ids().filter(|&id| loops[id].children.is_empty()) {
        if let Some((preheader, recipes)) = loops.preheader(plan, &cfg, id).zip(on_pairs(plan, &loops, id)) {
            Scalarizer { preheader, lanes: FxHashMap::default() }.run(plan, &recipes, &loops[id].blocks);
            changed = true;
        }
    }
    changed
}

/// The recipes that make or take a pair, in the loop and as phis on its exits, each after its operands
/// but for phis. `None` if there are none, or if a vector cannot be taken apart.
fn on_pairs(plan: &Plan, loops: &Loops, id: LoopId) -> Option<Vec<Value>> {
    let body = plan.recipes_in(&loops[id].blocks);
    let exits = loops.exits(plan, id);
    let mut found = Vec::new();
    for value in body.chain(exits.iter().flat_map(|&(_, exit)| plan.phis(exit))) {
        let recipe = &plan[value];
        let vectors =
            || recipe.inputs().map(|input| plan.ty(input)).chain([recipe.ty]).filter(|ty| ty.is_vector());
        if vectors().next().is_none() {
            continue;
        }
        let has_lanes = match recipe.op {
            Op::Load | Op::Store => !recipe.flags.intersects(Flags::MAY_TRAP | Flags::SPECULATIVE),
            Op::Extract | Op::Insert => plan.as_const(*recipe.operands.last()?).is_some_and(|lane| lane < 2),
            Op::Phi | Op::Select | Op::Splat | Op::Shuffle(_) => true,
            _ => matches!(recipe.op, Op::Unary(_) | Op::Binary(_) | Op::Ternary(_)),
        };
        (has_lanes && recipe.mask.is_none() && vectors().all(is_pair)).then(|| found.push(value))?;
    }
    (!found.is_empty()).then_some(found)
}

struct Scalarizer {
    preheader: Block,
    lanes: FxHashMap<Value, [Value; 2]>,
}

impl Scalarizer {
    fn run(mut self, plan: &mut Plan, recipes: &[Value], body: &[Block]) {
        for &value in recipes {
            let lanes = [0, 1].map(|lane| self.lane(plan, value, lane));
            self.lanes.insert(value, lanes);
            if plan[value].op == Op::Extract {
                plan.replace_all_uses(value, lanes[0]);
            }
        }
        let phis: Vec<Value> = recipes.iter().copied().filter(|&value| plan[value].op == Op::Phi).collect();
        for phi in phis {
            let lanes = self.lanes[&phi];
            for (from, pair) in plan[phi].incoming().collect::<Vec<_>>() {
                for (lane, value) in lanes.into_iter().zip(self.of(plan, pair)) {
                    plan.add_incoming(lane, from, value);
                }
            }
            if plan.block_of(phi).is_some_and(|block| !body.contains(&block)) {
                rejoin(plan, phi, lanes);
            }
        }
        plan.erase_all(recipes);
    }

    /// The lanes of an operand. A scalar is the same in both, and a live-in is taken apart before the loop.
    fn of(&mut self, plan: &mut Plan, operand: Value) -> [Value; 2] {
        if !plan.ty(operand).is_vector() {
            return [operand; 2];
        }
        *self.lanes.entry(operand).or_insert_with(|| {
            let last = plan.terminator(self.preheader).expect("a preheader jumps");
            [0, 1].map(|lane| match plan[operand].op.clone() {
                op @ (Op::Const(_) | Op::Poison) => plan.intern(op, Type::F32),
                _ => Builder::before(plan, last).extract_at(operand, lane),
            })
        })
    }

    /// Does for one lane what `value` does. A phi is left without operands.
    fn lane(&mut self, plan: &mut Plan, value: Value, lane: usize) -> Value {
        let recipe = plan[value].clone();
        if recipe.op == Op::Phi {
            return plan.insert_before(value, Recipe::new(Op::Phi, Type::F32, &[]).with_flags(recipe.flags));
        }
        let pairs: Vec<[Value; 2]> = recipe.operands.iter().map(|&operand| self.of(plan, operand)).collect();
        let mut operands: Vec<Value> = pairs.iter().map(|pair| pair[lane]).collect();
        let position = recipe.operands.last().and_then(|&last| plan.as_const(last)).unwrap_or(0) as usize;
        let mut b = Builder::before(plan, value);
        match &recipe.op {
            Op::Splat => operands[0],
            Op::Extract => pairs[0][position],
            Op::Insert => operands[usize::from(position == lane)],
            Op::Shuffle(positions) => match positions[lane] {
                Some(at) => pairs[at as usize / 2][at as usize % 2],
                None => b.poison(Type::F32),
            },
            Op::Load | Op::Store => {
                if lane == 1 {
                    let offset = b.constant(Type::I64, LANE_BYTES.into());
                    operands[0] = b.ptr_add(operands[0], offset, 1);
                }
                b.emit(
                    recipe.retyped(recipe.ty.element(), &operands).with_align(recipe.align.min(LANE_BYTES)),
                )
            }
            _ => b.emit(recipe.retyped(Type::F32, &operands)),
        }
    }
}

/// Gives the users of the exit's `phi` a pair again.
fn rejoin(plan: &mut Plan, phi: Value, lanes: [Value; 2]) {
    let (exit, ty) = (plan.block_of(phi).expect("it is placed"), plan.ty(phi));
    let first =
        plan.recipes(exit).find(|&value| plan[value].op != Op::Phi).expect("a block has a terminator");
    let mut b = Builder::before(plan, first);
    let empty = b.poison(ty);
    let half = b.insert_at(empty, lanes[0], 0);
    let pair = b.insert_at(half, lanes[1], 1);
    plan.replace_all_uses(phi, pair);
}
