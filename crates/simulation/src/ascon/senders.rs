//! Admits senders to a simulated switch, as its controller would.

use planecrypt_compiler::senders::{Sender, Slots};
use planecrypt_p4sim::Outcome;
use planecrypt_wire::sealed::Header;

use crate::{Error, Simulation};

/// The senders that an Ascon program has been told of.
#[derive(Clone, Debug, Default)]
pub struct Senders(Slots);

impl Senders {
    /// Like [`Simulation::send`]. A sealed frame's sender is given a free slot, and keeps it only
    /// if the switch drops nothing, so forged frames cannot use the slots up.
    pub fn send(
        &mut self,
        simulation: &mut Simulation,
        port: u16,
        frame: &[u8],
        traced: bool,
    ) -> Result<(Outcome, Vec<String>), Error> {
        let header = Header::parse(frame).ok();
        let sender = header.map(
            |Header {
                 key_id, stream_id, ..
             }| Sender { key_id, stream_id },
        );
        let newcomer = sender.filter(|sender| !self.0.taken().contains(sender));
        let Some((sender, entry)) = newcomer.and_then(|it| Some((it, self.0.offer(it)?))) else {
            return simulation.send(port, frame, traced);
        };
        simulation.install(&entry)?;
        let (outcome, reasons) = simulation.send(port, frame, traced)?;
        if reasons.is_empty() {
            self.0.admit(sender);
        } else {
            simulation.remove(&entry)?;
        }
        Ok((outcome, reasons))
    }
}
