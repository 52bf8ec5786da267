//! The plan: its recipes, blocks and def-use chains, and the only methods that change them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use slotmap::{Key, SlotMap, new_key_type};
use smallvec::SmallVec;

use super::links::{Links, Node, Span};
use super::table::Identity;
use super::*;
use crate::analysis::Cfg;

new_key_type! {
    /// Names a recipe, a parameter or a constant, and with it the one value that it defines.
    pub struct Value;
    /// Names a block.
    pub struct Block;
}

impl Value {
    /// A small number that no other value of its plan has at the same time, to index a table with.
    /// It is less than [`Plan::slots`].
    #[inline(always)]
    pub fn slot(self) -> usize {
        self.data().as_ffi() as u32 as usize
    }
}

impl Block {
    /// Like [`Value::slot`], among the blocks.
    #[inline(always)]
    pub(crate) fn slot(self) -> usize {
        self.data().as_ffi() as u32 as usize
    }
}

#[derive(Clone, Debug)]
struct BlockData {
    name: Cow<'static, str>,
    first: Option<Value>,
    last: Option<Value>,
    /// The phi that a builder added last, which may since have gone.
    latest_phi: Option<Value>,
    hints: Hints,
}

/// A function in SSA form: parameters, blocks of recipes, and exits with results.
///
/// Indexing with a [`Value`] gives its [`Recipe`]. Every edit of a recipe takes constant time.
/// Methods panic when given a value or block that the plan does not hold.
#[derive(Debug)]
pub struct Plan {
    name: Arc<str>,
    layout: DataLayout,
    recipes: SlotMap<Value, Recipe>,
    nodes: Links,
    blocks: SlotMap<Block, BlockData>,
    entry: Block,
    params: Vec<(Value, ParamFacts)>,
    /// The constants whose lanes are alike, by their bits; `None` is poison.
    uniform: FxHashMap<(Option<u64>, Type), Value>,
    vectors: FxHashMap<(Op, Type), Value>,
    /// The names of values, end to end.
    names: String,
    disjoint: Arc<BTreeSet<(AliasClass, AliasClass)>>,
    identity: Identity,
    /// The flow graph, from when it is first asked for until the end of a block changes.
    pub(crate) flow: OnceLock<Cfg>,
}

impl Clone for Plan {
    fn clone(&self) -> Self {
        self.with_room(0)
    }
}

impl Index<Value> for Plan {
    type Output = Recipe;

    #[inline]
    fn index(&self, value: Value) -> &Recipe {
        &self.recipes[value]
    }
}

/// The plan as a whole.
impl Plan {
    /// A plan with an empty entry block, for a little-endian machine with 64-bit addresses.
    pub fn new(name: impl Into<String>) -> Self {
        Self::empty(name.into().into(), DataLayout::default(), Arc::default())
    }

    /// A plan with this one's name, layout and alias classes, and no parameters or recipes.
    pub fn empty_like(&self) -> Self {
        Self::empty(self.name.clone(), self.layout, self.disjoint.clone())
    }

    fn empty(name: Arc<str>, layout: DataLayout, disjoint: Arc<BTreeSet<(AliasClass, AliasClass)>>) -> Self {
        let mut plan = Self {
            name,
            layout,
            recipes: SlotMap::with_key(),
            nodes: Links::default(),
            blocks: SlotMap::with_capacity_and_key(7),
            entry: Block::default(),
            params: Vec::new(),
            uniform: FxHashMap::default(),
            vectors: FxHashMap::default(),
            names: String::new(),
            disjoint,
            identity: Identity::default(),
            flow: OnceLock::new(),
        };
        plan.entry = plan.add_block("entry");
        plan
    }

    /// Makes room for so many more values and blocks, which saves time if they are coming.
    pub fn reserve(&mut self, values: usize, blocks: usize) {
        self.recipes.reserve(values);
        self.nodes.reserve(values);
        self.blocks.reserve(blocks);
        self.uniform.reserve((values / 4).min(28));
    }

    /// A clone with room for so many more values, which is quicker than to [reserve](Self::reserve) it.
    pub fn with_room(&self, values: usize) -> Self {
        let mut recipes = SlotMap::with_capacity_and_key(self.slots() + values);
        recipes.clone_from(&self.recipes);
        Self {
            name: self.name.clone(),
            layout: self.layout,
            recipes,
            nodes: self.nodes.with_room(values),
            blocks: self.blocks.clone(),
            entry: self.entry,
            params: self.params.clone(),
            uniform: self.uniform.clone(),
            vectors: self.vectors.clone(),
            names: self.names.clone(),
            disjoint: self.disjoint.clone(),
            identity: Identity::default(),
            flow: self.flow.clone(),
        }
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How values lie in memory.
    pub fn layout(&self) -> DataLayout {
        self.layout
    }

    /// Sets the layout. Do so before making any constant address.
    pub fn set_layout(&mut self, layout: DataLayout) {
        self.identity.touch();
        self.layout = layout;
    }

    /// Identifies this plan as it stands now.
    pub fn stamp(&self) -> Stamp {
        self.identity.stamp()
    }

    /// The number of recipes, parameters and constants.
    pub fn size(&self) -> usize {
        self.recipes.len()
    }

    /// A bound on the [`Value::slot`] of every value.
    pub fn slots(&self) -> usize {
        self.nodes.slots()
    }

    /// Promises that an access of class `a` never touches a byte that one of class `b` does.
    pub fn declare_disjoint(&mut self, a: AliasClass, b: AliasClass) {
        self.identity.touch();
        Arc::make_mut(&mut self.disjoint).insert((a.min(b), a.max(b)));
    }

    /// Whether the two classes were declared disjoint.
    pub fn are_disjoint(&self, a: AliasClass, b: AliasClass) -> bool {
        self.disjoint.contains(&(a.min(b), a.max(b)))
    }

    /// Every pair of disjoint classes.
    pub(crate) fn disjoint_classes(&self) -> impl Iterator<Item = (AliasClass, AliasClass)> + '_ {
        self.disjoint.iter().copied()
    }
}

/// Parameters and constants.
impl Plan {
    /// Adds a parameter of which nothing is known.
    pub fn add_param(&mut self, ty: Type) -> Value {
        let value = self.create(Recipe::new(Op::Param(self.params.len() as u32), ty, &[]));
        self.params.push((value, ParamFacts::default()));
        value
    }

    /// The parameters, in order.
    pub fn params(&self) -> impl ExactSizeIterator<Item = Value> + '_ {
        self.params.iter().map(|&(value, _)| value)
    }

    /// What is known of `value`, if it is a parameter.
    #[inline]
    pub fn facts(&self, value: Value) -> Option<&ParamFacts> {
        let Op::Param(position) = self[value].op else { return None };
        Some(&self.params[position as usize].1)
    }

    /// What is known of the parameter `param`, to change.
    pub fn facts_mut(&mut self, param: Value) -> &mut ParamFacts {
        let Op::Param(position) = self[param].op else { panic!("only a parameter has facts") };
        self.identity.touch();
        &mut self.params[position as usize].1
    }

    /// The constant of type `ty` with the low bits of `bits` in every lane.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.uniform(Some(truncate(bits, self.layout.bits(ty))), ty)
    }

    fn uniform(&mut self, bits: Option<u64>, ty: Type) -> Value {
        if let Some(&value) = self.uniform.get(&(bits, ty)) {
            return value;
        }
        let value = self.create(Recipe::new(bits.map_or(Op::Poison, Op::Const), ty, &[]));
        self.uniform.insert((bits, ty), value);
        value
    }

    /// The one value for the constant operation `op` of type `ty`.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        match op {
            Op::Const(bits) => return self.uniform(Some(bits), ty),
            Op::Poison => return self.uniform(None, ty),
            _ => assert!(op.is_constant(), "only constants are interned"),
        }
        let key = (op, ty);
        if let Some(&value) = self.vectors.get(&key) {
            return value;
        }
        let value = self.create(Recipe::new(key.0.clone(), ty, &[]));
        self.vectors.insert(key, value);
        value
    }

    /// The bits in every lane of `value`, if it is such a constant.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        let Op::Const(bits) = self[value].op else { return None };
        Some(bits)
    }

    /// [`Self::as_const`], read as a signed number.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        Some(sign_extend(self.as_const(value)?, self.layout.bits(self[value].ty)))
    }
}

/// Blocks.
impl Plan {
    /// The block where execution starts. Nothing branches to it.
    pub fn entry(&self) -> Block {
        self.entry
    }

    /// Adds an empty block. Names need not be unique.
    pub fn add_block(&mut self, name: impl Into<Cow<'static, str>>) -> Block {
        self.identity.touch();
        let (name, hints) = (name.into(), Hints::default());
        self.blocks.insert(BlockData { name, first: None, last: None, latest_phi: None, hints })
    }

    /// Adds an empty block with the name and hints of `block` in `other`.
    pub fn add_block_like(&mut self, other: &Plan, block: Block) -> Block {
        self.identity.touch();
        self.blocks.insert(BlockData {
            first: None,
            last: None,
            latest_phi: None,
            ..other.blocks[block].clone()
        })
    }

    /// Removes a block that is empty and that nothing refers to.
    pub fn remove_block(&mut self, block: Block) {
        assert!(self.blocks[block].first.is_none(), "the block still holds recipes");
        self.identity.touch();
        self.blocks.remove(block);
    }

    /// Every block, reachable or not, in no useful order: see [`Cfg`](crate::analysis::Cfg).
    #[inline]
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + '_ {
        self.blocks.keys()
    }

    /// Whether the plan holds this block.
    pub fn contains_block(&self, block: Block) -> bool {
        self.blocks.contains_key(block)
    }

    /// The name of a block.
    pub fn block_name(&self, block: Block) -> &str {
        &self.blocks[block].name
    }

    /// Renames a block.
    pub fn set_block_name(&mut self, block: Block, name: impl Into<Cow<'static, str>>) {
        self.blocks[block].name = name.into();
    }

    /// What is said about the loop that `header` heads.
    #[inline]
    pub fn hints(&self, header: Block) -> &Hints {
        &self.blocks[header].hints
    }

    /// The hints on `header`, to change.
    pub fn hints_mut(&mut self, header: Block) -> &mut Hints {
        &mut self.blocks[header].hints
    }

    /// The recipes of a block: phis first, terminator last.
    #[inline]
    pub fn recipes(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        successors(self.blocks[block].first, |&value| self.nodes[value].next)
    }

    /// The recipes of `blocks`, block after block.
    #[inline]
    pub fn recipes_in(&self, blocks: &[Block]) -> impl Iterator<Item = Value> {
        blocks.iter().flat_map(|&block| self.recipes(block))
    }

    /// The phis of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.recipes(block).take_while(|&value| matches!(self[value].op, Op::Phi))
    }

    /// Adds `phi` after the other phis of `block`. A run of these takes constant time each.
    pub(super) fn add_phi(&mut self, block: Block, phi: Recipe) -> Value {
        let is_phi = |value: Value| matches!(self[value].op, Op::Phi);
        let is_still_here = |&it: &Value| self.contains(it) && is_phi(it) && self.block_of(it) == Some(block);
        let BlockData { first, last, latest_phi, .. } = self.blocks[block];
        let start = last.filter(|&it| is_phi(it)).or(latest_phi.filter(is_still_here)).or(first);
        let anchor = successors(start, |&value| self.next(value)).find(|&value| !is_phi(value));
        let value = self.create(phi);
        self.link(value, block, anchor);
        *self.blocks[block].latest_phi.insert(value)
    }

    /// The terminator of a block, once it has one.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.filter(|&last| self[last].op.is_terminator())
    }

    /// Where a block can go. A block appears once for each edge to it.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.terminator(block).map_or(&[], |last| &self[last].blocks)
    }
}

/// Reading recipes.
impl Plan {
    /// Whether the plan holds this value.
    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.recipes.contains_key(value)
    }

    /// Every recipe, parameter and constant, in no useful order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + '_ {
        self.recipes.keys()
    }

    /// Every recipe that stands in a block, in no useful order. It is the quickest way to look for one.
    #[inline]
    pub fn all_recipes(&self) -> impl Iterator<Item = (Value, &Recipe)> {
        self.recipes.iter().filter(|(_, recipe)| !recipe.op.is_live_in())
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The block that a recipe stands in; `None` for a parameter or a constant.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.nodes[value].block
    }

    /// The recipe after this one in its block.
    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self.nodes[value].next
    }

    /// The recipe before this one in its block.
    #[inline]
    pub fn previous(&self, value: Value) -> Option<Value> {
        self.nodes[value].previous
    }

    /// The recipes that use a value, once for each use.
    #[inline]
    pub fn users(&self, value: Value) -> impl ExactSizeIterator<Item = Value> + '_ {
        self.nodes.uses(value).map(|(user, _)| user)
    }

    /// The name given to a value, if any.
    #[inline]
    pub fn value_name(&self, value: Value) -> Option<&str> {
        let Span { start, end } = self.nodes[value].name;
        (start < end).then(|| &self.names[start as usize..end as usize])
    }

    /// Names a value, for dumps and remarks. Names need not be unique.
    pub fn set_value_name(&mut self, value: Value, name: &str) {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        self.nodes[value].name = Span { start, end: self.names.len() as u32 };
    }

    /// Gives `value` the name that `other` has, if any.
    pub fn name_like(&mut self, value: Value, other: Value) {
        self.nodes[value].name = self.nodes[other].name;
    }

    /// Whether a recipe may run where, or on lanes where, it did not before.
    #[inline]
    pub fn is_speculatable(&self, value: Value) -> bool {
        let recipe = &self[value];
        match &recipe.op {
            Op::Binary(op) if op.is_division() => {
                let unsigned = matches!(op, Binary::UDiv | Binary::URem);
                self.as_signed(recipe.divisor()).is_some_and(|by| by != 0 && (unsigned || by != -1))
            }
            Op::Opaque(opaque) => opaque.effects == Effects::Speculatable,
            Op::Load | Op::Store | Op::Phi => false,
            op => !op.is_terminator(),
        }
    }
}

/// Editing recipes.
impl Plan {
    /// Adds a recipe at the very end of a block.
    pub fn append(&mut self, block: Block, recipe: Recipe) -> Value {
        let value = self.create(recipe);
        self.link(value, block, None);
        value
    }

    /// Adds a recipe at the very start of a block.
    pub fn prepend(&mut self, block: Block, recipe: Recipe) -> Value {
        let value = self.create(recipe);
        self.link(value, block, self.blocks[block].first);
        value
    }

    /// Adds a recipe just before `anchor`.
    pub fn insert_before(&mut self, anchor: Value, recipe: Recipe) -> Value {
        let value = self.create(recipe);
        self.link(value, self.placed(anchor), Some(anchor));
        value
    }

    /// Moves a recipe to just before `anchor`.
    pub fn move_before(&mut self, value: Value, anchor: Value) {
        self.unlink(value);
        self.link(value, self.placed(anchor), Some(anchor));
    }

    /// Moves a recipe to the very end of a block.
    pub fn move_to_end(&mut self, value: Value, block: Block) {
        self.unlink(value);
        self.link(value, block, None);
    }

    /// Removes a recipe that nothing uses.
    pub fn erase(&mut self, value: Value) {
        self.erase_all(&[value]);
    }

    /// Removes recipes that nothing uses but they themselves.
    pub fn erase_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.nodes.release_inputs(value, &self.recipes[value]));
        for &value in values {
            self.unlink(value);
            self.nodes.remove(value);
            self.recipes.remove(value);
        }
    }

    /// Puts another recipe in the place of `value`'s. Its users stay.
    pub fn replace(&mut self, value: Value, recipe: Recipe) {
        assert!(!recipe.op.is_live_in() && !self[value].op.is_live_in(), "not a placed recipe");
        self.identity.touch();
        self.forget_flow_if_last(value);
        self.nodes.release_inputs(value, &self.recipes[value]);
        self.nodes.claim_inputs(value, &recipe);
        self.recipes[value] = recipe;
    }

    /// Changes one operand of a recipe.
    pub fn set_operand(&mut self, user: Value, position: usize, operand: Value) {
        assert!(position < self[user].operands.len(), "it has no such operand");
        self.set_input(user, position, operand);
    }

    /// Changes the mask of a recipe.
    pub fn set_mask(&mut self, user: Value, mask: Option<Value>) {
        self.replace(user, self[user].clone().with_mask(mask));
    }

    /// Changes the flags of a recipe.
    #[inline]
    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        self.identity.touch();
        self.recipes[value].flags = flags;
    }

    /// Says what a phi carries.
    pub fn set_kind(&mut self, phi: Value, kind: Option<PhiKind>) {
        debug_assert_eq!(self[phi].op, Op::Phi);
        self.recipes[phi].kind = kind;
    }

    /// Makes every user of `old` use `new`.
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        self.replace_uses_if(old, new, |_, _| true);
    }

    /// Makes each user of `old` that `chosen` accepts use `new`.
    pub(crate) fn replace_uses_if(&mut self, old: Value, new: Value, chosen: impl Fn(&Self, Value) -> bool) {
        for (user, place) in self.nodes.uses(old).collect::<SmallVec<[_; 8]>>() {
            if chosen(self, user) {
                self.set_input(user, self.nodes.position(user, place), new);
            }
        }
    }

    /// Gives a phi the value that comes from `block`. A phi has one for each predecessor, however
    /// many edges come from it.
    pub fn add_incoming(&mut self, phi: Value, block: Block, value: Value) {
        self.identity.touch();
        let recipe = &mut self.recipes[phi];
        let position = recipe.operands.len();
        let has_room = recipe.mask.is_none() && self.nodes.has_room(phi, position as u32 + 1);
        if !has_room {
            self.nodes.release_inputs(phi, recipe);
        }
        recipe.operands.push(value);
        recipe.blocks.push(block);
        match has_room {
            true => self.nodes.set_input(phi, position, None, value),
            false => self.nodes.claim_inputs(phi, recipe),
        }
    }

    /// Takes from a phi the value that comes from `block`, and returns it.
    pub fn remove_incoming(&mut self, phi: Value, block: Block) -> Option<Value> {
        let position = self[phi].blocks.iter().position(|&from| from == block)?;
        let mut recipe = self[phi].clone();
        recipe.blocks.remove(position);
        let value = recipe.operands.remove(position);
        self.replace(phi, recipe);
        Some(value)
    }

    /// Makes a terminator or a phi name the block `new` wherever it names `old`.
    pub fn replace_block(&mut self, user: Value, old: Block, new: Block) {
        self.identity.touch();
        self.forget_flow_if_last(user);
        let blocks = &mut self.recipes[user].blocks;
        blocks.iter_mut().filter(|block| **block == old).for_each(|block| *block = new);
    }
}

/// The linked lists and def-use chains.
impl Plan {
    fn placed(&self, value: Value) -> Block {
        self.block_of(value).expect("parameters and constants stand in no block")
    }

    /// The edges from a block are those of its last recipe.
    #[inline]
    fn forget_flow_if_last(&mut self, value: Value) {
        if let Node { block: Some(block), next: None, .. } = self.nodes[value] {
            self.forget_flow_from(block);
        }
    }

    /// The flow graph holds only the blocks that can be reached, so no other's edges matter to it.
    #[inline]
    fn forget_flow_from(&mut self, block: Block) {
        if self.flow.get().is_some_and(|cfg| cfg.is_reachable(block)) {
            self.flow.take();
        }
    }

    #[inline(always)]
    fn create(&mut self, recipe: Recipe) -> Value {
        self.identity.touch();
        self.recipes.insert_with_key(|value| {
            self.nodes.add(value, &recipe);
            recipe
        })
    }

    #[inline(always)]
    fn link(&mut self, value: Value, block: Block, next: Option<Value>) {
        debug_assert!(!self[value].op.is_live_in(), "parameters and constants stand in no block");
        let previous = match next {
            Some(next) => self.nodes[next].previous.replace(value),
            None => self.blocks[block].last.replace(value),
        };
        match previous {
            Some(previous) => self.nodes[previous].next = Some(value),
            None => self.blocks[block].first = Some(value),
        }
        let node = &mut self.nodes[value];
        (node.block, node.previous, node.next) = (Some(block), previous, next);
        if next.is_none() {
            self.forget_flow_from(block);
        }
    }

    fn unlink(&mut self, value: Value) {
        self.identity.touch();
        self.forget_flow_if_last(value);
        let block = self.placed(value);
        let Node { previous, next, .. } = self.nodes[value];
        match previous {
            Some(previous) => self.nodes[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.nodes[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    /// Changes an input of `user`. The mask stands after the operands.
    fn set_input(&mut self, user: Value, position: usize, input: Value) {
        self.identity.touch();
        let Recipe { operands, mask, .. } = &mut self.recipes[user];
        let place = operands.get_mut(position).or(mask.as_mut()).expect("it has such an input");
        self.nodes.set_input(user, position, Some(std::mem::replace(place, input)), input);
    }
}
