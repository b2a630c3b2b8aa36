//! The `switch` commands.

mod in_band;

use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Work with a running switch
    #[command(subcommand)]
    Switch(in_band::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let Self::Switch(command) = self;
        command.run()
    }
}
