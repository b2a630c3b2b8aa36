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

/// A frame that is ready to be hashed.
struct Picked {
    index: usize,
    datagram: Datagram,
}

/// Where the digest is, and what is done with it.
type Task = (Placement, Operation);

/// What the digest covers, counted from the frame's start.
#[inline(always)]
fn message(task: Task, datagram: &Datagram) -> Range<usize> {
    let Range { start, end } = datagram.payload();
    match task {
        (Placement::Trailer, Operation::Check) => start..end - DIGEST_LEN,
        _ => start..end,
    }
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
        const APPEND: Task = (Placement::Trailer, Operation::Write);

        for (chunk, frames) in frames.chunks_mut(Kernel::BATCH).enumerate() {
            let report = |index, verdict| report(chunk * Kernel::BATCH + index, verdict);
            // The usual task gets code of its own.
            match (self.placement, self.operation) {
                APPEND => self.run(APPEND, frames, report),
                task => self.run(task, frames, report),
            }
        }
    }

    #[inline(always)]
    fn run(&self, task: Task, frames: &mut [Frame<'_>], mut report: impl FnMut(usize, Verdict)) {
        let mut settle = |index, frame: &mut Frame<'_>, verdict| {
            if let Verdict::Dropped(refusal) = verdict {
                frame.drop_for(refusal.into());
            }
            report(index, verdict);
        };
        // What each picked frame held in the digest's place, unless that is new.
        let (mut picked, mut carried) = (Batch::new(), Batch::new());
        for (index, frame) in frames.iter_mut().enumerate() {
            if frame.dropped.is_none() {
                match self.prepare(task, frame, &mut carried) {
                    Ok(Some(datagram)) => picked.push(Picked { index, datagram }),
                    Ok(None) => settle(index, frame, Verdict::Passed),
                    Err(refusal) => settle(index, frame, Verdict::Dropped(refusal)),
                }
            }
        }
        let mut digests = [[0; DIGEST_LEN]; Kernel::BATCH];
        let wrong = self.hash(task, frames, &picked, &carried, &mut digests);
        for (at, (one, digest)) in picked.iter().zip(&digests).enumerate() {
            let (frame, digest) = (
                &mut frames[one.index],
                (wrong >> at & 1 == 0).then_some(digest),
            );
            finish(task, frame, &one.datagram, carried.get(at), digest);
            let verdict =
                digest.map_or(Verdict::Dropped(Refusal::BadDigest), |_| Verdict::Digested);
            settle(one.index, frame, verdict);
        }
    }

    /// Whether an Ethernet frame would pass, unchanged and unchecked.
    pub fn passes(&self, frame: &[u8]) -> bool {
        self.pick(ethernet::LINK_TYPE, frame) == Ok(None)
    }

    /// The frame's datagram, if it is one to work on.
    #[inline(always)]
    fn pick(&self, link_type: u16, frame: &[u8]) -> Result<Option<Datagram>, ParseError> {
        let Some(headers) = Headers::parse(link_type, frame)? else {
            return Ok(None);
        };
        let mut is_picked = self.rules.is_empty();
        for rule in &self.rules {
            is_picked = is_picked || rule.picks(&headers);
        }
        if !is_picked {
            return Ok(None);
        }
        match headers.datagram() {
            Err(ParseError::Fragment) if self.passes_fragments => Ok(None),
            datagram => datagram.map(Some),
        }
    }

    #[inline(always)]
    fn prepare(
        &self,
        task: Task,
        frame: &mut Frame<'_>,
        carried: &mut Batch<Digest>,
    ) -> Result<Option<Datagram>, Refusal> {
        let bytes = &mut frame.buffer[frame.range.clone()];
        let Some(datagram) = self.pick(frame.link_type, bytes)? else {
            return Ok(None);
        };
        match task {
            (Placement::Field(offset), _) => {
                let field = bytes[datagram.payload()].get_mut(offset.into()..);
                let field = field.and_then(<[u8]>::first_chunk_mut);
                carried.push(std::mem::take(field.ok_or(Refusal::TooShort)?));
            }
            (Placement::Trailer, Operation::Check) => {
                let trailer = bytes[datagram.payload()].last_chunk();
                carried.push(*trailer.ok_or(Refusal::TooShort)?);
            }
            (Placement::Trailer, Operation::Write) if !datagram.can_grow(self.mtu) => {
                return Err(Refusal::TooLong);
            }
            (Placement::Trailer, Operation::Write) => make_room(frame)?,
        }
        Ok(Some(datagram))
    }

    /// Gives the digest that each frame should hold, and a bit for each that is checked and does not.
    #[inline(always)]
    fn hash(
        &self,
        task: Task,
        frames: &[Frame<'_>],
        picked: &[Picked],
        carried: &[Digest],
        digests: &mut [Digest],
    ) -> u64 {
        const _: () = assert!(Kernel::BATCH <= u64::BITS as usize);

        let jobs = picked.iter().map(|one| {
            let frame = &frames[one.index];
            HashJob::new(&frame.buffer[frame.range.start..][message(task, &one.datagram)])
        });
        let mut wrong = 0;
        let record = |(at, job): (usize, &HashJob<'_>)| {
            digests[at] = job.digest();
            wrong |= u64::from(task.1 == Operation::Check && !job.matches(&carried[at])) << at;
        };
        match &self.function {
            Function::Hash(hash) => {
                let mut batch = Batch::new();
                batch.extend(jobs);
                self.kernel.hash(*hash, &mut batch);
                batch.iter().enumerate().for_each(record);
            }
            Function::Hmac(key) => {
                let mut batch = Batch::new();
                batch.extend(jobs.map(|job| (key, job)));
                self.kernel.hmac(&mut batch);
                batch
                    .iter()
                    .map(|(_, job)| job)
                    .enumerate()
                    .for_each(record);
            }
        }
        wrong
    }
}

/// Edits a frame, which has no `digest` if it is to be dropped.
#[inline(always)]
fn finish(
    task: Task,
    frame: &mut Frame<'_>,
    datagram: &Datagram,
    carried: Option<&Digest>,
    digest: Option<&Digest>,
) {
    match (task, digest) {
        ((Placement::Field(offset), operation), _) => {
            let bytes = &mut frame.buffer[frame.range.clone()];
            let offset = datagram.payload().start + usize::from(offset);
            let old = carried.expect("a field's bytes have been kept");
            match (operation, digest) {
                (Operation::Write, Some(new)) => datagram.replace(bytes, offset, old, new),
                _ => bytes[offset..][..DIGEST_LEN].copy_from_slice(old),
            }
        }
        ((Placement::Trailer, Operation::Write), Some(digest)) => {
            frame.range.end += DIGEST_LEN;
            datagram.add_trailer(&mut frame.buffer[frame.range.clone()], digest);
        }
        ((Placement::Trailer, Operation::Check), Some(_)) => {
            datagram.remove_trailer(&mut frame.buffer[frame.range.clone()]);
            frame.range.end -= DIGEST_LEN;
        }
        ((Placement::Trailer, _), None) => {}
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
