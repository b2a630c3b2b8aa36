//! `planecrypt switch`, against the simulator and, where it is installed, BMv2.

#![cfg(feature = "control")]

mod compare;
mod finsy;
mod fleet;
mod lab;
mod operation;
mod refusals;
mod tls;
mod walkthrough;
