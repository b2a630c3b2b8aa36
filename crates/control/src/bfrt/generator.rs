//! A pipe's packet generator, which is the only way to send a frame over BF-RT.

use planecrypt_compiler::{Match, Target};

use super::Client;
use super::fixed::{Place, Value};
use super::ports::internal;
use crate::Error;
use crate::proto::bfrt::MODIFY;

/// The last of Tofino's applications, and the end of the 16 KiB buffer: a user's are likelier to be
/// at the start.
const APPLICATION: u16 = 7;
const OFFSET: u16 = 16 * 1024 - LENGTH;
const LENGTH: u16 = 96;
/// A source address of ours, and the EtherType for loopback tests.
const HEADER: [u8; 8] = [0x02, 0x70, 0x63, 0, 0, 0, 0x90, 0x00];

/// What the generated frames have for a destination. The chip writes its own header there: the
/// pipe and the application in a byte, a zero, and 16 bits each for the batch and the frame.
pub const DESTINATION: Match = Match::Ternary {
    value: (APPLICATION as u128) << 40,
    mask: 0xc7ff_ffff_ff00,
};

/// A generator that has been started, and must be stopped.
#[must_use]
pub struct Generator {
    application: Place,
    /// Its port, unless that was generating before.
    port: Option<Place>,
}

impl Client {
    /// Sends `frames` into the ingress of `pipe`, once.
    pub fn generate(&self, chip: Target, pipe: u16, frames: u16) -> Result<Generator, Error> {
        let source = if chip == Target::Tofino { 68 } else { 6 };
        let port = internal(pipe * 128 + source);
        let buffer = Place {
            table: "pktgen.pkt_buffer",
            key: vec![("pkt_buffer_offset", OFFSET), ("pkt_buffer_size", LENGTH)],
            action: None,
            pipe: pipe.into(),
        };
        let application = Place {
            action: Some("trigger_timer_one_shot"),
            pipe: pipe.into(),
            ..Place::new("pktgen.app_cfg", "app_id", APPLICATION)
        };
        let mut bytes = HEADER.to_vec();
        bytes.resize(LENGTH.into(), 0);
        let mut settings = vec![
            ("timer_nanosec", Value::Number(1000)),
            ("pkt_buffer_offset", Value::Number(OFFSET)),
            ("pkt_len", Value::Number(LENGTH)),
            ("pipe_local_source_port", Value::Number(source)),
            // Both counts are one less than they mean.
            ("batch_count_cfg", Value::Number(0)),
            ("packets_per_batch_cfg", Value::Number(frames - 1)),
            ("app_enable", Value::Flag(true)),
        ];
        if chip != Target::Tofino {
            settings.push(("assigned_chnl_id", Value::Number(source)));
        }

        let found = self.get(&port, ["pktgen_enable"], false)?;
        let [was_on] = found.map_err(|status| port.refusal(&status))?;
        // The timer starts when the application is enabled, so one that was left so must end first.
        self.put(MODIFY, &application, &[("app_enable", Value::Flag(false))])?;
        self.put(MODIFY, &buffer, &[("buffer", Value::Bytes(bytes))])?;
        self.put(MODIFY, &port, &[("pktgen_enable", Value::Flag(true))])?;
        self.put(MODIFY, &application, &settings)?;
        Ok(Generator {
            application,
            port: (was_on.bool_val != Some(true)).then_some(port),
        })
    }

    pub fn stop(&self, Generator { application, port }: Generator) -> Result<(), Error> {
        self.put(MODIFY, &application, &[("app_enable", Value::Flag(false))])?;
        port.iter()
            .try_for_each(|port| self.put(MODIFY, port, &[("pktgen_enable", Value::Flag(false))]))
    }
}
