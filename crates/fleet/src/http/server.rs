//! Serves blocking handlers, with bounds on what a client can hold or send.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{Request, Response};
use crate::model::Refusal;
use crate::stop::Stop;

const MAX_BODY: usize = 16 << 10;
const MAX_CONNECTIONS: usize = 256;
/// Each handler thread may hold a connection to the store.
const HANDLER_THREADS: usize = 4;
/// For the handshake, for a request's head and for its body, each.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
const STOP_POLL: Duration = Duration::from_millis(100);
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Handler = Arc<dyn Fn(&Request) -> Result<Response> + Send + Sync>;

pub struct Server {
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    handler: Handler,
}

impl Server {
    pub fn bind(
        address: SocketAddr,
        tls: Option<ServerConfig>,
        handler: impl Fn(&Request) -> Result<Response> + Send + Sync + 'static,
    ) -> Result<Self> {
        let listener = std::net::TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}"))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            listener,
            tls: tls.map(|config| Arc::new(config).into()),
            handler: Arc::new(handler),
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    pub fn run(self, stop: &Stop) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(HANDLER_THREADS)
            .enable_all()
            .build()?;
        // The handler's last owner must not be a task: dropping a PostgreSQL client blocks.
        let result = runtime.block_on(accept(self.listener, self.tls, &self.handler, stop));
        drop(runtime);
        result
    }
}

async fn accept(
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    handler: &Handler,
    stop: &Stop,
) -> Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while !stop.is_set() {
        let Ok(permit) = timeout(STOP_POLL, room.clone().acquire_owned()).await else {
            continue;
        };
        match timeout(STOP_POLL, listener.accept()).await {
            Ok(Ok((stream, _))) => {
                let (tls, handler) = (tls.clone(), handler.clone());
                tokio::spawn(async move {
                    // A client that breaks off harms only itself; one that lingers is cut off.
                    let _ = timeout(3 * CLIENT_TIMEOUT, connection(stream, tls, handler)).await;
                    drop(permit);
                });
            }
            // Out of descriptors, most likely; some will come back.
            Ok(Err(_)) => tokio::time::sleep(STOP_POLL).await,
            Err(_) => {}
        }
    }
    Ok(())
}

async fn connection(stream: TcpStream, tls: Option<TlsAcceptor>, handler: Handler) -> Result<()> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else {
        return requests(stream, None, handler).await;
    };
    let stream = timeout(CLIENT_TIMEOUT, tls.accept(stream)).await??;
    let chain = stream.get_ref().1.peer_certificates();
    let certificate = chain
        .and_then(<[_]>::first)
        .map(|certificate| certificate.to_vec());
    requests(stream, certificate, handler).await
}

async fn requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    certificate: Option<Vec<u8>>,
    handler: Handler,
) -> Result<()> {
    let service =
        hyper::service::service_fn(|request| answer(request, certificate.clone(), handler.clone()));
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT);
    Ok(builder
        .serve_connection(TokioIo::new(stream), service)
        .await?)
}

async fn answer(
    request: hyper::Request<Incoming>,
    certificate: Option<Vec<u8>>,
    handler: Handler,
) -> Result<hyper::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let result = match timeout(CLIENT_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await? {
        Ok(body) => {
            let body = body.to_bytes();
            tokio::task::spawn_blocking(move || {
                handler(&Request {
                    head,
                    body,
                    certificate,
                })
            })
            .await?
        }
        Err(_) => Err(Refusal::Invalid(format!("a body has at most {MAX_BODY} bytes")).into()),
    };
    let response = result.unwrap_or_else(|error| Response::error(&error));
    let mut builder = hyper::Response::builder()
        .status(response.status)
        .header("content-type", response.content_type)
        .header("cache-control", "no-store")
        .header("x-content-type-options", "nosniff")
        .header("content-security-policy", CONTENT_POLICY);
    if response.status == 401 {
        builder = builder.header("www-authenticate", "Bearer");
    }
    Ok(builder.body(Full::new(response.body))?)
}
