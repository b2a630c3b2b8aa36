//! `p4 cache-study`.

use std::io;
use std::path::PathBuf;

use anyhow::Context;
use planecrypt_switch::cache::{self, Control, Run, Settings};

use crate::outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The plot to write
    #[arg(long, short, value_name = "FILE.svg")]
    output: PathBuf,
    /// Add a party on the path, who alters and replays control packets
    #[arg(long)]
    on_path: bool,
    /// The changes of popularity, five seconds apart
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=20))]
    shifts: u8,
    /// The times that the controller reads every row after each change
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u8).range(1..=100))]
    sweeps: u8,
    /// Print every point as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let settings = Settings {
            shifts: self.shifts.into(),
            sweeps: self.sweeps.into(),
            on_path: self.on_path,
        };
        let run = |control: Control| {
            outcome::warn(format_args!("simulating {} control", control.name()));
            cache::run(control, settings)
        };
        let runs = Control::ALL
            .into_iter()
            .map(run)
            .collect::<Result<Vec<_>, _>>()?;
        std::fs::write(&self.output, cache::plot(&runs))
            .with_context(|| self.output.display().to_string())?;
        let method = "simulated switch, modelled time";
        let text = if self.json {
            serde_json::json!({"version": 1, "method": method, "runs": runs}).to_string() + "\n"
        } else {
            let rows: String = runs.iter().map(row).collect();
            format!(
                "control          recovery   hits  wrong hits  altered  replayed  ({method})\n{rows}"
            )
        };
        outcome::write(io::stdout(), &text)
    }
}

fn row(run: &Run) -> String {
    let Run {
        hits,
        wrong_hits,
        altered,
        replayed,
        ..
    } = run;
    let (name, recovery) = (run.control.name(), run.recovery() * 1e3);
    format!("{name:<15}{recovery:>7.1} ms{hits:>7}{wrong_hits:>12}{altered:>9}{replayed:>10}\n")
}
