//! A link on a gateway: its entries, and the packets that pass between the switch and its process.
//!
//! This is for `planecrypt-control`, and is no stable interface. Where two of these entries overlap,
//! the one with fewer wildcards must win, and all must win over the gateway's other entries.

mod packets;
mod time;

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

use planecrypt_wire::ethernet::{self, Address};
use planecrypt_wire::sealed;

pub use self::packets::Report;
use self::packets::{CLOCK, SEND};
pub use self::time::Time;
use crate::ascon::words;
use crate::emit::gateway::links::{MEASURE_PLAIN, lap, overhead};
use crate::gateway::{CLASS_ENDS, port_match};
use crate::{Entry, KeyUse, Match, Role, Target};

/// How many send keys a link can have at once. Each needs counts of its own.
pub const TURNS: usize = 4;
/// The budgets and the counters that each port has.
pub(crate) const BUDGETS: usize = 4;
pub(crate) const TALLIES: usize = 16;
pub(crate) const IPV4_LEN: usize = 20;
pub(crate) const UDP_LEN: usize = 8;
pub(crate) const HOP_LIMIT: u8 = 64;

/// The tables that have entries for a link's keys or its path, and which match is its wire port.
pub const TABLES: [(&str, usize); 4] = [
    ("keys", 2),
    ("link_streams", 0),
    ("limits", 1),
    ("errands", 1),
];
/// The action of a link's entries in `senders`.
pub const SENDER: &str = "link_sender";

/// `PC_SEALED` and `PC_OPENED`.
const KINDS: [(u128, &str); 2] = [(1, "sealed"), (2, "opened")];
/// The drops that are counted for each link: the job, the gateway's reason, and the link's name.
const DROPS: [(KeyUse, &str, &str); 11] = [
    (KeyUse::Open, "bad_tag", "bad_tag"),
    (KeyUse::Open, "replayed", "replayed"),
    (KeyUse::Open, "unknown_key", "unknown_key"),
    (KeyUse::Open, "unknown_sender", "unknown_key"),
    (KeyUse::Open, "bad_header", "malformed"),
    (KeyUse::Open, "not_ethernet", "malformed"),
    (KeyUse::Open, "too_long", "malformed"),
    (KeyUse::Open, "cpu_limit", "control_overrun"),
    (KeyUse::Seal, "unknown_key", "no_session"),
    (KeyUse::Seal, "no_nonce", "no_session"),
    (KeyUse::Seal, "cpu_limit", "too_big"),
];

/// The two ports of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The gateway's target.
    pub target: Target,
    /// The port whose frames are sealed.
    pub plain: u16,
    /// The port that they leave by.
    pub wire: u16,
    /// A secret that marks what the switch hands this link's process.
    pub token: u64,
}

/// The pipe and the class of lengths that one of a link's streams is for.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pipe: u8,
    class: usize,
}

/// One of a link's counters.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    /// Its index in `link_frames`.
    pub index: usize,
    /// `sealed`, `opened`, or the reason for a drop.
    pub name: &'static str,
    /// Whether its frames came by the wire.
    pub is_inbound: bool,
}

/// The lanes of a gateway with these recirculation ports, for frames of up to `longest` bytes.
pub fn lanes(recirculation_ports: &[u16], longest: usize) -> Vec<Lane> {
    let has = |pipe: &u8| match recirculation_ports {
        [] => *pipe == 0,
        ports => ports.iter().any(|port| port >> 7 == u16::from(*pipe)),
    };
    let classes = 1 + CLASS_ENDS.iter().filter(|&&end| end <= longest).count();
    let of = |pipe| (0..classes).map(move |class| Lane { pipe, class });
    (0..4).filter(has).flat_map(of).collect()
}

/// Admits a stream under a link's receive key. Its window is empty, whatever key had it before.
pub fn sender(key_id: u16, stream_id: &[u8; 12], window: u8) -> Entry {
    let mut entry = Entry::ascon_sender(key_id, stream_id, window);
    entry.action = SENDER.into();
    entry
}

fn entry(
    table: &str,
    matches: &[Match],
    action: &str,
    args: impl IntoIterator<Item = u32>,
) -> Entry {
    let mut entry = Entry::new(table, &[], action, args);
    entry.matches = matches.to_vec();
    entry
}

fn exact(value: impl Into<u128>) -> Match {
    Match::Exact(value.into())
}

/// Matches for a field of `bits` bits that together cover `range`, which may go past the field's
/// highest value and start again at 0.
fn cover(Range { mut start, end }: Range<u32>, bits: u32) -> Vec<Match> {
    let (mut matches, ones) = (Vec::new(), (1 << bits) - 1);
    while start < end {
        let size = 1
            << start
                .trailing_zeros()
                .min((end - start).ilog2())
                .min(bits - 1);
        matches.push(Match::Ternary {
            value: (start & ones).into(),
            mask: (ones & !(size - 1)).into(),
        });
        start += size;
    }
    matches
}

impl Link {
    /// Closes the wire to plaintext, and to every key but the link's. These come before all else.
    pub fn roles(&self) -> Vec<Entry> {
        let [exit, mut arrival, _] = Entry::gateway_port(self.wire, Self::sealed(0, [[0; 6]; 2]));
        arrival.action = "from_link".into();
        let no_key = |job: KeyUse| {
            let matches = [
                Match::Any,
                exact(job as u8),
                port_match(self.wire),
                Match::Any,
            ];
            entry("keys", &matches, "no_key", [])
        };
        let mut entries = vec![exit, no_key(KeyUse::Seal), no_key(KeyUse::Open), arrival];
        entries.extend(Entry::gateway_port(self.plain, Role::Plain));
        entries
    }

    /// Joins the two ports, in a gateway's main file.
    pub fn routes(&self) -> [Entry; 2] {
        [(self.plain, self.wire), (self.wire, self.plain)]
            .map(|(from, to)| Entry::gateway_route(from, to))
    }

    /// Seals under `key_id`, for the first of `addresses` and from the second.
    pub fn departure(&self, key_id: u16, addresses: [Address; 2]) -> Entry {
        let [.., departure] = Entry::gateway_port(self.wire, Self::sealed(key_id, addresses));
        departure
    }

    fn sealed(key_id: u16, addresses: [Address; 2]) -> Role {
        Role::Sealed { key_id, addresses }
    }

    /// Joins the link to its process, which is at `cpu_port`.
    pub fn errands(&self, cpu_port: u16) -> Vec<Entry> {
        let (wire, any) = (port_match(self.wire), Match::Any);
        let command = |op: u16, port: u16| [exact(lap("PC_COMMAND")), any, any, exact(op | port)];
        let upward: [_; BUDGETS - 1] = [
            [exact(lap("PC_SORT")), wire, exact(0_u8), any],
            [exact(lap("PC_OVERSIZE")), wire, any, any],
            command(CLOCK, self.wire),
        ];
        let first = u32::from(self.wire) * BUDGETS as u32;
        let up = (first..).zip(upward).map(|(budget, matches)| {
            let token = [48, 32, 16, 0].map(|shift| u32::from((self.token >> shift) as u16));
            let args = [cpu_port.into(), self.wire.into(), budget];
            let args = args.into_iter().chain(token);
            entry("errands", &matches, "to_process", args)
        });
        let down = [self.wire, self.plain].map(|port| {
            entry(
                "errands",
                &command(SEND, port),
                "from_process",
                [port.into()],
            )
        });
        let role = entry("arrivals", &[port_match(cpu_port)], "from_cpu", []);
        up.chain(down).chain([role]).collect()
    }

    /// Sends sealed frames in UDP, with this traffic class. The addresses must be of one family.
    pub fn datagrams(&self, from: SocketAddr, to: SocketAddr, class: u8) -> Option<Entry> {
        let wrap = exact(lap("PC_WRAP"));
        let matches = [wrap, port_match(self.wire), Match::Any, Match::Any];
        let ports = u32::from(from.port()) << 16 | u32::from(to.port());
        Some(match (from.ip(), to.ip()) {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                let (start, hops) = (0x4500 | u32::from(class), u32::from(HOP_LIMIT) << 8 | 17);
                let (from, to) = (from.to_bits(), to.to_bits());
                // In ones' complement the length and the identification add up to zero.
                let sum: u64 = [start, 0x4000, hops, from, to].map(u64::from).iter().sum();
                let checksum = (0xffff - sum % 0xffff) % 0xffff;
                let args = [start, hops << 16 | checksum as u32, from, to, ports];
                entry("errands", &matches, "in_ipv4", args)
            }
            (IpAddr::V6(from), IpAddr::V6(to)) => {
                let addresses = [from.octets(), to.octets()];
                let start = [0x6000 | u32::from(class) << 4].into_iter();
                let args = start.chain(words(addresses.as_flattened())).chain([ports]);
                entry("errands", &matches, "in_ipv6", args)
            }
            _ => return None,
        })
    }

    /// Hands the process every plain frame that is longer than `longest`.
    pub fn limit(&self, longest: u16) -> Vec<Entry> {
        let first = u32::from(longest) + 1 + overhead(self.target) as u32;
        let over = |length| {
            let measuring = exact(MEASURE_PLAIN);
            let matches = [measuring, port_match(self.wire), length];
            entry("limits", &matches, "over_limit", [])
        };
        cover(first..1 << 16, 16).into_iter().map(over).collect()
    }

    /// Installs a key for this link alone, from `now` until `end`. It must never be installed again.
    pub fn key(&self, id: u16, job: KeyUse, key: &[u8; 16], now: Time, end: Time) -> Vec<Entry> {
        let during = |time| {
            let mut entry = Entry::ascon_key(id, job, key);
            entry.matches.extend([port_match(self.wire), time]);
            entry
        };
        now.until(end).into_iter().map(during).collect()
    }

    /// Gives a send key a stream in each lane. No other key's entries may have the same `turn`.
    pub fn streams(&self, key_id: u16, turn: usize, streams: &[(Lane, [u8; 12])]) -> Vec<Entry> {
        let of = |(Lane { pipe, class }, id): &(Lane, [u8; 12])| {
            let first = class.checked_sub(1).map_or(0, |below| CLASS_ENDS[below]);
            let index = (usize::from(self.wire) * TURNS + turn) * CLASS_ENDS.len() + class;
            let within = |length| {
                let matches = [port_match(self.wire), exact(key_id), exact(*pipe), length];
                let args = words(id).chain([index as u32]);
                entry("link_streams", &matches, "count_for_link", args)
            };
            let lengths = cover(first as u32..CLASS_ENDS[*class] as u32, 16);
            lengths.into_iter().map(within).collect::<Vec<_>>()
        };
        streams.iter().flat_map(of).collect()
    }

    /// The link's counters, each with its entry. `reasons` are those of the gateway's report.
    pub fn tallies(&self, reasons: &[impl AsRef<str>]) -> Vec<(Tally, Entry)> {
        let passed = KINDS.map(|(kind, name)| (name, kind == 2, Match::Any, 0, exact(kind)));
        let dropped = DROPS.into_iter().filter_map(|(job, reason, name)| {
            let reason = reasons.iter().position(|it| it.as_ref() == reason)?;
            Some((
                name,
                job == KeyUse::Open,
                exact(job as u8),
                reason,
                Match::Any,
            ))
        });
        let all = (usize::from(self.wire) * TALLIES..).zip(passed.into_iter().chain(dropped));
        let both = all.map(|(index, (name, is_inbound, job, reason, kind))| {
            let port = port_match(self.wire);
            let matches = [exact(1_u8), port, job, exact(reason as u64), kind];
            let tally = Tally {
                index,
                name,
                is_inbound,
            };
            let entry = entry("link_tally", &matches, "count_link_frame", [index as u32]);
            (tally, entry)
        });
        both.collect()
    }

    /// How much longer than a plain frame is the packet that `sealed` or `opened` counts.
    pub fn counted_overhead(&self) -> usize {
        overhead(self.target) + sealed::HEADER_LEN
            - sealed::ASSOCIATED_DATA.len()
            - ethernet::HEADER_LEN
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_matches_its_range_and_nothing_else() {
        for (start, len) in (0..64).flat_map(|start| (0..=64).map(move |len| (start, len))) {
            let matches = cover(start..start + len, 6);
            for value in 0..64_u32 {
                let fits = |it: &&Match| matches!(**it, Match::Ternary { value: wanted, mask } if u128::from(value) & mask == wanted);
                let is_within = (value + 64 - start) % 64 < len;
                assert_eq!(matches.iter().filter(fits).count(), usize::from(is_within));
            }
        }
    }
}
