//! A recipe: an operation with its type, operands, mask and flags.

use std::convert::identity;

use smallvec::SmallVec;

use super::{AliasClass, Block, Effects, Flags, Op, PhiKind, Source, Type, Value};

/// The operands of a recipe.
pub type Operands = SmallVec<[Value; 3]>;

/// One step of a plan. Its shape follows from its type and flags: one scalar, widened, or with
/// [`Flags::REPLICATE`] one copy a lane.
///
/// A plan lends its recipes only for reading, so that it can keep their def-use chains.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Recipe {
    /// What it does.
    pub op: Op,
    /// The type of its value.
    pub ty: Type,
    /// Its operands, in the order that [`Op`] gives.
    pub operands: Operands,
    /// The active lanes of a load, store, binary, reduce or opaque recipe; `None` means all.
    pub mask: Option<Value>,
    /// Where a terminator goes, or where each operand of a phi comes from.
    pub blocks: SmallVec<[Block; 2]>,
    /// Its promises and permissions.
    pub flags: Flags,
    /// For an access, a power of two that divides its address, or each of its addresses.
    pub align: u32,
    /// For an access, its alias class.
    pub class: AliasClass,
    /// For a phi, what it is known to carry.
    pub kind: Option<PhiKind>,
    /// Where it came from.
    pub source: Option<Source>,
}

impl Clone for Recipe {
    #[inline]
    fn clone(&self) -> Self {
        self.retyped(self.ty, &self.operands)
    }
}

/// A few items are copied one by one, which is quicker than a loop or a call.
#[inline(always)]
fn copied<T: Copy, const N: usize>(items: &[T], mut map: impl FnMut(T) -> T) -> SmallVec<[T; N]> {
    let of = |first: [T; 3], count| SmallVec::from_buf_and_len(std::array::from_fn(|at| first[at]), count);
    match *items {
        [] => SmallVec::new(),
        [x] => of([map(x); 3], 1),
        [x, y] => {
            let (x, y) = (map(x), map(y));
            of([x, y, y], 2)
        }
        [x, y, z] if N == 3 => of([map(x), map(y), map(z)], 3),
        _ => items.iter().copied().map(map).collect(),
    }
}

impl Recipe {
    /// A recipe with no mask and no flags.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        Self {
            op,
            ty,
            operands: copied(operands, identity),
            mask: None,
            blocks: SmallVec::new(),
            flags: Flags::empty(),
            align: 1,
            class: AliasClass::UNKNOWN,
            kind: None,
            source: None,
        }
    }

    /// A jump to the block `to`.
    pub fn jump(to: Block) -> Self {
        Self::new(Op::Jump, Type::VOID, &[]).with_blocks(&[to])
    }

    /// This recipe with another type and other operands, and the rest kept.
    #[inline]
    pub fn retyped(&self, ty: Type, operands: &[Value]) -> Self {
        let (op, blocks) = (self.op.clone(), copied(&self.blocks, identity));
        Self { op, ty, operands: copied(operands, identity), blocks, ..*self }
    }

    /// Sets the mask.
    #[inline]
    pub fn with_mask(self, mask: impl Into<Option<Value>>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    /// Sets the flags.
    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// Sets the blocks.
    #[inline]
    pub fn with_blocks(self, blocks: &[Block]) -> Self {
        Self { blocks: copied(blocks, identity), ..self }
    }

    /// Sets the alignment.
    pub fn with_align(self, align: u32) -> Self {
        Self { align, ..self }
    }

    /// Sets the alias class.
    pub fn with_class(self, class: AliasClass) -> Self {
        Self { class, ..self }
    }

    /// Sets the source tag.
    #[inline]
    pub fn with_source(self, source: impl Into<Option<Source>>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// Its operands, to be given names: `let [x, y] = recipe.unpack()`. Panics unless there are `N`.
    #[inline]
    #[track_caller]
    pub fn unpack<const N: usize>(&self) -> [Value; N] {
        self.operands[..].try_into().expect("as many names as operands")
    }

    /// Its first operand, which is the only one of many operations.
    #[inline]
    pub fn first(&self) -> Value {
        self.operands[0]
    }

    /// Its second operand.
    #[inline]
    pub fn second(&self) -> Value {
        self.operands[1]
    }

    /// What a `select`, `branch` or `switch` decides by.
    #[inline]
    pub fn condition(&self) -> Value {
        debug_assert!(matches!(self.op, Op::Select | Op::Branch | Op::Switch(_)), "it decides nothing");
        self.first()
    }

    /// What a division or remainder divides by.
    #[inline]
    pub fn divisor(&self) -> Value {
        debug_assert!(matches!(self.op, Op::Binary(_)), "it has no divisor");
        self.second()
    }

    /// What a `ptradd` scales, or the lane that an `extract` takes.
    #[inline]
    pub fn index(&self) -> Value {
        debug_assert!(matches!(self.op, Op::PtrAdd(_) | Op::Extract), "it has no index");
        self.second()
    }

    /// The scalar that a `reduce` starts from.
    #[inline]
    pub fn start(&self) -> Value {
        debug_assert!(matches!(self.op, Op::Reduce(_)), "only a `reduce` has a start");
        self.first()
    }

    /// The lanes that a `reduce` combines.
    #[inline]
    pub fn terms(&self) -> Value {
        debug_assert!(matches!(self.op, Op::Reduce(_)), "only a `reduce` has terms");
        self.second()
    }

    /// This recipe with another first operand, such as the address of an access.
    #[inline]
    pub fn with_first(mut self, operand: Value) -> Self {
        self.operands[0] = operand;
        self
    }

    /// This recipe with another second operand, such as a divisor or what is stored.
    #[inline]
    pub fn with_second(mut self, operand: Value) -> Self {
        self.operands[1] = operand;
        self
    }

    /// The address of a load or store.
    #[inline]
    pub fn address(&self) -> Value {
        debug_assert!(self.is_access(), "only an access has an address");
        self.first()
    }

    /// The value that it writes, if it is a store.
    #[inline]
    pub fn stored(&self) -> Option<Value> {
        matches!(self.op, Op::Store).then(|| self.second())
    }

    /// Every value that it uses: the operands, then the mask.
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands.iter().copied().chain(self.mask)
    }

    /// This recipe with each input replaced by what `map` gives for it.
    #[inline]
    pub fn map_inputs(&self, mut map: impl FnMut(Value) -> Value) -> Self {
        let (op, blocks) = (self.op.clone(), copied(&self.blocks, identity));
        Self { op, operands: copied(&self.operands, &mut map), mask: self.mask.map(map), blocks, ..*self }
    }

    /// For a phi, each block with the value that comes from it.
    #[inline]
    pub fn incoming(&self) -> impl Iterator<Item = (Block, Value)> + '_ {
        self.blocks.iter().copied().zip(self.operands.iter().copied())
    }

    /// For a phi, the value that comes from `block`.
    pub fn incoming_from(&self, block: Block) -> Option<Value> {
        self.incoming().find(|&(from, _)| from == block).map(|(_, value)| value)
    }

    /// Whether this is a load or a store.
    #[inline]
    pub fn is_access(&self) -> bool {
        matches!(self.op, Op::Load | Op::Store)
    }

    /// Whether it may read memory.
    #[inline]
    pub fn reads_memory(&self) -> bool {
        match &self.op {
            Op::Opaque(opaque) => opaque.effects >= Effects::Reads,
            op => matches!(op, Op::Load),
        }
    }

    /// Whether it may write memory.
    #[inline]
    pub fn writes_memory(&self) -> bool {
        match &self.op {
            Op::Opaque(opaque) => opaque.effects == Effects::Any,
            op => matches!(op, Op::Store),
        }
    }

    /// Whether it must stay even if nothing uses its value.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.writes_memory() || self.op.is_terminator() || self.flags.contains(Flags::MAY_TRAP)
    }
}
