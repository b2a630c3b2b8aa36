//! Fetches a device's key from the controller, at first and after a rotation.
//!
//! A new key is stored beside the old, confirmed, and only then renamed over it. Wherever either
//! side crashes, the next renewal finishes the job.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use planecrypt_wire::attest::Mac;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{KEY, Keeper, Prover, lock};
use crate::files;
use crate::http::Client;
use crate::model::{Hex, JSON_VERSION, Measurement, Secret};
use crate::protocol::{self, DeviceCall, Join, Joined, Provision, possession};
use crate::tls::{ClientKey, Identity};

const CA: &str = "ca.pem";
const IDENTITY: &str = "identity.pem";
const NEXT_KEY: &str = "next-key.json";
/// More than a device's files take, on any file system.
const STATE_BYTES: usize = 64 << 10;

/// How a device shows the controller who it is.
pub enum Admission {
    /// A one-time token, which buys a certificate from the built-in CA.
    Token(Secret),
    /// A certificate from the operator's CA, issued for the device's name.
    Certificate {
        /// The device's name.
        name: String,
        /// The chain, in PEM.
        certificate: PathBuf,
        /// The private key, in PEM.
        key: PathBuf,
    },
}

/// All that a device needs in order to enrol.
pub struct Enrolment {
    /// The controller's TLS port, as HOST:PORT.
    pub controller: String,
    /// The certificates that vouch for the controller.
    pub ca: PathBuf,
    /// Who the device is.
    pub admission: Admission,
    /// How it will measure itself.
    pub keeper: Keeper,
    /// The address on which it will answer.
    pub mac: Option<Mac>,
}

/// How a renewal came out.
#[non_exhaustive]
pub struct Renewed {
    /// The device's name.
    pub name: String,
    /// Whether it has a new key.
    pub new_key: bool,
    /// What the operator allows it to run.
    pub allowed: Vec<Measurement>,
    /// What it runs.
    pub present: Measurement,
}

/// How to reach the controller again. Paths are relative to the prover's directory.
#[derive(Serialize, Deserialize)]
pub(super) struct Contact {
    controller: String,
    name: String,
    certificate: PathBuf,
    key: PathBuf,
    mac: Option<Hex<6>>,
}

impl Contact {
    fn client(&self, dir: &Path, ca: &Path) -> Result<Client> {
        let identity = Identity::read(&dir.join(&self.certificate), &dir.join(&self.key))?;
        Client::controller(&self.controller, ca, Some(identity))
    }

    fn call(&self, proof: Option<Hex<32>>) -> DeviceCall {
        DeviceCall {
            version: JSON_VERSION,
            name: self.name.clone(),
            proof,
            mac: self.mac,
        }
    }
}

impl Prover {
    /// Enrols. What `dir` held is replaced only once the controller has admitted the device.
    pub fn enrol(dir: &Path, enrolment: Enrolment) -> Result<Renewed> {
        let Enrolment {
            controller,
            ca,
            admission,
            keeper,
            mac,
        } = enrolment;
        // Whatever can fail here must fail before the token is spent.
        keeper.keep(&Secret::generate()?, &[keeper.measure()?])?;
        files::create_private_dir(dir)?;
        let (lock, authorities) = (lock(dir)?, files::read(&ca)?);
        tempfile::tempfile_in(dir)
            .and_then(|mut probe| probe.write_all(&vec![0; STATE_BYTES + authorities.len()]))
            .with_context(|| format!("cannot write in {}", dir.display()))?;

        let contact = |name, certificate, key| Contact {
            controller: controller.clone(),
            name,
            certificate,
            key,
            mac: mac.map(Hex),
        };
        let contact = match admission {
            Admission::Token(token) => {
                let name = join(dir, &controller, &ca, token)?;
                contact(name, IDENTITY.into(), IDENTITY.into())
            }
            Admission::Certificate {
                name,
                certificate,
                key,
            } => {
                let contact = contact(
                    name,
                    std::path::absolute(certificate)?,
                    std::path::absolute(key)?,
                );
                contact
                    .client(dir, &ca)?
                    .call::<IgnoredAny>(protocol::PROVISION, &contact.call(None))?;
                contact
            }
        };
        files::write_private(&dir.join(CA), &authorities)?;
        for stale in [KEY, NEXT_KEY]
            .map(|name| dir.join(name))
            .iter()
            .filter(|path| path.exists())
        {
            fs::remove_file(stale)?;
        }
        let prover = Self::create(dir, keeper, Some(contact))?;
        drop(lock);
        prover
            .renew()
            .context("admitted, but without a key yet (`planecrypt prover renew` tries again)")
    }

    /// Fetches any new key, and seals the key for the measurements that the operator allows.
    pub fn renew(&self) -> Result<Renewed> {
        let contact = self.settings.contact.as_ref();
        let contact =
            contact.context("this device's key was installed by hand, not by a controller")?;
        let _lock = lock(&self.dir)?;
        let client = contact.client(&self.dir, &self.dir.join(CA))?;
        let confirm = |proof| {
            client.call::<IgnoredAny>(protocol::CONFIRM, &contact.call(Some(proof)))?;
            fs::rename(self.dir.join(NEXT_KEY), self.dir.join(KEY))?;
            files::sync(&self.dir)
        };
        let held = |name| {
            let file = self
                .dir
                .join(name)
                .exists()
                .then(|| self.key_file(name))
                .transpose()?;
            file.map(|file| anyhow::Ok((self.unlock(&file)?.0, file.id)))
                .transpose()
        };
        // A key that cannot be unsealed now is left for a later renewal, or replaced below.
        if let Ok(Some((key, id))) = held(NEXT_KEY) {
            confirm(possession(&key, &id))?;
        }

        let current = held(KEY)?;
        let proof = current.as_ref().map(|(key, id)| possession(key, id));
        let mut provision: Provision = client.call(protocol::PROVISION, &contact.call(proof))?;
        let new = provision.accept(current.as_ref().map(|(key, _)| key))?;
        let Provision {
            id,
            mode,
            measurements,
            ..
        } = provision;
        if let Some(key) = &new {
            self.store_key(NEXT_KEY, mode, id, key, &measurements)?;
            confirm(possession(key, &id))?;
        } else {
            let (key, _) = current.context("the controller sent no key")?;
            self.store_key(KEY, mode, id, &key, &measurements)?;
        }
        Ok(Renewed {
            name: contact.name.clone(),
            new_key: new.is_some(),
            allowed: measurements,
            present: self.keeper().measure()?,
        })
    }
}

/// Trades the token for a certificate, stores that, and gives the device's name.
fn join(dir: &Path, controller: &str, ca: &Path, token: Secret) -> Result<String> {
    let key = ClientKey::generate()?;
    let join = Join {
        version: JSON_VERSION,
        token,
        public_key: Hex(key.public().try_into()?),
    };
    let client = Client::controller(controller, ca, None)?;
    let joined: Joined = client.call(protocol::JOIN, &join)?;
    files::write_private(
        &dir.join(IDENTITY),
        key.identity_pem(&joined.certificate).as_bytes(),
    )?;
    Ok(joined.name)
}
