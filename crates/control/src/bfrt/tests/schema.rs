//! A program's `bfrt.json`, from the real compiler or in its likeness.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use planecrypt_compiler::Program;
use planecrypt_p4sim::{Key, MatchKind, Param, TableInfo};
use planecrypt_switch::Simulation;
use planecrypt_testkit::Process;
use serde_json::{Value, json};

/// The tables and counters that the simulator finds, for tests that are about something else.
pub fn imitation(program: &Program) -> Value {
    let switch = Simulation::generated(program).unwrap().switch;
    let field = |id: u32, name: &str, width: u32, kind: &str| json!({"id": id, "name": name, "match_type": kind, "type": {"width": width}});
    let table = |table: TableInfo<'_>| {
        let key =
            |(id, key): (_, &Key)| field(id, &key.name, key.width, &format!("{:?}", key.kind));
        let mut keys: Vec<_> = (1..).zip(table.keys).map(key).collect();
        if table.keys.iter().any(|key| key.kind != MatchKind::Exact) {
            keys.push(field(65537, "$MATCH_PRIORITY", 32, "Exact"));
        }
        let action = |(id, (name, params)): (u32, &(&str, &[Param]))| {
            let param = |(id, it): (_, &Param)| field(id, &it.name, it.width, "");
            json!({"id": id, "name": name, "data": (1..).zip(*params).map(param).collect::<Vec<_>>()})
        };
        json!({
            "name": format!("pipe.{}", table.name),
            "table_type": "MatchAction_Direct",
            "has_const_default_action": false,
            "key": keys,
            "action_specs": (1..).zip(&table.actions).map(action).collect::<Vec<_>>(),
        })
    };
    let counter = |(name, size)| {
        json!({
            "name": format!("pipe.{name}"),
            "table_type": "Counter",
            "size": size,
            "key": [field(1, "$COUNTER_INDEX", 32, "Exact")],
            "data": [{"singleton": field(1, "$COUNTER_SPEC_PKTS", 64, "")}],
        })
    };
    let tables = switch.tables().filter(|it| !it.is_const).map(table);
    let mut tables: Vec<_> = tables.chain(switch.counter_sizes().map(counter)).collect();
    for (id, table) in (100..).zip(&mut tables) {
        table["id"] = json!(id);
    }
    json!({"tables": tables})
}

/// Runs the compiler until it has written `bfrt.json`, which is minutes before it would end.
pub fn write_real(compiler: &Path, source: &Path, out: &Path) {
    let schema = out.join("bfrt.json");
    let mut command = Command::new(compiler);
    command.args("--target tofino --arch tna -D__TARGET_TOFINO__=1 --bf-rt-schema".split(' '));
    command.arg(&schema).arg("-o").arg(out.join("unfinished"));
    let mut running = Process::spawn(command.arg(source).stderr(Stdio::null()));
    loop {
        let has_ended = running.0.try_wait().unwrap().is_some();
        if fs::read(&schema)
            .is_ok_and(|json| serde_json::from_slice::<serde_json::Value>(&json).is_ok())
        {
            return;
        }
        assert!(!has_ended, "the compiler wrote no schema for {source:?}");
        thread::sleep(Duration::from_millis(100));
    }
}
