//! A message: one input for a switch's Ascon program, which sends it on with the result in it.
//!
//! It has a [sealed frame](crate::sealed)'s ethertype and layout, but any nonce and any associated
//! data. That data lies between the header and the payload, padded as Ascon pads it, and its
//! length is where a sealed frame has its link type. A hash writes its digest over the nonce and
//! the tag.

use std::ops::Range;

use planecrypt_primitives::rounds::ascon::Mode;

use crate::ethernet;
use crate::sealed::{self, HEADER_LEN};

/// The forms, which stand where a sealed frame has its version. Another layout would take others.
pub const FORM: usize = sealed::VERSION_AND_SUITE;
/// To be hashed.
pub const UNHASHED: u8 = 0xb0;
/// Hashed.
pub const HASHED: u8 = 0xc0;
/// To be sealed, or opened and found authentic.
pub const PLAINTEXT: u8 = 0xd0;
/// Sealed, or to be opened.
pub const CIPHERTEXT: u8 = 0xe0;
/// A frame that is recirculating in a switch, and is never seen outside it.
pub const LOOP_MARKER: u8 = 0xf0;

/// Ascon-Hash256, where an AEAD has its suite's number.
pub const ASCON_HASH256: u8 = 1;
/// Ascon-Hash of version 1.2.
pub const ASCON_HASH_V12: u8 = 2;

/// The bytes of associated data, with its padding.
pub const AD_LENGTH: Range<usize> = sealed::LINK_TYPE;
/// A hash's result.
pub const DIGEST: Range<usize> = sealed::NONCE.start..sealed::TAG.end;

/// The contents of a message.
#[derive(Clone, Copy, Debug, Default)]
pub struct Message<'a> {
    /// A form, with the algorithm's number in the low four bits.
    pub form: u8,
    /// Which of the switch's keys to use.
    pub key_id: u16,
    /// The AEAD's nonce.
    pub nonce: [u8; 16],
    /// The tag to check.
    pub tag: [u8; 16],
    /// The associated data.
    pub ad: &'a [u8],
    /// What to seal, open or hash.
    pub payload: &'a [u8],
}

impl Message<'_> {
    /// The bytes that the associated data takes in the frame.
    pub fn padded_ad_len(&self, mode: Mode) -> usize {
        match self.ad.len() {
            0 => 0,
            len => (len + 1).next_multiple_of(mode.rate),
        }
    }

    /// The frame, without addresses; or none if a length does not fit in 16 bits.
    pub fn frame(&self, mode: Mode) -> Option<Vec<u8>> {
        let ad_len = u16::try_from(self.padded_ad_len(mode)).ok()?;
        let len = u16::try_from(self.payload.len()).ok()?;
        let mut frame = vec![0; HEADER_LEN];
        frame[ethernet::ETHERTYPE].copy_from_slice(&sealed::ETHERTYPE.to_be_bytes());
        frame[FORM] = self.form;
        frame[sealed::KEY_ID].copy_from_slice(&self.key_id.to_be_bytes());
        frame[AD_LENGTH].copy_from_slice(&ad_len.to_be_bytes());
        frame[sealed::LENGTH][1..].copy_from_slice(&len.to_be_bytes());
        frame[sealed::NONCE].copy_from_slice(&self.nonce);
        frame[sealed::TAG].copy_from_slice(&self.tag);
        frame.extend(self.ad);
        frame.push(mode.padding());
        frame.resize(HEADER_LEN + usize::from(ad_len), 0);
        frame.extend(self.payload);
        Some(frame)
    }
}
