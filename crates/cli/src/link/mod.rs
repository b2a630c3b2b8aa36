//! The link commands.

mod status;
mod up;

use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Seal all traffic between two ends: hosts, XDP or switches
    #[command(subcommand)]
    Link(Link),
}

#[derive(clap::Subcommand)]
pub enum Link {
    /// Run one end of a link, in the foreground
    #[command(after_help = up::EXAMPLES)]
    Up(Box<up::Args>),
    /// Show the running links and their counters
    Status(status::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Link(Link::Up(args)) => args.run(),
            Self::Link(Link::Status(args)) => args.run(),
        }
    }
}
