//! The folder that `p4 generate` wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use planecrypt_compiler::{Program, Target, generate};
use planecrypt_program::files::Description;

use crate::Error;
use crate::files::{SMALL, read};
use crate::source::Source;

/// A generated program on disk. Its P4 may have been edited since.
#[derive(Debug)]
pub struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) description: Description,
    /// The program as generated, which knows how it is keyed.
    pub(crate) program: Program,
    pub(crate) source: Source,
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
        let program = (|| generate(&description.spec(description.target.parse()?)?))();
        let program = program.map_err(|error| Error::file(&report, error))?;
        let mut sources = BTreeMap::new();
        for prefix in ["", "planecrypt/"] {
            for file in path.join(prefix).read_dir().into_iter().flatten().flatten() {
                let (name, file) = (file.file_name().to_string_lossy().into_owned(), file.path());
                if name.ends_with(".p4") {
                    let text = planecrypt_files::text(&read(&file, SMALL)?);
                    sources.insert(format!("{prefix}{name}"), text.to_string());
                }
            }
        }
        if !sources.contains_key(&program.main().path) {
            return Err(Error::file(&path.join(&program.main().path), "not found"));
        }
        let source = Source {
            name: program.spec.name().replace('-', "_"),
            target: program.spec.target,
            path: path.join(&program.main().path),
            include_dirs: Vec::new(),
            defines: Vec::new(),
            files: sources,
            main: program.main().path.clone(),
            recirculation_ports: description.recirculation_ports.clone(),
            builds: path.join("build"),
            compiled: None,
        };
        Ok(Self {
            path: path.to_owned(),
            description,
            program,
            source,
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
        let report: serde_json::Value =
            serde_json::from_str(&planecrypt_files::text(&read(&path, SMALL)?))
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
}
