//! A fleet's rounds, with a switch as its verifier.

#![cfg(feature = "fleet")]

use crate::lab::{ADDRESS, Lab, on_both, wait_until};

on_both!(
    a_fleet_is_attested_through_the_switch,
    a_rollout_never_empties_the_switch
);

fn a_fleet_is_attested_through_the_switch(lab: Lab) {
    let switch = lab.start();
    lab.succeeds("fleet init");
    lab.succeeds("prover simulate --devices 12 --export devices.csv");
    lab.succeeds("fleet import devices.csv");
    lab.succeeds("fleet table default -o table.json");
    lab.succeeds("p4 generate attest --target v1model -o out");
    let entries = r#"{"version": 1, "entries": [
        {"table": "controller_ports", "matches": [{"exact": 0}], "action": "from_controller"},
        {"table": "reports", "action": "to_controller", "args": [0]},
        {"table": "requests", "action": "to_all_devices", "args": [5]}]}"#;
    std::fs::write(lab.path("routes.json"), entries).unwrap();
    lab.succeeds(&format!(
        "switch load out --p4runtime {ADDRESS} --entries routes.json --group 5=1,2"
    ));
    assert!(
        lab.succeeds("switch devices out table.json")
            .contains("12 devices")
    );
    std::fs::remove_file(lab.path("table.json")).unwrap();

    let _provers = lab.spawn("prover simulate --devices 12 --tampered 2 --wire h2");
    let _controller = lab.spawn(
        "fleet serve --wire h0 --switch out --interval 3s --trust-for 1h --patience 1s --retries 2",
    );
    let status =
        || serde_json::from_str::<serde_json::Value>(&lab.run("fleet status --json").1).unwrap();
    let untrusted = |state: &str| {
        status()["listed"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["state"] == state)
            .count()
    };
    wait_until("ten pass and two fail", || {
        untrusted("failed") == 2 && status()["listed"].as_array().unwrap().len() == 2
    });
    assert!(lab.status()["drops"]["wrong_proof"].as_u64() >= Some(2));

    // The controller keeps the switch in step with its store, and across a restart.
    lab.succeeds(&format!(
        "fleet revoke {}",
        status()["listed"][0]["name"].as_str().unwrap()
    ));
    wait_until("the device is gone", || lab.status()["devices"] == 11);
    drop(switch);
    let _switch = lab.start();
    wait_until("the others are back", || lab.status()["devices"] == 11);
}

fn a_rollout_never_empties_the_switch(lab: Lab) {
    let switch = lab.start();
    lab.succeeds("fleet init");
    lab.succeeds("p4 generate attest --target v1model -o out");
    let resize = |from: &str, to: &str| {
        let files = ["out", "out/planecrypt"].map(|dir| lab.path(dir).read_dir());
        for file in files.into_iter().flatten().flatten().flatten() {
            if let Ok(text) = std::fs::read_to_string(file.path()) {
                std::fs::write(file.path(), text.replace(from, to)).unwrap();
            }
        }
        lab.succeeds(&format!("switch load out --p4runtime {ADDRESS}"));
    };
    resize("size = 4096;", "size = 5;");
    resize(r#""devices": 100000"#, r#""devices": 5"#);
    lab.succeeds("fleet table -o table.json");
    assert!(
        lab.succeeds("switch devices out table.json")
            .contains("holds 0 devices")
    );

    lab.succeeds("prover simulate --devices 12 --export devices.csv");
    lab.succeeds("fleet import devices.csv");
    let controller = lab.spawn("fleet serve --switch out");
    wait_until("the switch has them", || lab.status()["devices"] == 12);
    let rollout = format!("fleet rollout --all --to {}", "0e".repeat(32));
    lab.refuses(
        &rollout,
        "would have 12 devices in a rollout, and has room for 5",
    );
    lab.succeeds(&format!("{rollout} --force"));
    wait_until("the table has the rollout", || {
        std::fs::read_to_string(lab.path("out/fleet-devices.json"))
            .is_ok_and(|it| it.contains("previous"))
    });
    drop(switch);
    let _switch = lab.start();
    wait_until("the devices are back", || lab.status()["devices"] == 12);
    drop(controller);
    let (_, _, warning) = lab.run("switch devices out out/fleet-devices.json");
    assert!(warning.contains("new measurement of 7 more"), "{warning}");

    // The switch itself refuses, when it has less room than the report says.
    lab.succeeds("switch devices out table.json");
    resize(r#""devices": 5"#, r#""devices": 100000"#);
    lab.succeeds("fleet table -o table.json");
    lab.refuses("switch restore out", "previous");
    assert_eq!(lab.status()["devices"], 12);
}
