//! The status as Prometheus metrics, and the HTTP exchange that serves them.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::{State, Status};
use crate::link::Link;

/// Clients are served one at a time, so none may take long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

type Sample = fn(&Status) -> Option<u64>;

#[rustfmt::skip]
const METRICS: &[(&str, &str, Sample)] = &[
    ("up", "Whether both directions work.", |s| Some((s.state == State::Up).into())),
    ("mtu_bytes", "The longest packet that crosses whole.", |s| Some(s.mtu as u64)),
    ("key_age_seconds", "How long the send key has been in use.", |s| s.key_age_seconds),
    ("handshakes_total", "Handshakes that succeeded.", |s| Some(s.handshakes)),
    ("sealed_frames_total", "Frames sealed and sent.", |s| Some(s.sealed_frames)),
    ("sealed_bytes_total", "Plain bytes sealed and sent.", |s| Some(s.sealed_bytes)),
    ("arrived_frames_total", "Frames read from the sealed side.", |s| Some(s.arrived_frames)),
    ("opened_frames_total", "Frames opened and delivered.", |s| Some(s.opened_frames)),
    ("opened_bytes_total", "Plain bytes opened and delivered.", |s| Some(s.opened_bytes)),
    ("control_messages_total", "Control messages accepted.", |s| Some(s.control_messages)),
];

/// The links' metrics in Prometheus's text format.
pub fn prometheus(links: &[Status]) -> String {
    let heading = |name: &str, help| {
        let kind = if name.ends_with("_total") {
            "counter"
        } else {
            "gauge"
        };
        format!("# HELP planecrypt_link_{name} {help}\n# TYPE planecrypt_link_{name} {kind}\n")
    };
    let label = |link: &Status| {
        format!(
            "link=\"{}\"",
            link.name.replace('\\', "\\\\").replace('"', "\\\"")
        )
    };
    let mut text = String::new();
    for &(name, help, sample) in METRICS {
        text += &heading(name, help);
        for (link, value) in links.iter().filter_map(|link| Some((link, sample(link)?))) {
            text += &format!("planecrypt_link_{name}{{{}}} {value}\n", label(link));
        }
    }
    text += &heading("dropped_frames_total", "Frames dropped, by reason.");
    for link in links {
        for (reason, value) in &link.drops {
            let labels = format!("{},reason=\"{reason}\"", label(link));
            text += &format!("planecrypt_link_dropped_frames_total{{{labels}}} {value}\n");
        }
    }
    text
}

/// Answers one request, and closes the connection.
pub(super) fn answer(mut client: TcpStream, link: &Link) -> io::Result<()> {
    let deadline = Instant::now() + REQUEST_TIMEOUT;
    let (mut buffer, mut len) = ([0; 8192], 0);
    let (status, body) = loop {
        let left = deadline.saturating_duration_since(Instant::now());
        if !link.wait_for(&client, Some(left))? {
            return Ok(());
        }
        let more = client.read(&mut buffer[len..])?;
        len += more;
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        let parsed = request.parse(&buffer[..len]);
        let path = request.path.and_then(|path| path.split('?').next());
        match (
            parsed.map(|parsed| parsed.is_complete()),
            request.method,
            path,
        ) {
            (Ok(false), ..) if more > 0 => {}
            (Ok(true), Some("GET"), Some("/metrics")) => {
                break ("200 OK", prometheus(&[link.status()]));
            }
            (Ok(true), ..) => {
                break (
                    "404 Not Found",
                    "GET /metrics is all that is here.\n".into(),
                );
            }
            _ => break ("400 Bad Request", String::new()),
        }
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    client.set_write_timeout(Some(REQUEST_TIMEOUT))?;
    client.write_all(response.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_its_label() {
        let status = Status {
            name: r#"a"}\"#.into(),
            ..Status::default()
        };
        assert!(prometheus(&[status]).contains(r#"planecrypt_link_up{link="a\"}\\"} 0"#));
    }
}
