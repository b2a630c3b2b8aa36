//! Between P4Runtime's messages and our schema and entries.

use planecrypt_p4sim::MatchKind;
use prost::Message;

use crate::proto::p4info::{self, P4Info};
use crate::proto::p4runtime::{
    Action, Exact, FieldMatch, Lpm, Param, Range, TableAction, TableEntry, Ternary,
};
use crate::proto::{number, shortest};
use crate::schema::{self, Call, Counter, Field, Key, Pattern, Schema, Table};

pub const MATCH_KINDS: [(MatchKind, i32); 5] = [
    (MatchKind::Exact, p4info::EXACT),
    (MatchKind::Lpm, p4info::LPM),
    (MatchKind::Ternary, p4info::TERNARY),
    (MatchKind::Range, p4info::RANGE),
    (MatchKind::Optional, p4info::OPTIONAL),
];

/// Reads an encoded P4Info. A table with a target's own kind of match is left out.
pub fn schema(p4info: &[u8]) -> Result<Schema, String> {
    let info = P4Info::decode(p4info).map_err(|error| format!("the P4Info is damaged: {error}"))?;
    let counter = |counter: &p4info::Counter| Counter {
        id: counter.preamble.id,
        name: counter.preamble.name.clone(),
        size: counter.size.try_into().unwrap_or(0),
    };
    Ok(Schema {
        tables: info
            .tables
            .iter()
            .filter_map(|it| table(&info, it))
            .collect(),
        counters: info.counters.iter().map(counter).collect(),
    })
}

fn table(info: &P4Info, table: &p4info::Table) -> Option<Table> {
    let field = |id, name: &str, width: i32| Field {
        id,
        name: name.to_owned(),
        width: width.unsigned_abs(),
    };
    let key = |key: &p4info::MatchField| {
        let (kind, _) = MATCH_KINDS
            .iter()
            .find(|(_, code)| *code == key.match_type)?;
        Some((field(key.id, &key.name, key.bitwidth), *kind))
    };
    let action = |listed: &p4info::ActionRef| {
        let action = info
            .actions
            .iter()
            .find(|action| action.preamble.id == listed.id)?;
        Some(schema::Action {
            id: listed.id,
            name: action.preamble.name.clone(),
            params: action
                .params
                .iter()
                .map(|it| field(it.id, &it.name, it.bitwidth))
                .collect(),
        })
    };
    Some(Table {
        id: table.preamble.id,
        name: table.preamble.name.clone(),
        keys: table.match_fields.iter().map(key).collect::<Option<_>>()?,
        actions: table.action_refs.iter().filter_map(action).collect(),
    })
}

pub fn encode(table: &Table, key: &Key, call: Option<&Call>) -> TableEntry {
    let action = call.map(|call| {
        let action = &table.actions[call.action];
        let param = |(param, &arg): (&Field, _)| Param {
            param_id: param.id,
            value: shortest(arg),
        };
        Action {
            action_id: action.id,
            params: action
                .params
                .iter()
                .zip(call.args.iter())
                .map(param)
                .collect(),
        }
    });
    let fields = table.keys.iter().zip(&key.patterns);
    TableEntry {
        table_id: table.id,
        r#match: fields
            .filter_map(|((field, kind), pattern)| encode_match(field, *kind, *pattern))
            .collect(),
        action: action.map(|action| TableAction {
            action: Some(action),
        }),
        priority: key.priority as i32,
        is_default_action: key.patterns.is_empty(),
        ..TableEntry::default()
    }
}

/// A field that matches anything is left out.
fn encode_match(field: &Field, kind: MatchKind, pattern: Pattern) -> Option<FieldMatch> {
    let mut out = FieldMatch {
        field_id: field.id,
        ..FieldMatch::default()
    };
    match pattern {
        Pattern::Any => return None,
        Pattern::Exact(value) if kind == MatchKind::Optional => {
            out.optional = Some(Exact {
                value: shortest(value),
            })
        }
        Pattern::Exact(value) => {
            out.exact = Some(Exact {
                value: shortest(value),
            })
        }
        Pattern::Ternary { value, mask } => {
            out.ternary = Some(Ternary {
                value: shortest(value),
                mask: shortest(mask),
            })
        }
        Pattern::Prefix { value, length } => {
            out.lpm = Some(Lpm {
                value: shortest(value),
                prefix_len: length as i32,
            })
        }
        Pattern::Range { low, high } => {
            out.range = Some(Range {
                low: shortest(low),
                high: shortest(high),
            })
        }
    }
    Some(out)
}

/// Reads an entry's key, under the specification's rules for a well-formed one.
pub fn decode_key(table: &Table, entry: &TableEntry) -> Result<Key, String> {
    if entry.is_default_action {
        let is_bare = entry.r#match.is_empty() && entry.priority == 0;
        return is_bare
            .then(Key::default)
            .ok_or_else(|| "a default entry has no match and no priority".into());
    } else if table.keys.is_empty() {
        return Err(format!("{} has only a default entry", table.name));
    } else if entry.priority < 0 || (entry.priority > 0) != table.has_priorities() {
        let wanted = if table.has_priorities() {
            "a priority above 0"
        } else {
            "no priority"
        };
        return Err(format!("the entries of {} take {wanted}", table.name));
    }
    let mut patterns = Vec::new();
    for (field, kind) in &table.keys {
        patterns.push(
            match entry.r#match.iter().find(|it| it.field_id == field.id) {
                None if *kind != MatchKind::Exact => Pattern::Any,
                given => given
                    .and_then(|given| decode_match(field, *kind, given))
                    .ok_or_else(|| {
                        format!(
                            "{} needs a valid {kind:?} match of {} bits",
                            field.name, field.width
                        )
                    })?,
            },
        );
    }
    if patterns
        .iter()
        .filter(|pattern| **pattern != Pattern::Any)
        .count()
        != entry.r#match.len()
    {
        return Err("a match field is unknown or repeated".into());
    }
    Ok(Key {
        patterns,
        priority: entry.priority.unsigned_abs(),
    })
}

fn decode_match(field: &Field, kind: MatchKind, given: &FieldMatch) -> Option<Pattern> {
    let read = |bytes: &[u8]| field.fit(number(bytes)?).ok();
    match kind {
        MatchKind::Exact => read(&given.exact.as_ref()?.value).map(Pattern::Exact),
        MatchKind::Optional => read(&given.optional.as_ref()?.value).map(Pattern::Exact),
        MatchKind::Ternary => {
            let given = given.ternary.as_ref()?;
            let (value, mask) = (read(&given.value)?, read(&given.mask)?);
            (mask != 0 && value & !mask == 0).then_some(Pattern::Ternary { value, mask })
        }
        MatchKind::Lpm => {
            let given = given.lpm.as_ref()?;
            let (value, length) = (read(&given.value)?, u32::try_from(given.prefix_len).ok()?);
            let is_valid = (1..=field.width).contains(&length)
                && value & field.ones().unbounded_shr(length) == 0;
            is_valid.then_some(Pattern::Prefix { value, length })
        }
        MatchKind::Range => {
            let given = given.range.as_ref()?;
            let (low, high) = (read(&given.low)?, read(&given.high)?);
            (low <= high).then_some(Pattern::Range { low, high })
        }
    }
}

/// Refuses a byte string that is empty or too wide for its field.
pub fn check_widths(table: &Table, entry: &TableEntry) -> Result<(), String> {
    let check = |field: Option<&Field>, bytes: &[u8]| match field {
        Some(field) if number(bytes).is_none_or(|value| value > field.ones()) => Err(format!(
            "the value does not fit the {} bits of {}",
            field.width, field.name
        )),
        _ => Ok(()),
    };
    for given in &entry.r#match {
        let field = table
            .keys
            .iter()
            .map(|(field, _)| field)
            .find(|it| it.id == given.field_id);
        let singles = given
            .exact
            .iter()
            .chain(&given.optional)
            .map(|it| &it.value);
        let mut strings = singles
            .chain(given.lpm.iter().map(|it| &it.value))
            .chain(given.ternary.iter().flat_map(|it| [&it.value, &it.mask]))
            .chain(given.range.iter().flat_map(|it| [&it.low, &it.high]));
        strings.try_for_each(|bytes| check(field, bytes))?;
    }
    let Some(given) = entry.action.as_ref().and_then(|it| it.action.as_ref()) else {
        return Ok(());
    };
    let params = table
        .actions
        .iter()
        .filter(|it| it.id == given.action_id)
        .flat_map(|it| &it.params);
    given.params.iter().try_for_each(|it| {
        check(
            params.clone().find(|field| field.id == it.param_id),
            &it.value,
        )
    })
}

pub fn decode_call(table: &Table, entry: &TableEntry) -> Result<Call, String> {
    let action = entry
        .action
        .as_ref()
        .and_then(|it| it.action.as_ref())
        .ok_or("the entry has no action")?;
    let arg = |field: &Field| {
        number(
            &action
                .params
                .iter()
                .find(|it| it.param_id == field.id)?
                .value,
        )
    };
    let call = table.call_by_id(action.action_id, arg)?;
    (call.args.len() == action.params.len())
        .then_some(call)
        .ok_or_else(|| "a parameter is unknown or repeated".into())
}
