//! What a generated program needs beside its text: its files, its entries and its keys.
//!
//! Real and simulated switches share this. `planecrypt-switch` has its stable part.

pub mod cpu;
pub mod entries;
mod error;
pub mod files;
pub mod keying;

pub use error::Error;
