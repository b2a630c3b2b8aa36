//! The P4Runtime client.

use std::ops::Range;

use planecrypt_compiler::Target;
use planecrypt_protocol::bundle::API_VERSION_SUFFIX;
use planecrypt_protocol::codec;
use prost::Message;
use tonic::{Code, Status};

use crate::channel::{Channel, Held, details, explain};
use crate::driver::{Change, Count, Driver, Running};
use crate::files::read_compiled;
use crate::proto::p4runtime::*;
use crate::proto::rpc::Empty;
use crate::schema::{Call, Counter, Key, Table};
use crate::source::{P4INFO, Source};
use crate::{Endpoint, Error, Refusal};

const SHARED_TRIES: usize = 16;

pub struct Client {
    /// The stream that makes us the primary controller, from the first write on.
    primacy: Option<Held<StreamMessage>>,
    /// Whether a link's process may hold that stream for us.
    shares: bool,
    channel: Channel,
    device_id: u64,
    election_id: Uint128,
}

impl Client {
    pub fn connect(endpoint: &Endpoint) -> Result<Self, Error> {
        Ok(Self {
            primacy: None,
            shares: false,
            channel: Channel::connect(endpoint, STREAM, None::<Empty>)?,
            device_id: endpoint.device_id.into(),
            election_id: u128::from(endpoint.election_id).into(),
        })
    }

    /// Wins the arbitration. There is no stream if a process that we share with has done so.
    pub fn bid(&self) -> Result<Option<Held<StreamMessage>>, Error> {
        let bid = Arbitration {
            device_id: self.device_id,
            election_id: Some(self.election_id.clone()),
            ..Arbitration::default()
        };
        let (reply, stream) = match self.channel.greet(STREAM, StreamMessage::from(bid)) {
            Ok(greeted) => greeted,
            Err(status) if self.shares && status.code() == Code::InvalidArgument => {
                return Ok(None);
            }
            Err(status) => return Err(self.channel.failure(status)),
        };
        let result = reply.arbitration.unwrap_or_default();
        if !result.is_won() {
            self.channel.close(stream);
            let (theirs, ours) = (
                result.election_id.map_or(0, u128::from),
                self.election_id.low,
            );
            return Err(self.channel.error(format_args!(
                "another controller has claimed it with election id {theirs}, and ours is {ours}; \
                 a higher --election-id takes over"
            )));
        }
        Ok(Some(stream))
    }

    /// Makes a call that only the primary may. A process that we share with can leave at any time.
    fn call_as_primary<Q: Message + Clone + 'static>(
        &mut self,
        path: &'static str,
        request: Q,
    ) -> Result<Result<Empty, Status>, Error> {
        for _ in 0..SHARED_TRIES {
            if self.primacy.is_some() || !self.shares {
                break;
            }
            match self.channel.call(path, request.clone()) {
                Err(status) if status.code() == Code::PermissionDenied => {
                    self.primacy = self.bid()?;
                }
                result => return Ok(result),
            }
        }
        if self.primacy.is_none() {
            self.primacy = self.bid()?;
        }
        Ok(self.channel.call(path, request))
    }

    fn update(&mut self, updates: Vec<Update>) -> Result<Vec<Result<(), Status>>, Error> {
        let count = updates.len();
        let request = WriteRequest {
            device_id: self.device_id,
            election_id: Some(self.election_id.clone()),
            updates,
            ..WriteRequest::default()
        };
        let result = self.call_as_primary(WRITE, request)?;
        self.channel.verdicts(result, count)
    }

    fn fetch(&self, entities: Vec<Entity>) -> Result<impl Iterator<Item = Entity>, Error> {
        let request = ReadRequest {
            device_id: self.device_id,
            entities,
        };
        let replies = self.channel.call_for_many::<_, ReadResponse>(READ, request);
        Ok(replies
            .map_err(|status| {
                self.channel.failure(
                    details(&status)
                        .into_iter()
                        .find_map(Result::err)
                        .unwrap_or(status),
                )
            })?
            .into_iter()
            .flat_map(|reply| reply.entities))
    }

    /// Our simulator takes P4 text, and makes its own P4Info. BMv2 takes the compiler's output.
    fn pipeline(&self, source: &Source) -> Result<(Vec<u8>, Vec<u8>), Error> {
        let version = self.channel.call::<_, Capabilities>(CAPABILITIES, Empty {});
        if version.is_ok_and(|it| it.p4runtime_api_version.ends_with(API_VERSION_SUFFIX)) {
            return Ok((Vec::new(), source.bundle().encode()));
        } else if source.target != Target::V1model {
            return Err(self.channel.error(format_args!(
                "it is not our simulator, so over P4Runtime it takes v1model programs, and this is for {}",
                source.target
            )));
        }
        let compiled = source.compile()?;
        let json = compiled
            .join(source.path.file_name().unwrap_or_default())
            .with_extension("json");
        Ok((
            read_compiled(&compiled.join(P4INFO))?,
            read_compiled(&json)?,
        ))
    }
}

impl Driver for Client {
    fn channel(&self) -> &Channel {
        &self.channel
    }

    fn running(&mut self) -> Result<Option<Running>, Error> {
        let request = GetPipeline {
            device_id: self.device_id,
            response_type: P4INFO_AND_COOKIE,
        };
        let config = match self.channel.call::<_, GotPipeline>(GET_PIPELINE, request) {
            Ok(reply) => reply.config,
            Err(status) if status.code() == Code::FailedPrecondition => None,
            Err(status) => return Err(self.channel.failure(status)),
        };
        let Some(config) = config.filter(|config| !config.p4info.is_empty()) else {
            return Ok(None);
        };
        let schema = codec::schema(&config.p4info).map_err(|cause| self.channel.error(cause))?;
        Ok(Some(Running {
            fingerprint: config.cookie.map(|it| it.cookie),
            schema,
        }))
    }

    fn load(&mut self, source: &Source) -> Result<(), Error> {
        let (p4info, p4_device_config) = self.pipeline(source)?;
        let cookie = Some(Cookie {
            cookie: source.fingerprint(),
        });
        let request = SetPipeline {
            device_id: self.device_id,
            election_id: Some(self.election_id.clone()),
            action: VERIFY_AND_COMMIT,
            config: Some(Pipeline {
                p4info,
                p4_device_config,
                cookie,
            }),
            role: String::new(),
        };
        let reply = self.call_as_primary(SET_PIPELINE, request)?;
        reply
            .map(drop)
            .map_err(|status| self.channel.failure(status))
    }

    fn read(&mut self, table: &Table) -> Result<Vec<(Key, Call)>, Error> {
        let all = TableEntry {
            table_id: table.id,
            ..TableEntry::default()
        };
        let entries = self
            .fetch(vec![all.into()])?
            .filter_map(|entity| entity.table_entry);
        let rows = entries.map(|entry| {
            Ok((
                codec::decode_key(table, &entry)?,
                codec::decode_call(table, &entry)?,
            ))
        });
        rows.collect::<Result<_, String>>()
            .map_err(|cause| self.channel.error(cause))
    }

    fn find(&mut self, table: &Table, key: &Key) -> Result<Option<Call>, Error> {
        let found = self.fetch(vec![codec::encode(table, key, None).into()])?;
        let mut entries = found.filter_map(|entity| entity.table_entry);
        let entry = entries.find(|entry| entry.action.is_some());
        let call = entry.map(|entry| codec::decode_call(table, &entry));
        call.transpose().map_err(|cause| self.channel.error(cause))
    }

    fn write(
        &mut self,
        table: &Table,
        changes: &[Change<'_>],
    ) -> Result<Vec<Result<(), Status>>, Error> {
        let update = |change: &Change<'_>| Update {
            r#type: match change {
                Change::Insert(..) => INSERT,
                Change::Modify(..) => MODIFY,
                Change::Delete(_) => DELETE,
            },
            entity: codec::encode(table, change.parts().0, change.parts().1).into(),
        };
        self.update(changes.iter().map(update).collect())
    }

    fn cells(
        &mut self,
        counter: &Counter,
        indexes: Option<Range<usize>>,
    ) -> Result<Vec<(usize, Count)>, Error> {
        let at = |index: Option<usize>| {
            Entity::from(CounterEntry {
                counter_id: counter.id,
                index: index.map(|index| Index {
                    index: index as i64,
                }),
                data: None,
            })
        };
        let wanted = match indexes {
            Some(indexes) => indexes.map(Some).map(at).collect(),
            None => vec![at(None)],
        };
        let cell = |entity: Entity| {
            let entry = entity.counter_entry?;
            let data = entry.data.unwrap_or_default();
            let (frames, bytes) = (data.packet_count as u64, data.byte_count as u64);
            Some((
                entry.index.unwrap_or_default().index as usize,
                Count { frames, bytes },
            ))
        };
        Ok(self.fetch(wanted)?.filter_map(cell).collect())
    }

    fn set_group(&mut self, group: u16, ports: &[u16]) -> Result<(), Error> {
        let replica = |&port: &u16| Replica {
            egress_port: Some(port.into()),
            instance: 1,
            port: None,
        };
        let entity = Entity::from(MulticastGroup {
            multicast_group_id: group.into(),
            replicas: ports.iter().map(replica).collect(),
        });
        let mut send = |r#type| {
            self.update(vec![Update {
                r#type,
                entity: entity.clone(),
            }])
            .map(|mut each| each.remove(0))
        };
        let verdict = match send(INSERT)? {
            Err(status) if status.code() == Code::AlreadyExists => send(MODIFY)?,
            verdict => verdict,
        };
        let entry = format!("multicast group {group}");
        verdict.map_err(|status| Error::Refused(vec![Refusal::new(entry, explain(&status))]))
    }

    fn share_claim(&mut self) {
        self.shares = true;
    }

    fn release(&mut self) {
        if let Some(stream) = self.primacy.take() {
            self.channel.close(stream);
        }
    }
}
