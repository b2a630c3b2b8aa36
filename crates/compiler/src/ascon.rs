//! The Ascon programs: their settings, and the entries that a controller installs in them.

use std::fmt;

use planecrypt_primitives::rounds::ascon::Mode;
use planecrypt_primitives::{Aead, Hash};
use planecrypt_wire::ethernet::{self, Address};
use planecrypt_wire::{message, sealed};

use crate::spec::within;
use crate::{Entry, Error, Match, Spec, Target};

/// How far behind its sender's newest frame a frame may be, and still be sure to open.
pub const REPLAY_WINDOW: usize = 256;
/// The senders that a switch can admit at once.
pub const SENDERS: usize = 256;

/// An algorithm of the Ascon family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ascon {
    /// Ascon-AEAD128 (NIST SP 800-232).
    Aead128,
    /// Ascon-128 of version 1.2.
    AeadV12,
    /// Ascon-Hash256 (NIST SP 800-232).
    Hash256,
    /// Ascon-Hash of version 1.2.
    HashV12,
}

impl Ascon {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::Aead128, Self::AeadV12, Self::Hash256, Self::HashV12];

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Aead128 => Aead::AsconAead128.name(),
            Self::AeadV12 => Aead::Ascon128V12.name(),
            Self::Hash256 => Hash::AsconHash256.name(),
            Self::HashV12 => Hash::AsconHashV12.name(),
        }
    }

    /// The algorithm with this name, if it is an Ascon.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|ascon| ascon.name().eq_ignore_ascii_case(name))
    }

    /// The suite, unless this is a hash.
    pub const fn aead(self) -> Option<Aead> {
        match self {
            Self::Aead128 => Some(Aead::AsconAead128),
            Self::AeadV12 => Some(Aead::Ascon128V12),
            Self::Hash256 | Self::HashV12 => None,
        }
    }

    /// The parameters of the mode.
    pub const fn mode(self) -> Mode {
        match self {
            Self::Aead128 => Mode::AEAD128,
            Self::AeadV12 => Mode::AEAD_V12,
            Self::Hash256 => Mode::HASH256,
            Self::HashV12 => Mode::HASH_V12,
        }
    }

    /// The low four bits of a frame's first byte after the ethertype.
    pub fn number(self) -> u8 {
        match self.aead() {
            Some(suite) => sealed::suite_number(suite),
            None if self == Self::Hash256 => message::ASCON_HASH256,
            None => message::ASCON_HASH_V12,
        }
    }
}

impl fmt::Display for Ascon {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What an installed key may be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyUse {
    /// Sealing frames, under the switch's own nonces.
    Seal,
    /// Opening sealed frames.
    Open,
    /// Sealing messages. Their sender picks the nonce, so whoever can send one can break the key.
    SealMessage,
    /// Opening messages, with no check for replays.
    OpenMessage,
}

pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_be_bytes(word))
}

pub(crate) fn address(address: Address) -> u128 {
    address
        .iter()
        .fold(0, |number, &byte| number << 8 | u128::from(byte))
}

impl Entry {
    /// Installs an Ascon key. It may be removed at any time: frames in flight carry their key.
    pub fn ascon_key(key_id: u16, purpose: KeyUse, key: &[u8; 16]) -> Self {
        Self::new(
            "keys",
            &[key_id.into(), purpose as u128],
            "load_key",
            words(key),
        )
    }

    /// Lets an Ascon program seal the frames that arrive in `pipe` (always 0 on v1model).
    ///
    /// `stream_id` must be freshly random for each pipe, and each time that the switch starts.
    pub fn ascon_stream(pipe: u8, stream_id: &[u8; 12]) -> Self {
        Self::new(
            "streams",
            &[pipe.into()],
            "use_stream",
            words(stream_id).chain([0]),
        )
    }

    /// Lets an Ascon program open a sender's frames. `slot` is below [`SENDERS`], and new or zeroed.
    pub fn ascon_sender(key_id: u16, stream_id: &[u8; 12], slot: u8) -> Self {
        let key: Vec<u128> = [key_id.into()]
            .into_iter()
            .chain(words(stream_id).map(u128::from))
            .collect();
        Self::new(
            "senders",
            &key,
            "known_sender",
            [u32::from(slot) * REPLAY_WINDOW as u32],
        )
    }

    /// Makes an Ascon program seal every ordinary frame, and send it by `port` to the first of `addresses`.
    pub fn ascon_route(port: u16, key_id: u16, addresses: [Address; 2]) -> Self {
        let mut entry = Self::new(
            "forward",
            &[],
            "seal_and_send",
            [port.into(), key_id.into()],
        );
        entry.matches = vec![Match::Any, Match::Ternary { value: 1, mask: 1 }, Match::Any];
        entry.args.extend(addresses.map(address));
        entry
    }

    /// The argument that names the key to seal under, if this entry is a route or a port that seals.
    pub fn sealing_key_id(&mut self) -> Option<&mut u128> {
        match self.action.rsplit('.').next()? {
            "seal_and_send" => self.args.get_mut(1),
            "to_sealed" => self.args.get_mut(0),
            _ => None,
        }
    }

    /// Makes the in-band channel take requests for `epoch`, which is freshly random and not 0.
    pub fn in_band_epoch(epoch: u64) -> [Self; 2] {
        let words = [(epoch >> 32) as u32, epoch as u32];
        [
            Self::new("epochs", &[], "announce", words),
            Self::new("epochs", &words.map(u128::from), "current", []),
        ]
    }

    /// Makes a trigger from `trigger_port` send a sealed copy by `port`, to a switch in `epoch`.
    pub fn in_band_peer(trigger_port: u16, port: u16, key_id: u16, epoch: u64) -> Self {
        let args = [
            port.into(),
            key_id.into(),
            (epoch >> 32) as u32,
            epoch as u32,
        ];
        Self::new("peers", &[trigger_port.into()], "send_copy", args)
    }

    /// Sends the in-band channel's replies for `client` by `port`.
    pub fn in_band_client(client: Address, port: u16) -> Self {
        Self::new("clients", &[address(client)], "reply", [port.into()])
    }
}

impl Spec {
    pub(crate) fn ascon_rounds(&self) -> Result<usize, Error> {
        let most = if self.target == Target::Tofino { 3 } else { 4 };
        within(
            "the rounds a pass",
            self.rounds_per_pass.unwrap_or(most),
            1,
            most,
        )
    }

    pub(crate) fn ascon_payload(&self) -> Result<usize, Error> {
        // A Tofino's containers must hold all the bytes that the parser passes over, and at the most
        // they hold little else.
        let (usual, most) = if self.target == Target::Tofino {
            (144, 336)
        } else {
            (384, 384)
        };
        within(
            "the longest payload",
            self.max_payload.unwrap_or(usual),
            ethernet::HEADER_LEN,
            most,
        )
    }

    pub(crate) fn ascon_ports(&self) -> Result<Vec<u16>, Error> {
        let ports = self.ports()?;
        if ports.iter().any(|port| port >> 7 != ports[0] >> 7) {
            return Err(Error::Inapplicable(
                "each pipe has its own registers, so Ascon's recirculation ports must share a pipe",
            ));
        }
        Ok(ports)
    }
}
