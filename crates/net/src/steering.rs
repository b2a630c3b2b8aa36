//! Sharing arrivals among a group of sockets by one byte of each.

use std::io;
use std::os::fd::AsFd;

use libc::{BPF_A, BPF_ABS, BPF_ALU, BPF_B, BPF_K, BPF_LD, BPF_MOD, BPF_RET, c_int};

use crate::sys::set_option;

/// Sets, as a socket option, the classic BPF program `payload[offset] % sockets`.
pub(crate) fn attach(
    fd: impl AsFd,
    level: c_int,
    name: c_int,
    offset: usize,
    sockets: usize,
) -> io::Result<()> {
    let step = |code: u32, k: usize| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: k as u32,
    };
    let mut steps = [
        step(BPF_LD | BPF_B | BPF_ABS, offset),
        step(BPF_ALU | BPF_MOD | BPF_K, sockets),
        step(BPF_RET | BPF_A, 0),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    set_option(fd, level, name, &program)
}
