//! Puts a concrete plan in the place of the region that it was imported from.
//!
//! Where the plan still holds a recipe as it was imported, the original instruction stays, so that
//! a remainder keeps all its metadata and debug records. Emission first only adds instructions,
//! which it can take back, and then [commits](commit) to them, which cannot fail.

mod commit;
mod fence;
mod kept;
mod lanes;
mod lanewise;
mod loops;
mod memory;
mod permute;
mod reduce;
mod weights;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vplan::ir::analysis::Cfg;
use vplan::ir::*;

use self::kept::Fate;
pub(crate) use self::kept::Snapshot;
use crate::Error;
use crate::host::{Blk, Builder, Opcode, Ty, Val};
use crate::import::invoke;
use crate::isa::Isa;
use crate::origin::{LiveIn, Origin};

/// Replaces the region with `plan`. On failure nothing has changed.
pub(crate) fn emit(
    plan: &Plan,
    origin: &Origin,
    before: &Snapshot,
    target: &dyn Target,
) -> Result<(), Error> {
    verify(plan)?;
    let cfg = Cfg::new(plan);
    let mut emitter = Emitter::new(plan, &cfg, origin, before, target);
    match catch_unwind(AssertUnwindSafe(|| emitter.build())) {
        Ok(Ok(())) => {
            emitter.commit();
            Ok(())
        }
        failure => {
            emitter.take_back();
            failure.unwrap_or_else(|panic| resume_unwind(panic))
        }
    }
}

struct Emitter<'a> {
    plan: &'a Plan,
    cfg: &'a Cfg,
    origin: &'a Origin,
    target: &'a dyn Target,
    isa: &'a Isa,
    b: Builder,
    /// Whether the plan's keys still name what they did at import.
    in_place: bool,
    fates: ValueMap<Fate>,
    values: ValueMap<Val>,
    blocks: BlockMap<Blk>,
    /// The instructions that the region had.
    originals: Vec<Val>,
    /// Those of them that are invokes, each with its new operands.
    invokes: Vec<(Val, Vec<Val>)>,
    /// The blocks outside the region that go to it, once for each edge.
    entering: Vec<Blk>,
    /// Each `Return` of a nest, by its exit, block and results.
    returns: Vec<(usize, Blk, Vec<Val>)>,
    /// The calls in the current block that take a scalable vector apart, by vector and factor.
    deinterleaved: FxHashMap<(Value, u32), Val>,
    /// The pointers that the current block has hidden from the optimizer.
    laundered: RefCell<FxHashMap<Val, Val>>,
    /// The constant vectors that have been put in memory.
    tables: FxHashMap<Val, Val>,
    /// The masked loads that must not be moved to their users.
    outlived: ValueSet,
    /// The bits in the longest fixed vector.
    widest: u32,
}

impl<'a> Emitter<'a> {
    fn new(
        plan: &'a Plan,
        cfg: &'a Cfg,
        origin: &'a Origin,
        before: &Snapshot,
        target: &'a dyn Target,
    ) -> Self {
        let in_place = origin.is_nest && before.is_of(plan);
        Self {
            plan,
            cfg,
            origin,
            target,
            isa: &origin.isa,
            b: Builder::new(origin.function),
            in_place,
            fates: if in_place { before.fates(plan, cfg, origin) } else { ValueMap::new() },
            values: ValueMap::with_capacity(plan.slots()),
            blocks: BlockMap::with_capacity(cfg.order().len()),
            originals: origin.region.iter().flat_map(|block| block.instructions()).collect(),
            entering: origin.region[0].predecessors().filter(|from| !origin.region.contains(from)).collect(),
            invokes: Vec::new(),
            returns: Vec::new(),
            deinterleaved: FxHashMap::default(),
            laundered: RefCell::default(),
            tables: FxHashMap::default(),
            outlived: fence::outlived_loads(plan, cfg),
            widest: 0,
        }
    }

    /// The original block that stays for `block`, if one does.
    fn kept_block(&self, block: Block) -> Option<Blk> {
        self.origin.blocks.get(block).copied().filter(|_| self.in_place)
    }

    fn build(&mut self) -> Result<(), Error> {
        // The nests before this one may have added phis since it was chosen.
        let mut unwinds = self.originals.iter().filter_map(|&it| Some(invoke::destinations(it)?[1]));
        if !unwinds.all(|unwind| invoke::is_hidden(unwind, &self.origin.region)) {
            return Err(self.invoke_fault());
        }
        for &block in self.cfg.order() {
            let fresh = || self.origin.region[0].insert_before(self.plan.block_name(block));
            self.blocks.insert(block, self.kept_block(block).unwrap_or_else(fresh));
        }
        self.bind_params();
        for &block in self.cfg.order() {
            self.build_block(block)?;
        }
        for &block in self.cfg.order() {
            self.plan
                .phis(block)
                .try_for_each(|phi| self.complete_phi(phi, block).ok_or_else(|| self.fault(phi)))?;
        }
        let invokes = self.originals.iter().filter(|it| it.is(Opcode::LLVMInvoke));
        let invokes = invokes.map(|&invoke| self.kept_invoke(invoke)).collect::<Option<_>>();
        self.invokes = invokes.ok_or_else(|| self.invoke_fault())?;
        self.mark_loops();
        Ok(())
    }

    /// An invoke of the region with the operands that it is to have, if it can stay where it is.
    fn kept_invoke(&self, invoke: Val) -> Option<(Val, Vec<Val>)> {
        let (value, _) = self.fates.iter().find(|&(_, &fate)| fate == Fate::Kept(invoke))?;
        let jumps = self.plan.next(value).is_some_and(|next| self.plan[next].op == Op::Jump);
        let operands = self.plan[value].operands.iter().map(|&operand| self.value(operand));
        jumps.then(|| operands.collect::<Option<_>>()).flatten().map(|operands| (invoke, operands))
    }

    fn invoke_fault(&self) -> Error {
        Error::Inexpressible { function: self.plan.name().to_owned(), recipe: "invoke".into() }
    }

    fn fault(&self, value: Value) -> Error {
        Error::Inexpressible { function: self.plan.name().to_owned(), recipe: self.plan.describe(value) }
    }

    /// Erases everything that [`Self::build`] added.
    fn take_back(&self) {
        let originals: FxHashSet<_> = self.originals.iter().collect();
        let all: Vec<_> = self.blocks.values().flat_map(|block| block.instructions()).collect();
        all.iter().rev().filter(|added| !originals.contains(added)).for_each(|added| added.erase(None));
        self.blocks
            .iter()
            .filter(|&(ours, _)| self.kept_block(ours).is_none())
            .for_each(|(_, block)| block.erase());
    }

    fn bind_params(&mut self) {
        let entry = self.blocks[self.plan.entry()];
        for (param, &live_in) in self.plan.params().zip(&self.origin.params) {
            let value = match live_in {
                LiveIn::Value(value) => value,
                _ if self.plan.users(param).all(|user| self.fate(user) != Fate::Emitted) => continue,
                LiveIn::Entering(phi) => {
                    self.b.go_to(entry, entry.instructions().next());
                    let first = self.b.phi(phi.ty());
                    let entering = phi.incoming().filter(|(from, _)| self.entering.contains(from));
                    entering.for_each(|(from, value)| first.add_incoming(from, value));
                    first
                }
                LiveIn::Errno => {
                    self.b.go_to(entry, None);
                    self.b.errno_address()
                }
                LiveIn::Offset { object, pointer } => {
                    self.b.go_to(entry, None);
                    let ty = self.ty(self.plan.ty(param));
                    let [pointer, object] =
                        [pointer, object].map(|at| self.b.cast(Opcode::LLVMPtrToInt, at, ty));
                    self.b.binary(Opcode::LLVMSub, pointer, object)
                }
            };
            self.values.insert(param, value);
        }
    }

    fn fate(&self, value: Value) -> Fate {
        self.fates.get(value).copied().unwrap_or(Fate::Emitted)
    }

    /// New instructions go in among those that stay: phis first, the rest as early as they can,
    /// and the terminator after the old one.
    fn build_block(&mut self, block: Block) -> Result<(), Error> {
        let theirs = self.blocks[block];
        let is_kept = self.kept_block(block).is_some();
        let first = theirs.instructions().next().filter(|_| is_kept);
        let mut next = theirs.instructions().find(|at| is_kept && !at.is(Opcode::LLVMPHI));
        self.deinterleaved.clear();
        self.laundered.get_mut().clear();
        for value in self.plan.recipes(block) {
            let recipe = &self.plan[value];
            let result = match self.fate(value) {
                Fate::Absorbed => continue,
                Fate::Kept(original) => {
                    next = if is_kept { original.next() } else { next };
                    original
                }
                Fate::Emitted => {
                    let anchor = if recipe.op == Op::Phi { first } else { next };
                    self.b.go_to(theirs, anchor.filter(|_| !recipe.op.is_terminator()));
                    self.b.set_location(recipe.source.and_then(|source| self.origin.site(source)?.location));
                    self.recipe(value)
                        .and_then(|result| self.fenced(value, result))
                        .ok_or_else(|| self.fault(value))?
                }
            };
            self.values.insert(value, result);
        }
        Ok(())
    }

    /// The instructions for one recipe, if LLVM has any.
    fn recipe(&mut self, value: Value) -> Option<Val> {
        let recipe = &self.plan[value];
        if recipe.ty.lanes().is_some_and(Lanes::is_symbolic) {
            return None;
        }
        self.widest = self.widest.max(recipe.ty.fixed_lanes().unwrap_or(0) * recipe.ty.bits());
        if recipe.op == Op::Phi {
            return Some(self.b.phi(self.ty(recipe.ty)).with_flags(recipe.flags));
        }
        let mut operands = SmallVec::<[Val; 4]>::new();
        for &operand in &recipe.operands {
            operands.push(self.operand(operand)?);
        }
        match recipe.op {
            Op::Load | Op::Store => self.access(recipe, &operands),
            Op::Opaque(ref opaque) => self.opaque(recipe, opaque, &operands),
            Op::Reduce(op) => self.reduce(recipe, op, operands[0], operands[1]),
            Op::Partial(term) => self.partial(recipe, term, &operands),
            Op::CountTrue => self.count_true(recipe, operands[0]),
            Op::FirstTrue => self.first_true(recipe, operands[0]),
            Op::Permute => self.permute(recipe, operands[0], operands[1]),
            ref op if op.is_terminator() => self.terminator(value, &operands),
            ref op if op.is_lanewise() => self.lanewise(recipe, &operands),
            _ => self.across_lanes(recipe, &operands),
        }
    }

    fn terminator(&mut self, value: Value, operands: &[Val]) -> Option<Val> {
        let recipe = &self.plan[value];
        let to = |position: usize| self.blocks[recipe.blocks[position]];
        let terminator = match recipe.op {
            Op::Jump => return Some(self.b.jump(to(0))),
            Op::Branch => self.b.branch(operands[0], to(0), to(1)),
            Op::Switch(ref cases) => {
                self.b.switch(operands[0], to(0), cases.iter().copied().zip((1..).map(to)))
            }
            Op::Return(exit) if self.origin.is_nest => {
                let here = self.blocks[self.plan.block_of(value)?];
                self.returns.push((exit as usize, here, operands.to_vec()));
                self.b.jump(self.origin.exits.get(exit as usize)?.to)
            }
            Op::Return(_) => self.b.ret(operands.first().copied()),
            Op::Trap(_) => self.call("trap", Type::VOID, &[]).map(|_| self.b.unreachable())?,
            _ => self.b.unreachable(),
        };
        let original = self.origin.values.get(value).filter(|_| self.in_place);
        if let Some(&original) = original.filter(|it| it.operands().count() == terminator.operands().count())
        {
            terminator.copy_metadata(original);
        } else if recipe.op == Op::Branch {
            self.weigh_cold_edge(terminator, &recipe.blocks);
        }
        Some(terminator)
    }

    fn complete_phi(&self, phi: Value, block: Block) -> Option<()> {
        for (from, value) in self.plan[phi].incoming().filter(|&(from, _)| self.cfg.is_reachable(from)) {
            for _ in self.plan.successors(from).iter().filter(|&&to| to == block) {
                self.values[phi].add_incoming(self.blocks[from], self.value(value)?);
            }
        }
        Some(())
    }
}

/// Types, constants and calls, for every kind of recipe.
impl Emitter<'_> {
    fn ty(&self, ty: Type) -> Ty {
        self.origin.types.emit(ty)
    }

    /// [`Self::value`], making each constant only once.
    fn operand(&mut self, value: Value) -> Option<Val> {
        if let Some(&known) = self.values.get(value) {
            return Some(known);
        }
        self.value(value).inspect(|&constant| _ = self.values.insert(value, constant))
    }

    fn value(&self, value: Value) -> Option<Val> {
        let ty = self.plan.ty(value);
        match &self.plan[value].op {
            _ if ty.lanes().is_some_and(Lanes::is_symbolic) => None,
            Op::Const(bits) => Some(self.constant(ty, *bits)),
            Op::Poison => Some(self.ty(ty).poison()),
            Op::ConstVector(lanes) => Some(Val::vector(lanes.iter().map(|lane| match lane {
                Some(bits) => self.constant(ty.element(), *bits),
                None => self.ty(ty.element()).poison(),
            }))),
            _ => self.values.get(value).copied(),
        }
    }

    /// The recipe's mask, or one with every lane of `data` active.
    fn mask(&self, recipe: &Recipe, data: Type) -> Option<Val> {
        recipe.mask.map_or_else(|| Some(self.constant(data.mask(), 1)), |mask| self.value(mask))
    }

    /// The low bits of `bits` in every lane.
    fn constant(&self, ty: Type, bits: u64) -> Val {
        match ty {
            _ if bits == 0 => self.ty(ty).zero(),
            _ if ty.is_vector() => self.b.splat(self.ty(ty), self.constant(ty.element(), bits)),
            Type::PTR => self.b.cast(Opcode::LLVMIntToPtr, self.constant(Type::I64, bits), self.ty(ty)),
            _ => self.ty(ty).constant(truncate(bits, ty.bits())),
        }
    }

    /// Calls the intrinsic `llvm.NAME`.
    fn call(&self, name: &str, result: Type, arguments: &[Val]) -> Option<Val> {
        self.b.intrinsic(name, self.ty(result), arguments)
    }
}
