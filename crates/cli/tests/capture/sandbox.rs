//! A directory with a key in it, in which to run the binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");

pub struct Sandbox(tempfile::TempDir);

pub struct Ran(pub Output);

impl Sandbox {
    /// Holds a key file named `key`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.run("keygen -o key").exits(0);
        sandbox
    }

    /// Also holds `capture` as `in`, and its sealed form as `sealed`.
    pub fn sealing(capture: &[u8]) -> Self {
        let sandbox = Self::new();
        sandbox.write("in", capture);
        sandbox.run("seal --key key in sealed").exits(0);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o777
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran(self.command(arguments).output().unwrap())
    }

    /// Runs a shell script, in which `$P` is the binary.
    pub fn shell(&self, script: &str) -> Ran {
        let mut command = Command::new("bash");
        command
            .args(["-eo", "pipefail", "-c", script])
            .env("P", BINARY)
            .current_dir(&self.0);
        Ran(command.output().unwrap())
    }
}

impl Ran {
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.0.status.code(), Some(code), "{}", self.stderr());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stderr().contains(words),
            "no {words:?} in {:?}",
            self.stderr()
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.0.stdout).unwrap()
    }
}
