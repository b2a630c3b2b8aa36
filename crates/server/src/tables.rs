//! The entries that controllers have written, kept in step with the simulator's tables.

use std::collections::BTreeMap;

use planecrypt_p4sim::{self as p4sim, Match, Switch, Value};
use planecrypt_protocol::codec;
use planecrypt_protocol::proto::p4runtime::{DELETE, Entity, INSERT, MODIFY, TableEntry};
use planecrypt_protocol::schema::{Call, Key, Pattern, Table, names};
use tonic::{Code, Status};

pub struct Tables(Vec<Stored>);

struct Stored {
    table: Table,
    size: usize,
    entries: BTreeMap<Key, Call>,
    /// The default action, once a controller has set one.
    default: Option<Call>,
    /// What controllers have noted on entries, which is only given back.
    metadata: BTreeMap<Key, (u64, Vec<u8>)>,
}

/// An insertion needs a new key, and the other updates an old one.
pub fn check_presence(kind: i32, is_present: bool) -> Result<(), Status> {
    match (kind, is_present) {
        (INSERT, true) => Err(Status::already_exists("it is there already")),
        (MODIFY | DELETE, false) => Err(Status::not_found("it is not there")),
        _ => Ok(()),
    }
}

impl Tables {
    /// Checks that each of `tables` is one of the program's.
    pub fn new(tables: Vec<Table>, switch: &Switch) -> Result<Self, String> {
        let store = |table: Table| {
            let shape = || table.keys.iter().map(|(field, kind)| (field.width, *kind));
            let is_same = |own: &p4sim::TableInfo<'_>| {
                names(&table.name, own.name)
                    && own.keys.iter().map(|key| (key.width, key.kind)).eq(shape())
            };
            let own = switch.tables().find(is_same);
            let own = own
                .ok_or_else(|| format!("the P4Info's table {} is not the program's", table.name))?;
            Ok(Stored {
                table,
                size: own.size.unwrap_or(usize::MAX),
                entries: BTreeMap::new(),
                default: None,
                metadata: BTreeMap::new(),
            })
        };
        tables
            .into_iter()
            .map(store)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn write(
        &mut self,
        switch: &mut Switch,
        kind: i32,
        entry: &TableEntry,
    ) -> Result<(), Status> {
        let stored = self
            .0
            .iter_mut()
            .find(|stored| stored.table.id == entry.table_id);
        let stored = stored.ok_or_else(|| no_table(entry))?;
        codec::check_widths(&stored.table, entry).map_err(Status::out_of_range)?;
        let key = codec::decode_key(&stored.table, entry).map_err(Status::invalid_argument)?;
        if entry.is_default_action && kind != MODIFY {
            return Err(Status::invalid_argument(
                "a default entry can only be modified",
            ));
        } else if entry.is_default_action && entry.action.is_none() {
            return Err(Status::unimplemented(
                "a default entry cannot be reset; name its action",
            ));
        }
        let call = (kind != DELETE).then(|| codec::decode_call(&stored.table, entry));
        let call = call.transpose().map_err(Status::invalid_argument)?;
        if !entry.is_default_action {
            check_presence(kind, stored.entries.contains_key(&key))?;
        }
        if kind == INSERT && stored.entries.len() >= stored.size {
            return Err(Status::resource_exhausted(format!(
                "the table is full: its size is {}",
                stored.size
            )));
        }
        // The key and the call are well formed, so a default that is refused is constant.
        let code = if entry.is_default_action {
            Code::PermissionDenied
        } else {
            Code::InvalidArgument
        };
        stored
            .set(switch, key.clone(), call)
            .map_err(|error| Status::new(code, error.to_string()))?;
        match (entry.controller_metadata, &entry.metadata[..]) {
            (number, bytes) if kind == DELETE || (number == 0 && bytes.is_empty()) => {
                stored.metadata.remove(&key)
            }
            (number, bytes) => stored.metadata.insert(key, (number, bytes.to_vec())),
        };
        Ok(())
    }

    pub fn read(&self, wanted: &TableEntry) -> Result<Vec<Entity>, Status> {
        let tables: Vec<_> = self
            .0
            .iter()
            .filter(|it| [0, it.table.id].contains(&wanted.table_id))
            .collect();
        if tables.is_empty() && wanted.table_id != 0 {
            return Err(no_table(wanted));
        }
        let mut found = Vec::new();
        let action = wanted.action.as_ref().and_then(|it| it.action.as_ref());
        let action_id = action.map_or(0, |it| it.action_id);
        for stored @ Stored { table, entries, .. } in tables {
            let encode = |(key, call)| stored.encode(key, Some(call));
            if wanted.is_default_action {
                found.push(stored.encode(&Key::default(), stored.default.as_ref()));
            } else if wanted.r#match.is_empty() {
                let fits = |(key, call): &(&Key, &Call)| {
                    [0, key.priority as i32].contains(&wanted.priority)
                        && [0, table.actions[call.action].id].contains(&action_id)
                };
                found.extend(entries.iter().filter(fits).map(encode));
            } else {
                let key = codec::decode_key(table, wanted).map_err(Status::invalid_argument)?;
                found.extend(entries.get_key_value(&key).map(encode));
            }
        }
        Ok(found)
    }
}

impl Stored {
    fn encode(&self, key: &Key, call: Option<&Call>) -> Entity {
        let mut entry = codec::encode(&self.table, key, call);
        (entry.controller_metadata, entry.metadata) =
            self.metadata.get(key).cloned().unwrap_or_default();
        entry.into()
    }

    /// Gives `key` this action, or with none removes it. A refusal changes nothing.
    fn set(
        &mut self,
        switch: &mut Switch,
        key: Key,
        call: Option<Call>,
    ) -> Result<(), p4sim::Error> {
        if let (true, Some(call)) = (key.patterns.is_empty(), &call) {
            let (action, args) = self.action(call);
            switch.set_default(&self.table.name, action, &args)?;
            self.default = Some(call.clone());
            return Ok(());
        }
        let old = self.put(&key, call);
        self.copy(switch, &key.patterns).inspect_err(|_| {
            self.put(&key, old);
            let _ = self.copy(switch, &key.patterns);
        })
    }

    fn put(&mut self, key: &Key, call: Option<Call>) -> Option<Call> {
        match call {
            Some(call) => self.entries.insert(key.clone(), call),
            None => self.entries.remove(key),
        }
    }

    /// Gives the simulator the one entry with these patterns that can win.
    fn copy(&self, switch: &mut Switch, patterns: &[Pattern]) -> Result<(), p4sim::Error> {
        let convert = |pattern: &Pattern| match *pattern {
            Pattern::Any => Match::Any,
            Pattern::Exact(value) => Match::exact(value),
            Pattern::Ternary { value, mask } => Match::ternary(value, mask),
            Pattern::Prefix { value, length } => Match::prefix(value, length),
            Pattern::Range { low, high } => Match::range(low, high),
        };
        let matches: Vec<_> = patterns.iter().map(convert).collect();
        switch.remove(&self.table.name, &matches)?;
        let at = |priority| Key {
            patterns: patterns.to_vec(),
            priority,
        };
        let Some((key, call)) = self.entries.range(at(0)..=at(u32::MAX)).next_back() else {
            return Ok(());
        };
        let (action, args) = self.action(call);
        // In the simulator the lowest number wins.
        let rank = if key.priority == 0 {
            0
        } else {
            u32::MAX - key.priority
        };
        switch.insert_with_priority(&self.table.name, &matches, action, &args, rank)
    }

    fn action(&self, call: &Call) -> (&str, Vec<Value>) {
        let name = self.table.actions[call.action].name.rsplit('.').next();
        (
            name.unwrap_or_default(),
            call.args.iter().copied().map(Value::from).collect(),
        )
    }
}

fn no_table(entry: &TableEntry) -> Status {
    Status::not_found(format!("there is no table {}", entry.table_id))
}
