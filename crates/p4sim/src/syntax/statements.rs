//! Reads statements.

use super::ast::{Expr, ExprKind, Stmt, StmtKind};
use super::cursor::Cursor;
use super::lexer::Kind;
use crate::error::Checked;

impl Cursor {
    pub fn block(&mut self) -> Checked<Stmt> {
        self.annotations()?;
        Ok(Stmt {
            pos: self.pos(),
            kind: StmtKind::Block(self.braced(Self::statement)?),
        })
    }

    pub fn statement(&mut self) -> Checked<Stmt> {
        self.annotations()?;
        Ok(Stmt {
            pos: self.pos(),
            kind: self.nested(Self::statement_kind)?,
        })
    }

    fn statement_kind(&mut self) -> Checked<StmtKind> {
        if self.is("{") {
            return Ok(self.block()?.kind);
        } else if self.eat("if") {
            let test = self.bracketed()?;
            let then = self.statement()?.into();
            let otherwise = if self.eat("else") {
                Some(self.statement()?.into())
            } else {
                None
            };
            return Ok(StmtKind::If(test, then, otherwise));
        } else if self.eat("switch") {
            return Ok(StmtKind::Switch(
                self.bracketed()?,
                self.braced(Self::switch_arm)?,
            ));
        } else if self.is("for") {
            return self.pos().unsupported("`for`");
        }
        let two_words = self.peek(0).word().is_some() && self.peek(1).word().is_some();
        let kind = if self.is(";") {
            StmtKind::Block(Vec::new())
        } else if self.eat("exit") {
            StmtKind::Exit
        } else if self.eat("return") {
            StmtKind::Return(if self.is(";") {
                None
            } else {
                Some(self.expression()?)
            })
        } else if two_words || self.at_type(0) {
            return Ok(StmtKind::Declare(self.data_declaration()?.into()));
        } else {
            self.assignment_or_call()?
        };
        self.expect(";")?;
        Ok(kind)
    }

    fn bracketed(&mut self) -> Checked<Expr> {
        self.expect("(")?;
        let expr = self.expression()?;
        self.expect(")")?;
        Ok(expr)
    }

    /// Labels that fall through to one block.
    fn switch_arm(&mut self) -> Checked<(Vec<Expr>, Stmt)> {
        let mut labels = Vec::new();
        loop {
            labels.push(self.expression()?);
            self.expect(":")?;
            if self.is("{") || self.is("@") {
                return Ok((labels, self.block()?));
            } else if self.is("}") {
                return Ok((
                    labels,
                    Stmt {
                        pos: self.pos(),
                        kind: StmtKind::Block(Vec::new()),
                    },
                ));
            }
        }
    }

    fn assignment_or_call(&mut self) -> Checked<StmtKind> {
        let left = self.postfix()?;
        let op = match self.peek(0).kind {
            Kind::Symbol("=") => None,
            Kind::Symbol(op @ ("+=" | "-=" | "*=" | "&=" | "|=" | "^=" | "<<=")) => {
                op.strip_suffix('=')
            }
            Kind::Symbol(">") if self.peek(1).is(">=") => {
                self.skip(1);
                Some(">>")
            }
            _ if matches!(left.kind, ExprKind::Call(..)) => return Ok(StmtKind::Call(left)),
            _ => return self.expected("`=` or `(`"),
        };
        self.skip(1);
        Ok(StmtKind::Assign(left, op, self.expression()?))
    }
}
