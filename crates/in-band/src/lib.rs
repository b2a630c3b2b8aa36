//! Reads and writes a switch's registers with sealed frames: the in-band channel's client.
//!
//! `planecrypt_switch::in_band` has its stable part.

mod batch;
mod client;
mod error;
mod setup;

use planecrypt_wire::channel::{BANKS, ROWS};

pub use self::batch::Batch;
pub use self::client::{Client, Transport, open_reply, opener};
pub use self::error::Error;
pub use self::setup::{Epoch, Keys, start_entries};

/// The 32-bit registers of a switch. Register `n` is in bank `n % 8`.
pub const REGISTERS: usize = BANKS * ROWS;
