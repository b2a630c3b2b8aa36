//! The C libraries as contenders, each if it was installed at build time.

#![allow(unsafe_code)]
#![cfg_attr(not(any(openssl, ipsec_mb)), allow(unused))]

use std::ffi::{CStr, c_char};

use planecrypt_bench::{AD, Contender, KEY};

use crate::{AEGIS_OPEN, AEGIS_SEAL, Entry, OPEN, SEAL, SHA256, each};

type Start = unsafe extern "C" fn(*const u8) -> *const c_char;
type Call = unsafe extern "C" fn(*const u8, *const u8, *mut u8, usize, *mut u8) -> bool;

/// Declares a function of `c/peer.h`'s signature, and gives it as a contender.
macro_rules! contender {
    ($name:expr, $function:ident) => {{
        unsafe extern "C" {
            fn $function(
                nonce: *const u8,
                ad: *const u8,
                data: *mut u8,
                len: usize,
                check: *mut u8,
            ) -> bool;
        }
        calling($name, $function)
    }};
}

fn calling(name: &str, call: Call) -> Contender {
    each(name, move |packet| {
        let (data, len) = (packet.data.as_mut_ptr(), packet.data.len());
        // SAFETY: the library is started, on this one thread, and the buffers have the sizes that
        // `c/peer.h` expects.
        unsafe {
            call(
                packet.nonce.as_ptr(),
                AD.as_ptr(),
                data,
                len,
                packet.check.as_mut_ptr(),
            )
        }
    })
}

/// Keys a library, and gives its name and version.
fn started(name: &str, start: Start) -> String {
    // SAFETY: the function reads 32 bytes and returns a static C string.
    let version = unsafe { CStr::from_ptr(start(KEY.as_ptr())) };
    format!("{name} {}", version.to_string_lossy())
}

#[cfg(openssl)]
pub fn openssl() -> Result<Vec<Entry>, &'static str> {
    unsafe extern "C" {
        fn openssl_start(key: *const u8) -> *const c_char;
    }
    let name = &started("OpenSSL", openssl_start);
    let sealer = || contender!(name, openssl_chacha_seal);
    Ok(vec![
        Entry::peer(SEAL, sealer()),
        Entry::peer(OPEN, contender!(name, openssl_chacha_open).after(sealer())),
        Entry::peer(SHA256, contender!(name, openssl_sha256)),
    ])
}

#[cfg(not(openssl))]
pub fn openssl() -> Result<Vec<Entry>, &'static str> {
    Err("OpenSSL is left out: install libssl-dev")
}

#[cfg(ipsec_mb)]
pub fn ipsec_mb() -> Result<Vec<Entry>, &'static str> {
    unsafe extern "C" {
        fn ipsec_mb_start(key: *const u8) -> *const c_char;
    }
    let name = &started("ipsec-mb", ipsec_mb_start);
    let gcm = &format!("{name} AES-128-GCM");
    let (sealer, gcm_sealer) = (
        || contender!(name, ipsec_mb_chacha_seal),
        || contender!(gcm, ipsec_mb_gcm_seal),
    );
    Ok(vec![
        Entry::peer(SEAL, sealer()),
        Entry::peer(OPEN, contender!(name, ipsec_mb_chacha_open).after(sealer())),
        Entry::gcm(AEGIS_SEAL, gcm_sealer()),
        Entry::gcm(
            AEGIS_OPEN,
            contender!(gcm, ipsec_mb_gcm_open).after(gcm_sealer()),
        ),
    ])
}

#[cfg(not(ipsec_mb))]
pub fn ipsec_mb() -> Result<Vec<Entry>, &'static str> {
    Err("ipsec-mb is left out: install libipsec-mb-dev")
}
