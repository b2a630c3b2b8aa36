//! Conversions between operands.

use num_bigint::BigInt;

use super::{Lowerer, Operand, Place, Scalar, Type};
use crate::error::{Checked, Pos};
use crate::ir::{Expr, LIMB, Op, Piece};
use crate::syntax::ast;

impl From<Scalar> for Operand {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl Operand {
    fn describe(&self) -> String {
        match self {
            Self::Int(_) => "a number without a width".into(),
            Self::Scalar(Scalar { ty, .. }) | Self::Place(Place { ty, .. }) => format!("`{ty}`"),
            Self::List(_) => "a list".into(),
            Self::Applied(_) => "a table's result".into(),
            Self::Void => "no value".into(),
        }
    }

    pub fn mismatch<T>(&self, wanted: impl std::fmt::Display, pos: Pos) -> Checked<T> {
        pos.fail(format!("expected {wanted}, found {}", self.describe()))
    }

    pub fn scalar(self, pos: Pos) -> Checked<Scalar> {
        match self {
            Self::Scalar(scalar) => Ok(scalar),
            Self::Place(place) if place.ty.width().is_some() => Ok(Scalar::load(&place)),
            _ => self.mismatch("a single value with a width", pos),
        }
    }

    /// Converts to the single-valued type `ty`, as far as P4 does so without a cast.
    pub fn coerce(self, ty: &Type, pos: Pos) -> Checked<Scalar> {
        match &self {
            Self::Int(value) if matches!(ty, Type::Bits { .. }) => {
                Ok(Scalar::number(ty.clone(), value))
            }
            Self::Scalar(Scalar { ty: own, .. }) | Self::Place(Place { ty: own, .. })
                if own == ty || own.underlying() == ty =>
            {
                Ok(self.scalar(pos)?.retyped(ty.clone()))
            }
            _ => self.mismatch(format_args!("`{ty}`"), pos),
        }
    }

    /// Every single value within, in order.
    pub fn flatten(self, pos: Pos) -> Checked<Vec<Scalar>> {
        match self {
            Self::List(items) => {
                let lists: Checked<Vec<_>> = items
                    .into_iter()
                    .map(|(_, item)| item.flatten(pos))
                    .collect();
                Ok(lists?.concat())
            }
            Self::Place(place) => Ok(place
                .find(|ty| ty.width().is_some())
                .iter()
                .map(|(_, leaf)| Scalar::load(leaf))
                .collect()),
            _ => Ok(vec![self.scalar(pos)?]),
        }
    }

    pub fn pieces(self, pos: Pos) -> Checked<Vec<Piece>> {
        Ok(self
            .flatten(pos)?
            .into_iter()
            .flat_map(|scalar| scalar.limbs)
            .collect())
    }

    /// Gives a list the field names, order and types of the record `ty`.
    pub fn shaped(self, ty: &Type, pos: Pos) -> Checked<Self> {
        match (self, ty) {
            (Self::List(items), Type::Record(record)) => {
                if items.len() != record.fields.len() {
                    return pos.fail(format!(
                        "`{ty}` has {} fields, not {}",
                        record.fields.len(),
                        items.len()
                    ));
                }
                let named = items.iter().any(|(name, _)| name.is_some());
                let fields = record.fields.iter().enumerate().map(|(at, field)| {
                    let by_name = || {
                        items
                            .iter()
                            .find(|(name, _)| name.as_ref() == Some(&field.name))
                    };
                    let item = if named { by_name() } else { items.get(at) };
                    let (_, item) =
                        item.ok_or_else(|| pos.flaw(format!("the list has no `{}`", field.name)))?;
                    Ok((
                        Some(field.name.clone()),
                        item.clone().shaped(&field.ty, pos)?,
                    ))
                });
                Ok(Self::List(fields.collect::<Checked<_>>()?))
            }
            (Self::Place(place), _) if place.ty == *ty => Ok(Self::Place(place)),
            (operand, _) => Ok(operand.coerce(ty, pos)?.into()),
        }
    }

    /// The slots of a value that is known before the program runs.
    pub fn constant(self, pos: Pos) -> Checked<Vec<u128>> {
        let limbs: Option<_> = self
            .pieces(pos)?
            .iter()
            .map(|piece| piece.expr.constant())
            .collect();
        limbs.ok_or_else(|| pos.flaw("expected a constant"))
    }

    pub fn integer(&self) -> Option<BigInt> {
        match self {
            Self::Int(value) => Some(value.clone()),
            Self::Scalar(scalar) if matches!(scalar.ty.underlying(), Type::Bits { .. }) => {
                scalar.integer()
            }
            _ => None,
        }
    }
}

impl Scalar {
    /// The expression of a value that fits one slot.
    pub fn narrow(self, pos: Pos) -> Checked<Expr> {
        match <[Piece; 1]>::try_from(self.limbs) {
            Ok([limb]) => Ok(limb.expr),
            Err(_) => pos.unsupported(format_args!("this use of a value of more than {LIMB} bits")),
        }
    }
}

impl Lowerer<'_> {
    /// The value of `expr` as `ty`, which fits one slot.
    pub(super) fn value_as(&mut self, expr: &ast::Expr, ty: &Type) -> Checked<Expr> {
        self.operand(expr)?.coerce(ty, expr.pos)?.narrow(expr.pos)
    }

    /// The value of an unsigned number of any width that fits one slot.
    pub(super) fn unsigned(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let operand = self.operand(expr)?;
        if let Some(value) = operand.integer() {
            return value
                .try_into()
                .map(Expr::Const)
                .map_err(|_| expr.pos.flaw("this number is out of range"));
        }
        match operand.scalar(expr.pos)? {
            scalar if matches!(scalar.ty.underlying(), Type::Bits { signed: false, .. }) => {
                scalar.narrow(expr.pos)
            }
            other => Operand::from(other).mismatch("an unsigned number", expr.pos),
        }
    }

    /// A constant size, width or index.
    pub(super) fn count(&mut self, expr: &ast::Expr) -> Checked<u32> {
        let value = self
            .operand(expr)?
            .integer()
            .ok_or_else(|| expr.pos.flaw("expected a constant number"))?;
        value
            .try_into()
            .map_err(|_| expr.pos.flaw("this number is out of range"))
    }

    pub(super) fn constant_as(&mut self, expr: &ast::Expr, ty: &Type) -> Checked<Vec<u128>> {
        self.operand(expr)?.shaped(ty, expr.pos)?.constant(expr.pos)
    }

    /// Evaluates `operand` now, so that later statements cannot change it.
    pub(super) fn freeze(&mut self, operand: Operand, pos: Pos) -> Checked<Operand> {
        Ok(match operand {
            Operand::List(items) => {
                let items = items
                    .into_iter()
                    .map(|(name, item)| Ok((name, self.freeze(item, pos)?)));
                Operand::List(items.collect::<Checked<_>>()?)
            }
            Operand::Place(place) if place.ty.width().is_none() => {
                let copy = self.allocate(&place.ty, pos)?;
                self.store(&copy, Operand::Place(place), pos)?;
                Operand::Place(copy)
            }
            Operand::Place(_) | Operand::Scalar(_) => self.settle(operand.scalar(pos)?).into(),
            _ => operand,
        })
    }

    pub(super) fn settle(&mut self, scalar: Scalar) -> Scalar {
        Scalar::from_limbs(
            scalar.ty.clone(),
            scalar.exprs().map(|expr| self.keep(expr)),
        )
    }

    pub(super) fn cast(&mut self, operand: Operand, ty: &Type, pos: Pos) -> Checked<Operand> {
        let from = match operand {
            _ if ty.width().is_none() => return operand.shaped(ty, pos),
            Operand::Int(value)
                if *ty == Type::Bool && (value == 0.into() || value == 1.into()) =>
            {
                return Ok(Scalar::number(Type::Bool, &value).into());
            }
            Operand::Int(_) => operand.coerce(ty.underlying(), pos)?,
            _ => operand.scalar(pos)?,
        };
        let bit = Type::bits(1);
        let converted = match (from.ty.underlying().clone(), ty.underlying()) {
            (a, b)
                if a == *b || (a == bit && *b == Type::Bool) || (a == Type::Bool && *b == bit) =>
            {
                from
            }
            (Type::Bits { width: a, .. }, &Type::Bits { width: b, .. }) if a == b => from,
            (
                Type::Bits {
                    width: a,
                    signed: true,
                },
                &Type::Bits {
                    width,
                    signed: true,
                },
            ) if a < width => {
                let sign = || Expr::Const(1 << (a - 1));
                let wide = from.resized(width).narrow(pos)?;
                let biased = Expr::binary(Op::Xor, wide, sign(), width);
                Scalar::new(ty.clone(), Expr::binary(Op::Sub, biased, sign(), width))
            }
            (Type::Bits { signed: a, .. }, &Type::Bits { width, signed }) if a == signed => {
                from.resized(width)
            }
            _ => return pos.fail(format!("cannot cast `{}` to `{ty}`", from.ty)),
        };
        Ok(converted.retyped(ty.clone()).into())
    }
}
