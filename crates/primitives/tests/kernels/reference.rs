//! The modes as their specifications give them: one message, a byte at a time, nothing clever.
//! For AEGIS and Poly1305 the reference is another project's crate.

use aegis::aegis128l::Aegis128L;
use planecrypt_primitives::rounds::ascon::{Mode, permute};
use planecrypt_primitives::{Aead, Stream};
use poly1305::universal_hash::KeyInit;

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_le_bytes(*word))
}

fn initial_state(cipher: Stream, key: &[u8], position: &[u8]) -> [u32; 16] {
    let layout = cipher.core().layout();
    let mut state = [0; 16];
    let places = layout
        .key
        .into_iter()
        .chain(layout.position)
        .chain(layout.constant);
    for (place, word) in places.zip(
        words(key)
            .chain(words(position))
            .chain(layout.constant_words),
    ) {
        state[place] = word;
    }
    state
}

fn permuted(cipher: Stream, mut state: [u32; 16]) -> [u32; 16] {
    (0..cipher.rounds()).for_each(|index| cipher.core().round(&mut state, index));
    state
}

pub fn block(cipher: Stream, state: &[u8]) -> Vec<u8> {
    let state: [u32; 16] = words(state).collect::<Vec<_>>().try_into().unwrap();
    let sums = state
        .into_iter()
        .zip(permuted(cipher, state))
        .map(|(a, b)| a.wrapping_add(b));
    sums.flat_map(u32::to_le_bytes).collect()
}

pub fn xor(cipher: Stream, key: &[u8], nonce: &[u8], counter: u64, data: &[u8]) -> Vec<u8> {
    if nonce.len() == 24 {
        let layout = cipher.core().layout();
        let state = permuted(cipher, initial_state(cipher, key, &nonce[..16]));
        let places = layout.constant.into_iter().chain(layout.position);
        let subkey: Vec<u8> = places
            .flat_map(|place| state[place].to_le_bytes())
            .collect();
        return xor(cipher, &subkey, &nonce[16..], counter, data);
    }
    let stream = (0..).flat_map(|index| {
        let position = [&(counter + index).to_le_bytes()[..16 - nonce.len()], nonce].concat();
        block(
            cipher,
            initial_state(cipher, key, &position)
                .map(u32::to_le_bytes)
                .as_flattened(),
        )
    });
    data.iter()
        .zip(stream)
        .map(|(byte, stream)| byte ^ stream)
        .collect()
}

/// The ciphertext, then the tag.
pub fn seal(aead: Aead, key: &[u8], nonce: &[u8], ad: &[u8], data: &[u8]) -> Vec<u8> {
    if aead == Aead::Aegis128L {
        let peer = Aegis128L::<16>::new(key.try_into().unwrap(), nonce.try_into().unwrap());
        let mut sealed = data.to_vec();
        let tag = peer.encrypt_in_place(&mut sealed, ad);
        return [&sealed[..], &tag].concat();
    }
    let Some(cipher) = aead.stream() else {
        let mode = if aead == Aead::Ascon128V12 {
            Mode::AEAD_V12
        } else {
            Mode::AEAD128
        };
        return ascon_seal(mode, key, nonce, ad, data);
    };
    let ciphertext = xor(cipher, key, nonce, 1, data);
    let mut message = Vec::new();
    for part in [ad, &ciphertext] {
        message.extend(part);
        message.resize(message.len().next_multiple_of(16), 0);
    }
    message.extend(
        [ad.len(), data.len()]
            .map(|len| (len as u64).to_le_bytes())
            .as_flattened(),
    );
    [
        &ciphertext[..],
        &poly1305(&xor(cipher, key, nonce, 0, &[0; 32]), &message),
    ]
    .concat()
}

pub fn poly1305(key: &[u8], message: &[u8]) -> [u8; 16] {
    poly1305::Poly1305::new_from_slice(key)
        .unwrap()
        .compute_unpadded(message)
        .into()
}

struct Sponge(Mode, [u64; 5]);

impl Sponge {
    /// XORs `bytes` in from byte `start` on, and gives those bytes of the state afterwards.
    fn xor(&mut self, start: usize, bytes: &[u8]) -> Vec<u8> {
        let xor_byte = |(at, &byte): (usize, &u8)| {
            let shift = 8 * if self.0.big_endian {
                7 - at % 8
            } else {
                at % 8
            };
            self.1[at / 8] ^= u64::from(byte) << shift;
            (self.1[at / 8] >> shift) as u8
        };
        (start..).zip(bytes).map(xor_byte).collect()
    }

    /// Absorbs `input` and its padding, permuting between blocks, and gives its ciphertext.
    fn duplex(&mut self, input: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        for (index, block) in [input, &[self.0.padding()]]
            .concat()
            .chunks(self.0.rate)
            .enumerate()
        {
            if index > 0 {
                permute(&mut self.1, self.0.block_rounds);
            }
            output.extend(self.xor(0, block));
        }
        output[..input.len()].to_vec()
    }
}

fn ascon_seal(mode: Mode, key: &[u8], nonce: &[u8], ad: &[u8], data: &[u8]) -> Vec<u8> {
    let mut sponge = Sponge(mode, [mode.iv, 0, 0, 0, 0]);
    sponge.xor(8, &[key, nonce].concat());
    permute(&mut sponge.1, 12);
    sponge.xor(24, key);
    if !ad.is_empty() {
        sponge.duplex(ad);
        permute(&mut sponge.1, mode.block_rounds);
    }
    sponge.1[4] ^= mode.domain_separator();
    let ciphertext = sponge.duplex(data);
    sponge.xor(mode.rate, key);
    permute(&mut sponge.1, 12);
    [ciphertext, sponge.xor(24, key)].concat()
}

pub fn ascon_hash(mode: Mode, data: &[u8]) -> Vec<u8> {
    let mut sponge = Sponge(mode, [mode.iv, 0, 0, 0, 0]);
    permute(&mut sponge.1, 12);
    sponge.duplex(data);
    let squeeze = |_| {
        permute(&mut sponge.1, 12);
        sponge.xor(0, &[0; 8])
    };
    (0..4).flat_map(squeeze).collect()
}
