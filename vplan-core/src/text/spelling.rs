//! The words for operations, flags and shapes, and the quoting of names.

use std::fmt::{self, Write};

use super::lexer::is_word_character;
use crate::{Flags, Op, Plan, Predicate, Recipe, Scalar, Type, Value};

/// The operations that their word alone describes.
const PLAIN: [(&str, Op); 21] = [
    ("select", Op::Select),
    ("load", Op::Load),
    ("store", Op::Store),
    ("step-vector", Op::StepVector),
    ("active-lane-mask", Op::LaneMask),
    ("broadcast", Op::Splat),
    ("extract", Op::Extract),
    ("insert", Op::Insert),
    ("permute", Op::Permute),
    ("reverse", Op::Reverse),
    ("splice", Op::Splice),
    ("interleave", Op::Interleave),
    ("concat", Op::Concat),
    ("compress", Op::Compress),
    ("count-active-lanes", Op::CountTrue),
    ("first-active-lane", Op::FirstTrue),
    ("phi", Op::Phi),
    ("jump", Op::Jump),
    ("branch", Op::Branch),
    ("unreachable", Op::Unreachable),
    ("const", Op::Poison),
];

/// The operation that `word` alone describes.
pub(super) fn plain_op(word: &str) -> Option<Op> {
    let listed = PLAIN.iter().find(|(name, _)| *name == word).map(|(_, op)| op.clone());
    listed
        .or_else(|| word.parse().ok().map(Op::Binary))
        .or_else(|| word.parse().ok().map(Op::Cast))
        .or_else(|| word.parse().ok().map(Op::Unary))
        .or_else(|| word.parse().ok().map(Op::Ternary))
}

/// The comparison that `icmp word` or `fcmp word` names.
pub(super) fn predicate(word: &str, float: bool) -> Option<Predicate> {
    let predicate: Predicate = if float { format!("f{word}").parse() } else { word.parse() }.ok()?;
    (predicate.is_float() == float).then_some(predicate)
}

/// The words that name the operation in the text form, such as `icmp ult` or `reduce add`.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self {
            Self::Compare(op) if op.is_float() => return write!(f, "fcmp {}", &<&str>::from(op)[1..]),
            Self::Compare(op) => return write!(f, "icmp {op}"),
            Self::Reduce(op) => return write!(f, "reduce {op}"),
            Self::Scan(op) => return write!(f, "scan {op}"),
            Self::Partial(op) => return write!(f, "partial-reduce {op}"),
            Self::Param(_) => "param",
            Self::Const(_) | Self::ConstVector(_) => "const",
            Self::Unary(op) => op.into(),
            Self::Binary(op) => op.into(),
            Self::Ternary(op) => op.into(),
            Self::Cast(op) => op.into(),
            Self::PtrAdd(_) => "ptradd",
            Self::Opaque(_) => "call",
            Self::LaneCount(_) => "lane-count",
            Self::Shuffle(_) => "shuffle",
            Self::Deinterleave(_) => "deinterleave",
            Self::Part(_) => "part",
            Self::Switch(_) => "switch",
            Self::Return(_) => "return",
            Self::Trap(_) => "trap",
            _ => PLAIN.iter().find(|(_, op)| op == self).expect("every operation has a word").0,
        };
        f.write_str(word)
    }
}

/// The word for the flag that is called `name` in Rust.
fn flag_word(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| if c == '_' { '-' } else { c.to_ascii_lowercase() })
}

pub(super) fn flags(word: &str) -> Option<Flags> {
    let single = || Flags::all().iter_names().find(|(name, _)| flag_word(name).eq(word.chars()));
    if word == "fast" { Some(Flags::FAST_MATH) } else { single().map(|(_, flag)| flag) }
}

/// Writes each flag after a space. `REPLICATE` is left to the [`shape`].
pub(super) fn write_flags(f: &mut fmt::Formatter<'_>, mut flags: Flags) -> fmt::Result {
    if flags.contains(Flags::FAST_MATH) {
        flags -= Flags::FAST_MATH;
        f.write_str(" fast")?;
    }
    for (name, _) in (flags - Flags::REPLICATE).iter_names() {
        f.write_char(' ')?;
        flag_word(name).try_for_each(|c| f.write_char(c))?;
    }
    Ok(())
}

/// The words that can open a recipe. All but `REPLICATE` only repeat what its types say.
pub(super) const SHAPES: [&str; 6] = ["REPLICATE", "WIDEN-PHI", "WIDEN", "BLEND", "REDUCE", "EMIT"];

/// The word that opens a recipe which has to do with vectors.
pub(super) fn shape(plan: &Plan, recipe: &Recipe) -> Option<&'static str> {
    let is_vector = recipe.ty.is_vector() || recipe.operands.iter().any(|&x| plan.ty(x).is_vector());
    let is_constant = |&arm: &Value| plan.as_const(arm).is_some();
    Some(match &recipe.op {
        _ if recipe.flags.contains(Flags::REPLICATE) => "REPLICATE",
        op if !is_vector || op.is_terminator() => return None,
        Op::Phi => "WIDEN-PHI",
        // A select with a constant arm is the `and` or the `or` of two masks that lets no poison through.
        Op::Select if recipe.ty.is_bool() && recipe.operands.iter().skip(1).any(is_constant) => "WIDEN",
        Op::Select => "BLEND",
        Op::Reduce(_) | Op::Partial(_) => "REDUCE",
        op if op.is_lanewise() || matches!(op, Op::Load | Op::Store | Op::Opaque(_)) => "WIDEN",
        _ => "EMIT",
    })
}

pub(super) fn scalar_type(word: &str) -> Option<Type> {
    let number = |prefix| word.strip_prefix(prefix).filter(|digits| is_number(digits));
    Some(match word {
        "void" => Type::VOID,
        "f16" => Type::F16,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "ptr" => Type::PTR,
        _ => match number("i") {
            Some(bits) => Type::int(bits.parse().ok().filter(|bits| (1..=64).contains(bits))?),
            None => Type::of(Scalar::Opaque(number("opaque")?.parse().ok()?)),
        },
    })
}

pub(super) fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// A name, in quotes unless it is a word and not a number.
pub(super) struct Quoted<'n>(pub &'n str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.is_empty() && !is_number(self.0) && self.0.chars().all(is_word_character) {
            return f.write_str(self.0);
        }
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                _ if c.is_control() => write!(f, "{}", c.escape_unicode())?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
