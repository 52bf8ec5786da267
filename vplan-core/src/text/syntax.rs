//! A function as it is written, before names are resolved and types worked out.

use std::borrow::Cow;
use std::fmt;

use super::lexer::Position;
use super::spelling::Quoted;
use crate::{AliasClass, DataLayout, Hints, Lanes, ParamFacts, Recipe, Source, Type};

pub(super) struct Function<'t> {
    pub name: Name<'t>,
    pub layout: DataLayout,
    pub disjoint: Vec<(AliasClass, AliasClass)>,
    pub params: Vec<Param<'t>>,
    pub labels: Vec<Label<'t>>,
    pub statements: Vec<Statement<'t>>,
}

impl Function<'_> {
    /// Where the statement or label with this source tag starts, or else the function.
    pub(super) fn position_of(&self, tag: Option<Source>) -> Position {
        let statements = self.statements.iter().map(|statement| statement.at);
        let mut starts = statements.chain(self.labels.iter().map(|label| label.name.at));
        starts.find(|at| Some(Source(at.line)) == tag).unwrap_or(self.name.at)
    }
}

#[derive(Clone)]
pub(super) struct Name<'t> {
    pub text: Cow<'t, str>,
    /// Bare digits stand for a value that has no name.
    pub numbered: bool,
    pub at: Position,
}

impl Name<'_> {
    pub(super) fn key(&self) -> (&str, bool) {
        (&self.text, self.numbered)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.numbered { self.text.fmt(f) } else { Quoted(&self.text).fmt(f) }
    }
}

pub(super) struct Param<'t> {
    pub name: Name<'t>,
    pub ty: Type,
    pub facts: ParamFacts,
    pub length: Option<Name<'t>>,
    /// The contents, if they are written as a list of numbers.
    pub table: Option<(Type, Vec<Literal<'t>>)>,
}

pub(super) struct Label<'t> {
    pub name: Name<'t>,
    pub hints: Hints,
}

pub(super) struct Statement<'t> {
    pub at: Position,
    /// Its block, as a position among the labels.
    pub label: usize,
    pub name: Option<Name<'t>>,
    /// Its operation, flags and attributes. A named constant has a live-in's operation.
    pub recipe: Recipe,
    /// The type of its result, if it is written.
    pub ty: Option<Type>,
    pub operands: Vec<Operand<'t>>,
    pub mask: Option<Operand<'t>>,
    pub blocks: Vec<Name<'t>>,
    pub cases: Vec<Literal<'t>>,
    /// Into how many parts it divides its operand.
    pub parts: u32,
}

pub(super) struct Operand<'t> {
    pub at: Position,
    pub ty: Option<Type>,
    pub term: Term<'t>,
}

pub(super) enum Term<'t> {
    Value(Name<'t>),
    Constant(Literal<'t>),
    Vector(Vec<Literal<'t>>),
}

/// A number, a truth value or poison, whose bits depend on its type.
#[derive(Clone, Copy)]
pub(super) struct Literal<'t> {
    pub text: &'t str,
    pub at: Position,
}

/// `count` lanes, if a vector can have so many.
pub(super) fn fixed_lanes(count: usize) -> Option<Lanes> {
    Lanes::fixed(1).checked_times(count.try_into().ok()?)
}
