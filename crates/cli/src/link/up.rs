//! `planecrypt link up`

use std::io::{Write, stderr};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use planecrypt_link::{Config, Dscp, Engine, WireSocket, parse_address};
use planecrypt_primitives::Aead;

use crate::outcome::Outcome;

pub const EXAMPLES: &str = "\
Examples:
  planecrypt link up --key link.key --tap pc0 --wire eth1
  planecrypt link up --key link.key --tap pc0 --listen 0.0.0.0:5188 --peer 192.0.2.2:5188
  planecrypt link up --key link.key --engine xdp --plain eth0 --wire eth1
  planecrypt link up --key link.key --switch gw --plain-port 8 --wire-port 16

Any of these can be the other end of any other. Give a TAP device an address, as in: ip addr add 10.77.0.1/24 dev pc0";

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of these same settings; flags override it
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The key file that both ends share
    #[arg(long, value_name = "KEYFILE")]
    key: Option<PathBuf>,
    /// The cipher suite, the same at both ends [default: a switch's, or else chacha20-poly1305]
    #[arg(long)]
    suite: Option<Aead>,
    /// The number of worker threads; give both ends the same [default: 1]
    #[arg(long, value_name = "N")]
    queues: Option<usize>,
    /// Change keys after this long, as in 30s or 1h [default: 2m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    rekey_after: Option<Duration>,
    /// Change keys after sealing this many frames [default: 1073741824]
    #[arg(long, value_name = "N")]
    rekey_frames: Option<u64>,
    /// Append every session key to this file, for `open --key-log`
    #[arg(long, value_name = "FILE")]
    key_log: Option<PathBuf>,
    /// Serve Prometheus metrics at http://ADDR:PORT/metrics
    #[arg(long, value_name = "ADDR:PORT", value_parser = parse_address)]
    metrics: Option<SocketAddr>,

    /// What seals the frames on this host: cpu, or xdp in the kernel [default: cpu]
    #[arg(long, help_heading = "Data plane")]
    engine: Option<Engine>,
    /// Run XDP above the driver: slower, but on any interface
    #[arg(long, help_heading = "Data plane")]
    generic: bool,
    /// Seal them in a switch: a folder that `switch load` has loaded with a gateway
    #[arg(long, value_name = "DIR", help_heading = "Data plane")]
    switch: Option<PathBuf>,
    /// What `link status` calls a link on a switch [default: DIR:PLAIN_PORT]
    #[arg(long, help_heading = "Data plane")]
    name: Option<String>,

    /// Create this TAP device, or take it over
    #[arg(long, value_name = "NAME", help_heading = "Plain side")]
    tap: Option<String>,
    /// Carry all that arrives on this interface: a bump in the wire
    #[arg(long, value_name = "IFACE", help_heading = "Plain side")]
    plain: Option<String>,
    /// Carry all that arrives on this port of the switch
    #[arg(long, value_name = "N", help_heading = "Plain side")]
    plain_port: Option<u32>,
    /// The MTU [default: the most that the sealed side carries]
    #[arg(long, value_name = "BYTES", help_heading = "Plain side")]
    mtu: Option<usize>,
    /// Do not merge segments, or ask the kernel for large ones
    #[arg(long, help_heading = "Plain side")]
    no_offloads: bool,

    /// Send raw Ethernet frames on this interface; in XDP, datagrams too
    #[arg(long, value_name = "IFACE", help_heading = "Sealed side")]
    wire: Option<String>,
    /// Send on this port of the switch
    #[arg(long, value_name = "N", help_heading = "Sealed side")]
    wire_port: Option<u32>,
    /// The socket on the wire: xdp, packet, or auto to try them in turn [default: auto]
    #[arg(long, value_name = "KIND", help_heading = "Sealed side")]
    socket: Option<WireSocket>,
    /// Receive UDP here [default with --peer: any port]
    #[arg(long, value_name = "ADDR:PORT", help_heading = "Sealed side", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Send UDP to this address or host name [default with --listen: wherever the peer calls from]
    #[arg(long, value_name = "ADDR:PORT", help_heading = "Sealed side")]
    peer: Option<String>,
    /// The router that a switch sends its datagrams to [default: the peer itself]
    #[arg(long, value_name = "ADDR", help_heading = "Sealed side")]
    via: Option<IpAddr>,
    /// Give the link's datagrams this firewall mark, for routing rules to match
    #[arg(long, value_name = "N", help_heading = "Sealed side", value_parser = mark)]
    fwmark: Option<u32>,
    /// Give them this DSCP, from 0 to 63, or inherit that of each packet within [default: 0]
    #[arg(long, value_name = "N|inherit", help_heading = "Sealed side")]
    dscp: Option<Dscp>,
}

/// In decimal, or in hex as `ip rule` prints it.
fn mark(text: &str) -> Result<u32, std::num::ParseIntError> {
    match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let mut flags = Config::default();
        macro_rules! copy {
            ($($field:ident)*) => { $(flags.$field = self.$field;)* };
        }
        copy!(key suite queues rekey_after rekey_frames key_log metrics);
        copy!(tap plain mtu wire socket listen peer fwmark dscp);
        copy!(engine switch name plain_port wire_port via);
        flags.generic = self.generic.then_some(true);
        flags.offloads = self.no_offloads.then_some(false);
        let file = self.config.as_deref().map(Config::read).transpose()?;

        // A link outlives whatever was reading its log.
        let log = |line: &str| drop(writeln!(stderr(), "{line}"));
        let config = flags.or(file.unwrap_or_default());
        #[cfg(feature = "control")]
        let last = planecrypt_link::run_with(config, &planecrypt_control::open_link, log)?;
        #[cfg(not(feature = "control"))]
        let last = planecrypt_link::run(config, log)?;
        let dropped: u64 = last.drops.values().sum();
        log(&format!(
            "{}: stopped: {} frames sealed, {} opened, {dropped} dropped",
            last.name, last.sealed_frames, last.opened_frames
        ));
        Ok(Outcome::Success)
    }
}
