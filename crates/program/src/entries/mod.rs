//! A file of table entries, as `docs/reference/entries.md` describes it.

mod shape;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use planecrypt_compiler::{Entry, Match};
use planecrypt_p4sim::{self as p4sim, Switch, Value};
use serde::Deserialize;

pub use self::shape::{Shape, position};
use self::values::{Given, Number, Wanted};
use crate::Error;
use crate::files::read_json;

const VERSION: u32 = 1;

/// Finds the shape of the table with this name.
pub type Shapes<'a> = &'a mut dyn FnMut(&str) -> Result<Shape, String>;

/// A file that has been read, and not yet fitted to a program.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntriesFile {
    #[serde(skip)]
    path: PathBuf,
    #[serde(rename = "version")]
    _version: u32,
    entries: Vec<Written>,
    #[serde(default)]
    meters: Vec<Meter>,
    #[serde(default)]
    mirrors: Vec<Mirror>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    table: String,
    #[serde(default)]
    matches: Given<Wanted>,
    action: Option<String>,
    #[serde(default)]
    args: Given<Number>,
    #[serde(default)]
    group: Vec<Member>,
    meter: Option<Rates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    action: String,
    #[serde(default)]
    args: Given<Number>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Meter {
    meter: String,
    index: usize,
    rates: Rates,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    committed_rate: u64,
    committed_burst: u64,
    peak_rate: u64,
    peak_burst: u64,
}

impl From<Rates> for p4sim::Rates {
    fn from(it: Rates) -> Self {
        Self {
            committed_rate: it.committed_rate,
            committed_burst: it.committed_burst,
            peak_rate: it.peak_rate,
            peak_burst: it.peak_burst,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mirror {
    session: u16,
    ports: Vec<u16>,
    max_bytes: Option<usize>,
}

/// An entry in the program's order, with what an [`Entry`] has no room for.
#[derive(Debug)]
pub struct Rule {
    /// The entry. A range is there as its first value.
    pub entry: Entry,
    /// The position of each range among the matches, and its last value.
    pub ranges: Vec<(usize, u128)>,
    /// The other members of its group, of which only the actions count.
    others: Vec<Entry>,
    meter: Option<Rates>,
}

/// Reads a file like the `entries.json` of a generated program: numbers alone, in the program's order.
pub fn read_entries(path: &Path) -> Result<Vec<Entry>, Error> {
    let unknown = &mut |_: &str| {
        Err("names, addresses and prefixes cannot be read without the program".into())
    };
    EntriesFile::read(path)?.entries(unknown)
}

impl EntriesFile {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut file: Self = read_json(path, VERSION)?;
        path.clone_into(&mut file.path);
        Ok(file)
    }

    /// Whether it gives any meter its rates.
    pub fn has_meters(&self) -> bool {
        !self.meters.is_empty() || self.entries.iter().any(|it| it.meter.is_some())
    }

    /// The table of each entry.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|it| &*it.table)
    }

    /// Refuses what cannot be sent to a running switch.
    pub fn check_for_a_switch(&self) -> Result<(), Error> {
        let has_groups = self.entries.iter().any(|it| it.group.len() > 1);
        if self.has_meters() || has_groups || !self.mirrors.is_empty() {
            let cause = "only `p4 run` takes meters, mirrors and groups of actions";
            return Err(Error::file(&self.path, cause));
        }
        Ok(())
    }

    /// Fits the entries to their tables. `shapes` is asked only about those that need it.
    pub fn rules(&self, shapes: Shapes<'_>) -> Result<Vec<Rule>, Error> {
        let mut known = HashMap::new();
        let mut rules = Vec::with_capacity(self.entries.len());
        for (at, written) in self.entries.iter().enumerate() {
            let shape = match known.entry(&written.table) {
                Slot::Occupied(found) => Ok(Some(&*found.into_mut())),
                Slot::Vacant(_) if written.stands_alone() => Ok(None),
                Slot::Vacant(slot) => shapes(&written.table).map(|it| Some(&*slot.insert(it))),
            };
            let rule = shape.and_then(|shape| written.rule(shape));
            rules.push(rule.map_err(|cause| self.error("entry", at, cause))?);
        }
        Ok(rules)
    }

    /// Like [`rules`](Self::rules), for a generated program on a running switch.
    pub fn entries(&self, shapes: Shapes<'_>) -> Result<Vec<Entry>, Error> {
        self.check_for_a_switch()?;
        let plain = |(at, rule): (usize, Rule)| match rule.ranges[..] {
            [] => Ok(rule.entry),
            _ => Err(self.error(
                "entry",
                at,
                "only `p4 run` and `switch load FILE.p4` take a range",
            )),
        };
        self.rules(shapes)?
            .into_iter()
            .enumerate()
            .map(plain)
            .collect()
    }

    /// Gives a simulated `switch` all that the file says. Each entry goes through `edit` first.
    pub fn install(
        &self,
        switch: &mut Switch,
        mut edit: impl FnMut(&mut Entry),
    ) -> Result<(), Error> {
        let rules = self.rules(&mut |table| Shape::of(switch, table))?;
        for (at, mut rule) in rules.into_iter().enumerate() {
            edit(&mut rule.entry);
            rule.install(switch)
                .map_err(|cause| self.error("entry", at, cause))?;
        }
        for (at, it) in self.meters.iter().enumerate() {
            let set = switch.set_meter(&it.meter, it.index, it.rates.into());
            set.map_err(|cause| self.error("meter", at, cause))?;
        }
        for (at, it) in self.mirrors.iter().enumerate() {
            let members: Vec<_> = it.ports.iter().map(|port| (*port, 0)).collect();
            let set = switch.set_mirror_session(it.session, &members, it.max_bytes);
            set.map_err(|cause| self.error("mirror", at, cause))?;
        }
        Ok(())
    }

    fn error(&self, kind: &str, at: usize, cause: impl Display) -> Error {
        Error::file(&self.path, format_args!("{kind} {}: {cause}", at + 1))
    }
}

impl Written {
    fn calls(&self) -> impl Iterator<Item = (&String, &Given<Number>)> {
        let own = self.action.iter().map(|action| (action, &self.args));
        own.chain(self.group.iter().map(|it| (&it.action, &it.args)))
    }

    fn stands_alone(&self) -> bool {
        self.matches.stands_alone(Wanted::is_plain)
            && self
                .calls()
                .all(|(_, args)| args.stands_alone(Number::is_plain))
    }

    fn rule(&self, shape: Option<&Shape>) -> Result<Rule, String> {
        let has_args = !self.args.stands_alone(|_| false);
        if self.action.is_some() != self.group.is_empty() || (has_args && self.action.is_none()) {
            return Err("it needs either an `action` with its `args`, or a `group`".into());
        }
        let call = |(action, args): (&String, &Given<Number>)| {
            let params = shape.map_or(Ok(&[][..]), |it| it.params(action))?;
            let given = args.spread("parameter", params)?;
            let (table, action) = (self.table.clone(), action.clone());
            let mut entry = Entry {
                table,
                matches: Vec::new(),
                action,
                args: Vec::with_capacity(given.len()),
            };
            for (at, number) in given.into_iter().enumerate() {
                let number = number.ok_or_else(|| format!("it gives no {}", params[at].0))?;
                entry.args.push(number.value_for(params.get(at))?);
            }
            Ok(entry)
        };
        let mut others = self.calls().map(call).collect::<Result<Vec<_>, String>>()?;
        let (mut entry, mut ranges) = (others.remove(0), Vec::new());
        others.shrink_to_fit();
        let keys = shape.map_or(&[][..], |it| &it.keys);
        for (at, wanted) in self.matches.spread("key", keys)?.into_iter().enumerate() {
            let (first, last) =
                wanted.map_or(Ok((Match::Any, None)), |it| it.match_for(keys.get(at)))?;
            entry.matches.push(first);
            ranges.extend(last.map(|last| (at, last)));
        }
        Ok(Rule {
            entry,
            ranges,
            others,
            meter: self.meter,
        })
    }
}

impl Rule {
    fn install(&self, switch: &mut Switch) -> Result<(), Error> {
        let (table, mut matches) = (&self.entry.table, matches_of(switch, &self.entry));
        let refuse = |cause: String| Err(p4sim::Error::Request(cause).into());
        for &(at, last) in &self.ranges {
            if let p4sim::Match::Exact(first) = &matches[at] {
                matches[at] = p4sim::Match::Range(first.clone(), last.into());
            }
        }
        let number = match (matches.is_empty(), &self.others[..]) {
            (true, []) => install(switch, &self.entry).map(|()| 0)?,
            (true, _) => return refuse("a default action is not a group".into()),
            (false, others) => {
                let members = || std::iter::once(&self.entry).chain(others);
                let args = |it: &Entry| it.args.iter().copied().map(Value::from).collect();
                let args: Vec<Vec<_>> = members().map(args).collect();
                let members = members()
                    .zip(&args)
                    .map(|(it, args)| (&*it.action, &args[..]));
                switch.insert_group(table, &matches, &members.collect::<Vec<_>>(), 0)?
            }
        };
        let Some(rates) = self.meter else {
            return Ok(());
        };
        match switch.table(table)?.meter.map(str::to_owned) {
            Some(meter) => Ok(switch.set_meter(&meter, number, rates.into())?),
            None => refuse(format!("{table} has no direct meter")),
        }
    }
}

/// Adds an entry to a simulated switch, or sets a default action.
pub fn install(switch: &mut Switch, entry: &Entry) -> Result<(), Error> {
    let args: Vec<Value> = entry.args.iter().copied().map(Value::from).collect();
    Ok(match &matches_of(switch, entry)[..] {
        [] => switch.set_default(&entry.table, &entry.action, &args),
        matches => switch.insert(&entry.table, matches, &entry.action, &args),
    }?)
}

/// An entry's matches, as the simulator takes them.
pub fn matches_of(switch: &Switch, entry: &Entry) -> Vec<p4sim::Match> {
    let convert = |wanted| match wanted {
        Match::Exact(value) => p4sim::Match::exact(value),
        Match::Ternary { value, mask } => p4sim::Match::ternary(value, mask),
        Match::Any => p4sim::Match::Any,
    };
    let table = switch.tables().find(|it| it.name.ends_with(".keys"));
    let fields = table.map_or(0, |table| table.keys.len());
    entry.matches_in(fields).into_iter().map(convert).collect()
}
