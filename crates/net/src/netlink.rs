//! One netlink request to the kernel, and its one answer. Unlike `/sys`, netlink follows the
//! thread's namespace.

use std::fs::File;
use std::io::{self, Read, Write};

use crate::sys::{self, Plain, set_option};

const HEADER_LEN: usize = size_of::<libc::nlmsghdr>();
const ATTRIBUTE_HEADER_LEN: usize = 4;
/// An interface's alternative names alone may take 64 KiB.
const MAX_ANSWER_LEN: usize = 96 << 10;
/// `NLMSGERR_ATTR_MSG`: the driver's own words for an error.
const ERROR_MESSAGE: u16 = 1;

/// Sends a message of type `kind`, and gives the body of the answer.
pub fn request(protocol: libc::c_int, kind: u16, body: &[u8]) -> io::Result<Vec<u8>> {
    let mut socket = File::from(sys::socket(libc::AF_NETLINK, libc::SOCK_RAW, protocol)?);
    for option in [libc::NETLINK_EXT_ACK, libc::NETLINK_CAP_ACK] {
        set_option(&socket, libc::SOL_NETLINK, option, &1)?;
    }
    let len = (HEADER_LEN + body.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16;
    let header = [
        &len.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
    ];
    // The kernel queues its answer before the write returns.
    socket.write_all(&[&header.concat(), body].concat())?;

    let mut reply = vec![0; MAX_ANSWER_LEN];
    let len = socket.read(&mut reply)?;
    let header = libc::nlmsghdr::read(&reply[..len])
        .filter(|header| header.nlmsg_len as usize <= len)
        .ok_or(io::ErrorKind::UnexpectedEof)?;
    let body = &reply[HEADER_LEN..len];
    if i32::from(header.nlmsg_type) != libc::NLMSG_ERROR {
        return Ok(body.into());
    }
    let error = match i32::read(body).ok_or(io::ErrorKind::UnexpectedEof)? {
        0 => return Ok(Vec::new()),
        code => io::Error::from_raw_os_error(-code),
    };
    let details = body.get(size_of::<libc::nlmsgerr>()..).unwrap_or_default();
    Err(match find(details, ERROR_MESSAGE) {
        Some(message) if error.raw_os_error() != Some(libc::ENODEV) => {
            io::Error::new(error.kind(), text(message))
        }
        _ => error,
    })
}

/// The start of a request about the interface with this index.
pub fn link_header(index: u32) -> Vec<u8> {
    [[0; 4], index.to_ne_bytes(), [0; 4], [0; 4]].concat()
}

/// Describes the interface that `body` names: its fixed part, and its attributes.
pub fn get_link(body: &[u8]) -> io::Result<(libc::ifinfomsg, Vec<u8>)> {
    let mut reply = request(libc::NETLINK_ROUTE, libc::RTM_GETLINK, body)?;
    let fixed = libc::ifinfomsg::read(&reply).ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((fixed, reply.split_off(size_of::<libc::ifinfomsg>())))
}

/// An attribute with its header and its padding.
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

/// A value that is a 32-bit number.
pub fn number(value: &[u8]) -> Option<u32> {
    u32::read(value)
}

/// A value that is a C string.
pub fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).trim_end_matches('\0').into()
}
