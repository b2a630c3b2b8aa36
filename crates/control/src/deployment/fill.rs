//! Brings a switch's tables into line with the plan.

use std::cell::LazyCell;

use planecrypt_compiler::{Entry, Match};
use planecrypt_engine::Secret;
use planecrypt_io::keyfile;
use planecrypt_program::entries::{EntriesFile, Shape};
use planecrypt_wire::ethernet::Address;

use super::devices::Devices;
use super::plan::GENERATED_ENTRIES;
use super::ports::Loops;
use super::session::{self, Session};
use super::start::{self, Standing, Start};
use super::{Deployment, KeyFile};
use crate::schema::{names, one_start_table};
use crate::switch::Witness;
use crate::{Changed, Connection, Error, keying};

/// How many labels are drawn in search of one under which no two keys share an id.
const DRAWS: usize = 32;

/// The tables that give a gateway's ports their roles.
const ROLE_TABLES: [&str; 3] = ["exits", "arrivals", "departures"];

/// All that a plan's files hold. They are read before the switch is touched.
pub struct Wanted {
    entries: Vec<Entry>,
    /// One for each of the plan's keys.
    secrets: Vec<Secret>,
    devices: Devices,
    loops: Loops,
}

/// What filling a switch has left there.
pub struct Filled {
    pub witness: Option<Witness>,
    pub loops: Loops,
    /// The front ports that were put in loopback with no probe.
    pub unprobed: Vec<u16>,
}

impl Deployment {
    pub(super) fn wanted(&self) -> Result<Wanted, Error> {
        Ok(Wanted {
            entries: self.entries()?,
            secrets: self.secrets()?,
            devices: self.devices()?,
            loops: self.loops()?,
        })
    }

    /// Seeds and stream ids come first, so that no key is ever used with those from before a restart.
    pub(super) fn fill(
        &self,
        switch: &mut Connection,
        wanted: Wanted,
        is_load: bool,
    ) -> Result<Filled, Error> {
        let (
            program,
            Wanted {
                mut entries,
                secrets,
                devices,
                loops,
            },
        ) = (&self.folder.program, wanted);
        if let Some(file) = &self.plan.entries {
            switch
                .check(&entries)
                .map_err(|error| Error::file(&self.place(file), error))?;
        }
        let seeds = keying::seeds(program)?;
        switch.install(&seeds)?;
        let start = keying::has_streams(program).then(|| self.keep_start(switch, &secrets));
        let start = start.transpose()?;
        let unprobed = self.keep_loops(switch, &loops, is_load)?;
        if keying::is_gateway(program) {
            loops.prefer_busy_queues(switch)?;
            self.close_link_ports(switch)?;
        }

        let mut keys = self
            .key_entries(&secrets, start.as_ref())
            .ok_or_else(collision)?;
        let tables = keying::key_tables(program);
        let tables: Vec<_> = tables.iter().map(String::as_str).collect();
        keys.extend(entries.extract_if(.., |it| tables.iter().any(|name| names(name, &it.table))));
        // One entry, the witness, is read back at every poll to notice a restart. So entries that
        // hold no secret come first.
        let stream = start.as_ref().map(|it| Entry::ascon_stream(0, &it.label));
        let secret = keys.first().or(devices.first());
        let candidates = seeds.iter().chain(&stream).chain(&entries).chain(secret);
        let witness = switch.witness(&candidates.cloned().collect::<Vec<_>>())?;
        if let Some(start) = start.filter(|_| keying::suite(program).is_some()) {
            let sessions = self.sessions(&secrets, &start);
            sessions
                .iter()
                .try_for_each(|it| it.publish(&self.folder.path))?;
            session::translate_routes(&mut entries, &sessions);
            let is_role = |it: &mut Entry| ROLE_TABLES.iter().any(|name| names(name, &it.table));
            let roles: Vec<_> = entries.extract_if(.., is_role).collect();
            // No route may outlast, or come before, the roles that keep its frames from the wire.
            if keying::is_gateway(program) {
                let main = Vec::from_iter(switch.table("forward").is_ok().then_some("forward"));
                switch.prune(&main, &entries)?;
            }
            // Routes move to a new key before the old one goes.
            switch.install(&[&keys[..], &start.senders.entries(), &roles].concat())?;
            switch.install(&entries)?;
            entries.clear();
        }
        switch.replace(&tables, &keys, Changed::Reinserted)?;
        // The devices that the switch has taken need their routes, even if it has refused others.
        let devices = self.is_verifier().then(|| devices.install(switch));
        for (group, ports) in &self.plan.groups {
            switch.set_group(*group, ports)?;
        }
        switch.install(&entries).and(devices.unwrap_or(Ok(())))?;
        Ok(Filled {
            witness,
            loops,
            unprobed,
        })
    }

    /// The record of the switch's present run. One is made if the switch has just restarted.
    fn keep_start(&self, switch: &mut Connection, secrets: &[Secret]) -> Result<Start, Error> {
        let start = match self.present_start(switch)? {
            Some(start) => start,
            None => {
                let start = self.begin_start(secrets)?;
                // Before the stream ids, which show that the switch is set up. It is installed once.
                if keying::has_channel(&self.folder.program) {
                    let [announcement, current] = Entry::in_band_epoch(start.epoch());
                    switch.replace(&["epochs"], &[current], Changed::Reinserted)?;
                    switch.install(&[announcement])?;
                }
                start
            }
        };
        start.keep_streams(switch, keying::pipes(self.folder.target()))?;
        Ok(start)
    }

    /// The record of the switch's present run, or none if the switch has just restarted.
    pub(super) fn present_start(&self, switch: &mut Connection) -> Result<Option<Start>, Error> {
        let record = Start::read(&self.folder.path);
        let start = record.as_ref().ok().and_then(Option::as_ref);
        match start::standing(start, switch, &self.folder.program)? {
            Standing::Fresh => Ok(None),
            Standing::Present => record,
            Standing::Unknown => {
                let remedy = if self.plan.attached {
                    "restart the switch"
                } else {
                    "`planecrypt switch load` it again"
                };
                let cause =
                    format_args!("it is not the record of the switch's present start; {remedy}");
                record.and(Err(Error::file(&Start::path(&self.folder.path), cause)))
            }
        }
    }

    /// The label is saved before the switch gets it, so that a crash cannot lose one that is in use.
    fn begin_start(&self, secrets: &[Secret]) -> Result<Start, Error> {
        for _ in 0..DRAWS {
            let start = Start::draw()?;
            if self.key_entries(secrets, Some(&start)).is_some() {
                return start.write(&self.folder.path).map(|()| start);
            }
        }
        Err(collision())
    }

    /// The entries of every key, unless two of them have one id.
    pub(super) fn key_entries(
        &self,
        secrets: &[Secret],
        start: Option<&Start>,
    ) -> Option<Vec<Entry>> {
        let lasting = |(key, secret): (&KeyFile, _)| {
            keying::lasting_entries(&self.folder.program, key.id, secret)
        };
        let sessions = start.map_or(Vec::new(), |start| self.sessions(secrets, start));
        let entries = self.plan.keys.iter().zip(secrets).flat_map(lasting);
        let entries: Vec<_> = entries
            .chain(sessions.iter().flat_map(Session::entries))
            .collect();
        let is_reserved = sessions.iter().any(|it| it.seal.id == session::NO_KEY);
        (!is_reserved && !keying::collide(&entries)).then_some(entries)
    }

    /// A session for each key, if the program has sessions.
    pub(crate) fn sessions(&self, secrets: &[Secret], start: &Start) -> Vec<Session<'_>> {
        let session = |(key, secret)| {
            Some(Session::new(
                keying::suite(&self.folder.program)?,
                key,
                secret,
                start,
            ))
        };
        self.plan
            .keys
            .iter()
            .zip(secrets)
            .filter_map(session)
            .collect()
    }

    pub(crate) fn secrets(&self) -> Result<Vec<Secret>, Error> {
        let secret = |KeyFile { id, file, .. }: &KeyFile| {
            let secret = keyfile::read(self.place(file))?;
            if keying::id(&self.folder.program, &secret) != Some(*id) {
                let advice = format_args!(
                    "it no longer holds key {id}; put that back, or `switch key remove` it"
                );
                return Err(Error::file(file, advice));
            }
            Ok(secret)
        };
        self.plan.keys.iter().map(secret).collect()
    }

    /// The plan's entries. A program that seals does so unless the user has chosen its routes.
    pub(crate) fn entries(&self) -> Result<Vec<Entry>, Error> {
        let Some(file) = &self.plan.entries else {
            return Ok(Vec::new());
        };
        let written = EntriesFile::read(&self.place(file))?;
        let mut entries = self.fit(&written)?;
        if let Some(table) = one_start_table(written.tables()) {
            let cause = format_args!(
                "entries for `{table}` are safe for one start only, so `planecrypt switch` makes \
                 them itself; take them out, and use `switch key add`"
            );
            return Err(Error::file(&self.place(file), cause));
        }
        if let Some(port) = self.loops()?.endless_route(&entries) {
            let cause = format_args!(
                "it sends every frame to port {port}, which recirculates, so none would leave; \
                 name a front port in its `forward` entry, or give your own --entries"
            );
            return Err(Error::file(&self.place(file), cause));
        }
        if keying::suite(&self.folder.program).is_some()
            && !keying::is_gateway(&self.folder.program)
            && file == GENERATED_ENTRIES
            && !entries.iter().any(session::seals)
        {
            let routes = |port| session::default_routes(port, &self.folder.description);
            entries.extend(exit_port(&entries, [0xff; 6]).into_iter().flat_map(routes));
        }
        Ok(entries)
    }

    /// Names and addresses need the program's tables. An attached switch tells them, and otherwise
    /// the folder's text does, since the switch may not have it yet.
    fn fit(&self, written: &EntriesFile) -> Result<Vec<Entry>, Error> {
        let attached = LazyCell::new(|| self.reach().map_err(|error| error.to_string()));
        let simulated = LazyCell::new(|| self.folder.source.bundle().start());
        Ok(written.entries(&mut |table| match self.plan.attached {
            true => attached.as_ref()?.shape(table),
            false => Shape::of(simulated.as_ref()?, table),
        })?)
    }

    /// The first port that the plan's entries make a gateway's sealed one.
    pub(crate) fn sealed_port(&self) -> Result<Option<u16>, Error> {
        let entries = self.entries()?;
        let entry = entries.iter().find(|it| names("to_sealed", &it.action));
        Ok(entry.and_then(|entry| match *entry.matches.first()? {
            Match::Exact(port) | Match::Ternary { value: port, .. } => port.try_into().ok(),
            Match::Any => None,
        }))
    }

    /// The port by which the plan's entries send a frame for `destination`, if they name one.
    pub(crate) fn exit_port(&self, destination: Address) -> Result<Option<u16>, Error> {
        Ok(exit_port(&self.entries()?, destination))
    }
}

/// The port of the first of an Ascon program's routes that an ordinary frame can match.
fn exit_port(entries: &[Entry], destination: Address) -> Option<u16> {
    let fits = |(wanted, given): (&Match, u128)| match *wanted {
        Match::Exact(value) => value == given,
        Match::Ternary { value, mask } => (value ^ given) & mask == 0,
        Match::Any => true,
    };
    let key = [1, crate::proto::number(&destination)?];
    let routes = entries
        .iter()
        .filter(|it| names("forward", &it.table) && !it.args.is_empty());
    let fitting = routes.filter(|route| route.matches.iter().skip(1).zip(key).all(fits));
    fitting.min_by_key(|route| route.matches.is_empty())?.args[0]
        .try_into()
        .ok()
}

pub fn collision() -> Error {
    Error::Request("by chance, frames would call two keys by one id; make another key file".into())
}
