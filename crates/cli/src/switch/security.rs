//! The arguments that protect a control connection.

use std::path::{PathBuf, absolute};

use planecrypt_control::Security;

#[derive(clap::Args)]
pub struct Options {
    /// Use TLS, and trust this authority for the other end's certificate
    #[arg(long, value_name = "PEM")]
    tls_ca: Option<PathBuf>,
    /// This end's certificate
    #[arg(long, value_name = "PEM", requires_all = ["tls_ca", "tls_key"])]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Allow an address beyond loopback without TLS. Keys then cross the network in the clear
    #[arg(long, conflicts_with = "tls_ca")]
    plaintext: bool,
}

impl Options {
    /// `name` is the one that a server's certificate must have.
    pub fn security(&self, name: Option<String>) -> anyhow::Result<Security> {
        let identity = match (&self.tls_cert, &self.tls_key) {
            (Some(certificate), Some(key)) => Some((absolute(certificate)?, absolute(key)?)),
            _ => None,
        };
        Ok(match &self.tls_ca {
            Some(ca) => Security::Tls {
                ca: absolute(ca)?,
                identity,
                name,
            },
            None if self.plaintext => Security::Plaintext,
            None => Security::Loopback,
        })
    }
}
