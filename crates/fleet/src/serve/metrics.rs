//! Prometheus metrics. None has a series for each device.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::{Arc, Mutex};

use planecrypt_engine::attest::Counters;

use crate::controller::{Controller, Fates};
use crate::port::Port;
use crate::stop::lock;
use crate::store::Summary;
use crate::verifier::named_counters;

type Named = Vec<(&'static str, u64)>;

pub struct Metrics {
    controllers: Vec<(String, Arc<Fates>, Arc<dyn Port>)>,
    /// What each verifier last said that it had counted.
    verifiers: Mutex<BTreeMap<String, Named>>,
}

impl Metrics {
    pub fn new(controllers: &[Controller]) -> Self {
        let parts = |c: &Controller| (c.verifier.clone(), c.fates.clone(), c.port.clone());
        Self {
            controllers: controllers.iter().map(parts).collect(),
            verifiers: Mutex::default(),
        }
    }

    pub fn note_verifier(&self, verifier: String, counters: &BTreeMap<String, u64>) {
        let known = named_counters(&Counters::default());
        let known = known.filter_map(|(name, _)| Some((name, *counters.get(name)?)));
        lock(&self.verifiers).insert(verifier, known.collect());
    }

    pub fn render(&self, summary: &Summary) -> String {
        let mut text = Text::default();
        text.family("devices", "gauge", "Devices in each state.");
        for (state, count) in summary.devices.by_state() {
            text.sample(&[("state", state.name())], count);
        }
        text.family(
            "outdated_devices",
            "gauge",
            "Trusted devices that run a previous measurement.",
        );
        text.sample(&[], summary.outdated);

        let rounds = summary.verifiers.iter().filter_map(|verifier| {
            let round = verifier.last_round.as_ref()?;
            Some((
                [("verifier", verifier.name.as_str())],
                round.started?,
                round.finished?,
            ))
        });
        text.family(
            "last_round_timestamp_seconds",
            "gauge",
            "When the last whole round ended.",
        );
        for (labels, _, finished) in rounds.clone() {
            text.sample(&labels, finished as f64 / 1000.0);
        }
        text.family(
            "last_round_duration_seconds",
            "gauge",
            "How long the last whole round took.",
        );
        for (labels, started, finished) in rounds {
            text.sample(&labels, (finished - started) as f64 / 1000.0);
        }

        text.family(
            "reports_total",
            "counter",
            "Frames that reached this controller.",
        );
        for (verifier, fates, _) in &self.controllers {
            for (fate, count) in fates.counts() {
                text.sample(&[("verifier", verifier), ("result", fate)], count);
            }
        }
        text.family(
            "lost_frames_total",
            "counter",
            "Frames lost at this controller's sockets.",
        );
        for (verifier, _, port) in &self.controllers {
            text.sample(&[("verifier", verifier)], port.lost());
        }
        text.family(
            "verifier_frames_total",
            "counter",
            "Frames that a verifier has handled.",
        );
        for (verifier, counters) in &*lock(&self.verifiers) {
            for (name, count) in counters {
                text.sample(&[("verifier", verifier), ("result", name)], count);
            }
        }
        text.out
    }
}

/// The text exposition format. Writing to a `String` cannot fail.
#[derive(Default)]
struct Text {
    out: String,
    name: String,
}

impl Text {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        self.name = format!("planecrypt_fleet_{name}");
        let _ = writeln!(self.out, "# HELP {0} {help}\n# TYPE {0} {kind}", self.name);
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) {
        let label = |(key, text): &(&str, &str)| {
            format!(
                "{key}=\"{}\"",
                text.replace('\\', "\\\\").replace('"', "\\\"")
            )
        };
        let labels: Vec<_> = labels.iter().map(label).collect();
        let braces = if labels.is_empty() {
            String::new()
        } else {
            format!("{{{}}}", labels.join(","))
        };
        let _ = writeln!(self.out, "{}{braces} {value}", self.name);
    }
}
