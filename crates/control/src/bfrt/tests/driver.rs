//! A stand-in for Tofino's driver. It reads `bfrt.json` with none of the client's code, and
//! refuses what that file does not allow.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::thread;

use planecrypt_compiler::{Entry, Match};
use planecrypt_switch::Simulation;
use serde_json::{Value, json};
use tonic::Status;
use tonic::transport::server::TcpIncoming;

use crate::proto::bfrt::*;
use crate::proto::p4runtime::Exact;
use crate::proto::{number, rpc::Empty};
use crate::server::{answer, batch_result};

#[derive(Default)]
pub struct Driver {
    pipeline: Option<Pipeline>,
    tables: Vec<Value>,
    entries: BTreeMap<(u32, Vec<u8>), TableEntry>,
    /// An Ascon program's two counts, in the third pipe. The other pipes have sealed nothing.
    pub sent: [u32; 2],
}

/// The driver's own tables are in no compiler's output; these have the names in its source.
fn fixed_tables() -> Value {
    let table = |id: u32, name: &str, key: &str, data: &[&str]| {
        let field = |(id, name)| json!({"id": id, "name": name, "match_type": "Exact", "type": {"type": "uint32"}});
        let data: Vec<_> = (1..)
            .zip(data.iter().copied())
            .map(|it| json!({"singleton": field(it)}))
            .collect();
        json!({"id": id, "name": name, "key": [field((1, key))], "data": data})
    };
    json!({"tables": [
        table(1, "$PORT", "$DEV_PORT", &["$SPEED", "$FEC", "$LOOPBACK_MODE", "$PORT_ENABLE"]),
        table(2, "tf1.pktgen.port_cfg", "dev_port", &["recirculation_enable"]),
        table(3, "$pre.node", "$MULTICAST_NODE_ID", &["$MULTICAST_RID", "$MULTICAST_LAG_ID", "$DEV_PORT"]),
        table(4, "$pre.mgid", "$MGID", &["$MULTICAST_NODE_ID", "$MULTICAST_NODE_L1_XID_VALID", "$MULTICAST_NODE_L1_XID"]),
    ]})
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

/// The number in `bytes`, which must be exactly as wide as `field`.
fn value(field: &Value, bytes: &[u8]) -> u128 {
    let width = field["type"]["width"].as_u64().unwrap_or(32);
    assert_eq!(bytes.len() as u64, width.div_ceil(8), "{field}");
    number(bytes).unwrap()
}

impl Driver {
    /// The loaded pipeline.
    pub fn profile(&self) -> &Profile {
        &self.pipeline.as_ref().unwrap().profiles[0]
    }

    /// The table and the key of each entry in the driver's own tables.
    pub fn settings(&self) -> Vec<(u32, u128)> {
        let own = self.entries.values().filter(|entry| entry.table_id <= 4);
        own.map(|entry| (entry.table_id, first_key(entry).unwrap()))
            .collect()
    }

    fn write(&mut self, Update { r#type, entity }: Update) -> Result<(), Status> {
        let entry = entity.table_entry;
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
        let key = (
            entry.table_id,
            entry
                .key
                .as_ref()
                .map(prost::Message::encode_to_vec)
                .unwrap_or_default(),
        );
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

    fn read(&self, id: u32) -> Vec<Entity> {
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
        entries
            .into_iter()
            .map(|table_entry| Entity { table_entry })
            .collect()
    }

    /// Gives the simulator the entries of the program's tables.
    pub fn copy_to(&self, simulation: &mut Simulation) {
        // A priority is the last field of its key, and the simulator lets the earlier entry win.
        let mut entries: Vec<_> = self.entries.values().collect();
        entries
            .sort_by_key(|entry| number(&entry.key.as_ref()?.fields.last()?.exact.as_ref()?.value));
        for entry in entries {
            let (table, data) = (
                by_id(&self.tables, entry.table_id),
                entry.data.as_ref().unwrap(),
            );
            let Some(name) = table["name"].as_str().unwrap().strip_prefix("pipe.") else {
                continue;
            };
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
            let check = |name: &str, target: &Target| {
                assert_eq!(
                    (name, target.pipe_id),
                    (&*driver().pipeline.as_ref().unwrap().p4_name, 0xffff)
                );
            };
            let write = |it: WriteRequest| {
                check(&it.p4_name, &it.target);
                let mut verdicts: Vec<_> = it
                    .updates
                    .into_iter()
                    .map(|update| driver().write(update))
                    .collect();
                // The driver reports on no update after the last that failed.
                while verdicts.pop_if(|verdict| verdict.is_ok()).is_some() {}
                batch_result(verdicts).map(|it| vec![it])
            };
            let read = |it: ReadRequest| {
                check(&it.p4_name, &it.target);
                Ok(vec![ReadResponse {
                    entities: driver().read(it.entities[0].table_entry.table_id),
                }])
            };
            let set = |mut it: SetPipeline| {
                let program: Value = serde_json::from_slice(&it.config[0].bfruntime_info).unwrap();
                let tables = [list(&program["tables"]), list(&fixed_tables()["tables"])].concat();
                *driver() = Driver {
                    pipeline: it.config.pop(),
                    tables,
                    ..Driver::default()
                };
                Ok(vec![Empty {}])
            };
            let get = |_: GetPipeline| {
                let non_p4_config = Some(FixedTables {
                    bfruntime_info: fixed_tables().to_string().into(),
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
