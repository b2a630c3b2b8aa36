//! What may cross between ports of each role.

use super::*;

const ORDINARY: u16 = 24;
const OTHERS: [u16; 3] = [32, 40, 48];

/// The counts of frames that left in clear, sealed and opened.
fn counted(bench: &Bench) -> [u64; 3] {
    let mut frames = [0; 3];
    for (name, index, count) in bench.simulation.switch.counters() {
        if name.ends_with(".frames") {
            frames[index] += count.packets;
        }
    }
    frames
}

#[test]
fn each_pair_of_roles_seals_passes_or_drops() {
    let [plain, sealed, ordinary] = OTHERS;
    for &target in Target::ALL {
        let mut bench = Bench::new(target);
        bench.remove(routes());
        bench.install(Entry::gateway_port(plain, Role::Plain));
        bench.install(Entry::gateway_port(sealed, SEALED_ROLE));
        let mut counter = 0;
        let mut cross = |from, to| {
            counter += 1;
            let route = Entry::gateway_route(from, to);
            bench.install([route.clone()]);
            let frame = match from {
                SEALED => sealed_frame(SUITE, counter, &inner(99)),
                _ => inner(99),
            };
            let (before, left) = (counted(&bench), bench.send(from, &frame));
            bench.remove([route]);
            let (port, frame) = left?;
            assert_eq!(port, to);
            if to == sealed {
                check_sealed(&frame, &inner(99));
            } else {
                assert_eq!(frame, inner(99));
            }
            let after = counted(&bench);
            Ok::<_, String>([0, 1, 2].map(|kind| after[kind] - before[kind]))
        };
        let (clear, seals, opens) = (Ok([1, 0, 0]), Ok([0, 1, 0]), Ok([0, 0, 1]));
        let wrong = Err("wrong_port".into());
        assert_eq!(
            OTHERS.map(|to| cross(PLAIN, to)),
            [clear.clone(), seals.clone(), clear.clone()]
        );
        assert_eq!(
            OTHERS.map(|to| cross(SEALED, to)),
            [opens, seals, wrong.clone()]
        );
        assert_eq!(cross(ORDINARY, plain), clear);
        assert_eq!(cross(ORDINARY, sealed), wrong);
        assert_eq!(cross(ORDINARY, ordinary), clear);
    }
}

#[test]
fn a_sealed_port_passes_nothing_in_clear_with_or_without_a_key() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target);
        assert_eq!(bench.open(&inner(200)), Err("unsealed".into()));
        bench.remove([Entry::ascon_stream(0, &STREAM)]);
        assert_eq!(bench.seal(&inner(200)), Err("no_nonce".into()));
        bench.remove(keys());
        assert_eq!(bench.seal(&inner(200)), Err("unknown_key".into()));
        assert_eq!(
            bench.open(&sealed_frame(SUITE, 0, &inner(200))),
            Err("unknown_key".into())
        );
        assert_eq!(bench.open(&inner(200)), Err("unsealed".into()));
        // Egress stops what a controller that is halfway through its entries would let out.
        let [_, _, departure] = Entry::gateway_port(SEALED, SEALED_ROLE);
        bench.remove([departure]);
        assert_eq!(bench.seal(&inner(200)), Err("unsealed".into()));
        assert_eq!(counted(&bench), [0; 3]);
    }
}

#[test]
fn no_frame_that_is_routed_to_a_recirculation_port_passes_for_a_looping_one() {
    for &target in Target::ALL {
        let mut bench = Bench::new(target);
        let ports = &bench.program.report.recirculation_ports;
        let loop_port = ports.first().copied().unwrap_or(510);
        // BMv2 forgets a recirculated frame's port.
        let back_by = ports.first().copied().unwrap_or(0);
        bench.remove(routes());
        let routes = [(ORDINARY, loop_port), (SEALED, loop_port), (back_by, PLAIN)];
        bench.install(routes.map(|(from, to)| Entry::gateway_route(from, to)));
        for first in 0..=255 {
            let frame = [&[first], &inner(200)[1..]].concat();
            assert_eq!(bench.send(ORDINARY, &frame), Ok((PLAIN, frame)));
        }
        assert_eq!(
            bench.open(&sealed_frame(SUITE, 0, &inner(200))),
            Err("forged_loop".into())
        );
    }
}

/// The main file, with a user's statements in place of its table.
fn edited(target: Target, statements: &str) -> Bench {
    let mut program = generate(&Spec::new(Function::Gateway(SUITE), target)).unwrap();
    let text = &mut program.files[0].text;
    assert!(text.contains("forward.apply();"));
    *text = text.replace(
        "forward.apply();",
        &format!("forward.apply(); {statements}"),
    );
    let mut bench = Bench::unrouted(program);
    bench.install(routes());
    bench
}

#[test]
fn a_groups_copies_leave_by_no_sealed_port_and_take_no_loop_header_out() {
    for (target, group) in [
        (Target::Tofino, "tm_md.mcast_grp_a = 1;"),
        (Target::Tofino2, "tm_md.mcast_grp_a = 1;"),
        (Target::V1model, "std_md.mcast_grp = 1;"),
    ] {
        let mut bench = edited(target, group);
        bench.install([Entry::gateway_route(ORDINARY, 511)]);
        let members = [(SEALED, 0), (OTHERS[0], 0)];
        bench
            .simulation
            .switch
            .set_multicast_group(1, &members)
            .unwrap();
        let (outcome, reasons) = bench.simulation.send(ORDINARY, &inner(80), false).unwrap();
        let ports: Vec<_> = outcome.frames.iter().map(|frame| frame.port).collect();
        assert_eq!(
            (ports, reasons),
            (vec![OTHERS[0]], vec!["unsealed".to_owned()])
        );

        let (outcome, reasons) = bench.simulation.send(PLAIN, &inner(80), false).unwrap();
        assert_eq!(reasons, ["leaving_loop"; 2]);
        for frame in &outcome.frames {
            check_sealed(&frame.bytes, &inner(80));
        }
    }
}

#[test]
fn a_frame_is_sealed_whole_although_the_users_tables_shortened_it() {
    for &target in Target::ALL {
        let mut bench = edited(target, "hdr.ethernet.setInvalid();");
        check_sealed(&bench.seal(&inner(300)).unwrap(), &inner(300)[14..]);
    }
}

#[test]
fn a_frame_that_the_users_egress_recirculates_does_not_pass_for_a_looping_one() {
    let spec = Spec::new(Function::Gateway(SUITE), Target::V1model);
    let mut program = generate(&spec).unwrap();
    let again = "if (std_md.egress_port == 32) { recirculate_preserving_field_list(0); }";
    let text = &mut program.files[0].text;
    *text = text.replace("gateway.apply(", &format!("{again} gateway.apply("));
    let mut bench = Bench::unrouted(program);
    bench.install([(ORDINARY, 32), (0, 40)].map(|(from, to)| Entry::gateway_route(from, to)));
    for first in 0..=255 {
        let frame = [&[first], &inner(200)[1..]].concat();
        assert_eq!(bench.send(ORDINARY, &frame), Ok((40, frame)));
    }
}
