//! Poly1305 (RFC 8439, section 2.5): each lane takes one packet, under its own key.

use core::ops::Range;

use super::field::Field;
use super::lanes::{Lanes64, MAX_LANES_64};
use super::order::Order;
use super::{CHUNK, Direction, partial};
use crate::{AeadJob, TAG_LEN, Word};

/// The point `r`, before clamping, then the mask `s`.
pub type OneTimeKey = [u8; 32];

const CLAMP: u128 = 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;

/// From this many bytes on, it pays to square `r` and reduce once for two blocks.
const SQUARE_FROM: usize = 128;

type Inputs<'a> = [&'a [u8]; MAX_LANES_64];

/// A running sum in each lane.
struct Macs<'a, F: Field> {
    sum: F,
    point: F,
    /// Held apart, because it is read from memory and the sum must stay in registers.
    by_point: &'a F::Multiplier,
}

impl<'a, F: Field> Macs<'a, F> {
    const LANES: usize = F::Words::LANES;

    #[inline(always)]
    fn new(point: impl Fn(usize) -> u128, multiplier: &'a mut Option<F::Multiplier>) -> Self {
        let zero = F::Words::splat(0);
        let [low, high] = F::Words::from_rows(point);
        let clamped = [
            low.and(low.constant(CLAMP as u64)),
            high.and(high.constant((CLAMP >> 64) as u64)),
        ];
        let point = F::new(clamped, zero);
        Self {
            sum: F::new([zero; 2], zero),
            point,
            by_point: multiplier.insert(point.multiplier()),
        }
    }

    #[inline(always)]
    fn block(row: impl Fn(usize) -> u128) -> F {
        F::new(F::Words::from_rows(row), F::Words::splat(1))
    }

    #[inline(always)]
    fn after(&self, block: F) -> F {
        F::reduce(self.sum.plus(block).times(self.by_point, None))
    }

    /// Absorbs each lane's input, padded with zeros to whole blocks.
    #[inline(always)]
    fn absorb(&mut self, inputs: &Inputs<'_>) {
        let (mut shortest, mut longest) = (usize::MAX, inputs[0]);
        for &input in &inputs[..Self::LANES] {
            shortest = shortest.min(input.len());
            longest = if input.len() > longest.len() {
                input
            } else {
                longest
            };
        }
        // Each turn goes as far as the next lane to end. Lanes that have ended follow the longest.
        let (mut offset, mut end, mut sources) = (0, shortest, *inputs);
        while offset < longest.len() {
            let (start, before) = (offset, self.sum);
            offset = end / 16 * 16;
            self.absorb_whole_blocks(&sources, start..offset);
            if offset < end {
                self.sum = self.after(Self::block(
                    #[inline(always)]
                    |lane| partial::load(sources[lane], offset),
                ));
                offset += 16;
            }
            if start >= shortest {
                let lengths = F::Words::from_fn(|lane| inputs[lane].len() as u64);
                self.sum = self.sum.or_else(lengths.exceeds(start), before);
            }
            if offset >= longest.len() {
                break;
            }
            end = longest.len();
            for source in &mut sources[..Self::LANES] {
                *source = if source.len() > offset {
                    source
                } else {
                    longest
                };
                end = end.min(source.len());
            }
        }
    }

    #[inline(always)]
    fn absorb_whole_blocks(&mut self, inputs: &Inputs<'_>, range: Range<usize>) {
        let mut blocks: [&[[u8; 16]]; MAX_LANES_64] = Default::default();
        let count = range.len() / 16;
        for lane in 0..Self::LANES {
            blocks[lane] = &inputs[lane][range.start..].as_chunks().0[..count];
        }
        let row = |lane: usize, index: usize| u128::from_le_bytes(blocks[lane][index]);

        let mut done = 0;
        if range.len() >= SQUARE_FROM {
            let by_square = F::reduce(self.point.times(self.by_point, None)).multiplier();
            while done + 1 < count {
                let second = Self::block(|lane| row(lane, done + 1)).times(self.by_point, None);
                let first = self.sum.plus(Self::block(|lane| row(lane, done)));
                self.sum = F::reduce(first.times(&by_square, Some(second)));
                done += 2;
            }
        }
        for index in done..count {
            self.sum = self.after(Self::block(|lane| row(lane, index)));
        }
    }

    /// Each lane's sum as three 64-bit words, for [`tag`].
    #[inline(always)]
    fn finish(self) -> [[u64; MAX_LANES_64]; 3] {
        let [low, high, top] = self.sum.words();
        [low.store(), high.store(), top.store()]
    }
}

/// Reduces one lane's sum fully and adds the key's mask.
#[inline(always)]
fn tag([low, high, top]: &[[u64; MAX_LANES_64]; 3], lane: usize, key: &OneTimeKey) -> u128 {
    let sum = u128::from(low[lane]) | u128::from(high[lane]) << 64;
    // 1 if the sum reaches 2^130 - 5. Taking that away is adding 5, in the low 128 bits.
    let excess = (top[lane] + u64::from(sum.overflowing_add(5).1)) >> 2;
    sum.wrapping_add((5 * excess).into())
        .wrapping_add(partial::load(key, 16))
}

/// Sets or checks each job's tag, over its associated data, its data and their lengths.
pub fn aead_tags<F: Field>(
    order: &Order,
    keys: &[OneTimeKey; CHUNK],
    direction: Direction,
    jobs: &mut [AeadJob<'_>],
) {
    F::enable(
        #[inline(always)]
        move || {
            let lanes = Macs::<F>::LANES;
            for group in order.groups(lanes) {
                let (mut ad, mut data): (Inputs<'_>, Inputs<'_>) = Default::default();
                for lane in 0..lanes {
                    let job = &jobs[group.job(lane)];
                    (ad[lane], data[lane]) = (job.ad, &*job.data);
                }
                let multiplier = &mut None;
                let mut macs =
                    Macs::<F>::new(|lane| partial::load(&keys[group.job(lane)], 0), multiplier);
                macs.absorb(&ad);
                macs.absorb(&data);
                let lengths =
                    |lane: usize| ad[lane].len() as u128 | (data[lane].len() as u128) << 64;
                macs.sum = macs.after(Macs::block(lengths));
                let sums = macs.finish();
                for lane in 0..group.len().min(lanes) {
                    let index = group.job(lane);
                    let tag = tag(&sums, lane, &keys[index]);
                    match direction {
                        Direction::Seal => jobs[index].tag = tag.to_le_bytes(),
                        Direction::Open => jobs[index].check(tag),
                    }
                }
            }
        },
    );
}

/// The tag of one bare message, whose last block is padded with a 1 rather than to full length.
pub fn message<F: Field>(key: &OneTimeKey, message: &[u8]) -> [u8; TAG_LEN] {
    F::enable(
        #[inline(always)]
        move || {
            let (whole, rest) = message.split_at(message.len() / 16 * 16);
            let multiplier = &mut None;
            let mut macs = Macs::<F>::new(|_| partial::load(key, 0), multiplier);
            macs.absorb(&[whole; MAX_LANES_64]);
            if !rest.is_empty() {
                let last = Lanes64::from_rows(|_| partial::load(rest, 0) | 1 << (8 * rest.len()));
                macs.sum = macs.after(Field::new(last, Lanes64::splat(0)));
            }
            tag(&macs.finish(), 0, key).to_le_bytes()
        },
    )
}
