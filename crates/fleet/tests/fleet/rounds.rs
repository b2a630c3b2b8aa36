//! What a round decides. Each scenario runs here on SQLite, and in `postgres` on PostgreSQL.

use std::time::Duration;

use planecrypt_engine::attest::Mode;
use planecrypt_fleet::State::{Failed, Revoked, Silent, Trusted};
use planecrypt_fleet::prover::Simulation;
use planecrypt_fleet::store::{Search, Selection};
use planecrypt_wire::attest::{Challenge, Op};

use crate::rig::*;

scenarios! {
    fn each_state_has_its_cause(rig) {
        rig.round(None, honest(&ALL_OLD));
        rig.store.revoke("d4").unwrap();
        rig.round(None, honest(&[(1, OLD), (2, BAD), (4, OLD)]));
        assert_eq!(rig.states(), [Trusted, Failed, Silent, Revoked]);
        assert!(rig.store.summary().unwrap().devices.by_state().all(|(_, count)| count == 1));

        rig.round(None, honest(&ALL_OLD));
        assert_eq!(rig.states(), [Trusted, Trusted, Trusted, Revoked]);
        assert_eq!(rig.causes("d1"), ["right proof"]);
        assert_eq!(rig.causes("d2"), ["right proof", "wrong proof", "right proof"]);
        assert_eq!(rig.causes("d3"), ["right proof", "no reply", "right proof"]);
        assert_eq!(rig.causes("d4"), ["right proof", "revoked"]);
    }

    fn wrong_proofs_in_a_healthy_devices_name_change_nothing(rig) {
        let mut healthy = honest(&ALL_OLD);
        rig.round(None, move |request| {
            let forged = (1..=4).map(|n| with_op(Op::Hint, report(n, BAD, request.challenge)));
            forged.clone().chain(healthy(request)).chain(forged).collect()
        });
        assert_eq!(rig.states(), [Trusted; 4]);
        assert_eq!(rig.causes("d1"), ["right proof"]);
    }

    fn only_a_report_of_an_open_request_counts(rig) {
        let earlier = rig.round(None, honest(&ALL_OLD))[0].challenge;
        let later = rig.round(None, move |request| {
            let open = request.challenge;
            vec![
                report(1, OLD, earlier),
                report(2, OLD, Challenge { nonce: earlier.nonce, ..open }),
                report(3, OLD, Challenge { request: earlier.request, ..open }),
                with_op(Op::Reply, report(4, OLD, open)),
                report(9, OLD, open),
            ]
        });
        assert_eq!(rig.states(), [Silent; 4]);
        assert!(later.iter().all(|request| request.challenge.request > earlier.request));
    }

    fn a_repeated_report_counts_once_and_retries_go_to_the_missing(rig) {
        let requests = rig.round(None, |request| match request.target {
            None => [1, 1, 1, 1, 2, 3].map(|n| report(n, OLD, request.challenge)).into(),
            Some(_) => vec![report(4, OLD, request.challenge)],
        });
        assert_eq!(rig.states(), [Trusted; 4]);
        assert!(requests.iter().any(|request| request.target == Some([4; 16])));
    }

    fn a_round_of_one_device_leaves_the_others_alone(rig) {
        let requests = rig.round(Some("d2"), |request| (1..=4).map(|n| report(n, OLD, request.challenge)).collect());
        assert_eq!(rig.states(), [Silent, Trusted, Silent, Silent]);
        assert_eq!(requests[0].target, Some([2; 16]));
    }

    fn requests_are_paced(rig) {
        rig.policy.rate = 40.try_into().unwrap();
        assert_eq!(rig.round(None, honest(&ALL_OLD))[0].spread_ms, 100);
        rig.policy.unicast = true;
        let start = std::time::Instant::now();
        assert!(rig.round(None, honest(&ALL_OLD)).iter().all(|request| request.target.is_some()));
        assert!(start.elapsed() >= Duration::from_millis(75), "the fourth request is not due sooner");
        assert_eq!(rig.states(), [Trusted; 4]);
    }

    fn an_overloaded_path_is_asked_more_slowly_for_as_long_as_that_helps(rig) {
        (rig.policy.retries, rig.policy.rate) = (1, 400.try_into().unwrap());
        let (mut last, mut passed) = (0, 0);
        let requests = rig.round(None, move |request| {
            let is_new = std::mem::replace(&mut last, request.challenge.request) != last;
            passed += u8::from(is_new);
            if is_new { vec![report(passed, OLD, request.challenge)] } else { vec![] }
        });
        assert_eq!(rig.states(), [Trusted; 4]);
        assert_eq!([requests[0].spread_ms, requests[1].spread_ms], [10, 20]);

        let later = rig.round(None, |_| vec![]);
        assert_eq!(Vec::from_iter(later.iter().map(|request| request.spread_ms)), [10, 10]);
        assert!(requests.iter().all(|it| it.challenge.request < later[0].challenge.request));
    }

    fn a_round_waits_while_right_proofs_keep_coming(rig) {
        rig.slow = true;
        assert_eq!(rig.round(None, honest(&ALL_OLD)).len(), 1);
        assert_eq!(rig.states(), [Trusted; 4]);
    }

    fn orders_for_single_devices_do_not_starve_a_whole_round(rig) {
        for device in [Some("d1"), Some("d2"), None, Some("d3")] {
            rig.store.order(device, None).unwrap();
        }
        let asked = rig.rounds(4, honest(&ALL_OLD)).into_iter().map(|it| it.target.map(|id| id[0]));
        assert_eq!(Vec::from_iter(asked), [Some(1), None, Some(2), Some(3)]);
    }

    fn a_name_hides_no_other_devices_id(rig) {
        let id = "01".repeat(16);
        let namesake = planecrypt_fleet::store::NewDevice { name: id.clone(), ..device(5) };
        rig.store.add([Ok(namesake)], HOUR, |_| Ok(())).unwrap();
        rig.store.revoke(&id).unwrap();
        assert_eq!(rig.states()[0], Revoked);
        assert!(rig.store.device("d1\0").unwrap_err().is::<planecrypt_fleet::Refusal>());
    }

    fn trust_expires_with_no_controller_running(rig) {
        rig.policy.trust_for = Duration::from_millis(1);
        rig.round(None, honest(&ALL_OLD));
        std::thread::sleep(Duration::from_millis(2));
        assert_eq!(rig.states(), [Silent; 4]);
        assert_eq!(rig.store.summary().unwrap().devices.silent, 4);
        rig.store.expire().unwrap();
        assert_eq!(rig.causes("d1"), ["right proof", "verdict expired"]);
    }

    fn a_rollout_allows_both_measurements_for_a_time(rig) {
        let mixed = [(1, OLD), (2, NEW), (3, BAD), (4, NEW)];
        rig.round(None, honest(&ALL_OLD));
        for name in ["d1", "d2", "d3"] {
            rig.store.roll_out(&one(name), NEW, HOUR / 2).unwrap();
        }
        assert_eq!(rig.store.summary().unwrap().outdated, 3);
        rig.round(None, honest(&mixed));
        assert_eq!(rig.states(), [Trusted, Trusted, Failed, Failed]);
        let d1 = rig.store.device("d1").unwrap();
        assert!(d1.outdated && d1.expires == d1.previous_until);

        rig.store.roll_out(&Selection::default(), NEW, Duration::ZERO).unwrap();
        assert_eq!(rig.states()[..2], [Silent, Trusted]);
        rig.round(None, honest(&mixed));
        assert_eq!(rig.states(), [Failed, Trusted, Failed, Trusted]);
    }

    fn a_change_in_mid_round_bars_that_round_from_judging_the_device(rig) {
        let (mut operator, mut healthy) = (rig.open(), honest(&ALL_OLD));
        rig.round(None, move |request| {
            operator.revoke("d1").unwrap();
            operator.roll_out(&one("d2"), NEW, Duration::ZERO).unwrap();
            operator.readmit("d3", HOUR).unwrap();
            healthy(request)
        });
        assert_eq!(rig.states(), [Revoked, Silent, Silent, Trusted]);
    }

    fn two_controllers_share_a_fleet_and_the_newer_round_wins(rig) {
        let mut other = Rig { location: rig.location.clone(), store: rig.open(), policy: rig.policy.clone(), ..*rig };
        let mut healthy = honest(&ALL_OLD);
        rig.round(None, move |request| {
            other.round(Some("d1"), honest(&[(1, BAD)]));
            healthy(request)
        });
        assert_eq!(rig.states(), [Failed, Trusted, Trusted, Trusted]);
    }

    fn a_verifier_speaks_only_for_its_own_devices(rig) {
        rig.store.assign(&one("d4"), "west").unwrap();
        rig.verifier = "west";
        rig.round(None, |request| (1..=4).map(|n| report(n, OLD, request.challenge)).collect());
        assert_eq!(rig.states(), [Silent, Silent, Silent, Trusted]);
        assert_eq!(rig.table_len("west"), 1);
        assert_eq!(rig.store.order(None, None).unwrap().len(), 2);
    }

    fn names_are_text_and_an_import_is_all_or_nothing(rig) {
        let name = "50%_Off'); DROP TABLE devices; --$1";
        let named = |n, name: &str| Ok(planecrypt_fleet::store::NewDevice { name: name.into(), ..device(n) });
        assert!(rig.store.add([named(5, name), named(6, "d1")], HOUR, |_| Ok(())).is_err());
        assert!(rig.store.add([named(5, "bell\u{7}")], HOUR, |_| Ok(())).is_err());
        assert_eq!(rig.store.add([named(5, name)], HOUR, |_| Ok(())).unwrap(), 1);
        for (text, found) in [("%", name), ("_oFF'", name), ("0303", "d3")] {
            let devices = rig.store.search(&Search { text: text.into(), limit: 9, ..Search::default() }).unwrap();
            assert_eq!(devices.iter().map(|device| &device.name).collect::<Vec<_>>(), [found]);
        }
    }
}

#[test]
fn a_simulated_fleet_has_exactly_its_faults_named() {
    for mode in [Mode::Bound, Mode::P4dra] {
        let simulation = Simulation::new(1, 1000, 7, 5).unwrap();
        let found = planecrypt_fleet::demo::attest(&simulation, mode).unwrap();
        assert_eq!(
            (found.trusted, found.failed, found.silent),
            (988, simulation.tampered(), simulation.silent())
        );
    }
}
