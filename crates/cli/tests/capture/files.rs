//! Where the output goes, and what it must never harm.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::sandbox::Sandbox;
use planecrypt_testkit::captures::*;
use planecrypt_testkit::skip;

#[test]
fn the_input_and_the_key_are_never_overwritten() {
    let capture = pcap(1, [60]);
    let sandbox = Sandbox::sealing(&capture);
    let key = sandbox.read("key");
    sandbox.shell("ln in hard; ln -s in soft").exits(0);
    for files in [
        "in in",
        "in ./in",
        "in hard",
        "in soft",
        "soft in",
        "- in < in",
        "in - >> in",
    ] {
        sandbox
            .shell(&format!("$P seal --key key {files}"))
            .exits(2)
            .says("same file");
    }
    sandbox
        .run("seal --key key in key")
        .exits(2)
        .says("key file");
    assert_eq!((sandbox.read("in"), sandbox.read("key")), (capture, key));
}

#[test]
fn the_summary_keeps_out_of_a_capture_on_standard_output() {
    let sandbox = Sandbox::sealing(&pcap(1, [60]));
    for out in ["-", "/dev/stdout"] {
        let ran = sandbox
            .run(&format!("open --key key --json sealed {out}"))
            .exits(0);
        assert_eq!(ran.0.stdout, sandbox.read("in"));
        ran.says("\"frames_written\":1");
    }
}

#[test]
fn links_and_fifos_are_written_through() {
    let sandbox = Sandbox::sealing(&pcap(1, [60]));
    let script = "mkdir sub; ln -s target sub/link; mkfifo fifo
        for dangling in yes no; do $P open --key key sealed sub/link; done
        test -L sub/link; cmp in sub/target
        timeout 60 cmp in fifo & $P open --key key sealed fifo; wait $!; test -p fifo";
    sandbox.shell(script).exits(0);
}

#[test]
fn plaintext_is_private_and_a_sealed_file_keeps_its_mode() {
    let sandbox = Sandbox::sealing(&pcap(1, [60]));
    let script = "umask 022; chmod 640 sealed; touch out
        $P seal --key key in sealed; $P seal --key key in new; $P open --key key sealed out";
    sandbox.shell(script).exits(0);
    assert_eq!(
        ["sealed", "new", "out"].map(|name| sandbox.mode(name)),
        [0o640, 0o644, 0o600]
    );
}

#[test]
fn an_output_that_cannot_be_written_is_an_error() {
    let sandbox = Sandbox::sealing(&pcap(1, [1500; 1000]));
    sandbox.write("out", "precious");
    let limited = "trap '' XFSZ; ulimit -f 64; $P seal --key key --threads 3 in out";
    sandbox.shell(limited).exits(2).says("out: File too large");
    assert_eq!(sandbox.read("out"), b"precious");
    sandbox
        .shell("$P seal --key key in - > /dev/full")
        .exits(2)
        .says("No space left");
    sandbox
        .shell("$P seal --key key in - | head -c 1")
        .exits(2)
        .says("Broken pipe");
    sandbox
        .run("seal --key key in missing/out")
        .exits(2)
        .says("missing/out: No such file");
    sandbox
        .run("seal --key key in .")
        .exits(2)
        .says("directory");
    assert_eq!(sandbox.names(), ["in", "key", "out", "sealed"]);
}

#[test]
fn a_full_disk_leaves_no_part_of_a_key_or_a_capture() {
    let sandbox = Sandbox::sealing(&pcap(1, [1500; 100]));
    let on_a_small_disk = |script: &str| {
        let mount = "mkdir -p disk && mount -t tmpfs -o size=16k small disk";
        sandbox.shell(&format!(
            "unshare --mount --map-root-user sh -ec '{mount}; {script}'"
        ))
    };
    if !on_a_small_disk("true").0.status.success() {
        return skip("a small file system cannot be mounted");
    }
    for command in [
        "keygen -o",
        "seal --key key in",
        "open --key key sealed",
        "cipher --key key in",
    ] {
        let script = format!(
            "echo precious > disk/old; head -c 1M /dev/zero > disk/rest 2> /dev/null || true
            $P {command} disk/new || echo $?; $P {command} disk/old || echo $?; ls -A disk; cat disk/old"
        );
        let ran = on_a_small_disk(&script).says("disk/new: No space left");
        assert_eq!(ran.stdout(), "2\n2\nold\nrest\nprecious\n", "{command}");
    }
}

#[test]
fn a_killed_run_leaves_nothing() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("seal --key key - out")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // More than a pipe holds, so the run is under way when this returns.
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&pcap(1, [1500; 2000]))
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(sandbox.names(), ["key"]);
}

#[test]
fn a_frame_from_a_live_pipe_is_passed_on_at_once() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("seal --key key --quiet - -");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let capture = pcap(1, [60]);
    child.stdin.as_mut().unwrap().write_all(&capture).unwrap();
    let mut sealed = vec![0; capture.len() + OVERHEAD];
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut sealed)
        .unwrap();
    assert_eq!(split(&sealed).len(), 2);
    assert!(child.wait().unwrap().success());
}
