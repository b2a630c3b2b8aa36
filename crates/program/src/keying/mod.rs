//! What each program needs from its controller, whether the switch is real or simulated.

mod entries;

use planecrypt_compiler::{Entry, Function, KeyUse, Match, Program, Spec};
use planecrypt_engine::Secret;
use planecrypt_primitives::{Aead, Key};

pub use self::entries::{ChannelKeys, ascon_entry, drawn, pipes, seeds, short};

/// The suite of a program that seals and opens the frames of hosts.
pub fn suite(program: &Program) -> Option<Aead> {
    program.spec.function.sealing_suite()
}

/// Whether the program is a gateway, whose ports have roles.
pub fn is_gateway(program: &Program) -> bool {
    matches!(program.spec.function, Function::Gateway(_))
}

/// Whether the program takes sealed control packets.
pub fn has_channel(program: &Program) -> bool {
    matches!(program.spec.function, Function::InBand | Function::Cache)
}

/// Whether the program seals frames of either kind, and so needs new stream ids after a restart.
pub fn has_streams(program: &Program) -> bool {
    suite(program).is_some() || has_channel(program)
}

/// The key that a cipher's program takes from `secret`, and its id; or none, for another program.
///
/// Each description has a key of its own, so one that is changed cannot be taken for another.
pub fn cipher_key(spec: &Spec, secret: &Secret) -> Option<(Key, u16)> {
    if let Function::Cipher(stream) = spec.function {
        let key = secret.cipher_key(stream);
        return Some((key.key, key.id));
    }
    let description = spec.cipher.as_ref()?.to_string();
    Some(secret.derive(&["cipher", "described", &description]))
}

/// What a plan calls the key that `program` takes from `secret`, if it takes one.
pub fn id(program: &Program, secret: &Secret) -> Option<u16> {
    // Entries name these ids, and 0 there names no key in particular.
    let nonzero = |function| Some(secret.derive(&[function, "switch id"]).1.max(1));
    match program.spec.function {
        Function::Digest | Function::Mac(_) => nonzero("digest"),
        _ if has_streams(program) => nonzero("seal"),
        _ => cipher_key(&program.spec, secret).map(|(_, id)| id),
    }
}

/// The entries for that key which stay the same when the switch restarts.
pub fn lasting_entries(program: &Program, id: u16, secret: &Secret) -> Vec<Entry> {
    if let Some((key, _)) = cipher_key(&program.spec, secret) {
        return program.key_entries(id, key.expose(), 0);
    }
    match program.spec.function {
        Function::Digest => vec![program.digest_key_entry(id, &secret.digest_key())],
        Function::Mac(mac) => program.mac_key_entries(id, &secret.mac_key(mac)),
        _ if has_channel(program) => ChannelKeys::new(secret).entries().into(),
        _ => Vec::new(),
    }
}

/// What frames call the key that `entry` installs.
pub fn id_in(entry: &Entry) -> Option<u16> {
    match entry.matches.first()? {
        Match::Exact(id) => u16::try_from(*id).ok(),
        _ => None,
    }
}

/// Whether two of these keys' entries would take one place.
pub fn collide(entries: &[Entry]) -> bool {
    let same_place = |a: &Entry, b: &Entry| a.matches == b.matches && a.table == b.table;
    (0..entries.len()).any(|at| entries[..at].iter().any(|it| same_place(it, &entries[at])))
}

/// The tables that hold keys, in the order in which they are to be filled.
pub fn key_tables(program: &Program) -> Vec<String> {
    if has_streams(program) {
        return vec!["keys".to_owned()];
    }
    let sample = lasting_entries(program, 1, &Secret::new(&[0; 32]));
    let mut tables: Vec<_> = sample.iter().map(|entry| entry.table.clone()).collect();
    tables.dedup();
    tables
}

/// If a key has several entries in the last of those tables: the second match of just one of them.
pub fn counted_match(program: &Program) -> Option<u128> {
    if has_streams(program) {
        return Some(KeyUse::Seal as u128);
    }
    let sample = lasting_entries(program, 1, &Secret::new(&[0; 32]));
    match sample.last()?.matches.get(1)? {
        Match::Exact(value) => Some(*value),
        _ => None,
    }
}
