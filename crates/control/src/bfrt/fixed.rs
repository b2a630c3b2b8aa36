//! Entries for the driver's own tables: ports and multicast groups.

use std::fmt;

use planecrypt_compiler::Target;

use super::codec::{datum, exact};
use super::info::Info;
use crate::proto::bfrt::{DataField, Flags, Numbers, TableData, TableEntry, TableKey};

/// An entry, by the names that the driver publishes.
pub struct Setting {
    table: &'static str,
    key: (&'static str, u16),
    data: Vec<(&'static str, Value)>,
}

enum Value {
    Number(u16),
    Text(String),
    Flag(bool),
    Numbers(Vec<u32>),
    Flags(Vec<bool>),
}

/// What makes `port` recirculate, unless it does so from the start.
pub fn recirculation(chip: Target, port: u16, gbps: u32) -> Option<Setting> {
    let fec = if gbps > 100 {
        "BF_FEC_TYP_REED_SOLOMON"
    } else {
        "BF_FEC_TYP_NONE"
    };
    match (chip, port % 128) {
        (Target::Tofino, 68) | (Target::Tofino2, 6) => None,
        (Target::Tofino, 64..=71) | (Target::Tofino2, 0..=7) => Some(Setting {
            table: "pktgen.port_cfg",
            key: ("dev_port", port),
            data: vec![("recirculation_enable", Value::Flag(true))],
        }),
        _ => Some(Setting {
            table: "$PORT",
            key: ("$DEV_PORT", port),
            data: vec![
                ("$SPEED", Value::Text(format!("BF_SPEED_{gbps}G"))),
                ("$FEC", Value::Text(fec.into())),
                ("$LOOPBACK_MODE", Value::Text("BF_LPBK_MAC_NEAR".into())),
                ("$PORT_ENABLE", Value::Flag(true)),
            ],
        }),
    }
}

/// A multicast group with one node, which has the group's number.
pub fn group(group: u16, ports: &[u16]) -> [Setting; 2] {
    let node = Setting {
        table: "$pre.node",
        key: ("$MULTICAST_NODE_ID", group),
        data: vec![
            ("$MULTICAST_RID", Value::Number(1)),
            ("$MULTICAST_LAG_ID", Value::Numbers(Vec::new())),
            (
                "$DEV_PORT",
                Value::Numbers(ports.iter().copied().map(u32::from).collect()),
            ),
        ],
    };
    let data = vec![
        ("$MULTICAST_NODE_ID", Value::Numbers(vec![group.into()])),
        ("$MULTICAST_NODE_L1_XID_VALID", Value::Flags(vec![false])),
        ("$MULTICAST_NODE_L1_XID", Value::Numbers(vec![0])),
    ];
    [
        node,
        Setting {
            table: "$pre.mgid",
            key: ("$MGID", group),
            data,
        },
    ]
}

impl Setting {
    pub fn encode(&self, info: &Info) -> Result<TableEntry, String> {
        let table = info.table(self.table)?;
        let mut fields = Vec::new();
        for (name, value) in &self.data {
            let field = table.datum(name)?;
            let blank = DataField {
                field_id: field.id,
                ..DataField::default()
            };
            fields.push(match value {
                Value::Number(number) => datum(&field, (*number).into()),
                Value::Text(text) => DataField {
                    str_val: Some(text.clone()),
                    ..blank
                },
                Value::Flag(flag) => DataField {
                    bool_val: Some(*flag),
                    ..blank
                },
                Value::Numbers(val) => DataField {
                    int_arr_val: Some(Numbers { val: val.clone() }),
                    ..blank
                },
                Value::Flags(val) => DataField {
                    bool_arr_val: Some(Flags { val: val.clone() }),
                    ..blank
                },
            });
        }
        Ok(TableEntry {
            table_id: table.id,
            key: Some(TableKey {
                fields: vec![exact(&table.key(self.key.0)?, self.key.1.into())],
            }),
            data: Some(TableData {
                action_id: 0,
                fields,
            }),
            ..TableEntry::default()
        })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}={}", self.table, self.key.0, self.key.1)
    }
}
