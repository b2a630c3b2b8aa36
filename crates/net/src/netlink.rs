//! Asking the kernel about interfaces. Unlike `/sys`, netlink follows the thread's namespace.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use crate::error::{Doing, Error};
use crate::sys::{self, Plain};

const HEADER: usize = size_of::<libc::nlmsghdr>();
const FIXED: usize = HEADER + size_of::<libc::ifinfomsg>();
const ATTRIBUTE_HEADER: usize = 4;

fn open() -> io::Result<File> {
    sys::socket(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_ROUTE).map(File::from)
}

/// Describes the interface with this index or, if the index is 0, with this name.
pub(crate) fn get_link(index: u32, name: &str) -> io::Result<(libc::ifinfomsg, Vec<u8>)> {
    let mut request = vec![0; FIXED];
    request[4..6].copy_from_slice(&libc::RTM_GETLINK.to_ne_bytes());
    request[6..8].copy_from_slice(&(libc::NLM_F_REQUEST as u16).to_ne_bytes());
    request[HEADER + 4..HEADER + 8].copy_from_slice(&index.to_ne_bytes());
    if index == 0 {
        request.extend(((ATTRIBUTE_HEADER + name.len() + 1) as u16).to_ne_bytes());
        request.extend(libc::IFLA_IFNAME.to_ne_bytes());
        request.extend(name.as_bytes());
        request.resize((request.len() + 1).next_multiple_of(4), 0);
    }
    let len = request.len() as u32;
    request[..4].copy_from_slice(&len.to_ne_bytes());

    // The kernel queues its answer before the write returns.
    let mut socket = open()?;
    socket.write_all(&request)?;
    let mut reply = vec![0; 16 << 10];
    let len = socket.read(&mut reply)?;
    reply.truncate(len);

    let short = || io::Error::from(io::ErrorKind::UnexpectedEof);
    let header = libc::nlmsghdr::read(&reply).ok_or_else(short)?;
    if i32::from(header.nlmsg_type) == libc::NLMSG_ERROR {
        return Err(io::Error::from_raw_os_error(
            -i32::read(&reply[HEADER..]).ok_or_else(short)?,
        ));
    }
    let link = libc::ifinfomsg::read(&reply[HEADER..]).ok_or_else(short)?;
    Ok((link, reply.split_off(FIXED)))
}

/// The value of one attribute among those that [`get_link`] returned.
pub(crate) fn attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let &[a, b, c, d] = attributes.first_chunk()?;
        let len = usize::from(u16::from_ne_bytes([a, b]));
        let value = attributes.get(ATTRIBUTE_HEADER..len)?;
        if u16::from_ne_bytes([c, d]) == wanted {
            return Some(value);
        }
        attributes = attributes.get(len.next_multiple_of(4)..)?;
    }
}

/// A descriptor that becomes readable when any interface appears, changes or goes.
pub struct InterfaceEvents(File);

impl InterfaceEvents {
    /// Starts listening.
    pub fn new() -> Result<Self, Error> {
        let mut address = libc::sockaddr_nl::zeroed();
        address.nl_family = libc::AF_NETLINK as _;
        address.nl_groups = libc::RTMGRP_LINK as _;
        open()
            .and_then(|socket| sys::bind(&socket, &address).map(|()| Self(socket)))
            .doing("watch the network interfaces")
    }

    /// Forgets the events so far.
    pub fn reset(&self) {
        while (&self.0).read(&mut [0; 64]).is_ok() {}
    }
}

impl AsFd for InterfaceEvents {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
