//! The options that say which digest is meant, wherever it is computed.

use std::path::PathBuf;

use anyhow::bail;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use planecrypt_engine::digest::{DigestFunction, Digester, Operation, Placement};
use planecrypt_primitives::{Algorithm, Hash, Kernel, Mac};

use crate::secrets::read_secret;

/// The last offset at which a digest fits the longest UDP payload.
const LAST_FIELD: i64 = 65_527 - 32;

#[derive(clap::Args)]
pub struct Settings {
    /// The function. Only those that take a key authenticate [default: hmac-sha256 with --key, else sha256]
    #[arg(long, ignore_case = true, value_parser = algorithms(true))]
    alg: Option<Algorithm>,
    /// The key file for a function that takes one, from `keygen`
    #[arg(long, short, value_name = "KEYFILE")]
    pub key: Option<PathBuf>,
    /// Check digests instead of writing them: drop a wrong one's frame, and remove a trailer
    #[arg(long, short)]
    check: bool,
    /// Keep the digest at this offset in the payload, instead of in a trailer
    #[arg(long, value_name = "OFFSET", value_parser = clap::value_parser!(u16).range(..=LAST_FIELD))]
    field: Option<u16>,
}

/// Parses `--alg`. A light MAC that the help does not list is still read, to be refused with a reason.
pub fn algorithms(lists_macs: bool) -> impl TypedValueParser<Value = Algorithm> {
    let hashes = (Hash::NAMES.iter().copied()).chain([Algorithm::HmacSha256.name()]);
    let macs = (Mac::NAMES.iter()).map(|name| PossibleValue::new(name).hide(!lists_macs));
    PossibleValuesParser::new(hashes.map(PossibleValue::new).chain(macs))
        .try_map(|name| Algorithm::named(&name).ok_or("no such algorithm"))
}

impl Settings {
    pub fn algorithm(&self) -> Algorithm {
        self.alg.unwrap_or(match self.key {
            Some(_) => Algorithm::HmacSha256,
            None => Algorithm::Hash(Hash::Sha256),
        })
    }

    /// Reads the key file, if the algorithm has a key.
    pub fn digester(&self, kernel: Kernel) -> anyhow::Result<Digester> {
        let (operation, placement) = (self.operation(), self.placement());
        Ok(match (self.algorithm(), &self.key) {
            (Algorithm::Mac(mac), Some(path)) => {
                Digester::for_mac(read_secret(path)?.mac_key(mac), operation, placement)
            }
            _ => Digester::new(kernel, self.function()?, operation, placement),
        })
    }

    /// Likewise, for the algorithms that XDP has too.
    pub fn function(&self) -> anyhow::Result<DigestFunction> {
        match (self.algorithm(), &self.key) {
            (Algorithm::Hash(hash), None) => Ok(DigestFunction::Hash(hash)),
            (Algorithm::Hash(hash), Some(_)) => {
                bail!("{hash} takes no key and authenticates nothing; --key is for hmac-sha256")
            }
            (keyed, None) => bail!("{keyed} needs --key KEYFILE; `keygen` makes one"),
            (Algorithm::Mac(mac), _) => bail!("the XDP programs do not have {mac}"),
            (_, Some(path)) => Ok(DigestFunction::Hmac(read_secret(path)?.digest_key())),
        }
    }

    pub fn operation(&self) -> Operation {
        if self.check {
            Operation::Check
        } else {
            Operation::Write
        }
    }

    pub fn placement(&self) -> Placement {
        self.field.map_or(Placement::Trailer, Placement::Field)
    }
}
