//! `planecrypt link status`

use std::io;

use indicatif::{DecimalBytes, HumanCount};
use planecrypt_link::{Status, prometheus};

use crate::outcome::{self, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// The link's plain side, or its name on a switch [default: every link in this network namespace]
    name: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print Prometheus's text format
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let links = match &self.name {
            Some(name) => vec![Status::of(name)?],
            None => Status::all()?,
        };
        let text = if self.json {
            format!(
                "{:#}\n",
                serde_json::json!({ "version": 1, "links": links })
            )
        } else if self.prometheus {
            prometheus(&links)
        } else if links.is_empty() {
            "No link is running in this network namespace.\n".into()
        } else {
            links.iter().map(describe).collect()
        };
        outcome::write(io::stdout(), text)?;
        Ok(Outcome::Success)
    }
}

fn describe(link: &Status) -> String {
    let traffic = |frames, bytes| format!("{} frames, {}", HumanCount(frames), DecimalBytes(bytes));
    let drops = link.drops.iter().filter(|(_, count)| **count > 0);
    let drops: Vec<_> = drops
        .map(|(reason, &count)| format!("{} {reason}", HumanCount(count)))
        .collect();
    let key = link
        .key_age_seconds
        .map(|age| format!("number {}, {age} s old", link.handshakes));
    let rows = [
        ("problem", link.problem.clone()),
        ("peer", link.peer.clone()),
        (
            "engine",
            Some(link.engine.clone()).filter(|it| !it.is_empty()),
        ),
        ("carrier", Some(link.carrier.clone())),
        (
            "queues",
            Some(link.queues.len())
                .filter(|&it| it > 0)
                .map(|it| it.to_string()),
        ),
        ("MTU", Some(link.mtu.to_string())),
        ("suite", Some(link.suite.clone())),
        ("key", key),
        (
            "sealed",
            Some(traffic(link.sealed_frames, link.sealed_bytes)),
        ),
        (
            "opened",
            Some(traffic(link.opened_frames, link.opened_bytes)),
        ),
        (
            "dropped",
            Some(if drops.is_empty() {
                "none".into()
            } else {
                drops.join(", ")
            }),
        ),
    ];
    let row = |(label, value): (_, Option<_>)| Some(format!("  {label:<8} {}\n", value?));
    let rows: String = rows.into_iter().filter_map(row).collect();
    format!("{}: {}\n{rows}", link.name, link.state)
}
