//! `switch key` and `switch devices`.

use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use anyhow::{Context, ensure};
use planecrypt_control::{Deployment, KeyFile};
use planecrypt_io::keyfile;

use super::{Place, tell};
use crate::outcome::print;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install a key beside those that the switch has
    Add {
        #[command(flatten)]
        place: Place,
        /// The key file, from `keygen`. It must stay where it is
        #[arg(value_name = "KEYFILE")]
        key: PathBuf,
    },
    /// Install a key, give senders time to change to it, and remove the older ones
    Rotate {
        #[command(flatten)]
        place: Place,
        /// The new key file
        #[arg(value_name = "KEYFILE")]
        key: PathBuf,
        /// How long the old keys stay
        #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
        overlap: Duration,
    },
    /// Remove a key
    Remove {
        #[command(flatten)]
        place: Place,
        /// The key's file, or the id that `switch status` shows
        #[arg(value_name = "KEYFILE|ID")]
        key: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Add { place, key } => add(&mut place.open()?, &key).map(drop),
            Self::Rotate {
                place,
                key,
                overlap,
            } => {
                let mut deployment = place.open()?;
                let new = add(&mut deployment, &key)?;
                let old = ids(&deployment, |key| key.id != new);
                if old.is_empty() {
                    return Ok(());
                }
                // Other commands, and `switch watch`, may work in the meantime.
                drop(deployment);
                tell(format_args!(
                    "the old keys stay for {}",
                    humantime::format_duration(overlap)
                ));
                std::thread::sleep(overlap);
                remove(&mut place.open()?, &old)
            }
            Self::Remove { place, key } => {
                let (mut deployment, file) = (place.open()?, absolute(&key)?);
                let id = key.to_str().and_then(|text| text.parse().ok());
                let is_same = |other: &Path| {
                    other == file
                        || file
                            .canonicalize()
                            .is_ok_and(|it| other.canonicalize().ok() == Some(it))
                };
                let named = ids(&deployment, |key| Some(key.id) == id || is_same(&key.file));
                ensure!(
                    !named.is_empty(),
                    "{} is not one of the keys that `switch status` lists",
                    key.display()
                );
                remove(&mut deployment, &named)
            }
        }
    }
}

fn ids(deployment: &Deployment, is_wanted: impl Fn(&KeyFile) -> bool) -> Vec<u16> {
    deployment
        .plan()
        .keys
        .iter()
        .filter(|key| is_wanted(key))
        .map(|key| key.id)
        .collect()
}

fn add(deployment: &mut Deployment, file: &Path) -> anyhow::Result<u16> {
    warn_if_exposed(file);
    let id = deployment.add_key(file)?;
    print(format_args!("added key {id}")).map(|()| id)
}

fn remove(deployment: &mut Deployment, ids: &[u16]) -> anyhow::Result<()> {
    deployment
        .remove_keys(ids)
        .context("the switch may hold the key until `switch restore` succeeds")?;
    ids.iter()
        .try_for_each(|id| print(format_args!("removed key {id}")))
}

fn warn_if_exposed(file: &Path) {
    if keyfile::is_exposed(file) {
        tell(format_args!(
            "warning: other users can read {}; `chmod 600` it",
            file.display()
        ));
    }
}

#[derive(clap::Args)]
pub struct Devices {
    #[command(flatten)]
    place: Place,
    /// The table, from `fleet table`. It must stay where it is
    #[arg(value_name = "FILE")]
    table: PathBuf,
}

impl Devices {
    pub fn run(self) -> anyhow::Result<()> {
        warn_if_exposed(&self.table);
        let mut deployment = self.place.open()?;
        deployment.set_devices(&self.table)?;
        print(format_args!(
            "the switch holds {} devices",
            deployment.status()?.devices.unwrap_or(0)
        ))
    }
}
