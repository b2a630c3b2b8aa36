//! Sealed frames: the format, and the security rules that it must keep.

mod format;
mod rules;

use planecrypt_engine::{Direction, DropReason, Frame, HEADROOM, Opener, Sealer, Secret};
use planecrypt_primitives::{Aead, Kernel};

type Results = Vec<Result<Vec<u8>, DropReason>>;

fn secret() -> Secret {
    Secret::new(&std::array::from_fn(|index| index as u8))
}

fn sealer(suite: Aead) -> Sealer {
    Sealer::new(Kernel::best(), secret().seal_key(suite, Direction::Stored)).unwrap()
}

fn opener() -> Opener {
    Opener::for_secret(Kernel::best(), &secret(), Direction::Stored)
}

/// Runs `function` on a batch of these frames.
fn apply(frames: &[Vec<u8>], function: impl FnOnce(&mut [Frame<'_>])) -> Results {
    let mut buffers: Vec<_> = frames
        .iter()
        .map(|frame| [&[0; HEADROOM], &frame[..]].concat())
        .collect();
    let mut frames: Vec<_> = buffers
        .iter_mut()
        .map(|buffer| {
            let range = HEADROOM..buffer.len();
            Frame::new(buffer, range)
        })
        .collect();
    function(&mut frames);
    frames
        .iter()
        .map(|frame| frame.bytes().map(<[u8]>::to_vec))
        .collect()
}

fn seal(suite: Aead, frames: &[Vec<u8>]) -> Vec<Vec<u8>> {
    apply(frames, |frames| sealer(suite).seal(frames))
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

fn open(frames: &[Vec<u8>]) -> Results {
    apply(frames, |frames| opener().open(frames))
}
