//! Where each recipe stands in its block, and who uses it.
//!
//! All uses of a plan lie in one array. The inputs of a recipe have neighbouring places in it, and
//! the uses of a value are a linked list through it. So making a recipe allocates nothing, and every
//! edit takes constant time.

use std::ops::{Index, IndexMut};

use super::{Block, Op, Recipe, Value};

/// The place that ends a list. It holds no use, so it may be written to.
const END: u32 = 0;

/// A run of places or bytes. Unlike a range it is `Copy`, so all nodes of a plan are copied at once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

/// What a plan keeps beside a recipe.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// The value that has the slot now.
    value: Value,
    pub(super) block: Option<Block>,
    pub(super) previous: Option<Value>,
    pub(super) next: Option<Value>,
    /// Its name, as a part of the plan's names; empty if it has none.
    pub(super) name: Span,
    first_use: u32,
    last_use: u32,
    use_count: u32,
    /// The places for its own inputs: the operands, then the mask, then room for more.
    inputs: Span,
}

#[derive(Clone, Copy, Debug, Default)]
struct Use {
    user: Value,
    previous: u32,
    next: u32,
}

/// The nodes of a plan, by the slots of their values, and its def-use chains.
#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    nodes: Vec<Node>,
    uses: Vec<Use>,
}

impl Index<Value> for Links {
    type Output = Node;

    #[inline(always)]
    fn index(&self, value: Value) -> &Node {
        self.nodes.get(value.slot()).filter(|node| node.value == value).expect("a value of this plan")
    }
}

impl IndexMut<Value> for Links {
    #[inline(always)]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        self.nodes.get_mut(value.slot()).filter(|node| node.value == value).expect("a value of this plan")
    }
}

impl Links {
    pub(super) fn reserve(&mut self, values: usize) {
        self.nodes.reserve(values);
        self.uses.reserve(2 * values);
    }

    /// A copy with room for so many more values.
    pub(super) fn with_room(&self, values: usize) -> Self {
        let nodes = Vec::with_capacity(self.nodes.len() + values);
        let mut copy = Self { nodes, uses: Vec::with_capacity(self.uses.len() + 2 * values) };
        copy.nodes.extend_from_slice(&self.nodes);
        copy.uses.extend_from_slice(&self.uses);
        copy
    }

    /// A bound on the slots of all values.
    pub(super) fn slots(&self) -> usize {
        self.nodes.len()
    }

    /// Adds the node of a new `value`, which is `recipe`.
    #[inline(always)]
    pub(super) fn add(&mut self, value: Value, recipe: &Recipe) {
        if self.uses.is_empty() {
            // The place `END`, and the slot that no value has.
            self.uses.push(Use::default());
            self.nodes.push(Node::default());
        }
        let first = self.uses.len() as u32;
        for &operand in &recipe.operands {
            self.push_use(value, operand);
        }
        if let Some(mask) = recipe.mask {
            self.push_use(value, mask);
        }
        // Most phis get a second operand, and no more.
        if matches!(recipe.op, Op::Phi) {
            self.make_room(2u32.saturating_sub(input_count(recipe)));
        }
        let node =
            Node { value, inputs: Span { start: first, end: self.uses.len() as u32 }, ..Node::default() };
        match self.nodes.get_mut(value.slot()) {
            Some(vacated) => *vacated = node,
            None => self.nodes.push(node),
        }
        debug_assert_eq!(self.nodes[value.slot()].value, value, "a plan takes new slots in order");
    }

    /// Forgets a value that nothing uses.
    pub(super) fn remove(&mut self, value: Value) {
        assert!(self[value].use_count == 0, "an erased recipe is still used");
        self[value].value = Value::default();
    }

    #[inline(always)]
    fn make_room(&mut self, count: u32) -> Span {
        let first = self.uses.len() as u32;
        self.uses.resize((first + count) as usize, Use::default());
        Span { start: first, end: first + count }
    }

    /// Records the inputs of `user`, which has none on record. A phi that outgrows its room gets
    /// twice as much.
    pub(super) fn claim_inputs(&mut self, user: Value, recipe: &Recipe) {
        if !self.has_room(user, input_count(recipe)) {
            self[user].inputs = self.make_room(2 * input_count(recipe));
        }
        for (place, input) in (self[user].inputs.start..).zip(recipe.inputs()) {
            self.claim(place, user, input);
        }
    }

    pub(super) fn release_inputs(&mut self, user: Value, recipe: &Recipe) {
        for (place, input) in (self[user].inputs.start..).zip(recipe.inputs()) {
            self.release(place, input);
        }
    }

    pub(super) fn has_room(&self, user: Value, inputs: u32) -> bool {
        let Span { start, end } = self[user].inputs;
        end - start >= inputs
    }

    /// Makes `new` the input of `user` at `position`, in place of `old` if there was one.
    pub(super) fn set_input(&mut self, user: Value, position: usize, old: Option<Value>, new: Value) {
        let place = self[user].inputs.start + position as u32;
        if let Some(old) = old {
            self.release(place, old);
        }
        self.claim(place, user, new);
    }

    fn claim(&mut self, place: u32, user: Value, input: Value) {
        self.uses[place as usize] = self.chain(place, user, input);
    }

    #[inline(always)]
    fn push_use(&mut self, user: Value, input: Value) {
        let last = self.chain(self.uses.len() as u32, user, input);
        self.uses.push(last);
    }

    /// The use that is to stand at `place`, as the last one of `input`.
    #[inline(always)]
    fn chain(&mut self, place: u32, user: Value, input: Value) -> Use {
        let node = &mut self[input];
        let previous = std::mem::replace(&mut node.last_use, place);
        node.use_count += 1;
        if previous == END {
            node.first_use = place;
        }
        self.uses[previous as usize].next = place;
        Use { user, previous, next: END }
    }

    #[inline]
    fn release(&mut self, place: u32, input: Value) {
        let Use { previous, next, .. } = self.uses[place as usize];
        self.uses[previous as usize].next = next;
        self.uses[next as usize].previous = previous;
        let node = &mut self[input];
        node.use_count -= 1;
        if previous == END {
            node.first_use = next;
        }
        if next == END {
            node.last_use = previous;
        }
    }

    /// Each use of `value`, oldest first: the user, and the place of the use.
    #[inline]
    pub(super) fn uses(&self, value: Value) -> impl ExactSizeIterator<Item = (Value, u32)> + '_ {
        let Node { first_use: mut place, use_count, .. } = self[value];
        (0..use_count).map(move |_| {
            let Use { user, next, .. } = self.uses[place as usize];
            (user, std::mem::replace(&mut place, next))
        })
    }

    /// The position among the inputs of `user` of the use at `place`.
    pub(super) fn position(&self, user: Value, place: u32) -> usize {
        (place - self[user].inputs.start) as usize
    }
}

#[inline(always)]
fn input_count(recipe: &Recipe) -> u32 {
    recipe.operands.len() as u32 + u32::from(recipe.mask.is_some())
}
