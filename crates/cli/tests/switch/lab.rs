//! A folder with a key and a capture, in which to run the binary.

use std::path::PathBuf;
use std::process::Command;

use planecrypt_testkit::{bytes, rng};
use serde_json::Value;

use crate::captures;

pub struct Lab(tempfile::TempDir);

impl Lab {
    /// Holds `key`, and the capture `plain` with a frame for each payload length.
    pub fn new(payloads: &[usize]) -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        lab.succeeds("keygen -o key");
        let mut rng = rng(1);
        let frames = payloads.iter().map(|length| bytes(&mut rng, 14 + length));
        captures::write(&lab.path("plain"), frames);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn frames(&self, name: &str) -> Vec<Vec<u8>> {
        captures::read(&self.path(name))
    }

    /// Standard output and standard error.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> (String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_planecrypt"));
        let output = command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(code), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> String {
        self.exits(0, arguments).0
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let (_, stderr) = self.exits(2, arguments);
        assert!(stderr.contains(cause), "{arguments}: {stderr}");
    }
}
