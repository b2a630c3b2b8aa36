use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use planecrypt_io::capture::{Reader, Writer};
use planecrypt_testkit::{Namespace, Process, bytes, program, rng};
use serde_json::json;

use super::*;

/// A folder with a key named `key` and a capture named `in`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new(frames: &[Vec<u8>]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.run("keygen -o key", 0, "");
        folder.write("in", frames);
        folder
    }

    fn write(&self, name: &str, frames: &[Vec<u8>]) {
        let mut writer = Writer::new(Vec::new(), 1).unwrap();
        for frame in frames {
            writer.write(Duration::from_secs(1), frame).unwrap();
        }
        fs::write(self.0.path().join(name), writer.finish().unwrap()).unwrap();
    }

    fn frames(&self, name: &str) -> Vec<Vec<u8>> {
        let mut reader = Reader::open(self.0.path().join(name)).unwrap();
        std::iter::from_fn(|| Some(reader.next_packet().unwrap()?.data.to_vec())).collect()
    }

    #[track_caller]
    fn run(&self, line: &str, code: i32, words: &str) -> Output {
        let mut command = Command::new(BINARY);
        command.args(line.split(' ')).current_dir(&self.0);
        ends(command.output().unwrap(), code, words)
    }
}

fn varied_frames() -> Vec<Vec<u8>> {
    let mut rng = rng(1);
    let frame = |len: usize| {
        Sample {
            vlans: len % 3,
            ipv6: len / 2 % 2 == 1,
            options: len % 5,
            ..carrying(&bytes(&mut rng, len))
        }
        .frame()
    };
    (40..1500).map(frame).collect()
}

#[test]
fn only_the_chosen_flow_gets_a_trailer() {
    let other = Sample {
        source_port: 7,
        ..carrying(b"abc")
    }
    .frame();
    let folder = Folder::new(&[carrying(b"abc").frame(), other.clone()]);
    let summary = json(&folder.run("digest --json --flow sport=5000 in out", 0, ""));
    let expected = json!({"version": 1, "action": "write", "algorithm": "sha256",
        "frames_digested": 1, "frames_passed": 1, "frames_dropped": 0, "drops": {}});
    assert_eq!(summary, expected);
    assert_eq!(
        folder.frames("out"),
        [carrying(&abc_with_trailer()).frame(), other]
    );
    folder.run("digest --check --flow sport=5000 out", 0, "");
    folder.run("digest --check out", 1, "frame 2 is the first");
    folder.run(
        "digest --check --flow sport=1 out",
        2,
        "nothing was checked",
    );
}

#[test]
fn every_function_gives_the_frames_back() {
    let frames = varied_frames();
    let folder = Folder::new(&frames);
    for function in [
        "--alg SHA256",
        "--key key",
        "--alg ascon-hash256",
        "--alg ascon-hash-v12",
    ] {
        folder.run(&format!("digest {function} in out"), 0, "");
        folder.run(
            &format!("digest --check --target scalar {function} out back"),
            0,
            "",
        );
        assert!(folder.frames("back") == frames, "{function}");
        folder.run(&format!("digest --check {function} in"), 1, "none is right");
    }
}

#[test]
fn wireshark_finds_lengths_and_checksums_right() {
    let Some(tshark) = program("tshark") else {
        return;
    };
    let folder = Folder::new(&varied_frames()[..60]);
    folder.run("digest --field 7 in field", 0, "");
    folder.run("digest field out", 0, "");
    let output = Command::new(tshark)
        .args("-n -r out -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE".split(' '))
        .args([
            "-Y",
            "udp.checksum.status == 1 && (ipv6 || ip.checksum.status == 1)",
        ])
        .args("-T fields -e udp.length".split(' '))
        .current_dir(&folder.0)
        .output();
    let lengths: String = (40..100).map(|len| format!("{}\n", 8 + len + 32)).collect();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), lengths);
}

#[test]
fn a_changed_frame_is_named_and_left_out() {
    let folder = Folder::new(&varied_frames());
    folder.run("digest --key key --field 3 in out", 0, "");
    let mut frames = folder.frames("out");
    *frames[1200].last_mut().unwrap() ^= 1;
    folder.write("out", &frames);
    let line = "digest --json --check --key key --field 3 out back";
    let summary = json(&folder.run(line, 1, "out: frame 1201 is the first"));
    assert_eq!(summary["drops"], json!({"bad_digest": 1}));
    frames.remove(1200);
    assert!(folder.frames("back") == frames);

    folder.run("keygen -o other", 0, "");
    folder.run(
        "digest --check --key other --field 3 out back",
        1,
        "left as it was",
    );
    assert!(folder.frames("back") == frames);
}

#[test]
fn writing_reports_the_frames_that_it_cannot_hash() {
    let whole = carrying(b"abc").frame();
    let mut fragment = whole.clone();
    fragment[20] = 0x20;
    let folder = Folder::new(&[whole.clone(), fragment.clone()]);
    folder.run("digest in out", 2, "--pass-fragments");
    folder.run("digest --pass-fragments in out", 0, "");
    assert_eq!(folder.frames("out")[1], fragment);
    folder.write("in", &[whole[..44].to_vec()]);
    folder.run("digest in cut", 2, "snap length");
}

#[test]
fn bad_usage_says_what_is_wrong() {
    let folder = Folder::new(&[carrying(b"abc").frame()]);
    for (line, words) in [
        ("digest in", "<OUT>"),
        ("digest in in", "same file"),
        ("digest --key key in key", "is the key file"),
        ("digest --alg hmac-sha256 in out", "needs --key"),
        ("digest --alg sha256 --key key in out", "takes no key"),
        ("digest --flow sport=http in out", "expected a port"),
        ("digest --field 65500 in out", "65495"),
        ("digest --io xdp in out", "cannot be used with"),
        ("digest --from absent0", "--to"),
        ("digest --from absent0 --to absent1", "absent0"),
        ("digest key out", "key"),
    ] {
        folder.run(line, 2, words);
    }
}

#[test]
fn a_full_disk_leaves_the_old_output() {
    let Some(host) = Namespace::new() else { return };
    let folder = Folder::new(&varied_frames());
    // The mount is private to the command, and goes with it.
    let script = r#"mkdir small && mount -t tmpfs -o size=64k none small && echo old >small/out
        "$0" digest in small/out; status=$?; ls -A small; cat small/out; exit $status"#;
    let mut command = host.command("sh");
    command.args(["-c", script, BINARY]).current_dir(&folder.0);
    let output = ends(command.output().unwrap(), 2, "No space left");
    assert_eq!(output.stdout, b"out\nold\n");
}

#[test]
fn a_killed_run_leaves_the_old_output() {
    let folder = Folder::new(&[(); 4].map(|()| varied_frames()).concat());
    let path = |name| folder.0.path().join(name);
    fs::write(path("out"), "old").unwrap();
    let mut command = Command::new(BINARY);
    command.args(["digest", "-", "out"]).current_dir(&folder.0);
    let mut process = Process::spawn(command.stdin(Stdio::piped()));
    // It has read all but a pipeful when this returns, and waits for more.
    let input = process.0.stdin.as_mut().unwrap();
    input.write_all(&fs::read(path("in")).unwrap()).unwrap();
    drop(process);
    assert_eq!(fs::read(path("out")).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}
