//! `planecrypt_secret`.

use std::ffi::c_int;

use planecrypt_engine::Secret;
use planecrypt_io::keyfile;

use crate::arguments::{Text, required};
use crate::error::{construct, guard};

#[unsafe(no_mangle)]
extern "C" fn planecrypt_secret_read(path: Text) -> *mut Secret {
    construct(|| Ok(keyfile::read(path.path()?)?))
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_secret_generate() -> *mut Secret {
    construct(|| Ok(Secret::generate()?))
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_secret_write(secret: Option<&Secret>, path: Text) -> c_int {
    guard(|| Ok(keyfile::create(path.path()?, required(secret, "secret")?)?)).map_or(-1, |()| 0)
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
