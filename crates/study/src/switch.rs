//! Open vSwitch's userspace datapath, steering the test flows through a function and back.

use std::path::Path;
use std::process::Command;

use crate::lab::{EGRESS, INGRESS, Lab};
use crate::process::{Daemon, run};
use crate::traffic::{HASHED_PORT, PLAIN_PORT};

/// Where the function receives.
pub const FUNCTION_IN: &str = "function-in";
/// Where the function sends.
pub const FUNCTION_OUT: &str = "function-out";
const TO_FUNCTION: &str = "to-function";
const FROM_FUNCTION: &str = "from-function";
const BRIDGE: &str = "steering";

/// Starts a switch from the packages under `root`. All its files are in the lab's folder.
pub fn start(root: &Path, lab: &Lab) -> anyhow::Result<Vec<Daemon>> {
    let tool = |path: &str, arguments: &str| {
        let mut command = Command::new(root.join(path));
        for name in ["OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR"] {
            command.env(name, lab.folder.path());
        }
        command.args(arguments.split(' '));
        command
    };
    lab.connect(TO_FUNCTION, FUNCTION_IN)?;
    lab.connect(FUNCTION_OUT, FROM_FUNCTION)?;

    let (database, schema) = (
        lab.folder.path().join("conf.db"),
        "usr/share/openvswitch/vswitch.ovsschema",
    );
    run(tool("usr/bin/ovsdb-tool", "create").args([database, root.join(schema)]))?;
    let mut server = tool("usr/sbin/ovsdb-server", "--remote=punix:db.sock");
    let server = Daemon::start(&mut server, lab.cores, "(Open vSwitch)")?;
    let mut switch = tool(
        "usr/lib/openvswitch-switch/ovs-vswitchd",
        "--disable-system",
    );
    let switch = Daemon::start(&mut switch, lab.cores, "connected")?;

    let mut set_up = format!(
        "--timeout=20 add-br {BRIDGE} -- set bridge {BRIDGE} datapath_type=netdev fail_mode=secure"
    );
    for port in [INGRESS, TO_FUNCTION, FROM_FUNCTION, EGRESS] {
        set_up += &format!(" -- add-port {BRIDGE} {port}");
    }
    run(&mut tool("usr/bin/ovs-vsctl", &set_up))?;
    let steer = |port| format!("in_port={INGRESS},udp,tp_src={port},actions={TO_FUNCTION}");
    let onward = format!("in_port={FROM_FUNCTION},actions={EGRESS}");
    for flow in [steer(HASHED_PORT), steer(PLAIN_PORT), onward] {
        run(&mut tool(
            "usr/bin/ovs-ofctl",
            &format!("add-flow {BRIDGE} {flow}"),
        ))?;
    }
    Ok(vec![switch, server])
}
