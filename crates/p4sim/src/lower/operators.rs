//! Unary and binary operators.

use num_bigint::{BigInt, Sign};

use super::{Lowerer, Operand, Scalar, Type};
use crate::error::{Checked, Pos};
use crate::ir::{Expr, LIMB, Op};
use crate::limits;
use crate::syntax::ast;

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, op: &str, of: &ast::Expr) -> Checked<Operand> {
        if op == "!" {
            return Ok(Scalar::truth(self.value_as(of, &Type::Bool)?.negated()).into());
        }
        match (op, self.operand(of)?) {
            ("~", Operand::Int(_)) => of.pos.fail("`~` needs a number with a width"),
            ("~", value) => self.binary("^", value, Operand::Int((-1).into()), of.pos),
            (_, value) => self.binary(op, Operand::Int(BigInt::ZERO), value, of.pos),
        }
    }

    /// Gives two operands one type.
    pub(super) fn unify(a: Operand, b: Operand, pos: Pos) -> Checked<(Scalar, Scalar)> {
        if matches!(a, Operand::Int(_)) {
            let b = b.scalar(pos)?;
            let ty = b.ty.underlying().clone();
            return Ok((a.coerce(&ty, pos)?, b.retyped(ty)));
        }
        let a = a.scalar(pos)?;
        let ty = if b.clone().coerce(&a.ty, pos).is_ok() {
            a.ty.clone()
        } else {
            a.ty.underlying().clone()
        };
        Ok((a.retyped(ty.clone()), b.coerce(&ty, pos)?))
    }

    pub(super) fn binary(
        &mut self,
        op: &str,
        a: Operand,
        b: Operand,
        pos: Pos,
    ) -> Checked<Operand> {
        match (op, &a, b.integer()) {
            ("++", ..) => {
                let (a, b) = (
                    number(a.scalar(pos)?, op, pos)?,
                    number(b.scalar(pos)?, op, pos)?,
                );
                let ty = Self::bit_type(a.width() + b.width(), a.is_signed(), pos)?;
                return Ok(Scalar::join([a.limbs, b.limbs].concat()).retyped(ty).into());
            }
            ("<<" | ">>", Operand::Int(a), Some(b)) => return fold(op, a, &b, pos),
            ("<<" | ">>", ..) => {
                return Ok(shift(op, number(a.scalar(pos)?, op, pos)?, b, pos)?.into());
            }
            (_, Operand::Int(a), Some(value)) if matches!(b, Operand::Int(_)) => {
                return fold(op, a, &value, pos);
            }
            _ => {}
        }
        let (a, b) = Self::unify(a, b, pos)?;
        if matches!(op, "==" | "!=") {
            let limbs = a
                .exprs()
                .zip(b.exprs())
                .map(|(a, b)| Expr::binary(Op::Equal, a, b, LIMB));
            let equal = limbs
                .reduce(|a, b| Expr::binary(Op::And, a, b, 1))
                .unwrap_or(Expr::Const(1));
            return Ok(Scalar::truth(if op == "==" { equal } else { equal.negated() }).into());
        }
        let a = number(a, op, pos)?;
        let (ty, width, signed) = (a.ty.clone(), a.width(), a.is_signed());
        let is_exact = self.in_stateful_alu && !signed && width <= 32;
        let less = if is_exact {
            less_without_wrapping
        } else {
            less
        };
        let op = match op {
            "<" => return Ok(Scalar::truth(less(a, b, pos)?).into()),
            ">" => return Ok(Scalar::truth(less(b, a, pos)?).into()),
            "<=" => return Ok(Scalar::truth(less(b, a, pos)?.negated()).into()),
            ">=" => return Ok(Scalar::truth(less(a, b, pos)?.negated()).into()),
            "&" => Op::And,
            "|" => Op::Or,
            "^" => Op::Xor,
            _ if width > LIMB => {
                return pos.unsupported(format_args!("`{op}` on more than {LIMB} bits"));
            }
            "+" => Op::Add,
            "-" => Op::Sub,
            "*" => Op::Mul,
            "|+|" if signed => Op::AddSaturatingSigned,
            "|-|" if signed => Op::SubSaturatingSigned,
            "|+|" => Op::AddSaturating,
            "|-|" => Op::SubSaturating,
            _ if signed || b.integer().is_none_or(|b| b == BigInt::ZERO) => {
                return pos.fail(format!(
                    "`{op}` needs unsigned numbers, and a constant above 0 on its right"
                ));
            }
            "/" => Op::Div,
            _ => Op::Rem,
        };
        let limbs = a
            .limbs
            .into_iter()
            .zip(b.exprs())
            .map(|(a, b)| Expr::binary(op, a.expr, b, a.width));
        Ok(Scalar::from_limbs(ty, limbs).into())
    }
}

fn number(value: Scalar, op: &str, pos: Pos) -> Checked<Scalar> {
    match value.ty.underlying().clone() {
        ty @ Type::Bits { .. } => Ok(value.retyped(ty)),
        ty => pos.fail(format!("`{op}` needs numbers, not `{ty}`")),
    }
}

pub fn less(a: Scalar, b: Scalar, pos: Pos) -> Checked<Expr> {
    let (width, signed) = (a.width(), a.is_signed());
    let (a, b) = (a.narrow(pos)?, b.narrow(pos)?);
    let biased = |value| {
        if signed {
            Expr::binary(Op::Xor, value, Expr::Const(1 << (width - 1)), width)
        } else {
            value
        }
    };
    Ok(Expr::binary(Op::Less, biased(a), biased(b), width))
}

/// A stateful ALU compares unsigned sums in more bits than they have, so they do not wrap.
fn less_without_wrapping(a: Scalar, b: Scalar, pos: Pos) -> Checked<Expr> {
    const WIDE: u32 = 64;
    fn widened(expr: Expr) -> Expr {
        match expr {
            Expr::Binary {
                op: op @ (Op::Add | Op::Sub),
                args,
                ..
            } => {
                let [a, b] = args.map(widened);
                Expr::binary(op, a, b, WIDE)
            }
            other => other,
        }
    }
    let biased = |value| Expr::binary(Op::Xor, widened(value), Expr::Const(1 << (WIDE - 1)), WIDE);
    let (a, b) = (a.narrow(pos)?, b.narrow(pos)?);
    Ok(Expr::binary(Op::Less, biased(a), biased(b), WIDE))
}

fn shift(op: &str, value: Scalar, by: Operand, pos: Pos) -> Checked<Scalar> {
    let (ty, width) = (value.ty.clone(), value.width());
    let by = match by.integer() {
        Some(by) if by.sign() != Sign::Minus => {
            Expr::Const(u128::try_from(by).unwrap_or(u128::MAX))
        }
        _ => match by.scalar(pos) {
            Ok(by) if matches!(by.ty.underlying(), Type::Bits { signed: false, .. }) => {
                by.narrow(pos)?
            }
            _ => return pos.fail(format!("`{op}` needs an unsigned number on its right")),
        },
    };
    let op = match (op, value.is_signed()) {
        ("<<", _) => Op::Shl,
        (_, false) => Op::Shr,
        (_, true) => Op::ShrSigned,
    };
    match by.constant() {
        Some(by) if width > LIMB && op != Op::ShrSigned => {
            let by = by.min(width.into()) as u32;
            let pieces = match op {
                Op::Shl => [value.range(0, width - by), Scalar::zeros(by)],
                _ => [Scalar::zeros(by), value.range(by, width)],
            };
            Ok(Scalar::join(pieces.concat()).retyped(ty))
        }
        _ => Ok(Scalar::new(
            ty,
            Expr::binary(op, value.narrow(pos)?, by, width),
        )),
    }
}

/// An operator on two constants that have no width.
fn fold(op: &str, a: &BigInt, b: &BigInt, pos: Pos) -> Checked<Operand> {
    let truth = |value: bool| Ok(Scalar::truth(Expr::Const(value.into())).into());
    let distance = u32::try_from(b).ok().filter(|b| *b <= limits::WIDTH);
    let divisible = a.sign() != Sign::Minus && b.sign() == Sign::Plus;
    let value = match (op, distance) {
        ("==", _) => return truth(a == b),
        ("!=", _) => return truth(a != b),
        ("<", _) => return truth(a < b),
        ("<=", _) => return truth(a <= b),
        (">", _) => return truth(a > b),
        (">=", _) => return truth(a >= b),
        ("+", _) => a + b,
        ("-", _) => a - b,
        ("*", _) => a * b,
        ("&", _) => a & b,
        ("|", _) => a | b,
        ("^", _) => a ^ b,
        ("/", _) if divisible => a / b,
        ("%", _) if divisible => a % b,
        ("<<", Some(by)) => a << by,
        (">>", Some(by)) => a >> by,
        _ => return pos.fail(format!("`{op}` is not defined for these two numbers")),
    };
    if value.bits() > u64::from(limits::WIDTH) + 1 {
        return pos.fail(format!("this number has more than {} bits", limits::WIDTH));
    }
    Ok(Operand::Int(value))
}
