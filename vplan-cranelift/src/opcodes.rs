//! The types and operations that CLIF and plans have in common, for reading in either direction.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, Opcode, types};
use vplan::ir::{Binary, Cast, Lanes, Predicate, Scalar, Type, Unary};

/// Pairs of things that mean the same, CLIF's first.
pub(crate) struct Pairs<C: 'static, P: 'static>(&'static [(C, P)]);

impl<C: Copy + PartialEq, P: Copy + PartialEq> Pairs<C, P> {
    pub(crate) fn import(&self, clif: C) -> Option<P> {
        self.0.iter().find(|pair| pair.0 == clif).map(|pair| pair.1)
    }

    pub(crate) fn emit(&self, plan: P) -> Option<C> {
        self.0.iter().find(|pair| pair.1 == plan).map(|pair| pair.0)
    }
}

pub(crate) const LANE_TYPES: Pairs<clif::Type, Type> = Pairs(&[
    (types::I64, Type::I64),
    (types::I32, Type::I32),
    (types::F32, Type::F32),
    (types::F64, Type::F64),
    (types::I8, Type::I8),
    (types::I16, Type::I16),
]);

pub(crate) const UNARY: Pairs<Opcode, Unary> = Pairs(&[
    (Opcode::Iabs, Unary::Abs),
    (Opcode::Popcnt, Unary::Ctpop),
    (Opcode::Clz, Unary::Ctlz),
    (Opcode::Ctz, Unary::Cttz),
    (Opcode::Bswap, Unary::Bswap),
    (Opcode::Bitrev, Unary::BitReverse),
    (Opcode::Fneg, Unary::FNeg),
    (Opcode::Fabs, Unary::FAbs),
    (Opcode::Sqrt, Unary::Sqrt),
    (Opcode::Floor, Unary::Floor),
    (Opcode::Ceil, Unary::Ceil),
    (Opcode::Trunc, Unary::FTrunc),
    (Opcode::Nearest, Unary::RoundEven),
]);

/// CLIF's shifts mask their count and its divisions trap, which import spells out.
pub(crate) const BINARY: Pairs<Opcode, Binary> = Pairs(&[
    (Opcode::Iadd, Binary::Add),
    (Opcode::Isub, Binary::Sub),
    (Opcode::Imul, Binary::Mul),
    (Opcode::Fadd, Binary::FAdd),
    (Opcode::Fsub, Binary::FSub),
    (Opcode::Fmul, Binary::FMul),
    (Opcode::Fdiv, Binary::FDiv),
    (Opcode::Band, Binary::And),
    (Opcode::Bor, Binary::Or),
    (Opcode::Bxor, Binary::Xor),
    (Opcode::Ishl, Binary::Shl),
    (Opcode::Ushr, Binary::LShr),
    (Opcode::Sshr, Binary::AShr),
    (Opcode::Udiv, Binary::UDiv),
    (Opcode::Sdiv, Binary::SDiv),
    (Opcode::Urem, Binary::URem),
    (Opcode::Srem, Binary::SRem),
    (Opcode::Smin, Binary::SMin),
    (Opcode::Smax, Binary::SMax),
    (Opcode::Umin, Binary::UMin),
    (Opcode::Umax, Binary::UMax),
    (Opcode::UaddSat, Binary::UAddSat),
    (Opcode::SaddSat, Binary::SAddSat),
    (Opcode::UsubSat, Binary::USubSat),
    (Opcode::SsubSat, Binary::SSubSat),
    (Opcode::AvgRound, Binary::UAvg),
    (Opcode::Umulhi, Binary::UMulHi),
    (Opcode::Smulhi, Binary::SMulHi),
    (Opcode::Fmin, Binary::Minimum),
    (Opcode::Fmax, Binary::Maximum),
    (Opcode::Fcopysign, Binary::CopySign),
]);

pub(crate) const CASTS: Pairs<Opcode, Cast> = Pairs(&[
    (Opcode::Uextend, Cast::ZExt),
    (Opcode::Sextend, Cast::SExt),
    (Opcode::Ireduce, Cast::Trunc),
    (Opcode::Fpromote, Cast::FpExt),
    (Opcode::Fdemote, Cast::FpTrunc),
    (Opcode::FcvtFromSint, Cast::SiToFp),
    (Opcode::FcvtFromUint, Cast::UiToFp),
    (Opcode::FcvtToSintSat, Cast::FpToSiSat),
    (Opcode::FcvtToUintSat, Cast::FpToUiSat),
]);

pub(crate) const INT_CONDITIONS: Pairs<IntCC, Predicate> = Pairs(&[
    (IntCC::Equal, Predicate::Eq),
    (IntCC::NotEqual, Predicate::Ne),
    (IntCC::UnsignedLessThan, Predicate::Ult),
    (IntCC::UnsignedLessThanOrEqual, Predicate::Ule),
    (IntCC::UnsignedGreaterThan, Predicate::Ugt),
    (IntCC::UnsignedGreaterThanOrEqual, Predicate::Uge),
    (IntCC::SignedLessThan, Predicate::Slt),
    (IntCC::SignedLessThanOrEqual, Predicate::Sle),
    (IntCC::SignedGreaterThan, Predicate::Sgt),
    (IntCC::SignedGreaterThanOrEqual, Predicate::Sge),
]);

pub(crate) const FLOAT_CONDITIONS: Pairs<FloatCC, Predicate> = Pairs(&[
    (FloatCC::Equal, Predicate::FOeq),
    (FloatCC::OrderedNotEqual, Predicate::FOne),
    (FloatCC::LessThan, Predicate::FOlt),
    (FloatCC::LessThanOrEqual, Predicate::FOle),
    (FloatCC::GreaterThan, Predicate::FOgt),
    (FloatCC::GreaterThanOrEqual, Predicate::FOge),
    (FloatCC::Ordered, Predicate::FOrd),
    (FloatCC::UnorderedOrEqual, Predicate::FUeq),
    (FloatCC::NotEqual, Predicate::FUne),
    (FloatCC::UnorderedOrLessThan, Predicate::FUlt),
    (FloatCC::UnorderedOrLessThanOrEqual, Predicate::FUle),
    (FloatCC::UnorderedOrGreaterThan, Predicate::FUgt),
    (FloatCC::UnorderedOrGreaterThanOrEqual, Predicate::FUge),
    (FloatCC::Unordered, Predicate::FUno),
]);

/// The plan's type for a CLIF type, which is opaque if plans have none.
pub(crate) fn plan_type(ty: clif::Type) -> Type {
    match LANE_TYPES.import(ty.lane_type()) {
        Some(lane) if ty.is_vector() => lane.with_lanes(Lanes::fixed(ty.lane_count())),
        Some(lane) if !ty.is_dynamic_vector() => lane,
        _ => Type::of(Scalar::Opaque(ty.index() as u16)),
    }
}

/// Whether a value of this type can become the lane of a vector.
pub(crate) fn is_lane(ty: clif::Type) -> bool {
    LANE_TYPES.import(ty).is_some()
}
