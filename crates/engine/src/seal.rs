//! Turns frames into sealed frames.

use arrayvec::ArrayVec;
use planecrypt_primitives::{AeadJob, Kernel};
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
    destination: Address,
    source: Address,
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
            destination: [2, 0, 0, 0, 0, 2],
            source: [2, 0, 0, 0, 0, 1],
        }
    }

    /// Sets the outer frames' addresses, which the tag does not cover.
    pub fn set_addresses(&mut self, destination: Address, source: Address) {
        (self.destination, self.source) = (destination, source);
    }

    /// Seals each frame in place. It grows by [`sealed::HEADER_LEN`] bytes at its front.
    pub fn seal(&mut self, frames: &mut [Frame<'_>]) {
        for frames in frames.chunks_mut(Kernel::BATCH) {
            let mut jobs = ArrayVec::<_, { Kernel::BATCH }>::new();
            let mut tags = ArrayVec::<_, { Kernel::BATCH }>::new();
            for frame in frames.iter_mut().filter(|frame| frame.dropped.is_none()) {
                let header = match next_header(&self.key, &mut self.sequence, frame) {
                    Ok(header) => header,
                    Err(reason) => {
                        frame.drop_for(reason);
                        continue;
                    }
                };
                frame.range.start -= HEADER_LEN;
                (frame.link_type, frame.verified) = (ethernet::LINK_TYPE, None);
                let bytes = frame.buffer[frame.range.clone()].split_first_chunk_mut();
                let (front, inner) = bytes.expect("the frame has just grown by a header");
                header.write(front);
                front[ethernet::DESTINATION].copy_from_slice(&self.destination);
                front[ethernet::SOURCE].copy_from_slice(&self.source);
                let (fields, tag) = front.split_at_mut(sealed::TAG.start);
                jobs.push(AeadJob::new(
                    &self.key.key,
                    header.nonce(),
                    &fields[sealed::ASSOCIATED_DATA],
                    inner,
                ));
                tags.push(tag);
            }
            self.kernel.seal(Header::aead(self.key.suite), &mut jobs);
            for (job, tag) in jobs.iter().zip(&mut tags) {
                tag.copy_from_slice(&job.tag());
            }
        }
    }
}

#[inline]
fn next_header(
    key: &SealKey,
    sequence: &mut Sequence,
    frame: &Frame<'_>,
) -> Result<Header, DropReason> {
    if frame.range.len() > sealed::MAX_INNER_LEN {
        return Err(DropReason::TooLong);
    }
    if frame.range.start < HEADER_LEN {
        return Err(DropReason::NoRoom);
    }
    let (stream_id, counter) = sequence.take().map_err(|_| DropReason::NoNonce)?;
    Ok(Header {
        suite: key.suite,
        key_id: key.id,
        link_type: frame.link_type,
        inner_len: frame.range.len(),
        stream_id,
        counter,
    })
}
