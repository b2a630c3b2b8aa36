//! A port's queues in the traffic manager.

use super::Client;
use super::fixed::{Place, Value};
use crate::Error;
use crate::proto::bfrt::MODIFY;
use crate::proto::number;

impl Client {
    /// Gives one of a port's queues strict priority over its queue 0.
    pub fn prefer_queue(&self, port: u16, queue: usize) -> Result<(), Error> {
        // The scheduler knows a queue by its number in the group of ports that share a MAC.
        let place = Place::new("tm.port.cfg", "dev_port", port);
        let found = self.get(&place, ["pg_id", "egress_qid_queues"], false)?;
        let [group, queues] = found.map_err(|status| place.refusal(&status))?;
        let group = group.stream.and_then(|bytes| number(&bytes));
        let queues = queues.int_arr_val.unwrap_or_default().val;
        let (group, first, preferred) = match (group, queues.first(), queues.get(queue)) {
            (Some(group), Some(first), Some(preferred)) if first != preferred => {
                (group as u16, *first as u16, *preferred as u16)
            }
            _ => {
                let cause = format_args!("its port {port} has no queue {queue} of its own");
                return Err(self.channel.error(cause));
            }
        };
        for (queue, priority) in [(first, "LOW"), (preferred, "HIGH")] {
            let place = Place {
                table: "tm.queue.sched_cfg",
                key: vec![("pg_id", group), ("pg_queue", queue)],
                action: None,
                pipe: (port / 128).into(),
            };
            // `min_priority` counts only within a guaranteed rate, and none is set.
            self.put(
                MODIFY,
                &place,
                &[("max_priority", Value::Text(priority.into()))],
            )?;
        }
        Ok(())
    }
}
