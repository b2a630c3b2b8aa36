//! The digest function over a batch: find each message, hash them together, edit each frame.

use std::ops::Range;

use arrayvec::ArrayVec;
use planecrypt_primitives::{HashJob, Kernel};
use planecrypt_wire::digest::{Datagram, Headers, ParseError};
use planecrypt_wire::ethernet;

use super::{DIGEST_LEN, Function, Operation, Placement, Refusal, Rule, Verdict};
use crate::Frame;

type Digest = [u8; DIGEST_LEN];
type Batch<T> = ArrayVec<T, { Kernel::BATCH }>;

/// Writes or checks digests. Doing so changes nothing in it, so threads can share one.
#[derive(Clone, Debug)]
pub struct Digester {
    kernel: Kernel,
    function: Function,
    operation: Operation,
    placement: Placement,
    rules: Vec<Rule>,
    mtu: usize,
    passes_fragments: bool,
}

/// A frame that is ready to be hashed. Offsets count from the frame's start.
struct Picked {
    index: usize,
    datagram: Datagram,
    message: Range<usize>,
    /// What the frame held in the digest's place.
    carried: Digest,
}

impl Digester {
    /// A digester for every UDP flow.
    pub fn new(
        kernel: Kernel,
        function: Function,
        operation: Operation,
        placement: Placement,
    ) -> Self {
        Self {
            kernel,
            function,
            operation,
            placement,
            rules: Vec::new(),
            mtu: usize::MAX,
            passes_fragments: false,
        }
    }

    /// Keeps to the flows that one of `rules` picks. With no rules it takes every flow.
    #[must_use]
    pub fn with_rules(self, rules: Vec<Rule>) -> Self {
        Self { rules, ..self }
    }

    /// Drops an IP packet that a trailer would make longer than `mtu`.
    #[must_use]
    pub fn with_mtu(self, mtu: usize) -> Self {
        Self { mtu, ..self }
    }

    /// Sets whether fragments pass unchanged and unchecked, where they would be dropped.
    #[must_use]
    pub fn passing_fragments(self, passes_fragments: bool) -> Self {
        Self {
            passes_fragments,
            ..self
        }
    }

    /// Works on each frame in place, and tells `report` its index and verdict, in any order.
    ///
    /// A new trailer takes [`DIGEST_LEN`] bytes of the buffer after the frame. If there are too
    /// few, the frame moves into those before it.
    pub fn apply(&self, frames: &mut [Frame<'_>], mut report: impl FnMut(usize, Verdict)) {
        for (chunk, frames) in frames.chunks_mut(Kernel::BATCH).enumerate() {
            let mut settle = |index, frame: &mut Frame<'_>, verdict| {
                if let Verdict::Dropped(refusal) = verdict {
                    frame.drop_for(refusal.into());
                }
                report(chunk * Kernel::BATCH + index, verdict);
            };
            let mut picked = Batch::new();
            for (index, frame) in frames.iter_mut().enumerate() {
                if frame.dropped.is_none() {
                    match self.prepare(index, frame) {
                        Ok(Some(one)) => picked.push(one),
                        Ok(None) => settle(index, frame, Verdict::Passed),
                        Err(refusal) => settle(index, frame, Verdict::Dropped(refusal)),
                    }
                }
            }
            let mut digests = Batch::new();
            self.hash(frames, &picked, &mut digests);
            for (one, (digest, is_accepted)) in picked.iter().zip(&digests) {
                let frame = &mut frames[one.index];
                let verdict = self.finish(frame, one, is_accepted.then_some(digest));
                settle(one.index, frame, verdict);
            }
        }
    }

    /// Whether an Ethernet frame would pass, unchanged and unchecked.
    pub fn passes(&self, frame: &[u8]) -> bool {
        self.pick(ethernet::LINK_TYPE, frame) == Ok(None)
    }

    /// The frame's datagram, if it is one to work on.
    #[inline]
    fn pick(&self, link_type: u16, frame: &[u8]) -> Result<Option<Datagram>, ParseError> {
        let Some(headers) = Headers::parse(link_type, frame)? else {
            return Ok(None);
        };
        if !self.rules.is_empty() && !self.rules.iter().any(|rule| rule.picks(&headers)) {
            return Ok(None);
        }
        match headers.datagram() {
            Err(ParseError::Fragment) if self.passes_fragments => Ok(None),
            datagram => datagram.map(Some),
        }
    }

    #[inline]
    fn prepare(&self, index: usize, frame: &mut Frame<'_>) -> Result<Option<Picked>, Refusal> {
        let Some(datagram) = self.pick(frame.link_type, &frame.buffer[frame.range.clone()])? else {
            return Ok(None);
        };
        let (mut message, mut carried) = (datagram.payload(), [0; DIGEST_LEN]);
        let payload = &mut frame.buffer[frame.range.start..][message.clone()];
        match (self.placement, self.operation) {
            (Placement::Field(offset), _) => {
                let field = (payload.get_mut(offset.into()..)).and_then(<[u8]>::first_chunk_mut);
                std::mem::swap(field.ok_or(Refusal::TooShort)?, &mut carried);
            }
            (Placement::Trailer, Operation::Check) => {
                carried = *payload.last_chunk().ok_or(Refusal::TooShort)?;
                message.end -= DIGEST_LEN;
            }
            (Placement::Trailer, Operation::Write) if !datagram.can_grow(self.mtu) => {
                return Err(Refusal::TooLong);
            }
            (Placement::Trailer, Operation::Write) => make_room(frame)?,
        }
        Ok(Some(Picked {
            index,
            datagram,
            message,
            carried,
        }))
    }

    /// Gives the digest that each frame should hold, and whether the frame may go on.
    fn hash(&self, frames: &[Frame<'_>], picked: &[Picked], digests: &mut Batch<(Digest, bool)>) {
        let jobs = picked.iter().map(|one| {
            let frame = &frames[one.index];
            HashJob::new(&frame.buffer[frame.range.start..][one.message.clone()])
        });
        let record = |(job, one): (&HashJob<'_>, &Picked)| {
            let is_accepted = self.operation == Operation::Write || job.matches(&one.carried);
            digests.push((job.digest(), is_accepted));
        };
        match &self.function {
            Function::Hash(hash) => {
                let mut batch = Batch::new();
                jobs.for_each(|job| batch.push(job));
                self.kernel.hash(*hash, &mut batch);
                batch.iter().zip(picked).for_each(record);
            }
            Function::Hmac(key) => {
                let mut batch = Batch::new();
                jobs.for_each(|job| batch.push((key, job)));
                self.kernel.hmac(&mut batch);
                batch
                    .iter()
                    .map(|(_, job)| job)
                    .zip(picked)
                    .for_each(record);
            }
        }
    }

    #[inline]
    fn finish(&self, frame: &mut Frame<'_>, one: &Picked, digest: Option<&Digest>) -> Verdict {
        let datagram = &one.datagram;
        match (self.placement, self.operation, digest) {
            (Placement::Field(offset), operation, _) => {
                let bytes = &mut frame.buffer[frame.range.clone()];
                let offset = one.message.start + usize::from(offset);
                match (operation, digest) {
                    (Operation::Write, Some(new)) => {
                        datagram.replace(bytes, offset, &one.carried, new);
                    }
                    _ => bytes[offset..][..DIGEST_LEN].copy_from_slice(&one.carried),
                }
            }
            (Placement::Trailer, Operation::Write, Some(digest)) => {
                frame.range.end += DIGEST_LEN;
                datagram.add_trailer(&mut frame.buffer[frame.range.clone()], digest);
            }
            (Placement::Trailer, Operation::Check, Some(_)) => {
                datagram.remove_trailer(&mut frame.buffer[frame.range.clone()]);
                frame.range.end -= DIGEST_LEN;
            }
            (Placement::Trailer, _, None) => {}
        }
        digest.map_or(Verdict::Dropped(Refusal::BadDigest), |_| Verdict::Digested)
    }
}

/// Sees that a trailer fits after the frame.
#[inline]
fn make_room(frame: &mut Frame<'_>) -> Result<(), Refusal> {
    let lacking = (frame.range.end + DIGEST_LEN).saturating_sub(frame.buffer.len());
    if lacking > 0 {
        let start = (frame.range.start.checked_sub(lacking)).ok_or(Refusal::NoRoom)?;
        frame.buffer.copy_within(frame.range.clone(), start);
        frame.range = start..frame.range.end - lacking;
    }
    Ok(())
}
