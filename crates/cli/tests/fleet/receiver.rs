//! A webhook's receiver, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::site::becomes;

pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    pub fn on(listener: TcpListener) -> Self {
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let posts = Arc::<Mutex<Vec<Value>>>::default();
        let taken = posts.clone();
        std::thread::spawn(move || {
            for post in listener.incoming().flatten().filter_map(take) {
                taken.lock().unwrap().push(post);
            }
        });
        Self { url, posts }
    }

    /// Waits for a post that `is_it`, and forgets those before it.
    pub fn gets(&self, is_it: impl Fn(&Value) -> bool) -> Value {
        let place = || self.posts.lock().unwrap().iter().position(&is_it);
        becomes(true, || place().is_some());
        let place = place().unwrap();
        self.posts
            .lock()
            .unwrap()
            .drain(..=place)
            .next_back()
            .unwrap()
    }
}

fn take(stream: TcpStream) -> Option<Value> {
    let (mut reader, mut head) = (BufReader::new(&stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))?;
    let post = serde_json::from_reader(reader.take(length.parse().ok()?)).ok()?;
    (&stream).write_all(b"HTTP/1.1 204 X\r\n\r\n").ok()?;
    Some(post)
}
