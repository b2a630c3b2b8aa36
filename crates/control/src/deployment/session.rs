//! The keys of a switch that seals hosts' frames, which last until it restarts.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use planecrypt_compiler::{Entry, KeyUse, Match};
use planecrypt_engine::{Direction, SealKey, Secret};
use planecrypt_io::keyfile;
use planecrypt_primitives::Aead;
use planecrypt_program::files::Description;

use super::start::Start;
use super::{KeyFile, Sealing};
use crate::schema::names;
use crate::{Error, files, keying};

/// The port that a frame seems to arrive by once v1model has recirculated it.
const V1MODEL_LOOP: u16 = 510;
/// Where the hosts' key files are, in a program's folder.
pub const FOLDER: &str = "sessions";
/// Key ids have 16 bits, and with many more keys no label would keep them all apart.
pub const MOST_KEYS: usize = 64;
/// The outer addresses of a frame that the default route seals.
const ADDRESSES: [[u8; 6]; 2] = [[0xff; 6], [2, 0, 0, 0, 0, 1]];
/// No key seals under this id, so the switch drops what a route sends to it.
pub const NO_KEY: u16 = 0;

/// What one key file gives a switch until it restarts.
pub struct Session<'a> {
    source: &'a KeyFile,
    secret: Secret,
    pub seal: SealKey,
    pub open: SealKey,
}

impl<'a> Session<'a> {
    pub fn new(suite: Aead, source: &'a KeyFile, secret: &Secret, start: &Start) -> Self {
        let (key, _) = secret.derive(&["switch", "start", &hex::encode(start.label)]);
        let secret = Secret::new(key.expose());
        let directions = match source.direction.unwrap_or_default() {
            Sealing::Forward => [Direction::Forward, Direction::Reverse],
            Sealing::Reverse => [Direction::Reverse, Direction::Forward],
            Sealing::Stored => [Direction::Stored; 2],
        };
        let [seal, open] = directions.map(|direction| secret.seal_key(suite, direction));
        Self {
            source,
            secret,
            seal,
            open,
        }
    }

    pub fn entries(&self) -> [Entry; 2] {
        [
            keying::ascon_entry(&self.seal, KeyUse::Seal),
            keying::ascon_entry(&self.open, KeyUse::Open),
        ]
    }

    /// Writes the hosts' key file. One that is right is left alone, for whoever watches it.
    pub fn publish(&self, folder: &Path) -> Result<(), Error> {
        let path = path(folder, &self.source.file);
        if keyfile::read(&path).is_ok_and(|old| old == self.secret) {
            return Ok(());
        }
        let parent = folder.join(FOLDER);
        fs::create_dir_all(&parent).map_err(|error| Error::file(&parent, error))?;
        files::write(&path, &keyfile::encode(&self.secret))
    }
}

/// Where hosts find the session key that comes from `key_file`.
pub fn path(folder: &Path, key_file: &Path) -> PathBuf {
    folder
        .join(FOLDER)
        .join(key_file.file_name().unwrap_or_default())
}

/// Deletes the session key that comes from `key_file`.
pub fn withdraw(folder: &Path, key_file: &Path) -> Result<(), Error> {
    let path = path(folder, key_file);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::file(&path, error)),
        _ => Ok(()),
    }
}

/// Routes that seal every ordinary frame under the oldest key, but for those that the program has
/// just opened, which come back by a recirculation port.
pub fn default_routes(port: u16, program: &Description) -> Vec<Entry> {
    let sealing = Entry::ascon_route(port, 0, ADDRESSES);
    let opened = |&from: &u16| {
        let mut route = sealing.clone();
        route.matches[0] = Match::Ternary {
            value: from.into(),
            mask: 0x1ff,
        };
        (route.action, route.args) = ("send".into(), vec![port.into()]);
        route
    };
    let loop_ports = match &program.recirculation_ports[..] {
        _ if !program.route_opened => &[],
        [] => &[V1MODEL_LOOP][..],
        ports => ports,
    };
    let mut routes: Vec<_> = loop_ports.iter().map(opened).collect();
    routes.push(sealing);
    routes
}

pub fn seals(entry: &Entry) -> bool {
    names("seal_and_send", &entry.action)
}

/// Routes name a key by its id in the plan, or the oldest by 0. Frames carry the session key's id
/// instead.
pub fn translate_routes(entries: &mut [Entry], sessions: &[Session<'_>]) {
    for id in entries.iter_mut().filter_map(Entry::sealing_key_id) {
        let named = sessions
            .iter()
            .find(|it| [0, it.source.id.into()].contains(id));
        *id = named.map_or(NO_KEY, |it| it.seal.id).into();
    }
}
