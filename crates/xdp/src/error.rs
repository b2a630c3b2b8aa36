//! Why a program could not be loaded, attached or changed.

use std::io;

/// A failure. Its text names the fix where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The crate was built without clang.
    #[error(
        "this planecrypt was built without its XDP programs: install clang 14 or later \
         (`apt install clang`) and build it again"
    )]
    NotBuilt,
    /// The process lacks a capability.
    #[error("no permission to {0}: run as root")]
    Privilege(String),
    /// The kernel would not load a program.
    #[error("the kernel refused the XDP program, which needs Linux 5.18 or later: {0}")]
    Refused(String),
    /// The interface has a program that is not ours.
    #[error(
        "{interface} has someone else's XDP program (id {id}), which planecrypt leaves alone: \
         `ip link show {interface}` names it"
    )]
    Foreign {
        /// The interface.
        interface: String,
        /// The program's id.
        id: u32,
    },
    /// The interface has one of our programs.
    #[error("planecrypt is attached to {0} already: add --replace, or detach it first")]
    Attached(String),
    /// The interface has no program.
    #[error("planecrypt is not attached to {0}")]
    NotAttached(String),
    /// The frames would be lost after the program had sent them on.
    #[error("{0} (--force attaches all the same)")]
    WouldLose(String),
    /// Another `open` has one of the keys, and the two cannot share their replay windows.
    #[error(
        "open on {0} would not know which frames another open with its key has seen, so each \
         could be replayed: use a new key (--force attaches all the same)"
    )]
    WouldReplay(String),
    /// What was asked for cannot be done.
    #[error("{0}")]
    Invalid(String),
    /// A key or a nonce does not suit its algorithm.
    #[error(transparent)]
    Parameter(#[from] planecrypt_primitives::Error),
    /// An interface or a socket could not be used.
    #[error(transparent)]
    Net(#[from] planecrypt_net::Error),
    /// Any other refusal by the kernel.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was refused.
        action: String,
        /// The kernel's answer.
        cause: String,
    },
}

/// An error and each of its causes.
pub(crate) fn chain<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// Turns the kernel's answer into an [`Error`] that says what was being done.
pub(crate) trait Doing<T> {
    fn doing(self, action: impl Into<String>) -> Result<T, Error>;
}

impl<T, E: std::error::Error + 'static> Doing<T> for Result<T, E> {
    fn doing(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|error| {
            let mut system = chain(&error).filter_map(|cause| cause.downcast_ref::<io::Error>());
            if system.any(|cause| cause.kind() == io::ErrorKind::PermissionDenied) {
                return Error::Privilege(action.into());
            }
            let causes: Vec<_> = chain(&error).map(ToString::to_string).collect();
            Error::System {
                action: action.into(),
                cause: causes.join(": "),
            }
        })
    }
}
