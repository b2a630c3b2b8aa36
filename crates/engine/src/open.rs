//! Turns sealed frames back into the frames within them.

use arrayvec::ArrayVec;
use planecrypt_primitives::{Aead, AeadJob, Kernel, Key};
use planecrypt_wire::ethernet;
use planecrypt_wire::sealed::{self, HEADER_LEN, Header};

use crate::{Direction, DropReason, Frame, SealKey, Secret};

/// Proof that a frame's tag was right. Only an [`Opener`] makes one, and only with one can a
/// [`ReplayFilter`](crate::ReplayFilter) be moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verified(Header);

impl Verified {
    /// The header that the tag vouches for.
    #[inline]
    pub fn header(&self) -> &Header {
        &self.0
    }
}

/// A receiver's keys. Opening changes nothing in it, so threads can share one.
#[derive(Clone, Debug)]
pub struct Opener {
    kernel: Kernel,
    /// Sorted by `name`. Each is boxed so that growing the list leaves no copy of a key behind.
    #[allow(clippy::vec_box)]
    keys: Vec<Box<SealKey>>,
}

fn name(suite: Aead, id: u16) -> (usize, u16) {
    (suite as usize, id)
}

impl Opener {
    /// A receiver without keys.
    pub fn new(kernel: Kernel) -> Self {
        Self {
            kernel,
            keys: Vec::new(),
        }
    }

    /// A receiver with the secret's key for every suite.
    pub fn for_secret(kernel: Kernel, secret: &Secret, direction: Direction) -> Self {
        let mut opener = Self::new(kernel);
        Aead::ALL
            .iter()
            .for_each(|&suite| opener.insert(secret.seal_key(suite, direction)));
        opener
    }

    /// Adds a key, in the place of any with its suite and id.
    pub fn insert(&mut self, key: SealKey) {
        match self.find(key.suite, key.id) {
            Ok(index) => *self.keys[index] = key,
            Err(index) => self.keys.insert(index, Box::new(key)),
        }
    }

    /// Forgets a key.
    pub fn remove(&mut self, suite: Aead, id: u16) {
        self.keys.retain(|key| (key.suite, key.id) != (suite, id));
    }

    #[inline]
    fn find(&self, suite: Aead, id: u16) -> Result<usize, usize> {
        self.keys
            .binary_search_by_key(&name(suite, id), |key| name(key.suite, key.id))
    }

    /// Checks each frame's tag, and in place shrinks the authentic ones to their inner frames.
    ///
    /// A replayed frame is authentic too: pass the batch to a
    /// [`ReplayFilter`](crate::ReplayFilter) next. A frame with a wrong tag may be left erased, so
    /// to try another key, keep a copy.
    pub fn open(&self, frames: &mut [Frame<'_>]) {
        for frames in frames.chunks_mut(Kernel::BATCH) {
            let mut claims = ArrayVec::<_, { Kernel::BATCH }>::new();
            for frame in frames.iter_mut() {
                frame.verified = None;
                claims.push(
                    self.claim(frame)
                        .map_err(|reason| frame.drop_for(reason))
                        .ok(),
                );
            }
            while let Some(suite) = claims
                .iter()
                .flatten()
                .map(|(header, _)| header.suite)
                .next()
            {
                self.open_suite(suite, frames, &mut claims);
            }
        }
    }

    /// What the frame says of itself, and the key that it names.
    #[inline]
    fn claim(&self, frame: &Frame<'_>) -> Result<(Header, &Key), DropReason> {
        let bytes = frame.bytes()?;
        if frame.link_type != ethernet::LINK_TYPE {
            return Err(DropReason::NotSealed);
        }
        let header = Header::parse(bytes)?;
        let index = self
            .find(header.suite, header.key_id)
            .map_err(|_| DropReason::UnknownKey)?;
        Ok((header, &self.keys[index].key))
    }

    /// Settles and removes the claims of one suite.
    fn open_suite(
        &self,
        suite: Aead,
        frames: &mut [Frame<'_>],
        claims: &mut [Option<(Header, &Key)>],
    ) {
        let mut jobs = ArrayVec::<_, { Kernel::BATCH }>::new();
        for (frame, claim) in frames.iter_mut().zip(&*claims) {
            if let Some((header, key)) = claim.as_ref().filter(|(header, _)| header.suite == suite)
            {
                let bytes = frame.buffer[frame.range.clone()].split_first_chunk_mut();
                let (front, rest) = bytes.expect("the header has been parsed");
                let (ad, ciphertext) = (
                    &front[sealed::ASSOCIATED_DATA],
                    &mut rest[..header.inner_len],
                );
                jobs.push(
                    AeadJob::new(key, header.nonce(), ad, ciphertext).with_tag(sealed::tag(front)),
                );
            }
        }
        self.kernel.open(Header::aead(suite), &mut jobs);
        let verdicts: ArrayVec<_, { Kernel::BATCH }> =
            jobs.iter().map(AeadJob::is_authentic).collect();
        drop(jobs);

        let settled = frames.iter_mut().zip(claims).filter_map(|(frame, claim)| {
            Some((frame, claim.take_if(|(header, _)| header.suite == suite)?.0))
        });
        for ((frame, header), authentic) in settled.zip(verdicts) {
            if authentic {
                let start = frame.range.start + HEADER_LEN;
                frame.range = start..start + header.inner_len;
                (frame.link_type, frame.verified) = (header.link_type, Some(Verified(header)));
            } else {
                frame.drop_for(DropReason::BadTag);
            }
        }
    }
}
