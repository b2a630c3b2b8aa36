//! Entries of the driver's own tables, by the names that it publishes.

use std::fmt;

use tonic::{Code, Status};

use super::Client;
use super::codec::{datum, exact};
use super::info::Info;
use crate::channel::explain;
use crate::proto::bfrt::*;
use crate::schema::Field;
use crate::{Error, Refusal};

/// Where an entry is.
#[derive(Clone)]
pub struct Place {
    pub table: &'static str,
    pub key: Vec<(&'static str, u16)>,
    pub action: Option<&'static str>,
    pub pipe: u32,
}

pub enum Value {
    Number(u16),
    Bytes(Vec<u8>),
    Text(String),
    Flag(bool),
    Numbers(Vec<u32>),
    Flags(Vec<bool>),
}

impl Place {
    pub fn new(table: &'static str, key: &'static str, value: u16) -> Self {
        Self {
            table,
            key: vec![(key, value)],
            action: None,
            pipe: ALL_PIPES,
        }
    }

    pub fn refusal(&self, status: &Status) -> Error {
        Error::Refused(vec![Refusal::new(self.to_string(), explain(status))])
    }

    /// A field with no value is one to be read.
    fn encode<'a>(
        &self,
        info: &Info,
        data: impl Iterator<Item = (&'a str, Option<&'a Value>)>,
    ) -> Result<TableEntry, String> {
        let table = info.table(self.table)?;
        let key = |&(name, value): &(_, u16)| Ok(exact(&table.key(name)?, value.into()));
        let keys: Result<_, String> = self.key.iter().map(key).collect();
        let action = self.action.map(|name| table.action(name)).transpose()?;
        let field = |(name, value)| {
            let param = action.and_then(|action| action.param(name));
            Ok(encode(&param.map_or_else(|| table.datum(name), Ok)?, value))
        };
        Ok(TableEntry {
            table_id: table.id,
            key: Some(TableKey { fields: keys? }),
            data: Some(TableData {
                action_id: action.map_or(0, |action| action.id),
                fields: data.map(field).collect::<Result<_, String>>()?,
            }),
            ..TableEntry::default()
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.table)?;
        let mut keys = self.key.iter();
        keys.try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

fn encode(field: &Field, value: Option<&Value>) -> DataField {
    let mut out = DataField {
        field_id: field.id,
        ..DataField::default()
    };
    match value {
        None => {}
        Some(Value::Number(number)) => return datum(field, (*number).into()),
        Some(Value::Bytes(bytes)) => out.stream = Some(bytes.clone()),
        Some(Value::Text(text)) => out.str_val = Some(text.clone()),
        Some(Value::Flag(flag)) => out.bool_val = Some(*flag),
        Some(Value::Numbers(val)) => out.int_arr_val = Some(Numbers { val: val.clone() }),
        Some(Value::Flags(val)) => out.bool_arr_val = Some(Flags { val: val.clone() }),
    }
    out
}

impl Client {
    /// Sends one update of the given type, which the driver must take.
    pub(super) fn put(
        &self,
        r#type: i32,
        place: &Place,
        data: &[(&str, Value)],
    ) -> Result<(), Error> {
        self.offer(r#type, place, data)?
            .map_err(|status| place.refusal(&status))
    }

    /// Reads the named fields of an entry. The inner error is the driver's reason for having none.
    pub(super) fn get<const N: usize>(
        &self,
        place: &Place,
        names: [&str; N],
        from_hw: bool,
    ) -> Result<Result<[DataField; N], Status>, Error> {
        let wanted = place.encode(&self.info, names.into_iter().map(|name| (name, None)));
        let mut wanted = wanted.map_err(|cause| self.channel.error(cause))?;
        wanted.table_flags = Some(TableFlags { from_hw });
        let asked = wanted.data.clone().unwrap_or_default().fields;
        let given = match self.query(wanted)? {
            Ok(mut entries) => entries.pop().and_then(|it| it.data).unwrap_or_default(),
            Err(status) => return Ok(Err(status)),
        };
        let find = |asked: &DataField| given.fields.iter().find(|it| it.field_id == asked.field_id);
        let fields: Vec<_> = asked.iter().filter_map(find).cloned().collect();
        fields.try_into().map(Ok).map_err(|_| {
            self.channel
                .error(format_args!("it returned only part of {place}"))
        })
    }

    /// Makes a multicast group with one node, which has the group's number.
    pub(super) fn set_multicast(&self, group: u16, ports: &[u16]) -> Result<(), Error> {
        let ports = ports.iter().copied().map(u32::from).collect();
        self.insert_or_modify(
            &Place::new("$pre.node", "$MULTICAST_NODE_ID", group),
            &[
                ("$MULTICAST_RID", Value::Number(1)),
                ("$MULTICAST_LAG_ID", Value::Numbers(Vec::new())),
                ("$DEV_PORT", Value::Numbers(ports)),
            ],
        )?;
        self.insert_or_modify(
            &Place::new("$pre.mgid", "$MGID", group),
            &[
                ("$MULTICAST_NODE_ID", Value::Numbers(vec![group.into()])),
                ("$MULTICAST_NODE_L1_XID_VALID", Value::Flags(vec![false])),
                ("$MULTICAST_NODE_L1_XID", Value::Numbers(vec![0])),
            ],
        )
    }

    fn insert_or_modify(&self, place: &Place, data: &[(&str, Value)]) -> Result<(), Error> {
        match self.offer(INSERT, place, data)? {
            Err(status) if status.code() == Code::AlreadyExists => self.put(MODIFY, place, data),
            verdict => verdict.map_err(|status| place.refusal(&status)),
        }
    }

    fn offer(
        &self,
        r#type: i32,
        place: &Place,
        data: &[(&str, Value)],
    ) -> Result<Result<(), Status>, Error> {
        let data = data.iter().map(|(name, value)| (*name, Some(value)));
        let entry = place.encode(&self.info, data);
        let mut entry = entry.map_err(|cause| self.channel.error(cause))?;
        entry.data.take_if(|_| r#type == DELETE);
        Ok(self.update(place.pipe, [(r#type, entry)])?.remove(0))
    }
}
