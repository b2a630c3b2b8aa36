//! An XDP program that drops every frame.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use anyhow::Context;
use planecrypt_net::Interface;

// From the kernel's `linux/bpf.h`.
const PROGRAM_LOAD: i32 = 5;
const LINK_CREATE: i32 = 28;
const PROGRAM_TYPE_XDP: u32 = 6;
const ATTACH_TYPE_XDP: u32 = 37;
const XDP_DROP: i32 = 1;
const SET_RESULT: u8 = 0xb7;
const EXIT: u8 = 0x95;

/// An opcode, its registers and offset, and a constant.
#[repr(C)]
struct Instruction(u8, [u8; 3], i32);

#[repr(C)]
struct Load {
    kind: u32,
    count: u32,
    instructions: u64,
    licence: u64,
}

/// Drops every frame that arrives on `interface`, until the result is dropped.
pub fn drop_all(interface: &str) -> anyhow::Result<OwnedFd> {
    let instructions = [
        Instruction(SET_RESULT, [0; 3], XDP_DROP),
        Instruction(EXIT, [0; 3], 0),
    ];
    let load = Load {
        kind: PROGRAM_TYPE_XDP,
        count: instructions.len() as u32,
        instructions: instructions.as_ptr() as u64,
        licence: c"MIT".as_ptr() as u64,
    };
    // SAFETY: both pointers outlive the call.
    let program = unsafe { create(PROGRAM_LOAD, &load) }.context("cannot load an XDP program")?;
    let index = Interface::by_name(interface)?.index;
    let link = [program.as_raw_fd() as u32, index, ATTACH_TYPE_XDP];
    // SAFETY: the request holds no pointer.
    unsafe { create(LINK_CREATE, &link) }
        .with_context(|| format!("cannot attach an XDP program to {interface}"))
}

/// # Safety
///
/// `command` must return a new descriptor, and `request` be the start of its `union bpf_attr`.
unsafe fn create<T>(command: i32, request: &T) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    unsafe {
        match libc::syscall(libc::SYS_bpf, command, &raw const *request, size_of::<T>()) {
            ..0 => Err(io::Error::last_os_error()),
            fd => Ok(OwnedFd::from_raw_fd(fd as i32)),
        }
    }
}
