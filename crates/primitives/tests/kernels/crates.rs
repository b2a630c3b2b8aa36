//! Random inputs against implementations that share no code with ours.

use ascon_hash::Digest;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use chacha20poly1305::aead::{AeadInOut, KeyInit};
use planecrypt_primitives::{Aead, Hash, Stream};
use planecrypt_testkit::{bytes, rng};
use rand::RngExt;

use crate::{hash, kernels, open, seal, xor};

/// A key, 24 bytes for a nonce, associated data and a message.
fn cases(seed: u64) -> impl Iterator<Item = ([u8; 32], [u8; 24], Vec<u8>, Vec<u8>)> {
    let mut rng = rng(seed);
    (0..40).map(move |_| {
        let (ad_len, len) = (rng.random_range(0..40), rng.random_range(0..1600));
        (
            rng.random(),
            rng.random(),
            bytes(&mut rng, ad_len),
            bytes(&mut rng, len),
        )
    })
}

fn check_stream<C: KeyIvInit + StreamCipher + StreamCipherSeek>(cipher: Stream, nonce_len: usize) {
    for (key, nonce, ad, data) in cases(1) {
        let (nonce, counter, mut expected) =
            (&nonce[..nonce_len], 1000 * ad.len() as u64, data.clone());
        let mut peer = C::new_from_slices(&key, nonce).unwrap();
        peer.seek(64 * counter);
        peer.apply_keystream(&mut expected);
        for &kernel in kernels() {
            assert!(
                xor(kernel, cipher, &key, nonce, counter, &data) == expected,
                "{cipher} on {kernel}"
            );
        }
    }
}

fn check_aead<A: KeyInit + AeadInOut>(aead: Aead) {
    for (key, nonce, ad, data) in cases(2) {
        let (key, nonce, mut expected) = (
            &key[..aead.key_len()],
            &nonce[..aead.nonce_len()],
            data.clone(),
        );
        let peer = A::new_from_slice(key).unwrap();
        let tag = peer.encrypt_inout_detached(
            nonce.try_into().unwrap(),
            &ad,
            expected.as_mut_slice().into(),
        );
        expected.extend(tag.unwrap());
        for &kernel in kernels() {
            assert!(
                seal(kernel, aead, key, nonce, &ad, &data) == expected,
                "{aead} on {kernel}"
            );
            assert!(open(kernel, aead, key, nonce, &ad, &expected).as_ref() == Some(&data));
        }
    }
}

#[test]
fn chacha() {
    check_stream::<chacha20::ChaCha8>(Stream::ChaCha8, 12);
    check_stream::<chacha20::ChaCha12>(Stream::ChaCha12, 12);
    check_stream::<chacha20::ChaCha20>(Stream::ChaCha20, 12);
    check_stream::<chacha20::ChaCha20Legacy>(Stream::ChaCha20, 8);
    check_stream::<chacha20::XChaCha20>(Stream::XChaCha20, 24);
}

fn check_forro<const ROUNDS: usize>(ciphers: [Stream; 2]) {
    for (key, nonce, _, data) in cases(3) {
        // The crate's nonce begins in the counter's high word.
        let (nonce, mut expected) = (nonce.first_chunk().unwrap(), data.clone());
        let counter = u64::from(u32::from_le_bytes(*nonce.first_chunk().unwrap())) << 32;
        forro::Forro::<ROUNDS>::new(&key, nonce)
            .xor_in_place(&mut expected)
            .unwrap();
        for (&kernel, cipher) in kernels()
            .iter()
            .flat_map(|kernel| ciphers.map(|cipher| (kernel, cipher)))
        {
            assert!(
                xor(kernel, cipher, &key, &nonce[4..], counter, &data) == expected,
                "{cipher} on {kernel}"
            );
        }
    }
}

#[test]
fn forro_and_xote() {
    check_forro::<6>([Stream::Forro6, Stream::Xote6]);
    check_forro::<10>([Stream::Forro10, Stream::Xote10]);
    check_forro::<14>([Stream::Forro14, Stream::Xote14]);
}

#[test]
fn aeads() {
    check_aead::<chacha20poly1305::ChaCha20Poly1305>(Aead::ChaCha20Poly1305);
    check_aead::<chacha20poly1305::XChaCha20Poly1305>(Aead::XChaCha20Poly1305);
    check_aead::<ascon_aead::AsconAead128>(Aead::AsconAead128);
}

#[test]
fn ascon_hash256() {
    for (.., data) in cases(4) {
        for &kernel in kernels() {
            assert_eq!(
                hash(kernel, Hash::AsconHash256, &data),
                ascon_hash::AsconHash256::digest(&data)[..]
            );
        }
    }
}
