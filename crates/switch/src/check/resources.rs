//! Reads what a compiled program takes of a Tofino.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::files::read_text;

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
}

impl Resources {
    /// Reads the compiler's assembly and its `resources.json`.
    pub(super) fn read(assembly: &Path, log: &Path) -> Result<Self, Error> {
        let from_assembly = Self::of_assembly(&read_text(assembly)?);
        let from_assembly =
            from_assembly.ok_or_else(|| Error::file(assembly, "it allocates no containers"))?;
        let log_value: Value =
            serde_json::from_str(&read_text(log)?).map_err(|error| Error::file(log, error))?;
        let used = |kind: &str, list: &str| {
            let stages = log_value["resources"]["mau"]["mau_stages"].as_array();
            let sum = stages.and_then(|stages| {
                stages
                    .iter()
                    .map(|stage| Some(stage[kind][list].as_array()?.len()))
                    .sum()
            });
            sum.ok_or_else(|| {
                Error::file(log, format_args!("it does not list each stage's {kind}"))
            })
        };
        Ok(Self {
            hash_distribution_units: used("hash_distribution_units", "units")?,
            logical_tables: used("logical_tables", "ids")?,
            srams: used("rams", "srams")?,
            tcams: used("tcams", "tcams")?,
            ..from_assembly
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
