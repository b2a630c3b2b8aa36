//! Turns frames into sealed frames.

use std::ops::Range;

use arrayvec::ArrayVec;
use planecrypt_primitives::{Aead, AeadJob, Kernel, Nonce};
use planecrypt_wire::ethernet::{self, Address};
use planecrypt_wire::sealed::{self, HEADER_LEN, Header};

use crate::sequence::Sequence;
use crate::{DropReason, Frame, NoRandomness, SealKey};

/// One sender, with a random stream id of its own. Give each thread one, and after a `fork`
/// make a new one: a copy would repeat its nonces.
#[derive(Debug)]
pub struct Sealer {
    kernel: Kernel,
    key: SealKey,
    sequence: Sequence,
    /// The destination and the source.
    addresses: [Address; 2],
}

impl Sealer {
    /// A sender whose outer frames go from 02:00:00:00:00:01 to 02:00:00:00:00:02.
    pub fn new(kernel: Kernel, key: SealKey) -> Result<Self, NoRandomness> {
        Ok(Self::of(kernel, key, Sequence::new()?))
    }

    /// A sender whose stream id a link has drawn and told to its peer. No other sender under this
    /// key may ever have that id.
    #[doc(hidden)]
    pub fn in_stream(kernel: Kernel, key: SealKey, stream_id: [u8; 12]) -> Self {
        Self::of(kernel, key, Sequence::named(stream_id))
    }

    fn of(kernel: Kernel, key: SealKey, sequence: Sequence) -> Self {
        Self {
            kernel,
            key,
            sequence,
            addresses: [[2, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, 1]],
        }
    }

    /// Sets the outer frames' addresses, which the tag does not cover.
    pub fn set_addresses(&mut self, destination: Address, source: Address) {
        self.addresses = [destination, source];
    }

    /// Seals each frame in place. It grows by [`sealed::HEADER_LEN`] bytes at its front.
    pub fn seal(&mut self, frames: &mut [Frame<'_>]) {
        self.seal_lent(
            frames,
            #[inline(always)]
            |frame, headers| {
                if frame.dropped.is_some() {
                    return None;
                }
                match headers.add(frame.buffer, frame.range.clone(), frame.link_type) {
                    Ok(pending) => {
                        frame.range.start -= HEADER_LEN;
                        (frame.link_type, frame.verified) = (ethernet::LINK_TYPE, None);
                        Some(pending)
                    }
                    Err(reason) => {
                        frame.dropped = Some(reason);
                        None
                    }
                }
            },
        );
    }

    /// Likewise, for frames that the caller describes in its own way. `lend` gives each its header.
    #[doc(hidden)]
    #[inline(always)]
    pub fn seal_lent<'a, T>(
        &mut self,
        frames: &'a mut [T],
        mut lend: impl FnMut(&'a mut T, &mut Headers<'_>) -> Option<Pending<'a>>,
    ) {
        let mut headers = Headers {
            suite: self.key.suite,
            key_id: self.key.id,
            addresses: self.addresses,
            sequence: &mut self.sequence,
        };
        for frames in frames.chunks_mut(Kernel::BATCH) {
            let mut jobs = ArrayVec::<_, { Kernel::BATCH }>::new();
            let mut tags = ArrayVec::<_, { Kernel::BATCH }>::new();
            for frame in frames {
                if let Some(Pending {
                    nonce,
                    front,
                    inner,
                }) = lend(frame, &mut headers)
                {
                    let (fields, tag) =
                        front.split_last_chunk_mut().expect("a tag ends the header");
                    let associated = &fields[sealed::ASSOCIATED_DATA];
                    jobs.push(AeadJob::new(&self.key.key, nonce, associated, inner));
                    tags.push(tag);
                }
            }
            self.kernel.seal(Header::aead(self.key.suite), &mut jobs);
            for (job, tag) in jobs.iter().zip(&mut tags) {
                **tag = job.tag();
            }
        }
    }
}

/// What a sender puts in front of its frames.
#[doc(hidden)]
pub struct Headers<'a> {
    suite: Aead,
    key_id: u16,
    addresses: [Address; 2],
    sequence: &'a mut Sequence,
}

/// A frame that has its header, and is still to be encrypted.
#[doc(hidden)]
pub struct Pending<'a> {
    nonce: Nonce,
    front: &'a mut [u8; HEADER_LEN],
    inner: &'a mut [u8],
}

impl Headers<'_> {
    /// Writes a header before `buffer[range]`.
    #[inline(always)]
    pub fn add<'a>(
        &mut self,
        buffer: &'a mut [u8],
        range: Range<usize>,
        link_type: u16,
    ) -> Result<Pending<'a>, DropReason> {
        let both = buffer
            .get_mut(..range.end)
            .and_then(|it| it.split_at_mut_checked(range.start));
        let (before, inner) = both.ok_or(DropReason::Truncated)?;
        if inner.len() > sealed::MAX_INNER_LEN {
            return Err(DropReason::TooLong);
        }
        let front = before.last_chunk_mut().ok_or(DropReason::NoRoom)?;
        let (stream_id, counter) = self.sequence.take().map_err(|_| DropReason::NoNonce)?;
        let header = Header {
            suite: self.suite,
            key_id: self.key_id,
            link_type,
            inner_len: inner.len(),
            stream_id,
            counter,
        };
        front[..ethernet::SOURCE.end].copy_from_slice(self.addresses.as_flattened());
        header.write(front);
        let nonce = header.nonce();
        Ok(Pending {
            nonce,
            front,
            inner,
        })
    }
}
