//! The stand-in's own tables: ports, packet generators and multicast groups. Each does what the
//! driver's source says, faults included.

use std::collections::{BTreeMap, BTreeSet};

use planecrypt_compiler::Target;
use planecrypt_switch::Simulation;
use serde_json::{Value, json};
use tonic::Status;

use crate::proto::bfrt::{DELETE, DataField, INSERT, MODIFY, Numbers};
use crate::proto::number;

pub const LOOPBACK: &str = "BF_LPBK_MAC_NEAR";

/// An entry's fields, by name.
pub type Fields = BTreeMap<String, DataField>;

#[derive(Default)]
pub struct Chip {
    pub is_tofino2: bool,
    pub has_two_pipes: bool,
    /// Front ports whose MAC does not loop, whatever it is told.
    pub deaf: BTreeSet<u16>,
    /// Internal ports that a user has deleted.
    pub deleted: BTreeSet<u16>,
    /// Front ports that take no loopback mode, which the driver only logs.
    pub one_way: BTreeSet<u16>,
    /// A front port at whose cable unrouted frames arrive while a probe is out.
    pub busy: Option<u16>,
    pub state: State,
}

/// What a load resets.
#[derive(Default)]
pub struct State {
    pub ports: BTreeMap<u16, Port>,
    pub groups: BTreeSet<(String, u16)>,
    /// Each queue's priority, by its pipe, its group of ports and its number there.
    pub priorities: BTreeMap<[u16; 3], String>,
    pub unrouted: u64,
    /// How many times a generator has fired.
    pub bursts: usize,
    pub generating: BTreeSet<u16>,
    buffers: BTreeMap<u16, (u16, Vec<u8>)>,
    pub enabled_applications: BTreeSet<(u16, u16)>,
}

#[derive(Default)]
pub struct Port {
    pub speed: String,
    /// The mode that reads back.
    mode: String,
    pub is_enabled: bool,
    pub loops: bool,
    /// How many more reads find it down.
    training: u8,
    received: u64,
    sent: u64,
}

/// Frames that a generator has made, and the port that they enter by.
pub struct Burst(u16, Vec<Vec<u8>>);

/// These tables are in no compiler's output.
pub fn tables() -> Value {
    let fields = |names: &str, first: u32| -> Vec<Value> {
        let field = |(id, name)| json!({"id": id, "name": name, "match_type": "Exact", "type": {"type": "uint32"}});
        (first..).zip(names.split(' ')).map(field).collect()
    };
    let table = |id: u32, name: &str, key: &str, data: &str| {
        let data = fields(data, 2)
            .into_iter()
            .map(|it| json!({"singleton": it}));
        json!({"id": id, "name": name, "key": fields(key, 1), "data": data.collect::<Vec<_>>()})
    };
    let mut application = table(
        7,
        "tf1.pktgen.app_cfg",
        "app_id",
        "app_enable pkt_len pkt_buffer_offset pipe_local_source_port batch_count_cfg \
         packets_per_batch_cfg assigned_chnl_id",
    );
    application["action_specs"] =
        json!([{"id": 1, "name": "trigger_timer_one_shot", "data": fields("timer_nanosec", 1)}]);
    json!({"tables": [
        table(1, "$PORT", "$DEV_PORT", "$SPEED $FEC $LOOPBACK_MODE $PORT_ENABLE $PORT_UP"),
        table(2, "$PORT_STAT", "$DEV_PORT", "$FramesReceivedAll $FramesTransmittedAll"),
        table(3, "$pre.node", "$MULTICAST_NODE_ID", "$MULTICAST_RID $MULTICAST_LAG_ID $DEV_PORT"),
        table(4, "$pre.mgid", "$MGID", "$MULTICAST_NODE_ID $MULTICAST_NODE_L1_XID_VALID $MULTICAST_NODE_L1_XID"),
        table(5, "tf1.pktgen.port_cfg", "dev_port", "recirculation_enable pktgen_enable"),
        table(6, "tf1.pktgen.pkt_buffer", "pkt_buffer_offset pkt_buffer_size", "buffer"),
        application,
        table(8, "tf1.tm.port.cfg", "dev_port", "pg_id egress_qid_queues"),
        table(9, "tf1.tm.queue.sched_cfg", "pg_id pg_queue", "max_priority"),
    ]})
}

impl Chip {
    pub fn of(target: Target) -> Self {
        Self {
            is_tofino2: target == Target::Tofino2,
            ..Self::default()
        }
    }

    /// `pm port-add`, which leaves a port that is there as it is.
    pub fn add(&mut self, port: u16, speed: &str) -> Result<(), Status> {
        if !self.has_pipe(port) || (!self.is_tofino2 && speed == "BF_SPEED_400G") {
            return Err(Status::invalid_argument("Table Add failed"));
        }
        self.state.ports.entry(port).or_insert_with(|| Port {
            speed: speed.into(),
            mode: "BF_LPBK_NONE".into(),
            ..Port::default()
        });
        Ok(())
    }

    /// `pm port-loopback`.
    pub fn set_mode(&mut self, number: u16, mode: &str) {
        let port = self.state.ports.get_mut(&number).unwrap();
        if !self.one_way.contains(&number) {
            port.mode = mode.into();
        }
        if !self.is_tofino2 {
            port.loops = port.mode == LOOPBACK && !self.deaf.contains(&number);
        }
    }

    /// `pm port-enb` and `pm port-dis`.
    pub fn enable(&mut self, number: u16, flag: bool) {
        let port = self.state.ports.get_mut(&number).unwrap();
        if flag && !port.is_enabled {
            port.loops = port.mode == LOOPBACK && !self.deaf.contains(&number);
            port.training = 2;
        }
        port.is_enabled = flag;
    }

    pub fn write(
        &mut self,
        (r#type, pipe): (i32, u32),
        table: &str,
        key: &[u16],
        fields: &Fields,
    ) -> Result<Option<Burst>, Status> {
        let text = |name: &str| fields.get(name).and_then(|it| it.str_val.as_deref());
        let flag = |name: &str| fields.get(name).and_then(|it| it.bool_val);
        let at = key[0];
        match (table.trim_start_matches("tf1."), r#type) {
            ("$PORT", DELETE) => {
                let port = self.state.ports.remove(&at).unwrap_or_default();
                assert!(!port.is_enabled, "port {at} left loopback while enabled");
            }
            ("$PORT", _) => {
                if r#type == INSERT {
                    assert!(text("$FEC").is_some());
                    self.add(at, text("$SPEED").unwrap())?;
                }
                if let Some(mode) = text("$LOOPBACK_MODE") {
                    self.set_mode(at, mode);
                }
                if let Some(flag) = flag("$PORT_ENABLE") {
                    self.enable(at, flag);
                }
            }
            ("$pre.node" | "$pre.mgid", _) => {
                let ports = fields
                    .get("$DEV_PORT")
                    .and_then(|it| it.int_arr_val.as_ref());
                if r#type == INSERT && !self.state.groups.insert((table.into(), at)) {
                    return Err(Status::already_exists("Table Add failed"));
                } else if ports.is_some_and(|it| it.val.iter().any(|port| port % 128 >= 72)) {
                    return Err(Status::invalid_argument("there is no such port"));
                }
            }
            ("pktgen.port_cfg", MODIFY) if flag("pktgen_enable").unwrap() => {
                assert!(self.has_pipe(at) && at % 128 == self.generator_port());
                self.state.generating.insert(at);
            }
            ("pktgen.port_cfg", MODIFY) => drop(self.state.generating.remove(&at)),
            ("tm.queue.sched_cfg", MODIFY) => {
                let queue = [pipe.try_into().unwrap(), at, key[1]];
                self.state
                    .priorities
                    .insert(queue, text("max_priority").unwrap().into());
            }
            ("pktgen.pkt_buffer", MODIFY) => {
                let bytes = fields["buffer"].stream.clone().unwrap();
                assert!(
                    at.is_multiple_of(16)
                        && at + key[1] <= 16384
                        && bytes.len() == usize::from(key[1])
                );
                self.state
                    .buffers
                    .insert(pipe.try_into().unwrap(), (at, bytes));
            }
            ("pktgen.app_cfg", MODIFY) => {
                let application = (pipe.try_into().unwrap(), at);
                if !flag("app_enable").unwrap() {
                    self.state.enabled_applications.remove(&application);
                } else if self.state.enabled_applications.insert(application) {
                    return Ok(self.fire(application, fields));
                }
            }
            _ => return Err(Status::unimplemented("Table Add failed")),
        }
        Ok(None)
    }

    pub fn read(&mut self, table: &str, at: u16, name: &str) -> Result<DataField, Status> {
        let mut field = DataField::default();
        if table.ends_with("tm.port.cfg") {
            let (lanes, queues) = if self.is_tofino2 { (8, 16) } else { (4, 8) };
            let first = u32::from(at % lanes) * queues;
            let val = (0..32).map(|queue| first + queue % queues).collect();
            match name {
                "pg_id" => field.stream = Some(vec![(at % 128 / lanes) as u8]),
                _ => field.int_arr_val = Some(Numbers { val }),
            }
            return Ok(field);
        }
        if table.ends_with("port_cfg") && self.has_pipe(at) {
            field.bool_val = Some(match name {
                "pktgen_enable" => self.state.generating.contains(&at),
                _ => self.recirculates(at),
            });
            return Ok(field);
        }
        let port = self.state.ports.get_mut(&at);
        let port = port.ok_or_else(|| Status::invalid_argument("Entry not found"))?;
        match name {
            "$SPEED" => field.str_val = Some(port.speed.clone()),
            "$LOOPBACK_MODE" => field.str_val = Some(port.mode.clone()),
            "$PORT_ENABLE" => field.bool_val = Some(port.is_enabled),
            "$PORT_UP" => {
                port.training = port.training.saturating_sub(port.is_enabled.into());
                field.bool_val = Some(port.is_up());
            }
            "$FramesReceivedAll" => field.stream = Some(port.received.to_be_bytes().into()),
            "$FramesTransmittedAll" => field.stream = Some(port.sent.to_be_bytes().into()),
            _ => panic!("{table} has no {name}"),
        }
        Ok(field)
    }

    /// Runs the frames through the program, and back in by every port that loops.
    pub fn carry(&mut self, Burst(source, frames): Burst, mut program: Simulation) {
        program.switch.set_recirculation_ports(&[]).unwrap();
        for frame in frames {
            let mut next = Some((source, frame));
            while let Some((port, bytes)) = next {
                let out = program.switch.process(port, &bytes).unwrap().frames.pop();
                next = out
                    .filter(|it| self.returns(it.port))
                    .map(|it| (it.port, it.bytes));
            }
        }
        self.state.unrouted += program.switch.counter("unrouted", 0).unwrap().packets;
        if let Some(port) = self.busy.and_then(|it| self.state.ports.get_mut(&it)) {
            port.received += 100;
            self.state.unrouted += 100;
        }
    }

    fn fire(&mut self, (pipe, application): (u16, u16), fields: &Fields) -> Option<Burst> {
        let value = |name: &str| Some(number(fields.get(name)?.stream.as_ref()?)? as u16);
        let (offset, bytes) = &self.state.buffers[&pipe];
        assert_eq!(value("pkt_buffer_offset"), Some(*offset));
        assert!(value("timer_nanosec").is_some() && value("pkt_len").unwrap() >= 59);
        let channel = value("assigned_chnl_id");
        assert_eq!(channel.is_some(), self.is_tofino2);
        self.state
            .generating
            .get(&(pipe * 128 + channel.unwrap_or(68)))?;
        self.state.bursts += 1;
        let first = pipe << (3 + u16::from(self.is_tofino2)) | application;
        let body = &bytes[..value("pkt_len")?.into()];
        let frame = |id: u16| [&[first as u8, 0, 0, 0], &id.to_be_bytes()[..], body].concat();
        Some(Burst(
            pipe * 128 + value("pipe_local_source_port")?,
            (0..=value("packets_per_batch_cfg")?).map(frame).collect(),
        ))
    }

    fn returns(&mut self, number: u16) -> bool {
        match self.state.ports.get_mut(&number) {
            Some(port) if port.is_up() => {
                port.sent += 1;
                port.received += u64::from(port.loops);
                port.loops
            }
            _ => self.recirculates(number) && !self.deleted.contains(&number),
        }
    }

    fn recirculates(&self, port: u16) -> bool {
        match (self.is_tofino2, port % 128) {
            (false, 64..=67) => !self.has_two_pipes && port / 128 % 2 == 1,
            (false, local) => local >= 68,
            (true, local) => local < 8 && !matches!(port, 0 | 2..=5),
        }
    }

    fn generator_port(&self) -> u16 {
        if self.is_tofino2 { 6 } else { 68 }
    }

    fn has_pipe(&self, port: u16) -> bool {
        port < if self.has_two_pipes { 256 } else { 512 }
    }
}

impl Port {
    fn is_up(&self) -> bool {
        self.is_enabled && self.training == 0
    }
}
