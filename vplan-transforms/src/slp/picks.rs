//! Packs a chain of `x > m ? x : m` that has no fast-math flags. Its result depends on the order of its terms
//! only if one is a NaN, or the result is a zero and so may have tied with one of the other sign. Two
//! checks leave those cases to the scalar code.

use vplan_core::{Binary, Emit, Flags, Op, Predicate, Type, Unary, Value};

use super::emit::Emitter;
use super::seeds::Tree;

impl<'a> Emitter<'a> {
    pub(super) fn checked_total(&mut self, tree: &'a Tree) {
        let mut terms: Vec<Value> = tree.packs.iter().map(|&pack| self.vector(pack)).collect();
        terms.extend(tree.rest.iter().map(|&term| self.lane_or_scalar(term)));
        let mut has_nan = self.constant(Type::BOOL, 0);
        let types: Vec<Type> = terms.iter().map(|&term| self.ty(term)).collect();
        let mut left = &terms[..];
        for alike in types.chunk_by(|a, b| a == b) {
            let alike = left.split_off(..alike.len()).expect("each term has a type");
            let nans: Vec<Value> = alike
                .chunks(2)
                .map(|pair| self.compare(Predicate::FUno, pair[0], pair[pair.len() - 1]))
                .collect();
            let nans = nans.into_iter().reduce(|x, y| self.binary(Binary::Or, x, y)).expect("it has a term");
            let any = if self.ty(nans).is_vector() { self.any(nans) } else { nans };
            has_nan = self.binary(Binary::Or, has_nan, any);
        }
        self.fall_back_if(has_nan);

        let total = self.total(tree, tree.flags | Flags::NNAN | Flags::NSZ);
        let is_size = |&term: &Value| {
            self.plan()[term].op == Op::Unary(Unary::FAbs) || self.plan().as_const(term) == Some(0)
        };
        if terms.iter().all(is_size) {
            let size = self.unary(Unary::FAbs, total);
            self.scalars.insert(tree.root, size);
        } else {
            let is_zero = self.compare_int(Predicate::FOeq, total, 0);
            self.fall_back_if(is_zero);
        }
    }

    /// Where a term is poison so is the total, whichever way this goes.
    fn fall_back_if(&mut self, fails: Value) {
        let fails = self.unary(Unary::Freeze, fails);
        let (passes, next) = (self.not(fails), self.plan_mut().add_block("packed.checked"));
        self.go_on_if(passes, next);
    }
}
