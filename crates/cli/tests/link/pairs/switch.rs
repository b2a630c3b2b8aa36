//! A software switch in a host's namespace, whose folder is `gw`.

use std::process::Stdio;

use planecrypt_testkit::Process;

use super::end::Kind;
use crate::operation::stdout;
use crate::rig::Host;

pub const PORTS: &str = "-i 8@pc0 -i 16@wire";
/// The flags of a link between those.
pub const LINK: &str = "--switch gw --plain-port 8 --wire-port 16 --name pc0";
const ADDRESS: &str = "127.0.0.1:9559";

pub fn start(host: &Host, kind: Kind, ports: &str) -> Process {
    let line = match kind {
        Kind::Bmv2 => format!(
            "simple_switch_grpc --no-p4 {ports} -- --grpc-server-addr {ADDRESS} --cpu-port 255"
        ),
        _ => format!("planecrypt switch simulate {ports}"),
    };
    Process::spawn(
        host.command(&line)
            .stdout(Stdio::null())
            .stderr(Stdio::null()),
    )
}

/// Generates a gateway and loads it, with these options for each step.
pub fn load(host: &Host, kind: Kind, generating: &str, loading: &str) {
    stdout(
        host,
        &format!("planecrypt p4 generate gateway -o gw {generating}"),
    );
    if kind == Kind::Bmv2 {
        planecrypt_testkit::share_builds(env!("CARGO_TARGET_TMPDIR"), &host.path("gw"));
    }
    let listens = || {
        host.namespace
            .enter(|| std::net::TcpStream::connect(ADDRESS).is_ok())
    };
    crate::rig::until("the switch to listen", listens);
    stdout(
        host,
        &format!("planecrypt switch load gw --p4runtime {ADDRESS} {loading}"),
    );
}
