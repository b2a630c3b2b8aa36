//! The control plane: tables, value sets, registers and counters, by name.
//!
//! A name is the path of instances from the top-level block, such as `Ingress.cipher.keys`, or any
//! ending of it that fits one object only.

use crate::ir::{Binding, Key, Param, Pattern, Table};
use crate::{Error, Match, Switch, Value};

/// What a counter has counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Count {
    /// Frames.
    pub packets: u64,
    /// Their bytes, which on a Tofino include the check sequence.
    pub bytes: u64,
}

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
}

impl Switch {
    /// Describes every table.
    pub fn tables(&self) -> impl Iterator<Item = TableInfo<'_>> {
        self.program.0.objects.tables.iter().map(|table| TableInfo {
            name: &table.name,
            keys: &table.keys,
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

    /// The fields of one element of a register in one pipe.
    pub fn read_register(
        &self,
        name: &str,
        pipe: usize,
        index: usize,
    ) -> Result<Vec<Value>, Error> {
        let (id, register) = find(
            "register",
            &self.program.0.objects.registers,
            |r| &r.name,
            name,
        )?;
        self.check_cell(&register.name, register.size, pipe, index)?;
        let mut slots = self
            .state
            .registers
            .get(&(id, pipe, index))
            .unwrap_or(&register.initial)
            .iter()
            .copied();
        Ok(register
            .widths
            .iter()
            .map(|width| Value::from_slots(*width, &mut slots))
            .collect())
    }

    /// Sets one element of a register in one pipe.
    pub fn write_register(
        &mut self,
        name: &str,
        pipe: usize,
        index: usize,
        fields: &[Value],
    ) -> Result<(), Error> {
        let (id, register) = find(
            "register",
            &self.program.0.objects.registers,
            |r| &r.name,
            name,
        )?;
        self.check_cell(&register.name, register.size, pipe, index)?;
        expect_count(
            &register.name,
            "fields",
            register.widths.len(),
            fields.len(),
        )?;
        let slots: Option<Vec<_>> = fields
            .iter()
            .zip(&register.widths)
            .map(|(v, width)| v.to_slots(*width))
            .collect();
        let Some(slots) = slots else {
            return refuse(format!("the value does not fit {}", register.name));
        };
        self.state
            .registers
            .insert((id, pipe, index), slots.concat());
        Ok(())
    }

    /// One element of a counter, summed over the pipes.
    pub fn counter(&self, name: &str, index: usize) -> Result<Count, Error> {
        (0..self.program.target().pipes()).try_fold(Count::default(), |sum, pipe| {
            Ok(sum.plus(self.counter_in_pipe(name, pipe, index)?))
        })
    }

    /// One element of a counter in one pipe.
    pub fn counter_in_pipe(&self, name: &str, pipe: usize, index: usize) -> Result<Count, Error> {
        let (id, counter) = find(
            "counter",
            &self.program.0.objects.counters,
            |c| &c.name,
            name,
        )?;
        self.check_cell(&counter.name, counter.size, pipe, index)?;
        Ok(self
            .state
            .counters
            .get(&(id, pipe, index))
            .copied()
            .unwrap_or_default())
    }

    /// The counter, index and sum over the pipes of every element that has counted something.
    pub fn counters(&self) -> Vec<(&str, usize, Count)> {
        let mut sums = std::collections::BTreeMap::<_, Count>::new();
        for (&(id, _, index), count) in &self.state.counters {
            let sum = sums.entry((id, index)).or_default();
            *sum = sum.plus(*count);
        }
        let counters = &self.program.0.objects.counters;
        sums.into_iter()
            .map(|((id, index), count)| (&*counters[id].name, index, count))
            .collect()
    }

    fn check_cell(&self, name: &str, size: usize, pipe: usize, index: usize) -> Result<(), Error> {
        if pipe >= self.program.target().pipes() {
            return refuse(format!("{} has no pipe {pipe}", self.program.target()));
        } else if index >= size {
            return refuse(format!("{name} has no element {index}: its size is {size}"));
        }
        Ok(())
    }
}

impl Count {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            packets: self.packets + other.packets,
            bytes: self.bytes + other.bytes,
        }
    }
}

fn refuse<T>(message: String) -> Result<T, Error> {
    Err(Error::Request(message))
}

fn expect_count(owner: &str, what: &str, wanted: usize, given: usize) -> Result<(), Error> {
    if wanted == given {
        Ok(())
    } else {
        refuse(format!("{owner} has {wanted} {what}, not {given}"))
    }
}

fn find<'a, T>(
    kind: &str,
    all: &'a [T],
    name_of: fn(&T) -> &str,
    name: &str,
) -> Result<(usize, &'a T), Error> {
    let fits = |item: &T| {
        name_of(item)
            .strip_suffix(name)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let mut found: Vec<_> = all
        .iter()
        .enumerate()
        .filter(|(_, item)| fits(item))
        .collect();
    if found.iter().any(|(_, item)| name_of(item) == name) {
        found.retain(|(_, item)| name_of(item) == name);
    }
    let names = |items: Vec<&T>| {
        items
            .into_iter()
            .map(name_of)
            .collect::<Vec<_>>()
            .join(", ")
    };
    match found[..] {
        [one] => Ok(one),
        [] if all.is_empty() => refuse(format!("there is no {kind} `{name}`, nor any other")),
        [] => refuse(format!(
            "there is no {kind} `{name}`; the choices are {}",
            names(all.iter().collect())
        )),
        _ => refuse(format!(
            "`{name}` could be any of {}",
            names(found.iter().map(|(_, item)| *item).collect())
        )),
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
