//! The commands that write, and a controller, on a disk that has no room.

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;

use planecrypt_testkit::skip;
use serde_json::json;

use crate::receiver::Receiver;
use crate::site::{Site, becomes, hosts};

/// A site on a small file system of its own.
struct Disk(Site);

impl Disk {
    fn mount() -> Option<Self> {
        let site = Site::new();
        let mut mount = site.program(None, "mount");
        mount
            .args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"])
            .arg(site.path(""));
        if !mount.output().is_ok_and(|output| output.status.success()) {
            skip("mounting a tmpfs needs root");
            return None;
        }
        Some(Self(site))
    }

    fn fill(&self, room: u64) {
        let mut filler = File::create(self.0.path("filler")).unwrap();
        while filler.write_all(&[1; 1 << 16]).is_ok() {}
        filler
            .set_len(filler.metadata().unwrap().len() - room)
            .unwrap();
    }

    /// Runs a command with `room` bytes free, which must be too few. Nothing may come of it.
    fn refuses(&self, room: u64, line: &str) {
        let site = &self.0;
        self.fill(room);
        let output = site.output(None, line);
        fs::remove_file(site.path("filler")).unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            message.contains("full") || message.contains("No space"),
            "{line}: {message}"
        );
        assert_eq!(
            (output.status.code(), output.stdout.len()),
            (Some(2), 0),
            "{line}"
        );
        assert!(!site.path("new").exists(), "{line}");
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self
            .0
            .program(None, "umount")
            .arg("--lazy")
            .arg(self.0.path(""))
            .status();
    }
}

#[test]
fn a_full_disk_is_an_error_that_changes_nothing() {
    let Some(disk) = Disk::mount() else { return };
    let site = &disk.0;
    for room in [0, 48 << 10] {
        disk.refuses(room, "fleet init");
    }
    site.run("fleet init");
    let (_controller, address) = site.serve();
    let enrol = site.invite(&address, "a");
    disk.refuses(0, &enrol);
    site.run(&enrol);
    site.run("fleet rotate --all");
    site.run("fleet add-verifier -o verifier.pem");
    site.run("fleet table -o table.json");
    site.write("list.csv", "name\nb\nc\n");

    let state = || {
        let files = ["a/key.json", "verifier.pem", "table.json"].map(|name| site.read(name));
        (
            files,
            site.json("fleet status")["listed"].take(),
            site.run("fleet api-token"),
        )
    };
    let before = state();
    let import = format!(
        "fleet import list.csv --tokens new --measurement {}",
        "11".repeat(32)
    );
    let lines = [
        "prover renew --dir a",
        "fleet add-verifier -o verifier.pem",
        "fleet table -o table.json",
        "fleet api-token --rotate",
        "fleet revoke a",
    ];
    for line in lines.into_iter().chain([&import, "fleet backup -o new"]) {
        disk.refuses(0, line);
        assert_eq!(state(), before, "{line}");
    }
    // There is room for the tokens, but not for their devices.
    disk.refuses(8 << 10, &import);
    assert_eq!(state(), before);
    for line in lines.into_iter().chain([&*import]) {
        site.run(line);
    }
}

#[test]
fn the_webhook_and_the_history_tell_of_trust_that_lapses_on_a_full_disk() {
    let (Some([host]), Some(disk)) = (hosts(), Disk::mount()) else {
        return;
    };
    host.connect("c0", &host, "eth0");
    let site = &disk.0;
    site.add_devices();
    let receiver = Receiver::on(host.enter(|| TcpListener::bind("127.0.0.1:0").unwrap()));
    let _devices = site.start(&host, "prover simulate --devices 3 --wire eth0");
    let options = format!(
        "--interval 1s --trust-for 5s --heartbeat 1s --webhook {}",
        receiver.url
    );
    let _serve = site.start(&host, &format!("fleet serve --direct c0 {options}"));
    let is_well = |post: &serde_json::Value| {
        post["heartbeat"]["devices"]["trusted"] == 3 && post["heartbeat"]["problems"] == json!([])
    };
    assert_eq!(receiver.gets(is_well)["events"], json!([]));

    disk.fill(0);
    let alarm = receiver.gets(|post| {
        let heartbeat = &post["heartbeat"];
        heartbeat["problems"].to_string().contains("full") && heartbeat["lapsed"][2].is_object()
    });
    let (alarm, lapse) = (&alarm["heartbeat"], &alarm["heartbeat"]["lapsed"][0]);
    assert_eq!(
        (&alarm["devices"]["trusted"], &lapse["name"]),
        (&json!(0), &json!("sim0-0000000"))
    );

    fs::remove_file(site.path("filler")).unwrap();
    let event = receiver.gets(|post| post["events"][0]["at"] == lapse["at"])["events"][0].take();
    assert_eq!(event["cause"], "verdict expired");
    becomes(true, || {
        site.json("fleet status sim0-0000000")["history"]
            .as_array()
            .unwrap()
            .contains(&event)
    });
    receiver.gets(is_well);
}
