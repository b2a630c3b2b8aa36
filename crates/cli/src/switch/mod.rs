//! The `switch` commands.

use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {}
    }
}
