//! P4Info: what a program lets a controller see.

pub const EXACT: i32 = 2;
pub const LPM: i32 = 3;
pub const TERNARY: i32 = 4;
pub const RANGE: i32 = 5;
pub const OPTIONAL: i32 = 6;

/// The top byte of an id says what kind of object it names.
pub const ACTION_IDS: u32 = 0x01 << 24;
pub const TABLE_IDS: u32 = 0x02 << 24;
pub const COUNTER_IDS: u32 = 0x12 << 24;

pub const PACKETS_AND_BYTES: i32 = 3;

messages! {
    P4Info = "p4.config.v1.P4Info" {
        pkg_info: Option<PkgInfo> = 1 (message, optional),
        tables: Vec<Table> = 2 (message, repeated),
        actions: Vec<Action> = 3 (message, repeated),
        counters: Vec<Counter> = 5 (message, repeated),
    }
    PkgInfo = "p4.config.v1.PkgInfo" {
        name: String = 1 (string),
        arch: String = 5 (string),
    }
    Preamble = "p4.config.v1.Preamble" {
        id: u32 = 1 (uint32),
        name: String = 2 (string),
        alias: String = 3 (string),
    }
    Table = "p4.config.v1.Table" {
        preamble: Preamble = 1 (message, required),
        match_fields: Vec<MatchField> = 2 (message, repeated),
        action_refs: Vec<ActionRef> = 3 (message, repeated),
        size: i64 = 8 (int64),
    }
    MatchField = "p4.config.v1.MatchField" {
        id: u32 = 1 (uint32),
        name: String = 2 (string),
        bitwidth: i32 = 4 (int32),
        match_type: i32 = 5 (int32),
    }
    ActionRef = "p4.config.v1.ActionRef" {
        id: u32 = 1 (uint32),
    }
    Action = "p4.config.v1.Action" {
        preamble: Preamble = 1 (message, required),
        params: Vec<Param> = 2 (message, repeated),
    }
    Param = "p4.config.v1.Action.Param" {
        id: u32 = 1 (uint32),
        name: String = 2 (string),
        bitwidth: i32 = 4 (int32),
    }
    Counter = "p4.config.v1.Counter" {
        preamble: Preamble = 1 (message, required),
        spec: Option<CounterSpec> = 2 (message, optional),
        size: i64 = 3 (int64),
    }
    CounterSpec = "p4.config.v1.CounterSpec" {
        unit: i32 = 1 (int32),
    }
}
