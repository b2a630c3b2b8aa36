//! The numbers and matches that the control plane gives and takes.

use std::fmt;

use num_bigint::BigUint;

use crate::ir::{LIMB, Pattern, limb_widths, ones};

/// An unsigned number of any width. It may be a key, so `Debug` hides it; `{:x}` shows it.
#[derive(Clone, PartialEq, Eq)]
pub struct Value(BigUint);

impl Value {
    /// The number whose big-endian bytes these are.
    pub fn from_be_bytes(bytes: &[u8]) -> Self {
        Self(BigUint::from_bytes_be(bytes))
    }

    /// The number, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        u128::try_from(&self.0).ok()
    }

    /// Reads a value of `width` bits from the next slots.
    pub(crate) fn from_slots(width: u32, slots: &mut impl Iterator<Item = u128>) -> Self {
        Self(
            slots
                .take(limb_widths(width).count())
                .fold(BigUint::ZERO, |high, limb| (high << LIMB) + limb),
        )
    }

    /// The slots of a field of `width` bits, if the number fits it.
    pub(crate) fn to_slots(&self, width: u32) -> Option<Vec<u128>> {
        if self.0.bits() > width.into() {
            return None;
        }
        let mut slots = vec![0; limb_widths(width).count()];
        let last = slots.len() - 1;
        for (at, digit) in self.0.iter_u64_digits().enumerate() {
            slots[last - at / 2] |= u128::from(digit) << (64 * (at % 2));
        }
        Some(slots)
    }
}

macro_rules! from_unsigned {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self(value.into())
            }
        }
    )*};
}
from_unsigned!(bool, u8, u16, u32, u64, u128);

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Value(..)")
    }
}

impl fmt::LowerHex for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What an entry asks of one key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Match {
    /// Anything.
    Any,
    /// This value.
    Exact(Value),
    /// This value, in the bits of this mask.
    Ternary(Value, Value),
    /// This value, in this many leading bits.
    Prefix(Value, u32),
    /// From the first value to the second, both included.
    Range(Value, Value),
}

impl Match {
    /// Matches `value` alone.
    pub fn exact(value: impl Into<Value>) -> Self {
        Self::Exact(value.into())
    }

    /// Matches `value` under `mask`.
    pub fn ternary(value: impl Into<Value>, mask: impl Into<Value>) -> Self {
        Self::Ternary(value.into(), mask.into())
    }

    /// Matches the first `length` bits of `value`.
    pub fn prefix(value: impl Into<Value>, length: u32) -> Self {
        Self::Prefix(value.into(), length)
    }

    /// Matches `low..=high`.
    pub fn range(low: impl Into<Value>, high: impl Into<Value>) -> Self {
        Self::Range(low.into(), high.into())
    }

    /// A pattern for each slot of a key of `width` bits, if the match fits it.
    pub(crate) fn patterns(&self, width: u32) -> Option<Vec<Pattern>> {
        let (value, mask) = match self {
            Self::Any => return Some(limb_widths(width).map(|_| Pattern::ANY).collect()),
            Self::Exact(value) => (value, limb_widths(width).map(ones).collect()),
            Self::Ternary(value, mask) => (value, mask.to_slots(width)?),
            Self::Prefix(value, length) => {
                let rest = width.checked_sub(*length)?;
                (
                    value,
                    Value(((BigUint::from(1_u8) << *length) - 1_u8) << rest).to_slots(width)?,
                )
            }
            Self::Range(low, high) => {
                return match (&low.to_slots(width)?[..], &high.to_slots(width)?[..]) {
                    (&[low], &[high]) if low <= high => Some(vec![Pattern::Range { low, high }]),
                    _ => None,
                };
            }
        };
        Some(
            value
                .to_slots(width)?
                .into_iter()
                .zip(mask)
                .map(|(value, mask)| Pattern::masked(value, mask))
                .collect(),
        )
    }
}
