//! A switch's tables and counters, whichever protocol it speaks.

mod links;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use planecrypt_compiler::Entry;
use planecrypt_program::entries::{Rule, Shape};
use tonic::{Code, Status};

#[cfg(feature = "link")]
pub(crate) use self::links::{Admitted, Installed};
use crate::channel::explain;
use crate::driver::{Change, Count, Driver, Running};
use crate::folder::Folder;
use crate::schema::{Call, Key, TOP_PRIORITY, Table, names};
use crate::source::Source;
use crate::{Endpoint, Error, Protocol, Refusal, bfrt, p4runtime};

/// The updates in a batch. If one fails, the switch reports on them all in one HTTP header, and
/// that must stay under 16 KiB.
const BATCH: usize = 64;
/// Leaves room above for links and an overlay.
const FIRST_PRIORITY: u32 = TOP_PRIORITY - 1024;
/// The priorities that [`Connection::install`] gives. Other controllers choose small numbers, which lie
/// below these in P4Runtime and above them in BF-RT.
const OUR_PRIORITIES: RangeInclusive<u32> = FIRST_PRIORITY / 2..=FIRST_PRIORITY;

/// A connection to a switch.
pub struct Connection {
    pub(crate) driver: Box<dyn Driver>,
    running: Option<Running>,
}

/// What [`Connection::replace`] does with an entry whose action is to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changed {
    /// Modifies it, so that there is no gap.
    InPlace,
    /// Takes it out of every table first, so that no frame meets a mixture of old and new.
    Reinserted,
}

type Rows = Vec<(Key, Call)>;

/// One entry that was installed. A switch that has lost it has had its tables emptied.
pub(crate) struct Witness(Table, Key, Call);

impl Connection {
    /// Connects, and asks what the switch runs.
    pub fn connect(endpoint: &Endpoint) -> Result<Self, Error> {
        let mut driver: Box<dyn Driver> = match endpoint.protocol {
            Protocol::P4Runtime => Box::new(p4runtime::Client::connect(endpoint)?),
            Protocol::BfRt => Box::new(bfrt::Client::connect(endpoint)?),
        };
        let running = driver.running()?;
        Ok(Self { driver, running })
    }

    /// Like [`Self::connect`]. A switch that has links is shared with their processes.
    pub(crate) fn reach(endpoint: &Endpoint, has_links: bool) -> Result<Self, Error> {
        let mut switch = Self::connect(endpoint)?;
        if has_links {
            switch.driver.share_claim();
        }
        Ok(switch)
    }

    /// Loads the program in `folder`, compiling it if the switch needs that. The tables start empty.
    pub fn load(&mut self, folder: &Folder) -> Result<(), Error> {
        self.load_source(&folder.source)
    }

    pub(crate) fn load_source(&mut self, source: &Source) -> Result<(), Error> {
        self.driver.load(source)?;
        self.running = self.driver.running()?;
        self.running().map(drop)
    }

    /// Whether the switch has a program.
    pub fn has_program(&self) -> bool {
        self.running.is_some()
    }

    /// Whether that program was loaded from the text that is now in `folder`.
    pub fn runs(&self, folder: &Folder) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.fingerprint == Some(folder.source.fingerprint()))
    }

    /// Installs entries over any that have the same matches. Where two overlap, the earlier wins.
    /// In a table where entries can overlap, they take the place of all that were installed before.
    pub fn install(&mut self, entries: &[Entry]) -> Result<(), Error> {
        self.install_rows(&self.resolve(&[], entries, FIRST_PRIORITY)?)
    }

    /// Like [`Self::install`], for entries that may have ranges.
    pub(crate) fn install_rules(&mut self, rules: Vec<Rule>) -> Result<(), Error> {
        let (entries, ranges): (Vec<_>, Vec<_>) =
            rules.into_iter().map(|it| (it.entry, it.ranges)).unzip();
        let mut tables = self.resolve(&[], &entries, FIRST_PRIORITY)?;
        for (table, rows) in &mut tables {
            let is_here =
                |entry: &Entry| self.table(&entry.table).is_ok_and(|it| it.id == table.id);
            let ranges = (1..)
                .zip(entries.iter().zip(&ranges))
                .filter(|(_, it)| is_here(it.0));
            for ((key, _), (number, (_, ranges))) in rows.iter_mut().zip(ranges) {
                let widened = ranges
                    .iter()
                    .try_for_each(|&(at, high)| table.widen(key, at, high));
                widened.map_err(|cause| Error::Request(format!("entry {number}: {cause}")))?;
            }
        }
        self.install_rows(&tables)
    }

    fn install_rows(&mut self, tables: &[(Table, Rows)]) -> Result<(), Error> {
        self.put(tables)?;
        // A priority is part of an entry's key, so one that has moved in its list is there twice.
        self.prune_rows(tables)
    }

    pub(crate) fn shape(&self, table: &str) -> Result<Shape, String> {
        self.table(table)
            .map(Table::shape)
            .map_err(|error| error.to_string())
    }

    /// Removes what [`Self::install`] has put in `tables`, or in those of `entries`, and is not among
    /// `entries` at the same priority. Tables without priorities are left alone.
    pub(crate) fn prune(&mut self, tables: &[&str], entries: &[Entry]) -> Result<(), Error> {
        self.prune_rows(&self.resolve(tables, entries, FIRST_PRIORITY)?)
    }

    fn prune_rows(&mut self, tables: &[(Table, Rows)]) -> Result<(), Error> {
        for (table, rows) in tables.iter().filter(|(table, _)| table.has_priorities()) {
            let (wanted, found): (HashSet<_>, _) = (
                rows.iter().map(|(key, _)| key).collect(),
                self.driver.read(table)?,
            );
            let ours = found
                .iter()
                .map(|(key, _)| key)
                .filter(|key| OUR_PRIORITIES.contains(&key.priority));
            let stale = ours.filter(|key| !wanted.contains(key));
            self.write(table, &stale.map(Change::Delete).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Like [`Self::install`], for up to 1000 entries that win over all which that installs.
    #[doc(hidden)]
    pub fn overlay(&mut self, entries: &[Entry]) -> Result<(), Error> {
        self.put(&self.resolve(&[], entries, TOP_PRIORITY)?)
    }

    /// Inserts rows, or modifies those that are there.
    fn put(&mut self, tables: &[(Table, Rows)]) -> Result<(), Error> {
        for (table, rows) in tables {
            let (defaults, mut again): (Vec<_>, Vec<_>) =
                rows.iter().partition(|(key, _)| key.patterns.is_empty());
            let inserts: Vec<_> = again
                .iter()
                .map(|(key, call)| Change::Insert(key, call))
                .collect();
            let mut verdicts = self.send(table, &inserts)?;
            let mut exists = verdicts
                .iter()
                .map(|verdict| is(Code::AlreadyExists, verdict));
            again.retain(|_| exists.next() == Some(true));
            let modifies: Vec<_> = again
                .iter()
                .chain(&defaults)
                .map(|(key, call)| Change::Modify(key, call))
                .collect();
            forgive(Code::AlreadyExists, &mut verdicts);
            verdicts.extend(self.send(table, &modifies)?);
            judge(table, &[inserts, modifies].concat(), verdicts)?;
        }
        Ok(())
    }

    /// Removes what is there of an overlay, from its last table to its first.
    #[doc(hidden)]
    pub fn remove_overlay(&mut self, entries: &[Entry]) -> Result<(), Error> {
        for (table, rows) in self.resolve(&[], entries, TOP_PRIORITY)?.iter().rev() {
            self.delete(table, rows.iter().map(|(key, _)| key))?;
        }
        Ok(())
    }

    /// Removes what is there of `entries`, which are for tables without priorities.
    pub(crate) fn remove(&mut self, entries: &[Entry]) -> Result<(), Error> {
        self.remove_overlay(entries)
    }

    /// Removes those of `keys` that are there.
    fn delete<'a>(
        &mut self,
        table: &Table,
        keys: impl Iterator<Item = &'a Key>,
    ) -> Result<(), Error> {
        let deletes: Vec<_> = keys.map(Change::Delete).collect();
        let mut verdicts = self.send(table, &deletes)?;
        forgive(Code::NotFound, &mut verdicts);
        judge(table, &deletes, verdicts)
    }

    /// Makes `tables` hold `entries` and nothing else but links' entries, and writes only what differs.
    /// Tables fill from the first to the last, and empty the other way.
    pub fn replace(
        &mut self,
        tables: &[&str],
        entries: &[Entry],
        changed: Changed,
    ) -> Result<(), Error> {
        let wanted = self.resolve(tables, entries, FIRST_PRIORITY)?;
        let mut kept = Vec::new();
        for (table, rows) in wanted.iter().rev() {
            let rows: HashMap<_, _> = rows.iter().map(|(key, call)| (key, call)).collect();
            let (stay, go): (Rows, Rows) =
                self.own_rows(table)?.into_iter().partition(|(key, call)| {
                    rows.get(key)
                        .is_some_and(|new| changed == Changed::InPlace || *new == call)
                });
            self.write(
                table,
                &go.iter()
                    .map(|(key, _)| Change::Delete(key))
                    .collect::<Vec<_>>(),
            )?;
            kept.push(HashMap::<_, _>::from_iter(stay));
        }
        for ((table, rows), kept) in wanted.iter().zip(kept.iter().rev()) {
            let changes = rows.iter().filter_map(|(key, call)| match kept.get(key) {
                None => Some(Change::Insert(key, call)),
                Some(old) => (old != call).then_some(Change::Modify(key, call)),
            });
            self.write(table, &changes.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// How many entries a table has, apart from those of links.
    pub fn entry_count(&mut self, table: &str) -> Result<usize, Error> {
        Ok(self.rows(table)?.len())
    }

    /// Checks that the program could take `entries`.
    pub(crate) fn check(&self, entries: &[Entry]) -> Result<(), Error> {
        self.resolve(&[], entries, FIRST_PRIORITY).map(drop)
    }

    pub(crate) fn rows(&mut self, table: &str) -> Result<Rows, Error> {
        let table = self.table(table)?.clone();
        self.own_rows(&table)
    }

    pub(crate) fn table(&self, name: &str) -> Result<&Table, Error> {
        self.running()?.schema.table(name)
    }

    pub(crate) fn tofino(&self) -> Result<&bfrt::Client, Error> {
        let tofino = self.driver.tofino();
        tofino.ok_or_else(|| self.driver.channel().error("it does not speak BF-RT"))
    }

    /// Picks the first of `entries` that has matches, or else a default action.
    pub(crate) fn witness(&self, entries: &[Entry]) -> Result<Option<Witness>, Error> {
        let tables = self.resolve(&[], entries, FIRST_PRIORITY)?;
        let all = || {
            tables
                .iter()
                .flat_map(|(table, rows)| rows.iter().map(move |row| (table, row)))
        };
        let found = all().find(|(_, (key, _))| !key.patterns.is_empty());
        let found = found.or_else(|| all().next_back());
        Ok(found.map(|(table, (key, call))| Witness(table.clone(), key.clone(), call.clone())))
    }

    /// An entry's arguments may have changed, as seeds do. A table always has some default action.
    pub(crate) fn holds(&mut self, Witness(table, key, call): &Witness) -> Result<bool, Error> {
        let found = self.driver.find(table, key)?;
        Ok(found.is_some_and(|found| !key.patterns.is_empty() || found == *call))
    }

    /// Whether everything in `table` is among `entries`, which are all for that table.
    pub(crate) fn holds_only(&mut self, table: &str, entries: &[Entry]) -> Result<bool, Error> {
        let (_, allowed) = self.resolve(&[table], entries, FIRST_PRIORITY)?.remove(0);
        Ok(self.rows(table)?.iter().all(|row| allowed.contains(row)))
    }

    /// The frames dropped since the program was loaded, for each of a report's `reasons` and for
    /// want of a route.
    pub fn drops(&mut self, reasons: &[String]) -> Result<BTreeMap<String, u64>, Error> {
        let mut drops = BTreeMap::new();
        for counter in self.running()?.schema.counters.clone() {
            let reasons = match &*counter.name {
                name if names("drops", name) || names("egress_drops", name) => reasons,
                name if names("unrouted", name) => &["unrouted".to_owned()][..],
                _ => continue,
            };
            let counts = self.driver.count(&counter, 0..counter.size)?;
            for (reason, count) in reasons.iter().zip(counts) {
                *drops.entry(reason.clone()).or_default() += count.frames;
            }
        }
        Ok(drops)
    }

    /// The frames that have left a gateway sealed, opened and in clear. Other programs count none.
    pub fn frames_out(&mut self) -> Result<BTreeMap<&'static str, u64>, Error> {
        let kinds = ["clear", "sealed", "opened"];
        let counts = self.count("way_out.frames", 0..kinds.len())?;
        Ok(kinds
            .into_iter()
            .zip(counts.iter().map(|it| it.frames))
            .collect())
    }

    /// What a counter has at each of `indexes`; or nothing, if the program has no such counter.
    pub(crate) fn count(&mut self, name: &str, indexes: Range<usize>) -> Result<Vec<Count>, Error> {
        let counters = &self.running()?.schema.counters;
        match counters.iter().find(|it| names(name, &it.name)).cloned() {
            Some(counter) => self.driver.count(&counter, indexes),
            None => Ok(Vec::new()),
        }
    }

    /// Gives a multicast group its ports.
    pub fn set_group(&mut self, group: u16, ports: &[u16]) -> Result<(), Error> {
        self.driver.set_group(group, ports)
    }

    /// Lets other controllers write, and waits. Then says whether the switch has been there all
    /// along, with the same program.
    pub fn is_steady_for(&mut self, time: Duration) -> bool {
        self.driver.release();
        self.driver.channel().holds_for(time)
            && match &self.running {
                Some(program) => self.driver.still_runs(program),
                None => matches!(self.driver.running(), Ok(None)),
            }
    }

    fn running(&self) -> Result<&Running, Error> {
        self.running
            .as_ref()
            .ok_or_else(|| self.driver.channel().error("it has no program"))
    }

    /// Checks `entries` and sorts them by table: first `tables`, then others as they appear.
    fn resolve(
        &self,
        tables: &[&str],
        entries: &[Entry],
        priority: u32,
    ) -> Result<Vec<(Table, Rows)>, Error> {
        let schema = &self.running()?.schema;
        let mut sorted = Vec::new();
        for name in tables {
            sorted.push((schema.table(name)?.clone(), Rows::new()));
        }
        for entry in entries {
            let table = schema.table(&entry.table)?;
            let at = sorted
                .iter()
                .position(|(known, _)| known.id == table.id)
                .unwrap_or_else(|| {
                    sorted.push((table.clone(), Rows::new()));
                    sorted.len() - 1
                });
            let row = table.resolve(entry, sorted[at].1.len(), priority)?;
            sorted[at].1.push(row);
        }
        Ok(sorted)
    }

    fn write(&mut self, table: &Table, changes: &[Change<'_>]) -> Result<(), Error> {
        let verdicts = self.send(table, changes)?;
        judge(table, changes, verdicts)
    }

    fn send(
        &mut self,
        table: &Table,
        changes: &[Change<'_>],
    ) -> Result<Vec<Result<(), Status>>, Error> {
        let mut verdicts = Vec::with_capacity(changes.len());
        for batch in changes.chunks(BATCH) {
            verdicts.extend(self.driver.write(table, batch)?);
        }
        Ok(verdicts)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.release();
    }
}

fn is(code: Code, verdict: &Result<(), Status>) -> bool {
    verdict.as_ref().is_err_and(|status| status.code() == code)
}

fn forgive(code: Code, verdicts: &mut [Result<(), Status>]) {
    verdicts
        .iter_mut()
        .filter(|verdict| is(code, verdict))
        .for_each(|verdict| *verdict = Ok(()));
}

fn judge(
    table: &Table,
    changes: &[Change<'_>],
    verdicts: Vec<Result<(), Status>>,
) -> Result<(), Error> {
    let refusal = |(change, verdict): (&Change<'_>, Result<(), Status>)| {
        let cause = explain(&verdict.err()?);
        Some(Refusal::new(table.describe(change.parts().0), cause))
    };
    let refusals: Vec<_> = changes.iter().zip(verdicts).filter_map(refusal).collect();
    if refusals.is_empty() {
        Ok(())
    } else {
        Err(Error::Refused(refusals))
    }
}
