//! `p4 check`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Context, ensure};
use planecrypt_compiler::Target;
use planecrypt_switch::Description;
use planecrypt_switch::check::{Record, Resources, Subject, Toolchain};
use serde::Serialize;

use super::source::Source;
use crate::outcome::{print, warn};

/// The version of the JSON.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program to compile
    #[arg(value_name = "FILE.p4", required_unless_present = "all", conflicts_with_all = ["all", "only", "record", "jobs"])]
    program: Option<PathBuf>,
    /// Generate and compile every program, for --target or for all targets
    #[arg(long, conflicts_with_all = ["include_dirs", "defines"])]
    all: bool,
    /// With --all, only these programs, such as forro14 or tofino2/attest
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// With --all, keep each program's digest and resources in this file, and skip those that it has
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "crates/switch/compiled.json")]
    record: Option<PathBuf>,
    /// With --all, how many compilers to run at once [default: 1]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The folder of p4c-barefoot, bfas and p4c-bm2-ss [default: the PATH, then $SDE_INSTALL/bin]
    #[arg(long, value_name = "DIR", env = "PLANECRYPT_P4C_DIR")]
    compiler_dir: Option<PathBuf>,
    /// Keep the compiler's output and logs in this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print one line of JSON for each program
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    method: &'static str,
    program: &'a str,
    target: &'static str,
    compiler: &'a str,
    resources: Option<&'a Resources>,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let folder = self.output.as_deref().unwrap_or(scratch.path());
        match &self.program {
            Some(program) => self.one(program, folder),
            None => self.every(folder),
        }
    }

    fn one(&self, program: &Path, folder: &Path) -> anyhow::Result<()> {
        let name = program.display().to_string();
        ensure!(
            program.is_file(),
            "{name}: no such file; `p4 generate` writes a program"
        );
        let target = match self.source.target {
            Some(target) => target,
            None => {
                let description = Description::beside(program)?;
                description
                    .with_context(|| {
                        format!(
                            "{name}: has no report.json beside it; name its switch with --target"
                        )
                    })?
                    .target
                    .parse()?
            }
        };
        let toolchain = Toolchain::find(target, self.compiler_dir.as_deref())?;
        warn(format_args!("compiling {name} for {target}"));
        let resources = toolchain.compile(
            program,
            &self.source.include_dirs,
            &self.source.defines,
            folder,
        )?;
        self.report(&name, target, toolchain.version(), resources.as_ref())
    }

    fn every(&self, folder: &Path) -> anyhow::Result<()> {
        let mut record = self
            .record
            .as_deref()
            .map(Record::read)
            .transpose()?
            .unwrap_or_default();
        let mut subjects = Subject::all()?;
        record
            .programs
            .retain(|name, _| subjects.iter().any(|subject| subject.name() == *name));
        subjects.retain(|subject| {
            self.source
                .target
                .is_none_or(|target| target == subject.target())
        });
        let is_named = |subject: &Subject, name: &str| {
            format!("/{}", subject.name()).ends_with(&format!("/{}", name.to_lowercase()))
        };
        for name in &self.only {
            ensure!(
                subjects.iter().any(|subject| is_named(subject, name)),
                "there is no program {name:?} to check"
            );
        }
        subjects.retain(|subject| {
            self.only.is_empty() || self.only.iter().any(|name| is_named(subject, name))
        });

        let mut waiting = Vec::new();
        for subject in &subjects {
            let toolchain = Toolchain::find(subject.target(), self.compiler_dir.as_deref())?;
            match record
                .current(subject)
                .filter(|known| known.compiler == toolchain.version())
            {
                Some(known) => self.report(
                    &subject.name(),
                    subject.target(),
                    &known.compiler,
                    known.resources.as_ref(),
                )?,
                None => waiting.push((subject, toolchain)),
            }
        }
        // Written now too, so that a file that cannot be written stops the check before its work.
        self.save(&record)?;
        let rejected = self.compile(waiting, folder, &mut record)?;
        ensure!(
            rejected.is_empty(),
            "the compiler did not accept {}",
            rejected.join(", ")
        );
        Ok(())
    }

    /// Compiles the programs, recording each as it ends, and gives the names of those that failed.
    fn compile(
        &self,
        waiting: Vec<(&Subject, Toolchain)>,
        folder: &Path,
        record: &mut Record,
    ) -> anyhow::Result<Vec<String>> {
        let workers = self.jobs.map_or(1, NonZero::get).min(waiting.len());
        let waiting = Mutex::new(waiting.into_iter());
        let next = || waiting.lock().ok()?.next();
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in vec![sender; workers] {
                scope.spawn(move || {
                    while let Some((subject, toolchain)) = next() {
                        warn(format_args!("compiling {}", subject.name()));
                        if sender
                            .send((
                                subject,
                                subject.compile(&toolchain, &folder.join(subject.name())),
                            ))
                            .is_err()
                        {
                            break;
                        }
                    }
                });
            }
            let mut rejected = Vec::new();
            for (subject, result) in results {
                match result {
                    Ok(compiled) => {
                        self.report(
                            &subject.name(),
                            subject.target(),
                            &compiled.compiler,
                            compiled.resources.as_ref(),
                        )?;
                        record.programs.insert(subject.name(), compiled);
                    }
                    Err(error) => {
                        warn(error);
                        record.programs.remove(&subject.name());
                        rejected.push(subject.name());
                    }
                }
                self.save(record)?;
            }
            Ok(rejected)
        })
    }

    fn save(&self, record: &Record) -> anyhow::Result<()> {
        Ok(self
            .record
            .as_deref()
            .map_or(Ok(()), |path| record.write(path))?)
    }

    fn report(
        &self,
        program: &str,
        target: Target,
        compiler: &str,
        resources: Option<&Resources>,
    ) -> anyhow::Result<()> {
        let line = Line {
            version: VERSION,
            method: "compiled",
            program,
            target: target.name(),
            compiler,
            resources,
        };
        let text = match resources {
            _ if self.json => serde_json::to_string(&line)?,
            None => format!("{program}: compiled for {target} by {compiler}"),
            Some(used) => format!(
                "{program}: compiled and assembled for {target} by {compiler}\n  \
                 stages: {} ingress, {} egress; PHV: {} bits in {} containers\n  \
                 {} hash distribution units, {} logical tables, {} SRAMs, {} TCAMs",
                used.ingress_stages,
                used.egress_stages,
                used.phv_bits,
                used.phv_containers,
                used.hash_distribution_units,
                used.logical_tables,
                used.srams,
                used.tcams,
            ),
        };
        print(text)
    }
}
