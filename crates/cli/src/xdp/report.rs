//! What the `xdp` commands print, as text or JSON.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use planecrypt_xdp::{SoftwareReport, Status};
use serde_json::{Value, json};

/// The version of the JSON.
const VERSION: u32 = 1;

pub fn statuses(statuses: &[Status], json: bool) -> String {
    if json {
        let interfaces: Vec<_> = statuses.iter().map(status_json).collect();
        format!(
            "{}\n",
            json!({ "version": VERSION, "interfaces": interfaces })
        )
    } else if statuses.is_empty() {
        "planecrypt is attached to no interface\n".into()
    } else {
        statuses.iter().map(status_text).collect()
    }
}

fn status_json(status: &Status) -> Value {
    let rules = status.rules.as_ref();
    json!({
        "interface": status.interface,
        "to": status.to,
        "function": status.function,
        "algorithm": status.algorithm,
        "key_id": status.key_id,
        "mode": if status.generic { "generic" } else { "native" },
        "program_id": status.program_id,
        "rules": rules.map(|rules| rules.iter().map(ToString::to_string).collect::<Vec<_>>()),
        "devices": status.devices,
        "frames": status.counters.total(),
        "delivered": status.counters.delivered().collect::<BTreeMap<_, _>>(),
        "drops": status.counters.dropped().collect::<BTreeMap<_, _>>(),
        "warnings": status.warnings,
    })
}

fn status_text(status: &Status) -> String {
    let facts = [
        Some(status.function.clone()),
        status.algorithm.clone(),
        status.key_id.map(|id| format!("key {id:04x}")),
        status
            .devices
            .map(|count| format!("a table of {}", HumanCount(count as u64))),
        Some(format!(
            "to {}",
            status.to.as_deref().unwrap_or("this host")
        )),
        status.generic.then(|| "generic".into()),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    let mut text = format!("{}: {}\n", status.interface, facts.join(", "));
    text += &format!("  delivered: {}\n", counts(status.counters.delivered()));
    text += &format!("  dropped: {}\n", counts(status.counters.dropped()));
    text.extend(
        status
            .rules
            .iter()
            .flatten()
            .map(|rule| format!("  rule: {rule}\n")),
    );
    text.extend(
        status
            .warnings
            .iter()
            .map(|warning| format!("  warning: {warning}\n")),
    );
    text
}

pub fn software(report: &SoftwareReport, json: bool) -> String {
    let refused = report
        .tally
        .drops
        .iter()
        .map(|(reason, count)| (reason.to_string(), count));
    let lost = [
        ("overflowed".into(), report.overflowed),
        ("unsent".into(), report.unsent),
    ];
    let drops = refused.chain(lost).filter(|&(_, count)| count > 0);
    let delivered = [
        ("processed".into(), report.tally.digested),
        ("forwarded".into(), report.tally.passed),
    ];
    if json {
        let (delivered, drops) = (BTreeMap::from(delivered), drops.collect::<BTreeMap<_, _>>());
        format!(
            "{}\n",
            json!({ "version": VERSION, "delivered": delivered, "drops": drops })
        )
    } else {
        format!(
            "delivered: {}\ndropped: {}\n",
            counts(delivered),
            counts(drops)
        )
    }
}

fn counts(counts: impl IntoIterator<Item = (String, u64)>) -> String {
    let counts = counts.into_iter().filter(|&(_, count)| count > 0);
    let counts: Vec<_> = counts
        .map(|(name, count)| format!("{} {name}", HumanCount(count)))
        .collect();
    if counts.is_empty() {
        "none".into()
    } else {
        counts.join(", ")
    }
}
