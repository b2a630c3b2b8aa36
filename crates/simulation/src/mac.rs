//! The light MACs, computed by their generated programs.

use planecrypt_compiler::{Function, Spec, Target, generate};
use planecrypt_primitives::MacKey;
use planecrypt_wire::digest::sample::Sample;

use crate::{Error, Simulation};

/// The tag of `message`, as the program for `target` puts it after a UDP payload.
pub fn mac_tag(target: Target, key: &MacKey, message: &[u8]) -> Result<Vec<u8>, Error> {
    let program = generate(&Spec::new(Function::Mac(key.algorithm()), target))?;
    let (bytes, limit) = (message.len(), program.report.max_payload);
    if bytes > limit {
        return Err(Error::PayloadTooLong { bytes, limit });
    }
    let mut simulation = Simulation::generated(&program)?;
    simulation.install_all(&program.mac_key_entries(0, key))?;
    let sample = Sample {
        payload: message,
        ..Sample::default()
    };
    let frame = sample.frame();
    let out = simulation.pass(&frame)?;
    let tag = out.get(frame.len()..frame.len() + key.algorithm().tag_len());
    let tag = tag.ok_or_else(|| Error::Dropped("it came out too short".into()))?;
    Ok(tag.to_vec())
}
