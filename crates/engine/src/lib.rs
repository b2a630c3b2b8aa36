//! Packet functions over batches of frames.
//!
//! The engine does no I/O, reads no clock and allocates nothing per frame. It works in place on
//! [`Frame`]s, and marks each one that it drops with a [`DropReason`].
//!
//! ```
//! use planecrypt_engine::{Direction, Frame, HEADROOM, Opener, ReplayFilter, Sealer, Secret};
//! use planecrypt_primitives::{Aead, Kernel};
//!
//! let secret = Secret::generate()?;
//! let key = secret.seal_key(Aead::ChaCha20Poly1305, Direction::Stored);
//! let mut buffer = [0x55; HEADROOM + 60];
//! let mut frames = [Frame::new(&mut buffer, HEADROOM..HEADROOM + 60)];
//!
//! Sealer::new(Kernel::best(), key)?.seal(&mut frames);
//! Opener::for_secret(Kernel::best(), &secret, Direction::Stored).open(&mut frames);
//! ReplayFilter::for_captures().filter(&mut frames);
//! assert_eq!(frames[0].bytes(), Ok(&[0x55; 60][..]));
//! # Ok::<(), planecrypt_engine::NoRandomness>(())
//! ```

pub mod attest;
mod cipher;
pub mod digest;
mod drops;
mod frame;
mod keys;
mod open;
mod replay;
mod seal;
mod sequence;

pub use cipher::*;
pub use drops::{DropReason, Drops, Reason};
pub use frame::{Frame, HEADROOM};
pub use keys::{CipherKey, Direction, SealKey, Secret};
pub use open::{Opener, Verified};
pub use replay::ReplayFilter;
pub use seal::Sealer;
#[doc(hidden)]
pub use seal::{Headers, Pending};
pub use sequence::NoRandomness;
