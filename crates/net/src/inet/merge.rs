//! Merging consecutive segments of one flow, so that the kernel handles them as one.

use arrayvec::ArrayVec;
use planecrypt_wire::checksum::Sum;

use super::layout::{CWR, FIN, Layout, PSH, RST, SYN, TCP, TCP_FLAGS, URG, set_word, word};
use crate::{Offload, PartialChecksum, Segmentation, Transport};

/// The most that the kernel cuts a UDP datagram into.
const MAX_SEGMENTS: usize = 64;
const MAX_LEN: usize = 65_535;

type Headers = ArrayVec<u8, 128>;

/// One large frame that stands for a run of frames. Cutting it again gives exactly those frames.
pub struct Merged<'a> {
    headers: Headers,
    run: &'a [&'a [u8]],
    pub offload: Offload,
}

impl<'a> Merged<'a> {
    /// Merges the first of `frames` with those that continue it, if any do.
    pub fn leading(frames: &'a [&'a [u8]], merge_udp: bool) -> Option<Self> {
        let [first, _, ..] = *frames else { return None };
        let layout = Layout::parse(first).filter(|layout| layout.end == first.len())?;
        let mut headers = Headers::try_from(&first[..layout.payload?]).ok()?;
        let size = first.len() - headers.len();
        let tcp = layout.protocol == TCP;
        let flags = layout.transport + TCP_FLAGS;
        if size == 0
            || if tcp {
                first[flags] & (FIN | SYN | RST | PSH | URG | CWR) != 0
            } else {
                !merge_udp
            }
        {
            return None;
        }

        let (mut count, mut end) = (0, headers.len());
        for frame in frames.iter().take(MAX_SEGMENTS) {
            let len = frame.len().saturating_sub(headers.len());
            if len == 0
                || len > size
                || end + len > MAX_LEN
                || !continues(frame, &headers, &layout, count, size)
            {
                break;
            }
            (count, end) = (count + 1, end + len);
            if len < size || (tcp && frame[flags] & PSH != 0) {
                break;
            }
        }
        if count < 2 {
            return None;
        }

        layout.advance(&mut headers, 0, 0, end);
        if tcp {
            headers[flags] = frames[count - 1][flags];
        }
        let transport = match (tcp, layout.ipv6) {
            (true, false) => Transport::Tcp4,
            (true, true) => Transport::Tcp6,
            (false, _) => Transport::Udp,
        };
        let offload = Offload {
            checksum: Some(PartialChecksum {
                start: layout.transport as u16,
                offset: (layout.checksum() - layout.transport) as u16,
            }),
            segmentation: Some(Segmentation {
                transport,
                header_len: headers.len() as u16,
                size: size as u16,
            }),
        };
        Some(Self {
            headers,
            run: &frames[..count],
            offload,
        })
    }

    /// The frames that it stands for.
    pub fn run(&self) -> &'a [&'a [u8]] {
        self.run
    }

    /// Its bytes, in order.
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        [self.headers.as_slice()]
            .into_iter()
            .chain(self.run.iter().map(|frame| &frame[self.headers.len()..]))
    }
}

/// Whether `frame` is intact, and is segment `index` of the run that starts with `first`. The
/// kernel checks no checksum in a merged frame, so they are checked here.
fn continues(frame: &[u8], first: &Headers, layout: &Layout, index: usize, size: usize) -> bool {
    let mut expected = first.clone();
    layout.advance(&mut expected, index, index * size, frame.len());
    let (partial, checksum) = (
        word(&expected, layout.checksum()),
        word(frame, layout.checksum()),
    );
    set_word(&mut expected, layout.checksum(), checksum);
    if layout.protocol == TCP {
        expected[layout.transport + TCP_FLAGS] |= frame[layout.transport + TCP_FLAGS] & PSH;
    }
    // Equal headers include a right IPv4 checksum.
    frame.starts_with(&expected)
        && checksum != 0
        && Sum::default()
            .word(partial)
            .bytes(&frame[layout.transport..])
            .verifies()
}
