//! Steering rules, and the text that they are written in.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use planecrypt_engine::digest;

use crate::Error;

/// The longest frame that `auto` hashes in the kernel, unless the rule gives a length.
/// In `docs/internals/study.md`, XDP gains the most latency for the least rate below 128 bytes.
pub const DEFAULT_CROSSOVER: u16 = 127;

/// Where a rule sends the frames that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Path {
    /// To the hash in the kernel.
    Hash,
    /// To [`Software`](crate::Software); or to the kernel's hash, while none is running.
    Software,
    /// Frames of up to this many bytes to the kernel's hash, and longer ones to software.
    Auto(u16),
    /// Onward, unchanged.
    Forward,
    /// Nowhere.
    Drop,
}

/// Terms that a UDP flow must meet, and its path: `in=eth0,src=10.0.0.0/8,sport=5000 software`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub(super) interface: Option<String>,
    /// An address, and how many of its first bits count. The others are zero.
    pub(super) source: Option<(IpAddr, u32)>,
    pub(super) source_ports: Option<RangeInclusive<u16>>,
    pub(super) destination_ports: Option<RangeInclusive<u16>>,
    pub(super) path: Path,
}

impl Rule {
    /// The rule that sends every flow one way.
    pub fn all(path: Path) -> Self {
        Self {
            interface: None,
            source: None,
            source_ports: None,
            destination_ports: None,
            path,
        }
    }

    /// The interface that it is for, unless it is for all.
    pub fn interface(&self) -> Option<&str> {
        self.interface.as_deref()
    }

    /// Reads a file of rules: one a line, with comments after `#`, and perhaps `version 1` first.
    pub fn parse_file(text: &str) -> Result<Vec<Self>, Error> {
        let mut rules = Vec::new();
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .flat_map(|line| line.split('\r'));
        for (line, number) in lines.zip(1..) {
            let line = line.split('#').next().unwrap_or_default();
            let parsed = match &words(line)[..] {
                [] => Ok(()),
                [first, rest @ ..] if first.eq_ignore_ascii_case("version") => match rest {
                    ["1"] => Ok(()),
                    _ => Err(Error::Invalid("only version 1 is known".into())),
                },
                _ => line.parse().map(|rule| rules.push(rule)),
            };
            parsed.map_err(|error| Error::Invalid(format!("line {number}: {error}")))?;
        }
        Ok(rules)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        let is_repeated = match name {
            "in" => self.interface.replace(value.into()).is_some(),
            "src" => self.source.replace(prefix(value)?).is_some(),
            "sport" => self.source_ports.replace(ports(value)?).is_some(),
            _ => self.destination_ports.replace(ports(value)?).is_some(),
        };
        if is_repeated {
            return Err("given twice; a second choice needs a rule of its own");
        }
        Ok(())
    }
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|letter: char| letter.is_whitespace() || ",=".contains(letter));
    words.filter(|word| !word.is_empty()).collect()
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const PATHS: &str = "hash, software, auto, forward or drop";
        let (mut rule, mut path) = (Self::all(Path::Forward), None);
        let mut words = words(text).into_iter().peekable();
        while let Some(word) = words.next() {
            let refuse =
                |problem: &str| Error::Invalid(format!("`{}`: {problem}", word.escape_debug()));
            let named = match &*word.to_ascii_lowercase() {
                name @ ("in" | "src" | "sport" | "dport") => {
                    let value = words.next().ok_or_else(|| refuse("it needs a value"))?;
                    rule.set(name, value).map_err(refuse)?;
                    continue;
                }
                "hash" => Path::Hash,
                "software" => Path::Software,
                "forward" => Path::Forward,
                "drop" => Path::Drop,
                "auto" => {
                    let len = words.next_if(|word| !word.starts_with(char::is_alphabetic));
                    let len = len.map_or(Ok(DEFAULT_CROSSOVER), str::parse);
                    Path::Auto(len.map_err(|_| refuse("expected a length from 0 to 65535"))?)
                }
                _ => {
                    return Err(refuse(&format!(
                        "expected in=, src=, sport=, dport=, {PATHS}"
                    )));
                }
            };
            if path.replace(named).is_some() {
                return Err(refuse("the rule has a path already"));
            }
        }
        rule.path =
            path.ok_or_else(|| Error::Invalid(format!("the rule needs a path: {PATHS}")))?;
        Ok(rule)
    }
}

fn ports(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let ports = digest::ports(text).ok().filter(|it| *it.start() > 0);
    ports.ok_or("expected a port from 1 to 65535, or a range such as 5000-5009")
}

fn prefix(text: &str) -> Result<(IpAddr, u32), &'static str> {
    let digest::Prefix { address, len } = text.parse()?;
    Ok((masked(address, len), len))
}

pub(super) fn masked(address: IpAddr, len: u32) -> IpAddr {
    match address {
        IpAddr::V4(it) => IpAddr::V4((it.to_bits() & !u32::MAX.unbounded_shr(len)).into()),
        IpAddr::V6(it) => IpAddr::V6((it.to_bits() & !u128::MAX.unbounded_shr(len)).into()),
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |name, ports: &RangeInclusive<u16>| match (ports.start(), ports.end()) {
            (low, high) if low == high => format!("{name}={low}"),
            (low, high) => format!("{name}={low}-{high}"),
        };
        let terms = [
            self.interface.as_ref().map(|name| format!("in={name}")),
            self.source
                .map(|(address, len)| format!("src={address}/{len}")),
            self.source_ports
                .as_ref()
                .map(|ports| range("sport", ports)),
            self.destination_ports
                .as_ref()
                .map(|ports| range("dport", ports)),
        ];
        let terms: Vec<_> = terms.into_iter().flatten().collect();
        if !terms.is_empty() {
            write!(f, "{} ", terms.join(","))?;
        }
        match self.path {
            Path::Hash => f.write_str("hash"),
            Path::Software => f.write_str("software"),
            Path::Auto(len) => write!(f, "auto={len}"),
            Path::Forward => f.write_str("forward"),
            Path::Drop => f.write_str("drop"),
        }
    }
}
