//! `planecrypt_secret`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use planecrypt_engine::Secret;
use planecrypt_io::keyfile;

use crate::arguments::{Text, required};
use crate::error::construct;

#[unsafe(no_mangle)]
extern "C" fn planecrypt_secret_read(path: Text) -> *mut Secret {
    construct(|| {
        let path = OsStr::from_bytes(required(path.get(), "path")?.to_bytes());
        Ok(keyfile::read(path)?)
    })
}

/// # Safety
///
/// `bytes` is null or points to `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn planecrypt_secret_from_bytes(bytes: *const u8, length: usize) -> *mut Secret {
    construct(|| {
        if length != 32 {
            return Err(format!("a secret has 32 bytes, not {length}").into());
        }
        // SAFETY: the caller's promise, for the length just checked.
        let bytes = unsafe { bytes.cast::<[u8; 32]>().as_ref() };
        Ok(Secret::new(required(bytes, "bytes")?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_secret_free(_secret: Option<Box<Secret>>) {}
