//! `manual` and `completions`: man pages and shell completions, from the arguments' definitions.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::outcome::{self, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a man page for every command
    Manual {
        /// The folder to write them to, such as ~/.local/share/man/man1
        #[arg(long, short, value_name = "DIR")]
        output: PathBuf,
    },
    /// Print the script that completes these commands in a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

impl Command {
    /// `root` defines the whole command line.
    pub fn run(self, root: clap::Command) -> anyhow::Result<Outcome> {
        // A `help` under every command would repeat the whole tree.
        let mut root = root.disable_help_subcommand(true);
        match self {
            Self::Manual { output } => {
                fs::create_dir_all(&output).with_context(|| output.display().to_string())?;
                root.build();
                write_pages(&root, &[], &output)?;
            }
            Self::Completions { shell } => {
                // The generator panics if it cannot write, and memory never refuses.
                let (name, mut script) = (root.get_name().to_owned(), Vec::new());
                clap_complete::generate(shell, &mut root, name, &mut script);
                outcome::write(io::stdout(), String::from_utf8_lossy(&script))?;
            }
        }
        Ok(Outcome::Success)
    }
}

/// Writes the page of `command` and of each command under it. `parents` names the pages above.
fn write_pages(command: &clap::Command, parents: &[&str], folder: &Path) -> anyhow::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    let path = folder.join(format!("{name}.1"));
    fs::write(&path, page(command, name, parents)?).with_context(|| path.display().to_string())?;
    let parents = [parents, &[name]].concat();
    (command.get_subcommands())
        .filter(|child| !child.is_hide_set())
        .try_for_each(|child| write_pages(child, &parents, folder))
}

fn page(command: &clap::Command, name: &str, parents: &[&str]) -> io::Result<Vec<u8>> {
    let man = Man::new(command.clone())
        .title(name.to_uppercase())
        .date("\"\"")
        .source(concat!("planecrypt ", env!("CARGO_PKG_VERSION")))
        .manual("planecrypt manual");
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(synopsis(command).to_roff().bytes());
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;
    if command.has_subcommands() {
        man.render_subcommands_section(&mut page)?;
    }
    // The top command's closing words are the exit statuses, which every page gets.
    let closing_words = command.get_after_long_help().or(command.get_after_help());
    if closing_words.is_some() && !parents.is_empty() {
        man.render_extra_section(&mut page)?;
    }
    page.extend(ending(parents).to_roff().bytes());
    Ok(page)
}

/// The usage lines of `--help`. The generator's own leave out the options' values.
fn synopsis(command: &clap::Command) -> Roff {
    let usage = command.clone().render_usage().to_string();
    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]);
    for line in usage.trim_start_matches("Usage:").lines().map(str::trim) {
        let (words, arguments) = line.split_at(line.find(['[', '<']).unwrap_or(line.len()));
        synopsis.text([bold(words), roman(arguments)]);
        synopsis.control("br", []);
    }
    synopsis
}

fn ending(parents: &[&str]) -> Roff {
    let mut end = Roff::new();
    let statuses = outcome::HELP.trim_start_matches("Exit status: ");
    end.control("SH", ["EXIT STATUS"]).text([roman(statuses)]);
    end.control("SH", ["SEE ALSO"]);
    for parent in parents {
        end.text([bold(*parent), roman("(1),")]);
    }
    end.text([roman("/usr/share/doc/planecrypt/README.md")]);
    end
}
