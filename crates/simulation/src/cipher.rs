//! The stream ciphers, computed by their generated programs.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use planecrypt_compiler::{DescribedCipher, Function, Program, Spec, Target, generate};
use planecrypt_engine::{DropReason, Secret};
use planecrypt_primitives::{Key, Stream, StreamJob};
use planecrypt_wire::cipher::{self, HEADER_LEN, Header};
use planecrypt_wire::ethernet;

use crate::{Error, Simulation};

const BLOCK_LEN: usize = 64;

fn program_for(target: Target, stream: Stream) -> Result<Program, Error> {
    Ok(generate(&Spec::new(Function::Cipher(stream), target))?)
}

/// XORs `data` with the key stream from block `counter` on, as the program for `target` makes it.
///
/// The nonce is as for [`StreamJob::new`]. Data that one frame cannot hold takes several.
pub fn xor_stream(
    target: Target,
    stream: Stream,
    key: &Key,
    nonce: &[u8],
    counter: u64,
    data: &mut [u8],
) -> Result<(), Error> {
    let program = program_for(target, stream)?;
    StreamJob::new(stream, key, nonce, counter, data)?;
    xor(&program, key, nonce, counter, data)
}

/// Like [`xor_stream`], with the nonce of [`DescribedCipher::xor`].
pub fn xor_described(
    target: Target,
    cipher: &DescribedCipher,
    key: &Key,
    nonce: &[u8],
    counter: u64,
    data: &mut [u8],
) -> Result<(), Error> {
    DescribedCipher::check_position(key, nonce, counter, data)?;
    let program = generate(&Spec::described(cipher.clone(), target))?;
    xor(&program, key, nonce, counter, data)
}

fn xor(
    program: &Program,
    key: &Key,
    nonce: &[u8],
    counter: u64,
    data: &mut [u8],
) -> Result<(), Error> {
    let blank = Simulation::generated(program)?;
    let (mut block, mut rest) = (counter, data);
    while !rest.is_empty() {
        // The switch counts blocks in 32 bits, and takes the counter's high word from the frame.
        let (high, low) = ((block >> 32) as u32, block as u32);
        let blocks = (program.report.max_payload / BLOCK_LEN)
            .min(((u32::MAX - low) as usize).saturating_add(1));
        let part;
        (part, rest) = rest.split_at_mut(rest.len().min(blocks * BLOCK_LEN));
        let mut header = Header {
            is_clear: false,
            algorithm: program.spec.cipher_number().unwrap_or_default(),
            key_id: 0,
            inner_ethertype: 0,
            payload_len: part.len() as u16,
            nonce: [0; 12],
        };
        let entries = match nonce.split_last_chunk() {
            Some((first_half, second_half)) if program.spec.is_extended() => {
                header.nonce.copy_from_slice(first_half);
                program.extended_key_entries(header.key_id, key.expose(), block, second_half)
            }
            _ => {
                header.nonce[..4].copy_from_slice(&high.to_le_bytes());
                header.nonce[12 - nonce.len()..].copy_from_slice(nonce);
                program.key_entries(header.key_id, key.expose(), low)
            }
        };

        let mut simulation = blank.clone();
        simulation.install_all(&entries)?;
        let out = simulation.pass(&cipher::wrap(
            &header,
            &[&[0; ethernet::HEADER_LEN], &*part].concat(),
        ))?;
        let payload = out.get(HEADER_LEN..HEADER_LEN + part.len());
        part.copy_from_slice(
            payload.ok_or_else(|| Error::Dropped("it came out too short".into()))?,
        );
        block = block.wrapping_add(blocks as u64);
    }
    Ok(())
}

/// Encrypts and decrypts Ethernet frames with a secret's keys, on simulated switches.
#[derive(Debug)]
pub struct CipherSwitch {
    target: Target,
    secret: Secret,
    running: HashMap<Stream, Running>,
}

/// The switch for one cipher.
#[derive(Debug)]
struct Running {
    simulation: Simulation,
    key_id: u16,
    max_payload: usize,
}

/// A frame, or why there is none.
pub type Verdict = Result<Vec<u8>, DropReason>;

impl CipherSwitch {
    /// Each cipher's switch starts when it is first needed, with fresh seeds for its nonces.
    pub fn new(target: Target, secret: &Secret) -> Self {
        Self {
            target,
            secret: secret.clone(),
            running: HashMap::new(),
        }
    }

    /// The most bytes after the Ethernet header that the program for `stream` takes.
    pub fn max_payload(&mut self, stream: Stream) -> Result<usize, Error> {
        Ok(self.start(stream)?.max_payload)
    }

    /// Makes a cipher frame of an Ethernet frame, under a nonce that the switch chooses.
    pub fn encrypt(&mut self, stream: Stream, frame: &[u8]) -> Result<Verdict, Error> {
        let running = self.start(stream)?;
        match Header::for_frame(frame, stream, running.key_id) {
            Ok(header) => running.send(&header, &cipher::wrap(&header, frame)),
            Err(error) => Ok(Err(error.into())),
        }
    }

    /// Gives back the Ethernet frame in a cipher frame, whichever cipher it names.
    pub fn decrypt(&mut self, frame: &[u8]) -> Result<Verdict, Error> {
        let header = match Header::parse(frame) {
            Ok(header) if header.is_clear => return Ok(Err(DropReason::NotEncrypted)),
            Ok(header) => header,
            Err(error) => return Ok(Err(error.into())),
        };
        let clear = self.start(header.algorithm)?.send(&header, frame)?;
        Ok(clear.and_then(|clear| cipher::unwrap(&clear).map_err(Into::into)))
    }

    fn start(&mut self, stream: Stream) -> Result<&mut Running, Error> {
        Ok(match self.running.entry(stream) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(vacant) => {
                let (program, key) = (
                    program_for(self.target, stream)?,
                    self.secret.cipher_key(stream),
                );
                let mut simulation = Simulation::generated(&program)?;
                simulation.install_cipher(&program, &key)?;
                vacant.insert(Running {
                    simulation,
                    key_id: key.id,
                    max_payload: program.report.max_payload,
                })
            }
        })
    }
}

impl Running {
    /// The switch gives its verdict; the header only says which of the engine's reasons that is.
    fn send(&mut self, header: &Header, frame: &[u8]) -> Result<Verdict, Error> {
        let length = usize::from(header.payload_len);
        let parsed = &frame[..frame.len().min(planecrypt_p4sim::limits::FRAME_BYTES)];
        match self.simulation.pass(parsed) {
            Err(Error::Dropped(_)) if header.key_id != self.key_id => {
                Ok(Err(DropReason::UnknownKey))
            }
            Err(Error::Dropped(_)) if length > self.max_payload => Ok(Err(DropReason::TooLong)),
            Err(Error::Dropped(_)) if length == 0 => Ok(Err(DropReason::Truncated)),
            result => result.map(Ok),
        }
    }
}
