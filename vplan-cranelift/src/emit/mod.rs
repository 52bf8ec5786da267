//! Concrete plans to CLIF: blocks, edges and values.
//!
//! Every value is held in one CLIF value:
//!
//! | plan type | held as |
//! | --- | --- |
//! | `iN` | the next CLIF integer, zero-extended |
//! | `ptr` | `i64` |
//! | a vector of up to 128 bits | the low lanes of a 128-bit vector |
//! | `<n x i1>` | `n` integer lanes that fill 128 bits, each all ones or all zeros |

mod calls;
mod memory;
mod scalar;
mod shuffle;
mod vector;

use std::num::NonZeroU8;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self as clif, BlockArg, Endianness, Function, InsertBuilder, InstBuilder, MemFlagsData, Opcode, TrapCode,
    types,
};
use cranelift_codegen::isa::TargetIsa;
use smallvec::SmallVec;
use vplan::ir::analysis::Cfg;
use vplan::ir::{Block, BlockMap, Op, Plan, Recipe, Scalar, Type, Value, ValueMap};

#[cfg(feature = "jit")]
pub(crate) use self::calls::MATH;
use crate::import::Handles;

/// The bits in a vector register.
const REGISTER_BITS: u32 = 128;

/// A plan holds something that CLIF cannot say.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Cranelift has no form for `{0}`")]
pub struct EmitError(pub(crate) String);

/// What a `return` recipe becomes.
#[derive(Clone, Copy)]
pub(crate) enum Leave {
    Return,
    /// A jump with the results, and then the exit's number if `numbered`.
    To {
        block: clif::Block,
        numbered: bool,
    },
}

pub(crate) struct Emitter<'a> {
    cursor: FuncCursor<'a>,
    isa: &'a dyn TargetIsa,
    is_x86: bool,
    plan: &'a Plan,
    /// Present if the plan was imported from the function that it is emitted into.
    handles: Option<&'a Handles>,
    leave: Leave,
    values: ValueMap<clif::Value>,
    blocks: BlockMap<clif::Block>,
}

/// The CLIF type that holds a value of type `ty`.
pub(crate) fn held_as(ty: Type) -> Option<clif::Type> {
    let lane = match ty.scalar() {
        Scalar::Int(_) | Scalar::Ptr => clif::Type::int(ty.bits().next_power_of_two().max(8) as u16)?,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
        _ => return None,
    };
    if !ty.is_vector() {
        return Some(lane);
    }
    match ty.fixed_lanes()? {
        lanes @ (2 | 4 | 8 | 16) if ty.is_bool() => {
            clif::Type::int((REGISTER_BITS / lanes) as u16)?.by(lanes)
        }
        lanes if ty.bits() == lane.bits() && lanes * ty.bits() <= REGISTER_BITS => {
            lane.by(REGISTER_BITS / ty.bits())
        }
        _ => None,
    }
}

impl EmitError {
    pub(crate) fn of(what: impl ToString) -> Self {
        Self(what.to_string())
    }
}

/// Blocks and edges.
impl<'a> Emitter<'a> {
    pub(crate) fn new(
        func: &'a mut Function,
        isa: &'a dyn TargetIsa,
        plan: &'a Plan,
        handles: Option<&'a Handles>,
        leave: Leave,
    ) -> Self {
        let (values, blocks) =
            (ValueMap::with_capacity(plan.slots()), BlockMap::with_capacity(plan.blocks().len()));
        let is_x86 = isa.name() == "x64";
        Self { cursor: FuncCursor::new(func), isa, is_x86, plan, handles, leave, values, blocks }
    }

    /// Emits the plan from the empty block `start` on, and lays its other blocks out after that.
    pub(crate) fn run(mut self, start: clif::Block, arguments: &[clif::Value]) -> Result<(), EmitError> {
        let plan = self.plan;
        let unsupported = |value| EmitError::of(plan.describe(value));
        self.values.extend(plan.params().zip(arguments.iter().copied()));
        self.blocks.insert(plan.entry(), start);
        let cfg = Cfg::new(plan);
        let mut last = start;
        for &block in &cfg.order()[1..] {
            if cfg
                .predecessors(block)
                .iter()
                .all(|&from| self.guarding_trap(from).is_some_and(|(to, _)| to == block))
            {
                continue;
            }
            last = self.block_after(last);
            self.blocks.insert(block, last);
            if plan.hints(block).cold {
                self.cursor.func.layout.set_cold(last);
            }
            for phi in plan.phis(block) {
                let ty = held_as(plan.ty(phi)).ok_or_else(|| unsupported(phi))?;
                self.values.insert(phi, self.cursor.func.dfg.append_block_param(last, ty));
            }
        }
        for &block in cfg.order() {
            let Some(&place) = self.blocks.get(block) else { continue };
            self.cursor.goto_bottom(place);
            for value in plan.recipes(block).skip_while(|&value| plan[value].op == Op::Phi) {
                self.recipe(block, value).ok_or_else(|| unsupported(value))?;
            }
        }
        Ok(())
    }

    fn block_after(&mut self, previous: clif::Block) -> clif::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.insert_block_after(block, previous);
        block
    }

    /// If `block` ends in a branch one side of which only traps, that side and its code.
    fn guarding_trap(&self, block: Block) -> Option<(Block, TrapCode)> {
        let branch = &self.plan[self.plan.terminator(block)?];
        let (Op::Branch, &[a, b]) = (&branch.op, &branch.blocks[..]) else { return None };
        [a, b].into_iter().filter(|_| a != b).find_map(|side| {
            match self.plan[self.plan.recipes(side).next()?].op {
                Op::Trap(code) => Some((side, trap_code(code))),
                _ => None,
            }
        })
    }

    fn recipe(&mut self, block: Block, value: Value) -> Option<()> {
        let recipe = &self.plan[value];
        if let Some(source) = recipe.source.filter(|_| self.handles.is_some()) {
            self.cursor.set_srcloc(self.cursor.func.srcloc(crate::inst_of(source)));
        }
        let result = match &recipe.op {
            _ if recipe.mask.is_some() => return None,
            op if op.is_terminator() => return self.terminator(block, recipe),
            Op::PtrAdd(_) if self.is_only_an_offset(value) => return Some(()),
            Op::Part(1) if self.is_only_widened(value) => self.value(recipe.first())?,
            Op::Store => return self.store(recipe),
            Op::Load => self.load(recipe)?,
            Op::Opaque(opaque) if self.handles.is_some() => match self.copy(opaque, recipe)? {
                Some(result) => result,
                None => return Some(()),
            },
            Op::Opaque(opaque) if recipe.ty == Type::VOID => {
                return self.call(&opaque.name, recipe).map(drop);
            }
            Op::Opaque(opaque) => self.call(&opaque.name, recipe)??,
            _ if let Some(name) = calls::math_function(recipe) => self.call(&name, recipe)??,
            _ => self.compute(recipe)?,
        };
        self.values.insert(value, result);
        (held_as(recipe.ty)? == self.type_of(result)).then_some(())
    }

    fn terminator(&mut self, from: Block, recipe: &Recipe) -> Option<()> {
        let operands = self.operands(recipe)?;
        match (&recipe.op, self.guarding_trap(from)) {
            (Op::Jump, _) => self.jump(from, recipe.blocks[0])?,
            (Op::Branch, Some((trap, code))) if trap == recipe.blocks[0] => {
                self.ins().trapnz(operands[0], code);
                self.jump(from, recipe.blocks[1])?;
            }
            (Op::Branch, Some((_, code))) => {
                self.ins().trapz(operands[0], code);
                self.jump(from, recipe.blocks[0])?;
            }
            (Op::Branch, None) => {
                let (yes, no) = (self.edge(from, recipe.blocks[0])?, self.edge(from, recipe.blocks[1])?);
                self.ins().brif(operands[0], yes.0, &yes.1, no.0, &no.1);
            }
            (Op::Switch(cases), _) => self.switch(from, operands[0], cases, &recipe.blocks)?,
            (&Op::Return(exit), _) => match self.leave {
                Leave::Return => _ = self.ins().return_(&operands),
                Leave::To { block, numbered } => {
                    let number = numbered.then(|| self.int(types::I32, exit.into()));
                    let arguments: Vec<BlockArg> =
                        operands.into_iter().chain(number).map(Into::into).collect();
                    self.ins().jump(block, &arguments);
                }
            },
            (&Op::Trap(code), _) => _ = self.ins().trap(trap_code(code)),
            _ => _ = self.ins().trap(trap_code(0)),
        }
        Some(())
    }

    fn jump(&mut self, from: Block, to: Block) -> Option<()> {
        let (to, arguments) = self.edge(from, to)?;
        self.ins().jump(to, &arguments);
        Some(())
    }

    /// A jump table if the cases count up from 0, and else a chain of tests.
    fn switch(&mut self, from: Block, x: clif::Value, cases: &[u64], targets: &[Block]) -> Option<()> {
        let ty = self.type_of(x);
        if ty == types::I32 && cases.iter().copied().eq(0..cases.len() as u64) {
            let calls = targets.iter().map(|&to| {
                let (to, arguments) = self.edge(from, to)?;
                Some(self.cursor.func.dfg.block_call(to, &arguments))
            });
            let calls: Vec<_> = calls.collect::<Option<_>>()?;
            let table = self.cursor.func.create_jump_table(clif::JumpTableData::new(calls[0], &calls[1..]));
            self.ins().br_table(x, table);
            return Some(());
        }
        for (&case, &to) in cases.iter().zip(&targets[1..]) {
            let (case, (to, arguments)) = (self.int(ty, case), self.edge(from, to)?);
            let matches = self.ins().icmp(IntCC::Equal, x, case);
            let next = self.block_after(self.cursor.current_block()?);
            self.ins().brif(matches, to, &arguments, next, &[]);
            self.cursor.goto_bottom(next);
        }
        self.jump(from, targets[0])
    }

    fn edge(&mut self, from: Block, to: Block) -> Option<(clif::Block, SmallVec<[BlockArg; 8]>)> {
        let plan = self.plan;
        let arguments =
            plan.phis(to).map(|phi| Some(BlockArg::from(self.value(plan[phi].incoming_from(from)?)?)));
        let arguments = arguments.collect::<Option<_>>()?;
        Some((self.blocks[to], arguments))
    }
}

/// Values and instructions.
impl<'a> Emitter<'a> {
    fn ins(&mut self) -> InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// What holds `value`. A constant is made anew at each use, as Cranelift expects.
    fn value(&mut self, value: Value) -> Option<clif::Value> {
        let Recipe { op, ty, .. } = &self.plan[value];
        let lanes: &[Option<u64>] = match op {
            Op::Const(bits) => &[Some(*bits)],
            Op::Poison => &[None],
            Op::ConstVector(lanes) => lanes,
            _ => return self.values.get(value).copied(),
        };
        let bits = |lane: usize| match lanes[lane % lanes.len()].unwrap_or(0) {
            truth if ty.is_bool() && ty.is_vector() => truth.wrapping_neg(),
            bits => bits,
        };
        Some(self.constant(held_as(*ty)?, bits))
    }

    fn operands(&mut self, recipe: &Recipe) -> Option<SmallVec<[clif::Value; 4]>> {
        recipe.operands.iter().map(|&operand| self.value(operand)).collect()
    }

    fn constant(&mut self, ty: clif::Type, lane: impl Fn(usize) -> u64) -> clif::Value {
        match ty {
            types::F32 => self.ins().f32const(clif::immediates::Ieee32::with_bits(lane(0) as u32)),
            types::F64 => self.ins().f64const(clif::immediates::Ieee64::with_bits(lane(0))),
            _ if !ty.is_vector() => self.ins().iconst(ty, vplan::ir::truncate(lane(0), ty.bits()) as i64),
            _ => {
                let size = ty.lane_bits() as usize / 8;
                let bytes: [u8; 16] =
                    std::array::from_fn(|byte| lane(byte / size).to_le_bytes()[byte % size]);
                let handle = self.cursor.func.dfg.constants.insert(bytes[..].into());
                self.ins().vconst(ty, handle)
            }
        }
    }

    /// `bits` in every lane.
    fn int(&mut self, ty: clif::Type, bits: u64) -> clif::Value {
        self.constant(ty, |_| bits)
    }

    fn unary(&mut self, opcode: Opcode, controlling: clif::Type, x: clif::Value) -> clif::Value {
        let (inst, dfg) = self.ins().Unary(opcode, controlling, x);
        dfg.first_result(inst)
    }

    fn binary(&mut self, opcode: Opcode, x: clif::Value, y: clif::Value) -> clif::Value {
        let ty = self.type_of(x);
        let (inst, dfg) = self.ins().Binary(opcode, ty, x, y);
        dfg.first_result(inst)
    }

    /// The bits of `x` as type `ty`.
    fn reinterpret(&mut self, x: clif::Value, ty: clif::Type) -> clif::Value {
        match self.type_of(x) {
            from if from == ty => x,
            from if from.lane_count() == ty.lane_count() => self.ins().bitcast(ty, MemFlagsData::new(), x),
            _ => self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), x),
        }
    }
}

/// CLIF's code for a plan's, which is the same number if CLIF has it.
fn trap_code(code: u32) -> TrapCode {
    u8::try_from(code).ok().and_then(NonZeroU8::new).map_or(TrapCode::unwrap_user(1), TrapCode::from_raw)
}
