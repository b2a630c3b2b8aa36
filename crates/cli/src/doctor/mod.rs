//! `doctor`: what this machine can run, and how to get the rest. It changes nothing.

mod build;
mod finding;
mod host;
mod kernel;
mod p4;
mod tpm;

use std::path::PathBuf;

use planecrypt_primitives::Kernel;
use serde_json::json;

use self::host::Host;
use crate::outcome::{Outcome, print};

/// The version of the JSON.
const VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of p4c-barefoot, bfas and p4c-bm2-ss [default: the PATH, then $SDE_INSTALL/bin]
    #[arg(long, value_name = "DIR", env = "PLANECRYPT_P4C_DIR")]
    compiler_dir: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let (host, compilers) = (Host::read(), self.compiler_dir.as_deref());
        // Lazy, so that each line appears at once: the compilers take seconds.
        let checks: [&dyn Fn() -> _; _] = [
            &build::features,
            &build::vectors,
            &|| build::suite(Kernel::best()),
            &|| kernel::tap(&host),
            &|| kernel::af_packet(&host),
            &|| kernel::af_xdp(&host),
            &|| kernel::xdp(&host),
            &|| kernel::bpffs(&host),
            &tpm::device,
            &p4::bmv2,
            &|| p4::v1model_compiler(compilers),
            &|| p4::tofino_compiler(compilers),
        ];
        let mut findings = checks.iter().map(|check| check());
        let release = env!("CARGO_PKG_VERSION");
        if self.json {
            print(json!({
                "version": VERSION,
                "planecrypt": release,
                "linux": host.release,
                "features": build::built_in(),
                "kernel": Kernel::best().to_string(),
                "checks": findings.collect::<Vec<_>>(),
            }))?;
        } else {
            let (linux, machine) = (&host.release, std::env::consts::ARCH);
            print(format!(
                "planecrypt {release} on Linux {linux}, {machine}\n"
            ))?;
            findings.try_for_each(print)?;
        }
        Ok(Outcome::Success)
    }
}
