//! `planecrypt digest`, as a user runs it.

mod captures;
mod live;

use std::process::Output;

use planecrypt_wire::digest::sample::Sample;

const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");
/// From FIPS 180-4's examples.
const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn abc_with_trailer() -> Vec<u8> {
    [&b"abc"[..], &hex::decode(SHA256_OF_ABC).unwrap()].concat()
}

fn carrying(payload: &[u8]) -> Sample<'_> {
    Sample {
        payload,
        ..Sample::default()
    }
}

/// Checks the exit status, and that standard error holds `words`.
#[track_caller]
fn ends(output: Output, code: i32, words: &str) -> Output {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    assert!(stderr.contains(words), "no {words:?} in {stderr:?}");
    output
}

fn json(output: &Output) -> serde_json::Value {
    serde_json::from_slice(&output.stdout).unwrap()
}
