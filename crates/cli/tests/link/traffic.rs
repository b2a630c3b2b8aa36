//! Traffic whose every byte can be checked on arrival.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::LazyLock;

use planecrypt_net::{Batch, Interface, PacketOptions, PacketSocket};
use planecrypt_testkit::{Namespace, bytes, rng};

use crate::rig::{PATIENCE, until};

pub const BLOCK: usize = 1_000_000;
const ETHERTYPE: u16 = 0x88b7;

static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| bytes(&mut rng(1), BLOCK + 20_000));

/// Different bytes for each `number`.
fn noise(number: usize, len: usize) -> &'static [u8] {
    &NOISE[number % 20_000..][..len]
}

/// Sends `blocks` megabytes over TCP to `address` on `to`, and compares each with what was sent.
/// `progress` is told of each one that arrives.
pub fn transfer(
    from: &Namespace,
    to: &Namespace,
    address: &str,
    blocks: usize,
    progress: impl FnMut(usize),
) {
    transfer_in(BLOCK, from, to, address, blocks, progress);
}

/// Likewise, in blocks of `len` bytes.
pub fn transfer_in(
    len: usize,
    from: &Namespace,
    to: &Namespace,
    address: &str,
    blocks: usize,
    mut progress: impl FnMut(usize),
) {
    let listener = to.enter(|| TcpListener::bind((address, 0))).unwrap();
    let address = listener.local_addr().unwrap();
    let mut sender = from
        .enter(|| TcpStream::connect_timeout(&address, PATIENCE))
        .unwrap();
    let (mut receiver, _) = listener.accept().unwrap();
    sender.set_write_timeout(Some(PATIENCE)).unwrap();
    receiver.set_read_timeout(Some(PATIENCE)).unwrap();
    let sending =
        std::thread::spawn(move || (0..blocks).try_for_each(|n| sender.write_all(noise(n, len))));
    let mut block = vec![0; len];
    for number in 0..blocks {
        receiver.read_exact(&mut block).unwrap();
        assert!(block == noise(number, len), "block {number} differs");
        progress(number);
    }
    assert_eq!(receiver.read(&mut block).unwrap(), 0);
    sending.join().unwrap().unwrap();
}

/// A frame that no network stack answers, and that differs for each `number`.
pub fn frame(number: usize) -> Vec<u8> {
    let payload = noise(number, 42 + number * 7 % 500);
    [
        &[0xff; 6][..],
        &[2; 6],
        &ETHERTYPE.to_be_bytes(),
        &(number as u32).to_be_bytes(),
        payload,
    ]
    .concat()
}

/// Which [`frame`] this is, if it is one.
pub fn number_of(bytes: &[u8]) -> Option<usize> {
    let number = bytes.get(12..)?.strip_prefix(&ETHERTYPE.to_be_bytes())?;
    Some(u32::from_be_bytes(*number.first_chunk()?) as usize)
}

/// Sends frames out of an interface, and sees all that arrive on it.
pub struct Probe(pub PacketSocket);

impl Probe {
    pub fn on(namespace: &Namespace, interface: &str) -> Self {
        let open = || PacketSocket::open(&Interface::by_name(interface)?, PacketOptions::default());
        Self(namespace.enter(open).unwrap())
    }

    /// Sends every frame, however long the device's ring stays full.
    pub fn send(&self, frames: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        for frame in frames {
            until("room for a frame", || {
                let sent = self.0.send([frame.as_ref()]);
                assert!(sent.error.is_none(), "{sent:?}");
                sent.frames == 1
            });
        }
    }

    /// At least `count` frames, and any more that are waiting.
    pub fn receive(&self, count: usize) -> Vec<Vec<u8>> {
        let (mut batch, mut frames) = (Batch::new(16, 65_600), Vec::new());
        let start = std::time::Instant::now();
        while frames.len() < count {
            assert!(
                start.elapsed() < PATIENCE,
                "{} of {count} frames came",
                frames.len()
            );
            self.0.receive_timeout(&mut batch, PATIENCE).unwrap();
            frames.extend(batch.frames().map(<[u8]>::to_vec));
        }
        while self.0.receive(&mut batch).unwrap() > 0 {
            frames.extend(batch.frames().map(<[u8]>::to_vec));
        }
        frames
    }
}

pub fn sorted(mut frames: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    frames.sort();
    frames
}
