//! What can go wrong.

use std::fmt::Display;
use std::path::Path;

/// Why a program cannot be generated, simulated or compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program cannot be generated.
    #[error(transparent)]
    Generate(#[from] planecrypt_compiler::Error),
    /// The simulator refuses the program, an entry or a frame.
    #[error(transparent)]
    Simulate(#[from] planecrypt_p4sim::Error),
    /// The nonce or the counter does not suit the cipher.
    #[error(transparent)]
    Cipher(#[from] planecrypt_primitives::Error),
    /// The system has no random numbers for a switch's seeds.
    #[error("the system gives no random numbers: {0}")]
    NoRandomness(getrandom::Error),
    /// A generated program did something else than pass a frame on.
    #[error("the simulated switch dropped a frame: {0}")]
    Dropped(String),
    /// The algorithm is not one that a switch has.
    #[error(
        "a switch has no {0} for this: it seals with ascon-aead128 or ascon128-v12, whole frames with aegis-128l too, and hashes with ascon-hash256 or ascon-hash-v12"
    )]
    NotAscon(&'static str),
    /// An input does not fit in one frame of the program.
    #[error(
        "the switch takes at most {limit} bytes of data and padded associated data, not {bytes}"
    )]
    TooLong {
        /// The input's length.
        bytes: usize,
        /// The program's limit.
        limit: usize,
    },
    /// A message is longer than the program's UDP payloads may be.
    #[error("the switch takes payloads of at most {limit} bytes, not {bytes}")]
    PayloadTooLong {
        /// The message's length.
        bytes: usize,
        /// The program's limit.
        limit: usize,
    },
    /// A file cannot be read, written or understood.
    #[error("{file}: {cause}")]
    File {
        /// The file's path.
        file: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A part of the P4 compiler is missing.
    #[error("{program} is not on the PATH or in $SDE_INSTALL/bin. {advice}")]
    NotInstalled {
        /// The missing program.
        program: &'static str,
        /// How to get it.
        advice: &'static str,
    },
    /// A name that the P4 compiler would hand to a shell is not safe there.
    #[error(
        "the P4 compiler would give {0:?} to a shell unquoted; use only letters, digits and _-+=.,:/@% in it"
    )]
    NotPlain(String),
    /// The compiled parser is not the one that was written.
    #[error(
        "{0}: this compiler has lost the parser's `select`s; use one with the fix in \
         https://github.com/p4lang/p4c/pull/5753"
    )]
    LostSelects(String),
    /// The P4 compiler or its assembler did not accept a program.
    #[error("{program} rejects {file} ({status}):\n{messages}")]
    Rejected {
        /// The compiler or the assembler.
        program: String,
        /// The P4 program.
        file: String,
        /// How the compiler ended.
        status: std::process::ExitStatus,
        /// What it said.
        messages: String,
    },
    /// What was asked makes no sense for this program.
    #[error("{0}")]
    Request(String),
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
