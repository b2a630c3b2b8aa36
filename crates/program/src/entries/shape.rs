//! Fits what an entry says to the fields of its table.

use planecrypt_compiler::Match;
use planecrypt_p4sim::Switch;

use super::values::{Given, Number, Wanted};

/// A key or a parameter: its name and its bits.
pub type Field = (String, u32);

/// What an entry of one table supplies.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Its keys, in order.
    pub keys: Vec<Field>,
    /// Its actions, each with its parameters.
    pub actions: Vec<(String, Vec<Field>)>,
}

impl Shape {
    /// That of a table in the simulator.
    pub fn of(switch: &Switch, table: &str) -> Result<Self, String> {
        let table = switch.table(table).map_err(|error| error.to_string())?;
        let keys = table.keys.iter();
        let actions = table.actions.iter().map(|(name, params)| {
            let params = params.iter().map(|it| (it.name.clone(), it.width));
            ((*name).to_owned(), params.collect())
        });
        Ok(Self {
            keys: keys
                .map(|it| (it.alias.as_ref().unwrap_or(&it.name).clone(), it.width))
                .collect(),
            actions: actions.collect(),
        })
    }

    pub(super) fn params(&self, action: &str) -> Result<&[Field], String> {
        let names = self.actions.iter().map(|it| &*it.0);
        Ok(&self.actions[position("action", action, names)?].1)
    }
}

/// The position of the one name in `all` that is `name`, or else ends with it after a dot.
pub fn position<'a>(
    kind: &str,
    name: &str,
    all: impl Iterator<Item = &'a str>,
) -> Result<usize, String> {
    // Each compiler has its own name for a header's validity.
    let plain = |name: &str| {
        name.replace("$valid$", "isValid()")
            .replace("$valid", "isValid()")
    };
    let (name, all): (_, Vec<_>) = (plain(name), all.map(plain).collect());
    let ends = |at: &usize| {
        all[*at]
            .strip_suffix(&name)
            .is_some_and(|rest| rest.ends_with('.'))
    };
    let fitting: Vec<usize> = (0..all.len()).filter(ends).collect();
    let choices = all.join(", ");
    match (all.iter().position(|full| *full == name), &fitting[..]) {
        (Some(at), _) | (None, &[at]) => Ok(at),
        (None, []) if all.is_empty() => Err(format!("there is no {kind} `{name}`, nor any other")),
        (None, []) => Err(format!(
            "there is no {kind} `{name}`; the choices are {choices}"
        )),
        _ => Err(format!(
            "more than one {kind} is called `{name}`, among {choices}"
        )),
    }
}

impl<T> Given<T> {
    /// What is given for each of `fields`. A list is left as long as it is.
    pub(super) fn spread(&self, kind: &str, fields: &[Field]) -> Result<Vec<Option<&T>>, String> {
        let named = match self {
            Self::InOrder(list) => return Ok(list.iter().map(Some).collect()),
            Self::Named(named) => named,
        };
        let mut spread = vec![None; fields.len()];
        for (name, value) in named {
            let at = position(kind, name, fields.iter().map(|it| &*it.0))?;
            if spread[at].replace(value).is_some() {
                return Err(format!("it gives {} twice", fields[at].0));
            }
        }
        Ok(spread)
    }

    /// Whether it can be read without knowing the fields.
    pub(super) fn stands_alone(&self, each: fn(&T) -> bool) -> bool {
        matches!(self, Self::InOrder(list) if list.iter().all(each))
    }
}

impl Number {
    pub(super) fn is_plain(&self) -> bool {
        self.bits.is_none()
    }

    /// An address suits only a field of its own width.
    pub(super) fn value_for(&self, field: Option<&Field>) -> Result<u128, String> {
        match (self.bits, field) {
            (Some(bits), Some((name, width))) if bits != *width => Err(format!(
                "{name} has {width} bits, and the address for it has {bits}"
            )),
            _ => Ok(self.value),
        }
    }
}

impl Wanted {
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(value) => value.is_plain(),
            Self::Ternary(a, b) | Self::Range(a, b) => a.is_plain() && b.is_plain(),
            Self::Prefix(..) => false,
        }
    }

    /// The match. A range is its first value, with its last beside it.
    pub(super) fn match_for(&self, field: Option<&Field>) -> Result<(Match, Option<u128>), String> {
        let value = |number: &Number| number.value_for(field);
        Ok(match self {
            Self::Any => (Match::Any, None),
            Self::Exact(exact) => (Match::Exact(value(exact)?), None),
            Self::Ternary(bits, mask) => (
                Match::Ternary {
                    value: value(bits)?,
                    mask: value(mask)?,
                },
                None,
            ),
            Self::Range(low, high) if low.value > high.value => {
                return Err("a range ends before it starts".into());
            }
            Self::Range(low, high) => (Match::Exact(value(low)?), Some(value(high)?)),
            Self::Prefix(start, length) => {
                let (name, width) = field.ok_or("it has more matches than the table has keys")?;
                if length > width || *width > u128::BITS {
                    return Err(format!(
                        "{name} has {width} bits, which cannot take a prefix of {length}"
                    ));
                }
                let ones = |bits: u32| u128::MAX.unbounded_shr(u128::BITS - bits);
                let (value, rest) = (value(start)?, ones(width - length));
                if value & rest != 0 {
                    return Err(format!(
                        "the prefix for {name} has bits set after its first {length}"
                    ));
                }
                (
                    Match::Ternary {
                        value,
                        mask: ones(*width) & !rest,
                    },
                    None,
                )
            }
        })
    }
}
