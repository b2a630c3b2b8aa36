//! Each paper's results and resources, with ours for the same work.

use std::time::Duration;

use planecrypt_bench::{Size, Work, ours, race};
use planecrypt_compiler::Target::{self, Tofino, Tofino2};
use planecrypt_compiler::{Function, Report, Spec, generate};
use planecrypt_primitives::{Aead, Algorithm, Hash, Kernel, Stream};

use crate::comparison::Method::{Measured, Modelled, Simulated};
use crate::comparison::{Row, Section, row};
use crate::model::{Cost, Switch, WIRE_OVERHEAD};
use crate::papers::{Paper, forro, reordered_chacha, yoshinaka};
use crate::record::{doubts, method, shares};
use crate::{Error, study};

pub fn all() -> Result<Vec<Section>, Error> {
    Ok(vec![
        chacha()?,
        forro_and_p4dra()?,
        xote()?,
        p4ead()?,
        sha()?,
    ])
}

fn report(program: &str, target: Target) -> Result<Report, Error> {
    Ok(generate(&Spec::new(program.parse()?, target))?.report)
}

fn cost(program: &str, bytes: usize) -> Result<Cost, Error> {
    Cost::of(&report(program, Tofino)?, bytes)
}

/// The two internal ports that Pierini et al. used.
fn two_ports() -> Switch {
    Switch::TOFINO.with(2, 2)
}

/// Recirculations, and the model's rate for both programs on the same two ports.
fn passes_and_rate(program: &str, bytes: usize, theirs: Cost) -> Result<[Row; 2], Error> {
    let (cost, mpps) = (cost(program, bytes)?, |cost| two_ports().predict(cost).mpps);
    let what = |quantity| format!("{program}, {bytes} B: {quantity}");
    Ok([
        row(
            what("recirculations"),
            theirs.recirculations as f64,
            cost.recirculations as f64,
            Simulated,
        ),
        row(
            what("Mpps on two ports, both by the model"),
            mpps(theirs),
            mpps(cost),
            Modelled,
        ),
    ])
}

/// A rate that Pierini et al. measured with frames of `frame_len`, and the model's for our program.
fn rate_on_wire(program: &str, bytes: usize, frame_len: usize, theirs: f64) -> Result<Row, Error> {
    let gbps = two_ports()
        .predict(cost(program, bytes)?)
        .gbps(frame_len + WIRE_OVERHEAD);
    Ok(row(
        format!("{program}, {bytes} B: Gb/s on two ports"),
        theirs,
        gbps,
        Modelled,
    ))
}

fn on_one_core(algorithm: Algorithm, bytes: usize) -> Result<Row, Error> {
    let contender = ours(Kernel::best(), Work::Forward(algorithm));
    let mpps = race(
        &mut [contender],
        Size::Bytes(bytes),
        Duration::from_millis(150),
    )?[0];
    Ok(row(
        format!("{algorithm}, {bytes} B: Mpps on one CPU core"),
        None,
        mpps,
        Measured,
    ))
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
    for (bytes, theirs) in [(64, 203.1), (256, 95.1), (384, 89.3)] {
        let gbps = Switch::TOFINO
            .with(29, 2)
            .predict(cost("chacha8", bytes)?)
            .gbps(bytes);
        results.push(row(
            format!("chacha8, {bytes} B: Gb/s on 29 ports"),
            theirs,
            gbps,
            Modelled,
        ));
    }
    results.push(on_one_core(Algorithm::Stream(Stream::ChaCha20), 64)?);
    Ok(Section {
        paper: Paper::Chacha,
        caution: "Their key and payload length are fixed at compile time; ours are not, which takes tables. \
            Their rates are from hardware, and the model overstates them by up to a third, so it may overstate ours \
            as much. Their resources are as Pierini et al. measured them.".to_owned() + &doubts(&["chacha8", "chacha20"]),
        results,
        resources: shares("chacha20", Tofino, [1.4, 1.7, 16.7, 12.5, 34.9].map(Some)),
    })
}

fn forro_and_p4dra() -> Result<Section, Error> {
    let mut results = Vec::from(passes_and_rate("forro14", 64, forro(14))?);
    let verifier = report("attest", Tofino)?;
    let proof = Cost::of(&verifier, verifier.max_payload)?;
    results.extend([
        rate_on_wire("forro14", 64, 78, 10.0)?,
        row(
            "verifier: recirculations for a proof",
            29.0,
            proof.recirculations as f64,
            Simulated,
        ),
        row(
            "verifier: million proofs a second on two ports",
            0.226,
            two_ports().predict(proof).mpps,
            Modelled,
        ),
        row(
            "verifier: devices",
            20_000.0,
            verifier.devices.unwrap_or(0) as f64,
            method("attest", Tofino),
        ),
        on_one_core(Algorithm::Stream(Stream::Forro14), 64)?,
    ]);
    Ok(Section {
        paper: Paper::Forro,
        caution: "The paper reports 10 Gb/s for Forro14, about 2.4 times what the model allows its passes. \
            Its verifier's 226,000 proofs a second is probably its sender's limit, and the x86 verifier that \
            is 150 times slower starts a process for every proof.".to_owned() + &doubts(&["forro14", "attest"]),
        results,
        resources: shares("forro14", Tofino, [2.9, 0.0, 2.8, 12.5, 43.1].map(Some)),
    })
}

fn xote() -> Result<Section, Error> {
    let mut results = Vec::from(passes_and_rate(
        "xote14",
        128,
        Cost::uniform(30, 14 + 1 + 8 + 128 + 128),
    )?);
    results.extend(passes_and_rate("chacha20", 128, reordered_chacha(20))?);
    let mpps = |cost| two_ports().predict(cost).mpps;
    let gain = mpps(cost("chacha20", 128)?) / mpps(yoshinaka(20, 2));
    results.extend([
        rate_on_wire("chacha8", 128, 150, 19.0)?,
        rate_on_wire("chacha20", 128, 150, 10.0)?,
        row(
            "chacha20, 128 B: rate over that of Yoshinaka et al.",
            1.65,
            gain,
            Modelled,
        ),
    ]);
    Ok(Section {
        paper: Paper::Xote,
        caution: "These programs are not published, so their frame lengths, and the passes of the reordered \
            ChaCha, are assumed. The model understates the rates that they measured by a quarter to a half. \
            The paper gives its resources only as a plot.".to_owned() + &doubts(&["xote14"]),
        results,
        resources: shares("xote14", Tofino, [None; 5]),
    })
}

fn p4ead() -> Result<Section, Error> {
    const PROGRAM: &str = "ascon128-v12";
    let mut results = Vec::new();
    for (target, chip, [passes, mpps, latency_us]) in [
        (Tofino, Switch::TOFINO, [30.0, 5.0, 12.23]),
        (Tofino2, Switch::TOFINO2, [15.0, 40.0, 8.5]),
    ] {
        let report = report(PROGRAM, target)?;
        let (long, short) = (Cost::of(&report, 32)?, chip.predict(Cost::of(&report, 8)?));
        let what = |quantity| format!("{PROGRAM} on {target}: {quantity}");
        results.extend([
            row(
                what("passes for 32 B"),
                passes,
                (long.recirculations + 1) as f64,
                Simulated,
            ),
            row(what("Mpps for 8 B on one port"), mpps, short.mpps, Modelled),
            row(
                what("latency for 8 B, µs"),
                latency_us,
                short.latency_us,
                Modelled,
            ),
            row(
                what("longest payload by default, B"),
                32.0,
                report.max_payload as f64,
                method(PROGRAM, target),
            ),
        ]);
    }
    results.push(on_one_core(Algorithm::Aead(Aead::Ascon128V12), 32)?);
    results.extend(whole_frames()?);
    Ok(Section {
        paper: Paper::P4ead,
        caution: "Their passes are from the thesis's formula, which counts rounds alone; ours also find the key \
            and reject replays. Our frames have 8 B of associated data, and so do theirs at 32 B; at 8 B theirs \
            have 4, which saves a permutation. Their resources are for 2 rounds a pass on Tofino, and 4 on Tofino 2.".to_owned()
            + &doubts(&[PROGRAM, "in-band", "cache"]),
        results,
        resources: [
            shares(PROGRAM, Tofino, [Some(0.8), None, Some(55.6), None, Some(29.3)]),
            shares(PROGRAM, Tofino2, [Some(0.8), None, Some(66.7), None, Some(33.9)]),
        ]
        .concat(),
    })
}

/// What P4EAD leaves as future work.
fn whole_frames() -> Result<Vec<Row>, Error> {
    const BYTES: usize = 1514;
    let mut rows = Vec::new();
    for suite in [Aead::AsconAead128, Aead::Aegis128L] {
        let gateway = generate(&Spec::new(Function::Gateway(suite), Tofino))?;
        let cost = Cost::of(&gateway.report, BYTES)?;
        let what = |quantity| format!("gateway with {suite} on {Tofino}: {quantity}");
        let (passes, prediction) = (cost.recirculations + 1, Switch::TOFINO.predict(cost));
        rows.extend([
            row(what("passes for 1,514 B"), None, passes as f64, Simulated),
            row(
                what("Gb/s of those on one port"),
                None,
                prediction.gbps(BYTES),
                Modelled,
            ),
            on_one_core(Algorithm::Aead(suite), BYTES)?,
        ]);
    }
    Ok(rows)
}

fn sha() -> Result<Section, Error> {
    let mut results = Vec::new();
    let paths = [
        ("Open vSwitch", [197.0, 216.0]),
        ("DPDK", [67.0, 67.0]),
        ("XDP", [0.834, 40.8]),
    ];
    for (path, latencies) in paths {
        for (work, theirs) in ["forwarding", "SHA-256"].into_iter().zip(latencies) {
            let name = if path == "XDP" {
                "their NIC, our XDP"
            } else {
                path
            };
            let ours = study::latency(&format!("{path}: {work}"))?;
            results.push(row(
                format!("{name}, {work}: latency, µs"),
                theirs,
                ours,
                Measured,
            ));
        }
    }
    results.push(row(
        "AF_XDP, SHA-256: latency, µs",
        None,
        study::latency("AF_XDP: SHA-256")?,
        Measured,
    ));
    for path in ["Open vSwitch", "DPDK", "XDP", "AF_XDP"] {
        let ours = study::rate(&format!("{path}: SHA-256"))?;
        results.push(row(format!("{path}, SHA-256: Mpps"), None, ours, Measured));
    }
    for bytes in [64, 1500] {
        results.push(on_one_core(Algorithm::Hash(Hash::Sha256), bytes)?);
    }
    Ok(Section {
        paper: Paper::Sha,
        caution: "We have no SmartNIC, and XDP takes its place. The figures for the four paths are not from this CPU: \
            they are the manual's, which “make study” measured at 64 B between veth pairs in a two-core virtual \
            machine, whose generator limits a rate to about 0.3 Mpps. The paper used 10 Gb/s cards and the \
            kernel's Open vSwitch, where we use the userspace datapath, so compare the order of the paths and \
            not their speeds. It gives its rates only as plots, and has no table of resources.".to_owned(),
        results,
        resources: Vec::new(),
    })
}
