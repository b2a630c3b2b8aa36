//! Real hosts on the simulator's ports, with the offloads that a veth has by default.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use planecrypt_testkit::{Namespace, bytes, rng};

use crate::lab::{Kind, Lab, PATIENCE};

#[test]
fn tcp_crosses_the_simulator_between_default_veths() {
    let Some(lab) = Lab::new(Kind::Simulator) else {
        return;
    };
    let hosts = [0, 1].map(|port| {
        let host = Namespace::new().unwrap();
        lab.host
            .run(&format!("ip link set h{port} netns {}", host.name()));
        host.run(&format!(
            "ip address add 192.0.2.{}/24 dev h{port}",
            port + 1
        ));
        host.run(&format!("ip link set h{port} up"));
        host
    });
    let _switch = lab.start();
    // The cache passes other traffic on as it is.
    lab.load("cache", "v1model");
    let entries = [(0, 1), (1, 0)].map(|(from, to)| {
        serde_json::json!({"table": "forward", "matches": [{"exact": from}, "any", "any"], "action": "send", "args": [to]})
    });
    let file = serde_json::json!({"version": 1, "entries": entries});
    fs::write(lab.path("out/entries.json"), file.to_string()).unwrap();
    lab.succeeds("switch restore out");

    let listener = hosts[1]
        .enter(|| TcpListener::bind("192.0.2.2:80"))
        .unwrap();
    let address = listener.local_addr().unwrap();
    let mut client = hosts[0]
        .enter(|| TcpStream::connect_timeout(&address, PATIENCE))
        .unwrap();
    let (mut server, _) = listener.accept().unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    let (data, mut received) = (bytes(&mut rng(1), 200_000), Vec::new());
    let sent = data.clone();
    std::thread::spawn(move || client.write_all(&sent));
    server.read_to_end(&mut received).unwrap();
    assert!(received == data);
    // A merged frame that was not cut would be refused by the far port, and then sent again.
    let merged = hosts[0].run("cat /sys/class/net/h0/statistics/tx_packets");
    let cut = hosts[1].run("cat /sys/class/net/h1/statistics/rx_packets");
    let [merged, cut] = [merged, cut].map(|count| count.trim().parse::<u32>().unwrap());
    assert!(merged < cut, "{merged} frames became {cut}");
}
