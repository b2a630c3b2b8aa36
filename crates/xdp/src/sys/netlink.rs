//! One request to the kernel, and its one answer.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

const HEADER_LEN: usize = size_of::<libc::nlmsghdr>();
const ATTRIBUTE_HEADER_LEN: usize = 4;
/// `NLMSGERR_ATTR_MSG`: the driver's own words for an error.
const ERROR_MESSAGE: u16 = 1;

/// Sends a message of type `kind`, and gives the body of the answer.
pub fn request(protocol: libc::c_int, kind: u16, body: &[u8]) -> io::Result<Vec<u8>> {
    let mut socket = File::from(super::socket(libc::AF_NETLINK, protocol)?);
    for option in [libc::NETLINK_EXT_ACK, libc::NETLINK_CAP_ACK] {
        let (fd, on) = (socket.as_raw_fd(), 1_i32);
        // SAFETY: the kernel reads the four bytes of `on`.
        super::check(unsafe {
            libc::setsockopt(fd, libc::SOL_NETLINK, option, (&raw const on).cast(), 4)
        })?;
    }
    let len = (HEADER_LEN + body.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let header = [
        &len.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
    ];
    socket.write_all(&[&header.concat(), body].concat())?;

    let mut reply = vec![0; 32 << 10];
    let len = socket.read(&mut reply)?;
    let (header, body) =
        (reply[..len].split_at_checked(HEADER_LEN)).ok_or(io::ErrorKind::UnexpectedEof)?;
    if header[4..6] != (libc::NLMSG_ERROR as u16).to_ne_bytes() {
        return Ok(body.into());
    }
    let error = match number(body).unwrap_or_default() as i32 {
        0 => return Ok(Vec::new()),
        code => io::Error::from_raw_os_error(-code),
    };
    let details = body.get(size_of::<libc::nlmsgerr>()..).unwrap_or_default();
    Err(match find(details, ERROR_MESSAGE) {
        Some(message) => io::Error::new(error.kind(), text(message)),
        None => error,
    })
}

pub fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let len = (ATTRIBUTE_HEADER_LEN + value.len()) as u16;
    let mut bytes = [&len.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// The value of one attribute in a list of them.
pub fn find(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let &[a, b, c, d] = attributes.first_chunk()?;
        let len = usize::from(u16::from_ne_bytes([a, b]));
        let value = attributes.get(ATTRIBUTE_HEADER_LEN..len)?;
        if u16::from_ne_bytes([c, d]) & libc::NLA_TYPE_MASK as u16 == wanted {
            return Some(value);
        }
        attributes = attributes.get(len.next_multiple_of(4)..)?;
    }
}

pub fn number(value: &[u8]) -> Option<u32> {
    value.first_chunk().copied().map(u32::from_ne_bytes)
}

pub fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).trim_end_matches('\0').into()
}
