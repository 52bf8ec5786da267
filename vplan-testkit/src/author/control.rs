//! Loops, branches and exits, and the phis where their paths meet.

use vplan::ir::{Binary, Block, Builder, Emit, Op, Predicate, Recipe, Type, Value};

use super::counting::Counting;
use super::{Author, Variable};

/// The deepest nesting of loops, and of branches in a loop.
const MAX_DEPTH: usize = 3;

/// An open loop.
pub(super) struct Frame {
    preheader: Block,
    pub(super) header: Block,
    after: Block,
    pub(super) counting: Option<Counting>,
    /// The header phi of each variable, those of outer loops included.
    phis: Vec<Value>,
    /// How many variables, and how many values of the pool, are from outside.
    outer: (usize, usize),
    exits: Vec<Path>,
    pub(super) forks: Vec<Fork>,
}

/// An open branch or switch.
pub(super) struct Fork {
    entry: Path,
    pool: usize,
    /// The arms still to write, the next one last.
    arms: Vec<Block>,
    ends: Vec<Path>,
    /// The type of a value that every arm gives, with the values so far.
    blend: Option<(Type, Vec<(Block, Value)>)>,
}

/// The end of a block, with the variables there. Those declared since still hold their header phis.
#[derive(Clone)]
struct Path {
    from: Block,
    values: Vec<Value>,
}

impl Author {
    fn here(&self) -> Path {
        Path { from: self.block, values: self.variables.iter().map(|variable| variable.current).collect() }
    }

    fn value_on(&mut self, path: &Path, var: usize) -> Value {
        path.values.get(var).copied().unwrap_or(self.frame().phis[var])
    }

    /// Goes on in `block`, where `paths` meet.
    fn join(&mut self, block: Block, paths: &[Path]) {
        self.block = block;
        for var in 0..self.variables.len() {
            let incoming: Vec<_> = paths.iter().map(|path| (path.from, self.value_on(path, var))).collect();
            let ty = self.ty(self.get(var));
            let phi = Builder::at_end(&mut self.plan, block).phi(ty, &incoming);
            self.set(var, phi);
        }
    }

    pub(super) fn header_phi(&mut self, start: Value) -> Value {
        let (ty, &mut Frame { preheader, header, .. }) = (self.ty(start), self.frame());
        let phi = Builder::at_end(&mut self.plan, header).phi(ty, &[(preheader, start)]);
        self.frame().phis.push(phi);
        phi
    }

    pub(super) fn open_loop(&mut self) {
        if self.frames.len() == MAX_DEPTH {
            return;
        }
        let range = self.range();
        let (header, after) = (self.plan.add_block("loop"), self.plan.add_block("exit"));
        let outer = (self.variables.len(), self.pool.len());
        let (phis, exits, forks) = Default::default();
        self.frames.push(Frame {
            preheader: self.block,
            header,
            after,
            counting: None,
            phis,
            outer,
            exits,
            forks,
        });
        self.jump(header);
        self.block = header;
        for var in 0..outer.0 {
            let phi = self.header_phi(self.get(var));
            self.set(var, phi);
        }
        self.start_counting(range);
    }

    /// Closes the innermost loop, and gives those of its variables that are used after it.
    pub(super) fn close_loop(&mut self) -> Vec<Variable> {
        let counting = self.frame().counting.expect("an open loop counts");
        let leaves = self.advance(counting);
        let (latch, &mut Frame { header, outer, .. }) = (self.here(), self.frame());
        match leaves {
            Some((condition, when)) => self.leave_or(condition, when, header),
            None => self.jump(header),
        }
        for (phi, value) in self.frame().phis.clone().into_iter().zip(latch.values) {
            self.plan.add_incoming(phi, latch.from, value);
        }
        let (after, exits) = (self.frame().after, std::mem::take(&mut self.frame().exits));
        self.join(after, &exits);
        self.frames.pop();
        self.pool.truncate(outer.1);
        self.variables.drain(outer.0..).filter(|variable| variable.is_result).collect()
    }

    fn leave_or(&mut self, condition: Value, when: bool, other: Block) {
        let (path, after) = (self.here(), self.frame().after);
        self.frame().exits.push(path);
        if when { self.branch(condition, after, other) } else { self.branch(condition, other, after) }
    }

    /// Leaves the innermost loop if `condition` is `when`.
    pub(super) fn leave_if(&mut self, condition: Value, when: bool) {
        let rest = self.plan.add_block("body");
        self.leave_or(condition, when, rest);
        self.block = rest;
    }

    /// Ends the function, by a trap or a return, unless `condition` holds.
    pub(super) fn stop_unless(&mut self, condition: Value, end: Op) {
        let (rest, stop) = (self.plan.add_block("body"), self.plan.add_block("stop"));
        self.branch(condition, rest, stop);
        self.block = stop;
        self.op(end, Type::VOID, &[]);
        self.block = rest;
    }

    pub(super) fn open_if(&mut self, condition: Value) {
        let arms = [self.plan.add_block("then"), self.plan.add_block("else")];
        let [yes, no] = self.choices.either_way(arms[0], arms[1]);
        self.branch(condition, yes, no);
        self.open_fork(&arms);
    }

    /// Writes `body` under a branch of its own.
    pub(super) fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (then, join) = (self.plan.add_block("then"), self.plan.add_block("join"));
        let (skipped, pool) = (self.here(), self.pool.len());
        self.branch(condition, then, join);
        self.block = then;
        body(self);
        self.jump(join);
        self.pool.truncate(pool);
        self.join(join, &[skipped, self.here()]);
    }

    pub(super) fn open_switch(&mut self) {
        let ty = self.int_type();
        let x = self.value(ty, 0);
        let x = if self.choices.one_in(2) { self.binary_int(Binary::And, x, 3) } else { x };
        let arms: Vec<_> = (0..2 + self.choices.below(3)).map(|_| self.plan.add_block("case")).collect();
        let mut blocks = arms.clone();
        blocks.rotate_left(self.choices.below(arms.len()));
        blocks.extend(self.choices.one_in(2).then(|| self.choices.pick(&arms)));
        let cases = [1, 0, 3, 100][..blocks.len() - 1].into();
        self.emit(Recipe::new(Op::Switch(cases), Type::VOID, &[x]).with_blocks(&blocks));
        self.open_fork(&arms);
    }

    pub(super) fn may_fork(&mut self) -> bool {
        self.frame().forks.len() < MAX_DEPTH
    }

    fn open_fork(&mut self, arms: &[Block]) {
        let blend = self.choices.one_in(4).then(|| (self.any_type(), Vec::new()));
        let later = arms[1..].iter().rev().copied().collect();
        let fork = Fork { entry: self.here(), pool: self.pool.len(), arms: later, ends: Vec::new(), blend };
        self.frame().forks.push(fork);
        self.block = arms[0];
    }

    /// Ends the open arm and starts the next, or after the last one closes the fork. Says whether
    /// the fork is still open.
    pub(super) fn next_arm(&mut self) -> bool {
        let Some(mut fork) = self.frame().forks.pop() else { return false };
        if let Some((ty, incoming)) = &mut fork.blend {
            let value = self.value(*ty, 1);
            incoming.push((self.block, value));
        }
        fork.ends.push(self.here());
        self.pool.truncate(fork.pool);
        let Some(arm) = fork.arms.pop() else {
            self.close_fork(fork);
            return false;
        };
        for var in 0..self.variables.len() {
            let value = self.value_on(&fork.entry, var);
            self.set(var, value);
        }
        // An arm may fall through into the next.
        if self.choices.one_in(8) && fork.blend.is_none() {
            self.jump(arm);
            self.join(arm, &[fork.entry.clone(), fork.ends.pop().expect("an arm has just ended")]);
        }
        self.block = arm;
        self.frame().forks.push(fork);
        true
    }

    fn close_fork(&mut self, fork: Fork) {
        let join = self.plan.add_block("join");
        for end in &fork.ends {
            self.block = end.from;
            self.jump(join);
        }
        self.join(join, &fork.ends);
        if let Some((ty, incoming)) = fork.blend {
            let blend = Builder::at_end(&mut self.plan, join).phi(ty, &incoming);
            self.publish(blend);
        }
    }

    /// Closes the open fork, or else an inner loop. Says whether there was one.
    pub(super) fn close(&mut self) -> bool {
        if self.fork().is_some() {
            while self.next_arm() {}
        } else if self.frames.len() > 1 {
            self.close_loop().into_iter().for_each(|result| self.publish(result.current));
        } else {
            return false;
        }
        true
    }

    /// A comparison in any of its four spellings, and the value that it has when `x predicate y`.
    pub(super) fn respelled(
        &mut self,
        spelling: usize,
        predicate: Predicate,
        x: Value,
        y: Value,
    ) -> (Value, bool) {
        let holds = spelling & 1 == 0;
        let predicate = if holds { predicate } else { predicate.inverse() };
        (
            if spelling & 2 == 0 {
                self.compare(predicate, x, y)
            } else {
                self.compare(predicate.swapped(), y, x)
            },
            holds,
        )
    }
}
