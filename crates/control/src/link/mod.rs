//! A gateway as the data plane of a link. The process runs the handshake, and the frames stay in the
//! switch.

mod clock;
mod counts;
mod cpu_port;
mod keys;
mod plane;
mod ports;
mod relay;
mod wire;

use planecrypt_link::plane::{Failure, Plane, SwitchSetup};

use self::plane::SwitchPlane;
use crate::Error;

/// Takes two ports of the switch that `setup` names. The switch itself may be away.
pub fn open_link(setup: &SwitchSetup) -> Result<Box<dyn Plane>, planecrypt_link::Error> {
    Ok(Box::new(SwitchPlane::open(setup).map_err(fatal)?))
}

fn fatal(error: Error) -> planecrypt_link::Error {
    planecrypt_link::Error::Plane(error.to_string())
}

/// Whatever goes wrong with a switch may come right, so the link starts again.
fn lost(error: Error) -> Failure {
    Failure::Lost(error.to_string())
}
