//! Reaching a process of our own by an abstract Unix socket.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use crate::sys::{self, check};

/// Connects to the abstract socket `name`. Any user can listen on any name, so this fails unless
/// the listener is root or this process's user, and does not wait for one whose queue is full.
pub fn connect_to_own_user(name: &str) -> io::Result<UnixStream> {
    let socket = UnixStream::from(sys::socket(libc::AF_UNIX, libc::SOCK_STREAM, 0)?);
    let family = (libc::AF_UNIX as libc::sa_family_t).to_ne_bytes();
    let address = [&family[..], b"\0", name.as_bytes()].concat();
    let (pointer, len) = (address.as_ptr().cast(), address.len() as _);
    // SAFETY: the kernel copies no more than `len` bytes of `address`.
    check(unsafe { libc::connect(socket.as_raw_fd(), pointer, len) })?;
    let peer: libc::ucred = sys::option(&socket, libc::SOL_SOCKET, libc::SO_PEERCRED)?;
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    if peer.uid != 0 && peer.uid != unsafe { libc::geteuid() } {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    socket.set_nonblocking(false)?;
    Ok(socket)
}
