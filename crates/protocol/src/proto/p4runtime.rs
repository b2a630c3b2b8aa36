//! P4Runtime 1.4.

use super::rpc::Status;

pub const WRITE: &str = "/p4.v1.P4Runtime/Write";
pub const READ: &str = "/p4.v1.P4Runtime/Read";
pub const SET_PIPELINE: &str = "/p4.v1.P4Runtime/SetForwardingPipelineConfig";
pub const GET_PIPELINE: &str = "/p4.v1.P4Runtime/GetForwardingPipelineConfig";
pub const STREAM: &str = "/p4.v1.P4Runtime/StreamChannel";
pub const CAPABILITIES: &str = "/p4.v1.P4Runtime/Capabilities";

/// The port of packet-in and packet-out, unless the user names another.
pub const CPU_PORT: u16 = 255;

pub const INSERT: i32 = 1;
pub const MODIFY: i32 = 2;
pub const DELETE: i32 = 3;

pub const VERIFY: i32 = 1;
pub const VERIFY_AND_COMMIT: i32 = 3;

pub const ALL: i32 = 0;
pub const P4INFO_AND_COOKIE: i32 = 2;
pub const DEVICE_CONFIG_AND_COOKIE: i32 = 3;

messages! {
    WriteRequest = "p4.v1.WriteRequest" {
        device_id: u64 = 1 (uint64),
        election_id: Option<Uint128> = 3 (message, optional),
        updates: Vec<Update> = 4 (message, repeated),
        atomicity: i32 = 5 (int32),
        role: String = 6 (string),
    }
    Update = "p4.v1.Update" {
        r#type: i32 = 1 (int32),
        entity: Entity = 2 (message, required),
    }
    ReadRequest = "p4.v1.ReadRequest" {
        device_id: u64 = 1 (uint64),
        entities: Vec<Entity> = 2 (message, repeated),
    }
    ReadResponse = "p4.v1.ReadResponse" {
        entities: Vec<Entity> = 1 (message, repeated),
    }
    Entity = "p4.v1.Entity" {
        table_entry: Option<TableEntry> = 2 (message, optional),
        counter_entry: Option<CounterEntry> = 7 (message, optional),
        packet_replication_engine_entry: Option<Replication> = 9 (message, optional),
    }
    TableEntry = "p4.v1.TableEntry" {
        table_id: u32 = 1 (uint32),
        r#match: Vec<FieldMatch> = 2 (message, repeated),
        action: Option<TableAction> = 3 (message, optional),
        priority: i32 = 4 (int32),
        controller_metadata: u64 = 5 (uint64),
        is_default_action: bool = 8 (bool),
        metadata: Vec<u8> = 11 (bytes),
    }
    FieldMatch = "p4.v1.FieldMatch" {
        field_id: u32 = 1 (uint32),
        exact: Option<Exact> = 2 (message, optional),
        ternary: Option<Ternary> = 3 (message, optional),
        lpm: Option<Lpm> = 4 (message, optional),
        range: Option<Range> = 6 (message, optional),
        optional: Option<Exact> = 7 (message, optional),
    }
    Exact = "p4.v1.FieldMatch.Exact p4.v1.FieldMatch.Optional bfrt_proto.KeyField.Exact" {
        value: Vec<u8> = 1 (bytes),
    }
    Ternary = "p4.v1.FieldMatch.Ternary bfrt_proto.KeyField.Ternary" {
        value: Vec<u8> = 1 (bytes),
        mask: Vec<u8> = 2 (bytes),
    }
    Lpm = "p4.v1.FieldMatch.LPM bfrt_proto.KeyField.LPM" {
        value: Vec<u8> = 1 (bytes),
        prefix_len: i32 = 2 (int32),
    }
    Range = "p4.v1.FieldMatch.Range bfrt_proto.KeyField.Range" {
        low: Vec<u8> = 1 (bytes),
        high: Vec<u8> = 2 (bytes),
    }
    TableAction = "p4.v1.TableAction" {
        action: Option<Action> = 1 (message, optional),
    }
    Action = "p4.v1.Action" {
        action_id: u32 = 1 (uint32),
        params: Vec<Param> = 4 (message, repeated),
    }
    Param = "p4.v1.Action.Param" {
        param_id: u32 = 2 (uint32),
        value: Vec<u8> = 3 (bytes),
    }
    CounterEntry = "p4.v1.CounterEntry" {
        counter_id: u32 = 1 (uint32),
        index: Option<Index> = 2 (message, optional),
        data: Option<CounterData> = 3 (message, optional),
    }
    Index = "p4.v1.Index" {
        index: i64 = 1 (int64),
    }
    CounterData = "p4.v1.CounterData" {
        byte_count: i64 = 1 (int64),
        packet_count: i64 = 2 (int64),
    }
    Replication = "p4.v1.PacketReplicationEngineEntry" {
        multicast_group_entry: Option<MulticastGroup> = 1 (message, optional),
    }
    MulticastGroup = "p4.v1.MulticastGroupEntry" {
        multicast_group_id: u32 = 1 (uint32),
        replicas: Vec<Replica> = 2 (message, repeated),
    }
    Replica = "p4.v1.Replica" {
        egress_port: Option<u32> = 1 (uint32, optional),
        instance: u32 = 2 (uint32),
        port: Option<Vec<u8>> = 3 (bytes, optional),
    }
    StreamMessage = "p4.v1.StreamMessageRequest p4.v1.StreamMessageResponse" {
        arbitration: Option<Arbitration> = 1 (message, optional),
        packet: Option<Packet> = 2 (message, optional),
    }
    Packet = "p4.v1.PacketOut p4.v1.PacketIn" {
        payload: Vec<u8> = 1 (bytes),
    }
    Arbitration = "p4.v1.MasterArbitrationUpdate" {
        device_id: u64 = 1 (uint64),
        role: Option<Role> = 2 (message, optional),
        election_id: Option<Uint128> = 3 (message, optional),
        status: Option<Status> = 4 (message, optional),
    }
    Role = "p4.v1.Role" {
        name: String = 3 (string),
    }
    Uint128 = "p4.v1.Uint128" {
        high: u64 = 1 (uint64),
        low: u64 = 2 (uint64),
    }
    SetPipeline = "p4.v1.SetForwardingPipelineConfigRequest" {
        device_id: u64 = 1 (uint64),
        election_id: Option<Uint128> = 3 (message, optional),
        action: i32 = 4 (int32),
        config: Option<Pipeline> = 5 (message, optional),
        role: String = 6 (string),
    }
    GetPipeline = "p4.v1.GetForwardingPipelineConfigRequest" {
        device_id: u64 = 1 (uint64),
        response_type: i32 = 2 (int32),
    }
    GotPipeline = "p4.v1.GetForwardingPipelineConfigResponse" {
        config: Option<Pipeline> = 1 (message, optional),
    }
    // The P4Info stays encoded, so that the parts that we do not declare pass through.
    Pipeline = "p4.v1.ForwardingPipelineConfig" {
        p4info: Vec<u8> = 1 (bytes),
        p4_device_config: Vec<u8> = 2 (bytes),
        cookie: Option<Cookie> = 3 (message, optional),
    }
    Cookie = "p4.v1.ForwardingPipelineConfig.Cookie" {
        cookie: u64 = 1 (uint64),
    }
    Capabilities = "p4.v1.CapabilitiesResponse" {
        p4runtime_api_version: String = 1 (string),
    }
}

impl From<u128> for Uint128 {
    fn from(id: u128) -> Self {
        Self {
            high: (id >> 64) as u64,
            low: id as u64,
        }
    }
}

impl From<Uint128> for u128 {
    fn from(id: Uint128) -> Self {
        Self::from(id.high) << 64 | Self::from(id.low)
    }
}

impl Arbitration {
    /// Whether it tells its receiver that it is the primary.
    pub fn is_won(&self) -> bool {
        self.status
            .as_ref()
            .is_some_and(|it| it.code == tonic::Code::Ok as i32)
    }
}

impl From<Arbitration> for StreamMessage {
    fn from(arbitration: Arbitration) -> Self {
        Self {
            arbitration: Some(arbitration),
            packet: None,
        }
    }
}

impl From<Vec<u8>> for StreamMessage {
    fn from(payload: Vec<u8>) -> Self {
        Self {
            arbitration: None,
            packet: Some(Packet { payload }),
        }
    }
}

impl From<TableEntry> for Entity {
    fn from(entry: TableEntry) -> Self {
        Self {
            table_entry: Some(entry),
            ..Self::default()
        }
    }
}

impl From<CounterEntry> for Entity {
    fn from(entry: CounterEntry) -> Self {
        Self {
            counter_entry: Some(entry),
            ..Self::default()
        }
    }
}

impl From<MulticastGroup> for Entity {
    fn from(group: MulticastGroup) -> Self {
        let entry = Replication {
            multicast_group_entry: Some(group),
        };
        Self {
            packet_replication_engine_entry: Some(entry),
            ..Self::default()
        }
    }
}
