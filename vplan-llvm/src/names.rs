//! What LLVM calls each operation. Import and emission read the same tables.

use vplan::ir::{Binary, Cast, Op, Ternary, Unary};

use crate::host::Opcode;

/// The operations that are instructions with two operands.
pub(crate) const BINARY: [(Binary, Opcode); 18] = {
    use {Binary::*, Opcode::*};
    [
        (Add, LLVMAdd),
        (Sub, LLVMSub),
        (Mul, LLVMMul),
        (UDiv, LLVMUDiv),
        (SDiv, LLVMSDiv),
        (URem, LLVMURem),
        (SRem, LLVMSRem),
        (And, LLVMAnd),
        (Or, LLVMOr),
        (Xor, LLVMXor),
        (Shl, LLVMShl),
        (LShr, LLVMLShr),
        (AShr, LLVMAShr),
        (FAdd, LLVMFAdd),
        (FSub, LLVMFSub),
        (FMul, LLVMFMul),
        (FDiv, LLVMFDiv),
        (FRem, LLVMFRem),
    ]
};

/// The conversions that are instructions.
pub(crate) const CASTS: [(Cast, Opcode); 12] = {
    use {Cast::*, Opcode::*};
    [
        (Trunc, LLVMTrunc),
        (ZExt, LLVMZExt),
        (SExt, LLVMSExt),
        (FpTrunc, LLVMFPTrunc),
        (FpExt, LLVMFPExt),
        (FpToSi, LLVMFPToSI),
        (FpToUi, LLVMFPToUI),
        (SiToFp, LLVMSIToFP),
        (UiToFp, LLVMUIToFP),
        (PtrToInt, LLVMPtrToInt),
        (IntToPtr, LLVMIntToPtr),
        (Bitcast, LLVMBitCast),
    ]
};

/// The operations that are intrinsics with the same operands. The first name is the one emitted.
pub(crate) static INTRINSICS: [(Op, &str); 47] = [
    (Op::Ternary(Ternary::FMulAdd), "fmuladd"),
    (Op::Ternary(Ternary::Fma), "fma"),
    (Op::Ternary(Ternary::Fshl), "fshl"),
    (Op::Ternary(Ternary::Fshr), "fshr"),
    (Op::Binary(Binary::SMin), "smin"),
    (Op::Binary(Binary::SMax), "smax"),
    (Op::Binary(Binary::UMin), "umin"),
    (Op::Binary(Binary::UMax), "umax"),
    (Op::Binary(Binary::UAddSat), "uadd.sat"),
    (Op::Binary(Binary::SAddSat), "sadd.sat"),
    (Op::Binary(Binary::USubSat), "usub.sat"),
    (Op::Binary(Binary::SSubSat), "ssub.sat"),
    (Op::Binary(Binary::MinNum), "minnum"),
    (Op::Binary(Binary::MaxNum), "maxnum"),
    (Op::Binary(Binary::Minimum), "minimum"),
    (Op::Binary(Binary::Maximum), "maximum"),
    (Op::Binary(Binary::MinimumNum), "minimumnum"),
    (Op::Binary(Binary::MaximumNum), "maximumnum"),
    (Op::Binary(Binary::CopySign), "copysign"),
    (Op::Binary(Binary::Pow), "pow"),
    (Op::Unary(Unary::Abs), "abs"),
    (Op::Unary(Unary::Ctpop), "ctpop"),
    (Op::Unary(Unary::Ctlz), "ctlz"),
    (Op::Unary(Unary::Cttz), "cttz"),
    (Op::Unary(Unary::Bswap), "bswap"),
    (Op::Unary(Unary::BitReverse), "bitreverse"),
    (Op::Unary(Unary::FAbs), "fabs"),
    (Op::Unary(Unary::Sqrt), "sqrt"),
    (Op::Unary(Unary::Floor), "floor"),
    (Op::Unary(Unary::Ceil), "ceil"),
    (Op::Unary(Unary::FTrunc), "trunc"),
    (Op::Unary(Unary::Round), "round"),
    (Op::Unary(Unary::RoundEven), "rint"),
    (Op::Unary(Unary::RoundEven), "nearbyint"),
    (Op::Unary(Unary::RoundEven), "roundeven"),
    (Op::Unary(Unary::Exp), "exp"),
    (Op::Unary(Unary::Exp2), "exp2"),
    (Op::Unary(Unary::Log), "log"),
    (Op::Unary(Unary::Log2), "log2"),
    (Op::Unary(Unary::Log10), "log10"),
    (Op::Unary(Unary::Sin), "sin"),
    (Op::Unary(Unary::Cos), "cos"),
    (Op::Cast(Cast::FpToSiSat), "fptosi.sat"),
    (Op::Cast(Cast::FpToUiSat), "fptoui.sat"),
    (Op::StepVector, "stepvector"),
    (Op::Reverse, "vector.reverse"),
    (Op::LaneMask, "get.active.lane.mask"),
];

/// The intrinsics that reduce a vector.
pub(crate) const REDUCTIONS: [(Binary, &str); 15] = [
    (Binary::Add, "vector.reduce.add"),
    (Binary::Mul, "vector.reduce.mul"),
    (Binary::And, "vector.reduce.and"),
    (Binary::Or, "vector.reduce.or"),
    (Binary::Xor, "vector.reduce.xor"),
    (Binary::SMin, "vector.reduce.smin"),
    (Binary::SMax, "vector.reduce.smax"),
    (Binary::UMin, "vector.reduce.umin"),
    (Binary::UMax, "vector.reduce.umax"),
    (Binary::FAdd, "vector.reduce.fadd"),
    (Binary::FMul, "vector.reduce.fmul"),
    (Binary::MinNum, "vector.reduce.fmin"),
    (Binary::MaxNum, "vector.reduce.fmax"),
    (Binary::Minimum, "vector.reduce.fminimum"),
    (Binary::Maximum, "vector.reduce.fmaximum"),
];

/// The operation that LLVM calls `name`.
pub(crate) fn ours<A: Clone, B: PartialEq>(table: &[(A, B)], name: B) -> Option<A> {
    table.iter().find(|row| row.1 == name).map(|row| row.0.clone())
}

/// What LLVM calls `op`.
pub(crate) fn theirs<A: PartialEq, B: Copy>(table: &[(A, B)], op: &A) -> Option<B> {
    table.iter().find(|row| row.0 == *op).map(|row| row.1)
}
