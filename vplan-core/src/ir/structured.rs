//! Loops and conditionals, for a host that does not think in blocks and phis.

use super::{Binary, Block, Builder, Emit, Flags, Predicate, Value};

/// Each of these ends the current block, which must have no terminator, and goes on in a new one.
impl Builder<'_> {
    /// Runs `body` for each index from 0 up to the unsigned `count`.
    ///
    /// `body` gets the index and the carried values, which begin as `starts`, and returns those for
    /// the next iteration. The last ones are the result.
    ///
    /// ```
    /// use vplan_core::{Binary, Builder, Emit, Plan, Type};
    ///
    /// let mut plan = Plan::new("triangle");
    /// let (n, entry) = (plan.add_param(Type::I64), plan.entry());
    /// let mut b = Builder::at_end(&mut plan, entry);
    /// let zero = b.int(Type::I64, 0);
    /// let sum = b.counted_loop(n, &[zero], |b, i, sum| vec![b.binary(Binary::Add, sum[0], i)]);
    /// b.ret(&sum);
    /// vplan_core::verify(&plan)?;
    /// # Ok::<(), vplan_core::VerifyError>(())
    /// ```
    pub fn counted_loop(
        &mut self,
        count: Value,
        starts: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (before, header, exit) = (self.block(), self.add_block("loop"), self.add_block("exit"));
        let (zero, one) = (self.int(self.ty(count), 0), self.int(self.ty(count), 1));
        let any = self.compare(Predicate::Ne, count, zero);
        self.branch(any, header, exit);

        self.switch_to(header);
        self.plan_mut().hints_mut(header).source = self.source();
        let index = self.phi(self.ty(count), &[(before, zero)]);
        let carried: Vec<_> =
            starts.iter().map(|&start| self.phi(self.ty(start), &[(before, start)])).collect();
        let nexts = body(self, index, &carried);
        let next_index = self.binary_with(Binary::Add, index, one, Flags::NUW);
        let more = self.compare(Predicate::Ult, next_index, count);
        self.branch(more, header, exit);

        let latch = self.block();
        for (&phi, &next) in carried.iter().zip(&nexts).chain([(&index, &next_index)]) {
            self.plan_mut().add_incoming(phi, latch, next);
        }
        self.join(exit, (before, starts), (latch, &nexts))
    }

    /// Runs `then` only if `condition` holds. The results are its values, or else `otherwise`.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let (before, first, join) = (self.block(), self.add_block("then"), self.add_block("join"));
        self.branch(condition, first, join);
        self.switch_to(first);
        let results = then(self);
        self.jump(join);
        self.join(join, (before, otherwise), (self.block(), &results))
    }

    /// Goes on in `block`, with a phi for each pair of values that its two predecessors bring.
    fn join(
        &mut self,
        block: Block,
        (a, from_a): (Block, &[Value]),
        (b, from_b): (Block, &[Value]),
    ) -> Vec<Value> {
        assert_eq!(from_a.len(), from_b.len(), "the closure returns too few or too many values");
        self.switch_to(block);
        from_a.iter().zip(from_b).map(|(&x, &y)| self.phi(self.ty(x), &[(a, x), (b, y)])).collect()
    }
}
