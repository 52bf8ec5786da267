//! Writes a function from a script, as a front end would: statement by statement, with variables
//! that become phis.

mod addresses;
mod blocks;
mod control;
mod counting;
mod keeping;
mod media;
mod records;
mod reductions;
mod statements;
mod values;

use vplan::ir::{Binary, Block, Cast, DataLayout, Emit, Op, Plan, Recipe, Type, Value};

use self::addresses::{Aliasing, Array};
use self::control::{Fork, Frame};
use crate::choices::Choices;
use crate::{Dialect, Idiom, Reduction};

/// A function of a loop with this shape and these statements. It stores its live-outs through its
/// last parameter. Without a shape it has no loop, and the statements must be [`Idiom::Block`]s.
pub(crate) fn write(
    name: &str,
    dialect: Dialect,
    layout: DataLayout,
    shape: Option<Vec<u8>>,
    statements: Vec<(Idiom, Vec<u8>)>,
) -> Plan {
    let mut plan = Plan::new(name);
    plan.set_layout(layout);
    let is_looped = shape.is_some();
    let mut choices = Choices::new(shape.unwrap_or_else(|| statements[0].1.iter().rev().copied().collect()));
    let mut author = Author {
        block: plan.entry(),
        plan,
        is_full: dialect == Dialect::Full,
        aliasing: Aliasing::choose(dialect, &mut choices),
        choices,
        arrays: Vec::new(),
        invariants: Vec::new(),
        variables: Vec::new(),
        pool: Vec::new(),
        frames: Vec::new(),
        results: Vec::new(),
    };
    let keeps_exit_phis = author.choices.one_in(2);
    if is_looped {
        author.open_loop();
    }
    for (idiom, tape) in statements {
        author.choices = Choices::new(tape);
        author.statement(idiom);
    }
    author.choices = Choices::default();
    if is_looped {
        author.close_nest();
    }
    author.report();
    remove_trivial_phis(&mut author.plan, keeps_exit_phis);
    author.plan
}

struct Author {
    plan: Plan,
    block: Block,
    choices: Choices,
    is_full: bool,
    aliasing: Aliasing,
    arrays: Vec<Array>,
    /// The parameters, and results of earlier loops, that serve as data.
    invariants: Vec<Value>,
    variables: Vec<Variable>,
    /// Values that were worked out on the way here, for later statements to use again.
    pool: Vec<Value>,
    /// The open loops, outermost first.
    frames: Vec<Frame>,
    /// The live-outs of the loops that are closed.
    results: Vec<Variable>,
}

/// Something that a loop carries from one iteration to the next.
#[derive(Clone, Copy)]
struct Variable {
    start: Value,
    current: Value,
    /// Whether it is used after its loop.
    is_result: bool,
    /// The reduction that it is the running value of.
    kind: Option<Reduction>,
}

/// The position of a [`Variable`].
type Var = usize;

impl Emit for Author {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn plan_mut(&mut self) -> &mut Plan {
        &mut self.plan
    }

    fn emit(&mut self, recipe: Recipe) -> Value {
        self.plan.append(self.block, recipe)
    }
}

impl Author {
    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a loop is open")
    }

    fn fork(&mut self) -> Option<&mut Fork> {
        self.frame().forks.last_mut()
    }

    fn param(&mut self, ty: Type, name: &str) -> Value {
        let param = self.plan.add_param(ty);
        self.plan.set_value_name(param, name);
        self.plan.facts_mut(param).noundef = true;
        param
    }

    /// A new variable of the innermost loop. `start` must be known before that loop.
    fn declare(&mut self, start: Value, is_result: bool) -> Var {
        let current = self.header_phi(start);
        self.variables.push(Variable { start, current, is_result, kind: None });
        self.variables.len() - 1
    }

    fn get(&self, var: Var) -> Value {
        self.variables[var].current
    }

    fn set(&mut self, var: Var, value: Value) {
        self.variables[var].current = value;
    }

    fn close_nest(&mut self) {
        while self.close() {}
        let results = self.close_loop();
        self.results.extend(results);
    }

    /// Starts a loop that takes the results of those before it as invariants.
    fn next_loop(&mut self) {
        self.close_nest();
        self.invariants.splice(..0, self.results.iter().map(|result| result.current));
        self.open_loop();
    }

    /// Ends the function by storing the results, each address as its distance from where it started.
    fn report(&mut self) {
        let results = std::mem::take(&mut self.results);
        let out = (!results.is_empty()).then(|| self.param(Type::PTR, "out"));
        for (slot, (result, out)) in results.iter().zip(out.iter().cycle()).enumerate() {
            self.plan.facts_mut(*out).noalias = true;
            let mut value = result.current;
            if self.ty(value).is_ptr() {
                let [end, start] = [value, result.start].map(|x| self.cast(Cast::PtrToInt, x, Type::I32));
                value = self.binary(Binary::Sub, end, start);
            } else if self.ty(value).is_bool() {
                value = self.cast(Cast::ZExt, value, Type::I8);
            }
            let slot = self.int(Type::I32, slot as i64);
            let address = self.ptr_add(*out, slot, 8);
            self.store(address, value);
        }
        self.ret(&[]);
    }
}

/// Removes the phis that only ever hold one value.
fn remove_trivial_phis(plan: &mut Plan, keeps_exit_phis: bool) {
    let sole_value = |plan: &Plan, phi: Value| {
        let mut others = plan[phi].inputs().filter(|&value| value != phi);
        let first = others.next().filter(|&first| others.all(|other| other == first))?;
        let is_exit_phi =
            plan[phi].operands.len() == 1 && !matches!(plan[first].op, Op::Param(_) | Op::Const(_));
        (!(is_exit_phi && keeps_exit_phis)).then_some((phi, first))
    };
    let find =
        |plan: &Plan| plan.blocks().flat_map(|block| plan.phis(block)).find_map(|phi| sole_value(plan, phi));
    while let Some((phi, value)) = find(plan) {
        plan.replace_all_uses(phi, value);
        plan.erase(phi);
    }
}
