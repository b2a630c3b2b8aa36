//! The methods of packets, headers and header stacks.

use super::calls::Call;
use super::{Context, Lowerer, Operand, Place, Scalar, Type};
use crate::error::{Checked, Pos};
use crate::ir::{Expr, Op, Stmt, errors};
use crate::syntax::ast::{self, ExprKind, Name};

impl Lowerer<'_> {
    pub(super) fn packet_in(&mut self, call: Call<'_>) -> Checked<Operand> {
        match call.name {
            "extract" => self.extract(&call.args::<1>()?[0], call)?,
            "advance" => {
                let bits = self.value_as(&call.args::<1>()?[0], &Type::bits(32))?;
                self.emit(Stmt::Advance(bits, call.pos));
            }
            "lookahead" => {
                call.args::<0>()?;
                return self.lookahead(&call.types::<1>()?[0]);
            }
            _ => return call.unknown("`packet_in`"),
        }
        Ok(Operand::Void)
    }

    pub(super) fn lookahead(&mut self, ty: &ast::TypeRef) -> Checked<Operand> {
        let place = self
            .resolve(ty)
            .and_then(|resolved| self.allocate(&resolved, ty.pos))?;
        self.read(&place, false, ty.pos)?;
        Ok(Operand::Place(Place {
            writable: false,
            ..place
        }))
    }

    /// The `T` of a `lookahead<T>()` on a Tofino.
    fn tofino_lookahead<'e>(&self, call: &'e ast::Expr) -> Option<&'e ast::TypeRef> {
        let ExprKind::Call(callee, types, args) = &call.kind else {
            return None;
        };
        let is_lookahead =
            matches!(&callee.kind, ExprKind::Member(_, name) if &**name == "lookahead");
        let applies = is_lookahead && self.is_tofino() && types.len() == 1 && args.is_empty();
        types.first().filter(|_| applies)
    }

    /// `lookahead<T>().field` on a Tofino, where the frame need only reach to the end of the field.
    pub(super) fn field_ahead(
        &mut self,
        call: &ast::Expr,
        name: &Name,
    ) -> Checked<Option<Operand>> {
        let Some(ty) = self.tofino_lookahead(call) else {
            return Ok(None);
        };
        let whole = (self.resolve(ty)).and_then(|resolved| self.allocate(&resolved, ty.pos))?;
        let Some(field) = whole.field(name).filter(|_| whole.ty.is_header()) else {
            return Ok(None);
        };
        let mut widths = whole.widths();
        widths.truncate(field.slot - (whole.slot + 1) + field.widths().len());
        self.emit_read(&whole, widths, false);
        Ok(Some(Operand::Place(Place {
            writable: false,
            ..field
        })))
    }

    /// Refuses a slice of `lookahead<T>().field` on a Tofino. Its compiler counts the slice from the
    /// start of `T`, which is right only for the first field, and says nothing.
    pub(super) fn check_slice_of_lookahead(&mut self, of: &ast::Expr) -> Checked<()> {
        if let ExprKind::Member(call, field) = &of.kind
            && let Some(ty) = self.tofino_lookahead(call)
            && let Some(record) = self.resolve(ty)?.record()
            && record.fields.iter().skip(1).any(|it| it.name == *field)
        {
            return of.pos.fail(format!(
                "Tofino's compiler takes a slice of `{field}` from the wrong bytes; slice a `lookahead<bit<N>>()` instead"
            ));
        }
        Ok(())
    }

    fn extract(&mut self, into: &ast::Expr, call: Call<'_>) -> Checked<()> {
        let pos = call.pos;
        if into.name().is_some_and(|name| &**name == "_") {
            let scratch = self
                .resolve(&call.types::<1>()?[0])
                .and_then(|ty| self.allocate(&ty, pos))?;
            return self.read(&scratch, true, pos);
        }
        if let ExprKind::Member(of, name) = &into.kind
            && &**name == "next"
            && let Place {
                ty: Type::Stack(record, size),
                slot,
                ..
            } = self.destination(of)?.place
        {
            let next = || Expr::Load(slot);
            self.require(
                Expr::binary(Op::Less, next(), Expr::Const(size as u128), 32),
                errors::STACK_OUT_OF_BOUNDS,
            );
            let scratch = self.allocate(&Type::Record(record.clone()), pos)?;
            self.read(&scratch, true, pos)?;
            let from = Expr::Const(scratch.slot as u128);
            self.emit(Stmt::CopyAt {
                to: element_slot(slot, next(), record.slots),
                from,
                len: record.slots,
            });
            self.emit(Stmt::Set(
                slot,
                Expr::binary(Op::Add, next(), Expr::Const(1), 32),
            ));
            return Ok(());
        }
        match self.destination(into)?.place {
            place if place.ty.record().is_some() => self.read(&place, true, pos),
            place => Operand::Place(place).mismatch("a header", pos),
        }
    }

    fn read(&mut self, into: &Place, consume: bool, pos: Pos) -> Checked<()> {
        if !into.ty.is_header() && !into.ty.is_plain() {
            return pos.fail(format!("`{}` cannot be read from a packet", into.ty));
        }
        let widths = if consume {
            self.wire_widths(into, pos)?
        } else {
            into.widths()
        };
        self.emit_read(into, widths, consume);
        Ok(())
    }

    /// Reads the first fields of `into`, which have these `widths`.
    fn emit_read(&mut self, into: &Place, widths: Vec<u32>, consume: bool) {
        let header = into.ty.is_header();
        let bits: usize = widths.iter().map(|width| *width as usize).sum();
        self.emit(Stmt::Read {
            slot: into.slot + usize::from(header),
            widths,
            bytes: bits.div_ceil(8),
            consume,
        });
        if header {
            self.emit(Stmt::Set(into.slot, Expr::Const(1)));
        }
    }

    fn wire_widths(&mut self, header: &Place, pos: Pos) -> Checked<Vec<u32>> {
        let widths = header.widths();
        self.spend(widths.len(), pos)?;
        match widths.iter().sum::<u32>() {
            bits if bits % 8 == 0 || header.ty.record().is_some_and(|it| it.flexible) => Ok(widths),
            bits => pos.fail(format!(
                "`{}` has {bits} bits, which is not a whole number of bytes",
                header.ty
            )),
        }
    }

    /// Ends parsing with `error` unless `test` holds.
    pub(super) fn require(&mut self, test: Expr, error: u128) {
        self.emit(Stmt::Verify {
            test,
            error: Expr::Const(error),
        });
    }

    pub(super) fn packet_out(&mut self, call: Call<'_>) -> Checked<Operand> {
        if call.name != "emit" {
            return call.unknown("`packet_out`");
        }
        let what = self.operand(&call.args::<1>()?[0])?;
        self.emit_headers(what, call.pos)?;
        Ok(Operand::Void)
    }

    fn emit_headers(&mut self, what: Operand, pos: Pos) -> Checked<()> {
        match what {
            Operand::List(items) => items
                .into_iter()
                .try_for_each(|(_, item)| self.emit_headers(item, pos)),
            Operand::Place(header) if header.ty.is_header() => {
                let widths = self.wire_widths(&header, pos)?;
                self.emit(Stmt::Emit {
                    header: header.slot,
                    widths,
                });
                Ok(())
            }
            Operand::Place(place) if place.ty.width().is_none() => place
                .parts()
                .into_iter()
                .try_for_each(|(_, part)| self.emit_headers(Operand::Place(part), pos)),
            other => other.mismatch("headers to emit", pos),
        }
    }

    pub(super) fn header_method(&mut self, place: &Place, call: Call<'_>) -> Checked<Operand> {
        if !place.writable
            && matches!(
                call.name,
                "setValid" | "setInvalid" | "push_front" | "pop_front"
            )
        {
            return call.pos.fail("this cannot be written to");
        }
        let bits = || place.widths().iter().sum::<u32>();
        match (call.name, &place.ty, call.args) {
            ("isValid", ty, []) if ty.is_header() => {
                return Ok(Scalar::truth(Expr::Load(place.slot)).into());
            }
            ("setValid" | "setInvalid", ty, []) if ty.is_header() => {
                if call.name == "setValid" && !self.is_tofino() {
                    self.clear_if_invalid(place, call.pos)?;
                }
                self.emit(Stmt::Set(
                    place.slot,
                    Expr::Const((call.name == "setValid").into()),
                ));
            }
            ("minSizeInBits" | "maxSizeInBits", _, []) => return Ok(Operand::Int(bits().into())),
            ("minSizeInBytes" | "maxSizeInBytes", _, []) => {
                return Ok(Operand::Int(bits().div_ceil(8).into()));
            }
            ("push_front" | "pop_front", Type::Stack(record, size), [count]) => {
                let count = (self.count(count)? as usize).min(*size);
                self.spend(count, call.pos)?;
                self.shift_stack(
                    place.slot,
                    record.slots,
                    *size,
                    count,
                    call.name == "push_front",
                );
            }
            _ => {
                return call.pos.fail(format!(
                    "`{}` has no method `{}` with these arguments",
                    place.ty, call.name
                ));
            }
        }
        Ok(Operand::Void)
    }

    /// BMv2 forgets what was written to a header before it was made valid.
    fn clear_if_invalid(&mut self, header: &Place, pos: Pos) -> Checked<()> {
        let fields = header.slot + 1..header.slot + header.ty.slots();
        self.spend(fields.len(), pos)?;
        let clear = fields.map(|slot| Stmt::Set(slot, Expr::Const(0))).collect();
        self.emit(Stmt::If(Expr::Load(header.slot), Vec::new(), clear));
        Ok(())
    }

    fn shift_stack(&mut self, stack: usize, stride: usize, size: usize, count: usize, push: bool) {
        let at = |index: usize| stack + 1 + index * stride;
        let (next, by) = (Expr::Load(stack), Expr::Const(count as u128));
        let (to, from, emptied, next) = if push {
            let raised = Expr::binary(Op::Add, next, by, 32);
            let full = Expr::Const(size as u128);
            (
                at(count),
                at(0),
                0..count,
                Expr::choice(
                    Expr::binary(Op::Less, raised.clone(), full.clone(), 32),
                    raised,
                    full,
                ),
            )
        } else {
            (
                at(0),
                at(count),
                size - count..size,
                Expr::binary(Op::SubSaturating, next, by, 32),
            )
        };
        self.emit(Stmt::Copy {
            to,
            from,
            len: (size - count) * stride,
        });
        self.out
            .extend(emptied.map(|index| Stmt::Set(at(index), Expr::Const(0))));
        self.emit(Stmt::Set(stack, next));
    }

    pub(super) fn stack_member(&mut self, stack: &Place, name: &str, pos: Pos) -> Checked<Operand> {
        let last = Expr::binary(Op::Sub, Expr::Load(stack.slot), Expr::Const(1), 32);
        match (name, &stack.ty, &self.context) {
            ("size", Type::Stack(_, size), _) => {
                Ok(Scalar::new(Type::bits(32), Expr::Const(*size as u128)).into())
            }
            ("lastIndex", _, Context::Parser) => Ok(Scalar::new(Type::bits(32), last).into()),
            ("last", Type::Stack(record, _), Context::Parser) => {
                self.require(Expr::Load(stack.slot), errors::STACK_OUT_OF_BOUNDS);
                let copy = self.allocate(&Type::Record(record.clone()), pos)?;
                let from = element_slot(stack.slot, last, record.slots);
                self.emit(Stmt::CopyAt {
                    to: Expr::Const(copy.slot as u128),
                    from,
                    len: record.slots,
                });
                Ok(Operand::Place(Place {
                    writable: false,
                    ..copy
                }))
            }
            _ => pos.unsupported(format_args!("this use of a stack's `{name}`")),
        }
    }
}

fn element_slot(stack: usize, index: Expr, stride: usize) -> Expr {
    let offset = Expr::binary(Op::Mul, index, Expr::Const(stride as u128), 32);
    Expr::binary(Op::Add, offset, Expr::Const(stack as u128 + 1), 32)
}
