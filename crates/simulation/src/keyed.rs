//! Keys a simulated switch from a key file, and prepares the frames that are sent to it.

use std::borrow::Cow;

use planecrypt_compiler::{Entry, Function, Spec, generate};
use planecrypt_engine::{Direction, Secret};
use planecrypt_p4sim::Outcome;
use planecrypt_wire::cipher::{self, Header, ParseError};

use crate::ascon::Senders;
use crate::{Error, Simulation, keying};

/// Where a generated `entries.json` sends the other frames too.
const SEALED_PORT: u16 = 1;

/// What is still to do for each frame, once the keys are in.
pub enum Keyed {
    /// Nothing.
    AsItIs,
    /// Put it in a cipher's clear form, and take the result out of that.
    Wrapping {
        /// The cipher's number.
        algorithm: u8,
        /// What frames call its key.
        key_id: u16,
    },
    /// Admit its sender.
    Opening(Senders),
}

impl Keyed {
    /// Installs the keys that the program of `spec` takes from `secret`.
    pub fn install(
        simulation: &mut Simulation,
        spec: &Spec,
        secret: &Secret,
        wrap: bool,
    ) -> Result<Self, Error> {
        let function = spec.function;
        if let Some(suite) = function.sealing_suite() {
            let key = secret.seal_key(suite, Direction::Stored);
            simulation.install_seal_key(&key)?;
            // A gateway's ports say what is sealed.
            if wrap && matches!(function, Function::Ascon(_)) {
                simulation.seal_everything(&key, SEALED_PORT)?;
            }
            return Ok(Self::Opening(Senders::default()));
        }
        let cipher = (spec.cipher_number()).zip(keying::cipher_key(spec, secret).map(|it| it.1));
        let refusal = match function {
            Function::Ascon(_) => Some(format!("{function} takes no key")),
            Function::InBand | Function::Cache => {
                wrap.then(|| format!("{function} seals only its own replies; leave out --wrap"))
            }
            Function::Mac(_) => {
                wrap.then(|| format!("{function} takes datagrams as they are; leave out --wrap"))
            }
            _ => (cipher.is_none()).then(|| format!("give {function} its keys with --entries")),
        };
        refusal.map_or(Ok(()), |cause| Err(Error::Request(cause)))?;

        let (program, key_id) = (generate(spec)?, cipher.map_or(0, |(_, id)| id));
        simulation.install_all(&keying::seeds(&program)?)?;
        if keying::has_channel(&program) {
            let epoch = getrandom::u64().map_err(Error::NoRandomness)?;
            simulation.install_all(&Entry::in_band_epoch(epoch.max(1)))?;
            simulation.install_streams()?;
        }
        simulation.install_all(&keying::lasting_entries(&program, key_id, secret))?;
        Ok(match cipher.filter(|_| wrap) {
            Some((algorithm, key_id)) => Self::Wrapping { algorithm, key_id },
            None => Self::AsItIs,
        })
    }

    /// Like [`Simulation::send`].
    pub fn send(
        &mut self,
        simulation: &mut Simulation,
        port: u16,
        frame: &[u8],
        traced: bool,
    ) -> Result<(Outcome, Vec<String>), Error> {
        match self {
            Self::AsItIs => simulation.send(port, frame, traced),
            Self::Opening(senders) => senders.send(simulation, port, frame, traced),
            &mut Self::Wrapping { algorithm, key_id } => {
                let frame = wrapped(frame, algorithm, key_id);
                let (mut outcome, reasons) = simulation.send(port, &frame, traced)?;
                for frame in &mut outcome.frames {
                    if let Some(plain) = cipher::unwrap_clear(&frame.bytes) {
                        frame.bytes = plain;
                    }
                }
                Ok((outcome, reasons))
            }
        }
    }
}

/// The clear form of an ordinary frame. A cipher frame or a runt stays as it is.
fn wrapped(frame: &[u8], algorithm: u8, key_id: u16) -> Cow<'_, [u8]> {
    match (
        Header::parse(frame),
        Header::for_frame(frame, algorithm, key_id),
    ) {
        (Err(ParseError::NotEncrypted), Ok(header)) => cipher::wrap(&header, frame).into(),
        _ => frame.into(),
    }
}
