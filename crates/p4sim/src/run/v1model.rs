//! A pass through BMv2's `simple_switch`.

use super::{Arrival, Journey, Origin};
use crate::ir::{Requests, Slot, V1model, errors, ones};
use crate::{DropReason, Error, Event, Stage};

/// The values of `instance_type`.
const NORMAL: u128 = 0;
const RECIRCULATED: u128 = 4;
const REPLICATED: u128 = 5;
const RESUBMITTED: u128 = 6;

impl Journey<'_> {
    pub(super) fn v1model(&mut self, model: &V1model, arrival: Arrival) -> Result<(), Error> {
        let Arrival {
            port,
            bytes,
            origin,
        } = arrival;
        let Requests {
            resubmit,
            recirculate,
            truncate,
            checksum_error,
        } = model.requests;
        let m = &mut self.machine;
        m.note(|| Event::Enter(Stage::Ingress));
        m.reset(model.state.clone());
        m.length = bytes.len();
        let slots = &mut m.state.slots;
        for request in [resubmit, recirculate, truncate, checksum_error] {
            slots[request] = 0;
        }
        slots[model.ingress_port] = port.into();
        slots[model.packet_length] = bytes.len() as u128;
        slots[model.timestamps[0]] = u128::from(m.state.time / 1000) & ones(48);
        if let Origin::Again {
            instance_type,
            preserved,
        } = origin
        {
            slots[model.instance_type] = instance_type;
            preserved
                .into_iter()
                .for_each(|(slot, value)| slots[slot] = value);
        }

        // A parser error drops nothing: ingress runs, and may look at it.
        m.state.slots[model.parser_error] =
            m.parse(&model.parser, &[], &bytes)?.unwrap_or(errors::NONE);
        m.control(&model.verify)?;
        m.state.slots[model.checksum_error] = m.state.slots[checksum_error];
        let parsed = m.valid_bytes(&model.headers);
        m.control(&model.ingress)?;
        m.note_headers(&model.headers);
        if let Some(origin) = self.again(model, resubmit, RESUBMITTED) {
            self.resubmit(Arrival {
                port,
                bytes,
                origin,
            });
            return Ok(());
        }

        // Egress is told a length that follows the headers which ingress added and removed.
        let m = &mut self.machine;
        let length = (bytes.len() + m.valid_bytes(&model.headers)).saturating_sub(parsed);
        m.state.slots[model.packet_length] = length as u128;

        let slots = &self.machine.state.slots;
        match (slots[model.mcast_grp], slots[model.egress_spec]) {
            (0, V1model::DROP_PORT) => self.discard(DropReason::Ingress),
            (0, port) => self.v1model_egress(model, port as u16, 0, NORMAL)?,
            (group, _) => {
                let (after_ingress, members) = (slots.clone(), self.members(group).to_vec());
                if members.is_empty() {
                    self.discard(DropReason::NoDestination);
                }
                for (port, rid) in members {
                    self.machine.state.slots.clone_from(&after_ingress);
                    self.v1model_egress(model, port, rid, REPLICATED)?;
                }
            }
        }
        Ok(())
    }

    fn v1model_egress(
        &mut self,
        model: &V1model,
        port: u16,
        rid: u16,
        instance_type: u128,
    ) -> Result<(), Error> {
        let m = &mut self.machine;
        m.note(|| Event::Enter(Stage::Egress));
        let slots = &mut m.state.slots;
        slots[model.egress_port] = port.into();
        slots[model.egress_rid] = rid.into();
        slots[model.egress_spec] = 0;
        slots[model.instance_type] = instance_type;
        slots[model.timestamps[1]] = u128::from(m.state.time / 1000) & ones(48);
        m.control(&model.egress)?;
        m.note_headers(&model.headers);
        if m.state.slots[model.egress_spec] == V1model::DROP_PORT {
            self.discard(DropReason::Egress);
            return Ok(());
        }
        m.control(&model.compute)?;
        let mut bytes = m.deparse(&model.deparser)?;
        if let Some(length) = m.state.slots[model.requests.truncate].checked_sub(1) {
            bytes.truncate(length as usize);
        }
        match self.again(model, model.requests.recirculate, RECIRCULATED) {
            // The standard metadata is cleared, and the ingress port with it.
            Some(origin) => self.recirculate(
                port,
                Arrival {
                    port: 0,
                    bytes,
                    origin,
                },
            ),
            None => self.transmit(port, bytes),
        }
        Ok(())
    }

    /// What the frame takes to its next pass, if the program made the `request`.
    fn again(&self, model: &V1model, request: Slot, instance_type: u128) -> Option<Origin> {
        let slots = &self.machine.state.slots;
        let list = slots[request].checked_sub(1)?;
        let preserved = model
            .preserved
            .iter()
            .filter(|(of, _)| *of == list)
            .map(|&(_, slot)| (slot, slots[slot]));
        Some(Origin::Again {
            instance_type,
            preserved: preserved.collect(),
        })
    }
}
