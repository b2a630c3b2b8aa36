//! The cryptography of the handshake: Noise by the `snow` crate, and the tags on short messages.

use planecrypt_engine::Secret;
use planecrypt_primitives::{HashJob, HmacKey, Kernel, Key};
use planecrypt_wire::link::{AttemptId, Greeting, Message, NOISE_LEN, Offer, Receipt, Tag};
use snow::{Builder, HandshakeState};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::Error;

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const PROLOGUE: &[u8] = b"planecrypt link v1";

impl From<snow::Error> for Error {
    fn from(error: snow::Error) -> Self {
        Self::Handshake(error.to_string())
    }
}

/// Starts handshakes under one pre-shared key.
pub struct Noise {
    psk: Key,
    pub retry_tags: Authenticator,
    pub greeting_tags: Authenticator,
}

impl Noise {
    pub fn new(secret: &Secret) -> Self {
        Self {
            psk: derive(secret, "psk"),
            retry_tags: Authenticator::new(secret, "retry"),
            greeting_tags: Authenticator::new(secret, "greeting"),
        }
    }

    fn builder(&self) -> Result<Builder<'_>, snow::Error> {
        Builder::new(PATTERN.parse()?)
            .prologue(PROLOGUE)?
            .psk(0, self.psk.expose())
    }

    pub fn initiator(&self) -> Result<Exchange, Error> {
        Ok(Exchange(self.builder()?.build_initiator()?))
    }

    pub fn responder(&self) -> Result<Exchange, Error> {
        Ok(Exchange(self.builder()?.build_responder()?))
    }
}

/// One handshake in progress.
pub struct Exchange(HandshakeState);

/// What a handshake gives to one direction.
pub struct DirectionKeys {
    pub frames: Box<Key>,
    pub tags: Authenticator,
}

impl Exchange {
    pub fn write(&mut self, offer: &Offer) -> Result<[u8; NOISE_LEN], Error> {
        let mut message = [0; NOISE_LEN];
        self.0.write_message(&offer.encode(), &mut message)?;
        Ok(message)
    }

    /// The offer, if the message is authentic. A forged one leaves the exchange as it was. Reading
    /// an initiation takes no Diffie-Hellman operation.
    pub fn read(&mut self, message: &[u8; NOISE_LEN]) -> Option<Offer> {
        let mut payload = [0; Offer::LEN];
        self.0.read_message(message, &mut payload).ok()?;
        Offer::parse(&payload)
    }

    /// The keys for sending and for receiving, once both messages have passed.
    pub fn finish(mut self) -> (DirectionKeys, DirectionKeys) {
        let split = Zeroizing::new(self.0.dangerously_get_raw_split());
        let [forward, back] =
            [Secret::new(&split.0), Secret::new(&split.1)].map(|key| DirectionKeys {
                frames: Box::new(derive(&key, "frames")),
                tags: Authenticator::new(&key, "keepalive"),
            });
        if self.0.is_initiator() {
            (forward, back)
        } else {
            (back, forward)
        }
    }
}

fn derive(secret: &Secret, purpose: &str) -> Key {
    secret.derive(&["link", purpose]).0
}

pub fn attempt_id(initiation: &[u8; NOISE_LEN]) -> AttemptId {
    std::array::from_fn(|at| initiation[at])
}

/// Makes and checks the tags of retries, of greetings, or of keepalives and their receipts.
pub struct Authenticator(Box<HmacKey>);

impl Authenticator {
    fn new(secret: &Secret, purpose: &str) -> Self {
        Self(Box::new(HmacKey::new(derive(secret, purpose).expose())))
    }

    fn tag(&self, bytes: &[u8]) -> Tag {
        let mut jobs = [(&*self.0, HashJob::new(bytes))];
        Kernel::SCALAR.hmac(&mut jobs);
        let digest = jobs[0].1.digest();
        std::array::from_fn(|at| digest[at])
    }

    pub fn sign(&self, mut message: Message) -> Message {
        let right = self.tag(message.encode().before_tag());
        if let Message::Retry { tag, .. } | Message::Keepalive { tag, .. } = &mut message {
            *tag = right;
        }
        message
    }

    /// The bytes to send after `keepalive`.
    pub fn sign_receipt(&self, keepalive: &Message, mut receipt: Receipt) -> Vec<u8> {
        receipt.tag = self.tag(receipt.encode_after(keepalive).before_tag());
        receipt.encode_after(keepalive)[keepalive.encode().len()..].into()
    }

    pub fn verifies_receipt(&self, keepalive: &Message, receipt: &Receipt) -> bool {
        receipt
            .tag
            .ct_eq(&self.tag(receipt.encode_after(keepalive).before_tag()))
            .into()
    }

    /// The bytes to send after `message`.
    pub fn sign_greeting(&self, message: &Message, greeting: &Greeting) -> Vec<u8> {
        let bytes = greeting.encode_after(message);
        [&bytes[message.encode().len()..], &self.tag(&bytes)].concat()
    }

    pub fn verifies_greeting(&self, message: &Message, greeting: &Greeting, tag: &Tag) -> bool {
        tag.ct_eq(&self.tag(&greeting.encode_after(message))).into()
    }

    pub fn verifies(&self, message: &Message) -> bool {
        match message {
            Message::Retry { tag, .. } | Message::Keepalive { tag, .. } => {
                tag.ct_eq(&self.tag(message.encode().before_tag())).into()
            }
            _ => false,
        }
    }
}
