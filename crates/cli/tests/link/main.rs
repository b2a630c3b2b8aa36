//! `planecrypt link` between network namespaces.

#![cfg(feature = "link")]

mod addresses;
mod bump;
mod carriers;
mod faults;
mod hostile;
#[cfg(feature = "xdp")]
mod kernel;
mod key_log;
mod marks;
mod operation;
mod pairs;
mod paths;
mod relay;
mod rig;
mod secrets;
#[cfg(feature = "control")]
mod switches;
mod traffic;
