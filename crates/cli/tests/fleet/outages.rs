//! A controller whose clock jumps, or whose devices fall silent for a while.

use std::fs::{self, File};
use std::process::Stdio;

use planecrypt_testkit::{Process, program};
use serde_json::json;

use crate::site::{BINARY, Site, becomes, hosts};

#[test]
fn a_clock_that_jumps_ahead_and_back_leaves_no_mark_but_in_the_log() {
    let (Some([host]), Some(_)) = (hosts(), program("faketime")) else {
        return;
    };
    host.connect("c0", &host, "eth0");
    let site = Site::new();
    site.add_devices();
    let rollout = format!("fleet rollout --to {}", "0e".repeat(32));
    site.run(&format!("{rollout} --all --overlap 12h"));
    site.run(&format!(
        "{rollout} --device sim0-0000000 --overlap 100days"
    ));
    let set_clock = |offset| {
        site.write("next", offset);
        fs::rename(site.path("next"), site.path("clock")).unwrap();
    };
    set_clock("+0");
    let library = site
        .program(None, "faketime")
        .args(["-m", "now", "printenv", "LD_PRELOAD"])
        .output();
    let mut serve = site.program(Some(&host), "env");
    serve
        .arg(format!(
            "LD_PRELOAD={}",
            String::from_utf8(library.unwrap().stdout).unwrap().trim()
        ))
        .args([
            "FAKETIME_TIMESTAMP_FILE=clock",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
        ])
        .args([
            BINARY,
            "fleet",
            "serve",
            "--direct",
            "c0",
            "--on-demand",
            "--trust-for",
            "1h",
        ])
        .stdout(Stdio::null())
        .stderr(File::create(site.path("log")).unwrap());
    let _serve = Process::spawn(&mut serve);
    let _devices = site.start(&host, "prover simulate --devices 3 --wire eth0");
    let passes = |line| site.output(None, line).status.success();
    let device = |name: &str| site.json(&format!("fleet status {name}"));
    becomes(true, || passes("fleet round"));

    set_clock("+1d");
    becomes(true, || {
        site.read("log").contains("the clock jumped 1day ahead")
    });
    becomes(json!(null), || {
        device("sim0-0000001")["device"]["previous"].take()
    });
    becomes(true, || passes("fleet round sim0-0000000"));
    assert_eq!(device("sim0-0000000")["device"]["state"], "silent");

    set_clock("+0");
    becomes(json!("verdict from the future"), || {
        device("sim0-0000000")["history"][0]["cause"].take()
    });
    becomes(true, || passes("fleet round"));
    assert_eq!(site.json("fleet status")["outdated"], 3);
    assert!(
        site.run("fleet audit")
            .contains("controller  clock: the clock jumped 1day back")
    );
}

#[test]
fn verdicts_outlive_silence_only_when_asked_to() {
    let Some([host]) = hosts() else { return };
    host.connect("c0", &host, "eth0");
    let site = Site::new();
    site.add_devices();
    for (option, trusted) in [("--outlive-silence", 3), ("", 0)] {
        let options = format!("--on-demand --trust-for 1h --patience 200ms --retries 1 {option}");
        let _serve = site.start(&host, &format!("fleet serve --direct c0 {options}"));
        let devices = site.start(&host, "prover simulate --devices 3 --wire eth0");
        becomes(true, || site.output(None, "fleet round").status.success());
        drop(devices);
        assert_eq!(site.json("fleet round")["rounds"][0]["silent"], 3);
        assert_eq!(site.json("fleet status")["devices"]["trusted"], trusted);
    }
}
