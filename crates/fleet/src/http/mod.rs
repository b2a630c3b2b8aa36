//! Blocking HTTP/1.1 over hyper and rustls. This is the crate's only asynchronous code.

mod client;
mod message;
mod server;

pub use client::Client;
pub(crate) use message::{Request, Response};
pub(crate) use server::Server;
