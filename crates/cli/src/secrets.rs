//! Reads the files that hold secrets.

use std::path::Path;

use planecrypt_engine::Secret;
use planecrypt_io::keyfile;

use crate::outcome::warn;

pub fn read_secret(path: &Path) -> anyhow::Result<Secret> {
    let secret = keyfile::read(path)?;
    warn_if_exposed(path);
    Ok(secret)
}

pub fn warn_if_exposed(path: &Path) {
    if keyfile::is_exposed(path) {
        let path = path.display();
        warn(format_args!(
            "warning: other users can read {path}; `chmod 600` it"
        ));
    }
}
