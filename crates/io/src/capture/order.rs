//! Integers in the byte order of the machine that made the capture.

/// The byte order of a pcap file or a pcapng section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

macro_rules! integer {
    ($type:ident, $encode:ident) => {
        /// Reads at `offset`, which the caller has checked.
        #[inline]
        pub fn $type(self, bytes: &[u8], offset: usize) -> $type {
            let mut field = [0; size_of::<$type>()];
            field.copy_from_slice(&bytes[offset..offset + size_of::<$type>()]);
            match self {
                Self::Little => $type::from_le_bytes(field),
                Self::Big => $type::from_be_bytes(field),
            }
        }

        #[inline]
        pub fn $encode(self, value: $type) -> [u8; size_of::<$type>()] {
            match self {
                Self::Little => value.to_le_bytes(),
                Self::Big => value.to_be_bytes(),
            }
        }
    };
}

impl ByteOrder {
    integer!(u16, u16_bytes);
    integer!(u32, u32_bytes);
    integer!(u64, u64_bytes);

    /// The order in which `bytes` start with `magic`.
    pub fn of(bytes: &[u8], magic: u32) -> Option<Self> {
        [Self::Little, Self::Big]
            .into_iter()
            .find(|it| bytes.starts_with(&it.u32_bytes(magic)))
    }

    #[inline]
    pub fn put_words<const N: usize>(self, out: &mut Vec<u8>, words: [u32; N]) {
        out.extend_from_slice(words.map(|word| self.u32_bytes(word)).as_flattened());
    }

    /// The word that is written as these two half-words.
    pub fn pair(self, first: u16, second: u16) -> u32 {
        self.u32(
            [self.u16_bytes(first), self.u16_bytes(second)].as_flattened(),
            0,
        )
    }
}
