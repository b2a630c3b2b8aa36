//! `planecrypt link` between network namespaces.

#![cfg(feature = "link")]

mod bump;
mod carriers;
mod faults;
mod hostile;
mod key_log;
mod operation;
mod relay;
mod rig;
mod secrets;
mod traffic;
