//! The value of the expression after `#if`.

use super::ast::{Expr, ExprKind};
use super::cursor::{Cursor, Dialect};
use super::lexer::{Kind, Token};
use super::macros::Macros;
use crate::error::{Checked, Pos};

pub fn holds(mut line: &[Token], macros: &mut Macros, pos: Pos) -> Checked<bool> {
    let mut resolved = Vec::new();
    while let Some((token, rest)) = line.split_first() {
        line = rest;
        if !token.is("defined") {
            resolved.push(token.clone());
            continue;
        }
        let name;
        (name, line) = match rest {
            [open, name, close, rest @ ..] if open.is("(") && close.is(")") => (name, rest),
            [name, rest @ ..] if name.word().is_some() => (name, rest),
            _ => return pos.fail("`defined` needs a name"),
        };
        let value = if macros.is_defined(&name.spelling()) {
            "1"
        } else {
            "0"
        };
        resolved.push(Token {
            kind: Kind::Number(value.into()),
            ..token.clone()
        });
    }
    let mut tokens = Vec::new();
    macros.expand(&resolved, &mut tokens)?;
    let mut cursor = Cursor::new(tokens, pos, Dialect::C);
    let expr = cursor.expression()?;
    if !cursor.at_end() {
        return cursor.expected("the end of the line");
    }
    Ok(value(&expr)? != 0)
}

fn value(expr: &Expr) -> Checked<i64> {
    let result = match &expr.kind {
        ExprKind::Int(number, None) => i64::try_from(number).ok(),
        ExprKind::Name(_) | ExprKind::Bool(_) => Some(0),
        ExprKind::Unary("!", a) => Some((value(a)? == 0).into()),
        ExprKind::Unary("~", a) => Some(!value(a)?),
        ExprKind::Unary("-", a) => value(a)?.checked_neg(),
        ExprKind::Unary(_, a) => Some(value(a)?),
        ExprKind::Choice(test, a, b) => Some(value(if value(test)? != 0 { a } else { b })?),
        ExprKind::Binary("&&", a, b) => Some((value(a)? != 0 && value(b)? != 0).into()),
        ExprKind::Binary("||", a, b) => Some((value(a)? != 0 || value(b)? != 0).into()),
        ExprKind::Binary(op, a, b) => binary(op, value(a)?, value(b)?),
        _ => None,
    };
    result.ok_or_else(|| {
        expr.pos
            .flaw("`#if` needs an integer expression that fits 64 bits")
    })
}

fn binary(op: &str, a: i64, b: i64) -> Option<i64> {
    match op {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        "<" => Some((a < b).into()),
        "<=" => Some((a <= b).into()),
        ">" => Some((a > b).into()),
        ">=" => Some((a >= b).into()),
        _ => None,
    }
}
