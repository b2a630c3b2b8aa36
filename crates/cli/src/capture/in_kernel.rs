//! `seal`, `open` and `cipher` through the XDP programs, a frame at a time.

use planecrypt_engine::{Direction, DropReason, Frame, Opener, Reason, Sealer, Secret};
use planecrypt_io::capture::ETHERNET;
use planecrypt_io::job::{Job, Layer, Stage};
use planecrypt_primitives::{Aead, Kernel, Stream};
use planecrypt_xdp::{Function, Program, Verdict};

use super::options::Options;
use super::run::{Action, run, with_limits};
use crate::outcome::Outcome;

/// The address that the CPU's sealed captures have too.
const DESTINATION: [u8; 6] = [2, 0, 0, 0, 0, 2];

pub fn seal(suite: Aead, options: &Options) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    let key = secret.seal_key(suite, Direction::Stored);
    let function = Function::Seal {
        key,
        destination: DESTINATION,
    };
    add(Action::Seal, &function, suite, &secret, options)
}

pub fn open(options: &Options) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    let keys = Aead::ALL
        .iter()
        .map(|&suite| secret.seal_key(suite, Direction::Stored));
    remove(
        Action::Open,
        &Function::Open(keys.collect()),
        &secret,
        options,
    )
}

pub fn cipher(stream: Stream, decrypt: bool, options: &Options) -> anyhow::Result<Outcome> {
    let secret = options.secret()?;
    if decrypt {
        let keys = Stream::ALL.iter().map(|&stream| secret.cipher_key(stream));
        return remove(
            Action::Decrypt,
            &Function::Decrypt(keys.collect()),
            &secret,
            options,
        );
    }
    let function = Function::Encrypt(secret.cipher_key(stream));
    add(
        Action::Encrypt,
        &function,
        Aead::ChaCha20Poly1305,
        &secret,
        options,
    )
}

/// The kernel takes the frames. The CPU seals a pcapng file's other blocks, with `suite`.
fn add(
    action: Action,
    function: &Function,
    suite: Aead,
    secret: &Secret,
    options: &Options,
) -> anyhow::Result<Outcome> {
    run(action, options, || {
        let blocks = Sealer::new(Kernel::best(), secret.seal_key(suite, Direction::Stored))?;
        Ok(Job::new(
            Layer::Add(blocks),
            stage(Program::load(function)?),
            Vec::new(),
        ))
    })
    .map_err(|error| {
        with_limits(
            error,
            "XDP takes Ethernet frames of 14 to 16,330 bytes; on the CPU",
        )
    })
}

fn remove(
    action: Action,
    function: &Function,
    secret: &Secret,
    options: &Options,
) -> anyhow::Result<Outcome> {
    run(action, options, || {
        let blocks = Opener::for_secret(Kernel::best(), secret, Direction::Stored);
        Ok(Job::new(
            Layer::Remove(blocks),
            stage(Program::load(function)?),
            Vec::new(),
        ))
    })
}

fn stage(mut program: Program) -> Stage<'static> {
    Box::new(move |frames: &mut [Frame<'_>]| {
        for frame in frames {
            match frame.bytes() {
                Ok(bytes) if frame.link_type() == ETHERNET => match program.run(bytes)? {
                    Verdict::Sent(bytes) => frame.replace(&bytes),
                    verdict => frame.drop_for(reason(&verdict)?),
                },
                _ => frame.drop_for(DropReason::NotEthernet),
            }
        }
        Ok(())
    })
}

fn reason(verdict: &Verdict) -> Result<DropReason, String> {
    let is_named =
        |reason: &DropReason| matches!(verdict, Verdict::Dropped(name) if name == reason.name());
    let found = DropReason::ALL.iter().copied().find(is_named);
    found.ok_or_else(|| format!("the XDP program's verdict was {verdict:?}"))
}
