//! Type-based alias metadata and alias scopes, as classes.

use vplan::ir::AliasClass;

use super::{Importer, opaque};
use crate::host::{Blk, Func, Kind, Node, Val};
use crate::origin::AliasTags;

/// Classes are compared in pairs, so accesses past this many classes go without one.
const MAX_CLASSES: usize = 64;

/// The scopes that `blocks` declare. Each time round a loop, such a scope is a new one.
pub(super) fn declared_scopes(function: Func, blocks: &[Blk]) -> Vec<Node> {
    let declarations =
        blocks.iter().flat_map(|block| block.instructions()).filter(|&at| opaque::declares_scope(at));
    declarations
        .filter_map(|call| call.operand(0).as_node())
        .flat_map(|list| list.children(function))
        .collect()
}

impl Importer {
    pub(super) fn class(&mut self, access: Val) -> AliasClass {
        let lasting = |kind| access.metadata(kind).filter(|&list| !self.origin.names_local_scope(list));
        let (scopes, noalias) = (lasting(Kind::AliasScope), lasting(Kind::NoAlias));
        let tags = AliasTags { tbaa: access.metadata(Kind::Tbaa), scopes, noalias };
        let classes = &mut self.origin.classes;
        if let Some(position) = classes.iter().position(|&known| known == tags) {
            return numbered(position);
        }
        if tags == AliasTags::default() || classes.len() == MAX_CLASSES {
            return AliasClass::UNKNOWN;
        }
        let class = numbered(classes.len());
        for (position, (other, &member)) in classes.iter().zip(&self.class_members).enumerate() {
            let types_differ = tags.tbaa != other.tbaa && access.differs_in_type(member);
            if types_differ || excludes(&tags, other) || excludes(other, &tags) {
                self.plan.declare_disjoint(class, numbered(position));
            }
        }
        classes.push(tags);
        self.class_members.push(access);
        class
    }
}

fn numbered(position: usize) -> AliasClass {
    AliasClass(position as u32 + 1)
}

fn excludes(a: &AliasTags, b: &AliasTags) -> bool {
    a.noalias.zip(b.scopes).is_some_and(|(noalias, scopes)| noalias.excludes(scopes))
}
