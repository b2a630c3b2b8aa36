//! Batches of mixed lengths and keys, with every lane remainder, against the reference.

use hmac::{KeyInit, Mac};
use planecrypt_primitives::rounds::Core;
use planecrypt_primitives::rounds::ascon::Mode;
use planecrypt_primitives::{Aead, AeadJob, Hash, HashJob, HmacKey, Key, Stream, StreamJob};
use planecrypt_testkit::{bytes, rng};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use sha2::{Digest, Sha256};

use crate::{kernels, reference};

struct Packet {
    key: usize,
    nonce: Vec<u8>,
    ad: Vec<u8>,
    data: Vec<u8>,
}

struct Batch {
    keys: Vec<Key>,
    packets: Vec<Packet>,
}

impl Batch {
    fn of_lengths(rng: &mut impl Rng, nonce_len: usize, lengths: Vec<usize>) -> Self {
        let keys = (0..3).map(|_| Key::new(rng.random())).collect();
        let same_start = bytes(rng, nonce_len);
        let packet = |len| {
            // Neighbours often share a key and most of a nonce, as the frames of a stream do.
            let mut nonce = if rng.random() {
                same_start.clone()
            } else {
                bytes(rng, nonce_len)
            };
            rng.fill_bytes(&mut nonce[nonce_len - 4..]);
            let ad_len = [0, 8, 16, 24, rng.random_range(0..200)][rng.random_range(0..5)];
            Packet {
                key: rng.random_range(0..3),
                nonce,
                ad: bytes(rng, ad_len),
                data: bytes(rng, len),
            }
        };
        Self {
            keys,
            packets: lengths.into_iter().map(packet).collect(),
        }
    }

    fn data(&self) -> Vec<Vec<u8>> {
        self.packets
            .iter()
            .map(|packet| packet.data.clone())
            .collect()
    }

    fn aead_jobs<'a>(
        &'a self,
        aead: Aead,
        data: &'a mut [Vec<u8>],
    ) -> impl Iterator<Item = AeadJob<'a>> {
        self.packets.iter().zip(data).map(move |(packet, data)| {
            AeadJob::new(
                &self.keys[packet.key],
                aead.nonce(&packet.nonce).unwrap(),
                &packet.ad,
                data,
            )
        })
    }
}

fn batches(seed: u64, nonce_len: usize) -> Vec<Batch> {
    let rng = &mut rng(seed);
    let mut shapes = vec![
        (0..=200).collect(),
        (0..56).collect(),
        vec![64; 33],
        vec![1500; 9],
        vec![9000, 1, 4096, 2049],
    ];
    for count in (0..=18).chain([31, 65]) {
        let longest = *[20, 150, 700, 2200].choose(rng).unwrap();
        shapes.push((0..count).map(|_| rng.random_range(0..longest)).collect());
    }
    shapes
        .into_iter()
        .map(|lengths| Batch::of_lengths(rng, nonce_len, lengths))
        .collect()
}

#[test]
fn stream_ciphers_match_the_reference_across_counter_carries() {
    let rng = &mut rng(0);
    for (seed, &cipher) in (0..).zip(Stream::ALL) {
        let nonce_len = match (cipher.is_extended(), cipher.core(), seed % 2) {
            (true, ..) => 24,
            (false, Core::ChaCha, 0) => 12,
            _ => 8,
        };
        for batch in batches(seed, nonce_len) {
            let counter = |packet: &Packet| {
                let blocks = packet.data.len().div_ceil(64).max(1) as u64;
                let (last_32, last_64) = ((1 << 32) - blocks, u64::MAX - blocks + 1);
                let carries = (1 << 32) - rng.random_range(0..=blocks);
                let choices = [0, 1, last_32, last_64, carries];
                *choices[..if nonce_len == 12 { 3 } else { 5 }]
                    .choose(rng)
                    .unwrap()
            };
            let counters: Vec<_> = batch.packets.iter().map(counter).collect();
            let inputs = || {
                batch
                    .packets
                    .iter()
                    .zip(&counters)
                    .map(|(p, &counter)| (&batch.keys[p.key], p, counter))
            };
            let expected: Vec<_> = inputs()
                .map(|(key, p, counter)| {
                    reference::xor(cipher, key.expose(), &p.nonce, counter, &p.data)
                })
                .collect();
            for kernel in kernels() {
                let mut data = batch.data();
                let mut jobs: Vec<_> = inputs()
                    .zip(&mut data)
                    .map(|((key, p, counter), data)| {
                        StreamJob::new(cipher, key, &p.nonce, counter, data).unwrap()
                    })
                    .collect();
                kernel.xor(cipher, &mut jobs);
                assert!(
                    data == expected,
                    "{cipher} on {kernel}, {} packets",
                    data.len()
                );
            }
        }
    }
}

#[test]
fn raw_blocks_match_the_reference() {
    let rng = &mut rng(1);
    for cipher in [Stream::ChaCha12, Stream::Forro14] {
        for count in [0, 1, 7, 8, 9, 16, 31, 32, 33, 70] {
            let states: Vec<[u8; 64]> = (0..count).map(|_| rng.random()).collect();
            let expected: Vec<_> = states
                .iter()
                .flat_map(|state| reference::block(cipher, state))
                .collect();
            for kernel in kernels() {
                let mut blocks = states.clone();
                kernel.blocks(cipher, &mut blocks);
                assert!(
                    blocks.as_flattened() == expected,
                    "{cipher} on {kernel}, {count} states"
                );
            }
        }
    }
}

#[test]
fn aeads_match_the_reference_and_open_only_what_is_authentic() {
    let rng = &mut rng(2);
    for (seed, &aead) in (100..).zip(Aead::ALL) {
        for batch in batches(seed, aead.nonce_len()) {
            let seal = |p: &Packet| {
                reference::seal(
                    aead,
                    &batch.keys[p.key].expose()[..aead.key_len()],
                    &p.nonce,
                    &p.ad,
                    &p.data,
                )
            };
            let expected: Vec<_> = batch.packets.iter().map(seal).collect();
            for kernel in kernels() {
                let mut data = batch.data();
                let mut jobs: Vec<_> = batch.aead_jobs(aead, &mut data).collect();
                kernel.seal(aead, &mut jobs);
                let mut tags: Vec<_> = jobs.iter().map(AeadJob::tag).collect();
                let sealed: Vec<_> = data
                    .iter()
                    .zip(&tags)
                    .map(|(data, tag)| [&data[..], tag].concat())
                    .collect();
                assert!(
                    sealed == expected,
                    "{aead} on {kernel}, {} packets",
                    data.len()
                );

                let honest: Vec<_> = tags.iter().map(|_| rng.random_ratio(3, 4)).collect();
                for (tag, _) in tags.iter_mut().zip(&honest).filter(|(_, honest)| !**honest) {
                    tag[rng.random_range(0..16)] ^= 1 << rng.random_range(0..8);
                }
                let mut jobs: Vec<_> = batch
                    .aead_jobs(aead, &mut data)
                    .zip(tags)
                    .map(|(job, tag)| job.with_tag(tag))
                    .collect();
                kernel.open(aead, &mut jobs);
                assert_eq!(
                    jobs.iter().map(AeadJob::is_authentic).collect::<Vec<_>>(),
                    honest,
                    "{aead} on {kernel}"
                );
                for (index, data) in data.iter().enumerate() {
                    match honest[index] {
                        true => assert!(*data == batch.packets[index].data, "{aead} on {kernel}"),
                        false => assert!(
                            sealed[index].starts_with(data) || data.iter().all(|&byte| byte == 0)
                        ),
                    }
                }
            }
        }
    }
}

#[test]
fn hashes_match_the_reference() {
    for (seed, &hash) in (200..).zip(Hash::ALL) {
        for data in batches(seed, 4).iter().map(Batch::data) {
            let digest = |data: &Vec<u8>| match hash {
                Hash::Sha256 => Sha256::digest(data).to_vec(),
                Hash::AsconHash256 => reference::ascon_hash(Mode::HASH256, data),
                _ => reference::ascon_hash(Mode::HASH_V12, data),
            };
            let expected: Vec<_> = data.iter().map(digest).collect();
            for kernel in kernels() {
                let mut jobs: Vec<_> = data.iter().map(|data| HashJob::new(data)).collect();
                kernel.hash(hash, &mut jobs);
                assert!(
                    jobs.iter()
                        .map(HashJob::digest)
                        .collect::<Vec<_>>()
                        .iter()
                        .eq(expected.iter().map(|d| &d[..])),
                    "{hash} on {kernel}"
                );
            }
        }
    }
}

#[test]
fn hmac_matches_the_hmac_crate_for_keys_of_any_length() {
    for batch in batches(300, 4) {
        let keys: Vec<_> = batch
            .packets
            .iter()
            .map(|packet| HmacKey::new(&packet.ad))
            .collect();
        for kernel in kernels() {
            let mut jobs: Vec<_> = keys
                .iter()
                .zip(&batch.packets)
                .map(|(key, p)| (key, HashJob::new(&p.data)))
                .collect();
            kernel.hmac(&mut jobs);
            for ((_, job), packet) in jobs.iter().zip(&batch.packets) {
                let mac = hmac::Hmac::<Sha256>::new_from_slice(&packet.ad)
                    .unwrap()
                    .chain_update(&packet.data);
                let mut expected: [u8; 32] = mac.finalize().into_bytes().into();
                assert!(
                    job.matches(&expected),
                    "{kernel}, {} bytes",
                    packet.data.len()
                );
                expected[packet.data.len() % 32] ^= 4;
                assert!(!job.matches(&expected));
            }
        }
    }
}

#[test]
fn poly1305_carries_at_the_extremes() {
    let rng = &mut rng(3);
    for _ in 0..3000 {
        // Bytes of nearly all ones or all zeros make the sums that lie next to the modulus.
        let mut extreme = |len: usize| -> Vec<u8> {
            let rows = (0..len.div_ceil(16)).flat_map(|_| {
                let near = rng.random_range(0..6);
                [near, u128::MAX - near, rng.random()][rng.random_range(0..3)].to_le_bytes()
            });
            rows.take(len).collect()
        };
        let key = extreme(32);
        let len = [16, 32, 48, 47, 400][usize::from(key[0] ^ key[16]) % 5];
        let message = extreme(len);
        for kernel in kernels() {
            let tag = kernel.poly1305(&Key::new(key[..].try_into().unwrap()), &message);
            assert_eq!(
                tag,
                reference::poly1305(&key, &message),
                "{kernel}, key {key:02x?}"
            );
        }
    }
}
