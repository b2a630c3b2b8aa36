//! Errors, and the places in the source that they point to.

/// What went wrong. No message holds a value from a table, a register or a frame.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program is wrong, or is outside the simulator's subset of P4.
    #[error("{file}:{line}: {message}")]
    Program {
        /// The source file.
        file: String,
        /// The line, from 1.
        line: u32,
        /// The cause.
        message: String,
    },
    /// The main source file cannot be read.
    #[error("{file}: {message}")]
    Read {
        /// The source file.
        file: String,
        /// The cause.
        message: String,
    },
    /// A frame or a control-plane request does not suit the program.
    #[error("{0}")]
    Request(String),
}

/// A line of a source file. `file` indexes the program's list of files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pos {
    pub file: u32,
    pub line: u32,
}

/// An error in the program, before its file's name has been looked up.
#[derive(Debug)]
pub(crate) struct Flaw {
    pos: Pos,
    message: String,
}

pub(crate) type Checked<T> = Result<T, Box<Flaw>>;

impl Pos {
    pub fn flaw(self, message: impl Into<String>) -> Box<Flaw> {
        Box::new(Flaw {
            pos: self,
            message: message.into(),
        })
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Checked<T> {
        Err(self.flaw(message))
    }

    /// Refuses something that may well be valid P4.
    pub fn unsupported<T>(self, what: impl std::fmt::Display) -> Checked<T> {
        self.fail(format!("{what} is outside the simulator's subset of P4"))
    }
}

impl Flaw {
    pub fn locate(self, files: &[String]) -> Error {
        Error::Program {
            file: files[self.pos.file as usize].clone(),
            line: self.pos.line,
            message: self.message,
        }
    }
}
