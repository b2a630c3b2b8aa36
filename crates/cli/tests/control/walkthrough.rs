//! Runs the commands of `docs/switch-walkthrough.md` as they are written.

use std::fs::{self, File};
use std::path::Path;

use planecrypt_testkit::program;

use crate::lab::{BINARY, Kind, Lab, on_both};

const PAGE: &str = include_str!("../../../../docs/switch-walkthrough.md");

on_both!(the_walkthrough_works);

fn the_walkthrough_works(lab: Lab) {
    if program("text2pcap").and(program("sysctl")).is_none() {
        return;
    }
    let ours = if lab.kind == Kind::Bmv2 {
        "sh bmv2"
    } else {
        "sh simulator"
    };
    let blocks = PAGE
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'));
    let commands: String = blocks
        .filter(|(label, _)| ["sh", ours].contains(label))
        .map(|(_, text)| text)
        .collect();
    let script = format!("set -e\ntrap 'kill $(jobs -p) || true' EXIT\nPATH=$1:$PATH\n{commands}");
    fs::write(lab.path("script"), script).unwrap();

    let log = File::create(lab.path("log")).unwrap();
    let mut shell = lab.command("bash", "script");
    shell
        .arg(Path::new(BINARY).parent().unwrap())
        .stdout(log.try_clone().unwrap())
        .stderr(log);
    let (status, said) = (
        shell.status().unwrap(),
        fs::read_to_string(lab.path("log")).unwrap(),
    );
    assert!(status.success(), "{said}");
    assert_eq!(said.matches("hello from the host\n").count(), 2, "{said}");
    assert_eq!(said.matches("\ndropped\n").count(), 2, "{said}");
    assert!(said.contains("senders admitted: 1"), "{said}");
}
