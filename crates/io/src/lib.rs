//! Capture files and key files.

pub mod capture;
mod error;
mod input;
pub mod job;
pub mod keyfile;
mod output;

pub use error::{Error, ErrorKind};
pub use input::Input;
pub use output::{Access, Output};
