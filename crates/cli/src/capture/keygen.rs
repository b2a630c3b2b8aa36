//! `keygen`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use planecrypt_engine::Secret;
use planecrypt_io::keyfile;

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to create, with mode 0600; `-` prints the key
    #[arg(long, short, value_name = "KEYFILE")]
    output: PathBuf,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let secret = Secret::generate()?;
        if self.output.as_os_str() == "-" {
            let text = keyfile::encode(&secret);
            io::stdout()
                .write_all(text.as_bytes())
                .context("standard output")?;
        } else {
            keyfile::create(&self.output, &secret)?;
        }
        Ok(Outcome::Success)
    }
}
