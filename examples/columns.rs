//! A query engine that embeds vplan: `cargo run --release --example columns`.
//!
//! It compiles `SELECT SUM(value) WHERE filter`, over columns of integers, to a chain of closures.
//! The front end describes the work on one row; vplan turns that into work on batches of rows,
//! which spreads the cost of each closure's call over a whole batch.

use std::time::Instant;

use vplan::ir::analysis::Cfg;
use vplan::ir::{AccessForm, Binary, Builder, Emit, Feature, Lanes, Op, Plan, Predicate, Tail, Target};
use vplan::ir::{BlockMap, Flags, Type, Value, ValueMap, eval};
use vplan::{Machine, Options, Planner};

const COLUMNS: usize = 3;
const BATCH: u32 = 64;

/// The engine's own IR.
enum Expr {
    Column(usize),
    Number(i64),
    Apply(Binary, Box<[Expr; 2]>),
}

/// `SELECT SUM(value) WHERE filter[0] < filter[1]`.
struct Query {
    value: Expr,
    filter: [Expr; 2],
}

/// Step 1: describe the scalar loop. Its parameters are the columns and the number of rows.
fn describe(name: &str, query: &Query) -> Plan {
    let mut plan = Plan::new(name);
    let columns = [(); COLUMNS].map(|()| plan.add_param(Type::PTR));
    let (rows, entry) = (plan.add_param(Type::I64), plan.entry());
    let mut b = Builder::at_end(&mut plan, entry);
    let zero = b.int(Type::I64, 0);
    let total = b.counted_loop(rows, &[zero], |b, row, sum| {
        let [left, right] = query.filter.each_ref().map(|side| evaluate(b, side, &columns, row));
        let value = evaluate(b, &query.value, &columns, row);
        let selected = b.compare(Predicate::Slt, left, right);
        b.when(selected, sum, |b| vec![b.binary(Binary::Add, sum[0], value)])
    });
    b.ret(&total);
    plan
}

fn evaluate(b: &mut Builder<'_>, expr: &Expr, columns: &[Value], row: Value) -> Value {
    match expr {
        Expr::Number(number) => b.int(Type::I64, *number),
        Expr::Column(column) => {
            let address = b.ptr_add(columns[*column], row, 8);
            b.load(Type::I64, address)
        }
        Expr::Apply(op, operands) => {
            let [x, y] = operands.each_ref().map(|operand| evaluate(b, operand, columns, row));
            b.binary(*op, x, y)
        }
    }
}

/// Step 2: say what the back end can emit. vplan expands the rest, or leaves the loop scalar.
struct Closures;

impl Target for Closures {
    fn name(&self) -> &str {
        "closures"
    }

    fn vector_bits(&self) -> u32 {
        BATCH * 64
    }

    fn supports(&self, op: &Op, _result: Type, _operand: Type) -> bool {
        use Binary::{Add, And, Mul, Shl, Sub};
        matches!(op, Op::Binary(Add | Sub | Mul | And | Shl) | Op::Compare(_) | Op::Reduce(Add))
            || matches!(op, Op::Select | Op::Splat | Op::Insert | Op::Extract | Op::PtrAdd(_))
    }

    fn supports_access(&self, form: AccessForm, _data: Type, _store: bool) -> bool {
        form == AccessForm::Plain
    }

    fn has(&self, feature: Feature) -> bool {
        feature == Feature::AnyVectorType
    }
}

/// Works on the registers, each of which holds one lane, and reads the table.
type Step = Box<dyn Fn(&mut [i64], &[i64])>;

/// The steps of a block, and then its terminator.
struct Code {
    steps: Vec<Step>,
    /// The register that is tested or returned.
    operand: usize,
    /// None, one, or the blocks for true and for false.
    successors: Vec<usize>,
}

struct Program {
    blocks: Vec<Code>,
    /// The registers at the start: room for the parameters first, and the constants in place.
    registers: Vec<i64>,
}

/// Step 3: walk the plan, scalar or vectorized alike, and emit each recipe.
fn emit(plan: &Plan) -> Program {
    let order = Cfg::new(plan).order().to_vec();
    let positions: BlockMap<usize> = order.iter().copied().zip(0..).collect();
    let lanes = |value| plan.ty(value).fixed_lanes().unwrap_or(1) as usize;

    let (mut registers, mut homes) = (Vec::new(), ValueMap::new());
    let recipes = order.iter().flat_map(|&block| plan.recipes(block));
    for value in plan.params().chain(recipes.flat_map(|value| plan[value].inputs().chain([value]))) {
        if !homes.contains_key(value) {
            homes.insert(value, registers.len());
            match &plan[value].op {
                Op::ConstVector(bits) => registers.extend(bits.iter().map(|lane| lane.unwrap_or(0) as i64)),
                // A phi has a second home, which its predecessors fill.
                Op::Phi => registers.extend(vec![0; 2 * lanes(value)]),
                _ => registers.extend(vec![plan.as_const(value).unwrap_or(0) as i64; lanes(value)]),
            }
        }
    }

    let emit_block = |&block| {
        let last = plan.terminator(block).expect("a valid block ends in a terminator");
        let body = plan.recipes(block).filter(|&value| value != last);
        let mut steps: Vec<_> = body.map(|value| emit_recipe(plan, value, &homes)).collect();
        for phi in plan.successors(block).iter().flat_map(|&next| plan.phis(next)) {
            let incoming = plan[phi].incoming_from(block).expect("a phi has a value for each predecessor");
            steps.push(copy(homes[phi] + lanes(phi), homes[incoming], lanes(phi)));
        }
        let operand = plan[last].operands.first().map_or(0, |&operand| homes[operand]);
        Code {
            steps,
            operand,
            successors: plan.successors(block).iter().map(|&next| positions[next]).collect(),
        }
    };
    Program { blocks: order.iter().map(emit_block).collect(), registers }
}

fn emit_recipe(plan: &Plan, value: Value, homes: &ValueMap<usize>) -> Step {
    let (recipe, to) = (&plan[value], homes[value]);
    let [x, y, z] = [0, 1, 2].map(|position| recipe.operands.get(position).map_or(0, |&input| homes[input]));
    let n = recipe
        .inputs()
        .find_map(|input| plan.ty(input).fixed_lanes())
        .or(recipe.ty.fixed_lanes())
        .unwrap_or(1) as usize;
    let at = [to, x, y, n];
    match recipe.op {
        Op::Phi => copy(to, to + n, n),
        Op::Binary(Binary::Add) => lanewise(at, i64::wrapping_add),
        Op::Binary(Binary::Sub) => lanewise(at, i64::wrapping_sub),
        Op::Binary(Binary::Mul) => lanewise(at, i64::wrapping_mul),
        Op::Binary(Binary::And) => lanewise(at, |x, y| x & y),
        Op::Binary(Binary::Shl) => lanewise(at, |x, y| x.wrapping_shl(y as u32)),
        Op::Compare(Predicate::Slt) => lanewise(at, |x, y| (x < y).into()),
        Op::Compare(rare) => lanewise(at, move |x, y| {
            (eval::compare(rare, Type::I64, Flags::empty(), x as u64, y as u64) == Some(true)).into()
        }),
        Op::PtrAdd(scale) => lanewise(at, move |pointer, index| pointer + index * scale as i64),
        Op::Select => {
            Box::new(move |r, _| (0..n).for_each(|i| r[to + i] = r[if r[x + i] != 0 { y } else { z } + i]))
        }
        Op::Load => Box::new(move |r, table| {
            let first = r[x] as usize / 8;
            r[to..to + n].copy_from_slice(&table[first..first + n]);
        }),
        Op::Splat => Box::new(move |r, _| (0..n).for_each(|i| r[to + i] = r[x])),
        Op::Extract => Box::new(move |r, _| r[to] = r[x + r[y] as usize]),
        Op::Insert => Box::new(move |r, _| {
            (0..n).for_each(|i| r[to + i] = if i as i64 == r[z] { r[y] } else { r[x + i] })
        }),
        Op::Reduce(Binary::Add) => {
            Box::new(move |r, _| r[to] = r[y..y + n].iter().fold(r[x], |a, &b| a.wrapping_add(b)))
        }
        _ => unimplemented!("{}", plan.describe(value)),
    }
}

fn copy(to: usize, from: usize, lanes: usize) -> Step {
    Box::new(move |r, _| r.copy_within(from..from + lanes, to))
}

fn lanewise([to, x, y, lanes]: [usize; 4], op: impl Fn(i64, i64) -> i64 + 'static) -> Step {
    Box::new(move |r, _| (0..lanes).for_each(|i| r[to + i] = op(r[x + i], r[y + i])))
}

impl Program {
    /// Runs on a table whose columns lie end to end. An address is an offset into it.
    fn run(&self, table: &[i64]) -> i64 {
        let (mut registers, mut code, rows) =
            (self.registers.clone(), &self.blocks[0], table.len() / COLUMNS);
        (0..COLUMNS).for_each(|column| registers[column] = (column * rows * 8) as i64);
        registers[COLUMNS] = rows as i64;
        loop {
            code.steps.iter().for_each(|step| step(&mut registers, table));
            code = match code.successors[..] {
                [] => return registers[code.operand],
                [yes, no] => &self.blocks[if registers[code.operand] != 0 { yes } else { no }],
                [next, ..] => &self.blocks[next],
            };
        }
    }
}

fn main() {
    let apply = |op, x, y| Expr::Apply(op, Box::new([x, y]));
    let [price, quantity, discount] = [0, 1, 2].map(|column| move || Expr::Column(column));
    let query = Query {
        value: apply(Binary::Mul, apply(Binary::Sub, price(), discount()), quantity()),
        filter: [quantity(), Expr::Number(500)],
    };
    let table: Vec<i64> = (0..COLUMNS as i64 * 100_003).map(|i| i * i % 1009).collect();

    let options = Options::new().with_vf(Lanes::fixed(BATCH)).with_interleave(1).with_tail(Tail::Scalar);
    let planner = Planner::new(Machine::host()).with_target(Closures).with_options(options);
    let mut plan = describe("revenue", &query);
    let by_row = emit(&plan);
    let report = planner.vectorize(&mut plan);
    print!("{report}");
    let by_batch = emit(&plan);

    let sums = [("by row", by_row), ("by batch", by_batch)].map(|(name, program)| {
        let (start, sum) = (Instant::now(), program.run(&table));
        println!("{name:>8}: {sum} in {:.2?}", start.elapsed());
        sum
    });
    assert!(report.changed() && sums[0] == sums[1]);
}

#[test]
fn batches_give_the_sum_that_rows_do() {
    main();
}
