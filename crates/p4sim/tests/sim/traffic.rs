use planecrypt_p4sim::{DropReason, Switch, Timing, Traffic};

use crate::programs::{PLAIN, Parts};

/// Sends a frame round `c` times by queue `d`, and writes in `a` how many passes came before its last.
fn circling() -> Switch {
    Parts {
        locals: "Register<bit<32>, bit<1>>(1, 0) passes;
                 RegisterAction<bit<32>, bit<1>, bit<32>>(passes) count = {
                     void apply(inout bit<32> value, out bit<32> old) { old = value; value = value + 1; }
                 };",
        apply: "hdr.h.a = count.execute(0);
                if (hdr.h.c != 0) { hdr.h.c = hdr.h.c - 1; tm.ucast_egress_port = 68; tm.qid = hdr.h.d[4:0]; }",
        ..PLAIN
    }
    .tofino()
}

/// 125 B on the wire, so 10 ns on a port.
fn frame(laps: u8, queue: u8) -> Vec<u8> {
    let mut frame = vec![0; 101];
    (frame[8], frame[9]) = (laps, queue);
    frame
}

fn ends(traffic: &mut Traffic<'_>) -> Vec<u64> {
    traffic.run_until(u64::MAX).unwrap();
    traffic.fates().iter().map(|fate| fate.ended_ns).collect()
}

#[test]
fn passes_are_interleaved_by_their_times() {
    let mut switch = circling();
    let mut traffic = Traffic::new(&mut switch, Timing::default());
    traffic.offer(700, 0, &frame(1, 0)).unwrap();
    traffic.offer(0, 0, &frame(3, 0)).unwrap();
    assert_eq!(ends(&mut traffic), [700 + 625 + 615, 3 * 625 + 615]);
    let before_last = |number: usize| traffic.fates()[number].outcome.frames[0].bytes[3];
    assert_eq!([before_last(0), before_last(1)], [4, 5]);
}

#[test]
fn a_port_serves_its_highest_queue_first_or_each_in_turn() {
    for (is_strict, turns) in [(true, [1, 4, 5, 2, 3]), (false, [1, 2, 4, 3, 5])] {
        let (mut switch, mut timing) = (circling(), Timing::default());
        timing.is_strict = is_strict;
        let mut traffic = Traffic::new(&mut switch, timing);
        for queue in [0, 0, 0, 1, 1] {
            traffic.offer(0, 0, &frame(1, queue)).unwrap();
        }
        assert_eq!(ends(&mut traffic), turns.map(|turn| 2 * 615 + 10 * turn));
    }
}

#[test]
fn a_frame_is_dropped_by_a_full_queue_or_lost_or_held_up() {
    let (mut switch, mut timing) = (circling(), Timing::default());
    timing.queue_bytes = 101;
    let mut traffic = Traffic::new(&mut switch, timing);
    let numbers = [0; 5].map(|time| traffic.offer(time, 0, &frame(1, 0)).unwrap());
    traffic.lose(numbers[3]);
    traffic.delay(numbers[4], 9000);
    assert_eq!(ends(&mut traffic)[4], 9000 + 2 * 615 + 10);
    let drops = traffic
        .fates()
        .iter()
        .map(|fate| fate.outcome.drops.first().copied());
    assert!(drops.eq([
        None,
        None,
        Some(DropReason::QueueFull),
        Some(DropReason::Lost),
        None
    ]));
}
