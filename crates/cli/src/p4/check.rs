//! `p4 check`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use planecrypt_compiler::Target;
use planecrypt_p4c::{Resources, Sweep, Toolchain};
use planecrypt_switch::Description;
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
                let missing = || {
                    format!("{name}: has no report.json beside it; name its switch with --target")
                };
                (Description::beside(program)?.with_context(missing)?.target).parse()?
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
        let sweep = Sweep {
            target: self.source.target,
            only: &self.only,
            record: self.record.as_deref(),
            compiler_dir: self.compiler_dir.as_deref(),
            jobs: self.jobs.unwrap_or(NonZero::<usize>::MIN),
            folder,
        };
        sweep.run(|subject, progress| {
            let (name, target) = (subject.name(), subject.target());
            match progress {
                None => warn(format_args!("compiling {name}")),
                Some(Ok(it)) => self.report(&name, target, &it.compiler, it.resources.as_ref())?,
                Some(Err(error)) => warn(error),
            }
            Ok(())
        })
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
