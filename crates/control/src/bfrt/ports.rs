//! The chip's ports, as the driver keeps them.
//!
//! The driver's answer to a write says little. Adding a port that is there succeeds and keeps the
//! old speed; a loopback mode that cannot be set is only logged; and Tofino 2 takes up a mode only
//! when the port is enabled, though it reads back at once.

use super::Client;
use super::fixed::{Place, Value};
use crate::Error;
use crate::proto::bfrt::{DELETE, DataField, INSERT, MODIFY};
use crate::proto::number;

const LOOPBACK: &str = "BF_LPBK_MAC_NEAR";

/// What the driver says of a front port.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Front {
    Absent,
    /// It has another speed, or is not in loopback.
    Other,
    Looped {
        is_enabled: bool,
        is_up: bool,
    },
}

/// The frames that a front port's MAC has counted.
#[derive(Clone, Copy)]
pub struct Traffic {
    pub received: u64,
    pub sent: u64,
}

impl Client {
    /// Whether an internal port recirculates. One in a pipe that the chip lacks does not, nor one
    /// that leads to the CPU.
    pub fn recirculates(&self, port: u16) -> Result<bool, Error> {
        let found = self.get(&internal(port), ["recirculation_enable"], false)?;
        Ok(found.is_ok_and(|[enabled]| is_true(&enabled)))
    }

    pub fn front(&self, port: u16, gbps: u32) -> Result<Front, Error> {
        let names = ["$SPEED", "$LOOPBACK_MODE", "$PORT_ENABLE", "$PORT_UP"];
        let is = |field: &DataField, text: &str| field.str_val.as_deref() == Some(text);
        Ok(match self.get(&front(port), names, false)? {
            Ok([rate, mode, enabled, up]) if is(&rate, &speed(gbps)) && is(&mode, LOOPBACK) => {
                Front::Looped {
                    is_enabled: is_true(&enabled),
                    is_up: is_true(&up),
                }
            }
            Ok(_) => Front::Other,
            Err(_) => Front::Absent,
        })
    }

    /// Lets nothing leave by a front port.
    pub fn shut(&self, port: u16) -> Result<(), Error> {
        match self.get(&front(port), ["$PORT_ENABLE"], false)? {
            Ok([enabled]) if is_true(&enabled) => self.enable(port, false),
            _ => Ok(()),
        }
    }

    /// Makes a front port anew, in loopback. It is enabled only once that mode reads back.
    pub fn loop_back(&self, port: u16, gbps: u32) -> Result<(), Error> {
        let fec = if gbps > 100 {
            "BF_FEC_TYP_REED_SOLOMON"
        } else {
            "BF_FEC_TYP_NONE"
        };
        let settings = [
            ("$SPEED", Value::Text(speed(gbps))),
            ("$FEC", Value::Text(fec.into())),
            ("$LOOPBACK_MODE", Value::Text(LOOPBACK.into())),
        ];
        // Deleting a port ends its loopback before it disables it.
        self.shut(port)?;
        self.put(DELETE, &front(port), &[])?;
        self.put(INSERT, &front(port), &settings)?;
        if !matches!(self.front(port, gbps)?, Front::Looped { .. }) {
            return Err(self.channel.error(format_args!(
                "it did not put port {port} in loopback at {gbps} Gb/s; bf_drivers.log says why"
            )));
        }
        self.enable(port, true)
    }

    pub fn traffic(&self, port: u16) -> Result<Traffic, Error> {
        let place = Place::new("$PORT_STAT", "$DEV_PORT", port);
        let found = self.get(
            &place,
            ["$FramesReceivedAll", "$FramesTransmittedAll"],
            true,
        )?;
        let [received, sent] = found
            .map_err(|status| place.refusal(&status))?
            .map(|it| it.stream.and_then(|bytes| number(&bytes)).unwrap_or(0) as u64);
        Ok(Traffic { received, sent })
    }

    fn enable(&self, port: u16, flag: bool) -> Result<(), Error> {
        self.put(MODIFY, &front(port), &[("$PORT_ENABLE", Value::Flag(flag))])
    }
}

pub fn internal(port: u16) -> Place {
    Place::new("pktgen.port_cfg", "dev_port", port)
}

fn front(port: u16) -> Place {
    Place::new("$PORT", "$DEV_PORT", port)
}

fn speed(gbps: u32) -> String {
    format!("BF_SPEED_{gbps}G")
}

fn is_true(field: &DataField) -> bool {
    field.bool_val == Some(true)
}
