//! Single values of any width, as one expression for every 128 bits.

use num_bigint::BigInt;

use super::types::{Place, Type};
use crate::ir::{Expr, LIMB, Op, Piece, limb_widths, ones};

#[derive(Clone)]
pub struct Scalar {
    pub ty: Type,
    /// Most significant first, with the widths that `limb_widths` gives.
    pub limbs: Vec<Piece>,
}

impl Scalar {
    /// For a type of at most 128 bits.
    pub fn new(ty: Type, expr: Expr) -> Self {
        Self::from_limbs(ty, [expr])
    }

    pub fn from_limbs(ty: Type, exprs: impl IntoIterator<Item = Expr>) -> Self {
        let widths = ty.width().into_iter().flat_map(limb_widths);
        Self {
            limbs: widths
                .zip(exprs)
                .map(|(width, expr)| Piece { width, expr })
                .collect(),
            ty,
        }
    }

    pub fn truth(expr: Expr) -> Self {
        Self::new(Type::Bool, expr)
    }

    /// `value`, wrapped to the width of `ty`.
    pub fn number(ty: Type, value: &BigInt) -> Self {
        let width = ty.width().unwrap_or(1);
        let limbs = limb_widths(width)
            .zip((0..width.div_ceil(LIMB)).rev())
            .map(|(width, n)| {
                let limb = (value >> (n * LIMB)) & BigInt::from(ones(width));
                Expr::Const(u128::try_from(limb).unwrap_or(0))
            });
        Self::from_limbs(ty, limbs)
    }

    pub fn load(place: &Place) -> Self {
        let mut loaded = Self::from_limbs(place.ty.clone(), (place.slot..).map(Expr::Load));
        if place.tracked {
            let width = loaded.width();
            loaded = Self::new(loaded.ty, Expr::Load(place.slot).slice(0, width));
        }
        loaded
    }

    /// Joins pieces, the first being the most significant.
    pub fn join(pieces: Vec<Piece>) -> Self {
        let mut limbs: Vec<Piece> = Vec::new();
        for Piece { width, expr } in pieces.into_iter().rev() {
            let Some(low) = limbs.pop_if(|limb| limb.width < LIMB) else {
                limbs.push(Piece { width, expr });
                continue;
            };
            let taken = width.min(LIMB - low.width);
            let rest = (taken < width).then(|| Piece {
                width: width - taken,
                expr: expr.clone().slice(taken, width - taken),
            });
            let high = if rest.is_some() {
                expr.slice(0, taken)
            } else {
                expr
            };
            limbs.push(Piece {
                width: low.width + taken,
                expr: Expr::binary(Op::Concat, high, low.expr, low.width),
            });
            limbs.extend(rest);
        }
        limbs.reverse();
        Self {
            ty: Type::bits(limbs.iter().map(|limb| limb.width).sum()),
            limbs,
        }
    }

    pub fn width(&self) -> u32 {
        self.limbs.iter().map(|limb| limb.width).sum()
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.ty, Type::Bits { signed: true, .. })
    }

    pub fn retyped(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// The pieces that hold bits `low..end`.
    pub fn range(&self, low: u32, end: u32) -> Vec<Piece> {
        let mut top = self.width();
        let overlap = |limb: &Piece| {
            let bottom = top - limb.width;
            let (from, to) = (low.max(bottom), end.min(top));
            top = bottom;
            let (width, expr) = (
                to.checked_sub(from).filter(|width| *width > 0)?,
                limb.expr.clone(),
            );
            Some(Piece {
                width,
                expr: if width == limb.width {
                    expr
                } else {
                    expr.slice(from - bottom, width)
                },
            })
        };
        self.limbs.iter().filter_map(overlap).collect()
    }

    /// `width` zeros.
    pub fn zeros(width: u32) -> Vec<Piece> {
        limb_widths(width)
            .map(|width| Piece {
                width,
                expr: Expr::Const(0),
            })
            .collect()
    }

    /// Cuts the value to `width` bits, or puts zeros before it.
    pub fn resized(self, width: u32) -> Self {
        let own = self.width();
        if own <= width && width <= LIMB {
            return Self::from_limbs(Type::bits(width), self.exprs());
        }
        Self::join([Self::zeros(width.saturating_sub(own)), self.range(0, width)].concat())
    }

    pub fn exprs(self) -> impl Iterator<Item = Expr> {
        self.limbs.into_iter().map(|limb| limb.expr)
    }

    pub fn constant(&self) -> Option<Vec<u128>> {
        self.limbs.iter().map(|limb| limb.expr.constant()).collect()
    }

    /// The value of a constant, with its sign.
    pub fn integer(&self) -> Option<BigInt> {
        let value = self
            .constant()?
            .into_iter()
            .fold(BigInt::ZERO, |high, limb| (high << LIMB) + limb);
        let negative = self.is_signed() && value.bit((self.width() - 1).into());
        Some(if negative {
            value - (BigInt::from(1) << self.width())
        } else {
            value
        })
    }
}
