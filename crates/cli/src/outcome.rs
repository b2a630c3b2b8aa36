//! How a command ends, and the exit status that says so.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;

/// The exit statuses, for `--help`.
pub const HELP: &str =
    "Exit status: 0 on success, 1 when something failed to authenticate, 2 on bad usage or input.";

/// How a command that ran to its end came out. Bad usage or input is an `Err` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// All went well.
    Success,
    /// Something failed to authenticate.
    Rejected,
}

/// Prints the error, if there is one, and gives the process's exit status.
pub fn exit_code(result: anyhow::Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Rejected) => ExitCode::from(1),
        Err(error) => {
            eprintln!("planecrypt: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Prints a line of results. Unlike `println!`, it does not panic when the reader has gone.
pub fn print(line: impl Display) -> anyhow::Result<()> {
    writeln!(std::io::stdout(), "{line}").context("standard output")
}
