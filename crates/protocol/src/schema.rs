//! A running program's tables and counters, as either protocol describes them.

use std::fmt::Write;

use planecrypt_compiler::{Entry, Match};
use planecrypt_p4sim::MatchKind;
use planecrypt_program::entries::{Shape, position};
use zeroize::Zeroizing;

use crate::Error;

/// The highest priority that we give an entry.
pub const TOP_PRIORITY: u32 = 1 << 20;

#[derive(Clone, Default)]
pub struct Schema {
    pub tables: Vec<Table>,
    pub counters: Vec<Counter>,
}

#[derive(Clone)]
pub struct Table {
    pub id: u32,
    pub name: String,
    pub keys: Vec<(Field, MatchKind)>,
    pub actions: Vec<Action>,
}

#[derive(Clone)]
pub struct Action {
    pub id: u32,
    pub name: String,
    pub params: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub id: u32,
    pub name: String,
    pub width: u32,
}

#[derive(Clone)]
pub struct Counter {
    pub id: u32,
    pub name: String,
    pub size: usize,
}

/// What one key field matches, in the one form that its kind allows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Pattern {
    Any,
    Exact(u128),
    Ternary { value: u128, mask: u128 },
    Prefix { value: u128, length: u32 },
    Range { low: u128, high: u128 },
}

/// What tells an entry from the others of its table. The default entry has no patterns.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub patterns: Vec<Pattern>,
    /// The highest wins. It is 0 in a table whose entries cannot overlap.
    pub priority: u32,
}

/// An action with its arguments.
#[derive(Clone, PartialEq, Eq)]
pub struct Call {
    /// A position in [`Table::actions`].
    pub action: usize,
    pub args: Zeroizing<Vec<u128>>,
}

/// Whether `name` is `full`, or an ending of it after a dot.
pub fn names(name: &str, full: &str) -> bool {
    full.strip_suffix(name)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The tables whose entries must not outlive a restart of the switch.
const ONE_START_TABLES: [&str; 4] = ["seeds", "streams", "senders", "epochs"];

/// The first of `tables` that, filled from a file after a restart, would repeat nonces or
/// admit old frames.
pub fn one_start_table<'a>(mut tables: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    tables.find_map(|table| ONE_START_TABLES.into_iter().find(|it| names(it, table)))
}

impl Schema {
    pub fn table(&self, name: &str) -> Result<&Table, Error> {
        let at = position("table", name, self.tables.iter().map(|table| &*table.name));
        at.map(|at| &self.tables[at]).map_err(Error::Request)
    }
}

impl Field {
    /// The greatest value.
    pub fn ones(&self) -> u128 {
        u128::MAX.unbounded_shr(128_u32.saturating_sub(self.width))
    }

    /// Passes a value that fits. The error leaves it out, since it may be part of a key.
    pub fn fit(&self, value: u128) -> Result<u128, String> {
        let refusal = || {
            format!(
                "the value does not fit the {} bits of {}",
                self.width, self.name
            )
        };
        (value <= self.ones()).then_some(value).ok_or_else(refusal)
    }

    fn pattern(&self, kind: MatchKind, wanted: Match) -> Result<Pattern, String> {
        let (value, mask) = match wanted {
            Match::Exact(value) => (self.fit(value)?, self.ones()),
            Match::Ternary { value, mask } => (self.fit(value)? & mask, self.fit(mask)?),
            Match::Any => (0, 0),
        };
        let gaps = self.ones() & !mask;
        match kind {
            MatchKind::Exact | MatchKind::Optional if gaps == 0 => Ok(Pattern::Exact(value)),
            MatchKind::Exact => Err(format!("{} takes an exact match", self.name)),
            _ if mask == 0 => Ok(Pattern::Any),
            MatchKind::Ternary => Ok(Pattern::Ternary { value, mask }),
            MatchKind::Lpm if gaps & (gaps + 1) == 0 => Ok(Pattern::Prefix {
                value,
                length: mask.count_ones(),
            }),
            MatchKind::Range if gaps == 0 => Ok(Pattern::Range {
                low: value,
                high: value,
            }),
            _ => Err(format!("{} cannot take that mask", self.name)),
        }
    }
}

impl Table {
    /// Whether entries can overlap, so that each needs a priority.
    pub fn has_priorities(&self) -> bool {
        self.keys
            .iter()
            .any(|(_, kind)| !matches!(kind, MatchKind::Exact | MatchKind::Lpm))
    }

    pub fn shape(&self) -> Shape {
        let field = |it: &Field| (it.name.clone(), it.width);
        let action = |it: &Action| (it.name.clone(), it.params.iter().map(field).collect());
        Shape {
            keys: self.keys.iter().map(|it| field(&it.0)).collect(),
            actions: self.actions.iter().map(action).collect(),
        }
    }

    /// Makes the single value that `key` matches at a position into the range from there to `high`.
    pub fn widen(&self, key: &mut Key, at: usize, high: u128) -> Result<(), String> {
        let (field, pattern) = (&self.keys[at].0, &mut key.patterns[at]);
        *pattern = match (*pattern, field.fit(high)?) {
            (Pattern::Range { low: 0, .. }, high) if high == field.ones() => Pattern::Any,
            (Pattern::Range { low, .. }, high) => Pattern::Range { low, high },
            _ => return Err(format!("{} cannot take a range", field.name)),
        };
        Ok(())
    }

    /// Checks `entry`, which has `rank` of this table's entries before it, the first with priority `top`.
    pub fn resolve(&self, entry: &Entry, rank: usize, top: u32) -> Result<(Key, Call), Error> {
        let both = self
            .key(entry, rank, top)
            .and_then(|key| Ok((key, self.call(entry)?)));
        both.map_err(|cause| {
            Error::Request(format!(
                "entry {} of the table {}: {cause}",
                rank + 1,
                self.name
            ))
        })
    }

    fn key(&self, entry: &Entry, rank: usize, top: u32) -> Result<Key, String> {
        let matches = entry.matches_in(self.keys.len());
        if matches.is_empty() {
            return Ok(Key::default());
        } else if matches.len() != self.keys.len() {
            return Err(format!(
                "it has {} matches for {} keys",
                entry.matches.len(),
                self.keys.len()
            ));
        }
        let priority = match self.has_priorities() {
            true if rank >= top as usize => return Err("there are too many to rank".into()),
            true => top - rank as u32,
            false => 0,
        };
        let pairs = self.keys.iter().zip(&matches);
        let patterns = pairs.map(|((field, kind), wanted)| field.pattern(*kind, *wanted));
        Ok(Key {
            patterns: patterns.collect::<Result<_, _>>()?,
            priority,
        })
    }

    fn call(&self, entry: &Entry) -> Result<Call, String> {
        let action = position(
            "action",
            &entry.action,
            self.actions.iter().map(|it| &*it.name),
        )?;
        let params = &self.actions[action].params;
        if params.len() != entry.args.len() {
            return Err(format!(
                "{} takes {} arguments, not {}",
                entry.action,
                params.len(),
                entry.args.len()
            ));
        }
        for (param, &arg) in params.iter().zip(&entry.args) {
            param.fit(arg)?;
        }
        Ok(Call {
            action,
            args: Zeroizing::new(entry.args.clone()),
        })
    }

    /// The call of the action numbered `id`, with the value that `arg` finds for each parameter.
    pub fn call_by_id(
        &self,
        id: u32,
        arg: impl Fn(&Field) -> Option<u128>,
    ) -> Result<Call, String> {
        let action = self.actions.iter().position(|action| action.id == id);
        let action = action.ok_or_else(|| format!("{} has no action {id}", self.name))?;
        let params = &self.actions[action].params;
        let mut args = Zeroizing::new(Vec::with_capacity(params.len()));
        for param in params {
            let missing = || format!("{} has no value of 128 bits or fewer", param.name);
            args.push(param.fit(arg(param).ok_or_else(missing)?)?);
        }
        Ok(Call { action, args })
    }

    /// Names an entry for a message.
    pub fn describe(&self, key: &Key) -> String {
        let mut text = self.name.clone();
        if key.patterns.is_empty() {
            text += " (the default action)";
        }
        for ((Field { name, .. }, _), pattern) in self.keys.iter().zip(&key.patterns) {
            let _ = match pattern {
                Pattern::Any => write!(text, " {name}=any"),
                Pattern::Exact(value) => write!(text, " {name}={value:#x}"),
                Pattern::Ternary { value, mask } => write!(text, " {name}={value:#x}&{mask:#x}"),
                Pattern::Prefix { value, length } => write!(text, " {name}={value:#x}/{length}"),
                Pattern::Range { low, high } => write!(text, " {name}={low:#x}..{high:#x}"),
            };
        }
        text
    }
}
