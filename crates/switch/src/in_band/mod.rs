//! The in-band channel: a client that reads and writes a switch's registers with sealed frames,
//! and the entries that set a switch up for it.
//!
//! ```
//! use planecrypt_compiler::{Spec, Target, generate};
//! use planecrypt_engine::Secret;
//! use planecrypt_switch::in_band::{Client, Keys, Simulated};
//!
//! let keys = Keys::new(&Secret::generate()?);
//! let program = generate(&Spec::new("in-band".parse()?, Target::Tofino))?;
//! let mut client = Client::new(Simulated::start(&program, &keys)?, &keys)?;
//! client.write(&[(5, 100), (6, 200)])?;
//! assert_eq!(client.read(&[6, 5])?, [200, 100]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod client;
mod setup;
mod simulated;

pub use self::batch::{Batch, REGISTERS};
pub use self::client::{Client, Transport};
pub(crate) use self::client::{open_reply, opener};
pub use self::setup::{Epoch, Keys, start_entries};
pub use self::simulated::Simulated;

/// Why registers were not read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is past the last register.
    #[error("there is no register {0}: they go from 0 to {last}", last = REGISTERS - 1)]
    NoSuchRegister(usize),
    /// Two registers of one batch are in one bank.
    #[error(
        "registers {0} and {1} are in one bank (equal modulo 8), so one packet cannot reach both"
    )]
    SameBank(usize, usize),
    /// Nothing authentic came back. A write that was sent may have been applied, or may yet be.
    #[error(
        "the switch gave no authentic reply to {0} tries; check the link and the key. A write may have been applied"
    )]
    NoReply(usize),
    /// The switch has no epoch, or has used up its sequence numbers.
    #[error("the switch takes no requests until its controller installs a new epoch")]
    NeedsEpoch,
    /// The switch has started again since the last reply.
    #[error("the switch has restarted, and the write is not applied since")]
    Restarted,
    /// Another client has overwritten the switch's note of this one's writes.
    #[error("the switch no longer knows whether the write was applied; read the registers")]
    Unknown,
    /// Other clients committed first, every time.
    #[error("other clients kept the switch busy; nothing was written")]
    Busy,
    /// The system has no random numbers.
    #[error("the system gives no random numbers")]
    NoRandomness,
    /// The transport failed.
    #[error(transparent)]
    Transport(#[from] std::io::Error),
}

fn random() -> Result<u64, Error> {
    getrandom::u64().map_err(|_| Error::NoRandomness)
}
