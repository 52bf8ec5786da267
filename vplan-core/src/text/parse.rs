//! The grammar: from tokens to functions as they are written.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use super::lexer::{Lexer, Position, Result, Token};
use super::literal::{integer, is_literal};
use super::syntax::{Function, Label, Literal, Name, Operand, Param, Statement, Term};
use super::{MAX_BLOCKS, MAX_BYTES, MAX_RECIPES, VERSION, spelling};
use crate::PhiKind;
use crate::{AliasClass, ByteOrder, DataLayout, Effects, Flags, Hints, Lanes, Op, Opaque};
use crate::{ParamFacts, Recipe, Source, Type, Variant};

const ROUND: [char; 2] = ['(', ')'];
const SQUARE: [char; 2] = ['[', ']'];

pub(super) fn functions(text: &str) -> Result<Vec<Function<'_>>> {
    if text.len() > MAX_BYTES {
        return Err(Position::START.error(format!("the text is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let mut lexer = Lexer::new(text);
    let mut functions = Vec::new();
    loop {
        lexer.skip_newlines()?;
        match lexer.token {
            Token::End => return Ok(functions),
            Token::Word("vplan") => lexer.version()?,
            _ => functions.push(lexer.function()?),
        }
    }
}

/// Functions and blocks.
impl<'t> Lexer<'t> {
    fn version(&mut self) -> Result<()> {
        self.advance()?;
        match (self.at, self.number()?) {
            (_, VERSION) => Ok(()),
            (at, other) => Err(at.error(format!("this is version {other}; only version {VERSION} is read"))),
        }
    }

    fn function(&mut self) -> Result<Function<'t>> {
        self.expect_word("func")?;
        let mut function = Function {
            name: self.name_after('@')?,
            params: self.list(ROUND, Self::param)?,
            layout: DataLayout::default(),
            disjoint: Vec::new(),
            labels: Vec::new(),
            statements: Vec::new(),
        };
        self.function_attributes(&mut function)?;
        self.skip_newlines()?;
        while !self.eat('}')? {
            self.line(&mut function)?;
            self.skip_newlines()?;
        }
        Ok(function)
    }

    fn function_attributes(&mut self, function: &mut Function<'t>) -> Result<()> {
        loop {
            self.skip_newlines()?;
            match self.word() {
                Some("big-endian") => function.layout.byte_order = self.keyword(ByteOrder::Big)?,
                Some("little-endian") => function.layout.byte_order = self.keyword(ByteOrder::Little)?,
                Some("pointer-bits") => {
                    let width = |word: &str| word.parse().ok().filter(|bits| matches!(bits, 16 | 32 | 64));
                    function.layout.pointer_bits = self.argument(|s| s.expect_as("16, 32 or 64", width))?;
                }
                Some("disjoint") => function.disjoint.push(self.argument(|s| {
                    let first = AliasClass(s.number()?);
                    s.expect(',')?;
                    Ok((first, AliasClass(s.number()?)))
                })?),
                _ => return self.expect('{'),
            }
        }
    }

    fn param(&mut self) -> Result<Param<'t>> {
        let ty = self.ty()?;
        let (mut facts, mut length, mut table) = (ParamFacts::default(), None, None);
        while !self.sees('%') {
            match self.word() {
                Some("noalias") => facts.noalias = self.keyword(true)?,
                Some("object") => facts.object = self.keyword(true)?,
                Some("derived") => facts.derived = self.keyword(true)?,
                Some("noundef") => facts.noundef = self.keyword(true)?,
                Some("dereferenceable") => facts.dereferenceable = self.argument(Self::number)?,
                Some("length") => length = Some(self.argument(|s| s.name_after('%'))?),
                Some("contents") => self.argument(|s| {
                    match s.optional_type()? {
                        Some(ty) => table = Some((ty, s.list(SQUARE, Self::literal)?)),
                        None => facts.contents = Some(s.bytes()?),
                    }
                    Ok(())
                })?,
                _ => return Err(self.expected("a fact such as `noalias`, or the parameter's `%name`")),
            }
        }
        Ok(Param { name: self.name_after('%')?, ty, facts, length, table })
    }

    /// A label or a statement.
    fn line(&mut self, function: &mut Function<'t>) -> Result<()> {
        let at = self.at;
        if self.token == Token::End {
            return Err(self.expected("`}`"));
        } else if self.sees_next(':') {
            function.labels.push(self.label()?);
        } else {
            if function.labels.is_empty() {
                let name = Name { text: "entry".into(), numbered: false, at };
                function.labels.push(Label { name, hints: Hints::default() });
            }
            function.statements.push(self.statement(function.labels.len() - 1)?);
        }
        if function.labels.len() > MAX_BLOCKS || function.statements.len() > MAX_RECIPES {
            return Err(
                at.error(format!("a function may have {MAX_BLOCKS} blocks and {MAX_RECIPES} recipes"))
            );
        }
        let ends = matches!(self.token, Token::Newline | Token::End | Token::Mark('}'));
        if ends { Ok(()) } else { Err(self.expected(Token::Newline)) }
    }

    fn label(&mut self) -> Result<Label<'t>> {
        let name = self.name("a label")?;
        self.expect(':')?;
        let mut hints = Hints { source: Some(Source(name.at.line)), ..Hints::default() };
        while let Some(word) = self.word() {
            match word {
                "disable" => hints.disable = self.keyword(true)?,
                "force" => hints.force = self.keyword(true)?,
                "independent" => hints.independent = self.keyword(true)?,
                "inner" => hints.inner = self.keyword(true)?,
                "cold" => hints.cold = self.keyword(true)?,
                "vectorized" => hints.vectorized = self.keyword(true)?,
                "width" => hints.width = Some(self.argument(Self::lanes)?),
                "interleave" => hints.interleave = Some(self.argument(Self::number)?),
                "expected-trips" => hints.expected_trips = Some(self.argument(Self::number)?),
                "max-trips" => hints.max_trips = Some(self.argument(Self::number)?),
                "inner-count" => hints.inner_count = Some(self.argument(Self::number)?),
                "peers" => hints.peers = self.argument(Self::number)?,
                "replicate" => hints.replicate = Some(self.argument(Self::lanes)?),
                _ => return Err(self.expected("a loop hint such as `width(4)`, or the end of the line")),
            }
        }
        Ok(Label { name, hints })
    }
}

/// Statements.
impl<'t> Lexer<'t> {
    fn statement(&mut self, label: usize) -> Result<Statement<'t>> {
        let at = self.at;
        let shape = self.eat_as(|word| spelling::SHAPES.contains(&word).then_some(word))?;
        let name = self.sees('%').then(|| self.name_after('%')).transpose()?;
        if name.is_some() {
            self.expect('=')?;
        }
        let mut flags = if shape == Some("REPLICATE") { Flags::REPLICATE } else { Flags::empty() };
        let op = self.operation(&mut flags)?;
        let recipe = Recipe::new(op, Type::VOID, &[]).with_flags(flags).with_source(Source(at.line));
        let (operands, blocks, cases) = (Vec::new(), Vec::new(), Vec::new());
        let mut statement =
            Statement { at, label, name, recipe, ty: None, operands, mask: None, blocks, cases, parts: 1 };
        if statement.recipe.op.is_terminator() {
            self.terminator_arguments(&mut statement)?;
        } else {
            self.arguments(&mut statement)?;
        }
        self.attributes(&mut statement)?;
        Ok(statement)
    }

    /// The operation and its flags. What it holds besides is filled in as that is read.
    fn operation(&mut self, flags: &mut Flags) -> Result<Op> {
        let at = self.at;
        let word = self.expect_as("an operation", Some)?;
        self.flags(flags)?;
        let op = match word {
            "icmp" => {
                Op::Compare(self.expect_as("a predicate such as `ult`", |w| spelling::predicate(w, false))?)
            }
            "fcmp" => {
                Op::Compare(self.expect_as("a predicate such as `olt`", |w| spelling::predicate(w, true))?)
            }
            "reduce" => Op::Reduce(self.parsed("an operation such as `add`")?),
            "scan" => Op::Scan(self.parsed("an operation such as `add`")?),
            "partial-reduce" => Op::Partial(self.parsed("`sdot`, `udot`, `usdot` or `sad`")?),
            "ptradd" => Op::PtrAdd(1),
            "call" => Op::Opaque(Opaque::new("", 0, Effects::Any).into()),
            "lane-count" => Op::LaneCount(Lanes::VF),
            "shuffle" => Op::Shuffle([].into()),
            "deinterleave" => Op::Deinterleave(0),
            "part" => Op::Part(0),
            "switch" => Op::Switch([].into()),
            "return" => Op::Return(0),
            "trap" => Op::Trap(0),
            _ => spelling::plain_op(word)
                .ok_or_else(|| at.error(format!("`{word:.40}` is not an operation")))?,
        };
        self.flags(flags)?;
        Ok(op)
    }

    fn flags(&mut self, flags: &mut Flags) -> Result<()> {
        // A block may be named like a flag.
        while let Some(flag) = self.word().and_then(spelling::flags).filter(|_| !self.ends_after_this()) {
            *flags |= self.keyword(flag)?;
        }
        Ok(())
    }

    fn ends_after_this(&self) -> bool {
        let mut ahead = self.clone();
        ahead.advance().is_ok() && matches!(ahead.token, Token::Newline | Token::Mark('}'))
    }

    fn arguments(&mut self, statement: &mut Statement<'t>) -> Result<()> {
        let Statement { recipe, ty, operands, .. } = statement;
        if matches!(recipe.op, Op::Phi | Op::Load | Op::Opaque(_) | Op::LaneCount(_) | Op::StepVector) {
            *ty = self.optional_type()?;
            self.eat(',')?;
        }
        match &mut recipe.op {
            Op::Phi => self.separated(|s| s.edge(Self::operand, operands, &mut statement.blocks))?,
            Op::Opaque(opaque) => {
                Arc::make_mut(opaque).name = self.name_after('@')?.text.into();
                *operands = self.list(ROUND, Self::operand)?;
            }
            Op::LaneCount(lanes) => *lanes = self.lanes()?,
            Op::StepVector => {}
            Op::Shuffle(positions) => {
                for _ in 0..2 {
                    operands.push(self.operand()?);
                    self.expect(',')?;
                }
                let position =
                    |s: &mut Self| if s.eat_word("poison")? { Ok(None) } else { s.number().map(Some) };
                *positions = self.list(SQUARE, position)?.into();
            }
            Op::Deinterleave(index) | Op::Part(index) => {
                operands.push(self.operand()?);
                self.expect(',')?;
                *index = self.number()?;
                self.expect_word("of")?;
                statement.parts = self.number()?;
            }
            op => {
                self.separated(|s| s.operand().map(|operand| operands.push(operand)))?;
                if let Op::PtrAdd(scale) = op
                    && self.eat('*')?
                {
                    *scale = self.expect_as("a number of bytes", |word| integer(word, 64))?;
                }
            }
        }
        Ok(())
    }

    fn terminator_arguments(&mut self, statement: &mut Statement<'t>) -> Result<()> {
        let Statement { recipe, operands, blocks, cases, .. } = statement;
        if matches!(recipe.op, Op::Branch | Op::Switch(_)) {
            operands.push(self.operand()?);
            self.expect(',')?;
        }
        let is_bare =
            matches!(self.token, Token::Newline | Token::End | Token::Mark('}') | Token::Word("exit"));
        match &mut recipe.op {
            Op::Jump | Op::Branch => self.separated(|s| s.name("a label").map(|name| blocks.push(name)))?,
            Op::Switch(_) => {
                blocks.push(self.name("the default's label")?);
                while self.eat(',')? {
                    self.edge(Self::literal, cases, blocks)?;
                }
            }
            Op::Return(_) if !is_bare => {
                self.separated(|s| s.operand().map(|result| operands.push(result)))?
            }
            Op::Trap(code) if !is_bare => *code = self.number()?,
            _ => {}
        }
        Ok(())
    }

    fn attributes(&mut self, statement: &mut Statement<'t>) -> Result<()> {
        let recipe = &mut statement.recipe;
        while let Some(word) = self.word() {
            match (word, &mut recipe.op) {
                ("to", _) => statement.ty = Some(self.advance().and_then(|()| self.ty())?),
                ("mask", _) => statement.mask = Some(self.argument(Self::operand)?),
                ("align", _) => recipe.align = self.argument(Self::number)?,
                ("class", _) => recipe.class = AliasClass(self.argument(Self::number)?),
                (_, Op::Phi) => recipe.kind = Some(self.phi_kind(word)?),
                ("exit", Op::Return(exit)) => *exit = self.argument(Self::number)?,
                ("handle", Op::Opaque(opaque)) => {
                    Arc::make_mut(opaque).handle = self.argument(Self::number)?
                }
                ("variant", Op::Opaque(opaque)) => {
                    Arc::make_mut(opaque).variants.push(self.argument(Self::variant)?)
                }
                (_, Op::Opaque(opaque)) => {
                    Arc::make_mut(opaque).effects = self.parsed("effects such as `pure`")?
                }
                _ => return Err(self.expected("an attribute such as `mask(%m)`, or the end of the line")),
            }
        }
        Ok(())
    }

    fn phi_kind(&mut self, word: &str) -> Result<PhiKind> {
        let with_operation = match word {
            "reduction" => PhiKind::Reduction,
            "in-loop-reduction" => PhiKind::InLoopReduction,
            "scan" => PhiKind::Scan,
            _ => return self.expect_as("a kind such as `induction`, or the end of the line", PhiKind::plain),
        };
        self.argument(|s| s.parsed("an operation such as `add`")).map(with_operation)
    }

    fn variant(&mut self) -> Result<Variant> {
        let name = self.name_after('@')?;
        self.expect(',')?;
        let lanes = self.lanes()?;
        let masked = self.eat(',')?;
        if masked {
            self.expect_word("masked")?;
        }
        Ok(Variant::new(name.text, lanes, masked))
    }

    /// `[item, label]`.
    fn edge<T>(
        &mut self,
        item: fn(&mut Self) -> Result<T>,
        items: &mut Vec<T>,
        blocks: &mut Vec<Name<'t>>,
    ) -> Result<()> {
        self.expect('[')?;
        items.push(item(self)?);
        self.expect(',')?;
        blocks.push(self.name("a label")?);
        self.expect(']')
    }

    fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        item(self)?;
        while self.eat(',')? {
            item(self)?;
        }
        Ok(())
    }
}

/// Names, types and constants.
impl<'t> Lexer<'t> {
    /// Takes the current word, which means `meaning`.
    fn keyword<T>(&mut self, meaning: T) -> Result<T> {
        self.advance().map(|()| meaning)
    }

    fn parsed<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.expect_as(what, |word| word.parse().ok())
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.parsed(if size_of::<T>() == 8 { "a whole number" } else { "a whole number below 2^32" })
    }

    fn name(&mut self, what: &str) -> Result<Name<'t>> {
        let (text, numbered) = match &self.token {
            Token::Word(word) => (Cow::Borrowed(*word), spelling::is_number(word)),
            Token::Quoted(text) => (text.clone(), false),
            _ => return Err(self.expected(what)),
        };
        self.keyword(Name { text, numbered, at: self.at })
    }

    fn name_after(&mut self, sigil: char) -> Result<Name<'t>> {
        let at = self.at;
        self.expect(sigil)?;
        Ok(Name { at, ..self.name("a name")? })
    }

    fn lanes(&mut self) -> Result<Lanes> {
        let at = self.at;
        let lanes = match self.word() {
            Some("vscale") => {
                self.advance()?;
                self.expect_word("x")?;
                Lanes::scalable(1).checked_times(self.number()?)
            }
            Some(symbol @ ("vf" | "ve")) => {
                let unit = self.keyword(if symbol == "vf" { Lanes::VF } else { Lanes::VE })?;
                let factor = if self.eat('*')? { self.number()? } else { 1 };
                let parts = if self.eat('/')? { self.number()? } else { 1 };
                let part =
                    unit.divided(parts).ok_or_else(|| at.error("a symbol divides by 2, 4, 8 or 16"))?;
                part.checked_times(factor)
            }
            _ => Lanes::fixed(1).checked_times(self.parsed("a length such as `4`, `vscale x 4` or `vf`")?),
        };
        lanes.ok_or_else(|| at.error(format!("a vector has 1 to {} lanes", Lanes::MAX)))
    }

    fn optional_type(&mut self) -> Result<Option<Type>> {
        if !self.eat('<')? {
            return self.eat_as(spelling::scalar_type);
        }
        let lanes = self.lanes()?;
        self.expect_word("x")?;
        let element =
            self.expect_as("a lane type (i1 to i64, f16, f32, f64 or ptr)", spelling::scalar_type)?;
        self.expect('>')?;
        Ok(Some(element.with_lanes(lanes)))
    }

    fn ty(&mut self) -> Result<Type> {
        self.optional_type()?
            .ok_or_else(|| self.expected("a type (i1 to i64, f16, f32, f64, ptr or a vector)"))
    }

    fn literal(&mut self) -> Result<Literal<'t>> {
        let at = self.at;
        self.expect_as("a constant", |text| is_literal(text).then_some(Literal { text, at }))
    }

    fn operand(&mut self) -> Result<Operand<'t>> {
        let at = self.at;
        let ty = self.optional_type()?;
        let term = match self.token {
            Token::Mark('%') => Term::Value(self.name_after('%')?),
            Token::Mark('[') => Term::Vector(self.list(SQUARE, Self::literal)?),
            Token::Word(word) if is_literal(word) => Term::Constant(self.literal()?),
            _ => return Err(self.expected("a `%value` or a constant")),
        };
        Ok(Operand { at, ty, term })
    }

    /// Bytes as pairs of hexadecimal digits, in quotes.
    fn bytes(&mut self) -> Result<Arc<[u8]>> {
        let digit = |digit: u8| char::from(digit).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair[0])? * 16 + digit(*pair.get(1)?)?) as u8);
        let bytes = match &self.token {
            Token::Quoted(digits) => digits.as_bytes().chunks(2).map(byte).collect(),
            _ => None,
        };
        self.keyword(
            bytes.ok_or_else(|| self.expected(r#"bytes such as "00ff", or a list such as i32 [1, 2]"#))?,
        )
    }
}
