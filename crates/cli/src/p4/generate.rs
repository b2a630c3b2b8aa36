//! `p4 generate`.

use std::io;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use planecrypt_compiler::{Function, Program, Target, generate};

use super::settings::{Settings, telling_sizes, unit};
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
    #[command(flatten)]
    settings: Settings,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let program = generate(&self.settings.spec(self.program, self.target)?)?;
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
        let report = &program.report;
        text += &format!(
            "{:>7}  recirculations  recirculated bytes  ({})\n",
            unit(report),
            report.method
        );
        for cost in telling_sizes(report)
            .into_iter()
            .filter_map(|bytes| report.cost_of(bytes))
        {
            text += &format!(
                "{:>5} B  {:>14}  {:>18}\n",
                cost.bytes, cost.recirculations, cost.recirculated_bytes
            );
        }
        text
    }
}
