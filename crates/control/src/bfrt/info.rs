//! `bfrt.json`: the tables of a program, or of the driver itself.

use planecrypt_p4sim::MatchKind;
use serde::Deserialize;

use crate::schema::{self, Counter, Field, Schema, names};

const PRIORITY: &str = "$MATCH_PRIORITY";

#[derive(Default, Deserialize)]
pub struct Info {
    tables: Vec<Table>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Table {
    pub id: u32,
    name: String,
    table_type: String,
    size: i64,
    key: Vec<Item>,
    action_specs: Vec<Action>,
    data: Vec<Datum>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Action {
    pub id: u32,
    name: String,
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Datum {
    singleton: Option<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    id: u32,
    name: String,
    match_type: String,
    r#type: Type,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Type {
    r#type: String,
    width: Option<u32>,
}

/// A register of one field.
pub struct Register {
    pub id: u32,
    pub index: Field,
    pub value: Field,
}

impl Info {
    pub fn parse<'a>(files: impl Iterator<Item = &'a [u8]>) -> Result<Self, String> {
        let mut all = Self::default();
        for json in files.filter(|json| !json.is_empty()) {
            let info: Self = serde_json::from_slice(json)
                .map_err(|error| format!("its bfrt.json is damaged: {error}"))?;
            all.tables.extend(info.tables);
        }
        Ok(all)
    }

    pub fn schema(&self) -> Schema {
        let of_type = |kind: &'static str| {
            self.tables
                .iter()
                .filter(move |table| table.table_type == kind)
        };
        let counter = |table: &Table| Counter {
            id: table.id,
            name: table.name.clone(),
            size: table.size.try_into().unwrap_or(0),
        };
        Schema {
            tables: of_type("MatchAction_Direct")
                .filter_map(Table::schema)
                .collect(),
            counters: of_type("Counter").map(counter).collect(),
        }
    }

    pub fn table(&self, name: &str) -> Result<&Table, String> {
        let found = self.tables.iter().find(|table| names(name, &table.name));
        found.ok_or_else(|| format!("its driver has no table {name}"))
    }

    pub fn register(&self, name: &str) -> Option<Register> {
        let table = self
            .table(name)
            .ok()
            .filter(|it| it.table_type == "Register")?;
        Some(Register {
            id: table.id,
            index: table.key("$REGISTER_INDEX").ok()?,
            value: table.data.first()?.singleton.as_ref()?.field(),
        })
    }

    /// BF-RT makes an entry's priority a part of its key.
    pub fn priority_field(&self, table_id: u32) -> Option<Field> {
        self.tables
            .iter()
            .find(|table| table.id == table_id)?
            .key(PRIORITY)
            .ok()
    }
}

impl Table {
    pub fn key(&self, name: &str) -> Result<Field, String> {
        self.find(name, self.key.iter())
    }

    pub fn datum(&self, name: &str) -> Result<Field, String> {
        self.find(
            name,
            self.data
                .iter()
                .filter_map(|datum| datum.singleton.as_ref()),
        )
    }

    pub fn action(&self, name: &str) -> Result<&Action, String> {
        let found = self.action_specs.iter().find(|action| action.name == name);
        found.ok_or_else(|| format!("its table {} has no action {name}", self.name))
    }

    fn find<'a>(
        &self,
        name: &str,
        mut items: impl Iterator<Item = &'a Item>,
    ) -> Result<Field, String> {
        let found = items.find(|item| item.name == name);
        found
            .map(Item::field)
            .ok_or_else(|| format!("its table {} has no field {name}", self.name))
    }

    fn schema(&self) -> Option<schema::Table> {
        let keys = self.key.iter().filter(|key| key.name != PRIORITY);
        let action = |action: &Action| schema::Action {
            id: action.id,
            name: action.name.clone(),
            params: action.data.iter().map(Item::field).collect(),
        };
        Some(schema::Table {
            id: self.id,
            name: self.name.clone(),
            keys: keys
                .map(|key| Some((key.field(), key.kind()?)))
                .collect::<Option<_>>()?,
            actions: self.action_specs.iter().map(action).collect(),
        })
    }
}

impl Action {
    pub fn param(&self, name: &str) -> Option<Field> {
        self.data.iter().find(|it| it.name == name).map(Item::field)
    }
}

impl Item {
    fn field(&self) -> Field {
        let named = || self.r#type.r#type.strip_prefix("uint")?.parse().ok();
        Field {
            id: self.id,
            name: self.name.clone(),
            width: self.r#type.width.or_else(named).unwrap_or(1),
        }
    }

    fn kind(&self) -> Option<MatchKind> {
        Some(match &*self.match_type {
            "Exact" => MatchKind::Exact,
            "Ternary" => MatchKind::Ternary,
            "LPM" => MatchKind::Lpm,
            "Range" => MatchKind::Range,
            "Optional" => MatchKind::Optional,
            _ => return None,
        })
    }
}
