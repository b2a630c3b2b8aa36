//! Turning what the kernel hands over into finished frames that a wire can carry.

use planecrypt_wire::checksum::Sum;

use super::layout::{
    CWR, DONT_FRAGMENT, ETHERNET_LEN, FIN, FRAGMENT_OFFSET, IPV4_FRAGMENT, IPV4_LEN, Layout,
    MORE_FRAGMENTS, PSH, RST, SYN, TCP, TCP_FLAGS, UDP, URG, set_word, word,
};
use crate::{Offload, PartialChecksum, Segmentation, Transport};

/// Where finished frames go.
pub trait Sink {
    /// Adds a frame made of `headers` and `payload`, and returns it to be finished.
    fn push(&mut self, headers: &[u8], payload: &[u8]) -> &mut [u8];
}

impl Sink for Vec<Vec<u8>> {
    fn push(&mut self, headers: &[u8], payload: &[u8]) -> &mut [u8] {
        self.push_mut([headers, payload].concat())
    }
}

/// Why a frame cannot be carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// It is too long and must not be cut.
    TooBig,
    /// Its headers are not what its offloads say, or it is not a frame at all.
    Malformed,
}

/// Finishes `frame` and gives it to `sink`, in pieces of at most `max_len` bytes if need be.
pub fn fit(
    frame: &mut [u8],
    offload: Offload,
    max_len: usize,
    sink: &mut impl Sink,
) -> Result<(), Unfit> {
    if frame.len() < ETHERNET_LEN {
        return Err(Unfit::Malformed);
    }
    if let Some(segmentation) = offload.segmentation {
        return fit_large(frame, segmentation, offload.checksum, max_len, sink);
    }
    if let Some(partial) = offload.checksum {
        finish_checksum(frame, partial)?;
    }
    if frame.len() <= max_len {
        sink.push(frame, &[]);
        return Ok(());
    }
    let layout = Layout::parse(frame).ok_or(Unfit::TooBig)?;
    let frame = &frame[..layout.end];
    if frame.len() <= max_len {
        sink.push(frame, &[]);
        return Ok(());
    }
    // TCP is a stream of bytes, so shorter segments mean the same. New checksums must not hide
    // damage, though.
    if layout.protocol == TCP
        && let Some(payload) = layout.payload
        && frame[layout.transport + TCP_FLAGS] & (SYN | RST | URG) == 0
        && layout.verifies(frame)
    {
        return segment(
            frame,
            &layout,
            payload,
            max_len.saturating_sub(payload),
            sink,
        );
    }
    fragment(frame, &layout, max_len, sink)
}

fn fit_large(
    frame: &[u8],
    how: Segmentation,
    partial: Option<PartialChecksum>,
    max_len: usize,
    sink: &mut impl Sink,
) -> Result<(), Unfit> {
    let layout = Layout::parse(frame).ok_or(Unfit::Malformed)?;
    let payload = layout.payload.ok_or(Unfit::Malformed)?;
    let (frame, size) = (&frame[..layout.end], usize::from(how.size));
    // In a tunnel's frame, the offloads describe inner headers.
    if size == 0 || partial.is_some_and(|partial| usize::from(partial.start) != layout.transport) {
        return Err(Unfit::Malformed);
    }
    match (how.transport, layout.protocol) {
        (Transport::Tcp4 | Transport::Tcp6, TCP) => segment(
            frame,
            &layout,
            payload,
            size.min(max_len.saturating_sub(payload)),
            sink,
        ),
        (Transport::Udp, UDP) if payload + size <= max_len => {
            segment(frame, &layout, payload, size, sink)
        }
        (Transport::Udp, UDP) => {
            let mut datagrams = Vec::new();
            segment(frame, &layout, payload, size, &mut datagrams)?;
            datagrams
                .iter_mut()
                .try_for_each(|datagram| fit(datagram, Offload::default(), max_len, sink))
        }
        _ => Err(Unfit::Malformed),
    }
}

#[inline]
fn finish_checksum(frame: &mut [u8], partial: PartialChecksum) -> Result<(), Unfit> {
    /// SCTP's field, which wants a CRC and not this sum.
    const SCTP_OFFSET: u16 = 8;

    let start = usize::from(partial.start);
    let field = start + usize::from(partial.offset);
    if field + 2 > frame.len() || partial.offset == SCTP_OFFSET {
        return Err(Unfit::Malformed);
    }
    store_checksum(frame, start, field);
    Ok(())
}

#[inline]
fn store_checksum(frame: &mut [u8], start: usize, field: usize) {
    let checksum = Sum::default().bytes(&frame[start..]).finish_nonzero();
    set_word(frame, field, checksum);
}

/// Cuts a TCP or UDP payload, which starts at `payload`, into pieces of `size` bytes.
fn segment(
    frame: &[u8],
    layout: &Layout,
    payload: usize,
    size: usize,
    sink: &mut impl Sink,
) -> Result<(), Unfit> {
    let (headers, payload) = frame.split_at(payload);
    if size == 0 {
        return Err(Unfit::TooBig);
    }
    if payload.is_empty() {
        return Err(Unfit::Malformed);
    }
    for (index, piece) in payload.chunks(size).enumerate() {
        let segment = sink.push(headers, piece);
        layout.advance(segment, index, index * size, segment.len());
        if layout.protocol == TCP {
            let flags = &mut segment[layout.transport + TCP_FLAGS];
            if index > 0 {
                *flags &= !CWR;
            }
            if (index + 1) * size < payload.len() {
                *flags &= !(FIN | PSH);
            }
        }
        store_checksum(segment, layout.transport, layout.checksum());
    }
    Ok(())
}

/// Fragments an IPv4 packet that allows it and has no options, as a router would.
fn fragment(
    frame: &[u8],
    layout: &Layout,
    max_len: usize,
    sink: &mut impl Sink,
) -> Result<(), Unfit> {
    let (headers, payload) = frame.split_at(layout.transport);
    let size = max_len.saturating_sub(headers.len()) / 8 * 8;
    let field = word(headers, layout.network + IPV4_FRAGMENT);
    let header = &headers[layout.network..];
    if header.len() != IPV4_LEN || field & DONT_FRAGMENT != 0 || size == 0 {
        return Err(Unfit::TooBig);
    }
    let last_offset = usize::from(field & FRAGMENT_OFFSET) + payload.len() / 8;
    if last_offset > FRAGMENT_OFFSET.into() || !Sum::default().bytes(header).verifies() {
        return Err(Unfit::Malformed);
    }
    for (index, piece) in payload.chunks(size).enumerate() {
        let more = if (index + 1) * size < payload.len() {
            MORE_FRAGMENTS
        } else {
            0
        };
        let fragment = sink.push(headers, piece);
        set_word(
            fragment,
            layout.network + IPV4_FRAGMENT,
            (field + (index * size / 8) as u16) | more,
        );
        layout.set_network_end(fragment, fragment.len());
    }
    Ok(())
}
