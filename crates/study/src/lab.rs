//! The network: generator, veth pair, the path under test, veth pair, sink.

use std::process::Command;
use std::{fs, io};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use crate::process::{Cores, run};

pub const GENERATOR: &str = "generator";
pub const INGRESS: &str = "ingress";
pub const EGRESS: &str = "egress";
pub const SINK: &str = "sink";

/// A fresh network namespace, and a folder for the files of what runs in it.
///
/// The namespace has no name, so the kernel removes it when the last thread leaves.
pub struct Lab {
    pub cores: Cores,
    pub folder: TempDir,
}

impl Lab {
    /// Moves this thread, and all that it starts from now on, into the namespace.
    #[allow(unsafe_code)]
    pub fn new(cores: Cores) -> anyhow::Result<Self> {
        // SAFETY: the call takes no pointer.
        let is_made = unsafe { libc::unshare(libc::CLONE_NEWNET) } == 0;
        let cause = io::Error::last_os_error();
        ensure!(
            is_made,
            "cannot make a network namespace, which needs root: {cause}"
        );
        // IPv6 would add frames of its own. A kernel without it has no such file.
        let _ = fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
        let lab = Self {
            cores,
            folder: tempfile::tempdir()?,
        };
        lab.connect(GENERATOR, INGRESS)?;
        lab.connect(EGRESS, SINK)?;
        Ok(lab)
    }

    pub fn connect(&self, one: &str, other: &str) -> anyhow::Result<()> {
        // With one queue, one AF_XDP socket sees every frame.
        let queues = "numtxqueues 1 numrxqueues 1";
        self.run(&format!(
            "ip link add name {one} {queues} type veth peer name {other} {queues}"
        ))?;
        [one, other].into_iter().try_for_each(|name| {
            self.run(&format!("ethtool -K {name} tx off txvlan off"))?;
            self.run(&format!("ip link set dev {name} up"))
        })
    }

    /// Lets a veth without a program of its own take frames from XDP.
    pub fn accept_xdp_frames(&self, name: &str) -> anyhow::Result<()> {
        self.run(&format!("ethtool -K {name} gro on"))
    }

    fn run(&self, line: &str) -> anyhow::Result<()> {
        let mut words = line.split(' ');
        run(Command::new(words.next().unwrap_or_default()).args(words))
    }
}

/// The frames and the bytes that have reached the sink.
pub fn delivered() -> anyhow::Result<(u64, u64)> {
    let table = fs::read_to_string("/proc/thread-self/net/dev")?;
    let row = (table.lines()).find_map(|line| line.trim().strip_prefix(SINK)?.strip_prefix(':'));
    let mut counts = row
        .unwrap_or_default()
        .split_whitespace()
        .flat_map(str::parse);
    let (bytes, frames) = (counts.next(), counts.next());
    frames.zip(bytes).context("the sink has no counters")
}
