//! Remote attestation: a device's proof, and the verifier that checks proofs in batches.
//!
//! A proof is one Forro14 block. The [`Credential`] of a device and a measurement fixes all of the
//! block's input but the challenge, and is what a verifier's table holds.

mod credential;
mod devices;
mod table;
#[cfg(test)]
mod tests;
mod verifier;

pub use credential::{Credential, Mode, UnknownMode};
pub use devices::{Check, Devices, Pick};
pub use verifier::{Action, Counters, Reason, Side, Verifier};
