//! The attestation commands, as an operator runs them.
#![cfg(feature = "fleet")]

mod commands;
mod network;
mod site;
