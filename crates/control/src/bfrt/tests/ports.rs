//! Recirculation ports loop before the switch holds a key.

use std::fs;

use planecrypt_compiler::Target;
use planecrypt_switch::write_program;

use super::Bench;
use super::chip::{Chip, LOOPBACK};
use crate::Plan;

const CHIPS: [Target; 2] = [Target::Tofino, Target::Tofino2];

/// A keyed cipher that goes round by `ports`.
pub fn keyed(target: Target, ports: &[u16]) -> Bench {
    let bench = Bench::imitated("forro6", target, ports);
    bench
        .load(|_| ())
        .unwrap()
        .add_key(&bench.path("key"))
        .unwrap();
    assert_eq!(bench.keys(), 1);
    bench
}

/// Makes port 16 an ordinary one, as a start-up script does.
pub fn plug_in(chip: &mut Chip) {
    chip.state.ports.remove(&16);
    chip.add(16, "BF_SPEED_100G").unwrap();
    chip.enable(16, true);
}

fn attach(plan: &mut Plan) {
    plan.attached = true;
}

#[test]
fn every_program_has_each_port_probed_and_is_left_as_it_was() {
    for (name, target, ports) in [
        ("forro6", Target::Tofino, &[68, 192, 16][..]),
        ("attest", Target::Tofino2, &[6, 130, 144]),
        ("ascon-aead128", Target::Tofino2, &[1, 16]),
        ("ascon-hash256", Target::Tofino, &[68]),
        ("gateway", Target::Tofino, &[68, 20]),
        ("cache", Target::Tofino, &[20]),
    ] {
        let bench = Bench::imitated(name, target, ports);
        let deployment = bench.load(|plan| plan.entries = None).unwrap();
        assert_eq!(deployment.unprobed_ports(), [0; 0], "{name}");
        assert_eq!(
            deployment
                .connect()
                .unwrap()
                .entry_count("forward")
                .unwrap(),
            0
        );
        let state = &bench.driver().chip.state;
        assert_eq!(
            (state.bursts, state.unrouted),
            (ports.len(), 8 * ports.len() as u64)
        );
        assert!(state.generating.is_empty() && state.enabled_applications.is_empty());
        assert!(
            state
                .ports
                .values()
                .all(|port| port.loops && port.is_enabled)
        );
    }
}

#[test]
fn a_keyed_switch_whose_ports_are_right_is_not_disturbed() {
    let bench = keyed(Target::Tofino, &[16]);
    let bursts = bench.driver().chip.state.bursts;
    bench.open().restore().unwrap();
    assert_eq!(bench.driver().chip.state.bursts, bursts);
}

#[test]
fn a_port_that_is_enabled_goes_into_loopback() {
    for target in CHIPS {
        let bench = keyed(target, &[16]);
        plug_in(&mut bench.driver().chip);
        bench.load(attach).unwrap();
        assert!(bench.driver().chip.state.ports[&16].loops);
        assert_eq!((bench.keys(), bench.driver().exposures), (1, 0));
    }
}

#[test]
fn a_port_that_only_seems_to_loop_is_made_again() {
    for unprobed in [false, true] {
        let bench = keyed(Target::Tofino2, &[16]);
        plug_in(&mut bench.driver().chip);
        bench.driver().chip.set_mode(16, LOOPBACK);
        assert!(!bench.driver().chip.state.ports[&16].loops);
        let deployment = bench.load(|plan| (plan.attached, plan.unprobed) = (true, unprobed));
        assert_eq!(
            deployment.unwrap().unprobed_ports().len(),
            usize::from(unprobed)
        );
        assert!(bench.driver().chip.state.ports[&16].loops);
        assert_eq!(bench.keys(), 1);
    }
}

#[test]
fn a_changed_speed_is_taken_up() {
    for target in CHIPS {
        let bench = keyed(target, &[16]);
        bench
            .load(|plan| (plan.attached, plan.loopback_gbps) = (true, 25))
            .unwrap();
        assert_eq!(bench.driver().chip.state.ports[&16].speed, "BF_SPEED_25G");
    }
}

#[test]
fn a_front_port_that_does_not_loop_is_shut_and_no_key_is_installed() {
    // With `busy`, frames from the cable are discarded as the probe's would have been.
    for (is_attached, busy) in [(false, None), (false, Some(16)), (true, None)] {
        let bench = keyed(Target::Tofino2, &[20, 16]);
        plug_in(&mut bench.driver().chip);
        bench.driver().chip.deaf.insert(16);
        bench.driver().chip.busy = busy;
        let error = bench.load(|plan| plan.attached = is_attached).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("sent to port 16 did not come back"),
            "{error}"
        );
        assert!(!bench.driver().chip.state.ports[&16].is_enabled);
        assert!(bench.open().restore().is_err());
        assert_eq!((bench.keys(), bench.driver().exposures), (0, 0));
    }
}

#[test]
fn a_port_whose_mode_is_not_taken_is_never_enabled() {
    let bench = Bench::imitated("forro6", Target::Tofino, &[16]);
    bench.driver().chip.one_way.insert(16);
    let error = bench.load(|plan| plan.unprobed = true).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("did not put port 16 in loopback"),
        "{error}"
    );
    assert!(!bench.driver().chip.state.ports[&16].is_enabled);
}

#[test]
fn an_internal_port_that_loses_frames_is_found() {
    let bench = Bench::imitated("forro6", Target::Tofino, &[196, 68]);
    bench.driver().chip.deleted.insert(68);
    let error = bench.load(|_| ()).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("sent to port 68 did not come back"),
        "{error}"
    );
}

#[test]
fn a_chip_with_two_pipes_takes_the_program_and_only_its_own_ports() {
    for (port, complaint) in [
        (196, None),
        (192, Some("its port 192 does not recirculate")),
        (324, Some("its port 324 does not recirculate")),
        (256, Some("$PORT $DEV_PORT=256: Table Add failed")),
    ] {
        let bench = Bench::imitated("forro6", Target::Tofino, &[68, port]);
        bench.driver().chip.has_two_pipes = true;
        match (bench.load(|_| ()), complaint) {
            (Err(error), Some(it)) => assert!(error.to_string().contains(it), "{error}"),
            (result, _) => assert_eq!(result.is_ok(), complaint.is_none()),
        }
    }
}

#[test]
fn a_folder_with_a_port_that_no_chip_has_is_refused_before_the_switch_is_reset() {
    let bench = keyed(Target::Tofino, &[68]);
    let path = bench.path("report.json");
    let mut report: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    report["recirculation_ports"] = [68, 69].into();
    fs::write(&path, report.to_string()).unwrap();
    let error = bench.load(|_| ()).unwrap_err().to_string();
    assert!(
        error.contains("report.json: tofino cannot recirculate by port 69"),
        "{error}"
    );
    assert_eq!(bench.keys(), 1);
}

#[test]
fn a_program_without_our_routes_is_said_to_be_unprobed() {
    let bench = Bench::imitated("forro6", Target::Tofino, &[68, 16]);
    let path = bench.path("compiled/bfrt.json");
    fs::write(
        &path,
        fs::read_to_string(&path)
            .unwrap()
            .replace(".forward", ".l2"),
    )
    .unwrap();
    let deployment = bench.load(|plan| plan.entries = None).unwrap();
    assert_eq!(deployment.unprobed_ports(), [16]);
    assert!(bench.driver().chip.state.ports[&16].loops);
}

#[test]
fn a_refusal_gives_the_cause_and_not_that_the_entry_exists() {
    let bench = keyed(Target::Tofino, &[68]);
    let mut switch = bench.open().connect().unwrap();
    switch.set_group(1, &[8]).unwrap();
    let error = switch.set_group(1, &[100]).unwrap_err().to_string();
    assert!(error.contains("there is no such port"), "{error}");
}

#[test]
fn a_gateway_s_frames_under_way_go_before_new_ones() {
    let bench = Bench::imitated("gateway", Target::Tofino2, &[134, 144]);
    bench.load(|plan| plan.entries = None).unwrap();
    let state = &bench.driver().chip.state;
    assert_eq!(
        Vec::from_iter(state.priorities.iter().map(|(queue, it)| (*queue, &**it))),
        [
            ([1, 0, 96], "LOW"),
            ([1, 0, 97], "HIGH"),
            ([1, 2, 0], "LOW"),
            ([1, 2, 1], "HIGH")
        ]
    );
}

#[test]
fn a_route_that_would_keep_every_frame_going_round_is_refused() {
    for (target, port) in [(Target::Tofino2, 6), (Target::Tofino, 1)] {
        let bench = Bench::imitated("forro6", target, &[port]);
        write_program(&bench.program, bench.folder.path()).unwrap();
        let error = bench.load(|_| ()).unwrap_err().to_string();
        assert!(
            error.contains("entries.json: it sends every frame to port 1,"),
            "{error}"
        );
    }
}
