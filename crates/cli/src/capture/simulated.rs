//! `cipher`, `seal` and `open` on a simulated switch.

use planecrypt_compiler::Target;
use planecrypt_engine::{Direction, DropReason, Frame, Opener, Sealer};
use planecrypt_io::capture::ETHERNET;
use planecrypt_io::job::{Job, Layer, Stage};
use planecrypt_primitives::{Aead, Kernel, Stream};
use planecrypt_switch::ascon::SealSwitch;
use planecrypt_switch::{CipherSwitch, Verdict};

use super::options::Options;
use super::run::{Action, run, with_limits};
use crate::outcome::Outcome;

/// The switch takes the frames. A pcapng file's other blocks are sealed by the CPU, as ever.
pub fn cipher(
    target: Target,
    stream: Stream,
    decrypt: bool,
    options: &Options,
) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    if decrypt {
        return run(Action::Decrypt, options, || {
            let blocks = Opener::for_secret(Kernel::best(), &secret, Direction::Stored);
            let mut switch = CipherSwitch::new(target, &secret);
            Ok(Job::new(
                Layer::Remove(blocks),
                stage(move |frame| switch.decrypt(frame)),
                Vec::new(),
            ))
        });
    }
    let longest = CipherSwitch::new(target, &secret).max_payload(stream)?;
    let limits =
        format!("{stream} on {target} takes Ethernet frames with 1 to {longest} bytes of payload");
    run(Action::Encrypt, options, || {
        let blocks = Sealer::new(
            Kernel::best(),
            secret.seal_key(Aead::ChaCha20Poly1305, Direction::Stored),
        )?;
        let mut switch = CipherSwitch::new(target, &secret);
        Ok(Job::new(
            Layer::Add(blocks),
            stage(move |frame| switch.encrypt(stream, frame)),
            Vec::new(),
        ))
    })
    .map_err(|error| with_limits(error, &limits))
}

fn stage<'a>(
    mut function: impl FnMut(&[u8]) -> Result<Verdict, planecrypt_switch::Error> + Send + 'a,
) -> Stage<'a> {
    Box::new(move |frames: &mut [Frame<'_>]| {
        for frame in frames {
            let verdict = match frame.bytes() {
                Ok(bytes) if frame.link_type() == ETHERNET => function(bytes)?,
                _ => Err(DropReason::NotEthernet),
            };
            match verdict {
                Ok(bytes) => frame.replace(&bytes),
                Err(reason) => frame.drop_for(reason),
            }
        }
        Ok(())
    })
}

/// `seal`, which a switch does with Ascon alone.
pub fn seal(target: Target, suite: Aead, options: &Options) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    let longest = SealSwitch::new(target, &secret, Direction::Stored).max_payload(suite)?;
    let limits = format!(
        "{suite} on {target} takes Ethernet frames of 14 to {longest} bytes that are not sealed already"
    );
    run(Action::Seal, options, || {
        let blocks = Sealer::new(Kernel::best(), secret.seal_key(suite, Direction::Stored))?;
        let mut switch = SealSwitch::new(target, &secret, Direction::Stored);
        Ok(Job::new(
            Layer::Add(blocks),
            stage(move |frame| switch.seal(suite, frame)),
            Vec::new(),
        ))
    })
    .map_err(|error| with_limits(error, &limits))
}

/// `open`, with the switch's own check for replays.
pub fn open(target: Target, options: &Options) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    run(Action::Open, options, || {
        let blocks = Opener::for_secret(Kernel::best(), &secret, Direction::Stored);
        let mut switch = SealSwitch::new(target, &secret, Direction::Stored);
        Ok(Job::new(
            Layer::Remove(blocks),
            stage(move |frame| switch.open(frame)),
            Vec::new(),
        ))
    })
}
