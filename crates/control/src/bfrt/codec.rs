//! Between BF-RT's entries and ours.

use planecrypt_p4sim::MatchKind;

use crate::proto::bfrt::{DataField, KeyField, Optional, TableData, TableEntry, TableKey};
use crate::proto::p4runtime::{Exact, Lpm, Range, Ternary};
use crate::proto::{number, padded};
use crate::schema::{Call, Field, Key, Pattern, TOP_PRIORITY, Table};

/// `priority` is the key field that holds an entry's priority, in a table that has one.
pub fn encode(
    table: &Table,
    priority: Option<&Field>,
    key: &Key,
    call: Option<&Call>,
) -> TableEntry {
    let pairs = table.keys.iter().zip(&key.patterns);
    let matches = pairs.map(|((field, kind), pattern)| encode_match(field, *kind, *pattern));
    // Here the lowest number wins.
    let rank = priority.map(|field| exact(field, TOP_PRIORITY.saturating_sub(key.priority).into()));
    let data = call.map(|call| {
        let action = &table.actions[call.action];
        let fields = action
            .params
            .iter()
            .zip(call.args.iter())
            .map(|(param, &arg)| datum(param, arg));
        TableData {
            action_id: action.id,
            fields: fields.collect(),
        }
    });
    let is_default_entry = key.patterns.is_empty();
    let key = (!is_default_entry).then(|| TableKey {
        fields: matches.chain(rank).collect(),
    });
    TableEntry {
        table_id: table.id,
        key,
        data,
        is_default_entry,
        table_flags: None,
    }
}

pub fn exact(field: &Field, value: u128) -> KeyField {
    KeyField {
        field_id: field.id,
        exact: Some(Exact {
            value: padded(value, field.width),
        }),
        ..KeyField::default()
    }
}

pub fn datum(field: &Field, value: u128) -> DataField {
    DataField {
        field_id: field.id,
        stream: Some(padded(value, field.width)),
        ..DataField::default()
    }
}

fn encode_match(field: &Field, kind: MatchKind, pattern: Pattern) -> KeyField {
    let bytes = |value| padded(value, field.width);
    let pattern = match (pattern, kind) {
        (Pattern::Any, MatchKind::Ternary) => Pattern::Ternary { value: 0, mask: 0 },
        (Pattern::Any, MatchKind::Lpm) => Pattern::Prefix {
            value: 0,
            length: 0,
        },
        (Pattern::Any, MatchKind::Range) => Pattern::Range {
            low: 0,
            high: field.ones(),
        },
        _ => pattern,
    };
    let mut out = KeyField {
        field_id: field.id,
        ..KeyField::default()
    };
    match pattern {
        Pattern::Any => {
            out.optional = Some(Optional {
                value: bytes(0),
                is_valid: false,
            })
        }
        Pattern::Exact(value) if kind == MatchKind::Optional => {
            out.optional = Some(Optional {
                value: bytes(value),
                is_valid: true,
            })
        }
        Pattern::Exact(value) => return exact(field, value),
        Pattern::Ternary { value, mask } => {
            out.ternary = Some(Ternary {
                value: bytes(value),
                mask: bytes(mask),
            })
        }
        Pattern::Prefix { value, length } => {
            out.lpm = Some(Lpm {
                value: bytes(value),
                prefix_len: length as i32,
            })
        }
        Pattern::Range { low, high } => {
            out.range = Some(Range {
                low: bytes(low),
                high: bytes(high),
            })
        }
    }
    out
}

pub fn decode(
    table: &Table,
    priority: Option<&Field>,
    entry: &TableEntry,
) -> Result<(Key, Call), String> {
    let unreadable = || unreadable(table);
    let given = |field: &Field| {
        entry
            .key
            .as_ref()?
            .fields
            .iter()
            .find(|it| it.field_id == field.id)
    };
    let pattern = |(field, _): &(Field, _)| decode_match(field, given(field)?);
    let patterns = table
        .keys
        .iter()
        .map(pattern)
        .collect::<Option<_>>()
        .ok_or_else(unreadable)?;
    let rank = |field| u32::try_from(number(&given(field)?.exact.as_ref()?.value)?).ok();
    let priority = priority
        .map_or(Some(TOP_PRIORITY), rank)
        .ok_or_else(unreadable)?;
    let key = Key {
        patterns,
        priority: TOP_PRIORITY.saturating_sub(priority),
    };
    Ok((key, decode_call(table, entry)?))
}

pub fn decode_call(table: &Table, entry: &TableEntry) -> Result<Call, String> {
    let data = entry.data.as_ref().ok_or_else(|| unreadable(table))?;
    let arg = |field: &Field| {
        number(
            data.fields
                .iter()
                .find(|it| it.field_id == field.id)?
                .stream
                .as_ref()?,
        )
    };
    table.call_by_id(data.action_id, arg)
}

fn unreadable(table: &Table) -> String {
    format!("{} has an entry that cannot be read", table.name)
}

/// The inverse of [`encode_match`].
fn decode_match(field: &Field, given: &KeyField) -> Option<Pattern> {
    let pattern = match given {
        KeyField {
            exact: Some(it), ..
        } => Pattern::Exact(number(&it.value)?),
        KeyField {
            optional: Some(it), ..
        } if it.is_valid => Pattern::Exact(number(&it.value)?),
        KeyField {
            optional: Some(_), ..
        } => Pattern::Any,
        KeyField {
            ternary: Some(it), ..
        } => Pattern::Ternary {
            value: number(&it.value)?,
            mask: number(&it.mask)?,
        },
        KeyField { lpm: Some(it), .. } => Pattern::Prefix {
            value: number(&it.value)?,
            length: it.prefix_len.try_into().ok()?,
        },
        KeyField {
            range: Some(it), ..
        } => Pattern::Range {
            low: number(&it.low)?,
            high: number(&it.high)?,
        },
        _ => return None,
    };
    Some(match pattern {
        Pattern::Ternary { mask: 0, .. } | Pattern::Prefix { length: 0, .. } => Pattern::Any,
        Pattern::Range { low: 0, high } if high == field.ones() => Pattern::Any,
        other => other,
    })
}
