//! The paths under test, each started with the commands that a user would give.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use std::{fmt, fs, thread};

use planecrypt_io::capture::Writer;
use planecrypt_wire::ethernet;

use crate::lab::{EGRESS, INGRESS, Lab, SINK};
use crate::process::{Daemon, run};
use crate::switch;
use crate::traffic::{HASHED_PORT, Traffic};

/// The programs under test.
#[derive(clap::Args)]
pub struct Tools {
    /// The planecrypt command
    #[arg(long, value_name = "FILE")]
    planecrypt: PathBuf,
    /// The forwarder in examples/dpdk
    #[arg(long, value_name = "FILE")]
    forwarder: PathBuf,
    /// Where Debian's Open vSwitch packages are unpacked
    #[arg(long, value_name = "DIR")]
    open_vswitch: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Path {
    Xdp,
    AfXdp,
    Dpdk,
    DpdkOpenssl,
    DpdkOpensslDirect,
    OpenVswitch,
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Xdp => "XDP",
            Self::AfXdp => "AF_XDP",
            Self::Dpdk => "DPDK",
            Self::DpdkOpenssl => "DPDK, OpenSSL EVP",
            Self::DpdkOpensslDirect => "DPDK, OpenSSL direct",
            Self::OpenVswitch => "Open vSwitch",
        })
    }
}

impl Path {
    pub const ALL: [Self; 6] = [
        Self::Xdp,
        Self::AfXdp,
        Self::Dpdk,
        Self::DpdkOpenssl,
        Self::DpdkOpensslDirect,
        Self::OpenVswitch,
    ];

    /// Whether it is another path but for the hash, and so is measured only with one.
    pub fn is_peer(self) -> bool {
        matches!(self, Self::DpdkOpenssl | Self::DpdkOpensslDirect)
    }

    /// The forwarder's `--hash`, if this is the forwarder.
    pub fn dpdk_hash(self) -> Option<&'static str> {
        match self {
            Self::Dpdk => Some("planecrypt"),
            Self::DpdkOpenssl => Some("openssl"),
            Self::DpdkOpensslDirect => Some("openssl-direct"),
            _ => None,
        }
    }

    /// Carries frames from the ingress to the egress, for as long as the result and `lab` last.
    pub fn start(self, tools: &Tools, lab: &Lab, is_hashed: bool) -> anyhow::Result<Vec<Daemon>> {
        let planecrypt = |line: String| {
            let mut command = Command::new(&tools.planecrypt);
            command.args(line.split(' '));
            command
        };
        let digest = |from, to, options| {
            let line =
                format!("digest --flow sport={HASHED_PORT} --from {from} --to {to} {options}");
            Daemon::start(&mut planecrypt(line), lab.cores, "forwarding")
        };
        match self {
            Self::Xdp => {
                lab.accept_xdp_frames(SINK)?;
                let function = if is_hashed { "digest" } else { "forward" };
                let mut attach =
                    planecrypt(format!("xdp attach {INGRESS} {function} --to {EGRESS}"));
                if is_hashed {
                    attach.args(["--rule", &format!("sport={HASHED_PORT} hash")]);
                }
                run(&mut attach).map(|()| Vec::new())
            }
            Self::AfXdp => Ok(vec![digest(INGRESS, EGRESS, "--io xdp --busy-poll")?]),
            Self::OpenVswitch => {
                let mut daemons = switch::start(&tools.open_vswitch, lab)?;
                daemons.push(digest(
                    switch::FUNCTION_IN,
                    switch::FUNCTION_OUT,
                    "--one-way",
                )?);
                Ok(daemons)
            }
            Self::Dpdk | Self::DpdkOpenssl | Self::DpdkOpensslDirect => {
                let ports = [(0, INGRESS), (1, EGRESS)];
                let ports = ports.map(|(port, name)| format!("net_af_xdp{port},iface={name}"));
                Ok(vec![self.start_forwarder(tools, lab, ports)?])
            }
        }
    }

    /// The forwarder's millions of 64 B frames a second with no kernel in the way: its first port
    /// replays a capture from memory, and its second discards.
    pub fn rate_in_memory(self, tools: &Tools, lab: &Lab, time: Duration) -> anyhow::Result<f64> {
        #[derive(serde::Deserialize)]
        struct Counts {
            seconds: f64,
            frames_digested: f64,
        }

        let mut capture = Writer::new(Vec::new(), ethernet::LINK_TYPE)?;
        capture.write(Duration::ZERO, &Traffic::new(64, true).sent)?;
        let file = lab.folder.path().join("frame.pcap");
        fs::write(&file, capture.finish()?)?;
        let source = format!("net_pcap0,rx_pcap={},infinite_rx=1", file.display());
        let forwarder = self.start_forwarder(tools, lab, [source, "net_null0,no-rx=1".into()])?;
        thread::sleep(time);
        let counts: Counts = serde_json::from_str(&forwarder.finish()?)?;
        Ok(counts.frames_digested / counts.seconds / 1e6)
    }

    fn start_forwarder(
        self,
        tools: &Tools,
        lab: &Lab,
        ports: [String; 2],
    ) -> anyhow::Result<Daemon> {
        let mut command = Command::new(&tools.forwarder);
        command
            .args("--no-huge -m 256 --no-pci --no-shconf --no-telemetry".split(' '))
            .arg(format!("--lcores=0@{}", lab.cores.host))
            .args(ports.map(|port| format!("--vdev={port}")))
            .args(["--", "--source-port", &HASHED_PORT.to_string(), "--hash"])
            .args(self.dpdk_hash())
            .env("RUNTIME_DIRECTORY", lab.folder.path())
            // libxdp's dispatcher would leave programs pinned in the system's /sys/fs/bpf.
            .env("LIBXDP_SKIP_DISPATCHER", "1")
            .env("LIBXDP_BPFFS", lab.folder.path());
        Daemon::start(&mut command, lab.cores, "forwarding")
    }
}
