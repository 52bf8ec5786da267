//! Making recipes: the [`Emit`] vocabulary, and a [`Builder`] that speaks it at a place in a plan.

use std::cmp::Ordering;

use super::*;

/// Somewhere to put new recipes. The methods work out each recipe's type from its operands.
pub trait Emit {
    /// The plan being built.
    fn plan(&self) -> &Plan;

    /// The plan being built, to change.
    fn plan_mut(&mut self) -> &mut Plan;

    /// Adds a recipe, and returns a value that equals its result.
    fn emit(&mut self, recipe: Recipe) -> Value;

    /// The type of a value.
    fn ty(&self, value: Value) -> Type {
        self.plan().ty(value)
    }

    /// A recipe with no mask or flags.
    fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit(Recipe::new(op, ty, operands))
    }

    /// The constant with the low bits of `bits` in every lane.
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.plan_mut().constant(ty, bits)
    }

    /// The integer `value` in every lane.
    fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, value as u64)
    }

    /// The `f32` or `f64` nearest to `value` in every lane.
    fn float(&mut self, ty: Type, value: f64) -> Value {
        match ty.scalar() {
            Scalar::F32 => self.constant(ty, (value as f32).to_bits().into()),
            Scalar::F64 => self.constant(ty, value.to_bits()),
            other => panic!("{other} is neither f32 nor f64"),
        }
    }

    /// Poison.
    fn poison(&mut self, ty: Type) -> Value {
        self.plan_mut().intern(Op::Poison, ty)
    }

    /// An operation on one operand.
    fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.op(Op::Unary(op), self.ty(x), &[x])
    }

    /// An operation on two operands.
    fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.binary_with(op, x, y, Flags::empty())
    }

    /// An operation on two operands, with flags.
    fn binary_with(&mut self, op: Binary, x: Value, y: Value, flags: Flags) -> Value {
        self.emit(Recipe::new(Op::Binary(op), self.ty(x), &[x, y]).with_flags(flags))
    }

    /// An operation on `x` and an integer constant.
    fn binary_int(&mut self, op: Binary, x: Value, y: i64) -> Value {
        let y = self.int(self.ty(x), y);
        self.binary(op, x, y)
    }

    /// Every bit of `x` flipped.
    fn not(&mut self, x: Value) -> Value {
        self.binary_int(Binary::Xor, x, -1)
    }

    /// A comparison.
    fn compare(&mut self, predicate: Predicate, x: Value, y: Value) -> Value {
        self.op(Op::Compare(predicate), self.ty(x).mask(), &[x, y])
    }

    /// A comparison with an integer constant.
    fn compare_int(&mut self, predicate: Predicate, x: Value, y: i64) -> Value {
        let y = self.int(self.ty(x), y);
        self.compare(predicate, x, y)
    }

    /// `x` where `condition` holds, and `y` elsewhere.
    fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.op(Op::Select, self.ty(x), &[condition, x, y])
    }

    /// `outer && inner`, as a select: `inner` may be poison where `outer` is false.
    fn and_then(&mut self, outer: Value, inner: Value) -> Value {
        let no = self.constant(self.ty(inner), 0);
        self.select(outer, inner, no)
    }

    /// The lanes active under both masks, where `None` stands for all lanes.
    fn nest_masks(&mut self, outer: Option<Value>, inner: Option<Value>) -> Option<Value> {
        match (outer, inner) {
            (Some(outer), Some(inner)) => Some(self.and_then(outer, inner)),
            _ => outer.or(inner),
        }
    }

    /// Each lane of `x` converted to the lane type of `to`.
    fn cast(&mut self, cast: Cast, x: Value, to: Type) -> Value {
        self.op(Op::Cast(cast), self.ty(x).with_element(to), &[x])
    }

    /// The integers `x` extended or truncated to the lane type of `to`.
    fn resize(&mut self, x: Value, to: Type, signed: bool) -> Value {
        match to.bits().cmp(&self.ty(x).bits()) {
            Ordering::Equal => x,
            Ordering::Less => self.cast(Cast::Trunc, x, to),
            Ordering::Greater => self.cast(if signed { Cast::SExt } else { Cast::ZExt }, x, to),
        }
    }

    /// The bits of `x` as type `to`.
    fn bitcast(&mut self, x: Value, to: Type) -> Value {
        if self.ty(x) == to { x } else { self.op(Op::Cast(Cast::Bitcast), to, &[x]) }
    }

    /// `pointer` plus `index` times `scale` bytes.
    fn ptr_add(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        self.op(Op::PtrAdd(scale), self.ty(pointer), &[pointer, index])
    }

    /// A load that assumes no alignment.
    fn load(&mut self, ty: Type, address: Value) -> Value {
        self.op(Op::Load, ty, &[address])
    }

    /// A store that assumes no alignment.
    fn store(&mut self, address: Value, value: Value) -> Value {
        self.op(Op::Store, Type::VOID, &[address, value])
    }

    /// The number `lanes`, as an integer of type `ty`.
    fn lane_count(&mut self, lanes: Lanes, ty: Type) -> Value {
        match lanes.as_fixed() {
            Some(count) => self.constant(ty, count.into()),
            None => self.op(Op::LaneCount(lanes), ty, &[]),
        }
    }

    /// The scalar `x` in each of `lanes` lanes.
    fn splat(&mut self, x: Value, lanes: Lanes) -> Value {
        let ty = self.ty(x).with_lanes(lanes);
        match self.plan()[x].op {
            Op::Const(bits) => self.constant(ty, bits),
            Op::Poison => self.poison(ty),
            _ => self.op(Op::Splat, ty, &[x]),
        }
    }

    /// One lane of a vector.
    fn extract(&mut self, vector: Value, lane: Value) -> Value {
        self.op(Op::Extract, self.ty(vector).element(), &[vector, lane])
    }

    /// The lane at a constant position.
    fn extract_at(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.constant(Type::I64, lane.into());
        self.extract(vector, lane)
    }

    /// `vector` with `x` in the lane at a constant position.
    fn insert_at(&mut self, vector: Value, x: Value, lane: u32) -> Value {
        let lane = self.constant(Type::I64, lane.into());
        self.op(Op::Insert, self.ty(vector), &[vector, x, lane])
    }

    /// The lanes at `positions` in `x` followed by `y`.
    fn shuffle(&mut self, x: Value, y: Value, positions: &[Option<u32>]) -> Value {
        let ty = self.ty(x).with_lanes(Lanes::fixed(positions.len() as u32));
        self.op(Op::Shuffle(positions.into()), ty, &[x, y])
    }

    /// `start` combined with every lane of `x`.
    fn reduce(&mut self, op: Binary, start: Value, x: Value, flags: Flags) -> Value {
        self.emit(Recipe::new(Op::Reduce(op), self.ty(start), &[start, x]).with_flags(flags))
    }

    /// Whether any lane of `mask` is true.
    fn any(&mut self, mask: Value) -> Value {
        let no = self.constant(Type::BOOL, 0);
        self.reduce(Binary::Or, no, mask, Flags::empty())
    }

    /// Ends the block with a jump.
    fn jump(&mut self, to: Block) {
        self.emit(Recipe::new(Op::Jump, Type::VOID, &[]).with_blocks(&[to]));
    }

    /// Ends the block with a two-way branch.
    fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.emit(Recipe::new(Op::Branch, Type::VOID, &[condition]).with_blocks(&[if_true, if_false]));
    }

    /// Ends the block by returning from the function.
    fn ret(&mut self, results: &[Value]) {
        self.op(Op::Return(0), Type::VOID, results);
    }
}

/// Adds recipes, exactly as given, at a place in a plan.
#[derive(Debug)]
pub struct Builder<'p> {
    plan: &'p mut Plan,
    block: Block,
    anchor: Option<Value>,
    source: Option<Source>,
}

impl<'p> Builder<'p> {
    /// Builds at the end of `block`, before its terminator if it has one.
    #[inline]
    pub fn at_end(plan: &'p mut Plan, block: Block) -> Self {
        let anchor = plan.terminator(block);
        Self { plan, block, anchor, source: None }
    }

    /// Builds just before the recipe `anchor`, whose source tag the new recipes get.
    pub fn before(plan: &'p mut Plan, anchor: Value) -> Self {
        let block = plan.block_of(anchor).expect("parameters and constants stand in no block");
        let source = plan[anchor].source;
        Self { plan, block, anchor: Some(anchor), source }
    }

    /// The block being built.
    pub fn block(&self) -> Block {
        self.block
    }

    /// Goes on at the end of `block`, before its terminator if it has one.
    pub fn switch_to(&mut self, block: Block) {
        (self.block, self.anchor) = (block, self.plan.terminator(block));
    }

    /// The tag for new recipes that bring none.
    pub fn source(&self) -> Option<Source> {
        self.source
    }

    /// Sets the tag for new recipes that bring none.
    pub fn set_source(&mut self, source: Option<Source>) {
        self.source = source;
    }

    /// Adds a block, without going there.
    pub fn add_block(&mut self, name: &'static str) -> Block {
        self.plan.add_block(name)
    }

    /// Adds a phi after the block's others. [`Plan::add_incoming`] gives it further operands.
    pub fn phi(&mut self, ty: Type, incoming: &[(Block, Value)]) -> Value {
        let mut phi = Recipe::new(Op::Phi, ty, &[]).with_source(self.source);
        phi.blocks.extend(incoming.iter().map(|&(block, _)| block));
        phi.operands.extend(incoming.iter().map(|&(_, value)| value));
        self.plan.add_phi(self.block, phi)
    }
}

impl Emit for Builder<'_> {
    fn plan(&self) -> &Plan {
        self.plan
    }

    fn plan_mut(&mut self) -> &mut Plan {
        self.plan
    }

    #[inline]
    fn emit(&mut self, mut recipe: Recipe) -> Value {
        if recipe.op.is_constant() {
            return self.plan.intern(recipe.op, recipe.ty);
        }
        recipe.source = recipe.source.or(self.source);
        match self.anchor {
            Some(anchor) => self.plan.insert_before(anchor, recipe),
            None => self.plan.append(self.block, recipe),
        }
    }
}
