//! Finds the UDP header in a frame, and the flow that it belongs to.

use std::net::IpAddr;

use super::ParseError::{self, Malformed, Truncated};
use super::datagram::Family;
use super::{Datagram, MAX_EXTENSIONS, MAX_PADDING, MAX_TAGS, ipv4, ipv6, number, udp, vlan};
use crate::{ethernet, read};

/// What a rule can tell datagrams apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    /// The sender.
    pub source: IpAddr,
    /// The receiver.
    pub destination: IpAddr,
    /// Only the first fragment of a datagram has these.
    pub ports: Option<Ports>,
}

/// A datagram's ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    /// The sender's.
    pub source: u16,
    /// The receiver's.
    pub destination: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
enum Part {
    Whole,
    First,
    Later,
}

impl Part {
    #[inline]
    fn of(field: u16, offset_bits: u16, more_bit: u16) -> Self {
        match (field & offset_bits, field & more_bit) {
            (0, 0) => Self::Whole,
            (0, _) => Self::First,
            _ => Self::Later,
        }
    }
}

/// The headers of a frame that holds a UDP datagram or a fragment of one.
#[derive(Clone, Copy, Debug)]
pub struct Headers<'a> {
    frame: &'a [u8],
    /// Where the headers put the datagram. The frame may not hold it all.
    claim: Datagram,
    part: Part,
}

impl<'a> Headers<'a> {
    /// Reads as far as the UDP header, or gives `None` if the frame carries something else.
    /// `link_type` is as capture files number them.
    #[inline(always)]
    pub fn parse(link_type: u16, frame: &'a [u8]) -> Result<Option<Self>, ParseError> {
        let (mut ethertype, mut start) = link_header(link_type, frame)?;
        for _ in 0..=MAX_TAGS {
            match ethertype {
                ipv4::ETHERTYPE => return Self::ipv4(frame, start),
                ipv6::ETHERTYPE => return Self::ipv6(frame, start),
                _ if !vlan::ETHERTYPES.contains(&ethertype) => return Ok(None),
                _ => {}
            }
            ethertype = number(header(frame, start, vlan::LEN)?, vlan::INNER_ETHERTYPE);
            start += vlan::LEN;
        }
        Err(Malformed)
    }

    #[inline(always)]
    fn ipv4(frame: &'a [u8], ip: usize) -> Result<Option<Self>, ParseError> {
        let fixed = header(frame, ip, ipv4::HEADER_LEN)?;
        let header_len = 4 * usize::from(fixed[0] & 0xf);
        if fixed[0] >> 4 != 4 || header_len < ipv4::HEADER_LEN {
            return Err(Malformed);
        }
        if fixed[ipv4::PROTOCOL] != udp::PROTOCOL {
            return Ok(None);
        }
        let claim = Datagram {
            family: Family::V4,
            ip,
            udp: ip + header_len,
            end: ip + usize::from(number(fixed, ipv4::LENGTH)),
        };
        let field = number(fixed, ipv4::FRAGMENT);
        let part = Part::of(field, ipv4::FRAGMENT_OFFSET, ipv4::MORE_FRAGMENTS);
        Self::udp(frame, claim, part)
    }

    fn ipv6(frame: &'a [u8], ip: usize) -> Result<Option<Self>, ParseError> {
        let fixed = header(frame, ip, ipv6::HEADER_LEN)?;
        if fixed[0] >> 4 != 6 {
            return Err(Malformed);
        }
        let mut claim = Datagram {
            family: Family::V6,
            ip,
            udp: ip + ipv6::HEADER_LEN,
            end: ip + ipv6::HEADER_LEN + usize::from(number(fixed, ipv6::LENGTH)),
        };
        let (mut next, mut part, mut skipped) = (fixed[ipv6::NEXT_HEADER], Part::Whole, 0);
        while next != udp::PROTOCOL {
            if !ipv6::EXTENSIONS.contains(&next) {
                return Ok(None);
            } else if part == Part::Later {
                break;
            } else if skipped == MAX_EXTENSIONS {
                return Err(Malformed);
            } else if part == Part::First && claim.udp + ipv6::EXTENSION_UNIT > claim.end {
                // The real header is in a later fragment, and padding must not stand in for it.
                return Err(Malformed);
            }
            let extension = header(frame, claim.udp, ipv6::EXTENSION_UNIT)?;
            let mut units = 1;
            if next == ipv6::FRAGMENT_HEADER {
                let field = number(extension, ipv6::FRAGMENT);
                match Part::of(field, ipv6::FRAGMENT_OFFSET, ipv6::MORE_FRAGMENTS) {
                    Part::Whole => {}
                    fragment => part = fragment,
                }
            } else {
                units += usize::from(extension[1]);
            }
            claim.udp += units * ipv6::EXTENSION_UNIT;
            (next, skipped) = (extension[0], skipped + 1);
        }
        Self::udp(frame, claim, part)
    }

    #[inline]
    fn udp(frame: &'a [u8], claim: Datagram, part: Part) -> Result<Option<Self>, ParseError> {
        if part != Part::Later {
            header(frame, claim.udp, udp::HEADER_LEN)?;
            if claim.end < claim.udp + udp::HEADER_LEN {
                return Err(Malformed);
            }
        }
        Ok(Some(Self { frame, claim, part }))
    }

    /// The datagram's ports, unless the frame is a fragment after the first.
    #[inline]
    pub fn ports(&self) -> Option<Ports> {
        (self.part != Part::Later).then(|| {
            let header = &self.frame[self.claim.udp..];
            Ports {
                source: number(header, udp::SOURCE_PORT),
                destination: number(header, udp::DESTINATION_PORT),
            }
        })
    }

    /// The flow that the frame belongs to.
    #[inline]
    pub fn flow(&self) -> Flow {
        let ip = &self.frame[self.claim.ip..];
        let [source, destination] = if self.claim.family == Family::V6 {
            [ipv6::SOURCE, ipv6::DESTINATION].map(|field| read::<16>(ip, field).into())
        } else {
            [ipv4::SOURCE, ipv4::DESTINATION].map(|field| read::<4>(ip, field).into())
        };
        Flow {
            source,
            destination,
            ports: self.ports(),
        }
    }

    /// Checks that the frame holds the whole datagram, and that the lengths agree.
    #[inline]
    pub fn datagram(&self) -> Result<Datagram, ParseError> {
        if self.part != Part::Whole {
            return Err(ParseError::Fragment);
        }
        let Datagram { udp, end, .. } = self.claim;
        let padding = self.frame.len().checked_sub(end).ok_or(Truncated)?;
        let udp_len = number(&self.frame[udp..], udp::LENGTH);
        if usize::from(udp_len) != end - udp || padding > MAX_PADDING {
            return Err(Malformed);
        }
        Ok(self.claim)
    }
}

/// The ethertype of what follows the link's own header, and where that starts.
#[inline]
fn link_header(link_type: u16, frame: &[u8]) -> Result<(u16, usize), ParseError> {
    const BSD_LOOPBACK: u16 = 0;
    const RAW_IP: u16 = 101;
    const LINUX_COOKED: u16 = 113;
    const RAW_IPV4: u16 = 228;
    const RAW_IPV6: u16 = 229;
    const LINUX_COOKED_2: u16 = 276;

    let named = |field, len| Ok((number(header(frame, 0, len)?, field), len));
    let by_version = |start| match header(frame, start, 1)?[0] >> 4 {
        6 => Ok((ipv6::ETHERTYPE, start)),
        _ => Ok((ipv4::ETHERTYPE, start)),
    };
    match link_type {
        ethernet::LINK_TYPE => named(ethernet::ETHERTYPE, ethernet::HEADER_LEN),
        LINUX_COOKED => named(14..16, 16),
        LINUX_COOKED_2 => named(0..2, 20),
        RAW_IP | RAW_IPV4 | RAW_IPV6 => by_version(0),
        BSD_LOOPBACK => by_version(4),
        _ => Err(ParseError::UnknownLinkType),
    }
}

#[inline]
fn header(frame: &[u8], start: usize, len: usize) -> Result<&[u8], ParseError> {
    frame.get(start..start + len).ok_or(Truncated)
}
