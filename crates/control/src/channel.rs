//! A gRPC connection with blocking calls.

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use hyper_util::rt::TokioIo;
use prost::Message;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::client::Grpc;
use tonic::codegen::http::uri::{Authority, PathAndQuery, Uri};
use tonic::{Code, Request, Status, Streaming, transport};
use tonic_prost::ProstCodec;
use tower::Service;

use crate::error::{causes, root_cause};
use crate::proto::rpc::{self, Empty};
use crate::{Endpoint, Error};

/// How long a switch may take to start listening.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
const KNOCK_PATIENCE: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// How long a call may take at first. Loading a Tofino is the slowest.
const CALL_PATIENCE: Duration = Duration::from_secs(120);
/// Enough for a million devices, which BMv2 and a Tofino return in one message.
pub const MAX_MESSAGE_BYTES: usize = 512 << 20;

pub struct Channel {
    grpc: Grpc<transport::Channel>,
    address: String,
    /// A silent stream. It ends with the connection.
    lifeline: JoinHandle<()>,
    /// How long a call may take.
    pub patience: Cell<Duration>,
    runtime: Runtime,
}

impl Channel {
    /// Connects. `stream` is the path of the protocol's two-way stream, on which it says only `hello`.
    pub fn connect<M: Message + 'static>(
        endpoint: &Endpoint,
        stream: &'static str,
        hello: Option<M>,
    ) -> Result<Self, Error> {
        let address = endpoint.address.clone();
        let failed = |error: &transport::Error| Error::Switch {
            address: address.clone(),
            cause: root_cause(error),
        };
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (target, deadline) = (target(endpoint)?, Instant::now() + CONNECT_PATIENCE);
        let channel = loop {
            match runtime.block_on(target.connect_with_connector(only_once(&address))) {
                Ok(channel) => break channel,
                Err(error) if is_refused(&error) && Instant::now() < deadline => {
                    std::thread::sleep(RETRY_INTERVAL)
                }
                Err(error) => return Err(failed(&error)),
            }
        };
        let grpc = Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let silent = open::<M, Empty>(
            grpc.clone(),
            stream,
            tokio_stream::iter(hello).chain(tokio_stream::pending()),
        );
        let lifeline = runtime.spawn(async {
            if let Ok(mut replies) = silent.await {
                while let Ok(Some(_)) = replies.message().await {}
            }
        });
        Ok(Self {
            grpc,
            address,
            lifeline,
            patience: CALL_PATIENCE.into(),
            runtime,
        })
    }

    /// Waits, and then says whether this is still the connection that was made.
    pub fn holds_for(&self, time: Duration) -> bool {
        self.runtime
            .block_on(async { tokio::time::sleep(time).await });
        !self.lifeline.is_finished()
    }

    pub fn call<Q, R>(&self, path: &'static str, request: Q) -> Result<R, Status>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        let last = self.call_for_many(path, request)?.pop();
        last.ok_or_else(|| Status::internal("it gave no answer"))
    }

    pub fn call_for_many<Q, R>(&self, path: &'static str, request: Q) -> Result<Vec<R>, Status>
    where
        Q: Message + 'static,
        R: Message + Default + 'static,
    {
        let mut grpc = self.grpc.clone();
        self.finish(async {
            grpc.ready()
                .await
                .map_err(|error| Status::unavailable(root_cause(&error)))?;
            let path = PathAndQuery::from_static(path);
            let replies = grpc.server_streaming(Request::new(request), path, ProstCodec::default());
            replies.await?.into_inner().collect().await
        })
    }

    /// Opens a stream with `first`, and gives its first reply. It stays open until it is dropped.
    pub fn greet<M>(&self, path: &'static str, first: M) -> Result<(M, Held<M>), Status>
    where
        M: Message + Default + 'static,
    {
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let _ = sender.try_send(first);
        self.finish(async {
            let mut replies = open(self.grpc.clone(), path, ReceiverStream::new(receiver)).await?;
            let reply = replies
                .message()
                .await?
                .ok_or_else(|| Status::unavailable("it closed the stream"))?;
            Ok((reply, Held { sender, replies }))
        })
    }

    /// Closes a stream, and waits until the switch has seen that.
    pub fn close<M>(
        &self,
        Held {
            sender,
            mut replies,
        }: Held<M>,
    ) {
        drop(sender);
        let ended = async { while let Ok(Some(_)) = replies.message().await {} };
        let _ = self
            .runtime
            .block_on(async { tokio::time::timeout(CONNECT_PATIENCE, ended).await });
    }

    /// Runs `work`, for as long as it takes. Tasks that it spawns end with the channel.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    fn finish<T>(&self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let result = self
            .runtime
            .block_on(async { tokio::time::timeout(self.patience.get(), work).await });
        result.unwrap_or_else(|_| Err(Status::deadline_exceeded("it did not answer")))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::Switch {
            address: self.address.clone(),
            cause: cause.to_string(),
        }
    }

    pub fn failure(&self, status: Status) -> Error {
        self.error(match std::error::Error::source(&status) {
            Some(source) => format!("{} (do both ends agree on TLS?)", root_cause(source)),
            None if status.code() == Code::Unimplemented => {
                format!("{} (is this its protocol?)", explain(&status))
            }
            None => explain(&status),
        })
    }

    /// What became of each of a batch's `count` updates. The error is for the batch as a whole.
    pub fn verdicts(
        &self,
        result: Result<Empty, Status>,
        count: usize,
    ) -> Result<Vec<Result<(), Status>>, Error> {
        let Err(status) = result else {
            return Ok(vec![Ok(()); count]);
        };
        match details(&status) {
            // Tofino's driver ends the list at the last failure.
            mut each if each.len() <= count && each.iter().any(Result::is_err) => {
                each.resize(count, Ok(()));
                Ok(each)
            }
            _ => Err(self.failure(status)),
        }
    }
}

/// An open stream.
pub struct Held<M> {
    pub sender: tokio::sync::mpsc::Sender<M>,
    pub replies: Streaming<M>,
}

/// Fails at once if nothing listens at `endpoint`, where [`Channel::connect`] would wait.
pub fn knock(endpoint: &Endpoint) -> Result<(), Error> {
    target(endpoint)?;
    let connect = |address| std::net::TcpStream::connect_timeout(&address, KNOCK_PATIENCE);
    let answered = endpoint.address.to_socket_addrs().and_then(|addresses| {
        let none = Err(io::ErrorKind::AddrNotAvailable.into());
        addresses.fold(none, |last, address| last.or_else(|_| connect(address)))
    });
    answered.map(drop).map_err(|error| Error::Switch {
        address: endpoint.address.clone(),
        cause: error.to_string(),
    })
}

/// The outcomes that a batch's error lists.
pub fn details(status: &Status) -> Vec<Result<(), Status>> {
    let all = rpc::Status::decode(status.details())
        .unwrap_or_default()
        .details;
    let outcome = |any: &rpc::Any| match rpc::Error::decode(&*any.value) {
        Ok(error) if error.canonical_code == Code::Ok as i32 => Ok(()),
        Ok(error) => Err(Status::new(error.canonical_code.into(), error.message)),
        Err(error) => Err(Status::unknown(error.to_string())),
    };
    all.iter().map(outcome).collect()
}

/// A status as a phrase.
pub fn explain(status: &Status) -> String {
    match status.message().trim() {
        "" => format!("{:?}", status.code()),
        message => format!("{message} ({:?})", status.code()),
    }
}

async fn open<Q, R>(
    mut grpc: Grpc<transport::Channel>,
    path: &'static str,
    requests: impl Stream<Item = Q> + Send + 'static,
) -> Result<Streaming<R>, Status>
where
    Q: Message + 'static,
    R: Message + Default + 'static,
{
    grpc.ready()
        .await
        .map_err(|error| Status::unavailable(root_cause(&error)))?;
    let (requests, path) = (Request::new(requests), PathAndQuery::from_static(path));
    Ok(grpc
        .streaming(requests, path, ProstCodec::default())
        .await?
        .into_inner())
}

/// Makes one connection. The transport would silently reconnect. If the switch had restarted
/// meanwhile, it would get the old stream ids and keys, and would repeat nonces.
fn only_once(
    address: &str,
) -> impl Service<Uri, Response = TokioIo<TcpStream>, Error = io::Error, Future: Send> + Send + use<>
{
    let mut unused = Some(address.to_owned());
    tower::service_fn(move |_| {
        let address = unused.take();
        async move {
            let address = address.ok_or_else(|| io::Error::other("the connection was lost"))?;
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(TokioIo::new(stream))
        }
    })
}

fn target(endpoint: &Endpoint) -> Result<transport::Endpoint, Error> {
    let address = &endpoint.address;
    let malformed = || Error::Request(format!("`{address}` is not HOST:PORT"));
    let authority: Authority = address.parse().map_err(|_| malformed())?;
    if authority.port().is_none() || address.contains('@') {
        return Err(malformed());
    }
    let host = authority.host().trim_matches(['[', ']']);
    let is_loopback = host
        .parse()
        .map_or(host.eq_ignore_ascii_case("localhost"), |ip: IpAddr| {
            ip.is_loopback()
        });
    endpoint.security.admit(address, is_loopback)?;
    let tls = endpoint.security.for_client(host)?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let target = transport::Endpoint::from_shared(format!("{scheme}://{address}"))
        .map_err(|_| malformed())?
        .connect_timeout(CONNECT_PATIENCE);
    match tls {
        Some(tls) => target
            .tls_config(tls)
            .map_err(|error| Error::Request(format!("TLS: {}", root_cause(&error)))),
        None => Ok(target),
    }
}

fn is_refused(error: &transport::Error) -> bool {
    let mut system_errors = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>());
    system_errors.any(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}
