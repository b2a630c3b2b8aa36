//! Assignment.

use super::{Lowerer, Operand, Place, Scalar, Type};
use crate::error::{Checked, Pos};
use crate::ir::{Expr, Stmt};
use crate::syntax::ast::{self, ExprKind};

/// The left of an assignment: a place, or its bits `low..end`.
pub struct Destination {
    pub place: Place,
    bits: Option<(u32, u32)>,
}

impl Destination {
    pub fn ty(&self) -> Type {
        self.bits
            .map_or_else(|| self.place.ty.clone(), |(low, end)| Type::bits(end - low))
    }

    pub fn read(&self) -> Operand {
        match self.bits {
            Some((low, end)) => Scalar::join(Scalar::load(&self.place).range(low, end)).into(),
            None => Operand::Place(self.place.clone()),
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn destination(&mut self, expr: &ast::Expr) -> Checked<Destination> {
        if let ExprKind::Slice(of, high, low) = &expr.kind {
            let outer = self.destination(of)?;
            let (low, end) = self.slice_bounds(&outer.ty(), high, low)?;
            let base = outer.bits.map_or(0, |(low, _)| low);
            return Ok(Destination {
                place: outer.place,
                bits: Some((base + low, base + end)),
            });
        }
        match self.operand(expr)? {
            Operand::Place(place) if place.writable => Ok(Destination { place, bits: None }),
            _ => expr.pos.fail("this cannot be written to"),
        }
    }

    pub(super) fn assign(&mut self, to: &Destination, operand: Operand, pos: Pos) -> Checked<()> {
        let Some((low, end)) = to.bits else {
            return self.store(&to.place, operand, pos);
        };
        let (old, new) = (Scalar::load(&to.place), operand.coerce(&to.ty(), pos)?);
        let whole =
            Scalar::join([old.range(end, old.width()), new.limbs, old.range(0, low)].concat());
        self.store(&to.place, whole.retyped(old.ty).into(), pos)
    }

    pub(super) fn store(&mut self, to: &Place, operand: Operand, pos: Pos) -> Checked<()> {
        match operand.shaped(&to.ty, pos)? {
            Operand::Place(from) if to.ty.width().is_none() => {
                self.emit(Stmt::Copy {
                    to: to.slot,
                    from: from.slot,
                    len: to.ty.slots(),
                });
            }
            list @ Operand::List(_) => {
                let frozen = self.freeze(list, pos)?;
                if to.ty.is_header() {
                    self.emit(Stmt::Set(to.slot, Expr::Const(1)));
                }
                if let Operand::List(items) = frozen {
                    for ((_, field), (_, item)) in to.parts().iter().zip(items) {
                        self.store(field, item, pos)?;
                    }
                }
            }
            single => {
                let scalar = single.scalar(pos)?;
                let scalar = if scalar.limbs.len() > 1 {
                    self.settle(scalar)
                } else {
                    scalar
                };
                let set = |(slot, expr)| match to.header {
                    Some(header) => Stmt::SetField(header, slot, expr),
                    None => Stmt::Set(slot, expr),
                };
                self.out.extend((to.slot..).zip(scalar.exprs()).map(set));
            }
        }
        Ok(())
    }
}
