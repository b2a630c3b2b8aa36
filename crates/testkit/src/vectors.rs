//! Reads files of test vectors: `Name = hex` lines, with a blank line between records.

use std::collections::HashMap;

/// One test vector.
#[derive(Debug)]
pub struct Record(HashMap<String, String>);

impl Record {
    /// A field as it is written.
    pub fn text(&self, name: &str) -> &str {
        self.0
            .get(name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }

    /// A field's bytes.
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        hex::decode(self.text(name)).unwrap_or_else(|error| panic!("{name} in {self:?}: {error}"))
    }
}

/// The records of `vectors/NAME.txt` in the [`shared`](crate::shared) data; none if that is missing.
pub fn vectors(name: &str) -> Vec<Record> {
    let Some(path) = crate::shared(&format!("vectors/{name}.txt")) else {
        return Vec::new();
    };
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let field = |line: &str| {
        let (name, value) = line
            .split_once('=')
            .unwrap_or_else(|| panic!("{path:?}: {line}"));
        (name.trim().to_owned(), value.trim().to_owned())
    };
    let records: Vec<_> = text
        .trim()
        .split("\n\n")
        .map(|lines| Record(lines.lines().map(field).collect()))
        .collect();
    assert!(!records[0].0.is_empty(), "{path:?} is empty");
    records
}
