//! A sealed Ethernet link between two ends: hosts, their kernels or switches.
//!
//! [`run`] joins a plain side (a TAP device or an interface) to a sealed side (raw Ethernet or
//! UDP). The calling thread agrees keys with the peer, and hands them to a data plane, which seals
//! and opens the frames: a worker thread for each queue, programs in XDP, or a switch.

mod address;
mod carrier;
mod config;
mod control;
mod counters;
mod error;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod host;
#[cfg(feature = "xdp")]
mod kernel;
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
pub use config::{Config, Dscp, Engine, WireSocket};
#[doc(hidden)]
pub use counters::Reason;
pub use error::Error;
pub use key_log::KeyLog;
pub use run::run;
#[doc(hidden)]
pub use run::run_with;
pub use status::{QueueStatus, State, Status, prometheus};
