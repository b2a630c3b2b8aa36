//! The self-test of a running switch. A [`Trial`] is the test for one program: temporary entries,
//! and frames whose outcome is known.

mod ascon;
mod attest;
mod cipher;
mod digest;
mod gateway;
mod in_band;
mod run;

use planecrypt_compiler::{Entry, Function};
use planecrypt_in_band::Keys;
use planecrypt_wire::ethernet;

pub use self::run::{Check, self_test};
use crate::error::random;
use crate::{Connection, Deployment, Error};

/// Ethernet pads a shorter frame to this.
const SHORTEST_FRAME: usize = 60;
/// A locally administered address, which tells a probe's answer from all other traffic.
const DESTINATION: ethernet::Address = [0x02, 0x70, 0x63, 0, 0, 1];

/// Entries to install for a while, and frames to send meanwhile.
pub struct Trial {
    /// A key or a device, under an id that is not in use.
    pub entries: Vec<Entry>,
    /// The frames. For a verifier they are a device's.
    pub probes: Vec<Probe>,
    /// The keys of an in-band dialogue, which comes first.
    channel: Option<Keys>,
}

/// A frame, and what should become of it.
pub struct Probe {
    name: String,
    frame: Vec<u8>,
    fate: Fate,
    /// Whether it goes in by the way that other frames come back.
    is_reversed: bool,
}

type Judge = Box<dyn Fn(&[u8]) -> bool>;

enum Fate {
    /// A frame comes out that this accepts.
    Passes(Judge),
    /// It is counted under this reason, and nothing comes out.
    Dropped(&'static str),
}

impl Trial {
    /// A trial of a deployment's program, which leaves its keys and devices alone.
    pub fn new(deployment: &Deployment, switch: &mut Connection) -> Result<Self, Error> {
        let folder = deployment.folder();
        match folder.program.spec.function {
            Function::Cipher(_) | Function::Described => {
                cipher::trial(folder, free_ids(deployment)?)
            }
            Function::Attest(mode) | Function::Enforce(mode) => attest::trial(folder, mode),
            Function::Digest => digest::trial(folder, None, free_ids(deployment)?),
            Function::Mac(mac) => digest::trial(folder, Some(mac), free_ids(deployment)?),
            Function::Ascon(ascon) => match ascon.aead() {
                Some(suite) => ascon::seal_trial(deployment, switch, ascon, suite),
                None => ascon::hash_trial(folder, ascon),
            },
            Function::Gateway(suite) => gateway::trial(deployment, switch, suite),
            Function::InBand | Function::Cache => in_band::trial(deployment),
            other => Err(Error::Request(format!("{other} has no self-test"))),
        }
    }

    fn of(entries: Vec<Entry>, probes: Vec<Probe>) -> Self {
        Self {
            entries,
            probes,
            channel: None,
        }
    }
}

fn is_answer(frame: &[u8]) -> bool {
    frame.starts_with(&DESTINATION)
}

/// Three key ids that the switch does not use.
fn free_ids(deployment: &Deployment) -> Result<[u16; 3], Error> {
    let in_use = deployment.frame_key_ids()?;
    let free: Vec<u16> = (1..=u16::MAX)
        .rev()
        .filter(|id| !in_use.contains(id))
        .take(3)
        .collect();
    free.try_into()
        .map_err(|_| Error::Request("no key id is free".into()))
}

/// The lengths from `shortest` to `longest` that lie on either side of a row's end.
fn lengths(shortest: usize, longest: usize) -> impl Iterator<Item = usize> {
    (shortest..=longest).filter(move |length| length % 16 < 2 || *length == longest)
}

/// Random bytes for a payload.
fn noise(length: usize) -> Result<Vec<u8>, Error> {
    Ok(random::<251>()?.into_iter().cycle().take(length).collect())
}

/// The bytes of a published vector.
fn bytes<const N: usize>(digits: &str) -> [u8; N] {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).expect("our vectors are well formed");
    bytes
}

impl Probe {
    fn new(name: impl Into<String>, frame: Vec<u8>, fate: Fate) -> Self {
        Self::to(DESTINATION, name, frame, fate)
    }

    fn to(
        destination: ethernet::Address,
        name: impl Into<String>,
        mut frame: Vec<u8>,
        fate: Fate,
    ) -> Self {
        frame[ethernet::DESTINATION].copy_from_slice(&destination);
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        Self {
            name: name.into(),
            frame,
            fate,
            is_reversed: false,
        }
    }

    /// The frame to send.
    pub fn frame(&self) -> &[u8] {
        &self.frame
    }

    /// Whether the frame is for a gateway's sealed port. Its other frames are for a plain one.
    pub fn is_reversed(&self) -> bool {
        self.is_reversed
    }

    /// Whether `out` is what should have left the switch.
    pub fn accepts(&self, out: Option<&[u8]>) -> bool {
        match &self.fate {
            Fate::Passes(judge) => out.is_some_and(judge),
            Fate::Dropped(_) => out.is_none(),
        }
    }
}

impl Fate {
    /// `wanted` comes out, with any padding after it.
    fn becomes(wanted: Vec<u8>) -> Self {
        let start = ethernet::ETHERTYPE.start;
        Self::Passes(Box::new(move |frame| {
            frame.get(start..wanted.len()) == Some(&wanted[start..])
        }))
    }
}
