//! A stand-in for Tofino's driver. It reads `bfrt.json` with none of the client's code, and
//! refuses what that file does not allow.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::thread;

use planecrypt_compiler::{Entry, Match, Program};
use planecrypt_server::{answer, batch_result};
use planecrypt_switch::Simulation;
use serde_json::Value;
use tonic::Status;
use tonic::transport::server::TcpIncoming;

use super::chip::{self, Chip, Fields};
use crate::proto::bfrt::*;
use crate::proto::p4runtime::Exact;
use crate::proto::{number, rpc::Empty};

pub struct Driver {
    /// What the chip runs, whatever binary it is sent.
    program: Program,
    pub chip: Chip,
    pub pipeline: Option<Pipeline>,
    tables: Vec<Value>,
    entries: BTreeMap<(u32, Vec<u8>), TableEntry>,
    /// An Ascon program's two counts, in the third pipe. The other pipes have sealed nothing.
    pub sent: [u32; 2],
    /// How many times it has sent the whole compiled program back.
    pub downloads: usize,
    /// How many keys were written, or ports enabled, so that a key could leave by a cable.
    pub exposures: usize,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn by_id(all: &[Value], id: u32) -> &Value {
    all.iter()
        .find(|it| it["id"] == id)
        .expect("the id is in bfrt.json")
}

fn first_key(entry: &TableEntry) -> Option<u128> {
    number(&entry.key.as_ref()?.fields[0].exact.as_ref()?.value)
}

fn place(entry: &TableEntry) -> (u32, Vec<u8>) {
    let key = entry.key.as_ref().map(prost::Message::encode_to_vec);
    (entry.table_id, key.unwrap_or_default())
}

/// The name of a field of one of the driver's own tables.
fn field_name(table: &Value, id: u32) -> &str {
    let common = list(&table["data"]).iter().map(|it| &it["singleton"]);
    let mut all = common.chain(list(&table["action_specs"][0]["data"]));
    all.find(|it| it["id"] == id).unwrap()["name"]
        .as_str()
        .unwrap()
}

/// The number in `bytes`, which must be exactly as wide as `field`.
fn value(field: &Value, bytes: &[u8]) -> u128 {
    let width = field["type"]["width"].as_u64().unwrap_or(32);
    assert_eq!(bytes.len() as u64, width.div_ceil(8), "{field}");
    number(bytes).unwrap()
}

impl Driver {
    pub fn new(program: &Program) -> Self {
        let mut program = program.clone();
        program.entries.clear();
        Self {
            chip: Chip::of(program.spec.target),
            program,
            pipeline: None,
            tables: Vec::new(),
            entries: BTreeMap::new(),
            sent: [0; 2],
            downloads: 0,
            exposures: 0,
        }
    }

    /// Resets the chip, as a load does. Clients stay connected.
    pub fn reload(&mut self) {
        (self.entries, self.sent, self.chip.state) = Default::default();
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// The loaded pipeline.
    pub fn profile(&self) -> &Profile {
        &self.pipeline.as_ref().unwrap().profiles[0]
    }

    /// Whether there is a key, and a recirculation port by which frames would leave.
    fn is_exposed(&self) -> bool {
        let name = |id| by_id(&self.tables, id)["name"].as_str().unwrap();
        let mut ports = self.chip.state.ports.values();
        self.entries.keys().any(|(id, _)| name(*id).contains("key"))
            && ports.any(|port| port.is_enabled && !port.loops)
    }

    fn write_own(&mut self, how: (i32, u32), entry: TableEntry) -> Result<(), Status> {
        let table = by_id(&self.tables, entry.table_id);
        let part =
            |(key, given): (_, &KeyField)| value(key, &given.exact.as_ref().unwrap().value) as u16;
        let key = list(&table["key"])
            .iter()
            .zip(&entry.key.as_ref().unwrap().fields);
        let key: Vec<_> = key.map(part).collect();
        let fields = entry.data.unwrap_or_default().fields.into_iter();
        let fields: Fields = fields
            .map(|it| (field_name(table, it.field_id).into(), it))
            .collect();
        if let Some(burst) = self
            .chip
            .write(how, table["name"].as_str().unwrap(), &key, &fields)?
        {
            let simulation = self.simulation();
            self.chip.carry(burst, simulation);
        }
        Ok(())
    }

    fn write(&mut self, pipe: u32, update: Update) -> Result<(), Status> {
        let was_exposed = self.is_exposed();
        let entry = update.entity.table_entry.unwrap();
        let table = by_id(&self.tables, entry.table_id);
        let adds_key = update.r#type == INSERT && table["name"].as_str().unwrap().contains("key");
        if table["table_type"].is_null() {
            self.write_own((update.r#type, pipe), entry)?;
        } else {
            assert_eq!(pipe, 0xffff);
            self.write_entry(update.r#type, entry)?;
        }
        self.exposures += usize::from(self.is_exposed() && (adds_key || !was_exposed));
        Ok(())
    }

    fn write_entry(&mut self, r#type: i32, entry: TableEntry) -> Result<(), Status> {
        let table = by_id(&self.tables, entry.table_id);
        if table["table_type"] == "Register" {
            let (field, given) = (
                &table["data"][0]["singleton"],
                &entry.data.as_ref().unwrap().fields[0],
            );
            assert!(
                table["name"].as_str().unwrap().ends_with(".sent") && field["id"] == given.field_id
            );
            self.sent[first_key(&entry).unwrap() as usize] =
                value(field, given.stream.as_ref().unwrap()) as u32;
            return Ok(());
        }
        let key = place(&entry);
        assert_eq!(entry.is_default_entry, entry.key.is_none());
        assert!(r#type == MODIFY || !entry.is_default_entry);
        match (r#type, self.entries.contains_key(&key)) {
            (INSERT, true) => return Err(Status::already_exists("")),
            (MODIFY | DELETE, false) if !entry.is_default_entry => {
                return Err(Status::not_found(""));
            }
            (DELETE, _) => self.entries.remove(&key),
            _ => self.entries.insert(key, entry),
        };
        Ok(())
    }

    fn read(&mut self, wanted: Entity) -> Result<Vec<Entity>, Status> {
        if let Some(mut usage) = wanted.table_usage {
            let all = self.entries.values().filter(|it| !it.is_default_entry);
            usage.usage = all.filter(|it| it.table_id == usage.table_id).count() as u32;
            return Ok(vec![Entity {
                table_entry: None,
                table_usage: Some(usage),
            }]);
        }
        let mut wanted = wanted.table_entry.unwrap();
        let table = by_id(&self.tables, wanted.table_id);
        if table["table_type"].is_null() {
            let (name, at) = (table["name"].as_str().unwrap(), first_key(&wanted).unwrap());
            // The ports' counters are otherwise seconds old, and the generator's table refuses.
            assert_eq!(
                wanted.table_flags.as_ref().unwrap().from_hw,
                name == "$PORT_STAT"
            );
            for field in &mut wanted.data.as_mut().unwrap().fields {
                *field = DataField {
                    field_id: field.field_id,
                    ..self
                        .chip
                        .read(name, at as u16, field_name(table, field.field_id))?
                };
            }
            return Ok(vec![wanted.into()]);
        }
        match self.entries.get(&place(&wanted)) {
            _ if wanted.key.is_some() && table["table_type"] == "Counter" => {
                let index = first_key(&wanted).unwrap() as usize;
                Ok(vec![self.read_all(wanted.table_id).swap_remove(index)])
            }
            _ if wanted.key.is_none() && !wanted.is_default_entry => {
                Ok(self.read_all(wanted.table_id))
            }
            Some(entry) => Ok(vec![entry.clone().into()]),
            None if wanted.is_default_entry => {
                // Of the tables whose default we set, the last action is the program's default.
                let action = list(&table["action_specs"]).last().unwrap();
                wanted.data = Some(TableData {
                    action_id: action["id"].as_u64().unwrap() as u32,
                    fields: Vec::new(),
                });
                Ok(vec![wanted.into()])
            }
            None => Err(Status::not_found("Entry not found")),
        }
    }

    fn read_all(&self, id: u32) -> Vec<Entity> {
        let table = by_id(&self.tables, id);
        let cell = |index: u32| {
            let exact = Some(Exact {
                value: index.to_be_bytes().into(),
            });
            let key = KeyField {
                field_id: table["key"][0]["id"].as_u64().unwrap() as u32,
                exact,
                ..KeyField::default()
            };
            let field_id = table["data"][0]["singleton"]["id"].as_u64().unwrap() as u32;
            let values = match table["table_type"].as_str() {
                _ if table["name"].as_str().unwrap().ends_with(".unrouted") => {
                    vec![self.chip.state.unrouted.to_be_bytes().to_vec()]
                }
                Some("Counter") => vec![u64::from(index).to_be_bytes().to_vec()],
                _ => [0, 0, self.sent[index as usize], 0]
                    .map(|it| it.to_be_bytes().to_vec())
                    .into(),
            };
            let field = |bytes| DataField {
                field_id,
                stream: Some(bytes),
                ..DataField::default()
            };
            let data = Some(TableData {
                action_id: 0,
                fields: values.into_iter().map(field).collect(),
            });
            TableEntry {
                table_id: id,
                key: Some(TableKey { fields: vec![key] }),
                data,
                ..TableEntry::default()
            }
        };
        let entries: Vec<_> = match table["table_type"].as_str() {
            Some("Counter" | "Register") => (0..table["size"].as_u64().unwrap() as u32)
                .map(cell)
                .collect(),
            _ => self
                .entries
                .values()
                .filter(|entry| entry.table_id == id)
                .cloned()
                .collect(),
        };
        entries.into_iter().map(Entity::from).collect()
    }

    /// The program, with the entries of its tables.
    pub fn simulation(&self) -> Simulation {
        let mut simulation = Simulation::generated(&self.program).unwrap();
        // A priority is the last field of its key, and the simulator lets the earlier entry win.
        let mut entries: Vec<_> = self.entries.values().collect();
        entries
            .sort_by_key(|entry| number(&entry.key.as_ref()?.fields.last()?.exact.as_ref()?.value));
        for entry in entries {
            let (table, data) = (
                by_id(&self.tables, entry.table_id),
                entry.data.as_ref().unwrap(),
            );
            let name = table["name"]
                .as_str()
                .unwrap()
                .strip_prefix("pipe.")
                .unwrap();
            let mut matches = Vec::new();
            for key in list(&table["key"])
                .iter()
                .filter(|_| !entry.is_default_entry)
            {
                let given = entry
                    .key
                    .iter()
                    .flat_map(|it| &it.fields)
                    .find(|it| key["id"] == it.field_id)
                    .unwrap();
                matches.push(
                    match (key["match_type"].as_str(), &given.exact, &given.ternary) {
                        (Some("Exact"), Some(exact), None) => {
                            Match::Exact(value(key, &exact.value))
                        }
                        (Some("Ternary"), None, Some(it)) => Match::Ternary {
                            value: value(key, &it.value),
                            mask: value(key, &it.mask),
                        },
                        _ => panic!("the wrong kind of match for {key}"),
                    },
                );
                matches.pop_if(|_| key["name"] == "$MATCH_PRIORITY");
            }
            let action = by_id(list(&table["action_specs"]), data.action_id);
            assert!(if entry.is_default_entry {
                table["has_const_default_action"] == false
            } else {
                action["action_scope"] != "DefaultOnly"
            });
            let arg = |param: &Value| {
                value(
                    param,
                    data.fields
                        .iter()
                        .find(|it| param["id"] == it.field_id)
                        .unwrap()
                        .stream
                        .as_ref()
                        .unwrap(),
                )
            };
            let args = list(&action["data"]).iter().map(arg).collect();
            let action = action["name"]
                .as_str()
                .unwrap()
                .rsplit('.')
                .next()
                .unwrap()
                .to_owned();
            simulation
                .install(&Entry {
                    table: name.to_owned(),
                    matches,
                    action,
                    args,
                })
                .unwrap();
        }
        simulation
    }
}

/// Serves `driver` on a port of the loopback interface, for as long as the tests run.
pub fn serve(driver: Arc<Mutex<Driver>>) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let incoming = runtime
        .block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()) })
        .unwrap();
    let address = incoming.local_addr().unwrap().to_string();
    let service = tower::service_fn(move |request: tonic::codegen::http::Request<_>| {
        let driver = driver.clone();
        async move {
            let driver = || driver.lock().unwrap();
            let check = |name: &str| match &driver().pipeline {
                Some(pipeline) if pipeline.p4_name == name => Ok(()),
                _ => Err(Status::not_found("Unable to obtain BF_RT info")),
            };
            let write = |it: WriteRequest| {
                check(&it.p4_name)?;
                let mut verdicts: Vec<_> = it
                    .updates
                    .into_iter()
                    .map(|update| driver().write(it.target.pipe_id, update))
                    .collect();
                // The driver reports on no update after the last that failed.
                while verdicts.pop_if(|verdict| verdict.is_ok()).is_some() {}
                batch_result(verdicts).map(|it| vec![it])
            };
            let read = |it: ReadRequest| {
                check(&it.p4_name)?;
                assert_eq!(it.target.pipe_id, 0xffff);
                let mut entities = Vec::new();
                for wanted in it.entities {
                    match driver().read(wanted) {
                        Ok(found) => entities.extend(found),
                        Err(status) => return batch_result(vec![Err(status)]).map(|_| Vec::new()),
                    }
                }
                Ok(vec![ReadResponse { entities }])
            };
            let set = |mut it: SetPipeline| {
                let program: Value = serde_json::from_slice(&it.config[0].bfruntime_info).unwrap();
                let mut driver = driver();
                driver.tables =
                    [list(&program["tables"]), list(&chip::tables()["tables"])].concat();
                driver.pipeline = it.config.pop();
                driver.reload();
                Ok(vec![Empty {}])
            };
            let get = |_: GetPipeline| {
                driver().downloads += 1;
                let non_p4_config = Some(FixedTables {
                    bfruntime_info: chip::tables().to_string().into(),
                });
                Ok(vec![GotPipeline {
                    config: driver().pipeline.iter().cloned().collect(),
                    non_p4_config,
                }])
            };
            Ok::<_, Infallible>(match &*request.uri().path().to_owned() {
                WRITE => answer(request, write).await,
                READ => answer(request, read).await,
                SET_PIPELINE => answer(request, set).await,
                GET_PIPELINE => answer(request, get).await,
                _ => std::future::pending().await,
            })
        }
    });
    thread::spawn(move || {
        runtime.block_on(tonic::transport::Server::builder().serve_with_incoming(service, incoming))
    });
    address
}
