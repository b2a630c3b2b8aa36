//! The memory that an `AF_XDP` socket shares with the kernel.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A memory mapping, unmapped on drop.
pub(super) struct Mapping {
    pub start: *mut u8,
    pub len: usize,
}

// SAFETY: a mapping belongs to the process, not to a thread.
unsafe impl Send for Mapping {}

impl Mapping {
    pub fn anonymous(len: usize) -> io::Result<Self> {
        Self::new(len, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
    }

    fn new(len: usize, flags: i32, fd: i32, offset: u64) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks the address, so no memory in use is replaced.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, fd, offset as _) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            start: start.cast(),
            len,
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrowed from it outlives `self`.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

/// A ring of `T`s with the kernel at its other end. We only produce on it, or only consume.
pub(super) struct Ring<T> {
    mapping: Mapping,
    offsets: libc::xdp_ring_offset,
    /// A power of two.
    size: u32,
    entries: std::marker::PhantomData<T>,
}

impl<T: Copy> Ring<T> {
    /// # Safety
    ///
    /// `offsets`, `size` and `T` must be those of the socket's ring at `page`.
    pub unsafe fn map(
        fd: BorrowedFd,
        page: u64,
        offsets: libc::xdp_ring_offset,
        size: u32,
    ) -> io::Result<Self> {
        let len = offsets.desc as usize + size as usize * size_of::<T>();
        let mapping = Mapping::new(
            len,
            libc::MAP_SHARED | libc::MAP_POPULATE,
            fd.as_raw_fd(),
            page,
        )?;
        Ok(Self {
            mapping,
            offsets,
            size,
            entries: std::marker::PhantomData,
        })
    }

    fn word(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: the kernel gave this offset for an aligned word that both sides use atomically.
        unsafe { AtomicU32::from_ptr(self.mapping.start.add(offset as usize).cast()) }
    }

    fn entry(&self, position: u32) -> *mut T {
        let entries = self
            .mapping
            .start
            .wrapping_add(self.offsets.desc as usize)
            .cast::<T>();
        entries.wrapping_add((position & (self.size - 1)) as usize)
    }

    /// The entries produced and not yet consumed.
    pub fn len(&self) -> u32 {
        let produced = self.word(self.offsets.producer).load(Acquire);
        produced.wrapping_sub(self.word(self.offsets.consumer).load(Acquire))
    }

    /// Whether the kernel has stopped looking at the ring until a system call tells it to.
    pub fn needs_wakeup(&self) -> bool {
        self.word(self.offsets.flags).load(Relaxed) & libc::XDP_RING_NEED_WAKEUP != 0
    }

    /// Adds `values`. The ring must have room, since an entry left out would lose its chunk.
    pub fn produce(&mut self, values: impl IntoIterator<Item = T>) {
        let mut position = self.word(self.offsets.producer).load(Relaxed);
        let end = position.wrapping_add(self.size - self.len());
        for value in values {
            assert_ne!(position, end, "a ring is full");
            // SAFETY: the entry is in the mapping, and is ours until the store below.
            unsafe { self.entry(position).write(value) };
            position = position.wrapping_add(1);
        }
        self.word(self.offsets.producer).store(position, Release);
    }

    /// Hands up to `limit` entries to `take`.
    pub fn consume(&mut self, limit: usize, mut take: impl FnMut(T)) {
        let mut position = self.word(self.offsets.consumer).load(Relaxed);
        for _ in 0..limit.min(self.len() as usize) {
            // SAFETY: the entry is in the mapping, and the kernel published it before `len` saw it.
            take(unsafe { self.entry(position).read() });
            position = position.wrapping_add(1);
        }
        self.word(self.offsets.consumer).store(position, Release);
    }
}
