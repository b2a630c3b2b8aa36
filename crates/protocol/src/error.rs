//! What can go wrong.

use std::fmt::{self, Display};
use std::path::Path;

/// The most refused entries that a message lists.
const LISTED: usize = 20;

/// Why a switch cannot be reached, programmed or served. No error holds a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be read, written or understood.
    #[error("{file}: {cause}")]
    File {
        /// The file's path.
        file: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The switch is not there, or refuses a whole request.
    #[error("the switch at {address}: {cause}")]
    Switch {
        /// Where it was sought.
        address: String,
        /// What happened.
        cause: String,
    },
    /// The switch refused these updates of a batch, and took the others.
    #[error("{}", Refusals(.0))]
    Refused(Vec<Refusal>),
    /// What was asked makes no sense for this program or this switch.
    #[error("{0}")]
    Request(String),
    /// The program cannot be generated, compiled or simulated.
    #[error(transparent)]
    Program(#[from] planecrypt_program::Error),
    /// A key file or a capture is at fault.
    #[error(transparent)]
    Io(#[from] planecrypt_io::Error),
    /// An interface cannot be used.
    #[error(transparent)]
    Interface(#[from] planecrypt_net::Error),
    /// The system refuses a socket, a thread or random numbers.
    #[error(transparent)]
    System(#[from] std::io::Error),
}

/// An update that a switch refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The entry's table and matches.
    pub entry: String,
    /// The switch's reason.
    pub cause: String,
}

impl Refusal {
    #[doc(hidden)]
    pub fn new(entry: String, cause: String) -> Self {
        Self { entry, cause }
    }
}

struct Refusals<'a>(&'a [Refusal]);

impl Display for Refusals<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the switch refused {} of a batch's entries:",
            self.0.len()
        )?;
        for Refusal { entry, cause } in self.0.iter().take(LISTED) {
            write!(f, "\n  {entry}: {cause}")?;
        }
        match self.0.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl Error {
    #[doc(hidden)]
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::File {
            file: path.display().to_string(),
            cause: cause.to_string(),
        }
    }
}

/// Bytes from the system's random generator.
pub fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// An error, and each of its sources.
pub fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// The transport's own errors say only "transport error".
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
