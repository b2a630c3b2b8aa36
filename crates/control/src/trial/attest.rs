//! The trial of a verifier: proofs from the CPU's code, right and wrong.

use planecrypt_compiler::AttestMode;
use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_wire::attest::{Challenge, DeviceId, OP, Op, PROOF, Reply};

use super::{Fate, Probe, Trial};
use crate::error::random;
use crate::{Error, Folder};

pub fn trial(folder: &Folder, mode: AttestMode) -> Result<Trial, Error> {
    let mode = match mode {
        AttestMode::Bound => Mode::Bound,
        AttestMode::P4dra => Mode::P4dra,
    };
    let device = random()?;
    let credential = Credential::new(mode, &random()?, &device, &random()?);
    let entries =
        vec![
            folder
                .program
                .device_entry(&device, &credential.key(), &credential.mask(), false),
        ];
    let reply_from = |device: DeviceId| {
        let challenge = Challenge {
            request: u64::from_be_bytes(random()?),
            nonce: u64::from_be_bytes(random()?),
        };
        Ok::<_, Error>(
            Reply::frame(
                [0; 6],
                [0; 6],
                challenge,
                &device,
                &credential.prove(challenge),
            )
            .to_vec(),
        )
    };
    let reply = || reply_from(device);
    let with = |mut frame: Vec<u8>, at: usize, byte: u8| {
        frame[at] = byte;
        frame
    };
    let reported = |name: String, frame: Vec<u8>, op: Op| {
        Probe::new(
            name,
            frame.clone(),
            Fate::becomes(with(frame, OP, op as u8)),
        )
    };

    let mut probes = Vec::new();
    for number in 1..=8 {
        probes.push(reported(
            format!("right proof {number}"),
            reply()?,
            Op::Verified,
        ));
    }
    // Sixteen hints, which is as many as a verifier allows in a burst.
    for (word, at) in PROOF.step_by(4).enumerate() {
        let mut frame = reply()?;
        frame[at + word % 4] ^= 1 << (word % 8);
        probes.push(reported(
            format!("a proof that is wrong in word {word}"),
            frame,
            Op::Hint,
        ));
    }
    probes.extend([
        Probe::new(
            "an unknown device",
            reply_from(device.map(|byte| !byte))?,
            Fate::Dropped("unknown_device"),
        ),
        Probe::new(
            "a verdict from a device",
            with(reply()?, OP, Op::Verified as u8),
            Fate::Dropped("forbidden_op"),
        ),
        Probe::new(
            "an unknown op",
            with(reply()?, OP, 0x7f),
            Fate::Dropped("unknown_op"),
        ),
    ]);
    Ok(Trial::of(entries, probes))
}
