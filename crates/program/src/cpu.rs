//! The engine's packet functions, on one frame at a time.

use planecrypt_engine::{Frame, HEADROOM, Opener, SealKey};
use planecrypt_primitives::Kernel;

/// What one of the engine's functions makes of `frame`, unless it drops it.
pub fn apply(frame: &[u8], function: impl FnOnce(&mut [Frame<'_>])) -> Option<Vec<u8>> {
    let mut buffer = [&[0; HEADROOM], frame].concat();
    let mut frames = [Frame::new(&mut buffer, HEADROOM..HEADROOM + frame.len())];
    function(&mut frames);
    frames[0].bytes().ok().map(<[u8]>::to_vec)
}

/// An opener that has these keys.
pub fn opener(keys: impl IntoIterator<Item = SealKey>) -> Opener {
    let mut opener = Opener::new(Kernel::best());
    keys.into_iter().for_each(|key| opener.insert(key));
    opener
}

/// What a sealed frame holds, if it is authentic.
pub fn open(opener: &Opener, frame: &[u8]) -> Option<Vec<u8>> {
    apply(frame, |frames| opener.open(frames))
}
