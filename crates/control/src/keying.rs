//! What each program needs from a controller. The entries themselves are the compiler's.

use planecrypt_compiler::{Entry, Function, Program, Target};
use planecrypt_engine::Secret;

use crate::Error;
use crate::error::random;
use crate::schema::names;

/// The tables whose entries are safe only during the start for which they were made.
const ONE_START_TABLES: [&str; 3] = ["seeds", "streams", "senders"];

/// A key, as frames name it and as a switch holds it.
pub struct Keyed {
    pub id: u16,
    pub entries: Vec<Entry>,
}

/// The key that `program` takes from `secret`, if it takes one.
pub fn key(program: &Program, secret: &Secret) -> Option<Keyed> {
    match program.spec.function {
        Function::Cipher(cipher) => {
            let key = secret.cipher_key(cipher);
            Some(Keyed {
                id: key.id,
                entries: program.key_entries(key.id, key.key.expose(), 0),
            })
        }
        Function::Digest => {
            // Entries name this id, and 0 there asks for no key.
            let id = secret.derive(&["digest", "switch id"]).1.max(1);
            Some(Keyed {
                id,
                entries: vec![program.digest_key_entry(id, &secret.digest_key())],
            })
        }
        _ => None,
    }
}

/// The tables that hold keys, in the order in which they are to be filled.
pub fn key_tables(program: &Program) -> Vec<String> {
    let sample = key(program, &Secret::new(&[0; 32]));
    let mut tables: Vec<_> = sample
        .iter()
        .flat_map(|key| &key.entries)
        .map(|entry| entry.table.clone())
        .collect();
    tables.dedup();
    tables
}

/// The entries that must be drawn afresh whenever the switch may have restarted.
pub fn seeds(program: &Program) -> Result<Vec<Entry>, Error> {
    let pipes = match (program.spec.function, program.spec.target) {
        (Function::Cipher(_), Target::V1model) => 1,
        (Function::Cipher(_), _) => 4,
        _ => 0,
    };
    (0..pipes)
        .map(|pipe| Ok(program.seed_entry(pipe, &random()?)))
        .collect()
}

/// Refuses entries that, installed after a restart, would repeat nonces or admit old frames.
pub fn check_reusable(entries: &[Entry]) -> Result<(), Error> {
    let is_used = |table: &&str| entries.iter().any(|entry| names(table, &entry.table));
    match ONE_START_TABLES.into_iter().find(is_used) {
        None => Ok(()),
        Some(table) => Err(Error::Request(format!(
            "the entries for `{table}` are safe for one start only; make new ones, and `planecrypt switch load` those"
        ))),
    }
}
