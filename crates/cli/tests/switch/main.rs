//! The `p4` commands, and `cipher` on a switch, run as a user runs them.
#![cfg(feature = "switch")]

mod check;
mod cipher;
mod generate;
mod lab;
mod run;
