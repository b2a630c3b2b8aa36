//! The BF-RT client, for Tofino. It has not run on hardware.
//!
//! It is what the driver calls an independent client: it names the program in each request and
//! does not bind to it, so it can work beside a controller that does.

mod codec;
mod fixed;
mod generator;
mod info;
mod ports;
mod queues;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use planecrypt_compiler::Target as Chip;
use tonic::{Code, Status};

pub use self::generator::DESTINATION;
use self::info::Info;
pub use self::ports::{Front, Traffic};
use crate::channel::{Channel, details};
use crate::driver::{Change, Count, Driver, Running};
use crate::error::random;
use crate::files::read_compiled;
use crate::proto::bfrt::*;
use crate::proto::number;
use crate::proto::rpc::Empty;
use crate::schema::{Call, Counter, Key, Table};
use crate::source::{BFRT_JSON, Source};
use crate::{Endpoint, Error};

/// A program is loaded under this, its name and its fingerprint, since BF-RT has no cookie.
const NAME_PREFIX: &str = "planecrypt_";
/// Where the driver keeps a program that it is sent, under its working directory.
const BASE_PATH: &str = "planecrypt-programs/";

pub struct Client {
    channel: Channel,
    target: Target,
    client_id: u32,
    p4_name: String,
    /// The program's tables, and the driver's own.
    info: Info,
}

impl Client {
    pub fn connect(endpoint: &Endpoint) -> Result<Self, Error> {
        // The driver keeps 24 bits of the id. Other controllers choose small ones.
        let [high, low] = random()?;
        let client_id = u32::from_be_bytes([0, 1, high, low]);
        Ok(Self {
            // When a stream that never gave an id closes, the driver forgets the client with id 0.
            channel: Channel::connect(endpoint, STREAM, Some(Hello { client_id }))?,
            target: Target {
                device_id: endpoint.device_id,
                pipe_id: ALL_PIPES,
                direction: BOTH_DIRECTIONS,
                prsr_id: ALL_PARSERS,
            },
            client_id,
            p4_name: String::new(),
            info: Info::default(),
        })
    }

    fn update(
        &self,
        pipe_id: u32,
        entries: impl IntoIterator<Item = (i32, TableEntry)>,
    ) -> Result<Vec<Result<(), Status>>, Error> {
        let request = WriteRequest {
            target: Target {
                pipe_id,
                ..self.target
            },
            client_id: self.client_id,
            updates: entries
                .into_iter()
                .map(|(r#type, table_entry)| Update {
                    r#type,
                    entity: table_entry.into(),
                })
                .collect(),
            p4_name: self.p4_name.clone(),
        };
        let count = request.updates.len();
        self.channel
            .verdicts(self.channel.call(WRITE, request), count)
    }

    /// The inner error is the driver's refusal of an entity, and the outer one is for the request.
    fn ask(&self, entities: Vec<Entity>) -> Result<Result<Vec<Entity>, Status>, Error> {
        let request = ReadRequest {
            target: self.target.clone(),
            client_id: self.client_id,
            entities,
            p4_name: self.p4_name.clone(),
        };
        match self.channel.call_for_many::<_, ReadResponse>(READ, request) {
            Ok(replies) => Ok(Ok(replies.into_iter().flat_map(|it| it.entities).collect())),
            Err(status) => match details(&status).pop() {
                Some(Err(cause)) => Ok(Err(cause)),
                _ => Err(self.channel.failure(status)),
            },
        }
    }

    fn query(&self, wanted: TableEntry) -> Result<Result<Vec<TableEntry>, Status>, Error> {
        let entries = |all: Vec<Entity>| all.into_iter().filter_map(|it| it.table_entry).collect();
        Ok(self.ask(vec![wanted.into()])?.map(entries))
    }

    /// Like [`Self::query`], where it is no fault that there is nothing.
    fn fetch(&self, wanted: TableEntry) -> Result<Vec<TableEntry>, Error> {
        match self.query(wanted)? {
            Err(cause) if cause.code() == Code::NotFound => Ok(Vec::new()),
            result => result.map_err(|cause| self.channel.failure(cause)),
        }
    }

    /// How many entries a table has. They are not sent.
    pub fn usage(&self, table: &Table) -> Result<u32, Error> {
        let wanted = Entity {
            table_entry: None,
            table_usage: Some(TableUsage {
                table_id: table.id,
                usage: 0,
            }),
        };
        let found = self.ask(vec![wanted])?;
        let found = found.map_err(|cause| self.channel.failure(cause))?;
        Ok(found
            .iter()
            .flat_map(|it| &it.table_usage)
            .map(|it| it.usage)
            .sum())
    }

    /// Each index that `wanted` finds in a counter or a register, with the value of each of `fields`
    /// there. A register gives one for each pipe, and the highest is taken.
    fn elements<const N: usize>(
        &self,
        wanted: Vec<TableEntry>,
        fields: [Option<u32>; N],
    ) -> Result<Vec<(usize, [u64; N])>, Error> {
        let element = |entity: Entity| {
            let entry = entity.table_entry?;
            let index = number(&entry.key?.fields.first()?.exact.as_ref()?.value)?;
            let data = entry.data?.fields;
            let values = fields.map(|field| {
                let values = data.iter().filter(|it| Some(it.field_id) == field);
                values.filter_map(|it| number(it.stream.as_ref()?)).max()
            });
            let found = (
                usize::try_from(index).ok()?,
                values.map(|it| it.unwrap_or(0) as u64),
            );
            values[0].map(|_| found)
        };
        let found = self.ask(wanted.into_iter().map(Entity::from).collect())?;
        let found = found.map_err(|cause| self.channel.failure(cause))?;
        Ok(found.into_iter().filter_map(element).collect())
    }
}

fn all_of(table_id: u32, from_hw: bool) -> TableEntry {
    TableEntry {
        table_id,
        table_flags: Some(TableFlags { from_hw }),
        ..TableEntry::default()
    }
}

/// The compiler's output for a program with one pipeline.
fn pipeline(compiled: &Path, chip: Chip, p4_name: String) -> Result<Pipeline, Error> {
    let binary = format!("{chip}.bin");
    let folders = compiled
        .read_dir()
        .map_err(|error| Error::file(compiled, error))?
        .flatten();
    let found: Vec<_> = folders
        .filter(|folder| folder.path().join(&binary).is_file())
        .collect();
    let [pipe] = &found[..] else {
        return Err(Error::file(
            compiled,
            format_args!("exactly one of its folders must hold a {binary}"),
        ));
    };
    // Intel's compiler driver spells the name with a hyphen.
    let schema = Some(compiled.join("bf-rt.json")).filter(|path| path.is_file());
    Ok(Pipeline {
        p4_name,
        bfruntime_info: read_compiled(&schema.unwrap_or_else(|| compiled.join(BFRT_JSON)))?,
        profiles: vec![Profile {
            profile_name: pipe.file_name().to_string_lossy().into_owned(),
            context: read_compiled(&pipe.path().join("context.json"))?,
            binary: read_compiled(&pipe.path().join(&binary))?,
            // The driver leaves out those that the chip lacks.
            pipe_scope: vec![0, 1, 2, 3],
        }],
    })
}

impl Driver for Client {
    fn channel(&self) -> &Channel {
        &self.channel
    }

    fn tofino(&self) -> Option<&Self> {
        Some(self)
    }

    /// Asking what it runs would bring the whole compiled program. A read must name the program,
    /// even one that asks for nothing.
    fn still_runs(&mut self, _: &Running) -> bool {
        matches!(self.ask(Vec::new()), Ok(Ok(_)))
    }

    fn running(&mut self) -> Result<Option<Running>, Error> {
        let request = GetPipeline {
            device_id: self.target.device_id,
            client_id: self.client_id,
        };
        let mut reply: GotPipeline = self
            .channel
            .call(GET_PIPELINE, request)
            .map_err(|status| self.channel.failure(status))?;
        // With no program, the driver lists its own tables under a name that starts with `$`.
        reply
            .config
            .retain(|config| !config.p4_name.starts_with('$'));
        let config = match &reply.config[..] {
            [] => return Ok(None),
            [config] => config,
            _ => {
                return Err(self
                    .channel
                    .error("it runs several programs, and we can drive only one"));
            }
        };
        let fixed = reply.non_p4_config.iter().map(|it| &it.bfruntime_info[..]);
        self.info = Info::parse(fixed.chain([&config.bfruntime_info[..]]))
            .map_err(|cause| self.channel.error(cause))?;
        self.p4_name.clone_from(&config.p4_name);
        let digits = self
            .p4_name
            .strip_prefix(NAME_PREFIX)
            .and_then(|rest| rest.rsplit('_').next());
        let fingerprint = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        Ok(Some(Running {
            fingerprint,
            schema: self.info.schema(),
        }))
    }

    fn load(&mut self, source: &Source) -> Result<(), Error> {
        if source.target == Chip::V1model {
            return Err(Error::Request(
                "BF-RT is for Tofino, and this program is for v1model".into(),
            ));
        }
        let name = format!("{NAME_PREFIX}{}_{:016x}", source.name, source.fingerprint());
        let request = SetPipeline {
            device_id: self.target.device_id,
            client_id: self.client_id,
            action: VERIFY_AND_WARM_INIT_BEGIN_AND_END,
            base_path: BASE_PATH.into(),
            config: vec![pipeline(&source.compile()?, source.target, name)?],
        };
        let reply = self.channel.call::<_, Empty>(SET_PIPELINE, request);
        reply
            .map(drop)
            .map_err(|status| self.channel.failure(status))
    }

    fn read(&mut self, table: &Table) -> Result<Vec<(Key, Call)>, Error> {
        let (entries, priority) = (
            self.fetch(all_of(table.id, false))?,
            self.info.priority_field(table.id),
        );
        let rows = entries
            .iter()
            .filter(|entry| !entry.is_default_entry)
            .map(|entry| codec::decode(table, priority.as_ref(), entry));
        rows.collect::<Result<_, _>>()
            .map_err(|cause| self.channel.error(cause))
    }

    fn find(&mut self, table: &Table, key: &Key) -> Result<Option<Call>, Error> {
        let priority = self.info.priority_field(table.id);
        let found = self.fetch(codec::encode(table, priority.as_ref(), key, None))?;
        let call = found.first().map(|entry| codec::decode_call(table, entry));
        call.transpose().map_err(|cause| self.channel.error(cause))
    }

    fn write(
        &mut self,
        table: &Table,
        changes: &[Change<'_>],
    ) -> Result<Vec<Result<(), Status>>, Error> {
        let priority = self.info.priority_field(table.id);
        self.update(
            ALL_PIPES,
            changes.iter().map(|change| {
                let r#type = match change {
                    Change::Insert(..) => INSERT,
                    Change::Modify(..) => MODIFY,
                    Change::Delete(_) => DELETE,
                };
                (
                    r#type,
                    codec::encode(table, priority.as_ref(), change.parts().0, change.parts().1),
                )
            }),
        )
    }

    fn cells(
        &mut self,
        counter: &Counter,
        indexes: Option<Range<usize>>,
    ) -> Result<Vec<(usize, Count)>, Error> {
        let failed = |cause| self.channel.error(cause);
        let table = self.info.table(&counter.name).map_err(failed)?;
        let frames = table.datum("$COUNTER_SPEC_PKTS").map_err(failed)?.id;
        let bytes = table.datum("$COUNTER_SPEC_BYTES").ok().map(|it| it.id);
        let wanted = match indexes {
            Some(indexes) => {
                let field = table.key("$COUNTER_INDEX").map_err(failed)?;
                let one = |index| TableEntry {
                    key: Some(TableKey {
                        fields: vec![codec::exact(&field, index as u128)],
                    }),
                    ..all_of(counter.id, true)
                };
                indexes.map(one).collect()
            }
            None => vec![all_of(counter.id, true)],
        };
        let found = self.elements(wanted, [Some(frames), bytes])?.into_iter();
        Ok(found
            .map(|(index, [frames, bytes])| (index, Count { frames, bytes }))
            .collect())
    }

    fn read_register(&mut self, name: &str) -> Result<Vec<u32>, Error> {
        let Some(register) = self.info.register(name) else {
            return Ok(Vec::new());
        };
        let mut cells =
            self.elements(vec![all_of(register.id, true)], [Some(register.value.id)])?;
        cells.sort_unstable();
        Ok(cells.into_iter().map(|(_, [value])| value as u32).collect())
    }

    fn clear_register(&mut self, name: &str, index: usize) -> Result<(), Error> {
        let missing = || {
            self.channel
                .error(format_args!("it has no register {name}"))
        };
        let register = self.info.register(name).ok_or_else(missing)?;
        let entry = TableEntry {
            table_id: register.id,
            key: Some(TableKey {
                fields: vec![codec::exact(&register.index, index as u128)],
            }),
            data: Some(TableData {
                action_id: 0,
                fields: vec![codec::datum(&register.value, 0)],
            }),
            ..TableEntry::default()
        };
        let verdict = self.update(ALL_PIPES, [(MODIFY, entry)])?.remove(0);
        verdict.map_err(|status| self.channel.failure(status))
    }

    fn set_group(&mut self, group: u16, ports: &[u16]) -> Result<(), Error> {
        self.set_multicast(group, ports)
    }
}
