//! P4Runtime exchanges packets with one controller alone. So one of a switch's links is that
//! controller for all of them, and when its process ends, another takes its place.
//!
//! Each link reaches the relay by a Unix socket, on which a packet follows its length.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use planecrypt_net::wait_readable;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::sync::{broadcast, mpsc};

use crate::channel::{Held, knock};
use crate::deployment::links;
use crate::driver::Driver;
use crate::p4runtime::Client;
use crate::proto::p4runtime::StreamMessage;
use crate::{Endpoint, Error};

/// How often a process tries to become the relay, and looks whether it should stop.
const INTERVAL: Duration = Duration::from_millis(100);
/// How long the relay may take over one packet.
const PATIENCE: Duration = Duration::from_secs(1);
/// A link that is further behind loses packets.
const UNREAD_PACKETS: usize = 1024;

/// A link's way to the relay, which is its own process's while no other has one.
pub struct Relayed {
    socket: Socket,
    stream: Option<UnixStream>,
    /// The relay's thread ends when this is dropped.
    _life: Arc<()>,
}

/// A socket's path must be short, so this one leads through its open folder.
struct Socket(File);

impl Socket {
    fn of(program: &Path) -> Result<Self, Error> {
        let folder = links::folder(program);
        File::open(&folder)
            .map(Self)
            .map_err(|error| Error::file(&folder, error))
    }

    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}/relay.socket", self.0.as_raw_fd()).into()
    }
}

impl Relayed {
    pub fn start(program: &Path, endpoint: &Endpoint) -> Result<Self, Error> {
        let life = Arc::new(());
        let (folder, endpoint, owner) =
            (program.to_owned(), endpoint.clone(), Arc::downgrade(&life));
        let stand_by = move || {
            while owner.strong_count() > 0 {
                // The link's own calls to the switch meet the same faults, and report them.
                let _ = relay(&folder, &endpoint, &owner);
                std::thread::sleep(INTERVAL);
            }
        };
        std::thread::Builder::new()
            .name("relay".into())
            .spawn(stand_by)?;
        Ok(Self {
            socket: Socket::of(program)?,
            stream: None,
            _life: life,
        })
    }

    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        self.stream.as_ref().map(AsFd::as_fd)
    }

    /// Does `work` on the stream, and leaves that for a new one if it fails.
    fn using<T>(&mut self, work: impl FnOnce(&mut UnixStream) -> io::Result<T>) -> io::Result<T> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => {
                let stream = UnixStream::connect(self.socket.path())?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.set_write_timeout(Some(PATIENCE))?;
                stream
            }
        };
        work(&mut stream).inspect(|_| self.stream = Some(stream))
    }

    pub fn send(&mut self, packet: &[u8]) -> bool {
        framed(packet).is_some_and(|bytes| self.using(|stream| stream.write_all(&bytes)).is_ok())
    }

    pub fn receive(&mut self) -> Option<Vec<u8>> {
        let read = |stream: &mut UnixStream| {
            if !wait_readable(&*stream, Some(Duration::ZERO))? {
                return Ok(None);
            }
            let mut len = [0; 2];
            stream.read_exact(&mut len)?;
            let mut packet = vec![0; u16::from_be_bytes(len).into()];
            stream.read_exact(&mut packet).map(|()| Some(packet))
        };
        self.using(read).ok()?
    }
}

fn framed(packet: &[u8]) -> Option<Vec<u8>> {
    Some([&u16::try_from(packet.len()).ok()?.to_be_bytes(), packet].concat())
}

/// Relays until the switch or the `owner` goes, unless another process does.
fn relay(program: &Path, endpoint: &Endpoint, owner: &Weak<()>) -> Result<(), Error> {
    let Some(_lock) = links::hold(program, "relay")? else {
        return Ok(());
    };
    knock(endpoint)?;
    let client = Client::connect(endpoint)?;
    let Some(Held {
        sender,
        mut replies,
    }) = client.bid()?
    else {
        return Ok(());
    };
    let socket = Socket::of(program)?;
    // The last relay's is still there.
    let _ = fs::remove_file(socket.path());
    client.channel().run(async {
        let (listener, news) = (
            UnixListener::bind(socket.path())?,
            broadcast::Sender::new(UNREAD_PACKETS),
        );
        tokio::spawn(admit(listener, sender, news.clone()));
        while owner.strong_count() > 0 {
            match tokio::time::timeout(INTERVAL, replies.message()).await {
                Err(_) => {}
                Ok(Ok(Some(message)))
                    if message.arbitration.as_ref().is_none_or(|it| it.is_won()) =>
                {
                    if let Some(bytes) = message.packet.and_then(|it| framed(&it.payload)) {
                        let _ = news.send(bytes.into());
                    }
                }
                Ok(_) => break,
            }
        }
        Ok(())
    })
}

/// Sends each link's packets to the switch, and all of the switch's to each link.
async fn admit(
    listener: UnixListener,
    switch: mpsc::Sender<StreamMessage>,
    news: broadcast::Sender<Arc<[u8]>>,
) {
    while let Ok((stream, _)) = listener.accept().await {
        let ((mut reader, mut writer), switch, mut news) =
            (stream.into_split(), switch.clone(), news.subscribe());
        tokio::spawn(async move {
            while let Ok(len) = reader.read_u16().await {
                let mut packet = vec![0; len.into()];
                if reader.read_exact(&mut packet).await.is_err()
                    || switch.send(packet.into()).await.is_err()
                {
                    break;
                }
            }
        });
        tokio::spawn(async move {
            loop {
                match news.recv().await {
                    Ok(bytes) if writer.write_all(&bytes).await.is_ok() => {}
                    Err(broadcast::error::RecvError::Lagged(_)) => {}
                    _ => break,
                }
            }
        });
    }
}
