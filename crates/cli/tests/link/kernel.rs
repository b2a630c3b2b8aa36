//! Running a link in XDP: what it leaves in the kernel, what it reports and what it refuses.

use std::fs;

use planecrypt_link::State;
use planecrypt_testkit::program;

use crate::operation::{granted, refuses, stdout};
use crate::pairs::end::Kind::{Cpu, Xdp};
use crate::pairs::sites::{Carrier, Sites};

#[test]
fn a_service_takes_over_from_a_killed_one_and_a_clean_end_leaves_nothing() {
    let sites = program("setpriv").and_then(|_| Sites::new([Xdp, Cpu], Carrier::Ethernet));
    let Some(mut sites) = sites else { return };
    sites.ends[1].host.start("--plain pc0 --wire wire");
    let config = "key = 'key'\nengine = 'XDP'\nplain = 'pc0'\nwire = 'wire'\n";
    fs::write(sites.ends[0].host.path("pc0.toml"), config).unwrap();
    for signal in [libc::SIGKILL, libc::SIGTERM] {
        let host = &mut sites.ends[0].host;
        let line = "planecrypt link up --config pc0.toml";
        let mut command = host.command(&format!("setpriv --bounding-set={} {line}", granted()));
        command.env("NOTIFY_SOCKET", host.path("notify"));
        host.spawn(command);
        for thread in host.threads() {
            let permitted = thread.lines().find_map(|it| it.strip_prefix("CapPrm:\t"));
            const SYS_ADMIN: u64 = 1 << 21;
            assert_eq!(
                u64::from_str_radix(permitted.unwrap(), 16).unwrap() & SYS_ADMIN,
                0
            );
        }
        sites.wait_for_traffic();

        let host = &mut sites.ends[0].host;
        host.signal(signal);
        assert_eq!(host.wait_for_exit().success(), signal == libc::SIGTERM);
        if signal == libc::SIGKILL {
            assert!(stdout(host, "planecrypt xdp status").contains("link-seal"));
            let line = "planecrypt link up --key key --plain pc0 --wire wire";
            refuses(host, line, "planecrypt xdp detach");
            // The frames never needed the process.
            sites.exchange(4);
        }
    }
    assert!(!sites.ends[0].host.run("ip link").contains("xdp"));
}

#[test]
fn it_is_not_up_while_its_frames_would_be_lost() {
    let Some(mut sites) = Sites::new([Xdp, Cpu], Carrier::Ethernet) else {
        return;
    };
    sites.middle.run("ethtool -K side1 gro off");
    for end in &mut sites.ends {
        let flags = end.prepare(Carrier::Ethernet);
        end.host.start(&flags);
    }
    let host = &sites.ends[0].host;
    host.wait_for_problem("ethtool -K side1 gro on");
    assert_eq!(host.status().state, State::Connecting);
    sites.middle.run("ethtool -K side1 gro on");
    sites.wait_for_traffic();

    // Only the programs now keep the bridge from joining the two sides.
    let host = &mut sites.ends[0].host;
    host.run("ip link add br0 type bridge");
    host.run("ip link set pc0 master br0");
    host.run("ip link set wire master br0");
    assert_eq!(host.wait_for_exit().code(), Some(2));
    assert!(host.log().contains("would pass plaintext"));
    assert_eq!(host.run("ip link").matches("prog/xdp").count(), 2);
}

#[test]
fn it_leaves_alone_the_interfaces_of_others() {
    let Some(mut sites) = Sites::new([Xdp, Cpu], Carrier::Ethernet) else {
        return;
    };
    let host = &mut sites.ends[0].host;
    host.run("ip link add left type veth peer name right");
    let up = "planecrypt link up --key key --engine xdp";
    refuses(
        host,
        &format!("{up} --plain pc0 --listen 0.0.0.0:1"),
        "give --wire",
    );
    refuses(
        host,
        &format!("{up} --plain pc0 --wire wire --mtu 1600"),
        "wire mtu 1658",
    );
    stdout(host, "planecrypt xdp attach right forward");
    refuses(
        host,
        &format!("{up} --plain left --wire right"),
        "xdp detach right",
    );
    assert_eq!(host.run("ip link").matches("prog/xdp").count(), 1);

    host.start("--engine xdp --generic --plain pc0 --wire wire");
    refuses(
        host,
        &format!("{up} --plain left --wire wire"),
        "wire is running already",
    );
    sites.ends[1].host.start("--plain pc0 --wire wire");
    sites.wait_for_traffic();
}
