//! Encrypts and decrypts the payloads of Ethernet frames, without authentication.

use std::collections::HashSet;

use arrayvec::ArrayVec;
use planecrypt_primitives::{Kernel, Stream, StreamJob};
use planecrypt_wire::cipher::{HEADER_LEN, Header};
use planecrypt_wire::ethernet;

use crate::sequence::Sequence;
use crate::{CipherKey, DropReason, Frame, NoRandomness, Secret};

/// The bytes that encryption adds to a frame, beside up to 15 of padding.
pub const CIPHER_OVERHEAD: usize = HEADER_LEN - ethernet::HEADER_LEN;

const ADDRESSES_LEN: usize = ethernet::SOURCE.end;

/// One sender of cipher frames, with a random stream id of its own.
#[derive(Debug)]
pub struct Encrypter {
    kernel: Kernel,
    key: CipherKey,
    sequence: Sequence,
}

impl Encrypter {
    /// A new sender.
    pub fn new(kernel: Kernel, key: CipherKey) -> Result<Self, NoRandomness> {
        Ok(Self {
            kernel,
            key,
            sequence: Sequence::new()?,
        })
    }

    /// Encrypts each frame in place. It grows by [`CIPHER_OVERHEAD`] bytes at its front,
    /// and its payload is padded to a multiple of 16 bytes.
    pub fn encrypt(&mut self, frames: &mut [Frame<'_>]) {
        for frames in frames.chunks_mut(Kernel::BATCH) {
            let mut headers = ArrayVec::<_, { Kernel::BATCH }>::new();
            for frame in frames.iter_mut() {
                headers.push(
                    self.add_header(frame)
                        .map_err(|reason| frame.drop_for(reason))
                        .ok(),
                );
            }
            xor(self.kernel, &self.key, frames, &headers);
        }
    }

    fn add_header(&mut self, frame: &mut Frame<'_>) -> Result<Header, DropReason> {
        let clear = Header::for_frame(ethernet_bytes(frame)?, self.key.algorithm, self.key.id)?;
        pad(frame, clear.padded_len() - usize::from(clear.payload_len))?;
        let start = frame.range.start - CIPHER_OVERHEAD;
        let (mut nonce, counter) = self.sequence.take().map_err(|_| DropReason::NoNonce)?;
        for (byte, count) in nonce[8..].iter_mut().zip(counter.to_be_bytes()) {
            *byte ^= count;
        }
        let header = Header {
            is_clear: false,
            nonce,
            ..clear
        };
        move_addresses(frame, start);
        header.write(
            frame.buffer[start..]
                .first_chunk_mut()
                .expect("the frame has just grown"),
        );
        Ok(header)
    }
}

/// A receiver of cipher frames. It cannot tell whether a frame was changed on the way.
#[derive(Clone, Debug)]
pub struct Decrypter {
    kernel: Kernel,
    keys: Vec<CipherKey>,
}

impl Decrypter {
    /// A receiver with these keys. Of several with one cipher and id, it uses the first.
    pub fn new(kernel: Kernel, mut keys: Vec<CipherKey>) -> Self {
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert((key.algorithm, key.id)));
        Self { kernel, keys }
    }

    /// A receiver with the secret's key for every cipher.
    pub fn for_secret(kernel: Kernel, secret: &Secret) -> Self {
        Self::new(
            kernel,
            Stream::ALL
                .iter()
                .map(|&cipher| secret.cipher_key(cipher))
                .collect(),
        )
    }

    /// Decrypts each frame in place, and takes its cipher header out.
    pub fn decrypt(&self, frames: &mut [Frame<'_>]) {
        for frames in frames.chunks_mut(Kernel::BATCH) {
            let mut headers = ArrayVec::<_, { Kernel::BATCH }>::new();
            for frame in frames.iter_mut() {
                headers.push(
                    self.read_header(frame)
                        .map_err(|reason| frame.drop_for(reason))
                        .ok(),
                );
            }
            for key in &self.keys {
                if headers.iter().flatten().any(|header| names(header, key)) {
                    xor(self.kernel, key, frames, &headers);
                }
            }
            for (frame, header) in frames.iter_mut().zip(headers) {
                let Some(header) = header else { continue };
                frame.range.end = frame.range.start + HEADER_LEN + usize::from(header.payload_len);
                move_addresses(frame, frame.range.start + CIPHER_OVERHEAD);
                let ethertype = &mut frame.buffer[frame.range.clone()][ethernet::ETHERTYPE];
                ethertype.copy_from_slice(&header.inner_ethertype.to_be_bytes());
            }
        }
    }

    fn read_header(&self, frame: &Frame<'_>) -> Result<Header, DropReason> {
        let header = Header::parse(ethernet_bytes(frame)?)?;
        if header.is_clear {
            return Err(DropReason::NotEncrypted);
        }
        self.keys
            .iter()
            .any(|key| names(&header, key))
            .then_some(header)
            .ok_or(DropReason::UnknownKey)
    }
}

/// Appends `zeros`, and leaves room for the header. A frame at its buffer's end moves forward.
fn pad(frame: &mut Frame<'_>, zeros: usize) -> Result<(), DropReason> {
    let shift = (frame.range.end + zeros).saturating_sub(frame.buffer.len());
    if frame.range.start < shift + CIPHER_OVERHEAD {
        return Err(DropReason::NoRoom);
    }
    let (start, end) = (frame.range.start - shift, frame.range.end - shift);
    if shift > 0 {
        frame.buffer.copy_within(frame.range.clone(), start);
    }
    frame.buffer[end..end + zeros].fill(0);
    frame.range = start..end + zeros;
    Ok(())
}

fn names(header: &Header, key: &CipherKey) -> bool {
    (header.algorithm, header.key_id) == (key.algorithm, key.id)
}

fn ethernet_bytes<'a>(frame: &'a Frame<'_>) -> Result<&'a [u8], DropReason> {
    let bytes = frame.bytes()?;
    (frame.link_type == ethernet::LINK_TYPE)
        .then_some(bytes)
        .ok_or(DropReason::NotEthernet)
}

fn move_addresses(frame: &mut Frame<'_>, start: usize) {
    frame
        .buffer
        .copy_within(frame.range.start..frame.range.start + ADDRESSES_LEN, start);
    frame.range.start = start;
}

/// XORs the key stream into the payload of each cipher frame whose header names `key`.
fn xor(kernel: Kernel, key: &CipherKey, frames: &mut [Frame<'_>], headers: &[Option<Header>]) {
    let mut jobs = ArrayVec::<_, { Kernel::BATCH }>::new();
    for (frame, header) in frames.iter_mut().zip(headers) {
        let Some(header) = header.filter(|header| names(header, key)) else {
            continue;
        };
        let payload = &mut frame.buffer[frame.range.start + HEADER_LEN..][..header.padded_len()];
        let [a, b, c, d, short @ ..] = header.nonce;
        let mut long = [0; 24];
        long[..12].copy_from_slice(&header.nonce);
        let (nonce, counter) = match key.algorithm.is_extended() {
            true => (&long[..], 0),
            false => (
                &short[..],
                u64::from(u32::from_le_bytes([a, b, c, d])) << 32,
            ),
        };
        let job = StreamJob::new(key.algorithm, &key.key, nonce, counter, payload);
        jobs.push(job.expect("the nonce suits the cipher, and 64 KiB cannot overflow its counter"));
    }
    kernel.xor(key.algorithm, &mut jobs);
}
