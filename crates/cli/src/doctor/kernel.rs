//! The devices, sockets and programs that Linux provides.

use std::path::Path;

use super::finding::{Finding, Found, Lack};
use super::host::{BPF, Host, IPC_LOCK, NET_ADMIN, NET_RAW, may_use};

const TUN: &str = "/dev/net/tun";

pub fn tap(host: &Host) -> Finding {
    let check = || {
        if !Path::new(TUN).exists() {
            let fix = format!("`modprobe tun`; in a container, pass {TUN} in");
            return Err(Lack::missing(format!("there is no {TUN}"), fix));
        }
        host.require_capabilities(&[NET_ADMIN])?;
        if !may_use(TUN) {
            let fix = format!("`chmod 666 {TUN}`, as distributions have it");
            return Err(Lack::denied(format!("this user may not open {TUN}"), fix));
        }
        Ok(format!("{TUN}, with CAP_NET_ADMIN"))
    };
    Finding::new("tap", "link up --tap", check())
}

pub fn af_packet(host: &Host) -> Finding {
    let check = || {
        host.require_protocol("PACKET", "CONFIG_PACKET")?;
        host.require_capabilities(&[NET_RAW])?;
        Ok("raw Ethernet sockets, with CAP_NET_RAW".into())
    };
    let needed_for = "--wire in link, fleet, prover and switch";
    Finding::new("af_packet", needed_for, check())
}

pub fn af_xdp(host: &Host) -> Finding {
    let check = || {
        host.require_linux(5, 9)?;
        host.require_protocol("XDP", "CONFIG_XDP_SOCKETS")?;
        host.require_capabilities(&[BPF, IPC_LOCK, NET_ADMIN, NET_RAW])?;
        Ok("the kernel has it; an interface also needs a driver with native XDP".into())
    };
    let needed_for = "link up --socket xdp, digest --io xdp";
    Finding::new("af_xdp", needed_for, check())
}

pub fn xdp(host: &Host) -> Finding {
    let check = || {
        host.require_linux(5, 18)?;
        run_program(|| host.require_capabilities(&[BPF, NET_ADMIN]))
    };
    Finding::new("xdp", "xdp attach, --target xdp", check())
}

/// Loads a program, attached to nothing, and has it hash a message. It is gone on return.
#[cfg(feature = "xdp")]
fn run_program(is_allowed: impl FnOnce() -> Result<(), Lack>) -> Found {
    use planecrypt_primitives::{Algorithm, Hash};
    use planecrypt_xdp::{CalcInput, Error};

    if !planecrypt_xdp::is_built() {
        let fix = "`apt install clang`, and install planecrypt again";
        return Err(Lack::missing("built without clang", fix));
    }
    is_allowed()?;
    match planecrypt_xdp::calc(Algorithm::Hash(Hash::Sha256), &CalcInput::default()) {
        Ok(_) => Ok("the kernel verified and ran a program".into()),
        Err(error @ Error::Privilege(_)) => Err(Lack::denied(
            error.to_string(),
            "run as root, outside any seccomp or security-module policy that forbids bpf(2)",
        )),
        Err(error) => Err(Lack::faulty(
            error.to_string(),
            "boot a kernel with CONFIG_BPF_SYSCALL=y and CONFIG_BPF_JIT=y",
        )),
    }
}

#[cfg(not(feature = "xdp"))]
fn run_program(_: impl FnOnce() -> Result<(), Lack>) -> Found {
    Err(super::build::without(&["xdp"]))
}

pub fn bpffs(host: &Host) -> Finding {
    let detail = match host.mount_point("bpf") {
        Some(path) => format!("mounted at {path}"),
        None => "not mounted, and not needed: planecrypt pins nothing".into(),
    };
    Finding::new("bpffs", "nothing", Ok(detail))
}
