//! `report`: the papers' results beside ours, as one page.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use planecrypt_io::{Access, Output};
use planecrypt_report::Comparison;

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to write; `-` is standard output
    #[arg(
        long,
        short,
        value_name = "FILE.html",
        required_unless_present = "json"
    )]
    output: Option<PathBuf>,
    /// Write the figures as JSON instead
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let mut output = Output::create(self.output.unwrap_or("-".into()), Access::Shared)?;
        let comparison = Comparison::gather()?;
        let text = if self.json {
            serde_json::to_string(&comparison)? + "\n"
        } else {
            comparison.html()
        };
        output
            .write_all(text.as_bytes())
            .with_context(|| output.name().to_owned())?;
        output.commit()?;
        Ok(Outcome::Success)
    }
}
