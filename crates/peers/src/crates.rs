//! The Rust crates as contenders.

use ascon_aead::AsconAead128;
use ascon_aead::aead::{AeadInOut, KeyInit};
use planecrypt_bench::{AD, Contender, KEY, Packet};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::{ASCON_OPEN, ASCON_SEAL, Entry, FORRO, OPEN, SEAL, each};

pub fn all() -> Vec<Entry> {
    vec![
        Entry::peer(SEAL, ring_seal()),
        Entry::peer(OPEN, ring_open().after(ring_seal())),
        Entry::peer(ASCON_SEAL, ascon_seal()),
        Entry::peer(ASCON_OPEN, ascon_open().after(ascon_seal())),
        Entry::peer(FORRO, forro()),
    ]
}

fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.as_chunks().0[0]
}

fn ring_key() -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &KEY).expect("the key has 32 bytes"))
}

fn ring_seal() -> Contender {
    let key = ring_key();
    each("ring 0.17", move |Packet { nonce, data, check }| {
        let tag = key.seal_in_place_separate_tag(
            Nonce::assume_unique_for_key(first(&nonce)),
            Aad::from(&AD),
            data,
        );
        tag.map(|tag| check[..16].copy_from_slice(tag.as_ref()))
            .is_ok()
    })
}

fn ring_open() -> Contender {
    let key = ring_key();
    each("ring 0.17", move |Packet { nonce, data, check }| {
        let (nonce, tag) = (
            Nonce::assume_unique_for_key(first(&nonce)),
            first::<16>(check).into(),
        );
        key.open_in_place_separate_tag(nonce, Aad::from(&AD), tag, data, 0..)
            .is_ok()
    })
}

fn ascon_seal() -> Contender {
    let key = AsconAead128::new(&first(&KEY).into());
    each("ascon-aead 0.6", move |Packet { nonce, data, check }| {
        let tag = key.encrypt_inout_detached(&first(&nonce).into(), &AD, data.into());
        tag.map(|tag| check[..16].copy_from_slice(&tag)).is_ok()
    })
}

fn ascon_open() -> Contender {
    let key = AsconAead128::new(&first(&KEY).into());
    each("ascon-aead 0.6", move |Packet { nonce, data, check }| {
        key.decrypt_inout_detached(
            &first(&nonce).into(),
            &AD,
            data.into(),
            &first(check).into(),
        )
        .is_ok()
    })
}

fn forro() -> Contender {
    each("forro 0.1", |packet| {
        // The crate's nonce begins in the counter's high word.
        let mut nonce = [0; 12];
        nonce[4..].copy_from_slice(&packet.nonce[..8]);
        forro::Forro14::new(&KEY, &nonce)
            .xor_in_place(packet.data)
            .is_ok()
    })
}
