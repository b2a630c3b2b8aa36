//! Slots: who may touch one, and how it comes back.

use planecrypt_p4sim::{DropReason, Fate, Timing, Traffic};

use super::*;

/// Longer than a lease on every target.
const LAPSE: u64 = 5_000_000_000;

/// A gateway all of whose frames try the same slot.
fn with_one_slot(target: Target, suite: Aead) -> Bench {
    let mut program = generate(&Spec::new(Function::Gateway(suite), target)).unwrap();
    let file = program
        .files
        .iter_mut()
        .find(|file| file.path.ends_with("advance.p4"));
    let text = &mut file.unwrap().text;
    let fixed = text.replace("draw & 2047", "0").replace("16w2047", "16w0");
    assert_ne!(*text, fixed);
    *text = fixed;
    let mut bench = Bench::unrouted(program);
    bench.install(routes());
    bench
}

fn only_frame(fate: &Fate) -> &[u8] {
    assert_eq!(
        (fate.outcome.frames.len(), &*fate.outcome.drops),
        (1, &[][..])
    );
    &fate.outcome.frames[0].bytes
}

#[test]
fn a_frame_that_finds_no_slot_is_dropped_and_counted_and_the_holder_is_unharmed() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let mut traffic = Traffic::new(&mut bench.simulation.switch, Timing::default());
        for (time, len) in [(0, 1500), (5_000, 700), (1_000_000, 200)] {
            traffic.offer(time, PLAIN, &inner(len)).unwrap();
        }
        traffic.run_until(u64::MAX).unwrap();
        check_sealed(only_frame(&traffic.fates()[0]), &inner(1500));
        assert!(traffic.fates()[1].outcome.frames.is_empty());
        check_sealed(only_frame(&traffic.fates()[2]), &inner(200));
        assert_eq!(bench.simulation.counted_drops(), [("no_slot", 1)].into());
    }
}

#[test]
fn a_slot_comes_back_by_itself_wherever_its_packet_was_lost() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let passes = bench.program.report.recirculations(150).unwrap() as u64;
        let mut traffic = Traffic::new(&mut bench.simulation.switch, Timing::default());
        for pass in 0..passes {
            let start = 2 * pass * LAPSE;
            let lost = traffic.offer(start, PLAIN, &[0x77; 150]).unwrap();
            traffic.run_until(start + pass * 615).unwrap();
            traffic.lose(lost);
            let next = traffic.offer(start + LAPSE, PLAIN, &inner(140)).unwrap();
            traffic.run_until(start + 2 * LAPSE).unwrap();
            assert_eq!(traffic.fates()[lost].outcome.drops, [DropReason::Lost]);
            check_sealed(only_frame(&traffic.fates()[next]), &inner(140));
        }
    }
}

#[test]
fn a_packet_that_comes_back_after_its_lease_touches_nothing_of_the_next_frame() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let passes = bench.program.report.recirculations(300).unwrap() as u64;
        let mut traffic = Traffic::new(&mut bench.simulation.switch, Timing::default());
        // It holds the slot from its third pass until the one before its last.
        let held = 3..passes - 3;
        for pass in held.clone() {
            let start = 2 * pass * LAPSE;
            let late = traffic.offer(start, PLAIN, &[0x77; 300]).unwrap();
            traffic.run_until(start + pass * 625).unwrap();
            traffic.delay(late, LAPSE + 8_000 - pass * 625);
            let frame = sealed_frame(suite, pass as u32, &inner(300));
            let next = traffic.offer(start + LAPSE, SEALED, &frame).unwrap();
            traffic.run_until(start + 2 * LAPSE).unwrap();
            assert!(
                traffic.fates()[late].outcome.frames.is_empty(),
                "pass {pass}"
            );
            assert_eq!(only_frame(&traffic.fates()[next]), inner(300));
        }
        assert_eq!(
            bench.simulation.counted_drops(),
            [("lost_slot", held.count() as u64)].into()
        );
    }
}

#[test]
fn a_forged_frame_is_never_rebuilt_and_frees_its_slot_at_once_with_no_trace_in_the_next() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let mut forged = sealed_frame(suite, 0, &[0x77; 700]);
        forged[sealed::TAG.start] ^= 1;
        for len in [14, 100, 112, 128, 699] {
            let (outcome, reasons) = bench.simulation.send(SEALED, &forged, true).unwrap();
            assert_eq!(
                (outcome.frames.len(), reasons),
                (0, vec!["bad_tag".to_owned()])
            );
            assert!(outcome.passes[10..].iter().all(|pass| pass.length < 250));
            check_sealed(&bench.seal(&inner(len)).unwrap(), &inner(len));
        }
        assert_eq!(
            bench.open(&sealed_frame(suite, 0, &inner(60))),
            Ok(inner(60))
        );
    }
}

#[test]
fn a_key_that_goes_in_mid_flight_ends_the_frame_and_frees_its_slot() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let mut traffic = Traffic::new(&mut bench.simulation.switch, Timing::default());
        traffic.offer(0, PLAIN, &inner(900)).unwrap();
        traffic.run_until(30_000).unwrap();
        let [id, job] = [7u16, 0].map(planecrypt_p4sim::Match::exact);
        let key = [
            id,
            job,
            planecrypt_p4sim::Match::Any,
            planecrypt_p4sim::Match::Any,
        ];
        assert!(traffic.switch().remove("keys", &key).unwrap());
        traffic
            .offer(40_000, SEALED, &sealed_frame(suite, 0, &inner(60)))
            .unwrap();
        traffic.run_until(u64::MAX).unwrap();
        assert_eq!(only_frame(&traffic.fates()[1]), inner(60));
        assert_eq!(
            bench.simulation.counted_drops(),
            [("unknown_key", 1)].into()
        );
    }
}

#[test]
fn a_slot_is_free_however_long_it_has_lain_idle_and_while_the_clock_wraps() {
    for (target, suite) in on_every_target(FAMILIES) {
        let mut bench = with_one_slot(target, suite);
        let tick: u64 = if target == Target::V1model {
            1_024_000
        } else {
            1 << 16
        };
        for ticks in [0, 1 << 30, 3 << 30 | 9999, (1 << 32) - 1, 5 << 30, 7 << 30] {
            bench.simulation.switch.set_time(ticks * tick);
            check_sealed(&bench.seal(&inner(900)).unwrap(), &inner(900));
        }
    }
}
