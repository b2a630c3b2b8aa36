//! Every v1model program on BMv2, beside our simulator, on the same frames.

use std::collections::BTreeMap;
use std::time::Duration;

use planecrypt_compiler::{Entry, Function, Program};
use planecrypt_control::{Deployment, Trial};
use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_switch::Simulation;
use planecrypt_testkit::{bytes, rng, skip};
use rand::{Rng, RngExt};

use crate::lab::{Kind, Lab, PATIENCE, wait_until};

/// How many damaged copies of the trial's frames are sent.
const DAMAGED: usize = 150;
/// Keeps wrong proofs under the rate at which a verifier stops reporting them.
const PAUSE: Duration = Duration::from_millis(2);

/// The port that a program's trial enters by, the port that it leaves by, and the entries that a
/// controller draws at random.
fn row(program: &Program) -> (u16, u16, Vec<Entry>) {
    match program.spec.function {
        Function::Cipher(_) => (0, 1, vec![program.seed_entry(0, b"twelve bytes")]),
        Function::Attest(_) => (1, 0, Vec::new()),
        _ => (0, 1, Vec::new()),
    }
}

#[test]
fn bmv2_passes_every_self_test_and_agrees_with_the_simulator() {
    let only = std::env::var("PLANECRYPT_PROGRAMS").ok();
    for function in Function::all().filter(|it| {
        only.as_ref()
            .is_none_or(|only| only.split(',').any(|name| name == it.name()))
    }) {
        let Some(lab) = Lab::new(Kind::Bmv2) else {
            return;
        };
        if !matches!(
            function,
            Function::Cipher(_) | Function::Attest(_) | Function::Digest
        ) {
            skip(&format!("{function} has no self-test to take frames from"));
            continue;
        }
        let _switch = lab.start();
        lab.load(function.name(), "v1model");
        let (send, receive, frames) = lab.host.enter(|| compare(&lab));
        let tested = lab.succeeds(&format!(
            "switch self-test out --send h{send} --receive h{receive} --patience 60s"
        ));
        println!("{function}: {frames} frames alike; {}", tested.trim());
    }
}

/// Gives the trial's ports, and how many frames were compared.
fn compare(lab: &Lab) -> (u16, u16, usize) {
    let deployment = Deployment::open(&lab.path("out")).unwrap();
    let folder = deployment.folder();
    let (name, reasons) = (
        folder.program().spec.function,
        &folder.description().drop_reasons,
    );
    let (send, receive, fixed) = row(folder.program());
    let trial = Trial::new(&deployment).unwrap();
    let (mut bmv2, mut ours) = (
        deployment.connect().unwrap(),
        Simulation::generated(folder.program()).unwrap(),
    );
    let entries = [fixed, trial.entries.clone()].concat();
    bmv2.overlay(&entries).unwrap();
    entries
        .iter()
        .for_each(|entry| ours.install(entry).unwrap());

    let options = PacketOptions {
        promiscuous: true,
        ..PacketOptions::default()
    };
    let open = |port| {
        PacketSocket::open(&Interface::by_name(&format!("h{port}")).unwrap(), options).unwrap()
    };
    let (sockets, mut batch, mut random) = ([0, 1, 2].map(open), Batch::new(1, 2048), rng(8));
    let mut frames: Vec<_> = trial
        .probes
        .iter()
        .map(|probe| (send, probe.frame().to_vec()))
        .collect();
    for _ in 0..DAMAGED {
        let frame = trial.probes[random.random_range(0..trial.probes.len())].frame();
        let port = if random.random_ratio(1, 5) {
            receive
        } else {
            send
        };
        frames.push((port, damage(frame.to_vec(), &mut random)));
    }

    for (second, (port, frame)) in (1..).zip(&frames) {
        ours.switch.set_time(second * 1_000_000_000);
        let (outcome, _) = ours.send(*port, frame, false).unwrap();
        sockets[usize::from(*port)]
            .send([&frame[..]])
            .into_result()
            .unwrap();
        for wanted in outcome.frames {
            sockets[usize::from(wanted.port)]
                .receive_timeout(&mut batch, PATIENCE)
                .unwrap();
            let got = batch.frames().next().map(hex::encode);
            assert_eq!(
                got,
                Some(hex::encode(wanted.bytes)),
                "{name}: {} by port {port}",
                hex::encode(frame)
            );
        }
        std::thread::sleep(PAUSE);
    }

    let mut wanted = BTreeMap::<_, u64>::new();
    for (counter, index, count) in ours.switch.counters() {
        let reason = ours
            .reason(counter, index)
            .or(counter.ends_with(".unrouted").then_some("unrouted"));
        reason
            .into_iter()
            .for_each(|reason| *wanted.entry(reason.to_owned()).or_default() += count.packets);
    }
    let mut counted = BTreeMap::new();
    wait_until("BMv2 has counted its drops", || {
        counted = bmv2.drops(reasons).unwrap();
        counted.values().sum::<u64>() >= wanted.values().sum()
    });
    counted.retain(|_, frames| *frames > 0);
    assert_eq!(counted, wanted, "{name}");
    assert!(
        sockets
            .iter()
            .all(|socket| socket.receive(&mut batch).unwrap() == 0),
        "{name}: BMv2 sent more"
    );
    bmv2.remove_overlay(&trial.entries).unwrap();
    (send, receive, frames.len())
}

/// Cuts a frame, lengthens it, or changes a few of its bytes, most often in its headers.
fn damage(mut frame: Vec<u8>, random: &mut impl Rng) -> Vec<u8> {
    match random.random_range(0..8) {
        0 | 1 => frame.truncate(random.random_range(14..frame.len())),
        2 => frame.extend(bytes(random, 37)),
        3 => {
            let at = random.random_range(0..frame.len());
            frame[at] ^= 0x80;
        }
        4 => frame[14] = random.random_range(0..8),
        _ => {
            for _ in 0..random.random_range(1..3) {
                frame[random.random_range(12..40)] ^= 1 << random.random_range(0..8);
            }
        }
    }
    frame
}
