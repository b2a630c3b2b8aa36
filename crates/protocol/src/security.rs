//! What protects a control connection.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};

use crate::Error;

const MOST_PEM_BYTES: u64 = 16 << 20;

/// What protects a control connection, which carries keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Security {
    /// It never leaves the host: any address but loopback is refused.
    Loopback,
    /// Nothing, because the user trusts the network.
    Plaintext,
    /// TLS. The files are PEM.
    Tls {
        /// The authority that signed the other end's certificate.
        ca: PathBuf,
        /// This end's certificate and private key. A server must have them.
        identity: Option<(PathBuf, PathBuf)>,
        /// The name in the switch's certificate, if it is not the host's.
        name: Option<String>,
    },
}

#[doc(hidden)]
impl Security {
    /// Refuses to let keys cross a network bare by accident.
    pub fn admit(&self, address: &str, is_loopback: bool) -> Result<(), Error> {
        if *self == Self::Loopback && !is_loopback {
            return Err(Error::Request(format!(
                "{address} is not a loopback address, and keys would cross the network in the clear: \
                 use TLS, or --plaintext on a network that you trust"
            )));
        }
        Ok(())
    }

    pub fn for_client(&self, host: &str) -> Result<Option<ClientTlsConfig>, Error> {
        let Self::Tls { ca, identity, name } = self else {
            return Ok(None);
        };
        let config = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(read_pem(ca)?))
            .domain_name(name.as_deref().unwrap_or(host));
        Ok(Some(match identity {
            Some(files) => config.identity(read_identity(files)?),
            None => config,
        }))
    }

    pub fn for_server(&self) -> Result<Option<ServerTlsConfig>, Error> {
        let Self::Tls { ca, identity, .. } = self else {
            return Ok(None);
        };
        let missing = || Error::Request("a TLS server needs a certificate and its key".into());
        let config = ServerTlsConfig::new()
            .identity(read_identity(identity.as_ref().ok_or_else(missing)?)?)
            .client_ca_root(Certificate::from_pem(read_pem(ca)?));
        Ok(Some(config))
    }
}

fn read_identity((certificate, key): &(PathBuf, PathBuf)) -> Result<Identity, Error> {
    Ok(Identity::from_pem(read_pem(certificate)?, read_pem(key)?))
}

/// A PEM file from its first block on.
fn read_pem(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = planecrypt_files::read(path, MOST_PEM_BYTES);
    let text = planecrypt_files::text(&bytes.map_err(|error| Error::file(path, error))?);
    let start = text.find("-----BEGIN ");
    Ok(text[start.ok_or_else(|| Error::file(path, "it is not a PEM file"))?..].into())
}
