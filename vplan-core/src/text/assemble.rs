//! Makes a plan of a function as it is written: resolves its names and works out its types.

use rustc_hash::FxHashMap;

use super::lexer::Result;
use super::syntax::{Function, Name, Operand, Param, Statement, Term, fixed_lanes};
use super::typing;
use crate::{Block, ByteOrder, Op, Plan, Recipe, Type, Value};

/// Parameters and statements are numbered together, parameters first.
type Definition = usize;

struct Assembler<'f> {
    function: &'f Function<'f>,
    plan: Plan,
    definitions: FxHashMap<(&'f str, bool), Definition>,
    labels: FxHashMap<&'f str, Block>,
    types: Vec<Option<Type>>,
    values: Vec<Value>,
}

pub(super) fn assemble(function: &Function<'_>) -> Result<Plan> {
    let mut plan = Plan::new(&*function.name.text);
    plan.set_layout(function.layout);
    function.disjoint.iter().for_each(|&(a, b)| plan.declare_disjoint(a, b));
    let (definitions, labels) = Default::default();
    let mut assembler =
        Assembler { function, plan, definitions, labels, types: Vec::new(), values: Vec::new() };
    assembler.declare_values()?;
    assembler.declare_blocks()?;
    assembler.infer_types()?;
    function.params.iter().try_for_each(|param| assembler.add_param(param))?;
    // Every value exists before any gets its operands, so that a use may come first.
    function.statements.iter().try_for_each(|statement| assembler.place(statement))?;
    assembler
        .statements()
        .try_for_each(|(definition, statement)| assembler.complete(definition, statement))?;
    Ok(assembler.plan)
}

/// Names and types.
impl<'f> Assembler<'f> {
    fn statements(&self) -> impl DoubleEndedIterator<Item = (Definition, &'f Statement<'f>)> + use<'f> {
        let first = self.function.params.len();
        self.function.statements.iter().enumerate().map(move |(index, statement)| (first + index, statement))
    }

    fn declare_values(&mut self) -> Result<()> {
        let params = self.function.params.iter().map(|param| (Some(&param.name), Some(param.ty)));
        let statements =
            self.function.statements.iter().map(|statement| (statement.name.as_ref(), statement.ty));
        for (definition, (name, ty)) in params.chain(statements).enumerate() {
            self.types.push(ty);
            if let Some(name) = name
                && self.definitions.insert(name.key(), definition).is_some()
            {
                return Err(name.at.error(format!("%{name} is defined twice")));
            }
        }
        Ok(())
    }

    fn declare_blocks(&mut self) -> Result<()> {
        for label in &self.function.labels {
            let block = if self.labels.is_empty() { self.plan.entry() } else { self.plan.add_block("") };
            self.plan.set_block_name(block, label.name.text.to_string());
            *self.plan.hints_mut(block) = label.hints;
            if self.labels.insert(&label.name.text, block).is_some() {
                return Err(label.name.at.error(format!("the label {} is defined twice", label.name)));
            }
        }
        Ok(())
    }

    fn definition(&self, name: &Name<'_>) -> Result<Definition> {
        self.definitions
            .get(&name.key())
            .copied()
            .ok_or_else(|| name.at.error(format!("%{name} is not defined")))
    }

    fn block(&self, name: &Name<'_>) -> Result<Block> {
        self.labels
            .get(&*name.text)
            .copied()
            .ok_or_else(|| name.at.error(format!("there is no label {name}")))
    }

    fn known_types(&self, statement: &Statement<'_>) -> Result<Vec<Option<Type>>> {
        let known = |operand: &Operand<'_>| match &operand.term {
            Term::Value(name) => Ok(operand.ty.or(self.types[self.definition(name)?])),
            _ => Ok(operand.ty),
        };
        statement.operands.iter().map(known).collect()
    }

    /// A statement whose type is not yet clear waits for those of its operands. It is tried at most
    /// once for each of its first operands, beyond which no rule learns anything new.
    fn infer_types(&mut self) -> Result<()> {
        const MAX_TRIES: u8 = 4;
        let mut waiting = vec![Vec::new(); self.types.len()];
        let mut tries = vec![0; self.types.len()];
        let mut work: Vec<_> = self.statements().rev().collect();
        while let Some((definition, statement)) = work.pop() {
            if self.types[definition].is_some() || tries[definition] == MAX_TRIES {
                continue;
            }
            tries[definition] += 1;
            let known = self.known_types(statement)?;
            self.types[definition] = typing::result_type(&statement.recipe.op, &known, statement.parts);
            if self.types[definition].is_some() {
                work.append(&mut waiting[definition]);
            } else if tries[definition] == 1 {
                for operand in &statement.operands {
                    if let Term::Value(name) = &operand.term {
                        waiting[self.definition(name)?].push((definition, statement));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Building the plan.
impl Assembler<'_> {
    fn define(&mut self, value: Value, name: Option<&Name<'_>>) {
        self.values.push(value);
        if let Some(name) = name.filter(|name| !name.numbered && !self.plan[value].op.is_constant()) {
            self.plan.set_value_name(value, &name.text);
        }
    }

    fn add_param(&mut self, param: &Param<'_>) -> Result<()> {
        let layout = self.function.layout;
        let mut facts = param.facts.clone();
        if let Some(length) = &param.length {
            facts.length_param = Some(self.definition(length)? as u32);
        }
        if let Some((ty, entries)) = &param.table {
            let (mut bytes, size) = (Vec::new(), layout.bytes(*ty) as usize);
            for entry in entries {
                let bits = entry.bits(*ty, layout)?;
                match layout.byte_order {
                    ByteOrder::Little => bytes.extend(&bits.to_le_bytes()[..size]),
                    ByteOrder::Big => bytes.extend(&bits.to_be_bytes()[8 - size..]),
                }
            }
            facts.contents = Some(bytes.into());
        }
        let value = self.plan.add_param(param.ty);
        *self.plan.facts_mut(value) = facts;
        self.define(value, Some(&param.name));
        Ok(())
    }

    /// Makes the value of a statement, without its operands.
    fn place(&mut self, statement: &Statement<'_>) -> Result<()> {
        let op = &statement.recipe.op;
        let ty = self.types[self.values.len()].ok_or_else(|| statement.at.error(missing_type(op)))?;
        let value = match &statement.operands[..] {
            _ if !op.is_constant() => {
                let block = self.block(&self.function.labels[statement.label].name)?;
                self.plan.append(block, Recipe::new(Op::Unreachable, ty, &[]))
            }
            [constant] if !matches!(constant.term, Term::Value(_)) => self.operand(constant, Some(ty))?,
            _ => return Err(statement.at.error("`const` takes a type and one constant")),
        };
        if let Some(name) = statement.name.as_ref().filter(|_| ty == Type::VOID) {
            let advice = if matches!(op, Op::Opaque(_)) { "; write its type after `call`" } else { "" };
            return Err(name.at.error(format!("this `{op}` gives no value to name{advice}")));
        }
        self.define(value, statement.name.as_ref());
        Ok(())
    }

    fn complete(&mut self, definition: Definition, statement: &Statement<'_>) -> Result<()> {
        let value = self.values[definition];
        if statement.recipe.op.is_constant() {
            return Ok(());
        }
        let known = self.known_types(statement)?;
        let mut recipe = statement.recipe.retyped(self.plan.ty(value), &[]);
        for (position, operand) in statement.operands.iter().enumerate() {
            let implied =
                known[position].or_else(|| typing::constant_type(&recipe.op, position, &known, recipe.ty));
            recipe.operands.push(self.operand(operand, implied)?);
        }
        if let Some(mask) = &statement.mask {
            recipe.mask = Some(self.operand(mask, Some(typing::mask_type(&known, recipe.ty)))?);
        }
        recipe.blocks = statement.blocks.iter().map(|name| self.block(name)).collect::<Result<_>>()?;
        if let Op::Switch(cases) = &mut recipe.op {
            let (ty, layout) = (self.plan.ty(recipe.operands[0]), self.function.layout);
            *cases = statement.cases.iter().map(|case| case.bits(ty, layout)).collect::<Result<_>>()?;
        }
        self.plan.replace(value, recipe);
        Ok(())
    }

    fn operand(&mut self, operand: &Operand<'_>, implied: Option<Type>) -> Result<Value> {
        let layout = self.function.layout;
        let unclear = || operand.at.error("write the type of this constant before it, as in `i32 1`");
        let ty = operand.ty.or(implied).ok_or_else(unclear);
        match &operand.term {
            Term::Value(name) => {
                let value = self.values[self.definition(name)?];
                match (operand.ty, self.plan.ty(value)) {
                    (Some(written), actual) if written != actual => {
                        Err(operand.at.error(format!("%{name} has type {actual}, not {written}")))
                    }
                    _ => Ok(value),
                }
            }
            Term::Constant(literal) => {
                let ty = ty?;
                Ok(self.plan.intern(literal.lane(ty, layout)?.map_or(Op::Poison, Op::Const), ty))
            }
            Term::Vector(literals) => {
                let ty = ty?;
                if !ty.is_vector() || ty.lanes() != fixed_lanes(literals.len()) {
                    return Err(operand.at.error(format!("{} lanes are not a {ty}", literals.len())));
                }
                let lanes = literals.iter().map(|literal| literal.lane(ty, layout)).collect::<Result<_>>()?;
                Ok(self.plan.intern(Op::ConstVector(lanes), ty))
            }
        }
    }
}

fn missing_type(op: &Op) -> String {
    match op {
        Op::Cast(_) | Op::Splat | Op::LaneMask => format!("`{op}` needs `to TYPE` after its operands"),
        Op::Load | Op::StepVector | Op::Phi => format!("`{op}` needs the type of its result after it"),
        Op::Interleave | Op::Concat | Op::Deinterleave(_) | Op::Part(_) | Op::Shuffle(_) => {
            format!("this `{op}` gives no vector: check the type and length of its operands")
        }
        _ => format!("the type of this `{op}` is not clear; write one before an operand"),
    }
}
