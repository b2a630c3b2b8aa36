//! `digest` as a bump in the wire between two interfaces.

mod lane;
mod port;

use std::time::Duration;

use anyhow::{Context, ensure};
use planecrypt_engine::digest::{Digester, Operation};
use planecrypt_net::{Error as NetError, Interface, InterfaceEvents, Poller, StopSignals};

use self::lane::{Lane, Loss};
use self::port::{Io, Port};
use super::Arguments;
use super::summary::Summary;
use crate::outcome::{Outcome, warn};

/// How many turns the loop takes, while it has work or spins, between looks for a signal.
const TURNS_PER_POLL: u32 = 64;
const FRAMES: u64 = 1;
const STOP: u64 = 2;
const INTERFACES_CHANGED: u64 = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Live interfaces")]
pub struct Interfaces {
    /// Work on the frames that arrive on this interface, until interrupted
    #[arg(long, value_name = "IFACE", requires = "to", conflicts_with = "input")]
    from: Option<String>,
    /// Send them on by this one. Frames that arrive here go back unchanged
    #[arg(
        long,
        value_name = "IFACE",
        requires = "from",
        conflicts_with = "input"
    )]
    to: Option<String>,
    /// Carry nothing back, so that a second command can work on the other direction
    #[arg(long, requires = "from", conflicts_with = "input")]
    one_way: bool,
    /// The kind of socket
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    #[arg(conflicts_with = "input")]
    io: Io,
    /// Never sleep: lower latency, for a whole core
    #[arg(long, requires = "from", conflicts_with = "input")]
    busy_poll: bool,
}

impl Interfaces {
    pub fn names(&self) -> Option<(&str, &str)> {
        self.from.as_deref().zip(self.to.as_deref())
    }
}

pub fn run(
    arguments: &Arguments,
    from: &str,
    to: &str,
    digester: Digester,
) -> anyhow::Result<Outcome> {
    let options = &arguments.live;
    let events = InterfaceEvents::new()?;
    let (from, to) = (Interface::by_name(from)?, Interface::by_name(to)?);
    ensure!(
        from.index != to.index,
        "--from and --to are both {}; name two interfaces",
        to.name
    );
    for Interface { name, up, .. } in [&from, &to] {
        ensure!(up, "{name} is down; `ip link set {name} up` starts it");
    }
    let stop = StopSignals::catch().context("cannot catch signals")?;
    let mut near = Port::open(&from, options.io, true)?;
    let mut far = Port::open(&to, options.io, !options.one_way)?;
    let mut poller = Poller::default();
    poller.watch(&stop, STOP);
    poller.watch(&events, INTERFACES_CHANGED);
    if !options.busy_poll {
        near.watch(&mut poller, FRAMES);
        far.watch(&mut poller, FRAMES);
    }
    let mut onward = Lane::new(&near, Some(digester.with_mtu(to.mtu)));
    let mut back = Lane::new(&far, None);
    if !arguments.quiet {
        warn(format_args!("forwarding from {} to {}", from.name, to.name));
    }

    let mut forward = || loop {
        let mut is_idle = false;
        for _ in 0..TURNS_PER_POLL {
            let frames = onward.turn(&mut near, &mut far)? + back.turn(&mut far, &mut near)?;
            is_idle = frames == 0 && !options.busy_poll;
            if is_idle {
                break;
            }
        }
        let ready = poller.wait((!is_idle).then_some(Duration::ZERO))?;
        if ready & STOP != 0 {
            return anyhow::Ok(());
        }
        if ready & INTERFACES_CHANGED != 0 {
            events.reset();
            for interface in [&from, &to] {
                let is_gone = matches!(interface.refreshed(), Err(NetError::NoInterface(_)));
                ensure!(!is_gone, "the interface {} has gone", interface.name);
            }
        }
    };
    let ended = forward();

    onward.tally.merge(&back.tally);
    onward.losses.merge(&back.losses);
    (onward.losses).add(Loss::ReceiveFull, near.drops() + far.drops());
    let summary = Summary::new(arguments, &onward.tally).with_drops(&onward.losses);
    summary.print(arguments, false)?;
    ended?;
    Ok(match arguments.settings.operation() {
        Operation::Check if onward.tally.drops.total() > 0 => Outcome::Rejected,
        _ => Outcome::Success,
    })
}
