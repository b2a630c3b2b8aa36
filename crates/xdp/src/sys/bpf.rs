//! Clearing an array of any type, and waiting for the programs that are running.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use aya::maps::MapData;

// From the kernel's `linux/bpf.h`.
const MAP_CREATE: i32 = 0;
const MAP_UPDATE: i32 = 2;
const ARRAY: u32 = 2;
const ARRAY_OF_MAPS: u32 = 12;

/// Fills an array with zeros, on every CPU if each has its own.
pub fn clear(array: &MapData) -> io::Result<()> {
    let info = array.info().map_err(io::Error::other)?;
    let cpus = aya::util::nr_cpus().map_err(|(_, error)| error)?;
    if info.key_size() as usize != size_of::<u32>() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let zeros = vec![0; (info.value_size() as usize).next_multiple_of(8) * cpus];
    // SAFETY: the key is an index, and no map takes more than a rounded value for each CPU.
    (0..info.max_entries())
        .try_for_each(|index| unsafe { update(array.fd().as_fd(), index, &zeros) })
}

/// Returns when every run of a program that had begun has ended. The kernel waits for that
/// whenever an array of maps is changed, so this makes one and changes it.
pub fn wait_for_programs() -> io::Result<()> {
    let inner = create(ARRAY, 0)?;
    let outer = create(ARRAY_OF_MAPS, inner.as_raw_fd())?;
    // SAFETY: the key and the value are four bytes each, as `create` makes them.
    unsafe { update(outer.as_fd(), 0, &inner.as_raw_fd().to_ne_bytes()) }
}

/// A map of one entry.
fn create(kind: u32, inner: i32) -> io::Result<OwnedFd> {
    // SAFETY: the request holds no pointers, and the call returns a new descriptor.
    unsafe { bpf(MAP_CREATE, &[kind, 4, 4, 1, 0, inner as u32]).map(|fd| OwnedFd::from_raw_fd(fd)) }
}

/// # Safety
///
/// The map's keys must be of four bytes, and `value` as long as all that it reads for one.
unsafe fn update(map: BorrowedFd<'_>, index: u32, value: &[u8]) -> io::Result<()> {
    #[repr(C)]
    struct Update {
        map: [i32; 2],
        key: u64,
        value: u64,
    }

    let request = Update {
        map: [map.as_raw_fd(), 0],
        key: &raw const index as u64,
        value: value.as_ptr() as u64,
    };
    // SAFETY: the caller's promise.
    unsafe { bpf(MAP_UPDATE, &request) }.map(drop)
}

/// # Safety
///
/// `request` must be the start of `union bpf_attr` for `command`, with valid pointers.
unsafe fn bpf<T>(command: i32, request: &T) -> io::Result<i32> {
    let (pointer, len) = (&raw const *request, size_of::<T>());
    // SAFETY: the caller's promise.
    super::check(unsafe { libc::syscall(libc::SYS_bpf, command, pointer, len) } as i32)
}
