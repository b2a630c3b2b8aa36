//! `p4 generate`.

use std::io;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use planecrypt_compiler::{Function, Program, Spec, Target, generate};

use crate::outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// What the program does
    #[arg(ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Function::all().map(Function::name)).try_map(|it| it.parse::<Function>()))]
    program: Function,
    /// The switch
    #[arg(long, ignore_case = true, value_parser = super::target_parser())]
    target: Target,
    /// The folder to write in. Files of the same names are replaced
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The ports to spread recirculation over [default: one of the first pipe's own]
    #[arg(long, value_name = "PORT,...", value_delimiter = ',')]
    recirculation_ports: Vec<u16>,
    /// The longest payload. Less leaves more of the chip to your own program [default: the most that fits, but 144 of 336 for Ascon on Tofino]
    #[arg(long, value_name = "BYTES")]
    max_payload: Option<usize>,
    /// The size of a verifier's device table [default: the most that fits a Tofino]
    #[arg(long, value_name = "N")]
    devices: Option<usize>,
    /// Ascon's rounds in a pass. Fewer leave stages and hash units to your own program [default: the most that fit]
    #[arg(long, value_name = "N")]
    rounds_per_pass: Option<usize>,
    /// Send each frame that Ascon opens round once more, so that it meets your own routes and access lists
    #[arg(long)]
    route_opened: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let mut spec = Spec::new(self.program, self.target);
        spec.recirculation_ports
            .clone_from(&self.recirculation_ports);
        (spec.max_payload, spec.devices) = (self.max_payload, self.devices);
        spec.rounds_per_pass = self.rounds_per_pass;
        spec.route_opened = self.route_opened;
        let program = generate(&spec)?;
        planecrypt_switch::write_program(&program, &self.output)?;
        let text = if self.json {
            serde_json::to_string(&program.report)? + "\n"
        } else {
            self.describe(&program)
        };
        outcome::write(io::stdout(), &text)
    }

    fn describe(&self, program: &Program) -> String {
        let main = self.output.join(&program.main().path);
        let mut text = format!(
            "wrote {} and {} files beside it\n",
            main.display(),
            program.files.len() - 1
        );
        text += &format!(
            "payload  recirculations  recirculated bytes  ({})\n",
            program.report.method
        );
        for same in program
            .report
            .passes
            .chunk_by(|a, b| a.recirculations == b.recirculations)
        {
            let longest = &same[same.len() - 1];
            text += &format!(
                "{:>5} B  {:>14}  {:>18}\n",
                longest.bytes, longest.recirculations, longest.recirculated_bytes
            );
        }
        text
    }
}
