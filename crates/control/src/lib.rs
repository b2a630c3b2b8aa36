//! Controls running switches, over P4Runtime and BF-RT.
//!
//! A [`Connection`] to a switch installs the compiler's entries. A [`Deployment`] remembers
//! what a switch should hold, so that it can be keyed again after a restart. Every call blocks.
//! A [`Server`] is the other end of P4Runtime, for a controller that has only the simulator.
//!
//! ```no_run
//! use planecrypt_control::{Deployment, Endpoint, Plan, Protocol};
//!
//! let plan = Plan::new(Endpoint::new(Protocol::P4Runtime, "127.0.0.1:9559"));
//! let mut deployment = Deployment::load("out".as_ref(), plan)?;
//! deployment.add_key("site.key".as_ref())?;
//! println!("{:?}", deployment.status()?.drops);
//! # Ok::<(), planecrypt_control::Error>(())
//! ```

// Without links, the drivers have more than is used.
#![cfg_attr(not(feature = "link"), allow(dead_code))]

mod bfrt;
mod cables;
mod channel;
mod deployment;
mod driver;
mod endpoint;
mod files;
mod folder;
#[cfg(feature = "link")]
mod link;
mod own;
mod p4runtime;
mod play;
mod source;
mod switch;
mod trial;
mod verifier;
mod wire;

use planecrypt_program::{cpu, keying};
use planecrypt_protocol::{error, proto, schema};

pub use cables::Cables;
pub use deployment::{
    Admission, Deployment, Event, Gate, KeyFile, LinkStatus, Plan, Sealing, Status, Watcher,
};
pub use endpoint::{Endpoint, Protocol};
pub use folder::Folder;
#[cfg(feature = "link")]
#[doc(hidden)]
pub use link::open_link;
#[doc(hidden)]
pub use own::load_own;
pub use planecrypt_protocol::{Error, Refusal, Security};
pub use planecrypt_server::{Server, Traffic};
pub use switch::{Changed, Connection};
pub use trial::{Check, self_test};
#[doc(hidden)]
pub use trial::{Probe, Trial};
#[doc(hidden)]
pub use {verifier::Follower, wire::Wire};

// The first release's name.
pub use switch::Connection as Switch;
