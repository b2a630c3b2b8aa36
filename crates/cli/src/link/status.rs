//! `planecrypt link status`

use std::io::{self, Write};

use indicatif::{DecimalBytes, HumanCount};
use planecrypt_link::{Status, prometheus};

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The link's plain side [default: every link in this network namespace]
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
        let out = &mut io::stdout().lock();
        if self.json {
            writeln!(
                out,
                "{:#}",
                serde_json::json!({ "version": 1, "links": links })
            )?;
        } else if self.prometheus {
            write!(out, "{}", prometheus(&links))?;
        } else if links.is_empty() {
            writeln!(out, "No link is running in this network namespace.")?;
        } else {
            links.iter().try_for_each(|link| print(out, link))?;
        }
        Ok(Outcome::Success)
    }
}

fn print(out: &mut impl Write, link: &Status) -> io::Result<()> {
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
        ("carrier", Some(link.carrier.clone())),
        ("queues", Some(link.queues.len().to_string())),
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
    writeln!(out, "{}: {}", link.name, link.state)?;
    for (label, value) in rows {
        value.map_or(Ok(()), |value| writeln!(out, "  {label:<8} {value}"))?;
    }
    Ok(())
}
