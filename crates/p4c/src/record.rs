//! The file that says which text the real compiler accepted.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use planecrypt_compiler::{Ascon, Function, Program, Spec, Target, generate};
use planecrypt_primitives::{Aead, Stream};
use planecrypt_program::Error;
use planecrypt_program::files::{read_json, write_program};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Resources, Toolchain};

const VERSION: u32 = 1;
/// The example of a described cipher whose rounds are like those of no other program.
const SALSA20: &str = include_str!("../../../examples/ciphers/salsa20");

/// The block inside a user's program, if it is to be compiled. It is the same around every cipher
/// and every suite, so one of each is.
fn example(function: Function) -> Option<&'static str> {
    match function {
        Function::Cipher(Stream::ChaCha20) => Some("example.p4"),
        Function::Gateway(Aead::AsconAead128) => Some("router.p4"),
        _ => None,
    }
}

/// One main file of a generated program.
#[derive(Clone, Debug)]
pub struct Subject {
    program: Program,
    main: String,
    /// What the name gains, for settings other than the default.
    suffix: &'static str,
}

impl Subject {
    /// Every program with its default settings, on every target that has it, the examples, and the
    /// other settings whose figures the manual gives.
    pub fn all() -> Result<Vec<Self>, Error> {
        let mut subjects = Vec::new();
        for &target in Target::ALL {
            for function in Function::all() {
                let program = match generate(&Spec::new(function, target)) {
                    Err(planecrypt_compiler::Error::Inapplicable(_)) => continue,
                    generated => generated?,
                };
                subjects.push(Self::of(program.clone()));
                let has = |main: &&str| program.files.iter().any(|file| file.path == *main);
                if let Some(main) = example(function).filter(has) {
                    subjects.push(Self {
                        main: main.into(),
                        ..Self::of(program.clone())
                    });
                }
                for (suffix, spec) in variant(program.spec.clone())
                    .into_iter()
                    .chain(fewer_rounds(&program.spec))
                    .chain(routed(program.spec))
                {
                    subjects.push(Self {
                        suffix,
                        ..Self::of(generate(&spec)?)
                    });
                }
            }
            let described = Spec::described(SALSA20.parse()?, target);
            subjects.push(Self::of(generate(&described)?));
        }
        Ok(subjects)
    }

    fn of(program: Program) -> Self {
        Self {
            main: program.main().path.clone(),
            program,
            suffix: "",
        }
    }

    /// The name in the record, such as `tofino/forro14`.
    pub fn name(&self) -> String {
        let stem = self.main.trim_end_matches(".p4");
        format!("{}/{stem}{}", self.target(), self.suffix)
    }

    /// The target that it is for.
    pub fn target(&self) -> Target {
        self.program.spec.target
    }

    /// SHA-256 of the path and text of the main file and of each file in the folders beside it.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for file in self
            .program
            .files
            .iter()
            .filter(|file| file.path == self.main || file.path.contains('/'))
        {
            hash.update([&*file.path, "\0", &*file.text, "\0"].concat());
        }
        hex::encode(hash.finalize())
    }

    /// Writes the program in `folder`, and compiles it there.
    pub fn compile(&self, toolchain: &Toolchain, folder: &Path) -> Result<Compiled, Error> {
        write_program(&self.program, folder)?;
        let resources =
            toolchain.compile(&folder.join(&self.main), &[], &[], &folder.join("out"))?;
        Ok(Compiled {
            compiler: toolchain.version().to_owned(),
            sha256: self.digest(),
            resources,
        })
    }
}

/// The other end of a program's range of settings, and what that adds to its name.
fn variant(mut spec: Spec) -> Option<(&'static str, Spec)> {
    let suffix = match (spec.function, spec.target) {
        (Function::InBand, Target::Tofino | Target::Tofino2) => {
            spec.rounds_per_pass = Some(1);
            "-one-round"
        }
        (Function::Ascon(_), Target::Tofino) => {
            spec.max_payload = Some(336);
            "-longest"
        }
        (Function::Gateway(Aead::AsconAead128), Target::Tofino | Target::Tofino2) => {
            spec.max_payload = Some(9216);
            spec.recirculation_ports = spec.target.loop_ports(36, 4).unwrap_or_default();
            "-largest"
        }
        _ => return None,
    };
    Some((suffix, spec))
}

/// The columns of P4EAD's table of resources, but for the one that is Tofino 2's default.
fn fewer_rounds(spec: &Spec) -> Vec<(&'static str, Spec)> {
    let count = match (spec.function, spec.target) {
        (Function::Ascon(Ascon::AeadV12), Target::Tofino) => 2,
        (Function::Ascon(Ascon::AeadV12), Target::Tofino2) => 3,
        _ => 0,
    };
    let with = |(rounds, suffix)| {
        let mut spec = spec.clone();
        spec.rounds_per_pass = Some(rounds);
        (suffix, spec)
    };
    let suffixes = ["-one-round", "-two-rounds", "-three-rounds"];
    (1..=count).zip(suffixes).map(with).collect()
}

/// The block that gives opened frames to the user's tables. That part is the same in both suites.
fn routed(mut spec: Spec) -> Option<(&'static str, Spec)> {
    spec.route_opened = true;
    (spec.function == Function::Ascon(Ascon::Aead128)).then_some(("-routed", spec))
}

/// A program that the compiler and its assembler accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compiled {
    /// The compiler's version.
    pub compiler: String,
    /// The program's [digest](Subject::digest).
    pub sha256: String,
    /// What it takes of a Tofino.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
}

/// What `p4 check --all --record` writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// The accepted programs, by [name](Subject::name).
    pub programs: BTreeMap<String, Compiled>,
}

impl Default for Record {
    fn default() -> Self {
        Self {
            version: VERSION,
            programs: BTreeMap::new(),
        }
    }
}

impl Record {
    /// Reads a record. A file that does not exist is an empty one.
    pub fn read(path: &Path) -> Result<Self, Error> {
        if path.exists() {
            read_json(path, VERSION)
        } else {
            Ok(Self::default())
        }
    }

    /// Replaces the file in one step, so that an interrupted check leaves a whole record.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let text =
            serde_json::to_string_pretty(self).map_err(|error| Error::file(path, error))? + "\n";
        let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
        fs::write(&draft, text)
            .and_then(|()| planecrypt_files::rename(&draft, path))
            .map_err(|error| Error::file(path, error))
    }

    /// The entry for `subject`, if its text is still the one that was compiled.
    pub fn current(&self, subject: &Subject) -> Option<&Compiled> {
        self.programs
            .get(&subject.name())
            .filter(|compiled| compiled.sha256 == subject.digest())
    }
}
