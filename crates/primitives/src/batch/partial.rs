//! Reads and writes pieces shorter than a block, without a loop over their bytes.

/// The 16 bytes at `offset` as a little-endian number, with zeros for those past the end.
#[inline(always)]
pub fn load(bytes: &[u8], offset: usize) -> u128 {
    let rest = bytes.get(offset..).unwrap_or_default();
    let len = rest.len();
    // Two reads that overlap cover every length between their size and twice that.
    if let Some(whole) = rest.first_chunk() {
        u128::from_le_bytes(*whole)
    } else if let (Some(head), Some(tail)) = (rest.first_chunk(), rest.last_chunk()) {
        let high = u64::from_le_bytes(*tail) >> 8 >> (8 * (15 - len));
        u128::from(u64::from_le_bytes(*head)) | u128::from(high) << 64
    } else if let (Some(head), Some(tail)) = (rest.first_chunk(), rest.last_chunk()) {
        let high = u64::from(u32::from_le_bytes(*tail)) << (8 * (len - 4));
        (u64::from(u32::from_le_bytes(*head)) | high).into()
    } else if len > 0 {
        let byte = |index: usize| u32::from(rest[index]) << (8 * index);
        (byte(0) | byte(len / 2) | byte(len - 1)).into()
    } else {
        0
    }
}

/// Writes as many of `value`'s little-endian bytes as `bytes` has room for.
#[inline(always)]
pub fn store(bytes: &mut [u8], value: u128) {
    let len = bytes.len();
    if let Some(whole) = bytes.first_chunk_mut() {
        *whole = value.to_le_bytes();
    } else if len >= 8 {
        bytes[..8].copy_from_slice(&(value as u64).to_le_bytes());
        bytes[len - 8..].copy_from_slice(&((value >> (8 * (len - 8))) as u64).to_le_bytes());
    } else if len >= 4 {
        bytes[..4].copy_from_slice(&(value as u32).to_le_bytes());
        bytes[len - 4..].copy_from_slice(&((value as u64 >> (8 * (len - 4))) as u32).to_le_bytes());
    } else if len > 0 {
        for index in [0, len / 2, len - 1] {
            bytes[index] = (value as u32 >> (8 * index)) as u8;
        }
    }
}

/// XORs the start of `block` into `bytes`.
#[inline(never)]
pub fn xor(bytes: &mut [u8], block: &[u8; 64]) {
    for (piece, stream) in bytes.chunks_mut(16).zip(block.as_chunks().0) {
        store(piece, load(piece, 0) ^ u128::from_le_bytes(*stream));
    }
}
