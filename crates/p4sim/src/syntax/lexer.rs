//! Splits text into tokens.

use super::ast::Name;
use crate::error::{Checked, Pos};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Word(Name),
    Number(Name),
    Text(Name),
    Symbol(&'static str),
    /// A character that P4 has no use for: an error unless `#if` skips it.
    Stray(char),
    End,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: Kind,
    pub pos: Pos,
    pub starts_line: bool,
    pub follows_space: bool,
}

impl Token {
    /// The token as it was written, without a string's quotes.
    pub fn spelling(&self) -> String {
        match &self.kind {
            Kind::Word(text) | Kind::Number(text) | Kind::Text(text) => text.to_string(),
            Kind::Symbol(text) => (*text).to_owned(),
            Kind::Stray(c) => c.escape_default().to_string(),
            Kind::End => "end of input".to_owned(),
        }
    }

    /// Whether this is the given word or symbol.
    pub fn is(&self, text: &str) -> bool {
        match &self.kind {
            Kind::Word(word) => &**word == text,
            Kind::Symbol(symbol) => *symbol == text,
            _ => false,
        }
    }

    /// Whether this is the given string.
    pub fn is_text(&self, text: &str) -> bool {
        matches!(&self.kind, Kind::Text(own) if &**own == text)
    }

    pub fn word(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Word(word) => Some(word),
            _ => None,
        }
    }
}

/// Longest first. `>>` is two tokens, since it also closes two lists of type arguments.
const SYMBOLS: &[&str] = &[
    "&&&", "|+|", "|-|", "<<=", "<<", "<=", ">=", "==", "!=", "&&", "||", "++", "..", "##", "+=",
    "-=", "*=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=",
    "?", ":", ";", ",", ".", "(", ")", "[", "]", "{", "}", "@", "#",
];

pub fn tokenize(text: &str, file: u32) -> Checked<Vec<Token>> {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut rest = text.as_str();
    let mut tokens = Vec::new();
    let mut pos = Pos { file, line: 1 };
    let (mut starts_line, mut follows_space) = (true, true);
    while let Some(first) = rest.chars().next() {
        let (kind, length) = next(rest, first, pos)?;
        let (taken, after) = rest.split_at(length);
        if let Some(kind) = kind {
            tokens.push(Token {
                kind,
                pos,
                starts_line,
                follows_space,
            });
            (starts_line, follows_space) = (false, false);
        } else {
            starts_line |= first == '\n';
            follows_space = true;
            pos.line += taken.matches('\n').count() as u32;
        }
        rest = after;
    }
    Ok(tokens)
}

/// The token at the start of `rest`, or `None` for space and comments, and its length.
fn next(rest: &str, first: char, pos: Pos) -> Checked<(Option<Kind>, usize)> {
    let until = |stop: fn(char) -> bool| rest.find(stop).unwrap_or(rest.len());
    if first.is_whitespace() {
        return Ok((None, first.len_utf8()));
    }
    if rest.starts_with("//") {
        // As in C, a backslash carries the comment on to the next line.
        let end = rest
            .match_indices('\n')
            .map(|(at, _)| at)
            .find(|&at| !rest[..at].ends_with('\\'));
        return Ok((None, end.unwrap_or(rest.len())));
    }
    if let Some(comment) = rest.strip_prefix("/*") {
        let end = comment
            .find("*/")
            .ok_or_else(|| pos.flaw("this comment is never closed"))?;
        return Ok((None, end + 4));
    }
    if first == '\\' {
        let after = rest[1..].trim_start_matches([' ', '\t']);
        if after.starts_with('\n') {
            return Ok((None, rest.len() - after.len() + 1));
        }
    }
    if first.is_ascii_alphanumeric() || first == '_' {
        let length = until(|c| !c.is_ascii_alphanumeric() && c != '_');
        let kind = if first.is_ascii_digit() {
            Kind::Number
        } else {
            Kind::Word
        };
        return Ok((Some(kind(rest[..length].into())), length));
    }
    if first == '"' {
        let mut escaped = false;
        for (at, c) in rest.char_indices().skip(1).take_while(|&(_, c)| c != '\n') {
            if c == '"' && !escaped {
                return Ok((Some(Kind::Text(rest[1..at].into())), at + 1));
            }
            escaped = c == '\\' && !escaped;
        }
    }
    Ok(
        match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (Some(Kind::Symbol(symbol)), symbol.len()),
            None => (Some(Kind::Stray(first)), first.len_utf8()),
        },
    )
}
