//! `fleet`: where the fleet is, and the commands that concern all of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use planecrypt_engine::attest::Mode;
use planecrypt_fleet::store::{Location, Store};
use planecrypt_fleet::{DEFAULT_VERIFIER, export_table};
use planecrypt_io::{Access, Output};
use serde_json::json;

use super::{Format, daemons, devices, status};
use crate::outcome::{Outcome, warn};

#[derive(clap::Args)]
pub struct Args {
    /// The fleet's directory: its master key, its CA's certificate and its SQLite store
    #[arg(
        long,
        global = true,
        env = "PLANECRYPT_FLEET_DIR",
        default_value = "/var/lib/planecrypt/fleet"
    )]
    dir: PathBuf,
    /// Keep the fleet in PostgreSQL: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "PLANECRYPT_DATABASE",
        hide_env_values = true
    )]
    database: Option<String>,
    /// Reach PostgreSQL over TLS, and trust these certificates for it
    #[arg(
        long,
        global = true,
        value_name = "PEM",
        env = "PLANECRYPT_DATABASE_CA"
    )]
    database_ca: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make an empty fleet
    Init {
        /// The kind of proof, for good: `bound`, or `p4dra` for Pierini et al.'s provers
        #[arg(long, default_value_t)]
        mode: Mode,
    },
    /// Run the controller
    Serve(Box<daemons::Serve>),
    /// Run a verifier between a controller and its devices
    Verifier(daemons::Verifier),
    /// Show the fleet, or one device; exit 1 unless every device that is not revoked is trusted
    Status(status::Status),
    /// Attest now, and wait for the result; exit 1 unless every device asked is trusted
    Round(status::Round),
    #[command(flatten)]
    Devices(devices::Command),
    /// Make the certificate with which a verifier fetches its table, and void any earlier one
    AddVerifier {
        /// The verifier's name
        #[arg(default_value = DEFAULT_VERIFIER)]
        name: String,
        /// Where to write the certificate and its key
        #[arg(short, long, value_name = "PEM")]
        output: PathBuf,
    },
    /// Write a verifier's table, which holds secrets, for loading into a switch
    Table {
        /// The verifier's name
        #[arg(default_value = DEFAULT_VERIFIER)]
        name: String,
        /// Where to write it, as lines of JSON
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Copy the SQLite store, even while it is in use. The master key is not in the copy
    Backup {
        /// The new file
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Print the token of the API, the page and the metrics
    ApiToken {
        /// Replace it first
        #[arg(long)]
        rotate: bool,
    },
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let Self {
            dir,
            database,
            database_ca,
            format,
            command,
        } = self;
        let location = Location {
            dir,
            database,
            database_ca,
        };
        let open = || Store::open(&location);
        match command {
            Command::Init { mode } => {
                Store::create(&location, mode)?;
                if mode == Mode::P4dra {
                    warn("warning: a p4dra proof binds only half of the measurement");
                }
                let ca = location.ca_path().display().to_string();
                let text = format!(
                    "Made an empty fleet with {mode} proofs. Devices and verifiers need {ca}."
                );
                format.print(json!({ "mode": mode.name(), "ca": ca }), text)
            }
            Command::Serve(args) => args.run(location, format),
            Command::Verifier(args) => args.run(format),
            Command::Status(args) => args.run(&mut open()?, format),
            Command::Round(args) => args.run(&mut open()?, format),
            Command::Devices(command) => command.run(&mut open()?, format),
            Command::AddVerifier { name, output } => {
                let mut store = open()?;
                write_secrets(&output, |out| store.certify_verifier(&name, out))?;
                Ok(Outcome::Success)
            }
            Command::Table { name, output } => {
                let mut store = open()?;
                let known = store.summary()?.verifiers.iter().any(|it| it.name == name);
                ensure!(known, "there is no verifier {name:?}");
                let count = write_secrets(&output, |out| export_table(&mut store, &name, out))?;
                warn(format_args!("wrote {}", super::devices(count)));
                Ok(Outcome::Success)
            }
            Command::Backup { output } => {
                open()?.back_up(&output)?;
                Ok(Outcome::Success)
            }
            Command::ApiToken { rotate } => {
                let mut store = open()?;
                if rotate {
                    store.rotate_api_token()?;
                }
                let token = store.api_token()?;
                format.print(json!({ "token": *token }), &*token)
            }
        }
    }
}

fn write_secrets<T>(path: &Path, write: impl FnOnce(&mut Output) -> Result<T>) -> Result<T> {
    let mut output = Output::create(path, Access::Private)?;
    let value = write(&mut output).with_context(|| format!("cannot write {}", output.name()))?;
    output.commit_durably()?;
    Ok(value)
}
