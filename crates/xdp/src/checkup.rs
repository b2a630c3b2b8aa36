//! Looks for the settings that break XDP without a word, and names the fix for each.

use planecrypt_engine::CIPHER_OVERHEAD;
use planecrypt_engine::digest::DIGEST_LEN;
use planecrypt_net::inet::VLAN_TAG_LEN;
use planecrypt_wire::{cipher, sealed};

use crate::function::unpadded;
use crate::layout::Settings;
use crate::sys::ethtool;
use crate::sys::link::{Features, Link};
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

/// Frames that would be lost after a program in a driver had sent them on, with the fix.
#[derive(Debug)]
pub(crate) enum Loss {
    All(String),
    /// Only the longest, or only until the next step of setting up.
    Some(String),
}

impl Loss {
    pub fn into_text(self) -> String {
        let (Self::All(text) | Self::Some(text)) = self;
        text
    }
}

/// What would be lost on the way from `ingress` through `egress`.
pub(crate) fn loss(ingress: &Link, egress: &Link) -> Option<Loss> {
    if let Some(peer) = Peer::of(egress) {
        let (name, fix) = (&egress.name, peer.fix("gro on"));
        return (!peer.takes_redirects).then(|| {
            Loss::All(format!(
                "{}, the other end of {name}, cannot take frames from XDP: {fix}",
                peer.name
            ))
        });
    }
    let features = egress
        .features()
        .filter(|_| ingress.index != egress.index)?;
    loss_in_driver(ingress, egress, features)
}

fn loss_in_driver(ingress: &Link, egress: &Link, features: Features) -> Option<Loss> {
    /// Many drivers spread a longer frame over several buffers.
    const ONE_BUFFER_MTU: u32 = 3000;

    let name = &egress.name;
    if features.sends {
        return (!features.sends_jumbo && ingress.mtu > ONE_BUFFER_MTU).then(|| {
            Loss::Some(format!(
                "{name} cannot send jumbo frames from XDP, and they will be lost: run \
                 `ip link set {} mtu {ONE_BUFFER_MTU}`, or use --generic",
                ingress.name
            ))
        });
    }
    // Such drivers make their sending queues along with their first program. Of two interfaces
    // that send to each other, one has to come first.
    Some(if features.runs_programs && egress.program.is_none() {
        Loss::Some(format!(
            "{name} sends no frame from XDP while it has no program of its own: attach the \
             return path to it, or run `planecrypt xdp attach {name} forward`"
        ))
    } else {
        Loss::All(format!("{name} cannot send frames from XDP: use --generic"))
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
        // An MTU leaves a VLAN tag out, but these two hide the tag in their payload.
        "seal" => longest + VLAN_TAG_LEN + sealed::HEADER_LEN,
        "encrypt" => (longest + VLAN_TAG_LEN).next_multiple_of(cipher::ROW_LEN) + CIPHER_OVERHEAD,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A veth pair cannot play a card's driver, so the driver's answers are given.
    #[test]
    fn a_driver_is_refused_only_if_a_program_of_its_own_would_not_help() {
        let card = |name: &str, mtu, program| Link {
            index: 1,
            name: name.into(),
            mtu,
            is_up: true,
            is_promiscuous: true,
            program,
            is_generic: false,
            veth_peer: None,
        };
        let verdict = |mtu, program, [runs_programs, sends, sends_jumbo]: [bool; 3]| {
            let features = Features {
                runs_programs,
                sends,
                sends_jumbo,
            };
            loss_in_driver(
                &card("lan", mtu, None),
                &card("wan", mtu, program),
                features,
            )
        };
        let warns = |loss, words| matches!(loss, Some(Loss::Some(text)) if text.contains(words));
        assert!(warns(
            verdict(1500, None, [true, false, false]),
            "attach wan forward"
        ));
        assert!(matches!(
            verdict(1500, Some(7), [true, false, false]),
            Some(Loss::All(_))
        ));
        assert!(matches!(
            verdict(1500, None, [false; 3]),
            Some(Loss::All(_))
        ));
        assert!(verdict(1500, Some(7), [true, true, false]).is_none());
        assert!(warns(verdict(9000, Some(7), [true, true, false]), "jumbo"));
        assert!(verdict(9000, Some(7), [true; 3]).is_none());
    }
}
