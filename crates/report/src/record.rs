//! What the real compiler has accepted, and what it allocated.

use planecrypt_compiler::Target;
use planecrypt_switch::check::{Record, Resources};

use crate::comparison::{Method, Row, row};

fn allocation(program: &str, target: Target) -> Option<Resources> {
    let mut record: Record =
        serde_json::from_str(include_str!("../../switch/compiled.json")).ok()?;
    record
        .programs
        .remove(&format!("{target}/{program}"))?
        .resources
}

/// How a limit of `program` is known.
pub fn method(program: &str, target: Target) -> Method {
    allocation(program, target).map_or(Method::Simulated, |_| Method::Compiled)
}

/// A sentence about those of `programs` that may not fit a chip, if there are any.
pub fn doubts(programs: &[&str]) -> String {
    let each = programs
        .iter()
        .flat_map(|program| [Target::Tofino, Target::Tofino2].map(|target| (program, target)));
    let missing = each.filter(|(program, target)| allocation(program, *target).is_none());
    let names: Vec<_> = missing
        .map(|(program, target)| format!("{program} for {target}"))
        .collect();
    match &names[..] {
        [] => String::new(),
        _ => format!(
            " The real compiler has not accepted these programs of ours, which may not fit: {}.",
            names.join(", ")
        ),
    }
}

/// The shares of a chip's SRAM, TCAM, hash distribution units, logical tables and header vector,
/// beside a paper's in that order. There are none for a program that has not been compiled.
pub fn shares(program: &str, target: Target, theirs: [Option<f64>; 5]) -> Vec<Row> {
    let Some(used) = allocation(program, target) else {
        return Vec::new();
    };
    let (stages, phv_bits) = if target == Target::Tofino {
        (12, 4096)
    } else {
        (20, 5120)
    };
    let shares = [
        ("SRAM", used.srams, 80 * stages),
        ("TCAM", used.tcams, 24 * stages),
        (
            "hash distribution units",
            used.hash_distribution_units,
            6 * stages,
        ),
        ("logical tables", used.logical_tables, 16 * stages),
        ("header vector", used.phv_bits, phv_bits),
    ];
    let share = |((what, used, total), theirs): ((&str, usize, usize), _)| {
        row(
            format!("{program} on {target}: {what}, %"),
            theirs,
            100.0 * used as f64 / total as f64,
            Method::Compiled,
        )
    };
    shares.into_iter().zip(theirs).map(share).collect()
}
