//! What a machine's host can emit.

use std::fmt;

use rustc_hash::FxHashMap;
use strum::IntoEnumIterator;
use vplan_core::{AccessForm, Binary, Cast, Feature, Lanes, Op, Partial, Predicate, ReduceForm, Scale};
use vplan_core::{Target, Ternary, Type, Unary};

use super::{Class, Machine, Parameter};

/// For each operation that the host cannot always emit, the types at which it cannot.
pub(super) type Lacks = FxHashMap<&'static str, Vec<Pattern>>;

/// The types of a result and of a last operand: `<i64> from <f64>`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern([Types; 2]);

/// A set of types: `i8`, `<i8>`, `<*>`, `scalar` or `*`.
#[derive(Clone, Copy, Debug)]
struct Types {
    vector: Option<bool>,
    element: Option<Type>,
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (result, operand) = text.split_once(" from ").unwrap_or((text, "*"));
        Some(Self([Types::parse(result.trim())?, Types::parse(operand.trim())?]))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [result, operand] = self.0.map(|types| match (types.vector, types.element) {
            (Some(true), Some(element)) => format!("<{element}>"),
            (_, Some(element)) => element.to_string(),
            (Some(true), None) => "<*>".into(),
            (Some(false), None) => "scalar".into(),
            (None, None) => "*".into(),
        });
        if operand == "*" { f.write_str(&result) } else { write!(f, "{result} from {operand}") }
    }
}

impl Types {
    fn parse(text: &str) -> Option<Self> {
        use Type as T;
        let inner = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        let vector = (text != "*").then_some(inner.is_some());
        let lanes = [T::BOOL, T::I8, T::I16, T::I32, T::I64, T::F16, T::F32, T::F64, T::PTR];
        let element = match inner.unwrap_or(text) {
            "*" | "scalar" => None,
            name => Some(lanes.into_iter().find(|lane| lane.to_string() == name)?),
        };
        Some(Self { vector, element })
    }

    fn contains(self, ty: Type) -> bool {
        self.vector.is_none_or(|vector| vector == ty.is_vector())
            && self.element.is_none_or(|element| element == ty.element())
    }
}

/// The names under which a target file lists operations.
pub(super) fn operation_names() -> impl Iterator<Item = &'static str> {
    fn names<T: IntoEnumIterator + Into<&'static str>>() -> impl Iterator<Item = &'static str> {
        T::iter().map(Into::into)
    }
    let others = ["select", "splat", "extract", "insert", "shuffle", "reduce", "count-true", "first-true"];
    let arithmetic = names::<Unary>().chain(names::<Binary>()).chain(names::<Ternary>());
    arithmetic.chain(names::<Cast>()).chain(names::<Predicate>()).chain(others).chain(["ptradd"])
}

fn operation_name(op: &Op) -> Option<&'static str> {
    Some(match *op {
        Op::Unary(op) => op.into(),
        Op::Binary(op) => op.into(),
        Op::Ternary(op) => op.into(),
        Op::Cast(op) => op.into(),
        Op::Compare(op) => op.into(),
        Op::Select => "select",
        Op::Splat => "splat",
        Op::Extract => "extract",
        Op::Insert => "insert",
        Op::Shuffle(_) => "shuffle",
        Op::Reduce(_) => "reduce",
        Op::CountTrue => "count-true",
        Op::FirstTrue => "first-true",
        Op::PtrAdd(_) => "ptradd",
        _ => return None,
    })
}

/// Whether `op` is a library call when it works on scalars.
fn is_math(op: &Op) -> bool {
    use Unary::*;
    matches!(
        op,
        Op::Unary(Exp | Exp2 | Log | Log2 | Log10 | Sin | Cos) | Op::Binary(Binary::Pow | Binary::FRem)
    )
}

/// The instructions that carry out a partial reduction.
pub(crate) fn partial_class(kind: Partial) -> Class {
    match kind {
        Partial::SDot => Class::Sdot,
        Partial::UDot => Class::Udot,
        Partial::UsDot => Class::Usdot,
        _ => Class::Sad,
    }
}

fn is_scalable(ty: Type) -> bool {
    ty.lanes().is_some_and(|lanes| lanes.scale() == Scale::Vscale)
}

impl Machine {
    fn lacks(&self, op: &Op, result: Type, operand: Type) -> bool {
        let patterns = operation_name(op).and_then(|name| self.description.lacks.get(name));
        patterns
            .into_iter()
            .flatten()
            .any(|Pattern([to, from])| to.contains(result) && from.contains(operand))
    }

    /// Whether the function's vector unit has the lanes of `ty`, to move them or to compute with.
    fn has_lanes(&self, ty: Type, computes: bool) -> bool {
        let Some(unit) = self.unit.as_ref().filter(|_| ty.is_float() && ty.is_vector()) else { return true };
        let is_absent = is_scalable(ty) && unit.not_scalable.contains(&ty.element());
        let only_moves = unit.without_arithmetic.contains(&ty.element());
        !(is_absent || (computes && only_moves))
    }

    /// Whether there is a vector instruction of `class` for exactly the lanes of `ty`.
    fn has_instruction(&self, class: Class, ty: Type) -> bool {
        matches!(ty.bits(), 8 | 16 | 32 | 64) && self.vector(class, ty.bits()).is_some()
    }
}

impl Target for Machine {
    fn name(&self) -> &str {
        &self.description.name
    }

    fn vector_bits(&self) -> u32 {
        self.parameter(Parameter::VectorBits) as u32
    }

    fn scalable_bits(&self) -> Option<u32> {
        Some(self.parameter(Parameter::ScalableBits) as u32).filter(|&bits| bits > 0)
    }

    fn supports(&self, op: &Op, result: Type, operand: Type) -> bool {
        // A fixed vector's lanes can be moved by shuffles; a scalable one's only by the host.
        let scalable = is_scalable(result) || is_scalable(operand);
        let native = match *op {
            Op::Scan(_) => false,
            Op::LaneCount(lanes) => lanes.scale() == Scale::Vscale,
            Op::StepVector | Op::Reverse | Op::Splice => scalable,
            // A host that has only registers takes short vectors on their way into and out of them.
            Op::Concat | Op::Part(_) => scalable || !self.has(Feature::AnyVectorType),
            Op::Interleave | Op::Deinterleave(_) => scalable,
            Op::CountTrue | Op::FirstTrue => scalable,
            Op::LaneMask => scalable || self.scalable_bits().is_some(),
            Op::Shuffle(_) => !scalable,
            Op::Permute => !scalable && self.has_instruction(Class::Permute, result),
            Op::Binary(op @ (Binary::DotHalves | Binary::DotBytes)) => {
                let (class, bits) =
                    if op == Binary::DotBytes { (Class::DotBytes, 16) } else { (Class::DotHalves, 32) };
                let fills = |count: u32| count * bits >= 128 && count.is_power_of_two();
                let is_whole = result.is_vector() && !scalable && result.fixed_lanes().is_none_or(fills);
                is_whole && result.bits() == bits && self.has_instruction(class, result)
            }
            Op::Compress => self.has_instruction(Class::Compress, result),
            Op::Partial(kind) => {
                let sums_fit = result.bits() == 32 || (kind == Partial::Sad && result.bits() >= 16);
                // LLVM's back ends cannot legalize a single sum.
                sums_fit
                    && result.fixed_lanes() != Some(1)
                    && self.has_instruction(partial_class(kind), operand)
            }
            Op::Reduce(Binary::Mul | Binary::FMul) => !scalable,
            Op::Reduce(Binary::MinimumNum | Binary::MaximumNum | Binary::UAddSat) => false,
            _ => !(scalable && is_math(op)) || self.has(Feature::VectorMath),
        };
        let computes = match op {
            Op::Unary(Unary::Freeze) | Op::Cast(Cast::Bitcast) => false,
            _ => matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Ternary(_) | Op::Cast(_) | Op::Compare(_)),
        };
        let has_lanes = self.has_lanes(result, computes) && self.has_lanes(operand, computes);
        native && has_lanes && !self.lacks(op, result, operand)
    }

    fn supports_access(&self, form: AccessForm, data: Type, store: bool) -> bool {
        let class = match (form, store) {
            (AccessForm::Plain, _) => return true,
            // A sanitizer gives each lane of these a branch and a check of its own.
            _ if self.has(Feature::CheckedMemory) && !is_scalable(data) => return false,
            (AccessForm::Masked, false) => Class::MaskedLoad,
            (AccessForm::Masked, true) => Class::MaskedStore,
            (AccessForm::Indexed, false) => Class::Gather,
            (AccessForm::Indexed, true) => Class::Scatter,
            (AccessForm::Packed, _) if !is_scalable(data) => Class::Compress,
            _ => return false,
        };
        // Where there are scalable vectors, these are their instructions, for fixed vectors too.
        let register = self.scalable_bits().map_or(data, |_| data.with_lanes(Lanes::scalable(4)));
        data.is_vector() && self.has_lanes(register, false) && self.has_instruction(class, data)
    }

    fn has(&self, feature: Feature) -> bool {
        let switched = self.switches.iter().rev().find(|&&(switched, _)| switched == feature);
        switched.map_or_else(|| self.description.features.contains(&feature), |&(_, on)| on)
    }

    fn fuses_multiply_add(&self) -> bool {
        self.fuses_multiply_add
    }

    fn table_lanes(&self, ty: Type) -> u32 {
        let bits = match self.has_instruction(Class::PermuteTwo, ty) {
            true => 2 * self.vector_bits(),
            false if ty.bits() == 8 => 128,
            false => self.vector_bits(),
        };
        bits / ty.bits()
    }

    fn has_mask_registers(&self) -> bool {
        self.parameter(Parameter::MaskRegisters) > 0.0 && self.scalable_bits().is_none()
    }

    fn reduce_form(&self, op: Binary, ty: Type) -> ReduceForm {
        match self.supports(&Op::Reduce(op), ty.element(), ty) {
            true => ReduceForm::Intrinsic,
            false if is_scalable(ty) => ReduceForm::Ordered,
            false => ReduceForm::Shuffle,
        }
    }
}
