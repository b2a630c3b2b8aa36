//! The Rust crates as contenders.

use aegis::aegis128l::Aegis128L;
use ascon_aead::AsconAead128;
use ascon_aead::aead::{AeadInOut, KeyInit};
use planecrypt_bench::{AD, Contender, KEY, Packet};

use crate::{AEGIS_OPEN, AEGIS_SEAL, ASCON_OPEN, ASCON_SEAL, Entry, FORRO, OPEN, SEAL, each};

/// The entries of a crate with ring's API. `$open` is its call that takes a separate tag.
macro_rules! like_ring {
    ($name:literal, $library:ident, $open:expr) => {{
        use $library::aead::{
            AES_128_GCM, Aad, Algorithm, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey,
        };

        let keyed = |algorithm: &'static Algorithm| {
            let key = UnboundKey::new(algorithm, &KEY[..algorithm.key_len()]);
            LessSafeKey::new(key.expect("the key has the algorithm's length"))
        };
        let sealer = |name, algorithm| {
            let key = keyed(algorithm);
            each(name, move |Packet { nonce, data, check }| {
                let nonce = Nonce::assume_unique_for_key(first(&nonce));
                let tag = key.seal_in_place_separate_tag(nonce, Aad::from(&AD), data);
                tag.map(|tag| check[..16].copy_from_slice(tag.as_ref()))
                    .is_ok()
            })
        };
        let opener = |name, algorithm| {
            let key = keyed(algorithm);
            let opener = each(name, move |Packet { nonce, data, check }| {
                let open: fn(&LessSafeKey, Nonce, Aad<&[u8; 24]>, [u8; 16], &mut [u8]) -> bool =
                    $open;
                let nonce = Nonce::assume_unique_for_key(first(&nonce));
                open(&key, nonce, Aad::from(&AD), first(check), data)
            });
            opener.after(sealer(name, algorithm))
        };
        let gcm = concat!($name, " AES-128-GCM");
        [
            Entry::peer(SEAL, sealer($name, &CHACHA20_POLY1305)),
            Entry::peer(OPEN, opener($name, &CHACHA20_POLY1305)),
            Entry::gcm(AEGIS_SEAL, sealer(gcm, &AES_128_GCM)),
            Entry::gcm(AEGIS_OPEN, opener(gcm, &AES_128_GCM)),
        ]
    }};
}

pub fn all() -> Vec<Entry> {
    let mut entries = vec![
        Entry::peer(AEGIS_SEAL, aegis_seal()),
        Entry::peer(AEGIS_OPEN, aegis_open().after(aegis_seal())),
        Entry::peer(ASCON_SEAL, ascon_seal()),
        Entry::peer(ASCON_OPEN, ascon_open().after(ascon_seal())),
        Entry::peer(FORRO, forro()),
    ];
    entries.extend(like_ring!(
        "ring 0.17",
        ring,
        |key, nonce, ad, tag, data| {
            key.open_in_place_separate_tag(nonce, ad, tag.into(), data, 0..)
                .is_ok()
        }
    ));
    #[cfg(feature = "aws-lc")]
    entries.extend(like_ring!(
        "aws-lc-rs 1",
        aws_lc_rs,
        |key, nonce, ad, tag, data| {
            key.open_in_place_separate_tag(nonce, ad, &tag, data)
                .is_ok()
        }
    ));
    entries
}

fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.as_chunks().0[0]
}

const LIBAEGIS: &str = "libaegis (aegis 0.9)";

fn aegis_seal() -> Contender {
    each(LIBAEGIS, |Packet { nonce, data, check }| {
        let cipher = Aegis128L::<16>::new(&first(&KEY), &first(&nonce));
        check[..16].copy_from_slice(&cipher.encrypt_in_place(data, &AD));
        true
    })
}

fn aegis_open() -> Contender {
    each(LIBAEGIS, |Packet { nonce, data, check }| {
        let cipher = Aegis128L::<16>::new(&first(&KEY), &first(&nonce));
        cipher.decrypt_in_place(data, &first(check), &AD).is_ok()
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
