//! Many frames at once: overtaking, replays and overload.

use std::collections::HashMap;

use planecrypt_p4sim::{Fate, Timing, Traffic};
use planecrypt_testkit::rng;
use rand::seq::SliceRandom;

use super::*;

/// How far behind its stream's newest a frame may be in XDP, which has the shortest window.
const XDP_WINDOW: u32 = 4064;

/// The nanoseconds that a frame keeps a port of 100 Gb/s busy.
fn port_ns(bench: &Bench, len: usize) -> f64 {
    let cost = bench.program.report.cost_of(len).unwrap();
    (cost.recirculated_bytes + 24 * cost.recirculations) as f64 * 0.08
}

/// Offers frames of these lengths to be sealed, evenly, at `load` times what the ports carry.
fn offer(bench: &mut Bench, timing: Timing, load: f64, lengths: &[usize]) -> Vec<Fate> {
    let ports = bench.program.report.recirculation_ports.len() as f64;
    let gaps: Vec<_> = lengths
        .iter()
        .map(|&len| port_ns(bench, len) / load / ports)
        .collect();
    let (mut traffic, mut time) = (Traffic::new(&mut bench.simulation.switch, timing), 0.0);
    for (&len, gap) in lengths.iter().zip(gaps) {
        traffic.offer(time as u64, PLAIN, &inner(len)).unwrap();
        time += gap;
    }
    traffic.run_until(u64::MAX).unwrap();
    traffic.fates().to_vec()
}

/// The frames that left, in order, with their times.
fn departures(fates: &[Fate]) -> Vec<(u64, &[u8])> {
    let left = fates
        .iter()
        .filter_map(|fate| Some((fate.ended_ns, &*fate.outcome.frames.first()?.bytes)));
    let mut left: Vec<_> = left.collect();
    left.sort_by_key(|&(time, _)| time);
    left
}

#[test]
fn at_a_pipes_full_load_every_frame_crosses_two_gateways_once() {
    let pipe = |spec: &mut Spec| spec.recirculation_ports = spec.target.loop_ports(9, 1).unwrap();
    let mut near = Bench::with(Target::Tofino, SUITE, pipe);
    // The longest of each class, ahead of as many short frames as overtake a full one.
    let mut lengths = vec![1522, 1023, 255];
    lengths.extend([60; 8400]);
    let fates = offer(&mut near, Timing::default(), 0.98, &lengths);
    let sealed = departures(&fates);
    assert_eq!(sealed.len(), lengths.len());
    let full = sealed
        .iter()
        .position(|(_, frame)| frame.len() > 1522)
        .unwrap();
    assert!(full > XDP_WINDOW as usize, "only {full} frames overtook");

    let mut newest = HashMap::new();
    for (_, frame) in &sealed {
        let header = Header::parse(frame).unwrap();
        let newest = newest.entry(header.stream_id).or_insert(0);
        *newest = header.counter.max(*newest);
        assert!(*newest - header.counter < XDP_WINDOW / 2);
    }

    let mut far = Bench::with(Target::Tofino, SUITE, pipe);
    far.remove([Entry::ascon_sender(7, &STREAM, 255)]);
    far.install(
        (0..)
            .zip(newest.keys())
            .map(|(slot, id)| Entry::ascon_sender(7, id, slot)),
    );
    let mut traffic = Traffic::new(&mut far.simulation.switch, Timing::default());
    for &(time, frame) in &sealed {
        traffic.offer(time, SEALED, frame).unwrap();
    }
    traffic.run_until(u64::MAX).unwrap();
    for (fate, (_, frame)) in traffic.fates().iter().zip(&sealed) {
        let opened: Vec<_> = fate
            .outcome
            .frames
            .iter()
            .map(|frame| &frame.bytes)
            .collect();
        assert_eq!(opened, [&inner(frame.len() - sealed::HEADER_LEN)]);
    }
}

#[test]
fn of_copies_that_race_through_different_pipes_one_is_opened() {
    for target in [Target::Tofino, Target::Tofino2] {
        let mut bench = Bench::with(target, SUITE, |spec| {
            spec.recirculation_ports = target.loop_ports(7, 3).unwrap();
        });
        bench.install((1..4).map(|slot| Entry::ascon_sender(7, &stream_of(slot), slot - 1)));
        let mut frames: Vec<_> = (0..40u32).flat_map(|number| [number; 4]).collect();
        frames.shuffle(&mut rng(1));
        let mut traffic = Traffic::new(&mut bench.simulation.switch, Timing::default());
        for (time, &number) in (0..).step_by(50).zip(&frames) {
            let plain = inner(60 + 3 * number as usize);
            let frame = sealed_in(stream_of(number as u8 % 4), SUITE, number / 4, &plain);
            traffic.offer(time, SEALED, &frame).unwrap();
        }
        traffic.run_until(u64::MAX).unwrap();
        let mut opened: Vec<_> = departures(traffic.fates())
            .into_iter()
            .map(|(_, frame)| frame.to_vec())
            .collect();
        opened.sort_by_key(Vec::len);
        assert!(
            opened
                .into_iter()
                .eq((0..40).map(|number| inner(60 + 3 * number)))
        );
        assert_eq!(bench.simulation.counted_drops(), [("replayed", 120)].into());
    }
}

#[test]
fn a_window_takes_each_counter_once_up_to_8160_behind() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target);
        let mut accepts = |counter| {
            bench
                .open(&sealed_frame(SUITE, counter, &inner(14)))
                .is_ok()
        };
        for newest in [8160, 50_000, 50_000 + 8192 + 31, 1 << 31, u32::MAX] {
            let behind = [0, 1, 31, 32, 4000, 8159, 8160].map(|by| newest - by);
            assert_eq!(behind.map(&mut accepts), [true; 7], "{newest}");
            assert_eq!(behind.map(&mut accepts), [false; 7], "{newest}");
        }
        assert_eq!([8160, 50_000, 1 << 31].map(&mut accepts), [false; 3]);
    }
}

const SPAN_NS: u64 = 600_000;

/// Overloads a port. Gives the share of what it can carry that leaves in the last half of the
/// time, and the number of frames that were dropped after they had a slot.
fn overload(is_strict: bool, load: f64) -> (f64, usize) {
    let mut bench = Bench::new(Target::Tofino);
    let (mut timing, each) = (Timing::default(), port_ns(&bench, 200));
    (timing.is_strict, timing.queue_bytes) = (is_strict, 1 << 15);
    let frames = vec![200; (SPAN_NS as f64 * load / each) as usize];
    let fates = offer(&mut bench, timing, load, &frames);
    let left = departures(&fates);
    assert!(left.len() < frames.len());
    for (_, frame) in &left {
        check_sealed(frame, &inner(200));
    }
    // A frame is measured, and then tries up to 16 slots.
    let dropped = fates.iter().filter(|fate| fate.outcome.frames.is_empty());
    let under_way = dropped.filter(|fate| fate.outcome.recirculations > 17);
    let steady = left
        .iter()
        .filter(|(time, _)| (SPAN_NS / 2..SPAN_NS).contains(time));
    (
        steady.count() as f64 * each / (SPAN_NS / 2) as f64,
        under_way.count(),
    )
}

#[test]
fn goodput_levels_off_under_overload() {
    for load in [1.5, 30.0] {
        let (share, lost) = overload(true, load);
        assert!(share > 0.95, "{share} at {load} times the load");
        assert_eq!(lost, 0);
    }
}

#[test]
fn without_the_busy_queues_priority_overload_drops_frames_that_are_under_way() {
    let (share, lost) = overload(false, 30.0);
    assert!(share < 0.5 && lost > 0, "{share}, {lost}");
}
