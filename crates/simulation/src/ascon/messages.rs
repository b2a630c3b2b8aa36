//! Single inputs, with any nonce and associated data.

use planecrypt_compiler::{Ascon, Entry, Function, KeyUse, Spec, Target, generate};
use planecrypt_p4sim::Match;
use planecrypt_primitives::{Aead, DIGEST_LEN, Hash, Key, TAG_LEN};
use planecrypt_wire::message::{self, Message};
use planecrypt_wire::sealed;

use crate::keying::short;
use crate::{Error, Simulation};

/// The ciphertext and then the tag, as the program for `target` makes them.
pub fn seal(
    target: Target,
    aead: Aead,
    key: &Key,
    nonce: &[u8],
    ad: &[u8],
    plaintext: &[u8],
) -> Result<Vec<u8>, Error> {
    MessageSwitch::new(target, aead.name())?.seal(key, nonce, ad, plaintext)
}

/// The plaintext of a ciphertext and its tag, or none if the program for `target` finds the tag wrong.
pub fn open(
    target: Target,
    aead: Aead,
    key: &Key,
    nonce: &[u8],
    ad: &[u8],
    sealed: &[u8],
) -> Result<Option<Vec<u8>>, Error> {
    MessageSwitch::new(target, aead.name())?.open(key, nonce, ad, sealed)
}

/// The digest, as the program for `target` makes it.
pub fn hash(target: Target, hash: Hash, data: &[u8]) -> Result<[u8; DIGEST_LEN], Error> {
    MessageSwitch::new(target, hash.name())?.hash(data)
}

/// One algorithm's switch, kept for many inputs.
#[derive(Clone, Debug)]
pub struct MessageSwitch {
    /// The switch itself.
    pub simulation: Simulation,
    ascon: Ascon,
    limit: usize,
}

impl MessageSwitch {
    /// Starts the program for the algorithm with this name.
    pub fn new(target: Target, name: &'static str) -> Result<Self, Error> {
        let ascon = Ascon::named(name).ok_or(Error::NotAscon(name))?;
        let program = generate(&Spec::new(Function::Ascon(ascon), target))?;
        Ok(Self {
            simulation: Simulation::generated(&program)?,
            ascon,
            limit: program.report.max_payload,
        })
    }

    /// As [`seal`].
    pub fn seal(
        &mut self,
        key: &Key,
        nonce: &[u8],
        ad: &[u8],
        plaintext: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let message = Message {
            form: message::PLAINTEXT,
            ad,
            payload: plaintext,
            ..self.keyed(key, nonce)?
        };
        let frame = self.send(message)?;
        Ok([&frame[frame.len() - plaintext.len()..], &frame[sealed::TAG]].concat())
    }

    /// As [`open`].
    pub fn open(
        &mut self,
        key: &Key,
        nonce: &[u8],
        ad: &[u8],
        sealed: &[u8],
    ) -> Result<Option<Vec<u8>>, Error> {
        let Some((payload, &tag)) = sealed.split_last_chunk::<TAG_LEN>() else {
            return Ok(None);
        };
        let message = Message {
            form: message::CIPHERTEXT,
            tag,
            ad,
            payload,
            ..self.keyed(key, nonce)?
        };
        match self.send(message) {
            Ok(frame) => Ok(Some(frame[frame.len() - payload.len()..].to_vec())),
            Err(Error::Dropped(reason)) if reason == "bad_tag" => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// As [`hash`].
    pub fn hash(&mut self, data: &[u8]) -> Result<[u8; DIGEST_LEN], Error> {
        let message = Message {
            form: message::UNHASHED,
            payload: data,
            ..Message::default()
        };
        let frame = self.send(message)?;
        Ok(std::array::from_fn(|index| frame[message::DIGEST][index]))
    }

    /// Installs the key in the place of the last one, and begins a message under it.
    fn keyed(&mut self, key: &Key, nonce: &[u8]) -> Result<Message<'static>, Error> {
        let mut message = Message::default();
        self.ascon
            .aead()
            .ok_or(Error::NotAscon(self.ascon.name()))?
            .nonce(nonce)?;
        message.nonce.copy_from_slice(nonce);
        for purpose in [KeyUse::SealMessage, KeyUse::OpenMessage] {
            let matches = [
                Match::exact(u128::from(message.key_id)),
                Match::exact(purpose as u128),
            ];
            self.simulation.switch.remove("keys", &matches)?;
            self.simulation
                .install(&Entry::ascon_key(message.key_id, purpose, short(key)))?;
        }
        Ok(message)
    }

    fn send(&mut self, mut message: Message<'_>) -> Result<Vec<u8>, Error> {
        let (mode, limit) = (self.ascon.mode(), self.limit);
        let bytes = message.padded_ad_len(mode) + message.payload.len();
        message.form |= self.ascon.number();
        let frame = message.frame(mode).filter(|_| bytes <= limit);
        (self.simulation).pass(&frame.ok_or(Error::TooLong { bytes, limit })?)
    }
}
