//! A sealed frame: a whole inner frame, encrypted and authenticated.

use std::ops::Range;

use planecrypt_primitives::{Aead, Nonce, TAG_LEN};

use crate::{ethernet, read};

/// IEEE 802's first ethertype for local use.
pub const ETHERTYPE: u16 = 0x88b5;
/// The version of this layout.
pub const VERSION: u8 = 1;

/// The version in the high four bits, and the suite's number in the low four.
pub const VERSION_AND_SUITE: usize = 14;
/// Which of the receiver's keys sealed the frame.
pub const KEY_ID: Range<usize> = 15..17;
/// The inner frame's link type, as capture files number them.
pub const LINK_TYPE: Range<usize> = 17..19;
/// The inner frame's length. Whatever follows that many bytes of ciphertext is padding.
pub const LENGTH: Range<usize> = 19..22;
/// The sender's random identity.
pub const STREAM_ID: Range<usize> = 22..34;
/// The frame's number in its stream, from 0.
pub const COUNTER: Range<usize> = 34..38;
/// The AEAD's tag.
pub const TAG: Range<usize> = 38..54;
/// The AEAD's associated data.
pub const ASSOCIATED_DATA: Range<usize> = VERSION_AND_SUITE..LENGTH.end;
/// The nonce of Ascon and AEGIS; see [`Header::nonce`] for the other suites'.
pub const NONCE: Range<usize> = STREAM_ID.start..COUNTER.end;
/// The bytes before the ciphertext, the outer Ethernet header included.
pub const HEADER_LEN: usize = TAG.end;
/// The longest inner frame.
pub const MAX_INNER_LEN: usize = (1 << 24) - 1;

/// The suites, in the order of their numbers from 1. Number 0 marks a link's own messages.
const SUITES: &[Aead] = &[
    Aead::ChaCha20Poly1305,
    Aead::XChaCha20Poly1305,
    Aead::XForro14Poly1305,
    Aead::AsconAead128,
    Aead::Ascon128V12,
    Aead::Aegis128L,
];

/// A suite's number on the wire.
#[inline]
pub fn suite_number(suite: Aead) -> u8 {
    SUITES
        .iter()
        .position(|&listed| listed == suite)
        .map_or(0, |index| index as u8 + 1)
}

/// The suite with that number on the wire.
#[inline]
pub fn suite(number: u8) -> Option<Aead> {
    SUITES.get(usize::from(number).checked_sub(1)?).copied()
}

/// Why bytes are not a sealed frame that this version can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseError {
    /// The ethertype is another, or missing.
    NotSealed,
    /// The frame ends before its header or its ciphertext does.
    Truncated,
    /// The version is not [`VERSION`].
    UnknownVersion,
    /// The suite's number is not assigned.
    UnknownSuite,
}

/// The fields between the ethertype and the tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The AEAD.
    pub suite: Aead,
    /// See [`KEY_ID`].
    pub key_id: u16,
    /// See [`LINK_TYPE`].
    pub link_type: u16,
    /// See [`LENGTH`]. At most [`MAX_INNER_LEN`].
    pub inner_len: usize,
    /// See [`STREAM_ID`].
    pub stream_id: [u8; 12],
    /// See [`COUNTER`].
    pub counter: u32,
}

impl Header {
    /// Reads the header, and checks that `frame` holds all the ciphertext that it announces.
    #[inline]
    pub fn parse(frame: &[u8]) -> Result<Self, ParseError> {
        if ethernet::ethertype(frame) != Some(ETHERTYPE) {
            return Err(ParseError::NotSealed);
        }
        let first = *frame.get(VERSION_AND_SUITE).ok_or(ParseError::Truncated)?;
        if first >> 4 != VERSION {
            return Err(ParseError::UnknownVersion);
        }
        let suite = suite(first & 0xf).ok_or(ParseError::UnknownSuite)?;
        let (header, ciphertext) = frame
            .split_at_checked(HEADER_LEN)
            .ok_or(ParseError::Truncated)?;
        let [high, middle, low] = read(header, LENGTH);
        let inner_len = u32::from_be_bytes([0, high, middle, low]) as usize;
        if ciphertext.len() < inner_len {
            return Err(ParseError::Truncated);
        }
        Ok(Self {
            suite,
            key_id: u16::from_be_bytes(read(header, KEY_ID)),
            link_type: u16::from_be_bytes(read(header, LINK_TYPE)),
            inner_len,
            stream_id: read(header, STREAM_ID),
            counter: u32::from_be_bytes(read(header, COUNTER)),
        })
    }

    /// Writes the ethertype and these fields, and leaves the addresses and the tag.
    #[inline]
    pub fn write(&self, header: &mut [u8; HEADER_LEN]) {
        header[ethernet::ETHERTYPE].copy_from_slice(&ETHERTYPE.to_be_bytes());
        // Whole words, since stores are what a short frame's sealing waits for.
        let field =
            |place: Range<usize>, value: u64| value << (8 * (ASSOCIATED_DATA.end - place.end));
        let form = VERSION << 4 | suite_number(self.suite);
        let associated = field(VERSION_AND_SUITE..KEY_ID.start, form.into())
            | field(KEY_ID, self.key_id.into())
            | field(LINK_TYPE, self.link_type.into())
            | field(LENGTH, (self.inner_len & MAX_INNER_LEN) as u64);
        header[ASSOCIATED_DATA].copy_from_slice(&associated.to_be_bytes());
        header[NONCE].copy_from_slice(&self.stream_and(self.counter).to_le_bytes());
    }

    /// The stream id and then `counter`, in memory order.
    #[inline]
    fn stream_and(&self, counter: u32) -> u128 {
        let (first, rest) = (read(&self.stream_id, 0..8), read(&self.stream_id, 8..12));
        let last = u64::from(u32::from_le_bytes(rest)) | u64::from(counter.swap_bytes()) << 32;
        u128::from(u64::from_le_bytes(first)) | u128::from(last) << 64
    }

    /// The AEAD that computes the frame: the suite's own, except that ChaCha20-Poly1305 needs a
    /// subkey for each stream, and takes it the way that XChaCha20-Poly1305 does.
    #[inline]
    pub fn aead(suite: Aead) -> Aead {
        if suite == Aead::ChaCha20Poly1305 {
            Aead::XChaCha20Poly1305
        } else {
            suite
        }
    }

    /// The nonce of [`aead`](Self::aead): the stream id, then the counter. In a 24-byte nonce
    /// eight zeros stand between them, so that all the frames of a stream share one subkey.
    #[inline]
    pub fn nonce(&self) -> Nonce {
        let [middle, last] = match self.suite.stream() {
            Some(_) => [0, self.counter],
            None => [self.counter, 0],
        };
        let mut nonce = [0; 24];
        nonce[..16].copy_from_slice(&self.stream_and(middle).to_le_bytes());
        nonce[16..].copy_from_slice(&u64::from(last).to_be_bytes());
        Nonce::new(nonce)
    }
}

/// The tag in a frame's header.
#[inline]
pub fn tag(header: &[u8; HEADER_LEN]) -> [u8; TAG_LEN] {
    read(header, TAG)
}
