//! The folder that `p4 generate` wrote, and the compiler's output for it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use planecrypt_compiler::{Program, Spec, Target, generate};
use planecrypt_switch::Description;
use planecrypt_switch::check::Toolchain;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::files::{SMALL, lock, read, unmarked};

pub(crate) const P4INFO: &str = "p4info.bin";
pub(crate) const BFRT_JSON: &str = "bfrt.json";
/// Starts the name of a compilation that has not ended.
const DRAFT: &str = "draft-";

/// A generated program on disk. Its P4 may have been edited since.
#[derive(Debug)]
pub struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) description: Description,
    /// The program as generated, which knows how it is keyed.
    pub(crate) program: Program,
    /// The P4 files, by their paths in the folder.
    pub(crate) sources: BTreeMap<String, String>,
    /// Where the user's own compilation of it is.
    pub(crate) compiled: Option<PathBuf>,
}

impl Folder {
    /// Reads the folder's `report.json` and its P4 files.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let report = path.join("report.json");
        let missing = || {
            Error::file(
                &report,
                "not found; name a folder that `planecrypt p4 generate` wrote",
            )
        };
        let description = Description::beside(&report)?.ok_or_else(missing)?;
        let program = (|| {
            generate(&Spec::new(
                description.program.parse()?,
                description.target.parse()?,
            ))
        })();
        let program = program.map_err(|error| Error::file(&report, error))?;
        let mut sources = BTreeMap::new();
        for prefix in ["", "planecrypt/"] {
            for file in path.join(prefix).read_dir().into_iter().flatten().flatten() {
                let (name, file) = (file.file_name().to_string_lossy().into_owned(), file.path());
                if name.ends_with(".p4") {
                    let text = String::from_utf8(read(&file, SMALL)?)
                        .map_err(|_| Error::file(&file, "it is not UTF-8 text"))?;
                    sources.insert(format!("{prefix}{name}"), text);
                }
            }
        }
        if !sources.contains_key(&program.main().path) {
            return Err(Error::file(&path.join(&program.main().path), "not found"));
        }
        Ok(Self {
            path: path.to_owned(),
            description,
            program,
            sources,
            compiled: None,
        })
    }

    /// What its `report.json` says.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The program as it was generated.
    pub fn program(&self) -> &Program {
        &self.program
    }

    pub(crate) fn target(&self) -> Target {
        self.program.spec.target
    }

    /// The longest payload, which the user may have chosen when generating the program.
    pub(crate) fn max_payload(&self) -> Result<usize, Error> {
        let path = self.path.join("report.json");
        let report: serde_json::Value = serde_json::from_slice(unmarked(&read(&path, SMALL)?))
            .map_err(|error| Error::file(&path, error))?;
        let limit = report["max_payload"].as_u64().map(|bytes| bytes as usize);
        let can_be_generated = |bytes: &usize| {
            let mut spec = self.program.spec.clone();
            spec.max_payload = Some(*bytes);
            (1..=self.program.report.max_payload).contains(bytes) || generate(&spec).is_ok()
        };
        let limit = limit.filter(can_be_generated);
        limit.ok_or_else(|| Error::file(&path, "its max_payload is missing or out of range"))
    }

    /// A number that changes with the P4 text.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hash = Sha256::new();
        for part in self.sources.iter().flat_map(|(name, text)| [name, text]) {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        hash.finalize()[..8]
            .iter()
            .fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// Where the compiled program is. It is compiled once, so that a restart is mended quickly.
    pub(crate) fn compile(&self) -> Result<PathBuf, Error> {
        let builds = self.path.join("build");
        let done = self
            .compiled
            .clone()
            .unwrap_or_else(|| builds.join(format!("{:016x}", self.fingerprint())));
        if self.compiled.is_some() || done.is_dir() {
            return Ok(done);
        }
        let toolchain = Toolchain::find(self.target(), None)?;
        let failed = |error| Error::file(&builds, error);
        fs::create_dir_all(&builds).map_err(failed)?;
        let _lock = lock(&builds)?;
        if done.is_dir() {
            return Ok(done);
        }
        // A load that was killed leaves its draft behind.
        for old in builds.read_dir().map_err(failed)?.flatten() {
            if old.file_name().to_string_lossy().starts_with(DRAFT) {
                let _ = fs::remove_dir_all(old.path());
            }
        }
        let draft = tempfile::TempDir::with_prefix_in(DRAFT, &builds).map_err(failed)?;
        // p4c splits the list of P4Runtime files at commas, so those go where no user named a folder.
        let scratch = tempfile::tempdir()?;
        let schema = if self.target() == Target::V1model {
            P4INFO
        } else {
            BFRT_JSON
        };
        let toolchain = toolchain.with_schema(scratch.path().join(schema));
        toolchain.compile(
            &self.path.join(&self.program.main().path),
            &[],
            &[],
            draft.path(),
        )?;
        fs::copy(scratch.path().join(schema), draft.path().join(schema))
            .and_then(|_| fs::rename(draft.path(), &done))
            .map_err(|error| Error::file(&done, error))?;
        Ok(done)
    }
}
