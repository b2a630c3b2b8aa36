//! What the long-running parts say on standard error.

use std::io::Write;

/// Unlike `eprintln!`, it does not panic when the log's disk is full or its reader has gone.
pub fn say(line: std::fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Reports a loop's error once, however often it repeats.
#[derive(Default)]
pub struct Complaints(Option<String>);

impl Complaints {
    pub fn note<T>(&mut self, doing: &str, result: anyhow::Result<T>) -> Option<T> {
        let complaint = result.as_ref().err().map(|error| format!("{error:#}"));
        match &complaint {
            _ if complaint == self.0 => {}
            Some(complaint) => say(format_args!("{doing}: {complaint}")),
            None => say(format_args!("{doing}: working again")),
        }
        self.0 = complaint;
        result.ok()
    }
}
