//! A sealed Ethernet link between two hosts.
//!
//! [`run`] joins a plain side (a TAP device or an interface) to a sealed side (raw Ethernet or
//! UDP). Each queue has a worker thread that seals and opens batches of frames. The calling thread
//! agrees keys with the peer, and publishes them to the workers.

mod address;
mod carrier;
mod config;
mod control;
mod counters;
mod error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod key_log;
mod link;
mod plain;
mod plan;
// For our own crates. It is not a stable interface.
#[doc(hidden)]
pub mod plane;
mod run;
mod session;
mod status;
mod worker;

pub use address::parse_address;
pub use config::{Config, Dscp, WireSocket};
pub use error::Error;
pub use key_log::KeyLog;
pub use run::run;
pub use status::{QueueStatus, State, Status, prometheus};
