//! Each paper's results and resources, with ours for the same work.

use std::time::Duration;

use planecrypt_bench::{Size, Work, ours, race};
use planecrypt_compiler::{Report, Spec, Target, generate};
use planecrypt_primitives::{Aead, Algorithm, Hash, Kernel, Stream};
use planecrypt_switch::check::{Record, Resources};
use serde::Serialize;

use crate::Error;
use crate::model::{Cost, Switch};
use crate::papers::{Check, Paper, checks, forro, reordered_chacha, yoshinaka};

/// How one of our figures was obtained. None is from switch hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Timed on the CPU that made the report.
    Measured,
    /// Reported or accepted by the real P4 compiler.
    Compiled,
    /// The schedule's count, which the tests confirm in the simulator.
    Simulated,
    /// From the throughput model.
    Modelled,
}

/// One of our figures.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Figure {
    /// The number.
    pub value: f64,
    /// Where it comes from.
    pub method: Method,
}

/// One quantity.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What is counted, with its unit.
    pub what: String,
    /// The paper's figure, where it has one.
    pub theirs: Option<f64>,
    /// Ours.
    pub ours: Figure,
}

/// What is compared with one paper.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// The paper.
    pub paper: Paper,
    /// What to bear in mind.
    pub caution: &'static str,
    /// Passes, rates and limits.
    pub results: Vec<Row>,
    /// The shares of a Tofino's resources, in per cent.
    pub resources: Vec<Row>,
}

/// The whole report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this format.
    pub version: u32,
    /// The CPU kernel of the measured figures.
    pub kernel: String,
    /// One for each paper.
    pub sections: Vec<Section>,
    /// The throughput model beside the papers' figures.
    pub model_checks: Vec<Check>,
}

impl Comparison {
    /// Generates the programs, and times this CPU for about a second.
    pub fn gather() -> Result<Self, Error> {
        let sections = vec![chacha()?, forro_and_p4dra()?, xote()?, p4ead()?, sha()?];
        Ok(Self {
            version: 1,
            kernel: Kernel::best().to_string(),
            sections,
            model_checks: checks(),
        })
    }
}

fn row(what: impl Into<String>, theirs: impl Into<Option<f64>>, value: f64, method: Method) -> Row {
    Row {
        what: what.into(),
        theirs: theirs.into(),
        ours: Figure { value, method },
    }
}

fn report(program: &str, target: Target) -> Result<Report, Error> {
    Ok(generate(&Spec::new(program.parse()?, target))?.report)
}

/// Recirculations, and the model's rate for both programs on the same two ports.
fn passes_and_rate(program: &str, bytes: usize, theirs: Cost) -> Result<[Row; 2], Error> {
    let cost = Cost::of(&report(program, Target::Tofino)?, bytes)?;
    let mpps = |cost| Switch::TOFINO.with(2, 2).predict(cost).mpps;
    let what = |quantity| format!("{program}, {bytes} B: {quantity}");
    Ok([
        row(
            what("recirculations"),
            theirs.recirculations as f64,
            cost.recirculations as f64,
            Method::Simulated,
        ),
        row(
            what("Mpps on two ports, both by the model"),
            mpps(theirs),
            mpps(cost),
            Method::Modelled,
        ),
    ])
}

fn on_one_core(algorithm: Algorithm, bytes: usize, theirs: Option<f64>) -> Result<Row, Error> {
    let contender = ours(Kernel::best(), Work::Forward(algorithm));
    let mpps = race(
        &mut [contender],
        Size::Bytes(bytes),
        Duration::from_millis(150),
    )?[0];
    Ok(row(
        format!("{algorithm}, {bytes} B: Mpps on one CPU core"),
        theirs,
        mpps,
        Method::Measured,
    ))
}

/// A Tofino's SRAM, TCAM, hash distribution units, logical tables and header vector, in that order.
fn resources(program: &str, theirs: [Option<f64>; 5]) -> Result<Vec<Row>, Error> {
    let name = format!("tofino/{program}");
    let record = serde_json::from_str::<Record>(include_str!("../../switch/compiled.json")).ok();
    let compiled = record.and_then(|mut record| record.programs.remove(&name)?.resources);
    let Resources {
        srams,
        tcams,
        hash_distribution_units,
        logical_tables,
        phv_bits,
        ..
    } = compiled.ok_or(Error::NotCompiled(name))?;
    let shares = [
        ("SRAM", srams, 960),
        ("TCAM", tcams, 288),
        ("hash distribution units", hash_distribution_units, 72),
        ("logical tables", logical_tables, 192),
        ("header vector", phv_bits, 4096),
    ];
    let share = |((what, used, total), theirs): ((&str, usize, usize), _)| {
        row(
            format!("{program}: {what}, %"),
            theirs,
            100.0 * used as f64 / total as f64,
            Method::Compiled,
        )
    };
    Ok(shares.into_iter().zip(theirs).map(share).collect())
}

fn chacha() -> Result<Section, Error> {
    let mut results = Vec::new();
    for blocks in [1, 6] {
        results.extend(passes_and_rate(
            "chacha20",
            64 * blocks,
            yoshinaka(20, blocks),
        )?);
    }
    results.push(on_one_core(Algorithm::Stream(Stream::ChaCha20), 64, None)?);
    Ok(Section {
        paper: Paper::Chacha,
        caution: "Their key and payload length are fixed at compile time; ours are not, which takes tables. \
            Their resources are as Pierini et al. measured them.",
        results,
        resources: resources("chacha20", [1.4, 1.7, 16.7, 12.5, 34.9].map(Some))?,
    })
}

fn forro_and_p4dra() -> Result<Section, Error> {
    let mut results = Vec::from(passes_and_rate("forro14", 64, forro(14))?);
    let verifier = report("attest", Target::Tofino)?;
    let recirculations = Cost::of(&verifier, verifier.max_payload)?.recirculations;
    results.extend([
        row(
            "verifier: recirculations for a proof",
            29.0,
            recirculations as f64,
            Method::Simulated,
        ),
        row(
            "verifier: devices",
            20_000.0,
            verifier.devices.unwrap_or(0) as f64,
            Method::Compiled,
        ),
        on_one_core(Algorithm::Stream(Stream::Forro14), 64, None)?,
    ]);
    Ok(Section {
        paper: Paper::Forro,
        caution: "The paper reports 10 Gb/s for Forro14, about 2.4 times what the model allows its passes. \
            Its verifier's 226,000 proofs a second is probably its sender's limit, and the x86 verifier that \
            is 150 times slower starts a process for every proof.",
        results,
        resources: resources("forro14", [2.9, 0.0, 2.8, 12.5, 43.1].map(Some))?,
    })
}

fn xote() -> Result<Section, Error> {
    let theirs = Cost::uniform(30, 14 + 1 + 8 + 128 + 128);
    Ok(Section {
        paper: Paper::Xote,
        caution: "These programs are not published, so their frame lengths, and the passes of the reordered \
            ChaCha, are assumed. The paper gives its resources only as a plot.",
        results: [
            passes_and_rate("xote14", 128, theirs)?,
            passes_and_rate("chacha20", 128, reordered_chacha(20))?,
        ]
        .concat(),
        resources: resources("xote14", [None; 5])?,
    })
}

fn p4ead() -> Result<Section, Error> {
    let mut results = Vec::new();
    for (target, theirs) in [(Target::Tofino, 30.0), (Target::Tofino2, 15.0)] {
        let passes = Cost::of(&report("ascon128-v12", target)?, 32)?.recirculations + 1;
        let what = format!("ascon128-v12 on {target}: passes for 32 B with 8 B of associated data");
        results.push(row(what, theirs, passes as f64, Method::Simulated));
    }
    let longest = report("ascon128-v12", Target::Tofino)?.max_payload;
    results.push(row(
        "longest payload on tofino, B",
        32.0,
        longest as f64,
        Method::Compiled,
    ));
    results.push(on_one_core(Algorithm::Aead(Aead::Ascon128V12), 32, None)?);
    Ok(Section {
        paper: Paper::P4ead,
        caution: "Their passes are from the thesis's formula, which counts rounds alone. The real compiler \
            has accepted our program for Tofino but not the one for Tofino 2, which may not fit.",
        results,
        resources: resources(
            "ascon128-v12",
            [Some(0.8), None, Some(55.6), None, Some(29.3)],
        )?,
    })
}

fn sha() -> Result<Section, Error> {
    let results = [64, 1500].map(|bytes| on_one_core(Algorithm::Hash(Hash::Sha256), bytes, None));
    Ok(Section {
        paper: Paper::Sha,
        caution: "With SHA-256 in the path, the paper measured latencies of 216 µs through Open vSwitch, 67 µs \
            through DPDK and 41 µs in the NIC. We have no SmartNIC; `make study` repeats the comparison on veth.",
        results: results.into_iter().collect::<Result<_, _>>()?,
        resources: Vec::new(),
    })
}
