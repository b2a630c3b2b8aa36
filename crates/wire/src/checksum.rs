//! The Internet checksum (RFC 1071).

/// A ones' complement sum of big-endian 16-bit words, not yet folded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum(u64);

impl Sum {
    /// Adds `bytes`, which must start on a word of the summed data.
    #[inline]
    pub fn bytes(self, bytes: &[u8]) -> Self {
        // The sum commutes with a byte swap, so it is taken in the machine's order.
        let native = bytes.chunks(1 << 16).map(sum_native).sum();
        self.word(u16::from_be(Self(native).fold()))
    }

    /// Adds one word.
    #[inline]
    pub fn word(self, word: u16) -> Self {
        Self(self.0 + u64::from(word))
    }

    /// The sum, with its carries added back in.
    #[inline]
    pub fn fold(self) -> u16 {
        let (low, carry) = (self.0 as u32).overflowing_add((self.0 >> 32) as u32);
        let sum = low + u32::from(carry);
        let (low, carry) = (sum as u16).overflowing_add((sum >> 16) as u16);
        low + u16::from(carry)
    }

    /// What goes in a checksum field that was zero while it was summed.
    #[inline]
    pub fn finish(self) -> u16 {
        !self.fold()
    }

    /// The same for UDP, to which zero means no checksum. Its other spelling suits every protocol.
    #[inline]
    pub fn finish_nonzero(self) -> u16 {
        match self.finish() {
            0 => 0xffff,
            checksum => checksum,
        }
    }

    /// Whether data that includes its checksum is intact.
    #[inline]
    pub fn verifies(self) -> bool {
        self.fold() == 0xffff
    }
}

/// Shaped for the vectoriser: each lane sums whole words, which may wrap, and their high halves,
/// from which the sum of the low halves follows.
#[inline]
fn sum_native(bytes: &[u8]) -> u64 {
    const LANES: usize = 16;
    let (blocks, rest) = bytes.as_chunks::<{ 4 * LANES }>();
    let mut total = 0;
    if !blocks.is_empty() {
        let (mut whole, mut high) = ([0u32; LANES], [0u32; LANES]);
        for block in blocks {
            for (lane, word) in block.as_chunks().0.iter().enumerate() {
                let word = u32::from_ne_bytes(*word);
                whole[lane] = whole[lane].wrapping_add(word);
                high[lane] = high[lane].wrapping_add(word >> 16);
            }
        }
        let add = |lanes: [u32; LANES]| lanes.into_iter().fold(0, u32::wrapping_add);
        let (whole, high) = (add(whole), add(high));
        total = u64::from(whole.wrapping_sub(high << 16)) + u64::from(high);
    }
    let (words, rest) = rest.as_chunks();
    total += words
        .iter()
        .map(|word| u64::from(u32::from_ne_bytes(*word)))
        .sum::<u64>();
    let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    total + u64::from(u32::from_ne_bytes(last))
}
