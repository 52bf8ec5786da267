//! The bits of one lane as text, and back.

use std::fmt;

use super::lexer::Result;
use super::syntax::Literal;
use crate::{DataLayout, Scalar, Type, sign_extend, truncate};

const NAN_32: u64 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8_0000_0000_0000;

pub(super) fn is_literal(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'))
        || matches!(word, "true" | "false" | "null" | "poison" | "inf" | "nan")
}

/// A decimal or hexadecimal integer, if it fits in `bits` bits as a signed or an unsigned one.
pub(super) fn integer(word: &str, bits: u32) -> Option<u64> {
    let number = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?.into(),
        None => word.parse::<i128>().ok()?,
    };
    (-((1 << bits) / 2)..1 << bits).contains(&number).then(|| truncate(number as u64, bits))
}

impl Literal<'_> {
    /// Its bits as a lane of `ty`; `None` is poison.
    pub(super) fn lane(self, ty: Type, layout: DataLayout) -> Result<Option<u64>> {
        if self.text == "poison" { Ok(None) } else { self.bits(ty, layout).map(Some) }
    }

    /// Its bits as a lane of `ty`, which may not be poison.
    pub(super) fn bits(self, ty: Type, layout: DataLayout) -> Result<u64> {
        let text = self.text;
        let in_range = |is_infinite: bool| !is_infinite || text.ends_with("inf");
        let bits = match (ty.scalar(), text) {
            _ if text.starts_with("0x") => integer(text, layout.bits(ty)),
            (Scalar::Int(1), "true") => Some(1),
            (Scalar::Int(1), "false") | (Scalar::Ptr, "null") => Some(0),
            (Scalar::F16, _) => return Err(self.at.error("write an f16 as its bits, such as 0x3c00 for 1")),
            (Scalar::F32, "nan") => Some(NAN_32),
            (Scalar::F64, "nan") => Some(NAN_64),
            (Scalar::F32, _) => {
                text.parse::<f32>().ok().filter(|x| in_range(x.is_infinite())).map(|x| x.to_bits().into())
            }
            (Scalar::F64, _) => {
                text.parse::<f64>().ok().filter(|x| in_range(x.is_infinite())).map(f64::to_bits)
            }
            _ => integer(text, layout.bits(ty)),
        };
        bits.ok_or_else(|| self.at.error(format!("`{text:.40}` is not a value of type {}", ty.element())))
    }
}

/// Writes one lane of `ty` so that it reads back bit for bit.
pub(super) fn write_lane(f: &mut fmt::Formatter<'_>, lane: Option<u64>, ty: Type) -> fmt::Result {
    let Some(bits) = lane else { return f.write_str("poison") };
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match (ty.scalar(), bits) {
        (Scalar::Int(1), 0 | 1) => write!(f, "{}", bits == 1),
        (Scalar::Int(width), _) => write!(f, "{}", sign_extend(bits, width.into())),
        (Scalar::Ptr, 0) => f.write_str("null"),
        (Scalar::F32, NAN_32) | (Scalar::F64, NAN_64) => f.write_str("nan"),
        (Scalar::F32, _) if !single.is_nan() => write!(f, "{single:?}"),
        (Scalar::F64, _) if !double.is_nan() => write!(f, "{double:?}"),
        _ => write!(f, "{bits:#x}"),
    }
}
