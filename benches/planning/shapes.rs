//! Functions that grow in one direction each.

use vplan::ir::{Binary, Builder, Cast, Effects, Emit, Op, Opaque, Plan, Predicate, Type, Value};

/// A family of functions.
pub(crate) struct Shape {
    /// What it has many of.
    pub(crate) name: &'static str,
    /// The most of them that the benchmark tries.
    pub(crate) most: usize,
    write: fn(&mut Function<'_>, usize),
}

pub(crate) const SHAPES: &[Shape] = &[
    Shape { name: "recipes", most: 10_000, write: recipes },
    Shape { name: "narrow recipes", most: 10_000, write: narrow_recipes },
    Shape { name: "links of a sum", most: 10_000, write: links },
    Shape { name: "address steps", most: 10_000, write: address_steps },
    Shape { name: "sums", most: 1_000, write: sums },
    Shape { name: "loads", most: 1_000, write: loads },
    Shape { name: "strided loads", most: 1_000, write: strided_loads },
    Shape { name: "stores", most: 500, write: stores },
    Shape { name: "branches", most: 1_000, write: branches },
    Shape { name: "nested branches", most: 1_000, write: nested_branches },
    Shape { name: "exits", most: 1_000, write: exits },
    Shape { name: "loops", most: 1_000, write: loops },
    Shape { name: "refused loops", most: 1_000, write: refused_loops },
    Shape { name: "nested loops", most: 10_000, write: nested_loops },
];

impl Shape {
    /// The member with `count` of them.
    pub(crate) fn plan(&self, count: usize) -> Plan {
        let mut plan = Plan::new("large");
        let [from, to] = [(); 2].map(|()| plan.add_param(Type::PTR));
        let (n, entry) = (plan.add_param(Type::I64), plan.entry());
        plan.facts_mut(to).noalias = true;
        let mut function = Function { b: Builder::at_end(&mut plan, entry), from, to, n };
        (self.write)(&mut function, count);
        function.b.ret(&[]);
        plan
    }
}

/// A function that reads `from` and writes `to`, `n` elements at a time.
struct Function<'p> {
    b: Builder<'p>,
    from: Value,
    to: Value,
    n: Value,
}

impl Function<'_> {
    /// `to[i] = element(from[i], i)`.
    fn map(&mut self, ty: Type, element: impl FnOnce(&mut Builder<'_>, Value, Value) -> Value) {
        let Self { from, to, n, .. } = *self;
        self.b.counted_loop(n, &[], |b, i, _| {
            let x = load(b, ty, from, i);
            let y = element(b, x, i);
            store(b, to, i, y);
            vec![]
        });
    }

    /// Stores the last of `count` running totals, which `step` takes from one `from[i]` to the next.
    fn fold(&mut self, count: usize, step: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Vec<Value>) {
        let Self { from, to, n, .. } = *self;
        let zeros = vec![self.b.int(Type::I32, 0); count];
        let totals = self.b.counted_loop(n, &zeros, |b, i, totals| {
            let x = load(b, Type::I32, from, i);
            step(b, x, totals)
        });
        for (k, total) in (0..).zip(totals) {
            let position = self.b.int(Type::I64, k);
            store(&mut self.b, to, position, total);
        }
    }
}

fn load(b: &mut Builder<'_>, ty: Type, array: Value, index: Value) -> Value {
    let address = b.ptr_add(array, index, (ty.bits() / 8).into());
    b.load(ty, address)
}

fn store(b: &mut Builder<'_>, array: Value, index: Value, value: Value) {
    let address = b.ptr_add(array, index, (b.ty(value).bits() / 8).into());
    b.store(address, value);
}

/// A chain of `count` operations that nothing folds.
fn stir(b: &mut Builder<'_>, x: Value, count: usize) -> Value {
    (0..count as i64).fold(x, |y, k| match k % 3 {
        0 => b.binary_int(Binary::Xor, y, k + 1),
        1 => b.binary(Binary::Add, y, x),
        _ => b.binary_int(Binary::Mul, y, 2 * k + 1),
    })
}

fn recipes(function: &mut Function<'_>, count: usize) {
    function.map(Type::I32, |b, x, _| stir(b, x, count));
}

fn narrow_recipes(function: &mut Function<'_>, count: usize) {
    function.map(Type::I16, |b, x, _| {
        let wide = b.cast(Cast::ZExt, x, Type::I32);
        let wide = stir(b, wide, count);
        b.cast(Cast::Trunc, wide, Type::I16)
    });
}

fn links(function: &mut Function<'_>, count: usize) {
    function.fold(1, |b, x, totals| {
        vec![(1..=count as i64 / 2).fold(totals[0], |total, k| {
            let term = b.binary_int(Binary::Xor, x, k);
            b.binary(Binary::Add, total, term)
        })]
    });
}

fn address_steps(function: &mut Function<'_>, count: usize) {
    let from = function.from;
    function.map(Type::I32, |b, _, i| {
        let one = b.int(Type::I64, 1);
        let array = (0..count).fold(from, |array, _| b.ptr_add(array, one, 4));
        load(b, Type::I32, array, i)
    });
}

fn sums(function: &mut Function<'_>, count: usize) {
    function.fold(count, |b, x, totals| {
        let add = |(k, &total)| {
            let term = b.binary_int(Binary::Xor, x, k);
            b.binary(Binary::Add, total, term)
        };
        (1..).zip(totals).map(add).collect()
    });
}

/// Combines `from[stride * i + k]` for each `k` below `count`.
fn window(function: &mut Function<'_>, count: usize, stride: i64) {
    let from = function.from;
    function.map(Type::I32, |b, x, i| {
        let first = b.binary_int(Binary::Mul, i, stride);
        (0..count as i64).fold(x, |y, k| {
            let index = b.binary_int(Binary::Add, first, k);
            let next = load(b, Type::I32, from, index);
            b.binary(Binary::Xor, y, next)
        })
    });
}

fn loads(function: &mut Function<'_>, count: usize) {
    window(function, count, 1);
}

fn strided_loads(function: &mut Function<'_>, count: usize) {
    window(function, count, 2);
}

/// Writes to rows that lie far apart.
fn stores(function: &mut Function<'_>, count: usize) {
    let to = function.to;
    function.map(Type::I32, |b, x, i| {
        for k in 1..count as i64 {
            let (index, y) = (b.binary_int(Binary::Add, i, k << 16), b.binary_int(Binary::Xor, x, k));
            store(b, to, index, y);
        }
        x
    });
}

fn branches(function: &mut Function<'_>, count: usize) {
    function.map(Type::I32, |b, x, _| {
        (0..count as i64).fold(x, |y, k| {
            let is_above = b.compare_int(Predicate::Sgt, y, k);
            b.when(is_above, &[y], |b| vec![b.binary(Binary::Sub, y, x)])[0]
        })
    });
}

/// Each test is reached only if those before it passed.
fn nested_branches(function: &mut Function<'_>, count: usize) {
    function.map(Type::I32, |b, x, _| {
        let (join, mut results, mut y) = (b.add_block("join"), Vec::new(), x);
        for k in 0..count as i64 {
            let (is_above, next) = (b.compare_int(Predicate::Sgt, y, k), b.add_block("then"));
            results.push((b.block(), y));
            b.branch(is_above, next, join);
            b.switch_to(next);
            y = b.binary(Binary::Add, y, x);
        }
        results.push((b.block(), y));
        b.jump(join);
        b.switch_to(join);
        b.phi(Type::I32, &results)
    });
}

fn exits(function: &mut Function<'_>, count: usize) {
    let out = function.b.add_block("out");
    function.map(Type::I32, |b, x, _| {
        for k in 0..count as i64 {
            let (is_found, next) = (b.compare_int(Predicate::Eq, x, k), b.add_block("next"));
            b.branch(is_found, out, next);
            b.switch_to(next);
        }
        x
    });
    function.b.jump(out);
    function.b.switch_to(out);
}

fn loops(function: &mut Function<'_>, count: usize) {
    (0..count).for_each(|_| recipes(function, 3));
}

fn refused_loops(function: &mut Function<'_>, count: usize) {
    let call = Op::Opaque(Opaque::new("log", 0, Effects::Any).into());
    (0..count).for_each(|_| function.map(Type::I32, |b, x, _| b.op(call.clone(), Type::I32, &[x])));
}

fn nested_loops(function: &mut Function<'_>, count: usize) {
    let zero = function.b.int(Type::I64, 0);
    let enter = |_| {
        let (before, header) = (function.b.block(), function.b.add_block("outer"));
        function.b.jump(header);
        function.b.switch_to(header);
        (header, function.b.phi(Type::I64, &[(before, zero)]))
    };
    let outer: Vec<_> = (1..count).map(enter).collect();
    recipes(function, 3);
    let Function { b, n, .. } = function;
    for (header, counter) in outer.into_iter().rev() {
        let (latch, after, next) = (b.block(), b.add_block("after"), b.binary_int(Binary::Add, counter, 1));
        let more = b.compare(Predicate::Ult, next, *n);
        b.branch(more, header, after);
        b.plan_mut().add_incoming(counter, latch, next);
        b.switch_to(after);
    }
}
