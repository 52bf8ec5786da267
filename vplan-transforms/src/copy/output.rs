//! The output plan while it grows, and the handle through which reducers add to it.

use smallvec::SmallVec;
use vplan_core::{Block, BlockMap, Builder, Emit, Op, Plan, Recipe, Source, Type, Value};

use super::{Input, Old, OldBlock};

/// What is known of an output block.
#[derive(Debug, Default)]
pub(super) struct Place {
    /// The blocks that go to it so far, each once.
    pub(super) predecessors: SmallVec<[Block; 2]>,
    /// The input block whose copy starts here.
    pub(super) original: Option<Block>,
    /// Once it has been entered: its parent and its depth in the dominator tree.
    dominator: Option<(Block, usize)>,
}

/// A table from the values of the input plan to those of the output plan.
#[derive(Debug)]
pub(super) struct Copies(Vec<Option<Value>>);

impl Copies {
    #[inline]
    pub(super) fn insert(&mut self, old: Value, new: Value) {
        self.0[old.slot()] = Some(new);
    }
}

impl std::ops::Index<Value> for Copies {
    type Output = Value;

    #[inline]
    fn index(&self, old: Value) -> &Value {
        self.0[old.slot()].as_ref().expect("an operand is copied before its user")
    }
}

/// The state of a copying pass.
#[derive(Debug)]
pub(super) struct Output {
    pub(super) plan: Plan,
    /// The block being built.
    pub(super) block: Block,
    /// Its terminator, if it had one when it was entered: new recipes then go before that.
    anchor: Option<Value>,
    /// The input recipe being copied, and its source tag.
    pub(super) origin: (Value, Option<Source>),
    /// For each input value that has been copied, the output value.
    pub(super) values: Copies,
    /// For each input block, where its copy starts.
    pub(super) blocks: BlockMap<Block>,
    pub(super) places: BlockMap<Place>,
    /// The new edges whose phis still need operands: from an output block to an input block.
    pub(super) open_edges: Vec<(Block, Block)>,
    /// The blocks that dominate the one being built, from the entry down to itself.
    path: Vec<Block>,
}

impl Output {
    /// An output with a block for each one of `input`, that starts in the entry.
    pub(super) fn new(input: &Input<'_>) -> Self {
        let mut plan = input.plan.empty_like();
        let (entry, count) = (plan.entry(), input.plan.blocks().len());
        plan.reserve(2 * input.plan.size(), count);
        let (mut blocks, mut places) = (BlockMap::with_capacity(2 * count), BlockMap::with_capacity(count));
        for &old in input.cfg.order() {
            let new = if old == input.plan.entry() { entry } else { plan.add_block_like(input.plan, old) };
            let dominator = (new == entry).then_some((entry, 0));
            blocks.insert(old, new);
            places.insert(new, Place { original: Some(old), dominator, ..Place::default() });
        }
        if input.plan.block_name(input.plan.entry()) != plan.block_name(entry) {
            plan.set_block_name(entry, input.plan.block_name(input.plan.entry()).to_owned());
        }
        let (values, origin) = (Copies(vec![None; input.plan.slots()]), Default::default());
        let mut path = Vec::with_capacity(count);
        path.push(entry);
        Self {
            plan,
            block: entry,
            anchor: None,
            origin,
            values,
            blocks,
            places,
            open_edges: Vec::new(),
            path,
        }
    }

    fn dominator(&self, block: Block) -> (Block, usize) {
        self.places[block].dominator.expect("a block that has been entered")
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let deeper = if self.dominator(a).1 >= self.dominator(b).1 { &mut a } else { &mut b };
            *deeper = self.dominator(*deeper).0;
        }
        a
    }

    /// Goes on in `block`. The first time, all edges to it but back edges must be in place.
    pub(super) fn switch_to(&mut self, block: Block, input: &Input<'_>) {
        if block == self.block {
            self.anchor = self.plan.terminator(block);
            return;
        }
        let place = &self.places[block];
        if place.dominator.is_none() {
            let known = place.predecessors.iter().copied().reduce(|a, b| self.common_dominator(a, b));
            let has_side_entry =
                !input.is_reducible() && place.original.is_some_and(|old| input.is_revisited(old));
            let parent = known.filter(|_| !has_side_entry).unwrap_or(self.plan.entry());
            self.places[block].dominator = Some((parent, self.dominator(parent).1 + 1));
        }
        self.block = block;
        self.anchor = self.plan.terminator(block);
        self.path.resize(self.dominator(block).1 + 1, Block::default());
        let mut ancestor = block;
        while self.path[self.dominator(ancestor).1] != ancestor {
            let (parent, depth) = self.dominator(ancestor);
            self.path[depth] = ancestor;
            ancestor = parent;
        }
    }

    #[inline]
    fn append(&mut self, mut recipe: Recipe) -> Value {
        recipe.source = recipe.source.or(self.origin.1);
        for &to in &recipe.blocks {
            let place = &mut self.places[to];
            if place.predecessors.last() != Some(&self.block) {
                place.predecessors.push(self.block);
                self.open_edges.extend(place.original.map(|old| (self.block, old)));
            }
        }
        match self.anchor {
            Some(anchor) => self.plan.insert_before(anchor, recipe),
            None => self.plan.append(self.block, recipe),
        }
    }
}

/// What receives the recipes that a reducer emits.
pub(super) trait Below {
    fn emit(&mut self, recipe: Recipe, input: &Input<'_>, output: &mut Output) -> Value;
}

/// The bottom of every stack.
pub(super) struct Append;

impl Below for Append {
    fn emit(&mut self, recipe: Recipe, _: &Input<'_>, output: &mut Output) -> Value {
        output.append(recipe)
    }
}

/// A reducer's handle on the copying pass. As an [`Emit`] it builds the output plan through the
/// reducers below, so the value that comes back may be an older or a simpler one.
pub struct Out<'a> {
    pub(super) input: &'a Input<'a>,
    pub(super) output: &'a mut Output,
    pub(super) below: &'a mut dyn Below,
}

impl Emit for Out<'_> {
    #[inline]
    fn plan(&self) -> &Plan {
        &self.output.plan
    }

    #[inline]
    fn plan_mut(&mut self) -> &mut Plan {
        &mut self.output.plan
    }

    #[inline]
    fn emit(&mut self, recipe: Recipe) -> Value {
        if recipe.op.is_constant() {
            return self.output.plan.intern(recipe.op, recipe.ty);
        }
        self.below.emit(recipe, self.input, self.output)
    }
}

/// From the input to the output.
impl<'a> Out<'a> {
    /// The input plan.
    pub(crate) fn input(&self) -> &'a Input<'a> {
        self.input
    }

    /// The input recipe that is being copied.
    pub fn origin(&self) -> Old<'a> {
        Old { plan: self.input.plan, id: self.output.origin.0 }
    }

    /// The output value that stands for `old`, if that has been copied.
    pub fn mapped(&self, old: Old<'_>) -> Option<Value> {
        self.output.values.0[old.id.slot()]
    }

    /// The output block where the copy of `old` starts.
    pub(crate) fn mapped_block(&self, old: OldBlock<'_>) -> Block {
        self.output.blocks[old.id]
    }

    /// A hook's answer for a recipe that defines no value.
    pub fn nothing(&self) -> Value {
        Value::default()
    }

    /// Gives the name of the recipe that is being copied to a recipe that has none.
    pub fn inherit_name(&mut self, value: Value) {
        let plan = &mut self.output.plan;
        if let Some(name) = self.input.plan.value_name(self.output.origin.0)
            && plan.contains(value)
            && plan.block_of(value).is_some()
            && plan.value_name(value).is_none()
        {
            plan.set_value_name(value, name);
        }
    }
}

/// Control flow.
impl Out<'_> {
    /// The block being built.
    pub fn block(&self) -> Block {
        self.output.block
    }

    /// Whether every path to the block being built passes `block`.
    pub fn is_dominated_by(&self, block: Block) -> bool {
        let dominator = self.output.places[block].dominator;
        dominator.is_some_and(|(_, depth)| self.output.path.get(depth) == Some(&block))
    }

    /// Whether a recipe emitted now may use `value`.
    pub fn is_available(&self, value: Value) -> bool {
        self.plan().block_of(value).is_none_or(|block| self.is_dominated_by(block))
    }

    /// The block that goes to the one being built, if it is certain that no other will.
    pub(crate) fn sole_predecessor(&self) -> Option<Block> {
        let place = &self.output.places[self.block()];
        let &[predecessor] = &place.predecessors[..] else { return None };
        (!self.input.is_revisited(place.original?)).then_some(predecessor)
    }

    /// Adds a block, without going there.
    pub fn add_block(&mut self, name: &'static str) -> Block {
        let block = self.output.plan.add_block(name);
        self.output.places.insert(block, Place::default());
        block
    }

    /// Goes on in a block from [`Self::add_block`]. All edges to it but back edges must be in place.
    pub fn switch_to(&mut self, block: Block) {
        self.output.switch_to(block, self.input);
    }

    /// Adds a phi to the block being built. No reducer sees it.
    pub fn phi(&mut self, ty: Type, incoming: &[(Block, Value)]) -> Value {
        let mut builder = Builder::at_end(&mut self.output.plan, self.output.block);
        builder.set_source(self.output.origin.1);
        builder.phi(ty, incoming)
    }

    /// Adds a branch, which no reducer sees, so that both edges are sure to exist.
    pub(crate) fn fork(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.output
            .append(Recipe::new(Op::Branch, Type::VOID, &[condition]).with_blocks(&[if_true, if_false]));
    }

    /// Runs what `body` emits only if the scalar `condition` holds. The result is the body's, or
    /// else `otherwise`; without that it is [`Self::nothing`].
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        body: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        match self.plan().as_const(condition) {
            Some(0) => return otherwise.unwrap_or_default(),
            Some(_) => return body(self),
            None => {}
        }
        let (before, active, after) =
            (self.block(), self.add_block("pred.if"), self.add_block("pred.continue"));
        self.fork(condition, active, after);
        self.switch_to(active);
        let (result, last) = (body(self), self.block());
        self.jump(after);
        self.switch_to(after);
        let merge = |otherwise| self.phi(self.ty(result), &[(before, otherwise), (last, result)]);
        otherwise.map(merge).unwrap_or_default()
    }
}
