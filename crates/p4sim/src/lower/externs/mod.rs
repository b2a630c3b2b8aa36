//! Extern objects: how each is built, and its methods.

mod parser_counter;
mod registers;

use std::rc::Rc;

use super::calls::Call;
use super::{Callable, Lowerer, Operand, Scalar, Symbol, Type};
use crate::Target;
use crate::error::Checked;
use crate::ir::{Algorithm, Cell, Counter, Crc, Expr, LIMB, Op, Slot, Stmt, ones};
use crate::syntax::ast::{self, Name};

#[derive(Clone)]
pub enum Extern {
    Register(usize, Type),
    RegisterParam(usize, Type),
    RegisterAction(usize, Rc<Callable>),
    Counter(usize),
    Hash(Option<Algorithm>, Type),
    Polynomial(Crc),
    Random(u32),
    Checksum,
    ParserCounter(Slot),
    Digest(String, Type),
    Resubmit,
}

impl Lowerer<'_> {
    pub(super) fn construct(&mut self, name: &Name, instance: &ast::Instance) -> Checked<Extern> {
        let ast::Instance { ty, args, methods } = instance;
        let call = Call {
            name: ty.name().unwrap_or_default(),
            types: ty.arguments(),
            args,
            pos: ty.pos,
        };
        let name = self.qualified(name);
        if self.is_tofino() && call.name.starts_with("RegisterAction") {
            return self.register_action(call, methods);
        } else if let Some(method) = methods.first() {
            return method
                .pos
                .unsupported(format_args!("a method of `{}`", call.name));
        }
        Ok(match (self.is_tofino(), call.name, &args[..]) {
            (true, "Register", [size, initial @ ..]) if initial.len() < 2 => {
                let size = self.count(size)?;
                let (id, ty) = self.register(name, call, size, initial.first())?;
                Extern::Register(id, ty)
            }
            (false, "register", [size]) => {
                let size = self.count(size)?;
                let (id, ty) = self.register(name, call, size, None)?;
                Extern::Register(id, ty)
            }
            (true, "RegisterParam", [initial]) => {
                let (id, ty) = self.register(name, call, 1, Some(initial))?;
                Extern::RegisterParam(id, ty)
            }
            (true, "Counter", [size, kind]) | (false, "counter", [size, kind]) => {
                self.enum_member(kind)?;
                let size = self.count(size)? as usize;
                self.objects.counters.push(Counter { name, size });
                Extern::Counter(self.objects.counters.len() - 1)
            }
            (true, "Hash", [algorithm]) => {
                Extern::Hash(self.algorithm(algorithm)?, self.number_type(call)?)
            }
            (true, "Hash", [algorithm, polynomial]) => {
                match (&*self.enum_member(algorithm)?, self.named(polynomial)) {
                    ("CUSTOM", Some(Symbol::Extern(Extern::Polynomial(crc)))) => {
                        Extern::Hash(Some(Algorithm::Crc(crc)), self.number_type(call)?)
                    }
                    _ => {
                        return call
                            .pos
                            .fail("expected `HashAlgorithm_t.CUSTOM` and a `CRCPolynomial`");
                    }
                }
            }
            (true, "CRCPolynomial", _) => {
                let ty = self.number_type(call)?;
                Extern::Polynomial(self.polynomial(&ty, call.args()?)?)
            }
            (true, "Random", []) => match self.number_type(call)? {
                Type::Bits {
                    width: width @ ..=LIMB,
                    ..
                } => Extern::Random(width),
                ty => return call.pos.unsupported(format_args!("`Random<{ty}>`")),
            },
            (true, "Checksum", []) => Extern::Checksum,
            (true, "ParserCounter", []) => {
                let slot = self.temporary();
                self.emit(Stmt::Set(slot, Expr::Const(0)));
                Extern::ParserCounter(slot)
            }
            (true, "Digest", []) => Extern::Digest(name, self.resolve(&call.types::<1>()?[0])?),
            (true, "Resubmit", []) => Extern::Resubmit,
            _ => {
                return call.pos.unsupported(format_args!(
                    "`{}` with {} arguments, on {},",
                    call.name,
                    args.len(),
                    self.target
                ));
            }
        })
    }

    /// The one type argument, which must be `bit<W>`.
    fn number_type(&mut self, call: Call<'_>) -> Checked<Type> {
        match self.resolve(&call.types::<1>()?[0])? {
            ty @ Type::Bits { signed: false, .. } => Ok(ty),
            ty => call.pos.unsupported(format_args!("`{}<{ty}>`", call.name)),
        }
    }

    pub(super) fn extern_method(&mut self, object: &Extern, call: Call<'_>) -> Checked<Operand> {
        let pos = call.pos;
        match (object, call.name, call.args) {
            (Extern::Register(id, ty), ..) => return self.register_method(*id, ty, call),
            (Extern::RegisterParam(id, ty), "read", []) => {
                return self.read_register(*id, ty, Expr::Const(0), pos);
            }
            (Extern::RegisterAction(id, apply), "execute", [index, results @ ..]) => {
                return self.execute(*id, apply, index, results);
            }
            (Extern::ParserCounter(slot), ..) => return self.parser_counter(*slot, call),
            (Extern::Counter(id), "count", [index, discount @ ..])
                if discount.len() <= self.is_tofino().into() =>
            {
                let index = self.unsigned(index)?;
                let discount = discount
                    .first()
                    .map_or(Ok(Expr::Const(0)), |bytes| self.unsigned(bytes))?;
                self.emit(Stmt::Count {
                    cell: Cell {
                        array: *id,
                        index,
                        pos,
                    },
                    discount,
                });
            }
            (Extern::Hash(algorithm, ty), "get", [data]) => {
                let data = self.operand(data)?;
                let (hash, width) = (
                    self.digest_of(*algorithm, data, pos)?,
                    ty.width().unwrap_or(1),
                );
                if algorithm.is_some() && width > hash.width() {
                    return pos.unsupported("a hash that is wider than its CRC");
                }
                return Ok(hash.resized(width).into());
            }
            (Extern::Random(width), "get", []) => {
                let slot = self.temporary();
                self.emit(Stmt::Random {
                    slot,
                    low: Expr::Const(0),
                    high: Expr::Const(ones(*width)),
                });
                return Ok(Scalar::new(Type::bits(*width), Expr::Load(slot)).into());
            }
            (Extern::Checksum, "update", [data, zeros_as_ones @ ..]) if zeros_as_ones.len() < 2 => {
                let data = self.operand(data)?;
                let mut sum = self
                    .digest_of(Some(Algorithm::Checksum), data, pos)?
                    .narrow(pos)?;
                if let [wanted] = zeros_as_ones {
                    let is_zero = Expr::binary(Op::Equal, sum.clone(), Expr::Const(0), 16);
                    let replace =
                        Expr::binary(Op::And, self.value_as(wanted, &Type::Bool)?, is_zero, 1);
                    sum = Expr::choice(replace, Expr::Const(0xffff), sum);
                }
                return Ok(Scalar::new(Type::bits(16), sum).into());
            }
            (Extern::Digest(name, ty), "pack", [data]) => {
                let data = self.operand(data)?.shaped(ty, pos)?;
                self.send_digest(name.clone(), data, pos)?;
            }
            (Extern::Resubmit, "emit", [] | [_]) => {
                let data = call
                    .args
                    .first()
                    .map_or(Ok(Vec::new()), |data| self.operand(data)?.pieces(pos))?;
                let room = if self.target == Target::Tofino {
                    64
                } else {
                    128
                };
                if data.iter().map(|piece| u64::from(piece.width)).sum::<u64>() > room {
                    return pos.fail(format!("a resubmitted frame carries at most {room} bits"));
                }
                self.emit(Stmt::Resubmit(data));
            }
            _ => return call.unknown("this extern, with these arguments,"),
        }
        Ok(Operand::Void)
    }

    pub(super) fn send_digest(
        &mut self,
        name: String,
        data: Operand,
        pos: crate::error::Pos,
    ) -> Checked<()> {
        let fields = data
            .flatten(pos)?
            .into_iter()
            .map(|field| field.limbs)
            .collect();
        self.emit(Stmt::Digest { name, fields });
        Ok(())
    }
}
