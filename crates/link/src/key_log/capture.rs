//! Decrypting a capture of a link's sealed side.

use planecrypt_engine::{DropReason, Frame, Opener, ReplayFilter};
use planecrypt_io::Output;
use planecrypt_io::capture::{Packet, Reader, Writer};
use planecrypt_io::job::Report;
use planecrypt_net::inet::udp_payload;
use planecrypt_primitives::Kernel;
use planecrypt_wire::sealed::{self, Header, ParseError};
use planecrypt_wire::{ethernet, link};

use super::KeyLog;
use crate::carrier::{SEAL_OVERHEAD, outer_header};
use crate::error::{Error, doing};

/// The link types of `tcpdump -i any`.
const LINUX_SLL: u16 = 113;
const LINUX_SLL2: u16 = 276;

impl KeyLog {
    /// Writes the plain frames of the sealed ones in a capture, raw or in UDP, as a pcap file.
    /// The link's control messages and all other traffic are passed over, and not counted.
    pub fn decrypt(
        &self,
        kernel: Kernel,
        mut reader: Reader,
        output: &mut Output,
    ) -> Result<Report, Error> {
        let action = format!("write {}", output.name());
        let mut writer = Writer::new(output, ethernet::LINK_TYPE).map_err(doing(&action))?;
        let (openers, mut filter) = (self.openers(kernel), ReplayFilter::for_captures());
        let mut report = Report::default();
        loop {
            let packet = match reader.next_packet() {
                Ok(Some(packet)) => packet,
                Ok(None) => break,
                Err(error) if matches!(error.kind(), planecrypt_io::ErrorKind::Truncated(_)) => {
                    report.cut = Some(error);
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            report.bytes_read += packet.data.len() as u64;
            for frame in sealed_frames(&packet) {
                report.frames_read += 1;
                match open(&openers, &mut filter, &frame) {
                    Ok(plain) => {
                        writer
                            .write(packet.timestamp, &plain)
                            .map_err(doing(&action))?;
                        report.frames_written += 1;
                        report.bytes_written += plain.len() as u64;
                    }
                    Err(reason) => report.drops.count(reason),
                }
            }
        }
        writer.finish().map_err(doing(action))?;
        Ok(report)
    }

    /// Key ids repeat across directions and restarts, so opener `n` has each id's `n`th key.
    fn openers(&self, kernel: Kernel) -> Vec<Opener> {
        let (mut keys, mut openers) = (Vec::from_iter(&self.0), Vec::new());
        keys.sort_by_key(|key| (key.suite as usize, key.id));
        for namesakes in keys.chunk_by(|a, b| (a.suite, a.id) == (b.suite, b.id)) {
            openers.resize(openers.len().max(namesakes.len()), Opener::new(kernel));
            for (opener, &key) in openers.iter_mut().zip(namesakes) {
                opener.insert(key.clone());
            }
        }
        openers
    }
}

fn open(
    openers: &[Opener],
    filter: &mut ReplayFilter,
    sealed: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let mut reason = DropReason::UnknownKey;
    for opener in openers {
        let mut copy = sealed.to_vec();
        let mut frames = [Frame::new(&mut copy, 0..sealed.len())];
        opener.open(&mut frames);
        filter.filter(&mut frames);
        match frames[0].bytes() {
            Err(DropReason::BadTag) => reason = DropReason::BadTag,
            Err(DropReason::UnknownKey) => break,
            settled => return settled.map(<[u8]>::to_vec),
        }
    }
    Err(reason)
}

/// The sealed frames in a packet. One UDP packet holds many where the kernel cuts it later.
fn sealed_frames(packet: &Packet) -> Vec<Vec<u8>> {
    let with_type = |at: usize, start: usize| {
        Some(
            [
                &[0; 12],
                packet.data.get(at..at + 2)?,
                packet.data.get(start..)?,
            ]
            .concat(),
        )
    };
    let frame = match packet.link_type {
        ethernet::LINK_TYPE => Some(packet.data.to_vec()),
        LINUX_SLL => with_type(14, 16),
        LINUX_SLL2 => with_type(0, 20),
        _ => None,
    };
    let Some(frame) = frame else {
        return Vec::new();
    };
    if ethernet::ethertype(&frame) == Some(sealed::ETHERTYPE) {
        return if link::is_control(&frame[ethernet::HEADER_LEN..]) {
            Vec::new()
        } else {
            vec![frame]
        };
    }

    let Some(payload) = udp_payload(&frame) else {
        return Vec::new();
    };
    let header = outer_header([0; 6], [0; 6]);
    let (mut all, mut frames) = ([&header, payload].concat(), Vec::new());
    let mut rest = all.as_mut_slice();
    // Other protocols use UDP too; a sealed Ethernet frame is known by its first five bytes.
    while rest.get(sealed::LINK_TYPE) == Some(&ethernet::LINK_TYPE.to_be_bytes()) {
        rest[..header.len()].copy_from_slice(&header);
        let len = match Header::parse(rest) {
            Ok(parsed) => SEAL_OVERHEAD + parsed.inner_len,
            Err(ParseError::Truncated) => rest.len() - header.len(),
            Err(_) => break,
        };
        frames.push(rest[..header.len() + len].to_vec());
        rest = &mut rest[len..];
    }
    frames
}
