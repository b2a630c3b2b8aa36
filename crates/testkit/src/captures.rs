//! Builds captures, and takes them apart, with none of the product's code.

/// What sealing adds to a frame.
pub const OVERHEAD: usize = 54;

/// An Ethernet frame of `len` bytes, different for each `seed`.
pub fn frame(seed: usize, len: usize) -> Vec<u8> {
    (0..len)
        .map(|at| (seed * 31 + seed / 256 + at * 7) as u8)
        .collect()
}

/// Writes integers in one byte order.
#[derive(Clone, Copy)]
pub struct Order {
    big: bool,
}

/// Little-endian.
pub const LITTLE: Order = Order { big: false };
/// Big-endian.
pub const BIG: Order = Order { big: true };

impl Order {
    /// Four bytes for each word.
    pub fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|it| {
                if self.big {
                    it.to_be_bytes()
                } else {
                    it.to_le_bytes()
                }
            })
            .collect()
    }

    /// The word that is written as `first` and then `second`.
    pub fn pair(self, first: u16, second: u16) -> u32 {
        let (high, low) = if self.big {
            (first, second)
        } else {
            (second, first)
        };
        u32::from(high) << 16 | u32::from(low)
    }

    /// A pcap header.
    pub fn header(self, magic: u32, snap_len: u32, link: u32) -> Vec<u8> {
        self.words(&[magic, self.pair(2, 4), 0, 0, snap_len, link])
    }

    /// A pcap record.
    pub fn record(self, second: u32, original_len: u32, data: &[u8]) -> Vec<u8> {
        [
            &self.words(&[second, 999, data.len() as u32, original_len]),
            data,
        ]
        .concat()
    }

    /// A pcapng block of padded parts.
    pub fn block(self, kind: u32, parts: &[&[u8]]) -> Vec<u8> {
        let body: Vec<u8> = parts.iter().flat_map(|part| padded(part)).collect();
        let len = body.len() as u32 + 12;
        [self.words(&[kind, len]), body, self.words(&[len])].concat()
    }

    /// A pcapng option list, with its end.
    pub fn options(self, options: &[(u16, &[u8])]) -> Vec<u8> {
        let encode = |&(code, value): &(u16, &[u8])| {
            [
                self.words(&[self.pair(code, value.len() as u16)]),
                padded(value),
            ]
            .concat()
        };
        options
            .iter()
            .chain(&[(0, &[][..])])
            .flat_map(encode)
            .collect()
    }

    /// A section header, which states the length of `blocks` if asked to, and then `blocks`.
    pub fn section(self, state_len: bool, blocks: &[Vec<u8>]) -> Vec<u8> {
        let blocks = blocks.concat();
        let len = if state_len {
            blocks.len() as u64
        } else {
            u64::MAX
        };
        let len = if self.big {
            len.to_be_bytes()
        } else {
            len.to_le_bytes()
        };
        let start = self.words(&[0x1a2b_3c4d, self.pair(1, 0)]);
        let options = self.options(&[(1, b"a file comment")]);
        [self.block(0x0a0d_0d0a, &[&start, &len, &options]), blocks].concat()
    }

    /// An interface description block.
    pub fn interface(self, link_type: u16, snap_len: u32, options: &[u8]) -> Vec<u8> {
        self.block(
            1,
            &[&self.words(&[self.pair(link_type, 0), snap_len]), options],
        )
    }

    /// An enhanced packet block.
    pub fn packet(self, interface: u32, ticks: u32, data: &[u8], options: &[u8]) -> Vec<u8> {
        let len = data.len() as u32;
        self.block(
            6,
            &[&self.words(&[interface, 1, ticks, len, len]), data, options],
        )
    }
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// The magic number of a pcap file that counts microseconds.
pub const MICROSECONDS: u32 = 0xa1b2_c3d4;
/// The magic number of a pcap file that counts nanoseconds.
pub const NANOSECONDS: u32 = 0xa1b2_3c4d;

/// A little-endian pcap file with a frame of each length.
pub fn pcap(link_type: u32, lens: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut file = LITTLE.header(MICROSECONDS, 65535, link_type);
    for (index, len) in lens.into_iter().enumerate() {
        file.extend(LITTLE.record(index as u32, len as u32, &frame(index, len)));
    }
    file
}

/// A little-endian pcap file's header, and then each of its records.
pub fn split(file: &[u8]) -> Vec<Vec<u8>> {
    let (header, mut rest) = file.split_at(24);
    let mut parts = vec![header.to_vec()];
    while !rest.is_empty() {
        let (record, after) = rest.split_at(16 + word(rest, 8) as usize);
        parts.push(record.to_vec());
        rest = after;
    }
    parts
}

/// The little-endian word at an offset.
pub fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// Whether `needle` occurs in `haystack`.
pub fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    haystack
        .windows(needle.len())
        .any(|window| window == needle)
}

/// A pcapng section with every kind of block. What must stay secret says `SECRET`.
pub fn every_block(order: Order, state_len: bool) -> Vec<u8> {
    let hashed = order.options(&[(1, b"a frame comment"), (3, b"\x03SECRET hash 16 B")]);
    let names = order.options(&[(1, b"\x0a\0\0\x01SECRET.example\0")]);
    order.section(
        state_len,
        &[
            order.interface(1, 70, &[]),
            order.interface(113, 0, &order.options(&[(2, b"any"), (9, &[9])])),
            order.interface(0, 128, &order.options(&[])),
            order.block(10, &[&order.words(&[0x544c_534b, 15]), b"SECRET TLS keys"]),
            order.packet(0, 1, b"SECRET payload of a frame", &[]),
            order.block(4, &[&names]),
            order.packet(1, 2, &frame(2, 61), &hashed),
            order.packet(
                1,
                3,
                &frame(3, 62),
                &order.options(&[(1, b"only a comment")]),
            ),
            order.block(3, &[&order.words(&[63]), &frame(4, 63)]),
            order.block(3, &[&order.words(&[1500]), &frame(5, 70)]),
            order.block(
                2,
                &[
                    &order.words(&[order.pair(1, 7), 1, 6, 64, 99]),
                    &frame(6, 64),
                ],
            ),
            order.block(0xbad, &[&order.words(&[32473]), b"SECRET custom data"]),
            order.block(0x7777, &[b"SECRET unknown block"]),
            order.block(5, &[&order.words(&[1, 1, 7])]),
        ],
    )
}
