//! The `id:key:proof` lines of P4DRA's tools.

use anyhow::{Context, Result, bail, ensure};
use planecrypt_engine::attest::{Credential, Mode};

use super::{Defaults, Rows, is_blank_or_comment};
use crate::model::{Hex, Id};
use crate::store::NewDevice;

pub fn rows<'a>(text: &'a str, defaults: &'a Defaults) -> Result<Rows<'a>> {
    ensure!(
        defaults.mode == Mode::P4dra,
        "the keys of an id:key:proof list serve p4dra mode, and this fleet's is {}",
        defaults.mode
    );
    let measurement = defaults.measurement.context(
        "an id:key:proof list does not say what its devices should run: give --measurement",
    )?;
    let device = move |line, text: &str| {
        let fields: Vec<_> = text.trim().trim_end_matches(':').split(':').collect();
        let [id, key, proof] = fields[..] else {
            bail!("expected id:key:proof, found {} fields", fields.len());
        };
        let id: Id = id.parse().context("id")?;
        let key: Hex<32> = key.parse().context("key")?;
        let proof: Hex<64> = proof.parse().context("proof")?;
        if let Some(challenge) = defaults.challenge {
            let ours = Credential::new(Mode::P4dra, &key.0, &id.0, &measurement.0).prove(challenge);
            ensure!(
                ours.map(u32::to_le_bytes).as_flattened() == proof.0,
                "the proof does not fit the key, --measurement, --request and --nonce"
            );
        }
        Ok(NewDevice {
            id: Some(id),
            name: id.to_string(),
            verifier: defaults.verifier.clone(),
            mac: None,
            measurement,
            key: Some(key.into()),
            line: Some(line),
        })
    };
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, text)| !is_blank_or_comment(text));
    Ok(Box::new(lines.map(move |(line, text)| {
        device(line, text).with_context(|| format!("line {line}"))
    })))
}
