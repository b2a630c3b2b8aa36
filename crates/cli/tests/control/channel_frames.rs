//! Random traffic for the in-band channel and the cache.

use planecrypt_compiler::{Entry, KeyUse};
use planecrypt_engine::{Frame, HEADROOM, SealKey, Sealer};
use planecrypt_primitives::{Aead, Kernel, Key};
use planecrypt_wire::channel::{Code, Kind, Message, Operation};
use planecrypt_wire::query;
use rand::{Rng, RngExt};

const EPOCH: u64 = 0x0123_4567_89ab_cdef;
const KEY_ID: u16 = 0xfff0;
const KEY: [u8; 32] = [7; 32];
/// Few enough that operations meet what others wrote.
const ROWS: u16 = 4;

/// A key and an epoch, and a peer at port 2 for triggers from port 0.
pub fn entries() -> Vec<Entry> {
    let keys = [KeyUse::Seal, KeyUse::Open].map(|it| Entry::ascon_key(KEY_ID, it, &[7; 16]));
    [
        &keys[..],
        &Entry::in_band_epoch(EPOCH),
        &[Entry::in_band_peer(0, 2, KEY_ID, EPOCH)],
    ]
    .concat()
}

/// Requests in and out of order, copies, triggers and queries, for a switch that has just started.
pub fn frames(random: &mut impl Rng) -> Vec<Vec<u8>> {
    let key = SealKey {
        suite: Aead::AsconAead128,
        id: KEY_ID,
        key: Key::new(KEY),
    };
    let (mut sealer, mut commits) = (Sealer::new(Kernel::best(), key).unwrap(), 0);
    let mut frame = |turn: u32| {
        let mut message = Message {
            reply_key: KEY_ID,
            slot: random.random_range(0..3),
            epoch: EPOCH,
            sequence: commits,
            ticket: random.random(),
            operations: std::array::from_fn(|_| Operation {
                code: Code::ALL[random.random_range(0..3)],
                row: random.random_range(0..ROWS),
                word: random.random_range(1..3),
            }),
            ..Message::default()
        };
        match turn % 10 {
            0 => message.epoch += 1,
            1 => message.sequence ^= 1,
            2 => (message.kind, message.sequence) = (Kind::Copy, random.random_range(0..20)),
            3 => message.kind = Kind::Trigger,
            4 | 5 => {
                return query::get(random.random_range(0..ROWS), random.random_range(1..3)).into();
            }
            _ => commits += 1,
        }
        let inner = message.frame([2, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1]);
        if message.kind == Kind::Trigger {
            return inner.into();
        }
        let mut buffer = [&[0; HEADROOM][..], &inner].concat();
        let mut frames = [Frame::new(&mut buffer, HEADROOM..HEADROOM + inner.len())];
        sealer.seal(&mut frames);
        frames[0].bytes().unwrap().to_vec()
    };
    (0..60).map(&mut frame).collect()
}
