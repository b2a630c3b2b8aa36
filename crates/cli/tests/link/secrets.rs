//! Where a link's keys and nonces may appear, and where not.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::Duration;

use planecrypt_link::KeyLog;
use planecrypt_wire::sealed::Header;

use crate::rig::{Carrier, Host, SECRET, until};
use crate::traffic::{Probe, frame};

type Key = [u8; 32];

fn logged_keys(host: &Host) -> Vec<Key> {
    let key = |line: &str| hex::decode(line.rsplit(' ').next()?).ok()?.try_into().ok();
    let text = fs::read_to_string(host.path("keys")).unwrap();
    let (whole_lines, _) = text.rsplit_once('\n').unwrap();
    whole_lines.lines().map(|it| key(it).unwrap()).collect()
}

/// Sends frames of many flows both ways, and waits until the rekey that they cause is over.
fn cause_a_rekey(hosts: &[Host; 2]) {
    let taps = hosts.each_ref().map(|it| Probe::on(&it.namespace, "pc0"));
    let before = hosts.each_ref().map(|host| host.status().handshakes);
    until("a rekey", || {
        taps.iter().for_each(|tap| tap.send((0..20).map(frame)));
        (0..2).all(|side| hosts[side].status().handshakes > before[side])
    });
}

/// Which of `keys` are anywhere in the writable memory of the host's link.
fn in_memory(host: &Host, keys: &[Key]) -> HashSet<Key> {
    const PAGE: usize = 4096;
    let process = format!("/proc/{}", host.process_id());
    let memory = File::open(format!("{process}/mem")).unwrap();
    let mut is_first_byte = [false; 256];
    keys.iter()
        .for_each(|key| is_first_byte[usize::from(key[0])] = true);
    let mut found = HashSet::new();
    let maps = fs::read_to_string(format!("{process}/maps")).unwrap();
    for line in maps.lines().filter(|line| line.contains(" rw-p ")) {
        let mut bounds = line.split(['-', ' ']).map(|it| u64::from_str_radix(it, 16));
        let [start, end] = [(); 2].map(|()| bounds.next().unwrap().unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        // The heap may have shrunk since the list was read.
        let len = memory.read_at(&mut bytes, start).unwrap_or_default();
        let pages = (0..len / PAGE).map(|page| page * PAGE..(page + 1) * PAGE);
        for at in pages
            .filter(|page| bytes[page.clone()] != [0; PAGE])
            .flatten()
        {
            if is_first_byte[usize::from(bytes[at])] {
                found.extend(keys.iter().filter(|key| bytes[at..].starts_with(*key)));
            }
        }
    }
    found
}

#[test]
fn no_key_is_reported_and_none_stays_in_memory_once_it_has_retired() {
    let flags = "--key-log keys --rekey-frames 20 --queues 2";
    let Some(hosts) = Host::linked(Carrier::Udp, flags) else {
        return;
    };
    (0..3).for_each(|_| cause_a_rekey(&hosts));
    for host in &hosts {
        let reports = ["", "--json", "--prometheus"].map(|format| {
            let command = format!("planecrypt link status {format}");
            String::from_utf8(host.command(&command).output().unwrap().stdout).unwrap()
        });
        let shown = (reports.concat() + &host.log()).to_lowercase();
        assert!(shown.contains("pc0: up"));
        for key in logged_keys(host).iter().chain([&SECRET]) {
            assert!(!shown.contains(&hex::encode(&key[..8])));
            assert!(!shown.contains(format!("{:?}", &key[..8]).trim_matches(['[', ']'])));
        }
        assert_eq!(host.path("keys").metadata().unwrap().mode() & 0o777, 0o600);
    }

    for host in &hosts {
        until("all but the two keys in use to be wiped", || {
            let keys = [logged_keys(host), vec![SECRET]].concat();
            let in_use = keys.iter().rev().skip(1).take(2).copied().collect();
            let is_wiped = in_memory(host, &keys) == in_use;
            std::thread::sleep(Duration::from_secs((!is_wiped).into()));
            is_wiped
        });
    }
}

#[test]
fn no_key_or_nonce_repeats_across_directions_queues_rekeys_and_crashes() {
    let flags = "--key-log keys --rekey-frames 20 --queues 2";
    let Some(mut hosts) = Host::linked(Carrier::Packet, flags) else {
        return;
    };
    let wires = hosts.each_ref().map(|it| Probe::on(&it.namespace, "wire"));
    let mut frames = Vec::new();
    for side in [0, 1, 0] {
        for _ in 0..2 {
            cause_a_rekey(&hosts);
            frames.extend(wires.iter().flat_map(|wire| wire.receive(0)));
        }
        hosts[side].kill_and_restart();
        hosts[side].wait_up();
    }
    let headers = frames.iter().flat_map(|frame| Header::parse(frame));
    let nonces: Vec<_> = headers.map(|it| (it.stream_id, it.counter)).collect();
    assert!(nonces.len() >= 100);
    assert_eq!(nonces.iter().collect::<HashSet<_>>().len(), nonces.len());

    for host in &mut hosts {
        host.signal(libc::SIGKILL);
        host.wait_for_exit();
        KeyLog::read(&host.path("keys")).unwrap();
        let keys = [logged_keys(host), vec![SECRET]].concat();
        assert!(keys.len() > 12);
        assert_eq!(keys.iter().collect::<HashSet<_>>().len(), keys.len());
    }
}
