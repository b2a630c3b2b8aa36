//! `#define` and its expansion.

use std::collections::HashMap;
use std::rc::Rc;

use super::ast::Name;
use super::lexer::{Kind, Token, tokenize};
use crate::error::{Checked, Pos};
use crate::limits;

struct Macro {
    params: Option<Vec<Name>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros {
    defined: HashMap<Name, Rc<Macro>>,
    /// The macros being expanded, which do not expand again.
    active: Vec<Name>,
    depth: usize,
    spent: usize,
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &[Token], pos: Pos) -> Checked<()> {
        let Some(name) = line.first().and_then(Token::word) else {
            return pos.fail("`#define` needs a name");
        };
        let (mut params, mut body) = (None, &line[1..]);
        if body
            .first()
            .is_some_and(|token| token.is("(") && !token.follows_space)
        {
            let (lists, length) = arguments(body, pos)?;
            let names = lists
                .iter()
                .filter(|list| !list.is_empty())
                .map(|list| match list {
                    [
                        Token {
                            kind: Kind::Word(name),
                            ..
                        },
                    ] => Ok(name.clone()),
                    _ => pos.unsupported("a macro parameter that is not a plain name"),
                });
            params = Some(names.collect::<Checked<_>>()?);
            body = &body[length..];
        }
        self.defined.insert(
            name.clone(),
            Rc::new(Macro {
                params,
                body: body.to_vec(),
            }),
        );
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Counts tokens against the program's limit.
    pub fn spend(&mut self, tokens: usize, pos: Pos) -> Checked<()> {
        self.spent += tokens;
        if self.spent > limits::TOKENS {
            return pos.fail(format!(
                "the program has more than {} tokens",
                limits::TOKENS
            ));
        }
        Ok(())
    }

    pub fn expand(&mut self, mut input: &[Token], out: &mut Vec<Token>) -> Checked<()> {
        while let Some((token, rest)) = input.split_first() {
            input = rest;
            let name = token.word().filter(|name| !self.active.contains(name));
            let found = name.and_then(|name| Some((name, self.defined.get(name)?.clone())));
            let called = rest.first().is_some_and(|next| next.is("("));
            let Some((name, found)) = found.filter(|(_, m)| m.params.is_none() || called) else {
                out.push(token.clone());
                continue;
            };
            self.depth += 1;
            if self.depth > limits::INCLUDE_DEPTH {
                return token.pos.fail(format!(
                    "macros nest more than {} deep",
                    limits::INCLUDE_DEPTH
                ));
            }
            let mut args = Vec::new();
            if let Some(params) = &found.params {
                let (lists, length) = arguments(rest, token.pos)?;
                let none = params.is_empty() && length == 2;
                if lists.len() != params.len() && !none {
                    return token
                        .pos
                        .fail(format!("macro `{name}` takes {} arguments", params.len()));
                }
                (args, input) = (lists, &rest[length..]);
            }
            let replaced = self.substitute(&found, &args, token.pos)?;
            self.active.push(name.clone());
            self.expand(&replaced, out)?;
            self.active.pop();
            self.depth -= 1;
        }
        Ok(())
    }

    fn substitute(&mut self, called: &Macro, args: &[&[Token]], pos: Pos) -> Checked<Vec<Token>> {
        let params = called.params.as_deref().unwrap_or_default();
        let mut out: Vec<Token> = Vec::new();
        let mut previous_start = 0;
        self.spend(1, pos)?;
        for (at, token) in called.body.iter().enumerate() {
            if token.is("#") {
                return pos.unsupported("`#` in a macro");
            } else if token.is("##") {
                continue;
            }
            let pasted = at > 0 && called.body[at - 1].is("##");
            let raw = pasted || called.body.get(at + 1).is_some_and(|next| next.is("##"));
            let start = out.len();
            match params.iter().position(|param| token.is(param)) {
                Some(index) if raw => out.extend_from_slice(args[index]),
                Some(index) => self.expand(args[index], &mut out)?,
                None => out.push(Token {
                    pos,
                    ..token.clone()
                }),
            }
            self.spend(out.len() - start, pos)?;
            if !pasted {
                previous_start = start;
            } else if previous_start < start && start < out.len() {
                let joined = out[start - 1].spelling() + &out.remove(start).spelling();
                self.spend(joined.len(), pos)?;
                match tokenize(&joined, pos.file).as_deref() {
                    Ok([one]) => out[start - 1].kind = one.kind.clone(),
                    _ => return pos.fail(format!("`##` gives `{joined}`, which is not one token")),
                }
            }
        }
        Ok(out)
    }
}

/// Splits the bracketed list that starts `tokens` at its commas, and says how long it was.
fn arguments(tokens: &[Token], pos: Pos) -> Checked<(Vec<&[Token]>, usize)> {
    let (mut lists, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth == 0 || (depth == 1 && token.is(",")) {
            lists.push(&tokens[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            return Ok((lists, start));
        }
    }
    pos.fail("this macro's `(` is never closed")
}
