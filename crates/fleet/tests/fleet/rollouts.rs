//! What a rollout is refused for, and how far it has come.

use std::time::Duration;

use planecrypt_fleet::State::{Failed, Trusted};
use planecrypt_fleet::store::{Forecast, Rollout, Selection};
use planecrypt_fleet::{Measurement, now};

use crate::rig::*;

fn start(rig: &mut Rig, to: Measurement) -> anyhow::Result<Forecast> {
    rig.store
        .start_rollout(&Selection::default(), &Rollout::new(to, HOUR))
}

scenarios! {
    fn a_mistyped_rollout_cannot_be_covered_with_another(rig) {
        // Whether or not a round has seen what the devices run.
        for has_round in [false, true] {
            start(rig, BAD).unwrap();
            if has_round {
                rig.round(None, honest(&ALL_OLD));
            }
            let forecast = rig.store.forecast_rollout(&Selection::default(), &Rollout::new(NEW, HOUR)).unwrap();
            assert_eq!((forecast.devices, forecast.would_fail, forecast.dropped), (4, 4, Some(OLD)));
            let refusal = error(start(rig, NEW));
            assert!(refusal.starts_with("4 devices would fail") && refusal.contains(&format!("--to {OLD}")), "{refusal}");
            assert_eq!(rig.store.device("d1").unwrap().measurement, BAD);
            assert_eq!(start(rig, OLD).unwrap().would_fail, 0);
        }
        start(rig, NEW).unwrap();
        assert_eq!(rig.states(), [Trusted; 4]);
    }

    fn no_device_is_failed_for_a_measurement_that_none_has_been_seen_with(rig) {
        rig.round(None, honest(&ALL_OLD));
        let (all, at_once) = (Selection::default(), Rollout::new(NEW, Duration::ZERO));
        // In one step, or in two.
        for _ in 0..2 {
            assert_eq!(rig.store.forecast_rollout(&all, &at_once).unwrap().unseen, Some(NEW));
            let refusal = error(rig.store.start_rollout(&all, &at_once));
            assert!(refusal.starts_with("4 devices would fail, and no device has been seen"), "{refusal}");
            start(rig, NEW).unwrap();
        }
        rig.round(None, honest(&[(1, NEW), (2, OLD)]));
        assert_eq!(rig.store.start_rollout(&one("d2"), &at_once).unwrap().would_fail, 1);
        assert_eq!(rig.store.start_rollout(&all, &at_once).unwrap().would_fail, 2);
    }

    fn only_the_devices_left_behind_hold_up_the_next_rollout(rig) {
        start(rig, NEW).unwrap();
        rig.round(None, honest(&[(1, NEW), (2, OLD), (3, BAD)]));
        let progress = rig.store.rollouts().unwrap().remove(0);
        assert_eq!((progress.from, progress.to, progress.updated, progress.devices), (OLD, NEW, 1, 4));
        // One is trusted with the old one, and one may be switched off with it.
        assert!(error(start(rig, BAD)).starts_with("2 devices would fail"));

        let mut forced = Rollout::new(BAD, HOUR);
        forced.force = true;
        assert_eq!(rig.store.start_rollout(&Selection::default(), &forced).unwrap().would_fail, 2);
        rig.round(None, honest(&[(1, NEW), (2, OLD)]));
        assert_eq!(rig.states()[..2], [Trusted, Failed]);
        assert!(rig.reason("d2").contains("no longer allowed"));
        assert!(rig.store.audit(None, 2).unwrap()[1].detail.ends_with("forced"));
    }

    fn a_rollout_takes_no_more_room_than_its_verifier_has(rig) {
        rig.store.set_rollout_room("default", Some(3)).unwrap();
        assert!(error(start(rig, NEW)).contains("would have 4 devices in a rollout, and has room for 3"));
        let mut turn = Rollout::new(NEW, HOUR);
        turn.at_most = Some(3);
        assert_eq!(rig.store.start_rollout(&Selection::default(), &turn).unwrap().devices, 3);
        assert!(rig.store.start_rollout(&Selection::default(), &turn).is_err());

        rig.store.assign(&one("d4"), "west").unwrap();
        assert_eq!(rig.store.start_rollout(&Selection::default(), &turn).unwrap().devices, 1);
        assert!(error(rig.store.assign(&one("d4"), "default")).contains("has room for 3"));
        rig.round(None, honest(&[(1, OLD), (2, NEW)]));
        let end = rig.store.start_rollout(&one("d1"), &Rollout::new(NEW, Duration::ZERO)).unwrap();
        assert_eq!(end.would_fail, 1);
        rig.store.assign(&one("d4"), "default").unwrap();
    }

    fn an_overlap_that_a_wrong_clock_ended_goes_on(rig) {
        start(rig, NEW).unwrap();
        rig.sql("UPDATE devices SET previous_until = 1");
        rig.round(None, honest(&ALL_OLD));
        assert_eq!(rig.states(), [Failed; 4]);
        rig.store.roll_out(&one("d4"), NEW, Duration::ZERO).unwrap();
        rig.sql(&format!("UPDATE devices SET ended_until = {} WHERE ended_until = 1", now() + 3_600_000));
        rig.round(None, honest(&ALL_OLD));
        assert_eq!(rig.states(), [Trusted, Trusted, Trusted, Failed]);
    }
}
