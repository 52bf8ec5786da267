//! Whether a run keeps the plan's promises about aliasing: alias classes, `readonly` loads and
//! `independent` loops. Promises about parameters are kept by the choice of arguments.

use std::rc::Rc;

use crate::analysis::{Cfg, LoopId, Loops};
use crate::{Block, Flags, Op, Plan, Value};

/// One lane of an access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    /// Which run of an independent loop it is part of; 0 for the run of the whole plan.
    scope: u32,
    address: u64,
    size: u8,
    iteration: u32,
    recipe: Value,
}

#[derive(Clone)]
pub(super) struct Promises<'p> {
    plan: &'p Plan,
    /// The loops, if one of them is said to be independent.
    loops: Option<Rc<Loops>>,
    has_classes: bool,
    /// Each independent loop now running, outermost first, with its scope and iteration.
    running: Vec<(LoopId, u32, u32)>,
    scopes: u32,
    touches: Vec<Touch>,
}

impl<'p> Promises<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        let has_independent = plan.blocks().any(|block| plan.hints(block).independent);
        let mut recipes = plan.blocks().flat_map(|block| plan.recipes(block));
        let has_readonly = recipes.any(|value| plan[value].flags.contains(Flags::READONLY));
        Self {
            plan,
            loops: has_independent.then(|| Rc::new(Loops::new(&Cfg::new(plan)))),
            has_classes: has_readonly || plan.disjoint_classes().next().is_some(),
            running: Vec::new(),
            scopes: 0,
            touches: Vec::new(),
        }
    }

    pub(super) fn jump(&mut self, to: Block) {
        let Some(loops) = &self.loops else { return };
        self.running.retain(|&(id, ..)| loops.contains(id, to));
        let Some(id) = loops.headed_by(to).filter(|_| self.plan.hints(to).independent) else { return };
        match self.running.last_mut() {
            Some((running, _, iteration)) if *running == id => *iteration += 1,
            _ => {
                self.scopes += 1;
                self.running.push((id, self.scopes, 0));
            }
        }
    }

    pub(super) fn note(&mut self, recipe: Value, address: u64, size: usize) {
        let touch = Touch { scope: 0, address, size: size as u8, iteration: 0, recipe };
        if self.has_classes {
            self.touches.push(touch);
        }
        for &(_, scope, iteration) in &self.running {
            self.touches.push(Touch { scope, iteration, ..touch });
        }
    }

    pub(super) fn are_kept(&mut self) -> bool {
        self.touches.sort_unstable();
        self.touches.dedup();
        self.touches.iter().enumerate().all(|(position, a)| {
            let overlaps = |b: &&Touch| b.scope == a.scope && b.address < a.address + u64::from(a.size);
            self.touches[position + 1..].iter().take_while(overlaps).all(|b| !self.conflict(a, b))
        })
    }

    fn conflict(&self, a: &Touch, b: &Touch) -> bool {
        let (x, y) = (&self.plan[a.recipe], &self.plan[b.recipe]);
        let ruled_out =
            (x.flags | y.flags).contains(Flags::READONLY) || self.plan.are_disjoint(x.class, y.class);
        (x.op == Op::Store || y.op == Op::Store) && (ruled_out || a.iteration != b.iteration)
    }
}
