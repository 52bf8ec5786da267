//! What import remembers so that emission can find its way back. The plan knows none of it.

use vplan::ir::{BlockMap, Source, ValueMap};

use crate::host::{Blk, Func, Node, Types, Val};
use crate::isa::Isa;

/// Where each part of an imported plan came from.
pub(crate) struct Origin {
    pub(crate) function: Func,
    pub(crate) isa: Isa,
    /// Whether the plan is a loop nest, and not the whole function.
    pub(crate) is_nest: bool,
    pub(crate) types: Types,
    /// The region's blocks, the one through which it is entered first.
    pub(crate) region: Vec<Blk>,
    pub(crate) blocks: BlockMap<Blk>,
    /// For the last recipe that an instruction or a constant expression became, that original.
    pub(crate) values: ValueMap<Val>,
    /// By the position of each parameter.
    pub(crate) params: Vec<LiveIn>,
    /// By the number of each `Return`.
    pub(crate) exits: Vec<Exit>,
    /// By the number of each source tag, which is the handle of an opaque recipe too.
    pub(crate) sites: Vec<Site>,
    /// By the number of each alias class, less one.
    pub(crate) classes: Vec<AliasTags>,
    /// The alias scopes that the region declares. The plan knows nothing of them.
    pub(crate) local_scopes: Vec<Node>,
}

impl Origin {
    pub(crate) fn names_local_scope(&self, list: Node) -> bool {
        !self.local_scopes.is_empty()
            && list.children(self.function).any(|scope| self.local_scopes.contains(&scope))
    }

    pub(crate) fn site(&self, source: Source) -> Option<&Site> {
        self.sites.get(source.0 as usize)
    }
}

/// What a parameter stands for.
#[derive(Clone, Copy)]
pub(crate) enum LiveIn {
    /// A value from outside the region.
    Value(Val),
    /// The first value of this header phi, which differs with the way into the loop.
    Entering(Val),
    /// The bytes from `object` to `pointer`.
    Offset { object: Val, pointer: Val },
    /// The address of `errno`.
    Errno,
}

/// An edge that leaves the region.
pub(crate) struct Exit {
    pub(crate) from: Blk,
    pub(crate) to: Blk,
    /// The instructions that the operands of its `Return` stand for.
    pub(crate) results: Vec<Val>,
}

/// An instruction, or a loop by way of its latch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) instruction: Val,
    pub(crate) location: Option<Node>,
}

/// The metadata that all the accesses of an alias class have.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct AliasTags {
    pub(crate) tbaa: Option<Node>,
    pub(crate) scopes: Option<Node>,
    pub(crate) noalias: Option<Node>,
}
