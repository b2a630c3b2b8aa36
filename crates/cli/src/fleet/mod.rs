//! Remote attestation: `attest`, `fleet` and `prover`.

mod access;
mod attest;
mod daemons;
mod demo;
mod devices;
mod operator;
mod prover;
mod rollout;
mod simulate;
mod status;
mod verifiers;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use planecrypt_fleet::{Hex, JSON_VERSION, Refusal, Secret};
use planecrypt_io::{Access, Output};

pub use self::demo::demo;
use crate::outcome::{self, Outcome, warn};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compute an attestation proof
    #[command(subcommand)]
    Attest(attest::Command),
    /// Enrol, attest and watch a fleet of devices
    Fleet(Box<operator::Args>),
    /// Answer attestation requests on a device
    Prover(Box<prover::Args>),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let result = match self {
            Self::Attest(command) => command.run(),
            Self::Fleet(args) => args.run(),
            Self::Prover(args) => args.run(),
        };
        match result {
            Err(error) if matches!(error.downcast_ref(), Some(Refusal::Denied(_))) => {
                warn(format_args!("{error:#}"));
                Ok(Outcome::Rejected)
            }
            other => other,
        }
    }
}

/// Whether to report in JSON.
#[derive(clap::Args, Clone, Copy)]
struct Format {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Format {
    /// Prints `value`, which is an object, or else `text`.
    fn print(self, mut value: serde_json::Value, text: impl std::fmt::Display) -> Result<Outcome> {
        value["version"] = JSON_VERSION.into();
        let text = if self.json {
            value.to_string()
        } else {
            text.to_string()
        };
        outcome::print(text.trim_end())?;
        Ok(Outcome::Success)
    }
}

/// Reads a secret argument. Clap would repeat a bad value in its error, so it gets a plain string.
fn secret(option: &str, text: &str) -> Result<Secret> {
    Ok(text
        .parse::<Hex<32>>()
        .with_context(|| option.to_owned())?
        .into())
}

fn challenge(request: Hex<8>, nonce: Hex<8>) -> planecrypt_wire::attest::Challenge {
    planecrypt_wire::attest::Challenge {
        request: u64::from_le_bytes(request.0),
        nonce: u64::from_le_bytes(nonce.0),
    }
}

fn positive_duration(text: &str) -> Result<Duration> {
    const TEN_YEARS: Duration = Duration::from_secs(3653 * 86_400);
    let duration = humantime::parse_duration(text)?;
    ensure!(
        (Duration::from_millis(1)..=TEN_YEARS).contains(&duration),
        "from 1ms to 10years"
    );
    Ok(duration)
}

/// "1 device" or "2 devices".
fn devices(count: impl TryInto<u64>) -> String {
    match count.try_into().unwrap_or_default() {
        1 => "1 device".into(),
        count => format!("{} devices", indicatif::HumanCount(count)),
    }
}

fn write_private<T>(path: &Path, write: impl FnOnce(&mut Output) -> Result<T>) -> Result<T> {
    let mut output = Output::create(path, Access::Private)?;
    let value = write(&mut output).with_context(|| format!("cannot write {}", output.name()))?;
    output.commit_durably()?;
    Ok(value)
}
