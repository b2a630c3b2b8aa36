//! The attestation commands, as an operator runs them.
#![cfg(feature = "fleet")]

mod commands;
mod compatibility;
mod network;
mod site;
