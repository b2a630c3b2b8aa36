//! `enum planecrypt_verdict`. Its numbers are fixed, however the engine's reasons are ordered.

use std::ffi::{CStr, c_char};

use planecrypt_engine::Reason;

pub const PASSED: i32 = 1;
pub const DONE: i32 = 0;
pub const FAILED: i32 = -1;
pub const BAD_FRAME: i32 = -2;

/// The names from [`PASSED`] downwards. New ones go at the end.
const NAMES: [&CStr; 22] = [
    c"passed",
    c"done",
    c"failed",
    c"bad_frame",
    c"truncated",
    c"too_long",
    c"no_room",
    c"not_sealed",
    c"not_encrypted",
    c"not_ethernet",
    c"unknown_version",
    c"unknown_suite",
    c"unknown_key",
    c"bad_tag",
    c"replayed",
    c"too_old",
    c"too_many_streams",
    c"no_nonce",
    c"bad_digest",
    c"malformed",
    c"fragment",
    c"too_short",
];

/// The verdict for a frame that was dropped for `reason`.
#[cold]
pub fn of(reason: impl Reason) -> i32 {
    let is_it = |name: &&CStr| name.to_bytes() == reason.name().as_bytes();
    (NAMES.iter().position(is_it)).map_or(FAILED, |index| PASSED - index as i32)
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_verdict_name(verdict: i32) -> *const c_char {
    let index = usize::try_from(i64::from(PASSED) - i64::from(verdict)).ok();
    let name = index.and_then(|index| NAMES.get(index));
    name.unwrap_or(&c"unknown").as_ptr()
}

#[cfg(test)]
mod tests {
    use planecrypt_engine::DropReason;
    use planecrypt_engine::digest::Refusal;

    use super::*;

    #[test]
    fn every_reason_has_a_verdict() {
        let frames = DropReason::ALL.iter().map(|&it| (it.name(), of(it)));
        // The C API takes Ethernet alone.
        let refusals = Refusal::ALL
            .iter()
            .filter(|it| **it != Refusal::UnknownLinkType);
        let digests = refusals.map(|&it| (it.name(), of(it)));
        for (name, verdict) in frames.chain(digests) {
            assert!(verdict < BAD_FRAME, "{name}");
        }
    }

    #[test]
    fn the_header_gives_each_name_its_number() {
        let header = include_str!("../include/planecrypt.h");
        for (index, name) in (0..).zip(NAMES) {
            let name = name.to_str().unwrap().to_uppercase();
            let line = format!("PLANECRYPT_{name} = {},", PASSED - index);
            assert!(header.contains(&line), "{line}");
        }
    }
}
