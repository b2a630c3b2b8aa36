//! Work on a frame that the kernel leaves to a device, as a virtio-net header describes it.

/// What remains to be done to a frame before it can go on a wire. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offload {
    /// A checksum that is yet to be finished.
    pub checksum: Option<PartialChecksum>,
    /// The frame stands for several.
    pub segmentation: Option<Segmentation>,
}

/// A checksum field that holds only the sum of the pseudo-header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartialChecksum {
    /// Where in the frame the summed bytes start.
    pub start: u16,
    /// Where the field is, counted from `start`.
    pub offset: u16,
}

/// How to cut a large frame into those that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segmentation {
    /// The protocol whose payload is cut.
    pub transport: Transport,
    /// The length of all the headers. Only a hint in a received frame.
    pub header_len: u16,
    /// The payload of each segment but the last.
    pub size: u16,
}

/// The protocols whose segmentation can be offloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// TCP over IPv4.
    Tcp4,
    /// TCP over IPv6.
    Tcp6,
    /// UDP over either.
    Udp,
    /// One that this crate does not know, by its virtio number.
    Other(u8),
}

const NEEDS_CHECKSUM: u8 = 1;
const GSO_NONE: u8 = 0;
const GSO_TCP4: u8 = 1;
const GSO_TCP6: u8 = 4;
const GSO_UDP: u8 = 5;
const GSO_ECN: u8 = 0x80;

impl Offload {
    /// The length of `struct virtio_net_hdr`.
    pub(crate) const LEN: usize = 10;

    pub(crate) fn decode(header: &[u8; Self::LEN]) -> Self {
        let word = |at: usize| u16::from_ne_bytes([header[at], header[at + 1]]);
        let transport = match header[1] & !GSO_ECN {
            GSO_NONE => None,
            GSO_TCP4 => Some(Transport::Tcp4),
            GSO_TCP6 => Some(Transport::Tcp6),
            GSO_UDP => Some(Transport::Udp),
            other => Some(Transport::Other(other)),
        };
        Self {
            checksum: (header[0] & NEEDS_CHECKSUM != 0).then(|| PartialChecksum {
                start: word(6),
                offset: word(8),
            }),
            segmentation: transport.map(|transport| Segmentation {
                transport,
                header_len: word(2),
                size: word(4),
            }),
        }
    }

    pub(crate) fn encode(&self) -> [u8; Self::LEN] {
        let mut header = [0; Self::LEN];
        if let Some(Segmentation {
            transport,
            header_len,
            size,
        }) = self.segmentation
        {
            header[1] = match transport {
                Transport::Tcp4 => GSO_TCP4,
                Transport::Tcp6 => GSO_TCP6,
                Transport::Udp => GSO_UDP,
                Transport::Other(number) => number,
            };
            header[2..4].copy_from_slice(&header_len.to_ne_bytes());
            header[4..6].copy_from_slice(&size.to_ne_bytes());
        }
        if let Some(PartialChecksum { start, offset }) = self.checksum {
            header[0] = NEEDS_CHECKSUM;
            header[6..8].copy_from_slice(&start.to_ne_bytes());
            header[8..10].copy_from_slice(&offset.to_ne_bytes());
        }
        header
    }
}
