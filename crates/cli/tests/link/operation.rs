//! Running a link: its settings, its reports, its messages and its end.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use planecrypt_testkit::program;

use crate::rig::{Carrier, Host, PATIENCE, SECRET, until};

pub fn stdout(host: &Host, line: &str) -> String {
    let output = host.command(line).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn refuses(host: &Host, line: &str, expected: &str) {
    let output = host
        .command(&format!("timeout {} {line}", PATIENCE.as_secs()))
        .output()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && message.contains(expected),
        "{line}: {message}"
    );
}

/// The systemd unit's capabilities, as `setpriv` takes them.
pub fn granted() -> String {
    let unit = include_str!("../../../../packaging/planecrypt-link@.service");
    let granted = unit
        .lines()
        .find_map(|line| line.strip_prefix("CapabilityBoundingSet="))
        .unwrap();
    format!(
        "-all,{}",
        granted
            .to_lowercase()
            .replace("cap_", "+")
            .replace(' ', ",")
    )
}

#[test]
fn a_configured_link_tells_systemd_and_reports_itself() {
    let Some([mut a, mut b]) = Host::pair(Carrier::Udp) else {
        return;
    };
    assert!(stdout(&a, "planecrypt link status").starts_with("No link"));
    refuses(
        &a,
        "planecrypt link status pc0",
        "no link is running on pc0",
    );

    fs::create_dir(a.path("etc")).unwrap();
    let config = "version = 1\nkey = '../key'\ntap = 'pc0'\nlisten = '0.0.0.0:5188'\nmtu = 1300\n\
                  suite = 'ascon-aead128'\nmetrics = '127.0.0.1:9188'\n";
    fs::write(a.path("etc/pc0.toml"), config).unwrap();
    let systemd = UnixDatagram::bind(a.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut command = a.command("planecrypt link up --config etc/pc0.toml --mtu 1350");
    command.env("NOTIFY_SOCKET", a.path("notify"));
    a.spawn(command);
    let mut message = [0; 7];
    systemd.recv(&mut message).unwrap();
    assert_eq!(&message, b"READY=1");
    a.run("ip address add 10.77.0.1/24 dev pc0");
    b.start("--tap pc0 --peer 192.0.2.1:5188 --suite ASCON-AEAD128");
    b.ping_peer();
    a.wait_up();

    assert!(stdout(&a, "planecrypt link status").starts_with("pc0: up\n  peer     192.0.2.2:"));
    let json: serde_json::Value =
        serde_json::from_str(&stdout(&a, "planecrypt link status --json")).unwrap();
    assert_eq!(
        (&json["version"], &json["links"][0]["mtu"]),
        (&1.into(), &1350.into())
    );
    let get = |path: &str| {
        let mut client = a
            .namespace
            .enter(|| TcpStream::connect("127.0.0.1:9188"))
            .unwrap();
        client
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: a\r\n\r\n").as_bytes())
            .unwrap();
        let mut response = String::new();
        client.read_to_string(&mut response).unwrap();
        response
    };
    for text in [
        get("/metrics"),
        stdout(&a, "planecrypt link status pc0 --prometheus"),
    ] {
        assert!(text.contains("\nplanecrypt_link_up{link=\"pc0\"} 1\n"));
        assert!(text.contains("_dropped_frames_total{link=\"pc0\",reason=\"bad_tag\"} 0\n"));
    }
    assert!(get("/").starts_with("HTTP/1.1 404"));
    refuses(
        &a,
        "planecrypt link up --key key --tap pc0 --wire wire",
        "running already",
    );
    refuses(
        &a,
        "planecrypt link up --key key --tap pc1 --listen 0.0.0.0:5188",
        "in use",
    );
}

#[test]
fn signals_end_a_link_cleanly() {
    let Some([mut a, _b]) = Host::pair(Carrier::Xdp) else {
        return;
    };
    for signal in [libc::SIGINT, libc::SIGTERM] {
        a.start("--tap pc0 --wire wire");
        a.signal(signal);
        assert!(a.wait_for_exit().success());
        assert!(a.log().contains("pc0: stopped"));
        assert!(!a.run("ip link").contains("pc0"));
        until("the program to go", || !a.run("ip link").contains("xdp"));
    }
}

#[test]
fn a_link_can_be_restarted_the_moment_that_it_is_killed() {
    for (carrier, name) in [(Carrier::Udp, "udp"), (Carrier::Xdp, "af_xdp")] {
        let Some([mut a, b]) = Host::linked(carrier, "--queues 2") else {
            return;
        };
        for _ in 0..3 {
            a.kill_and_restart();
            assert_eq!(a.status().carrier, name);
        }
        b.ping_peer();
    }
}

#[test]
fn an_idle_link_sleeps() {
    let Some([a, _b]) = Host::linked(Carrier::Xdp, "--queues 2") else {
        return;
    };
    // A thread that ran at all has switched once more, or is running now.
    let activity = || -> Vec<String> {
        let telling = |line: &&str| line.starts_with("State:") || line.contains("ctxt_switches");
        let threads = a.threads().into_iter();
        threads
            .map(|status| status.lines().filter(telling).collect())
            .collect()
    };
    until("half a second in which no thread wakes", || {
        let before = activity();
        std::thread::sleep(Duration::from_millis(500));
        before == activity() && before.iter().all(|thread| thread.contains("sleeping"))
    });
}

#[test]
fn a_mismatch_names_its_fix_at_both_ends() {
    for (key, suite, expected) in [
        ([8; 32], "chacha20-poly1305", "use the same key file"),
        (SECRET, "ascon-aead128", "the same --suite"),
    ] {
        let Some([mut a, mut b]) = Host::pair(Carrier::Udp) else {
            return;
        };
        b.write_key(&key);
        a.start(&format!("--tap pc0 {}", a.sealed_side(Carrier::Udp)));
        b.start(&format!(
            "--tap pc0 {} --suite {suite}",
            b.sealed_side(Carrier::Udp)
        ));
        for host in [&a, &b] {
            until(expected, || {
                host.log().contains(expected)
                    && host
                        .status()
                        .problem
                        .is_some_and(|text| text.contains(expected))
            });
            assert_eq!(host.status().handshakes, 0);
        }
    }
}

#[test]
fn missing_privileges_are_named() {
    let Some([mut a, _b]) = program("setpriv").and_then(|_| Host::pair(Carrier::Xdp)) else {
        return;
    };
    let without = |capabilities, flags| {
        format!(
            "setpriv --bounding-set={capabilities} planecrypt link up --key key --tap pc0 {flags}"
        )
    };
    refuses(
        &a,
        &without("-all", "--wire wire"),
        "run as root, or grant CAP_NET_ADMIN",
    );
    refuses(&a, &without("-net_raw", "--wire wire"), "grant CAP_NET_RAW");
    refuses(
        &a,
        &without("-bpf,-sys_admin", "--wire wire --socket xdp"),
        "grant CAP_BPF",
    );

    // The systemd unit's capabilities are enough for the fastest socket.
    a.spawn(a.command(&without(
        &granted().replace(",+sys_admin", ""),
        "--wire wire --socket xdp",
    )));
    assert_eq!(a.status().carrier, "af_xdp");
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let Some([a, _b]) = Host::pair(Carrier::Xdp) else {
        return;
    };
    a.run("ip link add br0 type bridge");
    a.run("ip link add left master br0 type veth peer name right");
    a.run("ip link set right master br0");
    for (flags, expected) in [
        ("--wire wire", "give one plain side"),
        ("--tap pc0", "give one sealed side"),
        (
            "--tap pc0 --wire wire --peer 192.0.2.2:1",
            "give one sealed side",
        ),
        ("--plain wire --wire wire", "cannot be both"),
        ("--plain left --wire right", "would pass plaintext"),
        ("--plain br0 --wire right", "ip link set right nomaster"),
        ("--plain left --wire br0", "ip link set left nomaster"),
        (
            "--tap pc0 --wire eth9",
            "no network interface named \"eth9\"",
        ),
        ("--tap left --wire wire", "left is not a TAP device"),
        ("--tap a-name-that-is-too-long --wire wire", "1 to 15 bytes"),
        (
            "--tap pc0 --wire wire --mtu 1500",
            "ip link set wire mtu 1558",
        ),
        (
            "--tap pc0 --wire wire --queues 0",
            "--queues must be from 1 to 64",
        ),
        ("--tap pc0 --peer 192.0.2.2", "ADDR:PORT"),
        (
            "--tap pc0 --wire wire --dscp 46",
            "go with --listen or --peer",
        ),
        (
            "--tap pc0 --listen 127.0.0.1:1 --peer [::1]:1",
            "both be IPv4",
        ),
        ("--tap pc0 --wire wire --key-log key", "not a key log"),
        (
            "--engine xdp --tap pc0 --wire wire",
            "--tap goes with --engine cpu",
        ),
        (
            "--tap pc0 --wire wire --generic",
            "--generic goes with --engine xdp",
        ),
        ("--tap pc0 --wire-port 1", "--wire-port goes with --switch"),
        (
            "--switch gw --plain-port 1",
            "needs --plain-port N and --wire-port N",
        ),
        ("--switch gw --plain-port 1 --wire-port 1", "cannot be both"),
        (
            "--switch gw --plain-port 1 --wire-port 2 --peer 192.0.2.2:1",
            "give --listen",
        ),
        ("--config key", "key: line 2, column"),
    ] {
        refuses(
            &a,
            &format!("planecrypt link up --key key {flags}"),
            expected,
        );
    }
    assert!(!a.run("ip link").contains("pc0"));
}
