//! Runs the installed P4 compiler, and keeps the record of what it made of our programs.
//!
//! `planecrypt_switch::check` has its stable part.

mod record;
mod resources;
mod sweep;
mod toolchain;

pub use record::{Compiled, Record, Subject};
pub use resources::{Details, Resources};
pub use sweep::Sweep;
pub use toolchain::Toolchain;
