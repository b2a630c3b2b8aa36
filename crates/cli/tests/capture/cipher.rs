//! `cipher`: payloads encrypted without authentication.

use crate::sandbox::Sandbox;
use planecrypt_testkit::captures::*;

#[test]
fn payloads_are_hidden_addresses_kept_and_all_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.write("in", pcap(1, [100, 14, 9018, 65549]));
    let plain = frame(0, 100);
    for algorithm in ["chacha8", "Forro14", "xote6", "xchacha20"] {
        sandbox
            .run(&format!("cipher --key key --alg {algorithm} in encrypted"))
            .exits(0);
        let first = &split(&sandbox.read("encrypted"))[1][16..];
        assert!(first.starts_with(&plain[..12]) && !contains(first, &plain[14..30]));
        sandbox
            .run("cipher --key key --decrypt encrypted out")
            .exits(0);
        assert!(sandbox.read("out") == sandbox.read("in"), "{algorithm}");
    }
    sandbox.run("keygen -o other").exits(0);
    sandbox
        .run("cipher --key other --decrypt encrypted out")
        .exits(1)
        .says("wrong key");
    sandbox
        .run("cipher --key key --decrypt in out")
        .exits(2)
        .says("not encrypted");
    sandbox
        .run("open --key key encrypted out")
        .exits(1)
        .says("cipher --decrypt");
}

#[test]
fn secrets_in_other_blocks_are_sealed() {
    let blocks = [
        BIG.interface(1, 0, &[]),
        BIG.block(10, &[&BIG.words(&[0x544c_534b, 6]), b"SECRET"]),
        BIG.packet(0, 0, &frame(0, 60), &[]),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("in", BIG.section(true, &blocks));
    sandbox.run("cipher --key key in encrypted").exits(0);
    assert!(!contains(&sandbox.read("encrypted"), b"SECRET"));
    sandbox
        .run("cipher --key key --decrypt encrypted out")
        .exits(0);
    assert_eq!(sandbox.read("out"), sandbox.read("in"));
}

#[test]
fn a_frame_that_it_cannot_take_is_not_silently_lost() {
    let sandbox = Sandbox::new();
    for (capture, frame) in [(pcap(113, [60]), "frame 1"), (pcap(1, [60, 13]), "frame 2")] {
        sandbox.write("in", capture);
        sandbox
            .run("cipher --key key in out")
            .exits(2)
            .says(frame)
            .says("`seal` takes any");
        assert!(!sandbox.path("out").exists());
    }
}
