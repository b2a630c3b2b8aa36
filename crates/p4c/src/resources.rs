//! Reads what a compiled program takes of a Tofino.

use std::collections::BTreeSet;
use std::path::Path;

use planecrypt_program::Error;
use planecrypt_program::files::read_text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The real compiler's allocation for one pipe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// The stages that ingress spans.
    pub ingress_stages: usize,
    /// The stages that egress spans.
    pub egress_stages: usize,
    /// The header vector's containers that stages can use, in both gresses. Tagalongs are not counted.
    pub phv_containers: usize,
    /// The bits of those containers.
    pub phv_bits: usize,
    /// The 16-bit hash distribution units, over all stages.
    pub hash_distribution_units: usize,
    /// The logical tables, over all stages.
    pub logical_tables: usize,
    /// The SRAM blocks.
    pub srams: usize,
    /// The TCAM blocks.
    pub tcams: usize,
    /// The rest. A record has it only for the programs that were compiled with it.
    #[serde(flatten)]
    pub details: Option<Details>,
}

/// The other resources that the papers' tables list, each over all stages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Details {
    /// The bytes of the action data buses.
    pub action_bus_bytes: usize,
    /// The bytes of the exact match input crossbars.
    pub exact_crossbar_bytes: usize,
    /// The exact match result buses.
    pub exact_result_buses: usize,
    /// The exact match search buses.
    pub exact_search_buses: usize,
    /// The gateways, which evaluate conditions.
    pub gateways: usize,
    /// The output bits of the hash functions.
    pub hash_bits: usize,
    /// The stashes, which hold an entry while it moves.
    pub stashes: usize,
    /// The bytes of the ternary match input crossbars.
    pub ternary_crossbar_bytes: usize,
    /// The ternary result buses.
    pub ternary_result_buses: usize,
    /// The VLIW instructions.
    pub vliw_instructions: usize,
}

impl Resources {
    /// Reads the compiler's assembly and its `resources.json`.
    pub(crate) fn read(assembly: &Path, log: &Path) -> Result<Self, Error> {
        let from_assembly = Self::of_assembly(&read_text(assembly)?);
        let from_assembly =
            from_assembly.ok_or_else(|| Error::file(assembly, "it allocates no containers"))?;
        let log_value: Value =
            serde_json::from_str(&read_text(log)?).map_err(|error| Error::file(log, error))?;
        (from_assembly.with_log(&log_value))
            .map_err(|kind| Error::file(log, format_args!("it does not list each stage's {kind}")))
    }

    /// Adds what `resources.json` lists, or names the kind that it lacks.
    fn with_log(self, log: &Value) -> Result<Self, &'static str> {
        let listed = |kind: &'static str, list: &str| {
            let stages = log["resources"]["mau"]["mau_stages"]
                .as_array()
                .ok_or(kind)?;
            let lists = stages
                .iter()
                .map(|stage| stage[kind][list].as_array().ok_or(kind));
            lists
                .collect::<Result<Vec<_>, _>>()
                .map(|lists| lists.into_iter().flatten())
        };
        let used = |kind, list| listed(kind, list).map(Iterator::count);
        let crossbar = |kind: &str| {
            listed("xbar_bytes", "bytes")
                .map(|bytes| bytes.filter(|it| it["byte_type"] == kind).count())
        };
        Ok(Self {
            hash_distribution_units: used("hash_distribution_units", "units")?,
            logical_tables: used("logical_tables", "ids")?,
            srams: used("rams", "srams")?,
            tcams: used("tcams", "tcams")?,
            details: Some(Details {
                action_bus_bytes: used("action_bus_bytes", "bytes")?,
                exact_crossbar_bytes: crossbar("exact")?,
                exact_result_buses: used("exm_result_buses", "ids")?,
                exact_search_buses: used("exm_search_buses", "ids")?,
                gateways: used("gateways", "gateways")?,
                hash_bits: used("hash_bits", "bits")?,
                stashes: used("stashes", "stashes")?,
                ternary_crossbar_bytes: crossbar("ternary")?,
                ternary_result_buses: used("tind_result_buses", "ids")?,
                vliw_instructions: used("vliw", "instructions")?,
            }),
            ..self
        })
    }

    fn of_assembly(text: &str) -> Option<Self> {
        let (mut resources, mut containers, mut in_phv) = (Self::default(), BTreeSet::new(), false);
        for line in text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            if let Some(field) = line.strip_prefix("  ") {
                // The section's `context_json` is indented further.
                if let Some((_, places)) = field
                    .split_once(':')
                    .filter(|_| in_phv && !field.starts_with(' '))
                {
                    containers.extend(
                        places
                            .split(|c: char| !c.is_ascii_alphanumeric())
                            .filter_map(container),
                    );
                }
                continue;
            }
            let words: Vec<&str> = line.split([' ', ':']).collect();
            in_phv = words[0] == "phv";
            if let ["stage", number, gress, ..] = words[..] {
                let stages = if gress == "egress" {
                    &mut resources.egress_stages
                } else {
                    &mut resources.ingress_stages
                };
                *stages = (*stages).max(number.parse::<usize>().ok()? + 1);
            }
        }
        resources.phv_containers = containers.len();
        resources.phv_bits = containers.iter().map(|(_, bits)| bits).sum();
        (!containers.is_empty()).then_some(resources)
    }
}

/// A normal, mocha or dark container, such as `W12` or `MH3`, with its bits.
fn container(word: &str) -> Option<(&str, usize)> {
    let (size, number) = word
        .strip_prefix(['M', 'D'])
        .unwrap_or(word)
        .split_at_checked(1)?;
    number.parse::<u16>().ok()?;
    match size {
        "B" => Some((word, 8)),
        "H" => Some((word, 16)),
        "W" => Some((word, 32)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_summed_over_the_stages_and_none_may_be_missing() {
        let mut stage = serde_json::json!({});
        let kinds = "hash_distribution_units.units logical_tables.ids rams.srams tcams.tcams action_bus_bytes.bytes \
            exm_result_buses.ids exm_search_buses.ids gateways.gateways hash_bits.bits stashes.stashes tind_result_buses.ids vliw.instructions";
        for (count, (kind, list)) in (1..).zip(kinds.split(' ').flat_map(|it| it.split_once('.'))) {
            stage[kind][list] = vec![0; count].into();
        }
        let read = |stage: &Value| {
            let log =
                serde_json::json!({ "resources": { "mau": { "mau_stages": [stage, stage] } } });
            Resources::default().with_log(&log)
        };
        assert_eq!(read(&stage), Err("xbar_bytes"));
        let bytes =
            ["exact", "ternary", "exact"].map(|kind| serde_json::json!({ "byte_type": kind }));
        stage["xbar_bytes"]["bytes"] = bytes.into_iter().collect();
        let resources = read(&stage).unwrap();
        let wanted = Details {
            action_bus_bytes: 10,
            exact_crossbar_bytes: 4,
            exact_result_buses: 12,
            exact_search_buses: 14,
            gateways: 16,
            hash_bits: 18,
            stashes: 20,
            ternary_crossbar_bytes: 2,
            ternary_result_buses: 22,
            vliw_instructions: 24,
        };
        assert_eq!((resources.srams, resources.details), (6, Some(wanted)));
    }

    #[test]
    fn shared_containers_count_once_and_tagalongs_never() {
        let assembly = "phv ingress:\n  a: W0\n  b.0-3: B1(4..7)\n  c: B1(0)\n  d: TW2\n\
                        \x20 e:  {  stage 0..2: MH3 , stage 3..5: DH0 } \n  context_json:\n    H9:\n    - { name : x }\n\
                        stage 0 ingress:\n  set: W7\nstage 4 ingress:\nstage 1 egress:\n";
        let Resources {
            ingress_stages,
            egress_stages,
            phv_containers,
            phv_bits,
            ..
        } = Resources::of_assembly(assembly).unwrap();
        assert_eq!(
            (ingress_stages, egress_stages, phv_containers, phv_bits),
            (5, 2, 4, 72)
        );
        assert_eq!(Resources::of_assembly("version: 1\n"), None);
    }
}
