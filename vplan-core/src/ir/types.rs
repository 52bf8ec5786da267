//! Scalar and vector types.

use std::fmt;

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// The type of a recipe that defines nothing.
    Void,
    /// An integer of 1 to 64 bits. One bit is a truth value.
    Int(u8),
    /// IEEE 754 binary16.
    F16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// An address, as wide as the plan's [`DataLayout`](crate::DataLayout) says.
    Ptr,
    /// A host type that the plan only passes along, numbered by the host.
    Opaque(u16),
}

/// The unit in which [`Lanes`] are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scale {
    /// Single lanes.
    Fixed,
    /// The hardware's `vscale`, known only at run time.
    Vscale,
    /// `vf`: the iterations that one trip of the main vector loop covers, not yet chosen.
    Vf,
    /// `ve`: the same for the vector epilogue.
    Ve,
}

/// The length of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes {
    scale: Scale,
    /// For a symbol, in [`Self::SYMBOL_PARTS`]ths, so that a partial sum can have `vf/4` lanes.
    count: u16,
}

impl Lanes {
    const SYMBOL_PARTS: u16 = 64;
    /// The most lanes that a vector can have, or the largest multiple of `vscale`.
    pub const MAX: u32 = 1 << 14;
    /// `vf` lanes.
    pub const VF: Self = Self { scale: Scale::Vf, count: Self::SYMBOL_PARTS };
    /// `ve` lanes.
    pub const VE: Self = Self { scale: Scale::Ve, count: Self::SYMBOL_PARTS };

    /// Exactly `count` lanes, from 1 to [`Self::MAX`].
    #[inline]
    pub const fn fixed(count: u32) -> Self {
        assert!(count >= 1 && count <= Self::MAX, "lane count out of range");
        Self { scale: Scale::Fixed, count: count as u16 }
    }

    /// `vscale × count` lanes.
    pub const fn scalable(count: u32) -> Self {
        Self { scale: Scale::Vscale, ..Self::fixed(count) }
    }

    /// The unit of this length.
    pub fn scale(self) -> Scale {
        self.scale
    }

    /// Whether this is a multiple or a fraction of `vf` or `ve`.
    pub fn is_symbolic(self) -> bool {
        matches!(self.scale, Scale::Vf | Scale::Ve)
    }

    /// The number of lanes, if it is a constant.
    pub fn as_fixed(self) -> Option<u32> {
        (self.scale == Scale::Fixed).then_some(self.count.into())
    }

    /// The number of lanes when the unit (`vscale`, `vf` or `ve`) is `unit`, and at least one.
    #[inline]
    pub fn count_with(self, unit: u32) -> u32 {
        let count = u32::from(self.count);
        match self.scale {
            Scale::Fixed => count,
            Scale::Vscale => count * unit,
            Scale::Vf | Scale::Ve => (count * unit / u32::from(Self::SYMBOL_PARTS)).max(1),
        }
    }

    /// The number of lanes when the unit is 1.
    #[inline]
    pub fn min_count(self) -> u32 {
        self.count_with(1)
    }

    /// This length with `width` in place of its symbol. Other lengths stay as they are.
    pub fn resolve(self, width: Self) -> Self {
        if !self.is_symbolic() {
            return self;
        }
        Self { scale: width.scale, ..Self::fixed(self.count_with(width.min_count())) }
    }

    /// `factor` times as many lanes, if a vector can be that long.
    pub fn checked_times(self, factor: u32) -> Option<Self> {
        let count = u32::from(self.count).checked_mul(factor)?;
        (1..=Self::MAX).contains(&count).then_some(Self { count: count as u16, ..self })
    }

    /// `factor` times as many lanes. Panics past [`Self::MAX`].
    pub fn times(self, factor: u32) -> Self {
        self.checked_times(factor).expect("lane count out of range")
    }

    /// One of `parts` equal parts, if there is such a length.
    #[inline]
    pub fn divided(self, parts: u32) -> Option<Self> {
        let count = u32::from(self.count);
        count.is_multiple_of(parts).then(|| Self { count: (count / parts) as u16, ..self })
    }

    /// How many times `part` goes into this length, if it does so evenly.
    pub fn ratio(self, part: Self) -> Option<u32> {
        (self.scale == part.scale && self.count.is_multiple_of(part.count))
            .then(|| (self.count / part.count).into())
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, parts) = (self.count, Self::SYMBOL_PARTS);
        match self.scale {
            Scale::Fixed => return write!(f, "{count}"),
            Scale::Vscale => return write!(f, "vscale x {count}"),
            Scale::Vf => f.write_str("vf")?,
            Scale::Ve => f.write_str("ve")?,
        }
        let common = 1 << count.trailing_zeros().min(parts.trailing_zeros());
        if count > common {
            write!(f, "*{}", count / common)?;
        }
        if parts > common {
            write!(f, "/{}", parts / common)?;
        }
        Ok(())
    }
}

/// The type of a value: one scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    scalar: Scalar,
    lanes: Option<Lanes>,
}

impl Type {
    /// No value.
    pub const VOID: Self = Self::of(Scalar::Void);
    /// A truth value.
    pub const BOOL: Self = Self::int(1);
    /// An 8-bit integer.
    pub const I8: Self = Self::int(8);
    /// A 16-bit integer.
    pub const I16: Self = Self::int(16);
    /// A 32-bit integer.
    pub const I32: Self = Self::int(32);
    /// A 64-bit integer.
    pub const I64: Self = Self::int(64);
    /// A half-precision float.
    pub const F16: Self = Self::of(Scalar::F16);
    /// A single-precision float.
    pub const F32: Self = Self::of(Scalar::F32);
    /// A double-precision float.
    pub const F64: Self = Self::of(Scalar::F64);
    /// An address.
    pub const PTR: Self = Self::of(Scalar::Ptr);

    /// One `scalar`.
    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: None }
    }

    /// An integer of 1 to 64 bits.
    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= 64, "integers have 1 to 64 bits");
        Self::of(Scalar::Int(bits as u8))
    }

    /// The kind of each lane.
    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The type of one lane.
    pub fn element(self) -> Self {
        Self::of(self.scalar)
    }

    /// The length, if this is a vector.
    pub fn lanes(self) -> Option<Lanes> {
        self.lanes
    }

    /// The length, if this is a vector of constant length.
    #[inline]
    pub fn fixed_lanes(self) -> Option<u32> {
        self.lanes?.as_fixed()
    }

    /// The same kind of lane in another length; `None` gives the scalar.
    pub fn with_lanes(self, lanes: impl Into<Option<Lanes>>) -> Self {
        Self { lanes: lanes.into(), ..self }
    }

    /// The same length with the lanes of `element`.
    pub fn with_element(self, element: Self) -> Self {
        Self { scalar: element.scalar, ..self }
    }

    /// The type of a mask or a comparison over this type.
    pub fn mask(self) -> Self {
        self.with_element(Self::BOOL)
    }

    /// Whether this is a vector.
    pub fn is_vector(self) -> bool {
        self.lanes.is_some()
    }

    /// Whether the lanes are integers.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_))
    }

    /// Whether the lanes are truth values.
    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::Int(1)
    }

    /// Whether the lanes are floats.
    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether the lanes are addresses.
    pub fn is_ptr(self) -> bool {
        self.scalar == Scalar::Ptr
    }

    /// Whether this is a host type that the plan cannot look into.
    pub fn is_opaque(self) -> bool {
        matches!(self.scalar, Scalar::Opaque(_))
    }

    /// The bits in one lane: 0 for void and opaque types, and 64 for an address, whose true width
    /// [`DataLayout::bits`](crate::DataLayout::bits) knows.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void | Scalar::Opaque(_) => 0,
            Scalar::Int(bits) => bits.into(),
            Scalar::F16 => 16,
            Scalar::F32 => 32,
            Scalar::F64 | Scalar::Ptr => 64,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::F16 => f.write_str("f16"),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Ptr => f.write_str("ptr"),
            Self::Opaque(number) => write!(f, "opaque{number}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.scalar),
            None => self.scalar.fmt(f),
        }
    }
}

/// The low `bits` bits of `value`.
pub fn truncate(value: u64, bits: u32) -> u64 {
    value & u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// The low `bits` bits of `value`, read as a signed number.
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = 64 - bits.max(1);
    (value << unused) as i64 >> unused
}
