//! Cutting and merging, judged by `etherparse`, which builds every expected frame.

use etherparse::{PacketBuilder, VlanId};
use planecrypt_wire::checksum::Sum;

use super::ecn::{self, Arrival};
use super::layout::{IPV4_FRAGMENT, IPV4_ID, Layout, set_word, word};
use super::{Merged, Unfit, fit, is_udp_to, too_big};
use crate::{Offload, PartialChecksum, Segmentation, Transport};

#[derive(Clone, Copy, Debug)]
struct Flow {
    ipv6: bool,
    tcp: bool,
    vlan: bool,
}

const TCP4: Flow = Flow {
    ipv6: false,
    tcp: true,
    vlan: false,
};
const UDP4: Flow = Flow { tcp: false, ..TCP4 };

fn flows() -> impl Iterator<Item = Flow> {
    (0..8).map(|bits| Flow {
        ipv6: bits & 1 != 0,
        tcp: bits & 2 != 0,
        vlan: bits & 4 != 0,
    })
}

fn data(len: usize) -> Vec<u8> {
    (0..len as u32)
        .map(|n| (n.wrapping_mul(0x9e37_79b1) >> 24) as u8)
        .collect()
}

impl Flow {
    /// The packet numbered `index`, `offset` bytes into the flow. Both of its counters wrap.
    fn frame(self, index: usize, offset: usize, push: bool, payload: &[u8]) -> Vec<u8> {
        let mut v4 = etherparse::Ipv4Header::new(
            0,
            9,
            etherparse::IpNumber::TCP,
            [10, 0, 0, 1],
            [10, 0, 0, 2],
        )
        .unwrap();
        v4.identification = 0xfffe_u16.wrapping_add(index as u16);
        let v6 = etherparse::Ipv6Header {
            source: [0xfd; 16],
            destination: [0xfc; 16],
            ..Default::default()
        };
        let ip = match self.ipv6 {
            true => etherparse::IpHeaders::Ipv6(v6, Default::default()),
            false => etherparse::IpHeaders::Ipv4(v4, Default::default()),
        };
        let link = PacketBuilder::ethernet2([2; 6], [4; 6]);
        let network = if self.vlan {
            link.single_vlan(VlanId::try_new(5).unwrap()).ip(ip)
        } else {
            link.ip(ip)
        };
        let mut frame = Vec::new();
        if self.tcp {
            let tcp = network
                .tcp(1, 2, 0xffff_ff00_u32.wrapping_add(offset as u32), 99)
                .ack(7);
            if push { tcp.psh() } else { tcp }
                .write(&mut frame, payload)
                .unwrap();
        } else {
            network.udp(1, 2).write(&mut frame, payload).unwrap();
        }
        frame
    }

    fn segments(self, payload: &[u8], size: usize) -> Vec<Vec<u8>> {
        let last = payload.len().div_ceil(size) - 1;
        payload
            .chunks(size)
            .enumerate()
            .map(|(n, piece)| self.frame(n, n * size, n == last, piece))
            .collect()
    }

    fn segmentation(self, size: u16) -> Offload {
        let tcp = if self.ipv6 {
            Transport::Tcp6
        } else {
            Transport::Tcp4
        };
        let transport = if self.tcp { tcp } else { Transport::Udp };
        Offload {
            checksum: None,
            segmentation: Some(Segmentation {
                transport,
                header_len: 0,
                size,
            }),
        }
    }
}

fn fitted(mut frame: Vec<u8>, offload: Offload, max_len: usize) -> Result<Vec<Vec<u8>>, Unfit> {
    let mut frames = Vec::new();
    fit(&mut frame, offload, max_len, &mut frames).map(|()| frames)
}

fn merged_count(frames: &[Vec<u8>]) -> usize {
    let frames: Vec<_> = frames.iter().map(Vec::as_slice).collect();
    Merged::leading(&frames, true).map_or(1, |merged| merged.run().len())
}

#[test]
fn the_sum_matches_the_definition() {
    for bytes in (0..200)
        .chain([65_535, 200_001])
        .flat_map(|len| [data(len), vec![0xff; len]])
    {
        let words = bytes
            .chunks(2)
            .map(|pair| u64::from(pair[0]) << 8 | u64::from(*pair.get(1).unwrap_or(&0)));
        let total: u64 = words.sum();
        let expected = if total == 0 {
            0
        } else {
            (total - 1) % 0xffff + 1
        };
        assert_eq!(
            u64::from(Sum::default().bytes(&bytes).fold()),
            expected,
            "{}",
            bytes.len()
        );
    }
}

#[test]
fn a_large_frame_is_cut_and_merged_again() {
    for flow in flows() {
        let (payload, segments) = (data(9001), flow.segments(&data(9001), 1001));
        let large = flow.frame(0, 0, true, &payload);
        assert_eq!(
            fitted(large, flow.segmentation(1001), 1500).unwrap(),
            segments,
            "{flow:?}"
        );

        let frames: Vec<_> = segments.iter().map(Vec::as_slice).collect();
        let merged = Merged::leading(&frames, true).unwrap();
        let bytes = merged.parts().collect::<Vec<_>>().concat();
        assert_eq!(
            fitted(bytes.clone(), merged.offload, 1500).unwrap(),
            segments,
            "{flow:?}"
        );
        // Finishing its checksum, as the kernel may, gives the large frame.
        let unfinished = Offload {
            segmentation: None,
            ..merged.offload
        };
        assert_eq!(
            fitted(bytes, unfinished, 10_000).unwrap(),
            [flow.frame(0, 0, true, &payload)]
        );
    }
}

#[test]
fn merging_stops_at_any_altered_bit_and_at_a_gap() {
    for flow in flows() {
        let segments = flow.segments(&data(40), 10);
        for bit in 0..segments[2].len() * 8 {
            let mut altered = segments.clone();
            altered[2][bit / 8] ^= 1 << (bit % 8);
            assert_eq!(merged_count(&altered), 2, "{flow:?}, bit {bit}");
        }
    }
    let mut segments = TCP4.segments(&data(40), 10);
    segments.remove(1);
    assert_eq!(merged_count(&segments), 1);
}

#[test]
fn merging_keeps_within_the_kernels_limits() {
    assert_eq!(merged_count(&UDP4.segments(&data(1000), 10)), 64);
    assert_eq!(merged_count(&TCP4.segments(&data(70_000), 1400)), 46);
}

#[test]
fn long_tcp_segments_are_cut_unless_they_are_damaged() {
    for flow in flows().filter(|flow| flow.tcp) {
        let mut frame = flow.frame(0, 0, true, &data(1400));
        let max_len = frame.len() - 100;
        for offload in [Offload::default(), flow.segmentation(1400)] {
            assert_eq!(
                fitted(frame.clone(), offload, max_len).unwrap(),
                flow.segments(&data(1400), 1300)
            );
        }
        frame[200] ^= 1;
        assert_eq!(
            fitted(frame, Offload::default(), max_len),
            Err(Unfit::TooBig)
        );
    }
}

#[test]
fn ipv4_is_fragmented_only_where_it_allows() {
    let mut frame = UDP4.frame(0, 0, false, &data(1400));
    assert_eq!(
        fitted(frame.clone(), Offload::default(), 700),
        Err(Unfit::TooBig)
    );

    let layout = Layout::parse(&frame).unwrap();
    set_word(&mut frame, 14 + IPV4_FRAGMENT, 0);
    layout.set_network_end(&mut frame, layout.end);
    let fragments = fitted(frame.clone(), Offload::default(), 700).unwrap();
    let fields: Vec<_> = fragments
        .iter()
        .map(|one| (word(one, 14 + IPV4_ID), word(one, 14 + IPV4_FRAGMENT)))
        .collect();
    assert_eq!(
        fields,
        [(0xfffe, 0x2000), (0xfffe, 0x2000 + 83), (0xfffe, 166)]
    );
    assert_eq!(
        fragments
            .iter()
            .flat_map(|one| &one[34..])
            .copied()
            .collect::<Vec<_>>(),
        frame[34..]
    );
}

#[test]
fn the_sender_of_a_long_datagram_is_told_the_mtu() {
    use etherparse::{Icmpv4Type, Icmpv6Type, icmpv4::DestUnreachableHeader::FragmentationNeeded};

    let link = || PacketBuilder::ethernet2([4; 6], [2; 6]);
    let (frame, mut expected) = (
        Flow { ipv6: true, ..UDP4 }.frame(0, 0, false, &data(1400)),
        Vec::new(),
    );
    let icmp = link()
        .ipv6([0xfc; 16], [0xfd; 16], 64)
        .icmpv6(Icmpv6Type::PacketTooBig { mtu: 1300 });
    icmp.write(&mut expected, &frame[14..526]).unwrap();
    assert_eq!(too_big(&frame, 1314).unwrap(), expected);

    let (frame, mut expected) = (UDP4.frame(0, 0, false, &data(1400)), Vec::new());
    let kind = Icmpv4Type::DestinationUnreachable(FragmentationNeeded { next_hop_mtu: 1300 });
    link()
        .ipv4([10, 0, 0, 2], [10, 0, 0, 1], 64)
        .icmpv4(kind)
        .write(&mut expected, &frame[14..526])
        .unwrap();
    assert_eq!(too_big(&frame, 1314).unwrap()[26..], expected[26..]);
}

#[test]
fn a_datagram_to_the_peer_is_recognised() {
    let frame = UDP4.frame(0, 0, false, b"x");
    assert!(is_udp_to(&frame, 1, "10.0.0.2:2".parse().unwrap()));
    assert!(!is_udp_to(&frame, 1, "10.0.0.3:2".parse().unwrap()));
    assert!(!is_udp_to(&frame, 3, "10.0.0.2:2".parse().unwrap()));
}

#[test]
fn damaged_headers_never_give_an_overlong_frame() {
    for flow in flows() {
        let frame = flow.frame(0, 0, false, &data(150));
        let cut_short = (0..frame.len()).map(|len| frame[..len].to_vec());
        let altered = (0..90).flat_map(|at| {
            [0, 43, 0x4f, 0xff].map(|value| [&frame[..at], &[value], &frame[at + 1..]].concat())
        });
        for damaged in cut_short.chain(altered) {
            let partial = Offload {
                checksum: Some(PartialChecksum {
                    start: 60,
                    offset: 16,
                }),
                segmentation: None,
            };
            for offload in [
                Offload::default(),
                partial,
                flow.segmentation(0),
                flow.segmentation(70),
            ] {
                let frames = fitted(damaged.clone(), offload, 120).unwrap_or_default();
                assert!(frames.iter().all(|frame| frame.len() <= 120));
            }
            assert!(too_big(&damaged, 120).is_none_or(|reply| Layout::parse(&reply).is_some()));
            assert!(merged_count(&[damaged.clone(), damaged]) <= 2);
        }
    }
}

#[test]
fn marks_arrive_as_in_figure_4_of_rfc_6040() {
    const DSCP: u8 = 46 << 2;
    // Rows are the inner field and columns the outer, by value: Not-ECT, ECT(1), ECT(0), CE.
    let table = [
        [Some(0), Some(0), Some(0), None],
        [1, 1, 1, 3].map(Some),
        [2, 1, 2, 3].map(Some),
        [3, 3, 3, 3].map(Some),
    ];
    for flow in flows() {
        let with_field = |field: u8| {
            let mut frame = flow.frame(0, 0, false, b"data");
            let (layout, class) = (Layout::parse(&frame).unwrap(), u16::from(DSCP | field));
            let first = if flow.ipv6 {
                0x6000 | class << 4
            } else {
                0x4500 | class
            };
            set_word(&mut frame, layout.network, first);
            layout.set_network_end(&mut frame, layout.end);
            frame
        };
        for (inner, row) in (0..).zip(table) {
            let frame = with_field(inner);
            assert_eq!(ecn::traffic_class(&frame), DSCP | inner);
            for (outer, result) in (0..).zip(row) {
                let expected = match result {
                    None => Arrival::Dropped,
                    Some(same) if same == inner => Arrival::Unchanged,
                    Some(other) => Arrival::Marked(with_field(other)),
                };
                assert!(ecn::is_marked(outer) || expected == Arrival::Unchanged);
                assert_eq!(ecn::arrive(&frame, 0x20 | outer), expected, "{flow:?}");
            }
        }
    }
    assert_eq!(ecn::arrive(&[0xff; 60], 3), Arrival::Dropped);
}
