//! The files of a generated program.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use planecrypt_compiler::{DescribedCipher, Program, Spec, Target};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use crate::Error;

/// Enough for a million devices' entries.
const MAX_FILE_BYTES: u64 = 1 << 30;
const REPORT_VERSION: u32 = 1;

/// Writes a program's files under `folder`, replacing any of the same names.
pub fn write_program(program: &Program, folder: &Path) -> Result<(), Error> {
    for file in &program.files {
        let path = folder.join(&file.path);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(|error| Error::file(parent, error))?;
        fs::write(&path, &file.text).map_err(|error| Error::file(&path, error))?;
    }
    Ok(())
}

/// What a program's `report.json` tells the simulator.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The name of the program's function.
    pub program: String,
    /// The name of its target.
    pub target: String,
    /// The size of a verifier's device table.
    #[serde(default)]
    pub devices: Option<usize>,
    /// The ports that it sends frames round by.
    pub recirculation_ports: Vec<u16>,
    /// What each index of its drop counters means.
    pub drop_reasons: Vec<String>,
    /// Whether Ascon gives the frames that it opens to the program's own routes.
    #[serde(default)]
    pub route_opened: bool,
    #[serde(default)]
    cipher: Option<Cipher>,
}

#[derive(Clone, Debug, Deserialize)]
struct Cipher {
    description: String,
}

impl Description {
    /// The default program for `target` that does what this one does.
    pub fn spec(&self, target: Target) -> Result<Spec, planecrypt_compiler::Error> {
        Ok(match &self.cipher {
            Some(cipher) => Spec::described(cipher.description.parse()?, target),
            None => Spec::new(self.program.parse()?, target),
        })
    }

    /// Reads the `report.json` beside the P4 file `program`, if there is one.
    pub fn beside(program: &Path) -> Result<Option<Self>, Error> {
        let path = program.with_file_name("report.json");
        path.is_file()
            .then(|| read_json(&path, REPORT_VERSION))
            .transpose()
    }
}

/// Reads a cipher's description.
pub fn read_cipher(path: &Path) -> Result<DescribedCipher, Error> {
    let bytes = planecrypt_files::read(path, DescribedCipher::MAX_LEN as u64);
    let bytes = bytes.map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => Error::file(path, "a description has at most 64 KiB"),
        _ => Error::file(path, error),
    })?;
    let parsed = planecrypt_files::text(&bytes).parse();
    parsed.map_err(|error: planecrypt_compiler::Error| Error::file(path, error))
}

/// Reads a JSON object of this `version`.
pub fn read_json<T: DeserializeOwned>(path: &Path, version: u32) -> Result<T, Error> {
    planecrypt_files::read(path, MAX_FILE_BYTES)
        .and_then(|bytes| planecrypt_files::json::parse(&bytes, version))
        .map_err(|error| Error::file(path, error))
}

/// Reads a text file.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>, Error> {
    let bytes = planecrypt_files::read(path, MAX_FILE_BYTES);
    (bytes.map(|bytes| planecrypt_files::text(&bytes))).map_err(|error| Error::file(path, error))
}

#[cfg(test)]
mod tests {
    use super::read_cipher;

    #[test]
    fn an_endless_description_is_refused_at_its_own_limit() {
        let refusal = read_cipher("/dev/zero".as_ref()).unwrap_err();
        assert_eq!(
            refusal.to_string(),
            "/dev/zero: a description has at most 64 KiB"
        );
    }
}
