//! `fleet serve --switch`: the fleet's controller keeps its verifiers' devices in step.

use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, ensure};
use planecrypt_compiler::Function;
use planecrypt_control::{Deployment, Watcher};
use planecrypt_fleet::store::{Location, Store};
use planecrypt_fleet::{DEFAULT_VERIFIER, export_table};
use planecrypt_io::{Access, Output};

use super::keys::warn_of_overflow;
use super::watch::Log;
use crate::outcome::warn;

/// Shorter than a round's patience, so a retry finds a device that the first attempt did not.
const INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[group(id = "switch_verifiers")]
pub struct Verifiers {
    /// A verifier that is a switch, after `switch load DIR`: keep its devices in step, and restore
    /// it when it restarts. Repeat it for each
    #[arg(long = "switch", value_name = "[VERIFIER=]DIR")]
    switches: Vec<String>,
}

impl Verifiers {
    /// Gives each switch its devices, and follows the store on a thread of its own from then on.
    pub fn follow(&self, location: &Location) -> anyhow::Result<()> {
        for spec in &self.switches {
            let (name, folder) = spec.split_once('=').unwrap_or((DEFAULT_VERIFIER, spec));
            let table = Table::install(Store::open(location)?, name, folder.as_ref());
            let (table, folder) = (
                table.with_context(|| format!("--switch {spec}"))?,
                PathBuf::from(folder),
            );
            let watcher = Watcher::new(&folder)?;
            std::thread::Builder::new().spawn(move || table.follow(watcher, &folder))?;
        }
        Ok(())
    }
}

/// A verifier's devices, in a file that the switch's plan names.
struct Table {
    store: Store,
    verifier: String,
    file: PathBuf,
    /// How much of the store's history the file has.
    cursor: Option<i64>,
}

impl Table {
    fn install(mut store: Store, verifier: &str, folder: &Path) -> anyhow::Result<Self> {
        let mut deployment = Deployment::open(folder)?;
        let function = deployment.folder().program().spec.function;
        ensure!(
            matches!(function, Function::Attest(_)),
            "{function} is not a verifier"
        );
        let room = deployment.rollout_room().map(u32::try_from).transpose()?;
        store.set_rollout_room(verifier, room)?;
        let mut table = Self {
            store,
            verifier: verifier.to_owned(),
            file: absolute(folder.join("fleet-devices.json"))?,
            cursor: None,
        };
        if table.update()? == Some(0) {
            warn(format_args!(
                "warning: verifier {verifier:?} has no enrolled device yet"
            ));
        }
        // A switch that has been given the file before may be away now.
        if deployment.plan().devices.as_ref() != Some(&table.file) {
            deployment.set_devices(&table.file)?;
        }
        warn_of_overflow(&deployment)?;
        Ok(table)
    }

    fn follow(mut self, mut watcher: Watcher, folder: &Path) {
        let (mut store_log, mut switch_log) = (Log::new(&self.file), Log::new(folder));
        loop {
            match self.update() {
                Ok(_) => store_log.clear(),
                Err(error) => store_log.complain(format!("{error:#}")),
            }
            switch_log.note(watcher.step(INTERVAL));
        }
    }

    /// Writes the file if the store has changed, and then gives the number of devices.
    fn update(&mut self) -> anyhow::Result<Option<usize>> {
        let mut cursor = self.cursor.unwrap_or(0);
        loop {
            match self.store.changes(&self.verifier, cursor)?.cursor {
                next if next == cursor => break,
                next => cursor = next,
            }
        }
        if self.cursor == Some(cursor) {
            return Ok(None);
        }
        let mut output = Output::create(&self.file, Access::Private)?;
        let count = export_table(&mut self.store, &self.verifier, &mut output)?;
        output.commit()?;
        self.cursor = Some(cursor);
        Ok(Some(count))
    }
}
