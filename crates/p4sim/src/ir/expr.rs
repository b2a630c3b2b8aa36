//! Expressions without side effects, over values of at most 128 bits.

use super::Slot;

/// The widest value that one slot holds. A wider one takes several, most significant first.
pub const LIMB: u32 = 128;

/// A mask of the low `width` bits, for a width from 1 to 128.
pub const fn ones(width: u32) -> u128 {
    u128::MAX >> (LIMB - width)
}

/// The widths of the slots that hold `width` bits.
pub fn limb_widths(width: u32) -> impl Iterator<Item = u32> {
    (0..width.div_ceil(LIMB)).map(move |n| if n == 0 { (width - 1) % LIMB + 1 } else { LIMB })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    AddSaturating,
    SubSaturating,
    AddSaturatingSigned,
    SubSaturatingSigned,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    ShrSigned,
    /// `a ++ b`, where the width is that of `b`.
    Concat,
    Equal,
    Less,
}

impl Op {
    #[inline(always)]
    fn apply(self, a: u128, b: u128, width: u32) -> u128 {
        // A signed value is moved to the top of an i128, where Rust's operators suit it.
        let spare = LIMB - width;
        let top = |value: u128| (value << spare) as i128;
        match self {
            Self::Add => a.wrapping_add(b) & ones(width),
            Self::Sub => a.wrapping_sub(b) & ones(width),
            Self::Mul => a.wrapping_mul(b) & ones(width),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::Rem => a.checked_rem(b).unwrap_or(0),
            Self::AddSaturating => a.saturating_add(b).min(ones(width)),
            Self::SubSaturating => a.saturating_sub(b),
            Self::AddSaturatingSigned => top(a).saturating_add(top(b)) as u128 >> spare,
            Self::SubSaturatingSigned => top(a).saturating_sub(top(b)) as u128 >> spare,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl | Self::Shr if b >= width.into() => 0,
            Self::Shl => (a << b) & ones(width),
            Self::Shr => a >> b,
            Self::ShrSigned => (top(a) >> b.min(127)) as u128 >> spare,
            Self::Concat => a << width | b,
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
        }
    }
}

#[derive(Clone)]
pub enum Expr {
    Const(u128),
    Load(Slot),
    Slice {
        of: Box<Expr>,
        low: u32,
        width: u32,
    },
    Binary {
        op: Op,
        width: u32,
        args: Box<[Expr; 2]>,
    },
    Choice(Box<[Expr; 3]>),
}

impl Expr {
    pub fn binary(op: Op, a: Self, b: Self, width: u32) -> Self {
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => Self::Const(op.apply(a, b, width)),
            _ => Self::Binary {
                op,
                width,
                args: Box::new([a, b]),
            },
        }
    }

    pub fn slice(self, low: u32, width: u32) -> Self {
        match self {
            Self::Const(value) => Self::Const(value >> low & ones(width)),
            of => Self::Slice {
                of: Box::new(of),
                low,
                width,
            },
        }
    }

    pub fn choice(test: Self, then: Self, otherwise: Self) -> Self {
        match test.constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::Choice(Box::new([test, then, otherwise])),
        }
    }

    /// The opposite of a truth value.
    pub fn negated(self) -> Self {
        Self::binary(Op::Xor, self, Self::Const(1), 1)
    }

    pub fn constant(&self) -> Option<u128> {
        if let Self::Const(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    #[inline(always)]
    pub fn value(&self, slots: &[u128]) -> u128 {
        match self {
            Self::Const(value) => *value,
            Self::Load(slot) => slots[*slot],
            _ => self.compute(slots),
        }
    }

    fn compute(&self, slots: &[u128]) -> u128 {
        match self {
            Self::Const(value) => *value,
            Self::Load(slot) => slots[*slot],
            Self::Slice { of, low, width } => of.value(slots) >> low & ones(*width),
            Self::Binary { op, width, args } => {
                op.apply(args[0].value(slots), args[1].value(slots), *width)
            }
            Self::Choice(args) => args[if args[0].value(slots) != 0 { 1 } else { 2 }].value(slots),
        }
    }
}

/// Part of a string of bits.
#[derive(Clone)]
pub struct Piece {
    pub width: u32,
    pub expr: Expr,
}
