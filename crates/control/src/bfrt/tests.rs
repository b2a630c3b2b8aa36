//! Holds our BF-RT requests to the real compiler's `bfrt.json`.
//!
//! A stand-in for the driver reads that file with none of the client's code, refuses what the
//! file does not allow, and hands the rest to the simulator, on which a trial must then pass.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use planecrypt_compiler::{Entry, Match, Spec, Target as Chip, generate};
use planecrypt_engine::Secret;
use planecrypt_p4sim::Switch;
use planecrypt_switch::{Simulation, write_program};
use planecrypt_testkit::{Process, program};
use serde_json::{Value, json};
use tonic::Status;
use tonic::transport::server::TcpIncoming;

use crate::proto::bfrt::*;
use crate::proto::p4runtime::Exact;
use crate::proto::{number, rpc::Empty};
use crate::server::{answer, batch_result};
use crate::{Deployment, Endpoint, Plan, Protocol, Trial};

#[derive(Default)]
struct Driver {
    pipeline: Option<Pipeline>,
    tables: Vec<Value>,
    entries: BTreeMap<(u32, Vec<u8>), TableEntry>,
}

/// The driver's own tables are in no compiler's output; these have the names that its users use.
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

/// The number in `bytes`, which must be exactly as wide as `field`.
fn value(field: &Value, bytes: &[u8]) -> u128 {
    let width = field["type"]["width"].as_u64().unwrap_or(32);
    assert_eq!(bytes.len() as u64, width.div_ceil(8), "{field}");
    number(bytes).unwrap()
}

impl Driver {
    fn write(&mut self, Update { r#type, entity }: Update) -> Result<(), Status> {
        let entry = entity.table_entry;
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
            let frames = DataField {
                field_id,
                stream: Some(u64::from(index).to_be_bytes().into()),
                ..DataField::default()
            };
            let data = Some(TableData {
                action_id: 0,
                fields: vec![frames],
            });
            TableEntry {
                table_id: id,
                key: Some(TableKey { fields: vec![key] }),
                data,
                ..TableEntry::default()
            }
        };
        let entries: Vec<_> = match table["table_type"].as_str() {
            Some("Counter") => (0..table["size"].as_u64().unwrap() as u32)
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
    fn copy_to(&self, simulation: &mut Simulation) {
        for entry in self.entries.values() {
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
fn serve(driver: Arc<Mutex<Driver>>) -> String {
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
                batch_result(
                    it.updates
                        .into_iter()
                        .map(|update| driver().write(update))
                        .collect(),
                )
                .map(|it| vec![it])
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
                    entries: BTreeMap::new(),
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

/// Runs the compiler until it has written `bfrt.json`, which is minutes before it would end.
fn write_schema(compiler: &Path, source: &Path, out: &Path) {
    let schema = out.join("bfrt.json");
    let mut command = Command::new(compiler);
    command
        .args([
            "--target",
            "tofino",
            "--arch",
            "tna",
            "-D__TARGET_TOFINO__=1",
            "--bf-rt-schema",
        ])
        .arg(&schema);
    let mut running = Process::spawn(
        command
            .arg("-o")
            .arg(out.join("unfinished"))
            .arg(source)
            .stderr(Stdio::null()),
    );
    loop {
        let has_ended = running.0.try_wait().unwrap().is_some();
        if fs::read(&schema).is_ok_and(|json| serde_json::from_slice::<Value>(&json).is_ok()) {
            return;
        }
        assert!(!has_ended, "the compiler wrote no schema for {source:?}");
        thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn requests_fit_the_compiler_s_schema_and_make_the_program_work() {
    let Some(compiler) = program("p4c-barefoot") else {
        return;
    };
    for name in ["chacha20", "attest"] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let mut spec = Spec::new(name.parse().unwrap(), Chip::Tofino);
        spec.recirculation_ports = vec![68, 64, 16];
        let mut program = generate(&spec).unwrap();
        write_program(&program, folder.path()).unwrap();
        fs::create_dir_all(path("compiled/pipe")).unwrap();
        write_schema(&compiler, &path(&program.main().path), &path("compiled"));
        fs::write(path("compiled/pipe/context.json"), "the context").unwrap();
        fs::write(path("compiled/pipe/tofino.bin"), "the binary").unwrap();

        let driver = Arc::<Mutex<Driver>>::default();
        let mut plan = Plan::new(Endpoint::new(Protocol::BfRt, serve(driver.clone())));
        (plan.compiled, plan.groups) = (Some(path("compiled")), [(1, vec![8, 9])].into());
        let mut deployment = Deployment::load(folder.path(), plan).unwrap();
        if name != "attest" {
            planecrypt_io::keyfile::create(path("key"), &Secret::new(&[7; 32])).unwrap();
            let id = deployment.add_key(&path("key")).unwrap();
            assert_ne!(deployment.status().unwrap().keys, Some(0));
            deployment.remove_keys(&[id]).unwrap();
            assert_eq!(deployment.status().unwrap().keys, Some(0));
        }
        // The stand-in's counters hold their own indexes, in ingress and again in egress.
        assert_eq!(
            deployment.status().unwrap().drops[program.report.drop_reasons[3]],
            6
        );

        let trial = Trial::new(&deployment).unwrap();
        let mut switch = deployment.connect().unwrap();
        switch.overlay(&trial.entries).unwrap();
        let mut route = Entry {
            table: "forward".into(),
            matches: Vec::new(),
            action: "discard".into(),
            args: Vec::new(),
        };
        route.matches = vec![Match::Exact(300), Match::Any];
        switch.install(&[route]).unwrap();

        let driver = driver.lock().unwrap();
        let profile = &driver.pipeline.as_ref().unwrap().profiles[0];
        assert_eq!(
            (&*profile.profile_name, &*profile.binary),
            ("pipe", &b"the binary"[..])
        );
        let ports = driver.entries.values().filter(|entry| entry.table_id <= 4);
        let key = |entry: &TableEntry| number(&entry.key.as_ref()?.fields[0].exact.as_ref()?.value);
        let set: Vec<_> = ports
            .map(|entry| (entry.table_id, key(entry).unwrap()))
            .collect();
        assert_eq!(set, [(1, 16), (2, 64), (3, 1), (4, 1)]);

        program.entries.clear();
        let mut simulation = Simulation::generated(&program).unwrap();
        driver.copy_to(&mut simulation);
        passes(&trial, &mut simulation.switch);
    }
}

fn passes(trial: &Trial, switch: &mut Switch) {
    for probe in &trial.probes {
        let mut outcome = switch.process(8, probe.frame()).unwrap();
        assert!(probe.accepts(outcome.frames.pop().map(|frame| frame.bytes).as_deref()));
    }
}
