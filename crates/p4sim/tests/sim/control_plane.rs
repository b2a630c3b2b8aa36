use planecrypt_p4sim::{Match, Switch, Value};

use crate::programs::{PLAIN, Parts, words};

/// A table `t` whose action sets `hdr.h.b`.
fn table(properties: &str) -> Switch {
    let locals = format!(
        "action set(bit<32> to) {{ hdr.h.b = to; }}
         table t {{ actions = {{ set; @defaultonly NoAction; }} {properties} }}"
    );
    Parts {
        locals: &locals,
        apply: "t.apply();",
        ..PLAIN
    }
    .tofino()
}

fn results<const N: usize>(switch: &mut Switch, keys: [u32; N]) -> [u32; N] {
    keys.map(|key| words(switch, key, 0).1)
}

#[test]
fn a_large_exact_table_finds_adds_and_removes() {
    let mut switch = table("key = { hdr.h.a: exact; hdr.h.isValid(): exact; } size = 20000;");
    let info = switch.tables().next().unwrap();
    assert_eq!(
        (info.name, info.size, info.is_const),
        ("In.t", Some(20_000), false)
    );
    let key = |n: u32| [Match::exact(n * 3), Match::exact(true)];
    for n in 0..20_000 {
        switch
            .insert("In.t", &key(n), "set", &[(n + 1).into()])
            .unwrap();
    }
    assert_eq!(results(&mut switch, [0, 1, 59_997]), [1, 0, 20_000]);
    let full = switch
        .insert("t", &key(20_000), "set", &[1_u32.into()])
        .unwrap_err();
    assert_eq!(
        full.to_string(),
        "the table In.t is full: its size is 20000"
    );
    assert!(switch.remove("t", &key(0)).unwrap());
    assert!(!switch.remove("t", &key(0)).unwrap());
    switch.set_default("t", "set", &[77_u32.into()]).unwrap();
    assert_eq!(results(&mut switch, [0, 3]), [77, 2]);
}

#[test]
fn the_longest_prefix_wins() {
    let mut switch = table("key = { hdr.h.a: lpm; }");
    for length in [8, 24, 0, 16] {
        switch
            .insert(
                "t",
                &[Match::prefix(0x0a01_0200_u32, length)],
                "set",
                &[(100 + length).into()],
            )
            .unwrap();
    }
    assert_eq!(
        results(&mut switch, [0x0a01_0203, 0x0a01_0300, 0x0a02_0000, 5]),
        [124, 116, 108, 100]
    );
}

#[test]
fn the_lowest_priority_wins() {
    let mut switch = table("key = { hdr.h.a[7:0]: range; hdr.h.a[15:8]: ternary; }");
    let mut add = |matches: [Match; 2], priority: u32| {
        switch
            .insert_with_priority("t", &matches, "set", &[priority.into()], priority)
            .unwrap();
    };
    add([Match::range(10_u8, 20_u8), Match::Any], 5);
    add([Match::Any, Match::ternary(1_u8, 1_u8)], 3);
    assert_eq!(
        results(&mut switch, [9, 10, 20, 21, 0x30a, 0x20a]),
        [0, 5, 5, 0, 3, 5]
    );
}

#[test]
fn constant_entries_are_tried_in_order() {
    let mut switch = table(
        "key = { hdr.h.a: ternary; } const default_action = set(9);
         const entries = { 1 &&& 1: set(1); (3): set(3); (1 + 1) &&& 3: set(2); }",
    );
    assert_eq!(results(&mut switch, [3, 6, 4]), [1, 2, 9]);
    assert!(switch.insert("t", &[Match::Any], "NoAction", &[]).is_err());
    assert!(switch.set_default("t", "NoAction", &[]).is_err());
}

#[test]
fn a_control_sees_what_its_table_did() {
    let locals = "action mark(inout bit<32> x, bit<32> with) { x = with; }
                  table t { key = { hdr.h.a: exact; } actions = { mark(hdr.h.b); NoAction; }
                            const entries = { 1: mark(hdr.h.b, 0x10); 2: NoAction(); } }";
    let run = |apply| {
        results(
            &mut Parts {
                locals,
                apply,
                ..PLAIN
            }
            .v1model(),
            [1, 2, 3],
        )
    };
    assert_eq!(run("if (t.apply().hit) { hdr.h.b += 1; }"), [0x11, 1, 0]);
    assert_eq!(run("if (t.apply().miss) { hdr.h.b += 1; }"), [0x10, 0, 1]);
    assert_eq!(
        run("switch (t.apply().action_run) { mark: { hdr.h.b += 1; } default: { hdr.h.b = 2; } }"),
        [0x11, 2, 2]
    );
}

#[test]
fn each_instance_of_a_control_has_its_own_table() {
    let mut switch = Parts {
        globals: "control Map(inout bit<32> x) {
                      action set(bit<32> to) { x = to; }
                      table t { actions = { set; } }
                      apply { t.apply(); }
                  }",
        locals: "Map() left; Map() right;",
        apply: "left.apply(hdr.h.a); right.apply(hdr.h.b);",
        ..PLAIN
    }
    .v1model();
    let error = switch.set_default("t", "set", &[1_u8.into()]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "`t` could be any of In.left.t, In.right.t"
    );
    switch
        .set_default("right.t", "set", &[7_u8.into()])
        .unwrap();
    assert_eq!(words(&mut switch, 1, 2), (1, 7));
}

#[test]
fn a_bad_entry_is_refused_without_showing_its_values() {
    let mut switch = table("key = { hdr.h.c: exact; }");
    let (one, secret) = ([Match::exact(1_u8)], [Value::from(0x5ec2_e75e_c2e7_u64)]);
    switch.insert("t", &one, "NoAction", &[]).unwrap();
    for (result, message) in [
        (
            switch.insert("u", &one, "set", &[]),
            "there is no table `u`; the choices are In.t",
        ),
        (
            switch.insert("t", &[], "set", &[]),
            "In.t has 1 keys, not 0",
        ),
        (
            switch.insert("t", &one, "set", &[]),
            "In.set has 1 parameters, not 0",
        ),
        (
            switch.insert("t", &one, "set", &secret),
            "the argument does not fit the 32 bits of to in In.set",
        ),
        (
            switch.insert("t", &one, "NoAction", &[]),
            "the table In.t already has this entry",
        ),
        (
            switch.insert("t", &[Match::Any], "NoAction", &[]),
            "the match does not suit the key hdr.h.c of In.t: exact, 8 bits",
        ),
    ] {
        assert_eq!(result.unwrap_err().to_string(), message);
    }
    assert_eq!(format!("{secret:?}"), "[Value(..)]");
}
