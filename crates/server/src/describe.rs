//! Writes the P4Info of a program, so that a user of the simulator needs no compiler.

use planecrypt_p4sim::{self as p4sim, Switch, TableInfo};
use planecrypt_protocol::codec::MATCH_KINDS;
use planecrypt_protocol::proto::p4info::*;
use planecrypt_protocol::schema::names;

/// The size that the compiler gives a table which states none.
const DEFAULT_SIZE: usize = 1024;

/// Describes the counters, and the tables whose entries are not constant.
pub fn p4info(name: &str, switch: &Switch) -> P4Info {
    let arch = match switch.program().target() {
        p4sim::Architecture::Tofino => "tna",
        p4sim::Architecture::Tofino2 => "t2na",
        p4sim::Architecture::V1model => "v1model",
    };
    let pkg_info = Some(PkgInfo {
        name: name.to_owned(),
        arch: arch.to_owned(),
    });
    let mut info = P4Info {
        pkg_info,
        ..P4Info::default()
    };
    for table in switch.tables().filter(|table| !table.is_const) {
        add_table(&mut info, &table);
    }
    for (name, size) in switch.counter_sizes() {
        info.counters.push(Counter {
            preamble: preamble(COUNTER_IDS, info.counters.len(), name),
            spec: Some(CounterSpec {
                unit: PACKETS_AND_BYTES,
            }),
            size: size as i64,
        });
    }
    shorten_aliases(info.tables.iter_mut().map(|it| &mut it.preamble).collect());
    shorten_aliases(info.actions.iter_mut().map(|it| &mut it.preamble).collect());
    shorten_aliases(
        info.counters
            .iter_mut()
            .map(|it| &mut it.preamble)
            .collect(),
    );
    info
}

fn add_table(info: &mut P4Info, table: &TableInfo<'_>) {
    let mut action_refs = Vec::new();
    for &(name, params) in &table.actions {
        let known = info
            .actions
            .iter()
            .position(|action| action.preamble.name == name);
        let at = known.unwrap_or_else(|| {
            let param = |(id, param): (u32, &p4sim::Param)| Param {
                id,
                name: param.name.clone(),
                bitwidth: param.width as i32,
            };
            let preamble = preamble(ACTION_IDS, info.actions.len(), name);
            info.actions.push(Action {
                preamble,
                params: (1..).zip(params).map(param).collect(),
            });
            info.actions.len() - 1
        });
        action_refs.push(ActionRef {
            id: info.actions[at].preamble.id,
        });
    }
    let field = |(id, key): (u32, &p4sim::Key)| MatchField {
        id,
        name: key.alias.as_ref().unwrap_or(&key.name).clone(),
        bitwidth: key.width as i32,
        match_type: MATCH_KINDS
            .iter()
            .find(|(kind, _)| *kind == key.kind)
            .map_or(0, |(_, code)| *code),
    };
    info.tables.push(Table {
        preamble: preamble(TABLE_IDS, info.tables.len(), table.name),
        match_fields: (1..).zip(table.keys).map(field).collect(),
        action_refs,
        size: table.size.unwrap_or(DEFAULT_SIZE) as i64,
    });
}

fn preamble(ids: u32, position: usize, name: &str) -> Preamble {
    Preamble {
        id: ids + position as u32 + 1,
        name: name.to_owned(),
        alias: name.to_owned(),
    }
}

/// Makes each alias the shortest ending of its name that fits no other.
fn shorten_aliases(preambles: Vec<&mut Preamble>) {
    let all: Vec<String> = preambles.iter().map(|it| it.name.clone()).collect();
    for (preamble, name) in preambles.into_iter().zip(&all) {
        let mut endings = name.rmatch_indices('.').map(|(dot, _)| &name[dot + 1..]);
        if let Some(ending) =
            endings.find(|ending| all.iter().filter(|full| names(ending, full)).count() == 1)
        {
            ending.clone_into(&mut preamble.alias);
        }
    }
}
