//! Looks for the settings that break XDP without a word, and names the fix for each.

use planecrypt_engine::CIPHER_OVERHEAD;
use planecrypt_engine::digest::DIGEST_LEN;
use planecrypt_wire::{cipher, sealed};

use crate::function::unpadded;
use crate::layout::Settings;
use crate::sys::ethtool;
use crate::sys::link::Link;
use crate::sys::namespace::Namespace;

/// The other end of a veth pair.
struct Peer {
    name: String,
    command_prefix: String,
    offloads_checksums: bool,
    takes_redirects: bool,
}

impl Peer {
    fn of(link: &Link) -> Option<Self> {
        let peer = link.veth_peer?;
        let look = |command_prefix: &str| {
            let Link {
                name,
                program,
                is_generic,
                ..
            } = Link::get(peer.index).ok()?;
            Some(Self {
                command_prefix: command_prefix.into(),
                offloads_checksums: ethtool::offloads_checksums(&name)?,
                takes_redirects: (program.is_some() && !is_generic) || ethtool::has_gro(&name)?,
                name,
            })
        };
        let Some(id) = peer.namespace else {
            return look("");
        };
        let namespace = Namespace::find(id)?;
        namespace.run(|| look(&namespace.command_prefix))
    }

    fn fix(&self, features: &str) -> String {
        format!(
            "run `{}ethtool -K {} {features}`",
            self.command_prefix, self.name
        )
    }
}

/// Why every frame that a program in a driver sends through `egress` would be lost, if it would.
pub(crate) fn black_hole(ingress: &Link, egress: &Link) -> Option<String> {
    let name = &egress.name;
    if let Some(peer) = Peer::of(egress) {
        let fix = peer.fix("gro on");
        return (!peer.takes_redirects).then(|| {
            format!(
                "{}, the other end of {name}, cannot take frames from XDP: {fix}",
                peer.name
            )
        });
    }
    let is_redirect = ingress.index != egress.index;
    (is_redirect && egress.takes_redirects() == Some(false)).then(|| {
        format!(
            "{name} cannot send frames from XDP: some drivers can once they have a program of \
             their own, so attach the return path to {name} first; or use --generic"
        )
    })
}

/// What would lose or damage some frames.
pub(crate) fn warnings(ingress: &Link, egress: Option<&Link>, settings: &Settings) -> Vec<String> {
    let (name, function) = (&ingress.name, unpadded(&settings.function));
    let carries_any_frame = !matches!(&*function, "open" | "decrypt" | "attest" | "relay");
    let mut warnings = Vec::new();
    if ingress.veth_peer.is_none() {
        if egress.is_some() && !ingress.is_promiscuous {
            warnings.push(format!(
                "{name} gets only frames for its own address: run `ip link set {name} promisc on`"
            ));
        }
        if carries_any_frame && ethtool::strips_vlan_tags(name) == Some(true) {
            warnings.push(format!(
                "{name} removes VLAN tags before XDP sees them: run `ethtool -K {name} rxvlan off`"
            ));
        }
    } else if carries_any_frame {
        match Peer::of(ingress) {
            Some(peer) if peer.offloads_checksums => warnings.push(format!(
                "{}, the other end of {name}, leaves TCP and UDP checksums to an offload that \
                 XDP bypasses, so its packets will be refused: {}",
                peer.name,
                peer.fix("tx off txvlan off"),
            )),
            Some(_) => {}
            None => warnings.push(format!(
                "the other end of {name} is out of reach: see that it has `ethtool -K ... tx off`"
            )),
        }
    }
    for link in [ingress]
        .into_iter()
        .chain(egress)
        .filter(|link| !link.is_up)
    {
        warnings.push(format!("{0} is down: run `ip link set {0} up`", link.name));
    }
    warnings.extend(egress.and_then(|egress| mtu_warning(ingress, egress, settings)));
    warnings.dedup();
    warnings
}

fn mtu_warning(ingress: &Link, egress: &Link, settings: &Settings) -> Option<String> {
    let (name, mtu) = (&egress.name, egress.mtu as usize);
    if egress.mtu != settings.mtu {
        let old = settings.mtu;
        return Some(format!(
            "the MTU of {name} was {old} and is {mtu}: attach again with --replace"
        ));
    }
    let longest = ingress.mtu as usize;
    let needed = match &*unpadded(&settings.function) {
        "seal" => longest + sealed::HEADER_LEN,
        "encrypt" => longest.next_multiple_of(cipher::ROW_LEN) + CIPHER_OVERHEAD,
        "digest-write" if settings.has_field == 0 => longest + DIGEST_LEN,
        "forward" => longest,
        _ => 0,
    };
    (needed > mtu).then(|| {
        let fix = match ingress.index == egress.index {
            true => format!("lower the senders' MTU by {}", needed - mtu),
            false => {
                format!("run `ip link set {name} mtu {needed}` and attach again with --replace")
            }
        };
        format!("the longest frames will not fit {name}, and will be dropped as too_long: {fix}")
    })
}
