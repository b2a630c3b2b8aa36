//! The rules that pick flows.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use planecrypt_wire::digest::Headers;

/// A set of flows, written as in `src=10.0.0.0/8,dst=10.1.2.3,sport=5000-5009,dport=53`.
/// A flow must meet every term that is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    source: Option<Prefix>,
    destination: Option<Prefix>,
    source_ports: Option<RangeInclusive<u16>>,
    destination_ports: Option<RangeInclusive<u16>>,
}

/// Why text is not a [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{term}`: {problem}")]
pub struct RuleError {
    term: String,
    problem: &'static str,
}

impl Rule {
    /// Whether the frame is in the set. A fragment without ports meets no term about them.
    #[inline(always)]
    pub(super) fn picks(&self, headers: &Headers<'_>) -> bool {
        let ports = headers.ports();
        let has = |range: &Option<RangeInclusive<u16>>, port: Option<u16>| {
            (range.as_ref()).is_none_or(|range| port.is_some_and(|port| range.contains(&port)))
        };
        has(&self.source_ports, ports.map(|it| it.source))
            && has(&self.destination_ports, ports.map(|it| it.destination))
            && (self.source).is_none_or(|it| it.contains(headers.flow().source))
            && (self.destination).is_none_or(|it| it.contains(headers.flow().destination))
    }

    fn add(&mut self, term: &str) -> Result<(), &'static str> {
        const FORM: &str = "expected src=ADDRESS, dst=ADDRESS, sport=PORT or dport=PORT";
        let (name, value) = term.split_once('=').ok_or(FORM)?;
        let repeated = match name.trim().to_ascii_lowercase().as_str() {
            "src" => self.source.replace(value.parse()?).is_some(),
            "dst" => self.destination.replace(value.parse()?).is_some(),
            "sport" => self.source_ports.replace(ports(value)?).is_some(),
            "dport" => self.destination_ports.replace(ports(value)?).is_some(),
            _ => return Err(FORM),
        };
        if repeated {
            return Err("given twice; a second choice needs a rule of its own");
        }
        match (self.source, self.destination) {
            (Some(a), Some(b)) if a.address.is_ipv4() != b.address.is_ipv4() => {
                Err("no flow has both an IPv4 and an IPv6 address")
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let mut rule = Self {
            source: None,
            destination: None,
            source_ports: None,
            destination_ports: None,
        };
        for term in text.split(',').map(str::trim) {
            rule.add(term).map_err(|problem| RuleError {
                term: term.to_owned(),
                problem,
            })?;
        }
        Ok(rule)
    }
}

/// Reads a port, or a range of them.
pub fn ports(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    match (low.trim().parse(), high.trim().parse()) {
        (Ok(low), Ok(high)) if low <= high => Ok(low..=high),
        _ => Err("expected a port from 0 to 65535, or a range such as 5000-5009"),
    }
}

/// The addresses that share their first bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// One of them.
    pub address: IpAddr,
    /// How many bits count.
    pub len: u32,
}

impl Prefix {
    #[inline]
    fn contains(self, address: IpAddr) -> bool {
        let shared_bits = match (self.address, address) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
            _ => return false,
        };
        shared_bits >= self.len
    }
}

impl FromStr for Prefix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected an IP address, or a prefix such as 10.0.0.0/8";
        let mut parts = text.splitn(2, '/').map(str::trim);
        let address: IpAddr = parts.next().and_then(|it| it.parse().ok()).ok_or(FORM)?;
        let width = if address.is_ipv4() { 32 } else { 128 };
        match parts.next().map_or(Ok(width), str::parse) {
            Ok(len) if len <= width => Ok(Self { address, len }),
            _ => Err(FORM),
        }
    }
}
