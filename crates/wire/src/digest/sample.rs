//! Builds valid UDP frames, for traffic generators and tests.

use super::{ipv4, ipv6, set_number, udp, vlan};
use crate::checksum::Sum;

/// A frame from 02:00:00:00:00:01 to 02:00:00:00:00:02, and from 192.0.2.1 to 192.0.2.2 or
/// 2001:db8::1 to 2001:db8::2. Its checksums are computed in full.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// How many VLAN tags it has.
    pub vlans: usize,
    /// Whether it is IPv6.
    pub ipv6: bool,
    /// The words of IPv4 options (10 at most), or how many IPv6 extension headers.
    pub options: usize,
    /// The UDP source port.
    pub source_port: u16,
    /// The UDP destination port.
    pub destination_port: u16,
    /// The UDP payload, which must fit an IP packet.
    pub payload: &'a [u8],
    /// How many zeros follow the datagram.
    pub padding: usize,
}

impl Default for Sample<'_> {
    /// An empty IPv4 datagram from port 5000 to port 6000.
    fn default() -> Self {
        Self {
            vlans: 0,
            ipv6: false,
            options: 0,
            source_port: 5000,
            destination_port: 6000,
            payload: &[],
            padding: 0,
        }
    }
}

impl Sample<'_> {
    /// The Ethernet frame.
    pub fn frame(&self) -> Vec<u8> {
        let mut frame = vec![2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1];
        for inner_tags in (0..self.vlans).rev() {
            frame.extend(vlan::ETHERTYPES[inner_tags.min(1)].to_be_bytes());
            frame.extend([0, 100]);
        }
        let len = udp::HEADER_LEN + self.payload.len();
        let (ethertype, ip, addresses) = if self.ipv6 {
            let addresses = ipv6::SOURCE.start..ipv6::DESTINATION.end;
            (ipv6::ETHERTYPE, self.ipv6_headers(len), addresses)
        } else {
            let addresses = ipv4::SOURCE.start..ipv4::DESTINATION.end;
            (ipv4::ETHERTYPE, self.ipv4_header(len), addresses)
        };
        let mut datagram = [&[0; udp::HEADER_LEN], self.payload].concat();
        set_number(&mut datagram, udp::SOURCE_PORT, self.source_port);
        set_number(&mut datagram, udp::DESTINATION_PORT, self.destination_port);
        set_number(&mut datagram, udp::LENGTH, len as u16);
        let pseudo_header = [&ip[addresses], &[0, udp::PROTOCOL], &datagram[udp::LENGTH]].concat();
        let sum = Sum::default()
            .bytes(&pseudo_header)
            .bytes(&datagram)
            .finish();
        set_number(
            &mut datagram,
            udp::CHECKSUM,
            if sum == 0 { !0 } else { sum },
        );

        frame.extend(ethertype.to_be_bytes());
        [frame, ip, datagram, vec![0; self.padding]].concat()
    }

    fn ipv4_header(&self, udp_len: usize) -> Vec<u8> {
        const NO_OPERATION: u8 = 1;
        let mut header = vec![0x45 + self.options as u8, 0, 0, 0, 0, 0, 0, 0];
        header.extend([64, udp::PROTOCOL, 0, 0, 192, 0, 2, 1, 192, 0, 2, 2]);
        header.resize(ipv4::HEADER_LEN + 4 * self.options, NO_OPERATION);
        let len = header.len() + udp_len;
        set_number(&mut header, ipv4::LENGTH, len as u16);
        let sum = Sum::default().bytes(&header).finish();
        set_number(&mut header, ipv4::CHECKSUM, sum);
        header
    }

    fn ipv6_headers(&self, udp_len: usize) -> Vec<u8> {
        const DESTINATION_OPTIONS: u8 = 60;
        let next = |extensions| match extensions {
            0 => udp::PROTOCOL,
            _ => DESTINATION_OPTIONS,
        };
        let mut headers = vec![0x60, 0, 0, 0, 0, 0, next(self.options), 64];
        for host in [1, 2] {
            headers.extend((0x2001_0db8_u128 << 96 | host).to_be_bytes());
        }
        for remaining in (0..self.options).rev() {
            headers.extend([next(remaining), 0, 1, 4, 0, 0, 0, 0]);
        }
        let len = headers.len() - ipv6::HEADER_LEN + udp_len;
        set_number(&mut headers, ipv6::LENGTH, len as u16);
        headers
    }
}
