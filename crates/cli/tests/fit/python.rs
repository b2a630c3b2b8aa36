//! Builds the wheel, installs it, and runs `python/tests` on it: the bindings, the Scapy layers
//! and the Wireshark dissector.
#![cfg(all(feature = "control", feature = "fleet", feature = "link"))]

use std::process::Command;

use planecrypt_testkit::skip;

use crate::{BINARY, library, shell, succeeds};

/// pip and setuptools cannot both be imported.
const FIND_MODULES: &str = "from importlib.util import find_spec
assert all(map(find_spec, ['pip', 'pytest', 'scapy', 'setuptools', 'wheel']))";

const SCRIPT: &str = r#"
    printf '[build]\nbuild_base=%s\n[egg_info]\negg_base=%s\n' "$PWD/build" "$PWD" > setup.cfg
    pip() { "$PYTHON" -m pip --quiet --disable-pip-version-check --no-cache-dir "$@"; }
    DIST_EXTRA_CONFIG=$PWD/setup.cfg CFLAGS='-Wall -Wextra -Werror' \
        pip wheel --no-index --no-build-isolation "$ROOT/python"
    pip install --no-index --target installed planecrypt-*-cp310-abi3-linux_*.whl
    PYTHONPATH=$PWD/installed "$PYTHON" -B -m pytest -q --basetemp scratch "$ROOT/python/tests"
"#;

#[test]
fn the_installed_wheel_passes_its_tests() {
    let has_modules = |python: &&str| {
        let output = Command::new(python).args(["-c", FIND_MODULES]).output();
        output.is_ok_and(|output| output.status.success())
    };
    let Some(python) = ["/usr/bin/python3", "python3"]
        .into_iter()
        .find(has_modules)
    else {
        return skip("no python3 has pip, pytest, scapy, setuptools and wheel");
    };
    let Some(library) = library() else { return };
    let folder = tempfile::tempdir().unwrap();
    let said = succeeds(
        shell(folder.path(), SCRIPT)
            .env("PYTHON", python)
            .env("PLANECRYPT_BINARY", BINARY)
            .env("PLANECRYPT_LIBRARY", library),
    );
    let skipped = said.lines().filter_map(|it| it.strip_prefix("SKIPPED "));
    skipped.for_each(skip);
}
