//! Each kind of socket, on devices in a namespace of the test's own.

use std::time::Duration;

use planecrypt_net::{
    Batch, Error, Interface, Offload, PacketOptions, PacketSocket, Redirect, Share, Tap, UdpSocket,
    XdpSocket, path_mtu, wait_readable,
};
use planecrypt_testkit::Namespace;

const ETHERTYPE: u16 = 0x88b5;
const TIMEOUT: Duration = Duration::from_secs(120);

fn on_veth(test: impl FnOnce(Interface, Interface) + Send) {
    let Some(host) = Namespace::new() else { return };
    host.run("ip link add va type veth peer name vb");
    host.run("ip link set va addrgenmode none up");
    host.run("ip link set vb addrgenmode none up");
    host.enter(|| {
        test(
            Interface::by_name("va").unwrap(),
            Interface::by_name("vb").unwrap(),
        )
    });
}

fn frames(count: u32) -> Vec<Vec<u8>> {
    let frame = |n: u32| {
        [
            &[0xff; 6][..],
            &[2; 6],
            &ETHERTYPE.to_be_bytes(),
            &n.to_le_bytes(),
            &vec![7; 42 + n as usize % 1400],
        ]
        .concat()
    };
    (0..count).map(frame).collect()
}

fn packet(interface: &Interface) -> PacketSocket {
    PacketSocket::open(
        interface,
        PacketOptions {
            ethertype: Some(ETHERTYPE),
            ..Default::default()
        },
    )
    .unwrap()
}

fn collect(socket: &PacketSocket, count: usize) -> Vec<Vec<u8>> {
    let (mut batch, mut all) = (Batch::new(100, 2000), Vec::new());
    while all.len() < count {
        assert!(
            socket.receive_timeout(&mut batch, TIMEOUT).unwrap() > 0,
            "{} of {count}",
            all.len()
        );
        all.extend(batch.frames().map(<[u8]>::to_vec));
    }
    all
}

fn sorted(mut frames: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    frames.sort();
    frames
}

#[test]
fn packet_sockets_move_batches() {
    on_veth(|a, b| {
        let (frames, receiver) = (frames(500), packet(&b));
        packet(&a)
            .send(frames.iter().map(Vec::as_slice))
            .into_result()
            .unwrap();
        assert_eq!(sorted(collect(&receiver, 500)), sorted(frames));
        assert_eq!(receiver.drops().unwrap(), 0);
    });
}

#[test]
fn a_full_buffer_counts_what_it_drops() {
    on_veth(|a, b| {
        let options = PacketOptions {
            ethertype: Some(ETHERTYPE),
            buffer_bytes: 4096,
            ..Default::default()
        };
        let receiver = PacketSocket::open(&b, options).unwrap();
        packet(&a)
            .send(frames(200).iter().map(Vec::as_slice))
            .into_result()
            .unwrap();
        let (mut batch, mut received) = (Batch::new(8, 2000), 0);
        while received + receiver.drops().unwrap() < 200 {
            assert!(receiver.receive_timeout(&mut batch, TIMEOUT).unwrap() > 0);
            received += batch.len() as u64;
        }
        assert!(receiver.drops().unwrap() > 0);
    });
}

#[test]
fn a_group_steers_by_a_byte() {
    on_veth(|a, b| {
        let options = PacketOptions {
            ethertype: Some(ETHERTYPE),
            ..Default::default()
        };
        let group = PacketSocket::open_group(&b, options, 2, Some(0)).unwrap();
        packet(&a)
            .send(frames(20).iter().map(Vec::as_slice))
            .into_result()
            .unwrap();
        for (parity, socket) in (0..).zip(&group) {
            assert!(
                collect(socket, 10)
                    .iter()
                    .all(|frame| frame[14] % 2 == parity)
            );
        }
    });
}

#[test]
fn a_stripped_vlan_tag_is_put_back() {
    on_veth(|a, b| {
        let options = PacketOptions {
            offloads: true,
            ..Default::default()
        };
        let receiver = PacketSocket::open(&b, options).unwrap();
        let tagged = [
            &[0xff; 6][..],
            &[2; 6],
            &[0x88, 0xa8, 0x20, 5, 0x81, 0, 0, 9, 0x88, 0xb6],
            &[3; 50],
        ]
        .concat();
        packet(&a).send([&tagged[..]]).into_result().unwrap();
        assert_eq!(collect(&receiver, 1), [tagged]);
    });
}

#[test]
fn xdp_sockets_reuse_their_chunks_in_both_directions() {
    on_veth(|a, b| {
        let mut sockets = [XdpSocket::bind(&b, 0).unwrap()];
        let _redirect = Redirect::attach(
            &b,
            ETHERTYPE,
            Share {
                steer_by: 0,
                workers: 1,
            },
            &sockets,
        )
        .unwrap();
        sockets[0].set_send_timeout(TIMEOUT);
        let (frames, other, mut batch) = (frames(200), packet(&a), Batch::new(64, 2000));
        for _ in 0..25 {
            other
                .send(frames.iter().map(Vec::as_slice))
                .into_result()
                .unwrap();
            let mut echoed = 0;
            while echoed < frames.len() {
                assert!(wait_readable(&sockets[0], Some(TIMEOUT)).unwrap());
                echoed += sockets[0].receive(&mut batch);
                sockets[0].send(batch.frames()).into_result().unwrap();
            }
            assert_eq!(
                sorted(collect(&other, frames.len())),
                sorted(frames.clone())
            );
        }
        assert_eq!(sockets[0].drops().unwrap(), 0);
    });
}

#[test]
fn a_redirect_takes_one_ethertype_or_all() {
    on_veth(|a, b| {
        let mut sockets = [XdpSocket::bind(&b, 0).unwrap()];
        let stack = PacketSocket::open(&b, PacketOptions::default()).unwrap();
        let (frames, mut batch) = (frames(1), Batch::new(4, 2000));
        let send = || packet(&a).send([&frames[0][..]]).into_result().unwrap();

        let share = Share {
            steer_by: 0,
            workers: 1,
        };
        let redirect = Redirect::attach(&b, ETHERTYPE + 1, share, &sockets).unwrap();
        send();
        assert_eq!(collect(&stack, 1), frames);
        drop(redirect);

        // A child that another test has just forked may hold the first program for a moment.
        let _redirect = (0..2000).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            Redirect::attach_all(&b, &sockets).ok()
        });
        send();
        assert!(wait_readable(&sockets[0], Some(TIMEOUT)).unwrap());
        sockets[0].receive(&mut batch);
        assert!(batch.frames().eq(&frames));
    });
}

#[test]
fn udp_keeps_the_bounds_of_datagrams() {
    on_veth(|_, _| {
        let address = "127.0.0.1:7000".parse().unwrap();
        let socket = UdpSocket::bind_group(address, 1, 0, TIMEOUT)
            .unwrap()
            .remove(0);
        assert!(UdpSocket::bind_group(address, 2, 0, TIMEOUT).is_err());
        assert_eq!(path_mtu(address).unwrap(), 65_535);
        let lengths = [300, 300, 300, 20, 500, 1, 1];
        let datagrams: Vec<_> = (0..).zip(lengths).map(|(n, len)| vec![n; len]).collect();
        socket
            .send(address, datagrams.iter().map(Vec::as_slice))
            .into_result()
            .unwrap();
        let (mut batch, mut all) = (Batch::new(4, 65_535), Vec::new());
        while all.len() < lengths.len() {
            assert!(wait_readable(&socket, Some(TIMEOUT)).unwrap());
            socket.receive(&mut batch).unwrap();
            assert!(
                batch
                    .iter_mut()
                    .all(|datagram| datagram.source == Some(address))
            );
            all.extend(batch.frames().map(<[u8]>::to_vec));
        }
        assert_eq!(sorted(all), datagrams);
    });
}

#[test]
fn a_tap_carries_frames_and_goes_with_its_last_queue() {
    on_veth(|_, _| {
        let tap = Tap::open("tap", 1, true).unwrap().remove(0);
        let device = Interface::by_name("tap").unwrap();
        device.set_mtu(1400).unwrap();
        device.set_mac([2, 0, 0, 0, 0, 9]).unwrap();
        device.set_up().unwrap();
        let device = device.refreshed().unwrap();
        assert_eq!((device.mtu, device.mac[5], device.up), (1400, 9, true));

        let (frame, socket) = (frames(1).remove(0), packet(&device));
        tap.send(Offload::default(), [&frame[..20], &frame[20..]])
            .unwrap();
        assert_eq!(collect(&socket, 1), [&frame[..]]);
        socket.send([&frame[..]]).into_result().unwrap();
        let mut batch = Batch::new(2, 2000);
        while !batch.frames().any(|other| other == frame) {
            assert!(wait_readable(&tap, Some(TIMEOUT)).unwrap());
            tap.receive(&mut batch, 8).unwrap();
        }

        drop(tap);
        // A child that another test has just forked may hold the queue for a moment.
        assert!((0..2000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            matches!(device.refreshed(), Err(Error::NoInterface(_)))
        }));
        assert!(matches!(
            Tap::open("va", 1, true),
            Err(Error::WrongKind { .. })
        ));
        assert!(matches!(Tap::open("a b", 1, true), Err(Error::BadName(_))));
    });
}
