//! P4Runtime: its encoding, which the server shares, and the client.

mod client;
pub mod codec;

pub use client::Client;
