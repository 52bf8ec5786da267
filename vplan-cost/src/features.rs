//! What a loop is made of, in numbers that a model can learn from.

use serde::Serialize;
use vplan_core::{AccessForm, Binary, Block, Flags, Op, Plan, Recipe, Ternary, Type, Unary, Value};

use crate::count::Width;
use crate::price::Motion;
use crate::region::Survey;
use crate::traffic::{stride, traffic};
use crate::{Problem, Setting, Sketch};

/// What a loop is made of, for people and programs that study decisions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Features {
    /// The number of loops around it.
    pub depth: u32,
    /// The number of loops directly in it.
    pub inner_loops: u32,
    /// Its blocks.
    pub blocks: u32,
    /// The edges that leave it.
    pub exits: u32,
    /// Its recipes.
    pub recipes: u32,
    /// Its loads.
    pub loads: u32,
    /// Its stores.
    pub stores: u32,
    /// The values that it carries from one iteration to the next.
    pub phis: u32,
    /// Those of them that are reductions.
    pub reductions: u32,
    /// The overlap checks that its vector form needs at run time.
    pub checks: u32,
    /// The number of iterations, if it is a constant.
    pub trip_count: Option<u64>,
    /// A closer look at a loop that has a vector form. It takes time, so the planner takes it only
    /// for a complete report, or for a model other than the default one.
    #[serde(flatten)]
    pub profile: Option<Profile>,
}

/// The types, operations, accesses and chains of a loop.
///
/// Types and operations are counted in the scalar loop, and leave out inductions and addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// Values that are integers of 2 to 8 bits.
    pub i8_values: u32,
    /// Those of 9 to 16 bits.
    pub i16_values: u32,
    /// Those of 17 to 32 bits.
    pub i32_values: u32,
    /// Wider integers, and pointers.
    pub i64_values: u32,
    /// Floats of up to 32 bits.
    pub f32_values: u32,
    /// Wider floats.
    pub f64_values: u32,
    /// The bits of the narrowest lane in the vector loop, masks aside.
    pub narrowest_bits: u32,
    /// The bits of the widest.
    pub widest_bits: u32,

    /// Integer additions and subtractions, saturating and averaging ones too.
    pub int_adds: u32,
    /// Integer multiplications.
    pub int_multiplies: u32,
    /// Integer divisions and remainders.
    pub int_divides: u32,
    /// `and`, `or` and `xor`.
    pub logic_ops: u32,
    /// Shifts and rotations.
    pub shifts: u32,
    /// Counts and reversals of bits and bytes.
    pub bit_ops: u32,
    /// Minima, maxima and operations on the sign.
    pub min_max_ops: u32,
    /// Float additions and subtractions, fused ones too.
    pub float_adds: u32,
    /// Float multiplications, fused ones too.
    pub float_multiplies: u32,
    /// Float divisions, remainders and square roots.
    pub float_divides: u32,
    /// Roundings and elementary functions.
    pub math_ops: u32,
    /// Comparisons.
    pub compares: u32,
    /// Selects.
    pub selects: u32,
    /// Conversions.
    pub casts: u32,
    /// Opaque operations.
    pub calls: u32,

    /// Accesses whose address stays the same.
    pub uniform_accesses: u32,
    /// Those that move by their own size in an iteration, up or down.
    pub consecutive_accesses: u32,
    /// Those that move by another amount, which need not be a constant.
    pub strided_accesses: u32,
    /// Those whose address follows from data.
    pub irregular_accesses: u32,
    /// The greatest constant stride, in bytes.
    pub max_stride: u64,
    /// The bytes that an iteration brings into the cache.
    pub bytes_per_iteration: f32,

    /// In the vector loop, before any tail folding: the values that are masks.
    pub masks: u32,
    /// Its accesses under a mask.
    pub masked_accesses: u32,
    /// Its gathers and scatters.
    pub gathers: u32,
    /// Its compressing stores and expanding loads.
    pub packed_accesses: u32,
    /// Its reversals.
    pub reversals: u32,
    /// Its other recipes that move or combine lanes.
    pub cross_lane_ops: u32,
    /// Its recipes that run one lane at a time.
    pub replicated_ops: u32,

    /// The cycles of the longest chain from one scalar iteration to the next.
    pub carried_latency: f32,
    /// The cycles of the longest chain within one.
    pub body_latency: f32,
    /// Whether the loop can leave at an iteration that is not known in advance.
    pub exits_early: bool,
    /// The fewest iterations from a store to a load that reads what it wrote, if that happens.
    pub forwarding_distance: Option<u32>,
}

impl Profile {
    /// Looks at the loop of `problem`. Latencies are those of the machine in `setting`.
    pub fn new(problem: &Problem<'_>, setting: Setting<'_>) -> Self {
        let mut survey = Survey::new(problem.scalar, setting);
        let region = survey.region(problem.header);
        let scalar = Width::new(1, 1, setting.target.vector_bits());
        let mut profile = Self {
            bytes_per_iteration: traffic(&survey, problem.header),
            carried_latency: region.cycles.iter().map(|chain| chain.at(scalar)).fold(0.0, f32::max),
            body_latency: region.depth.at(scalar),
            exits_early: problem.exits_early,
            forwarding_distance: problem.forwarding_distance,
            ..Self::default()
        };
        for value in body(&survey, problem.header) {
            let recipe = &problem.scalar[value];
            if recipe.is_access() {
                profile.count_access(&survey, recipe);
            }
            if survey.pricer.motion(value) == Motion::Free && !matches!(recipe.op, Op::PtrAdd(_)) {
                profile.count_type(recipe.ty);
                profile.count_operation(&recipe.op);
            }
        }
        if let Some(sketch) = problem.sketches.first() {
            profile.count_vector_loop(sketch, setting);
        }
        profile
    }

    fn count_type(&mut self, ty: Type) {
        let count = match ty.bits() {
            _ if ty.is_ptr() => &mut self.i64_values,
            ..=32 if ty.is_float() => &mut self.f32_values,
            _ if ty.is_float() => &mut self.f64_values,
            ..=1 => return,
            2..=8 => &mut self.i8_values,
            9..=16 => &mut self.i16_values,
            17..=32 => &mut self.i32_values,
            _ => &mut self.i64_values,
        };
        *count += 1;
    }

    fn count_operation(&mut self, op: &Op) {
        use Binary::*;
        use Unary::*;
        let count = match op {
            Op::Binary(Add | Sub | UAddSat | SAddSat | USubSat | SSubSat | UAvg) => &mut self.int_adds,
            Op::Binary(Mul | UMulHi | SMulHi) => &mut self.int_multiplies,
            Op::Binary(UDiv | SDiv | URem | SRem) => &mut self.int_divides,
            Op::Binary(And | Or | Xor) => &mut self.logic_ops,
            Op::Binary(Shl | LShr | AShr) | Op::Ternary(Ternary::Fshl | Ternary::Fshr) => &mut self.shifts,
            Op::Unary(Ctpop | Ctlz | Cttz | Bswap | BitReverse) => &mut self.bit_ops,
            Op::Binary(FAdd | FSub) => &mut self.float_adds,
            Op::Binary(FMul) => &mut self.float_multiplies,
            Op::Ternary(_) => {
                self.float_adds += 1;
                &mut self.float_multiplies
            }
            Op::Binary(FDiv | FRem) | Op::Unary(Sqrt) => &mut self.float_divides,
            Op::Unary(Freeze) => return,
            Op::Unary(Abs | FAbs | FNeg) => &mut self.min_max_ops,
            Op::Binary(Pow) | Op::Unary(_) => &mut self.math_ops,
            Op::Binary(_) => &mut self.min_max_ops,
            Op::Compare(_) => &mut self.compares,
            Op::Select => &mut self.selects,
            Op::Cast(_) => &mut self.casts,
            Op::Opaque(_) => &mut self.calls,
            _ => return,
        };
        *count += 1;
    }

    fn count_access(&mut self, survey: &Survey<'_>, access: &Recipe) {
        let address = access.address();
        let size = u64::from(survey.plan.layout().bytes(AccessForm::of(survey.plan, access).1));
        match survey.pricer.motion(address) {
            Motion::Constant | Motion::Fixed => self.uniform_accesses += 1,
            Motion::Free => self.irregular_accesses += 1,
            Motion::Stepping => {
                let bytes = stride(survey, address);
                self.max_stride = self.max_stride.max(bytes.unwrap_or(0));
                self.consecutive_accesses += u32::from(bytes == Some(size));
                self.strided_accesses += u32::from(bytes != Some(size));
            }
        }
    }

    fn count_vector_loop(&mut self, sketch: &Sketch, setting: Setting<'_>) {
        let plan = &sketch.plan;
        let recipes = body(&Survey::new(plan, setting), sketch.unmasked);
        let recipes = || recipes.iter().map(|&value| &plan[value]);
        let data = recipes().map(|recipe| data_type(plan, recipe));
        let bits = data.filter(|ty| ty.is_vector() && !ty.is_bool() && !ty.is_ptr()).map(Type::bits);
        self.narrowest_bits = bits.clone().min().unwrap_or(0);
        self.widest_bits = bits.max().unwrap_or(0);
        for recipe in recipes() {
            self.masks += u32::from(recipe.ty.is_vector() && recipe.ty.is_bool());
            self.replicated_ops += u32::from(recipe.flags.contains(Flags::REPLICATE));
            let reads_vector = recipe.operands.iter().any(|&operand| plan.ty(operand).is_vector());
            match &recipe.op {
                Op::Load | Op::Store => {
                    let (form, _) = AccessForm::of(plan, recipe);
                    self.masked_accesses += u32::from(recipe.mask.is_some());
                    self.gathers += u32::from(form == AccessForm::Indexed);
                    self.packed_accesses += u32::from(form == AccessForm::Packed);
                }
                Op::Reverse => self.reversals += 1,
                Op::Phi | Op::Opaque(_) => {}
                op => self.cross_lane_ops += u32::from(reads_vector && !op.is_lanewise()),
            }
        }
    }
}

/// The recipes of the loop with this header.
fn body(survey: &Survey<'_>, header: Block) -> Vec<Value> {
    let id = survey.loops.headed_by(header).expect("the block heads a loop");
    survey.loops[id].blocks.iter().flat_map(|&block| survey.plan.recipes(block)).collect()
}

/// The type of what a recipe gives or stores.
fn data_type(plan: &Plan, recipe: &Recipe) -> Type {
    if recipe.is_access() { AccessForm::of(plan, recipe).1 } else { recipe.ty }
}
