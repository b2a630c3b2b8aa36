//! P4Runtime and BF-RT, as a controller and a switch both see them: messages, tables and TLS.
//!
//! `planecrypt-control` has its stable part.

// The messages' fields are those of the protocols' own definitions.
#![allow(missing_docs)]

pub mod bundle;
pub mod codec;
pub mod error;
pub mod proto;
pub mod schema;
mod security;

pub use error::{Error, Refusal};
pub use security::Security;
