//! The `xdp` commands.

mod attach;
mod report;
mod rules;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use planecrypt_engine::Secret;
use planecrypt_io::keyfile;
use planecrypt_net::StopSignals;
use planecrypt_xdp::{Attachment, DeviceTable, Software};
use zeroize::Zeroizing;

use self::rules::Rules;
use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a packet function in the kernel, in an interface's receive path
    #[command(subcommand)]
    Xdp(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Attach a function to an interface. It stays after the command ends
    Attach(attach::Arguments),
    /// Show what is attached, what became of the frames, and any setting that loses some
    Status {
        /// The interface [default: all]
        #[arg(value_name = "IFACE")]
        interface: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove planecrypt's program from an interface
    Detach {
        #[arg(value_name = "IFACE")]
        interface: String,
    },
    /// Replace the steering rules of an attached digest, without losing a frame
    #[command(group = clap::ArgGroup::new("source").args(["rules", "file"]).required(true))]
    Steer {
        #[arg(value_name = "IFACE")]
        interface: String,
        #[command(flatten)]
        rules: Rules,
    },
    /// Serve the software path of an attached digest, until interrupted
    Software {
        #[arg(value_name = "IFACE")]
        interface: String,
        /// The key file that was attached, for hmac-sha256
        #[arg(long, short, value_name = "KEYFILE")]
        key: Option<PathBuf>,
        /// Print the summary as JSON
        #[arg(long)]
        json: bool,
    },
    /// Replace the devices of an attached attest
    Devices {
        #[arg(value_name = "IFACE")]
        interface: String,
        /// The verifier's table, from `fleet table`
        #[arg(long, value_name = "FILE")]
        table: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let Self::Xdp(action) = self;
        match action {
            Action::Attach(arguments) => arguments.run()?,
            Action::Status { interface, json } => {
                let attachments = match interface {
                    Some(interface) => vec![Attachment::find(&interface)?],
                    None => Attachment::all()?,
                };
                let statuses: Result<Vec<_>, _> =
                    attachments.iter().map(Attachment::status).collect();
                print(&report::statuses(&statuses?, json))?;
            }
            Action::Detach { interface } => planecrypt_xdp::detach(&interface)?,
            Action::Steer { interface, rules } => {
                Attachment::find(&interface)?.steer(&rules.read()?)?
            }
            Action::Software {
                interface,
                key,
                json,
            } => return software(&interface, key.as_deref(), json),
            Action::Devices { interface, table } => {
                Attachment::find(&interface)?.set_devices(&read_table(&table)?)?;
            }
        }
        Ok(Outcome::Success)
    }
}

fn software(interface: &str, key: Option<&Path>, json: bool) -> anyhow::Result<Outcome> {
    let key = key
        .map(read_secret)
        .transpose()?
        .map(|secret| secret.digest_key());
    let signals = StopSignals::catch().context("cannot catch signals")?;
    let software = Software::open(Attachment::find(interface)?, key)?;
    warn(format_args!("serving the software path of {interface}"));
    let summary = software.run(&signals)?;
    print(&report::software(&summary, json))?;
    Ok(
        match summary
            .tally
            .drops
            .get(planecrypt_engine::digest::Refusal::BadDigest)
        {
            0 => Outcome::Success,
            _ => Outcome::Rejected,
        },
    )
}

fn read_secret(path: &Path) -> anyhow::Result<Secret> {
    let secret = keyfile::read(path)?;
    if keyfile::is_exposed(path) {
        warn(format_args!(
            "warning: other users can read {}; `chmod 600` it",
            path.display()
        ));
    }
    Ok(secret)
}

fn read_table(path: &Path) -> anyhow::Result<DeviceTable> {
    let text = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let table =
        DeviceTable::parse(&Zeroizing::new(text)).with_context(|| path.display().to_string())?;
    if table.is_empty() {
        warn(format_args!(
            "warning: {} has no device, so every proof will be dropped",
            path.display()
        ));
    }
    Ok(table)
}

fn print(text: &str) -> anyhow::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot print the report"),
    }
}

/// Tells the user something on standard error, if anyone is listening there.
fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "planecrypt: {message}");
}
