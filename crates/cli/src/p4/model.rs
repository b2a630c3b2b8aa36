//! `p4 model`.

use anyhow::ensure;
use planecrypt_compiler::{Function, Spec, Target, generate};
use planecrypt_report::{Bottleneck, Cost, Prediction, Switch, checks};
use serde::Serialize;
use serde_json::json;

use crate::outcome::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program, as for `p4 generate`
    #[arg(required_unless_present = "papers")]
    program: Option<Function>,
    /// The chip: tofino or tofino2
    #[arg(long, default_value = "tofino")]
    target: Target,
    /// The payload sizes [default: the longest at each number of passes]
    #[arg(long, value_name = "BYTES,...", value_delimiter = ',')]
    size: Vec<usize>,
    /// The number of recirculation ports
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=512))]
    ports: u32,
    /// The speed of each [default: 100 on Tofino, 400 on Tofino 2]
    #[arg(long, value_name = "GBPS", value_parser = positive)]
    port_gbps: Option<f64>,
    /// The pipes that the ports are spread over [default: the fewest that hold them]
    #[arg(long, value_name = "N")]
    pipes: Option<u32>,
    /// Also say how many ports carry this many gigabits of payload a second
    #[arg(long, value_name = "GBPS", value_parser = positive)]
    want_gbps: Option<f64>,
    /// Also say how many ports carry this many million frames a second
    #[arg(long, value_name = "MPPS", value_parser = positive, conflicts_with = "want_gbps")]
    want_mpps: Option<f64>,
    /// Instead, set the model beside every figure in the papers' text
    #[arg(long, conflicts_with = "program")]
    papers: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (1e-6..=1e6).contains(number));
    number.ok_or("expected a number above 0, up to 1000000")
}

#[derive(Serialize)]
struct Line {
    bytes: usize,
    #[serde(flatten)]
    cost: Cost,
    #[serde(flatten)]
    prediction: Prediction,
    payload_gbps: f64,
    /// Absent unless a rate is wanted; null if one chip cannot carry it.
    #[serde(skip_serializing_if = "Option::is_none")]
    needs: Option<Option<Switch>>,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let Some(program) = self.program else {
            return self.print_checks();
        };
        let switch = self.switch()?;
        let report = generate(&Spec::new(program, self.target))?.report;
        let mut sizes = self.size.clone();
        if sizes.is_empty() {
            let steps = report
                .passes
                .chunk_by(|a, b| a.recirculations == b.recirculations);
            sizes.extend(steps.map(|step| step[step.len() - 1].bytes));
        }
        let line = |bytes| {
            let cost = Cost::of(&report, bytes)?;
            let prediction = switch.predict(cost);
            let wanted = self
                .want_mpps
                .or(self.want_gbps.map(|gbps| gbps * 1e3 / (8 * bytes) as f64));
            let needs = wanted.map(|mpps| switch.sized_for(cost, mpps));
            anyhow::Ok(Line {
                bytes,
                cost,
                prediction,
                payload_gbps: prediction.gbps(bytes),
                needs,
            })
        };
        let lines = sizes.into_iter().map(line).collect::<Result<Vec<_>, _>>()?;
        if self.json {
            let (program, target) = (report.program, report.target);
            return print(json!({
                "version": 1, "method": "modelled", "program": program, "target": target,
                "switch": switch, "sizes": lines,
            }));
        }
        print(format_args!(
            "{program} on {}, modelled, with {}",
            self.target,
            describe(switch)
        ))?;
        print("payload  recirculations     Mpps  payload Gb/s  latency, µs  bottleneck")?;
        lines.iter().try_for_each(print_line)
    }

    fn switch(&self) -> anyhow::Result<Switch> {
        let mut switch = Switch::new(self.target)?;
        let fastest = switch.port_gbps;
        (switch.ports, switch.port_gbps) = (self.ports, self.port_gbps.unwrap_or(fastest));
        ensure!(
            switch.port_gbps <= fastest,
            "a port of {} runs at {fastest} Gb/s at most",
            self.target
        );
        let (fewest, most) = (switch.fewest_pipes(), Switch::MAX_PIPES.min(switch.ports));
        ensure!(
            fewest <= most,
            "{} has fewer than {} such ports",
            self.target,
            switch.ports
        );
        switch.pipes = self.pipes.unwrap_or(fewest);
        ensure!(
            (fewest..=most).contains(&switch.pipes),
            "--pipes: these ports lie in {fewest} to {most} pipes"
        );
        Ok(switch)
    }

    fn print_checks(&self) -> anyhow::Result<()> {
        let checks = checks();
        if self.json {
            return print(json!({ "version": 1, "checks": checks }));
        }
        for same in checks.chunk_by(|a, b| a.paper == b.paper) {
            print(format_args!(
                "{:50}   paper    model   error",
                same[0].paper.title()
            ))?;
            for it in same {
                let (what, error) = (format!("{}, {}", it.what, it.unit), it.error_percent);
                let line = format!(
                    "  {what:48}{:8.2} {:8.2} {error:+6.0}%  {}",
                    it.published, it.modelled, it.note
                );
                print(line.trim_end())?;
            }
        }
        Ok(())
    }
}

fn describe(switch: Switch) -> String {
    let count = |number, thing| format!("{number} {thing}{}", if number == 1 { "" } else { "s" });
    format!(
        "{} of {} Gb/s in {}",
        count(switch.ports, "port"),
        switch.port_gbps,
        count(switch.pipes, "pipe")
    )
}

fn print_line(line: &Line) -> anyhow::Result<()> {
    let Prediction {
        mpps,
        latency_us,
        bottleneck,
        ..
    } = line.prediction;
    let bottleneck = if bottleneck == Bottleneck::Pipes {
        "pipes"
    } else {
        "ports"
    };
    let needs = match line.needs {
        Some(Some(switch)) => format!("; the wanted rate needs {}", describe(switch)),
        Some(None) => "; the wanted rate is more than one chip carries".into(),
        None => String::new(),
    };
    print(format_args!(
        "{:>5} B  {:>14}  {mpps:7.2}  {:12.2}  {latency_us:11.1}  {bottleneck}{needs}",
        line.bytes, line.cost.recirculations, line.payload_gbps
    ))
}
