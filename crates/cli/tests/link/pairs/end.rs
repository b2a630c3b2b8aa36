//! One end of a pair, of any kind: a bump between the interfaces `pc0` and `wire`.

use std::path::Path;

use planecrypt_testkit::{Process, program, skip};

use super::sites::Carrier;
use super::switch;
use crate::rig::Host;

/// Where `make compat` puts the first release.
const RELEASED: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../released/planecrypt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cpu,
    Xdp,
    /// Our simulator.
    Switch,
    Bmv2,
    /// The workers of the first release.
    Released,
}

/// What can fail by itself.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    Process,
    /// Both programs, and their maps.
    Programs,
    Switch,
}

pub struct End {
    pub kind: Kind,
    pub host: Host,
    pub switch: Option<Process>,
}

impl Kind {
    pub fn parts(self) -> &'static [Part] {
        match self {
            Self::Cpu | Self::Released => &[Part::Process],
            Self::Xdp => &[Part::Process, Part::Programs],
            Self::Switch | Self::Bmv2 => &[Part::Process, Part::Switch],
        }
    }

    /// How many bytes of TCP it carries in well under a second.
    pub fn load(self) -> usize {
        match self {
            Self::Cpu | Self::Xdp | Self::Released => 300_000,
            Self::Switch | Self::Bmv2 => 12_000,
        }
    }

    pub fn is_switch(self) -> bool {
        matches!(self, Self::Switch | Self::Bmv2)
    }
}

#[cfg(feature = "xdp")]
fn has_xdp() -> bool {
    planecrypt_xdp::is_built()
}

#[cfg(not(feature = "xdp"))]
fn has_xdp() -> bool {
    false
}

impl End {
    /// One without interfaces; or none, having said why this kind cannot run.
    pub fn new(kind: Kind, number: u8) -> Option<Self> {
        let lack = match kind {
            Kind::Xdp if !has_xdp() => Some("this build has no XDP programs"),
            _ if kind.is_switch() && !cfg!(feature = "control") => {
                Some("this build cannot drive a switch")
            }
            Kind::Bmv2 => program("simple_switch_grpc")
                .and(program("p4c-bm2-ss"))
                .map(|_| None)?,
            Kind::Released if !Path::new(RELEASED).exists() => {
                Some("the first release is not built: run `make compat`")
            }
            _ => None,
        };
        if let Some(lack) = lack {
            skip(lack);
            return None;
        }
        let mut host = Host::new(number)?;
        if kind == Kind::Released {
            host.binary = RELEASED;
        }
        Some(Self {
            kind,
            host,
            switch: None,
        })
    }

    /// Gives it what its kind needs on `carrier`, and returns the flags of `link up` for both sides.
    pub fn prepare(&mut self, carrier: Carrier) -> String {
        if self.kind.is_switch() {
            return self.prepare_switch(carrier, "");
        }
        let (host, number) = (&self.host, self.host.number);
        let Some([own, peer]) = carrier.addresses(number) else {
            let engine = if self.kind == Kind::Xdp {
                "--engine xdp"
            } else {
                ""
            };
            return format!("{engine} --plain pc0 --wire wire");
        };
        match carrier.router(number) {
            Some(router) => {
                host.run(&format!("ip address add {}/24 dev wire", own.ip()));
                host.run(&format!("ip route add default via {router}"));
            }
            None => {
                crate::rig::set(&host.namespace, "ipv6/conf/wire/accept_dad", "0");
                crate::rig::set(&host.namespace, "ipv6/conf/wire/disable_ipv6", "0");
                host.run(&format!("ip address add {}/64 dev wire nodad", own.ip()));
            }
        }
        let engine = if self.kind == Kind::Xdp {
            "--engine xdp --wire wire"
        } else {
            ""
        };
        format!("{engine} --plain pc0 --listen {own} --peer {peer}")
    }

    /// Likewise for a switch, whose gateway is generated with `options`. Each carrier has another target.
    pub fn prepare_switch(&mut self, carrier: Carrier, options: &str) -> String {
        let target = match (self.kind, carrier) {
            (Kind::Bmv2, _) | (_, Carrier::Udp4) => "v1model",
            (_, Carrier::Ethernet) => "tofino",
            (_, Carrier::Udp6) => "tofino2",
        };
        let (host, number) = (&self.host, self.host.number);
        self.switch = Some(switch::start(host, self.kind, switch::PORTS));
        switch::load(host, self.kind, &format!("--target {target} {options}"), "");
        let mut flags = switch::LINK.to_owned();
        if let Some([own, peer]) = carrier.addresses(number) {
            flags += &format!(" --listen {own} --peer {peer}");
        }
        if let Some(router) = carrier.router(number) {
            flags += &format!(" --via {router}");
        }
        flags
    }

    /// Ends `part` without warning, does `meanwhile`, and starts again what its user would.
    pub fn crash(&mut self, part: Part, meanwhile: impl FnOnce()) {
        let host = &mut self.host;
        match part {
            Part::Process => {
                host.signal(libc::SIGKILL);
                host.wait_for_exit();
                meanwhile();
                host.restart();
            }
            Part::Switch => {
                self.switch = None;
                meanwhile();
                self.switch = Some(switch::start(host, self.kind, switch::PORTS));
            }
            Part::Programs => {
                let detach = |name| host.command(&format!("planecrypt xdp detach {name}"));
                let mut commands = ["pc0", "wire"].map(detach);
                host.paused(|| {
                    commands
                        .iter_mut()
                        .for_each(|it| assert!(it.output().unwrap().status.success()));
                    meanwhile();
                });
            }
        }
    }
}
