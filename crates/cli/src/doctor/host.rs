//! What Linux says of itself and of this process.

use std::fs;
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD, accessat};

use super::finding::Lack;

/// A capability's name, and its number in `linux/capability.h`.
pub type Capability = (&'static str, u32);

pub const NET_ADMIN: Capability = ("CAP_NET_ADMIN", 12);
pub const NET_RAW: Capability = ("CAP_NET_RAW", 13);
pub const IPC_LOCK: Capability = ("CAP_IPC_LOCK", 14);
const SYS_ADMIN: Capability = ("CAP_SYS_ADMIN", 21);
pub const BPF: Capability = ("CAP_BPF", 39);

/// The texts of files in `/proc`. One that cannot be read is empty.
#[derive(Default)]
pub struct Host {
    pub release: String,
    status: String,
    uid_map: String,
    protocols: String,
    mounts: String,
}

impl Host {
    pub fn read() -> Self {
        let read = |name| {
            let bytes = fs::read(Path::new("/proc").join(name)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).trim().to_owned()
        };
        Self {
            release: read("sys/kernel/osrelease"),
            status: read("self/status"),
            uid_map: read("self/uid_map"),
            protocols: read("net/protocols"),
            mounts: read("mounts"),
        }
    }

    /// Fails if the kernel is known to be older than `major.minor`.
    pub fn require_linux(&self, major: u32, minor: u32) -> Result<(), Lack> {
        let numbers = self.release.split(|c: char| !c.is_ascii_digit());
        let numbers: Vec<u32> = numbers.map_while(|word| word.parse().ok()).collect();
        match numbers.first_chunk() {
            Some(&ours) if ours < [major, minor] => Err(Lack::missing(
                format!("Linux {} is too old", self.release),
                format!("boot Linux {major}.{minor} or later"),
            )),
            _ => Ok(()),
        }
    }

    /// Fails unless the kernel has a family of sockets, which its `option` builds.
    pub fn require_protocol(&self, name: &str, option: &str) -> Result<(), Lack> {
        let mut names = self.protocols.lines().map(|line| line.split(' ').next());
        if names.any(|listed| listed == Some(name)) {
            return Ok(());
        }
        Err(Lack::missing(
            format!("/proc/net/protocols does not list {name}"),
            format!("boot a kernel with {option}=y, as Debian's has"),
        ))
    }

    pub fn require_capabilities(&self, needed: &[Capability]) -> Result<(), Lack> {
        let lacked = needed.iter().filter(|&&capability| !self.has(capability));
        let lacked: Vec<_> = lacked.map(|&(name, _)| name).collect();
        if lacked.is_empty() {
            return Ok(());
        }
        Err(Lack::denied(
            format!("this process lacks {}", lacked.join(", ")),
            "run as root, or grant that with AmbientCapabilities= in a systemd unit",
        ))
    }

    fn has(&self, capability: Capability) -> bool {
        let mask = (self.status.lines())
            .find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
        let holds = |(_, bit): Capability| mask.is_some_and(|mask| mask >> bit & 1 == 1);
        match capability {
            // The kernel honours these two only in the first user namespace.
            BPF | IPC_LOCK if self.is_in_user_namespace() => false,
            BPF => holds(BPF) || holds(SYS_ADMIN),
            _ => holds(capability),
        }
    }

    fn is_in_user_namespace(&self) -> bool {
        let whole = ["0", "0", "4294967295"];
        !self.uid_map.is_empty() && !self.uid_map.split_whitespace().eq(whole)
    }

    /// Where a file system of this kind is mounted.
    pub fn mount_point(&self, kind: &str) -> Option<&str> {
        self.mounts.lines().find_map(|line| {
            let mut words = line.split(' ').skip(1);
            words.next().filter(|_| words.next() == Some(kind))
        })
    }
}

/// Whether the process may read and write a device. To open it could load its module.
pub fn may_use(device: &str) -> bool {
    let access = Access::READ_OK | Access::WRITE_OK;
    accessat(CWD, device, access, AtFlags::EACCESS).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_compare_as_numbers() {
        for (release, is_enough) in [
            ("5.4.0-216-generic", false),
            ("5.9", false),
            ("5.18-rc1", true),
            ("6.1.0-28-amd64", true),
            ("10.0.1", true),
        ] {
            let host = Host {
                release: release.into(),
                ..Host::default()
            };
            assert_eq!(host.require_linux(5, 18).is_ok(), is_enough, "{release}");
        }
    }

    #[test]
    fn root_in_a_container_cannot_load_bpf() {
        for (uid_map, is_first) in [("0  0 4294967295", true), ("0 100000 65536", false)] {
            let host = Host {
                status: "CapPrm:\t0\nCapEff:\t000001ffffffffff".into(),
                uid_map: uid_map.into(),
                ..Host::default()
            };
            assert_eq!((host.has(NET_RAW), host.has(BPF)), (true, is_first));
        }
    }
}
