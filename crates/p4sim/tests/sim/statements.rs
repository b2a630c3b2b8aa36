use planecrypt_p4sim::Undefined;

use crate::programs::{PLAIN, Parts, bytes, forward, frame, words};

#[test]
fn arguments_are_copied_in_and_out() {
    let locals =
        "action add(inout bit<32> x, in bit<32> y) { x = x + y; x = x + y; hdr.h.b = hdr.h.a; }
                  action fill(out bit<8> x) { x = 0xab; }";
    let apply = "add(hdr.h.a, hdr.h.a); fill(hdr.h.b[15:8]);";
    assert_eq!(
        words(
            &mut Parts {
                locals,
                apply,
                ..PLAIN
            }
            .tofino(),
            5,
            0
        ),
        (15, 0xab05)
    );
}

#[test]
fn return_leaves_one_control_and_exit_leaves_all() {
    let mut switch = Parts {
        globals: "control Inner(inout h_t h)(bit<32> step) {
                      apply { h.b += step; if (h.a == 1) { return; } if (h.a == 2) { exit; } h.b += step; }
                  }",
        locals: "Inner(1) ones; Inner(0x10) tens;",
        apply: "ones.apply(hdr.h); tens.apply(hdr.h);",
        egress: "hdr.h.b = hdr.h.b | 0x100;",
        ..PLAIN
    }
    .tofino();
    assert_eq!(
        [0, 1, 2].map(|a| words(&mut switch, a, 0).1),
        [0x122, 0x111, 0x101]
    );
}

#[test]
fn a_switch_falls_through_its_labels() {
    let globals = "enum bit<32> Kind { ONE = 1, TWO = 2, SIX = 6 }";
    let apply = "switch ((Kind)hdr.h.a) { Kind.ONE: Kind.TWO: { hdr.h.b = 12; } Kind.SIX: {} default: { hdr.h.b = 9; } }";
    let mut switch = Parts {
        globals,
        apply,
        ..PLAIN
    }
    .v1model();
    assert_eq!(
        [1, 2, 6, 7].map(|a| words(&mut switch, a, 0).1),
        [12, 12, 0, 9]
    );
}

#[test]
fn a_list_is_evaluated_before_it_is_assigned() {
    let apply = "hdr.h = { b = hdr.h.a, a = hdr.h.b, c = 1, d = 2 }; hdr.x = { 3 };";
    let mut switch = Parts {
        headers: "byte_t x;",
        apply,
        ..PLAIN
    }
    .v1model();
    assert_eq!(
        forward(&mut switch, &frame(7, 8)),
        bytes("00000008 00000007 0102 03")
    );
}

#[test]
fn a_frame_finds_nothing_of_the_one_before() {
    let mut switch = Parts {
        headers: "byte_t x;",
        metadata: "bit<32> m;",
        locals: "bit<32> local;",
        apply: "hdr.h.b = meta.m | local | (bit<32>)hdr.x.v;
                if (hdr.h.a != 0) { meta.m = 1; local = 2; hdr.x.setValid(); hdr.x.v = 4; }",
        ..PLAIN
    }
    .tofino();
    assert_eq!(forward(&mut switch, &frame(1, 0)).len(), 11);
    assert_eq!(forward(&mut switch, &frame(0, 0)), frame(0, 0));
    switch.set_undefined(Undefined::Junk);
    assert_ne!(words(&mut switch, 0, 0).1, 0);
    assert_eq!(forward(&mut switch, &frame(0, 0)).len(), 10);
}

#[test]
fn with_junk_a_write_to_an_invalid_header_is_lost() {
    let mut switch = Parts {
        headers: "h_t spare;",
        apply: "hdr.spare.a = 5; hdr.spare.setValid(); hdr.spare.b = 6;
                hdr.h = hdr.spare; hdr.spare.setInvalid();",
        ..PLAIN
    }
    .tofino();
    assert_eq!(words(&mut switch, 0, 0), (5, 6));
    switch.set_undefined(Undefined::Junk);
    assert!(matches!(words(&mut switch, 0, 0), (a, 6) if a != 5));
}
