//! What can go wrong.

use crate::REGISTERS;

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

pub(crate) fn random() -> Result<u64, Error> {
    getrandom::u64().map_err(|_| Error::NoRandomness)
}
