//! Turns rules into the kernel's trie, and back.
//!
//! The trie finds the longest prefix, and the first rule is to win. The two agree once the entries
//! that an earlier one hides have been left out.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;

use aya::maps::lpm_trie::{Key, LpmTrie};
use aya::maps::{ArrayOfMaps, MapData};

use super::rule::{Path, Rule, masked};
use crate::error::{Doing, Error};
use crate::layout::{self, MAX_RULES, RuleKey, RuleValue, Shape};
use crate::maps::{Maps, NO_PREALLOC};

type Trie = LpmTrie<MapData, RuleKey, RuleValue>;

const PORTS_BITS: u32 = std::mem::offset_of!(RuleKey, family) as u32 * 8;
const BEFORE_SOURCE_BITS: u32 = std::mem::offset_of!(RuleKey, source) as u32 * 8;
const ANY_PORT: RangeInclusive<u16> = 0..=0;

/// Replaces all the rules at once, with those of `rules` that are for `interface`.
pub(crate) fn install(
    maps: &mut Maps,
    rules: &[Rule],
    interface: Option<&str>,
) -> Result<(), Error> {
    let action = "install the rules";
    let is_ours = |rule: &Rule| rule.interface.is_none() || rule.interface() == interface;
    let numbered = || rules.iter().zip(1..).filter(|(rule, _)| is_ours(rule));
    let mut entries = 0;
    for (rule, number) in numbered() {
        let [sources, destinations] = port_ranges(rule);
        entries += sources.len() * destinations.len();
        if entries > MAX_RULES as usize {
            return Err(Error::Invalid(format!(
                "rule {number} passes the limit of {MAX_RULES} entries; each port of a range is one"
            )));
        }
    }

    let mut trie = Trie::create(MAX_RULES, NO_PREALLOC).doing(action)?;
    let mut taken = HashSet::new();
    for (rule, number) in numbered() {
        let [sources, destinations] = port_ranges(rule);
        maps.write("shapes", shape(rule) as u32, &1_u32)?;
        for ports in sources.flat_map(|from| destinations.clone().map(move |to| (from, to))) {
            if !covering(rule.source).any(|source| taken.contains(&(ports, source))) {
                taken.insert((ports, rule.source));
                trie.insert(&key(ports, rule.source), value(number, rule.path), 0)
                    .doing(action)?;
            }
        }
    }
    maps.get_mut::<ArrayOfMaps<_, Trie>>("rules")?
        .set(0, &trie, 0)
        .doing(action)
}

fn port_ranges(rule: &Rule) -> [RangeInclusive<u16>; 2] {
    [&rule.source_ports, &rule.destination_ports].map(|ports| ports.clone().unwrap_or(ANY_PORT))
}

fn shape(rule: &Rule) -> Shape {
    match (&rule.source_ports, &rule.destination_ports) {
        (None, None) => Shape::NoPort,
        (Some(_), None) => Shape::SourcePort,
        (None, Some(_)) => Shape::DestinationPort,
        (Some(_), Some(_)) => Shape::BothPorts,
    }
}

/// Every prefix that contains `source`.
fn covering(source: Option<(IpAddr, u32)>) -> impl Iterator<Item = Option<(IpAddr, u32)>> {
    let shorter = |(address, len)| (0..=len).map(move |len| Some((masked(address, len), len)));
    source.into_iter().flat_map(shorter).chain([None])
}

fn key((source_port, destination_port): (u16, u16), source: Option<(IpAddr, u32)>) -> Key<RuleKey> {
    let mut key = RuleKey {
        source_port,
        destination_port,
        ..RuleKey::default()
    };
    let Some((address, len)) = source else {
        return Key::new(PORTS_BITS, key);
    };
    (key.family, key.source) = match address {
        IpAddr::V4(address) => (4, (u128::from(address.to_bits()) << 96).to_be_bytes()),
        IpAddr::V6(address) => (6, address.octets()),
    };
    Key::new(BEFORE_SOURCE_BITS + len, key)
}

fn value(number: u32, path: Path) -> RuleValue {
    let (path, crossover) = match path {
        Path::Hash => (layout::Path::Hash, 0),
        Path::Software => (layout::Path::Software, 0),
        Path::Auto(len) => (layout::Path::BySize, len.into()),
        Path::Forward => (layout::Path::Forward, 0),
        Path::Drop => (layout::Path::Drop, 0),
    };
    RuleValue {
        number,
        path: path as u32,
        crossover,
    }
}

/// The rules in the kernel, in order.
pub(crate) fn installed(maps: &Maps) -> Result<Vec<Rule>, Error> {
    let action = "read the rules";
    let trie = maps
        .get::<ArrayOfMaps<_, Trie>>("rules")?
        .get(&0, 0)
        .doing(action)?;
    let mut rules = BTreeMap::new();
    for entry in trie.iter() {
        let (key, value) = entry.doing(action)?;
        let rule = rules
            .entry(value.number)
            .or_insert_with(|| Rule::all(path(value)));
        let RuleKey {
            source_port,
            destination_port,
            family,
            source,
        } = key.data();
        let [a, b, c, d, ..] = source;
        let address = if family == 4 {
            IpAddr::from([a, b, c, d])
        } else {
            source.into()
        };
        rule.source = key
            .prefix_len()
            .checked_sub(BEFORE_SOURCE_BITS)
            .map(|len| (address, len));
        widen(&mut rule.source_ports, source_port);
        widen(&mut rule.destination_ports, destination_port);
    }
    Ok(rules.into_values().collect())
}

fn path(value: RuleValue) -> Path {
    match layout::Path::ALL.get(value.path as usize) {
        Some(layout::Path::Hash) => Path::Hash,
        Some(layout::Path::Forward) => Path::Forward,
        Some(layout::Path::Drop) => Path::Drop,
        Some(layout::Path::BySize) => Path::Auto(value.crossover as u16),
        Some(layout::Path::Software) | None => Path::Software,
    }
}

fn widen(ports: &mut Option<RangeInclusive<u16>>, port: u16) {
    if !ANY_PORT.contains(&port) {
        let (low, high) = ports
            .take()
            .map_or((port, port), RangeInclusive::into_inner);
        *ports = Some(low.min(port)..=high.max(port));
    }
}
