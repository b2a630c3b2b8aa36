//! Admits senders to a simulated switch, as its controller would.

use planecrypt_compiler::Entry;
use planecrypt_p4sim::Outcome;
use planecrypt_wire::sealed::Header;

use crate::{Error, Simulation};

/// The senders that an Ascon program has been told of: their key and stream ids, by slot.
#[derive(Clone, Debug, Default)]
pub struct Senders(Vec<(u16, [u8; 12])>);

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
        let sender = header.map(|header| (header.key_id, header.stream_id));
        let newcomer = sender.filter(|sender| !self.0.contains(sender));
        let (Some((key_id, stream_id)), Ok(slot)) = (newcomer, u8::try_from(self.0.len())) else {
            return simulation.send(port, frame, traced);
        };
        let entry = Entry::ascon_sender(key_id, &stream_id, slot);
        simulation.install(&entry)?;
        let (outcome, reasons) = simulation.send(port, frame, traced)?;
        if reasons.is_empty() {
            self.0.push((key_id, stream_id));
        } else {
            simulation.remove(&entry)?;
        }
        Ok((outcome, reasons))
    }
}
