//! One loop, copied out of its function into a small plan of its own and put back when vectorized.
//!
//! Planning a loop then takes time in proportion to the loop, not to the function, and a loop that
//! stays scalar leaves no trace.

use rustc_hash::FxHashMap;
use vplan_core::analysis::{LoopId, Loops, origins};
use vplan_core::{Binary, Block, Builder, Emit, Op, ParamFacts, Plan, Predicate, Recipe, Type, Unary, Value};

use crate::analysis::Analysis;
use crate::cleanup::{remove_dead_recipes, remove_unreachable_blocks};
use crate::graft::{Graft, graft};
use crate::skeleton::{VectorLoop, start_after, stop_after};
use crate::widen::widen_body;
use crate::{Context, FIT};

/// How far above a live-in its arithmetic is followed, to find common bases and offsets.
const LIVE_IN_DEPTH: u32 = 8;

/// The iterations expected of a scalar loop that runs only what the vector loops leave over.
const REMAINDER_TRIPS: u32 = 4;

/// A canonical loop as a plan of its own, and the ties to the function that it came from.
///
/// The plan's parameters are the loop's live-ins, and it has one exit for each of the loop's.
#[derive(Clone, Debug)]
pub struct Kernel {
    plan: Plan,
    header: Block,
    /// The header's phis, in the order of the function's.
    phis: Vec<Value>,
    /// The function's value for each parameter.
    arguments: Vec<Value>,
    /// The function's block for each exit, and last its header, where the scalar loop resumes.
    destinations: Vec<Block>,
    preheader: Block,
    /// Whether a guard may well fail, and leave all iterations to the scalar loop.
    may_fall_back: bool,
    /// The scalar loop that runs before the plan does.
    prologue: Option<Box<Plan>>,
}

impl Kernel {
    /// Copies a loop of `function`, which has been through
    /// [`canonicalize_loops`](crate::canonicalize_loops).
    pub fn extract(function: &Plan, loops: &Loops, id: LoopId, preheader: Block) -> Self {
        let exits: Vec<Block> = loops.exits(function, id).into_iter().map(|(_, to)| to).collect();
        let mut plan = function.empty_like();
        let size = loops[id].blocks.iter().map(|&block| function.recipes(block).count()).sum::<usize>();
        let mut copy = Graft::for_target(&mut plan, 2 * size, loops[id].blocks.len() + exits.len());
        copy.blocks.insert(preheader, plan.entry());
        for &block in loops[id].blocks.iter().chain(&exits) {
            copy.blocks.insert(block, plan.add_block_like(function, block));
        }
        let mut arguments = Vec::new();
        let mut live_in = |plan: &mut Plan, copy: &mut Graft, value| {
            import_live_in(function, value, LIVE_IN_DEPTH, plan, copy, &mut arguments)
        };
        let body = function.recipes_in(&loops[id].blocks);
        copy.recipes(
            function,
            body.chain(exits.iter().flat_map(|&exit| function.phis(exit))),
            &mut plan,
            &mut live_in,
        );
        for (number, exit) in exits.iter().enumerate() {
            let block = copy.blocks[exit];
            let results: Vec<Value> = plan.phis(block).collect();
            plan.append(block, Recipe::new(Op::Return(number as u32), Type::VOID, &results));
        }
        let (header, entry) = (copy.blocks[&loops[id].header], plan.entry());
        Builder::at_end(&mut plan, entry).jump(header);
        copy_facts(function, &mut plan, &mut arguments);
        let phis = plan.phis(header).collect();
        let destinations = exits.into_iter().chain([loops[id].header]).collect();
        Self { plan, header, phis, arguments, destinations, preheader, may_fall_back: false, prologue: None }
    }

    /// The kernel's plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The kernel's plan, to transform.
    pub fn plan_mut(&mut self) -> &mut Plan {
        &mut self.plan
    }

    /// The header of the scalar loop, unless the kernel is widened.
    pub fn header(&self) -> Block {
        self.header
    }

    /// The function's value for each parameter.
    pub(crate) fn arguments(&self) -> &[Value] {
        &self.arguments
    }

    /// The exit by which the function's own loop goes on. Its results are the values of the header's phis.
    pub(crate) fn resume(&self) -> Op {
        Op::Return(self.destinations.len() as u32 - 1)
    }

    /// Removes dead recipes, but none of the header's phis: the function's loop needs them all.
    pub fn remove_dead_recipes(&mut self) {
        remove_dead_recipes(&mut self.plan, &self.phis);
    }

    /// This kernel widened. In place of the scalar loop it has one more exit: the function's own loop,
    /// which no transform has touched, goes on from there.
    pub fn widen(&self, analysis: &Analysis, context: &Context<'_>) -> Self {
        let (mut plan, resume) = widen_body(&self.plan, analysis, context);
        let values: Vec<Value> =
            self.phis.iter().filter_map(|&phi| plan[phi].incoming_from(resume)).collect();
        let exit = Recipe::new(self.resume(), Type::VOID, &values);
        plan.replace(plan.terminator(resume).expect("it jumps"), exit);
        remove_unreachable_blocks(&mut plan);
        let (arguments, destinations) = (self.arguments.clone(), self.destinations.clone());
        let may_fall_back = analysis.may_fall_back(&self.plan);
        Self { plan, phis: Vec::new(), arguments, destinations, may_fall_back, prologue: None, ..*self }
    }

    /// Once it is widened, whether the tail of its vector loop can be folded.
    pub fn can_fold_tail(&self) -> bool {
        VectorLoop::all(&self.plan).iter().any(|found| found.header_mask.is_some())
    }

    /// Once it is widened, lets `scalar`, which is its plan as extracted, run the first `count`
    /// iterations. That needs [`Summary::can_start_late`](crate::Summary::can_start_late).
    pub fn add_prologue(&mut self, mut scalar: Plan, count: u32, context: &Context<'_>) {
        stop_after(&mut scalar, self.header, count, self.destinations.len() as u32 - 1);
        FIT.iter().for_each(|pass| pass.run(&mut scalar, context));
        start_after(&mut self.plan, count);
        self.prologue = Some(Box::new(scalar));
    }

    /// Makes it a version for when `live_in` of `function` is the constant `bits`. Otherwise it leaves all
    /// iterations to the function's loop. Says whether `live_in` is a parameter, as it must be.
    pub(crate) fn assume(&mut self, function: &Plan, live_in: Value, bits: u64) -> bool {
        let (plan, header) = (&mut self.plan, self.destinations[self.destinations.len() - 1]);
        let Some((param, _)) = plan.params().zip(&self.arguments).find(|(_, it)| **it == live_in) else {
            return false;
        };
        let constant = plan.constant(plan.ty(param), bits);
        plan.replace_all_uses(param, constant);
        // The starts that the plan has worked out hold only for the constant.
        let starts = function.phis(header).filter_map(|phi| function[phi].incoming_from(self.preheader));
        let starts = starts.inspect(|&start| self.arguments.push(start));
        let starts: Vec<Value> = starts.map(|start| plan.add_param(function.ty(start))).collect();
        let (entry, other) = (plan.entry(), plan.add_block("version.else"));
        plan.append(other, Recipe::new(Op::Return(self.destinations.len() as u32 - 1), Type::VOID, &starts));
        plan.erase(plan.terminator(entry).expect("it jumps"));
        let mut b = Builder::at_end(plan, entry);
        let frozen = b.unary(Unary::Freeze, param);
        let holds = b.compare(Predicate::Eq, frozen, constant);
        b.branch(holds, self.header, other);
        true
    }

    /// Puts a scalar version in front of the loop that it came from.
    pub fn splice_version(&self, function: &mut Plan) {
        let header = *self.destinations.last().expect("the header is last");
        self.splice_before(function, &self.plan, header, "version");
    }

    /// Puts the kernel's plan in front of the loop that it came from. That loop may become
    /// unreachable.
    pub fn splice(&self, function: &mut Plan) {
        let header = *self.destinations.last().expect("the header is last");
        let start = self.splice_before(function, &self.plan, header, "vector.entry");
        if let Some(prologue) = &self.prologue {
            self.splice_before(function, prologue, start, "prologue.entry");
        }
        let hints = function.hints_mut(header);
        (hints.vectorized, hints.expected_trips) = (true, (!self.may_fall_back).then_some(REMAINDER_TRIPS));
    }

    /// Puts `plan` between the preheader and `next`, where its last exit goes. Returns its entry.
    fn splice_before(&self, function: &mut Plan, plan: &Plan, next: Block, name: &'static str) -> Block {
        let blocks = graft(function, plan, self.arguments.iter().copied());
        let start = blocks[0];
        function.set_block_name(start, name);
        function.remove_predecessor(next, self.preheader);
        function.redirect(self.preheader, next, start);
        for block in blocks {
            let last = function.terminator(block).expect("every block has a terminator");
            let Op::Return(exit) = function[last].op else { continue };
            let is_last = exit as usize + 1 == self.destinations.len();
            let (to, results) = (
                if is_last { next } else { self.destinations[exit as usize] },
                function[last].operands.clone(),
            );
            function.replace(last, Recipe::jump(to));
            for (phi, result) in function.phis(to).zip(results).collect::<Vec<_>>() {
                function.add_incoming(phi, block, result);
            }
        }
        start
    }
}

/// The kernel's value for one defined outside the loop: a constant, a copy of the address
/// arithmetic that computes it, or else a parameter.
fn import_live_in(
    function: &Plan,
    value: Value,
    depth: u32,
    plan: &mut Plan,
    copy: &mut Graft,
    arguments: &mut Vec<Value>,
) -> Value {
    let recipe = &function[value];
    if let Some(&known) = copy.values.get(&value) {
        return known;
    }
    if recipe.op.is_constant() {
        return plan.intern(recipe.op.clone(), recipe.ty);
    }
    let is_arithmetic = match recipe.op {
        Op::PtrAdd(_) | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) => true,
        Op::Cast(_) => recipe.ty.is_int() && function.ty(recipe.first()).is_int(),
        _ => false,
    };
    let imported = if is_arithmetic && depth > 0 && recipe.inputs().all(|x| !function.ty(x).is_vector()) {
        let recipe = recipe.map_inputs(|x| import_live_in(function, x, depth - 1, plan, copy, arguments));
        plan.append(plan.entry(), recipe)
    } else {
        arguments.push(value);
        plan.add_param(recipe.ty)
    };
    copy.record(function, value, plan, imported);
    imported
}

/// Gives each parameter what the function knows of its argument. A pointer computed from a
/// parameter inherits that one's distinctness, unless another pointer shares it.
fn copy_facts(function: &Plan, plan: &mut Plan, arguments: &mut Vec<Value>) {
    let origins: Vec<_> = arguments.iter().map(|&argument| origins(function, argument)).collect();
    let mut sharers = FxHashMap::<Value, u32>::default();
    origins.iter().flatten().flatten().for_each(|&origin| *sharers.entry(origin).or_default() += 1);
    for (position, param) in plan.params().enumerate().collect::<Vec<_>>() {
        let mut facts = function.facts(arguments[position]).cloned().unwrap_or_default();
        if plan.ty(param).is_ptr() {
            let origins = origins[position].as_deref().unwrap_or_default();
            let all = |test: fn(&ParamFacts) -> bool| {
                !origins.is_empty() && origins.iter().all(|&origin| function.facts(origin).is_some_and(test))
            };
            let alone = origins.iter().all(|origin| sharers[origin] == 1);
            facts.noalias = alone && all(|facts| facts.noalias);
            facts.object = alone && all(|facts| facts.object);
            facts.derived = !all(|facts| !facts.derived);
        }
        if let Some(length) = facts.length_param.and_then(|at| function.params().nth(at as usize)) {
            facts.length_param = Some(arguments.len() as u32);
            arguments.push(length);
            plan.add_param(function.ty(length));
        }
        *plan.facts_mut(param) = facts;
    }
}
