use planecrypt_p4sim::DropReason;

use crate::programs::{PLAIN, Parts, forward, frame, words};

#[test]
fn a_later_port_undoes_mark_to_drop() {
    let drops = |apply, egress| {
        Parts {
            apply,
            egress,
            ..PLAIN
        }
        .v1model()
        .process(0, &frame(0, 0))
        .unwrap()
        .drops
    };
    assert_eq!(drops("mark_to_drop(sm);", ""), [DropReason::Ingress]);
    assert_eq!(drops("", "mark_to_drop(sm);"), [DropReason::Egress]);
    assert_eq!(drops("mark_to_drop(sm); sm.egress_spec = 2;", ""), []);
}

#[test]
fn recirculation_keeps_only_the_field_list() {
    let mut switch = Parts {
        metadata: "@field_list(1) bit<8> kept; @field_list(2) bit<8> lost;",
        apply: "meta.kept = meta.kept + 1; meta.lost = meta.lost + 1;
                hdr.h.a = meta.kept ++ meta.lost ++ sm.instance_type[7:0] ++ sm.ingress_port[7:0];",
        egress: "hdr.h.b = hdr.h.b + 1; if (hdr.h.b < 3) { recirculate_preserving_field_list(1); }",
        ..PLAIN
    }
    .v1model();
    let outcome = switch.process(9, &frame(0, 0)).unwrap();
    assert_eq!(
        (outcome.recirculations, &outcome.frames[0].bytes),
        (2, &frame(0x0301_0400, 3))
    );
}

#[test]
fn resubmission_forgets_changes_to_the_frame() {
    let apply = "hdr.h.a = hdr.h.a + 1; hdr.h.b = sm.instance_type;
                 if (sm.instance_type == 0) { resubmit_preserving_field_list(0); }";
    assert_eq!(words(&mut Parts { apply, ..PLAIN }.v1model(), 0, 0), (1, 6));
}

#[test]
fn each_multicast_copy_starts_from_the_end_of_ingress() {
    let egress = "hdr.h.a = hdr.h.a + (bit<32>)sm.egress_rid;";
    let mut switch = Parts {
        apply: "sm.mcast_grp = 1;",
        egress,
        ..PLAIN
    }
    .v1model();
    switch.set_multicast_group(1, &[(2, 20), (3, 30)]).unwrap();
    let frames = switch.process(0, &frame(1, 0)).unwrap().frames;
    assert_eq!(
        frames
            .iter()
            .map(|frame| (frame.port, frame.bytes[3]))
            .collect::<Vec<_>>(),
        [(2, 21), (3, 31)]
    );
}

#[test]
fn registers_and_counters_outlast_a_frame() {
    let locals = "register<bit<32>>(2) last; counter(2, CounterType.bytes) seen;";
    let apply = "last.read(hdr.h.b, 1); last.write(1, hdr.h.a); seen.count(1);";
    let mut switch = Parts {
        locals,
        apply,
        ..PLAIN
    }
    .v1model();
    assert_eq!([7, 8].map(|a| words(&mut switch, a, 0).1), [0, 7]);
    assert!(switch.counter_sizes().eq([("In.seen", 2)]));
    assert_eq!(switch.counter("seen", 1).unwrap().bytes, 20);
}

#[test]
fn extern_functions_do_their_work() {
    let run = |apply| {
        words(
            &mut Parts { apply, ..PLAIN }.v1model(),
            0x0001_f203,
            0xf4f5_f6f7,
        )
        .0
    };
    // The sum is the example in RFC 1071.
    assert_eq!(
        run("update_checksum(true, { hdr.h.a, hdr.h.b }, hdr.h.a[15:0], HashAlgorithm.csum16);"),
        0x0001_220d
    );
    assert_eq!(
        run("hash(hdr.h.a, HashAlgorithm.crc16, 32w5, { 72w0x313233343536373839 }, 32w1000);"),
        5 + 0xbb3d % 1000
    );
    assert!((40..=42).contains(&run("random(hdr.h.a, 40, 42);")));
    assert_eq!(
        forward(
            &mut Parts {
                apply: "truncate(3);",
                ..PLAIN
            }
            .v1model(),
            &frame(0, 0)
        )
        .len(),
        3
    );
}

#[test]
fn egress_is_told_a_length_that_follows_the_headers() {
    let mut switch = Parts {
        headers: "byte_t more;",
        apply: "hdr.more.setValid(); hdr.h.a = sm.packet_length;",
        egress: "hdr.h.b = sm.packet_length; hdr.more.setInvalid();",
        ..PLAIN
    }
    .v1model();
    assert_eq!(words(&mut switch, 0, 0), (10, 11));
}

#[test]
fn a_header_is_cleared_when_it_becomes_valid() {
    let run = |apply| words(&mut Parts { apply, ..PLAIN }.v1model(), 1, 2);
    assert_eq!(run("hdr.h.setValid();"), (1, 2));
    assert_eq!(run("hdr.h.setInvalid(); hdr.h.setValid();"), (0, 0));
}
