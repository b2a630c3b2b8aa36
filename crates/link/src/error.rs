//! Why a link could not start, or had to stop.

use std::io;

/// Why a link could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings are missing, contradictory or out of range.
    #[error("{0}")]
    Config(String),
    /// The key file or a capture is at fault.
    #[error(transparent)]
    File(#[from] planecrypt_io::Error),
    /// A socket or a device could not be set up.
    #[error(transparent)]
    Net(#[from] planecrypt_net::Error),
    /// An interface was deleted, or moved to another namespace.
    #[error("the interface {0} has gone")]
    Gone(String),
    /// Another process runs a link of this name.
    #[error("a link on {0} is running already: `planecrypt link status` shows it")]
    AlreadyRunning(String),
    /// No link answers to this name.
    #[error("no link is running on {0} in this network namespace")]
    NotRunning(String),
    /// The system failed to give what a handshake needs.
    #[error("cannot make keys: {0}")]
    Handshake(String),
    /// The programs in the kernel, or the switch, could not be used.
    #[error("{0}")]
    Plane(String),
    /// Any other refusal by the system.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was refused.
        action: String,
        /// The system's answer.
        cause: io::Error,
    },
}

#[cfg(feature = "xdp")]
impl From<planecrypt_xdp::Error> for Error {
    fn from(error: planecrypt_xdp::Error) -> Self {
        match error {
            planecrypt_xdp::Error::Net(error) => error.into(),
            other => Self::Plane(other.to_string()),
        }
    }
}

/// For `map_err`: says what was being done.
pub(crate) fn doing(action: impl Into<String>) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::System {
        action: action.into(),
        cause,
    }
}

/// Formats an [`Error::Config`].
macro_rules! misconfigured {
    ($($message:tt)*) => { $crate::Error::Config(format!($($message)*)) };
}
pub(crate) use misconfigured;
