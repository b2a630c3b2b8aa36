//! The C API. `include/planecrypt.h` declares it, and states what callers must promise.

// This crate is the fence around C's pointers.
#![allow(unsafe_code)]

mod arguments;
mod digester;
mod error;
mod frame;
mod function;
mod process;
mod secret;
mod verdict;

use std::ffi::c_char;

#[unsafe(no_mangle)]
extern "C" fn planecrypt_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
