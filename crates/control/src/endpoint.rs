//! Where a switch listens, and how to speak to it.

use serde::{Deserialize, Serialize};

use crate::Security;

/// A control protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// P4Runtime: BMv2, and our simulator.
    P4Runtime,
    /// BF-RT: Tofino's `bf_switchd`.
    BfRt,
}

/// A switch's control port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Endpoint {
    /// What it speaks.
    pub protocol: Protocol,
    /// `HOST:PORT`.
    pub address: String,
    /// Which of the server's switches is meant.
    pub device_id: u32,
    /// P4Runtime lets only the controller with the highest of these write.
    pub election_id: u64,
    /// What protects the connection.
    pub security: Security,
}

impl Endpoint {
    /// Device 0 at a loopback address, with election id 1.
    pub fn new(protocol: Protocol, address: impl Into<String>) -> Self {
        Self {
            protocol,
            address: address.into(),
            device_id: 0,
            election_id: 1,
            security: Security::Loopback,
        }
    }
}
