//! The spellings of an entries file.

use planecrypt_compiler::{Entries, Entry, Match, Spec, Target, generate};
use planecrypt_program::entries::{EntriesFile, Shape};
use planecrypt_switch::{Error, read_entries};

/// Reads an entry of a table with these keys, whose action takes `mac` and `port`.
fn entry(keys: &[(&str, u32)], rest: &str) -> Result<Entry, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!(r#"{{"version": 1, "entries": [{{"table": "t", "action": "a", {rest}}}]}}"#);
    std::fs::write(&file, text).unwrap();
    let fields = |all: &[(&str, u32)]| all.iter().map(|it| (it.0.to_owned(), it.1)).collect();
    let actions = vec![("In.a".into(), fields(&[("mac", 48), ("port", 9)]))];
    let shape = Shape {
        keys: fields(keys),
        actions,
    };
    Ok(EntriesFile::read(file.path())?
        .entries(&mut |_| Ok(shape.clone()))?
        .remove(0))
}

#[test]
fn every_spelling_of_a_match_gives_its_bits() {
    let masked = |value, mask| Match::Ternary { value, mask };
    for (width, spelled, wanted) in [
        (8, "7", Match::Exact(7)),
        (1, "true", Match::Exact(1)),
        (16, r#"" 0X1f ""#, Match::Exact(31)),
        (48, r#""123456789012""#, Match::Exact(123_456_789_012)),
        (32, r#""10.0.0.1""#, Match::Exact(0x0a00_0001)),
        (128, r#""2001:DB8::1""#, Match::Exact(0x2001_0db8 << 96 | 1)),
        (48, r#""02:aB:00:00:00:10""#, Match::Exact(0x02ab_0000_0010)),
        (48, r#""02-AB-00-00-00-10""#, Match::Exact(0x02ab_0000_0010)),
        (48, r#""02ab.0000.0010""#, Match::Exact(0x02ab_0000_0010)),
        (32, r#""10.128.0.0/9""#, masked(0x0a80_0000, 0xff80_0000)),
        (32, r#""0.0.0.0/0""#, masked(0, 0)),
        (128, r#""::1/128""#, masked(1, u128::MAX)),
        (9, r#""0x180/2""#, masked(0x180, 0x180)),
        (
            32,
            r#""10.0.0.0 &&& 255.0.0.255""#,
            masked(0x0a00_0000, 0xff00_00ff),
        ),
        (
            32,
            r#"{"ternary": {"value": "0.0.0.1", "mask": 1}}"#,
            masked(1, 1),
        ),
        (32, r#"{"exact": "0.0.1.0"}"#, Match::Exact(256)),
        (8, r#""ANY""#, Match::Any),
    ] {
        for matches in [format!("[{spelled}]"), format!(r#"{{"k": {spelled}}}"#)] {
            let read = entry(&[("hdr.k", width)], &format!(r#""matches": {matches}"#));
            assert_eq!(read.unwrap().matches, [wanted], "{matches}");
        }
    }
}

#[test]
fn names_go_in_any_order_and_a_key_that_is_left_out_matches_anything() {
    let keys = [("hdr.a.x", 8), ("hdr.b.x", 8), ("hdr.b.$valid$", 1)];
    let rest = r#""matches": {"b.isValid()": true, "a.x": 5}, "args": {"port": 3, "mac": "00:00:00:00:01:00"}"#;
    let read = entry(&keys, rest).unwrap();
    assert_eq!(read.matches, [Match::Exact(5), Match::Any, Match::Exact(1)]);
    assert_eq!(read.args, [256, 3]);
    let error = entry(&keys, r#""matches": {"x": 1}"#).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("more than one key is called `x`")
    );
}

#[test]
fn no_error_repeats_an_argument() {
    for args in [
        r#"["0x5ec2e7g"]"#,
        r#""5ec2e7""#,
        r#"{"mac": "5e:c2:e7", "port": 1}"#,
        r#"[1, "5ec2:e7::"]"#,
    ] {
        let error = entry(&[], &format!(r#""args": {args}"#))
            .unwrap_err()
            .to_string();
        assert!(!error.contains("c2"), "{error}");
    }
}

#[test]
fn generated_entries_read_as_they_were_written() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for name in ["chacha8", "attest", "ascon-aead128", "gateway", "cache"] {
        let program = generate(&Spec::new(name.parse().unwrap(), Target::V1model)).unwrap();
        std::fs::write(
            &file,
            serde_json::to_string(&Entries::new(program.entries.clone())).unwrap(),
        )
        .unwrap();
        assert_eq!(read_entries(file.path()).unwrap(), program.entries);
    }
}
