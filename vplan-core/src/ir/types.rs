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
    /// `vf`: the iterations that one iteration of the main vector loop covers, not yet chosen.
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
    #[inline]
    pub const fn scalable(count: u32) -> Self {
        Self { scale: Scale::Vscale, ..Self::fixed(count) }
    }

    /// The unit of this length.
    #[inline]
    pub fn scale(self) -> Scale {
        self.scale
    }

    /// Whether this is a multiple or a fraction of `vf` or `ve`.
    #[inline]
    pub fn is_symbolic(self) -> bool {
        matches!(self.scale, Scale::Vf | Scale::Ve)
    }

    /// The number of lanes, if it is a constant.
    #[inline]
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
    #[inline]
    pub fn resolve(self, width: Self) -> Self {
        if !self.is_symbolic() {
            return self;
        }
        let count = self.count_with(width.count.into());
        Self { scale: width.scale, ..Self::fixed(count) }
    }

    /// `factor` times as many lanes, if a vector can be that long.
    #[inline]
    pub fn checked_times(self, factor: u32) -> Option<Self> {
        let count = u32::from(self.count).checked_mul(factor)?;
        (1..=Self::MAX).contains(&count).then_some(Self { count: count as u16, ..self })
    }

    /// `factor` times as many lanes. Panics past [`Self::MAX`].
    #[inline]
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
    #[inline]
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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u64);

/// Types are compared and hashed all the time, so each is one word of four fields of 16 bits.
mod field {
    /// Which kind of [`Scalar`](super::Scalar).
    pub(super) const KIND: u32 = 0;
    /// The bits in a lane, or the number of an opaque type.
    pub(super) const DETAIL: u32 = 16;
    /// Which [`Scale`](super::Scale), if it is a vector.
    pub(super) const SCALE: u32 = 32;
    /// The count of its [`Lanes`](super::Lanes), or 0 for a scalar.
    pub(super) const COUNT: u32 = 48;
}

/// The fields that describe a lane.
const ELEMENT: u64 = (1 << field::SCALE) - 1;

/// The values of [`field::KIND`].
mod kind {
    pub(super) const VOID: u16 = 0;
    pub(super) const INT: u16 = 1;
    pub(super) const FLOAT: u16 = 2;
    pub(super) const PTR: u16 = 3;
    pub(super) const OPAQUE: u16 = 4;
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
    #[inline]
    pub const fn of(scalar: Scalar) -> Self {
        let (kind, detail) = match scalar {
            Scalar::Void => (kind::VOID, 0),
            Scalar::Int(bits) => (kind::INT, bits as u16),
            Scalar::F16 => (kind::FLOAT, 16),
            Scalar::F32 => (kind::FLOAT, 32),
            Scalar::F64 => (kind::FLOAT, 64),
            Scalar::Ptr => (kind::PTR, 64),
            Scalar::Opaque(number) => (kind::OPAQUE, number),
        };
        Self((kind as u64) << field::KIND | (detail as u64) << field::DETAIL)
    }

    #[inline]
    fn field(self, field: u32) -> u16 {
        (self.0 >> field) as u16
    }

    /// An integer of 1 to 64 bits.
    #[inline]
    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= 64, "integers have 1 to 64 bits");
        Self::of(Scalar::Int(bits as u8))
    }

    /// The kind of each lane.
    #[inline]
    pub fn scalar(self) -> Scalar {
        match (self.field(field::KIND), self.field(field::DETAIL)) {
            (kind::INT, bits) => Scalar::Int(bits as u8),
            (kind::FLOAT, 16) => Scalar::F16,
            (kind::FLOAT, 32) => Scalar::F32,
            (kind::FLOAT, _) => Scalar::F64,
            (kind::PTR, _) => Scalar::Ptr,
            (kind::OPAQUE, number) => Scalar::Opaque(number),
            _ => Scalar::Void,
        }
    }

    /// The type of one lane.
    #[inline]
    pub fn element(self) -> Self {
        Self(self.0 & ELEMENT)
    }

    /// The length, if this is a vector.
    #[inline]
    pub fn lanes(self) -> Option<Lanes> {
        let scale = match self.field(field::SCALE) & 3 {
            0 => Scale::Fixed,
            1 => Scale::Vscale,
            2 => Scale::Vf,
            _ => Scale::Ve,
        };
        self.is_vector().then_some(Lanes { scale, count: self.field(field::COUNT) })
    }

    /// The length, if this is a vector of constant length.
    #[inline]
    pub fn fixed_lanes(self) -> Option<u32> {
        let is_fixed = self.is_vector() && self.field(field::SCALE) == Scale::Fixed as u16;
        is_fixed.then_some(self.field(field::COUNT).into())
    }

    /// The same kind of lane in another length; `None` gives the scalar.
    #[inline]
    pub fn with_lanes(self, lanes: impl Into<Option<Lanes>>) -> Self {
        let length =
            |lanes: Lanes| (lanes.scale as u64) << field::SCALE | u64::from(lanes.count) << field::COUNT;
        Self(self.0 & ELEMENT | lanes.into().map_or(0, length))
    }

    /// The same length with the lanes of `element`.
    #[inline]
    pub fn with_element(self, element: Self) -> Self {
        Self(self.0 & !ELEMENT | element.0 & ELEMENT)
    }

    /// The type of a mask or a comparison over this type.
    #[inline]
    pub fn mask(self) -> Self {
        self.with_element(Self::BOOL)
    }

    /// Whether this is a vector.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.field(field::COUNT) != 0
    }

    /// Whether the lanes are integers.
    #[inline]
    pub fn is_int(self) -> bool {
        self.field(field::KIND) == kind::INT
    }

    /// Whether the lanes are truth values.
    #[inline]
    pub fn is_bool(self) -> bool {
        self.element() == Self::BOOL
    }

    /// Whether the lanes are floats.
    #[inline]
    pub fn is_float(self) -> bool {
        self.field(field::KIND) == kind::FLOAT
    }

    /// Whether the lanes are addresses.
    #[inline]
    pub fn is_ptr(self) -> bool {
        self.field(field::KIND) == kind::PTR
    }

    /// Whether this is a host type that the plan cannot look into.
    #[inline]
    pub fn is_opaque(self) -> bool {
        self.field(field::KIND) == kind::OPAQUE
    }

    /// The bits in one lane: 0 for void and opaque types, and 64 for an address, whose true width
    /// [`DataLayout::bits`](crate::DataLayout::bits) knows.
    #[inline]
    pub fn bits(self) -> u32 {
        if self.is_opaque() { 0 } else { self.field(field::DETAIL).into() }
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
        match self.lanes() {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.scalar()),
            None => self.scalar().fmt(f),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The low `bits` bits of `value`.
#[inline]
pub fn truncate(value: u64, bits: u32) -> u64 {
    value & u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// The low `bits` bits of `value`, read as a signed number.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = 64 - bits.max(1);
    (value << unused) as i64 >> unused
}
