//! `switch simulate`.

use std::net::SocketAddr;

use planecrypt_control::Server;
use planecrypt_net::StopSignals;

use super::security;
use crate::outcome::{print, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// Give a port an interface, as in 1=veth1. Repeat it for each port
    #[arg(long = "port", short = 'i', value_name = "N=IFACE", value_parser = parse_port)]
    ports: Vec<(u16, String)>,
    /// The port of packet-in and packet-out, unless it has an interface [default: 255]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..512))]
    cpu_port: Option<u16>,
    /// Where to serve P4Runtime
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:9559")]
    listen: SocketAddr,
    /// The id that controllers must name
    #[arg(long, value_name = "N", default_value_t = 0)]
    device_id: u32,
    #[command(flatten)]
    security: security::Options,
    /// Print the closing summary as JSON
    #[arg(long)]
    json: bool,
}

/// Reads `N=IFACE`, or BMv2's `N@IFACE`.
fn parse_port(text: &str) -> Result<(u16, String), &'static str> {
    let pair = text
        .split_once(['=', '@'])
        .and_then(|(port, name)| Some((port.parse().ok()?, name.to_owned())));
    pair.ok_or("expected a port's number and an interface, as in 1=veth1")
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let stop = StopSignals::catch()?;
        let mut server = Server::start(
            self.listen,
            &self.security.security(None)?,
            self.device_id,
            &self.ports,
        )?;
        if let Some(port) = self.cpu_port {
            server.set_cpu_port(port);
        }
        warn(format_args!(
            "a simulated switch is listening at {}",
            server.address()
        ));
        let traffic = server.run(stop)?;
        if self.json {
            return print(serde_json::json!({"version": 1, "frames": traffic}));
        }
        print(format_args!(
            "{} frames received, {} sent; lost: {} with no program, {} over a limit, {} with no interface, {} unsent",
            traffic.received,
            traffic.sent,
            traffic.no_program,
            traffic.over_limit,
            traffic.no_interface,
            traffic.unsent
        ))
    }
}
