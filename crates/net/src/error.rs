//! Why a socket or a device could not be set up.

use std::io;

/// A failure to set up a socket or a device. Its text names the fix where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The process lacks a capability.
    #[error(
        "no permission to {action}: run as root, or grant {capability} \
         (with setcap, or AmbientCapabilities= in a systemd unit)"
    )]
    Privilege {
        /// What was refused.
        action: String,
        /// The capabilities that allow it.
        capability: &'static str,
    },
    /// No interface has this name.
    #[error("there is no network interface named {0:?}: `ip link` lists them")]
    NoInterface(String),
    /// The kernel would not take this as an interface's name.
    #[error("{0:?} cannot name an interface: use 1 to 15 bytes, without spaces, '/', ':' or '%'")]
    BadName(String),
    /// The interface is not of the kind that is needed.
    #[error("{name} is not {expected}")]
    WrongKind {
        /// The interface.
        name: String,
        /// What it should have been.
        expected: &'static str,
    },
    /// Any other refusal by the kernel.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was refused.
        action: String,
        /// The kernel's answer.
        cause: io::Error,
    },
}

/// Turns the kernel's answer into an [`Error`] that says what was being done.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl Into<String>) -> Result<T, Error>;

    /// For an action that needs `capability`.
    fn doing_with(self, capability: &'static str, action: impl Into<String>) -> Result<T, Error>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|cause| Error::System {
            action: action.into(),
            cause,
        })
    }

    fn doing_with(self, capability: &'static str, action: impl Into<String>) -> Result<T, Error> {
        match self {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                Err(Error::Privilege {
                    action: action.into(),
                    capability,
                })
            }
            other => other.doing(action),
        }
    }
}
