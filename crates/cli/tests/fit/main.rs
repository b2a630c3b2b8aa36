//! What surrounds the command: `doctor`, the manual, the packages, the dissector and Python.

mod doctor;
mod manual;
mod package;
mod python;
mod units;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const BINARY: &str = env!("CARGO_BIN_EXE_planecrypt");
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs a command that must succeed, and gives its standard output and then its errors.
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{said}");
    said
}

/// A script to run in `folder`, with `planecrypt` on its path and the checkout in `$ROOT`.
fn shell(folder: &Path, script: &str) -> Command {
    let ours = Path::new(BINARY).parent().unwrap().to_owned();
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([ours].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut command = Command::new("bash");
    command
        .args(["-euo", "pipefail", "-c", script])
        .current_dir(folder)
        .env("PATH", path)
        .env("ROOT", ROOT);
    command
}

/// The C library, which cargo builds only when it tests the whole workspace.
fn library() -> Option<PathBuf> {
    let library = env::current_exe()
        .unwrap()
        .with_file_name("libplanecrypt.so");
    if !library.exists() {
        planecrypt_testkit::skip("the C library is not built: use `make test`");
        return None;
    }
    Some(library)
}

fn has_programs(names: &[&str]) -> bool {
    (names.iter()).all(|name| planecrypt_testkit::program(name).is_some())
}
