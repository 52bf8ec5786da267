//! Writes a function, its labels and its recipes.

use std::fmt::{self, Display, Formatter, from_fn};

use super::literal::write_lane;
use super::spelling::{self, Quoted};
use super::{Listing, runs, typing};
use crate::{AliasClass, Block, ByteOrder, DataLayout, Effects, Op, Opaque, Recipe, Type, Value};

/// Deeper loops are indented no further.
const MAX_INDENT: usize = 8;

fn write_if(f: &mut Formatter<'_>, word: &str, holds: bool) -> fmt::Result {
    if holds { write!(f, " {word}") } else { Ok(()) }
}

fn write_some(f: &mut Formatter<'_>, word: &str, argument: Option<impl Display>) -> fmt::Result {
    argument.map_or(Ok(()), |argument| write!(f, " {word}({argument})"))
}

fn write_list<T>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(position, item)| {
        f.write_str(if position == 0 { "" } else { ", " })?;
        write(f, item)
    })
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {{", self.signature())?;
        for &block in self.blocks() {
            let indent = 2 * self.depth(block).min(MAX_INDENT);
            write!(f, "{:indent$}{}", "", self.heading(block))?;
            match self.region(block) {
                Some(region) => writeln!(f, "  ; {region}")?,
                None => writeln!(f)?,
            }
            for value in self.plan.recipes(block) {
                writeln!(f, "{:indent$}  {}", "", self.recipe(value))?;
            }
        }
        writeln!(f, "}}")
    }
}

/// Functions and blocks.
impl Listing<'_> {
    /// The function's name, parameters, layout and alias classes.
    pub fn signature(&self) -> impl Display + '_ {
        from_fn(|f| {
            let layout = self.plan.layout();
            write!(f, "func @{}(", Quoted(self.plan.name()))?;
            write_list(f, self.plan.params(), |f, param| self.write_param(f, param))?;
            f.write_str(")")?;
            write_if(f, "big-endian", layout.byte_order == ByteOrder::Big)?;
            let is_unusual = layout.pointer_bits != DataLayout::default().pointer_bits;
            write_some(f, "pointer-bits", is_unusual.then_some(layout.pointer_bits))?;
            self.plan.disjoint_classes().try_for_each(|(a, b)| write!(f, " disjoint({}, {})", a.0, b.0))
        })
    }

    fn write_param(&self, f: &mut Formatter<'_>, param: Value) -> fmt::Result {
        let facts = self.plan.facts(param).expect("a parameter has facts");
        write!(f, "{}", self.plan.ty(param))?;
        write_if(f, "noalias", facts.noalias)?;
        write_if(f, "object", facts.object)?;
        write_if(f, "derived", facts.derived)?;
        write_if(f, "noundef", facts.noundef)?;
        write_some(f, "dereferenceable", Some(facts.dereferenceable).filter(|&bytes| bytes > 0))?;
        let length = facts.length_param.and_then(|position| self.plan.params().nth(position as usize));
        write_some(f, "length", length.map(|length| self.operand(length, false)))?;
        if let Some(contents) = &facts.contents {
            let digits = from_fn(|f| contents.iter().try_for_each(|byte| write!(f, "{byte:02x}")));
            write!(f, " contents(\"{digits}\")")?;
        }
        write!(f, " {}", self.operand(param, false))
    }

    /// The label of a block, with its hints.
    pub fn heading(&self, block: Block) -> impl Display + '_ {
        from_fn(move |f| {
            let hints = self.plan.hints(block);
            write!(f, "{}:", self.label(block))?;
            write_if(f, "disable", hints.disable)?;
            write_if(f, "force", hints.force)?;
            write_some(f, "width", hints.width)?;
            write_some(f, "interleave", hints.interleave)?;
            write_if(f, "independent", hints.independent)?;
            write_if(f, "cold", hints.cold)?;
            write_if(f, "inner", hints.inner)?;
            write_some(f, "expected-trips", hints.expected_trips)?;
            write_some(f, "max-trips", hints.max_trips)?;
            write_some(f, "inner-count", hints.inner_count)?;
            write_some(f, "peers", Some(hints.peers).filter(|&peers| peers > 0))?;
            write_if(f, "vectorized", hints.vectorized && !self.is_brief)?;
            write_some(f, "replicate", hints.replicate)
        })
    }
}

/// Recipes.
impl Listing<'_> {
    /// One recipe, on one line. A parameter or a constant is shown with its type.
    pub fn recipe(&self, value: Value) -> impl Display + '_ {
        from_fn(move |f| {
            let recipe = &self.plan[value];
            if recipe.op.is_live_in() {
                return self.operand(value, true).fmt(f);
            }
            if let Some(shape) = spelling::shape(self.plan, recipe) {
                write!(f, "{shape} ")?;
            }
            if let Some(name) = self.name(value) {
                write!(f, "{name} = ")?;
            }
            recipe.op.fmt(f)?;
            spelling::write_flags(f, recipe.flags)?;
            Arguments::new(self, recipe).fmt(f)
        })
    }

    fn write_lanes(&self, f: &mut Formatter<'_>, lanes: &[Option<u64>], ty: Type) -> fmt::Result {
        let write = if self.is_brief { runs::write_runs } else { runs::write_all };
        write!(f, "[{}]", from_fn(|f| write(f, lanes, ty)))
    }

    fn operand(&self, value: Value, with_type: bool) -> impl Display + '_ {
        from_fn(move |f| {
            let Recipe { op, ty, .. } = &self.plan[value];
            if with_type {
                write!(f, "{ty} ")?;
            }
            match (op, self.name(value)) {
                (_, Some(name)) => name.fmt(f),
                (Op::Const(bits), _) => write_lane(f, Some(*bits), *ty),
                (Op::ConstVector(lanes), _) => self.write_lanes(f, lanes, *ty),
                _ => write_lane(f, None, *ty),
            }
        })
    }
}

/// All of a recipe that follows its flags.
struct Arguments<'l> {
    listing: &'l Listing<'l>,
    recipe: &'l Recipe,
    /// The operand whose type is shown for the reader's sake.
    shown: Option<usize>,
    /// The operands' types, as far as the parser sees them at once.
    known: Vec<Option<Type>>,
}

impl<'l> Arguments<'l> {
    fn new(listing: &'l Listing<'l>, recipe: &'l Recipe) -> Self {
        let shown = match recipe.op {
            Op::Select | Op::Store | Op::Reduce(_) => Some(1),
            Op::PtrAdd(_) if recipe.ty == Type::PTR => None,
            Op::Phi | Op::Load | Op::Opaque(_) | Op::Splat | Op::Branch | Op::Return(_) => None,
            _ => Some(0),
        };
        let known = recipe.operands.iter().enumerate().map(|(position, &operand)| {
            let Recipe { op, ty, .. } = &listing.plan[operand];
            (!op.is_constant() || shown == Some(position) || recipe.op == Op::Permute).then_some(*ty)
        });
        Self { listing, recipe, shown, known: known.collect() }
    }

    fn operand(&self, position: usize) -> impl Display + '_ {
        let value = self.recipe.operands[position];
        let Recipe { op, ty, .. } = &self.listing.plan[value];
        let implied = || typing::constant_type(&self.recipe.op, position, &self.known, self.recipe.ty);
        self.listing
            .operand(value, self.shown == Some(position) || (op.is_constant() && implied() != Some(*ty)))
    }

    fn operands(&self) -> impl Display + '_ {
        from_fn(|f| write_list(f, 0..self.recipe.operands.len(), |f, position| self.operand(position).fmt(f)))
    }

    /// Into how many parts the recipe divides its first operand.
    fn parts(&self) -> u32 {
        let ratio = || (*self.known.first()?)?.lanes()?.ratio(self.recipe.ty.lanes()?);
        ratio().unwrap_or(1)
    }

    /// The arguments of a recipe that names its result's type first.
    fn write_typed(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Recipe { op, ty, blocks, operands, .. } = self.recipe;
        if *ty != Type::VOID {
            write!(f, " {ty}")?;
        }
        match op {
            Op::LaneCount(lanes) => write!(f, " {lanes}"),
            Op::Opaque(opaque) => {
                write!(f, " @{}({}){}", Quoted(&opaque.name), self.operands(), declared(opaque))
            }
            _ if operands.is_empty() => Ok(()),
            Op::Phi => {
                f.write_str(" ")?;
                write_list(f, (0..operands.len()).zip(blocks), |f, (position, &from)| {
                    write!(f, "[{}, {}]", self.operand(position), self.listing.label(from))
                })
            }
            _ => write!(f, " {}", self.operands()),
        }
    }

    fn write_untyped(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Recipe { op, ty, blocks, operands, .. } = self.recipe;
        let mut labels = blocks.iter().map(|&block| self.listing.label(block));
        if !operands.is_empty() {
            write!(f, " {}", self.operands())?;
        }
        match op {
            Op::PtrAdd(scale) if *scale != 1 => write!(f, " * {}", *scale as i64)?,
            Op::Shuffle(positions) => {
                let positions: Vec<_> = positions.iter().map(|at| at.map(u64::from)).collect();
                f.write_str(", ")?;
                self.listing.write_lanes(f, &positions, Type::I64)?;
            }
            Op::Deinterleave(index) | Op::Part(index) => write!(f, ", {index} of {}", self.parts())?,
            Op::Jump => labels.try_for_each(|label| write!(f, " {label}"))?,
            Op::Switch(cases) => {
                let ty = self.known.first().copied().flatten().unwrap_or(Type::I64);
                write!(f, ", {}", labels.next().unwrap_or_default())?;
                for (&case, label) in cases.iter().zip(labels) {
                    write!(f, ", [{}, {label}]", from_fn(|f| write_lane(f, Some(case), ty)))?;
                }
            }
            Op::Return(exit @ 1..) => write!(f, " exit({exit})")?,
            Op::Trap(code) => write!(f, " {code}")?,
            _ => labels.try_for_each(|label| write!(f, ", {label}"))?,
        }
        if typing::result_type(op, &self.known, self.parts()) != Some(*ty) {
            write!(f, " to {ty}")?;
        }
        Ok(())
    }
}

impl Display for Arguments<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let recipe = self.recipe;
        match recipe.op {
            Op::Phi | Op::Load | Op::Opaque(_) | Op::LaneCount(_) | Op::StepVector => self.write_typed(f)?,
            _ => self.write_untyped(f)?,
        }
        let is_constant = |mask: Value| self.listing.plan[mask].op.is_constant();
        write_some(f, "mask", recipe.mask.map(|mask| self.listing.operand(mask, is_constant(mask))))?;
        write_some(f, "align", (recipe.align != 1).then_some(recipe.align))?;
        recipe.kind.iter().try_for_each(|kind| write!(f, " {kind}"))?;
        write_some(f, "class", (recipe.class != AliasClass::UNKNOWN).then_some(recipe.class.0))
    }
}

/// What the host declares about an opaque operation.
fn declared(opaque: &Opaque) -> impl Display + '_ {
    from_fn(|f| {
        write_if(f, opaque.effects.into(), opaque.effects != Effects::Any)?;
        write_some(f, "handle", (opaque.handle != 0).then_some(opaque.handle))?;
        opaque.variants.iter().try_for_each(|variant| {
            let masked = if variant.masked { ", masked" } else { "" };
            write!(f, " variant(@{}, {}{masked})", Quoted(&variant.name), variant.lanes)
        })
    })
}
