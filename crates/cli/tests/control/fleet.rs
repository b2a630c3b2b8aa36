//! A fleet's rounds, with a switch as its verifier.

#![cfg(feature = "fleet")]

use crate::lab::{ADDRESS, Lab, on_both, wait_until};

on_both!(a_fleet_is_attested_through_the_switch);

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
