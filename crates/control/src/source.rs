//! A program's text, and the compiler's output for it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use planecrypt_compiler::Target;
use planecrypt_p4c::Toolchain;
use planecrypt_protocol::bundle::Bundle;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::files::lock;

pub(crate) const P4INFO: &str = "p4info.bin";
pub(crate) const BFRT_JSON: &str = "bfrt.json";
/// Starts the name of a compilation that has not ended.
const DRAFT: &str = "draft-";

/// All that a driver needs to load a program.
#[derive(Debug)]
pub struct Source {
    /// What a switch is told to call it.
    pub name: String,
    pub target: Target,
    /// The file to compile.
    pub path: PathBuf,
    pub include_dirs: Vec<PathBuf>,
    /// Each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The P4 files, by the names under which they are included, and the one to start from.
    pub files: BTreeMap<String, String>,
    pub main: String,
    pub recirculation_ports: Vec<u16>,
    /// Where the compiler's output is kept.
    pub builds: PathBuf,
    /// Where the user's own compilation of it is.
    pub compiled: Option<PathBuf>,
}

impl Source {
    /// The program, as the simulator takes it.
    pub fn bundle(&self) -> Bundle {
        Bundle::new(&self.main, self.files.clone(), &self.recirculation_ports)
    }

    /// A number that changes with the P4 text.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = Sha256::new();
        for part in self.files.iter().flat_map(|(name, text)| [name, text]) {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        hash.finalize()[..8]
            .iter()
            .fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// Where the compiled program is. It is compiled once, so that a restart is mended quickly.
    pub fn compile(&self) -> Result<PathBuf, Error> {
        let builds: &Path = &self.builds;
        let done = self
            .compiled
            .clone()
            .unwrap_or_else(|| builds.join(format!("{:016x}", self.fingerprint())));
        if self.compiled.is_some() || done.is_dir() {
            return Ok(done);
        }
        let toolchain = Toolchain::find(self.target, None)?;
        let failed = |error| Error::file(builds, error);
        fs::create_dir_all(builds).map_err(failed)?;
        let _lock = lock(builds)?;
        if done.is_dir() {
            return Ok(done);
        }
        // A load that was killed leaves its draft behind.
        for old in builds.read_dir().map_err(failed)?.flatten() {
            if old.file_name().to_string_lossy().starts_with(DRAFT) {
                let _ = fs::remove_dir_all(old.path());
            }
        }
        let draft = tempfile::TempDir::with_prefix_in(DRAFT, builds).map_err(failed)?;
        // p4c splits the list of P4Runtime files at commas, so those go where no user named a folder.
        let scratch = tempfile::tempdir()?;
        let schema = if self.target == Target::V1model {
            P4INFO
        } else {
            BFRT_JSON
        };
        let toolchain = toolchain.with_schema(scratch.path().join(schema));
        toolchain.compile(&self.path, &self.include_dirs, &self.defines, draft.path())?;
        fs::copy(scratch.path().join(schema), draft.path().join(schema))
            .and_then(|_| planecrypt_files::rename(draft.path(), &done))
            .map_err(|error| Error::file(&done, error))?;
        Ok(done)
    }
}
