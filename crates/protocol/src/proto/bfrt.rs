//! BF-RT, the gRPC interface of Tofino's driver.

use super::p4runtime::{Exact, Lpm, Range, Ternary};

pub const WRITE: &str = "/bfrt_proto.BfRuntime/Write";
pub const READ: &str = "/bfrt_proto.BfRuntime/Read";
pub const SET_PIPELINE: &str = "/bfrt_proto.BfRuntime/SetForwardingPipelineConfig";
pub const GET_PIPELINE: &str = "/bfrt_proto.BfRuntime/GetForwardingPipelineConfig";
pub const STREAM: &str = "/bfrt_proto.BfRuntime/StreamChannel";

pub const INSERT: i32 = 1;
pub const MODIFY: i32 = 2;
pub const DELETE: i32 = 4;

pub const VERIFY_AND_WARM_INIT_BEGIN_AND_END: i32 = 3;

pub const ALL_PIPES: u32 = 0xffff;
pub const BOTH_DIRECTIONS: u32 = 0xff;
pub const ALL_PARSERS: u32 = 0xff;

messages! {
    WriteRequest = "bfrt_proto.WriteRequest" {
        target: Target = 1 (message, required),
        client_id: u32 = 2 (uint32),
        updates: Vec<Update> = 3 (message, repeated),
        p4_name: String = 5 (string),
    }
    Hello = "bfrt_proto.StreamMessageRequest" {
        client_id: u32 = 1 (uint32),
    }
    ReadRequest = "bfrt_proto.ReadRequest" {
        target: Target = 1 (message, required),
        client_id: u32 = 2 (uint32),
        entities: Vec<Entity> = 3 (message, repeated),
        p4_name: String = 4 (string),
    }
    ReadResponse = "bfrt_proto.ReadResponse" {
        entities: Vec<Entity> = 1 (message, repeated),
    }
    Target = "bfrt_proto.TargetDevice" {
        device_id: u32 = 1 (uint32),
        pipe_id: u32 = 2 (uint32),
        direction: u32 = 3 (uint32),
        prsr_id: u32 = 4 (uint32),
    }
    Update = "bfrt_proto.Update" {
        r#type: i32 = 1 (int32),
        entity: Entity = 2 (message, required),
    }
    Entity = "bfrt_proto.Entity" {
        table_entry: Option<TableEntry> = 1 (message, optional),
        table_usage: Option<TableUsage> = 2 (message, optional),
    }
    TableUsage = "bfrt_proto.TableUsage" {
        table_id: u32 = 1 (uint32),
        usage: u32 = 2 (uint32),
    }
    TableEntry = "bfrt_proto.TableEntry" {
        table_id: u32 = 1 (uint32),
        key: Option<TableKey> = 2 (message, optional),
        data: Option<TableData> = 3 (message, optional),
        is_default_entry: bool = 4 (bool),
        table_flags: Option<TableFlags> = 9 (message, optional),
    }
    TableFlags = "bfrt_proto.TableFlags" {
        from_hw: bool = 1 (bool),
    }
    TableKey = "bfrt_proto.TableKey" {
        fields: Vec<KeyField> = 1 (message, repeated),
    }
    KeyField = "bfrt_proto.KeyField" {
        field_id: u32 = 1 (uint32),
        exact: Option<Exact> = 2 (message, optional),
        ternary: Option<Ternary> = 3 (message, optional),
        lpm: Option<Lpm> = 4 (message, optional),
        range: Option<Range> = 5 (message, optional),
        optional: Option<Optional> = 6 (message, optional),
    }
    Optional = "bfrt_proto.KeyField.Optional" {
        value: Vec<u8> = 1 (bytes),
        is_valid: bool = 2 (bool),
    }
    TableData = "bfrt_proto.TableData" {
        action_id: u32 = 1 (uint32),
        fields: Vec<DataField> = 2 (message, repeated),
    }
    DataField = "bfrt_proto.DataField" {
        field_id: u32 = 1 (uint32),
        stream: Option<Vec<u8>> = 2 (bytes, optional),
        str_val: Option<String> = 4 (string, optional),
        int_arr_val: Option<Numbers> = 5 (message, optional),
        bool_arr_val: Option<Flags> = 6 (message, optional),
        bool_val: Option<bool> = 8 (bool, optional),
    }
    Numbers = "bfrt_proto.DataField.IntArray" {
        val: Vec<u32> = 1 (uint32, repeated),
    }
    Flags = "bfrt_proto.DataField.BoolArray" {
        val: Vec<bool> = 1 (bool, repeated),
    }
    SetPipeline = "bfrt_proto.SetForwardingPipelineConfigRequest" {
        device_id: u32 = 1 (uint32),
        client_id: u32 = 2 (uint32),
        action: i32 = 3 (int32),
        base_path: String = 5 (string),
        config: Vec<Pipeline> = 6 (message, repeated),
    }
    GetPipeline = "bfrt_proto.GetForwardingPipelineConfigRequest" {
        device_id: u32 = 1 (uint32),
        client_id: u32 = 2 (uint32),
    }
    GotPipeline = "bfrt_proto.GetForwardingPipelineConfigResponse" {
        config: Vec<Pipeline> = 1 (message, repeated),
        non_p4_config: Option<FixedTables> = 2 (message, optional),
    }
    Pipeline = "bfrt_proto.ForwardingPipelineConfig" {
        p4_name: String = 1 (string),
        bfruntime_info: Vec<u8> = 2 (bytes),
        profiles: Vec<Profile> = 3 (message, repeated),
    }
    Profile = "bfrt_proto.ForwardingPipelineConfig.Profile" {
        profile_name: String = 1 (string),
        context: Vec<u8> = 2 (bytes),
        binary: Vec<u8> = 3 (bytes),
        pipe_scope: Vec<u32> = 4 (uint32, repeated),
    }
    FixedTables = "bfrt_proto.NonP4Config" {
        bfruntime_info: Vec<u8> = 1 (bytes),
    }
}

impl From<TableEntry> for Entity {
    fn from(entry: TableEntry) -> Self {
        Self {
            table_entry: Some(entry),
            table_usage: None,
        }
    }
}
