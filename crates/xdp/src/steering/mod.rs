//! Sends each flow to the hash in the kernel, to software, onward or to a drop.

mod rule;
mod software;
mod table;

pub use rule::{DEFAULT_CROSSOVER, Path, Rule};
pub use software::{Software, SoftwareReport};
pub(crate) use table::{install, installed};
