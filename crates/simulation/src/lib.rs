//! Runs generated programs in the simulator, and plays their controller's part.
//!
//! `planecrypt-switch` has its stable part.

pub mod ascon;
mod cipher;
mod in_band;
mod keyed;
mod mac;
mod simulation;

use planecrypt_program::{Error, keying};

pub use cipher::{CipherSwitch, Verdict, xor_described, xor_stream};
pub use in_band::Simulated;
pub use keyed::Keyed;
pub use mac::mac_tag;
pub use simulation::{FRONT_PORT, Simulation, Tally};
