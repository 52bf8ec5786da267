//! The laws that operations obey.

use super::{Binary, Flags, Predicate, Scalar, Type, truncate};

impl Binary {
    /// Whether the operands may change places.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | Xor | UAddSat | SAddSat | UAvg | UMulHi | SMulHi | DotHalves | FAdd | FMul)
            || (self.is_idempotent() && !matches!(self, PickMin | PickMax))
    }

    /// Whether taking an operand in twice is the same as taking it in once.
    pub fn is_idempotent(self) -> bool {
        use Binary::*;
        matches!(self, And | Or | SMin | SMax | UMin | UMax | PickMin | PickMax)
            || matches!(self, MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
    }

    /// Whether this can be the operation of a reduction.
    pub fn reduces(self) -> bool {
        use Binary::*;
        self.is_idempotent() || matches!(self, Add | UAddSat | Mul | Xor | FAdd | FMul)
    }

    /// Whether a reduction with these flags may take in its terms in any order.
    pub fn is_reorderable(self, flags: Flags) -> bool {
        match self {
            Self::FAdd | Self::FMul => flags.contains(Flags::REASSOC),
            Self::PickMin | Self::PickMax => flags.contains(Flags::NNAN | Flags::NSZ),
            _ => self.reduces(),
        }
    }

    /// Whether this is an integer division or remainder, which some operands make undefined.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether this works on floats.
    pub fn is_float(self) -> bool {
        use Binary::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FRem | PickMin | PickMax | CopySign | Pow)
            || matches!(self, MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
    }

    /// For an operation that [`reduces`](Self::reduces), the bits of the second operand that leaves
    /// every first one exactly as it is and breaks no promise in `flags`.
    pub fn identity(self, ty: Type, flags: Flags) -> Option<u64> {
        use Binary::*;
        let ones = truncate(u64::MAX, ty.bits());
        let sign = ones ^ (ones >> 1);
        let (one, infinity) = match ty.scalar() {
            Scalar::F16 => (0x3c00, 0x7c00),
            Scalar::F32 => (1f32.to_bits().into(), f32::INFINITY.to_bits().into()),
            _ => (1f64.to_bits(), f64::INFINITY.to_bits()),
        };
        let greatest = infinity - u64::from(flags.contains(Flags::NINF));
        let nan = infinity | infinity >> 1;
        Some(match self {
            Add | UAddSat | Or | Xor | UMax => 0,
            Mul => 1,
            And | UMin => ones,
            SMin => ones >> 1,
            SMax | FAdd => sign,
            FMul => one,
            MinNum | MaxNum | MinimumNum | MaximumNum if !flags.contains(Flags::NNAN) => nan,
            PickMin | MinNum | Minimum | MinimumNum => greatest,
            PickMax | MaxNum | Maximum | MaximumNum => greatest | sign,
            _ => return None,
        })
    }
}

impl Predicate {
    /// The comparison that is true exactly when this one is false.
    pub fn inverse(self) -> Self {
        use Predicate::*;
        const OPPOSITES: [(Predicate, Predicate); 12] = [
            (Eq, Ne),
            (Ult, Uge),
            (Ule, Ugt),
            (Slt, Sge),
            (Sle, Sgt),
            (FOrd, FUno),
            (FOeq, FUne),
            (FOne, FUeq),
            (FOlt, FUge),
            (FOle, FUgt),
            (FOgt, FUle),
            (FOge, FUlt),
        ];
        self.partner(&OPPOSITES)
    }

    /// The comparison that gives the same result with the operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        const MIRRORS: [(Predicate, Predicate); 8] = [
            (Ult, Ugt),
            (Ule, Uge),
            (Slt, Sgt),
            (Sle, Sge),
            (FOlt, FOgt),
            (FOle, FOge),
            (FUlt, FUgt),
            (FUle, FUge),
        ];
        self.partner(&MIRRORS)
    }

    fn partner(self, pairs: &[(Self, Self)]) -> Self {
        let pair = pairs.iter().find(|&&(a, b)| a == self || b == self);
        pair.map_or(self, |&(a, b)| if a == self { b } else { a })
    }

    /// Whether this orders signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// Whether this compares floats.
    pub fn is_float(self) -> bool {
        use Predicate::*;
        !(self.is_signed() || matches!(self, Eq | Ne | Ult | Ule | Ugt | Uge))
    }
}
