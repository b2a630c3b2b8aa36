//! What passes by the CPU port.

use planecrypt_wire::ethernet;
use planecrypt_wire::sealed::ETHERTYPE;

use super::{Link, Time};
use crate::emit::gateway::links::{HEADER_LEN, PORT_AT, TICKET_AT, TOKEN_AT, lap};

/// A command is one of these, with a port in its low nine bits.
pub(super) const SEND: u16 = 0;
pub(super) const CLOCK: u16 = 0x200;
/// The shortest Ethernet frame. A Tofino's egress may garble the end of a shorter one.
const SHORTEST: usize = 60;

/// What a gateway hands a link's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report<'a> {
    /// A frame from the wire that is not a sealed one.
    Arrived(&'a [u8]),
    /// A plain frame that is over the link's limit.
    TooLong(&'a [u8]),
    /// The answer to [`Link::ask_time`], with the number that it was given.
    Time(u64, Time),
}

/// The command ends the source address of an Ethernet header.
fn command(command: u16, frame: &[u8]) -> Vec<u8> {
    let addresses = [2, 0, 0, 0, 0, 0, 2, 0, 0, 0];
    let [command, ethertype] = [command, ETHERTYPE].map(u16::to_be_bytes);
    let mut packet = [&addresses[..], &command, &ethertype, frame].concat();
    packet.resize(packet.len().max(ethernet::HEADER_LEN + SHORTEST), 0);
    packet
}

impl Link {
    /// A packet that makes the switch send `frame` as it is by `port`, which is one of the link's.
    pub fn send_by(&self, port: u16, frame: &[u8]) -> Vec<u8> {
        command(SEND | port, frame)
    }

    /// A packet that asks the switch for its time.
    pub fn ask_time(&self, number: u64) -> Vec<u8> {
        command(CLOCK | self.wire, &number.to_be_bytes())
    }

    /// Reads a packet from the CPU port, unless it is not for this link.
    pub fn read<'a>(&self, packet: &'a [u8]) -> Option<Report<'a>> {
        let (header, frame) = packet.split_first_chunk::<HEADER_LEN>()?;
        let port = u16::from_be_bytes([header[PORT_AT], header[PORT_AT + 1]]) & 0x1ff;
        let token = std::array::from_fn(|at| header[TOKEN_AT[at / 4] + at % 4]);
        if (port, u64::from_be_bytes(token)) != (self.wire, self.token) {
            None
        } else if packet[0] == lap("PC_SORT") {
            Some(Report::Arrived(frame))
        } else if packet[0] == lap("PC_OVERSIZE") {
            Some(Report::TooLong(frame))
        } else if packet[0] == lap("PC_COMMAND") {
            let number = u64::from_be_bytes(*frame.get(ethernet::HEADER_LEN..)?.first_chunk()?);
            let (target, ticks) = (
                self.target,
                u32::from_be_bytes(*packet[TICKET_AT..].first_chunk()?),
            );
            Some(Report::Time(number, Time { target, ticks }))
        } else {
            None
        }
    }
}
