//! `xdp attach`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use planecrypt_engine::{Direction, SealKey};
use planecrypt_primitives::{Aead, Stream};
use planecrypt_wire::ethernet::Address;
use planecrypt_xdp::{DeviceTable, Digest, Options, XdpFunction};

use super::rules::Rules;
use crate::digest::settings::{Settings, algorithms};
use crate::outcome::warn;
use crate::secrets::{read_secret, warn_if_exposed};

const MAX_TABLE_LEN: u64 = 2 << 30;

#[derive(clap::Args)]
#[command(
    subcommand_value_name = "FUNCTION",
    subcommand_help_heading = "Functions"
)]
pub struct Arguments {
    /// The interface whose incoming frames the function gets
    #[arg(value_name = "IFACE")]
    interface: String,
    #[command(subcommand)]
    function: Choice,
    /// The interface that frames leave by, which may be the same [default: they go to this host]
    #[arg(long, global = true, value_name = "IFACE")]
    to: Option<String>,
    /// Take the place of planecrypt's program on the interface, without a gap
    #[arg(long, global = true)]
    replace: bool,
    /// Run above the driver: slower, but for any interface
    #[arg(long, global = true)]
    generic: bool,
    /// Attach even if the outgoing interface cannot yet take the frames, or open cannot share
    /// the replay windows of another with its key
    #[arg(long, global = true)]
    force: bool,
}

#[derive(clap::Subcommand)]
enum Choice {
    /// Encrypt and authenticate every frame
    Seal {
        /// The key file, from `keygen`
        #[arg(long, short, value_name = "KEYFILE")]
        key: PathBuf,
        #[command(flatten)]
        path: Travel,
        /// The authenticated cipher
        #[arg(long, default_value_t = Aead::ChaCha20Poly1305, ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(Aead::NAMES).try_map(|it| it.parse::<Aead>()))]
        suite: Aead,
        /// The Ethernet address that sealed frames go to
        #[arg(long, value_name = "MAC", default_value = "ff:ff:ff:ff:ff:ff", value_parser = crate::values::address)]
        peer: Address,
    },
    /// Check and decrypt sealed frames, and drop forged, replayed and unsealed ones
    Open {
        /// The key file, from `keygen`. Give two, the old and the new, while changing keys
        #[arg(long, short, value_name = "KEYFILE", required = true)]
        key: Vec<PathBuf>,
        #[command(flatten)]
        path: Travel,
    },
    /// Encrypt payloads with a bare stream cipher, which detects no change (prefer seal)
    Cipher {
        /// The key file, from `keygen`
        #[arg(long, short, value_name = "KEYFILE")]
        key: PathBuf,
        /// The stream cipher. Decryption reads it from each frame
        #[arg(long, default_value_t = Stream::ChaCha20, ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(Stream::NAMES).try_map(|it| it.parse::<Stream>()))]
        alg: Stream,
        /// Decrypt instead
        #[arg(long, short)]
        decrypt: bool,
    },
    /// Write or check a hash or MAC of each UDP payload, for all flows or as rules steer them
    #[command(mut_arg("alg", |alg| alg.value_parser(algorithms(false))))]
    Digest {
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        rules: Rules,
        /// Let IP fragments through unchanged and unchecked, instead of dropping them
        #[arg(long)]
        pass_fragments: bool,
    },
    /// Check the proofs of devices, on the interface that faces them
    Attest {
        /// The verifier's table, from `fleet table` [default: none, until a fleet's --xdp fills it]
        #[arg(long, value_name = "FILE")]
        table: Option<PathBuf>,
        /// The most wrong proofs a second of which the controller is told
        #[arg(long, value_name = "N", default_value_t = 10_000)]
        hint_rate: u32,
        /// Send the other frames that pass to --to as well, and not to this host
        #[arg(long)]
        forward: bool,
    },
    /// Pass attestation requests on to devices, on the interface that faces the controller
    Relay {
        /// Send other frames to --to as well, and not to this host
        #[arg(long)]
        forward: bool,
    },
    /// Send every frame on as it is
    Forward,
}

#[derive(clap::Args)]
struct Travel {
    /// Which way the frames travel. Each way has its own key, so that none can be reflected
    #[arg(long, value_enum, ignore_case = true)]
    direction: Way,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Way {
    /// From the first end of the path to the second
    Forward,
    /// From the second end to the first
    Reverse,
    /// To or from a capture file: the key of `planecrypt seal` and `planecrypt open`
    Stored,
}

impl Travel {
    fn keys(&self, file: &Path, suites: &[Aead]) -> anyhow::Result<Vec<SealKey>> {
        let direction = match self.direction {
            Way::Forward => Direction::Forward,
            Way::Reverse => Direction::Reverse,
            Way::Stored => Direction::Stored,
        };
        let secret = read_secret(file)?;
        Ok(suites
            .iter()
            .map(|&suite| secret.seal_key(suite, direction))
            .collect())
    }
}

impl Choice {
    fn function(self) -> anyhow::Result<XdpFunction> {
        Ok(match self {
            Self::Seal {
                key,
                path,
                suite,
                peer,
            } => XdpFunction::Seal {
                key: path.keys(&key, &[suite])?[0].clone(),
                destination: peer,
            },
            Self::Open { key, path } => {
                let sets = key.iter().map(|file| path.keys(file, Aead::ALL));
                XdpFunction::Open(sets.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Self::Cipher {
                key, decrypt: true, ..
            } => {
                let secret = read_secret(&key)?;
                XdpFunction::Decrypt(
                    Stream::ALL
                        .iter()
                        .map(|&it| secret.cipher_key(it))
                        .collect(),
                )
            }
            Self::Cipher { key, alg, .. } => {
                XdpFunction::Encrypt(read_secret(&key)?.cipher_key(alg))
            }
            Self::Digest {
                settings,
                rules,
                pass_fragments,
            } => {
                let digest = Digest {
                    function: settings.function()?,
                    operation: settings.operation(),
                    placement: settings.placement(),
                    passes_fragments: pass_fragments,
                };
                XdpFunction::Digest(digest, rules.read()?)
            }
            Self::Attest {
                table,
                hint_rate,
                forward,
            } => {
                let devices = table
                    .as_deref()
                    .map(read_table)
                    .transpose()?
                    .unwrap_or_default();
                if forward {
                    XdpFunction::AttestAndForward { devices, hint_rate }
                } else {
                    XdpFunction::Attest { devices, hint_rate }
                }
            }
            Self::Relay { forward: true } => XdpFunction::RelayAndForward,
            Self::Relay { forward: false } => XdpFunction::Relay,
            Self::Forward => XdpFunction::Forward,
        })
    }
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let Self {
            interface,
            function,
            to,
            replace,
            generic,
            force,
        } = self;
        let options = Options {
            to,
            generic,
            replace,
            force,
        };
        let attachment = planecrypt_xdp::attach(&interface, &function.function()?, &options)?;
        for warning in attachment.warnings() {
            warn(format_args!("warning: {warning}"));
        }
        Ok(())
    }
}

pub fn read_table(path: &Path) -> anyhow::Result<DeviceTable> {
    let table = planecrypt_files::read(path, MAX_TABLE_LEN)
        .map_err(anyhow::Error::from)
        .and_then(|text| Ok(DeviceTable::parse(&text)?))
        .with_context(|| path.display().to_string())?;
    warn_if_exposed(path);
    if table.is_empty() {
        warn(format_args!(
            "warning: {} has no device, so every proof will be dropped",
            path.display()
        ));
    }
    Ok(table)
}
