//! Work that a vector iteration can mostly skip.

use vplan_core::{Emit, Predicate, Type, Value};

use super::body::VectorBody;

impl VectorBody<'_, '_> {
    /// What `work` gives if any of `lanes` asks for it, and otherwise the `usual` values.
    pub(crate) fn seldom(
        &mut self,
        lanes: Value,
        usual: &[Value],
        work: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let lanes = self.code.freeze(lanes);
        let (any, before, join) = (self.any(lanes), self.code.b.block(), self.code.b.add_block("seldom.end"));
        self.code.go_on_if(any, "seldom", join);
        let block = self.code.b.block();
        self.plan_mut().hints_mut(block).cold = true;
        let (results, after) = (work(self), self.code.b.block());
        self.jump(join);
        self.code.b.switch_to(join);
        let merge =
            |(&usual, result)| self.code.b.phi(self.code.ty(usual), &[(before, usual), (after, result)]);
        usual.iter().zip(results).map(merge).collect()
    }

    /// The lanes in which the numbers `x` and `y` differ in any bit.
    pub(crate) fn differs(&mut self, x: Value, y: Value) -> Value {
        let bits = self.ty(x).with_element(Type::int(self.ty(x).bits()));
        let [x, y] = [x, y].map(|number| self.bitcast(number, bits));
        self.compare(Predicate::Ne, x, y)
    }
}
