//! A loaded program, read and written as P4Runtime's entities.

use std::collections::BTreeMap;

use planecrypt_p4sim::Switch;
use planecrypt_protocol::bundle::Bundle;
use planecrypt_protocol::codec;
use planecrypt_protocol::error::random;
use planecrypt_protocol::proto::number;
use planecrypt_protocol::proto::p4runtime::*;
use planecrypt_protocol::schema::{Counter, names};
use prost::Message;
use tonic::Status;

use crate::describe;
use crate::tables::Tables;

/// The most counter elements that one read returns.
const MOST_CELLS: usize = 1 << 20;

pub struct Device {
    pub switch: Switch,
    pub pipeline: Pipeline,
    tables: Tables,
    counters: Vec<Counter>,
    groups: BTreeMap<u16, MulticastGroup>,
}

impl Device {
    /// Loads a program. A controller's own P4Info gives the ids; without one, we write it.
    pub fn new(mut pipeline: Pipeline) -> Result<Self, String> {
        let bundle = Bundle::decode(&pipeline.p4_device_config)?;
        let mut switch = bundle.start()?;
        switch.set_seed(u64::from_ne_bytes(
            random().map_err(|error| error.to_string())?,
        ));
        if pipeline.p4info.is_empty() {
            pipeline.p4info = describe::p4info(&bundle.main, &switch).encode_to_vec();
        }
        let schema = codec::schema(&pipeline.p4info)?;
        for counter in &schema.counters {
            if !switch
                .counter_sizes()
                .any(|(name, size)| names(&counter.name, name) && size == counter.size)
            {
                return Err(format!(
                    "the P4Info's counter {} is not the program's",
                    counter.name
                ));
            }
        }
        let tables = Tables::new(schema.tables, &switch)?;
        Ok(Self {
            switch,
            pipeline,
            tables,
            counters: schema.counters,
            groups: BTreeMap::new(),
        })
    }

    pub fn write(&mut self, Update { r#type, entity }: &Update) -> Result<(), Status> {
        if ![INSERT, MODIFY, DELETE].contains(r#type) {
            return Err(Status::invalid_argument("the update has no type"));
        }
        match (&entity.table_entry, group(entity)) {
            (Some(entry), _) => self.tables.write(&mut self.switch, *r#type, entry),
            (_, Some(group)) => self.write_group(*r#type, group),
            _ => Err(Status::unimplemented(
                "only table entries and multicast groups can be written",
            )),
        }
    }

    pub fn read(&self, wanted: &Entity) -> Result<Vec<Entity>, Status> {
        match (&wanted.table_entry, &wanted.counter_entry, group(wanted)) {
            (Some(entry), ..) => self.tables.read(entry),
            (_, Some(counter), _) => self.read_counters(counter),
            (.., Some(wanted)) => {
                let fits = |group: &&MulticastGroup| {
                    [0, group.multicast_group_id].contains(&wanted.multicast_group_id)
                };
                Ok(self
                    .groups
                    .values()
                    .filter(fits)
                    .cloned()
                    .map(Entity::from)
                    .collect())
            }
            _ => Err(Status::unimplemented(
                "only table entries, counters and multicast groups can be read",
            )),
        }
    }

    fn write_group(&mut self, kind: i32, group: &MulticastGroup) -> Result<(), Status> {
        let id = u16::try_from(group.multicast_group_id)
            .ok()
            .filter(|id| *id > 0);
        let id =
            id.ok_or_else(|| Status::invalid_argument("groups are numbered from 1 to 65535"))?;
        super::tables::check_presence(kind, self.groups.contains_key(&id))?;
        let member = |replica: &Replica| {
            let port = replica
                .egress_port
                .map(u128::from)
                .or_else(|| number(replica.port.as_ref()?))?;
            Some((
                u16::try_from(port).ok()?,
                u16::try_from(replica.instance).ok()?,
            ))
        };
        let members: Option<Vec<_>> = group
            .replicas
            .iter()
            .filter(|_| kind != DELETE)
            .map(member)
            .collect();
        let members = members.ok_or_else(|| {
            Status::invalid_argument("a replica's port or instance is out of range")
        })?;
        self.switch
            .set_multicast_group(id, &members)
            .map_err(|error| Status::invalid_argument(error.to_string()))?;
        match kind {
            DELETE => self.groups.remove(&id),
            _ => self.groups.insert(id, group.clone()),
        };
        Ok(())
    }

    fn read_counters(&self, wanted: &CounterEntry) -> Result<Vec<Entity>, Status> {
        let counters: Vec<_> = self
            .counters
            .iter()
            .filter(|it| [0, it.id].contains(&wanted.counter_id))
            .collect();
        if counters.is_empty() && wanted.counter_id != 0 {
            return Err(Status::not_found(format!(
                "there is no counter {}",
                wanted.counter_id
            )));
        }
        let mut found = Vec::new();
        for counter in counters {
            let indexes = match &wanted.index {
                Some(Index { index }) if *index < 0 => {
                    return Err(Status::invalid_argument("the index is negative"));
                }
                Some(Index { index }) => *index..=*index,
                None if found.len() + counter.size > MOST_CELLS => {
                    return Err(Status::resource_exhausted(
                        "there are too many elements; read them by index",
                    ));
                }
                None => 0..=counter.size as i64 - 1,
            };
            for index in indexes {
                let count = self.switch.counter(&counter.name, index as usize);
                let count = count.map_err(|error| Status::out_of_range(error.to_string()))?;
                let data = Some(CounterData {
                    byte_count: count.bytes as i64,
                    packet_count: count.packets as i64,
                });
                found.push(
                    CounterEntry {
                        counter_id: counter.id,
                        index: Some(Index { index }),
                        data,
                    }
                    .into(),
                );
            }
        }
        Ok(found)
    }
}

fn group(entity: &Entity) -> Option<&MulticastGroup> {
    entity
        .packet_replication_engine_entry
        .as_ref()?
        .multicast_group_entry
        .as_ref()
}
