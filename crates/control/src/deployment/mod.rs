//! A program's folder, tied to the switch that runs it.
//!
//! Every change edits the [`Plan`] and then brings the switch into line with it, so mending a
//! switch after a restart is no different from setting it up.

mod devices;
mod plan;
mod watch;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{self, Path, PathBuf};

use planecrypt_compiler::{Entry, Function};
use planecrypt_io::keyfile;
use planecrypt_switch::read_entries;
use serde::Serialize;

pub use self::plan::{KeyFile, Plan};
pub use self::watch::{Event, Watcher};
use crate::keying::{self, Keyed};
use crate::{Changed, Error, Folder, Switch};

/// A program's folder and its plan. While one is open, others for the same folder wait.
#[derive(Debug)]
pub struct Deployment {
    folder: Folder,
    plan: Plan,
    _lock: File,
}

/// What a switch holds and has dropped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// How many keys it holds, if its program takes keys.
    pub keys: Option<usize>,
    /// How many devices it knows, if it is a verifier.
    pub devices: Option<usize>,
    /// The frames dropped since the program was loaded, by reason.
    pub drops: BTreeMap<String, u64>,
}

/// All that a plan's files hold. They are read before the switch is touched.
struct Wanted {
    entries: Vec<Entry>,
    keys: Vec<Entry>,
    devices: Vec<Entry>,
}

impl Deployment {
    /// Loads the program in `folder` on the plan's switch, in place of any other, and fills its
    /// tables. The keys and devices of an earlier plan in that folder are kept.
    pub fn load(folder: &Path, mut plan: Plan) -> Result<Self, Error> {
        let lock = lock(folder)?;
        let earlier = Plan::read(folder)?;
        let mut deployment = Self::new(folder, plan.clone(), lock)?;
        if let Some(earlier) = earlier {
            // The folder may now hold another program, which derives other keys or none.
            for KeyFile { file, .. } in earlier.keys {
                let key = keying::key(
                    &deployment.folder.program,
                    &keyfile::read(folder.join(&file))?,
                );
                plan.keys
                    .extend(key.map(|key| KeyFile { id: key.id, file }));
            }
            plan.devices = plan
                .devices
                .or(earlier.devices.filter(|_| deployment.is_verifier()));
        }
        deployment.plan = plan;
        let wanted = deployment.wanted()?;
        let mut switch = Switch::connect(&deployment.plan.endpoint)?;
        if !deployment.plan.attached {
            switch.load(&deployment.folder)?;
        }
        deployment.fill(&mut switch, &wanted)?;
        deployment.plan.write(folder)?;
        Ok(deployment)
    }

    /// Opens a folder whose program has been loaded.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let lock = lock(folder)?;
        let missing = || {
            Error::file(
                &Plan::path(folder),
                "not found; run `planecrypt switch load` first",
            )
        };
        Self::new(folder, Plan::read(folder)?.ok_or_else(missing)?, lock)
    }

    fn new(path: &Path, plan: Plan, lock: File) -> Result<Self, Error> {
        let mut folder = Folder::open(path)?;
        folder.compiled = plan.compiled.as_ref().map(|compiled| path.join(compiled));
        Ok(Self {
            folder,
            plan,
            _lock: lock,
        })
    }

    /// The program.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// What the switch should hold.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Connects to the switch, and changes nothing. It must run the program.
    pub fn connect(&self) -> Result<Switch, Error> {
        let switch = Switch::connect(&self.plan.endpoint)?;
        self.check_program(&switch).map(|()| switch)
    }

    /// Brings the switch into line with the plan, under fresh nonce seeds. One that has lost its
    /// program gets it back; one that runs another is left alone.
    pub fn restore(&self) -> Result<Switch, Error> {
        let wanted = self.wanted()?;
        keying::check_reusable(&wanted.entries)?;
        let mut switch = Switch::connect(&self.plan.endpoint)?;
        if !switch.has_program() && !self.plan.attached {
            switch.load(&self.folder)?;
        }
        self.check_program(&switch)?;
        self.fill(&mut switch, &wanted).map(|()| switch)
    }

    /// Installs the key that `file` holds beside the others, as the newest, and gives its id.
    pub fn add_key(&mut self, file: &Path) -> Result<u16, Error> {
        if file.exists() && !file.is_file() {
            return Err(Error::file(
                file,
                "it must be a regular file, to be read again after a restart",
            ));
        }
        let new = self.derive(file)?;
        if let Some(old) = self.plan.keys.iter().find(|old| old.id == new.id)
            && self
                .derive(&self.folder.path.join(&old.file))
                .is_ok_and(|old| old.id == new.id && old.entries != new.entries)
        {
            let other = old.file.display();
            return Err(Error::file(
                file,
                format_args!("by chance its key has the id of {other}'s; make another"),
            ));
        }
        let file = absolute(file)?;
        self.change(|plan| {
            plan.keys.retain(|old| old.id != new.id);
            plan.keys.push(KeyFile { id: new.id, file });
        })?;
        Ok(new.id)
    }

    /// Removes keys. They leave the plan even if the switch is away, and so never return.
    pub fn remove_keys(&mut self, ids: &[u16]) -> Result<(), Error> {
        self.plan.keys.retain(|key| !ids.contains(&key.id));
        self.plan.write(&self.folder.path)?;
        self.restore().map(drop)
    }

    /// Makes a verifier hold the devices in `file`, from `fleet table`, and no others.
    pub fn set_devices(&mut self, file: &Path) -> Result<(), Error> {
        let file = absolute(file)?;
        self.change(|plan| plan.devices = Some(file))
    }

    /// Reads the switch's tables and counters.
    pub fn status(&self) -> Result<Status, Error> {
        let mut switch = self.connect()?;
        let key_table = keying::key_tables(&self.folder.program).pop();
        Ok(Status {
            keys: key_table
                .map(|table| switch.entry_count(&table))
                .transpose()?,
            devices: self
                .is_verifier()
                .then(|| switch.entry_count("devices"))
                .transpose()?,
            drops: switch.drops(&self.folder.description.drop_reasons)?,
        })
    }

    /// What frames call the switch's keys, oldest first.
    pub(crate) fn key_ids(&self) -> Result<Vec<u16>, Error> {
        Ok(self.plan.keys.iter().map(|key| key.id).collect())
    }

    /// Edits the plan, and keeps the edit only if the switch takes it.
    fn change(&mut self, edit: impl FnOnce(&mut Plan)) -> Result<(), Error> {
        let before = self.plan.clone();
        edit(&mut self.plan);
        let result = self
            .restore()
            .and_then(|_| self.plan.write(&self.folder.path));
        if let Err(error) = &result {
            self.plan = before;
            if matches!(error, Error::Refused(_)) {
                let _ = self.restore();
            }
        }
        result
    }

    fn check_program(&self, switch: &Switch) -> Result<(), Error> {
        let cause = match switch.has_program() {
            true if self.plan.attached || switch.runs(&self.folder) => return Ok(()),
            true => {
                "it runs another program than the folder's; `planecrypt switch load` replaces that"
            }
            false if self.plan.attached => "it has no program to attach to",
            false => "it has no program; `planecrypt switch restore` loads it again",
        };
        Err(Error::Switch {
            address: self.plan.endpoint.address.clone(),
            cause: cause.into(),
        })
    }

    fn is_verifier(&self) -> bool {
        matches!(self.folder.program.spec.function, Function::Attest(_))
    }

    fn derive(&self, file: &Path) -> Result<Keyed, Error> {
        let keyless = || {
            Error::Request(format!(
                "key files are for the ciphers and digest, not for {}",
                self.folder.program.spec.function
            ))
        };
        keying::key(&self.folder.program, &keyfile::read(file)?).ok_or_else(keyless)
    }

    fn wanted(&self) -> Result<Wanted, Error> {
        let place = |file: &PathBuf| self.folder.path.join(file);
        let mut keys = Vec::new();
        for KeyFile { id, file } in &self.plan.keys {
            let key = self.derive(&place(file))?;
            if key.id != *id {
                let advice = format!(
                    "it no longer holds key {id}; put that back, or `switch key remove` it"
                );
                return Err(Error::file(file, advice));
            }
            keys.extend(key.entries);
        }
        let entries = self
            .plan
            .entries
            .as_ref()
            .map(|file| read_entries(&place(file)));
        let devices = self
            .plan
            .devices
            .as_ref()
            .map(|file| devices::entries(&self.folder.program, &place(file)));
        Ok(Wanted {
            entries: entries.transpose()?.unwrap_or_default(),
            keys,
            devices: devices.transpose()?.unwrap_or_default(),
        })
    }

    /// Seeds come first, so that no key is ever used with a seed from before a restart.
    fn fill(&self, switch: &mut Switch, wanted: &Wanted) -> Result<(), Error> {
        switch.install(&keying::seeds(&self.folder.program)?)?;
        switch
            .driver
            .set_up_recirculation(&self.folder, self.plan.loopback_gbps)?;
        let tables = keying::key_tables(&self.folder.program);
        switch.replace(
            &tables.iter().map(String::as_str).collect::<Vec<_>>(),
            &wanted.keys,
            Changed::Reinserted,
        )?;
        if self.is_verifier() {
            switch.replace(&devices::TABLES, &wanted.devices, Changed::InPlace)?;
        }
        for (group, ports) in &self.plan.groups {
            switch.set_group(*group, ports)?;
        }
        switch.install(&wanted.entries)
    }
}

fn lock(folder: &Path) -> Result<File, Error> {
    let locked = File::open(folder).and_then(|handle| handle.lock().map(|()| handle));
    locked.map_err(|error| Error::file(folder, error))
}

fn absolute(file: &Path) -> Result<PathBuf, Error> {
    path::absolute(file).map_err(|error| Error::file(file, error))
}
