//! Giving up a capability.

use std::io;

use crate::sys::check;

/// Takes `CAP_SYS_ADMIN` from this thread, and from the threads that it starts from now on.
pub fn give_up_sys_admin() -> io::Result<()> {
    // From the kernel's `linux/capability.h`.
    const VERSION_3: u32 = 0x2008_0522;
    const CAP_SYS_ADMIN: u32 = 21;

    // The effective, permitted and inheritable sets, for each 32 capabilities.
    let (mut header, mut sets) = ([VERSION_3, 0], [[0u32; 3]; 2]);
    // SAFETY: under this version, the call touches no more than these two structures.
    check(unsafe { libc::syscall(libc::SYS_capget, &raw mut header, &raw mut sets) })?;
    sets[0] = sets[0].map(|set| set & !(1 << CAP_SYS_ADMIN));
    // SAFETY: likewise.
    check(unsafe { libc::syscall(libc::SYS_capset, &raw mut header, &raw const sets) }).map(drop)
}
