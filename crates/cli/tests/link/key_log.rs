//! Decrypting a capture of a link with its key log.

use std::fs::{self, File};
use std::time::Duration;

use planecrypt_io::capture::{ETHERNET, Reader, Writer};
use planecrypt_link::KeyLog;

use crate::rig::{BINARY, Carrier, Host, until};
use crate::traffic::{Probe, frame, sorted};

fn write_capture(host: &Host, frames: &[Vec<u8>]) {
    let mut writer =
        Writer::new(File::create(host.path("sealed.pcap")).unwrap(), ETHERNET).unwrap();
    for frame in frames {
        writer.write(Duration::from_secs(9), frame).unwrap();
    }
    writer.finish().unwrap();
}

#[test]
fn one_ends_log_opens_both_directions_across_rekeys() {
    for carrier in [Carrier::Udp, Carrier::Packet] {
        let Some(hosts) = Host::linked(carrier, "--key-log keys --rekey-frames 50") else {
            return;
        };
        let wires = hosts
            .each_ref()
            .map(|host| Probe::on(&host.namespace, "wire"));
        let taps = hosts
            .each_ref()
            .map(|host| Probe::on(&host.namespace, "pc0"));
        let mut plain = Vec::new();
        for round in 0..4 {
            // Equal lengths, so that the UDP carrier sends many in one packet.
            let frames: Vec<_> = (0..60)
                .map(|n| frame(round * 60 + n)[..60].to_vec())
                .collect();
            let handshakes = || hosts.each_ref().map(|host| host.status().handshakes);
            let before = handshakes();
            taps[round % 2].send(&frames);
            taps[1 - round % 2].receive(frames.len());
            plain.extend(frames);
            until("a rekey", || {
                handshakes()
                    .iter()
                    .zip(&before)
                    .all(|(now, then)| now > then)
            });
        }
        let a = &hosts[0];
        let mut sealed = wires.each_ref().map(|wire| wire.receive(1)).concat();
        write_capture(a, &sealed);
        let open = || {
            let output = a
                .command("planecrypt open --key-log keys sealed.pcap plain.pcap")
                .output()
                .unwrap();
            (
                output.status.code(),
                String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            )
        };
        assert_eq!(open().0, Some(0), "{}", open().1);
        let (mut reader, mut opened) = (Reader::open(a.path("plain.pcap")).unwrap(), Vec::new());
        while let Some(packet) = reader.next_packet().unwrap() {
            assert_eq!(packet.timestamp, Duration::from_secs(9));
            opened.push(packet.data.to_vec());
        }
        assert!(sorted(opened) == plain, "{carrier:?}");

        sealed
            .iter_mut()
            .for_each(|frame| *frame.last_mut().unwrap() ^= 1);
        write_capture(a, &sealed);
        assert!(matches!(open(), (Some(1), text) if text.contains("bad_tag")));
        write_capture(a, &plain);
        assert!(matches!(open(), (Some(2), text) if text.contains("no sealed frame")));
        fs::copy(a.path("key"), a.path("keys")).unwrap();
        assert!(matches!(open(), (Some(2), text) if text.contains("keys: line 2: not from")));
    }
}

#[test]
fn a_full_disk_ends_the_log_after_a_whole_line_and_the_link_goes_on() {
    let Some([mut a, mut b]) = Host::pair(Carrier::Packet) else {
        return;
    };
    let flags = "--tap pc0 --wire wire --socket packet --rekey-after 100ms";
    // The mount is private to the command, and goes with it.
    let script = format!(
        "mkdir small && mount -t tmpfs -o size=4k none small && \
         exec \"$0\" link up --key key --key-log small/keys {flags}"
    );
    let mut command = a.command("sh -c");
    command.args([&script, BINARY]);
    a.spawn(command);
    a.run("ip address add 10.77.0.1/24 dev pc0");
    b.start(flags);
    until("the disk to fill", || {
        a.log()
            .contains("no more keys will be logged: the disk is full")
    });
    let path = format!("/proc/{}/cwd/small/keys", a.process_id());
    assert!(fs::read(&path).unwrap().ends_with(b"\n"));
    KeyLog::read(path.as_ref()).unwrap();
    a.ping_peer();
}
