//! What users type and keep: key files, key logs, configs, rules, device tables and table entries.

use planecrypt_compiler::{Entries, Spec, Target, generate};
use planecrypt_engine::digest;
use planecrypt_io::keyfile;
use planecrypt_link::{Config, KeyLog};
use planecrypt_xdp::{DeviceTable, Rule};

use crate::{scratch, secret};

/// The start of every key among the seeds, as hexadecimal digits.
const KEY_DIGITS: &str = "5e5e5e5e5e5e5e5e";

/// Gives the same bytes to every reader, as a user who mixes up two files does.
pub fn run(input: &[u8]) {
    let file = scratch::file(input);
    let path = file.path();
    let mut errors = Vec::new();
    match keyfile::read(path) {
        Ok(secret) => {
            let again = scratch::file(keyfile::encode(&secret).as_bytes());
            assert_eq!(keyfile::read(again.path()).unwrap(), secret);
        }
        Err(error) => errors.push(error.to_string()),
    }
    errors.extend(KeyLog::read(path).err().map(|error| error.to_string()));
    errors.extend(
        DeviceTable::parse(input)
            .err()
            .map(|error| error.to_string()),
    );
    for error in errors {
        assert!(!error.contains(KEY_DIGITS), "an error shows a key: {error}");
    }

    let name = path.display().to_string();
    if let Err(error) = Config::read(path) {
        assert!(error.to_string().contains(&name), "{error}");
    }
    if let Err(error) = planecrypt_switch::read_entries(path) {
        assert!(error.to_string().contains(&name), "{error}");
    }
    let Ok(text) = str::from_utf8(input) else {
        return;
    };
    let _ = (text.parse::<digest::Rule>(), Entries::from_json(text));
    for rule in Rule::parse_file(text).unwrap_or_default() {
        assert_eq!(Rule::parse_file(&rule.to_string()).ok(), Some(vec![rule]));
    }
}

pub fn key_log() -> String {
    format!(
        "planecrypt-link-key-v1 chacha20-poly1305 00a1 {}\n",
        KEY_DIGITS.repeat(4)
    )
}

pub fn seeds() -> Vec<Vec<u8>> {
    let program = generate(&Spec::new("chacha8".parse().unwrap(), Target::V1model)).unwrap();
    let entries = program
        .files
        .iter()
        .find(|file| file.path == "entries.json");
    let words = r#"{"key": [1, 2, 3, 4, 5, 6, 7, 8], "mask": [0, 0, 0, 0, 0, 0, 0, 0]}"#;
    let id = "d1".repeat(16);
    [
        keyfile::encode(&secret()).as_str(),
        &key_log(),
        &include_str!("../../packaging/link.toml").replace("\n#:", "\n"),
        "version 1\nin=eth0,src=10.0.0.0/8,sport=5000-5009,dport=53 software\nsrc=2001:db8::/32 auto=300 # why\ndrop",
        "src=192.0.2.0/24,dst=2001:db8::1,sport=1-9,dport=53",
        &format!(r#"{{"version": 1, "devices": [{{"id": "{id}", "current": {words}, "previous": {words}}}]}}"#),
        &entries.unwrap().text,
    ]
    .map(|text: &str| text.as_bytes().to_vec())
    .into()
}
