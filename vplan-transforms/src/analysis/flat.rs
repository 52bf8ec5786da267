//! The shape of a loop after if-conversion: one straight line of steps.

use vplan_core::analysis::{Cfg, LoopId, Loops};
use vplan_core::{Block, Op, Plan, Value};

use super::condition::Literal;

/// The most loops, one within the other, that are vectorized as a whole.
pub(crate) const MAX_HEIGHT: u32 = 3;

/// How many loops deep the nest of a loop is, counted no further than one past [`MAX_HEIGHT`].
pub(crate) fn height(loops: &Loops, id: LoopId) -> u32 {
    fn up_to(loops: &Loops, id: LoopId, most: u32) -> u32 {
        let inner = loops[id].children.iter().filter(|_| most > 1);
        1 + inner.map(|&child| up_to(loops, child, most - 1)).max().unwrap_or(0)
    }
    up_to(loops, id, MAX_HEIGHT + 1)
}

/// A loop whose body has no branch but its exits, at the top, the bottom or anywhere between.
#[derive(Clone, Debug)]
pub(crate) struct Flat {
    /// The block that goes to the header from outside.
    pub(crate) entry: Block,
    pub(crate) header: Block,
    pub(crate) latch: Block,
    pub(crate) phis: Vec<Value>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Recipe(Value),
    Exit(Exit),
    Loop(Box<Nested>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub(crate) branch: Value,
    /// What holds when the loop goes on.
    pub(crate) stay: Literal,
    pub(crate) from: Block,
    pub(crate) to: Block,
}

/// An inner loop.
#[derive(Clone, Debug)]
pub(crate) struct Nested {
    /// The condition under which it runs at all.
    pub(crate) guard: Option<Value>,
    pub(crate) body: Flat,
    /// The block where its exits meet.
    pub(crate) join: Block,
    /// The phis of that block.
    pub(crate) results: Vec<Value>,
}

impl Flat {
    /// Reads the shape of a loop, if it is flat.
    pub(crate) fn of(plan: &Plan, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<Self> {
        let header = loops[id].header;
        let &[entry, latch] = cfg.predecessors(header) else { return None };
        let mut steps = Vec::new();
        let mut block = header;
        loop {
            let last = plan.terminator(block)?;
            let recipes = plan.recipes(block).filter(|&value| value != last && plan[value].op != Op::Phi);
            steps.extend(recipes.map(Step::Recipe));
            let inside = |to| loops.contains(id, to);
            let (next, guard) = match (&plan[last].op, &plan[last].blocks[..]) {
                (Op::Jump, &[to]) => (to, None),
                (Op::Branch, &[yes, no]) if inside(yes) != inside(no) => {
                    let stay = Literal { value: plan[last].condition(), holds: inside(yes) };
                    let (next, to) = if stay.holds { (yes, no) } else { (no, yes) };
                    steps.push(Step::Exit(Exit { branch: last, stay, from: block, to }));
                    (next, None)
                }
                (Op::Branch, &[yes, no]) => (yes, Some((plan[last].condition(), no))),
                _ => return None,
            };
            block = match loops.headed_by(next) {
                Some(same) if same == id && guard.is_none() => break,
                Some(inner) if inner != id && height(loops, inner) < MAX_HEIGHT => {
                    let nested = Nested::of(plan, Self::of(plan, cfg, loops, inner)?, guard)?;
                    let join = nested.join;
                    steps.push(Step::Loop(Box::new(nested)));
                    Some(join).filter(|&join| inside(join))?
                }
                None if guard.is_none() && plan.phis(next).next().is_none() => next,
                _ => return None,
            };
        }
        (block == latch).then(|| Self { entry, header, latch, phis: plan.phis(header).collect(), steps })
    }

    /// The value of a header phi in the first iteration.
    pub(crate) fn start(&self, plan: &Plan, phi: Value) -> Value {
        plan[phi].incoming_from(self.entry).expect("a phi has a value for each predecessor")
    }

    /// The value of a header phi in the next iteration.
    pub(crate) fn next(&self, plan: &Plan, phi: Value) -> Value {
        plan[phi].incoming_from(self.latch).expect("a phi has a value for each predecessor")
    }

    pub(crate) fn exits(&self) -> impl Iterator<Item = &Exit> {
        self.steps.iter().filter_map(|step| if let Step::Exit(exit) = step { Some(exit) } else { None })
    }

    /// The loops within this one, at any depth.
    pub(crate) fn nested(&self) -> impl Iterator<Item = &Nested> {
        let mut all = Vec::new();
        for step in &self.steps {
            if let Step::Loop(nested) = step {
                all.push(&**nested);
                all.extend(nested.body.nested());
            }
        }
        all.into_iter()
    }

    /// Calls `visit` with every phi, recipe and exit branch, in order, inner loops included.
    pub(crate) fn for_each_value(&self, visit: &mut dyn FnMut(Value)) {
        self.phis.iter().copied().for_each(&mut *visit);
        self.steps.iter().for_each(|step| step.for_each_value(visit));
    }
}

impl Step {
    pub(crate) fn for_each_value(&self, visit: &mut dyn FnMut(Value)) {
        match self {
            Self::Recipe(value) => visit(*value),
            Self::Exit(exit) => visit(exit.branch),
            Self::Loop(nested) => {
                nested.body.for_each_value(visit);
                nested.results.iter().copied().for_each(visit);
            }
        }
    }
}

impl Nested {
    /// `guard` is the condition of the branch to the loop, with the block for when it is false.
    fn of(plan: &Plan, body: Flat, guard: Option<(Value, Block)>) -> Option<Self> {
        let join = body.exits().next()?.to;
        let meets = body.exits().map(|exit| exit.to).chain(guard.map(|(_, skip)| skip)).all(|to| to == join);
        meets.then(|| Self {
            guard: guard.map(|(guard, _)| guard),
            body,
            join,
            results: plan.phis(join).collect(),
        })
    }
}
