//! Tables and value sets.

use super::{expect_count, find, refuse};
use crate::ir::{Binding, Key, Param, Pattern, Table};
use crate::{Error, Match, Switch, Value};

/// What an entry of a table must supply.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TableInfo<'a> {
    /// The table's full name.
    pub name: &'a str,
    /// Its keys, in order.
    pub keys: &'a [Key],
    /// Its actions, each with its parameters.
    pub actions: Vec<(&'a str, &'a [Param])>,
    /// How many entries it holds, if the program says.
    pub size: Option<usize>,
    /// Whether the program fixes its entries.
    pub is_const: bool,
}

impl Switch {
    /// Describes every table.
    pub fn tables(&self) -> impl Iterator<Item = TableInfo<'_>> {
        self.program.0.objects.tables.iter().map(|table| TableInfo {
            name: &table.name,
            keys: &table.keys,
            size: table.size,
            is_const: table.entries_are_const,
            actions: table
                .actions
                .iter()
                .map(|action| (&*action.name, &*action.params))
                .collect(),
        })
    }

    /// Adds an entry, with priority 0.
    pub fn insert(
        &mut self,
        table: &str,
        matches: &[Match],
        action: &str,
        args: &[Value],
    ) -> Result<(), Error> {
        self.insert_with_priority(table, matches, action, args, 0)
    }

    /// Adds an entry. Where ternary or range entries overlap, the lowest `priority` wins, as on a
    /// Tofino, and among equals the first that was added.
    pub fn insert_with_priority(
        &mut self,
        table: &str,
        matches: &[Match],
        action: &str,
        args: &[Value],
        priority: u32,
    ) -> Result<(), Error> {
        let (id, table) = find("table", &self.program.0.objects.tables, |t| &t.name, table)?;
        let (patterns, binding) = (
            entry_patterns(table, matches)?,
            binding(table, action, args)?,
        );
        let entries = &mut self.state.tables[id];
        if let Some(size) = table.size.filter(|size| entries.len() >= *size) {
            return refuse(format!(
                "the table {} is full: its size is {size}",
                table.name
            ));
        } else if !entries.insert(patterns, binding, priority) {
            return refuse(format!("the table {} already has this entry", table.name));
        }
        Ok(())
    }

    /// Removes the entries with these matches, and says whether there was one.
    pub fn remove(&mut self, table: &str, matches: &[Match]) -> Result<bool, Error> {
        let (id, table) = find("table", &self.program.0.objects.tables, |t| &t.name, table)?;
        Ok(self.state.tables[id].remove(&entry_patterns(table, matches)?))
    }

    /// Chooses what a table does when no entry matches.
    pub fn set_default(&mut self, table: &str, action: &str, args: &[Value]) -> Result<(), Error> {
        let (id, table) = find("table", &self.program.0.objects.tables, |t| &t.name, table)?;
        if table.default_is_const {
            return refuse(format!("the default action of {} is constant", table.name));
        }
        self.state.tables[id].default = binding(table, action, args)?;
        Ok(())
    }

    /// Adds a member to a parser's value set.
    pub fn add_to_value_set(&mut self, name: &str, matches: &[Match]) -> Result<(), Error> {
        let (id, set) = find(
            "value set",
            &self.program.0.objects.value_sets,
            |s| &s.name,
            name,
        )?;
        expect_count(&set.name, "fields", set.widths.len(), matches.len())?;
        let patterns: Option<Vec<_>> = matches
            .iter()
            .zip(&set.widths)
            .map(|(m, width)| m.patterns(*width))
            .collect();
        let Some(patterns) = patterns else {
            return refuse(format!("the member does not fit {}", set.name));
        };
        if self.state.value_sets[id].len() >= set.size {
            return refuse(format!(
                "the value set {} is full: its size is {}",
                set.name, set.size
            ));
        }
        self.state.value_sets[id].push(patterns.concat());
        Ok(())
    }
}

fn entry_patterns(table: &Table, matches: &[Match]) -> Result<Vec<Pattern>, Error> {
    if table.entries_are_const {
        return refuse(format!("the entries of {} are constant", table.name));
    } else if table.keys.is_empty() {
        return refuse(format!(
            "{} has no key, so only its default action can be set",
            table.name
        ));
    }
    expect_count(&table.name, "keys", table.keys.len(), matches.len())?;
    let mut all = Vec::new();
    for (key, wanted) in table.keys.iter().zip(matches) {
        let Key { name, width, kind } = key;
        let Some(patterns) = wanted
            .patterns(*width)
            .filter(|patterns| key.admits(patterns))
        else {
            let kind = format!("{kind:?}").to_lowercase();
            return refuse(format!(
                "the match does not suit the key {name} of {}: {kind}, {width} bits",
                table.name
            ));
        };
        all.extend(patterns);
    }
    Ok(all)
}

fn binding(table: &Table, action: &str, args: &[Value]) -> Result<Binding, Error> {
    let (id, action) = find("action", &table.actions, |a| &a.name, action)?;
    expect_count(&action.name, "parameters", action.params.len(), args.len())?;
    let mut data = Vec::new();
    for (Param { name, width }, arg) in action.params.iter().zip(args) {
        let Some(slots) = arg.to_slots(*width) else {
            return refuse(format!(
                "the argument does not fit the {width} bits of {name} in {}",
                action.name
            ));
        };
        data.extend(slots);
    }
    Ok(Binding { action: id, data })
}
