//! Thin wrappers over the system calls that every kind of socket needs.

use std::io;
use std::mem;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use libc::c_int;

/// A C structure of integers and raw pointers.
///
/// # Safety
///
/// Every bit pattern must be a value of the type.
pub(crate) unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: the implementor promises that every bit pattern is valid.
        unsafe { mem::zeroed() }
    }

    /// Reads a value from the start of `bytes`, if there are enough.
    fn read(bytes: &[u8]) -> Option<Self> {
        // SAFETY: the length is checked, the read is unaligned, and every bit pattern is valid.
        (bytes.len() >= size_of::<Self>())
            .then(|| unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() })
    }
}

macro_rules! plain {
    ($($name:ty),* $(,)?) => {$(
        // SAFETY: the type holds only integers and raw pointers.
        unsafe impl Plain for $name {}
    )*};
}

plain!(
    c_int,
    u8,
    u32,
    u64,
    libc::cmsghdr,
    libc::ifinfomsg,
    libc::ifreq,
    libc::in6_pktinfo,
    libc::in_pktinfo,
    libc::mmsghdr,
    libc::nlmsghdr,
    libc::sockaddr_in,
    libc::sockaddr_in6,
    libc::sockaddr_ll,
    libc::sockaddr_nl,
    libc::tpacket_auxdata,
    libc::tpacket_stats,
    libc::ucred,
    libc::xdp_mmap_offsets,
    libc::xdp_statistics,
    libc::xdp_umem_reg,
);

// SAFETY: an array has no bits but those of its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Turns a negative result into `errno`.
pub(crate) fn check<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

/// Takes charge of the descriptor that a system call returned.
///
/// # Safety
///
/// `result` must be negative, or a descriptor that nothing else owns.
pub(crate) unsafe fn own(result: c_int) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    check(result).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

/// Opens a non-blocking socket.
pub(crate) fn socket(domain: c_int, kind: c_int, protocol: c_int) -> io::Result<OwnedFd> {
    let kind = kind | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
    // SAFETY: `socket` takes no pointers and returns a new descriptor.
    unsafe { own(libc::socket(domain, kind, protocol)) }
}

pub(crate) fn bind<T: ?Sized>(fd: impl AsFd, address: &T) -> io::Result<()> {
    let (pointer, len) = ((&raw const *address).cast(), size_of_val(address) as _);
    // SAFETY: the kernel reads no more than `len` bytes of `address`.
    check(unsafe { libc::bind(fd.as_fd().as_raw_fd(), pointer, len) }).map(drop)
}

/// If `value` holds pointers, the caller keeps what they point at for as long as the option says.
pub(crate) fn set_option<T>(fd: impl AsFd, level: c_int, name: c_int, value: &T) -> io::Result<()> {
    let (pointer, len) = ((&raw const *value).cast(), size_of::<T>() as _);
    // SAFETY: the kernel reads no more than `len` bytes of `value`.
    check(unsafe { libc::setsockopt(fd.as_fd().as_raw_fd(), level, name, pointer, len) }).map(drop)
}

pub(crate) fn option<T: Plain>(fd: impl AsFd, level: c_int, name: c_int) -> io::Result<T> {
    let mut value = T::zeroed();
    let mut len = size_of::<T>() as libc::socklen_t;
    let fd = fd.as_fd().as_raw_fd();
    // SAFETY: the kernel writes no more than `len` bytes, and any bytes make a `T`.
    check(unsafe { libc::getsockopt(fd, level, name, (&raw mut value).cast(), &mut len) })?;
    Ok(value)
}

/// Sizes both of a socket's buffers, past the system's limit if the process is allowed to.
pub(crate) fn set_buffers(fd: impl AsFd, bytes: usize) -> io::Result<()> {
    let bytes = c_int::try_from(bytes).unwrap_or(c_int::MAX);
    for (forced, limited) in [
        (libc::SO_RCVBUFFORCE, libc::SO_RCVBUF),
        (libc::SO_SNDBUFFORCE, libc::SO_SNDBUF),
    ] {
        set_option(&fd, libc::SOL_SOCKET, forced, &bytes)
            .or_else(|_| set_option(&fd, libc::SOL_SOCKET, limited, &bytes))?;
    }
    Ok(())
}
