//! The self-test of the in-band channel. Each request depends on the last reply, so it is a
//! dialogue.

use std::io;

use planecrypt_engine::Secret;
use planecrypt_in_band::{self as in_band, Client, Keys, Transport};
use planecrypt_wire::channel::{BANKS, Message, ROWS};
use planecrypt_wire::{ethernet, query, sealed};

use super::{Check, DESTINATION, Fate, Probe, Trial, is_answer};
use crate::error::random;
use crate::{Cables, Deployment, Error, keying};

/// The row whose registers the trial borrows.
const ROW: usize = ROWS - 1;
const SWITCH: ethernet::Address = [2, 0, 0, 0, 0, 2];

pub fn trial(deployment: &Deployment) -> Result<Trial, Error> {
    let in_use = deployment.frame_key_ids()?;
    let keys = loop {
        let keys = Keys::new(&Secret::new(&random()?));
        let entries = keys.entries();
        if !keying::collide(&entries)
            && !entries
                .iter()
                .filter_map(keying::id_in)
                .any(|id| in_use.contains(&id))
        {
            break keys;
        }
    };
    let unsealed = Message::default().frame(SWITCH, DESTINATION).into();
    let probe = Probe::new(
        "a request that is not sealed",
        unsealed,
        Fate::Dropped("unsealed_control"),
    );
    Ok(Trial {
        entries: keys.entries().into(),
        probes: vec![probe],
        channel: Some(keys),
    })
}

/// A host's cables, which remember the last frame that they sent.
struct Wire<'a> {
    cables: &'a mut Cables,
    last: Vec<u8>,
}

impl Transport for Wire<'_> {
    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        self.last = frame.to_vec();
        self.cables.send(frame).map_err(io::Error::other)
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.cables
            .receive(self.cables.patience, is_answer)
            .map_err(io::Error::other)
    }
}

struct Dialogue<'a> {
    client: Client<Wire<'a>>,
    checks: Vec<Check>,
}

type Row = [u32; BANKS];

/// Writes and reads a row, and puts back what it held. Gives the checks, and a forgery to send.
pub fn converse(
    cables: &mut Cables,
    keys: &Keys,
    is_cache: bool,
) -> Result<(Vec<Check>, Option<Probe>), Error> {
    let client = Client::new(
        Wire {
            cables,
            last: Vec::new(),
        },
        keys,
    );
    let mut client = client.map_err(|error| Error::Request(error.to_string()))?;
    client.set_addresses(SWITCH, DESTINATION);
    let mut dialogue = Dialogue {
        client,
        checks: Vec::new(),
    };
    let Some(saved) = dialogue.check("read a register of each bank", Dialogue::read) else {
        return Ok((dialogue.checks, None));
    };

    let (first, mut second) = (random_row()?, random_row()?);
    second[query::KEY_BANK] |= 1;
    let recorded = dialogue.check("write them, and read them back", |it| it.set(first));
    if let Some(recorded) = &recorded {
        dialogue.check("a replayed write changes nothing", |it| {
            it.set(second)?;
            let reply = it.client.transport.cables.exchange(recorded, is_answer);
            reply
                .map_err(|error| error.to_string())?
                .ok_or("the replay was not answered")?;
            it.expect(second)
        });
        if is_cache {
            dialogue.check("a query for the cached key is answered", |it| {
                it.ask(second)
            });
        }
    }
    dialogue.check("put their values back", |it| it.set(saved));
    let forgery = recorded.map(|mut frame| {
        frame[sealed::HEADER_LEN + ethernet::HEADER_LEN] ^= 1;
        Probe::new("a changed request", frame, Fate::Dropped("bad_tag"))
    });
    Ok((dialogue.checks, forgery))
}

impl Dialogue<'_> {
    fn check<T>(
        &mut self,
        name: &str,
        step: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Option<T> {
        let result = step(self);
        self.checks.push(Check {
            name: name.to_owned(),
            fault: result.as_ref().err().cloned(),
        });
        result.ok()
    }

    fn read(&mut self) -> Result<Row, String> {
        let values = self.client.read(&registers()).map_err(explain)?;
        values
            .try_into()
            .map_err(|_| "the reply lacks a register".to_owned())
    }

    fn expect(&mut self, wanted: Row) -> Result<(), String> {
        match self.read()? {
            found if found == wanted => Ok(()),
            found => Err(format!("wrote {wanted:x?}, and read {found:x?}")),
        }
    }

    /// Writes the row and reads it back. Gives the frame that wrote it.
    fn set(&mut self, row: Row) -> Result<Vec<u8>, String> {
        let values: Vec<_> = registers().into_iter().zip(row).collect();
        self.client.write(&values).map_err(explain)?;
        let frame = self.client.transport.last.clone();
        self.expect(row).map(|()| frame)
    }

    /// Queries the cache for the key in `row`. The answer returns by the port that it entered.
    fn ask(&mut self, row: Row) -> Result<(), String> {
        let mut frame = query::get(ROW as u16, row[query::KEY_BANK]);
        frame[ethernet::DESTINATION].copy_from_slice(&SWITCH);
        frame[ethernet::SOURCE].copy_from_slice(&DESTINATION);
        let answer = self
            .client
            .transport
            .cables
            .bounce(&frame, |out| is_answer(out) && query::hit(out).is_some());
        let wanted = row[query::VALUE_BANKS]
            .iter()
            .fold(0, |value, &word| value << 32 | u64::from(word));
        match answer
            .map_err(|error| error.to_string())?
            .and_then(|out| query::hit(&out))
        {
            Some(value) if value == wanted => Ok(()),
            Some(value) => Err(format!("cached {wanted:x}, and got {value:x}")),
            None => Err("nothing came back".to_owned()),
        }
    }
}

fn registers() -> [usize; BANKS] {
    std::array::from_fn(|bank| ROW * BANKS + bank)
}

fn random_row() -> Result<Row, Error> {
    let bytes = random::<{ 4 * BANKS }>()?;
    Ok(std::array::from_fn(|bank| {
        u32::from_be_bytes(bytes.as_chunks().0[bank])
    }))
}

fn explain(error: in_band::Error) -> String {
    match error {
        in_band::Error::NoReply(_) => "nothing came back".to_owned(),
        other => other.to_string(),
    }
}
