//! Hearing of changes to the network interfaces.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};

use crate::error::{Doing, Error};
use crate::sys::{self, Plain};

/// A descriptor that becomes readable when any interface appears, changes or goes.
pub struct InterfaceEvents(File);

impl InterfaceEvents {
    /// Starts listening.
    pub fn new() -> Result<Self, Error> {
        let mut address = libc::sockaddr_nl::zeroed();
        address.nl_family = libc::AF_NETLINK as _;
        address.nl_groups = libc::RTMGRP_LINK as _;
        sys::socket(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_ROUTE)
            .and_then(|socket| sys::bind(&socket, &address).map(|()| Self(socket.into())))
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
