//! Our other ways in: a packet at a time, and sealing frames through the engine and the C API.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};

use arrayvec::ArrayVec;
use planecrypt as _;
use planecrypt_bench::{AD, Contender, KEY, Packet};
use planecrypt_engine::{Direction, Frame, HEADROOM, Sealer, Secret};
use planecrypt_primitives::{Aead, AeadJob, Kernel, Key, Nonce};

use crate::each;

const ALONE: &str = "planecrypt, a packet at a time";

pub fn seal_alone(kernel: Kernel, suite: Aead) -> Contender {
    let key = Key::new(KEY);
    each(ALONE, move |Packet { nonce, data, check }| {
        let mut jobs = [AeadJob::new(&key, Nonce::new(nonce), &AD, data)];
        kernel.seal(suite, &mut jobs);
        check[..16].copy_from_slice(&jobs[0].tag());
        true
    })
}

pub fn open_alone(kernel: Kernel, suite: Aead) -> Contender {
    let key = Key::new(KEY);
    let opener = each(ALONE, move |Packet { nonce, data, check }| {
        let job = AeadJob::new(&key, Nonce::new(nonce), &AD, data);
        let mut jobs = [job.with_tag(check.as_chunks().0[0])];
        kernel.open(suite, &mut jobs);
        jobs[0].is_authentic()
    });
    opener.after(seal_alone(kernel, suite))
}

/// The buffer of a frame of `len` bytes: room for a header, and whole cache lines.
fn slot_len(len: usize) -> usize {
    HEADROOM + len.next_multiple_of(64)
}

/// A contender with frames of its own, as long as the packets. `seal` gets the lengths of each
/// batch, and an arena from which to take their buffers.
fn framed(
    name: &str,
    mut seal: impl FnMut(&[usize], &mut &mut [u8]) -> bool + 'static,
) -> Contender {
    let (mut arena, mut lengths) = (Vec::new(), Vec::new());
    Contender::new(name, move |packets| {
        if lengths != packets.lengths() {
            lengths = packets.lengths().to_vec();
            arena = vec![1; lengths.iter().copied().map(slot_len).sum::<usize>() + 64];
        }
        let start = arena.as_ptr().align_offset(64);
        let mut rest = &mut arena[start..];
        lengths
            .chunks(Kernel::BATCH)
            .all(|lengths| seal(lengths, &mut rest))
    })
}

#[inline]
fn take_slot<'a>(arena: &mut &'a mut [u8], len: usize) -> &'a mut [u8] {
    arena
        .split_off_mut(..slot_len(len))
        .expect("the arena has a slot for each frame")
}

pub fn engine(kernel: Kernel, suite: Aead) -> Contender {
    let key = Secret::new(&KEY).seal_key(suite, Direction::Forward);
    let mut sealer = Sealer::new(kernel, key).expect("the system has random bytes");
    framed(
        "planecrypt, frames through the engine",
        move |lengths, arena| {
            let mut frames = ArrayVec::<_, { Kernel::BATCH }>::new();
            frames.extend(
                lengths
                    .iter()
                    .map(|&len| Frame::new(take_slot(arena, len), HEADROOM..HEADROOM + len)),
            );
            sealer.seal(&mut frames);
            frames.iter().all(|frame| frame.range().is_ok())
        },
    )
}

/// `planecrypt_frame`
#[repr(C)]
struct CFrame {
    buffer: *mut u8,
    capacity: u32,
    offset: u32,
    length: u32,
    verdict: i32,
}

unsafe extern "C" {
    fn planecrypt_secret_from_bytes(bytes: *const u8, length: usize) -> *mut c_void;
    fn planecrypt_new_sealer(
        secret: *const c_void,
        suite: *const c_char,
        direction: c_int,
    ) -> *mut c_void;
    fn planecrypt_apply(function: *mut c_void, frames: *mut CFrame, count: usize) -> c_int;
}

/// It always has the best kernel.
pub fn c_api(suite: Aead) -> Contender {
    let name = CString::new(suite.name()).expect("a name has no zero byte");
    // SAFETY: the key and the name outlive the calls, which take a null secret as an error.
    let sealer = unsafe {
        let secret = planecrypt_secret_from_bytes(KEY.as_ptr(), KEY.len());
        planecrypt_new_sealer(secret, name.as_ptr(), 1)
    };
    framed(
        "planecrypt, frames through the C API",
        move |lengths, arena| {
            let mut frames = ArrayVec::<_, { Kernel::BATCH }>::new();
            frames.extend(lengths.iter().map(|&len| CFrame {
                buffer: take_slot(arena, len).as_mut_ptr(),
                capacity: slot_len(len) as u32,
                offset: HEADROOM as u32,
                length: len as u32,
                verdict: 0,
            }));
            // SAFETY: each frame has a buffer of its own, of that capacity.
            let status = unsafe { planecrypt_apply(sealer, frames.as_mut_ptr(), frames.len()) };
            status == 0 && frames.iter().all(|frame| frame.verdict == 0)
        },
    )
}
